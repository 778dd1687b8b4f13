//! Where the deletion of one object stands or, if it is not being deleted, how that would go, and what keeps it from its spec.

use chrono::{DateTime, Utc};
use finale_apis::{BlockReason, Condition, ConditionReason, Deletion, Fix, Phase, names};
use serde::Serialize;

use crate::ansible::takeover::PREDECESSOR;
use crate::cli::findings;
use crate::cli::style::{ACTIVE, BAD, GOOD, WARNING};
use crate::k8s::Key;
use crate::managed::Object;
use crate::managed::resource::{EffectivePolicy, policy, teardown_ready};
use crate::text;

/// In the order in which they need attention.
#[derive(Clone, Copy, Debug, strum::Display, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(super) enum State {
    Stuck,
    /// These two are of an apply. One that is held waits for a user, a target or a permit.
    Failing,
    Held,
    #[strum(to_string = "Would block")]
    WouldBlock,
    #[strum(to_string = "Would leave")]
    WouldRetain,
    #[strum(to_string = "Live")]
    WouldGo,
    Deleting,
    /// For its referrers, among which the cause lies.
    Waiting,
}

#[derive(strum::Display, PartialEq, Serialize)]
pub(super) enum Reason {
    Paused,
    NotStarted,
    TearingDown,
    Verifying,
    Confirmed,
    NoFinalizer,
    Unknown,
    WillDelete,
    Retained,
    #[serde(untagged)]
    #[strum(transparent)]
    Block(BlockReason),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Diagnosis<'a> {
    #[serde(skip)]
    pub object: &'a Object,
    #[serde(flatten)]
    pub key: &'a Key,
    uid: &'a str,
    pub state: State,
    pub reason: Reason,
    pub message: String,
    pub deleted_at: Option<DateTime<Utc>>,
    pub phase: Option<Phase>,
    pub attempts: u32,
    pub last_attempt_at: Option<DateTime<Utc>>,
    pub last_message: Option<&'a str>,
    pub apply: Option<Unapplied>,
}

/// Why a live object is not as its spec has it.
#[derive(Serialize)]
pub(super) struct Unapplied {
    pub state: State,
    pub reason: String,
    pub message: String,
}

impl<'a> Diagnosis<'a> {
    pub fn of(object: &'a Object) -> Self {
        let (state, reason, message) = if object.is_terminating() { progress(object) } else { outlook(object) };
        let deletion = object.status.deletion.as_ref();
        Self {
            object,
            key: &object.key,
            uid: object.uid(),
            state,
            reason,
            message,
            deleted_at: object.metadata.deletion_timestamp.as_ref().map(text::utc),
            phase: deletion.map(|deletion| deletion.phase),
            attempts: deletion.map_or(0, |deletion| deletion.attempts),
            last_attempt_at: deletion.and_then(|deletion| deletion.last_attempt_at),
            last_message: deletion.and_then(|deletion| deletion.last_message.as_deref()),
            apply: unapplied(object),
        }
    }

    /// The state, reason and message of its apply or of its deletion, whichever needs attention more.
    pub fn headline(&self) -> (State, String, &str) {
        match &self.apply {
            Some(apply) if apply.state < self.state => (apply.state, apply.reason.clone(), &apply.message),
            _ => (self.state, self.reason.to_string(), &self.message),
        }
    }

    /// Those of the saved blocker, unless that is out of date or no provider would act on them.
    pub fn fixes(&self) -> &'a [Fix] {
        let blocker = self.object.status.deletion.as_ref().and_then(|deletion| deletion.blocked_by.as_ref());
        let is_current = matches!(self.reason, Reason::Block(_)) && self.object.has_our_finalizer();
        blocker.filter(|_| is_current).map_or(&[], |blocker| &blocker.fixes)
    }

    /// Whether referrers hold the object, or would. One that is retained leaves at once.
    pub fn waits_for_referrers(&self) -> bool {
        let is_retained = self.state == State::WouldRetain
            || matches!(policy::of_object(self.object), Some(EffectivePolicy::Retain(_)));
        self.object.has_our_finalizer() && !is_retained && self.attempts == 0 && self.phase != Some(Phase::Confirmed)
    }
}

