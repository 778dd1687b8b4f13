//! One reconcile of one object. It pauses, [syncs](sync) or [deletes](deletion).

mod common;
mod deletion;
pub(super) mod idle;
mod references;
mod schedule;
mod sync;

use finale_apis::{Condition, ConditionReason, EventReason, names};

pub(super) use self::common::{Reconcile, Requeue};
pub(super) use self::schedule::Schedule;
use super::resource::{Object, policy, stand_in};
use super::store::{ObjectWriter, WriteError};

/// `object` has just been read live.
pub(super) async fn run(mut reconcile: Reconcile<'_>, object: Object) -> Result<Requeue, WriteError> {
    // A stand-in is there only to be deleted.
    let has_nothing_to_do =
        if object.is_terminating() { !object.has_our_finalizer() } else { stand_in::is_one(&object) };
    if has_nothing_to_do {
        return Ok(Requeue::OnChange);
    }
    let mut writer = ObjectWriter::new(&reconcile.registration.kind, &reconcile.context.client, object);
    if policy::is_paused(&writer.object) {
        return pause(reconcile, writer).await;
    }
    if let Some(token) = writer.object.request().map(str::to_owned)
        && writer.object.status.last_handled_reconcile_at.as_ref() != Some(&token)
    {
        let message = format!("reconciling as requested at {token}");
        reconcile.events.inform(EventReason::ReconcileRequestHandled, &message).await;
        writer.object.status.last_handled_reconcile_at = Some(token);
    }
    if writer.object.is_terminating() {
        Box::pin(deletion::run(&mut reconcile, writer)).await
    } else {
        Box::pin(sync::run(&mut reconcile, writer)).await
    }
}

async fn pause(reconcile: Reconcile<'_>, mut writer: ObjectWriter) -> Result<Requeue, WriteError> {
    reconcile.schedule.reset();
    let message = format!("paused, by the annotation {} or by empty spec.managementPolicies", names::PAUSED);
    if writer.set(Condition::new(names::SYNCED, false, ConditionReason::ReconcilePaused).because(&message)) {
        writer.write_if_unchanged().await?;
        reconcile.events.inform(EventReason::ReconciliationPaused, &message).await;
    }
    Ok(Requeue::OnChange)
}
