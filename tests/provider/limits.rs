//! What the API server takes, or answers, at its limits holds up no other object, and no deletion.

use finale_apis::dependents::OWNER_UID;
use finale_apis::names::{DELETION_POLICY, FINALIZER};
use serde_json::{Value, json};

use crate::support::{Backend, Sets, Thing, World, eventually, merged, resource};

/// The object in `deep.json`. The tests' own client cannot read it, and so could not clean it up.
struct Unreadable<'a>(&'a World);

impl Unreadable<'_> {
    fn kubectl(&self, words: &[&str]) -> String {
        self.0.kubectl(&[words, &["-f", self.0.dir.join("deep.json").to_str().unwrap()]].concat())
    }
}

impl Drop for Unreadable<'_> {
    fn drop(&mut self) {
        self.kubectl(&["delete", "--ignore-not-found", "--wait=false"]);
    }
}

#[test]
fn an_object_that_is_nested_too_deeply_is_named_and_stalls_nobody() {
    let sets = Sets::new();
    let nested = (0..130).fold(json!(1), |inner, _| json!({ "a": inner }));
    let deep = sets.set_manifest(Sets::listing([&sets.config("deep", nested)]));
    sets.write("deep.json", &deep.to_string());
    let deep = Unreadable(&sets);
    deep.kubectl(&["create"]);
    let _provider = sets.start(&[]);

    // To adopt it, a set lists all others.
    let marked = merged(sets.config("marked", json!({})), json!({"metadata": {"annotations": {OWNER_UID: "gone"}}}));
    sets.create(marked);
    sets.ready(sets.set(json!({"objects": [{"manifest": sets.config("marked", json!({})), "adopt": true}]})));
    eventually("Synced names the field", || {
        let conditions = deep.kubectl(&["get", "-o", "jsonpath={.status.conditions}"]);
        conditions.contains("spec.forProvider is invalid") && conditions.contains("nested too deeply")
    });
    let held = json!({"metadata": {"finalizers": [FINALIZER], "annotations": {DELETION_POLICY: "retain"}}});
    deep.kubectl(&["patch", "--type", "merge", "--patch", &held.to_string()]);
    deep.kubectl(&["delete", "--timeout", "150s"]);
}

#[test]
fn a_result_that_is_too_large_to_save_does_not_hold_up_the_deletion() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    // Its outputs repeat its spec, and etcd takes 1.5 MiB.
    let thing = world.create(Thing::manifest("large", json!({"forProvider": {"text": "x".repeat(850_000)}})));
    eventually("it is made", || backend.has("large"));
    eventually("it is observed again", || backend.state().observations > 1);
    world.delete(&thing);
    world.gone(&thing);
    assert!(!backend.has("large"));
}

#[test]
fn retain_releases_an_object_whose_status_may_not_be_written() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let (api, name) = ("admissionregistration.k8s.io/v1", World::unique("denied"));
    let thing = world.ready(world.create(Thing::manifest(&name, json!({}))));
    let rule = json!({
        "apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["things/status"], "resourceNames": [name],
    });
    let denial = json!({"expression": "false", "reason": "Forbidden"});
    let policy = json!({"spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": [denial]}});
    let binding = json!({"spec": {"policyName": name, "validationActions": ["Deny"]}});
    let ban = [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)];
    let ban = ban.map(|(kind, body)| world.create(resource(api, kind, None, &name, body)));
    let is_denied = |event: &Value| event["objectRef"]["name"] == *name && event["responseStatus"]["code"] == 403;
    eventually("a result is held", || {
        world.request_reconcile(&thing);
        world.provider_requests().iter().any(is_denied)
    });

    world.annotate(&thing, DELETION_POLICY, Some("retain"));
    world.delete(&thing);
    world.gone(&thing);
    assert!(backend.has(&name));
    ban.iter().for_each(|part| world.delete(part));
}

#[test]
fn an_api_that_is_down_is_reported_with_the_servers_answer() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let (group, service) = ("down.example.com", json!({"namespace": world.namespace, "name": "missing"}));
    let spec =
        json!({"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "service": service});
    let name = format!("v1.{group}");
    let down = world.create(resource("apiregistration.k8s.io/v1", "APIService", None, &name, json!({ "spec": spec })));
    eventually("it is listed", || world.kubectl(&["get", "--raw", "/apis"]).contains(group));

    let reference = json!({"apiVersion": format!("{group}/v1"), "kind": "Widget", "name": "widget"});
    let thing = world.create(Thing::manifest("referrer", json!({"references": [reference]})));
    let message = world.fails_with(&thing, "cannot look up the kinds");
    world.delete(&down);
    assert!(message.contains("service unavailable"), "{message}");
}
