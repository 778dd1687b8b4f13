//! `status.deletion`: how far a deletion has come.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{BlockReason, EvidenceKind, Risk};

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
#[derive(Clone, Copy, Debug, Default, Deserialize, strum::Display, Eq, Hash, JsonSchema, PartialEq, Serialize)]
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
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Blocker {
    /// The cause in one word, such as TeardownFailed, StillPresent or Referenced.
    #[schemars(with = "String")]
    pub reason: BlockReason,
    /// The task and host, or the object, that blocks, and the fix.
    pub message: String,
    /// What blocks, item by item, for programs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// How many more findings there are than fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more_findings: Option<u32>,
    /// The edits of this object that would lift the block, safest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
}

impl Blocker {
    /// A blocker with a one-word reason, and a message that names the fix.
    pub fn new(reason: impl Into<BlockReason>, message: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            message: message.into(),
            findings: Vec::new(),
            more_findings: None,
            fixes: Vec::new(),
        }
    }

    /// Adds findings. A blocker without any is saved with one, which has its whole message.
    #[must_use]
    pub fn with_findings(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        self.findings.extend(findings);
        self
    }

    /// Adds fixes. The framework adds the one that retains the resource.
    #[must_use]
    pub fn with_fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }
}

/// One thing that blocks a deletion, or that its evidence tells of.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What it is about, such as an object of a DependentSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thing: Option<String>,
    /// The host that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The name of the task that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// What is wrong, or what became of it.
    pub message: String,
}

impl Finding {
    /// A finding that is about the object as a whole, until its other fields are set.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

/// An edit of the object that would lift a block.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// What it does.
    pub description: String,
    /// What it gives up, from least to most: None, TearsDown, ProvesLess, LeavesBehind, ActsElsewhere or
    /// SkipsCleanup.
    pub risk: Risk,
    /// A JSON merge patch of the object. Unset if the edit takes something that only you know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::any_object")]
    pub patch: Option<Value>,
}

impl Fix {
    /// A fix, with its merge patch if it has one.
    pub fn new(description: impl Into<String>, risk: Risk, patch: Option<Value>) -> Self {
        Self { description: description.into(), risk, patch }
    }
}

/// What proves that an external resource is gone.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The kind of proof in one word, such as Removed, Undone, HandedOver, AlreadyGone, NothingCreated, Reported or Trusted.
    #[schemars(with = "String")]
    pub kind: EvidenceKind,
    /// What was observed, and what was knowingly not proven.
    pub message: String,
    /// The things that Finale itself has undone, as far as they fit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undone: Vec<Finding>,
    /// The things that stay after an undo or a handover, each with the reason, as far as they fit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remaining: Vec<Finding>,
}

impl Evidence {
    /// Evidence of a one-word kind, with a message that says what was observed.
    pub fn new(kind: impl Into<EvidenceKind>, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), undone: Vec::new(), remaining: Vec::new() }
    }
}
