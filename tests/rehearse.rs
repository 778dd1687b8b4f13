//! `finale rehearse`, as a user runs it. Each rehearsal that gets past its input boots a control plane.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[path = "support/rehearsal.rs"]
mod rehearsal;

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use self::rehearsal::{Desk, MAKE, REMOVE, Rehearsal, eventually};

#[test]
fn the_example_ends_in_confirmed_and_a_kept_sandbox_lasts_until_ctrl_c() {
    let desk = Desk::new();
    let mut rehearsal = Rehearsal::start(desk.command(&["--keep"]));

    for step in ["Ready", "Deleting", "Verifying", "Confirmed", "greeting.txt on localhost: removed", "Undone: "] {
        rehearsal.until(step);
    }
    assert!(PathBuf::from(rehearsal.until("export KUBECONFIG=")).exists());
    rehearsal.signal(Signal::INT);

    let output = rehearsal.ends(0, &["Confirmed"]);
    assert!(!output.contains('\x1b'), "colour in a pipe: {output:?}");
    assert_eq!((desk.processes(), desk.sandboxes()), (vec![], 0));
}

#[test]
fn a_blocked_deletion_shows_the_task_the_fix_and_what_may_remain() {
    let desk = Desk::new();
    let forgotten = "{name: make a key, copy: {dest: '{{ thing }}.key', content: x}, when: state == 'present'}";

    let rehearsal = desk.rehearse(desk.manifest(&[MAKE, forgotten, REMOVE]));

    let lines = "spec.forProvider:\n      teardown:\n        keep:\n";
    let output =
        rehearsal.ends(1, &["Blocked: Leftover", "make a key", lines, "thing.key", "AnsibleRun web may remain"]);
    assert!(!output.contains("kubectl"), "a command would reach the user's own cluster: {output}");
    assert!(desk.path("thing.key").exists() && !desk.path("thing").exists());
}

#[test]
fn ctrl_c_during_an_apply_still_tears_down() {
    let desk = Desk::new();
    let mut rehearsal = desk.rehearse_until_mid_apply();

    rehearsal.signal(Signal::INT);
    rehearsal.until("Interrupted");
    fs::write(desk.path("thing.go"), "").unwrap();

    rehearsal.ends(1, &["Deleting", "Confirmed", "Removed"]);
    assert!(!desk.path("thing").exists());
}

#[test]
fn a_second_ctrl_c_gives_up_and_says_what_may_remain() {
    let desk = Desk::new();
    let mut rehearsal = desk.rehearse_until_mid_apply();

    rehearsal.signal(Signal::INT);
    rehearsal.until("Interrupted");
    rehearsal.signal(Signal::INT);

    rehearsal.ends(1, &["AnsibleRun web may remain"]);
    assert!(desk.path("thing").exists());
    eventually("the run has ended too", || desk.processes().is_empty());
}

#[test]
fn a_killed_rehearsal_leaves_no_process_and_no_folder() {
    let desk = Desk::new();
    let rehearsal = desk.rehearse_until_mid_apply();
    let running = desk.processes().join("\n");
    assert!(running.contains("kube-apiserver") && running.contains("--work-dir"), "{running}");
    assert_eq!(desk.sandboxes(), 1);

    let killed_at = Instant::now();
    rehearsal.signal(Signal::KILL);

    eventually("nothing is left", || desk.processes().is_empty() && desk.sandboxes() == 0);
    assert!(killed_at.elapsed() < Duration::from_secs(60), "the playbook was left to time out");
}

#[test]
fn a_misspelt_field_is_refused_before_any_playbook_runs() {
    let desk = Desk::new();
    let good = desk.manifest(&[MAKE, REMOVE]);
    let mut bad = good.clone();
    bad["metadata"]["name"] = "typo".into();
    bad["spec"]["forProvider"]["tearDown"] = json!({});

    desk.rehearse(format!("{good}\n---\n{bad}")).ends(2, &["run.yaml", "AnsibleRun typo", "tearDown"]);
    assert!(!desk.path("thing").exists());
}

