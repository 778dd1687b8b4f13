//! Asks the API server what an account may do, so that a set never makes what it could not delete.

use std::collections::HashMap;

use finale_apis::dependents::Row;
use k8s_openapi::api::authorization::v1::ResourceAttributes;

use super::account::AccountClient;
use super::refusal::explain;
use crate::dependents::model::{SetError, row};
use crate::k8s::access;

/// The answers so far, by verb, group, resource, namespace and name.
#[derive(Default)]
pub(crate) struct AccessReviews(HashMap<[String; 5], bool>);

impl AccessReviews {
    pub async fn check(&mut self, account: &AccountClient, verbs: &[&str], row: &Row) -> Result<(), SetError> {
        let mut lacking = Vec::new();
        for verb in verbs {
            if !self.allows(account, verb, row).await? {
                lacking.push(*verb);
            }
        }
        if lacking.is_empty() {
            return Ok(());
        }
        let resource = account.discovery.require(row).await?.kind.resource.plural;
        let (account, verbs, object) = (&account.title, lacking.join(", "), &row.object);
        Err(SetError::forbidden(format!("{account} is forbidden to {verbs} {object}; grant it that on {resource}")))
    }

    /// The widest question comes first, since its answer serves every object of the kind.
    pub async fn allows(&mut self, account: &AccountClient, verb: &str, row: &Row) -> Result<bool, SetError> {
        let (object, resource) = (&row.object, account.discovery.require(row).await?.kind.resource.plural);
        let namespace = object.namespace.as_deref().unwrap_or_default();
        // A request about a Namespace counts as one within it.
        let own = if row::is_namespace(object) { &object.name } else { namespace };
        for (namespace, name) in [("", ""), (namespace, ""), (own, object.name.as_str())] {
            let question = [verb, &object.group, &resource, namespace, name].map(String::from);
            if !self.0.contains_key(&question) {
                self.0.insert(question.clone(), ask(account, question.clone()).await?);
            }
            if self.0[&question] {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

async fn ask(account: &AccountClient, question: [String; 5]) -> Result<bool, SetError> {
    let [verb, group, resource, namespace, name] = question.map(Some);
    let request = ResourceAttributes { verb, group, resource, namespace, name, ..ResourceAttributes::default() };
    Ok(access::review(&account.client, &account.title, request).await.map_err(explain)?)
}
