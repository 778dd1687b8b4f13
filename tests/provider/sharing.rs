//! The last claimant removes a thing, and nobody before.

use finale_apis::ansible::RUN_POLICY;
use finale_apis::names::POLL_INTERVAL;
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
        r#"{copy: {dest: "{{ dir }}/shared/key", content: x}, when: state == 'present' and found.rc != 0}"#,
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
    eventually("the heir has it on record", || world.get(&new)["status"]["atProvider"]["footprint"]["things"] == 3);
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

/// Holds a deletion's absent-check until another object's new apply has put the word back in the file.
fn check_after_reapply(word: &str, file: &str) -> String {
    let wait = format!("'cd ' ~ dir ~ '; until grep -q {word} {file}; do sleep 0.1; done; touch checked'");
    format!(
        r#"{{set_fact: {{waited: "{{{{ lookup('pipe', {wait}) }}}}"}}, when: state == 'absent' and ansible_check_mode}}"#
    )
}

#[test]
fn objects_that_only_look_alike_each_tear_down_their_own_work() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = local_play(&[
        &check_after_reapply("touch", "job.sh"),
        r#"copy: {dest: "{{ dir }}/job.sh", content: "{{ 'touch' if state == 'present' else 'rm' }} {{ dir }}/{{ own }}"}"#,
        r#"{command: "sh {{ dir }}/job.sh", tags: finale_ignore}"#,
    ]);
    let own = json!({"vars": {"own": "{{ ansible_provider_meta.managed_resource.external_name }}"}});
    let [first, second] = [(); 2].map(|()| world.ready(world.run(&playbook, own.clone())));
    world.delete(&first);
    world.gone(&first);
    assert_eq!([first, second].map(|run| world.has(run["metadata"]["name"].as_str().unwrap())), [false, true]);
    assert!(world.has("checked"));
}

