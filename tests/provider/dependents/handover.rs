//! What another set is waiting to adopt is handed over, not deleted.

use finale_apis::dependents::{IMPERSONATE, OWNER_UID};
use finale_apis::names::PAUSED;
use serde_json::{Value, json};

use super::in_use::{name, place, strangers_set};
use super::{entry, findings, job, reconcile, waits_for};
use crate::support::{Sets, eventually, merged, resource};

fn adopting<'a>(manifests: impl IntoIterator<Item = &'a Value>) -> Value {
    json!({"objects": manifests.into_iter().map(|it| json!({"manifest": it, "adopt": true})).collect::<Value>()})
}

fn uid(sets: &Sets, object: &Value) -> Value {
    sets.get(object)["metadata"]["uid"].clone()
}

fn mark(sets: &Sets, object: &Value) -> String {
    sets.get(object)["metadata"]["annotations"][OWNER_UID].as_str().unwrap().into()
}

/// A set that is not reconciled.
fn paused(sets: &Sets, for_provider: Value) -> Value {
    sets.create(merged(sets.set_manifest(for_provider), json!({"metadata": {"annotations": {PAUSED: "true"}}})))
}

fn until_offered(sets: &Sets, object: &Value) {
    eventually("it is offered", || mark(sets, object).starts_with("offered"));
}

/// Deletes a set, and returns its evidence.
fn evidence(sets: &Sets, set: &Value) -> (String, String) {
    sets.delete(set);
    let kind = sets.confirmed(set);
    let events = sets.list("v1", "Event", Some(&sets.namespace), &Default::default());
    let events = events.iter().filter(|event| event["involvedObject"]["uid"] == set["metadata"]["uid"]);
    (kind, events.filter_map(|event| event["message"].as_str()).collect())
}

#[test]
fn a_renamed_set_of_another_shard_gets_all_as_it_is_and_deletes_it_in_the_end() {
    let sets = Sets::new();
    let _providers = [(); 2].map(|()| sets.start(&["--replicas", "2"]));
    let ((namespace, config), shared) = (place(), sets.create(sets.config("shared", json!({"names": "first"}))));
    let entries = json!({"entries": [entry(&shared, "/data/names", json!({"line": "shop"}))]});
    let spec = sets.set_manifest(merged(adopting([&namespace, &config]), entries));
    // These names fall to different shards.
    let named = |name| sets.create(merged(spec.clone(), json!({"metadata": {"name": name}})));
    let old = sets.ready(named("a"));
    let uids = || [&namespace, &config].map(|object| uid(&sets, object));
    let before = uids();

    let new = named("b");
    let (kind, receipt) = evidence(&sets, &old);
    assert_eq!(kind, "HandedOver");
    assert!(receipt.contains(&format!("{} (to DependentSet {}/b)", name(&namespace), sets.namespace)), "{receipt}");
    sets.ready(new.clone());
    assert_eq!((uids(), &sets.get(&shared)["data"]["names"]), (before, &json!("first\nshop")));

    sets.tear_down(&new);
    assert!(!sets.exists(&namespace) && sets.get(&shared)["data"] == shared["data"]);

    // Wherever the deletion of the heir cuts in, one of the two deletes the object.
    for pause in [0, 80, 250] {
        let config = sets.config(&format!("after-{pause}"), json!({}));
        let old = sets.ready(sets.set(adopting([&config])));
        let new = sets.set(adopting([&config]));
        sets.delete(&old);
        std::thread::sleep(std::time::Duration::from_millis(pause));
        sets.delete(&new);
        sets.gone(&old);
        sets.gone(&new);
        assert!(!sets.exists(&config), "after {pause} ms");
    }
}

#[test]
fn a_stranger_with_rights_inherits_unnamed_though_the_rest_of_its_spec_is_in_conflict() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [pruned, kept, remade] = ["pruned", "kept", "remade"].map(|name| sets.config(name, json!({})));
    let waves = json!([{"manifest": kept, "wave": 1}, {"manifest": remade}]);
    let old = sets.ready(sets.set(Sets::listing([&pruned, &kept, &remade])));
    let uids = || [&pruned, &kept, &remade].map(|object| uid(&sets, object));
    let before = uids();
    let wishes = json!([{"manifest": pruned, "adopt": true}, {"manifest": kept, "adopt": true}, {"manifest": remade}]);
    let new = strangers_set(&sets, json!({ "objects": wishes }));
    assert!(!sets.fails_with(&new, "a set of another namespace has it").contains(name(&old)));

    sets.edit(&old, json!({ "objects": waves }));
    sets.ready(old.clone());
    assert_eq!(mark(&sets, &pruned), uid(&sets, &new));
    let (kind, receipt) = evidence(&sets, &old);
    assert_eq!(kind, "NotFound");
    assert!(receipt.contains("/kept (to a set of another namespace)") && !receipt.contains(name(&new)), "{receipt}");
    sets.request_reconcile(&new);
    sets.ready(new);
    assert!(uids()[..2] == before[..2] && uids()[2] != before[2]);
}

