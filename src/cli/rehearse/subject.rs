//! One managed object in a rehearsal: what has been seen of it, and whether it is worth waiting for.

use std::time::{Duration, Instant};

use finale_apis::ansible::AtProvider;
use finale_apis::names::{FINALIZER, READY, SYNCED};
use finale_apis::{Blocker, Condition, ManagedStatus, Phase};
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::Deserialize;
use serde_json::json;

pub(super) type Status = ManagedStatus<AtProvider>;

/// How long an object that is not Ready, or not Synced, may neither run nor change.
pub(super) const STALL: Duration = Duration::from_secs(30);
/// How long the Event that explains an object's departure may trail it.
const RECEIPT_DELAY: Duration = Duration::from_secs(3);

/// How long a blocker gets to go away, or to turn into a more telling one. Most need the user, and get no time.
pub(super) fn patience(blocker: &Blocker) -> Duration {
    Duration::from_secs(match blocker.reason.as_ref() {
        // A removal may go on in the background. The provider looks again after 1, 3, 7 and 15 s.
        "StillPresent" => 20,
        // The provider has yet to observe after the failure, or to notice that a referrer has left.
        "TeardownFailed" | "Referenced" => 10,
        _ => 0,
    })
}

/// Whether a Synced condition that is False only says that the target of a reference is not ready.
pub(super) fn is_waiting(synced: &Condition) -> bool {
    synced.message.as_deref().is_some_and(|message| message.starts_with("waiting for"))
}

/// How far an object's creation has come.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Apply {
    Working,
    /// Nothing runs, and this condition says why it is not Ready.
    Waiting(Condition),
    Failed(Condition),
    Ready,
}

/// The Event with which the provider let an object go.
pub(super) enum Receipt {
    Confirmed(String),
    Retained(String),
}

pub(super) struct Subject {
    pub(super) uid: String,
    pub(super) kind: String,
    pub(super) name: String,
    pub(super) status: Status,
    pub(super) apply: Apply,
    pub(super) is_read_only: bool,
    /// The provider adds its finalizer before the first run.
    pub(super) was_started: bool,
    /// What blocks the deletion, and when its reason first showed.
    pub(super) blocked: Option<(Blocker, Instant)>,
    pub(super) receipt: Option<Receipt>,
    pub(super) left_behind: Option<String>,
    pub(super) gone_at: Option<Instant>,
    changed_at: Instant,
}

impl Subject {
    pub(super) fn new(object: &DynamicObject, now: Instant) -> Self {
        let name = object.name_any();
        Self {
            uid: object.uid().unwrap_or_default(),
            kind: object.types.as_ref().map(|types| types.kind.clone()).unwrap_or_default(),
            name: object.namespace().map_or(name.clone(), |namespace| format!("{namespace}/{name}")),
            status: Status::default(),
            apply: Apply::Working,
            is_read_only: object.data["spec"]["managementPolicies"] == json!(["Observe"]),
            was_started: false,
            blocked: None,
            receipt: None,
            left_behind: None,
            gone_at: None,
            changed_at: now,
        }
    }

    pub(super) fn update(&mut self, object: &DynamicObject, now: Instant) {
        self.status = Status::deserialize(&object.data["status"]).unwrap_or_default();
        self.changed_at = now;
        self.was_started |= object.finalizers().iter().any(|finalizer| finalizer == FINALIZER);

        // A failure stands even if a retry follows it.
        if self.status.deletion.is_none() && !matches!(self.apply, Apply::Failed(_)) {
            self.apply = self.judge_apply();
        }
        let blocker = self.status.deletion.as_ref().and_then(|deletion| deletion.blocked_by.clone());
        self.blocked = blocker.map(|blocker| match &self.blocked {
            Some((old, since)) if old.reason == blocker.reason => (blocker, *since),
            _ => (blocker, now),
        });
    }

    /// Another object has left, and may have been the referrer that this one waits for.
    pub(super) fn renew_patience_with_referrers(&mut self, now: Instant) {
        if let Some((_, since)) = self.blocked.as_mut().filter(|(blocker, _)| blocker.reason.as_ref() == "Referenced") {
            *since = now;
        }
    }

    pub(super) fn has_stalled(&self, now: Instant) -> bool {
        now - self.changed_at >= STALL
    }

    /// Whether waiting any longer would teach nothing new about the deletion.
    pub(super) fn deletion_is_over(&self, now: Instant) -> bool {
        match (self.gone_at, &self.blocked) {
            (Some(gone_at), _) => self.receipt.is_some() || !self.was_started || now - gone_at >= RECEIPT_DELAY,
            _ if self.is_running() || self.phase() == Some(Phase::Confirmed) => false,
            (None, Some((blocker, since))) => now - *since >= patience(blocker),
            (None, None) => self.unsynced().is_some() && self.has_stalled(now),
        }
    }

    pub(super) fn phase(&self) -> Option<Phase> {
        self.status.deletion.as_ref().map(|deletion| deletion.phase)
    }

    pub(super) fn unsynced(&self) -> Option<&Condition> {
        self.status.condition(SYNCED).filter(|synced| !synced.holds())
    }

    fn judge_apply(&self) -> Apply {
        match (self.status.condition(SYNCED), self.status.condition(READY)) {
            (Some(synced), _) if !synced.holds() && !is_waiting(synced) => Apply::Failed(synced.clone()),
            (Some(synced), Some(ready)) if synced.holds() && ready.holds() => Apply::Ready,
            (_, Some(ready)) if ready.reason == "Creating" => Apply::Working,
            _ if self.is_running() => Apply::Working,
            (Some(synced), _) if !synced.holds() => Apply::Waiting(synced.clone()),
            (Some(_), Some(ready)) => Apply::Waiting(ready.clone()),
            _ => Apply::Working,
        }
    }

    fn is_running(&self) -> bool {
        let run = self.status.at_provider.as_ref().and_then(|observed| observed.last_run.as_ref());
        let deletion = self.status.deletion.as_ref();
        run.is_some_and(|run| run.finished_at.is_none())
            || deletion.is_some_and(|deletion| deletion.phase == Phase::Deleting && deletion.last_outcome.is_none())
    }
}
