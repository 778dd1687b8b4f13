//! `finale rehearse`, as a user runs it. Each rehearsal that gets past its input boots a control plane.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[path = "support/rehearsal.rs"]
mod rehearsal;

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use self::rehearsal::{Desk, MAKE, NO_GALAXY, REMOVE, Rehearsal, eventually};

/// A test case of a JUnit report.
struct Case {
    /// Its name and, unless it passed, the tag and the type of its problem.
    result: String,
    message: String,
    /// That of its problem and of its output.
    text: String,
}

/// The cases in `report.xml`, whose totals must agree with them.
fn junit(desk: &Desk) -> Vec<Case> {
    let xml = fs::read_to_string(desk.path("report.xml")).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let all = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
    for (total, tag) in [("tests", "testcase"), ("failures", "failure"), ("errors", "error")] {
        assert_eq!(all("testsuite").next().unwrap().attribute(total), Some(&*all(tag).count().to_string()), "{xml}");
    }
    let read = |case: roxmltree::Node| {
        let problem = case.children().find(|child| child.has_attribute("type"));
        let kind = problem.map(|it| format!(": {} {}", it.tag_name().name(), it.attribute("type").unwrap()));
        Case {
            result: format!("{}{}", case.attribute("name").unwrap(), kind.unwrap_or_default()),
            message: problem.and_then(|it| it.attribute("message")).unwrap_or_default().into(),
            text: case.children().filter_map(|child| child.text()).collect(),
        }
    };
    all("testcase").map(read).collect()
}

fn results(cases: &[Case]) -> Vec<&str> {
    cases.iter().map(|case| &*case.result).collect()
}

/// Rehearses with JSON and JUnit, and returns all of standard output as one document, and standard error.
#[track_caller]
fn rehearse_for_ci(desk: &Desk, manifests: &str, report: &str, exit_code: i32) -> (Value, String) {
    fs::write(desk.path("run.yaml"), manifests).unwrap();
    let output = desk.command(&["--yes", "-o", "json", "--junit", report, "run.yaml"]).output().unwrap();
    let timeline = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(exit_code), "{timeline}");
    (serde_json::from_slice(&output.stdout).unwrap(), timeline)
}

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
    let expected = ["AnsibleRun web: apply", "AnsibleRun web: deletion", "rehearsal: error Interrupted"];
    assert_eq!(results(&junit(&desk)), expected);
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
    let expected = ["AnsibleRun web: apply: failure NeverReady", "AnsibleRun web: deletion: failure NotProven"];
    assert_eq!(results(&junit(&desk)), expected);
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
    assert_eq!(results(&junit(&desk)), ["rehearsal: error Error"]);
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
fn a_manual_approval_is_not_waited_for() {
    let desk = Desk::new();
    let mut manifest = desk.manifest(&[MAKE, REMOVE]);
    manifest["spec"]["forProvider"]["approval"] = json!("Manual");
    desk.rehearse(manifest.to_string()).ends(0, &["web: Available", "Removed"]);
}

#[test]
fn a_dependent_set_is_rehearsed_with_the_crds_beside_it() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/dependents/tenant.yaml");
    let desk = Desk::new();
    Rehearsal::start(desk.command(&["--yes", example])).ends(0, &["Ready", "wave 0: 1 of 1 left", "NotFound"]);
}

#[test]
fn roles_are_found_in_the_current_folder_and_on_the_users_own_paths() {
    let desk = Desk::new();
    let roles = [("roles", "my_role"), ("roles", "acme.web"), ("ours", "acme.db"), ("ansibles", "shared")];
    roles.iter().for_each(|(folder, name)| desk.role(folder, name));
    desk.role("roles", "inline");
    let listed = desk.manifest_of_roles(&roles.map(|(_, name)| name));
    let mut inline = desk.manifest(&["{include_role: {name: inline}}"]);
    inline["metadata"]["name"] = "inline".into();
    fs::write(desk.path("run.yaml"), format!("{listed}\n---\n{inline}")).unwrap();

    let mut command = desk.command(&["--yes", "run.yaml"]);
    command.env("ANSIBLE_ROLE_PATH", desk.path("ours")).env("ANSIBLE_ROLES_PATH", desk.path("ansibles"));
    command.env("ANSIBLE_GALAXY_SERVER", NO_GALAXY);

    let output = Rehearsal::start(command).ends(0, &["web: finished, 4 changed", "Confirmed"]);
    assert!(output.contains("inline: finished, 1 changed"), "{output}");
    assert_eq!(fs::read_dir(desk.path("open")).unwrap().count(), 0);
}

