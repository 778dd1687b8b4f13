//! Making, repairing, pruning and taking over whole objects.

use finale_apis::dependents::OWNER_UID;
use finale_apis::names;
use serde_json::{Value, json};

use super::{entry, lose, widgets};
use crate::support::{Sets, World, eventually, merged, resource};

fn holder(object: &Value) -> &Value {
    &object["metadata"]["annotations"][OWNER_UID]
}

#[test]
fn a_crd_a_namespace_and_what_needs_them_come_and_go_in_one_set() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let name = World::unique("made");
    let ((crd, widget), namespace) = (widgets(&name), resource("v1", "Namespace", None, &name, json!({})));
    let mut spec = Sets::listing([&widget, &crd, &namespace]);
    spec["entries"] = json!([entry(&widget, "/metadata/labels/late", json!({"value": "yes"}))]);
    let set = sets.ready(sets.set(spec));
    assert_eq!(sets.get(&widget)["metadata"]["labels"]["late"], "yes");
    assert!(sets.events(&set).iter().all(|event| event["type"] == "Normal"), "it took more than one try");

    sets.tear_down(&set);
    assert!(!sets.exists(&crd) && !sets.exists(&namespace));
}

#[test]
fn drift_is_repaired_and_an_idle_set_writes_nothing() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "300ms"]);
    let secret = resource("v1", "Secret", Some(&sets.elsewhere), "secret", json!({"stringData": {"a": "1"}}));
    let many: Vec<_> = (0..25).map(|n| sets.config(&format!("c{n}"), json!({"a": "1", "b": "2"}))).collect();
    let shared = sets.create(sets.config("shared", json!({"names": ""})));
    let mut spec = Sets::listing(many.iter().chain([&secret]));
    spec["entries"] = json!([entry(&shared, "/data/names", json!({"line": "shop"}))]);
    let set = sets.ready(sets.set(spec));

    sets.patch(&many[0], json!({"data": {"a": "changed", "theirs": "3"}}));
    sets.patch(&many[1], json!({"data": {"b": null}}));
    sets.delete(&many[2]);
    sets.patch(&secret, json!({"stringData": {"a": "2"}}));
    sets.patch(&shared, json!({"data": {"names": "other\n"}}));
    eventually("all is repaired", || {
        sets.get(&many[0])["data"] == json!({"a": "1", "b": "2", "theirs": "3"})
            && many[1..3].iter().all(|config| sets.get(config)["data"] == config["data"])
            && sets.get(&secret)["data"]["a"] == "MQ=="
            && sets.get(&shared)["data"]["names"] == "other\nshop\n"
    });

    let polls =
        || sets.provider_requests().iter().filter(|it| it["objectRef"]["resource"] == "serviceaccounts").count();
    let poll_twice = || {
        let before = polls();
        eventually("two more polls", || polls() >= before + 2);
    };
    poll_twice();
    let writes = sets.provider_writes();
    sets.patch(&many[3], json!({"metadata": {"labels": {"theirs": "1"}}}));
    poll_twice();
    assert_eq!(sets.provider_writes(), writes);
    sets.tear_down(&set);
    assert!(!many.iter().any(|config| sets.exists(config)));
}

#[test]
fn what_leaves_the_spec_is_pruned_or_retained_without_its_marks() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [old, kept, new] = ["old", "kept", "new"].map(|name| sets.config(name, json!({"a": "1"})));
    let set = sets.ready(sets.set(json!({"objects": [{"manifest": old}, {"manifest": kept, "retain": true}]})));

    sets.edit(&set, Sets::listing([&new]));
    let set = sets.ready(set);
    assert!(!sets.exists(&old) && sets.exists(&new));
    assert_eq!((&sets.get(&kept)["data"], &sets.get(&kept)["metadata"]["annotations"]), (&kept["data"], &Value::Null));
    assert_eq!(sets.get(&set)["status"]["atProvider"]["objects"].as_array().unwrap().len(), 1);
}

#[test]
fn adoption_takes_from_a_vanished_set_but_not_from_a_live_one() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let config = sets.config("wanted", json!({}));
    let keys = json!({"trackingKeys": {"name": "example.com/name", "namespace": "example.com/namespace"}});
    let first = sets.ready(sets.set(merged(Sets::listing([&config]), keys)));
    let second = sets.set(json!({"objects": [{"manifest": config, "adopt": true}]}));
    sets.fails_with(&second, &format!("{} has it", first["metadata"]["name"].as_str().unwrap()));
    assert_eq!(*holder(&sets.get(&config)), first["metadata"]["uid"]);

    lose(&sets, &first);
    sets.request_reconcile(&second);
    sets.tear_down(&sets.ready(second));
    assert!(!sets.exists(&config));
}

