//! What a present-check says of a resource that should exist. No I/O.

use super::run::{Exists, Outcome, Run};
use crate::text;

#[derive(Debug, PartialEq)]
pub(super) enum Drift {
    None,
    /// The tasks that would change something.
    Differs(String),
    /// The playbook itself reports that its work does not exist.
    Missing,
}

pub(super) fn assess(check: &Run) -> Result<Drift, String> {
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
        Some(failure) => Err(format!("in the present-check, {failure}")),
        None => Ok(Drift::None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ansible::run::Flag;
    use crate::ansible::run::tests::{run, task};

    #[test]
    fn a_restart_that_always_changes_is_no_drift() {
        let restart = task("restart", Outcome::Changed).with(Flag::Chore);
        assert_eq!(assess(&run([task("config", Outcome::Ok), restart])), Ok(Drift::None));
    }

    #[test]
    fn a_failure_is_an_error_only_without_a_change() {
        let failed = task("start", Outcome::Failed);
        assert!(matches!(assess(&run([task("install", Outcome::Changed), failed.clone()])), Ok(Drift::Differs(_))));
        assert!(assess(&run([failed])).is_err());
    }
}