#[test]
fn a_rehearsal_that_passes_gives_programs_its_evidence() {
    let desk = Desk::new();
    let mut manifest = desk.manifest(&[MAKE]);
    manifest["spec"]["forProvider"]["teardown"] = json!({"leftovers": "Remove"});
    fs::write(desk.path("report.xml"), "<earlier/>").unwrap();

    let (result, timeline) = rehearse_for_ci(&desk, &manifest.to_string(), "report.xml", 0);

    assert!(timeline.contains("Verifying"), "{timeline}");
    assert_eq!(json!([result["version"], result["verdict"], result["message"]]), json!([1, "Passed", null]));
    let [web] = &result["objects"].as_array().unwrap()[..] else { panic!("{result:#}") };
    assert_eq!(
        [&web["apiVersion"], &web["kind"], &web["name"]],
        ["ansible.crossplane.io/v1alpha1", "AnsibleRun", "web"]
    );
    let (apply, deletion) = (&web["apply"], &web["deletion"]);
    assert_eq!(
        [&apply["result"], &deletion["result"], &deletion["evidence"]["kind"]],
        ["Ready", "Confirmed", "Undone"]
    );
    assert_eq!(deletion["evidence"]["undone"][0]["thing"], format!("file:{}", desk.path("thing").display()));
    let [applying, deleting, all] = [apply, deletion, &result].map(|step| step["seconds"].as_f64().unwrap());
    assert!(applying > 0.0 && deleting > 0.0 && applying + deleting < all, "{result:#}");

    let cases = junit(&desk);
    assert_eq!(results(&cases), ["AnsibleRun web: apply", "AnsibleRun web: deletion"]);
    assert!(cases[1].text.contains("thing on localhost: removed"), "{}", cases[1].text);
}

#[test]
fn a_rehearsal_that_fails_gives_programs_the_cause_the_findings_and_the_fixes() {
    let desk = Desk::new();
    let forgotten = "{name: 'a <key> & ]]>', copy: {dest: '{{ thing }}.key', content: x}, when: state == 'present'}";
    let blocked = desk.manifest(&[MAKE, forgotten, REMOVE]);
    let mut failing = desk.manifest(&[r#"{fail: {msg: "no </failure> \a bell"}, when: state == 'present'}"#]);
    failing["metadata"]["name"] = "db".into();

    let (result, _) = rehearse_for_ci(&desk, &format!("{blocked}\n---\n{failing}"), "report.xml", 1);

    assert_eq!(result["verdict"], "MayRemain");
    assert!(!result.to_string().contains("kubectl"), "a command would reach the user's own cluster: {result:#}");
    let (deletion, apply) = (&result["objects"][0]["deletion"], &result["objects"][1]["apply"]);
    let blocker = &deletion["blockedBy"];
    assert_eq!([&deletion["passed"], &apply["passed"]], [false, false]);
    assert_eq!([&deletion["result"], &blocker["reason"], &apply["result"]], ["Blocked", "Leftover", "Failed"]);
    assert_eq!(blocker["findings"][0]["task"], "a <key> & ]]>");
    let keeps = |fix: &Value| fix["patch"]["spec"]["forProvider"]["teardown"]["keep"].is_array();
    assert!(blocker["fixes"].as_array().unwrap().iter().any(keeps), "{blocker:#}");
    assert!(apply["message"].as_str().unwrap().contains("no </failure>"), "{apply:#}");

    let cases = junit(&desk);
    let expected = [
        "AnsibleRun web: apply",
        "AnsibleRun web: deletion: failure Blocked",
        "AnsibleRun db: apply: failure Failed",
        "AnsibleRun db: deletion",
    ];
    assert_eq!(results(&cases), expected);
    assert!(cases[1].message.contains("a <key> & ]]>"), "{}", cases[1].message);
    assert!(cases[1].text.contains("Blocked: Leftover") && cases[1].text.contains("keep:"), "{}", cases[1].text);
    assert!(cases[2].text.contains("no </failure>") && cases[2].text.contains("bell"), "{}", cases[2].text);
}

#[test]
fn bad_input_is_reported_to_programs_too() {
    let desk = Desk::new();
    let (result, _) = rehearse_for_ci(&desk, "kind: [AnsibleRun", "report.xml", 2);

    assert_eq!(json!([result["verdict"], result["objects"]]), json!(["BadInput", []]));
    let cases = junit(&desk);
    assert_eq!(results(&cases), ["rehearsal: error BadInput"]);
    assert!(cases[0].message.contains("not valid YAML"), "{}", cases[0].message);
}

#[test]
fn a_junit_file_that_cannot_be_written_or_is_no_report_is_refused_before_anything_runs() {
    let desk = Desk::new();
    let manifest = desk.manifest(&[MAKE]).to_string();
    for (report, cause) in [
        ("missing/report.xml", "cannot write missing/report.xml: No such file"),
        ("tmp", "--junit would replace tmp"),
        ("run.yaml", "--junit would replace run.yaml"),
    ] {
        let (result, message) = rehearse_for_ci(&desk, &manifest, report, 2);
        assert!(message.starts_with(&format!("finale: {cause}")), "{message}");
        assert_eq!(result["verdict"], "BadInput");
        assert_eq!(fs::read_to_string(desk.path("run.yaml")).unwrap(), manifest);
    }
    assert!(!desk.path("thing").exists());
}
