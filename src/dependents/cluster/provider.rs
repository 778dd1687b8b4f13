//! What the provider reads in its own name, since an account seldom may: accounts, other sets, namespaces and CRDs.

use finale_apis::dependents::{DependentSet, IMPERSONATE, ObjectName};
use finale_apis::{Finding, Fix, Risk};
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
use kube::api::{Api, ApiResource, ListParams, PartialObjectMeta};
use kube::{Client, ResourceExt};

use super::Context;
use super::refusal::{GRANT, explain};
use crate::dependents::model::entry::Claimant;
use crate::dependents::model::{AllSets, SetError, crds};
use crate::k8s::{ApiError, Key, Tolerant, access, api, check_name};
use crate::managed::Object;

/// Whether it lets sets act as it.
pub(super) fn consents(account: &PartialObjectMeta<ServiceAccount>) -> bool {
    account.annotations().get(IMPERSONATE).is_some_and(|value| value == "true")
}

/// Fails unless the account exists and lets sets act as it.
pub(crate) async fn check_consent(provider: &Client, namespace: &str, name: &str) -> Result<(), SetError> {
    check_name("ServiceAccount", name).map_err(SetError::new)?;
    let accounts = Api::<ServiceAccount>::namespaced(provider.clone(), namespace);
    let title = format!("ServiceAccount {namespace}/{name}");
    match api::optional(format!("read {title}"), accounts.get_metadata(name)).await {
        Err(error) if error.is_forbidden() => Err(SetError::forbidden(format!("{error}. {GRANT}"))),
        Err(error) => Err(error.into()),
        Ok(None) => Err(SetError {
            fixes: vec![Fix::new(
                "Name an account that exists in spec.forProvider.serviceAccountName",
                Risk::None,
                None,
            )],
            ..SetError::new(format!("{title} does not exist; create it, or correct serviceAccountName"))
        }),
        Ok(Some(account)) if consents(&account) => Ok(()),
        Ok(Some(_)) => {
            let cause = format!("{title} does not let sets act as it. To allow that");
            let command =
                format!("kubectl annotate --overwrite -n {namespace} serviceaccount/{name} {IMPERSONATE}=true");
            let findings = vec![Finding::new(format!("{cause}, give it the annotation {IMPERSONATE}=true"))];
            Err(SetError { findings, ..SetError::forbidden(format!("{cause}: {command}")) })
        }
    }
}

/// A set that cannot be read may well exist. A namesake with another UID is the same set, restored from a backup.
pub(super) async fn is_gone(context: &Context, set: &Claimant) -> bool {
    let (provider, is_foreign) = (&context.provider, set.namespace != context.ownership.set.namespace);
    let sets = Api::<DependentSet>::namespaced(provider.clone(), &set.namespace);
    check_name("namespace", &set.namespace).and(check_name("set", &set.name)).is_ok()
        && !(is_foreign && is_kept_from_sets(context, "get", Some(&set.namespace)).await)
        && matches!(api::optional("read a set", sets.get_metadata(&set.name)).await, Ok(None))
}

/// An object's annotations may name its set under keys that only that set knows, so it is looked up by UID.
pub(crate) async fn all_sets(context: &Context, are_needed: bool) -> AllSets {
    if !are_needed {
        return Ok([].into());
    }
    if is_kept_from_sets(context, "list", None).await {
        return Err(SetError::forbidden("the provider is forbidden to list the sets of all namespaces"));
    }
    let sets = Api::<Tolerant<PartialObjectMeta<DependentSet>>>::all(context.provider.clone());
    let all = api::list("list the other sets", &sets, ListParams::default(), |Tolerant(set)| {
        Some((set.metadata.uid?, Claimant { namespace: set.metadata.namespace?, name: set.metadata.name? }))
    });
    Ok(all.await?.into_iter().collect())
}

/// Every set, of any shard or instance. An instance that watches one namespace has to ask as the account.
pub(crate) async fn other_sets<T>(context: &Context, keep: impl Fn(&Object) -> Option<T>) -> Result<Vec<T>, SetError> {
    if is_kept_from_sets(context, "list", None).await {
        return Ok(sets_in(&context.account.client, None, &keep).await.map_err(explain)?);
    }
    Ok(sets_in(&context.provider, None, &keep).await?)
}

/// As an instance that watches one namespace is, from those of the others.
async fn is_kept_from_sets(context: &Context, verb: &str, namespace: Option<&str>) -> bool {
    access::is_refused(&context.provider, &[verb], &crate::dependents::kind(), namespace, None).await
}

/// The sets of one namespace, or of all. Only what `keep` makes of each stays in memory.
pub(crate) async fn sets_in<T>(
    client: &Client,
    namespace: Option<&str>,
    keep: impl Fn(&Object) -> Option<T>,
) -> Result<Vec<T>, ApiError> {
    let kind = crate::dependents::kind();
    let action = format!("list {kind} in {}", namespace.unwrap_or("all namespaces"));
    let read = |Tolerant(raw)| keep(&Object::new(&kind, raw));
    api::list(&action, &kind.api_as(client, namespace), ListParams::default(), read).await
}

/// The same for just these.
pub(crate) async fn sets_at<T>(
    client: &Client,
    keys: &[Key],
    keep: impl Fn(&Object) -> Option<T>,
) -> Result<Vec<T>, ApiError> {
    let (kind, mut kept) = (crate::dependents::kind(), Vec::new());
    for key in keys {
        let found =
            api::optional("read another set", kind.api_as(client, key.namespace.as_deref()).get(&key.name)).await?;
        kept.extend(found.and_then(|Tolerant(raw)| keep(&Object::new(&kind, raw))));
    }
    Ok(kept)
}

#[derive(PartialEq)]
pub(crate) enum NamespacePhase {
    Active,
    Terminating,
    Gone,
}

/// A namespace that cannot be read counts as active, so that what lies in it has to be seen to go.
pub(crate) async fn namespace_phase(provider: &Client, name: &str) -> NamespacePhase {
    match api::optional("read a namespace", Api::<Namespace>::all(provider.clone()).get_metadata(name)).await {
        Ok(None) => NamespacePhase::Gone,
        Ok(Some(namespace)) if namespace.metadata.deletion_timestamp.is_some() => NamespacePhase::Terminating,
        _ => NamespacePhase::Active,
    }
}

/// The name of the CRD of an object's kind. Schemas are large, so only the CRDs of its group are read whole.
pub(crate) async fn crd_of(provider: &Client, object: &ObjectName) -> Result<Option<String>, SetError> {
    if !crds::can_have_a_crd(object) {
        return Ok(None);
    }
    let all = Api::<Tolerant<PartialObjectMeta<Crd>>>::all(provider.clone());
    let names = api::list("list CRDs", &all, ListParams::default(), |Tolerant(crd)| crd.metadata.name).await?;
    let whole = Api::<Tolerant>::all_with(provider.clone(), &ApiResource::erase::<Crd>(&()));
    let is_of_the_group = |name: &String| name.split_once('.').is_some_and(|(_, group)| group == object.group);
    for name in names.into_iter().filter(is_of_the_group) {
        let kind_of = |Tolerant(crd): Tolerant| crd.data["spec"]["names"]["kind"].as_str().map(String::from);
        let only_it = ListParams::default().fields(&format!("metadata.name={name}"));
        let kinds = api::list(&format!("read the CRD {name}"), &whole, only_it, kind_of).await?;
        if kinds.iter().any(|kind| kind.eq_ignore_ascii_case(&object.kind)) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
