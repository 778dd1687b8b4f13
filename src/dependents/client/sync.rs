//! Observes and applies a set that should exist.

use std::collections::BTreeSet;

use finale_apis::EvidenceKind;
use finale_apis::ManagementAction::{Create, Delete, Update};
use finale_apis::dependents::Row;

use super::Client;
use crate::dependents::cluster::Context;
use crate::dependents::diff::{self, Diff};
use crate::dependents::model::{Desired, SetError, row, validate};
use crate::dependents::prune::{self, Progress};
use crate::dependents::wait::{self, Gate};
use crate::dependents::{apply, desired};
use crate::k8s::api;
use crate::managed::{Evidence, Journal, Observation, Presence};
use crate::text;

impl Client {
    pub(super) async fn observe_to_sync(&mut self, journal: &mut Journal) -> Result<Observation, SetError> {
        if self.set.has_started() {
            self.ledger.begin_unless_lost(journal);
        }
        let mut context = self.context(None).await?;
        let all = desired::resolve(&context, &self.spec, journal.references()).await?;
        // A set that has made nothing yet saves them with its first apply.
        if self.learn_crds(&context, &all).await? && self.ledger.is_begun {
            journal.save_ledger(&self.state).await.map_err(SetError::new)?;
        }
        context.state.clone_from(&self.state);
        all.iter().for_each(|desired| self.ledger.set_offered_at(&desired.row, None));
        let diffs = diff::compare(&context, &mut self.ledger, &all, journal).await;
        let gate = wait::first_gate(&context, &self.ledger, (&all, &diffs)).await?;
        self.followed = wait::to_follow(&self.ledger, (&all, &diffs), gate.as_ref());
        let stale = self.stale(&all);
        let owes_an_offer = gate.is_some()
            && self.set.may(Update)
            && prune::owes_an_offer(&context, &mut self.ledger, &mut self.other_sets, &stale).await;
        let Self { set, spec, state, ledger, .. } = &*self;
        if !set.may(Create) && !set.may(Update) {
            return read_only(&all, &diffs, gate.as_ref());
        }
        let due: Vec<_> = all.iter().zip(&diffs).filter(|(it, diff)| is_due(it, diff, gate.as_ref())).collect();
        // Only an update can report a failure in the condition Synced.
        let has_failed = gate.as_ref().is_some_and(Gate::has_failed) && set.may(Update);
        let is_synced = due.is_empty()
            && (stale.is_empty() || (gate.is_some() && !owes_an_offer))
            && state.has_pinned(spec.owner.as_ref())
            && state.account.as_ref() == Some(&spec.service_account_name);
        let is_new = |diff: &Diff| matches!(diff, Diff::Missing | Diff::Offered(..) | Diff::WrongTtl(_));
        let may_only_create = !set.may(Update) && due.iter().any(|(_, diff)| is_new(diff));
        let observation = if is_synced && !has_failed {
            Observation::Present(applied_up_to(gate.as_ref()))
        } else if (ledger.rows.is_empty() || may_only_create) && set.may(Create) {
            Observation::Absent(Evidence::new(EvidenceKind::NotFound, "the set has yet to make what its spec lists"))
        } else if let Some(gate) = gate {
            Observation::Present(Presence::outdated().unavailable().because(gate.to_string()))
        } else if diffs.iter().all(Diff::is_ours) {
            Observation::Present(Presence::outdated())
        } else {
            Observation::Present(Presence::outdated().unavailable().because("some of what the spec lists is missing"))
        };
        self.observed = Some((context, all, diffs));
        Ok(observation)
    }

    pub(super) async fn sync(&mut self, journal: &mut Journal) -> Result<Presence, SetError> {
        let (context, all, mut diffs) =
            self.observed.take().ok_or_else(|| SetError::new("nothing was observed first"))?;
        let mut stale = self.stale(&all);
        self.ledger.begin_unless_lost(journal);
        // Before any write, so that it holds however far this apply gets.
        if !self.ledger.is_begun {
            self.ledger.assume(&all);
        }
        for (desired, diff) in all.iter().zip(&mut diffs).filter(|_| !self.set.may(Update)) {
            if matches!(diff, Diff::Outdated(_)) && self.ledger.rows.contains_key(&row::id(&desired.row)) {
                *diff = Diff::Unchanged;
            }
        }
        self.ledger.check_room(&self.spec, &all)?;
        if diffs.iter().any(|diff| matches!(diff, Diff::Offered(..))) {
            self.prepare_to_write(&context, journal).await?;
            apply::inherit(&context, &mut self.ledger, (&all, &mut diffs), journal).await?;
        }
        validate::pruning(&self.set, &all, &stale)?;
        let later = apply::preflight(&context, &all, &diffs).await?;
        self.prepare_to_write(&context, journal).await?;

        let Self { ledger, other_sets, .. } = self;
        let gate = apply::all(&context, ledger, (&all, &mut diffs), &later, journal).await?;
        self.followed = wait::to_follow(ledger, (&all, &diffs), gate.as_ref());
        if let Some(gate) = &gate {
            prune::only_offer(&context, ledger, other_sets, &stale, journal).await?;
            return if gate.has_failed() { Err(SetError::new(gate)) } else { Ok(applied_up_to(Some(gate))) };
        }
        // Last, so that a renamed object never leaves a gap.
        if prune::remove(&context, ledger, other_sets, stale.clone(), journal).await?.is_none() {
            return Ok(Presence::up_to_date());
        }
        stale.retain(|row| ledger.rows.contains_key(&row::id(row)));
        match prune::check(&context, ledger, other_sets, stale).await {
            Progress::Done => Ok(Presence::up_to_date()),
            Progress::Pending(summary) => Ok(Presence::outdated().unavailable().because(format!("pruning {summary}"))),
            Progress::Blocked(blocker) => {
                Err(SetError::new(format!("{}: pruning {}", blocker.reason, blocker.message)))
            }
        }
    }

