//! Finale's own kinds, read off its CRDs, so that a new kind needs no change to any command.

use std::sync::LazyLock;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionVersion,
};
use kube::api::{ApiResource, GroupVersionKind};

use crate::k8s::{self, split_version};

pub(super) static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let crds = finale_apis::crds();
    crds.iter().flat_map(|crd| crd.spec.versions.iter().map(|version| Kind::new(crd, version))).collect()
});

pub(super) struct Kind {
    plain: k8s::Kind,
    /// Its objects stand for an external resource, whose deletion is proven.
    pub(super) is_managed: bool,
    /// Objects that name no configuration use the one of this kind that is called `default`.
    pub(super) is_default_config: bool,
}

impl std::ops::Deref for Kind {
    type Target = k8s::Kind;

    fn deref(&self) -> &k8s::Kind {
        &self.plain
    }
}

impl Kind {
    fn new(
        CustomResourceDefinition { spec, .. }: &CustomResourceDefinition,
        version: &CustomResourceDefinitionVersion,
    ) -> Self {
        let gvk = GroupVersionKind::gvk(&spec.group, &version.name, &spec.names.kind);
        let resource = ApiResource::from_gvk_with_plural(&gvk, &spec.names.plural);
        let schema = version.schema.as_ref().and_then(|schema| schema.open_api_v3_schema.as_ref());
        let status = schema.and_then(|root| root.properties.as_ref()?.get("status")?.properties.as_ref());
        Self {
            plain: k8s::Kind::plain(resource, spec.scope == "Namespaced"),
            is_managed: status.is_some_and(|fields| fields.contains_key("deletion")),
            is_default_config: spec.scope == "Cluster" && spec.names.kind.ends_with("ProviderConfig"),
        }
    }
}

pub(super) fn find(api_version: &str, kind: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|ours| ours.resource.api_version == api_version && ours.resource.kind == kind)
}

pub(super) fn managed() -> impl Iterator<Item = &'static ApiResource> {
    KINDS.iter().filter(|kind| kind.is_managed).map(|kind| &kind.resource)
}

/// Whether an apiVersion may be one of Kubernetes's own. Only the API server knows their kinds.
pub(super) fn is_built_in(api_version: &str) -> bool {
    let (group, _) = split_version(api_version);
    !group.contains('.') || group.ends_with(".k8s.io")
}
