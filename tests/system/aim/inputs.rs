//! Inputs that have changed since the last apply.

use std::path::PathBuf;

use finale_apis::names::EXTERNAL_NAME;
use serde_json::{Value, json};

use super::{delete_after, folder, receipt, theirs};
use crate::support::inputs::{credential, local_play, using, var_file};
use crate::support::{World, eventually, merged};

fn region(name: &str) -> Value {
    json!({"vars": [{"key": "REGION", "value": name}]})
}

#[test]
fn a_teardown_has_the_config_the_name_and_the_var_files_that_were_applied() {
    let world = World::new();
    let _provider = world.start(&[]);
    let name = "{{ ansible_provider_meta.managed_resource.external_name }}-{{ lookup('env', 'REGION') }}-{{ size }}";
    let [small, large] = ["small", "large"].map(|size| world.config_map(json!({"vars": format!("size: {size}")})));
    type Change<'a> = &'a dyn Fn(&Value, &Value);
    let changes: [Change<'_>; 4] = [
        &|_, config| world.patch(config, json!({"spec": region("south")})),
        &|run, _| world.patch(run, using(&world.config(region("south")), json!({}))),
        &|run, _| world.annotate(run, EXTERNAL_NAME, Some("other")),
        &|run, _| world.edit(run, json!({"varFiles": [var_file(&large, "vars")]})),
    ];
    for change in changes {
        let config = world.config(region("north"));
        let manifest = world.manifest(&local_play(&[&folder(name)]), json!({"varFiles": [var_file(&small, "vars")]}));
        let run = world.ready(world.create(using(&config, manifest)));
        let name = run["metadata"]["name"].as_str().unwrap();
        assert!(world.has(&format!("{name}-north-small")));
        delete_after(&world, &run, || change(&run, &config));
        let receipt = receipt(&world, &run);
        assert!(receipt.starts_with("Removed") && !receipt.contains("Not proven"), "{receipt}");
        assert!(!world.has(&format!("{name}-north-small")));
    }
}

#[test]
fn a_config_that_changes_under_a_living_object_is_not_taken_for_the_applied_one() {
    let world = World::new();
    let provider = world.start(&[]);
    let secret = world.secret(json!({"token": "first"}));
    let config = world.config(region("north"));
    let run = world.manifest(&local_play(&[&folder("{{ lookup('env', 'REGION') }}")]), json!({}));
    let run = world.ready(world.create(using(&config, run)));
    let (namesake, record) = (theirs(&world, "south"), world.record(&run));

    // The new credential is saved, which shows that the provider has seen the edit.
    world.patch(
        &config,
        json!({"spec": {"vars": region("south")["vars"], "credentials": [credential(&secret, "token")]}}),
    );
    eventually("the record follows", || world.record(&run) != record);
    world.crash(provider);
    world.delete(&run);
    let _provider = world.start(&[]);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("north") && world.has(namesake));
}

/// Makes a folder stand for work that no look can see, as in a cloud account.
fn unseen(world: &World) -> Value {
    json!({"vars": {"ansible_python_interpreter": world.python_without_probe()}})
}

