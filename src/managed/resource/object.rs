//! A managed object of any kind, read so that no content can make the reading fail.

use std::collections::BTreeMap;

use finale_apis::{DeletionPolicy, ManagedStatus, ManagementAction, Reference, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DynamicObject, ObjectMeta};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::Error;
use crate::k8s::{Key, Kind};

pub(crate) type Status = ManagedStatus<Map<String, Value>>;

/// The spec fields that the framework reads.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CommonSpec {
    pub deletion_policy: DeletionPolicy,
    pub management_policies: Option<Vec<ManagementAction>>,
    pub references: Vec<Reference>,
    pub provider_config_ref: Option<Named>,
    pub write_connection_secret_to_ref: Option<Named>,
}

impl CommonSpec {
    pub fn actions(&self) -> &[ManagementAction] {
        self.management_policies.as_deref().unwrap_or(&[ManagementAction::All])
    }

    pub fn allows(&self, action: ManagementAction) -> bool {
        self.actions().iter().any(|allowed| [action, ManagementAction::All].contains(allowed))
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum SpecError {
    #[error("spec.{path} is invalid: {cause}; correct that field")]
    Field { path: String, cause: String },
    #[error("spec.managementPolicies is not a supported set: {fix}")]
    ManagementPolicies { fix: &'static str },
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Named {
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: String,
}

/// A managed object, as one reconcile read it.
#[derive(Clone, Debug)]
pub struct Object {
    pub(crate) key: Key,
    pub(crate) metadata: ObjectMeta,
    pub(crate) common: Result<CommonSpec, SpecError>,
    pub(crate) status: Status,
    pub(super) spec: Value,
}

impl Object {
    pub(crate) fn new(kind: &Kind, raw: DynamicObject) -> Self {
        let DynamicObject { metadata, mut data, .. } = raw;
        let mut take = |field| data.get_mut(field).map_or_else(|| Map::new().into(), Value::take);
        let (spec, status) = (take("spec"), take("status"));
        Self {
            key: Key::new(kind, metadata.namespace.as_deref(), metadata.name.as_deref().unwrap_or_default()),
            common: decode_spec(&spec),
            status: decode_status(status),
            metadata,
            spec,
        }
    }

    /// `metadata.name`.
    pub fn name(&self) -> &str {
        &self.key.name
    }

    /// `metadata.namespace`, if the kind is namespaced.
    pub fn namespace(&self) -> Option<&str> {
        self.key.namespace.as_deref()
    }

    /// `metadata.uid`.
    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// An opaque text by which this very object can be looked for later. See [`Connector::bookmarks`](crate::managed::Connector::bookmarks).
    pub fn bookmark(&self) -> String {
        serde_json::json!((self.uid(), &self.key)).to_string()
    }

    /// The value of an annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// The name of the external resource: the annotation `crossplane.io/external-name`, or else the object's name.
    pub fn external_name(&self) -> &str {
        self.annotation(names::EXTERNAL_NAME).filter(|name| !name.is_empty()).unwrap_or(self.name())
    }

    /// Decodes the spec.
    ///
    /// # Errors
    /// A message that names the field that does not fit.
    pub fn spec<T: DeserializeOwned>(&self) -> Result<T, Error> {
        Ok(decode_spec(&self.spec)?)
    }

    /// Whether `managementPolicies` allows an action.
    pub fn may(&self, action: ManagementAction) -> bool {
        self.common.as_ref().is_ok_and(|spec| spec.allows(action))
    }

    pub(crate) fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub(crate) fn finalizers(&self) -> &[String] {
        self.metadata.finalizers.as_deref().unwrap_or_default()
    }

    pub(crate) fn has_our_finalizer(&self) -> bool {
        self.finalizers().iter().any(|finalizer| finalizer == names::FINALIZER)
    }

    /// Whether a provider has taken charge of it, under this UID or before a restore.
    pub(crate) fn has_started(&self) -> bool {
        has_started(&self.metadata)
    }

    /// The finalizers that a teardown waits for. Not the garbage collector's, which waits for us.
    pub(crate) fn foreign_finalizers(&self) -> impl Iterator<Item = &str> {
        let finalizers = self.finalizers().iter().map(String::as_str);
        finalizers.filter(|name| ![names::FINALIZER, "foregroundDeletion", "orphan"].contains(name))
    }

    pub(crate) fn references(&self) -> &[Reference] {
        self.common.as_ref().map(|spec| spec.references.as_slice()).unwrap_or_default()
    }

    /// The token of `crossplane.io/reconcile-requested-at`.
    pub(crate) fn request(&self) -> Option<&str> {
        self.annotation(names::RECONCILE_REQUESTED_AT).filter(|token| !token.is_empty())
    }

    /// The annotations that steer runs, as `status.observedRequests` has them once they are seen.
    pub(crate) fn requests(&self) -> BTreeMap<String, String> {
        let given = |key: &str| Some((key.into(), self.annotation(key)?.into()));
        [names::APPLY_REQUESTED_AT, names::CANCEL, names::APPROVE].into_iter().filter_map(given).collect()
    }

    /// Makes this object the controller of another, which the garbage collector then removes with it.
    pub(crate) fn as_owner(&self) -> OwnerReference {
        OwnerReference {
            api_version: self.key.api_version.clone(),
            kind: self.key.kind.clone(),
            name: self.key.name.clone(),
            uid: self.uid().into(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }
}

/// As [`Object::has_started`], from the metadata alone.
pub(crate) fn has_started(metadata: &ObjectMeta) -> bool {
    metadata.finalizers.iter().flatten().any(|finalizer| finalizer == names::FINALIZER)
        || metadata.annotations.as_ref().is_some_and(|annotations| annotations.contains_key(names::STARTED))
}

fn decode_spec<T: DeserializeOwned>(spec: &Value) -> Result<T, SpecError> {
    serde_path_to_error::deserialize(spec)
        .map_err(|error| SpecError::Field { path: error.path().to_string(), cause: error.inner().to_string() })
}

/// A field that does not decode is dropped alone. Without `deletion` a deletion starts over, which is safe.
fn decode_status(status: Value) -> Status {
    Status::deserialize(&status).unwrap_or_else(|_| {
        let Value::Object(mut fields) = status else { return Status::default() };
        fields.retain(|name, value| Status::deserialize(serde_json::json!({ name: value })).is_ok());
        Status::deserialize(Value::Object(fields)).unwrap_or_default()
    })
}

#[cfg(test)]
pub(crate) mod tests {
    use finale_apis::ansible::cluster::AnsibleRun;
    use serde_json::json;

    use super::*;

    /// A cluster-scoped object from the JSON of its metadata, spec and status.
    pub(crate) fn object(json: Value) -> Object {
        let kind = Kind::plain(kube::api::ApiResource::erase::<AnsibleRun>(&()), false);
        Object::new(&kind, serde_json::from_value(json).unwrap())
    }

    #[test]
    fn a_garbled_status_field_loses_no_other() {
        let status = json!({"deletion": {"phase": "Sideways"}, "atProvider": {"objects": [1]}});
        let status = object(json!({"metadata": {}, "status": status})).status;
        assert_eq!(status.deletion, None);
        assert_eq!(status.at_provider.unwrap()["objects"], json!([1]));
    }

    #[test]
    fn a_spec_that_does_not_decode_names_its_field() {
        let error =
            object(json!({"metadata": {}, "spec": {"references": [{"name": 7}]}})).common.unwrap_err().to_string();
        assert!(error.starts_with("spec.references[0].name is invalid"), "{error}");
    }
}
