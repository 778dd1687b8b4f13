//! An object's status, in words.

use finale_apis::ansible::{Counts, LastRun, RunKind};
use finale_apis::names::{READY, SYNCED, TEARDOWN_READY};
use finale_apis::{Condition, DeleteOutcome, Deletion, Phase};

use super::subject::{STALL, Status, is_waiting, patience};
use super::timeline::{Line, Tone};

/// What the new status says and the old one did not.
pub(super) fn news(old: &Status, new: &Status) -> Vec<Line> {
    let told = describe(old);
    describe(new).into_iter().filter(|line| !told.contains(line)).collect()
}

/// A condition's reason and message.
pub(super) fn explain(condition: &Condition) -> String {
    match &condition.message {
        Some(message) => format!("{}: {message}", condition.reason),
        None => condition.reason.clone(),
    }
}

fn describe(status: &Status) -> Vec<Line> {
    let run = status.at_provider.as_ref().and_then(|observed| observed.last_run.as_ref()).map(run);
    match &status.deletion {
        Some(deletion) => match blocker(deletion) {
            // A blocked object is checked again and again, which is not worth telling.
            Some(blocker) => vec![phase(deletion), blocker],
            None => run.into_iter().chain([phase(deletion)]).collect(),
        },
        None => run.into_iter().chain(status.conditions.iter().filter_map(condition)).collect(),
    }
}

fn run(run: &LastRun) -> Line {
    let text = match (run.finished_at, &run.current_task, run.kind) {
        (Some(_), _, RunKind::AbsentCheck | RunKind::PresentCheck) => tally(&run.counts, "would change"),
        (Some(_), ..) => tally(&run.counts, "changed"),
        (None, Some(task), _) => format!("reached the task {task:?}"),
        (None, None, RunKind::Apply) => "running with the state present".into(),
        (None, None, RunKind::Teardown) => "running with the state absent".into(),
        (None, None, RunKind::AbsentCheck) => "has the teardown anything left to do?".into(),
        (None, None, RunKind::PresentCheck) => "would the apply have to make it all again?".into(),
        (None, None, _) => "running".into(),
    };
    Line::new(Tone::Detail, run.kind, text)
}

fn tally(&Counts { ok, changed, skipped, ignored, failed, unreachable, .. }: &Counts, change: &str) -> String {
    let numbers = [changed, ok, skipped, ignored, failed, unreachable];
    let words = [change, "ok", "skipped", "ignored", "failed", "unreachable"];
    let counted = numbers.iter().zip(words).filter(|(number, _)| **number > 0);
    counted.fold("finished".into(), |text, (number, word)| format!("{text}, {number} {word}"))
}

fn condition(condition: &Condition) -> Option<Line> {
    let message = headline(condition.message.as_deref().unwrap_or(&condition.reason));
    match (condition.r#type.as_str(), condition.holds()) {
        (READY, true) => Some(Line::new(Tone::Good, READY, message)),
        (SYNCED, false) if is_waiting(condition) => {
            Some(Line::new(Tone::Plain, "Waiting", format!("{message} (until nothing has moved for {STALL:?})")))
        }
        (SYNCED, false) => Some(Line::new(Tone::Bad, "Failed", message)),
        (TEARDOWN_READY, false) => {
            Some(Line::new(Tone::Warning, TEARDOWN_READY, format!("False, {}", explain(condition))))
        }
        _ => None,
    }
}

fn phase(deletion: &Deletion) -> Line {
    let (tone, text) = match (deletion.phase, &deletion.evidence) {
        (_, Some(evidence)) => (Tone::Good, format!("the evidence is saved: {}", evidence.kind)),
        (Phase::Deleting, _) => {
            let is_under_way = deletion.last_outcome == Some(DeleteOutcome::InProgress);
            let progress = deletion.last_message.as_ref().filter(|_| is_under_way).cloned();
            (Tone::Plain, progress.unwrap_or_else(|| format!("teardown, attempt {}", deletion.attempts)))
        }
        (Phase::Verifying, _) => (Tone::Plain, "the teardown is done; checking that nothing is left".into()),
        _ => (Tone::Plain, "the teardown has not started".into()),
    };
    Line::new(tone, deletion.phase, text)
}

fn blocker(deletion: &Deletion) -> Option<Line> {
    let blocker = deletion.blocked_by.as_ref()?;
    Some(match (blocker.reason.as_ref(), patience(blocker).as_secs()) {
        ("Referenced", _) => Line::new(Tone::Plain, &blocker.reason, headline(&blocker.message)),
        (reason, 0) => Line::new(Tone::Bad, "Blocked", reason),
        (reason, seconds) => {
            Line::new(Tone::Warning, "Blocked", format!("{reason}; giving that {seconds} s to change"))
        }
    })
}

/// The report at the end has the whole message.
fn headline(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}
