//! Where the deletion of one object stands or, if it is not being deleted, how that would go.

use chrono::{DateTime, Utc};
use finale_apis::{BlockReason, Deletion, Phase, names};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::k8s::Key;
use crate::managed::Object;
use crate::managed::resource::{EffectivePolicy, policy};
use crate::text;

const TO_RETAIN: &str = "\nTo let the object go";
const TO_TEAR_DOWN: &str = ". To have it torn down";
const ADD_TO_SPEC: &str = ", add to spec.forProvider:\n";

/// In the order in which they need attention.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(super) enum State {
    Stuck,
    WouldBlock,
    WouldRetain,
    WouldGo,
    Deleting,
    /// For its referrers, among which the cause lies.
    Waiting,
}

impl State {
    pub fn label(self) -> &'static str {
        match self {
            Self::Stuck => "Stuck",
            Self::WouldBlock => "Would block",
            Self::WouldRetain => "Would leave",
            Self::WouldGo => "Live",
            Self::Deleting => "Deleting",
            Self::Waiting => "Waiting",
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Finding<'a> {
    #[serde(skip)]
    pub object: &'a Object,
    #[serde(flatten)]
    pub key: &'a Key,
    uid: &'a str,
    pub state: State,
    pub reason: String,
    /// Without the commands and lines to add that the provider put in it, which become ways forward.
    pub message: String,
    #[serde(skip)]
    pub suggestion: Option<Suggestion>,
    pub deleted_at: Option<DateTime<Utc>>,
    pub phase: Option<Phase>,
    pub attempts: u32,
    pub last_attempt_at: Option<DateTime<Utc>>,
    pub last_message: Option<&'a str>,
}

/// Lines that a message asks to have added under `spec.forProvider`.
pub(super) struct Suggestion {
    /// The words that lead up to them.
    pub purpose: String,
    pub patch: Value,
}

impl<'a> Finding<'a> {
    pub fn of(object: &'a Object) -> Self {
        let (state, reason, message) = if object.is_terminating() { progress(object) } else { outlook(object) };
        let (message, suggestion) = take_suggestion(without_command(&message));
        let deletion = object.status.deletion.as_ref();
        Self {
            object,
            key: &object.key,
            uid: object.uid(),
            state,
            reason: reason.into(),
            message: message.into(),
            suggestion,
            deleted_at: object.metadata.deletion_timestamp.as_ref().map(text::utc),
            phase: deletion.map(|deletion| deletion.phase),
            attempts: deletion.map_or(0, |deletion| deletion.attempts),
            last_attempt_at: deletion.and_then(|deletion| deletion.last_attempt_at),
            last_message: deletion.and_then(|deletion| deletion.last_message.as_deref()),
        }
    }

    /// Whether referrers hold the object, or would. One that is retained leaves at once.
    pub fn waits_for_referrers(&self) -> bool {
        let is_retained = self.state == State::WouldRetain
            || matches!(policy::of_object(self.object), Some(EffectivePolicy::Retain(_)));
        self.object.has_our_finalizer() && !is_retained && self.attempts == 0 && self.phase != Some(Phase::Confirmed)
    }
}

type Verdict<'a> = (State, &'a str, String);

fn progress(object: &Object) -> Verdict<'_> {
    if !object.has_our_finalizer() {
        let others = text::enumerate(object.finalizers(), 10);
        return (State::Stuck, "Finalizers", format!("Finale does not hold it, but other finalizers do: {others}"));
    }
    if policy::is_paused(object) {
        return (State::Stuck, "Paused", "nothing is done to a paused object, not even its deletion".into());
    }
    match (&object.status.deletion, running_task(object)) {
        (Some(Deletion { blocked_by: Some(blocker), .. }), _) => {
            let state = if blocker.reason == BlockReason::Referenced { State::Waiting } else { State::Stuck };
            (state, blocker.reason.as_ref(), blocker.message.clone())
        }
        (Some(Deletion { evidence: Some(evidence), .. }), _) => {
            (State::Deleting, "Confirmed", evidence.message.clone())
        }
        (Some(deletion), task) => {
            let (reason, doing) = match deletion.phase {
                Phase::Verifying => ("Verifying", "the teardown is done, and its result is being checked"),
                _ => ("TearingDown", "the teardown is under way"),
            };
            (State::Deleting, reason, format!("{doing}{}", task.unwrap_or_default()))
        }
        (None, Some(task)) => {
            (State::Deleting, "NotStarted", format!("a run that began before the deletion has to end first{task}"))
        }
        (None, None) => {
            let message = "no provider has taken the deletion up: none is running, all its turns are taken, \
                it waits for provider-ansible to stop, or it lacks the rights; its log tells which";
            (State::Stuck, "NotStarted", message.into())
        }
    }
}

/// The end of a sentence that names the task, if the status shows a run that has not ended.
fn running_task(object: &Object) -> Option<String> {
    let run = object.status.at_provider.as_ref()?.get("lastRun").filter(|run| run["finishedAt"].is_null())?;
    Some(run["currentTask"].as_str().map(|task| format!(", and is at task {task:?}")).unwrap_or_default())
}

fn outlook(object: &Object) -> Verdict<'_> {
    if !object.has_our_finalizer() {
        return (State::WouldGo, "NoFinalizer", "Finale has not taken charge of it, so it would go at once".into());
    }
    if policy::is_paused(object) {
        return (State::WouldBlock, "Paused", "deletion would be held for as long as it is paused".into());
    }
    let Some(condition) = object.status.condition(names::TEARDOWN_READY) else {
        return (State::WouldGo, "Unknown", "the provider has not said yet what a deletion would do".into());
    };
    let state = match condition.reason.as_str() {
        _ if condition.holds() => State::WouldGo,
        "Retained" => State::WouldRetain,
        _ => State::WouldBlock,
    };
    (state, &condition.reason, condition.message.clone().unwrap_or_default())
}

/// A message's last sentences may be commands, which know nothing of the user's `--context`.
fn without_command(message: &str) -> &str {
    let message = message.rsplit_once(TO_RETAIN).map_or(message, |(before, _)| before);
    let sentence = message.rsplit_once(TO_TEAR_DOWN).filter(|(_, command)| command.starts_with(": kubectl "));
    sentence.map_or(message, |(before, _)| before)
}

/// Splits off the lines to add, if the message ends with some.
fn take_suggestion(message: &str) -> (&str, Option<Suggestion>) {
    let split = || {
        let (text, lines) = message.rsplit_once(ADD_TO_SPEC)?;
        let is_block = lines.lines().all(|line| line.starts_with("  "));
        let fields: Map<String, Value> = serde_saphyr::from_str(lines).ok().filter(|_| is_block)?;
        let (text, purpose) = text.split_at(text.rfind('\n').max(text.rfind(". ").map(|stop| stop + 1))?);
        Some((text, Suggestion { purpose: purpose.trim().into(), patch: json!({"spec": {"forProvider": fields}}) }))
    };
    split().map_or((message, None), |(text, suggestion)| (text, Some(suggestion)))
}
