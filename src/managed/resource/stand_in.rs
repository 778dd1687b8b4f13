//! The stand-in of an object whose deletion overtook its finalizer. No I/O.
//!
//! The API server looks for finalizers once, as a deletion arrives, and drops the object even if it gets one before
//! that is done (kubernetes/kubernetes#77988). No read can show such a deletion, so an apply may begin.

use finale_apis::names;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DynamicObject, ObjectMeta, TypeMeta};
use serde_json::json;

use super::Object;

/// Whether an object was overtaken, by its last state. One that is released, or stripped and deleted, lacks the
/// finalizer or was terminating.
pub(crate) fn is_needed(last: &Object) -> bool {
    last.has_our_finalizer() && !last.is_terminating()
}

/// The object as a restore would bring it back, so that it finds the record. Its owner is the one that is gone, so the
/// garbage collector deletes it, which Crossplane does not let a provider do.
pub(crate) fn of(last: &Object) -> DynamicObject {
    let ObjectMeta { name, namespace, labels, annotations, .. } = last.metadata.clone();
    let owner = OwnerReference { controller: None, block_owner_deletion: None, ..last.as_owner() };
    DynamicObject {
        types: Some(TypeMeta { api_version: last.key.api_version.clone(), kind: last.key.kind.clone() }),
        metadata: ObjectMeta {
            name,
            namespace,
            labels,
            annotations,
            finalizers: Some(vec![names::FINALIZER.into()]),
            owner_references: Some(vec![owner]),
            ..ObjectMeta::default()
        },
        data: json!({"spec": last.spec}),
    }
}

/// Whether an object is a stand-in: its owner had its own name.
pub(crate) fn is_one(object: &Object) -> bool {
    let mut owners = object.metadata.owner_references.iter().flatten();
    owners.any(|owner| {
        (&owner.api_version, &owner.kind, &owner.name) == (&object.key.api_version, &object.key.kind, &object.key.name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::managed::resource::object::tests::object;

    #[test]
    fn only_an_object_that_went_with_the_finalizer_and_without_terminating_needs_one() {
        let needs = |metadata| is_needed(&object(json!({ "metadata": metadata })));
        assert!(needs(json!({"finalizers": [names::FINALIZER]})));
        assert!(!needs(json!({"finalizers": [names::FINALIZER], "deletionTimestamp": "2030-01-01T00:00:00Z"})));
        assert!(!needs(json!({"annotations": {names::STARTED: "2030-01-01T00:00:00Z"}})));
    }

    #[test]
    fn it_has_no_living_owner_and_no_finalizer_that_nobody_would_remove() {
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "web", "uid": "alive"});
        let metadata = json!({"name": "web", "uid": "gone", "ownerReferences": [owner], "finalizers": ["other"]});
        let last = object(json!({"metadata": metadata, "spec": {"forProvider": {}}}));
        let stand_in = object(json!(of(&last)));

        assert!(is_one(&stand_in) && !is_one(&last));
        let owners = stand_in.metadata.owner_references.iter().flatten();
        assert_eq!(owners.map(|owner| owner.uid.as_str()).collect::<Vec<_>>(), ["gone"]);
        assert_eq!(stand_in.finalizers(), [names::FINALIZER]);
        assert_eq!(stand_in.spec, last.spec);
    }
}
