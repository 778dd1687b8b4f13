//! Whether an apply is due: a pure function of the spec, the state, and what checks have shown.

use std::collections::BTreeSet;

use finale_apis::ansible::RunKind;
use finale_apis::{Condition, ConditionReason, Evidence, EvidenceKind, names};

use crate::ansible::forecast::{self, Forecast};
use crate::ansible::run::{Exists, Run};
use crate::ansible::verdict;
use crate::error::Error;
use crate::managed::Presence;
use crate::text;

const MISSING: &str = "the playbook reports finale_exists: false";

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Facts {
    pub may_create: bool,
    pub is_read_only: bool,
    pub has_observe_playbook: bool,
    /// The run policy is CheckWhenObserve.
    pub checks_for_drift: bool,
    pub work: Work,
}

/// What the state says of the playbook's work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Work {
    /// No apply has succeeded.
    #[default]
    None,
    /// None of ours has run. provider-ansible leaves no trace of what it applied under CheckWhenObserve.
    Unknown,
    /// It was applied with other inputs, or the last apply failed.
    Outdated,
    Applied,
}

/// What a check, or the observe playbook, says of work that should exist.
#[derive(Debug, PartialEq)]
pub(super) enum Drift {
    None,
    /// The tasks that would change something.
    Differs(String),
    /// None would, of those that the check can judge. These are the others.
    Unforeseeable(String),
    /// The playbook itself reports that its work does not exist.
    Missing,
}

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// Make this run, and decide again with what it shows.
    Check(RunKind),
    /// An apply is due, to create.
    Absent(Evidence),
    /// An apply is due if the work is outdated.
    Present(Presence),
    /// provider-ansible has applied the spec as it is.
    Inherit,
    /// The work is someone else's, and the last run has told how it stands.
    Observed(Presence),
}

/// `seen` is the last run of this observation, if there was one.
pub(super) fn next_step(facts: Facts, seen: Option<&(RunKind, Drift)>) -> Step {
    let first_check = if facts.has_observe_playbook { RunKind::Observe } else { RunKind::PresentCheck };
    let exists = matches!(facts.work, Work::Outdated | Work::Applied);
    if facts.is_read_only || !(exists || facts.may_create) {
        return seen.map_or(Step::Check(first_check), |(kind, drift)| observed(facts, *kind, drift));
    }
    let not_applied = || Step::Absent(Evidence::new(EvidenceKind::NothingCreated, "no apply has succeeded yet"));
    match (facts.work, facts.checks_for_drift, seen) {
        (Work::None, ..) | (Work::Unknown, false, _) => not_applied(),
        (Work::Outdated, ..) => Step::Present(Presence::outdated()),
        (Work::Applied, false, _) => Step::Present(Presence::up_to_date()),
        (_, true, None) => Step::Check(first_check),
        (_, true, Some((RunKind::Observe, Drift::None))) => Step::Check(RunKind::PresentCheck),
        (Work::Unknown, true, Some((_, Drift::None | Drift::Unforeseeable(_)))) => Step::Inherit,
        (Work::Unknown, true, Some(_)) => not_applied(),
        (Work::Applied, true, Some((_, Drift::None | Drift::Unforeseeable(_)))) => {
            Step::Present(Presence::up_to_date())
        }
        (Work::Applied, true, Some((_, Drift::Missing))) => {
            Step::Present(Presence::outdated().unavailable().because(MISSING))
        }
        (Work::Applied, true, Some(_)) => Step::Present(Presence::outdated()),
    }
}

/// For an object without the right to create.
fn observed(facts: Facts, kind: RunKind, drift: &Drift) -> Step {
    match drift {
        Drift::Missing => {
            Step::Absent(Evidence::new(EvidenceKind::Reported, format!("the {kind} reports finale_exists: false")))
        }
        Drift::Differs(why) | Drift::Unforeseeable(why) => {
            Step::Observed(Presence::up_to_date().unavailable().because(why))
        }
        // A report says that the work exists, and not that it is as the spec has it.
        Drift::None if kind == RunKind::Observe && !facts.is_read_only => Step::Observed(Presence::outdated()),
        Drift::None => Step::Observed(Presence::up_to_date()),
    }
}

impl Drift {
    pub fn condition(&self) -> Option<Condition> {
        let differs = |why| Condition::new(names::DRIFTED, true, ConditionReason::Differs).because(why);
        match self {
            Self::None => None,
            Self::Differs(why) => Some(differs(why.as_str())),
            Self::Missing => Some(differs(MISSING)),
            Self::Unforeseeable(why) => {
                Some(Condition::unknown(names::DRIFTED, ConditionReason::Unforeseeable).because(why))
            }
        }
    }
}

