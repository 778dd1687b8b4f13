//! A run outlives its provider.

use serde_json::json;

use super::{held_apply, journal_of, long_playbook};
use crate::support::{World, eventually, throughout};

#[test]
fn an_apply_that_outlives_its_provider_ends_once_before_the_one_teardown_and_the_proof() {
    let world = World::with_jobs();
    let provider = world.start(&[]);
    let run = held_apply(&world, "thing");
    let pod = world.pod_of(&run);
    world.crash(provider);
    world.delete(&run);

    let _provider = world.start(&[]);
    let is_attached = |it: &serde_json::Value| it["objectRef"]["subresource"] == "exec";
    eventually("it attaches", || world.provider_requests().iter().filter(|it| is_attached(it)).count() > 1);
    throughout(3, "no teardown starts", || world.journal() == ["present thing"] && world.exists(&pod));
    world.remove("hold-present");

    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(journal_of(&world, "thing"), ["present", "ended present", "absent", "ended absent"]);
    assert!(!world.has("thing") && !world.has("thing-first"));
    eventually("no Job or pod is left", || world.jobs().is_empty() && world.pods(&world.namespace).is_empty());
}

#[test]
fn nothing_of_an_apply_or_a_teardown_is_lost_though_it_ends_while_no_provider_is_there() {
    let world = World::with_jobs();
    let mut provider = world.start(&["--shutdown-grace", "1h"]);
    let secret = world.secret(json!({"vars": "text: open-sesame"}));
    let files = json!([{"source": "SecretKey", "secretKeyRef": {"name": secret["metadata"]["name"], "key": "vars"}}]);
    world.write("hold-present", "");
    let run =
        world.run_in_job(&(long_playbook() + "    - debug: {msg: 'it is {{ text }}'}\n"), json!({"varFiles": files}));
    eventually("the apply is under way", || world.runs("present") == 1);
    assert!(provider.terminate().success(), "it need not wait for the run");
    assert_ne!(world.condition(&run, "Synced")["status"], "False");
    world.remove("hold-present");
    eventually("the apply ends", || world.runs("ended present") == 1);

    // What it printed is masked with the inputs that it had.
    world.delete(&secret);
    let provider = world.start(&[]);
    world.until_last_run(&run, "1 Apply Created Succeeded");
    let (log, shown) = (world.finale("logs", &run).text(), world.finale("show", &run).text());
    assert!(log.contains("TASK [Note the run]") && log.contains("it is ") && !log.contains("open-sesame"), "{log}");
    assert!(shown.contains("thing-first") && shown.contains("/thing "), "{shown}");
    assert!(!provider.log().contains("open-sesame"));

    world.write("hold-absent", "");
    world.delete(&run);
    eventually("the teardown is under way", || world.runs("absent") == 1);
    world.crash(provider);
    world.remove("hold-absent");
    eventually("the teardown ends", || world.runs("ended absent") == 1);
    let _provider = world.start(&[]);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(journal_of(&world, "thing"), ["present", "ended present", "absent", "ended absent"]);
    assert_eq!(world.event_count(&run, "RunInterrupted"), 0);
}

#[test]
fn a_cancel_an_edit_and_a_retain_that_come_while_no_provider_is_there_all_hold() {
    let world = World::with_jobs();
    let provider = world.start(&[]);
    let retained = world.ready(world.run_in_job(&long_playbook(), json!({"vars": {"label": "retained"}})));
    world.write("hold-absent", "");
    world.delete(&retained);
    let [cancelled, edited, left] = ["cancelled", "edited", "left"].map(|label| held_apply(&world, label));
    eventually("the teardown is under way", || world.runs("absent") == 1);
    let pod = world.pod_of(&retained);
    world.crash(provider);
    world.annotate(&cancelled, "finale.crossplane.io/cancel", Some("1"));
    world.edit(&edited, json!({"vars": {"text": "second"}}));
    for run in [&retained, &left] {
        world.annotate(run, "finale.crossplane.io/deletion-policy", Some("retain"));
        world.delete(run);
    }

    let _provider = world.start(&[]);
    world.gone(&retained);
    world.gone(&left);
    eventually("the teardown is stopped", || !world.exists(&pod));
    let waits = |run| world.get(run)["status"]["atProvider"]["lastRun"]["currentTask"] == "Wait for the test";
    eventually("both are followed", || waits(&cancelled) && waits(&edited));
    ["hold-present", "hold-absent"].into_iter().for_each(|hold| world.remove(hold));

    eventually("the retained apply is let finish", || world.runs("ended present left") == 1);
    world.until(&cancelled, "Stalled", "Cancelled");
    assert_eq!(world.history(&cancelled), ["1 Apply Created Cancelled"]);
    world.until_last_run(&edited, "2 Apply InputsChanged Succeeded");
    assert_eq!(world.history(&edited)[0], "1 Apply Created Succeeded");
    assert!(world.read("edited") == "second" && world.has("retained") && !world.has("cancelled"));
}
