//! The client of DependentSet. It knows nothing of finalizers.
//!
//! A set's *ledger*, in its status, has a *row* for each object or entry that it may have made. Rows are applied and
//! deleted in *stages*: wave by wave, and the entries after all waves.
//!
//! An apply (`client::sync`): `desired` resolves the spec, and `diff` compares that with the cluster. `apply` checks
//! the account's rights and then, for each stage, saves its rows and writes them. `prune` removes the stale rows.
//! A wave that `wait` finds unready is a *gate*: the apply ends there, and a later one goes on.
//!
//! A deletion (`client::delete`): `prune` takes the stages in reverse. It reads each row, deletes what
//! `Ownership::is_ours_to_delete` allows, and drops the rows once they read as gone. With none left, the set is absent.
//!
//! A handover: an *heir* is a live set that would adopt a row. `prune` *offers* it the object, and waits. The heir
//! saves a row of its own, and then takes the object in `apply::inherit`. So it is always in its owner's ledger.

// Each of these imports only those above it.
mod model;

mod cluster;

mod desired;
mod diff;
mod prune;

mod replace;
mod wait;

mod write;

mod apply;

mod client;

use async_trait::async_trait;
use finale_apis::ManagementAction;
use finale_apis::dependents::DependentSet;
use kube::CustomResourceExt;

use self::client::Client;
use crate::error::Error;
use crate::k8s::Kind;
use crate::managed::{Connector, ExternalClient, Journal, Object};

pub(crate) fn kind() -> Kind {
    Kind::plain(DependentSet::api_resource(), true)
}

#[derive(Clone)]
pub(crate) struct DependentsConnector {
    /// For what the provider reads in its own name: accounts, namespaces, CRDs and other sets.
    pub provider: kube::Client,
    /// For requests in an account's name. It must neither impersonate by itself, nor repeat a request unasked.
    pub bare: kube::Client,
}

#[async_trait]
impl Connector for DependentsConnector {
    async fn connect(&self, object: &Object, journal: &Journal) -> Result<Box<dyn ExternalClient>, Error> {
        let mut client = Client::new(self.clone(), object, journal.ledger()?)?;
        client.follow_spec(journal);
        client.other_sets.unsettled.clone_from(&journal.unsettled);
        Ok(Box::new(client))
    }

    fn can_be_suspended(&self) -> bool {
        true
    }

    fn needs_values_to_delete(&self, object: &Object) -> bool {
        Client::new(self.clone(), object, None).map_or(true, |client| client.needs_values_to_delete())
    }

    async fn disown(&self, object: &Object) -> Result<(), Error> {
        if !object.may(ManagementAction::Update) {
            return Ok(());
        }
        Ok(Client::new(self.clone(), object, None)?.disown().await?)
    }
}
