//! The task of one object. Its reconciles never overlap, and no object waits for another's but for a permit.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::watch;

use super::notices::Notices;
use super::{gc, overtaken};
use crate::k8s::{Events, Key, backoff};
use crate::managed::context::metrics::Unchecked;
use crate::managed::context::{Context, Registration, Signals};
use crate::managed::permits::{Held, Permit, Slot};
use crate::managed::reconcile;
use crate::managed::reconcile::{Reconcile, Requeue, Schedule};
use crate::managed::store::{self, WriteError};

/// A lost write is normal, and is decided again at once. Many in a row are an error like any other.
const STALE_RETRIES: u32 = 20;
const ERROR_BACKOFF_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Worker {
    pub context: Arc<Context>,
    pub registration: Arc<Registration>,
    pub signals: Arc<Signals>,
    pub key: Key,
    pub uid: String,
}

/// Reconciles in a row that did not end well.
#[derive(Default)]
struct Failures {
    lost_writes: u32,
    errors: u32,
}

impl Worker {
    pub async fn run(self, mut schedule: Schedule, unchecked: Unchecked) {
        let (mut failures, mut unchecked) = (Failures::default(), Some(unchecked));
        let mut next = if Box::pin(self.is_as_it_was_left(&schedule)).await {
            Requeue::OnInputChange
        } else {
            schedule.reset();
            self.attempt(&mut schedule, Held::default(), &mut failures).await
        };
        loop {
            unchecked.take_if(|_| !matches!(next, Requeue::OnPermit { .. }));
            let held = tokio::select! {
                biased;
                () = self.signals.gone.cancelled() => break,
                () = self.context.shutdown.begun.cancelled() => return,
                held = self.wait(next, &schedule) => held,
                () = schedule.change() => {
                    schedule.reset();
                    Held::default()
                }
            };
            next = self.attempt(&mut schedule, held, &mut failures).await;
        }
        if let Some(last) = self.signals.overtaken.get() {
            Box::pin(overtaken::replace(&self.context, &self.registration.kind, last)).await;
        }
        Box::pin(gc::clear_if_gone(&self.context, &self.registration, &self.key, &self.uid)).await;
    }

    /// Whether the object was idle before this process began, and the lists show that nothing has changed since.
    async fn is_as_it_was_left(&self, schedule: &Schedule) -> bool {
        let Some(idle) = &schedule.idle else { return false };
        tokio::select! {
            () = self.context.inputs_listed.cancelled() => {
                idle.is_confirmed() && self.context.records.board.bequests_to(&self.uid).is_empty()
            }
            () = self.context.shutdown.begun.cancelled() => false,
            () = self.signals.wake.notified() => false,
        }
    }

    async fn attempt(&self, schedule: &mut Schedule, mut held: Held, failures: &mut Failures) -> Requeue {
        let Failures { lost_writes, errors } = std::mem::take(failures);
        let mut has_new_request = self.signals.has_new_request.subscribe();
        // First, or its write would overtake the reconcile.
        if *has_new_request.borrow_and_update() {
            Box::pin(self.notices().acknowledge_requests()).await;
        }
        if held.to_call.is_none() {
            held.to_reconcile = Box::pin(self.reconcile_permit()).await;
        }
        let slot = Arc::new(Slot::new(self.context.of_jobs.clone(), held));
        // Boxed, so that a worker that idles, or waits for a permit, does not carry the state of a reconcile.
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(Box::pin(self.reconcile(schedule, slot.clone()))).catch_unwind() => outcome,
            () = slot.abandoned.cancelled() => {
                Ok(slot.awaits_job.get().map(|&is_deletion| Requeue::OnJob { is_deletion }).ok_or(WriteError::Stale))
            }
            never = self.keep_acknowledging(has_new_request) => never,
        };
        drop(slot);
        match outcome {
            Ok(Ok(next)) => next,
            Ok(Err(WriteError::Stale)) if lost_writes < STALE_RETRIES => {
                *failures = Failures { lost_writes: lost_writes + 1, errors };
                Requeue::NOW
            }
            failure => {
                if let Ok(Err(error)) = failure {
                    tracing::warn!("{error}");
                }
                failures.errors = errors.saturating_add(1);
                Requeue::After(backoff(errors, ERROR_BACKOFF_LIMIT))
            }
        }
    }

    fn notices(&self) -> Notices<'_> {
        Notices { context: &self.context, kind: &self.registration.kind, key: &self.key, uid: &self.uid }
    }

    /// For the requests that come while a reconcile is under way. It never returns.
    async fn keep_acknowledging<T>(&self, mut has_new_request: watch::Receiver<bool>) -> T {
        while has_new_request.changed().await.is_ok() {
            if *has_new_request.borrow_and_update() {
                Box::pin(self.notices().acknowledge_requests()).await;
            }
        }
        std::future::pending().await
    }

    /// A permit to reconcile at all. An object that is deleted while it waits for one goes to the front.
    async fn reconcile_permit(&self) -> Option<Permit> {
        let reconciles = &self.context.reconciles;
        match self.signals.terminating.run_until_cancelled(reconciles.take(false)).await {
            Some(permit) => permit,
            None => reconciles.take(true).await,
        }
    }

    async fn wait(&self, next: Requeue, schedule: &Schedule) -> Held {
        let resync = self.context.settings.resync;
        let due = async {
            match (next, &schedule.idle) {
                (Requeue::OnPermit { is_deletion, is_awaited }, _) => {
                    let notices = self.notices();
                    return tokio::select! {
                        to_call = self.context.permits.take(is_deletion) => Held { to_call, ..Held::default() },
                        never = notices.while_in_line(is_deletion, is_awaited) => never,
                    };
                }
                (Requeue::OnJob { is_deletion }, _) => {
                    let for_a_job = self.context.of_jobs.jobs.take(is_deletion).await;
                    return Held {
                        for_a_job,
                        to_call: self.context.permits.take(is_deletion).await,
                        ..Held::default()
                    };
                }
                (Requeue::After(delay), _) => tokio::time::sleep(delay.min(resync)).await,
                (Requeue::OnInputChange, Some(idle)) => idle.end().await,
                (Requeue::OnChange | Requeue::OnInputChange, _) => tokio::time::sleep(resync).await,
            }
            Held::default()
        };
        tokio::select! {
            held = due => held,
            () = self.signals.wake.notified() => Held::default(),
        }
    }

    /// Every reconcile starts from a live read, so a stale requeue sees what has been done since.
    async fn reconcile(&self, schedule: &mut Schedule, slot: Arc<Slot>) -> Result<Requeue, WriteError> {
        let (context, registration) = (&self.context, self.registration.as_ref());
        if context.shutdown.begun.is_cancelled() {
            return Ok(Requeue::OnChange);
        }
        match store::read(&context.client, &registration.kind, &self.key, &self.uid).await? {
            Some(object) => {
                let events = Events::new(&context.client, "managed", object.key.clone(), &object.metadata);
                let (is_deletion, signals) = (object.is_terminating(), self.signals.as_ref());
                let shared = Reconcile { context, registration, schedule, slot, is_deletion, events, signals };
                reconcile::run(shared, object).await
            }
            None => Ok(Requeue::OnChange),
        }
    }
}
