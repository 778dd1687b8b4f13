//! Which observations decide whether a task runs: the usual guard around a command line tool.

use std::collections::{BTreeSet, HashMap};

use crate::ansible::run::{Flag, Outcome, TaskResult};

#[derive(Clone, Default)]
struct Origin<'a> {
    /// The digests of the arguments of probes.
    probes: BTreeSet<&'a str>,
    /// A blind task registers a result that is made up.
    is_made_up: bool,
}

/// For each result of one host, the probes that its `when` or loop tests. None, if it also tests a made-up result.
pub(in crate::ansible) fn probes_tested<'a>(results: &[&'a TaskResult]) -> Vec<BTreeSet<&'a str>> {
    // By variable: the task that set it, and where its value comes from.
    let mut variables: HashMap<&str, (&str, Origin<'a>)> = HashMap::new();
    let mut tested = Vec::new();
    for &result in results {
        let mut read = Origin::default();
        for (_, origin) in result.reads.iter().filter_map(|name| variables.get(name.as_str())) {
            read.merge(origin);
        }
        let task = &result.task;
        let set = match (result.outcome, task.arguments.as_deref()) {
            (Outcome::Blind, _) => Origin { is_made_up: true, ..Origin::default() },
            (_, Some(_)) if task.is_like("set_fact") => read.clone(),
            (_, Some(probe)) if task.is(Flag::Quiet) || task.is(Flag::Reading) => {
                Origin { probes: [probe].into(), is_made_up: false }
            }
            _ => Origin::default(),
        };
        for name in &result.sets {
            match variables.get_mut(name.as_str()) {
                // The items of a loop are registered together.
                Some((setter, origin)) if *setter == task.key && !task.item.is_empty() => origin.merge(&set),
                _ => drop(variables.insert(name, (&task.key, set.clone()))),
            }
        }
        tested.push(if read.is_made_up { BTreeSet::new() } else { read.probes });
    }
    tested
}

impl Origin<'_> {
    fn merge(&mut self, other: &Self) {
        self.probes.extend(&other.probes);
        self.is_made_up |= other.is_made_up;
    }
}
