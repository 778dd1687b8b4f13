//! One managed object in a rehearsal: what has been seen of it, and whether it is worth waiting for.

use std::time::{Duration, Instant};

use finale_apis::ansible::LastRun;
use finale_apis::names::{READY, RECONCILING, SYNCED};
use finale_apis::{BlockReason, Blocker, Condition, ConditionReason, Deletion, EventReason, ManagementAction, Phase};
use serde::Deserialize;

use crate::managed::Object;

/// How long an object that is not Ready, or not Synced, may neither run nor change.
pub(super) const STALL: Duration = Duration::from_secs(30);
/// How long the Event that explains an object's departure may trail it.
const RECEIPT_DELAY: Duration = Duration::from_secs(3);

/// How long a blocker gets to go away, or to turn into a more telling one. Most need the user, and get no time.
pub(super) fn time_to_clear(blocker: &Blocker) -> Duration {
    Duration::from_secs(match blocker.reason {
        // A removal may go on in the background. The provider looks again after 1, 3, 7 and 15 s.
        BlockReason::StillPresent => 20,
        // The provider has yet to observe after the failure, or to notice that a referrer has left.
        BlockReason::TeardownFailed | BlockReason::Referenced => 10,
        _ => 0,
    })
}

/// Whether all that keeps it from being Synced is that the target of a reference is not ready, or a plan not approved.
pub(super) fn is_waiting(object: &Object) -> bool {
    let waits = [ConditionReason::WaitingForTarget, ConditionReason::AwaitingApproval];
    object.status.condition(RECONCILING).is_some_and(|progress| waits.iter().any(|reason| progress.is_for(reason)))
}

pub(super) fn last_run(object: &Object) -> Option<LastRun> {
    LastRun::deserialize(object.status.at_provider.as_ref()?.get("lastRun")?).ok()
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

pub(super) struct Tracked {
    /// As it was last seen.
    pub(super) object: Object,
    pub(super) apply: Apply,
    /// The provider adds its finalizer before the first run.
    pub(super) was_started: bool,
    /// The Events about it, with their messages.
    pub(super) events: Vec<(EventReason, String)>,
    pub(super) gone_at: Option<Instant>,
    created_at: Instant,
    /// When it became Ready, or its apply failed.
    applied_at: Option<Instant>,
    deleted_at: Option<Instant>,
    changed_at: Instant,
    /// When the reason of its blocker first showed.
    blocked_at: Instant,
}

impl Tracked {
    pub(super) fn new(object: Object, now: Instant) -> Self {
        Self {
            object,
            apply: Apply::Working,
            was_started: false,
            events: Vec::new(),
            gone_at: None,
            created_at: now,
            applied_at: None,
            deleted_at: None,
            changed_at: now,
            blocked_at: now,
        }
    }

    pub(super) fn update(&mut self, object: Object, now: Instant) {
        self.was_started |= object.has_our_finalizer();
        let old_reason = self.blocker().map(|blocker| blocker.reason.clone());
        (self.object, self.changed_at) = (object, now);
        if self.blocker().map(|blocker| &blocker.reason) != old_reason.as_ref() {
            self.blocked_at = now;
        }

        // A failure stands even if a retry follows it.
        if self.deletion().is_none() && !matches!(self.apply, Apply::Failed(_)) {
            self.apply = self.judge_apply();
            let has_ended = matches!(self.apply, Apply::Ready | Apply::Failed(_));
            self.applied_at = self.applied_at.or(Some(now)).filter(|_| has_ended);
        }
        if self.object.is_terminating() || self.deletion().is_some() {
            self.deleted_at.get_or_insert(now);
        }
    }

    /// Until the apply ended, or the rehearsal stopped waiting for that.
    pub(super) fn time_to_apply(&self, now: Instant) -> Duration {
        self.applied_at.or(self.deleted_at).or(self.gone_at).unwrap_or(now) - self.created_at
    }

    /// Until the object left, or its blocker showed.
    pub(super) fn time_to_delete(&self, now: Instant) -> Duration {
        let end = self.gone_at.or(self.blocker().map(|_| self.blocked_at)).unwrap_or(now);
        self.deleted_at.map_or(Duration::ZERO, |start| end - start)
    }

    /// Another object has left, and may have been the referrer that this one waits for.
    pub(super) fn restart_wait_for_referrers(&mut self, now: Instant) {
        if self.blocker().is_some_and(|blocker| blocker.reason == BlockReason::Referenced) {
            self.blocked_at = now;
        }
    }

    pub(super) fn has_stalled(&self, now: Instant) -> bool {
        now - self.changed_at >= STALL
    }

    /// Whether waiting any longer would teach nothing new about the deletion.
    pub(super) fn deletion_is_over(&self, now: Instant) -> bool {
        let is_explained = self.event(EventReason::DeletionConfirmed).or(self.event(EventReason::Retained)).is_some();
        match (self.gone_at, self.blocker()) {
            (Some(gone_at), _) => is_explained || !self.was_started || now - gone_at >= RECEIPT_DELAY,
            _ if self.is_running() || self.deletion().is_some_and(|it| it.phase == Phase::Confirmed) => false,
            (None, Some(blocker)) => now - self.blocked_at >= time_to_clear(blocker),
            (None, None) => self.unsynced().is_some() && self.has_stalled(now),
        }
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.object.common.as_ref().is_ok_and(|spec| spec.actions() == [ManagementAction::Observe])
    }

    pub(super) fn deletion(&self) -> Option<&Deletion> {
        self.object.status.deletion.as_ref()
    }

    pub(super) fn blocker(&self) -> Option<&Blocker> {
        self.deletion()?.blocked_by.as_ref()
    }

    pub(super) fn event(&self, reason: EventReason) -> Option<&str> {
        self.events.iter().rfind(|(other, _)| *other == reason).map(|(_, message)| message.as_str())
    }

    pub(super) fn unsynced(&self) -> Option<&Condition> {
        self.object.status.condition(SYNCED).filter(|synced| !synced.holds())
    }

    fn judge_apply(&self) -> Apply {
        match (self.object.status.condition(SYNCED), self.object.status.condition(READY)) {
            (Some(synced), _) if !synced.holds() && !is_waiting(&self.object) => Apply::Failed(synced.clone()),
            (Some(synced), Some(ready)) if synced.holds() && ready.holds() => Apply::Ready,
            (_, Some(ready)) if ready.is_for(ConditionReason::Creating) => Apply::Working,
            _ if self.is_running() => Apply::Working,
            (Some(synced), _) if !synced.holds() => Apply::Waiting(synced.clone()),
            (Some(_), Some(ready)) => Apply::Waiting(ready.clone()),
            _ => Apply::Working,
        }
    }

    fn is_running(&self) -> bool {
        last_run(&self.object).is_some_and(|run| run.finished_at.is_none())
            || self.deletion().is_some_and(|it| it.phase == Phase::Deleting && it.last_outcome.is_none())
    }
}
