//! How a rehearsal ended. It is judged once, here: the text, the JSON, the JUnit and the exit code only present it.

use std::time::{Duration, Instant};

use finale_apis::{Blocker, EventReason, Evidence};
use serde::{Serialize, Serializer};

use super::narration::explain;
use super::progress::Progress;
use super::tracked::{Apply, Tracked};
use crate::cli::{Failure, findings};
use crate::k8s::Key;
use crate::managed::resource::fixes;
use crate::text;

#[derive(Serialize)]
pub(super) struct Outcome {
    pub verdict: Verdict,
    /// The last word on what went wrong.
    pub message: Option<String>,
    #[serde(rename = "seconds", serialize_with = "seconds")]
    pub took: Duration,
    pub objects: Vec<ObjectOutcome>,
}

#[derive(Clone, Copy, Debug, strum::Display, PartialEq, Serialize)]
pub(super) enum Verdict {
    /// Every object became Ready, and none may have left anything.
    Passed,
    MayRemain,
    NotReady,
    Interrupted,
    BadInput,
    /// The rehearsal itself could not do its work.
    Error,
}

#[derive(Serialize)]
pub(super) struct ObjectOutcome {
    #[serde(flatten)]
    pub key: Key,
    pub apply: Step<ApplyResult>,
    pub deletion: DeletionOutcome,
}

/// An apply or a deletion.
#[derive(Serialize)]
pub(super) struct Step<R> {
    pub passed: bool,
    pub result: R,
    pub message: String,
    #[serde(rename = "seconds", serialize_with = "seconds")]
    pub took: Duration,
}

#[derive(Clone, Copy, strum::Display, PartialEq, Serialize)]
pub(super) enum ApplyResult {
    Ready,
    Failed,
    NeverReady,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DeletionOutcome {
    #[serde(flatten)]
    pub step: Step<DeletionResult>,
    pub evidence: Option<Evidence>,
    /// What the deletion knowingly left.
    pub left_behind: Option<String>,
    pub blocked_by: Option<Blocker>,
}

#[derive(Clone, Copy, strum::Display, PartialEq, Serialize)]
pub(super) enum DeletionResult {
    Confirmed,
    ReadOnly,
    NotStarted,
    Retained,
    Blocked,
    NotTornDown,
    NotProven,
}

/// Why the wait for the objects came to an end.
#[derive(PartialEq)]
pub(super) enum Stop {
    Reached,
    Interrupted,
}

impl Outcome {
    /// `ending` is how the wait for Ready ended, unless the rehearsal itself failed.
    pub(super) fn judge(progress: &Progress, ending: Result<Stop, Failure>, start: Instant, now: Instant) -> Self {
        let objects = objects(progress, now);
        let those = |is_one: fn(&&ObjectOutcome) -> bool| {
            let keys = objects.iter().filter(is_one).map(|object| &object.key);
            Some(text::enumerate(keys, usize::MAX)).filter(|names| !names.is_empty())
        };
        let (may_remain, not_ready) = (those(|it| !it.deletion.step.passed), those(|it| !it.apply.passed));
        let (verdict, message) = match (ending, may_remain, not_ready) {
            (Err(failure), ..) => return Self { objects, ..Self::failed(failure, now - start) },
            (_, Some(names), _) => (Verdict::MayRemain, Some(what_may_remain(&names))),
            (.., Some(names)) => (Verdict::NotReady, Some(format!("{names} did not become Ready"))),
            (Ok(Stop::Interrupted), ..) => (Verdict::Interrupted, Some("the rehearsal was interrupted".into())),
            (Ok(Stop::Reached), ..) => (Verdict::Passed, None),
        };
        Self { verdict, message, took: now - start, objects }
    }

    /// A rehearsal that failed with nothing to tell of its objects.
    pub(super) fn failed(failure: Failure, took: Duration) -> Self {
        let is_bad_input = failure.exit_code == Failure::bad_input("").exit_code;
        let verdict = if is_bad_input { Verdict::BadInput } else { Verdict::Error };
        Self { verdict, message: Some(failure.message), took, objects: Vec::new() }
    }

