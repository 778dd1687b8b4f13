//! The runs that an AnsibleRun has made, and the one that waits for approval.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

/// An apply, a teardown or an undo.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HistoryEntry {
    /// It counts up from 1. `finale logs --run` and the annotation finale.crossplane.io/cancel take it.
    pub number: u32,
    /// Apply, Teardown or Undo.
    pub kind: RunKind,
    /// Created, InputsChanged, Requested, Retry, Drift, Repair, Prune or Deletion.
    pub cause: RunCause,
    /// When the run started.
    pub started_at: DateTime<Utc>,
    /// When the run ended. Unset while it is under way, and if the provider stopped before it could tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<DateTime<Utc>>,
    /// Running, Succeeded, Failed, Cancelled or Interrupted.
    pub result: RunResult,
    /// Task results, counted for each host and loop item once the run has ended.
    #[serde(default)]
    pub counts: Counts,
    /// The commit of spec.forProvider.git that it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// What has led to a run.
#[derive(Clone, Copy, Debug, Default, Deserialize, Display, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum RunCause {
    /// Nothing has been applied yet.
    #[default]
    Created,
    /// The spec, or something that it names, has changed.
    InputsChanged,
    /// The annotation finale.crossplane.io/apply-requested-at has a new value.
    Requested,
    /// The last apply of the same inputs did not succeed.
    Retry,
    /// A check has found the work changed or gone.
    Drift,
    /// Another object has removed some of the work, or the record was restored from a backup.
    Repair,
    /// The spec no longer asks for some things.
    Prune,
    /// The object is being deleted.
    Deletion,
}

/// How a run has ended.
#[derive(Clone, Copy, Debug, Default, Deserialize, Display, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum RunResult {
    /// It has not.
    #[default]
    Running,
    /// It did all its work.
    Succeeded,
    /// A task failed, its time ran out, or it could not start.
    Failed,
    /// A user ended it.
    Cancelled,
    /// The provider stopped, or the resource was retained.
    Interrupted,
}

/// What an apply would do, as far as a check can tell. `finale approve` shows it with diffs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    /// Set the annotation finale.crossplane.io/approve to this, to have the plan applied.
    pub id: String,
    /// Why an apply is due, in the words of the history.
    pub cause: RunCause,
    /// When the check was made.
    pub created_at: DateTime<Utc>,
    /// The commit of spec.forProvider.git that would be applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// What would change or be pruned, and what a check cannot foresee: the first hundred.
    #[serde(default)]
    pub changes: Vec<PlannedChange>,
    /// How many more there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_changes: Option<u32>,
}

/// A task or a thing of a plan.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedChange {
    /// Change, Prune or Unforeseeable.
    pub action: PlannedAction,
    /// The name of the task. For Prune, that of the one which made the thing.
    pub task: String,
    /// For Prune, the thing, as KIND:NAME.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thing: Option<String>,
    /// The first ten hosts.
    #[serde(default)]
    pub hosts: Vec<String>,
    /// How many more there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_hosts: Option<u32>,
    /// For Unforeseeable, why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// What a plan says of a task or a thing.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum PlannedAction {
    /// The task would change something.
    #[default]
    Change,
    /// The thing would be undone after the apply.
    Prune,
    /// A check cannot tell what the task would do.
    Unforeseeable,
}

/// Why Ansible runs.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum RunKind {
    /// The main content, with the state present.
    #[default]
    Apply,
    /// The teardown content, with the state absent.
    Teardown,
    /// The teardown in check mode.
    AbsentCheck,
    /// The apply in check mode.
    PresentCheck,
    /// The observe playbook.
    Observe,
    /// A direct look at each thing of the footprint.
    Look,
    /// Finale's own removal of things of the footprint, in a deletion or a prune.
    Undo,
}

impl std::fmt::Display for RunKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Apply => "apply",
            Self::Teardown => "teardown",
            Self::AbsentCheck => "absent-check",
            Self::PresentCheck => "present-check",
            Self::Observe => "observe playbook",
            Self::Look => "look",
            Self::Undo => "undo",
        })
    }
}

/// Task results by outcome.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Succeeded and changed nothing.
    pub ok: u32,
    /// Changed something or, in a check, would have.
    pub changed: u32,
    /// Did not run.
    pub skipped: u32,
    /// Failed, and were ignored or rescued.
    pub ignored: u32,
    /// Failed.
    pub failed: u32,
    /// Could not reach their host.
    pub unreachable: u32,
}
