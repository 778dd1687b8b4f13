//! Machines are known by their host keys, or else by their machine ids.

use std::path::PathBuf;

use finale_apis::ansible::ACCEPT_HOST_KEY;
use finale_apis::names::DELETION_POLICY;
use serde_json::{Value, json};

use super::{delete_after, folder, receipt, theirs};
use crate::support::inputs::{credential, local_play, source, using, var_file};
use crate::support::masking::assert_hidden;
use crate::support::{ProviderProcess, Repository, SshHost, World, eventually, merged, write_files};

fn start(world: &World, host: &SshHost, tools: &[PathBuf]) -> ProviderProcess {
    world.start_with(|command| world.put_first_on_path(command, &[tools, &[host.client()]].concat()))
}

/// An inventory of the one host `web`, with further variables.
fn inventory(host: &SshHost, variables: Value) -> String {
    let login = json!({"ansible_ssh_private_key_file": host.key_file(), "ansible_ssh_common_args": null});
    json!({"all": {"hosts": {"web": merged(merged(host.variables(), login), variables)}}}).to_string()
}

fn play(task: &str) -> String {
    local_play(&[task]).replace("localhost", "all")
}

#[test]
fn a_changed_host_key_fails_an_apply_until_it_is_accepted_and_that_holds_once() {
    let world = World::new();
    let host = SshHost::start(&world);
    let provider = start(&world, &host, &[]);
    let fields = json!({"inventoryInline": inventory(&host, json!({})), "vars": {"round": 1}});
    let run = world.ready(world.run(&play(&folder("round-{{ round }}")), fields));
    world.crash(provider);
    let _provider = start(&world, &host, &[]);

    for round in [2, 3] {
        host.change_host_key();
        world.edit(&run, json!({"vars": {"round": round}}));
        let message = world.fails_with(&run, "TargetChanged: the host key has changed of web at ssh://127.0.0.1:");
        assert!(!world.has(&format!("round-{round}")));
        assert!(world.event(&run, "TargetChanged").ends_with("accept-host-key=web"));
        let command = message.split_once("kubectl ").unwrap().1;
        world.kubectl(&command.split(' ').collect::<Vec<_>>());
        world.ready(run.clone());
        assert!(world.has(&format!("round-{round}")));
        assert_eq!(world.get(&run)["metadata"]["annotations"][ACCEPT_HOST_KEY], Value::Null);
    }
    world.delete(&run);
    assert!(world.blocked(&run, "Leftover").contains("round-1"), "what was made under the first key is still known");
    world.edit(&run, json!({"teardown": {"keep": ["directory:*/round-*"]}}));
    let receipt = receipt(&world, &run);
    assert!(receipt.contains("machines that no host stands for now: web at ssh://"), "{receipt}");
}

#[test]
fn an_acceptance_that_cannot_be_taken_off_at_once_still_holds_only_once() {
    let world = World::new();
    let host = SshHost::start(&world);
    let provider = start(&world, &host, &[]);
    let fields = json!({"inventoryInline": inventory(&host, json!({})), "vars": {"round": 1}});
    let run = world.ready(world.run(&play(&folder("round-{{ round }}")), fields));
    host.change_host_key();
    let limit = world.limit("ansible.crossplane.io", "ansibleruns", &["get", "list", "watch"]);
    world.annotate(&run, ACCEPT_HOST_KEY, Some("web"));
    world.edit(&run, json!({"vars": {"round": 2}}));
    world.fails_with(&run, &format!("cannot update the annotation {ACCEPT_HOST_KEY}"));
    assert!(world.has("round-2"));

    world.crash(provider);
    drop(limit);
    host.change_host_key();
    world.edit(&run, json!({"vars": {"round": 3}}));
    let _provider = start(&world, &host, &[]);
    world.fails_with(&run, "TargetChanged: the host key has changed of web");
    assert!(!world.has("round-3"));
    assert_eq!(world.get(&run)["metadata"]["annotations"][ACCEPT_HOST_KEY], Value::Null);
}

