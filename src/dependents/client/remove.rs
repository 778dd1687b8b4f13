//! Observes and tears down a set that is being deleted.

use finale_apis::BlockReason;
use finale_apis::dependents::Row;

use super::{Client, Given};
use crate::dependents::problem::Problem;
use crate::dependents::sweep::{self, Left};
use crate::dependents::{ledger, sets, spec};
use crate::managed::{Deleted, Evidence, Journal, LastDelete, Observation, Presence, ReferenceValue};
use crate::text;

impl Client {
    /// The ledger tells what to remove. But the spec has the last word on `wave` and `retain`, so its rows must be known.
    pub fn needs_values_to_delete(&self) -> bool {
        let Given { set, spec, marks, .. } = &self.given;
        let names = set.references().iter().filter_map(|reference| reference.r#as.clone());
        // What tells one row from another refuses a secret.
        let stand_ins: Vec<_> = names.map(|name| ReferenceValue { name, value: "".into(), is_secret: true }).collect();
        !self.ledger.is_begun || spec::read(spec, marks, &stand_ins).iter().any(Result::is_err)
    }

    /// The rows that a deletion has to see gone, and those that go with the set's own namespace.
    async fn doomed(&mut self, journal: &Journal) -> Result<(Vec<Row>, Vec<Row>), Problem> {
        // A set that was restored without its status may have all that its spec lists. The marks will tell.
        if !self.ledger.is_begun && journal.history_is_unknown() {
            let plan = self.given.plan(&self.given.account(None).await?, journal).await?;
            self.ledger.rows = plan.into_iter().map(|wanted| (ledger::id(&wanted.row), wanted.row)).collect();
            self.ledger.is_begun = true;
        }
        let Self { given, ledger, .. } = self;
        let home = &given.marks.set.namespace;
        let is_at_home = |row: &Row| row.object.namespace.as_ref() == Some(home);
        let is_ending = ledger.rows.values().any(is_at_home) && sets::is_terminating(&given.clients.own, home).await;
        Ok(ledger.rows.values().cloned().partition(|row| !(is_ending && is_at_home(row))))
    }

    pub(super) async fn observe_removed(
        &mut self,
        last: LastDelete,
        journal: &Journal,
    ) -> Result<Observation, Problem> {
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        let (rows, with_namespace) = self.doomed(journal).await?;
        let left = if rows.is_empty() {
            Left::Nothing
        } else {
            let account = self.given.account(self.memory.account.as_ref()).await?;
            sweep::observe(&self.given.session(&account, &self.memory), &mut self.ledger, &mut self.others, rows).await
        };
        Ok(match left {
            Left::Nothing => Observation::Absent(evidence(&with_namespace)),
            Left::Work(progress) => Observation::Present(Presence::outdated().because(progress)),
            // What is terminating already is waited for within a teardown, not before one.
            Left::Held(blocker) if last == LastDelete::NotStarted && blocker.reason == BlockReason::StillPresent => {
                Observation::Present(Presence::outdated().because(blocker.message))
            }
            Left::Held(blocker) => Observation::Unknown(blocker),
        })
    }

    pub(super) async fn remove(&mut self, journal: &mut Journal) -> Result<Deleted, Problem> {
        let (rows, _) = self.doomed(journal).await?;
        let account = self.given.account(self.memory.account.as_ref()).await?;
        let session = self.given.session(&account, &self.memory);
        let left = sweep::remove(&session, &mut self.ledger, &mut self.others, rows, journal).await?;
        Ok(left.map_or(Deleted::Done, Deleted::InProgress))
    }
}

fn evidence(with_namespace: &[Row]) -> Evidence {
    let mut message = "no object in the ledger has this set's marks, and no entry its claim".to_owned();
    if !with_namespace.is_empty() {
        let left = text::enumerate(with_namespace.iter().map(ledger::describe), 10);
        message += &format!(". Left to the controller of the terminating namespace: {left}");
    }
    Evidence::new("NotFound", message)
}