#[test]
fn bad_files_are_refused_with_the_cause_before_the_sandbox_boots() {
    let desk = Desk::new();
    let run = desk.manifest(&[MAKE]).to_string();
    for (content, cause) in [
        ("kind: [AnsibleRun", "not valid YAML"),
        ("- hosts: all", "playbookInline"),
        ("", "add a managed object"),
        ("{apiVersion: v1, kind: Secret, metadata: {name: key}}", "add a managed object"),
        (&run.replace("AnsibleRun", "AnsibelRun"), "no kind AnsibelRun"),
        (&format!("{run}\n---\n{run}"), "already defined"),
    ] {
        let output = desk.rehearse(content).ends(2, &[cause]);
        assert!(output.starts_with("finale: ") && output.contains("run.yaml"), "{output}");
    }
    Rehearsal::start(desk.command(&["--yes", "missing.yaml"])).ends(2, &["cannot read missing.yaml"]);
}

#[test]
fn without_a_terminal_a_file_runs_only_with_yes() {
    let desk = Desk::new();
    fs::write(desk.path("run.yaml"), desk.manifest(&[MAKE]).to_string()).unwrap();

    Rehearsal::start(desk.command(&["run.yaml"])).ends(2, &["AnsibleRun web", "for real", "--yes"]);
    assert!(!desk.path("thing").exists());
}

#[test]
fn with_no_tools_and_no_installer_one_message_says_what_to_install() {
    let desk = Desk::new();
    let mut command = desk.command(&[]);
    command.env("PATH", desk.path("tmp")).env("XDG_CACHE_HOME", desk.path("cache")).env_remove("KUBEBUILDER_ASSETS");

    Rehearsal::start(command).ends(1, &["etcd", "kubernetes-server", "ansible-core", "micromamba, mamba or conda"]);
}

#[test]
fn an_install_is_one_line_and_only_a_failed_one_shows_the_installers_output() {
    let desk = Desk::new();
    // Only etcd has to be installed, and the rehearsal ends when it starts the API server.
    fs::create_dir(desk.path("bin")).unwrap();
    for program in ["kube-apiserver", "kube-controller-manager", "kubectl", "ansible-playbook"] {
        symlink("/bin/false", desk.path("bin").join(program)).unwrap();
    }
    let installer = ["micromamba", "mamba", "conda"].iter().find_map(|name| which::which(name).ok()).unwrap();
    // conda keeps a list of every environment, so this one is in the same place each time.
    let cache = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("first-install");
    let _ = fs::remove_dir_all(&cache);
    let rehearse = |more_packages: &str| {
        let wrapper = desk.path("bin").join(installer.file_name().unwrap());
        fs::write(&wrapper, format!("#!/bin/sh\nexec '{}' \"$@\" {more_packages}", installer.display())).unwrap();
        fs::set_permissions(&wrapper, Permissions::from_mode(0o755)).unwrap();
        let mut command = desk.command(&[]);
        command.env("PATH", desk.path("bin")).env("XDG_CACHE_HOME", &cache).env_remove("KUBEBUILDER_ASSETS");
        Rehearsal::start(command)
    };

    rehearse("etcd=0.0.0").ends(1, &["Installing etcd", "This happens once.\nfinale: ", "run this again:\n", "0.0.0"]);
    rehearse("").ends(1, &["Installing etcd", "This happens once.\nfinale: the sandbox's kube-apiserver stopped"]);
}

#[test]
fn a_referrer_waits_for_its_target_and_is_not_taken_for_failed() {
    let desk = Desk::new();
    let target = desk.manifest(&[MAKE, REMOVE]);
    let mut referrer = desk.manifest(&["{debug: {var: state}}"]);
    (referrer["metadata"]["name"], referrer["spec"]["references"]) = (json!("app"), json!([{"name": "web"}]));

    desk.rehearse(format!("{referrer}\n---\n{target}")).ends(0, &["app: waiting for AnsibleRun web", "app: Available"]);
}

#[test]
fn a_dependent_set_is_rehearsed_with_the_crds_beside_it() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/dependents/tenant.yaml");
    let desk = Desk::new();
    Rehearsal::start(desk.command(&["--yes", example])).ends(0, &["Ready", "wave 0: 1 of 1 left", "NotFound"]);
}
