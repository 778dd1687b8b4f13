//! How a sync has ended, and what the status says of that.

use finale_apis::{BlockReason, Condition, ConditionReason, names};

use super::error::SyncError;
use super::step::Change;
use crate::managed::client::{Hold, HoldCause, Journal};
use crate::managed::reconcile::references::ReferenceError;
use crate::managed::reconcile::{Reconcile, idle};
use crate::managed::resource::teardown_ready::Foreseen;
use crate::managed::resource::{Noticed, Observed, Reads, teardown_ready};
use crate::managed::store::{ObjectWriter, WriteError};

pub(super) enum Outcome {
    InSync(Reads),
    /// A change is due, and the client holds it back.
    Held(Change, Hold),
}

impl Outcome {
    pub fn held(change: Change, mut hold: Hold, reads: Reads, journal: &Journal) -> Self {
        hold.reads.extend(reads);
        hold.reads.note(&journal.record.metadata);
        Self::Held(change, hold)
    }

    /// All that it depends on.
    pub fn reads(&self) -> &Reads {
        let (Self::InSync(reads) | Self::Held(_, Hold { reads, .. })) = self;
        reads
    }
}

/// The one place where the outcome of a reconcile is written. It returns the inputs of an object that is now idle.
pub(super) async fn conclude(
    reconcile: &Reconcile<'_>,
    writer: &mut ObjectWriter,
    outcome: Result<Outcome, SyncError>,
    foreseen: Foreseen,
) -> Result<Option<Observed>, WriteError> {
    let mut reads = match outcome {
        Ok(Outcome::InSync(reads)) => {
            writer.object.status.observed_generation = writer.object.metadata.generation;
            writer.set(Condition::new(names::SYNCED, true, ConditionReason::ReconcileSuccess));
            reads
        }
        Ok(Outcome::Held(change, Hold { cause, advice, reads })) => {
            report_hold(writer, change, cause, advice);
            reads
        }
        Err(SyncError::Write(error)) => return Err(error),
        Err(error) => {
            report(reconcile, writer, &error).await;
            Reads { noticed: Noticed::Never, ..Reads::default() }
        }
    };
    let policy = reconcile.noted_policy(&writer.object, &mut reads).await;
    writer.set(teardown_ready::condition(reconcile.registration.predecessor, &writer.object, policy, foreseen));

    reads.insert(writer.object.uid().into(), idle::own_version(&writer.object, &reconcile.context.settings));
    let Reads { observed, noticed, .. } = reads;
    // An input that changed to no effect is not worth a write. Its old version costs one reconcile after the next start.
    if reconcile.schedule.idle.is_none() || writer.has_unsaved_status() || noticed != Noticed::Always {
        writer.object.status.observed_inputs =
            if noticed == Noticed::Always { observed.clone() } else { Observed::new() };
    }
    writer.write_until_saved().await?;
    Ok((noticed != Noticed::Never).then_some(observed))
}

/// What was applied before may well be of use still, so `Ready` stays as it is.
fn report_hold(writer: &mut ObjectWriter, change: Change, cause: HoldCause, advice: String) {
    let failed = |error: String| {
        let message = SyncError::of(change, error.into()).to_string();
        Condition::new(names::SYNCED, false, ConditionReason::ReconcileError).because(message)
    };
    let (synced, r#type, reason) = match cause {
        HoldCause::AwaitingApproval => {
            let reason = ConditionReason::AwaitingApproval;
            (Condition::new(names::SYNCED, false, reason).because(&advice), names::RECONCILING, reason)
        }
        HoldCause::BackingOff(error) => (failed(error), names::RECONCILING, ConditionReason::Retrying),
        HoldCause::GaveUp(error) => (failed(error), names::STALLED, ConditionReason::GaveUp),
        HoldCause::Cancelled(error) => (failed(error), names::STALLED, ConditionReason::Cancelled),
    };
    if r#type == names::STALLED {
        writer.object.status.observed_generation = writer.object.metadata.generation;
    }
    if writer.object.status.condition(names::READY).is_none() {
        writer.set(Condition::new(names::READY, false, ConditionReason::Creating));
    }
    writer.set_progress(Some(Condition::new(r#type, true, reason).because(advice)));
    writer.set(synced);
}

async fn report(reconcile: &Reconcile<'_>, writer: &mut ObjectWriter, error: &SyncError) {
    let message = error.to_string();
    let progress = if error.is_final() {
        // kstatus heeds `Stalled` only for the generation that was observed.
        writer.object.status.observed_generation = writer.object.metadata.generation;
        Condition::new(names::STALLED, true, BlockReason::InvalidSpec).because(&message)
    } else {
        let is_waiting = matches!(error, SyncError::References(ReferenceError::Waiting { .. }));
        let reason = if is_waiting { ConditionReason::WaitingForTarget } else { ConditionReason::Retrying };
        Condition::new(names::RECONCILING, true, reason).because("see the condition Synced")
    };
    writer.set_progress(Some(progress));
    let is_news = writer.set(Condition::new(names::SYNCED, false, ConditionReason::ReconcileError).because(&message));
    if is_news && !matches!(error, SyncError::Create(_) | SyncError::Update(_)) {
        reconcile.events.warn(error.event(), &message).await;
    }
}
