//! `tags`, `skipTags`, `limit`, `verbosity` and `timeout`.

use serde_json::{Value, json};

use crate::support::inputs::local_play;
use crate::support::{JOURNALLED, World, eventually, merged};

/// Makes or removes the folders `HOST-a` and `HOST-b`, each under its tag, and `localhost-a` in a play of its own.
const TAGGED: &str = r#"
- hosts: all
  gather_facts: false
  vars: &vars {wanted: "{{ state | replace('present', 'directory') }}"}
  tasks:
    - &a {name: a, file: {path: "{{ dir }}/{{ inventory_hostname }}-a", state: "{{ wanted }}"}, tags: [a]}
    - {name: b, file: {path: "{{ dir }}/{{ inventory_hostname }}-b", state: "{{ wanted }}"}, tags: [b]}
- {hosts: localhost, gather_facts: false, vars: *vars, tasks: [*a]}
"#;

const INVENTORY: &str = "[all:vars]\nansible_connection=local\nansible_python_interpreter=python3\n[web]\none\ntwo";

fn tagged(world: &World, fields: Value) -> Value {
    world.ready(world.run(TAGGED, merged(json!({ "inventoryInline": INVENTORY }), fields)))
}

fn folders(world: &World) -> String {
    world.shell("echo *").trim().into()
}

#[test]
fn a_teardown_removes_what_each_apply_selected_and_nothing_that_none_did() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.shell("mkdir one-b two-a localhost-a");
    let run = tagged(&world, json!({"tags": ["a"], "limit": "web,!two"}));
    world.edit(&run, json!({"tags": null, "skipTags": ["a"], "limit": "two"}));
    world.ready(run.clone());
    assert_eq!(folders(&world), "localhost-a one-a one-b two-a two-b");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(folders(&world), "localhost-a one-b two-a");
    assert!(!world.events(&run).iter().any(|event| event["reason"] == "NoHostsMatched"));
}

#[test]
fn a_narrow_apply_prunes_nothing_and_narrows_no_deletion() {
    let world = World::new();
    let _provider = world.start(&[]);
    let run = tagged(&world, json!({"prune": true}));
    world.edit(&run, json!({"tags": ["b"], "limit": "one"}));
    eventually("the narrow apply is over", || world.get(&run)["status"]["observedGeneration"] == 2);
    assert_eq!(folders(&world), "localhost-a one-a one-b two-a two-b");
    assert_eq!(world.get(&run)["status"]["atProvider"]["footprint"]["stale"], 0);
    world.delete(&run);
    assert_eq!((world.confirmed(&run), folders(&world)), ("Removed".into(), "*".into()));
}

#[test]
fn tags_that_miss_the_removal_hold_the_deletion_until_they_are_edited() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = local_play(&[
        r#"{file: {path: "{{ dir }}/thing", state: directory}, when: "state == 'present'", tags: [make]}"#,
        r#"{file: {path: "{{ dir }}/thing", state: absent}, when: "state == 'absent'"}"#,
    ]);
    let run = world.ready(world.run(&playbook, json!({"tags": ["make"]})));
    world.delete(&run);
    assert!(world.blocked(&run, "Leftover").contains("/thing"));
    world.edit(&run, json!({"tags": null}));
    assert_eq!((world.confirmed(&run), world.has("thing")), ("Removed".into(), false));
}

#[test]
fn an_object_has_its_own_timeout_and_verbosity() {
    let world = World::new();
    let provider = world.start(&["--timeout", "1ms"]);
    let playbook = format!("{JOURNALLED}    - debug: {{msg: in detail, verbosity: 2}}\n");
    let patient = world.ready(world.run(&playbook, json!({"timeout": "5m", "verbosity": 2})));
    assert!(provider.artifacts(&patient).concat().contains("in detail"));
    let hasty = world.run(&local_play(&["command: sleep 600"]), json!({"timeout": "2s"}));
    world.fails_with(&hasty, "timed out after 2s; make it faster, or raise the object's timeout");
}

