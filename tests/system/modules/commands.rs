//! Commands other than the built-ins. `podman_container_exec` declares check mode, and runs its command anyway.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use finale_apis::ansible::RUN_POLICY;
use finale_apis::names::{POLL_INTERVAL, TEARDOWN_READY};
use serde_json::{Value, json};

use super::{run_with, tasks_in};
use crate::support::inputs::local_play;
use crate::support::{Debian, World, eventually, merged};

/// Keeps a key in the outside world, and notes each time that it is told to add or drop it.
const PODMAN: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
case "$*" in
  *add) echo add >> journal; touch key;;
  *drop) echo drop >> journal; rm -f key;;
  *list) ls;;
esac"#;

fn exec(name: &str, rest: &str) -> String {
    let arguments = format!("{{name: app, command: {name}, executable: '{{{{ dir }}}}/podman'}}");
    format!("{{name: {name}, containers.podman.podman_container_exec: {arguments}, {rest}}}")
}

fn with_podman() -> World {
    let world = World::new();
    world.write("podman", PODMAN);
    fs::set_permissions(world.dir.join("podman"), fs::Permissions::from_mode(0o755)).unwrap();
    world
}

#[test]
fn no_check_runs_a_command_and_the_fix_that_its_block_names_works() {
    let world = with_podman();
    let _provider = world.start(&Debian::provider_flags());
    let bare = [exec("add", "when: state == 'present'"), exec("drop", "when: state == 'absent'")];
    let policy = json!({"metadata": {"annotations": {RUN_POLICY: "CheckWhenObserve", POLL_INTERVAL: "1s"}}});
    let count = "{name: count, debug: {msg: \"{{ lookup('pipe', 'echo >> ' + dir + '/runs') }}\"}}";
    let manifest = world.manifest(&local_play(&[&bare[0], &bare[1], count]), json!({}));
    let run = world.ready(world.create(merged(manifest, policy)));
    let warning = world.until(&run, TEARDOWN_READY, "Unobservable");
    assert!(warning.contains("\"add\"") && !warning.contains("creates"), "{warning}");
    let runs = world.read("runs").len();
    eventually("a check for drift has run", || world.read("runs").len() > runs);

    world.delete(&run);
    let message = world.blocked(&run, "Unobservable");
    assert_eq!(tasks_in(&message), ["drop", "add"]);
    assert!(message.contains("tests one probe") && !message.contains("PATH"), "{message}");
    assert_eq!(world.journal(), ["add", "drop"]);

    world.write("key", "");
    let probed = [
        exec("list", "register: listing, changed_when: false, check_mode: false"),
        exec("add", "when: [state == 'present', \"'key' not in listing.stdout_lines\"]"),
        exec("drop", "when: [state == 'absent', \"'key' in listing.stdout_lines\"]"),
    ];
    world.edit(&run, json!({"playbookInline": local_play(&probed.each_ref().map(String::as_str))}));
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["add", "drop", "drop"]);
    assert!(!world.has("key"));
}

/// A module that notes that it ran, in check mode too, and reports no change.
const SILENT: &str = r#"#!/bin/sh
# WANT_JSON
echo ran >> JOURNAL
echo '{"changed": false}'"#;

fn silent(world: &World, file: &str, task: &str) -> Value {
    let module = SILENT.replace("JOURNAL", world.dir.join("journal").to_str().unwrap());
    world.ready(run_with(world, &[(file, &module)], &local_play(&[task]), json!({})))
}

#[test]
fn a_command_that_reports_no_change_has_acted_unless_the_playbook_says_otherwise() {
    let world = World::new();
    let _provider = world.start(&[]);
    // The built-in `shell` hands its work to the content's own `command`.
    for (file, task) in
        [("library/switch_command", "switch_command: {}"), ("library/command", "ansible.builtin.shell: ls")]
    {
        let run = silent(&world, file, task);
        world.delete(&run);
        world.blocked(&run, "NoTeardown");
    }
    let run = silent(&world, "library/switch_command", "{switch_command: {}, changed_when: false}");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "NothingCreated");
    assert_eq!(world.journal().len(), 3, "only the applies ran it");
}

#[test]
fn a_check_tests_the_files_of_expect_though_that_has_no_check_mode() {
    let world = World::new();
    let _provider = world.start_with_tools(&[&world.ansible_with_extras()]);
    // The shell holds the terminal to the end. `expect` hangs up on a program that closes it before it exits.
    let task = |program, guard: &str, state| {
        let command = format!("sh -c '{program} made; true'");
        let arguments = json!({"command": command, "chdir": "{{ dir }}", guard: "made", "responses": {}});
        json!({"expect": arguments, "when": format!("state == '{state}'")}).to_string()
    };
    let playbook = local_play(&[&task("touch", "creates", "present"), &task("rm", "removes", "absent")]);
    let run = world.ready(world.run(&playbook, json!({})));
    assert!(world.has("made"));
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("made"));
}
