//! One Kubernetes object of an installation.

use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::{Client, ResourceExt};

use crate::k8s::{ApiError, Key, Kind, api, split_version};

pub(in crate::cli) struct Part {
    kind: Kind,
    pub object: DynamicObject,
}

impl Part {
    pub fn new(api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let (group, version) = split_version(api_version);
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let mut object = DynamicObject::new(name, &resource).data(serde_json::json!({}));
        object.metadata.namespace = namespace.map(Into::into);
        Self { kind: Kind::plain(resource, true), object }
    }

    /// Another object of the same kind.
    pub fn sibling(&self, object: DynamicObject) -> Self {
        Self { kind: self.kind.clone(), object }
    }

    pub fn key(&self) -> Key {
        Key::new(&self.kind, self.object.metadata.namespace.as_deref(), &self.object.name_any())
    }

    /// The objects of its kind: in its namespace or, if it has none, in all.
    pub fn api(&self, client: &Client) -> Api<DynamicObject> {
        self.kind.api(client, self.object.metadata.namespace.as_deref())
    }

    /// What the cluster has under its name.
    pub async fn live(&self, client: &Client) -> Result<Option<DynamicObject>, ApiError> {
        api::optional(format!("read {}", self.key()), self.api(client).get(&self.object.name_any())).await
    }
}
