//! Deletions that overtake the finalizer: the API server drops an object that had none when its deletion arrived.

use finale_apis::names::{DELETION_POLICY, PAUSED, SYNCED};
use serde_json::{Value, json};

use crate::support::{Backend, JOURNALLED, Thing, World, eventually, merged};

/// Paused, so that it has no finalizer yet.
fn create_paused(world: &World, manifest: Value) -> Value {
    let object = world.create(merged(manifest, json!({"metadata": {"annotations": {PAUSED: "true"}}})));
    world.until(&object, SYNCED, "ReconcilePaused");
    object
}

fn delete_while_it_begins(world: &World, object: &Value, has_begun: impl FnMut() -> bool) {
    world.delete_slowly(object, || {
        world.annotate(object, PAUSED, None);
        eventually("it has begun", has_begun);
    });
    assert_ne!(world.get(object)["metadata"]["uid"], object["metadata"]["uid"], "the finalizer held after all");
}

/// Returns a thing that is gone, while its `create` is still held.
fn overtaken_in_create(world: &World, backend: &Backend, name: &str, spec: Value) -> Value {
    let (thing, call) = (create_paused(world, Thing::manifest(name, spec)), format!("create {name}"));
    backend.state().held.insert(call.clone());
    delete_while_it_begins(world, &thing, || backend.calls().contains(&call));
    thing
}

fn until_nothing_is_left(world: &World, object: &Value) {
    eventually("no record is left", || world.records().is_empty());
    world.gone(object);
}

#[test]
fn the_work_of_a_run_is_torn_down_after_its_apply_has_finished() {
    let world = World::new();
    let _provider = world.start(&[]);
    // It starts the warm process, for which a deletion would not wait.
    let first = world.ready(world.run(JOURNALLED, json!({"vars": {"label": "first"}})));
    let run = create_paused(&world, world.manifest(JOURNALLED, json!({})));
    world.write("hold-present", "");

    delete_while_it_begins(&world, &run, || world.runs("present") == 2);
    world.remove("hold-present");

    let receipts = || world.list("v1", "Event", Some("default"), &Default::default());
    let is_its_receipt = |event: &Value| {
        event["reason"] == "DeletionConfirmed" && event["involvedObject"]["name"] == run["metadata"]["name"]
    };
    eventually("its deletion is confirmed", || receipts().iter().any(is_its_receipt));
    assert_eq!(world.journal(), ["present first", "present thing", "absent thing"]);
    assert!(!world.has("thing"));
    world.delete(&first);
    until_nothing_is_left(&world, &run);
}

#[test]
fn its_parent_waits_for_it() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let parent = world.ready(world.create(Thing::manifest("parent", json!({}))));
    let reference = json!({"name": "parent", "fieldPath": "metadata.uid", "as": "of"});
    let child = overtaken_in_create(&world, &backend, "child", json!({"references": [reference]}));

    world.delete(&parent);
    assert!(world.blocked(&parent, "Referenced").contains("child"));
    backend.state().held.clear();

    until_nothing_is_left(&world, &child);
    assert_eq!(backend.calls(), ["create parent", "create child", "delete child", "delete parent"]);
    assert_eq!(backend.state().deleted_with["child"]["of"], parent["metadata"]["uid"]);
    assert!(backend.state().things.is_empty());
}

#[test]
fn what_is_to_be_retained_stays() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let policy = json!({"metadata": {"annotations": {DELETION_POLICY: "retain"}}});
    let thing = create_paused(&world, merged(Thing::manifest("kept", json!({})), policy));

    delete_while_it_begins(&world, &thing, || backend.has("kept"));

    until_nothing_is_left(&world, &thing);
    assert_eq!(backend.calls(), ["create kept"]);
}

#[test]
fn a_namesake_that_came_meanwhile_is_left_alone_and_the_user_is_told() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = overtaken_in_create(&world, &backend, "twice", json!({}));

    let namesake = create_paused(&world, Thing::manifest("twice", json!({})));
    backend.state().held.clear();

    let warning = world.event(&thing, "DeletionOvertook");
    assert!(warning.contains("another object has its name") && warning.contains("is not torn down"), "{warning}");
    eventually("its record goes", || world.record(&thing).is_null());
    assert_eq!(world.get(&thing)["metadata"]["uid"], namesake["metadata"]["uid"]);
    assert_eq!(backend.calls(), ["create twice"]);
}

#[test]
fn without_its_record_nothing_is_torn_down_and_the_user_is_told() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = overtaken_in_create(&world, &backend, "unrecorded", json!({}));

    world.delete(&world.record(&thing));
    backend.state().held.clear();

    assert!(world.event(&thing, "DeletionOvertook").contains("its record is gone"));
    assert!(!world.exists(&thing));
}
