//! DependentSets.

mod bad_input;
mod deletion;
mod entries;
mod handover;
mod in_use;
mod objects;
mod references;
mod unserved;

use serde_json::{Value, json};

use crate::support::{Sets, World, merged, resource};

/// An entry in `target`, with `content` laid over it.
fn entry(target: &Value, path: &str, content: Value) -> Value {
    let (name, namespace) = (&target["metadata"]["name"], &target["metadata"]["namespace"]);
    let target =
        json!({"apiVersion": target["apiVersion"], "kind": target["kind"], "name": name, "namespace": namespace});
    merged(json!({"target": target, "path": path}), content)
}

/// The findings of a blocked set, each as `thing: message`.
fn findings(sets: &Sets, set: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{}: {}", it["thing"].as_str().unwrap(), it["message"].as_str().unwrap());
    sets.deletion(set)["blockedBy"]["findings"].as_array().unwrap().iter().map(line).collect()
}

/// Whether a blocked set is told that `retain: true` would free it.
fn offers_to_retain_rows(sets: &Sets, set: &Value) -> bool {
    let is_it = |fix: &Value| fix["description"].as_str().unwrap().contains("retain: true");
    sets.deletion(set)["blockedBy"]["fixes"].as_array().unwrap().iter().any(is_it)
}

/// A CRD with a group of its own, and an instance of it. Neither is created.
fn widgets(namespace: &str) -> (Value, Value) {
    let group = format!("{}.example.com", World::unique("widgets"));
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions =
        ["v1", "v2"].map(|name| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema}));
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let spec = json!({"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": versions}});
    let crd = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, &format!("widgets.{group}"), spec);
    (crd, resource(&format!("{group}/v1"), "Widget", Some(namespace), "widget", json!({})))
}

/// Another CRD of the same group.
fn gadgets(widgets: &Value) -> Value {
    let name = format!("gadgets.{}", widgets["spec"]["group"].as_str().unwrap());
    let names = json!({"kind": "Gadget", "plural": "gadgets"});
    merged(widgets.clone(), json!({"metadata": {"name": name}, "spec": {"names": names}}))
}

/// Takes a set away behind the provider's back, as the loss of a cluster would. Returns it as a backup has it.
fn lose(sets: &Sets, set: &Value) -> Value {
    let mut backup = sets.get(set);
    sets.annotate(set, finale_apis::names::PAUSED, Some("true"));
    sets.until(set, "Synced", "ReconcilePaused");
    sets.patch(set, json!({"metadata": {"finalizers": null}}));
    sets.delete(set);
    sets.gone(set);
    let is_kept = |key: &str| ["name", "namespace", "annotations", "finalizers"].contains(&key);
    backup["metadata"].as_object_mut().unwrap().retain(|key, _| is_kept(key));
    backup
}