#[test]
fn a_teardown_is_not_repeated_since_another_object_has_written_its_own_file_again() {
    let world = World::new();
    let _provider = world.start(&[]);
    let owner = world.ready(world.run(&local_play(&[r#"copy: {dest: "{{ dir }}/conf", content: "on\n"}"#]), json!({})));
    let guest = local_play(&[
        &check_after_reapply("on", "conf"),
        r#"lineinfile: {path: "{{ dir }}/conf", line: "on", state: "{{ state }}"}"#,
        r#"{shell: {cmd: "echo >>{{ dir }}/teardowns"}, tags: finale_ignore, when: state == 'absent'}"#,
        r#"{command: {cmd: "touch {{ dir }}/own", creates: "{{ dir }}/own"}, when: state == 'present'}"#,
        // It changes nothing that shows, so a check has to follow.
        r#"{command: {cmd: "true", removes: "{{ dir }}/own"}, when: state == 'absent'}"#,
        r#"{command: {cmd: "rm {{ dir }}/own", removes: "{{ dir }}/own"}, when: state == 'absent'}"#,
    ]);
    let guest = world.ready(world.run(&guest, json!({})));
    world.delete(&guest);
    world.gone(&guest);
    world.event(&owner, "ClaimLost");
    assert_eq!(world.shell("ls | xargs; cat conf teardowns"), "checked conf teardowns\non\n\n");
}

#[test]
fn a_loss_is_told_though_the_teardowns_result_cannot_be_saved() {
    let world = World::new();
    let _provider = world.start(&[]);
    let write = r#"copy: {dest: "{{ dir }}/input", content: "{{ state }}"}"#;
    let wait = r#"{set_fact: {waited: "{{ lookup('pipe', 'cd ' ~ dir ~ '; touch begun; while [ -e hold ]; do sleep 0.1; done') }}"},
                   when: state == 'absent'}"#;
    let [one, two] = two(&world, &[write, wait], json!({}));
    world.write("hold", "");
    world.delete(&one);
    eventually("its teardown has written the file", || world.has("begun"));
    world.patch(&world.record(&one), json!({"immutable": true}));
    world.remove("hold");
    world.event(&two, "ClaimLost");
    eventually("the other object is applied again", || world.read("input") == "present");
}

#[test]
fn a_teardown_runs_its_own_steps_though_other_objects_claim_all_that_it_made() {
    let world = World::new();
    let _provider = world.start(&[]);
    let tasks = [
        SHARED,
        r#"{copy: {dest: "{{ dir }}/shared/helper", content: x}, register: helper, when: state == 'present'}"#,
        r#"{shell: "echo {{ own }} >>{{ dir }}/deregistered", changed_when: false, when: state == 'absent'}"#,
    ];
    let [one, _] = two(&world, &tasks, json!({}));
    world.delete(&one);
    assert_eq!((world.confirmed(&one), world.read("deregistered")), ("HandedOver".into(), "one\n".into()));
    assert!(world.has("shared/helper"));
}

#[test]
fn the_last_claimant_waits_for_a_teardown_that_still_needs_the_thing() {
    let world = World::new();
    let _provider = world.start(&[]);
    let work = r#"{shell: "touch begun; while [ -e hold ]; do sleep 0.1; done; ls shared", args: {chdir: "{{ dir }}"},
                   changed_when: false, when: state == 'absent' and own == 'one'}"#;
    let [one, two] = two(&world, &[work, SHARED, OWN], json!({}));
    world.write("hold", "");
    world.delete(&one);
    eventually("its teardown runs", || world.has("begun"));
    world.delete(&two);
    assert!(world.blocked(&two, "InUse").contains("may need things that this one removes") && world.has("shared"));

    world.remove("hold");
    world.gone(&one);
    world.request_reconcile(&two);
    world.gone(&two);
    assert_eq!(world.shell("ls"), "begun\n");
}

#[test]
fn a_mode_or_a_removal_that_another_object_wants_too_is_undone_by_the_last() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.shell("printf 'a\\ntelnet=on\\n' >conf; touch key; echo x >default; chmod 666 key");
    let before = world.tree(".");
    let run =
        |tasks: [&str; 3]| world.ready(world.run(&local_play(&tasks), json!({"teardown": {"leftovers": "Remove"}})));
    let first = run([
        r#"file: {path: "{{ dir }}/key", mode: "0600"}"#,
        r#"lineinfile: {path: "{{ dir }}/conf", line: telnet=on, state: absent}"#,
        r#"file: {path: "{{ dir }}/default", state: absent}"#,
    ]);
    let second = run([
        r#"file: {path: "{{ dir }}/key", mode: "u=rw,go="}"#,
        r#"lineinfile: {path: "{{ dir }}/conf", regexp: ^telnet, state: absent}"#,
        r#"file: {dest: "{{ dir }}/default", state: absent}"#,
    ]);
    let applied = world.tree(".");
    world.delete(&first);
    world.gone(&first);
    assert_eq!(world.tree("."), applied);
    world.delete(&second);
    world.gone(&second);
    assert_eq!(world.tree("."), before);
}

#[test]
fn one_line_in_the_homes_of_two_users_is_two_things() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.shell("mkdir one two; touch one/rc two/rc");
    let line =
        r#"{lineinfile: {path: ~/rc, line: x, state: "{{ state }}"}, environment: {HOME: "{{ dir }}/{{ own }}"}}"#;
    let [one, _] = two(&world, &[line], json!({}));
    world.delete(&one);
    assert_eq!((world.confirmed(&one), world.shell("grep -l x */rc")), ("Removed".into(), "two/rc\n".into()));
}

#[test]
fn an_heir_that_polls_does_not_wait_for_its_next_poll() {
    let world = World::new();
    let _provider = world.start(&[]);
    let first = world.ready(world.run(&local_play(&[SHARED]), json!({})));
    let annotations = json!({RUN_POLICY: "CheckWhenObserve", POLL_INTERVAL: "1h"});
    let manifest =
        merged(world.manifest(&local_play(&[SHARED]), json!({})), json!({"metadata": {"annotations": annotations}}));
    let heir = world.ready(world.create(manifest));
    world.delete(&first);
    eventually("it has inherited", || world.get(&heir)["status"]["atProvider"]["footprint"]["things"] == 1);
}
