//! When an object's client is called next.
//!
//! Any write to an object wakes it. Without this memory, a stranger's annotation would cut every back-off short.

use std::time::Duration;

use finale_apis::names;
use tokio::time::Instant;

use super::rest::Rest;
use super::{Object, ReferenceValue, text};

const SHORTEST_POLL: Duration = Duration::from_secs(1);

/// As in Crossplane, an annotation that is no positive duration is ignored.
pub(super) fn poll_interval(object: &Object, default: Duration) -> Duration {
    let annotated = object.annotation(names::POLL_INTERVAL).and_then(|text| finale_apis::parse_duration(text).ok());
    annotated.filter(|interval| !interval.is_zero()).map_or(default, |interval| interval.max(SHORTEST_POLL))
}

/// One second, doubled for each failure so far, up to `limit`.
pub(super) fn backoff(failures: u32, limit: Duration) -> Duration {
    Duration::from_secs(1 << failures.min(16)).min(limit)
}

/// A digest of all that, when it changes, calls the client at once.
pub(super) fn stimulus(object: &Object, references: &[ReferenceValue]) -> String {
    let annotations = object.metadata.annotations.iter().flatten();
    let instructions: Vec<_> = annotations.filter(|(key, _)| key.contains("crossplane.io/")).collect();
    let values: Vec<_> = references.iter().map(|reference| &reference.value).collect();
    text::digest(&(
        object.metadata.generation,
        object.is_terminating(),
        object.has_our_finalizer(),
        instructions,
        values,
    ))
}

#[derive(Debug, Default)]
pub(super) struct Pace {
    stimulus: String,
    due: Option<Instant>,
    setbacks: u32,
    /// When the resource was last seen, or brought, in sync.
    pub in_sync_at: Option<Instant>,
    /// Set while the client need not be called until an input changes.
    pub resting: Option<Rest>,
}

impl Pace {
    /// How long until the client is due. A new stimulus ends any wait or rest, and the back-off with it.
    pub fn remaining_wait(&mut self, stimulus: String) -> Option<Duration> {
        if self.resting.is_some() {
            self.in_sync_at = Some(Instant::now());
        }
        if self.stimulus != stimulus {
            *self = Self { stimulus, in_sync_at: self.in_sync_at, ..Self::default() };
        }
        self.due?.checked_duration_since(Instant::now())
    }

    /// Takes a change for no stimulus, because the pass itself made it.
    pub fn expect(&mut self, stimulus: String) {
        self.stimulus = stimulus;
    }

    /// Has the client called at the next opportunity.
    pub fn reset(&mut self) {
        (self.due, self.setbacks, self.resting) = (None, 0, None);
    }

    /// Waits for a given time, and starts the back-off afresh.
    pub fn wait(&mut self, delay: Duration) -> Duration {
        (self.due, self.setbacks) = (Some(Instant::now() + delay), 0);
        delay
    }

    /// Rests after a success, for as long as the inputs stay as they are.
    pub fn rest_on(&mut self, rest: Rest) {
        (self.due, self.setbacks, self.resting) = (None, 0, Some(rest));
    }

    /// Waits after a setback: longer after each, up to `limit`.
    pub fn back_off(&mut self, limit: Duration) -> Duration {
        let delay = backoff(self.setbacks, limit);
        (self.due, self.setbacks) = (Some(Instant::now() + delay), self.setbacks.saturating_add(1));
        delay
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::managed::object::tests::object;

    #[test]
    fn back_off_doubles_from_a_second_to_its_limit() {
        let mut pace = Pace::default();
        let delays: Vec<_> = (0..100).map(|_| pace.back_off(Duration::from_secs(300)).as_secs()).collect();
        assert_eq!(delays[..10], [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]);
        assert_eq!(delays[99], 300);
    }

    #[test]
    fn a_request_ends_a_wait_and_noise_does_not() {
        let with = |key: &str| stimulus(&object(json!({"metadata": {"name": "a", "annotations": {key: "a"}}})), &[]);
        let mut pace = Pace::default();
        pace.remaining_wait(with("example.com/first"));
        pace.wait(Duration::from_secs(3600));
        assert!(pace.remaining_wait(with("example.com/noise")).is_some());
        assert_eq!(pace.remaining_wait(with(names::RECONCILE_REQUESTED_AT)), None);
    }
}
