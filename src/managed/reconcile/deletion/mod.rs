//! Reconciles an object that is being deleted: gathers facts, asks [`next_step`], and performs the step.
//!
//! `step` decides, `progress` says what each step saves in `status.deletion`, and `release` removes the finalizer.

mod kind_removal;
#[cfg(test)]
mod model;
mod progress;
mod release;
mod step;

use std::time::Duration;

use finale_apis::{BlockReason, Blocker, Condition, ConditionReason, Deletion, EventReason, Evidence, Phase, names};

use self::progress::BACKOFF_LIMIT;
use self::step::{Facts, MOST_SUCCESSES, Step, next_step};
use super::common::{disconnect, observe};
use super::{Reconcile, Requeue, references};
use crate::managed::client::{ExternalClient, Intent, Journal, LastDelete, Observation};
use crate::managed::resource::{EffectivePolicy, Object, PolicySource, ReferenceValue, Wait, guards, trigger};
use crate::managed::store::{ObjectWriter, Record, RecordError, WriteError};
use crate::text;

/// The longest wait between two calls of a `delete` that is in progress.
const IN_PROGRESS_LIMIT: Duration = Duration::from_secs(15);
/// A hold is lifted by a change that wakes the object. A policy that cannot be read is not.
const HOLD_RECHECK: Duration = Duration::from_secs(15);
const SUCCESSOR_RECHECK: Duration = Duration::from_secs(1);

/// The steps that need no client come before connecting, so that a choice to retain works whatever else is broken.
pub(crate) async fn run(reconcile: &mut Reconcile<'_>, mut writer: ObjectWriter) -> Result<Requeue, WriteError> {
    let object = &writer.object;
    let policy = reconcile.policy(object).await;
    let saved = object.status.deletion.clone().unwrap_or_default();
    let hold = match &policy {
        EffectivePolicy::Delete(source) => hold(reconcile, object, &saved, source).await,
        _ => None,
    };
    let last = progress::last_delete(&saved, object);
    match next_step(Facts {
        saved: &saved,
        policy: &policy,
        hold: hold.as_ref(),
        last,
        retry_is_due: false,
        seen: None,
    }) {
        Step::Release(release) => {
            return release::release(reconcile, &mut writer, release).await.map(|()| Requeue::OnChange);
        }
        Step::Block(blocker) => return wait_for(reconcile, &mut writer, &blocker).await,
        _ => {}
    }

    let likeness = reconcile.registration.likeness.filter(|_| saved.attempts == 0);
    match likeness.and_then(|likeness| reconcile.context.index().newcomers.wait(object, likeness, text::now())) {
        Some(Wait::Briefly) => return Ok(Requeue::After(SUCCESSOR_RECHECK)),
        Some(Wait::Blocked(blocker)) => return wait_for(reconcile, &mut writer, &blocker).await,
        None => {}
    }
    if let Some(wait) = reconcile.schedule.remaining_wait(trigger(object, &[])) {
        return Ok(Requeue::After(wait));
    }
    if !reconcile.has_permit() {
        return Ok(Requeue::OnPermit { is_deletion: true, is_awaited: object.status.deletion.is_none() });
    }
    let cause = match open_with_applied_values(reconcile, object).await {
        Ok((_, Err(blocker))) => return wait_for(reconcile, &mut writer, &blocker).await,
        Ok((record, Ok(values))) => {
            let mut journal = reconcile.journal(writer, record, values);
            match reconcile.connect(&mut journal).await {
                Ok(mut client) => {
                    let next = take_steps(reconcile, &policy, client.as_mut(), &mut journal).await;
                    if !matches!(next, Err(WriteError::Stale) | Ok(Requeue::NOW)) {
                        disconnect(client.as_mut(), &journal).await;
                    }
                    return next;
                }
                Err(error) => {
                    writer = journal.writer;
                    error.to_string()
                }
            }
        }
        Err(error) => error.to_string(),
    };
    block(reconcile, &mut writer, &Blocker::new(BlockReason::ObserveFailed, cause)).await?;
    Ok(Requeue::After(reconcile.schedule.back_off(BACKOFF_LIMIT)))
}

/// The record, and the values of references that a teardown aims with.
async fn open_with_applied_values(
    reconcile: &Reconcile<'_>,
    object: &Object,
) -> Result<(Record, Result<Vec<ReferenceValue>, Blocker>), RecordError> {
    let mut record = reconcile.context.open_record(object).await?;
    let values = references::applied_values(reconcile.context, object, &mut record).await?;
    let can_do_without = values.is_err() && !reconcile.registration.connector.needs_values_to_delete(object);
    Ok((record, if can_do_without { Ok(Vec::new()) } else { values }))
}

/// Blocks for a cause that no call of the client could change.
async fn wait_for(
    reconcile: &mut Reconcile<'_>,
    writer: &mut ObjectWriter,
    blocker: &Blocker,
) -> Result<Requeue, WriteError> {
    reconcile.schedule.reset();
    block(reconcile, writer, blocker).await.map(|()| Requeue::After(HOLD_RECHECK))
}

