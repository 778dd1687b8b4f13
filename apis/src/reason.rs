//! The one-word reasons of blocks, evidence, conditions and Events. Alerts and scripts match on them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, Display, EnumString};

/// Why a deletion is blocked. The condition `TeardownReady` gives the same reasons beforehand.
#[derive(AsRefStr, Clone, Debug, Deserialize, Display, EnumString, Eq, Hash, PartialEq, Serialize)]
#[non_exhaustive]
pub enum BlockReason {
    /// Other managed objects refer to this one.
    Referenced,
    /// Other controllers have finalizers on the object.
    Finalizers,
    /// The object was deleted with its CRD.
    KindRemoved,
    /// That could not be ruled out.
    KindUnreadable,
    /// The deletion policy, or the spec that holds it, is not valid.
    InvalidPolicy,
    /// The namespace's deletion policy could not be read.
    PolicyUnreadable,
    /// The value that a reference was applied with is not known.
    ValueUnknown,
    /// The spec cannot be used as it is.
    InvalidSpec,
    /// The teardown failed.
    TeardownFailed,
    /// The observation failed.
    ObserveFailed,
    /// The teardown succeeded, and the resource is still there.
    StillPresent,
    /// The content has no removal.
    NoTeardown,
    /// The teardown does not remove something that an apply made.
    Leftover,
    /// No check can tell whether something is gone.
    Unobservable,
    /// A host that was applied to has not been heard from.
    HostNotObserved,
    /// The teardown would not act where, or as, the apply did.
    TargetChanged,
    /// Something that is to go is still needed by another object.
    InUse,
    /// A right is missing.
    Forbidden,
    /// A reason of another client, or of a later release.
    #[serde(untagged)]
    #[strum(default, transparent)]
    Other(String),
}

/// How absence was proven.
#[derive(AsRefStr, Clone, Debug, Deserialize, Display, EnumString, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub enum EvidenceKind {
    /// The teardown removed something, and nothing is found left.
    Removed,
    /// Finale undid what the teardown left, and nothing is found left.
    Undone,
    /// Other objects have taken over all that this one made.
    HandedOver,
    /// The teardown had nothing to remove, and nothing is found left.
    AlreadyGone,
    /// No apply made anything.
    NothingCreated,
    /// The observe playbook says so.
    Reported,
    /// The user takes the teardown's success for proof.
    Trusted,
    /// The system that would hold the resource does not have it.
    NotFound,
    /// A kind of another client, or of a later release.
    #[serde(untagged)]
    #[strum(default, transparent)]
    Other(String),
}

impl From<String> for BlockReason {
    fn from(word: String) -> Self {
        word.as_str().into()
    }
}

impl From<String> for EvidenceKind {
    fn from(word: String) -> Self {
        word.as_str().into()
    }
}

/// What a fix gives up, from least to most.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[non_exhaustive]
pub enum Risk {
    /// Nothing.
    None,
    /// More is torn down, in order and with proof.
    TearsDown,
    /// The object goes on weaker evidence.
    ProvesLess,
    /// What the object made stays.
    LeavesBehind,
    /// The teardown runs on a machine that no apply reached, and may remove someone else's work.
    ActsElsewhere,
    /// A controller loses its say, and nothing records what remains.
    SkipsCleanup,
}

/// The reason of a condition, where that is no [`BlockReason`].
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Display, Eq, PartialEq)]
pub enum ConditionReason {
    // Ready
    Available,
    Unavailable,
    Creating,
    Deleting,
    // Synced
    ReconcileSuccess,
    ReconcileError,
    ReconcilePaused,
    // Synced and Reconciling
    AwaitingApproval,
    // TeardownReady
    WillDelete,
    HistoryUnknown,
    Retained,
    // Reconciling
    Applying,
    Retrying,
    WaitingForTarget,
    WaitingForPermit,
    // Stalled
    UpdateNotAllowed,
    Cancelled,
    GaveUp,
    // Drifted
    Differs,
    Unforeseeable,
}

/// The reason of an Event.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Display, EnumString, Eq, PartialEq)]
pub enum EventReason {
    // Crossplane's
    CreatedExternalResource,
    UpdatedExternalResource,
    ReconcileRequestHandled,
    ReconciliationPaused,
    CannotConnectToProvider,
    CannotCreateExternalResource,
    CannotInitializeManagedResource,
    CannotObserveExternalResource,
    CannotPublishConnectionDetails,
    CannotResolveResourceReferences,
    CannotUpdateExternalResource,
    CannotUpdateManagedResource,
    CannotUseInvalidManagementPolicy,
    UsageAccounting,
    // Of any deletion
    DeletionBlocked,
    DeletionConfirmed,
    DeletionOvertook,
    Retained,
    CannotDisown,
    // Of an AnsibleRun
    AwaitingApproval,
    CannotSaveOutput,
    ConflictingContent,
    HostsDropped,
    LeftBehind,
    NoHostsMatched,
    NotPruned,
    ProcessesEnded,
    Pruned,
    RequestIgnored,
    RunCancelled,
    RunInterrupted,
    TargetChanged,
    TooManyThings,
    // Of an AnsibleRun or a DependentSet
    ClaimLost,
    // Of a DependentSet
    JobFailed,
    Replacing,
}
