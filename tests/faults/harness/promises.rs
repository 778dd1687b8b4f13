//! The promises, and a referee that holds what happens against them, fact by fact. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use finale_apis::{DeleteOutcome, Phase};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    /// No finalizer goes while the thing exists, unless it is retained. Nor is a saved ledger lost, which would leak.
    NoLeak,
    /// No apply begins once the deletion was asked for, or acts once a teardown has begun. Nor does a pod obey a start
    /// after it has said that the run never began.
    NoLateApply,
    /// No `delete` is repeated without a cause that the status or the Lease shows.
    NoIdleRepeat,
    /// Nothing foreign or retained is deleted or changed.
    NothingForeign,
    /// A parent is not torn down before its child is gone.
    ChildFirst,
    /// Once faults stop, everything finishes and no record, chunk, Job or pod is left.
    Finishes,
    /// In Jobs, no run of an object begins before its last one has ended.
    OneAtATime,
    /// In Jobs, no apply or teardown is made again. In a trial each succeeds, and no pod is lost.
    NoRerun,
}

pub const PROMISES: [Promise; 8] = [
    Promise::NoLeak,
    Promise::NoLateApply,
    Promise::NoIdleRepeat,
    Promise::NothingForeign,
    Promise::ChildFirst,
    Promise::Finishes,
    Promise::OneAtATime,
    Promise::NoRerun,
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
    RunsInJobs,
    /// The user deleted the object.
    Doomed,
    Applied,
    /// A teardown acted on this part. Only a DependentSet has more than one.
    Deleted(String),
    /// A run in a Job has done its last task.
    Ended {
        is_apply: bool,
    },
    /// A pod has obeyed a start that came too late.
    StartedLate,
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
    jobs: Option<RunsInJobs>,
}

#[derive(Default)]
struct RunsInJobs {
    begun: BTreeSet<&'static str>,
    at_work: Option<&'static str>,
}

impl RunsInJobs {
    fn judge(&mut self, fact: &Fact) -> Verdict {
        let run = match fact {
            Fact::Applied => "apply",
            Fact::Deleted(_) => "teardown",
            Fact::Ended { is_apply } => {
                self.at_work = None;
                let is_late = *is_apply && self.begun.contains("teardown");
                return Promise::NoLateApply.requires(!is_late, "the apply went on after the teardown began");
            }
            _ => return Ok(()),
        };
        let other = self.at_work.replace(run);
        Promise::NoRerun.requires(self.begun.insert(run), format!("the {run} began again"))?;
        let Some(other) = other else { return Ok(()) };
        Err(Broken(Promise::OneAtATime, format!("the {run} began before the {other} had ended")))
    }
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
        life.jobs.as_mut().map_or(Ok(()), |jobs| jobs.judge(&fact))?;
        match fact {
            Fact::RunsInJobs => life.jobs = Some(RunsInJobs::default()),
            Fact::Ended { .. } => {}
            Fact::StartedLate => return Err(Broken(Promise::NoLateApply, "a pod obeyed a late start".into())),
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
