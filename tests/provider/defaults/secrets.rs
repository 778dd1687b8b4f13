//! Masking, variables from Secrets, and connection Secrets.

use std::process::Command;

use finale_apis::names::SYNCED;
use serde_json::{Value, json};

use super::report;
use crate::support::inputs::{credential, key_of, local_play, source, using, var_file};
use crate::support::{JOURNALLED, ProviderProcess, Repository, World, eventually, merged, output_of, resource};

fn assert_hidden(world: &World, provider: &ProviderProcess, run: &Value, words: &[&str]) {
    let said = [world.get(run)["status"].to_string(), json!(world.events(run)).to_string(), provider.log()];
    assert!(!provider.artifacts(run).is_empty());
    for text in said.into_iter().chain(provider.artifacts(run)) {
        assert!(words.iter().all(|word| !text.contains(word)), "{text}");
    }
}

fn vaulted(world: &World, text: &str) -> String {
    let folder = world.scratch("vault");
    crate::support::write_files(&folder, &[("password", "opens-it"), ("text", text)]);
    let mut vault = Command::new("ansible-vault");
    vault.args(["encrypt", "--vault-password-file=password", "--output=-", "text"]).current_dir(&folder);
    output_of(vault.env("PATH", world.sandbox().path()).env("HOME", &folder))
}

pub fn hides_what_only_ansible_reads(world: &World, provider: &ProviderProcess) {
    let token = format!("Wolf{}", "0123456789abcdef".repeat(12));
    let secret = world.secret(json!({
        "password": "opens-it",
        "yaml": format!("all:\n  vars:\n    quoted: 'Lamp77''Zebra9'\n    folded: >-\n      Mole\n      Hill\n    token: {token}\n    broken: '{{{{ typo }}}}'\n"),
        "ini": r#"localhost ansible_connection=local slashed="Otter\\\\Marble""#,
        "vars": "tokens: {heronbasalt: billing, Crane4Flint: shop}\npairs: {ospreygneiss: 1}\nnorth: 1",
        "login.yml": format!("login: \"{}Puma!Slate.Mica%Flint&Onyx*Jade(Lynx)Opal~Ruby\"\nof_login: '{{{{ typo }}}}'\n", "-.".repeat(40)),
    }));
    let inline = vaulted(world, "Finch-Slate").replace('\n', "\n  ");
    let site = local_play(&[
        "include_vars: vault.yml",
        "include_vars: inline.yml",
        "{debug: {msg: ok}, with_dict: '{{ tokens }}'}",
        "{debug: {msg: ok}, loop: '{{ (pairs | dictsort) + [\"north\"] }}'}",
        "include_vars: login.yml",
        "{debug: {msg: '{{ of_login }}'}, ignore_errors: true}",
        "{debug: {msg: '{{ broken }}'}, ignore_errors: true}",
        r#"fail: {msg: "refused {{ [quoted, folded, slashed, of_file, of_value] }} {{ ('me:' ~ of_file) | b64encode }} in {{ region }}"}"#,
    ]);
    let files = [
        ("site.yml", &*site),
        ("vault.yml", &vaulted(world, "of_file: \"Ibis\\tGranite\"\n")),
        ("inline.yml", &format!("of_value: !vault |\n  {inline}")),
    ];
    let vars = [json!({"key": "ANSIBLE_VAULT_PASSWORD_FILE", "value": "password"})];
    let config = world.config(
        json!({"credentials": [credential(&secret, "password"), credential(&secret, "login.yml")], "vars": vars}),
    );
    let fields = json!({
        "git": {"url": Repository::new(world.scratch("site"), &files).url()},
        "playbook": "site.yml",
        "inventories": [source(&secret, "yaml"), source(&secret, "ini")],
        "inventoryInline": "[all:vars]\nregion=north",
        "varFiles": [var_file(&secret, "vars")],
    });
    let run = world.create(using(&config, world.manifest("", fields)));
    let message = world.fails_with(&run, "refused");
    assert!(message.ends_with(" in north"), "what the spec shows is not hidden: {message}");
    let words = [
        "Lamp", "Zebra", "Mole", "Wolf", "Otter", "Marble", "heron", "osprey", "Puma", "Crane", "Ibis", "Finch",
        "SWJpcw",
    ];
    assert_hidden(world, provider, &run, &words);
    world.annotate(&run, finale_apis::names::PAUSED, Some("true"));
}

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
    let run = world.create(using(&config, world.manifest(&format!("{JOURNALLED}{tasks}"), json!({}))));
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
