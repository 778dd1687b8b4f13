//! What a check of the apply says that the apply would do. Drift and plans are both read from this. No I/O.

use std::collections::HashSet;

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

/// The marks of the tasks by which a check has found drift.
#[derive(Default)]
pub(super) struct Alarms {
    all: HashSet<String>,
    /// Commands, which may well run and change nothing.
    commands: HashSet<String>,
    /// Changes that may rest on a made-up result in a way that does not show, as through a template.
    doubtful: HashSet<String>,
}

impl Alarms {
    pub fn of(check: &Run) -> Self {
        let mut alarms = Self::default();
        for (result, forecast) in of(check) {
            alarms.all.extend(matches!(forecast, Forecast::Changes | Forecast::Runs).then(|| mark(result)));
            alarms.commands.extend((forecast == Forecast::Runs).then(|| mark(result)));
        }
        for results in check.by_host().into_values() {
            let is_real = |result: &&TaskResult| result.outcome != Outcome::Blind || result.sets.is_empty();
            let later = results.into_iter().skip_while(is_real);
            alarms.doubtful.extend(later.filter(|result| result.outcome == Outcome::Changed).map(mark));
        }
        alarms
    }

    /// Those that the apply found nothing to do for, on a host where no repair can have done their work.
    pub fn false_ones(&self, apply: &Run) -> Vec<String> {
        let is_a_repair = |result: &&TaskResult| result.outcome == Outcome::Changed && self.all.contains(&mark(result));
        let is_false = |result: &&TaskResult| match result.outcome {
            Outcome::Ok => [&self.commands, &self.doubtful].iter().any(|alarms| alarms.contains(&mark(result))),
            Outcome::Skipped => self.doubtful.contains(&mark(result)),
            _ => false,
        };
        let unrepaired = apply.by_host().into_values().filter(|results| !results.iter().any(is_a_repair));
        unrepaired.flatten().filter(is_false).map(mark).collect()
    }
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
    fn an_alarm_is_false_only_if_it_was_in_doubt_and_nothing_was_repaired() {
        let unrun = task("version", Blind).but(|result| result.sets = vec!["version".into()]);
        let alarms = Alarms::of(&run([task("a", Changed), probe(Ok), guarded(Blind), unrun, task("b", Changed)]));
        let apply = |first| run([task("a", first), probe(Ok), guarded(Ok), task("version", Changed), task("b", Ok)]);
        assert_eq!(alarms.false_ones(&apply(Ok)), [mark(&guarded(Ok)), mark(&task("b", Ok))]);
        assert_eq!(alarms.false_ones(&apply(Changed)), [""; 0]);
    }
}