fn progress(object: &Object) -> (State, Reason, String) {
    if !object.has_our_finalizer() {
        let others = text::enumerate(object.finalizers(), 10);
        let message = format!("Finale does not hold it, but other finalizers do: {others}");
        return (State::Stuck, Reason::Block(BlockReason::Finalizers), message);
    }
    if policy::is_paused(object) {
        return (State::Stuck, Reason::Paused, "nothing is done to a paused object, not even its deletion".into());
    }
    match (&object.status.deletion, running_task(object)) {
        (Some(Deletion { blocked_by: Some(blocker), .. }), _) => {
            let state = if blocker.reason == BlockReason::Referenced { State::Waiting } else { State::Stuck };
            (state, Reason::Block(blocker.reason.clone()), findings::describe(blocker))
        }
        (Some(Deletion { evidence: Some(evidence), .. }), _) => {
            (State::Deleting, Reason::Confirmed, evidence.message.clone())
        }
        (Some(deletion), task) => {
            let (reason, doing) = match deletion.phase {
                Phase::Verifying => (Reason::Verifying, "the teardown is done, and its result is being checked"),
                _ => (Reason::TearingDown, "the teardown is under way"),
            };
            (State::Deleting, reason, format!("{doing}{}", task.unwrap_or_default()))
        }
        (None, Some(task)) => (
            State::Deleting,
            Reason::NotStarted,
            format!("a run that began before the deletion has to end first{task}"),
        ),
        (None, None) => {
            let message = "no provider has taken the deletion up: none is running, all its slots are taken, \
                it waits for provider-ansible to stop, or it lacks the rights; its log tells which";
            (State::Stuck, Reason::NotStarted, message.into())
        }
    }
}

/// The end of a sentence that names the task, if the status shows a run that has not ended.
fn running_task(object: &Object) -> Option<String> {
    let run = object.status.at_provider.as_ref()?.get("lastRun").filter(|run| run["finishedAt"].is_null())?;
    Some(run["currentTask"].as_str().map(|task| format!(", and is at task {task:?}")).unwrap_or_default())
}

fn outlook(object: &Object) -> (State, Reason, String) {
    if !object.has_our_finalizer() {
        return (
            State::WouldGo,
            Reason::NoFinalizer,
            "Finale has not taken charge of it, so it would go at once".into(),
        );
    }
    if policy::is_paused(object) {
        return (State::WouldBlock, Reason::Paused, "deletion would be held for as long as it is paused".into());
    }
    let Some(condition) = object.status.condition(names::TEARDOWN_READY) else {
        return (State::WouldGo, Reason::Unknown, "the provider has not said yet what a deletion would do".into());
    };
    let message = condition.message.clone().unwrap_or_default();
    match policy::of_object(object) {
        _ if condition.holds() => (State::WouldGo, Reason::WillDelete, message),
        _ if condition.is_for(ConditionReason::HistoryUnknown) => (State::WouldGo, Reason::Unknown, message),
        _ if !condition.is_for(ConditionReason::Retained) => {
            (State::WouldBlock, Reason::Block(condition.reason.as_str().into()), message)
        }
        // The condition may add a command, which knows nothing of the user's `--context`.
        Some(EffectivePolicy::Retain(source)) => {
            (State::WouldRetain, Reason::Retained, teardown_ready::would_retain(Some(PREDECESSOR), object, &source))
        }
        _ => (State::WouldRetain, Reason::Retained, message),
    }
}

pub(super) fn badge(state: State) -> String {
    let style = match state {
        State::Stuck | State::Failing => BAD,
        State::Held | State::WouldBlock | State::WouldRetain => WARNING,
        State::WouldGo => GOOD,
        State::Deleting | State::Waiting => ACTIVE,
    };
    format!("{style}{state}{style:#}")
}

/// A paused object has that for its outlook.
fn unapplied(object: &Object) -> Option<Unapplied> {
    let synced = object.status.condition(names::SYNCED).filter(|synced| !synced.holds());
    let progress = [names::STALLED, names::RECONCILING].into_iter().find_map(|it| object.status.condition(it));
    let is_stuck = |it: &&Condition| it.r#type == names::STALLED || it.is_for(ConditionReason::WaitingForPermit);
    let cause =
        synced.or(progress.filter(is_stuck)).filter(|_| !object.is_terminating() && !policy::is_paused(object))?;
    let reason = progress.unwrap_or(cause).reason.clone();
    let is_failure = cause.is_for(ConditionReason::ReconcileError)
        && ![ConditionReason::Cancelled, ConditionReason::WaitingForTarget].iter().any(|it| it.to_string() == reason);
    let mut lines: Vec<_> = [Some(cause), progress].into_iter().flatten().filter_map(|it| it.message.clone()).collect();
    lines.dedup();
    let message = lines.join("\n");
    Some(Unapplied { state: if is_failure { State::Failing } else { State::Held }, reason, message })
}
