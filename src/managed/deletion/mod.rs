//! Reconciles an object that is being deleted: gathers facts, asks [`next_step`], and performs the step.
//!
//! `step` decides, `progress` says what each step saves in `status.deletion`, and `release` removes the finalizer.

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
use super::policy::Fate;
use super::record::Record;
use super::{ExternalClient, Intent, Journal, LastDelete, Object, Observation, guards, pace, references, text};

/// The longest wait between two calls of a `delete` that is in progress.
const IN_PROGRESS_LIMIT: Duration = Duration::from_secs(15);
/// A hold is lifted by a change that wakes the object. A policy that cannot be read is not.
const HOLD_RECHECK: Duration = Duration::from_secs(15);

/// The steps that need no client come before connecting, so that a choice to retain works whatever else is broken.
pub(super) async fn run(pass: &mut Pass<'_>, mut handle: Handle) -> Result<Next, WriteError> {
    let object = &handle.object;
    let fate = pass.fate(object).await;
    let saved = object.status.deletion.clone().unwrap_or_default();
    let hold = match fate {
        Fate::Delete(_) => hold(pass, object, &saved).await,
        _ => None,
    };
    let last = progress::last_delete(&saved, object);
    match next_step(Facts { saved: &saved, fate: &fate, hold: hold.as_ref(), last, retry_is_due: false, seen: None }) {
        Step::Release(release) => return release::release(pass, &mut handle, release).await.map(|()| Next::OnChange),
        Step::Block(blocker) => {
            pass.pace.reset();
            return block(pass, &mut handle, &blocker).await.map(|()| Next::After(HOLD_RECHECK));
        }
        _ => {}
    }

    if let Some(wait) = pass.pace.remaining_wait(pace::stimulus(object, &[])) {
        return Ok(Next::After(wait));
    }
    if !pass.has_turn() {
        return Ok(Next::OnTurn { is_deletion: true });
    }
    let cause = match Record::read(&pass.controller.records, object).await {
        Ok(record) => {
            let values = references::applied_values(pass.controller, object, &record.content.references).await;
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

/// What has to go before the teardown may start.
async fn hold(pass: &Pass<'_>, object: &Object, saved: &Deletion) -> Option<Blocker> {
    // Nothing can claim a terminating object, so referrers matter only until the first teardown.
    if saved.attempts == 0
        && saved.phase != Phase::Confirmed
        && let Some(blocker) = references::referrers(pass.controller, object).await
    {
        return Some(blocker);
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
    handle.set(match &deletion.blocked_by {
        Some(blocker) => Condition::new(names::SYNCED, false, "ReconcileError")
            .because(format!("delete failed: blocked by {}; see status.deletion.blockedBy", blocker.reason)),
        None => Condition::new(names::SYNCED, true, "ReconcileSuccess"),
    });
    handle.object.status.deletion = Some(deletion);
    answer
}
