//! What the teardowns of one deletion did.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::ansible::run::{Outcome, Run, Task, TaskResult};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::ansible) struct TeardownLog {
    /// By host, the IDs of tasks that got through without an error, and whether they ever changed something.
    passed: BTreeMap<String, BTreeMap<String, bool>>,
    /// The tasks that changed something, by key.
    pub changed: BTreeMap<String, Task>,
    pub(super) quiet_tasks: BTreeSet<String>,
    /// The hosts that the last teardown came to, each with the error if it was unreachable.
    pub hosts: BTreeMap<String, Option<String>>,
    pub skipped_hosts: BTreeSet<String>,
    /// The digest of the last teardown that succeeded.
    pub succeeded_as: Option<String>,
}

impl TeardownLog {
    pub fn record(&mut self, run: &Run) {
        self.quiet_tasks.extend(super::quiet_tasks(run));
        self.skipped_hosts.clone_from(&run.skipped_hosts);
        self.hosts = run.reachability();
        for result in run.results.iter().filter(|result| result.has_succeeded() || result.outcome == Outcome::Skipped) {
            let has_changed = result.outcome == Outcome::Changed;
            *self.passed.entry(result.host.clone()).or_default().entry(result.task.id()).or_default() |= has_changed;
            if has_changed {
                self.changed.insert(result.task.key.clone(), result.task.clone());
            }
        }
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
