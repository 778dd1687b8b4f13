//! The step of a sync: a pure function of what was seen, and what the user allows.

use finale_apis::ManagementAction::{Create, Update};
use finale_apis::{Blocker, Condition, ConditionReason, Evidence, names};

use crate::managed::client::{Observation, Presence};
use crate::managed::resource::CommonSpec;

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    Apply(Change),
    /// Leave the resource as it is: it is up to date, or may not be updated.
    Leave(Presence),
    /// It is absent, and may not be created.
    Missing(Evidence),
    /// Nothing is known, so nothing is done.
    Wait(Blocker),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Change {
    Create,
    Update,
}

pub(super) fn next_step(seen: Observation, spec: &CommonSpec) -> Step {
    match seen {
        Observation::Unknown(blocker) => Step::Wait(blocker),
        Observation::Absent(_) if spec.allows(Create) => Step::Apply(Change::Create),
        Observation::Absent(evidence) => Step::Missing(evidence),
        Observation::Present(presence) if presence.is_outdated && spec.allows(Update) => Step::Apply(Change::Update),
        Observation::Present(presence) => Step::Leave(presence),
    }
}

/// The condition `Ready`, and `Stalled` if that holds, for a resource as a step has left it.
pub(super) fn conditions(presence: &Presence, spec: &CommonSpec) -> (Condition, Option<Condition>) {
    let mut ready = Condition::new(names::READY, true, ConditionReason::Available);
    if presence.is_unavailable {
        ready = Condition::new(names::READY, false, ConditionReason::Unavailable);
        ready.message = presence.detail.as_ref().map(|detail| detail.message.clone());
    }
    // The spec of an object that may not create either describes nothing to apply.
    let stalled = (presence.is_outdated && spec.allows(Create) && !spec.allows(Update)).then(|| {
        Condition::new(names::STALLED, true, ConditionReason::UpdateNotAllowed)
            .because("the external resource differs from the spec, and spec.managementPolicies lacks Update")
    });
    (ready, stalled)
}

#[cfg(test)]
mod tests {
    use finale_apis::ManagementAction::{All, Observe};

    use super::*;

    #[test]
    fn only_what_was_seen_and_is_allowed_is_applied() {
        let [all, read_only] =
            [All, Observe].map(|action| CommonSpec { management_policies: Some(vec![action]), ..<_>::default() });
        let (evidence, blocker) = (Evidence::new("NotFound", ""), Blocker::new("ObserveFailed", ""));
        for (seen, with_all, with_read_only) in [
            (Observation::Unknown(blocker.clone()), Step::Wait(blocker.clone()), Step::Wait(blocker)),
            (Observation::Absent(evidence.clone()), Step::Apply(Change::Create), Step::Missing(evidence)),
            (
                Observation::Present(Presence::outdated()),
                Step::Apply(Change::Update),
                Step::Leave(Presence::outdated()),
            ),
        ] {
            assert_eq!((next_step(seen.clone(), &all), next_step(seen, &read_only)), (with_all, with_read_only));
        }
    }
}
