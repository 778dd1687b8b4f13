//! The fixes that any kind of object has: to say what its deletion is to do.

use finale_apis::{Fix, Risk, names};
use serde_json::{Value, json};

use crate::k8s::Key;

pub(crate) fn retain() -> Fix {
    Fix::new("Let the object go, and leave what it made", Risk::LeavesBehind, Some(annotate("retain")))
}

pub(crate) fn delete() -> Fix {
    Fix::new("Have a deletion tear down what the object made", Risk::TearsDown, Some(annotate("delete")))
}

/// [`delete`] for an object with `deletionPolicy: Orphan`, which overrules the annotation.
pub(crate) fn undo_orphan() -> Fix {
    Fix::new(delete().description, Risk::TearsDown, Some(json!({"spec": {"deletionPolicy": "Delete"}})))
}

/// The command that sets the annotation, for a message.
pub(crate) fn command(key: &Key, policy: &str) -> String {
    format!("kubectl annotate --overwrite {} {}={policy}", key.for_kubectl(), names::DELETION_POLICY)
}

fn annotate(policy: &str) -> Value {
    json!({"metadata": {"annotations": {names::DELETION_POLICY: policy}}})
}
