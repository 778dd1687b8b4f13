//! `spec.references`: order, values and claims, and what becomes of a reference that is wrong.

use std::time::Duration;

use finale_apis::names::{DELETION_POLICY, EXTERNAL_NAME, POLL_INTERVAL, SYNCED};
use kube::api::DeleteParams;
use serde_json::{Value, json};

use crate::support::{Backend, CLUSTER_API, JOURNALLED, Thing, World, eventually, merged, resource, within};

/// An object that waits for a target is tried again after a minute. What comes sooner came from a watch.
const BEFORE_A_RETRY: Duration = Duration::from_secs(45);

/// A thing that is not polled while a test lasts.
fn thing(name: &str, spec: Value) -> Value {
    merged(Thing::manifest(name, spec), json!({"metadata": {"annotations": {POLL_INTERVAL: "1h"}}}))
}

fn parent(id: &str) -> Value {
    thing("parent", json!({"forProvider": {"id": id}}))
}

fn child() -> Value {
    thing("child", json!({"references": [{"name": "parent", "fieldPath": "status.atProvider.outputs.id", "as": "of"}]}))
}

fn family(world: &World) -> (Value, Value) {
    (world.ready(world.create(parent("one"))), world.ready(world.create(child())))
}

fn referring(name: &str, target: &str) -> Value {
    thing(name, json!({"references": [{"name": target}]}))
}

fn value_of_child(backend: &Backend) -> Option<String> {
    backend.state().things.get("child")?.get("of").cloned()
}

fn claims(world: &World, object: &Value) -> Vec<Value> {
    let status = &world.get(object)["status"];
    status["claims"].as_array().into_iter().flatten().map(|claim| json!([claim["uid"], claim["used"]])).collect()
}

fn uid(object: &Value) -> &Value {
    &object["metadata"]["uid"]
}

fn owned_by(owner: &Value) -> Value {
    let (api, kind, name) = (&owner["apiVersion"], &owner["kind"], &owner["metadata"]["name"]);
    let owner = json!({"apiVersion": api, "kind": kind, "name": name, "uid": uid(owner), "blockOwnerDeletion": true});
    json!({"metadata": {"ownerReferences": [owner]}})
}

#[test]
fn a_child_is_made_after_its_parent_follows_its_value_and_is_torn_down_first() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let child = world.create(child());
    world.fails_with(&child, "waiting for Thing parent, which does not exist");
    backend.state().held.insert("create parent".into());
    let parent = world.create(parent("one"));
    world.fails_with(&child, "which is not Ready");
    backend.state().held.clear();
    within(BEFORE_A_RETRY, "the child is made", || value_of_child(&backend).as_deref() == Some("one"));

    world.edit(&parent, json!({"id": "two"}));
    eventually("the child follows", || value_of_child(&backend).as_deref() == Some("two"));

    world.delete(&parent);
    assert!(world.blocked(&parent, "Referenced").contains("Thing child"));
    world.delete(&child);
    world.gone(&parent);
    let calls = ["create parent", "create child", "update parent", "update child", "delete child", "delete parent"];
    assert_eq!(backend.calls(), calls);
    assert_eq!(backend.state().deleted_with["child"]["of"], "two");
}

#[test]
fn a_teardown_does_not_aim_with_a_value_whose_apply_was_overtaken_by_the_deletion() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let map = world.config_map(json!({"id": "one"}));
    let target = json!({"apiVersion": "v1", "kind": "ConfigMap", "fieldPath": "data.id", "as": "of"});
    let place = json!({"namespace": world.namespace, "name": map["metadata"]["name"]});
    let child = world.ready(world.create(thing("child", json!({"references": [merged(target, place)]}))));
    let observations = backend.state().observations;
    backend.state().held.insert("observe child".into());
    world.patch(&map, json!({"data": {"id": "two"}}));
    eventually("the new value is being observed", || backend.state().observations > observations);
    world.delete(&child);
    backend.state().held.clear();
    world.confirmed(&child);
    assert_eq!(backend.calls(), ["create child", "delete child"]);
    assert_eq!(backend.state().deleted_with["child"]["of"], "one");
}

