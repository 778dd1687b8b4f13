//! Watches that outlast errors, and wait for a kind that is not installed yet.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Api, DynamicObject};
use kube::runtime::wait::{await_condition, conditions::is_crd_established};
use kube::runtime::{WatchStreamExt, watcher};

use super::{Kind, api};

pub(crate) type Event = watcher::Event<DynamicObject>;

/// A CRD is Established a moment before every API server serves it.
const SERVING_LAG: Duration = Duration::from_millis(500);
/// How often to look for a kind without the right to watch CRDs.
const RECHECK: Duration = Duration::from_secs(10);

/// The objects of a custom kind, from whenever its CRD is installed.
pub(crate) fn of_kind(
    client: &kube::Client,
    kind: &Kind,
    namespace: Option<&str>,
) -> impl Stream<Item = Event> + Send + use<> {
    let (objects, name) = (kind.api(client, namespace), kind.to_string());
    let crds = Api::<CustomResourceDefinition>::all(client.clone());
    let is_unserved = |event: &watcher::Result<Event>| matches!(event, Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) if status.code == 404);
    let what = name.clone();
    let watches = stream::iter(0_u64..).then(move |earlier_watches| {
        let (objects, crds, name) = (objects.clone(), crds.clone(), name.clone());
        async move {
            if earlier_watches == 1 {
                tracing::warn!(
                    "{name} is not installed, and will be served once it is. Under Crossplane 2, activate it; \
                     elsewhere, apply `finale crds`"
                );
            }
            if earlier_watches > 0 {
                let installed = await_condition(crds, &name, is_crd_established()).await;
                tokio::time::sleep(if installed.is_ok() { SERVING_LAG } else { RECHECK }).await;
            }
            start(objects, watcher::Config::default()).take_while(move |event| std::future::ready(!is_unserved(event)))
        }
    });
    without_errors(watches.flatten(), what)
}

/// The objects that a configuration selects.
pub(crate) fn of_selection(
    api: Api<DynamicObject>,
    what: String,
    config: watcher::Config,
) -> impl Stream<Item = Event> + Send {
    without_errors(start(api, config), what)
}

fn start(api: Api<DynamicObject>, config: watcher::Config) -> impl Stream<Item = watcher::Result<Event>> + Send {
    watcher(api, config.page_size(api::PAGE_SIZE)).default_backoff()
}

/// Logs each error once, however often it repeats.
fn without_errors(
    events: impl Stream<Item = watcher::Result<Event>> + Send,
    what: String,
) -> impl Stream<Item = Event> + Send {
    let mut last_error = None;
    events.filter_map(move |event| {
        match &event {
            Ok(Event::Init) => {}
            Ok(_) => last_error = None,
            Err(error) => {
                let cause = api::root_cause(error);
                if last_error.replace(cause.clone()).as_ref() != Some(&cause) {
                    tracing::warn!("cannot watch {what}: {cause}");
                }
            }
        }
        std::future::ready(event.ok())
    })
}
