//! DependentSets.

mod bad_input;
mod blanks;
mod deletion;
mod entries;
mod handover;
mod in_use;
mod jobs;
mod objects;
mod references;
mod replace;
mod unserved;
mod wait;

use serde_json::{Value, json};

use crate::support::{Sets, World, eventually, merged, resource};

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

/// A Job in the other namespace, with `spec` laid over it. It is not created, and no controller would run it.
fn job(sets: &Sets, name: &str, image: &str, spec: Value) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "task", "image": image}]});
    let spec = merged(json!({"template": {"spec": pod}}), spec);
    resource("batch/v1", "Job", Some(&sets.elsewhere), name, json!({ "spec": spec }))
}

/// Ends a Job as its controller would, with `Complete` or `Failed`.
fn finish(sets: &Sets, job: &Value, result: &str) {
    let (now, is_complete) = ("2020-01-01T00:00:00Z", result == "Complete");
    let condition =
        |r#type| json!({"type": r#type, "status": "True", "reason": "ItsReason", "lastTransitionTime": now});
    let conditions = [if is_complete { "SuccessCriteriaMet" } else { "FailureTarget" }, result].map(condition);
    let ended = is_complete.then_some(now);
    sets.patch_status(job, json!({"startTime": now, "completionTime": ended, "conditions": conditions}));
}

/// Waits until the set is not Ready for a cause that holds `words`.
#[track_caller]
fn waits_for(sets: &Sets, set: &Value, words: &str) {
    eventually(&format!("Ready says {words:?}"), || sets.until(set, "Ready", "Unavailable").contains(words));
}

/// Has the set reconciled, from start to end.
fn reconcile(sets: &Sets, set: &Value) {
    // A request is acknowledged as a reconcile begins, and those never overlap.
    for _ in 0..2 {
        sets.request_reconcile(set);
        let token = sets.get(set)["metadata"]["annotations"][finale_apis::names::RECONCILE_REQUESTED_AT].take();
        eventually("the request is handled", || sets.get(set)["status"]["lastHandledReconcileAt"] == token);
    }
}

fn labelled(object: &Value) -> Value {
    merged(object.clone(), json!({"metadata": {"labels": {"edited": "yes"}}}))
}

/// Changes each row of a set whose provider is not running.
fn edit_rows(sets: &Sets, set: &Value, changes: &Value) {
    let rows = sets.get(set)["status"]["atProvider"]["objects"].take();
    let rows: Value = rows.as_array().unwrap().iter().map(|row| merged(row.clone(), changes.clone())).collect();
    sets.patch_status(set, json!({"atProvider": {"objects": rows}}));
}

/// Leaves in the rows only what the first release had there.
fn as_first_released(sets: &Sets, set: &Value) {
    edit_rows(sets, set, &json!({"manifest": null, "fields": null, "adopted": null, "finished": null}));
}

fn uid(sets: &Sets, object: &Value) -> Value {
    sets.get(object)["metadata"]["uid"].clone()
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
