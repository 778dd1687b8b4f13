//! Watches the kinds that idle objects have read. It asks for metadata only, so no Secret's data comes this way.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use kube::api::{ApiResource, DynamicObject, ObjectMeta, PartialObjectMeta};
use kube::runtime::watcher::{self, Event};
use tokio_util::task::task_tracker::{TaskTracker, TaskTrackerToken};

use crate::error::root_cause;
use crate::k8s::{Kind, Watch, access, watch};
use crate::managed::context::{Context, Mirror};
use crate::managed::resource::reads::{spec_version, whole_version};
use crate::managed::settings::Settings;
use crate::managed::store::record;

/// How long objects wait for the first lists, before they are read live instead.
const LIST_PATIENCE: Duration = Duration::from_secs(60);
/// Going without the right to watch is a choice, and no fault.
const NO_RIGHT: &str = "the provider has no right to list and watch those";

struct Input {
    kind: Kind,
    namespace: Option<String>,
    selection: watcher::Config,
    version: fn(&ObjectMeta) -> String,
    is_of_records: bool,
}

/// `config_kinds` pairs each kind of ProviderConfig with that of its usages. Only their users are ever idle.
pub(super) async fn follow(context: &Context, config_kinds: &[(Kind, Kind)]) {
    let (inputs, first_lists) = (inputs(&context.settings, config_kinds), TaskTracker::new());
    let watches = futures::future::join_all(inputs.iter().map(|input| input.follow(context, first_lists.token())));
    first_lists.close();
    let announce = async {
        drop(tokio::time::timeout(LIST_PATIENCE, first_lists.wait()).await);
        context.inputs_listed.cancel();
    };
    futures::future::join(watches, announce).await;
}

fn inputs(settings: &Settings, config_kinds: &[(Kind, Kind)]) -> Vec<Input> {
    let (configs, mut usages): (Vec<_>, Vec<_>) =
        config_kinds.iter().filter(|(_, usages)| settings.serves(usages)).cloned().unzip();
    if configs.is_empty() {
        return Vec::new();
    }
    usages.dedup_by_key(|kind| kind.to_string());
    let all = |kind: Kind| Input {
        namespace: settings.watch_namespace.clone().filter(|_| kind.is_namespaced),
        selection: watcher::Config::default(),
        version: whole_version,
        is_of_records: false,
        kind,
    };
    let secrets = |labels: &str| Input {
        selection: watcher::Config::default().labels(labels),
        ..all(Kind::plain(ApiResource::erase::<Secret>(&()), true))
    };
    let mut inputs = vec![
        Input { namespace: Some(settings.namespace.clone()), is_of_records: true, ..secrets(record::LABEL) },
        secrets(&format!("!{}", record::LABEL)),
        all(Kind::plain(ApiResource::erase::<ConfigMap>(&()), true)),
    ];
    inputs.extend(configs.into_iter().map(|kind| Input { version: spec_version, ..all(kind) }));
    inputs.extend(usages.into_iter().map(all));
    if settings.reads_namespace_policy {
        inputs.push(all(Kind::plain(ApiResource::erase::<Namespace>(&()), false)));
    }
    inputs
}

impl Input {
    async fn follow(&self, context: &Context, first_list: TaskTrackerToken) {
        let objects = self.kind.api_as(&context.client, self.namespace.as_deref());
        let mut watch = Watch::<PartialObjectMeta<DynamicObject>>::new(objects, self.name(), self.selection.clone())
            .relisting(context.settings.resync, watch::LONGEST_PAUSE);
        let (mut mirror, mut first_list, mut last_cause) = (Mirror::new(&context.versions), Some(first_list), None);
        let mut note = |cause: String| {
            if last_cause.as_ref() != Some(&cause) {
                tracing::info!("objects that read {} are polled, since {}", self.name(), last_cause.insert(cause));
            }
        };
        let mut doubts_its_right = context.settings.reviews_rights;
        loop {
            while doubts_its_right && self.is_refused(context).await {
                first_list = None;
                note(NO_RIGHT.into());
                tokio::time::sleep(watch::LONGEST_PAUSE).await;
            }
            let event = watch.try_next().await;
            doubts_its_right = event.as_ref().is_err_and(|error| watch::code(error) == Some(403));
            first_list.take_if(|_| matches!(event, Ok(Event::InitDone) | Err(_)));
            if self.is_of_records {
                update_board(context, &event);
            }
            match event {
                Ok(Event::Init) => mirror.begin_list(),
                Ok(Event::InitDone) => mirror.end_list(),
                Ok(Event::InitApply(object) | Event::Apply(object)) => {
                    mirror.show(object.metadata.uid.as_deref().unwrap_or_default(), &(self.version)(&object.metadata));
                }
                Ok(Event::Delete(object)) => mirror.remove(object.metadata.uid.as_deref().unwrap_or_default()),
                Err(error) => {
                    mirror.lose();
                    let outage = || format!("their watch is down: {}", root_cause(&error));
                    note(if doubts_its_right { NO_RIGHT.into() } else { outage() });
                }
            }
        }
    }

    async fn is_refused(&self, context: &Context) -> bool {
        access::is_refused(&context.client, &["list", "watch"], &self.kind, self.namespace.as_deref(), None).await
    }

    fn name(&self) -> String {
        let place = self.namespace.as_ref().map(|namespace| format!(" of namespace {namespace}")).unwrap_or_default();
        format!("{}{place}", self.kind.to_string().trim_end_matches('.'))
    }
}

fn update_board(context: &Context, event: &watcher::Result<Event<PartialObjectMeta<DynamicObject>>>) {
    let board = &context.records.board;
    match event {
        Ok(Event::Init) => board.begin_list(),
        Ok(Event::InitDone) => board.end_list().iter().for_each(|heir| context.index().wake(heir)),
        Ok(Event::InitApply(secret) | Event::Apply(secret)) => {
            board.show(secret.metadata.clone()).into_iter().for_each(|heir| context.index().wake(&heir));
        }
        Ok(Event::Delete(secret)) => board.remove(secret.metadata.name.as_deref().unwrap_or_default()),
        Err(_) => board.lose(),
    }
}
