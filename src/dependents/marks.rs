//! The annotations that say whose an object is, and what its metadata tells of drift. No I/O.

use finale_apis::dependents::{OWNER_NAME, OWNER_NAMESPACE, OWNER_UID, Parameters, TrackingKeys};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::entry::Claimant;
use crate::managed::Object;
use crate::text;

pub(super) struct Marks {
    pub set: Claimant,
    uid: String,
    name_key: String,
    namespace_key: String,
}

#[derive(Debug, PartialEq)]
pub(super) enum Holder<'a> {
    Us,
    /// A set of our name and namespace: this one, before it was restored from a backup.
    Forerunner(&'a str),
    /// The set with this UID, if it still exists.
    Another(&'a str),
    Nobody,
}

impl Marks {
    pub fn new(set: Claimant, uid: &str, keys: Option<&TrackingKeys>) -> Self {
        let (name, namespace) = keys.map_or((OWNER_NAME, OWNER_NAMESPACE), |keys| (&keys.name, &keys.namespace));
        Self { set, uid: uid.into(), name_key: name.into(), namespace_key: namespace.into() }
    }

    pub fn of(set: &Object, spec: &Parameters) -> Self {
        let name = Claimant { namespace: set.namespace().unwrap_or_default().into(), name: set.name().into() };
        Self::new(name, set.uid(), spec.tracking_keys.as_ref())
    }

    pub fn check(&self) -> Result<(), String> {
        let [name, namespace, uid] = self.pairs().map(|(key, _)| key);
        if name == namespace || name == uid || namespace == uid {
            return Err(format!("trackingKeys must differ from each other and from {uid}; make a new set"));
        }
        Ok(())
    }

    pub fn pairs(&self) -> [(&str, &str); 3] {
        [(&self.name_key, &self.set.name), (&self.namespace_key, &self.set.namespace), (OWNER_UID, &self.uid)]
    }

    pub fn holder<'a>(&self, object: &'a ObjectMeta) -> Holder<'a> {
        let mark = |key: &str| object.annotations.as_ref()?.get(key).map(String::as_str);
        match mark(OWNER_UID) {
            None => Holder::Nobody,
            Some(uid) if uid == self.uid => Holder::Us,
            Some(uid) if self.pairs()[..2].iter().all(|(key, value)| mark(key) == Some(value)) => {
                Holder::Forerunner(uid)
            }
            Some(uid) => Holder::Another(uid),
        }
    }

    /// The merge patch that takes the marks off this very object.
    pub fn removal(&self, object: &ObjectMeta) -> Value {
        let annotations: Value = self.pairs().into_iter().map(|(key, _)| (key, Value::Null)).collect();
        json!({"metadata": {"uid": object.uid, "annotations": annotations}})
    }

    /// Each set has its own. Under a shared one, adopting an object would remove all that its last set had applied.
    pub fn field_manager(&self) -> String {
        format!("finale-dependents-{}", text::digest(&self.set))
    }

    /// Changes with the manifest, and with drift: whoever changes or removes a field takes it from its manager.
    ///
    /// Comparing values instead would take every default, and every mutating webhook, for drift.
    pub fn fingerprint(&self, salt: &str, manifest: &Value, object: &ObjectMeta) -> String {
        let manager = Some(self.field_manager());
        let mut entries = object.managed_fields.iter().flatten();
        let ours = entries.find(|fields| fields.manager == manager && fields.operation.as_deref() == Some("Apply"));
        text::digest(&(salt, manifest, &object.uid, ours.map(|fields| &fields.fields_v1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_ours_by_uid_and_a_name_alone_means_nothing() {
        let marks = Marks::new(Claimant { namespace: "team".into(), name: "test".into() }, "u1", None);
        for (annotations, holder) in [
            (json!({OWNER_UID: "u1"}), Holder::Us),
            (json!({OWNER_UID: "u0", OWNER_NAME: "test", OWNER_NAMESPACE: "team"}), Holder::Forerunner("u0")),
            (json!({OWNER_UID: "u2", OWNER_NAME: "test-1", OWNER_NAMESPACE: "team"}), Holder::Another("u2")),
            (json!({OWNER_UID: "u2", OWNER_NAME: "test", OWNER_NAMESPACE: "other"}), Holder::Another("u2")),
            (json!({OWNER_NAME: "test", OWNER_NAMESPACE: "team"}), Holder::Nobody),
        ] {
            let object = serde_json::from_value(json!({ "annotations": annotations })).unwrap();
            assert_eq!(marks.holder(&object), holder, "{annotations}");
        }
    }
}
