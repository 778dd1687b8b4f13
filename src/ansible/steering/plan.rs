//! What an apply and its prune would do, from a check and the footprint.

use std::collections::{BTreeSet, HashMap};

use finale_apis::ansible::{PlannedAction, PlannedChange};

use crate::ansible::footprint::Item;
use crate::ansible::forecast::{self, Forecast};
use crate::ansible::history::History;
use crate::ansible::logbook::{Diff, PlanStep};
use crate::ansible::run::{Outcome, Run, Task};
use crate::ansible::spec::Spec;
use crate::ansible::verdict;
use crate::text;

const HOSTS_SHOWN: usize = 10;

/// The work that a prune would undo now.
pub(in crate::ansible) fn prunes<'a>(spec: &Spec, history: &'a History) -> Vec<Item<'a>> {
    let tried = if spec.prunes() { verdict::undo(spec, history, true).tried } else { Vec::new() };
    tried.into_iter().filter(|item| item.made.is_work()).collect()
}

pub(in crate::ansible) fn marks(items: &[Item<'_>]) -> BTreeSet<String> {
    items.iter().map(|Item { site, made, .. }| text::digest(&(&site.host, made.thing.kind, &made.thing.name))).collect()
}

/// The history as it would be after an apply that did what the check has shown, and in which nothing failed.
pub(in crate::ansible) fn after(history: &History, check: &Run) -> History {
    let (mut history, mut apply) = (history.clone(), check.clone());
    for result in apply.results.iter_mut().filter(|result| result.outcome == Outcome::Failed) {
        (result.outcome, result.task.arguments) = (Outcome::Skipped, None);
    }
    history.footprint.record_apply(&apply, |_| false);
    history
}

/// One step for all the hosts of a task, or of a thing.
pub(in crate::ansible) fn steps(check: &Run, prunes: &[Item<'_>]) -> Vec<PlanStep> {
    let mut steps = Steps::default();
    let mut forecasts = forecast::of(check);
    // Back to the order of the run.
    forecasts.sort_by_key(|(result, _)| std::ptr::from_ref(*result));
    for (result, forecast) in forecasts {
        let (action, message) = match forecast {
            Forecast::Changes | Forecast::Runs => (PlannedAction::Change, None),
            Forecast::Unforeseeable(why) => (PlannedAction::Unforeseeable, Some(why)),
            Forecast::Fails => (PlannedAction::Unforeseeable, Some(format!("it fails in a check: {}", result.message))),
        };
        let diff = if action == PlannedAction::Change { &result.diff } else { "" };
        steps.add(action, &result.task, None, message, &result.host, diff);
    }
    for Item { site, maker, made } in prunes {
        steps.add(PlannedAction::Prune, &maker.task, Some(made.thing.to_string()), None, site.name(), "");
    }
    steps.all
}

/// What steps say, whatever order their hosts have answered in.
pub(in crate::ansible) fn essence(steps: &[PlanStep]) -> BTreeSet<String> {
    let parts = steps.iter().flat_map(|PlanStep { change, diffs }| {
        let step = text::digest(&(change.action, &change.task, &change.thing, &change.hosts));
        diffs.iter().map(text::digest).chain([step])
    });
    parts.collect()
}

/// A step as the status has it.
pub(in crate::ansible) fn in_short(step: &PlanStep) -> PlannedChange {
    let mut change = step.change.clone();
    change.omitted_hosts = u32::try_from(change.hosts.len().saturating_sub(HOSTS_SHOWN)).ok().filter(|more| *more > 0);
    change.hosts.truncate(HOSTS_SHOWN);
    change
}

#[derive(Default)]
struct Steps {
    all: Vec<PlanStep>,
    positions: HashMap<(PlannedAction, String, Option<String>), usize>,
    /// By the position of their step, and their digest.
    diffs: HashMap<(usize, String), usize>,
}

impl Steps {
    fn add(
        &mut self,
        action: PlannedAction,
        task: &Task,
        thing: Option<String>,
        message: Option<String>,
        host: &str,
        diff: &str,
    ) {
        let at = *self.positions.entry((action, task.key.clone(), thing.clone())).or_insert(self.all.len());
        if at == self.all.len() {
            let mut change = PlannedChange::default();
            (change.action, change.task, change.thing, change.message) = (action, task.full_name(), thing, message);
            self.all.push(PlanStep { change, diffs: Vec::new() });
        }
        let PlanStep { change, diffs } = &mut self.all[at];
        insert(&mut change.hosts, host);
        if !diff.is_empty() {
            let known = *self.diffs.entry((at, text::digest(&diff))).or_insert(diffs.len());
            diffs.extend((known == diffs.len()).then(|| Diff { hosts: Vec::new(), text: diff.into() }));
            insert(&mut diffs[known].hosts, host);
        }
    }
}

/// Hosts answer in any order.
fn insert(hosts: &mut Vec<String>, host: &str) {
    if let Err(at) = hosts.binary_search_by(|other| other.as_str().cmp(host)) {
        hosts.insert(at, host.into());
    }
}

#[test]
fn a_task_is_one_step_for_all_hosts_and_each_diff_is_there_once() {
    use crate::ansible::run::tests::{run, task};
    let write = |host, diff: &str| task("write", Outcome::Changed).on(host).but(|result| result.diff = diff.into());
    let check = run([write("c", "+1"), write("a", "+1"), write("b", "+2"), task("migrate", Outcome::Blind)]);
    let [write, migrate] = &steps(&check, &[])[..] else { panic!("there are not two steps") };
    assert_eq!(write.change.hosts, ["a", "b", "c"]);
    assert_eq!(Vec::from_iter(write.diffs.iter().map(|diff| diff.hosts.join(" "))), ["a c", "b"]);
    assert_eq!(migrate.change.action, PlannedAction::Unforeseeable);
}