#[test]
fn a_config_map_wakes_its_referrer_and_is_neither_held_nor_needed_for_the_teardown() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let reference = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "namespace": world.namespace, "name": "settings",
        "fieldPath": "data[app.id]", "as": "of",
    });
    let child = world.create(thing("child", json!({"references": [reference]})));
    world.fails_with(&child, "which does not exist");
    let map = world.create(resource("v1", "ConfigMap", Some(&world.namespace), "settings", json!({})));
    within(BEFORE_A_RETRY, "the field is missed", || {
        world.condition(&child, SYNCED)["message"]
            .as_str()
            .is_some_and(|text| text.contains("no value at data[app.id]"))
    });
    for id in ["one", "two"] {
        world.patch(&map, json!({"data": {"app.id": id}}));
        within(BEFORE_A_RETRY, "the child follows", || value_of_child(&backend).as_deref() == Some(id));
    }

    world.delete(&map);
    assert!(!world.exists(&map));
    world.delete(&child);
    assert_eq!(world.confirmed(&child), "NotFound");
    assert_eq!(backend.state().deleted_with["child"]["of"], "two");
}

#[test]
fn a_claim_that_no_run_has_used_is_withdrawn_when_its_target_is_deleted() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let parent = world.ready(world.create(parent("one")));
    backend.state().is_down = true;
    let child = world.create(child());
    world.fails_with(&child, "the backend is down");
    assert_eq!(claims(&world, &child), [json!([uid(&parent), false])]);

    world.delete(&parent);
    world.fails_with(&child, "which is being deleted");
    assert!(claims(&world, &child).is_empty());
    backend.state().is_down = false;
    world.gone(&parent);
    assert_eq!(backend.calls(), ["create parent", "delete parent"]);
}

#[test]
fn a_parent_that_is_deleted_while_its_child_is_being_made_waits_for_it() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let parent = world.ready(world.create(parent("one")));
    backend.state().held.insert("observe child".into());
    let child = world.create(child());
    eventually("the parent is marked", || world.get(&parent)["status"]["referenced"] == true);
    world.delete(&parent);
    world.blocked(&parent, "Referenced");
    backend.state().held.clear();
    let child = world.ready(child);
    assert_eq!(claims(&world, &child), [json!([uid(&parent), true])]);
    assert_eq!(backend.calls(), ["create parent", "create child"]);
}

#[test]
fn a_used_claim_lasts_until_the_referrer_has_applied_without_it() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let (parent, child) = family(&world);
    world.delete(&parent);
    backend.state().held.insert("update child".into());
    world.patch(&child, json!({"spec": {"references": null}}));
    eventually("the update begins", || backend.calls().contains(&"update child".into()));
    world.blocked(&parent, "Referenced");
    assert_eq!(claims(&world, &child), [json!([uid(&parent), true])]);
    backend.state().held.clear();
    assert_eq!(world.confirmed(&parent), "NotFound");
    assert!(claims(&world, &child).is_empty() && backend.has("child"));
}

#[test]
fn a_retained_target_leaves_at_once_and_one_that_takes_its_name_is_claimed_anew() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let (first, child) = family(&world);
    world.annotate(&first, DELETION_POLICY, Some("retain"));
    world.delete(&first);
    world.gone(&first);
    world.edit(&child, json!({"size": "large"}));
    let child = world.ready(child);
    assert_eq!(value_of_child(&backend).as_deref(), Some("one"), "the recorded value outlasts the target");

    let second = world.create(parent("two"));
    eventually("the child follows", || value_of_child(&backend).as_deref() == Some("two"));
    eventually("only the new one is claimed", || claims(&world, &child) == [json!([uid(&second), true])]);
    world.delete(&second);
    world.blocked(&second, "Referenced");
}

#[test]
fn a_read_only_target_is_found_by_its_external_name_and_never_touched() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let read_only = thing("parent", json!({"managementPolicies": ["Observe"]}));
    let annotations = json!({EXTERNAL_NAME: "theirs", DELETION_POLICY: "delete"});
    let parent = world.create(merged(read_only, json!({"metadata": {"annotations": annotations}})));
    world.fails_with(&parent, "does not exist");
    backend.state().things.insert("theirs".into(), [("id".into(), "one".into())].into());
    let child = world.ready(world.create(child()));

    world.delete(&parent);
    world.gone(&parent);
    assert!(world.event(&parent, "Retained").contains("spec.managementPolicies"));
    world.delete(&child);
    world.gone(&child);
    assert_eq!(backend.calls(), ["create child", "delete child"]);
    assert_eq!(backend.state().deleted_with["child"]["of"], "one");
}

