//! What one run of Ansible did, as the Python package reports it.

mod machine;
mod reversal;
mod task;
mod thing;

use std::collections::{BTreeMap, BTreeSet};

use finale_apis::ansible::{Counts, Failure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) use self::machine::{ByHost, LOCAL, Machine, Places};
pub(super) use self::reversal::{Reversal, Rewrite};
pub(super) use self::task::{Flag, Task};
pub(super) use self::thing::{Call, Kind, Place, Sight, Standing, Thing, above};
use crate::managed::resource::Mark;
use crate::text;

/// How many failures a message or the status names.
const FAILURES_SHOWN: usize = 5;

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    #[default]
    Ok,
    Changed,
    /// By its `when`, or for an empty loop.
    Skipped,
    /// Skipped for lack of check mode.
    Blind,
    Failed,
    Unreachable,
}

/// What a task said of `finale_exists`.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Exists {
    Yes,
    No,
    /// Something other than a boolean.
    Unclear,
}

/// One execution of a task, on one host and for one loop item.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct TaskResult {
    pub host: String,
    #[serde(flatten)]
    pub task: Task,
    pub outcome: Outcome,
    pub message: String,
    /// In a plan, what it would change, as a unified diff.
    pub diff: String,
    /// The variables that its `when` and loop use; for `set_fact`, its values too.
    pub reads: Vec<String>,
    /// Those that its loop and its arguments use.
    pub uses: Vec<String>,
    /// The paths that it copies from, on its host.
    pub sources: Vec<String>,
    /// The variables that it registers or sets.
    pub sets: Vec<String>,
    pub exists: Option<Exists>,
    /// Whether the thing that it makes was there before it ran, if its module tells.
    pub found: Option<bool>,
    /// Those of its files from the history that were looked for, and are not there.
    pub missing_files: Vec<String>,
    /// Unset if it came to no module.
    pub place: Option<Place>,
    /// What it made, altered or took away there.
    pub things: Vec<Thing>,
    pub rewrites: Vec<Rewrite>,
    /// What it names, whether it made that or found it in place.
    pub claims: Vec<Thing>,
    /// What it wants gone, or stopped.
    pub absences: Vec<Thing>,
    /// Whether `things` stand for all of its work.
    pub is_covered: bool,
    /// In a teardown: what it has removed, by its arguments; and the claims for which it was skipped.
    pub takes: Vec<Mark>,
    pub withheld: Vec<Mark>,
}

impl TaskResult {
    pub fn has_succeeded(&self) -> bool {
        matches!(self.outcome, Outcome::Ok | Outcome::Changed) && !self.task.is(Flag::ErrorMuted)
    }

    /// A failure that the playbook neither ignored nor rescued. No rescue catches an unreachable host.
    pub fn is_unhandled_failure(&self) -> bool {
        !self.task.is(Flag::ErrorIgnored)
            && (self.outcome == Outcome::Unreachable
                || (self.outcome == Outcome::Failed && !self.task.is(Flag::Rescued)))
    }

    pub fn failure(&self) -> String {
        let item = if self.task.label.is_empty() { String::new() } else { format!(" for {}", self.task.label) };
        let verb = if self.outcome == Outcome::Unreachable { "could not reach" } else { "failed on" };
        format!("{}{item} {verb} {}: {}", self.task, self.host, self.message)
    }
}

/// Keys of tasks, and inventory hosts.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Extent {
    pub tasks: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
}

impl Extent {
    pub fn with(mut self, other: Self) -> Self {
        self.tasks.extend(other.tasks);
        self.hosts.extend(other.hosts);
        self
    }
}

