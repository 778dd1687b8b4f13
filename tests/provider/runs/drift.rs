//! `CheckWhenObserve`, where check mode alone does not tell.

use finale_apis::ansible::RUN_POLICY;
use finale_apis::names::{DRIFTED, READY, STALLED};
use serde_json::{Value, json};

use crate::support::inputs::local_play;
use crate::support::{ProviderProcess, World, eventually, merged};

const PROBE: &str =
    r#"{name: List, command: "ls {{ dir }}", register: listing, changed_when: false, check_mode: false}"#;
const ADD: &str = r#"{name: Add, command: "touch {{ dir }}/web", when: "'web' not in listing.stdout_lines"}"#;

fn checked(world: &World, tasks: &[&str], policies: Value) -> Value {
    let fields = json!({"metadata": {"annotations": {RUN_POLICY: "CheckWhenObserve"}}, "spec": {"managementPolicies": policies}});
    world.create(merged(world.manifest(&local_play(tasks), json!({})), fields))
}

fn await_checks(provider: &ProviderProcess) {
    let checks = || provider.metric("finale_runs_total", r#"kind="PresentCheck""#);
    let before = checks();
    eventually("three more checks", || checks() >= before + 3.);
}

#[test]
fn a_guarded_command_that_would_run_is_drift_also_behind_a_probe_that_only_registers() {
    for probe in [PROBE, &PROBE.replace(", check_mode: false", "")] {
        let world = World::new();
        let provider = world.start(&["--poll", "1s"]);
        let copy = r#"{copy: {dest: "{{ dir }}/page", content: x}, when: "'page' not in listing.stdout"}"#;
        let run = world.ready(checked(&world, &[probe, ADD, copy], json!(["*"])));
        await_checks(&provider);
        assert_eq!((world.history(&run).len(), world.condition(&run, DRIFTED)), (1, Value::Null));
        world.remove("web");
        world.until_last_run(&run, "2 Apply Drift Succeeded");
        assert!(world.has("web") && world.condition(&run, DRIFTED).is_null());
    }
}

#[test]
fn what_a_check_cannot_foresee_is_said_and_is_not_applied_at_every_poll() {
    let world = World::new();
    let provider = world.start(&["--poll", "1s"]);
    world.write("page.j2", "{{ greeting.stdout }}");
    let tasks = [
        r#"{name: Greet, shell: "echo >>{{ dir }}/greeted; echo hello", register: greeting, changed_when: false}"#,
        r#"{name: Copy, copy: {dest: "{{ dir }}/copy", content: "{{ greeting.stdout }}"}}"#,
        r#"{name: Render, template: {dest: "{{ dir }}/page", src: "{{ dir }}/page.j2"}}"#,
        r#"{name: Migrate, command: "true"}"#,
        r#"{stat: {path: "{{ dir }}"}, register: folder}"#,
        r#"{name: Sync, command: "true", when: folder.stat.exists, register: synced, changed_when: synced.stdout != ''}"#,
    ];
    let run = world.ready(checked(&world, &tasks, json!(["*"])));
    let message = world.until(&run, DRIFTED, "Unforeseeable");
    assert!(
        ["Copy", "Render", "Migrate", "Sync", "check_mode: false"].iter().all(|it| message.contains(it)),
        "{message}"
    );
    await_checks(&provider);
    // Only an apply could show that the template and the guarded command have nothing to do.
    assert_eq!(world.history(&run), ["1 Apply Created Succeeded", "2 Apply Drift Succeeded"]);
    assert_eq!((world.read("greeted").as_str(), &world.condition(&run, READY)["status"]), ("\n\n", &json!("True")));
}

#[test]
fn without_update_drift_shows_and_a_read_only_object_is_ready_only_when_its_work_is_seen() {
    let world = World::new();
    let _provider = world.start(&["--poll", "1s"]);
    let watcher = checked(&world, &[PROBE, ADD], json!(["Observe"]));
    let blind = checked(&world, &[r#"{name: Migrate, command: "touch {{ dir }}/migrated"}"#], json!(["Observe"]));
    assert!(world.until(&watcher, READY, "Unavailable").contains("\"Add\""));
    assert!(world.until(&blind, READY, "Unavailable").contains("cannot foresee task \"Migrate\""));

    let maker = world.ready(checked(&world, &[PROBE, ADD], json!(["Observe", "Create", "Delete"])));
    world.ready(watcher);
    world.remove("web");
    assert!(world.until(&maker, DRIFTED, "Differs").contains("task \"Add\" on localhost"));
    world.until(&maker, STALLED, "UpdateNotAllowed");
    assert_eq!(world.shell("ls"), "");
    world.write("web", "");
    eventually("the drift is gone", || world.condition(&maker, DRIFTED).is_null());
}
