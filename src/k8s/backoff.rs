//! How long to wait after a failure.

use std::time::Duration;

/// One second, doubled for each failure so far, up to `limit`.
pub(crate) fn backoff(failures: u32, limit: Duration) -> Duration {
    Duration::from_secs(1 << failures.min(16)).min(limit)
}

/// Up to a quarter more or less, so that those who began to wait together do not all ask together.
pub(crate) fn jittered(interval: Duration) -> Duration {
    let random = uuid::Uuid::new_v4().as_bytes()[0];
    interval.mul_f64(0.75 + f64::from(random) / 510.)
}
