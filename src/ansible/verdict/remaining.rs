//! The teardown has nothing left to do: the absent-check.

use std::collections::HashSet;

use super::Facts;
use super::objection::{Objection, Problem};
use super::things::Seen;
use crate::ansible::run::{Flag, Outcome, Run, Task, TaskResult};

pub(super) fn objections<'a>(facts: Facts<'a>, check: &'a Run, seen: &Seen<'_>) -> Vec<Objection<'a>> {
    let teardown = &facts.history.teardown;
    if facts.lacks_teardown() {
        return Vec::new();
    }
    // A task that the teardown shares with the apply would make again what the undo has just taken.
    let undone: HashSet<_> = seen.undone.iter().map(|item| item.maker.task.id()).collect();
    let is_undone = |task: &Task| !task.only_removes() && undone.contains(&task.id());
    let is_lasting_removal = |result: &&TaskResult| {
        result.task.is(Flag::Removal)
            && result.outcome == Outcome::Ok
            && result.has_succeeded()
            && teardown.has_changed(result)
    };
    let mut objections = Vec::new();
    for results in check.by_host().into_values() {
        let last_removal = results.iter().rposition(is_lasting_removal);
        for (at, result) in results.into_iter().enumerate().filter(|(_, result)| facts.is_evidence(&result.task)) {
            let has_error = result.outcome == Outcome::Failed || result.task.is(Flag::ErrorMuted);
            let fails = has_error && (result.task.is(Flag::Removal) || result.is_unhandled_failure());
            // A service cannot be stopped once its package is gone.
            let was_cut_off = teardown.has_passed(result) && (last_removal > Some(at) || !undone.is_empty());
            let problem = match result.outcome {
                Outcome::Changed if is_undone(&result.task) => continue,
                Outcome::Changed => Problem::WouldChange,
                // A teardown's scratch folder is no part of what is being removed.
                Outcome::Blind if !result.task.is_like("tempfile") => Problem::BlindRemoval,
                _ if fails && !was_cut_off => Problem::RemovalFails,
                _ => continue,
            };
            objections.push(Objection::of(problem, result));
        }
    }
    objections
}
