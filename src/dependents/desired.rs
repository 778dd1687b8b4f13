//! What a set should have: its spec, checked against its account and the kinds that the cluster serves.

use finale_apis::dependents::{Owner, Parameters};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::cluster::access::AccessReviews;
use super::cluster::{Context, Discovery};
use super::model::{Content, Desired, SetError, row, spec, validate};
use crate::managed::ReferenceValue;

/// The objects and entries in the order of their stages, each with a namespace exactly if its kind has one.
pub(super) async fn resolve(
    context: &Context,
    parameters: &Parameters,
    values: &[ReferenceValue],
) -> Result<Vec<Desired>, SetError> {
    context.ownership.check()?;
    check_references(context, values).await?;
    let mut all = SetError::all(spec::read(parameters, &context.ownership, values))?;
    let crds: Vec<_> = all.iter().filter(|desired| row::is_crd(&desired.row.object)).collect();
    let mut scopes = Vec::new();
    for desired in &all {
        scopes.push(match context.account.discovery.find(&desired.row).await? {
            Some(served) if served.kind.resource.kind == desired.row.object.kind => Ok(served.kind.is_namespaced),
            _ => promised_scope(&crds, desired).map_err(|error| error.about(&desired.field)),
        });
    }
    for (desired, is_namespaced) in all.iter_mut().zip(SetError::all(scopes)?) {
        desired.row.object.namespace.take_if(|_| !is_namespaced);
    }
    validate::spec(&context.set, &all)?;
    all.sort_by_key(Desired::stage);
    Ok(all)
}

/// The provider resolves references with its own rights. A set gets only the values that its account could read.
async fn check_references(context: &Context, values: &[ReferenceValue]) -> Result<(), SetError> {
    let (Context { account, set, .. }, mut reviews) = (context, AccessReviews::default());
    for (position, reference) in set.references().iter().enumerate().filter(|(_, it)| it.r#as.is_some()) {
        let is_secret = values.iter().any(|value| value.is_secret && reference.r#as.as_ref() == Some(&value.name));
        let read = async {
            let row = row::referenced(set, reference).map_err(SetError::new)?;
            account.discovery.require(&row).await?;
            account.get_metadata(&row).await?;
            // Reading a Secret shows its value. Reading a run shows only the mask.
            let is_masked = is_secret && !row.object.kind.eq_ignore_ascii_case("Secret");
            if is_masked { check_unmasking(context, &mut reviews).await } else { Ok(()) }
        };
        read.await.map_err(|error| error.about(format!("spec.references[{position}]")))?;
    }
    Ok(())
}

async fn check_unmasking(context: &Context, reviews: &mut AccessReviews) -> Result<(), SetError> {
    let (account, home) = (&context.account, &context.ownership.set.namespace);
    let mut any_secret = row::new("v1", "Secret", home, "any").map_err(SetError::new)?;
    any_secret.object.name.clear();
    if reviews.allows(account, "get", &any_secret).await? {
        return Ok(());
    }
    Err(SetError::forbidden(format!(
        "its target masks this value, and {} is forbidden to get every Secret in {home}; \
         grant it get on secrets there, or refer to an output that holds no secret",
        account.title
    )))
}

/// Whether a kind that is not served will be namespaced, if a CRD of the set brings it in time.
fn promised_scope(crds: &[&Desired], desired: &Desired) -> Result<bool, SetError> {
    let promise = crds.iter().find_map(|crd| {
        let Content::Object { manifest, .. } = &crd.content else { return None };
        let definition = row::contains(&crd.row, &desired.row.object).then_some(&manifest["spec"])?;
        let mut versions = definition["versions"].as_array()?.iter();
        versions.any(|version| version["name"] == *desired.row.version).then(|| (crd, definition["scope"] != "Cluster"))
    });
    match promise {
        Some((crd, is_namespaced)) if crd.stage() < desired.stage() => Ok(is_namespaced),
        Some((crd, _)) => {
            Err(SetError::new(format!("its CRD, {}, is in a later wave; give that a lower one", crd.field)))
        }
        None => Err(Discovery::unserved(&desired.row)),
    }
}

/// The owner reference that the set itself should have.
pub(super) async fn owner_reference(context: &Context, owner: &Owner) -> Result<OwnerReference, SetError> {
    let home = &context.ownership.set.namespace;
    let mut row = row::new(&owner.api_version, &owner.kind, home, &owner.name).map_err(SetError::new)?;
    let kind = context.account.discovery.require(&row).await?.kind;
    row.object.namespace.take_if(|_| !kind.is_namespaced);
    let live = context.account.get_metadata(&row).await?.filter(|live| live.deletion_timestamp.is_none());
    let missing = format!("{} does not exist, or is being deleted; create it, or correct the name", row.object);
    Ok(OwnerReference {
        uid: live.and_then(|live| live.uid).ok_or_else(|| SetError::new(missing))?,
        api_version: owner.api_version.clone(),
        kind: kind.resource.kind,
        name: owner.name.clone(),
        block_owner_deletion: Some(true),
        controller: None,
    })
}
