//! What Crossplane would put in a cluster for a provider: its CRDs, its namespace and its rights.

use futures::future::{join_all, try_join_all};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
use kube::api::GroupVersionKind;
use kube::{Client, Resource, discovery};
use serde_json::{Value, json};

use super::folder::PROVIDER_USER;
use super::{Error, NAMESPACE};

pub(super) async fn install(client: &Client, crds: &[Crd]) -> Result<(), Error> {
    let metadata = json!({"name": PROVIDER_USER});
    let binding = json!({
        "metadata": metadata,
        "roleRef": {"kind": "ClusterRole", "name": PROVIDER_USER},
        "subjects": [{"kind": "User", "name": PROVIDER_USER}],
    });
    create::<Namespace>(client, json!({"metadata": {"name": NAMESPACE}})).await?;
    create::<ClusterRole>(client, json!({"metadata": metadata, "rules": provider_rules(crds)})).await?;
    create::<ClusterRoleBinding>(client, binding).await?;
    try_join_all(crds.iter().map(|crd| create::<Crd>(client, json!(crd)))).await.map(drop)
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
fn provider_rules(crds: &[Crd]) -> Vec<Value> {
    let mut rules = vec![
        rule(&["", "coordination.k8s.io"], &["secrets", "configmaps", "events", "leases"], &["*"]),
        rule(&["apiextensions.k8s.io"], &["customresourcedefinitions"], &["get", "list", "watch"]),
    ];
    for Crd { spec, .. } in crds {
        let resources = [&*spec.names.plural, &format!("{}/status", spec.names.plural)];
        rules.push(rule(&[&spec.group], &resources, &["get", "list", "watch", "create", "update", "patch"]));
        rules.push(rule(&[&spec.group], &["*/finalizers"], &["update"]));
    }
    rules
}

fn rule(groups: &[&str], resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": groups, "resources": resources, "verbs": verbs})
}

async fn create<K: Resource<DynamicType = ()>>(client: &Client, object: Value) -> Result<(), Error> {
    let action = format!("create {} {}", K::kind(&()), object["metadata"]["name"]);
    let request = http::Request::post(K::url_path(&(), None)).body(object.to_string().into_bytes());
    client.request_text(request.map_err(Error::cannot(&action))?).await.map(drop).map_err(Error::cannot(&action))
}
