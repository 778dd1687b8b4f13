//! One reconcile of one DependentSet: what syncing and deleting it have in common.

mod delete;
mod sync;

use std::sync::Arc;

use async_trait::async_trait;
use finale_apis::dependents::{DependentSetSpec, Parameters, Row};
use futures::future::BoxFuture;

use super::cluster::account::AccountClient;
use super::cluster::{Context, follow, provider};
use super::diff::Diff;
use super::model::{Cause, Desired, Health, Ledger, Ownership, SetError, State, spec};
use super::{DependentsConnector, prune};
use crate::error::Error;
use crate::managed::{Deleted, ExternalClient, Intent, Journal, Object, Observation, Presence, ReferenceValue};

pub(super) struct Client {
    clients: DependentsConnector,
    set: Arc<Object>,
    spec: Parameters,
    ownership: Ownership,
    state: State,
    ledger: Ledger,
    values: Vec<ReferenceValue>,
    pub other_sets: prune::OtherSets,
    /// What the last observation found, for the apply that follows it.
    observed: Option<(Context, Vec<Desired>, Vec<Diff>)>,
    /// The objects whose change should not wait for the next poll, as they were last seen.
    followed: Vec<(Row, Health)>,
    /// The last `delete` was forbidden, which no read would show.
    refusal: Option<SetError>,
}

impl Client {
    pub fn new(clients: DependentsConnector, set: &Object, recorded: Option<State>) -> Result<Self, Error> {
        let spec = set.spec::<DependentSetSpec>()?.for_provider;
        let (ownership, state, ledger) = (Ownership::of(set, &spec), State::or_new(recorded)?, Ledger::of(set)?);
        let (set, values, other_sets) = (Arc::new(set.clone()), Vec::new(), prune::OtherSets::default());
        let (observed, followed, refusal) = (None, Vec::new(), None);
        Ok(Self { clients, set, spec, ownership, state, ledger, values, other_sets, observed, followed, refusal })
    }

    /// Acts as the spec's account or, if that cannot be used, as the fallback.
    async fn context(&self, fallback: Option<&String>) -> Result<Context, SetError> {
        let (provider, ownership) = (self.clients.provider.clone(), self.ownership.clone());
        let name =
            match provider::check_consent(&provider, &ownership.set.namespace, &self.spec.service_account_name).await {
                Ok(()) => &self.spec.service_account_name,
                Err(error) => fallback.ok_or(error)?,
            };
        let (bare, state, values) = (self.clients.bare.clone(), self.state.clone(), self.values.clone());
        let account = AccountClient::new(bare.clone(), &ownership, name);
        Ok(Context { provider, bare, account, set: self.set.clone(), ownership, state, values })
    }

    pub async fn disown(self) -> Result<(), SetError> {
        if self.ledger.rows.is_empty() {
            return Ok(());
        }
        prune::disown(&self.context(None).await?, self.ledger.rows.into_values().collect()).await
    }

    /// Takes the spec's waves and `retain`s into the ledger, whatever else is wrong with the spec.
    pub fn follow_spec(&mut self, journal: &Journal) {
        // A restore gives the owner a new UID too, so it is pinned again.
        self.state.owner.take_if(|_| journal.ledger_is_restored());
        self.values = journal.references().to_vec();
        let read = spec::read(&self.spec, &self.ownership, &self.values);
        let rows: Vec<_> = read.iter().flatten().map(|desired| &desired.row).collect();
        self.ledger.follow_spec(&rows, self.set.status.deletion.as_ref().is_some_and(|deletion| deletion.attempts > 0));
    }
}

#[async_trait]
impl ExternalClient for Client {
    async fn observe(&mut self, intent: &Intent, journal: &mut Journal) -> Result<Observation, Error> {
        let observed = match intent {
            Intent::Keep => self.observe_to_sync(journal).await,
            Intent::Remove(last) => self.observe_to_delete(*last, journal).await,
        };
        self.ledger.set_status(journal);
        Ok(observed.unwrap_or_else(|error| Observation::Unknown(error.blocker())))
    }

    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        self.update(journal).await
    }

    async fn update(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        let applied = self.sync(journal).await;
        self.ledger.set_status(journal);
        Ok(applied?)
    }

    async fn delete(&mut self, journal: &mut Journal) -> Result<Deleted, Error> {
        let removed = self.tear_down(journal).await;
        self.ledger.set_status(journal);
        self.refusal = removed.clone().err().filter(|error| error.cause == Cause::Forbidden);
        Ok(removed?)
    }

    fn next_change(&mut self) -> Option<BoxFuture<'static, ()>> {
        let followed = Some(std::mem::take(&mut self.followed)).filter(|all| !all.is_empty())?;
        let account = AccountClient::new(self.clients.bare.clone(), &self.ownership, &self.spec.service_account_name);
        Some(Box::pin(follow::any_change(account, followed)))
    }
}
