//! What all reconciles share.

pub(crate) mod index;
pub(crate) mod metrics;
mod versions;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::index::Index;
pub(crate) use self::index::Signals;
use self::metrics::Metrics;
pub(crate) use self::versions::{Listener, Mirror, Versions};
use super::client::Connector;
use super::permits::{JobPermits, Permits};
use super::resource::{Likeness, Object, Predecessor};
use super::settings::{Settings, Shutdown};
use super::store::{Record, RecordError, Records};
use crate::k8s::lease::Term;
use crate::k8s::{Key, Kind};

/// How many reconciles may read and write objects beside those that call a client.
const SPARE_RECONCILES: usize = 16;

/// A managed kind, and what builds its clients.
pub(crate) struct Registration {
    pub kind: Kind,
    pub connector: Arc<dyn Connector>,
    /// Whether the kind's group has a ProviderConfigUsage, to be written for each object.
    pub has_usages: bool,
    pub predecessor: Option<Predecessor>,
    /// Set if its objects take over each other's work when one is renamed.
    pub likeness: Option<Likeness>,
}

impl Registration {
    pub fn new(kind: Kind, connector: impl Connector + 'static) -> Self {
        Self { kind, connector: Arc::new(connector), has_usages: false, predecessor: None, likeness: None }
    }
}

pub(crate) struct Context {
    pub client: kube::Client,
    pub settings: Settings,
    pub registrations: Vec<Arc<Registration>>,
    pub records: Records,
    /// One for each reconcile that calls a client.
    pub permits: Arc<Permits>,
    /// One for each reconcile.
    pub reconciles: Permits,
    /// In place of those two, one for each reconcile whose work is done in a Job.
    pub of_jobs: Arc<JobPermits>,
    pub versions: Arc<Versions>,
    /// Each watch of inputs has had its first list, or has failed.
    pub inputs_listed: CancellationToken,
    pub shutdown: Shutdown,
    pub metrics: Metrics,
    pub term: Term,
    /// Drops every task wherever it is.
    pub abort: CancellationToken,
    pub tasks: TaskTracker,
    index: Mutex<Index>,
}

impl Context {
    pub fn new(
        client: kube::Client,
        settings: Settings,
        registrations: &[Arc<Registration>],
        term: Term,
        metrics: Metrics,
        shutdown: Shutdown,
    ) -> Self {
        let permits = Arc::new(Permits::new(settings.concurrency));
        Self {
            records: Records::new(client.clone(), &settings.namespace),
            registrations: registrations.iter().filter(|one| settings.serves(&one.kind)).cloned().collect(),
            permits: permits.clone(),
            reconciles: Permits::new(settings.concurrency + SPARE_RECONCILES),
            of_jobs: Arc::new(JobPermits {
                jobs: Permits::new(settings.most_jobs),
                between_runs: Permits::new(settings.concurrency + SPARE_RECONCILES),
                calls: permits,
            }),
            versions: Arc::default(),
            inputs_listed: CancellationToken::new(),
            abort: CancellationToken::new(),
            tasks: TaskTracker::new(),
            index: Mutex::default(),
            client,
            settings,
            term,
            metrics,
            shutdown,
        }
    }

    pub fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// That of an object's kind, if this provider manages it.
    pub fn registration(&self, key: &Key) -> Option<&Arc<Registration>> {
        self.registrations.iter().find(|registration| registration.kind.is(&key.api_version, &key.kind))
    }

    /// Runs a task only while the Lease is held.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.abort.clone().run_until_cancelled_owned(self.term.clone().within(Box::pin(task))));
    }

    pub async fn open_record(&self, object: &Object) -> Result<Record, RecordError> {
        self.records.open(object, || self.changed_at(object)).await
    }

    pub async fn read_record(&self, object: &Object) -> Result<Record, RecordError> {
        self.records.read(object, || self.changed_at(object)).await
    }

    fn changed_at(&self, object: &Object) -> Instant {
        self.index().instructed_at(object.uid()).unwrap_or_else(Instant::now)
    }
}
