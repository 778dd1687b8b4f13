//! `status.atProvider` of an AnsibleRun.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::runs::{Counts, HistoryEntry, Plan, RunKind};
use crate::{QualifiedName, any_object};

/// What is known of a playbook's work.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AtProvider {
    /// The name of the Job in which its runs take place, if the ProviderConfig has a runner. It exists only during one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// The run that is under way or, with none, the last one that had something new to tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run: Option<LastRun>,
    /// What the playbook reported as finale_outputs with set_stats.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub outputs: Map<String, Value>,
    /// The commit of spec.forProvider.git that was applied last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// What applies have made, and a deletion will look for. Unset while there is nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub footprint: Option<FootprintCounts>,
    /// The last ten applies, teardowns and undos, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<HistoryEntry>,
    /// The apply that waits for approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    /// The Secret that has the output of runs, the diffs of the plan, and the list of the footprint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logbook: Option<QualifiedName>,
}

/// The things on record that can hold a deletion.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FootprintCounts {
    /// Files, directories, lines, packages, accounts, units, daemons and calls.
    pub things: u32,
    /// Those of them that the spec no longer asks for.
    pub stale: u32,
    /// The machines that they are on.
    pub machines: u32,
}

/// One run of Ansible.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LastRun {
    /// Its number in the history. A check has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<u32>,
    /// Apply, Teardown, Undo, Look, AbsentCheck, PresentCheck or Observe.
    pub kind: RunKind,
    /// When the run started.
    pub started_at: DateTime<Utc>,
    /// When the run ended. Unset while it is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<DateTime<Utc>>,
    /// The task that is running. It is updated after two seconds, and then less and less often, down to once a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_task: Option<String>,
    /// Task results, counted for each host and loop item.
    #[serde(default)]
    pub counts: Counts,
    /// The first failures that were neither ignored nor rescued.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
}

/// A task that failed on a host.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The name of the task.
    pub task: String,
    /// The name of the host in the inventory.
    pub host: String,
    /// What Ansible said, with Secret values masked.
    pub message: String,
}
