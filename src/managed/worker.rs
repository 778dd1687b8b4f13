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
use super::object::Key;
use super::pace::{self, Pace};
use super::pass::{Next, Pass};
use super::turns::Turn;
use super::{Object, api, sweep};

/// A lost write is normal, and is decided again at once. Many in a row are an error like any other.
const STALE_RETRIES: u32 = 20;
const ERROR_BACKOFF_LIMIT: Duration = Duration::from_secs(60);

/// How the watch reaches a worker.
#[derive(Default)]
pub(super) struct Signals {
    pub wake: Notify,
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

impl Worker {
    pub async fn run(self) {
        let (mut pace, mut turn, mut lost_writes, mut errors) = (Pace::default(), None, 0, 0);
        loop {
            // Boxed, so that an idle worker does not carry the state of a pass.
            let next = match AssertUnwindSafe(Box::pin(self.pass(&mut pace, turn.take()))).catch_unwind().await {
                Ok(Ok(next)) => {
                    (lost_writes, errors) = (0, 0);
                    next
                }
                Ok(Err(WriteError::Stale)) if lost_writes < STALE_RETRIES => {
                    lost_writes += 1;
                    Next::NOW
                }
                failure => {
                    if let Ok(Err(error)) = failure {
                        tracing::warn!("{error}");
                    }
                    (lost_writes, errors) = (0, errors + 1);
                    Next::After(pace::backoff(errors - 1, ERROR_BACKOFF_LIMIT))
                }
            };
            tokio::select! {
                biased;
                () = self.signals.gone.cancelled() => break,
                () = self.controller.shutdown.begun.cancelled() => return,
                taken = self.wait(next) => turn = taken,
            }
        }
        Box::pin(sweep::clear_if_gone(&self.controller, &self.registration, &self.key, &self.uid)).await;
    }

    async fn wait(&self, next: Next) -> Option<Turn> {
        let resync = self.controller.settings.resync;
        let due = async {
            match next {
                Next::OnTurn { is_deletion } => return self.controller.turns.take(is_deletion).await,
                Next::After(delay) => tokio::time::sleep(delay.min(resync)).await,
                Next::OnChange => tokio::time::sleep(resync).await,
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
        let _place = controller.passes.acquire().await;
        if controller.shutdown.begun.is_cancelled() {
            return Ok(Next::OnChange);
        }
        let objects = registration.kind.api(&controller.client, self.key.namespace.as_deref());
        let live = api::optional(format!("read {}", self.key), objects.get(&self.key.name)).await?;
        match live.map(|live| Object::new(&registration.kind, live)) {
            Some(object) if object.uid() == self.uid => {
                let events = Events::new(&controller.client, "managed", &object);
                Pass { controller, registration, pace, turn, events, is_retained: &self.signals.is_retained }
                    .run(object)
                    .await
            }
            _ => Ok(Next::OnChange),
        }
    }
}
