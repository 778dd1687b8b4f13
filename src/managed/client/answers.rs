//! What a client is asked, and the values that it answers with.

use std::collections::BTreeMap;

use finale_apis::{BlockReason, Blocker, Evidence};
use serde_json::{Map, Value};

use crate::managed::resource::Reads;
use crate::managed::resource::outputs::Outputs;
use crate::managed::store::connection::Details;

/// Why a resource is observed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Intent {
    /// It should exist.
    Keep,
    /// Its object is being deleted.
    Remove(LastDelete),
}

/// The outcome of the last [`delete`](super::ExternalClient::delete).
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum LastDelete {
    /// There was none, or the user has asked for a fresh one.
    NotStarted,
    /// The provider stopped before it could save an outcome.
    Interrupted,
    /// It answered [`Deleted::InProgress`].
    InProgress,
    /// It failed.
    Failed,
    /// It answered [`Deleted::Done`].
    Done,
}

/// What is known of an external resource.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Observation {
    /// It exists.
    Present(Presence),
    /// It does not exist. This is the only answer that leads to a create, or to a release.
    Absent(Evidence),
    /// It could not be told. During a deletion, the blocker becomes `status.deletion.blockedBy`.
    Unknown(Blocker),
}

/// What is known of a resource that exists.
#[derive(Clone, Default, PartialEq)]
pub struct Presence {
    pub(in crate::managed) is_outdated: bool,
    pub(in crate::managed) is_unavailable: bool,
    pub(in crate::managed) is_partial: bool,
    pub(in crate::managed) detail: Option<Box<Blocker>>,
    pub(in crate::managed) outputs: Option<Outputs>,
    pub(in crate::managed) connection_details: Details,
    pub(in crate::managed) inputs: Option<Reads>,
}

impl Presence {
    /// The resource matches its spec, and can be used.
    pub fn up_to_date() -> Self {
        Self::default()
    }

    /// The resource differs from its spec.
    pub fn outdated() -> Self {
        Self { is_outdated: true, ..Self::default() }
    }

    pub(crate) fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// The resource matches its spec as far as it can yet. The rest has to wait, so there is nothing to update.
    pub(crate) fn partial() -> Self {
        Self { is_partial: true, is_unavailable: true, ..Self::default() }
    }

    /// The resource cannot be used, so its object is not Ready.
    #[must_use]
    pub fn unavailable(self) -> Self {
        Self { is_unavailable: true, ..self }
    }

    /// Says why the resource is unavailable or, during a deletion, what is still there.
    #[must_use]
    pub fn because(self, detail: impl Into<String>) -> Self {
        self.held_by(Blocker::new(BlockReason::StillPresent, detail))
    }

    /// The same with findings and fixes, for the block of a deletion that leaves the resource present.
    #[must_use]
    pub(crate) fn held_by(self, blocker: Blocker) -> Self {
        Self { detail: Some(blocker.into()), ..self }
    }

    /// Values for `status.atProvider.outputs`.
    #[must_use]
    pub fn with_outputs(self, outputs: Map<String, Value>) -> Self {
        self.with_masked_outputs(outputs.clone(), Some(outputs))
    }

    /// Outputs in which secrets are hidden, and the true ones for referrers. Without those, referrers are refused.
    #[must_use]
    pub(crate) fn with_masked_outputs(self, shown: Map<String, Value>, unmasked: Option<Map<String, Value>>) -> Self {
        Self { outputs: Some(Outputs { shown, unmasked }), ..self }
    }

    /// Values to add to the connection Secret. Its other keys stay, so a password need be told only once.
    #[must_use]
    pub fn with_connection_details(self, values: BTreeMap<String, Vec<u8>>) -> Self {
        Self { connection_details: Details { values, are_all: false }, ..self }
    }

    /// All that the connection Secret is to hold. Its other keys are removed.
    #[must_use]
    pub fn with_all_connection_details(self, values: BTreeMap<String, Vec<u8>>) -> Self {
        Self { connection_details: Details { values, are_all: true }, ..self }
    }

    /// Says that `observe` would answer the same, and save nothing, until the object or one of these changes.
    #[must_use]
    pub(crate) fn depending_only_on(self, reads: Reads) -> Self {
        Self { inputs: Some(reads), ..self }
    }
}

impl std::fmt::Debug for Presence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Presence")
            .field("is_outdated", &self.is_outdated)
            .field("is_unavailable", &self.is_unavailable)
            .field("detail", &self.detail)
            .finish_non_exhaustive()
    }
}

/// How far a `delete` has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Deleted {
    /// Nothing is left to do but to observe.
    Done,
    /// Call again soon, in the same attempt. The text tells the user how far it has come.
    InProgress(String),
}

/// Why a create or an update that is due is not made now.
#[doc(hidden)]
#[derive(Debug)]
pub struct Hold {
    pub(crate) cause: HoldCause,
    /// What the user can do about it.
    pub(crate) advice: String,
    /// The answer stays the same until the object or one of these changes.
    pub(crate) reads: Reads,
}

#[derive(Debug, PartialEq)]
pub(crate) enum HoldCause {
    AwaitingApproval,
    /// These three have the error of the last try.
    BackingOff(String),
    GaveUp(String),
    Cancelled(String),
}
