//! How a sync has ended, and what the status says of that.

use finale_apis::{BlockReason, Condition, ConditionReason, names};

use super::error::SyncError;
use crate::managed::reconcile::references::ReferenceError;
use crate::managed::reconcile::{Reconcile, idle};
use crate::managed::resource::teardown_ready::Foreseen;
use crate::managed::resource::{Noticed, Observed, Reads, teardown_ready};
use crate::managed::store::{ObjectWriter, WriteError};

/// The one place where the outcome of a reconcile is written. It returns the inputs of an object that is now idle.
pub(super) async fn conclude(
    reconcile: &Reconcile<'_>,
    writer: &mut ObjectWriter,
    outcome: Result<Reads, SyncError>,
    foreseen: Foreseen,
) -> Result<Option<Observed>, WriteError> {
    let mut reads = match outcome {
        Ok(reads) => {
            writer.object.status.observed_generation = writer.object.metadata.generation;
            writer.set(Condition::new(names::SYNCED, true, ConditionReason::ReconcileSuccess));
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
    if writer.set(Condition::new(names::SYNCED, false, ConditionReason::ReconcileError).because(&message)) {
        reconcile.events.warn(error.event(), &message).await;
    }
}
