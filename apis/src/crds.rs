//! The CustomResourceDefinitions of every kind.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition as Column, CustomResourceDefinition as Crd, JSONSchemaProps,
};
use kube::CustomResourceExt;

use crate::ansible::{cluster, namespaced};
use crate::dependents::DependentSet;

/// The annotations that keep Flux, Argo CD and Helm from deleting an object.
#[doc(hidden)]
pub const NEVER_PRUNED: [(&str, &str); 3] = [
    ("helm.sh/resource-policy", "keep"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
];

/// Every CRD of Finale.
pub fn crds() -> Vec<Crd> {
    let task = || column("TASK", "string", ".status.atProvider.lastRun.currentTask");
    vec![
        managed::<cluster::AnsibleRun>(task()),
        config::<cluster::ProviderConfig>(),
        usage::<cluster::ProviderConfigUsage>(),
        managed::<namespaced::AnsibleRun>(task()),
        config::<namespaced::ProviderConfig>(),
        config::<namespaced::ClusterProviderConfig>(),
        usage::<namespaced::ProviderConfigUsage>(),
        managed::<DependentSet>(column("PROGRESS", "string", ".status.deletion.lastMessage")),
    ]
}

fn managed<K: CustomResourceExt>(activity: Column) -> Crd {
    let wide = |column| Column { priority: Some(1), ..column };
    finish::<K>(vec![
        column("READY", "string", ".status.conditions[?(@.type=='Ready')].status"),
        column("SYNCED", "string", ".status.conditions[?(@.type=='Synced')].status"),
        column("TEARDOWN", "string", ".status.conditions[?(@.type=='TeardownReady')].reason"),
        column("DELETION", "string", ".status.deletion.phase"),
        column("BLOCKED-BY", "string", ".status.deletion.blockedBy.reason"),
        wide(activity),
        wide(column("EXTERNAL-NAME", "string", r".metadata.annotations.crossplane\.io/external-name")),
    ])
}

fn config<K: CustomResourceExt>() -> Crd {
    finish::<K>(vec![column("USERS", "integer", ".status.users")])
}

/// The derive puts every field under `spec`, and a usage has none.
fn usage<K: CustomResourceExt>() -> Crd {
    let mut crd = finish::<K>(vec![
        column("CONFIG-NAME", "string", ".providerConfigRef.name"),
        column("RESOURCE-KIND", "string", ".resourceRef.kind"),
        column("RESOURCE-NAME", "string", ".resourceRef.name"),
    ]);
    let schemas = crd.spec.versions.iter_mut().filter_map(|v| v.schema.as_mut()?.open_api_v3_schema.as_mut());
    for root in schemas {
        let spec = root.properties.take().and_then(|mut fields| fields.remove("spec")).unwrap_or_default();
        *root = JSONSchemaProps { description: root.description.take(), ..spec };
    }
    crd
}

fn finish<K: CustomResourceExt>(mut columns: Vec<Column>) -> Crd {
    let mut crd = K::crd();
    // Deleting a CRD deletes every object of its kind.
    crd.metadata.annotations = Some(NEVER_PRUNED.map(|(key, value)| (key.into(), value.into())).into());
    // Crossplane v2 refuses an upgrade whose names differ in any way from those installed, such as provider-ansible's.
    let names = &mut crd.spec.names;
    names.list_kind = Some(format!("{}List", names.kind));
    names.categories.take_if(|categories| categories.is_empty());
    names.short_names.take_if(|short_names| short_names.is_empty());
    columns.push(column("AGE", "date", ".metadata.creationTimestamp"));
    for version in &mut crd.spec.versions {
        version.additional_printer_columns = Some(columns.clone());
    }
    crd
}

fn column(name: &str, r#type: &str, json_path: &str) -> Column {
    Column { name: name.into(), type_: r#type.into(), json_path: json_path.into(), ..Column::default() }
}
