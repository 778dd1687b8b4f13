//! Why a reconcile did not bring an object in sync.

use finale_apis::{BlockReason, Blocker, EventReason, Evidence};

use super::step::Change;
use crate::error::Error;
use crate::managed::reconcile::references::ReferenceError;
use crate::managed::resource::SpecError;
use crate::managed::store::{RecordError, WriteError};

#[derive(Debug, thiserror::Error)]
pub(super) enum SyncError {
    #[error(transparent)]
    Spec(SpecError),
    #[error(transparent)]
    References(ReferenceError),
    #[error("connect failed: {0}")]
    Connect(Error),
    #[error("observe failed: {}", .0.message)]
    Observe(Blocker),
    #[error(
        "observe failed: the external resource does not exist, and spec.managementPolicies lacks Create: {}", .0.message
    )]
    MayNotCreate(Evidence),
    #[error("initialize failed: {0}")]
    Initialize(RecordError),
    #[error("create failed: {0}")]
    Create(Error),
    #[error("update failed: {0}")]
    Update(Error),
    #[error("publish failed: {0}")]
    Outputs(RecordError),
    #[error("publish failed: {0}")]
    ConnectionDetails(Error),
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl SyncError {
    pub fn of(change: Change, cause: Error) -> Self {
        if change == Change::Create { Self::Create(cause) } else { Self::Update(cause) }
    }

    /// Whether only an edit of the object can help.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Spec(_) | Self::Observe(Blocker { reason: BlockReason::InvalidSpec, .. }))
    }

    /// The reason of its Warning Event, as in Crossplane.
    pub fn event(&self) -> EventReason {
        match self {
            Self::Spec(_) => EventReason::CannotUseInvalidManagementPolicy,
            Self::References(_) => EventReason::CannotResolveResourceReferences,
            Self::Connect(_) => EventReason::CannotConnectToProvider,
            Self::Observe(_) | Self::MayNotCreate(_) => EventReason::CannotObserveExternalResource,
            Self::Initialize(_) => EventReason::CannotInitializeManagedResource,
            Self::Create(_) => EventReason::CannotCreateExternalResource,
            Self::Update(_) => EventReason::CannotUpdateExternalResource,
            Self::Outputs(_) | Self::Write(_) => EventReason::CannotUpdateManagedResource,
            Self::ConnectionDetails(_) => EventReason::CannotPublishConnectionDetails,
        }
    }
}