    /// A report that cannot be delivered fails the rehearsal, but must not hide what may remain.
    pub(super) fn add_error(&mut self, error: String) {
        match &mut self.message {
            Some(message) => *message = format!("{message}\n{error}"),
            None => (self.verdict, self.message) = (Verdict::Error, Some(error)),
        }
    }

    pub(super) fn into_exit(self) -> Result<(), Failure> {
        let message = self.message.unwrap_or_default();
        match self.verdict {
            Verdict::Passed => Ok(()),
            Verdict::BadInput => Err(Failure::bad_input(message)),
            _ => Err(Failure::new(message)),
        }
    }
}

fn what_may_remain(names: &str) -> String {
    format!(
        "what was made for {names} may remain: check the hosts, as the sandbox and its records are gone. \
         Remove it before you rehearse again, or the next apply will find it in place and not count it"
    )
}

pub(super) fn objects(progress: &Progress, now: Instant) -> Vec<ObjectOutcome> {
    let judge = |tracked: &Tracked| ObjectOutcome {
        key: tracked.object.key.clone(),
        apply: apply(tracked, now),
        deletion: deletion(tracked, now),
    };
    progress.objects.iter().map(judge).collect()
}

fn apply(tracked: &Tracked, now: Instant) -> Step<ApplyResult> {
    let (result, message) = match &tracked.apply {
        Apply::Ready => (ApplyResult::Ready, "It became Ready.".into()),
        Apply::Failed(synced) => (ApplyResult::Failed, explain(synced)),
        Apply::Waiting(condition) => (ApplyResult::NeverReady, explain(condition)),
        Apply::Working => (ApplyResult::NeverReady, "The rehearsal stopped waiting before the apply had ended.".into()),
    };
    Step { passed: result == ApplyResult::Ready, result, message, took: tracked.time_to_apply(now) }
}

fn deletion(tracked: &Tracked, now: Instant) -> DeletionOutcome {
    use DeletionResult::*;

    let evidence = tracked.deletion().and_then(|deletion| deletion.evidence.clone());
    let proof = evidence.as_ref().map(|Evidence { kind, message, .. }| format!("{kind}: {message}"));
    let proof = proof.or_else(|| tracked.event(EventReason::DeletionConfirmed).map(Into::into));
    let is_there = tracked.gone_at.is_none();
    let blocker = tracked.blocker().filter(|_| is_there).map(without_commands);
    let (result, message) = match (proof, tracked.event(EventReason::Retained), &blocker, tracked.unsynced()) {
        (Some(proof), ..) => (Confirmed, proof),
        _ if tracked.is_read_only() => (ReadOnly, "It is read-only, so it made and removed nothing.".into()),
        (_, Some(rule), ..) => (Retained, rule.into()),
        _ if !is_there && !tracked.was_started => (NotStarted, "No playbook ran, so nothing was made.".into()),
        (_, _, Some(blocker), _) => (Blocked, blocker.message.clone()),
        (.., Some(synced)) if is_there => (NotTornDown, explain(synced)),
        _ => (NotProven, "The rehearsal ended with no evidence of a removal.".into()),
    };
    let passed = matches!(result, Confirmed | ReadOnly | NotStarted);
    DeletionOutcome {
        step: Step { passed, result, message, took: tracked.time_to_delete(now) },
        evidence,
        left_behind: tracked.event(EventReason::LeftBehind).map(Into::into),
        blocked_by: blocker.filter(|_| result == Blocked),
    }
}

/// Pasted once the sandbox is gone, a command would reach the user's real cluster. To retain would fail a rehearsal.
fn without_commands(blocker: &Blocker) -> Blocker {
    let mut blocker = blocker.clone();
    blocker.message = findings::describe(&blocker);
    blocker.fixes.retain(|fix| fix.patch != fixes::retain().patch);
    blocker
}

fn seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_millis() as f64 / 1000.0)
}
