//! Objects that come back from a backup, under new UIDs.

use finale_apis::names::{DELETION_POLICY, PAUSED, STARTED, SYNCED};
use serde_json::{Value, json};

use crate::support::{Backend, JOURNALLED, Sets, Thing, World, eventually, merged};

fn takes(parent: &Value, name: &str) -> Value {
    let reference =
        json!({"name": parent["metadata"]["name"], "fieldPath": "status.atProvider.outputs.id", "as": name});
    json!({"references": [reference]})
}

fn family(world: &World) -> [Value; 2] {
    let parent = world.ready(world.create(Thing::manifest("parent", json!({"forProvider": {"id": "one"}}))));
    let child = world.ready(world.create(Thing::manifest("child", takes(&parent, "of"))));
    [parent, child]
}

/// A child whose value is only in its record, and a provider that is down.
fn orphaned_child(world: &World, backend: &Backend) -> Value {
    let provider = backend.start(world);
    let [parent, child] = family(world);
    provider.crash();
    world.delete(&world.record(&parent));
    world.lose(&parent);
    child
}

fn restore_and_delete(world: &World, backup: Value) -> Value {
    let restored = world.create(backup);
    world.delete(&restored);
    restored
}

#[test]
fn a_record_that_is_restored_first_waits_for_its_run_which_is_applied_once_more() {
    let world = World::new();
    let provider = world.start(&[]);
    let (run, bystander) = (world.ready(world.run(JOURNALLED, json!({}))), json!({"vars": {"label": "other"}}));
    let bystander = world.ready(world.run(JOURNALLED, bystander));
    world.crash(provider);
    let (record, backup) = (world.lose(&world.record(&run)), world.lose(&run));
    world.create(record);
    world.lose(&bystander);

    let _provider = world.start(&["--sync", "1s"]);
    eventually("a stray is collected", || world.record(&bystander).is_null());
    let name = &world.record(&run)["metadata"]["name"];
    let looks = || world.provider_requests().iter().filter(|request| request["objectRef"]["name"] == *name).count();
    let before = looks();
    eventually("more garbage collections have seen the record", || looks() > before + 1);

    let restored = world.ready(world.create(backup));
    assert!(world.record(&run).is_null());
    world.delete(&restored);
    assert_eq!(world.confirmed(&restored), "Removed");
    assert!(world.event(&restored, "DeletionConfirmed").contains("the record is from a backup"));
    assert_eq!(world.journal(), ["present thing", "present other", "present thing", "absent thing"]);
}

#[test]
fn a_restored_parent_waits_for_its_child_with_no_status_or_with_the_old_one() {
    for has_status in [false, true] {
        let (world, backend) = (World::new(), Backend::default());
        let provider = backend.start(&world);
        let family = family(&world);
        provider.crash();
        let [parent, child] = family.map(|object| {
            let status = world.get(&object)["status"].take();
            let restored = world.create(world.lose(&object));
            world.patch_status(&restored, if has_status { status } else { json!({}) });
            restored
        });
        // It has no reconcile in which to claim.
        world.annotate(&child, PAUSED, Some("true"));
        world.delete(&parent);

        let _provider = backend.start(&world);
        assert!(world.blocked(&parent, "Referenced").contains("Thing child"));
        world.delete(&child);
        world.annotate(&child, PAUSED, None);
        world.gone(&parent);
        assert_eq!(backend.calls()[2..], ["delete child", "delete parent"]);
        assert_eq!(backend.state().deleted_with["child"]["of"], "one");
        assert_eq!(world.records(), [Value::Null; 0]);
    }
}

#[test]
fn a_namesake_that_was_not_restored_from_it_does_not_get_a_record() {
    let (world, backend) = (World::new(), Backend::default());
    let child = orphaned_child(&world, &backend);
    let (record, backup) = (world.lose(&world.record(&child)), world.lose(&child));
    // The stamp of another Secret makes it a copy, however young the original was.
    world.create(merged(record, json!({"metadata": {"annotations": {"finale.crossplane.io/record-stamp": "gone"}}})));
    let _provider = backend.start(&world);

    let new = world.create(merged(backup.clone(), json!({"metadata": {"annotations": null, "finalizers": null}})));
    world.fails_with(&new, "waiting for Thing parent");
    world.delete(&new);
    world.gone(&new);

    for started in [Some("2020-01-01T00:00:00Z"), None] {
        let mut of_another_life = backup.clone();
        of_another_life["metadata"]["annotations"] = started.map_or(json!({}), |time| json!({STARTED: time}));
        let other = restore_and_delete(&world, of_another_life);
        world.blocked(&other, "ValueUnknown");
        world.lose(&other);
    }

    world.confirmed(&restore_and_delete(&world, backup));
    assert_eq!(backend.state().deleted_with["child"]["of"], "one");
}

