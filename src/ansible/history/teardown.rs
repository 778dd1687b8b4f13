//! What the teardowns of one deletion did.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::History;
use crate::ansible::run::{Flag, LOCAL, Outcome, Run, Task, TaskResult};
use crate::managed::resource::Mark;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::ansible) struct TeardownLog {
    /// By host, the IDs of tasks that got through without an error, and whether they ever changed something.
    passed: BTreeMap<String, BTreeMap<String, bool>>,
    /// The tasks that changed something, by key.
    pub changed: BTreeMap<String, Task>,
    /// The keys of the commands and requests among them that did nothing to be seen on their host.
    acted_elsewhere: BTreeSet<String>,
    pub(super) quiet_tasks: BTreeSet<String>,
    /// The hosts that the last teardown came to, each with the error if it was unreachable.
    pub hosts: BTreeMap<String, Option<String>>,
    pub skipped_hosts: BTreeSet<String>,
    /// As the last teardown's [`Run`] has them.
    pub spared_hosts: BTreeSet<String>,
    pub wrong_machines: BTreeMap<String, String>,
    /// The ids and the addresses of the machines that teardowns have reached, other than the provider's own.
    pub reached: BTreeSet<String>,
    /// The digest of the last teardown that succeeded.
    pub succeeded_as: Option<String>,
    /// The last attempt at the deletion that succeeded in a Job. The record hears of that before the status does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done_in_attempt: Option<u32>,
    /// The digest of the teardown, if a check has shown that it would only create again.
    pub lacks_as: Option<String>,
    /// All that comes before the undo is done, and the undo is not.
    pub is_undo_due: bool,
    /// The tasks that the last teardown skipped for the sake of other objects.
    pub withheld: Vec<Withheld>,
    /// By the name of each task whose entry was handed over, the object that has it now.
    pub handed_over: BTreeMap<String, String>,
    /// Other objects claim all that this one does.
    pub is_all_handed_over: bool,
    /// On each of its machines, one of them has the same spec.
    pub has_a_twin: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(in crate::ansible) struct Withheld {
    pub task: Task,
    pub host: String,
    /// Its host or its delegate, or else the address of the provider's own machine.
    pub on: String,
    pub marks: Vec<Mark>,
    /// The object that claims any of them, while one does.
    pub claimant: Option<String>,
}

impl History {
    /// Why a teardown cannot be taken to have succeeded, though Ansible may have.
    pub fn teardown_shortfall(&self, run: &Run) -> Option<String> {
        let mut hosts = self.hosts.keys().filter(|host| !run.skipped_hosts.contains(*host)).peekable();
        let has_work = run.skipped_hosts.is_empty() || hosts.peek().is_some();
        let failure = if has_work { run.failure() } else { run.ansible_failure() };
        // `ignore_unreachable` may excuse a host that the teardown shut down, but not one that it never got to.
        let by_host = run.by_host();
        let lost = hosts.filter_map(|host| by_host.get(host.as_str())).find(|results| !super::was_reached(results));
        failure.or_else(|| Some(lost?.iter().find(|result| result.outcome == Outcome::Unreachable)?.failure()))
    }
}

impl TeardownLog {
    pub fn record(&mut self, run: &Run) {
        self.quiet_tasks.extend(super::quiet_tasks(run));
        self.skipped_hosts.clone_from(&run.skipped_hosts);
        (self.spared_hosts, self.wrong_machines) = (run.spared_hosts.clone(), run.wrong_machines.clone());
        let remote = run.machines.values().flatten().filter(|machine| !machine.is_local());
        self.reached.extend(remote.flat_map(|machine| [machine.id.clone(), machine.address.clone()]));
        self.hosts = run.reachability();
        let withheld = |result @ TaskResult { task, host, withheld, .. }: &TaskResult| {
            let place = result.place.as_ref().filter(|_| !withheld.is_empty())?;
            let on = if place.address == LOCAL { LOCAL.into() } else { place.host.clone() };
            Some(Withheld { task: task.clone(), on, host: host.clone(), marks: withheld.clone(), claimant: None })
        };
        self.withheld = run.results.iter().filter_map(withheld).collect();
        for result in run.results.iter().filter(|result| result.has_succeeded() || result.outcome == Outcome::Skipped) {
            let has_changed = result.outcome == Outcome::Changed;
            *self.passed.entry(result.host.clone()).or_default().entry(result.task.id()).or_default() |= has_changed;
            if has_changed && result.task.is(Flag::Opaque) && result.things.is_empty() {
                self.acted_elsewhere.insert(result.task.key.clone());
            }
            if has_changed {
                self.changed.insert(result.task.key.clone(), result.task.clone());
            }
        }
    }

    /// What these remove is in no footprint.
    pub fn unseen_tasks(&self) -> impl Iterator<Item = &Task> {
        self.acted_elsewhere.iter().filter_map(|key| self.changed.get(key))
    }

    /// Whether the same task, item and host got through a teardown without an error.
    pub fn has_passed(&self, result: &TaskResult) -> bool {
        self.find(result).is_some()
    }

    /// Whether the same task, item and host changed something in a teardown.
    pub fn has_changed(&self, result: &TaskResult) -> bool {
        self.find(result) == Some(true)
    }

    fn find(&self, result: &TaskResult) -> Option<bool> {
        self.passed.get(&result.host)?.get(&result.task.id()).copied()
    }

    pub(super) fn forget_tasks(&mut self) {
        (self.passed, self.changed, self.quiet_tasks) = Default::default();
    }
}
