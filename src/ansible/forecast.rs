//! What a check of the apply says that the apply would do. Drift and plans are both read from this. No I/O.

use std::collections::{BTreeSet, HashSet};

use super::history::probes_tested;
use super::run::{Flag, Outcome, Run, TaskResult};
use crate::text;

#[derive(Debug, PartialEq)]
pub(super) enum Forecast {
    Changes,
    /// A check cannot run it, and its guard says that an apply would.
    Runs,
    /// With the reason.
    Unforeseeable(String),
    Fails,
}

/// The results that an apply may do something for, host by host.
pub(super) fn of(check: &Run) -> Vec<(&TaskResult, Forecast)> {
    let mut forecasts = Vec::new();
    for results in check.by_host().into_values() {
        // Variables that are as no apply would have them, each with the task that is the cause.
        let mut made_up = Vec::<(&str, &TaskResult)>::new();
        for (&result, probes) in results.iter().zip(probes_tested(&results)) {
            let is_used = |name: &str| result.reads.iter().chain(&result.uses).any(|used| used == name);
            let cause = made_up.iter().find(|(name, _)| is_used(name)).map(|(_, cause)| *cause);
            forecasts.extend(foresee(result, cause, !probes.is_empty()).map(|forecast| (result, forecast)));
            let cause = cause.or((result.outcome == Outcome::Blind).then_some(result));
            made_up.retain(|(name, _)| !result.sets.iter().any(|set| set == name));
            made_up.extend(result.sets.iter().filter_map(|name| Some((name.as_str(), cause?))));
        }
    }
    forecasts
}

fn foresee(result: &TaskResult, made_up_by: Option<&TaskResult>, is_guarded: bool) -> Option<Forecast> {
    let task = &result.task;
    let may_act = !task.is_probe() || task.kind.starts_with("include");
    let unforeseeable = |why: &str| Some(Forecast::Unforeseeable(why.into()));
    match (result.outcome, made_up_by) {
        (Outcome::Unreachable, _) => result.is_unhandled_failure().then_some(Forecast::Fails),
        (_, Some(cause)) if may_act || result.is_unhandled_failure() => {
            let fix = if cause.task.is(Flag::Quiet) { ". If that only reads, give it `check_mode: false`" } else { "" };
            unforeseeable(&format!("it depends on the result of {}, which a check does not run{fix}", cause.task))
        }
        (Outcome::Failed, _) => result.is_unhandled_failure().then_some(Forecast::Fails),
        (Outcome::Changed, _) if task.is(Flag::Guesses) => unforeseeable("its module reports a change without looking"),
        (Outcome::Changed, _) => Some(Forecast::Changes),
        // A wait.
        (Outcome::Blind, _) if !may_act || (task.is(Flag::Chore) && !task.is(Flag::Opaque)) => None,
        (Outcome::Blind, _) if is_guarded => Some(Forecast::Runs),
        (Outcome::Blind, _) => unforeseeable("a check cannot run it, and neither `creates` nor a probe guards it"),
        (Outcome::Ok | Outcome::Skipped, _) => None,
    }
}

/// The changes of a check that may rest on a made-up result in a way that does not show, as through a template.
pub(super) fn doubtful_changes(check: &Run) -> BTreeSet<String> {
    let mut hosts = HashSet::new();
    let is_doubtful = |result: &&TaskResult| {
        hosts.extend((result.outcome == Outcome::Blind && !result.sets.is_empty()).then(|| result.host.clone()));
        result.outcome == Outcome::Changed && hosts.contains(&result.host)
    };
    check.results.iter().filter(is_doubtful).map(mark).collect()
}

/// Those of them that the apply which followed found nothing to do for.
pub(super) fn false_alarms(doubtful: &BTreeSet<String>, apply: &Run) -> Vec<String> {
    let idle = apply.results.iter().filter(|result| matches!(result.outcome, Outcome::Ok | Outcome::Skipped));
    idle.map(mark).filter(|mark| doubtful.contains(mark)).collect()
}

pub(super) fn mark(result: &TaskResult) -> String {
    text::digest(&(&result.host, result.task.id()))
}

#[cfg(test)]
mod tests {
    use Outcome::{Blind, Changed, Failed, Ok, Skipped};

    use super::*;
    use crate::ansible::run::tests::{run, task};

    fn probe(outcome: Outcome) -> TaskResult {
        task("list", outcome).with(Flag::Quiet).but(|result| result.sets = vec!["listing".into()])
    }

    fn guarded(outcome: Outcome) -> TaskResult {
        task("add", outcome).but(|result| result.reads = vec!["listing".into()])
    }

    fn forecasts(results: Vec<TaskResult>) -> Vec<Forecast> {
        of(&run(results)).into_iter().map(|(_, forecast)| forecast).collect()
    }

    #[test]
    fn a_command_would_run_only_if_a_real_probe_says_so() {
        assert_eq!(forecasts(vec![probe(Ok), guarded(Blind)]), [Forecast::Runs]);
        assert_eq!(forecasts(vec![probe(Ok), guarded(Skipped), probe(Blind)]), []);
        assert!(matches!(forecasts(vec![task("migrate", Blind)])[..], [Forecast::Unforeseeable(_)]));
    }

    #[test]
    fn whatever_follows_from_a_made_up_result_is_unforeseeable_on_that_host_alone() {
        for outcome in [Changed, Skipped, Failed, Blind, Ok] {
            let [Forecast::Unforeseeable(why)] = &forecasts(vec![probe(Blind), guarded(outcome)])[..] else {
                panic!("{outcome:?} is foreseen");
            };
            assert!(why.contains("task \"list\"") && why.contains("check_mode: false"));
        }
        assert_eq!(forecasts(vec![probe(Blind).on("db"), guarded(Changed)]), [Forecast::Changes]);
    }

    #[test]
    fn a_false_alarm_is_a_change_after_a_made_up_result_that_the_apply_did_not_make() {
        let doubtful =
            doubtful_changes(&run([task("a", Changed), probe(Blind), task("b", Changed), task("c", Changed)]));
        let apply = run([task("a", Ok), probe(Ok), task("b", Ok), task("c", Changed)]);
        assert_eq!(false_alarms(&doubtful, &apply), [mark(&task("b", Ok))]);
    }
}