/// Takes steps until one has to wait.
async fn take_steps(
    reconcile: &mut Reconcile<'_>,
    policy: &EffectivePolicy,
    client: &mut dyn ExternalClient,
    journal: &mut Journal,
) -> Result<Requeue, WriteError> {
    let (mut seen, mut has_deleted) = (None, false);
    loop {
        if journal.deadline.is_called_off() {
            return Ok(Requeue::OnChange);
        }
        let saved = journal.writer.object.status.deletion.clone().unwrap_or_default();
        let last = progress::last_delete(&saved, &journal.writer.object);
        let time_to_retry = progress::time_to_retry(&saved, client.retry_after(), chrono::Utc::now());
        let retry_is_due = time_to_retry.is_zero() && !has_deleted;
        match next_step(Facts { saved: &saved, policy, hold: None, last, retry_is_due, seen: seen.as_ref() }) {
            Step::Observe => seen = Some(observe(client, &Intent::Remove(last), journal).await),
            Step::Resume if has_deleted => return Ok(Requeue::After(reconcile.schedule.back_off(IN_PROGRESS_LIMIT))),
            step @ (Step::Delete | Step::Resume) => {
                delete(reconcile, step == Step::Delete, client, journal).await?;
                (seen, has_deleted) = (None, true);
                if journal.writer.is_overtaken() {
                    return Ok(Requeue::NOW);
                }
            }
            Step::Block(blocker) => {
                block(reconcile, &mut journal.writer, &blocker).await?;
                let will_retry = matches!(seen, Some(Observation::Present(_))) && saved.successes < MOST_SUCCESSES;
                return Ok(Requeue::After(match last {
                    LastDelete::Failed => reconcile.schedule.wait(time_to_retry),
                    LastDelete::Done if will_retry => reconcile.schedule.back_off(time_to_retry.min(BACKOFF_LIMIT)),
                    _ => reconcile.schedule.back_off(BACKOFF_LIMIT),
                }));
            }
            Step::Confirm(evidence) => confirm(&mut journal.writer, evidence).await?,
            Step::Release(release) => {
                return release::release(reconcile, &mut journal.writer, release).await.map(|()| Requeue::OnChange);
            }
        }
    }
}

/// What has to be settled, or to go, before the teardown may start.
async fn hold(reconcile: &Reconcile<'_>, object: &Object, saved: &Deletion, source: &PolicySource) -> Option<Blocker> {
    // A teardown that has begun was asked for, and no run can have come to rely on a terminating object since.
    if saved.attempts == 0 && saved.phase != Phase::Confirmed {
        if *source != PolicySource::ObjectAnnotation
            && let Some(blocker) = kind_removal::hold(reconcile.context, &reconcile.registration.kind, object).await
        {
            return Some(blocker);
        }
        if let Some(blocker) = references::referrers(reconcile.context, object).await {
            return Some(blocker);
        }
    }
    let foreign = text::enumerate(object.foreign_finalizers(), 10);
    let message = format!("the teardown waits until other controllers have removed their finalizers: {foreign}");
    (!foreign.is_empty()).then(|| Blocker::new(BlockReason::Finalizers, message))
}

/// Saves `Deleting`, calls the client if the object and its policy still stand, and saves the outcome.
async fn delete(
    reconcile: &mut Reconcile<'_>,
    is_new_attempt: bool,
    client: &mut dyn ExternalClient,
    journal: &mut Journal,
) -> Result<(), WriteError> {
    if is_new_attempt {
        change(&mut journal.writer, |deletion, object| progress::begin_attempt(deletion, object, text::now()));
    }
    journal.writer.write_if_unchanged().await?;
    if !is_new_attempt && !guards::may_resume(&journal.writer.object, &journal.writer.read_again().await?) {
        return Err(WriteError::Stale);
    }
    // The namespace's policy is not covered by the object's resourceVersion.
    if !matches!(reconcile.policy(&journal.writer.object).await, EffectivePolicy::Delete(_)) {
        return Err(WriteError::Stale);
    }
    let outcome = journal.deadline.restart().enforce(client.delete(journal)).await;
    let has_advanced = change(&mut journal.writer, |deletion, _| {
        let before = deletion.last_message.clone();
        progress::end_attempt(deletion, outcome, text::now());
        is_new_attempt || deletion.last_message != before
    });
    if has_advanced {
        reconcile.schedule.reset();
    }
    journal.writer.write_until_saved().await
}

async fn block(reconcile: &Reconcile<'_>, writer: &mut ObjectWriter, blocker: &Blocker) -> Result<(), WriteError> {
    let is_news = change(writer, |deletion, object| progress::block(deletion, object, blocker));
    writer.write_until_saved().await?;
    if is_news {
        reconcile.events.warn(EventReason::DeletionBlocked, &format!("{}: {}", blocker.reason, blocker.message)).await;
    }
    Ok(())
}

async fn confirm(writer: &mut ObjectWriter, evidence: Evidence) -> Result<(), WriteError> {
    change(writer, |deletion, _| progress::confirm(deletion, evidence));
    writer.write_until_saved().await
}

/// Changes `status.deletion`, and keeps the conditions in step with it.
fn change<T>(writer: &mut ObjectWriter, edit: impl FnOnce(&mut Deletion, &Object) -> T) -> T {
    let mut deletion = writer.object.status.deletion.take().unwrap_or_default();
    deletion.started_at.get_or_insert_with(text::now);
    let answer = edit(&mut deletion, &writer.object);
    writer.set(Condition::new(names::READY, false, ConditionReason::Deleting));
    writer.set_progress(None);
    writer.set(match &deletion.blocked_by {
        Some(blocker) => Condition::new(names::SYNCED, false, ConditionReason::ReconcileError)
            .because(format!("delete failed: blocked by {}; see status.deletion.blockedBy", blocker.reason)),
        None => Condition::new(names::SYNCED, true, ConditionReason::ReconcileSuccess),
    });
    writer.object.status.deletion = Some(deletion);
    answer
}