#[test]
fn every_member_of_a_cycle_names_it_until_one_reference_is_removed() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let ring = [("a", "b"), ("b", "c"), ("c", "a")].map(|(name, target)| {
        let member = world.create(referring(name, target));
        world.until(&member, SYNCED, "ReconcileError");
        member
    });
    let names_it =
        |member| world.condition(member, SYNCED)["message"].as_str().is_some_and(|text| text.contains("cycle"));
    within(BEFORE_A_RETRY, "all name the cycle", || ring.iter().all(names_it));
    world.fails_with(&ring[0], "Thing a -> Thing b -> Thing c -> Thing a");
    assert!(backend.calls().is_empty());

    world.patch(&ring[2], json!({"spec": {"references": null}}));
    within(BEFORE_A_RETRY, "all are made", || backend.has("a"));
    assert_eq!(backend.calls(), ["create c", "create b", "create a"]);
}

#[test]
fn in_a_cycle_of_claims_the_lowest_uid_goes_first_once_all_are_deleted() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let a = world.ready(world.create(thing("a", json!({}))));
    let b = world.ready(world.create(referring("b", "a")));
    // Without the right to update, b keeps its claim on a after the reference has turned round.
    let frozen = json!({"managementPolicies": ["Observe", "Create", "Delete"], "forProvider": {"size": "large"}});
    world.patch(&b, json!({"spec": merged(frozen, json!({"references": null}))}));
    let b = world.ready(b);
    world.patch(&a, json!({"spec": {"references": [{"name": "b"}]}}));
    eventually("a claims b", || claims(&world, &a) == [json!([uid(&b), true])]);

    let mut pair = [("delete a", a), ("delete b", b)];
    pair.sort_by_key(|(_, object)| uid(object).to_string());
    world.delete(&pair[0].1);
    world.blocked(&pair[0].1, "Referenced");
    world.delete(&pair[1].1);
    world.gone(&pair[1].1);
    assert_eq!(backend.calls()[2..], [pair[0].0, pair[1].0]);
}

#[test]
fn a_target_does_not_wait_for_a_referrer_that_it_owns() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let (parent, child) = family(&world);
    world.patch(&child, owned_by(&parent));
    world.delete(&parent);
    assert_eq!([&parent, &child].map(|object| world.confirmed(object)), ["NotFound"; 2]);
    assert_eq!(backend.state().deleted_with["child"]["of"], "one");
}

#[test]
fn a_referrer_that_owns_its_target_can_be_deleted_in_the_foreground() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let (parent, child) = family(&world);
    world.patch(&parent, owned_by(&child));
    world.delete_with(&child, &DeleteParams::foreground());
    world.gone(&parent);
    world.gone(&child);
    assert_eq!(backend.calls()[2..], ["delete child", "delete parent"]);
}

#[test]
fn a_chain_that_is_deleted_whole_does_not_list_all_objects_for_each_link() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let names: Vec<_> = (0..20).map(|number| format!("link-{number}")).collect();
    let mut chain = vec![world.create(thing(&names[0], json!({})))];
    chain.extend(names.windows(2).map(|pair| world.create(referring(&pair[1], &pair[0]))));
    let last = world.ready(chain.pop().unwrap());
    chain.iter().for_each(|link| world.delete(link));
    chain.iter().for_each(|link| drop(world.blocked(link, "Referenced")));

    let is_list = |request: &&Value| request["verb"] == "list" && request["objectRef"]["resource"] == "things";
    let lists = || world.provider_requests().iter().filter(is_list).count();
    let before = lists();
    world.delete(&last);
    world.gone(&chain[0]);
    assert_eq!(backend.calls()[20..], names.iter().rev().map(|name| format!("delete {name}")).collect::<Vec<_>>());
    assert!((1..=3).contains(&(lists() - before)), "{} lists", lists() - before);
}

