//! The promises, and a referee that holds what happens against them, fact by fact. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use finale_apis::{DeleteOutcome, Phase};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    /// No finalizer goes while the thing exists, unless it is retained. Nor is a saved ledger lost, which would leak.
    NoLeak,
    /// No apply begins once the deletion was asked for.
    NoLateApply,
    /// No `delete` is repeated without a cause that the status or the Lease shows.
    NoIdleRepeat,
    /// Nothing foreign or retained is deleted or changed.
    NothingForeign,
    /// A parent is not torn down before its child is gone.
    ChildFirst,
    /// Once faults stop, everything finishes and no record or chunk is left.
    Finishes,
}

pub const PROMISES: [Promise; 6] = [
    Promise::NoLeak,
    Promise::NoLateApply,
    Promise::NoIdleRepeat,
    Promise::NothingForeign,
    Promise::ChildFirst,
    Promise::Finishes,
];

#[derive(Clone, Debug)]
pub struct Broken(pub Promise, pub String);

pub type Verdict<T = ()> = Result<T, Broken>;

impl Promise {
    pub fn requires(self, is_kept: bool, otherwise: impl Into<String>) -> Verdict {
        if is_kept { Ok(()) } else { Err(Broken(self, otherwise.into())) }
    }
}

/// Something that happened to one managed object.
#[derive(Debug)]
pub enum Fact {
    HasChild(String),
    Retained,
    /// The user deleted the object.
    Doomed,
    Applied,
    /// A teardown acted on this part. Only a DependentSet has more than one.
    Deleted(String),
    Saved {
        phase: Phase,
        outcome: Option<DeleteOutcome>,
        remains: bool,
    },
    Released {
        remains: bool,
    },
}

#[derive(Default)]
struct Life {
    child: Option<String>,
    is_retained: bool,
    is_doomed: bool,
    is_released: bool,
    phase: Option<Phase>,
    outcome: Option<DeleteOutcome>,
    /// The parts that were deleted since the last cause for a repeat.
    deleted: BTreeSet<String>,
}

#[derive(Default)]
pub struct Referee {
    lives: BTreeMap<String, Life>,
}

impl Referee {
    pub fn judge(&mut self, role: &str, fact: Fact) -> Verdict {
        let child = self.lives.get(role).and_then(|life| life.child.as_ref());
        let is_childless = child.is_none_or(|child| self.is_released(child));
        let life = self.lives.entry(role.into()).or_default();
        match fact {
            Fact::HasChild(child) => life.child = Some(child),
            Fact::Retained => life.is_retained = true,
            Fact::Doomed => life.is_doomed = true,
            Fact::Applied => Promise::NoLateApply.requires(!life.is_doomed, format!("{role} was applied"))?,
            Fact::Deleted(part) => {
                let is_wanted = life.is_doomed && !life.is_retained;
                Promise::NothingForeign.requires(is_wanted, format!("{role} was to be kept"))?;
                Promise::ChildFirst.requires(is_childless, format!("{role} was torn down"))?;
                let is_saved = life.phase == Some(Phase::Deleting);
                Promise::NoIdleRepeat.requires(is_saved, format!("{part} was deleted in no saved attempt"))?;
                let has_cause = life.deleted.insert(part.clone()) || life.outcome == Some(DeleteOutcome::InProgress);
                Promise::NoIdleRepeat.requires(has_cause, format!("{part} was deleted again"))?;
            }
            Fact::Saved { phase, outcome, remains } => {
                if outcome.is_some_and(|outcome| outcome != DeleteOutcome::Done || remains) {
                    life.deleted.clear();
                }
                (life.phase, life.outcome) = (Some(phase), outcome);
            }
            Fact::Released { remains } => {
                life.is_released = true;
                Promise::NoLeak.requires(!remains || life.is_retained, format!("{role} was released, and exists"))?;
            }
        }
        Ok(())
    }

    /// A crash or a lost Lease excuses the repeat of a `delete` whose outcome was not saved, and of no other.
    pub fn note_new_tenure(&mut self) {
        self.lives.values_mut().filter(|life| life.outcome.is_none()).for_each(|life| life.deleted.clear());
    }

    pub fn is_released(&self, role: &str) -> bool {
        self.lives.get(role).is_some_and(|life| life.is_released)
    }

    pub fn is_retained(&self, role: &str) -> bool {
        self.lives.get(role).is_some_and(|life| life.is_retained)
    }
}