    /// Saves what a deletion needs: the owner that starts it, and the account that it acts as.
    async fn prepare_to_write(&mut self, context: &Context, journal: &mut Journal) -> Result<(), SetError> {
        if !self.state.has_pinned(self.spec.owner.as_ref()) {
            self.pin_owner(context, journal).await.map_err(|error| error.about("owner"))?;
        }
        self.state.account = Some(self.spec.service_account_name.clone());
        journal.save_ledger(&self.state).await.map_err(SetError::new)
    }

    /// The rows that have left the spec. A set that may not delete retains them.
    fn stale(&self, all: &[Desired]) -> Vec<Row> {
        let desired: BTreeSet<_> = all.iter().map(|desired| row::id(&desired.row)).collect();
        let stale = self.ledger.rows.iter().filter(|(id, _)| !desired.contains(id));
        let mut stale: Vec<_> = stale.map(|(_, row)| row.clone()).collect();
        stale.iter_mut().for_each(|row| row.retain = row.retain.or((!self.set.may(Delete)).then_some(true)));
        stale
    }

    /// Notes which of the served kinds come from a CRD. Tells whether any was new.
    async fn learn_crds(&mut self, context: &Context, all: &[Desired]) -> Result<bool, SetError> {
        let mut has_learnt = false;
        for Desired { row, .. } in all {
            if self.state.crds.lacks(&row.object)
                && let Some(served) = context.account.discovery.find(row).await?
            {
                match api::crd(&context.provider, &served.kind.to_string()).await {
                    // Only a deletion that finds the kind unserved needs that right, and says so then.
                    Err(error) if error.is_forbidden() => break,
                    crd => self.state.crds.insert(&row.object, crd?.is_some()),
                }
                has_learnt = true;
            }
        }
        Ok(has_learnt)
    }

    /// Gives the set itself an owner reference, once, by UID.
    async fn pin_owner(&mut self, context: &Context, journal: &mut Journal) -> Result<(), SetError> {
        let reference = match &self.spec.owner {
            Some(owner) => Some(desired::owner_reference(context, owner).await?),
            None => None,
        };
        let pinned = self.spec.owner.clone().zip(reference.as_ref().map(|reference| reference.uid.clone()));
        let old = self.state.owner.as_ref().map(|(_, uid)| uid.as_str());
        journal.replace_owner(old, reference).await.map_err(SetError::new)?;
        self.state.owner = pinned;
        Ok(())
    }
}

/// A gate puts off neither a handover, for which another set waits, nor the news of a conflict.
fn is_due(desired: &Desired, diff: &Diff, gate: Option<&Gate>) -> bool {
    let is_urgent =
        matches!(diff, Diff::Offered(..)) || (matches!(diff, Diff::Foreign(_)) && desired.row.entry.is_none());
    is_urgent || (diff.is_work() && gate.is_none_or(|gate| gate.lets(desired)))
}

fn applied_up_to(gate: Option<&Gate>) -> Presence {
    gate.map_or_else(Presence::up_to_date, |gate| Presence::partial().because(gate.to_string()))
}

/// A set that may not write only tells whether all that it lists is there, whoever made it.
fn read_only(all: &[Desired], diffs: &[Diff], gate: Option<&Gate>) -> Result<Observation, SetError> {
    let failed = diffs.iter().filter(|diff| matches!(diff, Diff::Failed(_)));
    SetError::unless_none(failed.filter_map(Diff::error).cloned())?;
    let missing = all.iter().zip(diffs).filter(|(_, diff)| **diff == Diff::Missing);
    Ok(match text::enumerate(missing.map(|(desired, _)| row::describe(&desired.row)), 10) {
        missing if missing.is_empty() => Observation::Present(applied_up_to(gate)),
        missing => Observation::Absent(Evidence::new(EvidenceKind::NotFound, format!("missing: {missing}"))),
    })
}
