//! Observes and tears down a set that is being deleted.

use finale_apis::dependents::{Outcome, Row};
use finale_apis::{BlockReason, EvidenceKind};

use super::Client;
use crate::dependents::cluster::provider::{self, NamespacePhase};
use crate::dependents::desired;
use crate::dependents::model::{SetError, row, spec};
use crate::dependents::prune::{self, Progress};
use crate::managed::{Deleted, Evidence, Journal, LastDelete, Observation, Presence, ReferenceValue};
use crate::text;

impl Client {
    /// The ledger tells what to remove. But the spec decides `wave` and `retain`, so its rows must be known.
    pub fn needs_values_to_delete(&self) -> bool {
        let Self { set, spec, ownership, .. } = self;
        let names = set.references().iter().filter_map(|reference| reference.r#as.clone());
        // What tells one row from another refuses a secret.
        let stand_ins: Vec<_> = names.map(|name| ReferenceValue { name, value: "".into(), is_secret: true }).collect();
        !self.ledger.is_begun || spec::read(spec, ownership, &stand_ins).iter().any(Result::is_err)
    }

    /// The rows that a deletion has to see gone, and those that go with the set's own namespace.
    async fn rows_to_delete(&mut self, journal: &Journal) -> Result<(Vec<Row>, Vec<Row>), SetError> {
        // Of all that a restored set may have, the annotations will tell what is its own.
        if !self.ledger.is_begun && journal.history_is_unknown() {
            self.ledger.assume(&desired::resolve(&self.context(None).await?, &self.spec, journal.references()).await?);
            self.ledger.is_begun = true;
        }
        let (home, rows) = (&self.ownership.set.namespace, &self.ledger.rows);
        let is_at_home = |row: &Row| row.object.namespace.as_ref() == Some(home);
        let is_terminating = rows.values().any(is_at_home)
            && provider::namespace_phase(&self.clients.provider, home).await == NamespacePhase::Terminating;
        Ok(rows.values().cloned().partition(|row| !(is_terminating && is_at_home(row))))
    }

    pub(super) async fn observe_to_delete(
        &mut self,
        last: LastDelete,
        journal: &Journal,
    ) -> Result<Observation, SetError> {
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        let (rows, with_namespace) = self.rows_to_delete(journal).await?;
        if rows.is_empty() {
            return Ok(absent(self.ledger.outcome.as_ref(), &with_namespace));
        }
        let context = self.context(self.state.account.as_ref()).await?;
        Ok(match prune::check(&context, &mut self.ledger, &mut self.other_sets, rows).await {
            Progress::Done => absent(self.ledger.outcome.as_ref(), &with_namespace),
            Progress::Pending(summary) => Observation::Present(Presence::outdated().because(summary)),
            // What is terminating already is waited for within a teardown, not before one.
            Progress::Blocked(blocker)
                if last == LastDelete::NotStarted && blocker.reason == BlockReason::StillPresent =>
            {
                Observation::Present(Presence::outdated().because(blocker.message))
            }
            Progress::Blocked(blocker) => Observation::Unknown(blocker),
        })
    }

    pub(super) async fn tear_down(&mut self, journal: &mut Journal) -> Result<Deleted, SetError> {
        let (rows, _) = self.rows_to_delete(journal).await?;
        let context = self.context(self.state.account.as_ref()).await?;
        let left = prune::remove(&context, &mut self.ledger, &mut self.other_sets, rows, journal).await?;
        Ok(left.map_or(Deleted::Done, Deleted::InProgress))
    }
}

fn absent(outcome: Option<&Outcome>, with_namespace: &[Row]) -> Observation {
    let mut message = "no object in the ledger has this set's marks, and no entry its claim".to_owned();
    let mut kind = EvidenceKind::NotFound;
    if let Some(Outcome { handed_over: count @ 1.., named, others, .. }) = outcome {
        let unnamed = (*count as usize).checked_sub(named.len()).filter(|more| *more > 0);
        let more = unnamed.map(|more| format!(" and {more} more")).unwrap_or_default();
        message += &format!(". Handed over: {}{more}", named.join(", "));
        if *others == 0 && with_namespace.is_empty() {
            kind = EvidenceKind::HandedOver;
        }
    }
    if !with_namespace.is_empty() {
        let left = text::enumerate(with_namespace.iter().map(row::describe), 10);
        message += &format!(". Left to the controller of the terminating namespace: {left}");
    }
    Observation::Absent(Evidence::new(kind, message))
}
