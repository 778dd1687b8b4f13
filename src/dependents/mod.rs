//! The client of DependentSet. It knows nothing of finalizers.
//!
//! `spec` and `plan` say what is wanted, `survey` compares that with the cluster, and `apply` makes it so.
//! `ledger` lists what may have been made, and `sweep` removes it. Every request goes through `account`.
//! What is ours, and what to write, are pure functions in `marks` and `entry`; what other sets hold is in `peers`.

mod account;
mod apply;
mod client;
mod definitions;
mod entry;
#[cfg(test)]
mod formats;
mod kinds;
mod ledger;
mod marks;
mod memory;
mod owner;
mod peers;
mod plan;
mod problem;
mod reader;
mod rights;
mod session;
mod sets;
mod spec;
mod survey;
mod sweep;
mod values;

use async_trait::async_trait;
use finale_apis::ManagementAction;
use finale_apis::dependents::DependentSet;

use self::client::Client;
use crate::error::Error;
use crate::k8s::Kind;
use crate::managed::{Connector, ExternalClient, Journal, Object};

pub(crate) fn kind() -> Kind {
    Kind::of::<DependentSet>()
}

#[derive(Clone)]
pub(crate) struct DependentsConnector {
    /// For what the provider reads in its own name: accounts, namespaces, CRDs and other sets.
    pub own: kube::Client,
    /// For requests in an account's name. It must neither impersonate by itself, nor repeat a request unasked.
    pub bare: kube::Client,
}

#[async_trait]
impl Connector for DependentsConnector {
    async fn connect(&self, object: &Object, journal: &Journal) -> Result<Box<dyn ExternalClient>, Error> {
        let mut client = Client::new(self.clone(), object, journal.ledger()?)?;
        client.heed_spec(journal);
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
