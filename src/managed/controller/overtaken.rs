//! Gives an object whose deletion overtook its finalizer a [stand-in](stand_in), whose deletion is like any other.

use std::time::Duration;

use finale_apis::EventReason;
use kube::api::PostParams;

use crate::k8s::{ApiError, Events, Kind, Tolerant, api, backoff};
use crate::managed::context::Context;
use crate::managed::resource::{Node, Object, stand_in};
use crate::managed::store::RecordError;

const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const CAUSE: &str = "the API server dropped the object in spite of its new finalizer";

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("its record is gone")]
    NoRecord,
    #[error("another object has its name")]
    Namesake,
}

/// Called once no apply of the object runs. Until then the index has kept it, so that its targets wait.
pub(super) async fn replace(context: &Context, kind: &Kind, last: &Object) {
    let events = Events::new(&context.client, "managed", last.key.clone(), &last.metadata);
    let tell = async |outcome: String| events.warn(EventReason::DeletionOvertook, &format!("{CAUSE}. {outcome}")).await;
    for failures in 0.. {
        match stand_in_for(context, kind, last).await {
            Ok(None) => {}
            Ok(Some(stand_in)) => {
                context.index().foresee(Node::of(&stand_in));
                tell("It is created again, and deleted with its finalizer in place".into()).await;
            }
            Err(Failure::Api(error) | Failure::Record(RecordError::Api(error))) if error.is_transient() => {
                tell(format!("What it made will be torn down once this works: {error}")).await;
                tokio::time::sleep(backoff(failures, LONGEST_PAUSE)).await;
                continue;
            }
            Err(failure) => tell(format!("What it made is not torn down, so remove that by hand: {failure}")).await,
        }
        break;
    }
    context.index().remove(last.uid());
}

/// None if nothing was applied. A stand-in without a record would tear down what may not be its work.
async fn stand_in_for(context: &Context, kind: &Kind, last: &Object) -> Result<Option<Object>, Failure> {
    let objects = kind.api_as(&context.client, last.namespace());
    // An earlier try may have landed without an answer.
    let namesake = api::optional(format!("read {}", last.key), objects.get(last.name())).await?;
    let namesake = namesake.map(|Tolerant(live)| Object::new(kind, live));
    if namesake.as_ref().is_some_and(stand_in::is_one) {
        return Ok(namesake);
    }
    let record = context.read_record(last).await?;
    match (record.exists(), record.content.was_never_applied, namesake) {
        (false, ..) => Err(Failure::NoRecord),
        (_, true, _) => Ok(None),
        (_, _, Some(_)) => Err(Failure::Namesake),
        (_, _, None) => {
            let (params, wanted) = (PostParams::default(), Tolerant(stand_in::of(last)));
            let created = api::request(format!("create {} again", last.key), objects.create(&params, &wanted)).await?;
            Ok(Some(Object::new(kind, created.0)))
        }
    }
}
