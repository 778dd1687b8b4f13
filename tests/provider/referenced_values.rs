//! A referrer gets true values, and its teardown those that were applied.

use finale_apis::names::{APPLIED_VALUES, DELETION_POLICY, FINALIZER, PAUSED, POLL_INTERVAL, SYNCED};
use serde_json::{Value, json};

use crate::support::inputs::local_play;
use crate::support::{Backend, JOURNALLED, NAMESPACED_API, Sets, Thing, World, eventually, merged};

fn reference(target: &str, output: &str, name: &str) -> Value {
    json!({"name": target, "fieldPath": format!("status.atProvider.outputs.{output}"), "as": name})
}

fn family(world: &World) -> (Value, Value) {
    let parent = Thing::manifest("parent", json!({"forProvider": {"id": "one", "other": "two"}}));
    let child = Thing::manifest("child", json!({"references": [reference("parent", "id", "of")]}));
    (world.ready(world.create(parent)), world.ready(world.create(child)))
}

/// A run whose output `path` holds a secret, and that Secret.
fn secretive(world: &World) -> (Value, Value) {
    let secret = world.secret(json!({"vars": "word: first-secret"}));
    let file = json!({"source": "SecretKey", "secretKeyRef": {"name": secret["metadata"]["name"], "key": "vars"}});
    let playbook = local_play(&["set_stats: {data: {finale_outputs: {path: 'at-{{ word }}'}}}"]);
    let run = world.create(world.namespaced_manifest(&playbook, json!({"varFiles": [file]})));
    assert_eq!(world.outputs(&run), json!({"path": "at-***"}));
    (run, secret)
}

/// The manifest, never polled, with the `path` of a run as `label`.
fn taking(run: &Value, manifest: Value) -> Value {
    let kind = json!({"apiVersion": NAMESPACED_API, "kind": "AnsibleRun"});
    let reference = merged(reference(run["metadata"]["name"].as_str().unwrap(), "path", "label"), kind);
    merged(manifest, json!({"metadata": {"annotations": {POLL_INTERVAL: "1h"}}, "spec": {"references": [reference]}}))
}

#[test]
fn a_masked_output_reaches_its_referrers_true_stays_hidden_there_and_wakes_them_when_it_changes() {
    let sets = Sets::new();
    let provider = sets.start(&[]);
    let (parent, secret) = secretive(&sets);
    let playbook = format!("{JOURNALLED}    - set_stats: {{data: {{finale_outputs: {{got: '{{{{ label }}}}'}}}}}}\n");
    let run = sets.create(taking(&parent, sets.namespaced_manifest(&playbook, json!({}))));
    let config = sets.config("made", json!({"got": "$(label)"}));
    let set = sets.ready(sets.create(taking(&parent, sets.set_manifest(Sets::listing([&config])))));
    assert_eq!(sets.outputs(&run), json!({"got": "***"}));
    assert!(sets.has("at-first-secret"));
    assert_eq!(sets.get(&config)["data"]["got"], "at-first-secret");

    sets.patch(&secret, json!({"stringData": {"vars": "word: second-secret"}}));
    eventually("both follow", || {
        sets.has("at-second-secret") && sets.get(&config)["data"]["got"] == "at-second-secret"
    });
    let mut shown = [&parent, &run, &set].map(|object| sets.get(object).to_string()).concat();
    sets.delete(&run);
    shown += &sets.blocked(&run, "Leftover");
    sets.remove("at-first-secret");
    assert_eq!(sets.confirmed(&run), "Removed");
    assert!(!sets.has("at-second-secret"));
    shown += &format!("{:?} {}", [&parent, &run, &set].map(|object| sets.events(object)), provider.log());
    assert!(!shown.contains("first-secret") && !shown.contains("second-secret"), "{shown}");
}

#[test]
fn what_an_earlier_release_kept_only_masked_is_neither_applied_nor_torn_down_with() {
    let world = World::new();
    let provider = world.start(&[]);
    let (parent, _) = secretive(&world);
    let referrer = || world.create(taking(&parent, world.namespaced_manifest(JOURNALLED, json!({}))));
    let old = world.ready(referrer());
    world.crash(provider);
    world.edit_record(&parent, |record| (record["unmasked"], record["ledger"]["unmaskedOutputs"]) = Default::default());
    world.edit_record(&old, |record| {
        record["references"][0] = json!({"reference": record["references"][0]["reference"], "value": "at-***"});
    });
    world.delete(&old);

    let _provider = world.start(&[]);
    let message = world.blocked(&old, "ValueUnknown");
    assert!(message.contains("recorded masked") && world.runs("absent") == 0, "{message}");
    world.follow(&message.replace(": VALUE}", ": \"at-first-secret\"}"));
    assert_eq!(world.confirmed(&old), "Removed");

    let new = referrer();
    let message = world.fails_with(&new, "only masked");
    assert!(!world.has("at-***") && !world.has("at-first-secret"));
    world.follow(&message);
    world.ready(new);
    assert!(world.has("at-first-secret"));
}

#[test]
fn an_edit_of_the_references_that_was_never_applied_does_not_aim_the_teardown() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let added = [reference("parent", "other", "new"), reference("parent", "id", "of"), reference("nobody", "id", "x")];
    for references in [json!([reference("parent", "other", "of")]), json!([]), json!(added)] {
        let (parent, child) = family(&world);
        world.annotate(&child, PAUSED, Some("true"));
        world.patch(&child, json!({"spec": {"references": references}}));
        world.delete(&child);
        world.annotate(&child, PAUSED, None);
        if references == json!(added) {
            let message = world.blocked(&child, "ValueUnknown");
            assert!(message.contains("\"new\"") && message.contains("\"x\"") && backend.has("child"), "{message}");
            world.follow(message.split_once("never applied").unwrap().1);
        }
        world.confirmed(&child);
        assert_eq!(json!(backend.state().deleted_with.remove("child")), json!({"of": "one"}), "{references}");
        world.delete(&parent);
        world.gone(&parent);
    }
}

