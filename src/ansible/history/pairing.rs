//! Finds what a run says about each task of the history, though the playbook may have been edited since.

use std::collections::{HashMap, HashSet};

use super::Entry;
use crate::ansible::run::{Outcome, Task, TaskResult};

/// For each entry of one host, the position of its result. No result serves two entries.
///
/// Where several fit, as when a file is included twice, `preference` lists the outcomes in the order to take them.
pub(in crate::ansible) fn pair(
    entries: &[Entry],
    results: &[&TaskResult],
    preference: &[Outcome],
) -> Vec<Option<usize>> {
    let seen: HashSet<_> = results.iter().map(|result| result.task.id()).collect();
    let mut candidates: Vec<_> = (0..results.len()).collect();
    candidates.sort_by_key(|&at| preference.iter().position(|outcome| *outcome == results[at].outcome));
    let mut pairs = vec![None; entries.len()];
    let mut is_taken = vec![false; results.len()];

    let mut pair_by = |likeness: &dyn Fn(&Task) -> Option<String>, is_eligible: &dyn Fn(&Task) -> bool| {
        let mut alike = HashMap::<_, Vec<_>>::new();
        for &at in candidates.iter().rev().filter(|&&at| !is_taken[at]) {
            if let Some(key) = likeness(&results[at].task) {
                alike.entry(key).or_default().push(at);
            }
        }
        for (entry, pair) in entries.iter().zip(&mut pairs).filter(|(e, pair)| pair.is_none() && is_eligible(&e.task)) {
            *pair = likeness(&entry.task).and_then(|key| alike.get_mut(&key)?.pop());
            if let Some(at) = *pair {
                is_taken[at] = true;
            }
        }
    };
    // Unchanged; renamed or moved; with other arguments, or not run; and, last, changed in both.
    pair_by(&|task| Some(format!("{} {}", task.id(), task.arguments.as_ref()?)), &|_| true);
    pair_by(&|task| task.arguments.clone(), &|_| true);
    pair_by(&|task| Some(task.id()), &|_| true);
    pair_by(&|task| task.subject.clone(), &|task| !seen.contains(&task.id()));
    pairs
}
