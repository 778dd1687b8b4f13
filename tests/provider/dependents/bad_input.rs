//! Each fault is named, before anything is written, and leaves the set deletable.

use serde_json::{Value, json};

use super::entry;
use crate::support::{Sets, World, everything, merged, resource};

#[test]
fn a_fault_is_named_and_nothing_is_written() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let good = sets.config("good", json!({}));
    let shared = sets.create(sets.config("shared", json!({"names": "a\n", "key": "theirs"})));
    let frozen = sets.create(merged(sets.config("frozen", json!({"names": ""})), json!({"immutable": true})));
    let object =
        |change: Value| json!({"objects": [{"manifest": good}, {"manifest": merged(good.clone(), change), "wave": 1}]});
    let with = |target: &Value, path: &str, content: Value| {
        merged(Sets::listing([&good]), json!({"entries": [entry(target, path, content)]}))
    };
    let namespace = |name: &str| resource("v1", "Namespace", None, name, json!({}));
    let line = || json!({"line": "shop"});
    let cases = [
        (object(json!({"kind": "Gadget"})), "objects[1]: the cluster serves no kind Gadget in v1"),
        (object(json!({"apiVersion": "example.com/v9"})), "no kind ConfigMap in example.com/v9"),
        (object(json!({"metadata": {"name": null}})), "objects[1]: the manifest has no metadata.name"),
        (object(json!({"metadata": "text"})), "objects[1]: the manifest has no metadata.name"),
        (object(json!({"metadata": {"name": "a/status"}})), "\"a/status\" cannot be the name"),
        (object(json!({"metadata": {"annotations": []}})), "metadata.annotations is no map"),
        (object(json!({})), "is in the set twice, also as objects[0]"),
        (Sets::listing([&good, &namespace(&sets.namespace)]), "cannot go before this set has"),
        (
            json!({"objects": [{"manifest": good, "retain": true}, {"manifest": namespace(&sets.elsewhere)}]}),
            "is retained, but would go with Namespace",
        ),
        (with(&shared, "/data/none", line()), "/data/none does not exist"),
        (with(&shared, "/spec/key", json!({"value": 1})), "/spec does not exist"),
        (with(&shared, "/data", line()), "/data is not text"),
        (with(&shared, "/data/names", json!({"key": "id", "item": {"id": 1}})), "/data/names is not a list"),
        (with(&shared, "/data/names/key", json!({"value": 1})), "/data/names is not a map"),
        (with(&shared, "data.names", line()), "is no JSON pointer"),
        (with(&shared, "/metadata/annotations", json!({"value": {}})), "would overwrite the claims"),
        (with(&shared, "/data/names", json!({"line": "a\nb"})), "entries[0]: the line is empty or has a line break"),
        (with(&shared, "/data/names", json!({"line": "a", "value": "b"})), "exactly one of"),
        (with(&shared, "/data/names", json!({"key": "id", "item": {}})), "under its key \"id\""),
        (with(&shared, "/data/key", json!({"value": "ours"})), "another value is there already"),
        (with(&sets.config("missing", json!({})), "/data/names", line()), "missing: the target does not exist"),
        (with(&frozen, "/data/names", line()), "the target is immutable"),
        (merged(Sets::listing([&good]), json!({"serviceAccountName": "nobody"})), "nobody does not exist"),
        (object(json!({"metadata": {"name": "big"}, "data": {"a": "x".repeat(1_250_000)}})), "the limit is 1200 KiB"),
    ];
    for (spec, words) in cases {
        let set = sets.set(spec);
        sets.fails_with(&set, words);
        assert!(!sets.exists(&good), "{words}");
        sets.delete(&set);
        sets.gone(&set);
    }
    assert_eq!((sets.get(&shared), sets.get(&frozen)), (shared, frozen));
}

#[test]
fn a_misspelt_field_is_named_and_leaves_no_write_in_doubt() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let set = sets.set(Sets::listing([&merged(sets.config("typo", json!({})), json!({"dtaa": {}}))]));
    sets.fails_with(&set, ".dtaa: field not declared in schema");
    assert!(!sets.get(&set)["status"].to_string().contains("settlesAt"));
    sets.tear_down(&set);
}

#[test]
fn each_missing_right_is_named_before_anything_is_made() {
    let sets = Sets::without_rights(World::new());
    let _provider = sets.start(&[]);
    let config = sets.config("made", json!({}));
    let is_refused = |words: &str| {
        let set = sets.set(Sets::listing([&config]));
        sets.fails_with(&set, words);
        assert!(!sets.exists(&config), "{words}");
        sets.delete(&set);
        sets.gone(&set);
    };
    is_refused("apply package/rbac.yaml");
    sets.grant(None, json!([{"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["get"]}]));
    is_refused("cannot impersonate");
    sets.equip_provider();
    is_refused("cannot get resource \"configmaps\"");
    sets.allow(json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create", "patch"]}]));
    is_refused("is forbidden to delete ConfigMap");
    sets.allow(everything());
    sets.annotate(&sets.account, finale_apis::dependents::IMPERSONATE, Some("false"));
    is_refused("does not let sets act as it");
}

#[test]
fn the_api_server_refuses_too_many_objects_and_a_change_of_tracking_keys() {
    let sets = Sets::without_rights(World::new());
    let too_many = sets.set_manifest(Sets::listing(&vec![json!({}); 2001]));
    assert!(sets.try_create(too_many, "tests").unwrap_err().contains("must have at most 2000 items"));

    let set = sets.set(json!({}));
    let keys = json!({"spec": {"forProvider": {"trackingKeys": {"name": "a", "namespace": "b"}}}});
    let (api, name, patch) = (sets.api(&set), set["metadata"]["name"].as_str().unwrap(), kube::api::Patch::Merge(keys));
    let refusal = sets.runtime.block_on(api.patch(name, &Default::default(), &patch)).unwrap_err();
    assert!(refusal.to_string().contains("trackingKeys is immutable"), "{refusal}");
}