#[test]
fn finding_nothing_with_another_credential_is_no_proof() {
    let world = World::new();
    let _provider = world.start(&[]);
    let secret = world.secret(json!({"account": "ours"}));
    let config = world.config(json!({"credentials": [credential(&secret, "account")]}));
    let playbook = local_play(&[&folder("{{ lookup('file', 'account') }}")]);
    let report = local_play(&[
        r#"set_stats: {data: {finale_exists: "{{ [dir, lookup('file', 'account')] | path_join is exists }}"}}"#,
    ]);
    let manifest = world.manifest(&playbook, merged(unseen(&world), json!({"observe": {"playbookInline": report}})));
    let run = world.ready(world.create(using(&config, manifest)));

    world.patch(&secret, json!({"stringData": {"account": "empty"}}));
    world.delete(&run);
    assert!(world.blocked(&run, "TargetChanged").contains(r#"credential "account""#));
    world.patch(&secret, json!({"stringData": {"account": "ours"}}));
    world.request_reconcile(&run);
    assert_eq!(world.confirmed(&run), "Reported");
    assert!(!world.has("ours"));
}

#[test]
fn the_receipt_tells_of_work_that_an_applied_edit_has_left_elsewhere() {
    let world = World::new();
    let _provider = world.start(&[]);
    let config = world.config(region("north"));
    let playbook = local_play(&[
        &folder("{{ lookup('env', 'REGION') }}"),
        r#"{name: Page, copy: {dest: "{{ dir }}/page", content: "{{ text }}"}, when: state == 'present'}"#,
        r#"{name: No page, file: {path: "{{ dir }}/page", state: absent}, when: state == 'absent'}"#,
    ]);
    let fields = merged(unseen(&world), json!({"vars": {"text": "one"}}));
    let run = world.ready(world.create(using(&config, world.manifest(&playbook, fields))));
    world.patch(&config, json!({"spec": region("south")}));
    world.edit(&run, json!({"vars": {"text": "two"}}));
    world.delete(&world.ready(run.clone()));
    let receipt = receipt(&world, &run);
    let doubts = receipt.split_once("Not proven: ").unwrap().1;
    assert!(doubts.contains(r#"aimed elsewhere: "Folder";"#) && doubts.ends_with("variable REGION"), "{receipt}");
}

#[test]
fn a_teardown_that_targets_more_hosts_than_the_apply_leaves_those_alone() {
    let world = World::new();
    let _provider = world.start(&[]);
    let on = |hosts| local_play(&[&folder("{{ inventory_hostname }}")]).replace("localhost", hosts);
    let inventory = "web\ndb\n[all:vars]\nansible_connection=local\nansible_python_interpreter=python3";
    let fields = json!({"inventoryInline": inventory, "teardown": {"playbookInline": on("all")}});
    let run = world.ready(world.run(&on("web"), fields));
    let namesake = theirs(&world, "db");
    world.delete(&run);
    assert!(receipt(&world, &run).ends_with("hosts left alone, since no apply reached them: db"));
    assert!(!world.has("web") && world.has(namesake));
}

#[test]
fn a_host_that_was_taken_out_and_hosts_that_were_only_looked_up_or_delegated_to_are_torn_down_as_applied() {
    let world = World::new();
    let _provider = world.start(&[]);
    let inventory = |web| {
        format!("lb\n[web]\n{web}\n[vms]\nvm\n[all:vars]\nansible_connection=local\nansible_python_interpreter=python3")
    };
    let for_each_vm = "run_once: true, delegate_to: lb, loop: \"{{ query('inventory_hostnames', 'vms') }}\"";
    let tasks = [&*folder("{{ inventory_hostname }}"), &folder("{{ item }}").replace("name: Folder", for_each_vm)];
    let on = |hosts| local_play(&tasks).replace("localhost", hosts);
    let fields = json!({"inventoryInline": inventory("one\ntwo"), "teardown": {"playbookInline": on("web:lb")}});
    let run = world.ready(world.run(&on("web"), fields));
    theirs(&world, "lb");
    delete_after(&world, &run, || world.edit(&run, json!({"inventoryInline": inventory("one")})));
    assert!(receipt(&world, &run).ends_with("hosts left alone, since no apply reached them: lb"));
    assert_eq!(["one", "two", "vm", "lb"].map(|name| world.has(name)), [false, false, false, true]);
}

#[test]
fn an_apply_that_fails_with_another_credential_does_not_vouch_for_it() {
    let world = World::new();
    let _provider = world.start(&[]);
    let secret = world.secret(json!({"account": "ours"}));
    let config = world.config(json!({"credentials": [credential(&secret, "account")]}));
    let playbook = local_play(&[
        "assert: {that: state == 'absent' or ansible_check_mode or broken is undefined}",
        &folder("thing"),
    ]);
    let run = world.ready(world.create(using(&config, world.manifest(&playbook, unseen(&world)))));
    world.patch(&secret, json!({"stringData": {"account": "empty"}}));
    world.edit(&run, json!({"vars": {"broken": true}}));
    world.fails_with(&run, "Assertion failed");
    // As it looks from the other account.
    std::fs::remove_dir(world.dir.join("thing")).unwrap();
    world.delete(&run);
    assert!(world.blocked(&run, "TargetChanged").contains(r#"credential "account""#));
}

#[test]
fn an_inventory_script_cannot_aim_a_teardown_elsewhere() {
    a_script_lists_what_it_listed_in_the_apply(&[]);
}

pub fn a_script_lists_what_it_listed_in_the_apply(tools: &[PathBuf]) {
    let world = World::new();
    let _provider = world.start_with(|command| world.put_first_on_path(command, tools));
    let list = |host: &str, label: &str| {
        let group = json!({"ansible_connection": "local", "ansible_python_interpreter": "python3"});
        let own = json!({"label": "{{ stem }}", "note": {"__ansible_unsafe": "{{ no template }}"}});
        let listing = json!({
            "ahead": {"hosts": [host], "vars": {"stem": label, "ansible_group_priority": 2}},
            "apps": {"hosts": [host], "vars": merged(group, json!({"stem": "overruled"}))},
            "_meta": {"hostvars": {host: own}},
        });
        world.write("listing", &listing.to_string());
    };
    list("one", "applied");
    let playbook = local_play(&["debug: {msg: '{{ note }}'}", &folder("{{ inventory_hostname }}-{{ label }}")]);
    let script = format!("#!/bin/sh\ncat {}/listing", world.dir.display());
    let fields = json!({"inventoryInline": script, "executableInventory": true});
    let run = world.ready(world.run(&playbook.replace("localhost", "apps"), fields));

    list("two", "live");
    let namesake = theirs(&world, "two-live");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("one-applied") && world.has(namesake));
}
