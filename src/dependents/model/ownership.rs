//! The annotations that say whose an object is, and what its metadata tells of drift. No I/O.

use std::collections::HashMap;

use finale_apis::dependents::{OWNER_NAME, OWNER_NAMESPACE, OWNER_UID, Parameters, TrackingKeys};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::FieldsV1;
use kube::api::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use super::entry::Claimant;
use super::error::{SetError, SpecError};
use crate::managed::Object;
use crate::text;

/// Goes before the owner's UID while it offers the object. So any apply, the heir's or its own, ends the offer.
const OFFERED: &str = "offered-by-";

/// Every set by its UID, or why they could not be listed.
pub(crate) type AllSets = Result<HashMap<String, Claimant>, SetError>;

/// Whether the object's set lets any set have it that would adopt it.
pub(crate) fn is_offered(object: &ObjectMeta) -> bool {
    object.annotations.as_ref().and_then(|all| all.get(OWNER_UID)).is_some_and(|uid| uid.starts_with(OFFERED))
}

#[derive(Clone)]
pub(crate) struct Ownership {
    pub set: Claimant,
    uid: String,
    name_key: String,
    namespace_key: String,
}

#[derive(Debug, PartialEq)]
pub(crate) enum OwnedBy<'a> {
    ThisSet,
    /// A set of our name and namespace: this one, before it was restored from a backup.
    Predecessor(&'a str),
    /// The set with this UID, if it still exists.
    OtherSet(&'a str),
    Nobody,
}

impl Ownership {
    pub fn new(set: Claimant, uid: &str, keys: Option<&TrackingKeys>) -> Self {
        let (name, namespace) = keys.map_or((OWNER_NAME, OWNER_NAMESPACE), |keys| (&keys.name, &keys.namespace));
        Self { set, uid: uid.into(), name_key: name.into(), namespace_key: namespace.into() }
    }

    pub fn of(set: &Object, spec: &Parameters) -> Self {
        let name = Claimant { namespace: set.namespace().unwrap_or_default().into(), name: set.name().into() };
        Self::new(name, set.uid(), spec.tracking_keys.as_ref())
    }

    pub fn check(&self) -> Result<(), SpecError> {
        let [name, namespace, uid] = self.annotations().map(|(key, _)| key);
        if name == namespace || name == uid || namespace == uid { Err(SpecError::TrackingKeys) } else { Ok(()) }
    }

    pub fn annotations(&self) -> [(&str, &str); 3] {
        [(&self.name_key, &self.set.name), (&self.namespace_key, &self.set.namespace), (OWNER_UID, &self.uid)]
    }

    pub fn owner<'a>(&self, object: &'a ObjectMeta) -> OwnedBy<'a> {
        let annotation = |key: &str| object.annotations.as_ref()?.get(key).map(String::as_str);
        match annotation(OWNER_UID).map(|uid| uid.strip_prefix(OFFERED).unwrap_or(uid)) {
            None => OwnedBy::Nobody,
            Some(uid) if uid == self.uid => OwnedBy::ThisSet,
            Some(uid) if self.annotations()[..2].iter().all(|(key, value)| annotation(key) == Some(value)) => {
                OwnedBy::Predecessor(uid)
            }
            Some(uid) => OwnedBy::OtherSet(uid),
        }
    }

    /// The one decision that lets a set delete a live object. `sets` is asked only about a predecessor's.
    pub fn is_ours_to_delete(&self, live: &ObjectMeta, sets: &AllSets) -> Result<bool, SetError> {
        match self.owner(live) {
            OwnedBy::ThisSet => Ok(true),
            // Another set's manifest may have our name under our tracking keys.
            OwnedBy::Predecessor(uid) => Ok(!sets.as_ref().map_err(SetError::clone)?.contains_key(uid)),
            OwnedBy::OtherSet(_) | OwnedBy::Nobody => Ok(false),
        }
    }

    /// The merge patch that takes the annotations off this very object.
    pub fn removal(&self, object: &ObjectMeta) -> Value {
        let annotations: Value = self.annotations().into_iter().map(|(key, _)| (key, Value::Null)).collect();
        json!({"metadata": {"uid": object.uid, "annotations": annotations}})
    }

    /// The merge patch that makes the object ours, as it was read. Of two sets that send one, only the first succeeds.
    pub fn taking(&self, uid: Option<&str>, version: Option<&str>) -> Value {
        let annotations: Value = self.annotations().into_iter().collect();
        json!({"metadata": {"uid": uid, "resourceVersion": version, "annotations": annotations}})
    }

    /// The merge patch that offers the object, as it was read. It stays ours until it is taken.
    pub fn offer(&self, object: &ObjectMeta) -> Value {
        let mut patch = self.taking(object.uid.as_deref(), object.resource_version.as_deref());
        patch["metadata"]["annotations"][OWNER_UID] = format!("{OFFERED}{}", self.uid).into();
        patch
    }

    /// The other set that an object names, under the default keys or ours.
    pub fn other_named_by(&self, object: &ObjectMeta) -> Option<Claimant> {
        let annotation = |key: &str| object.annotations.as_ref()?.get(key).cloned();
        let named = |(name, namespace)| Some(Claimant { name: annotation(name)?, namespace: annotation(namespace)? });
        let keys = [(&*self.name_key, &*self.namespace_key), (OWNER_NAME, OWNER_NAMESPACE)];
        keys.into_iter().filter_map(named).find(|set| *set != self.set)
    }

    /// Each set has its own. Under a shared one, adopting an object would remove all that its last set had applied.
    pub fn field_manager(&self) -> String {
        format!("finale-dependents-{}", text::digest(&self.set))
    }

    /// Changes with the manifest, and with drift: whoever changes or removes a field takes it from its manager.
    ///
    /// Comparing values instead would take every default, and every mutating webhook, for drift.
    pub fn fingerprint(&self, salt: &str, manifest: &Value, object: &ObjectMeta) -> String {
        text::digest(&(salt, manifest, &object.uid, self.managed_in(object)))
    }

    /// What a row has as `fields`. It changes with drift alone.
    pub fn fields_digest(&self, salt: &str, object: &ObjectMeta) -> String {
        short_digest(&(salt, &object.uid, self.managed_in(object)))
    }

    fn managed_in<'a>(&self, object: &'a ObjectMeta) -> Option<&'a FieldsV1> {
        let manager = Some(self.field_manager());
        let mut entries = object.managed_fields.iter().flatten();
        let ours = entries.find(|fields| fields.manager == manager && fields.operation.as_deref() == Some("Apply"));
        ours?.fields_v1.as_ref()
    }
}

