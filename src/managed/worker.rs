//! The task of one object. Its passes never overlap, and no object waits for another's but for a turn.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::controller::{Controller, Registration};
use super::events::Events;
use super::handle::WriteError;
use super::metrics::Unchecked;
use super::object::Key;
use super::pace::{self, Pace};
use super::pass::{Next, Pass};
use super::turns::Turn;
use super::{Object, Tolerant, api, sweep};

/// A lost write is normal, and is decided again at once. Many in a row are an error like any other.
const STALE_RETRIES: u32 = 20;
const ERROR_BACKOFF_LIMIT: Duration = Duration::from_secs(60);

/// How the watch reaches a worker.
#[derive(Default)]
pub(super) struct Signals {
    pub wake: Notify,
    pub terminating: CancellationToken,
    pub gone: CancellationToken,
    /// Stops a teardown that is under way, so that the way out does not wait for one that hangs.
    pub is_retained: watch::Sender<bool>,
}

pub(super) struct Worker {
    pub controller: Arc<Controller>,
    pub registration: Arc<Registration>,
    pub signals: Arc<Signals>,
    pub key: Key,
    pub uid: String,
}

/// Passes in a row that did not end well.
#[derive(Default)]
struct Failures {
    lost_writes: u32,
    errors: u32,
}

impl Worker {
    pub async fn run(self, mut pace: Pace, unchecked: Unchecked) {
        let (mut failures, mut unchecked) = (Failures::default(), Some(unchecked));
        let mut next = if Box::pin(self.is_as_it_was_left(&pace)).await {
            Next::AtRest
        } else {
            pace.reset();
            self.attempt(&mut pace, None, &mut failures).await
        };
        loop {
            unchecked.take_if(|_| !matches!(next, Next::OnTurn { .. }));
            let turn = tokio::select! {
                biased;
                () = self.signals.gone.cancelled() => break,
                () = self.controller.shutdown.begun.cancelled() => return,
                turn = self.wait(next, &pace) => turn,
            };
            next = self.attempt(&mut pace, turn, &mut failures).await;
        }
        Box::pin(sweep::clear_if_gone(&self.controller, &self.registration, &self.key, &self.uid)).await;
    }

    /// Whether the object was at rest before this process began, and the lists show that nothing has changed since.
    async fn is_as_it_was_left(&self, pace: &Pace) -> bool {
        let Some(rest) = &pace.resting else { return false };
        tokio::select! {
            () = self.controller.inputs_listed.cancelled() => rest.is_confirmed(),
            () = self.controller.shutdown.begun.cancelled() => false,
            () = self.signals.wake.notified() => false,
        }
    }

    async fn attempt(&self, pace: &mut Pace, turn: Option<Turn>, failures: &mut Failures) -> Next {
        let Failures { lost_writes, errors } = std::mem::take(failures);
        let place = if turn.is_some() { None } else { Box::pin(self.place()).await };
        // Boxed, so that a worker that idles, or waits for its place, does not carry the state of a pass.
        let outcome = AssertUnwindSafe(Box::pin(self.pass(pace, turn))).catch_unwind().await;
        drop(place);
        match outcome {
            Ok(Ok(next)) => next,
            Ok(Err(WriteError::Stale)) if lost_writes < STALE_RETRIES => {
                *failures = Failures { lost_writes: lost_writes + 1, errors };
                Next::NOW
            }
            failure => {
                if let Ok(Err(error)) = failure {
                    tracing::warn!("{error}");
                }
                failures.errors = errors.saturating_add(1);
                Next::After(pace::backoff(errors, ERROR_BACKOFF_LIMIT))
            }
        }
    }

    /// A place among the passes. An object that is deleted while it waits for one goes to the front.
    async fn place(&self) -> Option<Turn> {
        let passes = &self.controller.passes;
        match self.signals.terminating.run_until_cancelled(passes.take(false)).await {
            Some(place) => place,
            None => passes.take(true).await,
        }
    }

    async fn wait(&self, next: Next, pace: &Pace) -> Option<Turn> {
        let resync = self.controller.settings.resync;
        let due = async {
            match (next, &pace.resting) {
                (Next::OnTurn { is_deletion }, _) => return self.controller.turns.take(is_deletion).await,
                (Next::After(delay), _) => tokio::time::sleep(delay.min(resync)).await,
                (Next::AtRest, Some(rest)) => rest.end().await,
                (Next::OnChange | Next::AtRest, _) => tokio::time::sleep(resync).await,
            }
            None
        };
        tokio::select! {
            turn = due => turn,
            () = self.signals.wake.notified() => None,
        }
    }

    /// Every pass starts from a live read, so a stale requeue sees what has been done since.
    async fn pass(&self, pace: &mut Pace, turn: Option<Turn>) -> Result<Next, WriteError> {
        let (controller, registration) = (&self.controller, self.registration.as_ref());
        if controller.shutdown.begun.is_cancelled() {
            return Ok(Next::OnChange);
        }
        let objects = registration.kind.api_as(&controller.client, self.key.namespace.as_deref());
        let live = api::optional(format!("read {}", self.key), objects.get(&self.key.name)).await?;
        match live.map(|Tolerant(live)| Object::new(&registration.kind, live)) {
            Some(object) if object.uid() == self.uid => {
                let events = Events::new(&controller.client, "managed", &object);
                let (is_deletion, is_retained) = (object.is_terminating(), &self.signals.is_retained);
                Pass { controller, registration, pace, turn, is_deletion, events, is_retained }.run(object).await
            }
            _ => Ok(Next::OnChange),
        }
    }
}
