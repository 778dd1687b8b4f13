//! An AnsibleRun from creation to its release.

use finale_apis::names::{READY, SYNCED, TEARDOWN_READY};
use serde_json::json;

use crate::support::{JOURNALLED, World, eventually, throughout};

#[test]
fn apply_update_and_teardown_each_run_once_and_nothing_is_left() {
    let world = World::new();
    let provider = world.start(&[]);
    let run = world.ready(world.run(JOURNALLED, json!({})));
    world.until(&run, SYNCED, "ReconcileSuccess");
    world.until(&run, TEARDOWN_READY, "WillDelete");
    let last_run = &world.get(&run)["status"]["atProvider"]["lastRun"];
    assert_eq!((&last_run["kind"], &last_run["counts"]["changed"]), (&json!("Apply"), &json!(1)));

    world.edit(&run, json!({"teardown": {"retryAfter": "2m"}}));
    let run = world.ready(run);
    world.edit(&run, json!({"vars": {"text": "new"}}));
    let run = world.ready(run);
    assert_eq!(world.read("thing"), "new");

    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["present thing", "present thing", "absent thing"]);
    assert!(!world.has("thing") && world.record(&run).is_null());
    let folder = provider.work_dir.join(run["metadata"]["uid"].as_str().unwrap());
    eventually("the working folder is removed", || !folder.exists());
    assert!(provider.log().contains(r#"Changed task="Remove the file" host="localhost""#));
}

#[test]
fn a_polled_object_costs_no_run_and_no_write_even_across_a_restart() {
    let world = World::new();
    let provider = world.start(&["--poll", "200ms"]);
    // No watch shows a file.
    world.write("key", "some-value");
    let key = json!({"filename": "key", "source": "Filesystem", "fs": {"path": world.dir.join("key")}});
    let config = world.config(json!({"credentials": [key]}));
    world.ready(world.create(crate::support::inputs::using(&config, world.manifest(JOURNALLED, json!({})))));
    eventually("the usage is counted", || world.get(&config)["status"]["users"] == 1);
    let polls =
        || world.provider_requests().iter().filter(|event| event["objectRef"]["resource"] == "ansibleruns").count();
    let wait_for_polls = || {
        let before = polls();
        eventually("ten more polls", || polls() >= before + 10);
    };
    wait_for_polls();
    let writes = world.provider_writes();
    world.crash(provider);

    let provider = world.start(&["--poll", "200ms"]);
    wait_for_polls();
    assert_eq!((world.provider_writes(), world.runs("present")), (writes, 1));
    assert!(!provider.work_dir.exists(), "not even Python was started");
}

#[test]
fn a_failed_apply_and_a_failed_teardown_are_explained_and_retried() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.write("fail-present", "");
    let run = world.run(JOURNALLED, json!({}));
    world.fails_with(&run, r#"create failed: task "Ask the backend" failed on localhost: the backend refused"#);
    world.until(&run, READY, "Unavailable");
    world.remove("fail-present");
    let run = world.ready(run);

    world.write("fail-absent", "");
    world.delete(&run);
    assert!(world.blocked(&run, "TeardownFailed").contains(r#""Ask the backend" failed on localhost"#));
    let table = world.kubectl(&["get", "ansibleruns.ansible.crossplane.io"]);
    let [header, row] = [0, 1].map(|line| table.lines().nth(line).unwrap().split_whitespace().collect::<Vec<_>>());
    assert_eq!(header[1..6], ["READY", "SYNCED", "TEARDOWN", "DELETION", "BLOCKED-BY"]);
    assert_eq!(row[1..6], ["False", "False", "WillDelete", "Deleting", "TeardownFailed"]);
    eventually("a second attempt", || world.runs("absent") >= 2);
    world.remove("fail-absent");
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_deletion_during_the_first_run_waits_for_it_and_the_running_task_shows() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.write("hold-present", "");
    let run = world.run(JOURNALLED, json!({}));
    let current_task = || world.get(&run)["status"]["atProvider"]["lastRun"]["currentTask"].clone();
    eventually("the task shows", || current_task() == "Wait for the test");
    world.delete(&run);
    world.annotate(&world.record(&run), "example.com/backed-up", Some("yes"));
    throughout(1, "no teardown runs beside the apply", || world.deletion(&run).is_null());
    world.remove("hold-present");
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.event(&run, "DeletionConfirmed").contains("unknown"), "the apply's results were saved");
    assert_eq!(world.journal(), ["present thing", "absent thing"]);
}

#[test]
fn objects_run_side_by_side_up_to_the_limit() {
    let world = World::new();
    let _provider = world.start(&["--max-reconcile-rate", "2"]);
    world.write("hold-present", "");
    let runs = ["a", "b", "c"].map(|label| world.run(JOURNALLED, json!({"vars": {"label": label}})));
    eventually("two run at once", || world.runs("present") == 2);
    throughout(2, "the third waits", || world.runs("present") == 2);
    world.remove("hold-present");
    for run in runs {
        world.ready(run);
    }
}

#[test]
fn a_deletion_does_not_wait_for_applies_that_hold_their_permits() {
    let world = World::new();
    let _provider = world.start(&["--max-reconcile-rate", "3"]);
    let doomed = world.ready(world.run(JOURNALLED, json!({})));
    world.write("hold-present", "");
    for label in ["a", "b", "c"] {
        world.run(JOURNALLED, json!({"vars": {"label": label}}));
    }
    eventually("two more applies run", || world.runs("present") == 3);
    world.delete(&doomed);
    assert_eq!(world.confirmed(&doomed), "Removed");
    assert_eq!(world.runs("present"), 3, "the last still waits");
}
