//! Whether an apply is due: a pure function of the spec, the state, and what checks have shown.

use finale_apis::ansible::RunKind;
use finale_apis::{Evidence, EvidenceKind};

use crate::ansible::run::{Exists, Outcome, Run};
use crate::ansible::verdict;
use crate::error::Error;
use crate::managed::Presence;
use crate::text;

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
        (Work::Unknown, true, Some((_, Drift::None))) => Step::Inherit,
        (Work::Unknown, true, Some(_)) => not_applied(),
        (Work::Applied, true, Some((_, Drift::None))) => Step::Present(Presence::up_to_date()),
        (Work::Applied, true, Some(_)) => Step::Present(Presence::outdated()),
    }
}

/// For an object without the right to create.
fn observed(facts: Facts, kind: RunKind, drift: &Drift) -> Step {
    match drift {
        Drift::Missing => {
            Step::Absent(Evidence::new(EvidenceKind::Reported, format!("the {kind} reports finale_exists: false")))
        }
        Drift::Differs(changes) => Step::Observed(Presence::up_to_date().unavailable().because(changes)),
        // A report says that the work exists, and not that it is as the spec has it.
        Drift::None if kind == RunKind::Observe && !facts.is_read_only => Step::Observed(Presence::outdated()),
        Drift::None => Step::Observed(Presence::up_to_date()),
    }
}

pub(super) fn assess(kind: RunKind, check: &Run) -> Result<Drift, Error> {
    if kind == RunKind::Observe {
        let hosts = verdict::existence(kind, check).map_err(|blocker| blocker.message)?;
        return Ok(if hosts.is_some() { Drift::None } else { Drift::Missing });
    }
    let reports = check.sound_reports();
    if !reports.is_empty() && reports.iter().all(|report| report.exists == Some(Exists::No)) {
        return Ok(Drift::Missing);
    }
    let changes = check.results.iter().filter(|result| {
        result.outcome == Outcome::Changed && !result.task.is_incidental() && !result.task.is_ignored(&[])
    });
    let changes = text::enumerate(changes.map(|result| format!("{} on {}", result.task, result.host)), 5);
    // A check makes nothing, so a task that builds on a missing thing fails. The change is what counts then.
    match check.failure() {
        _ if !changes.is_empty() => Ok(Drift::Differs(format!("a check finds that {changes} would change something"))),
        Some(failure) => Err(format!("in the present-check, {failure}").into()),
        None => Ok(Drift::None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ansible::run::Flag;
    use crate::ansible::run::tests::{run, task};

    #[test]
    fn only_check_when_observe_makes_a_run_to_tell_whether_an_apply_is_due() {
        let facts = |work, checks_for_drift| Facts { may_create: true, checks_for_drift, work, ..Facts::default() };
        let check = |drift| Some((RunKind::PresentCheck, drift));
        for (work, checks, seen, step) in [
            (Work::Applied, false, None, Step::Present(Presence::up_to_date())),
            (Work::Outdated, true, None, Step::Present(Presence::outdated())),
            (Work::Applied, true, None, Step::Check(RunKind::PresentCheck)),
            (Work::Applied, true, Some((RunKind::Observe, Drift::None)), Step::Check(RunKind::PresentCheck)),
            (Work::Applied, true, Some((RunKind::Observe, Drift::Missing)), Step::Present(Presence::outdated())),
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
