//! Parts of shared objects.

use serde_json::{Value, json};

use super::{entry, lose, widgets};
use crate::support::{Sets, eventually, merged, resource};

#[test]
fn many_sets_share_one_target_and_leave_it_as_it_was() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (crd, widget) = widgets(&sets.elsewhere);
    sets.create(crd);
    let spec = json!({"text": "a\r\nb", "list": [{"id": 0, "ratio": 0.1}], "map": {"a/b": null}});
    let widget = merged(widget, json!({ "spec": spec }));
    let shared = eventually("the kind is served", || sets.try_create(widget.clone(), "tests").ok());
    let claimants: Vec<_> = (1..=8)
        .map(|n| {
            sets.set(json!({"entries": [
                entry(&shared, "/spec/text", json!({"line": "common"})),
                entry(&shared, "/spec/list", json!({"key": "id", "item": {"id": n}})),
                entry(&shared, &format!("/spec/map/a~1{n}"), json!({"value": [n]})),
            ]}))
        })
        .collect();
    claimants.iter().for_each(|set| drop(sets.ready(set.clone())));
    let live = sets.get(&shared)["spec"].clone();
    assert_eq!(live["text"], "a\r\nb\r\ncommon");
    assert_eq!((live["list"].as_array().unwrap().len(), &live["map"]["a/8"]), (9, &json!([8])));

    claimants.iter().for_each(|set| sets.delete(set));
    claimants.iter().for_each(|set| assert_eq!(sets.confirmed(set), "NotFound"));
    let live = sets.get(&shared);
    assert_eq!((&live["spec"], &live["metadata"]["annotations"]), (&shared["spec"], &Value::Null));
}

#[test]
fn a_value_follows_its_spec_and_goes_despite_the_claim_of_a_vanished_set() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let shared = sets.create(sets.config("empty", json!({})));
    let wanting = |path: &str, value: &str| json!({"entries": [entry(&shared, path, json!({ "value": value }))]});
    let set = sets.ready(sets.set(wanting("/data/old", "1")));
    for (path, value) in [("/data/new", "1"), ("/data/new", "2")] {
        sets.edit(&set, wanting(path, value));
        sets.ready(set.clone());
        assert_eq!(sets.get(&shared)["data"], json!({ "new": value }));
    }
    lose(&sets, &sets.ready(sets.set(wanting("/data/new", "2"))));
    sets.tear_down(&set);
    let live = sets.get(&shared);
    assert_eq!((&live["data"], &live["metadata"]["annotations"]), (&Value::Null, &Value::Null));
}

#[test]
fn a_secrets_data_reaches_neither_status_nor_events_nor_the_log() {
    let sets = Sets::new();
    let provider = sets.start(&[]);
    let secret = |name: &str, body: Value| resource("v1", "Secret", Some(&sets.elsewhere), name, body);
    let shared = sets.create(secret("shared", json!({"stringData": {"users": "hunter2-theirs\n"}})));
    let good = sets.ready(sets.set(json!({
        "objects": [{"manifest": secret("made", json!({"stringData": {"a": "hunter2"}}))}],
        "entries": [entry(&shared, "/data/users", json!({"line": "hunter2"}))],
    })));
    assert_eq!(sets.get(&shared)["data"]["users"], "aHVudGVyMi10aGVpcnMKaHVudGVyMgo=");

    let refused = [
        Sets::listing([&secret("typed", json!({"data": {"a": ["hunter2"]}}))]),
        json!({"entries": [entry(&shared, "/data/more", json!({"value": {"a": "hunter2"}}))]}),
    ];
    let refused = refused.map(|spec| sets.set(spec));
    refused.iter().for_each(|set| drop(sets.fails_with(set, "withheld")));
    for set in refused.iter().chain([&good]) {
        let said = json!([sets.get(set)["status"], sets.events(set), provider.log()]).to_string();
        assert!(!said.contains("hunter2") && !said.contains("aHVudGVy"), "{said}");
        sets.tear_down(set);
    }
    assert_eq!(sets.get(&shared)["data"], shared["data"]);
}

#[test]
fn an_entry_that_was_there_first_goes_with_the_set_that_had_to_add_it_again() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let shared = sets.create(sets.config("teams", json!({"names": "a\nshop\n"})));
    let set = sets.ready(sets.set(json!({"entries": [entry(&shared, "/data/names", json!({"line": "shop"}))]})));
    sets.patch(&shared, json!({"data": {"names": "a\n"}}));
    sets.request_reconcile(&set);
    eventually("the line is back", || sets.get(&shared)["data"]["names"] == "a\nshop\n");
    sets.tear_down(&set);
    assert_eq!(sets.get(&shared)["data"]["names"], "a\n");
}

#[test]
fn an_item_is_one_entry_by_whichever_key_it_is_named() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let subjects = json!({"roleRef": {"kind": "Role", "name": "none"}, "subjects": [{"kind": "User", "name": "a"}]});
    let rbac = "rbac.authorization.k8s.io/v1";
    let shared = sets.create(resource(rbac, "RoleBinding", Some(&sets.elsewhere), "shared", subjects));
    let wanting = |key: &str, namespace: &str| {
        let item = json!({"kind": "ServiceAccount", "name": "shop", "namespace": namespace});
        json!({"entries": [entry(&shared, "/subjects", json!({"key": key, "item": item}))]})
    };
    let its_namespace = || sets.get(&shared)["subjects"][1]["namespace"].clone();
    let maker = sets.ready(sets.set(wanting("name", "one")));
    for (key, namespace) in [("namespace", "one"), ("name", "two")] {
        sets.edit(&maker, wanting(key, namespace));
        sets.ready(maker.clone());
        assert_eq!(its_namespace(), namespace);
    }

    let other = sets.ready(sets.set(wanting("namespace", "two")));
    sets.edit(&maker, wanting("name", "three"));
    sets.fails_with(&maker, "claims another value");
    sets.delete(&maker);
    assert_eq!(sets.confirmed(&maker), "HandedOver");
    assert_eq!(its_namespace(), "two");
    sets.tear_down(&other);
    let live = sets.get(&shared);
    assert_eq!((&live["subjects"], &live["metadata"]["annotations"]), (&shared["subjects"], &Value::Null));
}

#[test]
fn an_entry_that_lost_its_claim_stays_with_a_warning() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let shared = sets.create(sets.config("teams", json!({"names": ""})));
    let set = sets.ready(sets.set(json!({"entries": [entry(&shared, "/data/names", json!({"line": "shop"}))]})));
    sets.annotate(&shared, finale_apis::dependents::CLAIMS, None);
    sets.request_reconcile(&set);
    assert!(sets.event(&set, "ClaimLost").contains("the entry at /data/names"));
    sets.tear_down(&set);
    assert_eq!(sets.get(&shared)["data"]["names"], "shop\n");
}
