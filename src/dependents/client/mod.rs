//! One reconcile of one DependentSet: what keeping and removing it have in common.

mod keep;
mod remove;

use async_trait::async_trait;
use finale_apis::dependents::{DependentSetSpec, Parameters};

use super::account::{self, Account};
use super::ledger::Ledger;
use super::marks::Marks;
use super::memory::Memory;
use super::problem::{Cause, Problem};
use super::session::Session;
use super::spec::{self, Wanted};
use super::survey::Finding;
use super::{DependentsConnector, plan, sweep};
use crate::error::Error;
use crate::managed::{Deleted, ExternalClient, Intent, Journal, Object, Observation, Presence};

/// What does not change during a reconcile.
struct Given {
    clients: DependentsConnector,
    set: Object,
    spec: Parameters,
    marks: Marks,
}

pub(super) struct Client {
    given: Given,
    memory: Memory,
    ledger: Ledger,
    others: sweep::Others,
    /// What the last observation found, for the apply that follows it.
    surveyed: Option<(Account, Vec<Wanted>, Vec<Finding>)>,
    /// The last `delete` was forbidden, which no read would show.
    refusal: Option<Problem>,
}

impl Given {
    fn session<'a>(&'a self, account: &'a Account, memory: &Memory) -> Session<'a> {
        let definitions = memory.definitions.clone();
        Session { own: &self.clients.own, account, set: &self.set, marks: &self.marks, definitions }
    }

    /// The spec's account or, if that cannot be used, the fallback.
    async fn account(&self, fallback: Option<&String>) -> Result<Account, Problem> {
        let (namespace, wanted) = (&self.marks.set.namespace, &self.spec.service_account_name);
        let name = match account::check_consent(&self.clients.own, namespace, wanted).await {
            Ok(()) => wanted,
            Err(problem) => fallback.ok_or(problem)?,
        };
        Ok(Account::new(self.clients.bare.clone(), &self.marks, name))
    }

    async fn plan(&self, account: &Account, journal: &Journal) -> Result<Vec<Wanted>, Problem> {
        self.marks.check()?;
        plan::check_references(account, &self.set, journal.references()).await?;
        plan::make(account, &self.set, self.read_spec(journal)).await
    }

    fn read_spec(&self, journal: &Journal) -> Vec<Result<Wanted, String>> {
        spec::read(&self.spec, &self.marks, journal.references())
    }
}

impl Client {
    pub fn new(clients: DependentsConnector, set: &Object, recorded: Option<Memory>) -> Result<Self, Error> {
        let spec = set.spec::<DependentSetSpec>()?.for_provider;
        let marks = Marks::of(set, &spec);
        let given = Given { clients, set: set.clone(), spec, marks };
        Ok(Self {
            given,
            memory: Memory::recall(recorded)?,
            ledger: Ledger::of(set)?,
            others: sweep::Others::default(),
            surveyed: None,
            refusal: None,
        })
    }

    pub async fn disown(self) -> Result<(), Problem> {
        if self.ledger.rows.is_empty() {
            return Ok(());
        }
        let account = self.given.account(None).await?;
        sweep::disown(&self.given.session(&account, &self.memory), self.ledger.rows.into_values().collect()).await
    }

    /// Takes the spec's waves and `retain`s into the ledger, whatever else is wrong with the spec.
    pub fn heed_spec(&mut self, journal: &Journal) {
        // A restore gives the owner a new UID too, so it is pinned again.
        self.memory.owner.take_if(|_| journal.ledger_is_restored());
        let read = self.given.read_spec(journal);
        let rows: Vec<_> = read.iter().flatten().map(|wanted| &wanted.row).collect();
        let deletion = self.given.set.status.deletion.as_ref();
        self.ledger.heed(&rows, deletion.is_some_and(|deletion| deletion.attempts > 0));
    }
}

#[async_trait]
impl ExternalClient for Client {
    async fn observe(&mut self, intent: &Intent, journal: &mut Journal) -> Result<Observation, Error> {
        let observed = match intent {
            Intent::Keep => self.observe_kept(journal).await,
            Intent::Remove(last) => self.observe_removed(*last, journal).await,
        };
        self.ledger.note(journal);
        Ok(observed.unwrap_or_else(|problem| Observation::Unknown(problem.blocker())))
    }

    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        self.update(journal).await
    }

    async fn update(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        let applied = self.apply(journal).await;
        self.ledger.note(journal);
        Ok(applied?)
    }

    async fn delete(&mut self, journal: &mut Journal) -> Result<Deleted, Error> {
        let removed = self.remove(journal).await;
        self.ledger.note(journal);
        self.refusal = removed.clone().err().filter(|problem| problem.cause == Cause::Forbidden);
        Ok(removed?)
    }
}
