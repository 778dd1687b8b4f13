//! Makes an undo, for a deletion or a prune.

use finale_apis::ansible::RunKind;

use super::Client;
use crate::ansible::inputs::Inputs;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::{Places, Run};
use crate::ansible::verdict;
use crate::error::Error;
use crate::managed::Journal;
use crate::managed::resource::Mark;
use crate::text;

pub(super) struct Undone {
    /// Why it has to be made again.
    pub failure: Option<String>,
    pub removed: Vec<(Places, Mark)>,
    /// For Events: what it has undone, and what stays.
    pub summary: (String, String),
}

impl Client {
    pub(super) async fn undo(
        &mut self,
        inputs: &Inputs,
        is_prune: bool,
        journal: &mut Journal,
    ) -> Result<Undone, Error> {
        let purpose = if is_prune { Purpose::Sync(RunKind::Undo) } else { Purpose::Deletion(RunKind::Undo) };
        let run = match verdict::undo(&self.spec, &self.state.history, is_prune).tried.is_empty() {
            true => Run::default(),
            false => self.run_numbered(purpose, Ok(inputs.clone()), self.undo_digest(is_prune), journal).await?,
        };
        Ok(self.take_in_undo(&run, is_prune, journal).await)
    }

    /// Results name their steps by position, so they say nothing once an edit has changed those.
    pub(super) async fn take_in_saved_undo(
        &mut self,
        as_of: &str,
        run: &Run,
        is_prune: bool,
        journal: &mut Journal,
    ) -> Option<Undone> {
        if as_of == self.undo_digest(is_prune) { Some(self.take_in_undo(run, is_prune, journal).await) } else { None }
    }

    fn undo_digest(&self, is_prune: bool) -> String {
        text::digest(&verdict::undo(&self.spec, &self.state.history, is_prune).steps().by_host())
    }

    async fn take_in_undo(&mut self, run: &Run, is_prune: bool, journal: &mut Journal) -> Undone {
        let history = &self.state.history;
        let undo = verdict::undo(&self.spec, history, is_prune);
        let (steps, footprint) = (undo.steps(), &history.footprint);
        let undone = Undone {
            failure: verdict::undo_failure(&steps, run),
            removed: footprint.taken_in(&steps, run),
            summary: undo.summary(&steps, run),
        };
        let outcomes = steps.outcomes(footprint, run);
        self.state.history.footprint.record_undo(outcomes, is_prune);
        self.state.accept_machines(run);
        if self.state.steering.under_way().is_some() {
            self.end_run(run, undone.failure.as_deref(), journal).await;
            if is_prune {
                self.heed_cancel(undone.failure.clone(), journal);
            }
        }
        undone
    }
}
