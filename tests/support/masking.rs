//! Checks that no secret shows in a status, an Event, the log or a run's output.

use std::process::Command;

use serde_json::{Value, json};

use super::inputs::{credential, local_play, source, using, var_file};
use super::{ProviderProcess, Repository, World, output_of, write_files};

pub fn assert_hidden(world: &World, provider: &ProviderProcess, run: &Value, words: &[&str]) {
    let said = [world.get(run)["status"].to_string(), json!(world.events(run)).to_string(), provider.log()];
    assert!(!provider.artifacts(run).is_empty());
    for text in said.into_iter().chain(provider.artifacts(run)) {
        assert!(words.iter().all(|word| !text.contains(word)), "{text}");
    }
}

fn vaulted(world: &World, text: &str) -> String {
    let folder = world.scratch("vault");
    write_files(&folder, &[("password", "opens-it"), ("text", text)]);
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