#[test]
fn an_earlier_whole_apply_stands_for_no_task_and_no_host_that_came_later() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.shell("mkdir one-c two-c three-a localhost-c");
    let run = tagged(&world, json!({}));
    let c = r#"{name: c, file: {path: "{{ dir }}/{{ inventory_hostname }}-c", state: "{{ wanted }}"}, tags: [c]}"#;
    let playbook = TAGGED.replace("    - &a", &format!("    - &c {c}\n    - &a")).replace("[*a]", "[*a, *c]");
    let inventory = format!("{INVENTORY}\nthree");
    world.edit(&run, json!({"playbookInline": playbook, "inventoryInline": inventory, "tags": ["b"], "limit": "web"}));
    world.ready(run.clone());
    assert!(world.has("three-b"));
    world.delete(&run);
    assert_eq!((world.confirmed(&run), folders(&world)), ("Removed".into(), "localhost-c one-c three-a two-c".into()));
}

#[test]
fn a_selection_that_misses_no_earlier_work_lets_things_go_stale() {
    let world = World::new();
    let _provider = world.start(&[]);
    let run = tagged(&world, json!({"prune": true}));
    let without_b = TAGGED.lines().filter(|line| !line.contains("name: b")).collect::<Vec<_>>().join("\n");
    world.edit(&run, json!({"playbookInline": without_b, "skipTags": ["debug"]}));
    world.ready(run.clone());
    eventually("they are pruned", || folders(&world) == "localhost-a one-a two-a");
}

#[test]
fn a_task_that_runs_once_for_all_is_torn_down_whichever_host_comes_first() {
    let world = World::new();
    let _provider = world.start(&[]);
    let once = r#"
    - {name: once, file: {path: "{{ dir }}/once", state: "{{ wanted }}"}, tags: [b], run_once: true, delegate_to: localhost}
    - &a"#;
    let playbook = TAGGED.replace("\n    - &a", once);
    let run = tagged(&world, json!({"playbookInline": playbook, "tags": ["a"], "limit": "one"}));
    world.edit(&run, json!({"tags": ["b"], "limit": "two"}));
    world.ready(run.clone());
    assert_eq!(folders(&world), "once one-a two-b");
    world.delete(&run);
    assert_eq!((world.confirmed(&run), folders(&world)), ("Removed".into(), "*".into()));
}

#[test]
fn a_teardown_playbook_runs_its_untagged_tasks_and_those_of_the_applied_tags() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.shell("mkdir localhost-b");
    let teardown = local_play(&[
        r#"{file: {path: "{{ dir }}/localhost-a", state: absent}}"#,
        r#"{file: {path: "{{ dir }}/one-a", state: absent}, tags: [a]}"#,
        r#"{file: {path: "{{ dir }}/localhost-b", state: absent}, tags: [b]}"#,
    ]);
    let fields = json!({"tags": ["a"], "limit": "one,localhost", "teardown": {"playbookInline": teardown}});
    let run = tagged(&world, fields);
    world.delete(&run);
    assert_eq!((world.confirmed(&run), folders(&world)), ("Removed".into(), "localhost-b".into()));
}

#[test]
fn an_observe_playbook_may_ask_where_the_apply_only_delegated_to() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = r#"
- hosts: one
  gather_facts: false
  tasks:
    - {file: {path: "{{ dir }}/member", state: "{{ state | replace('present', 'directory') }}"}, delegate_to: two}
"#;
    let observe = r#"
- hosts: two
  gather_facts: false
  tasks:
    - {stat: {path: "{{ dir }}/member"}, register: member, tags: [ask]}
    - {set_stats: {data: {finale_exists: "{{ member.stat.exists }}"}}}
"#;
    let run = tagged(&world, json!({"playbookInline": playbook, "observe": {"playbookInline": observe}}));
    world.delete(&run);
    assert_eq!((world.confirmed(&run), folders(&world)), ("Reported".into(), "*".into()));
}