#[test]
fn an_output_that_only_looks_masked_is_passed_on() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let (parent, child) = family(&world);
    world.edit(&parent, json!({"id": "*** hello ***"}));
    eventually("the child follows", || backend.state().things["child"]["of"] == "*** hello ***");
    world.delete(&child);
    world.confirmed(&child);
    assert_eq!(backend.state().deleted_with["child"]["of"], "*** hello ***");
}

#[test]
fn a_value_that_is_not_recorded_is_read_even_from_a_target_that_is_being_deleted() {
    let (world, backend) = (World::new(), Backend::default());
    let provider = backend.start(&world);
    let (parent, child) = family(&world);
    provider.crash();
    for object in [&world.record(&child), &parent, &child] {
        world.delete(object);
    }
    let _provider = backend.start(&world);
    world.gone(&parent);
    assert_eq!(backend.calls()[2..], ["delete child", "delete parent"]);
    assert_eq!(backend.state().deleted_with["child"]["of"], "one");
}

#[test]
fn a_value_that_is_neither_recorded_nor_readable_blocks_until_it_is_given_or_the_object_is_retained() {
    for is_retained in [false, true] {
        let (world, backend) = (World::new(), Backend::default());
        let provider = backend.start(&world);
        let (parent, child) = family(&world);
        provider.crash();
        world.lose(&parent);
        world.delete(&world.record(&child));
        world.delete(&child);

        let _provider = backend.start(&world);
        let message = world.blocked(&child, "ValueUnknown");
        assert!(message.contains("\"of\"") && message.contains("Thing parent does not exist"), "{message}");
        // Pasted as it stands, the command gives no value.
        world.follow(&message);
        world.annotate(&child, PAUSED, Some("true"));
        world.until(&child, SYNCED, "ReconcilePaused");
        world.annotate(&child, PAUSED, None);
        world.fails_with(&child, "blocked by ValueUnknown");

        let (key, value) = if is_retained { (DELETION_POLICY, "retain") } else { (APPLIED_VALUES, r#"{"of": "one"}"#) };
        world.annotate(&child, key, Some(value));
        world.gone(&child);
        let aimed_with = json!(backend.state().deleted_with.get("child"));
        assert_eq!(aimed_with, json!((!is_retained).then(|| json!({"of": "one"}))));
    }
}

#[test]
fn a_variable_that_was_moved_to_a_reference_and_never_applied_leaves_the_default_alone() {
    let world = World::new();
    let _provider = world.start(&[]);
    let run = world.ready(world.run(JOURNALLED, json!({"vars": {"label": "mine"}})));
    world.write("thing", "someone else's, under the playbook's default name");
    let moved = json!({"references": [reference("nobody", "id", "label")], "forProvider": {"vars": {"label": null}}});
    world.patch(&run, json!({"spec": moved, "metadata": {"finalizers": [FINALIZER, "example.com/first"]}}));
    world.fails_with(&run, "waiting for AnsibleRun nobody");
    // The first block of the deletion comes before any look at the record.
    world.delete(&run);
    world.blocked(&run, "Finalizers");
    world.patch(&run, json!({"metadata": {"finalizers": [FINALIZER]}}));

    let message = world.blocked(&run, "ValueUnknown");
    assert!(message.contains("added after the last apply") && world.runs("absent") == 0, "{message}");
    world.follow(&message.replace(": VALUE}", ": \"mine\"}"));
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(world.has("thing") && !world.has("mine"));
}

#[test]
fn a_reference_that_is_added_during_the_deletion_is_a_repair_and_is_read_live() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = world.ready(world.create(Thing::manifest("a", json!({}))));
    backend.state().is_down = true;
    world.delete(&thing);
    world.blocked(&thing, "ObserveFailed");

    let secret = world.secret(json!({"wrong": "no", "right": "yes"}));
    let repair = |key: &str| {
        let reference = json!({
            "apiVersion": "v1", "kind": "Secret", "namespace": world.namespace, "name": secret["metadata"]["name"],
            "fieldPath": format!("data.{key}"), "as": "token",
        });
        world.patch(&thing, json!({"spec": {"references": [reference]}}));
    };
    repair("missing");
    assert!(world.blocked(&thing, "ValueUnknown").contains("no value at data.missing"));
    repair("wrong");
    world.blocked(&thing, "ObserveFailed");
    repair("right");
    backend.state().is_down = false;
    world.confirmed(&thing);
    assert_eq!(backend.state().deleted_with["a"]["token"], "eWVz");
}

#[test]
fn a_reference_blocks_nothing_if_no_apply_ever_ran() {
    let world = World::new();
    let _provider = world.start(&[]);
    let missing = format!("- {{name: gone, src: 'git+file://{}'}}", world.scratch("none").display());
    let config = json!({"name": world.config(json!({"requirements": missing}))["metadata"]["name"]});
    let run =
        world.create(merged(world.manifest(JOURNALLED, json!({})), json!({"spec": {"providerConfigRef": config}})));
    world.fails_with(&run, "create failed");
    assert_eq!(world.get(&run)["metadata"]["finalizers"], json!([FINALIZER]));
    world.patch(&run, json!({"spec": {"references": [reference("nobody", "id", "label")]}}));
    world.fails_with(&run, "waiting for AnsibleRun nobody");
    world.delete(&run);
    world.confirmed(&run);
}
