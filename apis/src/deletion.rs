//! `status.deletion`: how far a deletion has come.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The progress of a deletion. It is saved before each step, so it survives requeues and restarts.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Deletion {
    /// Waiting: teardown cannot start yet. Deleting: teardown runs, or failed and will run again.
    /// Verifying: teardown is done, and absence is not yet proven. Confirmed: absence is proven.
    pub phase: Phase,
    /// How many teardowns were started.
    #[serde(default)]
    pub attempts: u32,
    /// How many teardowns succeeded since the spec was last edited or a reconcile was requested.
    #[serde(default)]
    pub successes: u32,
    /// When the provider first saw the deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<DateTime<Utc>>,
    /// When the last teardown started or, once it is over, ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_attempt_at: Option<DateTime<Utc>>,
    /// How the last teardown ended: InProgress, Failed or Done. Unset while it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_outcome: Option<DeleteOutcome>,
    /// What the last teardown said: why it failed, or how far it has come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_message: Option<String>,
    /// The metadata.generation that the last teardown ran with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The value of the annotation crossplane.io/reconcile-requested-at that the last teardown ran with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_request: Option<String>,
    /// Digests of the named references that were in the spec when the provider first saw the deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_references: Option<Vec<String>>,
    /// What holds the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<Blocker>,
    /// What proves that the external resource is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

/// A phase of a deletion.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Phase {
    /// Teardown cannot start yet.
    #[default]
    Waiting,
    /// Teardown runs, or failed and will run again.
    Deleting,
    /// Teardown is done, and absence is not yet proven.
    Verifying,
    /// Absence is proven. This phase is final.
    Confirmed,
}

impl std::fmt::Display for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

/// How a teardown ended.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum DeleteOutcome {
    /// It has more to do, in the same attempt.
    InProgress,
    /// It failed.
    Failed,
    /// It succeeded.
    Done,
}

/// What holds an object that is being deleted.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Blocker {
    /// The cause in one word, such as TeardownFailed, StillPresent or Referenced.
    pub reason: String,
    /// The task and host, or the object, that blocks, and the fix.
    pub message: String,
}

impl Blocker {
    /// A blocker with a one-word reason, and a message that names the fix.
    pub fn new(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into() }
    }
}

/// What proves that an external resource is gone.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The kind of proof in one word, such as Removed, AlreadyGone, NothingCreated, Reported or Trusted.
    pub kind: String,
    /// What was observed, and what was knowingly not proven.
    pub message: String,
}

impl Evidence {
    /// Evidence of a one-word kind, with a message that says what was observed.
    pub fn new(kind: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into() }
    }
}
