//! What Crossplane would put in a cluster for a provider: its CRDs, its namespace and its rights.

use std::fmt::Debug;

use futures::future::{join_all, try_join_all};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, RoleRef, Subject};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
use kube::api::{GroupVersionKind, ObjectMeta, PostParams};
use kube::{Api, Client, Resource, ResourceExt, discovery};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::folder::PROVIDER_USER;
use super::{Error, NAMESPACE};

pub(super) async fn install(client: &Client, crds: &[Crd]) -> Result<(), Error> {
    create(client, &Namespace { metadata: named(NAMESPACE), ..Namespace::default() }).await?;
    create(client, &provider_role(crds)).await?;
    create(client, &provider_binding()).await?;
    try_join_all(crds.iter().map(|crd| create(client, crd))).await.map(drop)
}

/// Discovery lists a kind only once its CRD is Established.
pub(super) async fn are_served(client: &Client, crds: &[Crd]) -> bool {
    let mut kinds = Vec::new();
    for Crd { spec, .. } in crds {
        let versions = spec.versions.iter().filter(|version| version.served);
        kinds.extend(versions.map(|version| GroupVersionKind::gvk(&spec.group, &version.name, &spec.names.kind)));
    }
    join_all(kinds.iter().map(|kind| discovery::pinned_kind(client, kind))).await.iter().all(Result::is_ok)
}

/// Crossplane's grant, which notably lacks `delete` on the provider's own kinds, and `events.k8s.io`.
fn provider_role(crds: &[Crd]) -> ClusterRole {
    let mut rules = vec![
        rule(&["", "coordination.k8s.io"], &["secrets", "configmaps", "events", "leases"], &["*"]),
        rule(&["apiextensions.k8s.io"], &["customresourcedefinitions"], &["get", "list", "watch"]),
    ];
    for Crd { spec, .. } in crds {
        let resources = [&*spec.names.plural, &format!("{}/status", spec.names.plural)];
        rules.push(rule(&[&spec.group], &resources, &["get", "list", "watch", "create", "update", "patch"]));
        rules.push(rule(&[&spec.group], &["*/finalizers"], &["update"]));
    }
    ClusterRole { metadata: named(PROVIDER_USER), rules: Some(rules), ..ClusterRole::default() }
}

fn provider_binding() -> ClusterRoleBinding {
    ClusterRoleBinding {
        metadata: named(PROVIDER_USER),
        role_ref: RoleRef { kind: "ClusterRole".into(), name: PROVIDER_USER.into(), ..RoleRef::default() },
        subjects: Some(vec![Subject { kind: "User".into(), name: PROVIDER_USER.into(), ..Subject::default() }]),
    }
}

fn rule(groups: &[&str], resources: &[&str], verbs: &[&str]) -> PolicyRule {
    let owned = |words: &[&str]| words.iter().map(ToString::to_string).collect();
    PolicyRule {
        api_groups: Some(owned(groups)),
        resources: Some(owned(resources)),
        verbs: owned(verbs),
        ..PolicyRule::default()
    }
}

fn named(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.into()), ..ObjectMeta::default() }
}

async fn create<K>(client: &Client, object: &K) -> Result<(), Error>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Serialize,
{
    let created = Api::<K>::all(client.clone()).create(&PostParams::default(), object).await;
    created.map(drop).map_err(Error::cannot(format!("create {} {}", K::kind(&()), object.name_any())))
}