pub(super) fn assess(kind: RunKind, check: &Run, false_alarms: &BTreeSet<String>) -> Result<Drift, Error> {
    if kind == RunKind::Observe {
        let hosts = verdict::existence(kind, check).map_err(|blocker| blocker.message)?;
        return Ok(if hosts.is_some() { Drift::None } else { Drift::Missing });
    }
    let reports = check.sound_reports();
    if !reports.is_empty() && reports.iter().all(|report| report.exists == Some(Exists::No)) {
        return Ok(Drift::Missing);
    }
    let (mut changes, mut doubts, mut has_failed) = (BTreeSet::new(), BTreeSet::new(), false);
    for (result, forecast) in forecast::of(check) {
        let task = &result.task;
        match forecast {
            Forecast::Fails => has_failed = true,
            _ if task.is_incidental() || task.is_ignored(&[]) => {}
            Forecast::Changes | Forecast::Runs if false_alarms.contains(&forecast::mark(result)) => {
                doubts.insert(format!("{task}, since it has shown a change that the apply did not find"));
            }
            Forecast::Changes | Forecast::Runs => drop(changes.insert(format!("{task} on {}", result.host))),
            Forecast::Unforeseeable(why) => drop(doubts.insert(format!("{task}, since {why}"))),
        }
    }
    let is_explained = !has_failed && check.error.is_none() && !check.is_cut_short && !doubts.is_empty();
    let changes = text::enumerate(changes, 5);
    // A check makes nothing, so a task that builds on a missing thing fails. The change is what counts then.
    match check.failure() {
        _ if !changes.is_empty() => Ok(Drift::Differs(format!("a check finds that {changes} would change something"))),
        Some(failure) if !is_explained => Err(format!("in the present-check, {failure}").into()),
        _ if doubts.is_empty() => Ok(Drift::None),
        _ => Ok(Drift::Unforeseeable(format!(
            "a check cannot foresee {}. Guard each such task, or tag it finale_ignore",
            text::enumerate(doubts, 5)
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ansible::run::tests::{run, task};
    use crate::ansible::run::{Flag, Outcome};

    fn assess(kind: RunKind, check: &Run) -> Result<Drift, Error> {
        super::assess(kind, check, &BTreeSet::new())
    }

    #[test]
    fn only_check_when_observe_makes_a_run_to_tell_whether_an_apply_is_due() {
        let facts = |work, checks_for_drift| Facts { may_create: true, checks_for_drift, work, ..Facts::default() };
        let check = |drift| Some((RunKind::PresentCheck, drift));
        let missing = Presence::outdated().unavailable().because(MISSING);
        for (work, checks, seen, step) in [
            (Work::Applied, false, None, Step::Present(Presence::up_to_date())),
            (Work::Outdated, true, None, Step::Present(Presence::outdated())),
            (Work::Applied, true, None, Step::Check(RunKind::PresentCheck)),
            (Work::Applied, true, Some((RunKind::Observe, Drift::None)), Step::Check(RunKind::PresentCheck)),
            (Work::Applied, true, Some((RunKind::Observe, Drift::Missing)), Step::Present(missing)),
            (Work::Applied, true, check(Drift::Unforeseeable(String::new())), Step::Present(Presence::up_to_date())),
            (Work::Applied, true, check(Drift::Differs(String::new())), Step::Present(Presence::outdated())),
            (Work::Unknown, true, check(Drift::None), Step::Inherit),
        ] {
            assert_eq!(next_step(facts(work, checks), seen.as_ref()), step, "{work:?} after {seen:?}");
        }
        assert!(matches!(next_step(facts(Work::Unknown, false), None), Step::Absent(_)));
    }

    #[test]
    fn a_restart_that_always_changes_is_no_drift() {
        let restart = task("restart", Outcome::Changed).with(Flag::Chore);
        assert_eq!(assess(RunKind::PresentCheck, &run([task("config", Outcome::Ok), restart])).unwrap(), Drift::None);
    }

    #[test]
    fn a_failure_is_an_error_only_without_a_change() {
        let failed = task("start", Outcome::Failed);
        assert!(matches!(
            assess(RunKind::PresentCheck, &run([task("install", Outcome::Changed), failed.clone()])),
            Ok(Drift::Differs(_))
        ));
        assert!(assess(RunKind::PresentCheck, &run([failed])).is_err());
    }
}