#[test]
fn a_teardown_is_not_retried_with_an_acceptance_that_could_not_be_taken_off() {
    let world = World::new();
    let host = SshHost::start(&world);
    let provider = start(&world, &host, &[]);
    let gate = "{name: Gate, command: 'test ! -e {{ dir }}/closed', changed_when: false}";
    let playbook = local_play(&[gate, &folder("thing")]).replace("localhost", "all");
    let fields = json!({"inventoryInline": inventory(&host, json!({})), "teardown": {"confirm": "Trust"}});
    let run = world.ready(world.run(&playbook, fields));
    world.write("closed", "");
    host.change_host_key();
    let limit = world.limit("ansible.crossplane.io", "ansibleruns", &["get", "list", "watch"]);
    world.annotate(&run, ACCEPT_HOST_KEY, Some("web"));
    world.delete(&run);
    eventually("it is refused", || provider.log().contains("cannot update the annotation"));

    host.change_host_key();
    world.remove("closed");
    let attempts = || world.deletion(&run)["attempts"].as_u64().unwrap();
    let before = attempts();
    eventually("a whole retry has passed", || attempts() > before + 1);
    drop(limit);
    world.request_reconcile(&run);
    world.blocked(&run, "TargetChanged");
    assert!(world.has("thing"));
}

#[test]
fn strict_checking_wins_wherever_the_user_sets_it() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = start(&world, &host, &[]);
    let secret = world.secret(json!({
        "known_hosts": "",
        "ssh_config": "StrictHostKeyChecking yes\nUserKnownHostsFile known_hosts\n",
        "ansible.cfg": "[ssh_connection]\nhost_key_checking = True\n",
    }));
    let own_list = "-o UserKnownHostsFile=known_hosts";
    let runs = [
        (format!("{own_list} -o StrictHostKeyChecking=yes"), "ssh_config", json!([])),
        ("-F ssh_config".into(), "ssh_config", json!([])),
        (own_list.into(), "ansible.cfg", json!([])),
        (own_list.into(), "ssh_config", json!([{"key": "ANSIBLE_HOST_KEY_CHECKING", "value": "True"}])),
    ]
    .map(|(arguments, file, vars)| {
        let credentials = ["known_hosts", file].map(|name| credential(&secret, name));
        let config = world.config(json!({"credentials": credentials, "vars": vars}));
        let fields = json!({"inventoryInline": inventory(&host, json!({"ansible_ssh_common_args": arguments}))});
        world.create(using(&config, world.manifest(&play(&folder("thing")), fields)))
    });
    for run in &runs {
        world.fails_with(run, "Host key verification failed");
    }
    assert!(!world.has("thing"));
    world.patch(&secret, json!({"stringData": {"known_hosts": host.known_host()}}));
    for run in runs {
        world.request_reconcile(&run);
        world.ready(run);
    }
}

