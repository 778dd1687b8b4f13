//! What the process tells the reconciler: its flags, and when to stop.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::resource::Choice;
use crate::k8s::Kind;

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
    pub gauge_interval: Duration,
    pub concurrency: usize,
    pub most_jobs: usize,
    pub default_policy: Choice,
    pub reads_namespace_policy: bool,
    /// It may well lack the right to watch an input, and so asks before it tries.
    pub reviews_rights: bool,
}

impl Settings {
    pub fn serves(&self, kind: &Kind) -> bool {
        kind.is_in_scope(self.watch_namespace.as_deref())
    }
}

/// The steps of a shutdown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shutdown {
    /// No call starts any more, and each worker stops once it has saved its result.
    pub begun: CancellationToken,
    /// Work that is done in steps should begin no further one.
    pub grace_is_short: CancellationToken,
    /// Calls that are still under way have to stop.
    pub grace_is_over: CancellationToken,
}

impl Shutdown {
    /// One that follows this, and can also be begun alone.
    pub fn child(&self) -> Self {
        Self {
            begun: self.begun.child_token(),
            grace_is_short: self.grace_is_short.child_token(),
            grace_is_over: self.grace_is_over.child_token(),
        }
    }
}
