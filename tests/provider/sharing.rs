//! The last claimant removes a thing, and nobody before.

use serde_json::{Value, json};

use crate::support::inputs::local_play;
use crate::support::{World, eventually, merged};

const SHARED: &str =
    r#"file: {path: "{{ dir }}/shared", state: "{{ 'directory' if state == 'present' else 'absent' }}"}"#;
const OWN: &str =
    r#"file: {path: "{{ dir }}/{{ own }}", state: "{{ 'directory' if state == 'present' else 'absent' }}"}"#;

fn two(world: &World, tasks: &[&str], for_provider: Value) -> [Value; 2] {
    let run = |own| world.run(&local_play(tasks), merged(json!({"vars": {"own": own}}), for_provider.clone()));
    ["one", "two"].map(|own| world.ready(run(own)))
}

#[test]
fn an_object_that_is_renamed_in_one_step_keeps_its_work_and_the_new_one_removes_it() {
    let world = World::new();
    let provider = world.start(&[]);
    let playbook = local_play(&[
        r#"{command: "ls {{ dir }}/shared/db", register: found, changed_when: false, failed_when: false}"#,
        r#"{command: "mv {{ dir }}/shared/db {{ dir }}/dropped", when: state == 'absent' and found.rc == 0}"#,
        SHARED,
        r#"{command: "mkdir {{ dir }}/shared/db", when: state == 'present' and found.rc != 0}"#,
    ]);
    let old = world.ready(world.run(&playbook, json!({})));
    world.write("shared/db/orders", "1");

    // So that the provider comes to the deletion no later than to the new object.
    world.crash(provider);
    let new = world.run(&playbook, json!({}));
    world.delete(&old);
    let _provider = world.start(&[]);
    assert_eq!(world.confirmed(&old), "HandedOver");
    assert!(world.has("shared/db/orders"));
    eventually("the heir has it on record", || world.get(&new)["status"]["atProvider"]["footprint"]["things"] == 2);
    eventually("the bequest is gone", || world.records().len() == 1);

    world.delete(&new);
    assert_eq!(world.confirmed(&new), "Removed");
    assert_eq!(world.shell("ls"), "dropped\n");
}

#[test]
fn a_claim_of_another_namespace_holds_back_a_removal_and_its_heir_restores_the_state_before() {
    let world = World::new();
    let _provider = world.start(&["--allow-path", world.dir.to_str().unwrap()]);
    world.shell("echo Welcome >motd; echo a >hosts");
    let before = world.tree(".");
    let playbook = local_play(&[
        SHARED,
        OWN,
        r#"lineinfile: {path: "{{ dir }}/hosts", line: db, state: "{{ state }}"}"#,
        r#"{copy: {dest: "{{ dir }}/motd", content: "{{ own }}"}, when: state == 'present'}"#,
    ]);
    let spec = |own| json!({"vars": {"own": own}, "teardown": {"leftovers": "Remove"}});
    let first = world.ready(world.run(&playbook, spec("one")));
    let second = world.ready(world.create(world.namespaced_manifest(&playbook, spec("two"))));
    assert!(
        world.event(&second, "ConflictingContent").starts_with("a cluster-scoped object writes other content to file:")
    );

    world.delete(&first);
    let receipt = world.receipt(&first);
    assert!(
        receipt.contains("handed over to an object of another namespace") && !receipt.contains(&world.namespace),
        "{receipt}"
    );
    assert_eq!(world.shell("ls | xargs; cat hosts motd"), "hosts motd shared two\na\ndb\ntwo");
    world.delete(&second);
    assert_eq!((world.confirmed(&second), world.tree(".")), ("Undone".into(), before));
}

#[test]
fn a_removal_that_cannot_be_narrowed_waits_for_the_other_claimant() {
    let world = World::new();
    let _provider = world.start(&[]);
    let make = r#"{file: {path: "{{ dir }}/{{ item }}", state: directory}, when: state == 'present',
                   loop: ["sites/{{ own }}", "jobs/{{ own }}"]}"#;
    let by_command = r#"{name: wipe, shell: {cmd: "rm -r {{ dir }}/jobs/*", removes: "{{ dir }}/jobs/{{ own }}"}, when: state == 'absent'}"#;
    let at_once = r#"{name: sweep, file: {path: "{{ dir }}/sites", state: absent}, when: state == 'absent'}"#;
    let [one, two] = two(&world, &[make, by_command, at_once], json!({"teardown": {"retryAfter": "0"}}));

    world.delete(&one);
    let (message, other) = (world.blocked(&one, "InUse"), two["metadata"]["name"].as_str().unwrap());
    for task in ["wipe", "sweep"] {
        let line = format!("\"{task}\" on localhost was skipped, since it may remove what AnsibleRun {other} claims");
        assert!(message.contains(&line), "{message}");
    }
    assert!(world.has("sites/two") && world.has("jobs/two"));
    world.delete(&two);
    [one, two].iter().for_each(|run| world.gone(run));
    assert_eq!(world.shell("find . | xargs"), ". ./jobs\n");
}

#[test]
fn of_objects_that_are_deleted_at_once_in_two_shards_just_one_removes_what_they_share() {
    let world = World::new();
    let _providers = [(); 2].map(|()| world.start(&["--replicas", "2"]));
    let note = r#"{set_fact: {noted: "{{ lookup('pipe', 'echo >>' ~ dir ~ '/removals') }}"},
                   when: state == 'absent' and shared is not skipped}"#;
    let playbook = local_play(&[&format!("{{{SHARED}, register: shared}}"), note, OWN]);
    // The first two names fall to different shards.
    let runs = ["a", "b", "c", "d"].map(|name| {
        let manifest = world.manifest(&playbook, json!({"vars": {"own": name}}));
        world.create(merged(manifest, json!({"metadata": {"name": name}})))
    });
    let runs = runs.map(|run| world.ready(run));
    runs.iter().for_each(|run| world.delete(run));
    runs.iter().for_each(|run| world.gone(run));
    assert_eq!((world.shell("ls"), world.read("removals")), ("removals\n".into(), "\n".into()));
}

#[test]
fn an_apply_that_found_a_thing_in_place_is_made_again_if_a_teardown_beside_it_took_that() {
    let world = World::new();
    let _provider = world.start(&[]);
    let first = world.ready(world.run(&local_play(&[SHARED]), json!({})));
    world.write("hold", "");
    let wait = r#"set_fact: {waited: "{{ lookup('pipe', 'cd ' ~ dir ~ '; touch begun; while [ -e hold ]; do sleep 0.1; done') }}"}"#;
    let second = world.run(&local_play(&[SHARED, wait]), json!({}));
    eventually("it has found the folder", || world.has("begun"));

    world.delete(&first);
    assert_eq!(world.confirmed(&first), "Removed");
    world.remove("hold");
    world.ready(second);
    assert!(world.has("shared"));
}

#[test]
fn a_prune_hands_over_what_another_object_claims() {
    let world = World::new();
    let _provider = world.start(&[]);
    let [one, two] = two(&world, &[SHARED, OWN], json!({"prune": true}));
    world.edit(&one, json!({"playbookInline": local_play(&[OWN])}));
    assert!(world.event(&one, "Pruned").starts_with("handed directory:"));
    assert!(world.has("shared"));
    world.edit(&two, json!({"playbookInline": local_play(&[OWN])}));
    assert!(world.event(&two, "Pruned").starts_with("undid directory:"));
    assert_eq!(world.shell("ls | xargs"), "one two\n");
}
