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

use finale_apis::{Blocker, Condition, Deletion, Evidence, Phase, names};

use self::progress::BACKOFF_LIMIT;
use self::step::{Facts, MOST_SUCCESSES, Step, next_step};
use super::handle::{Handle, WriteError};
use super::pass::{self, Next, Pass};
use super::policy::{Fate, Rule};
use super::record::{Record, RecordError};
use super::{
    ExternalClient, Intent, Journal, LastDelete, Object, Observation, ReferenceValue, guards, pace, references, text,
};

/// The longest wait between two calls of a `delete` that is in progress.
const IN_PROGRESS_LIMIT: Duration = Duration::from_secs(15);
/// A hold is lifted by a change that wakes the object. A policy that cannot be read is not.
const HOLD_RECHECK: Duration = Duration::from_secs(15);

/// The steps that need no client come before connecting, so that a choice to retain works whatever else is broken.
pub(super) async fn run(pass: &mut Pass<'_>, mut handle: Handle) -> Result<Next, WriteError> {
    let object = &handle.object;
    let fate = pass.fate(object).await;
    let saved = object.status.deletion.clone().unwrap_or_default();
    let hold = match &fate {
        Fate::Delete(rule) => hold(pass, object, &saved, rule).await,
        _ => None,
    };
    let last = progress::last_delete(&saved, object);
    match next_step(Facts { saved: &saved, fate: &fate, hold: hold.as_ref(), last, retry_is_due: false, seen: None }) {
        Step::Release(release) => return release::release(pass, &mut handle, release).await.map(|()| Next::OnChange),
        Step::Block(blocker) => return wait_for(pass, &mut handle, &blocker).await,
        _ => {}
    }

    if let Some(wait) = pass.pace.remaining_wait(pace::stimulus(object, &[])) {
        return Ok(Next::After(wait));
    }
    if !pass.has_turn() {
        return Ok(Next::OnTurn { is_deletion: true });
    }
    let cause = match aim(pass, object).await {
        Ok((_, Err(blocker))) => return wait_for(pass, &mut handle, &blocker).await,
        Ok((record, Ok(values))) => {
            let mut journal = pass.journal(handle, record, values);
            match pass.connect(&mut journal).await {
                Ok(mut client) => return tear_down(pass, &fate, client.as_mut(), &mut journal).await,
                Err(error) => {
                    handle = journal.handle;
                    error.to_string()
                }
            }
        }
        Err(error) => error.to_string(),
    };
    block(pass, &mut handle, &Blocker::new("ObserveFailed", cause)).await?;
    Ok(Next::After(pass.pace.back_off(BACKOFF_LIMIT)))
}

/// The record, and the values of references that a teardown aims with.
async fn aim(pass: &Pass<'_>, object: &Object) -> Result<(Record, Result<Vec<ReferenceValue>, Blocker>), RecordError> {
    let mut record = Record::open(pass.controller, object).await?;
    let values = references::applied_values(pass.controller, object, &mut record).await?;
    let can_do_without = values.is_err() && !pass.registration.connector.needs_values_to_delete(object);
    Ok((record, if can_do_without { Ok(Vec::new()) } else { values }))
}

/// Blocks for a cause that no call of the client could change.
async fn wait_for(pass: &mut Pass<'_>, handle: &mut Handle, blocker: &Blocker) -> Result<Next, WriteError> {
    pass.pace.reset();
    block(pass, handle, blocker).await.map(|()| Next::After(HOLD_RECHECK))
}

/// Takes steps until one has to wait.
async fn tear_down(
    pass: &mut Pass<'_>,
    fate: &Fate,
    client: &mut dyn ExternalClient,
    journal: &mut Journal,
) -> Result<Next, WriteError> {
    let (mut seen, mut has_deleted) = (None, false);
    loop {
        if journal.deadline.is_called_off() {
            return Ok(Next::OnChange);
        }
        let saved = journal.handle.object.status.deletion.clone().unwrap_or_default();
        let last = progress::last_delete(&saved, &journal.handle.object);
        let time_to_retry = progress::time_to_retry(&saved, client.retry_after(), chrono::Utc::now());
        let retry_is_due = time_to_retry.is_zero() && !has_deleted;
        match next_step(Facts { saved: &saved, fate, hold: None, last, retry_is_due, seen: seen.as_ref() }) {
            Step::Observe => seen = Some(pass::observe(client, &Intent::Remove(last), journal).await),
            Step::Resume if has_deleted => return Ok(Next::After(pass.pace.back_off(IN_PROGRESS_LIMIT))),
            step @ (Step::Delete | Step::Resume) => {
                delete(pass, step == Step::Delete, client, journal).await?;
                (seen, has_deleted) = (None, true);
                if journal.handle.is_overtaken() {
                    return Ok(Next::NOW);
                }
            }
            Step::Block(blocker) => {
                block(pass, &mut journal.handle, &blocker).await?;
                let will_retry = matches!(seen, Some(Observation::Present(_))) && saved.successes < MOST_SUCCESSES;
                return Ok(Next::After(match last {
                    LastDelete::Failed => pass.pace.wait(time_to_retry),
                    LastDelete::Done if will_retry => pass.pace.back_off(time_to_retry.min(BACKOFF_LIMIT)),
                    _ => pass.pace.back_off(BACKOFF_LIMIT),
                }));
            }
            Step::Confirm(evidence) => confirm(&mut journal.handle, evidence).await?,
            Step::Release(release) => {
                return release::release(pass, &mut journal.handle, release).await.map(|()| Next::OnChange);
            }
        }
    }
}

