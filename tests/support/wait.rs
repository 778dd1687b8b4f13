//! Waiting on conditions.

use std::time::{Duration, Instant};

/// Generous, because it is only ever reached by a test that fails.
const PATIENCE: Duration = Duration::from_secs(150);
const POLL: Duration = Duration::from_millis(50);
/// Most checks are requests, which take CPU from what is being waited for.
const SLOWEST_POLL: Duration = Duration::from_millis(250);

/// `true`, or `Some`.
pub trait Reached {
    type Value;
    fn value(self) -> Option<Self::Value>;
}

impl Reached for bool {
    type Value = ();
    fn value(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Reached for Option<T> {
    type Value = T;
    fn value(self) -> Option<T> {
        self
    }
}

#[track_caller]
pub fn eventually<R: Reached>(what: &str, check: impl FnMut() -> R) -> R::Value {
    within(PATIENCE, what, check)
}

#[track_caller]
pub fn within<R: Reached>(patience: Duration, what: &str, check: impl FnMut() -> R) -> R::Value {
    poll(patience, SLOWEST_POLL, what, check)
}

/// For a wait that a benchmark times, or that has to catch a moment.
#[track_caller]
pub fn promptly<R: Reached>(what: &str, check: impl FnMut() -> R) -> R::Value {
    poll(PATIENCE, POLL, what, check)
}

#[track_caller]
fn poll<R: Reached>(patience: Duration, slowest: Duration, what: &str, mut check: impl FnMut() -> R) -> R::Value {
    let start = Instant::now();
    loop {
        if let Some(value) = check().value() {
            return value;
        }
        assert!(start.elapsed() < patience, "not within {patience:?}: {what}");
        std::thread::sleep((start.elapsed() / 8).clamp(POLL, slowest));
    }
}

/// For what must not happen, where there is no condition to wait on.
#[track_caller]
pub fn throughout(seconds: u64, what: &str, mut check: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < deadline {
        assert!(check(), "stopped being true: {what}");
        std::thread::sleep(POLL);
    }
}