/// Every row has two, and each is compared with one other value only.
pub(super) fn short_digest(value: &impl Serialize) -> String {
    text::digest(value).chars().take(8).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_ours_by_uid_and_a_name_alone_means_nothing() {
        let ownership = Ownership::new(Claimant { namespace: "team".into(), name: "test".into() }, "u1", None);
        for (annotations, owner) in [
            (json!({OWNER_UID: "u1"}), OwnedBy::ThisSet),
            (json!({OWNER_UID: "offered-by-u1"}), OwnedBy::ThisSet),
            (json!({OWNER_UID: "u0", OWNER_NAME: "test", OWNER_NAMESPACE: "team"}), OwnedBy::Predecessor("u0")),
            (json!({OWNER_UID: "u2", OWNER_NAME: "test-1", OWNER_NAMESPACE: "team"}), OwnedBy::OtherSet("u2")),
            (json!({OWNER_UID: "u2", OWNER_NAME: "test", OWNER_NAMESPACE: "other"}), OwnedBy::OtherSet("u2")),
            (json!({OWNER_NAME: "test", OWNER_NAMESPACE: "team"}), OwnedBy::Nobody),
        ] {
            let object = serde_json::from_value(json!({ "annotations": annotations })).unwrap();
            assert_eq!(ownership.owner(&object), owner, "{annotations}");
        }
    }
}
