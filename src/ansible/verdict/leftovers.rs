//! What was created is gone: the present-check, held against the history.

use std::collections::{BTreeSet, HashSet};

use super::Facts;
use super::objection::{Objection, Problem};
use super::things::{self, Seen};
use crate::ansible::history::{self, Entry};
use crate::ansible::run::{Flag, Kind, Outcome, Run, Task, TaskResult};

/// When in doubt about which result is a task's, the one that says least for absence is taken.
const WORST_FIRST: [Outcome; 6] =
    [Outcome::Ok, Outcome::Blind, Outcome::Skipped, Outcome::Unreachable, Outcome::Failed, Outcome::Changed];

#[derive(Default)]
pub(super) struct Audit<'a> {
    pub objections: Vec<Objection<'a>>,
    /// Tasks that would have to create again, with their hosts.
    pub gone: Vec<(&'a str, &'a Task)>,
    /// Set-up that the teardown itself keeps in place.
    pub shared: Vec<&'a Task>,
}

pub(super) fn audit<'a>(facts: Facts<'a>, absent: &'a Run, present: &'a Run, seen: &Seen<'_>) -> Audit<'a> {
    let (settled, kept) = seen.tasks_settled_and_kept();
    let (absent, present) = (absent.by_host(), present.by_host());
    let mut audit = Audit::default();
    let mut would_create = false;
    let hosts: BTreeSet<_> = facts.history.hosts.keys().map(String::as_str).chain(present.keys().copied()).collect();
    for name in hosts.into_iter().filter(|host| !facts.is_skipped(host)) {
        let [absent, present] = [&absent, &present].map(|run| run.get(name).map_or(&[][..], Vec::as_slice));
        let host = Host::new(facts, name, absent, present, seen);
        let paired =
            host.audit(facts.history.hosts.get(name).map_or(&[], Vec::as_slice), (&settled, &kept), &mut audit);
        let may_be_unlisted = |result| facts.history.is_unknown || facts.is_unlisted_command(result);
        for (at, result) in
            present.iter().enumerate().filter(|(_, it)| may_be_unlisted(it) && facts.is_evidence(&it.task))
        {
            would_create |= host.would_create[at];
            if result.outcome == Outcome::Blind && !host.would_create[at] && !paired.contains(&at) {
                audit.objections.push(Objection::of(Problem::BlindCreation, result));
            }
        }
    }
    if facts.history.is_unknown && !would_create && audit.objections.is_empty() {
        audit.objections.push(Objection::general(Problem::NothingWouldChange));
    }
    audit
}

/// What both checks say about one host.
struct Host<'a, 'r> {
    facts: Facts<'a>,
    name: &'a str,
    present: &'r [&'a TaskResult],
    /// For each result of the present-check.
    would_create: Vec<bool>,
    /// The arguments of what the teardown finds as it wants it.
    settled: HashSet<&'a str>,
    removed_trees: Vec<&'a Task>,
    /// The tasks with which the teardown keeps something in place.
    kept: Vec<&'a Task>,
    /// Whether a teardown uninstalled a package. Nothing else speaks for one that a check cannot look for.
    has_lost_a_package: bool,
    /// The IDs of the tasks whose things an undo has taken.
    gone: HashSet<String>,
}

impl<'a, 'r> Host<'a, 'r> {
    fn new(
        facts: Facts<'a>,
        name: &'a str,
        absent: &[&'a TaskResult],
        present: &'r [&'a TaskResult],
        seen: &Seen<'_>,
    ) -> Self {
        // A probe that let a command remove something, and now has it skipped, is shown to see that thing.
        let has_turned = |result: &TaskResult| {
            result.outcome == Outcome::Skipped
                && result.task.is(Flag::Opaque)
                && facts.history.teardown.has_changed(result)
        };
        let tested = absent.iter().zip(history::probes_tested(absent));
        let turned: BTreeSet<_> =
            tested.filter(|(result, _)| has_turned(result)).flat_map(|(_, probes)| probes).collect();
        let would_create = present.iter().zip(history::probes_tested(present)).map(|(result, probes)| {
            result.outcome == Outcome::Changed || (result.outcome == Outcome::Blind && !probes.is_disjoint(&turned))
        });
        let settled =
            absent.iter().filter(|r| r.outcome == Outcome::Ok && r.has_succeeded()).map(|result| &result.task);
        let has_uninstalled = |result: &&TaskResult| {
            result.task.is(Flag::Removal)
                && result.task.is(Flag::Shareable)
                && facts.history.teardown.has_changed(result)
        };
        let undone = seen.undone.iter().filter(|item| item.maker.host == name);
        Self {
            facts,
            name,
            present,
            would_create: would_create.collect(),
            removed_trees: settled.clone().filter(|task| task.removes_a_tree()).collect(),
            kept: settled.clone().filter(|task| !task.is(Flag::Removal) && !task.is(Flag::Reading)).collect(),
            has_lost_a_package: absent.iter().any(has_uninstalled)
                || undone.clone().any(|it| it.made.thing.kind == Kind::Package),
            gone: undone.map(|item| item.maker.task.id()).collect(),
            settled: settled.filter_map(|task| task.arguments.as_deref()).collect(),
        }
    }

