//! The steps into which a reconcile is cut, and what can go wrong at each.

use super::{Luck, Venue};
use crate::managed::reconcile::deletion::model::audit::Standing;
use crate::managed::reconcile::deletion::model::pod::Ending;
use crate::managed::reconcile::deletion::model::server::RunId;
use crate::managed::reconcile::deletion::step::Removal;

/// What a reconcile does next.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum At {
    SaveRecord,
    AddFinalizer,
    ReadBeforeApplying,
    SaveLedger,
    Apply,
    Observe,
    SaveAttempt,
    ReadBeforeResuming,
    Delete(Standing),
    Job(Call, RunId, Stage),
    /// Saves what `delete` answered.
    LandResult,
    LandEvidence,
    /// Saves a block, or the conditions after an apply.
    LandLast,
    Remove(Removal, Option<Removal>),
    End,
}

impl At {
    /// What can go wrong at this step.
    pub fn mishaps(self, venue: Venue) -> &'static [Luck] {
        match self {
            // The rest can go wrong in the pod.
            Self::Delete(_) if venue == Venue::Jobs => &[Luck::NoAnswer],
            Self::Delete(_) => &[Luck::NoAnswer, Luck::Failure, Luck::InProgress, Luck::NoEffect],
            Self::Observe => &[Luck::Failure],
            Self::Job(_, _, stage) => stage.mishaps(),
            // A read that fails ends the reconcile, as a handover does.
            Self::ReadBeforeApplying | Self::ReadBeforeResuming | Self::Apply | Self::End => &[],
            _ => &[Luck::NoAnswer],
        }
    }

    pub fn run(self) -> Option<RunId> {
        if let Self::Job(_, id, _) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Call {
    ObserveToSync,
    Apply,
    ObserveToDelete,
    Delete,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Stage {
    SaveRun,
    Start,
    /// Waits for the run that this call has started.
    Await,
    /// Attaches to a run that was in the record.
    Follow,
    SaveCutOff,
    /// The same write clears the saved run.
    SaveResults(Ending),
}

impl Stage {
    pub fn mishaps(self) -> &'static [Luck] {
        match self {
            Self::SaveRun | Self::SaveCutOff | Self::SaveResults(_) => &[Luck::NoAnswer],
            // The connection breaks.
            Self::Await | Self::Follow => &[Luck::Failure],
            Self::Start => &[],
        }
    }
}
