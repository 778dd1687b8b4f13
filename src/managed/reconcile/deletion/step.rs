//! The next step of a deletion: a pure function of what is saved, what the user chose, and what was seen.

use finale_apis::{BlockReason, Blocker, Deletion, Evidence, Phase};

use crate::managed::client::{LastDelete, Observation, Presence};
use crate::managed::resource::{EffectivePolicy, PolicySource};

/// After this many successful teardowns that leave the resource present, another would not help either.
pub(super) const MOST_SUCCESSES: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Facts<'a> {
    /// `status.deletion` as the API server has it.
    pub saved: &'a Deletion,
    pub policy: &'a EffectivePolicy,
    /// A removed CRD, a referrer or a finalizer that keeps the teardown from starting.
    pub hold: Option<&'a Blocker>,
    pub last: LastDelete,
    /// The back-off after a failure, or `retryAfter` after a success, is over.
    pub retry_is_due: bool,
    /// An observation made since the last `delete`.
    pub seen: Option<&'a Observation>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// Ask the client, and decide again with the answer.
    Observe,
    /// Save `Deleting` with one more attempt, and only then call `delete`.
    Delete,
    /// Call `delete` again, in the same attempt.
    Resume,
    /// Save what holds the object, and wait.
    Block(Blocker),
    /// Save `Confirmed`. The release is a step of its own, taken from what was saved.
    Confirm(Evidence),
    Release(Release),
}

/// The right to remove the finalizer. Only [`next_step`] can make one.
#[derive(Debug, PartialEq)]
pub(super) struct Release(Ground);

#[derive(Debug, PartialEq)]
pub(super) enum Ground {
    Confirmed(Evidence),
    Retained(PolicySource),
}

/// What a release takes away.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(super) enum Removal {
    Record,
    Finalizer,
}

impl Release {
    pub fn ground(&self) -> &Ground {
        &self.0
    }

    pub fn order(&self) -> [Removal; 2] {
        match self.0 {
            Ground::Confirmed(_) => [Removal::Record, Removal::Finalizer],
            // The user may take the choice back until the finalizer is gone, and a teardown would need the record.
            Ground::Retained(_) => [Removal::Finalizer, Removal::Record],
        }
    }
}

pub(super) fn next_step(facts: Facts<'_>) -> Step {
    use LastDelete::{Done, Failed, InProgress, Interrupted, NotStarted};
    use Observation::{Absent, Present, Unknown};
    let Facts { saved, policy, hold, last, retry_is_due, seen } = facts;

    if let (Phase::Confirmed, Some(evidence)) = (saved.phase, &saved.evidence) {
        return Step::Release(Release(Ground::Confirmed(evidence.clone())));
    }
    match (policy, hold) {
        (EffectivePolicy::Retain(source), _) => return Step::Release(Release(Ground::Retained(source.clone()))),
        (EffectivePolicy::Undecided(blocker), _) | (_, Some(blocker)) => return Step::Block(blocker.clone()),
        (EffectivePolicy::Delete(_), None) => {}
    }
    match (last, seen) {
        (Failed, None) if retry_is_due => Step::Delete,
        (_, None) => Step::Observe,
        (_, Some(Absent(evidence))) => Step::Confirm(evidence.clone()),
        (Interrupted, Some(_)) => Step::Delete,
        // Silence is not absence, however long it lasts.
        (_, Some(Unknown(blocker))) => Step::Block(blocker.clone()),
        (NotStarted, Some(Present(_))) => Step::Delete,
        (InProgress, Some(Present(_))) => Step::Resume,
        (Failed, Some(Present(_))) => Step::Block(teardown_failed(saved)),
        (Done, Some(Present(_))) if retry_is_due && saved.successes < MOST_SUCCESSES => Step::Delete,
        (Done, Some(Present(presence))) => Step::Block(still_present(presence)),
    }
}

fn teardown_failed(saved: &Deletion) -> Blocker {
    let cause = saved.last_message.as_deref().unwrap_or("the teardown failed");
    Blocker::new(
        BlockReason::TeardownFailed,
        format!("{cause}\nIt is tried again without end, and at once if the spec is edited."),
    )
}

fn still_present(presence: &Presence) -> Blocker {
    let message = "the teardown succeeded, but the external resource is still there";
    presence.detail.as_deref().cloned().unwrap_or_else(|| Blocker::new(BlockReason::StillPresent, message))
}

#[cfg(test)]
mod tests {
    use LastDelete::{Done, Failed, InProgress, Interrupted, NotStarted};

    use super::*;

    const LASTS: [LastDelete; 5] = [NotStarted, Interrupted, InProgress, Failed, Done];
    const DELETE: EffectivePolicy = EffectivePolicy::Delete(PolicySource::Flag);

