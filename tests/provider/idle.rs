//! An AnsibleRun that is in sync costs nothing, and still misses nothing.

use serde_json::{Value, json};

use crate::support::inputs::{credential, using, var_file};
use crate::support::{CLUSTER_API, JOURNALLED, World, eventually, merged, resource, throughout};

/// How often the provider has read a single object whose name holds one of these.
fn reads_of(world: &World, objects: &[&Value]) -> usize {
    let names = objects.iter().flat_map(|object| [&object["metadata"]["name"], &object["metadata"]["uid"]]);
    let names: Vec<_> = names.filter_map(Value::as_str).collect();
    let is_of_them = |event: &&Value| {
        let name = event["objectRef"]["name"].as_str().unwrap_or_default();
        event["verb"] == "get" && names.contains(&name.trim_start_matches("finale-"))
    };
    world.provider_requests().iter().filter(is_of_them).count()
}

#[test]
fn a_restart_reads_only_the_objects_whose_inputs_have_changed_and_polls_none() {
    let world = World::new();
    let provider = world.start(&[]);
    let [(idle, its_secret), (other, edited)] = ["idle", "edited"].map(|label| {
        let secret = world.secret(json!({"vars": "text: old"}));
        (world.run(JOURNALLED, json!({"vars": {"label": label}, "varFiles": [var_file(&secret, "vars")]})), secret)
    });
    let [idle, _] = [idle, other].map(|run| world.ready(run));
    world.crash(provider);
    world.patch(&edited, json!({"stringData": {"vars": "text: new"}}));

    let reads = reads_of(&world, &[&idle, &its_secret]);
    assert!(reads > 0);
    let provider = world.start(&["--poll", "100ms", "--sync", "500ms"]);
    eventually("the edit is applied", || world.read("edited") == "new");
    eventually("it has caught up", || provider.metric("finale_objects_unchecked", "") == 0.);
    throughout(1, "the other is not read", || reads_of(&world, &[&idle, &its_secret]) == reads);
    assert_eq!(world.runs("present idle"), 1);
}

#[test]
fn an_input_that_changes_to_no_effect_is_read_and_costs_no_write() {
    let world = World::new();
    let _provider = world.start(&["--poll", "1h"]);
    let map = world.config_map(json!({"vars": "text: old"}));
    let run = world.ready(world.run(JOURNALLED, json!({"varFiles": [var_file(&map, "vars")]})));
    // Reconciles never overlap, so the first is over once the second has read.
    for other in ["first", "second"] {
        let reads = reads_of(&world, &[&map]);
        world.patch(&map, json!({"data": {"other": other}}));
        eventually("it is read", || reads_of(&world, &[&map]) > reads);
    }
    assert_eq!(
        world.get(&run)["status"]["observedInputs"][map["metadata"]["uid"].as_str().unwrap()],
        map["metadata"]["resourceVersion"]
    );
}

#[test]
fn a_change_to_anything_that_it_depends_on_wakes_it_without_a_poll() {
    let world = World::new();
    let _provider = world.start(&["--poll", "1h"]);
    let (map, key) = (world.config_map(json!({"vars": "text: old"})), world.secret(json!({"key": "old"})));
    let config = world.config(json!({"credentials": [credential(&key, "key")]}));
    let playbook = format!("{JOURNALLED}    - set_stats: {{data: {{finale_connection_details: {{a: secret}}}}}}\n");
    let manifest = using(&config, world.manifest(&playbook, json!({"varFiles": [var_file(&map, "vars")]})));
    let connection = resource("v1", "Secret", Some(&world.namespace), "connection", json!({}));
    let publishing = json!({"spec": {"writeConnectionSecretToRef": connection["metadata"]}});
    let run = world.ready(world.create(merged(manifest, publishing)));
    let usage = resource(CLUSTER_API, "ProviderConfigUsage", None, run["metadata"]["uid"].as_str().unwrap(), json!({}));

    // Each change is to wake it by itself, and without the calm that changes in quick succession earn.
    let idle_afresh = || {
        world.request_reconcile(&run);
        let token = world.get(&run)["metadata"]["annotations"][finale_apis::names::RECONCILE_REQUESTED_AT].take();
        eventually("it is idle", || world.get(&run)["status"]["lastHandledReconcileAt"] == token);
    };
    let another = credential(&world.secret(json!({"other": "value"})), "other");
    let more_credentials = json!({"spec": {"credentials": [credential(&key, "key"), another]}});
    for (input, edit) in [(&key, json!({"stringData": {"key": "new"}})), (&config, more_credentials)] {
        let record = world.record(&run);
        world.patch(input, edit);
        eventually("the record follows", || world.record(&run) != record);
        idle_afresh();
    }
    for made in [&usage, &connection] {
        world.delete(made);
        eventually("it is made again", || world.exists(made));
        idle_afresh();
    }
    world.patch_status(&run, json!({"conditions": null}));
    world.ready(run.clone());
    assert_eq!(world.runs("present"), 1);

    idle_afresh();
    world.patch(&map, json!({"data": {"vars": "text: new"}}));
    eventually("the edit is applied", || world.read("thing") == "new");
    idle_afresh();
    world.delete(&world.record(&run));
    eventually("the record is begun again", || !world.record(&run).is_null());
}
