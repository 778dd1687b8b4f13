//! Undoes what the spec no longer asks for, once an apply of that spec has succeeded.

use std::collections::HashSet;

use chrono::TimeDelta;
use finale_apis::EventReason;

use super::Client;
use super::sharing::deliver;
use crate::ansible::footprint::Holders;
use crate::ansible::inputs::Inputs;
use crate::ansible::run::Places;
use crate::ansible::sharing::Legacy;
use crate::ansible::state::Pruned;
use crate::ansible::verdict;
use crate::error::Error;
use crate::managed::Journal;
use crate::managed::resource::Mark;
use crate::text;

/// A host that has left the inventory is often switched off, and must not keep its object busy.
const RETRY_AFTER: TimeDelta = TimeDelta::minutes(10);

impl Client {
    pub(super) fn needs_pruning(&self) -> bool {
        let is_done =
            |last: &Pruned| last.as_of == self.instructions() && last.retry_at.is_none_or(|at| at > text::now());
        let has_stale_things = || {
            let undo = verdict::undo(&self.spec, &self.state.history, true);
            !undo.tried.is_empty() || !undo.declined.is_empty()
        };
        self.spec.prunes() && !self.state.pruned.as_ref().is_some_and(is_done) && has_stale_things()
    }

    pub(super) fn will_prune_again(&self) -> bool {
        self.spec.prunes() && self.state.pruned.as_ref().is_some_and(|last| last.retry_at.is_some())
    }

    fn instructions(&self) -> String {
        text::digest(&(self.spec.object.metadata.generation, self.spec.object.request()))
    }

    /// What it cannot do leaves the work that is asked for as good as it was, so that is only a warning.
    pub(super) async fn prune(&mut self, inputs: &Inputs, journal: &mut Journal) -> Result<(), Error> {
        let mut removed = Vec::new();
        let failure = self.prune_in_turn(inputs, &mut removed, journal).await.err();
        let failure = failure.filter(|_| !self.is_cancelled());
        let retry_at = failure.as_ref().map(|_| text::now() + RETRY_AFTER);
        self.state.pruned = (!self.is_cancelled()).then(|| Pruned { as_of: self.instructions(), retry_at });
        self.end_turn(removed, journal).await?;
        if let Some(failure) = failure {
            let message = format!(
                "{failure}. It is tried again every {} minutes. Name a host that is gone for good in teardown.skipHosts",
                RETRY_AFTER.num_minutes()
            );
            journal.warn(EventReason::NotPruned, &message).await;
        }
        Ok(())
    }

    async fn prune_in_turn(
        &mut self,
        inputs: &Inputs,
        removed: &mut Vec<(Places, Mark)>,
        journal: &mut Journal,
    ) -> Result<(), Error> {
        let stale = |client: &Self| {
            let undo = verdict::undo(&client.spec, &client.state.history, true);
            undo.tried
                .iter()
                .chain(undo.declined.iter().map(|(item, _)| item))
                .map(|item| item.id())
                .collect::<HashSet<_>>()
        };
        let going = stale(self);
        let stake = self.state.history.footprint.at_stake(|item| going.contains(&item.id()), false);
        let neighbours = self.take_turn(stake, journal).await?.map_err(|blocker| blocker.message)?;
        let (going, mut footprint) = (stale(self), self.state.history.footprint.clone());
        let bequests = footprint.hand_over(
            &Holders::new(&neighbours, &self.spec.object.key),
            |item| going.contains(&item.id()),
            false,
        );
        deliver(bequests.into_iter().map(|(heir, thing)| (heir, Legacy::Thing(thing))).collect(), journal).await?;
        let handed_over = verdict::handed_over(&footprint);
        footprint.forget_handed_over();
        self.state.history.footprint = footprint;

        let undone = self.undo(inputs, true, journal).await;
        // It may be free by the next prune.
        self.state.history.footprint.forget_uses();
        let undone = undone?;
        let (things, stays) = undone.summary;
        let done = [(!things.is_empty()).then(|| format!("undid {things}")), handed_over];
        if let done @ [_, ..] = &done.into_iter().flatten().collect::<Vec<_>>()[..] {
            journal.inform(EventReason::Pruned, &done.join("; ")).await;
        }
        if !stays.is_empty() {
            let message = format!("these stay on record: {stays}. Remove them yourself, or name them in teardown.keep");
            journal.warn(EventReason::NotPruned, &message).await;
        }
        *removed = undone.removed;
        undone.failure.map_or(Ok(()), |failure| Err(failure.into()))
    }
}
