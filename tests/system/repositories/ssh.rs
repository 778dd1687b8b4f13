//! Keys as they are pasted, jump hosts, and a sudo that does not answer.

use serde_json::{Value, json};

use crate::support::inputs::{credential, key_of, using};
use crate::support::{Debian, SshHost, World, merged};

const FOLDER: &str = r#"
- hosts: web
  gather_facts: false
  tasks: [file: {path: "{{ dir }}/{{ label }}", state: "{{ state | replace('present', 'directory') }}"}]
"#;

fn manifest(world: &World, host: &SshHost, label: &str, variables: Value) -> Value {
    let inventory = json!({"all": {"hosts": {"web": merged(host.variables(), variables)}}}).to_string();
    world.manifest(FOLDER, json!({"inventoryInline": inventory, "vars": {"label": label}}))
}

#[track_caller]
fn lives(world: &World, manifest: Value) {
    let label = manifest["spec"]["forProvider"]["vars"]["label"].as_str().unwrap().to_owned();
    let run = world.ready(world.create(manifest));
    assert!(world.has(&label));
    world.delete(&run);
    assert_eq!((world.confirmed(&run), world.has(&label)), ("Removed".into(), false));
}

#[test]
fn a_key_works_as_it_is_pasted_and_under_a_passphrase_with_a_long_work_dir() {
    let world = World::new();
    let host = SshHost::start(&world);
    let work_dir = world.scratch(&"a-long-name-".repeat(10));
    let provider = world.start_with(|command| {
        world
            .put_first_on_path(command.arg("--work-dir").arg(&work_dir), &[host.client(), host.programs().join("bin")]);
    });
    let pasted = host.key().trim_end().replace('\n', "\r\n");
    lives(
        &world,
        using(&world.config_with(json!({ "id_ed25519": pasted }), &[]), manifest(&world, &host, "pasted", json!({}))),
    );

    let secret =
        world.secret(json!({"key": host.locked_key("open sesame"), "right": "open sesame\n", "wrong": "shut"}));
    let locked = |passphrase: Option<&str>| {
        let key = merged(
            credential(&secret, "key"),
            json!({"passphraseSecretRef": passphrase.map(|it| key_of(&secret, it))}),
        );
        let manifest = manifest(&world, &host, "locked", json!({"ansible_ssh_private_key_file": "key"}));
        using(&world.config(json!({"credentials": [key]})), manifest)
    };
    lives(&world, locked(Some("right")));
    for (passphrase, cause) in
        [(Some("wrong"), "incorrect passphrase"), (None, "with a passphraseSecretRef if the key is locked")]
    {
        let run = world.create(locked(passphrase));
        world.fails_with(&run, cause);
        world.delete(&run);
    }
    assert!(!provider.log().contains("sesame"));
}

#[test]
fn a_key_with_a_usual_name_reaches_the_tasks_that_start_their_own_ssh() {
    let world = World::new();
    let host = SshHost::start(&world);
    let rsync = world.conda("rsync", &["rsync=3.4.4"]).join("bin");
    host.install(&rsync.join("rsync"));
    let _provider = world.start_with(|command| {
        world.put_first_on_path(command.args(Debian::provider_flags()), &[host.client(), rsync]);
    });
    let playbook = r#"
- hosts: web
  gather_facts: false
  tasks:
    - {copy: {dest: "~/sent", content: text}, delegate_to: localhost}
    - ansible.posix.synchronize: {src: "{{ '~/sent' | expanduser }}", dest: "{{ dir }}/synchronized"}
    - command: ansible web -m raw -a 'touch {{ dir }}/nested' -e ansible_host_key_checking=false
      delegate_to: localhost
"#;
    let inventory = json!({"all": {"hosts": {"web": host.variables()}}}).to_string();
    let manifest = world.manifest(playbook, json!({ "inventoryInline": inventory }));
    world.ready(world.create(using(&world.config_with(json!({"id_ed25519": host.key()}), &[]), manifest)));
    assert_eq!(world.shell("echo *"), "nested synchronized\n");
}

#[test]
fn ansibles_own_agent_starts_with_a_long_work_dir() {
    let world = World::new();
    let host = SshHost::start(&world);
    let work_dir = world.scratch(&"a-long-name-".repeat(10));
    let _provider = world.start_with(|command| {
        world.put_first_on_path(command.arg("--work-dir").arg(&work_dir), &[host.programs().join("bin")]);
    });
    let config = world.config_with(json!({}), &[("ANSIBLE_SSH_AGENT", "auto")]);
    let variables = json!({"ansible_private_key": host.key(), "ansible_ssh_extra_args": "-F none"});
    lives(&world, using(&config, manifest(&world, &host, "agent", variables)));
}

#[test]
fn a_host_is_reached_through_jump_hosts_however_they_are_written() {
    let world = World::new();
    let [first, second, host] = [(); 3].map(|()| SshHost::start(&world));
    second.let_in_only(&host);
    let _provider = world.start_with_tools(&[&host.client()]);
    let config = world.config_with(json!({"id": host.key(), "bastion": first.key()}), &[]);
    let [one, two] = [&first, &second].map(|jump| format!("deploy@127.0.0.1:{}", jump.port()));
    for arguments in [
        format!("-o ProxyJump={one}"),
        format!("-J {one},{two}"),
        format!(r#"-o ProxyCommand="ssh -W %h:%p -q -p {} deploy@127.0.0.1""#, first.port()),
    ] {
        let before = first.sign_ins();
        let variables = json!({"ansible_ssh_private_key_file": "id", "ansible_ssh_common_args": arguments});
        lives(&world, using(&config, manifest(&world, &host, "behind", variables)));
        assert!(first.sign_ins() > before, "{arguments}");
    }
    assert!(second.has_let_anyone_in());
}

#[test]
fn where_the_user_checks_host_keys_a_jump_hosts_is_checked_too() {
    let world = World::new();
    let [jump, host] = [(); 2].map(|()| SshHost::start(&world));
    jump.let_in_only(&host);
    let _provider = world.start_with_tools(&[&host.client()]);
    let knowing = |known_hosts: String| {
        let arguments = format!("-o UserKnownHostsFile=known_hosts -J deploy@127.0.0.1:{}", jump.port());
        let files = json!({"id_ed25519": host.key(), "known_hosts": known_hosts});
        let config = world.config_with(files, &[("ANSIBLE_HOST_KEY_CHECKING", "true")]);
        using(&config, manifest(&world, &host, "behind", json!({ "ansible_ssh_common_args": arguments })))
    };
    world.fails_with(&world.create(knowing(host.known_host())), "that your known_hosts has its key");
    assert!(!jump.has_let_anyone_in());
    lives(&world, knowing(host.known_host() + &jump.known_host()));
}

#[test]
fn a_sudo_that_does_not_answer_is_a_failure_and_no_lost_host() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with_tools(&[&host.client()]);
    let variables =
        json!({"ansible_ssh_private_key_file": host.key_file(), "ansible_become": true, "ansible_ssh_timeout": 4});
    let run = world.ready(world.create(manifest(&world, &host, "thing", variables)));
    host.set_sudo("#!/bin/sh\nexec sleep 60\n");
    world.delete(&run);
    let message = world.blocked(&run, "TeardownFailed");
    assert!(message.contains("the host answers, but sudo does not"), "{message}");
    assert!(!world.deletion(&run).to_string().contains("skipHosts"));
    host.set_sudo(include_str!("../../support/sudo.sh"));
    assert_eq!(world.confirmed(&run), "Removed");
}
