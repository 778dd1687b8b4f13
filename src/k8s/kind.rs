//! A kind of object.

use kube::api::{Api, ApiResource, DynamicObject};
use kube::core::DynamicResourceScope;
use kube::{Client, CustomResourceExt, Resource};

/// A kind of managed object.
///
/// Its spec flattens [`finale_apis::ClusterSpec`] or [`finale_apis::NamespacedSpec`], and its status is a
/// [`finale_apis::ManagedStatus`].
#[derive(Clone, Debug)]
pub struct Kind {
    pub(crate) resource: ApiResource,
    pub(crate) is_namespaced: bool,
}

impl Kind {
    /// The kind of a type that derives `kube::CustomResource`.
    pub fn of<K: CustomResourceExt>() -> Self {
        Self::plain(K::api_resource(), K::crd().spec.scope == "Namespaced")
    }

    pub(crate) fn plain(resource: ApiResource, is_namespaced: bool) -> Self {
        Self { resource, is_namespaced }
    }

    /// Whether a provider that watches one namespace or, with none, the whole cluster, serves the kind.
    pub(crate) fn is_in_scope(&self, watch_namespace: Option<&str>) -> bool {
        self.is_namespaced || watch_namespace.is_none()
    }

    /// The objects of one namespace or, with none, all of them.
    pub(crate) fn api(&self, client: &Client, namespace: Option<&str>) -> Api<DynamicObject> {
        self.api_as(client, namespace)
    }

    /// As [`Self::api`], with another type to decode into.
    pub(crate) fn api_as<K>(&self, client: &Client, namespace: Option<&str>) -> Api<K>
    where
        K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>,
    {
        match namespace.filter(|_| self.is_namespaced) {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &self.resource),
            None => Api::all_with(client.clone(), &self.resource),
        }
    }

    pub(crate) fn is(&self, api_version: &str, kind: &str) -> bool {
        self.resource.api_version == api_version && self.resource.kind.eq_ignore_ascii_case(kind)
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.resource.plural, self.resource.group)
    }
}