#[derive(Clone, Default)]
pub(super) struct Run {
    pub results: Vec<TaskResult>,
    /// Whether anything evaluated a state variable.
    pub reads_state: bool,
    pub skipped_hosts: BTreeSet<String>,
    /// Hosts that a play of a deletion targets, and that it left alone since no apply came to them.
    pub spared_hosts: BTreeSet<String>,
    /// What answered for each host or delegate, other than `localhost`.
    pub machines: ByHost,
    /// Those of them that the user has accepted, each with the word for it in the annotation.
    pub accepted_hosts: BTreeMap<String, String>,
    /// The hosts that were refused for being another machine than expected, each with what was found.
    pub wrong_machines: BTreeMap<String, String>,
    /// The variables by which each place was reached, in order. They may hold secrets.
    pub routes: Vec<(Place, Map<String, Value>)>,
    /// Whether it made more things than are kept.
    pub has_too_many_things: bool,
    /// What each step of a look has found: a sight for each of its things, or one for all.
    pub sights: BTreeMap<usize, Vec<Sight>>,
    /// What each step of an undo has written.
    pub rewrites: BTreeMap<usize, Vec<Rewrite>>,
    /// Tags in Ansible's settings, or a task such as `meta: end_play`, may have kept it from some tasks.
    pub is_partial: bool,
    /// What the tags and the limit of an apply had to choose from. Empty without them.
    pub listed: Extent,
    /// They have kept it from something that an earlier apply came to.
    pub is_narrowed: bool,
    /// The files of the `password` lookup that are not on record as they are.
    pub passwords: BTreeMap<String, String>,
    /// What the vaults that it opened hold.
    pub vaults: Vec<String>,
    /// The `hosts` of plays that matched none.
    pub unmatched_patterns: Vec<String>,
    pub has_plays_outside_the_limit: bool,
    /// The names of the processes that a confined run had left, and that were ended with it.
    pub ended_processes: String,
    /// What stopped the run, other than a failed task.
    pub error: Option<String>,
    /// Whether a task may have acted without its result being here.
    pub is_cut_short: bool,
    /// It ended between two tasks, since it was asked to.
    pub was_stopped: bool,
    /// It ended with the pod of its Job, or never began there.
    pub is_lost: bool,
    /// What inventory scripts and plugins have listed, if a Job has sent that.
    pub listing: Option<String>,
    pub outputs: Map<String, Value>,
    /// For referrers only. They must never be shown.
    pub unmasked_outputs: Map<String, Value>,
    pub connection_details: BTreeMap<String, String>,
    /// Why outputs or connection details were refused.
    pub bad_report: Option<String>,
}

impl Run {
    pub fn by_host(&self) -> BTreeMap<&str, Vec<&TaskResult>> {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        for result in &self.results {
            hosts.entry(result.host.as_str()).or_default().push(result);
        }
        hosts
    }

    /// The inventory hosts that the run came to, each with the error if it was unreachable.
    pub fn reachability(&self) -> BTreeMap<String, Option<String>> {
        let mut hosts = BTreeMap::new();
        for result in self.results.iter().filter(|result| !result.task.is(Flag::AddedHost)) {
            let error = hosts.entry(result.host.clone()).or_default();
            if result.outcome == Outcome::Unreachable {
                *error = Some(result.message.clone());
            }
        }
        hosts
    }

    /// Whether this apply shows that an inventory host, to which it did not come, is no target any more.
    pub fn has_left(&self, host: &str) -> bool {
        !self.is_narrowed || !self.listed.hosts.contains(host)
    }

    /// None if nothing answered there.
    pub fn machine_at(&self, place: &Place) -> Option<Machine> {
        let found =
            self.machines.get(&place.host).into_iter().flatten().find(|machine| machine.address == place.address);
        found.cloned().or_else(|| Machine::local_at(&place.address))
    }

    pub fn unhandled_failures(&self) -> impl Iterator<Item = &TaskResult> {
        self.results.iter().filter(|result| result.is_unhandled_failure())
    }

    /// Why the run failed, if it did. A run in which no task came to any host has failed, though Ansible exits with 0.
    pub fn failure(&self) -> Option<String> {
        self.ansible_failure().or_else(|| self.results.is_empty().then(|| self.why_nothing_ran()))
    }

    pub fn ansible_failure(&self) -> Option<String> {
        let mut causes: Vec<_> = self.unhandled_failures().take(FAILURES_SHOWN).map(TaskResult::failure).collect();
        if let more @ 1.. = self.unhandled_failures().count() - causes.len() {
            causes.push(format!("and {more} more"));
        }
        causes.extend(self.error.clone().or_else(|| self.is_cut_short.then(|| "the run was cut short".into())));
        // A playbook may ignore the error, but cannot make it a success.
        if causes.is_empty() && !self.wrong_machines.is_empty() {
            causes.push(format!("another machine answers for {}", text::enumerate(self.wrong_machines.values(), 5)));
        }
        (!causes.is_empty()).then(|| causes.join("; "))
    }

    fn why_nothing_ran(&self) -> String {
        if !self.spared_hosts.is_empty() {
            let hosts = text::enumerate(&self.spared_hosts, 5);
            return format!("no task ran, because no apply reached {hosts}; target the hosts that were applied to");
        }
        if self.has_plays_outside_the_limit {
            return "no task ran, because no play has a host within the limit; correct spec.forProvider.limit".into();
        }
        let cause = self.unmatched().map(|cause| format!("no task ran, because {cause}"));
        cause.unwrap_or_else(|| "no task ran on any host; give the playbook a task, or correct its tags".into())
    }

