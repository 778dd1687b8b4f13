//! An apply that was cut short. What it had finished is on record, and the next apply can account for the rest.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::ansible::run::{Flag, Outcome, Run, Standing, TaskResult};
use crate::text;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Interruption {
    /// The digest of its inputs, if nothing else makes the history unknown.
    pub inputs: Option<String>,
    finished: BTreeSet<String>,
}

impl Interruption {
    pub fn note(&mut self, run: &Run) {
        for result in run.results.iter().filter(|result| result.has_succeeded()) {
            self.finished.extend([mark(result, result.task.arguments.as_ref()), mark(result, None)]);
        }
    }

    pub fn has_finished(&self, result: &TaskResult) -> bool {
        self.finished.contains(&mark(result, result.task.arguments.as_ref()))
    }

    /// Whether a complete apply of the same inputs leaves no task that may have done something unseen.
    pub fn is_explained_by(&self, run: &Run) -> bool {
        let set = run.results.iter().flat_map(|result| &result.sets).map(String::as_str);
        let observed: HashSet<_> = set.chain(["ansible_facts", "ansible_local"]).collect();
        run.results.iter().all(|result| {
            let task = &result.task;
            let is_harmless = (task.is(Flag::Reading) && !task.kind.starts_with("include"))
                || task.is(Flag::Quiet)
                || task.is_incidental()
                || task.only_removes();
            self.has_finished(result)
                || is_harmless
                || match result.outcome {
                    Outcome::Changed | Outcome::Failed => true,
                    Outcome::Ok => {
                        task.is(Flag::Reading)
                            || result.claims.iter().any(|claim| claim.standing == Standing::Requested)
                    }
                    // It may be skipped just because it has run.
                    Outcome::Skipped => !result.reads.iter().any(|name| observed.contains(name.as_str())),
                    Outcome::Blind | Outcome::Unreachable => false,
                }
        })
    }
}

fn mark(result: &TaskResult, arguments: Option<&String>) -> String {
    text::digest(&(&result.host, result.task.id(), arguments))[..12].into()
}
