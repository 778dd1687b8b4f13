//! When a call to a client has to stop.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Error;

/// How long a client has, past its deadline, to stop its work and save what it knows.
const GRACE: Duration = Duration::from_secs(10);

/// The end of one call: `--timeout` after its start, or when the provider shuts down.
///
/// A client need not watch it. One that does has ten seconds to wind up; after that, the call is dropped.
#[derive(Clone, Debug)]
pub struct Deadline {
    timeout: Duration,
    at: Instant,
    shutdown: CancellationToken,
}

impl Deadline {
    pub(crate) fn new(timeout: Duration, shutdown: CancellationToken) -> Self {
        Self { timeout, at: Instant::now() + timeout, shutdown }
    }

    /// Waits for the deadline, and says which it was.
    pub async fn reached(&self) -> String {
        tokio::select! {
            () = tokio::time::sleep_until(self.at) => {
                format!("timed out after {:?}; make it faster, or raise the provider's --timeout", self.timeout)
            }
            () = self.shutdown.cancelled() => "stopped because the provider is shutting down".into(),
        }
    }

    /// Starts the clock again, for the next call.
    pub(super) fn restart(&mut self) -> Self {
        self.at = Instant::now() + self.timeout;
        self.clone()
    }

    pub(super) async fn enforce<T>(self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let overdue = async {
            let cause = self.reached().await;
            tokio::time::sleep(GRACE).await;
            cause
        };
        tokio::select! {
            answer = call => answer,
            cause = overdue => Err(cause.into()),
        }
    }
}