#[test]
fn the_move_of_a_record_that_a_crash_cut_short_is_completed() {
    for old_is_left in [true, false] {
        let (world, backend) = (World::new(), Backend::default());
        let child = orphaned_child(&world, &backend);
        let old = world.back_up(&world.record(&child));
        let restored = restore_and_delete(&world, world.lose(&child));
        let name = format!("finale-{}", restored["metadata"]["uid"].as_str().unwrap());
        world.create(merged(old.clone(), json!({"metadata": {"name": name}})));
        world.edit_record(&restored, |copy| copy["copiedFrom"] = child["metadata"]["uid"].clone());
        if old_is_left {
            world.annotate(&old, "finale.crossplane.io/record-stamp", None);
        } else {
            world.delete(&old);
        }

        let _provider = backend.start(&world);
        world.confirmed(&restored);
        assert_eq!(backend.state().deleted_with["child"]["of"], "one");
        assert_eq!(world.records(), [Value::Null; 0]);
    }
}

#[test]
fn of_records_that_cannot_be_told_apart_none_is_guessed() {
    let (world, backend) = (World::new(), Backend::default());
    let child = orphaned_child(&world, &backend);
    world.edit_record(&child, |record| (record["started"], record["begunAt"]) = Default::default());
    let twin = world.create(merged(world.back_up(&world.record(&child)), json!({"metadata": {"name": "finale-twin"}})));
    let restored = restore_and_delete(&world, world.lose(&child));

    let _provider = backend.start(&world);
    let message = world.blocked(&restored, "ObserveFailed");
    assert!(message.contains("several records") && message.contains("finale-twin"), "{message}");
    world.delete(&twin);
    world.confirmed(&restored);
    assert_eq!(backend.state().deleted_with["child"]["of"], "one");
}

#[test]
fn an_ordinary_life_lists_neither_records_nor_objects() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let live = |name| {
        let thing = world.ready(world.create(Thing::manifest(name, json!({}))));
        world.delete(&thing);
        world.confirmed(&thing);
    };
    let is_list = |request: &&Value| {
        request["verb"] == "list" && ["things", "secrets"].iter().any(|it| request["objectRef"]["resource"] == *it)
    };
    let lists = || world.provider_requests().iter().filter(is_list).count();
    live("first");
    let before = lists();
    live("second");
    assert_eq!(lists(), before);
}

#[test]
fn a_set_that_is_restored_with_its_record_has_its_objects_and_its_owner_again() {
    let sets = Sets::new();
    let provider = sets.start(&[]);
    let owner = sets.config_map(json!({}));
    let owned = json!({"owner": {"apiVersion": "v1", "kind": "ConfigMap", "name": owner["metadata"]["name"]}});
    let configs = ["first", "second"].map(|name| sets.config(name, json!({})));
    let hasty = sets.ready(sets.set(Sets::listing([&configs[0]])));
    let pinned = sets.ready(sets.set(merged(Sets::listing([&configs[1]]), owned)));
    sets.world.crash(provider);
    let (hasty, pinned) = (restore_and_delete(&sets, sets.lose(&hasty)), sets.create(sets.lose(&pinned)));

    let _provider = sets.start(&[]);
    assert_eq!(sets.confirmed(&hasty), "NotFound");
    assert!(!sets.exists(&configs[0]));
    sets.until(&pinned, SYNCED, "ReconcileSuccess");
    assert_eq!(sets.get(&pinned)["metadata"]["ownerReferences"][0]["uid"], owner["metadata"]["uid"]);
    sets.tear_down(&pinned);
    assert!(!sets.exists(&configs[1]));
}

/// Takes an object away from a provider that is down, restores its record, and returns its backup.
fn restore_record(world: &World, object: &Value) -> Value {
    let copy = json!({"metadata": {"annotations": {"finale.crossplane.io/record-stamp": "gone"}}});
    world.create(merged(world.lose(&world.record(object)), copy));
    world.lose(object)
}

#[test]
fn a_restored_record_goes_with_an_object_that_is_retained_before_its_first_reconcile() {
    let (world, backend) = (World::new(), Backend::default());
    let backup = restore_record(&world, &orphaned_child(&world, &backend));
    let retained = json!({"metadata": {"annotations": {DELETION_POLICY: "retain"}}});
    let restored = restore_and_delete(&world, merged(backup, retained));

    let _provider = backend.start(&world);
    world.gone(&restored);
    eventually("no record is left", || world.records().is_empty());
    assert!(backend.has("child"));
}

#[test]
fn objects_that_are_restored_one_by_one_share_a_list_and_a_record_that_it_lacks_is_still_found() {
    let (world, backend) = (World::new(), Backend::default());
    let provider = backend.start(&world);
    let things = ["a", "b", "c", "d", "e", "f"].map(|name| world.ready(world.create(Thing::manifest(name, json!({})))));
    provider.crash();
    let [first, rest @ .., late] = things.each_ref().map(|thing| restore_record(&world, thing));
    let late_record = world.lose(&world.record(&things[5]));
    let _provider = backend.start(&world);
    world.ready(world.create(first));

    let is_list = |request: &&Value| request["verb"] == "list" && request["objectRef"]["resource"] == "secrets";
    let lists = || world.provider_requests().iter().filter(is_list).count() as u64;
    let (before, began) = (lists(), std::time::Instant::now());
    rest.into_iter().for_each(|backup| drop(world.ready(world.create(backup))));
    // A list lasts ten seconds.
    assert!(lists() - before <= 1 + began.elapsed().as_secs() / 10, "{} lists", lists() - before);

    world.create(late_record);
    world.ready(world.create(late));
    assert!(things.iter().all(|thing| world.record(thing).is_null()), "each record is taken over");
}
