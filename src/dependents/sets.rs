//! What the provider reads in its own name: which other sets exist and what they have, and whether a namespace is ending.

use finale_apis::dependents::DependentSet;
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use kube::api::{ListParams, PartialObjectMeta};

use super::account::{Account, concurrently};
use super::entry::Claimant;
use super::peers::Peer;
use super::problem::{Cause, Problem};
use crate::k8s::{ApiError, Tolerant, api, check_name};
use crate::managed::Object;

/// The claimants that are known to be gone. One that cannot be read may well exist.
pub(super) async fn vanished(own: &kube::Client, claimants: Vec<Claimant>) -> Vec<Claimant> {
    let checks = claimants.into_iter().map(|set| async move { is_gone(own, &set).await.then_some(set) }).collect();
    concurrently(checks).await.into_iter().flatten().collect()
}

/// A namesake with another UID is the same set, restored from a backup.
async fn is_gone(own: &kube::Client, set: &Claimant) -> bool {
    let sets = super::kind().api(own, Some(&set.namespace));
    check_name("namespace", &set.namespace).and(check_name("set", &set.name)).is_ok()
        && matches!(api::optional("read a set", sets.get_metadata(&set.name)).await, Ok(None))
}

/// The UID, and the namespace and name, of every set. Marks may have keys that only their own set knows.
pub(super) async fn all(own: &kube::Client) -> Result<Vec<(String, String)>, Problem> {
    let sets = Api::<Tolerant<PartialObjectMeta<DependentSet>>>::all(own.clone());
    let all = api::list("list the other sets", &sets, ListParams::default(), |Tolerant(set)| {
        Some((set.metadata.uid?, format!("{}/{}", set.metadata.namespace?, set.metadata.name?)))
    });
    Ok(all.await?)
}

/// Every set, of any shard or instance. An instance that watches one namespace has to ask as the account.
pub(super) async fn peers(own: &kube::Client, account: &Account) -> Result<Vec<Peer>, Problem> {
    let kind = super::kind();
    let peer = |Tolerant(raw)| Some(Peer::of(&Object::new(&kind, raw)));
    let what = format!("{kind} in all namespaces");
    let listed = api::list(&format!("list {what}"), &kind.api_as(own, None), ListParams::default(), peer).await;
    match listed.map_err(Problem::from) {
        Err(problem) if problem.cause == Cause::Forbidden => {
            let collection = format!("/apis/{}/{}", kind.resource.api_version, kind.resource.plural);
            account.list(&what, &collection, None, peer).await
        }
        listed => listed,
    }
}

/// A namespace that cannot be read counts as staying, so that what lies in it has to be seen to go.
pub(super) async fn is_terminating(own: &kube::Client, namespace: &str) -> bool {
    let answer = read_namespace(own, namespace).await;
    answer.is_ok_and(|namespace| namespace.is_some_and(|it| it.metadata.deletion_timestamp.is_some()))
}

/// Whether a namespace is known to be gone, or going, and so can have no RoleBinding.
pub(super) async fn is_past_granting(own: &kube::Client, namespace: &str) -> bool {
    let answer = read_namespace(own, namespace).await;
    answer.is_ok_and(|namespace| namespace.is_none_or(|it| it.metadata.deletion_timestamp.is_some()))
}

async fn read_namespace(own: &kube::Client, name: &str) -> Result<Option<PartialObjectMeta<Namespace>>, ApiError> {
    api::optional("read a namespace", Api::<Namespace>::all(own.clone()).get_metadata(name)).await
}
