//! Watches the managed kinds, and keeps a worker for each object.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, DynamicObject};
use kube::runtime::{WatchStreamExt, watcher};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::index::Index;
use super::policy::Choice;
use super::turns::Turns;
use super::worker::Worker;
use super::{Connector, Kind, Object, api, sweep};

/// How many passes may read and write objects beside those that call a client.
const SPARE_PASSES: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// Where the records are kept.
    pub namespace: String,
    pub poll: Duration,
    pub resync: Duration,
    pub timeout: Duration,
    pub concurrency: usize,
    pub default_policy: Choice,
    pub reads_namespace_policy: bool,
}

pub(crate) struct Registration {
    pub kind: Kind,
    pub connector: Arc<dyn Connector>,
}

pub(crate) struct Controller {
    pub(super) client: kube::Client,
    pub(super) settings: Settings,
    pub(super) registrations: Vec<Arc<Registration>>,
    pub(super) records: Api<Secret>,
    pub(super) turns: Turns,
    pub(super) passes: Semaphore,
    /// Asks calls to wind up, and workers to stop once they have saved their results.
    pub(super) shutdown: CancellationToken,
    /// Drops every task wherever it is.
    abort: CancellationToken,
    tasks: TaskTracker,
    index: Mutex<Index>,
}

/// Reconciles until `shutdown`, and returns once every worker has stopped. Dropping the future aborts them.
pub(crate) async fn run(
    client: kube::Client,
    settings: Settings,
    registrations: Vec<Arc<Registration>>,
    shutdown: CancellationToken,
) {
    let controller = Arc::new(Controller {
        records: Api::namespaced(client.clone(), &settings.namespace),
        turns: Turns::new(settings.concurrency),
        passes: Semaphore::new(settings.concurrency + SPARE_PASSES),
        abort: CancellationToken::new(),
        tasks: TaskTracker::new(),
        index: Mutex::default(),
        client,
        settings,
        registrations,
        shutdown,
    });
    let _abort = controller.abort.clone().drop_guard();
    let watches = controller.registrations.iter().map(|registration| controller.follow(registration));
    let background = futures::future::join(futures::future::join_all(watches), sweep::repeat(&controller));
    controller.shutdown.run_until_cancelled(background).await;
    controller.tasks.close();
    controller.tasks.wait().await;
}

/// The events of a watch that outlasts errors, and a kind that is not installed yet. Each error is logged once.
pub(crate) fn watch(
    api: Api<DynamicObject>,
    what: String,
    config: watcher::Config,
) -> impl Stream<Item = watcher::Event<DynamicObject>> + Send {
    let mut last_error = None;
    watcher(api, config.page_size(api::PAGE_SIZE)).default_backoff().filter_map(move |event| {
        match &event {
            Ok(watcher::Event::Init) => {}
            Ok(_) => last_error = None,
            Err(error) => {
                let message = match error {
                    watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404 => {
                        format!(
                            "{what} is not installed, and will be served once it is: finale crds | kubectl apply -f -"
                        )
                    }
                    error => format!("cannot watch {what}: {}", api::root_cause(error)),
                };
                if last_error.replace(message.clone()).as_ref() != Some(&message) {
                    tracing::warn!("{message}");
                }
            }
        }
        std::future::ready(event.ok())
    })
}

impl Controller {
    pub(super) fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn registration(&self, api_version: &str, kind: &str) -> Option<&Arc<Registration>> {
        self.registrations.iter().find(|registration| registration.kind.is(api_version, kind))
    }

    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.abort.clone().run_until_cancelled_owned(task));
    }

    async fn follow(self: &Arc<Self>, registration: &Arc<Registration>) {
        let kind = &registration.kind;
        let mut events = std::pin::pin!(watch(kind.api(&self.client, None), kind.to_string(), Default::default()));
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            match event {
                watcher::Event::Init => listed.clear(),
                watcher::Event::InitApply(raw) => {
                    listed.extend(raw.metadata.uid.clone());
                    self.notice(registration, raw);
                }
                watcher::Event::InitDone => self.index().remove_unlisted(kind, &std::mem::take(&mut listed)),
                watcher::Event::Apply(raw) => self.notice(registration, raw),
                watcher::Event::Delete(raw) => self.index().remove(&raw.metadata.uid.unwrap_or_default()),
            }
        }
    }

    fn notice(self: &Arc<Self>, registration: &Arc<Registration>, raw: DynamicObject) {
        let mut index = self.index();
        index.wake_referrers(&registration.kind, &raw);
        let object = Object::new(&registration.kind, raw);
        if let Some(signals) = index.update(&object) {
            let span = tracing::info_span!("reconcile", object = %object.key);
            let (controller, registration, uid) = (self.clone(), registration.clone(), object.uid().to_owned());
            self.spawn(Worker { controller, registration, signals, key: object.key, uid }.run().instrument(span));
        }
    }
}