    fn present() -> Observation {
        Observation::Present(Presence::up_to_date())
    }

    fn absent() -> Observation {
        Observation::Absent(Evidence::new("NotFound", ""))
    }

    fn unknown() -> Observation {
        Observation::Unknown(Blocker::new("ObserveFailed", ""))
    }

    fn saved(phase: Phase, successes: u32) -> Deletion {
        let mut saved = Deletion::default();
        (saved.phase, saved.successes) = (phase, successes);
        saved.evidence = (phase == Phase::Confirmed).then(|| Evidence::new("NotFound", ""));
        saved
    }

    /// The step's name, or the reason of a block.
    fn step(last: LastDelete, retry_is_due: bool, successes: u32, seen: Option<Observation>) -> String {
        let saved = &saved(Phase::Deleting, successes);
        match next_step(Facts { saved, policy: &DELETE, hold: None, last, retry_is_due, seen: seen.as_ref() }) {
            Step::Block(blocker) => blocker.reason.to_string(),
            step => format!("{step:?}").split('(').next().unwrap().into(),
        }
    }

    fn for_all_facts(check: impl Fn(Facts<'_>, Step)) {
        let blocker = Blocker::new("Referenced", "");
        for phase in [Phase::Waiting, Phase::Deleting, Phase::Verifying, Phase::Confirmed] {
            for policy in
                [DELETE, EffectivePolicy::Retain(PolicySource::Orphan), EffectivePolicy::Undecided(blocker.clone())]
            {
                for seen in [None, Some(present()), Some(absent()), Some(unknown())] {
                    for (last, bits) in LASTS.into_iter().flat_map(|last| (0..16).map(move |bits| (last, bits))) {
                        let (saved, hold) = (&saved(phase, bits >> 2), (bits & 1 == 1).then_some(&blocker));
                        let facts = Facts {
                            saved,
                            policy: &policy,
                            hold,
                            last,
                            retry_is_due: bits & 2 == 2,
                            seen: seen.as_ref(),
                        };
                        check(facts, next_step(facts));
                    }
                }
            }
        }
    }

    #[test]
    fn only_saved_evidence_or_the_users_choice_releases() {
        for_all_facts(|facts, step| {
            let is_free = facts.saved.phase == Phase::Confirmed || matches!(facts.policy, EffectivePolicy::Retain(_));
            assert_eq!(matches!(step, Step::Release(_)), is_free, "{facts:?}");
        });
    }

    #[test]
    fn absence_confirms_from_any_phase_unless_something_holds() {
        for_all_facts(|facts, step| {
            let is_free = *facts.policy == DELETE && facts.hold.is_none() && facts.saved.phase != Phase::Confirmed;
            assert_eq!(matches!(step, Step::Confirm(_)), is_free && facts.seen == Some(&absent()), "{facts:?}");
        });
    }

    #[test]
    fn the_client_is_not_called_while_something_holds() {
        for_all_facts(|facts, step| {
            if matches!(step, Step::Observe | Step::Delete | Step::Resume) {
                assert!(*facts.policy == DELETE && facts.hold.is_none(), "{facts:?}");
            }
        });
    }

    #[test]
    fn a_first_teardown_needs_the_resource_seen_present() {
        assert_eq!(step(NotStarted, true, 0, None), "Observe");
        assert_eq!(step(NotStarted, true, 0, Some(unknown())), "ObserveFailed");
        assert_eq!(step(NotStarted, false, 0, Some(present())), "Delete");
    }

    #[test]
    fn an_interrupted_teardown_is_repeated_and_one_in_progress_resumed() {
        assert_eq!(step(Interrupted, false, 0, Some(present())), "Delete");
        assert_eq!(step(Interrupted, false, 0, Some(unknown())), "Delete");
        assert_eq!(step(InProgress, false, 0, Some(present())), "Resume");
    }

    #[test]
    fn a_failed_teardown_is_observed_and_then_retried() {
        assert_eq!(step(Failed, false, 0, None), "Observe");
        assert_eq!(step(Failed, false, 0, Some(present())), "TeardownFailed");
        assert_eq!(step(Failed, false, 0, Some(unknown())), "ObserveFailed");
        assert_eq!(step(Failed, true, MOST_SUCCESSES, None), "Delete");
    }

    #[test]
    fn a_successful_teardown_is_repeated_only_while_still_present_and_three_times_at_most() {
        assert_eq!(step(Done, true, 1, None), "Observe");
        assert_eq!(step(Done, false, 1, Some(present())), "StillPresent");
        assert_eq!(step(Done, true, 1, Some(unknown())), "ObserveFailed");
        assert_eq!(step(Done, true, 2, Some(present())), "Delete");
        assert_eq!(step(Done, true, 3, Some(present())), "StillPresent");
    }
}