#[test]
fn without_checking_an_apply_takes_any_key_and_a_teardown_still_only_the_last() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = start(&world, &host, &[]);
    let fields = json!({
        "inventoryInline": inventory(&host, json!({"ansible_host_key_checking": false,
            "ansible_ssh_common_args": "-o UserKnownHostsFile=/dev/null"})),
        "teardown": {"confirm": "Trust"},
    });
    let careless = folder("thing").replace("name: Folder", "ignore_unreachable: true, ignore_errors: true");
    let run = world.ready(world.run(&play(&careless), fields));
    host.change_host_key();
    world.edit(&run, json!({"vars": {"again": true}}));
    let run = world.ready(run);

    host.change_host_key();
    world.delete(&run);
    let message = world.blocked(&run, "TargetChanged");
    assert!(message.contains("web at ssh://") && message.contains(r#"skipHosts: ["web"]"#), "{message}");
    assert!(world.has("thing"));
    world.annotate(&run, ACCEPT_HOST_KEY, Some("web"));
    world.request_reconcile(&run);
    assert_eq!(world.confirmed(&run), "Trusted");
    assert!(!world.has("thing"));
}

#[test]
fn a_delegate_that_is_another_machine_holds_the_deletion_until_it_is_skipped_or_the_work_retained() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = start(&world, &host, &[]);
    let [skipping, retained] = ["first", "second"].map(|name| {
        let delegated = folder(&format!("{name}-there")).replace("name: Folder", "name: There, delegate_to: web");
        let playbook = local_play(&[&delegated, &folder(&format!("{name}-here"))]);
        world.ready(world.run(&playbook, json!({"inventoryInline": inventory(&host, json!({}))})))
    });
    host.change_host_key();
    for run in [&skipping, &retained] {
        world.delete(run);
        assert!(world.blocked(run, "TargetChanged").contains(r#"skipHosts: ["web"]"#));
    }
    world.edit(&skipping, json!({"teardown": {"skipHosts": ["web"]}}));
    assert!(receipt(&world, &skipping).contains("skipped hosts: web"));
    world.annotate(&retained, DELETION_POLICY, Some("retain"));
    world.gone(&retained);
    assert_eq!(["first-there", "first-here", "second-there"].map(|name| world.has(name)), [true, false, true]);
}

#[test]
fn a_live_inventory_mends_the_way_to_a_machine_and_never_chooses_another() {
    a_moved_machine_is_followed_and_a_stranger_is_not(&[]);
}

pub fn a_moved_machine_is_followed_and_a_stranger_is_not(tools: &[PathBuf]) {
    let world = World::new();
    let [old, stranger, moved] = [(); 3].map(|()| SshHost::start(&world));
    let _provider = start(&world, &old, tools);
    let secret = world.secret(json!({"hosts": inventory(&old, json!({"label": "applied"}))}));
    let point_at =
        |host| world.patch(&secret, json!({"stringData": {"hosts": inventory(host, json!({"label": "live"}))}}));
    let run = world.ready(world.run(&play(&folder("{{ label }}")), json!({"inventories": [source(&secret, "hosts")]})));
    let namesake = theirs(&world, "live");

    old.go_down();
    delete_after(&world, &run, || point_at(&stranger));
    assert!(world.blocked(&run, "TargetChanged").contains(&format!("127.0.0.1:{}", stranger.port())));
    assert!(world.has("applied") && !stranger.has_let_anyone_in());

    moved.take_host_key_of(&old);
    point_at(&moved);
    world.request_reconcile(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("applied") && world.has(namesake));
}

#[test]
fn the_applied_address_comes_first_and_takes_a_new_login() {
    let world = World::new();
    let [host, clone] = [(); 2].map(|()| SshHost::start(&world));
    clone.take_host_key_of(&host);
    let _provider = start(&world, &host, &[]);
    let run = world.ready(world.run(&play(&folder("thing")), json!({"inventoryInline": inventory(&host, json!({}))})));

    host.let_in_only(&clone);
    delete_after(&world, &run, || world.edit(&run, json!({"inventoryInline": inventory(&clone, json!({}))})));
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("thing") && !clone.has_let_anyone_in());
}

#[test]
fn accepting_a_host_means_the_machine_that_the_block_has_named() {
    let world = World::new();
    let [old, rebuilt] = [(); 2].map(|()| SshHost::start(&world));
    let _provider = start(&world, &old, &[]);
    let own_notes =
        json!({"ansible_ssh_common_args": "-o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=notes"});
    let secret =
        world.secret(json!({"notes": old.known_host().replace(&old.port().to_string(), &rebuilt.port().to_string())}));
    let config = world.config(json!({"credentials": [credential(&secret, "notes")]}));
    let fields = json!({"inventoryInline": inventory(&old, own_notes.clone())});
    let run = world.ready(world.create(using(&config, world.manifest(&play(&folder("thing")), fields))));

    old.change_host_key();
    delete_after(&world, &run, || world.edit(&run, json!({"inventoryInline": inventory(&rebuilt, own_notes)})));
    assert!(world.blocked(&run, "TargetChanged").contains(&format!("127.0.0.1:{}", rebuilt.port())));
    world.annotate(&run, ACCEPT_HOST_KEY, Some("web"));
    world.request_reconcile(&run);
    assert!(receipt(&world, &run).contains(&format!("no host stands for now: web at ssh://127.0.0.1:{}", old.port())));
    assert!(!world.has("thing") && rebuilt.has_let_anyone_in());
}

#[test]
fn an_edit_cannot_turn_a_teardown_on_the_providers_own_machine() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = start(&world, &host, &[]);
    let run = world.ready(world.run(&play(&folder("thing")), json!({"inventoryInline": inventory(&host, json!({}))})));
    delete_after(&world, &run, || world.edit(&run, json!({"vars": {"ansible_connection": "local"}})));
    assert!(world.blocked(&run, "TargetChanged").contains("web at local://") && world.has("thing"));
    world.edit(&run, json!({"vars": {"ansible_connection": null}}));
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn an_added_host_with_a_secret_name_is_skipped_by_its_alias_and_then_sent_nothing() {
    let world = World::new();
    let [ours, stranger] = [(); 2].map(|()| SshHost::start(&world));
    let provider = start(&world, &ours, &[]);
    let secret = world.secret(json!({"vars": "{first: hidden-one, second: hidden-two}"}));
    let adding = |name: &str, host: &SshHost| {
        let login = json!({"name": name, "groups": "added", "ansible_ssh_private_key_file": host.key_file()});
        let add = json!({"add_host": merged(host.variables(), login)}).to_string();
        local_play(&[&add, &folder("here")]) + &local_play(&[&folder("there")]).replace("localhost", "added")
    };
    let teardown = json!({"playbookInline": adding("{{ second }}", &stranger)});
    let fields = json!({"varFiles": [var_file(&secret, "vars")], "teardown": teardown});
    let run = world.ready(world.run(&adding("{{ first }}", &ours), fields));
    world.delete(&run);
    let message = world.blocked(&run, "TargetChanged");
    let aliases: Value =
        serde_json::from_str(message.split("skipHosts: ").nth(1).unwrap().lines().next().unwrap()).unwrap();
    assert!(aliases[0].as_str().unwrap().starts_with("host-") && !message.contains("hidden"), "{message}");

    world.edit(&run, json!({"teardown": {"skipHosts": aliases}}));
    world.blocked(&run, "Leftover");
    let first = world.deletion(&run)["blockedBy"]["findings"][0]["host"].take();
    assert_hidden(&world, &provider, &run, &["hidden-one", "hidden-two"]);
    world.edit(&run, json!({"teardown": {"skipHosts": [aliases[0], first]}}));
    let receipt = receipt(&world, &run);
    assert!(receipt.contains(first.as_str().unwrap()) && !receipt.contains("hidden"), "{receipt}");
    assert!(!world.has("here") && world.has("there") && !stranger.has_let_anyone_in());
}

/// Like those for containers, it runs a program here. Each machine is a folder in `DIR`, which may have its id.
const BOX_CONNECTION: &str = r#"
DOCUMENTATION = """
name: box
options:
  remote_addr: {vars: [{name: inventory_hostname}, {name: ansible_host}]}
"""
import os
from ansible.plugins.connection.local import Connection as Local

class Connection(Local):
    transport = "box"

    def exec_command(self, cmd, in_data=None, sudoable=True):
        box = "DIR/" + self.get_option("remote_addr")
        if not os.path.isdir(box):
            return 125, b"", b"no such box"
        return super().exec_command(cmd.replace("/etc/machine-id", box + "/id"), in_data, sudoable)
"#;

fn run_in_a_box(world: &World) -> Value {
    let plugin = BOX_CONNECTION.replace("DIR", world.dir.to_str().unwrap());
    let files = [("site.yml", &*play(&folder("thing"))), ("connection_plugins/box.py", &plugin)];
    let url = Repository::new(world.scratch("site"), &files).url();
    world.ready(world.run("", json!({"git": {"url": url}, "playbook": "site.yml", "inventoryInline": boxed("first")})))
}

fn boxed(name: &str) -> String {
    format!("app ansible_host={name} ansible_connection=box ansible_python_interpreter=python3")
}

#[test]
fn a_machine_without_a_host_key_is_known_by_its_machine_id() {
    let world = World::new();
    let _provider = world.start(&[]);
    write_files(&world.dir, &[("first/id", &"a".repeat(32))]);
    let run = run_in_a_box(&world);

    std::fs::rename(world.dir.join("first"), world.dir.join("moved")).unwrap();
    world.delete(&run);
    assert!(world.blocked(&run, "HostNotObserved").contains("no such box"));
    write_files(&world.dir, &[("first/id", &"b".repeat(32))]);
    world.request_reconcile(&run);
    assert!(world.blocked(&run, "TargetChanged").contains("app at box://first (machine id bbbb"));
    assert!(world.has("thing"));
    world.edit(&run, json!({"inventoryInline": boxed("moved")}));
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_machine_that_is_known_only_by_its_address_is_followed_on_the_users_word() {
    let world = World::new();
    let _provider = world.start(&[]);
    write_files(&world.dir, &[("first/id", "")]);
    let run = run_in_a_box(&world);

    std::fs::rename(world.dir.join("first"), world.dir.join("moved")).unwrap();
    delete_after(&world, &run, || world.edit(&run, json!({"inventoryInline": boxed("moved")})));
    assert!(world.blocked(&run, "HostNotObserved").contains("accept-host-key=app") && world.has("thing"));
    world.annotate(&run, ACCEPT_HOST_KEY, Some("app"));
    world.request_reconcile(&run);
    assert_eq!(world.confirmed(&run), "Removed");
}