    /// Judges each entry. Returns the positions of the results that were paired with one.
    fn audit(
        &self,
        entries: &'a [Entry],
        (settled, kept): (&HashSet<String>, &HashSet<String>),
        audit: &mut Audit<'a>,
    ) -> HashSet<usize> {
        let pairs = history::pair(entries, self.present, &WORST_FIRST);
        let is_ours = |at: &usize| pairs.contains(&Some(*at)) || self.gone.contains(&self.present[*at].task.id());
        let first_creation = (0..self.present.len()).filter(|at| self.would_create[*at]).find(is_ours);
        for (entry, &pair) in entries.iter().zip(&pairs) {
            let result = pair.map(|at| self.present[at]);
            let task = result.map_or(&entry.task, |result| &result.task);
            let is_now_a_probe = task.is(Flag::Quiet) && task.is(Flag::Opaque) != entry.task.is(Flag::Opaque);
            if self.facts.is_ignored(&entry.task) || !self.facts.is_evidence(task) || is_now_a_probe {
                continue;
            }
            let file_is_gone = self.file_is_gone(entry, result);
            let leaves_no_trace = (entry.task.file.is_none() || file_is_gone)
                && (!entry.task.is(Flag::InstallsFile) || self.has_lost_a_package);
            let problem = match result.map_or(Outcome::Skipped, |result| result.outcome) {
                _ if result.is_some_and(|result| self.finds_its_creation(entry, result)) => Some(Problem::FoundAgain),
                Outcome::Changed if task.is(Flag::Guesses) && !file_is_gone && !self.has_lost_a_package => {
                    Some(Problem::StillThere)
                }
                // An edit that was never applied has aimed the task, and so the teardown, at something else.
                Outcome::Changed if task.subject != entry.task.subject && !task.is(Flag::Opaque) && !file_is_gone => {
                    Some(Problem::AimedElsewhere)
                }
                _ if pair.is_some_and(|at| self.would_create[at]) => None,
                Outcome::Ok if self.is_shared(task) => {
                    audit.shared.push(task);
                    continue;
                }
                Outcome::Ok => Some(Problem::StillThere),
                _ if file_is_gone && entry.task.is(Flag::WritesFile) => None,
                Outcome::Failed if !entry.has_succeeded => continue,
                // It builds on something earlier, which the check did not really make.
                Outcome::Failed if first_creation.is_some() && first_creation < pair && leaves_no_trace => continue,
                Outcome::Failed | Outcome::Unreachable => Some(Problem::CreationFails),
                Outcome::Blind => Some(Problem::BlindCreation),
                Outcome::Skipped | Outcome::Changed => Some(Problem::NotChecked),
            };
            let message = result.map_or("", |result| &result.message);
            let name = things::of_entry(self.name, entry);
            match problem {
                Some(Problem::StillThere | Problem::FoundAgain) if kept.contains(&name) => {}
                Some(problem) if problem != Problem::StillThere && settled.contains(&name) => {}
                Some(problem) => {
                    audit.objections.push(Objection { problem, task: Some(task), host: self.name, message })
                }
                None => audit.gone.push((self.name, task)),
            }
        }
        pairs.into_iter().flatten().collect()
    }

    /// A task can change, or fail, for the very reason that its thing is there. One that is ok is judged as such.
    fn finds_its_creation(&self, entry: &Entry, result: &TaskResult) -> bool {
        let made = &entry.task;
        // The teardown may mean to leave it altered: an account locked, a file emptied.
        let is_kept = |kept: &&Task| kept.subject == made.subject || (made.file.is_some() && kept.file == made.file);
        entry.has_created
            && result.outcome != Outcome::Ok
            && result.found == Some(true)
            && result.task.subject == made.subject
            && !self.kept.iter().any(is_kept)
    }

    fn is_shared(&self, task: &Task) -> bool {
        task.is(Flag::Shareable) && task.arguments.as_deref().is_some_and(|arguments| self.settled.contains(arguments))
    }

    /// Either it was looked for, or the teardown finds nothing to remove at or above its path.
    fn file_is_gone(&self, entry: &Entry, result: Option<&TaskResult>) -> bool {
        let Some(file) = &entry.task.file else { return false };
        result.is_some_and(|result| result.task.delegate == entry.task.delegate && result.missing_files.contains(file))
            || self.removed_trees.iter().any(|removal| history::is_removed_by(&entry.task, removal))
    }
}