#[test]
fn an_object_that_appears_after_it_was_seen_missing_is_not_taken_over() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let ((mut crd, widget), config) = (widgets(&sets.elsewhere), sets.config("raced", json!({"owner": "set"})));
    // The apply waits for the kind to be served, which opens the window.
    let served = json!({"spec": crd["spec"]});
    crd["spec"]["versions"][0]["served"] = false.into();
    let set = sets.set(json!({"objects": [{"manifest": crd}, {"manifest": widget}, {"manifest": config, "wave": 1}]}));
    eventually("the first stage is made", || sets.exists(&crd));
    let stranger = sets.create(sets.config("raced", json!({"owner": "stranger"})));
    sets.patch(&crd, served);

    sets.fails_with(&set, "this set did not make it");
    sets.tear_down(&set);
    assert_eq!(sets.get(&config), stranger);
}

#[test]
fn a_restored_set_has_its_objects_and_entries_again_even_if_it_is_deleted_at_once() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (config, shared) = (sets.config("made", json!({})), sets.create(sets.config("shared", json!({"names": ""}))));
    let entries = json!({"entries": [entry(&shared, "/data/names", json!({"line": "shop"}))]});
    let set = sets.ready(sets.set(merged(Sets::listing([&config]), entries)));
    let uid = sets.get(&config)["metadata"]["uid"].clone();

    let restored = sets.ready(sets.create(lose(&sets, &set)));
    let live = sets.get(&config);
    assert_eq!((holder(&live), &live["metadata"]["uid"]), (&restored["metadata"]["uid"], &uid));

    let paused = json!({"metadata": {"annotations": {names::PAUSED: "true"}}});
    let restored = sets.create(merged(lose(&sets, &restored), paused));
    sets.delete(&restored);
    sets.annotate(&restored, names::PAUSED, None);
    assert_eq!(sets.confirmed(&restored), "NotFound");
    assert!(!sets.exists(&config));
    assert_eq!(sets.get(&shared)["data"], shared["data"]);
}

#[test]
fn the_owner_is_pinned_before_anything_is_made_and_can_be_changed() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let config = sets.config("made", json!({}));
    let naming = |name: &str| json!({"owner": {"apiVersion": "v1", "kind": "ConfigMap", "name": name}});
    let set = sets.set(merged(Sets::listing([&config]), naming("first")));
    sets.fails_with(&set, "first does not exist");
    assert!(!sets.exists(&config));

    for name in ["first", "second"] {
        let owner = sets.create(resource("v1", "ConfigMap", Some(&sets.namespace), name, json!({})));
        sets.edit(&set, naming(name));
        let owners = sets.get(&sets.ready(set.clone()))["metadata"]["ownerReferences"].clone();
        assert_eq!((&owners[0]["uid"], &owners[1]), (&owner["metadata"]["uid"], &Value::Null));
    }
}

#[test]
fn references_fill_in_only_what_the_account_could_read() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    sets.allow(json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]));
    let _provider = sets.start(&[]);
    let (secret, config) = (sets.secret(json!({"id": "one"})), sets.config("made", json!({"run": "$(date) $(id)"})));
    let name = &secret["metadata"]["name"];
    let reference = json!({"apiVersion": "v1", "kind": "Secret", "name": name, "fieldPath": "data.id", "as": "id"});
    let set =
        sets.create(merged(sets.set_manifest(Sets::listing([&config])), json!({"spec": {"references": [reference]}})));
    assert!(sets.fails_with(&set, "spec.references[0]").contains("forbidden"));
    assert!(!sets.exists(&config));

    sets.allow(json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]));
    sets.request_reconcile(&set);
    eventually("the value is filled in", || sets.get(&config)["data"]["run"] == "$(date) b25l");
    sets.patch(&secret, json!({"stringData": {"id": "two"}}));
    eventually("the value follows", || sets.get(&config)["data"]["run"] == "$(date) dHdv");
}

