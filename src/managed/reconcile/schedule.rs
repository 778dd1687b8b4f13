//! When an object's client is called next.
//!
//! Any write to an object wakes it. Without this memory, a stranger's annotation would cut every back-off short.

use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use tokio::time::Instant;

use super::idle::Idle;
use crate::k8s::backoff;

#[derive(Debug, Default)]
pub(crate) struct Schedule {
    trigger: String,
    due: Option<Instant>,
    failures: u32,
    /// When the resource was last seen, or brought, in sync.
    pub in_sync_at: Option<Instant>,
    /// Set while the client need not be called until an input changes.
    pub idle: Option<Idle>,
    /// Ends a wait early.
    change: Option<Shared<BoxFuture<'static, ()>>>,
}

impl Schedule {
    /// How long until the client is due. A new trigger ends any wait, also that of an idle object, and the back-off with it.
    pub fn remaining_wait(&mut self, trigger: String) -> Option<Duration> {
        if self.idle.is_some() {
            self.in_sync_at = Some(Instant::now());
        }
        if self.trigger != trigger {
            *self = Self { trigger, in_sync_at: self.in_sync_at, ..Self::default() };
        }
        self.due?.checked_duration_since(Instant::now())
    }

    /// Keeps a change that the reconcile itself made from triggering the next.
    pub fn expect(&mut self, trigger: String) {
        self.trigger = trigger;
    }

    /// Has the client called at the next opportunity.
    pub fn reset(&mut self) {
        (self.due, self.failures, self.idle, self.change) = (None, 0, None, None);
    }

    pub fn follow(&mut self, change: Option<BoxFuture<'static, ()>>) {
        self.change = change.map(FutureExt::shared);
    }

    /// Completes when the client has noticed a change. It stays so until a [`Self::reset`].
    pub async fn change(&self) {
        match self.change.clone() {
            Some(change) => change.await,
            None => std::future::pending().await,
        }
    }

    /// Waits for a given time, and starts the back-off afresh.
    pub fn wait(&mut self, delay: Duration) -> Duration {
        (self.due, self.failures) = (Some(Instant::now() + delay), 0);
        delay
    }

    /// Leaves the client alone after a success, for as long as the inputs stay as they are.
    pub fn idle(&mut self, idle: Idle) {
        (self.due, self.failures, self.idle) = (None, 0, Some(idle));
    }

    /// Waits after a failure: longer after each, up to `limit`.
    pub fn back_off(&mut self, limit: Duration) -> Duration {
        let delay = backoff(self.failures, limit);
        (self.due, self.failures) = (Some(Instant::now() + delay), self.failures.saturating_add(1));
        delay
    }
}

#[cfg(test)]
mod tests {
    use finale_apis::names;
    use serde_json::json;

    use super::*;
    use crate::managed::resource::object::tests::object;
    use crate::managed::resource::trigger;

    #[test]
    fn back_off_doubles_from_a_second_to_its_limit() {
        let mut schedule = Schedule::default();
        let delays: Vec<_> = (0..100).map(|_| schedule.back_off(Duration::from_secs(300)).as_secs()).collect();
        assert_eq!(delays[..10], [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]);
        assert_eq!(delays[99], 300);
    }

    #[test]
    fn a_request_ends_a_wait_and_noise_does_not() {
        let with = |key: &str| trigger(&object(json!({"metadata": {"name": "a", "annotations": {key: "a"}}})), &[]);
        let mut schedule = Schedule::default();
        schedule.remaining_wait(with("example.com/first"));
        schedule.wait(Duration::from_secs(3600));
        assert!(schedule.remaining_wait(with("example.com/noise")).is_some());
        assert_eq!(schedule.remaining_wait(with(names::RECONCILE_REQUESTED_AT)), None);
    }
}
