//! When a call to a client has to stop.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use crate::error::Error;
use crate::k8s::lease::Term;
use crate::managed::settings::Shutdown;

/// How long a client has, past its deadline, to stop its work and save what it knows.
const GRACE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_secs(1);

/// The end of one call: `--timeout`, or the client's own, after its start; when the provider shuts down or, during a deletion, when the
/// user chooses to retain the resource.
///
/// A client need not watch it. One that does has ten seconds to wind up; after that, the call is dropped.
#[derive(Clone, Debug)]
pub struct Deadline {
    timeout: Duration,
    /// What the user raises for more time.
    setting: &'static str,
    /// By the clock of the term.
    at: Arc<Mutex<Instant>>,
    pub(crate) term: Term,
    shutdown: Shutdown,
    is_retained: watch::Receiver<bool>,
    /// The annotation `cancel`.
    cancel: watch::Receiver<Option<String>>,
}

impl Deadline {
    pub(crate) fn new(
        timeout: Duration,
        term: Term,
        shutdown: Shutdown,
        is_retained: watch::Receiver<bool>,
        cancel: watch::Receiver<Option<String>>,
    ) -> Self {
        let (setting, at) = ("the provider's --timeout", Arc::new(Mutex::new(term.now() + timeout)));
        Self { timeout, setting, at, term, shutdown, is_retained, cancel }
    }

    /// Counts from the next call on.
    pub(crate) fn set_timeout(&mut self, timeout: Duration) {
        (self.timeout, self.setting) = (timeout, "the object's timeout");
    }

    /// Whether no further call should begin.
    pub(crate) fn is_called_off(&self) -> bool {
        self.shutdown.begun.is_cancelled() || *self.is_retained.borrow()
    }

    /// Whether the user has cancelled the run of this number.
    pub(crate) fn is_cancelled(&self, number: u32) -> bool {
        names_run(self.cancel.borrow().as_deref(), number)
    }

    pub(crate) async fn cancelled(&self, number: u32) {
        if self.cancel.clone().wait_for(|word| names_run(word.as_deref(), number)).await.is_err() {
            std::future::pending().await
        }
    }

    /// How long until the timeout.
    pub(crate) fn left(&self) -> Duration {
        *self.at() - self.term.now()
    }

    /// Makes up for a wait that was none of the call's work.
    pub(crate) fn extend(&self, by: Duration) {
        *self.at() += by;
    }

    /// Stops the clock, and that of the grace, for such a wait.
    pub(crate) async fn not_counting(&self, wait: impl Future<Output = ()>) {
        let mut wait = std::pin::pin!(wait);
        while tokio::time::timeout(TICK, &mut wait).await.is_err() {
            self.extend(TICK);
        }
    }

    fn at(&self) -> MutexGuard<'_, Instant> {
        self.at.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn is_shutting_down(&self) -> bool {
        self.shutdown.begun.is_cancelled()
    }

    pub(crate) async fn shutdown_begins(&self) {
        self.shutdown.begun.cancelled().await;
    }

    /// Waits until a shutdown leaves too little time for another step.
    pub(crate) async fn is_near(&self) {
        self.shutdown.grace_is_short.cancelled().await;
    }

    /// Waits for the deadline, and says which it was.
    pub async fn reached(&self) -> String {
        let mut is_retained = self.is_retained.clone();
        let retained = async move { is_retained.wait_for(|is_retained| *is_retained).await.is_ok() };
        let timed_out = async {
            while !self.left().is_zero() {
                self.term.sleep_until(self.term.now() + self.left()).await;
            }
        };
        tokio::select! {
            () = timed_out => {
                format!("timed out after {:?}; make it faster, or raise {}", self.timeout, self.setting)
            }
            () = self.shutdown.grace_is_over.cancelled() => "stopped because the provider is shutting down".into(),
            true = retained => "stopped because the resource is to be retained".into(),
        }
    }

    /// Starts the clock again, for the next call.
    pub(crate) fn restart(&mut self) -> Self {
        self.at = Arc::new(Mutex::new(self.term.now() + self.timeout));
        self.clone()
    }

    pub(crate) async fn enforce<T>(self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let overdue = async {
            loop {
                let (cause, at) = (self.reached().await, *self.at());
                tokio::time::sleep(GRACE).await;
                if *self.at() == at || self.is_called_off() {
                    break cause;
                }
            }
        };
        tokio::select! {
            answer = call => answer,
            cause = overdue => Err(cause.into()),
        }
    }
}

fn names_run(word: Option<&str>, number: u32) -> bool {
    word.is_some_and(|word| word.trim().parse() == Ok(number))
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_wait_for_a_permit_uses_up_neither_the_timeout_nor_the_grace() {
        for (work, more_work, ends) in [(30, 25, true), (65, 5, true), (65, 30, false)] {
            let ((_retain, is_retained), (_cancel, cancel)) = (watch::channel(false), watch::channel(None));
            let term = Term::until(Instant::now() + TICK * 3600);
            let deadline = Deadline::new(TICK * 60, term, Shutdown::default(), is_retained, cancel);
            let call = async {
                sleep(TICK * work).await;
                deadline.not_counting(sleep(TICK * 600)).await;
                sleep(TICK * more_work).await;
                Ok(())
            };
            assert_eq!(deadline.clone().enforce(call).await.is_ok(), ends, "{work} s and {more_work} s");
        }
    }
}