#[test]
fn a_wave_may_grant_the_rights_that_the_next_needs() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    let rbac = "rbac.authorization.k8s.io";
    sets.allow(json!([{"apiGroups": [rbac], "resources": ["*"], "verbs": ["*"]}]));
    let _provider = sets.start(&[]);
    let subject = json!({"kind": "ServiceAccount", "namespace": sets.namespace, "name": "platform"});
    let body =
        json!({"roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [subject]});
    let binding = resource(&format!("{rbac}/v1"), "RoleBinding", Some(&sets.elsewhere), "own", body);
    let config = sets.config("made", json!({}));
    sets.tear_down(&sets.ready(sets.set(json!({"objects": [{"manifest": binding}, {"manifest": config, "wave": 1}]}))));
    assert!(!sets.exists(&config) && !sets.exists(&binding));
}

#[test]
fn a_read_only_set_tells_what_is_missing_and_touches_nothing() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (config, policy) = (sets.config("theirs", json!({})), json!({"spec": {"managementPolicies": ["Observe"]}}));
    let set = sets.create(merged(sets.set_manifest(Sets::listing([&config])), policy));
    sets.fails_with(&set, "missing: ConfigMap");
    let theirs = sets.create(config);
    sets.delete(&sets.ready(set.clone()));
    sets.gone(&set);
    assert_eq!(sets.get(&theirs), theirs);
}

#[test]
fn adopting_what_another_set_retained_keeps_its_data() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let config = sets.config("handed-over", json!({"a": "1"}));
    sets.tear_down(&sets.ready(sets.set(json!({"objects": [{"manifest": config, "retain": true}]}))));
    let by_name = resource("v1", "ConfigMap", Some(&sets.elsewhere), "handed-over", json!({}));
    sets.ready(sets.set(json!({"objects": [{"manifest": by_name, "adopt": true}]})));
    assert_eq!(sets.get(&config)["data"], json!({"a": "1"}));
}

#[test]
fn a_live_sets_object_is_not_deleted_for_bearing_our_name() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let config = sets.config("contested", json!({}));
    let (set, rival) = (sets.ready(sets.set(Sets::listing([&config]))), sets.ready(sets.set(json!({}))));
    sets.annotate(&config, OWNER_UID, rival["metadata"]["uid"].as_str());
    sets.tear_down(&set);
    assert!(sets.exists(&config));
}

#[test]
fn a_set_that_may_not_update_makes_what_is_missing_and_repairs_nothing() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [drifted, missing] = ["drifted", "missing"].map(|name| sets.config(name, json!({"a": "1"})));
    let set = sets.ready(sets.set(Sets::listing([&drifted, &missing])));
    sets.patch(&set, json!({"spec": {"managementPolicies": ["Observe", "Create", "Delete"]}}));
    let set = sets.ready(set);
    sets.patch(&drifted, json!({"data": {"a": "2"}}));
    sets.delete(&missing);
    sets.request_reconcile(&set);
    eventually("the missing one is made", || sets.exists(&missing));
    assert_eq!(sets.get(&drifted)["data"]["a"], "2");
}

#[test]
fn text_that_yaml_would_refuse_or_fold_is_applied_as_it_is() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let data = json!({"refused": "it\u{92}s \u{7f}\u{feff}\u{ffff}", "folded": "a \u{85} b \u{2028} c"});
    let config = sets.config("text", data);
    sets.ready(sets.set(Sets::listing([&config])));
    assert_eq!(sets.get(&config)["data"], config["data"]);
}

#[test]
fn a_binding_is_written_after_the_role_of_its_wave() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    let (rbac, verbs) = ("rbac.authorization.k8s.io", ["get", "create", "patch", "delete"]);
    sets.allow(json!([{"apiGroups": [rbac], "resources": ["roles", "rolebindings"], "verbs": verbs}]));
    let _provider = sets.start(&[]);
    let object = |kind, body| resource(&format!("{rbac}/v1"), kind, Some(&sets.elsewhere), "reader", body);
    let binding = object("RoleBinding", json!({"roleRef": {"apiGroup": rbac, "kind": "Role", "name": "reader"}}));
    let set = sets.ready(sets.set(Sets::listing([&binding, &object("Role", json!({}))])));
    assert!(sets.events(&set).iter().all(|event| event["type"] == "Normal"), "it took more than one try");
}

/// Absence counts a minute after a write that got no answer, so the server must have given that up by then.
#[test]
fn a_write_is_made_as_the_account_and_asks_the_server_for_a_time_limit() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    sets.ready(sets.set(Sets::listing([&sets.config("limited", json!({}))])));
    let is_it = |request: &Value| request["verb"] == "patch" && request["objectRef"]["name"] == "limited";
    let write = eventually("it is in the audit log", || sets.provider_requests().into_iter().find(is_it));
    assert_eq!(write["impersonatedUser"]["username"], format!("system:serviceaccount:{}:platform", sets.namespace));
    let uri = write["requestURI"].as_str().unwrap();
    assert!(["&timeout=25s", "fieldValidation=Strict", "force=true"].iter().all(|it| uri.contains(it)), "{uri}");
}
