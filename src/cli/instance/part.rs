//! One Kubernetes object of an installation.

use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::{Client, ResourceExt};

use crate::k8s::{Kind, split_version};

#[derive(Clone)]
pub(in crate::cli) struct Part {
    resource: ApiResource,
    pub object: DynamicObject,
}

impl Part {
    pub fn new(api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let (group, version) = split_version(api_version);
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let mut object = DynamicObject::new(name, &resource).data(serde_json::json!({}));
        object.metadata.namespace = namespace.map(Into::into);
        Self { resource, object }
    }

    /// Another object of the same kind.
    pub fn sibling(&self, object: DynamicObject) -> Self {
        Self { resource: self.resource.clone(), object }
    }

    pub fn kind(&self) -> &str {
        &self.resource.kind
    }

    pub fn name(&self) -> String {
        self.object.name_any()
    }

    pub fn is(&self, other: &Self) -> bool {
        (self.kind(), self.object.namespace(), self.name()) == (other.kind(), other.object.namespace(), other.name())
    }

    /// The objects of its kind: in its namespace or, if it has none, in all.
    pub fn api(&self, client: &Client) -> Api<DynamicObject> {
        Kind::plain(self.resource.clone(), true).api(client, self.object.metadata.namespace.as_deref())
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let namespace = self.object.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        write!(f, "{} {namespace}{}", self.kind(), self.name())
    }
}
