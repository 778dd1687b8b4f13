//! Which values of references a set may have, and which it can do without.

use serde_json::{Value, json};

use crate::support::inputs::local_play;
use crate::support::{NAMESPACED_API, Sets, World, merged, resource};

/// A set that has a field of `target` as `$(id)`.
fn taking(sets: &Sets, target: &Value, path: &str, for_provider: Value) -> Value {
    let (api_version, kind, name) = (&target["apiVersion"], &target["kind"], &target["metadata"]["name"]);
    let reference = json!({"apiVersion": api_version, "kind": kind, "name": name, "fieldPath": path, "as": "id"});
    sets.create(merged(sets.set_manifest(for_provider), json!({"spec": {"references": [reference]}})))
}

#[test]
fn a_masked_output_is_only_for_an_account_that_may_read_the_secrets_of_its_namespace() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    let secret = sets.secret(json!({"vars": "word: hidden-word"}));
    let (name, group) = (&secret["metadata"]["name"], NAMESPACED_API.split_once('/').unwrap().0);
    sets.allow(json!([
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]},
        {"apiGroups": [group], "resources": ["ansibleruns"], "verbs": ["get"]},
        {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [name], "verbs": ["get"]},
    ]));
    let _provider = sets.start(&[]);
    let file = json!({"source": "SecretKey", "secretKeyRef": {"name": name, "key": "vars"}});
    let playbook = local_play(&["set_stats: {data: {finale_outputs: {masked: 'at-{{ word }}', plain: open}}}"]);
    let run = sets.ready(sets.create(sets.namespaced_manifest(&playbook, json!({"varFiles": [file]}))));
    let [masked, plain, direct] = ["masked", "plain", "direct"].map(|name| sets.config(name, json!({"got": "$(id)"})));
    sets.ready(taking(&sets, &run, "status.atProvider.outputs.plain", Sets::listing([&plain])));
    sets.ready(taking(&sets, &secret, "data.vars", Sets::listing([&direct])));

    let set = taking(&sets, &run, "status.atProvider.outputs.masked", Sets::listing([&masked]));
    let refusal = sets.fails_with(&set, "grant it get on secrets");
    assert!(!sets.exists(&masked) && !refusal.contains("hidden-word"), "{refusal}");

    let rbac = "rbac.authorization.k8s.io/v1";
    let rules = json!({"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]});
    let subject = json!({"kind": "ServiceAccount", "namespace": sets.namespace, "name": "platform"});
    let binding = json!({"roleRef": {"kind": "Role", "name": "secrets"}, "subjects": [subject]});
    sets.create(resource(rbac, "Role", Some(&sets.namespace), "secrets", rules));
    sets.create(resource(rbac, "RoleBinding", Some(&sets.namespace), "secrets", binding));
    sets.request_reconcile(&set);
    sets.ready(set);
    assert_eq!(sets.get(&masked)["data"]["got"], "at-hidden-word");
}

#[test]
fn an_unknown_value_blocks_only_a_set_that_needs_it_to_tell_what_it_lists() {
    let sets = Sets::new();
    let provider = sets.start(&[]);
    let source = sets.config_map(json!({"id": "named"}));
    let [filled, unlisted] = ["filled", "unlisted"].map(|name| sets.config(name, json!({"got": "$(id)"})));
    let (template, named) = (sets.config("$(id)", json!({})), sets.config("named", json!({})));
    let all =
        [&filled, &unlisted, &template].map(|it| sets.ready(taking(&sets, &source, "data.id", Sets::listing([it]))));
    let [filling, without_ledger, naming] = &all;
    sets.crash(provider);
    sets.delete(&source);
    sets.patch_status(without_ledger, json!({"atProvider": null}));
    sets.edit(naming, json!({"objects": [{"manifest": template, "retain": true}]}));
    for set in &all {
        sets.lose(&sets.record(set));
        sets.delete(set);
    }

    let _provider = sets.start(&[]);
    assert_eq!(sets.confirmed(filling), "NotFound");
    for set in [without_ledger, naming] {
        sets.follow(&sets.blocked(set, "ValueUnknown").replace(": VALUE}", ": \"named\"}"));
        assert_eq!(sets.confirmed(set), "NotFound");
    }
    assert_eq!([&filled, &unlisted, &named].map(|it| sets.exists(it)), [false, false, true]);
}
