//! `owner`: an owner reference on the set itself, pinned once by UID.

use finale_apis::dependents::Owner;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::account::Account;
use super::memory::Memory;
use super::problem::Problem;
use super::{plan, spec};
use crate::managed::Journal;

/// An owner is not looked at again, so that neither a successor of its name nor an orphaning deletion moves the set.
pub(super) fn is_pinned(wanted: Option<&Owner>, memory: &Memory) -> bool {
    memory.owner.as_ref().map(|(owner, _)| owner) == wanted
}

pub(super) async fn pin(
    account: &Account,
    namespace: &str,
    wanted: Option<&Owner>,
    memory: &mut Memory,
    journal: &mut Journal,
) -> Result<(), Problem> {
    let reference = match wanted {
        Some(owner) => Some(find(account, namespace, owner).await?),
        None => None,
    };
    let pinned = wanted.cloned().zip(reference.as_ref().map(|reference| reference.uid.clone()));
    journal.replace_owner(memory.owner.as_ref().map(|(_, uid)| uid.as_str()), reference).await?;
    memory.owner = pinned;
    Ok(())
}

async fn find(account: &Account, namespace: &str, owner: &Owner) -> Result<OwnerReference, Problem> {
    let mut row = spec::row(&owner.api_version, &owner.kind, namespace, &owner.name)?;
    let kind = plan::served(account, &row).await?;
    row.object.namespace.take_if(|_| !kind.is_namespaced);
    let live = account.get_metadata(&kind, &row.object).await?.filter(|live| live.deletion_timestamp.is_none());
    let missing = || format!("{} does not exist, or is being deleted; create it, or correct the name", row.object);
    Ok(OwnerReference {
        uid: live.and_then(|live| live.uid).ok_or_else(missing)?,
        api_version: owner.api_version.clone(),
        kind: kind.kind,
        name: owner.name.clone(),
        block_owner_deletion: Some(true),
        controller: None,
    })
}
