//! Machines are known by their host keys, or else by their machine ids.

use std::path::PathBuf;

use finale_apis::ansible::ACCEPT_HOST_KEY;
use finale_apis::names::DELETION_POLICY;
use serde_json::{Value, json};

use super::{delete_after, folder, receipt, theirs};
use crate::support::inputs::{credential, local_play, source, using};
use crate::support::{ProviderProcess, Repository, SshHost, World, eventually, merged};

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
    let receipt = receipt(&world, &run);
    assert!(receipt.contains("machines that no host stands for now: web at ssh://"), "{receipt}");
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

/// Like those for containers, it runs a program here. The machine's id is in `DIR/machine-id`.
const BOX_CONNECTION: &str = r#"
from ansible.plugins.connection.local import DOCUMENTATION, Connection as Local

class Connection(Local):
    transport = "box"

    def exec_command(self, cmd, in_data=None, sudoable=True):
        return super().exec_command(cmd.replace("/etc/machine-id", "DIR/machine-id"), in_data, sudoable)
"#;

#[test]
fn a_machine_without_a_host_key_is_known_by_its_machine_id() {
    let world = World::new();
    let _provider = world.start(&[]);
    let plugin = BOX_CONNECTION.replace("DIR", world.dir.to_str().unwrap());
    let files = [("site.yml", &*play(&folder("thing"))), ("connection_plugins/box.py", &plugin)];
    let fields = json!({
        "git": {"url": Repository::new(world.scratch("site"), &files).url()},
        "playbook": "site.yml",
        "inventoryInline": "app ansible_connection=box ansible_python_interpreter=python3",
    });
    world.write("machine-id", &"a".repeat(32));
    let run = world.ready(world.run("", fields));

    world.write("machine-id", &"b".repeat(32));
    world.delete(&run);
    assert!(world.blocked(&run, "TargetChanged").contains("app at box://app (machine id bbbb"));
    assert!(world.has("thing"));
    world.write("machine-id", &"a".repeat(32));
    world.request_reconcile(&run);
    eventually("the teardown has run", || !world.has("thing"));
    assert_eq!(world.confirmed(&run), "Removed");
}