    /// Names the plays that matched no host, if there are any.
    pub fn unmatched(&self) -> Option<String> {
        let patterns: BTreeSet<_> = self.unmatched_patterns.iter().map(|pattern| format!("{pattern:?}")).collect();
        (!patterns.is_empty()).then(|| {
            format!(
                "no host matches {}; correct `hosts`, or add the host to the inventory: inventoryInline, inventories or \
                 inventoryPaths",
                text::enumerate(patterns, 5)
            )
        })
    }

    /// The results that report `finale_exists`, unless one comes after a blind task registered its made-up result.
    pub fn sound_reports(&self) -> Vec<&TaskResult> {
        let first_blind = self.results.iter().position(|r| r.outcome == Outcome::Blind && !r.sets.is_empty());
        let (before, after) = self.results.split_at(first_blind.unwrap_or(self.results.len()));
        let reports = |result: &&TaskResult| result.exists.is_some();
        if after.iter().any(|result| reports(&result)) { Vec::new() } else { before.iter().filter(reports).collect() }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for result in &self.results {
            *match result.outcome {
                Outcome::Ok => &mut counts.ok,
                Outcome::Changed => &mut counts.changed,
                Outcome::Skipped | Outcome::Blind => &mut counts.skipped,
                Outcome::Failed if result.is_unhandled_failure() => &mut counts.failed,
                Outcome::Failed => &mut counts.ignored,
                Outcome::Unreachable => &mut counts.unreachable,
            } += 1;
        }
        counts
    }

    pub fn first_failures(&self) -> Vec<Failure> {
        let failure = |result: &TaskResult| {
            let mut failure = Failure::default();
            (failure.task, failure.host) = (result.task.full_name(), result.host.clone());
            failure.message.clone_from(&result.message);
            failure
        };
        self.unhandled_failures().take(FAILURES_SHOWN).map(failure).collect()
    }
}

/// Made-up runs, for the tests of pure rules.
#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// A task on the host `web`, whose arguments are the same wherever its name is.
    pub fn task(name: &str, outcome: Outcome) -> TaskResult {
        let arguments = (outcome != Outcome::Skipped).then(|| format!("arguments of {name}"));
        let task = Task { key: name.into(), name: name.into(), arguments, ..Task::default() };
        TaskResult { host: "web".into(), task, outcome, ..TaskResult::default() }
    }

    pub fn run(results: impl IntoIterator<Item = TaskResult>) -> Run {
        Run { results: results.into_iter().collect(), reads_state: true, ..Run::default() }
    }

    impl TaskResult {
        pub fn with(mut self, flag: Flag) -> Self {
            self.task.flags.push(flag);
            self
        }

        pub fn on(self, host: &str) -> Self {
            Self { host: host.into(), ..self }
        }

        pub fn but(mut self, change: impl FnOnce(&mut Self)) -> Self {
            change(&mut self);
            self
        }

        pub fn writing(self, path: &str) -> Self {
            self.with(Flag::WritesFile).but(|result| result.task.file = Some(path.into()))
        }

        pub fn removing(self, path: &str) -> Self {
            self.writing(path).with(Flag::Removal).but(|result| result.task.module = "file".into())
        }
    }

    #[test]
    fn ignored_and_rescued_errors_do_not_fail_a_run() {
        let failed = || task("try", Outcome::Failed);
        assert_eq!(run([failed().with(Flag::ErrorIgnored), failed().with(Flag::Rescued)]).failure(), None);
        assert!(run([failed()]).failure().unwrap().starts_with("task \"try\" failed on web"));
        assert!(run([task("try", Outcome::Unreachable).with(Flag::Rescued)]).failure().is_some());
    }

    #[test]
    fn a_task_is_ignored_by_its_written_or_shown_name_with_or_without_its_role() {
        let task =
            Task { name: "add {{ x }}".into(), shown_name: "add key".into(), role: "ssh".into(), ..Task::default() };
        for name in ["add {{ x }}", "add key", "ssh : add key", "ssh : add {{ x }}"] {
            assert!(task.is_ignored(&[name.into()]), "{name}");
        }
        assert!(!task.is_ignored(&["add".into(), "web : add key".into(), String::new()]));
    }
}