#[test]
fn a_bad_reference_is_named_makes_nothing_and_leaves_the_object_deletable() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let parent = world.ready(world.create(parent("one")));
    let value = json!({"name": "parent", "fieldPath": "metadata.name", "as": "x"});
    let cases = [
        (json!([{"name": "nobody"}]), "Thing nobody, which does not exist"),
        (json!([{"name": "parent", "fieldPath": "status.nothing", "as": "x"}]), "no value at status.nothing"),
        (json!([{"name": "parent", "fieldPath": "status..id", "as": "x"}]), "has an empty segment"),
        (json!([{"name": "parent", "as": "x"}]), "needs a fieldPath"),
        (json!([value, value]), "spec.references[1], to parent: an earlier reference has the same `as`"),
        (json!([{"name": "a/b"}]), "cannot be the name"),
        (json!([{"name": "x", "kind": "Gadget"}]), "serves no kind Gadget in test.example.com/v1"),
        (json!([{"name": "x", "apiVersion": "nowhere.example.com/v1"}]), "serves no kind Thing in nowhere"),
        (json!([{"name": "x", "apiVersion": "v1", "kind": "ConfigMap"}]), "add a namespace"),
        (
            json!([{"name": "default", "apiVersion": "v1", "kind": "Namespace"}]),
            "grant the provider get, list and watch",
        ),
    ];
    for (references, words) in cases {
        let object = world.create(thing(&World::unique("bad"), json!({"references": references})));
        world.fails_with(&object, words);
        assert!(claims(&world, &object).is_empty(), "{words}");
        world.delete(&object);
        world.gone(&object);
    }
    assert_eq!(backend.calls(), ["create parent"]);
    assert!(world.exists(&parent));
}

#[test]
fn a_reference_that_goes_bad_after_a_run_leaves_the_teardown_its_recorded_value() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let (parent, child) = family(&world);
    let typo = json!({"name": "praent", "fieldPath": "status.atProvider.outputs.id", "as": "of"});
    world.patch(&child, json!({"spec": {"references": [typo]}}));
    world.fails_with(&child, "Thing praent, which does not exist");
    world.delete(&parent);
    world.blocked(&parent, "Referenced");
    world.delete(&child);
    world.gone(&parent);
    assert_eq!(backend.calls()[2..], ["delete child", "delete parent"]);
    assert_eq!(backend.state().deleted_with["child"]["of"], "one");
}

#[test]
fn a_namespaced_referrer_holds_a_target_in_its_namespace_and_reaches_no_other() {
    let world = World::new();
    let _provider = world.start(&[]);
    let namespaced = |label: &str, references: Value| {
        let manifest = world.namespaced_manifest(JOURNALLED, json!({"vars": {"label": label}}));
        world.create(merged(manifest, json!({"spec": {"references": references}})))
    };
    let parent = namespaced("parent", json!([]));
    let child = world.ready(namespaced("child", json!([{"name": parent["metadata"]["name"]}])));
    for reference in [
        json!({"name": "x", "namespace": "default"}),
        json!({"name": "x", "namespace": "default", "apiVersion": "v1", "kind": "Secret"}),
        json!({"name": "x", "apiVersion": CLUSTER_API}),
    ] {
        let stray = namespaced("stray", json!([reference]));
        world.fails_with(&stray, &format!("leads out of namespace {}", world.namespace));
        world.delete(&stray);
        world.gone(&stray);
    }
    world.delete(&parent);
    world.blocked(&parent, "Referenced");
    world.delete(&child);
    world.gone(&parent);
    assert_eq!(world.journal(), ["present parent", "present child", "absent child", "absent parent"]);
}

#[test]
fn a_value_from_a_secret_reaches_the_playbook_and_nothing_that_is_shown() {
    let world = World::new();
    let provider = world.start(&[]);
    let (plain, encoded) = ("correct-horse", "Y29ycmVjdC1ob3JzZQ==");
    let secret = world.secret(json!({"password": plain}));
    let reference = json!({
        "apiVersion": "v1", "kind": "Secret", "namespace": world.namespace, "name": secret["metadata"]["name"],
        "fieldPath": "data.password", "as": "password",
    });
    let playbook = "- hosts: localhost\n  gather_facts: false\n  tasks:\n    \
        - copy: {dest: '{{ dir }}/seen', content: '{{ password | b64decode }}'}\n    \
        - fail: {msg: 'refused {{ password }} and {{ password | b64decode }}'}";
    let run = world.create(merged(world.manifest(playbook, json!({})), json!({"spec": {"references": [reference]}})));
    world.fails_with(&run, "refused");
    assert_eq!(world.read("seen"), plain);
    let shown = format!("{} {:?} {}", world.get(&run), world.events(&run), provider.log());
    assert!(!shown.contains(plain) && !shown.contains(encoded), "{shown}");
}
