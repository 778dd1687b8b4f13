//! One thing that stands against a proof of absence, and its narrowest fix.

use finale_apis::BlockReason;

use crate::ansible::run::{Flag, Task, TaskResult};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Problem {
    /// In the absent-check.
    WouldChange,
    BlindRemoval,
    RemovalFails,
    /// In the present-check.
    StillThere,
    /// The task would change or fails, but its module saw its thing.
    FoundAgain,
    NotChecked,
    AimedElsewhere,
    BlindCreation,
    CreationFails,
    /// Of the checks as a whole.
    NothingWouldChange,
    NoEvidence,
}

#[derive(Clone, Debug)]
pub(super) struct Objection<'a> {
    pub problem: Problem,
    pub task: Option<&'a Task>,
    pub host: &'a str,
    /// What Ansible said.
    pub message: &'a str,
}

impl<'a> Objection<'a> {
    pub fn of(problem: Problem, result: &'a TaskResult) -> Self {
        Self { problem, task: Some(&result.task), host: &result.host, message: &result.message }
    }

    pub fn general(problem: Problem) -> Self {
        Self { problem, task: None, host: "", message: "" }
    }

    pub fn no_evidence() -> Self {
        Self::general(Problem::NoEvidence)
    }

    pub fn reason(&self) -> BlockReason {
        match self.problem {
            Problem::WouldChange => BlockReason::StillPresent,
            Problem::StillThere | Problem::FoundAgain => BlockReason::Leftover,
            Problem::RemovalFails | Problem::CreationFails => BlockReason::ObserveFailed,
            _ => BlockReason::Unobservable,
        }
    }

    /// A removal with work to do is proof that something is there. No fix may hide it.
    pub fn is_proof_of_presence(&self) -> bool {
        self.problem == Problem::WouldChange && self.is(Flag::Removal)
    }

    fn is(&self, flag: Flag) -> bool {
        self.task.is_some_and(|task| task.is(flag))
    }

    pub fn cause(&self) -> &'static str {
        match self.problem {
            Problem::WouldChange => "would still change something in another teardown",
            Problem::BlindRemoval => "has no check mode, so a check cannot tell whether it has work left",
            Problem::RemovalFails => "fails in the check of the teardown",
            Problem::StillThere | Problem::FoundAgain => "made something that is still there",
            Problem::NotChecked => "changed something in an apply, but a check of the apply does not run it now",
            Problem::AimedElsewhere => "now names something other than what it made",
            Problem::BlindCreation => "has no check mode, so a check cannot tell whether its work is gone",
            Problem::CreationFails => "fails in the check of the apply, and what it made may still be there",
            Problem::NothingWouldChange => {
                "the history is unknown, and a check of the apply would create nothing again"
            }
            Problem::NoEvidence => "the teardown changed nothing, and none of its tasks found a thing already removed",
        }
    }

    pub fn fix(&self) -> &'static str {
        let is_command = self.is(Flag::Opaque) && self.task.is_some_and(Task::takes_files);
        match self.problem {
            Problem::BlindRemoval | Problem::BlindCreation if self.is(Flag::Quiet) => {
                "If it only reads, give it `check_mode: false`"
            }
            Problem::BlindRemoval if is_command => "Give it `removes: PATH`, or a `when` that tests a probe",
            Problem::BlindCreation if is_command => {
                "Give it `creates: PATH`, or a `when` that tests the same probe as its removal; \
                 if it only reads, `changed_when: false`"
            }
            Problem::BlindRemoval | Problem::BlindCreation if self.task.is_some_and(|task| task.is_like("raw")) => {
                "Give it and its counterpart a `when` that tests one probe, such as a command that lists what exists; \
                 if it only reads, `changed_when: false`"
            }
            Problem::BlindRemoval | Problem::BlindCreation => {
                "Give it and its counterpart a `when` that tests one probe, such as a GET or a `stat`"
            }
            Problem::WouldChange if self.is_proof_of_presence() => "Find out why the removal does not last",
            Problem::WouldChange => "If it only belongs in an apply, give it `when: state == 'present'`",
            Problem::AimedElsewhere => "Undo the edit, so that the teardown aims at what was applied",
            Problem::RemovalFails => "Make it succeed when there is nothing to remove",
            Problem::StillThere | Problem::FoundAgain | Problem::NotChecked | Problem::CreationFails => {
                "Have the teardown remove what it made or, if that is gone or meant to stay, ignore the task"
            }
            Problem::NothingWouldChange | Problem::NoEvidence => {
                "Check that the teardown's plays match a host, and that its removals run when the state is absent"
            }
        }
    }
}
