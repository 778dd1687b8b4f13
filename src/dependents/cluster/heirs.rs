//! Asks whether another set has a right to what it lists, and tells it when it can take that.

use finale_apis::dependents::{DependentSet, Row};
use finale_apis::names;
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::api::{Api, Patch, PatchParams};
use serde_json::json;

use super::Context;
use super::access::AccessReviews;
use super::account::AccountClient;
use super::provider::consents;
use crate::dependents::model::entry::Claimant;
use crate::dependents::model::heir::Heir;
use crate::dependents::model::{Cause, SetError};
use crate::k8s::{api, check_name};

/// Those of the rows that the heir's own account may take. Naming an object gives no right to it.
pub(crate) async fn allowed<'a>(context: &Context, heir: &Heir, rows: Vec<&'a Row>) -> Result<Vec<&'a Row>, SetError> {
    match ask(context, heir, rows).await {
        // The provider may not act as that account.
        Err(error) if error.cause == Cause::Forbidden => Ok(Vec::new()),
        // Its words may name an account of another namespace.
        Err(_) => Err(SetError::new(format!(
            "{} lists it, and the API server has not told whether that set may take it over; it is asked again",
            heir.ownership.set.as_seen_from(&context.ownership.set.namespace)
        ))),
        allowed => allowed,
    }
}

async fn ask<'a>(context: &Context, heir: &Heir, rows: Vec<&'a Row>) -> Result<Vec<&'a Row>, SetError> {
    if rows.is_empty() || check_name("ServiceAccount", &heir.account).is_err() {
        return Ok(Vec::new());
    }
    let accounts = Api::<ServiceAccount>::namespaced(context.provider.clone(), &heir.ownership.set.namespace);
    let live = api::optional("read an account", accounts.get_metadata(&heir.account)).await?;
    if !live.as_ref().is_some_and(consents) {
        return Ok(Vec::new());
    }
    let account = AccountClient::new(context.bare.clone(), &heir.ownership, &heir.account);
    let (mut reviews, mut allowed) = (AccessReviews::default(), Vec::new());
    for row in rows {
        let Some(served) = context.account.discovery.in_any_version(row).await? else { continue };
        let mut current = row.clone();
        current.version = served.kind.resource.version;
        match reviews.check(&account, heir.verbs_for(row).unwrap_or_default(), &current).await {
            Ok(()) => allowed.push(row),
            Err(error) if error.cause == Cause::Forbidden => {}
            Err(error) => return Err(error),
        }
    }
    Ok(allowed)
}

/// Cuts the heir's back-off short. If that fails, it only comes later.
pub(crate) async fn wake(context: &Context, heir: &Claimant) {
    let sets = Api::<DependentSet>::namespaced(context.provider.clone(), &heir.namespace);
    let token = uuid::Uuid::new_v4().to_string();
    let patch = Patch::Merge(json!({"metadata": {"annotations": {names::RECONCILE_REQUESTED_AT: token}}}));
    drop(api::request("wake a set", sets.patch_metadata(&heir.name, &PatchParams::default(), &patch)).await);
}
