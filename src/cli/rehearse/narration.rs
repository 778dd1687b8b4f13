//! An object's status, in words.

use finale_apis::ansible::{Counts, LastRun, RunKind};
use finale_apis::names::{READY, SYNCED, TEARDOWN_READY};
use finale_apis::{BlockReason, Condition, ConditionReason, DeleteOutcome, Deletion, Phase};

use super::timeline::Line;
use super::tracked::{STALL, is_waiting, last_run, time_to_clear};
use crate::cli::findings;
use crate::cli::style::{BAD, BOLD, DIM, GOOD, WARNING};
use crate::managed::Object;

/// What the new status says and the old one did not.
pub(super) fn news(old: &Object, new: &Object) -> Vec<Line> {
    let told = describe(old);
    describe(new).into_iter().filter(|line| !told.contains(line)).map(|line| line.about(name(new))).collect()
}

pub(super) fn gone(object: &Object) -> Line {
    Line::new(BOLD, "Gone", "the object has left the cluster").about(name(object))
}

fn name(object: &Object) -> String {
    object.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default() + object.name()
}

/// A condition's reason and message.
pub(super) fn explain(condition: &Condition) -> String {
    match &condition.message {
        Some(message) => format!("{}: {message}", condition.reason),
        None => condition.reason.clone(),
    }
}

fn describe(object: &Object) -> Vec<Line> {
    let (status, run) = (&object.status, last_run(object).as_ref().map(run));
    match &status.deletion {
        Some(deletion) => match blocker(deletion) {
            // A blocked object is checked again and again, which is not worth telling.
            Some(blocker) => vec![phase(deletion), blocker],
            None => run.into_iter().chain([phase(deletion)]).collect(),
        },
        None => run.into_iter().chain(status.conditions.iter().filter_map(|one| condition(object, one))).collect(),
    }
}

fn run(run: &LastRun) -> Line {
    let text = match (run.finished_at, &run.current_task, run.kind) {
        (Some(_), _, RunKind::AbsentCheck | RunKind::PresentCheck) => tally(&run.counts, "would change"),
        (Some(_), _, RunKind::Look | RunKind::Undo) => "finished".into(),
        (None, _, RunKind::Undo) => "taking back what the applies made".into(),
        (None, _, RunKind::Look) => "is each thing that an apply made gone?".into(),
        (Some(_), ..) => tally(&run.counts, "changed"),
        (None, Some(task), _) => format!("reached the task {task:?}"),
        (None, None, RunKind::Apply) => "running with the state present".into(),
        (None, None, RunKind::Teardown) => "running with the state absent".into(),
        (None, None, RunKind::AbsentCheck) => "has the teardown anything left to do?".into(),
        (None, None, RunKind::PresentCheck) => "would the apply have to make it all again?".into(),
        (None, None, _) => "running".into(),
    };
    Line::new(DIM, run.kind, text)
}

fn tally(&Counts { ok, changed, skipped, ignored, failed, unreachable, .. }: &Counts, change: &str) -> String {
    let numbers = [changed, ok, skipped, ignored, failed, unreachable];
    let words = [change, "ok", "skipped", "ignored", "failed", "unreachable"];
    let counted = numbers.iter().zip(words).filter(|(number, _)| **number > 0);
    counted.fold("finished".into(), |text, (number, word)| format!("{text}, {number} {word}"))
}

fn condition(object: &Object, condition: &Condition) -> Option<Line> {
    let message = headline(condition.message.as_deref().unwrap_or(&condition.reason));
    match (condition.r#type.as_str(), condition.holds()) {
        (READY, true) => Some(Line::new(GOOD, READY, message)),
        (SYNCED, false) if condition.is_for(ConditionReason::AwaitingApproval) => {
            Some(Line::new(BOLD, "Waiting", message))
        }
        (SYNCED, false) if is_waiting(object) => {
            Some(Line::new(BOLD, "Waiting", format!("{message} (until nothing has moved for {STALL:?})")))
        }
        (SYNCED, false) => Some(Line::new(BAD, "Failed", message)),
        (TEARDOWN_READY, false) => {
            Some(Line::new(WARNING, TEARDOWN_READY, format!("{}, {}", condition.status, explain(condition))))
        }
        _ => None,
    }
}

fn phase(deletion: &Deletion) -> Line {
    let (style, text) = match (deletion.phase, &deletion.evidence) {
        (_, Some(evidence)) => (GOOD, format!("the evidence is saved: {}", evidence.kind)),
        (Phase::Deleting, _) => {
            let is_under_way = deletion.last_outcome == Some(DeleteOutcome::InProgress);
            let progress = deletion.last_message.as_ref().filter(|_| is_under_way).cloned();
            (BOLD, progress.unwrap_or_else(|| format!("teardown, attempt {}", deletion.attempts)))
        }
        (Phase::Verifying, _) => (BOLD, "the teardown is done; checking that nothing is left".into()),
        _ => (BOLD, "the teardown has not started".into()),
    };
    Line::new(style, deletion.phase, text)
}

fn blocker(deletion: &Deletion) -> Option<Line> {
    let blocker = deletion.blocked_by.as_ref()?;
    Some(match (&blocker.reason, time_to_clear(blocker).as_secs()) {
        (BlockReason::Referenced, _) => Line::new(BOLD, &blocker.reason, headline(&findings::describe(blocker))),
        (reason, 0) => Line::new(BAD, "Blocked", reason.as_ref()),
        (reason, seconds) => Line::new(WARNING, "Blocked", format!("{reason}; giving that {seconds} s to change")),
    })
}

/// The report at the end has the whole message.
fn headline(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}
