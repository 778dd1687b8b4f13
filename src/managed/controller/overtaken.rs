//! Gives an object whose deletion overtook its finalizer a [stand-in](stand_in), whose deletion is like any other.

use std::time::Duration;

use finale_apis::EventReason;
use kube::api::PostParams;

use crate::k8s::{ApiError, Events, Kind, Tolerant, api, backoff};
use crate::managed::context::Context;
use crate::managed::resource::{Node, Object, stand_in};

const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// Called once no apply of the object runs. Until then the index has kept it, so that its targets wait.
pub(super) async fn replace(context: &Context, kind: &Kind, last: &Object) {
    if !context.read_record(last).await.is_ok_and(|record| record.content.was_never_applied) {
        let outcome = match create(context, kind, last).await {
            Ok(stand_in) => {
                context.index().foresee(Node::of(&stand_in));
                "It is created again, and deleted with its finalizer in place".into()
            }
            Err(error) => format!("What it made is not torn down, and has to be removed by hand: {error}"),
        };
        let message = format!("the API server dropped the object in spite of its new finalizer. {outcome}");
        let events = Events::new(&context.client, "managed", last.key.clone(), &last.metadata);
        events.warn(EventReason::DeletionOvertook, &message).await;
    }
    context.index().remove(last.uid());
}

async fn create(context: &Context, kind: &Kind, last: &Object) -> Result<Object, ApiError> {
    let (objects, wanted) = (kind.api_as(&context.client, last.namespace()), Tolerant(stand_in::of(last)));
    let (action, mut failures) = (format!("create {} again", last.key), 0);
    loop {
        match api::request(&action, objects.create(&PostParams::default(), &wanted)).await {
            Err(error) if error.is_transient() => {
                tracing::warn!("{error}; it will be tried again");
                tokio::time::sleep(backoff(failures, LONGEST_PAUSE)).await;
                failures = failures.saturating_add(1);
            }
            // A try may have landed without an answer.
            Err(conflict) if conflict.is_conflict() => {
                let Tolerant(live) = api::request(action, objects.get(last.name())).await?;
                return Some(Object::new(kind, live)).filter(stand_in::is_one).ok_or(conflict);
            }
            answer => return answer.map(|Tolerant(created)| Object::new(kind, created)),
        }
    }
}