#[test]
fn a_set_without_a_right_to_an_object_does_not_keep_it_and_costs_no_list() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [config, lower] = ["wanted", "lower"].map(|name| sets.config(name, json!({})));
    let old = sets.ready(sets.set(json!({"objects": [{"manifest": config, "wave": 1}, {"manifest": lower}]})));
    let account = |name, consent| {
        let body = json!({"metadata": {"annotations": {IMPERSONATE: consent}}});
        sets.create(resource("v1", "ServiceAccount", Some(&sets.namespace), name, body));
        json!({"kind": "ServiceAccount", "namespace": sets.namespace, "name": name})
    };
    let may = |verbs: Value| json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]);
    sets.grant(Some(account("reader", "true")), may(json!(["get"])));
    sets.grant(Some(account("unwilling", "false")), may(json!(["*"])));
    for name in ["reader", "unwilling", "missing", "../bad"] {
        paused(&sets, merged(adopting([&config]), json!({ "serviceAccountName": name })));
    }

    let is_a_list = |it: &&Value| it["verb"] == "list" && it["objectRef"]["resource"] == "dependentsets";
    let lists = || sets.provider_requests().iter().filter(is_a_list).count();
    let before = lists();
    sets.tear_down(&old);
    assert!(!sets.exists(&config) && lists() == before, "{} lists", lists() - before);
}

#[test]
fn an_offer_outlasts_a_crash_and_ends_with_the_heir_or_with_the_pruning() {
    let sets = Sets::new();
    let provider = sets.start(&[]);
    let config = sets.config("wanted", json!({}));
    let old = sets.ready(sets.set(Sets::listing([&config])));
    let new = paused(&sets, adopting([&config]));

    sets.edit(&old, json!({"objects": []}));
    until_offered(&sets, &config);
    sets.edit(&old, Sets::listing([&config]));
    sets.ready(old.clone());
    assert_eq!(mark(&sets, &config), uid(&sets, &old));

    sets.delete(&old);
    until_offered(&sets, &config);
    sets.crash(provider);
    // Spares the test the heir's 30 s.
    let mut rows = sets.get(&old)["status"]["atProvider"]["objects"].clone();
    rows[0]["offeredAt"] = "2026-01-01T00:00:00Z".into();
    sets.patch_status(&old, json!({"atProvider": {"objects": rows}}));
    let _provider = sets.start(&[]);
    sets.blocked(&old, "InUse");
    assert!(findings(&sets, &old)[0].contains(&format!("{} has yet to take it over", name(&new))));

    sets.delete(&new);
    assert_eq!(sets.confirmed(&old), "NotFound");
    assert!(!sets.exists(&config));
}

#[test]
fn an_entry_waits_for_a_set_that_is_yet_to_claim_it_also_in_a_confined_instance() {
    let sets = Sets::new();
    let _provider = sets.start_confined();
    let (shared, config) = (sets.create(sets.config("shared", json!({}))), sets.config("wanted", json!({})));
    let entries = |value: &str| json!({"entries": [entry(&shared, "/data/shop", json!({ "value": value }))]});
    let spec = merged(adopting([&config]), entries("yes"));
    let old = sets.ready(sets.set(spec.clone()));
    paused(&sets, entries("another value"));
    let new = paused(&sets, spec);

    sets.delete(&old);
    eventually("it waits", || sets.get(&old)["status"]["atProvider"]["entries"][0]["offeredAt"].is_string());
    assert_eq!(sets.get(&shared)["data"]["shop"], "yes");
    sets.annotate(&new, PAUSED, None);
    assert_eq!(sets.confirmed(&old), "HandedOver");
    sets.tear_down(&sets.ready(new));
    assert!(!sets.exists(&config) && sets.get(&shared)["data"].is_null());
}

#[test]
fn a_namespace_does_not_take_along_what_an_heir_waits_for() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (namespace, config) = place();
    let old = sets.ready(sets.set(Sets::listing([&namespace, &config])));
    sets.edit(&old, json!({"objects": [{"manifest": namespace, "wave": 1}, {"manifest": config}]}));
    sets.ready(old.clone());
    let new = sets.set(adopting([&config]));
    sets.fails_with(&new, "has it");

    sets.delete(&old);
    assert!(sets.blocked(&old, "InUse").contains("is waiting to adopt ConfigMap"));
    assert!(!sets.is_terminating(&namespace));
    sets.tear_down(&new);
    assert_eq!(sets.confirmed(&old), "NotFound");
    assert!(!sets.exists(&namespace));
}

#[test]
fn a_set_that_waits_hands_over_all_the_same_and_prunes_nothing() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [moved, dropped] = ["moved", "dropped"].map(|name| sets.config(name, json!({})));
    let old = sets.ready(sets.set(Sets::listing([&moved, &dropped])));
    let before = uid(&sets, &moved);
    sets.edit(&old, json!({"objects": [{"manifest": job(&sets, "slow", "task:1", json!({})), "wait": true}]}));
    waits_for(&sets, &old, "it has not completed");

    let new = sets.set(adopting([&moved]));
    sets.request_reconcile(&old);
    let new = sets.ready(new);
    reconcile(&sets, &old);
    assert!(uid(&sets, &moved) == before && new["metadata"]["uid"] == mark(&sets, &moved));
    assert!(sets.exists(&dropped) && !sets.is_terminating(&dropped));
    assert!(!sets.get(&old)["status"]["atProvider"].to_string().contains("moved"));
}
