//! An apply that fails is tried again ever less often, and only as often as the user allows.

use finale_apis::names::{CANCEL, RECONCILING, STALLED};
use serde_json::json;

use crate::support::inputs::{credential, using, var_file};
use crate::support::{JOURNALLED, Repository, World, eventually, throughout};

#[test]
fn it_gives_up_also_across_a_restart_until_it_is_asked_or_something_changes() {
    let world = World::new();
    let provider = world.start(&[]);
    world.write("fail-present", "");
    let key = world.secret(json!({"key": "first-key"}));
    let config = world.config(json!({"credentials": [credential(&key, "key")]}));
    let run = world.create(using(&config, world.manifest(JOURNALLED, json!({"retries": 1}))));
    assert!(world.until(&run, STALLED, "GaveUp").contains("has failed 2 times"));
    assert_eq!(world.history(&run), ["1 Apply Created Failed", "2 Apply Retry Failed"]);
    assert_eq!(world.event_count(&run, "CannotCreateExternalResource"), 2);
    assert_eq!(world.get(&run)["status"]["observedGeneration"], 1);
    let why = world.finale("why", &run).text();
    assert!(["Failing: GaveUp", "the backend refused", "finale logs --kubeconfig"].iter().all(|it| why.contains(it)));

    world.crash(provider);
    let _provider = world.start(&["--poll", "1s"]);
    world.request_reconcile(&run);
    world.event(&run, "ReconcileRequestHandled");
    throughout(3, "it stays given up", || world.runs("present") == 2);

    world.patch(&key, json!({"stringData": {"key": "second-key"}}));
    eventually("a new credential is worth one try", || world.until(&run, STALLED, "GaveUp").contains("3 times"));
    world.finale("run", &run).assert_refused(1, "run 4 of");
    world.until_last_run(&run, "5 Apply Retry Failed");
    world.until(&run, STALLED, "GaveUp");

    world.remove("fail-present");
    world.edit(&run, json!({"vars": {"text": "mended"}}));
    world.until_last_run(&run, "6 Apply InputsChanged Succeeded");
    assert!(world.condition(&world.ready(run), STALLED).is_null());
}

#[test]
fn a_long_pause_costs_no_request_and_ends_when_an_input_changes() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.write("fail-present", "");
    let vars = world.config_map(json!({"vars": "text: one"}));
    let run = world.run(JOURNALLED, json!({"varFiles": [var_file(&vars, "vars")]}));
    // Each request cuts a pause short, and the next is twice as long all the same.
    let failures = || world.condition(&run, RECONCILING)["message"].as_str()?.split(' ').nth(4)?.parse::<usize>().ok();
    while let seen @ ..11 = eventually("it has failed", failures) {
        world.request_reconcile(&run);
        eventually("it has failed again", || failures() > Some(seen));
    }
    let message = world.until(&run, RECONCILING, "Retrying");
    let next = chrono::DateTime::parse_from_rfc3339(message.rsplit(' ').next().unwrap()).unwrap();
    assert!((10..=15).contains(&(next.to_utc() - chrono::Utc::now()).num_minutes()), "{message}");

    world.remove("fail-present");
    let (runs, requests) = (world.runs("present"), || {
        let requests = world.provider_requests();
        requests.iter().filter(|request| request["objectRef"]["name"] == run["metadata"]["name"]).count()
    });
    world.annotate(&run, CANCEL, Some("1"));
    assert!(world.event(&run, "RequestIgnored").contains("no apply or prune of that number"));
    throughout(2, "a late cancel changes nothing", || world.runs("present") == runs);
    let before = requests();
    throughout(3, "it is left alone", || requests() == before);
    world.patch(&vars, json!({"data": {"vars": "text: two"}}));
    world.ready(run);
    assert_eq!(world.read("thing"), "two");
}

#[test]
fn an_apply_that_cannot_start_is_a_run_too_and_each_has_its_commit() {
    let world = World::new();
    let _provider = world.start(&[]);
    let repository = Repository::new(world.scratch("site"), &[("other.yml", JOURNALLED)]);
    let run = world.run("", crate::support::merged(repository.site(), json!({"retries": 0})));
    world.until(&run, STALLED, "GaveUp");
    assert!(world.finale("logs", &run).text().contains("site.yml"));

    let commit = repository.commit(&[("site.yml", JOURNALLED)]);
    world.request_reconcile(&run);
    world.until_last_run(&run, "2 Apply InputsChanged Succeeded");
    assert_eq!(world.get(&run)["status"]["atProvider"]["history"][1]["commit"], commit);
}
