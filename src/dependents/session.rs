//! What the reads and writes of one set have in common.

use super::account::{Account, concurrently};
use super::definitions::Definitions;
use super::ledger::Stage;
use super::marks::Marks;
use crate::managed::Object;

/// Who acts, and for which set.
pub(super) struct Session<'a> {
    pub own: &'a kube::Client,
    pub account: &'a Account,
    pub set: &'a Object,
    pub marks: &'a Marks,
    pub definitions: Definitions,
}

/// Makes the writes of one stage. Entries may share a target, so they take turns.
pub(super) async fn writes_of<F: Future>(stage: Stage, writes: Vec<F>) -> Vec<F::Output> {
    if stage != Stage::Entries {
        return concurrently(writes).await;
    }
    let mut answers = Vec::new();
    for write in writes {
        answers.push(write.await);
    }
    answers
}
