//! Watches the kinds that objects rest on. It asks for metadata only, so no Secret's data comes this way.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use kube::api::{Api, ApiResource, DynamicObject, ObjectMeta, PartialObjectMeta};
use kube::runtime::watcher::{self, Event};
use tokio_util::task::task_tracker::{TaskTracker, TaskTrackerToken};

use super::Mirror;
use super::reads::{spec_version, whole_version};
use crate::managed::controller::{Controller, Settings};
use crate::managed::watch::Renewed;
use crate::managed::{Kind, api, record, retry};

/// A watch that is not allowed is asked for again this often.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long objects wait for the first lists, before they are read live instead.
const LIST_PATIENCE: Duration = Duration::from_secs(60);

struct Feed {
    kind: Kind,
    namespace: Option<String>,
    selection: watcher::Config,
    version: fn(&ObjectMeta) -> String,
}

/// `config_kinds` pairs each kind of ProviderConfig with that of its usages. Only their users ever rest.
pub(in crate::managed) async fn follow_inputs(controller: &Controller, config_kinds: &[(Kind, Kind)]) {
    let (feeds, first_lists) = (feeds(&controller.settings, config_kinds), TaskTracker::new());
    let watches = futures::future::join_all(feeds.iter().map(|feed| feed.follow(controller, first_lists.token())));
    first_lists.close();
    let announce = async {
        drop(tokio::time::timeout(LIST_PATIENCE, first_lists.wait()).await);
        controller.inputs_listed.cancel();
    };
    futures::future::join(watches, announce).await;
}

fn feeds(settings: &Settings, config_kinds: &[(Kind, Kind)]) -> Vec<Feed> {
    let (configs, mut usages): (Vec<_>, Vec<_>) =
        config_kinds.iter().filter(|(_, usages)| settings.serves(usages)).cloned().unzip();
    if configs.is_empty() {
        return Vec::new();
    }
    usages.dedup_by_key(|kind| kind.to_string());
    let all = |kind: Kind| Feed {
        namespace: settings.watch_namespace.clone().filter(|_| kind.is_namespaced),
        selection: watcher::Config::default(),
        version: whole_version,
        kind,
    };
    let secrets = |labels: &str| Feed {
        selection: watcher::Config::default().labels(labels),
        ..all(Kind::plain(ApiResource::erase::<Secret>(&()), true))
    };
    let mut feeds = vec![
        Feed { namespace: Some(settings.namespace.clone()), ..secrets(record::LABEL) },
        secrets(&format!("!{}", record::LABEL)),
        all(Kind::plain(ApiResource::erase::<ConfigMap>(&()), true)),
    ];
    feeds.extend(configs.into_iter().map(|kind| Feed { version: spec_version, ..all(kind) }));
    feeds.extend(usages.into_iter().map(all));
    if settings.reads_namespace_policy {
        feeds.push(all(Kind::plain(ApiResource::erase::<Namespace>(&()), false)));
    }
    feeds
}

impl Feed {
    async fn follow(&self, controller: &Controller, first_list: TaskTrackerToken) {
        let (client, resource) = (controller.client.clone(), &self.kind.resource);
        let objects: Api<PartialObjectMeta<DynamicObject>> = match &self.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, resource),
            None => Api::all_with(client, resource),
        };
        let start = || retry::watch(objects.clone(), self.selection.clone()).boxed();
        let mut events = Renewed::new(start, controller.settings.resync, LONGEST_PAUSE);
        let (mut mirror, mut first_list, mut last_cause) = (Mirror::new(&controller.versions), Some(first_list), None);
        loop {
            let event = events.next().await;
            first_list.take_if(|_| matches!(event, Ok(Event::InitDone) | Err(_)));
            match event {
                Ok(Event::Init) => mirror.begin_list(),
                Ok(Event::InitDone) => mirror.end_list(),
                Ok(Event::InitApply(object) | Event::Apply(object)) => {
                    mirror.show(object.metadata.uid.as_deref().unwrap_or_default(), &(self.version)(&object.metadata));
                }
                Ok(Event::Delete(object)) => mirror.remove(object.metadata.uid.as_deref().unwrap_or_default()),
                Err(error) => {
                    mirror.lose();
                    let cause = Some(cause(&error));
                    if let Some(news) = cause.as_ref().filter(|_| cause != last_cause) {
                        tracing::info!("objects that read {} are polled, since {news}", self.name());
                    }
                    last_cause = cause;
                }
            }
        }
    }

    fn name(&self) -> String {
        let place = self.namespace.as_ref().map(|namespace| format!(" of namespace {namespace}")).unwrap_or_default();
        format!("{}{place}", self.kind.to_string().trim_end_matches('.'))
    }
}

/// Going without the right to watch is a choice, and no fault.
fn cause(error: &watcher::Error) -> String {
    use watcher::Error::{InitialListFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status)) | WatchStartFailed(kube::Error::Api(status))
            if status.code == 403 =>
        {
            "the provider has no right to list and watch those".into()
        }
        _ => format!("their watch is down: {}", api::root_cause(error)),
    }
}
