//! Why a run is made. The same check serves a sync and a deletion, and must act differently in each.

use finale_apis::ansible::RunKind;
use serde::{Deserialize, Serialize};

/// The record stores it, so it is a format.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(super) enum Purpose {
    /// An apply, a look at whether one is due, or a prune. It uses the inputs as they are now.
    Sync(RunKind),
    /// The check that shows what an apply would do, for approval.
    Plan,
    /// A teardown, or a look at what is left. It uses the inputs as they were applied.
    Deletion(RunKind),
}

impl Purpose {
    pub fn kind(self) -> RunKind {
        match self {
            Self::Sync(kind) | Self::Deletion(kind) => kind,
            Self::Plan => RunKind::PresentCheck,
        }
    }

    pub fn is_deletion(self) -> bool {
        matches!(self, Self::Deletion(_))
    }

    /// Whether the playbook is told the state `absent`.
    pub fn wants_absence(self) -> bool {
        self.is_deletion() && self.kind() != RunKind::PresentCheck
    }

    /// Whether every poll makes such a run.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Sync(kind) if !matches!(kind, RunKind::Apply | RunKind::Undo))
    }
}