/// What has to be settled, or to go, before the teardown may start.
async fn hold(pass: &Pass<'_>, object: &Object, saved: &Deletion, rule: &Rule) -> Option<Blocker> {
    // A teardown that has begun was asked for, and no run can have come to rely on a terminating object since.
    if saved.attempts == 0 && saved.phase != Phase::Confirmed {
        if *rule != Rule::ObjectAnnotation
            && let Some(blocker) = kind_removal::hold(pass.controller, &pass.registration.kind, object).await
        {
            return Some(blocker);
        }
        if let Some(blocker) = references::referrers(pass.controller, object).await {
            return Some(blocker);
        }
    }
    let foreign = text::enumerate(object.foreign_finalizers(), 10);
    let message = format!("the teardown waits until other controllers have removed their finalizers: {foreign}");
    (!foreign.is_empty()).then(|| Blocker::new("Finalizers", message))
}

/// Saves `Deleting`, calls the client if the object and its fate still stand, and saves the outcome.
async fn delete(
    pass: &mut Pass<'_>,
    is_new_attempt: bool,
    client: &mut dyn ExternalClient,
    journal: &mut Journal,
) -> Result<(), WriteError> {
    if is_new_attempt {
        change(&mut journal.handle, |deletion, object| progress::begin_attempt(deletion, object, text::now()));
    }
    journal.handle.commit().await?;
    if !is_new_attempt && !guards::may_resume(&journal.handle.object, &journal.handle.read_again().await?) {
        return Err(WriteError::Stale);
    }
    // The namespace's policy is not covered by the object's resourceVersion.
    if !matches!(pass.fate(&journal.handle.object).await, Fate::Delete(_)) {
        return Err(WriteError::Stale);
    }
    let outcome = journal.deadline.restart().enforce(client.delete(journal)).await.map_err(|error| error.to_string());
    let has_advanced = change(&mut journal.handle, |deletion, _| {
        let before = deletion.last_message.clone();
        progress::end_attempt(deletion, outcome, text::now());
        is_new_attempt || deletion.last_message != before
    });
    if has_advanced {
        pass.pace.reset();
    }
    journal.handle.land().await
}

async fn block(pass: &Pass<'_>, handle: &mut Handle, blocker: &Blocker) -> Result<(), WriteError> {
    let is_news = change(handle, |deletion, object| progress::block(deletion, object, blocker));
    handle.land().await?;
    if is_news {
        pass.events.warn("DeletionBlocked", &format!("{}: {}", blocker.reason, blocker.message)).await;
    }
    Ok(())
}

async fn confirm(handle: &mut Handle, evidence: Evidence) -> Result<(), WriteError> {
    change(handle, |deletion, _| progress::confirm(deletion, evidence));
    handle.land().await
}

/// Changes `status.deletion`, and keeps the conditions in step with it.
fn change<T>(handle: &mut Handle, edit: impl FnOnce(&mut Deletion, &Object) -> T) -> T {
    let mut deletion = handle.object.status.deletion.take().unwrap_or_default();
    deletion.started_at.get_or_insert_with(text::now);
    let answer = edit(&mut deletion, &handle.object);
    handle.set(Condition::new(names::READY, false, "Deleting"));
    handle.set_progress(None);
    handle.set(match &deletion.blocked_by {
        Some(blocker) => Condition::new(names::SYNCED, false, "ReconcileError")
            .because(format!("delete failed: blocked by {}; see status.deletion.blockedBy", blocker.reason)),
        None => Condition::new(names::SYNCED, true, "ReconcileSuccess"),
    });
    handle.object.status.deletion = Some(deletion);
    answer
}
