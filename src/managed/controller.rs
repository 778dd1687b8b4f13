//! Watches the managed kinds, and keeps a worker for each object.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, DynamicObject};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::index::Index;
use super::metrics::{Census, Metrics};
use super::pace::{self, Pace};
use super::policy::Choice;
use super::record::Listing;
use super::rest::{self, Mirror, Rest, Versions};
use super::shard::Shard;
use super::term::Term;
use super::turns::Turns;
use super::watch::{self, ErrorLog, Event, Renewed};
use super::worker::Worker;
use super::{Connector, Kind, Object, sweep};

/// How many passes may read and write objects beside those that call a client.
const SPARE_PASSES: usize = 16;
/// The longest wait before a broken watch of a managed kind is started again.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// Where the records are kept.
    pub namespace: String,
    /// The only namespace to work in. With one, no cluster-scoped kind is served.
    pub watch_namespace: Option<String>,
    pub poll: Duration,
    pub resync: Duration,
    pub timeout: Duration,
    /// How often the gauges are brought up to date.
    pub census_interval: Duration,
    pub concurrency: usize,
    pub default_policy: Choice,
    pub reads_namespace_policy: bool,
}

impl Settings {
    pub fn serves(&self, kind: &Kind) -> bool {
        kind.is_in_scope(self.watch_namespace.as_deref())
    }
}

/// The two steps of a shutdown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shutdown {
    /// No call starts any more, and each worker stops once it has saved its result.
    pub begun: CancellationToken,
    /// Calls that are still under way have to stop.
    pub grace_is_over: CancellationToken,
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
    pub(super) listing: Listing,
    pub(super) turns: Turns,
    pub(super) passes: Turns,
    pub(super) versions: Arc<Versions>,
    /// Each watch of inputs has had its first list, or has failed.
    pub(super) inputs_listed: CancellationToken,
    pub(super) shutdown: Shutdown,
    pub(super) metrics: Metrics,
    pub(super) term: Term,
    shard: Shard,
    /// Drops every task wherever it is.
    abort: CancellationToken,
    tasks: TaskTracker,
    index: Mutex<Index>,
    /// The managed kinds that have had their first list.
    listed: tokio::sync::watch::Sender<HashSet<String>>,
}

/// Reconciles until `shutdown`, and returns once every worker has stopped. Dropping the future aborts them.
pub(crate) async fn run(
    client: kube::Client,
    settings: Settings,
    registrations: &[Arc<Registration>],
    config_kinds: &[(Kind, Kind)],
    (shard, term): (Shard, Term),
    metrics: Metrics,
    shutdown: Shutdown,
) {
    let controller = Arc::new(Controller {
        records: Api::namespaced(client.clone(), &settings.namespace),
        listing: Listing::default(),
        turns: Turns::new(settings.concurrency),
        passes: Turns::new(settings.concurrency + SPARE_PASSES),
        versions: Arc::default(),
        inputs_listed: CancellationToken::new(),
        listed: tokio::sync::watch::Sender::default(),
        abort: CancellationToken::new(),
        tasks: TaskTracker::new(),
        index: Mutex::default(),
        registrations: registrations
            .iter()
            .filter(|registration| settings.serves(&registration.kind))
            .cloned()
            .collect(),
        client,
        settings,
        term,
        shard,
        metrics,
        shutdown,
    });
    let _abort = controller.abort.clone().drop_guard();
    let watches = controller.registrations.iter().map(|registration| controller.follow(registration));
    let background = futures::future::join3(
        futures::future::join_all(watches),
        rest::follow_inputs(&controller, config_kinds),
        sweep::repeat(&controller),
    );
    controller.shutdown.begun.run_until_cancelled(background).await;
    controller.tasks.close();
    controller.tasks.wait().await;
}

impl Controller {
    pub(super) fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn registration(&self, api_version: &str, kind: &str) -> Option<&Arc<Registration>> {
        self.registrations.iter().find(|registration| registration.kind.is(api_version, kind))
    }

    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.abort.clone().run_until_cancelled_owned(self.term.clone().within(Box::pin(task))));
    }

    pub(super) async fn has_listed(&self, kind: &Kind) {
        let name = kind.to_string();
        drop(self.listed.subscribe().wait_for(|kinds| kinds.contains(&name)).await);
    }

    async fn follow(self: &Arc<Self>, registration: &Arc<Registration>) {
        let kind = &registration.kind;
        let start = || watch::of_kind_with_errors(&self.client, kind, self.settings.watch_namespace.as_deref()).boxed();
        let mut events = Renewed::new(start, self.settings.resync, LONGEST_PAUSE);
        let (mut log, mut mirror) = (ErrorLog::new(kind.to_string()), Mirror::new(&self.versions));
        let (mut listed, mut census) = (HashSet::new(), Census::new(&self.metrics, kind));
        let mut ticks = tokio::time::interval(self.settings.census_interval);
        loop {
            tokio::select! {
                _ = ticks.tick() => census.publish(),
                event = events.next() => match log.filter(event) {
                    None => {
                        mirror.lose();
                        self.index().forget_targets_of(kind);
                    }
                    Some(Event::Init) => {
                        listed.clear();
                        mirror.begin_list();
                    }
                    Some(Event::InitApply(raw)) => {
                        listed.extend(raw.metadata.uid.clone());
                        self.notice(registration, raw, &mut census, &mut mirror);
                    }
                    Some(Event::InitDone) => {
                        let listed = std::mem::take(&mut listed);
                        self.index().remove_unlisted(kind, &listed);
                        census.remove_unlisted(&listed);
                        census.publish();
                        mirror.end_list();
                        self.listed.send_if_modified(|kinds| kinds.insert(kind.to_string()));
                    }
                    Some(Event::Apply(raw)) => self.notice(registration, raw, &mut census, &mut mirror),
                    Some(Event::Delete(raw)) => {
                        let uid = raw.metadata.uid.unwrap_or_default();
                        self.index().remove(&uid);
                        census.remove(&uid);
                        mirror.remove(&uid);
                    }
                },
            }
        }
    }

    /// Objects of other shards are indexed too, since references lead across shards.
    fn notice(
        self: &Arc<Self>,
        registration: &Arc<Registration>,
        raw: DynamicObject,
        census: &mut Census,
        mirror: &mut Mirror<'_>,
    ) {
        let mut index = self.index();
        index.wake_referrers(&registration.kind, &raw);
        let object = Object::new(&registration.kind, raw);
        let signals = index.update(&object);
        drop(index);
        if !self.shard.has(object.name()) {
            return;
        }
        census.update(&object);
        let version = rest::own_version(&object, &self.settings);
        mirror.show(object.uid(), &version);
        if let Some(signals) = signals {
            let pace = self.pace_as_left(&object, &version);
            let span = tracing::info_span!("reconcile", object = %object.key);
            let (controller, registration, uid) = (self.clone(), registration.clone(), object.uid().to_owned());
            let worker = Worker { controller, registration, signals, key: object.key, uid };
            self.spawn(worker.run(pace, census.unchecked()).instrument(span));
        }
    }

    /// Takes up the rest that an earlier process left an object in, unless the object itself has changed since.
    fn pace_as_left(&self, object: &Object, version: &str) -> Pace {
        let (observed, mut pace) = (&object.status.observed_inputs, Pace::default());
        if observed.get(object.uid()).is_some_and(|observed| observed == version) {
            pace.expect(pace::stimulus(object, &[]));
            pace.rest_on(Rest::new(&self.versions, observed, pace::poll_interval(object, self.settings.poll), None));
        }
        pace
    }
}
