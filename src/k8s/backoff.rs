//! How long to wait after a failure.

use std::time::Duration;

/// One second, doubled for each failure so far, up to `limit`.
pub(crate) fn backoff(failures: u32, limit: Duration) -> Duration {
    Duration::from_secs(1 << failures.min(16)).min(limit)
}
