//! A run that is cancelled, or whose provider stops.

use finale_apis::names::{CANCEL, STALLED, TEARDOWN_READY};
use rustix::process::Signal;
use serde_json::json;

use crate::support::inputs::local_play;
use crate::support::{JOURNALLED, World, eventually, merged, throughout};

const WAIT: &str = r#"{name: Wait, shell: "touch began; while [ -e hold ]; do sleep 0.1; done; touch ended", args: {chdir: "{{ dir }}"}}"#;

#[test]
fn a_serial_rollout_that_is_cancelled_after_its_first_host_leaves_the_others_untouched() {
    let world = World::new();
    let provider = world.start(&[]);
    let playbook = format!(
        r#"
- hosts: all
  serial: 1
  gather_facts: false
  tasks:
    - {{name: Deploy, copy: {{dest: "{{{{ dir }}}}/{{{{ inventory_hostname }}}}", content: "{{{{ version }}}}"}}}}
    - {WAIT}
- hosts: localhost
  gather_facts: false
  tasks: [{{name: Announce, copy: {{dest: "{{{{ dir }}}}/announced", content: "{{{{ version }}}}"}}}}]
"#
    );
    let inventory = "web[1:3] ansible_connection=local ansible_python_interpreter='{{ ansible_playbook_python }}'";
    let run = world.ready(world.run(&playbook, json!({"inventoryInline": inventory, "vars": {"version": "1"}})));
    world.shell("rm began ended; touch hold");
    world.edit(&run, json!({"vars": {"version": "2"}}));
    eventually("the first host is at its last task", || world.has("began"));
    assert!(world.finale("cancel", &run).text().contains("Run 2 of"));
    throughout(2, "its task goes on", || world.history(&run)[1].ends_with("Running"));
    world.remove("hold");

    assert!(world.until(&run, STALLED, "Cancelled").contains("finale run"));
    assert!(world.event(&run, "RunCancelled").contains(r#"before task "Deploy""#) && world.has("ended"));
    assert_ne!(world.condition(&run, TEARDOWN_READY)["reason"], "HistoryUnknown");
    world.finale("cancel", &run).assert_refused(1, "run 2 has ended already, as Cancelled");
    world.crash(provider);
    let _provider = world.start(&[]);
    world.request_reconcile(&run);
    world.event(&run, "ReconcileRequestHandled");
    throughout(3, "the others are untouched", || world.shell("cat web? announced") == "2111");

    assert_eq!(world.finale("run -o json", &run).json()["run"]["number"], 3);
    assert_eq!((world.shell("cat web? announced").as_str(), world.event_count(&run, "RequestIgnored")), ("2222", 0));
}

#[test]
fn hosts_that_wait_for_a_fork_do_not_start_under_any_strategy() {
    let world = World::new();
    let _provider = world.start(&[]);
    for strategy in ["linear", "free"] {
        world.shell("rm -f *; touch hold");
        let task = r#"{shell: "touch on-{{ inventory_hostname }}; while [ -e hold ]; do sleep 0.1; done", args: {chdir: "{{ dir }}"}}"#;
        let playbook = format!("- {{hosts: all, gather_facts: false, strategy: {strategy}, tasks: [{task}]}}");
        let inventory = "web[1:8] ansible_connection=local ansible_python_interpreter='{{ ansible_playbook_python }}'";
        let run = world.run(&playbook, json!({"inventoryInline": inventory}));
        let begun = || world.shell("ls | grep -c on- || true");
        eventually("all five forks are taken", || begun() == "5\n");
        world.finale("cancel", &run).text();
        world.remove("hold");
        world.until(&run, STALLED, "Cancelled");
        let counts = world.get(&run)["status"]["atProvider"]["history"][0]["counts"].take();
        assert_eq!((begun().as_str(), &counts["changed"]), ("5\n", &json!(5)), "{strategy}");
    }
}

#[test]
fn a_cancel_in_a_manifest_ends_no_later_run_of_that_number() {
    let world = World::new();
    let _provider = world.start(&[]);
    let cancelled = json!({"metadata": {"annotations": {CANCEL: "1"}}});
    let run = world.ready(world.create(merged(world.manifest(JOURNALLED, json!({})), cancelled)));
    assert_eq!(world.history(&run), ["2 Apply Created Succeeded"]);
    assert_eq!(world.event_count(&run, "RequestIgnored"), 1);
}

#[test]
fn sigterm_ends_a_run_between_tasks_once_its_handlers_have_run_and_that_is_no_failure() {
    let world = World::new();
    let mut provider = world.start(&["--shutdown-grace", "2m"]);
    world.write("hold", "");
    let configure = r#"{copy: {dest: "{{ dir }}/config", content: x}, notify: Reload}"#;
    let late = r#"{name: Late, copy: {dest: "{{ dir }}/late", content: x}}"#;
    let playbook = local_play(&[configure, WAIT, "{debug: {}}", "{meta: flush_handlers}", late])
        + r#"  handlers: [{name: Reload, command: "touch {{ dir }}/reloaded"}]"#;
    let run = world.run(&playbook, json!({"retries": 0}));
    eventually("it waits", || world.has("began"));
    provider.signal(Signal::TERM);
    eventually("it is shutting down", || provider.log().contains("shutting down"));
    throughout(1, "its task goes on", || !provider.has_exited());
    world.remove("hold");
    assert!(provider.wait().success());
    assert_eq!(world.shell("ls | xargs"), "began config ended reloaded\n");
    assert!(world.event(&run, "RunInterrupted").contains(r#"before task "Late""#));

    let _provider = world.start(&[]);
    assert_eq!(world.history(&world.ready(run)), ["1 Apply Created Interrupted", "2 Apply Retry Succeeded"]);
}

#[test]
fn a_crash_leaves_an_event_for_its_run_and_a_cancel_that_came_meanwhile_holds() {
    let world = World::new();
    let provider = world.start(&[]);
    let deleted = world.ready(world.run(JOURNALLED, json!({"vars": {"label": "deleted"}})));
    world.shell("touch hold-present hold-absent");
    world.delete(&deleted);
    let [resumed, cancelled] = ["resumed", "cancelled"].map(|it| world.run(JOURNALLED, json!({"vars": {"label": it}})));
    eventually("all three run", || world.journal().len() == 4);
    world.crash(provider);
    world.annotate(&cancelled, CANCEL, Some("1"));
    world.shell("rm hold-*");

    let _provider = world.start(&[]);
    world.until(&cancelled, STALLED, "Cancelled");
    assert_eq!(
        world.history(&world.ready(resumed.clone())),
        ["1 Apply Created Interrupted", "2 Apply Retry Succeeded"]
    );
    assert_eq!(world.confirmed(&deleted), "Removed");
    assert!(world.event(&resumed, "RunInterrupted").starts_with("run 1 (apply) did not finish"));
    assert!(world.event(&deleted, "RunInterrupted").starts_with("run 2 (teardown) did not finish"));
    assert!(!world.has("cancelled"));
}

#[test]
fn a_cancel_in_the_last_task_holds_the_prune_until_an_apply_is_asked_for() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = local_play(&[r#"{copy: {dest: "{{ dir }}/{{ page }}", content: x}}"#, WAIT]);
    let run = world.ready(world.run(&playbook, json!({"prune": true, "vars": {"page": "old"}})));
    world.shell("rm began; touch hold");
    world.edit(&run, json!({"vars": {"page": "new"}}));
    eventually("it is in its last task", || world.has("began"));
    world.finale("cancel", &run).text();
    world.remove("hold");
    world.until(&run, STALLED, "Cancelled");
    world.edit(&run, json!({"verbosity": 1}));
    world.until(&run, STALLED, "Cancelled");
    assert_eq!(
        (world.history(&run).pop().unwrap().as_str(), world.has("old")),
        ("2 Apply InputsChanged Succeeded", true)
    );

    world.finale("run", &run).text();
    world.until_last_run(&run, "4 Undo Prune Succeeded");
    assert!(!world.has("old") && world.event_count(&run, "RequestIgnored") == 0);
}
