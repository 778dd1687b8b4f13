//! `finale run`: asks for an apply, and follows it.

use chrono::{SecondsFormat, Utc};
use finale_apis::ansible::{RunCause, RunResult};
use finale_apis::{ConditionReason, ManagementAction, names};
use serde_json::json;

use super::follow::follow;
use super::subject::{PATIENCE, Silence, Subject, Target};
use crate::cli::Failure;
use crate::cli::screen::printable;

/// It is no failure, and nothing has been applied either.
const EXIT_AWAITING_APPROVAL: u8 = 3;
/// An error that stands for this many readings, with nothing under way, is taken for the answer to the request.
const READINGS_OF_AN_ERROR: usize = 20;

pub(in crate::cli) async fn run(target: Target) -> Result<(), Failure> {
    let mut subject = Subject::find(&target).await?;
    // Before anything is asked for.
    subject.pages().await?;
    let before = subject.status.history.last().map_or(0, |entry| entry.number);
    let token = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    subject.request(names::APPLY_REQUESTED_AT, &token, check).await?;

    let number = await_start(&mut subject, before).await?;
    follow(&mut subject, number, Subject::say).await?;
    subject.answer(json!({"run": subject.entry(number)}))?;
    match subject.entry(number).map(|entry| entry.result) {
        Some(RunResult::Succeeded) => Ok(()),
        Some(RunResult::Running) | None => Err(subject.failure(format!("went before run {number} was seen to end"))),
        Some(result) => Err(Failure::new(format!("run {number} of {} has ended: {result}", subject.object.key))),
    }
}

fn check(subject: &Subject) -> Result<(), Failure> {
    subject.check_active()?;
    let object = &subject.object;
    let has_succeeded = subject.status.history.iter().any(|entry| entry.result == RunResult::Succeeded);
    let exists = has_succeeded || object.status.condition(names::READY).is_some_and(|ready| ready.holds());
    let action = if exists { ManagementAction::Update } else { ManagementAction::Create };
    // Only the provider knows whether work exists that has not been Ready since.
    if object.may(action) || (!exists && object.may(ManagementAction::Update) && !subject.status.history.is_empty()) {
        return Ok(());
    }
    Err(subject.failure(format!("is not applied, since spec.managementPolicies lacks {action:?}")))
}

/// The number of the first requested run after that one.
async fn await_start(subject: &mut Subject, before: u32) -> Result<u32, Failure> {
    let (mut told, mut errors, mut silence) = (None, 0, Silence::begin());
    loop {
        let mut later = subject.status.history.iter().filter(|entry| entry.number > before);
        if let Some(entry) = later.find(|entry| entry.cause == RunCause::Requested) {
            return Ok(entry.number);
        }
        subject.check_active()?;
        if let Some(plan) = subject.status.plan.as_ref().filter(|plan| plan.cause == RunCause::Requested) {
            subject.answer(json!({"plan": plan}))?;
            let what = format!("waits for the approval of plan {}: {}", plan.id, subject.command("approve"));
            return Err(Failure { exit_code: EXIT_AWAITING_APPROVAL, ..subject.failure(what) });
        }
        let obstacle = obstacle(subject);
        errors = if matches!(obstacle, Some(Obstacle::Error(_))) { errors + 1 } else { 0 };
        match &obstacle {
            Some(Obstacle::Error(error)) if errors > READINGS_OF_AN_ERROR => {
                return Err(subject.failure(format!("is applied as soon as it can be, which is not yet: {error}")));
            }
            Some(Obstacle::Wait(wait)) if obstacle != told => eprintln!("finale: {}", printable(wait)),
            _ => {}
        }
        // A line for a permit, or an install, may well be silent for longer.
        let may_be_silent = subject.under_way().is_none()
            && [ConditionReason::WaitingForPermit, ConditionReason::Applying]
                .into_iter()
                .any(|it| subject.is_reconciling(it));
        if may_be_silent {
            silence = Silence::begin();
        } else if silence.is_too_long(&subject.pages().await?) {
            let why = subject.command("why");
            return Err(
                subject.failure(format!("has the request, and has shown no sign of work for {PATIENCE:?}; see {why}"))
            );
        }
        told = obstacle;
        subject.read_again().await?;
    }
}

#[derive(PartialEq)]
enum Obstacle {
    /// It passes by itself.
    Wait(String),
    Error(String),
}

fn obstacle(subject: &Subject) -> Option<Obstacle> {
    if let Some(entry) = subject.under_way() {
        return Some(Obstacle::Wait(format!("waiting for run {} to end", entry.number)));
    }
    let status = &subject.object.status;
    let progress = status.condition(names::RECONCILING);
    if let Some(waiting) = progress.filter(|it| it.is_for(ConditionReason::WaitingForPermit)) {
        return waiting.message.clone().map(Obstacle::Wait);
    }
    let is_at_work = subject.is_reconciling(ConditionReason::Applying)
        || subject.status.last_run.as_ref().is_some_and(|run| run.finished_at.is_none());
    let error = status.condition(names::SYNCED).filter(|it| it.is_for(ConditionReason::ReconcileError));
    // The request itself lifts the failure of an apply.
    let is_of_an_apply = |message: &String| ["create failed", "update failed"].iter().any(|it| message.starts_with(it));
    error?.message.clone().filter(|message| !is_at_work && !is_of_an_apply(message)).map(Obstacle::Error)
}
