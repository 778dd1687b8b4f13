//! Masking, variables from Secrets, and connection Secrets.

use finale_apis::names::SYNCED;
use serde_json::{Value, json};

use crate::support::inputs::{key_of, local_play, report, using};
use crate::support::masking::{assert_hidden, hides_what_only_ansible_reads};
use crate::support::{JOURNALLED, World, eventually, merged, resource};

#[test]
fn what_only_ansible_reads_is_hidden() {
    let world = World::new();
    hides_what_only_ansible_reads(&world, &world.start(&[]));
}

#[test]
fn of_what_a_script_lists_only_logins_are_hidden() {
    let world = World::new();
    let _provider = world.start(&[]);
    let variables = json!({"state_of_vm": "running", "db": [{"password": "@-1"}], "api_key": "@-2"});
    let listing = json!({"all": {"hosts": ["localhost"], "vars": variables}, "_meta": {"hostvars": {}}});
    let script = format!("#!/bin/sh\necho '{listing}' | sed s/@/Lynx/g");
    let playbook = local_play(&[&report(json!({"seen": "{{ [state_of_vm, db[0].password, api_key] }}"}))]);
    let run = world.run(&playbook, json!({"inventoryInline": script, "executableInventory": true}));
    assert_eq!(world.outputs(&run), json!({"seen": ["running", "***", "***"]}));
}

#[test]
fn a_variable_from_a_secret_is_hidden_and_a_teardown_gets_it_as_it_is_then() {
    let world = World::new();
    let provider = world.start(&[]);
    let secret = world.secret(json!({"token": "Lynx-Opal"}));
    let from = |key: &str| json!({"key": "TOKEN", "secretRef": key_of(&secret, key)});
    let config = world.config(json!({"vars": [merged(from("token"), json!({"value": "plain"}))]}));
    let tasks = format!(
        "    - {{shell: 'echo $TOKEN > {{{{ dir }}}}/{{{{ state }}}}', changed_when: false, when: not ansible_check_mode}}\n    - {}\n",
        report(json!({"token": "{{ lookup('env', 'TOKEN') }}"}))
    );
    let keep = json!({"teardown": {"keep": ["file:*/present"]}});
    let run = world.create(using(&config, world.manifest(&format!("{JOURNALLED}{tasks}"), keep)));
    world.fails_with(&run, "the variable TOKEN has both value and secretRef");
    world.patch(&config, json!({"spec": {"vars": [from("other")]}}));
    world.fails_with(&run, "variable TOKEN of ProviderConfig");
    world.patch(&config, json!({"spec": {"vars": [from("token")]}}));
    assert_eq!(world.outputs(&run), json!({"token": "***"}));
    assert_hidden(&world, &provider, &run, &["Lynx"]);
    for process in provider.descendants() {
        let environment = std::fs::read(format!("/proc/{}/environ", process.id)).unwrap();
        assert!(!String::from_utf8_lossy(&environment).contains("Lynx"), "a warm process holds it");
    }

    let record = world.record(&run);
    world.patch(&secret, json!({"stringData": {"token": "Puma-Onyx"}}));
    eventually("the record follows", || world.record(&run) != record);
    world.delete(&secret);
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!([world.read("present"), world.read("absent")], ["Lynx-Opal\n", "Puma-Onyx\n"]);
    assert_eq!(world.runs("present"), 1);
}

#[test]
fn a_connection_secret_has_only_what_was_last_reported_and_leaves_no_copy() {
    let world = World::new();
    let provider = world.start(&[]);
    let playbook = local_play(&["set_stats: {data: {finale_connection_details: '{{ details }}'}}"]);
    let writing_to =
        |name: Option<&str>| json!({"spec": {"writeConnectionSecretToRef": name.map(|name| json!({ "name": name }))}});
    let manifest = world.namespaced_manifest(&playbook, json!({"vars": {"details": {"blue": "first"}}}));
    let run = world.ready(world.create(merged(manifest, writing_to(Some("old")))));
    let secret = |name| world.get(&resource("v1", "Secret", Some(&world.namespace), name, json!({})));
    world.edit(&run, json!({"vars": {"details": {"blue": null, "green": "next"}}}));
    let run = world.ready(run);
    assert_eq!(secret("old")["data"], json!({"green": "bmV4dA=="}));

    let strangers = world.secret(json!({"key": "theirs"}));
    world.patch(&run, writing_to(strangers["metadata"]["name"].as_str()));
    world.fails_with(&run, "belongs to someone else");
    assert!(!secret("old").is_null(), "it goes only once the details are elsewhere");

    world.crash(provider);
    world.patch(&run, writing_to(Some("new")));
    let _provider = world.start(&[]);
    world.until(&run, SYNCED, "ReconcileSuccess");
    assert_eq!([&secret("new")["data"], &secret("old")], [&json!({"green": "bmV4dA=="}), &Value::Null]);
    assert_eq!(world.get(&strangers), strangers);

    world.patch(&run, writing_to(None));
    world.until(&run, SYNCED, "ReconcileSuccess");
    assert!(secret("new").is_null());
}
