//! The logbook, and the commands that read it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use finale_apis::names::{APPLY_REQUESTED_AT, DELETION_POLICY, TEARDOWN_READY};
use serde_json::json;

use crate::support::inputs::{local_play, var_file};
use crate::support::{JOURNALLED, World, eventually, throughout};

#[test]
fn a_failure_has_the_end_of_both_streams_and_its_masked_log_outlasts_the_provider() {
    let world = World::new();
    let provider = world.start(&[]);
    let secret = world.secret(json!({"vars": "word: hunter2hunter2"}));
    let script = r"seq 5000 | xargs; echo column {{ word }} is missing; seq 900 | xargs >&2; echo a note >&2; exit 3";
    let playbook = local_play(&[
        r#"{name: "Greet \e]0;title\a\e[2Jthem", debug: {msg: "{{ word }}"}}"#,
        &json!({"name": "Migrate", "shell": script}).to_string(),
    ]);
    let run = world.run(&playbook, json!({"retries": 0, "varFiles": [var_file(&secret, "vars")]}));
    let message = world.fails_with(&run, "5000 column *** is missing");
    assert!(message.contains("900 a note; stdout: ...") && message.len() < 1500, "{message}");
    world.crash(provider);

    let log = world.finale("logs", &run).text();
    assert!(log.contains("TASK [Greet them]") && log.contains(r#""msg": "***""#) && log.contains("PLAY RECAP"));
    assert!(!log.contains("hunter2") && log.lines().last().unwrap().starts_with("finale: task \"Migrate\" failed"));
    let answer = world.finale("logs -o json --run 1", &run).json();
    assert_eq!((&answer["run"]["result"], &answer["run"]["counts"]["failed"]), (&json!("Failed"), &json!(1)));
    assert!(!answer["output"].as_str().unwrap().contains("hunter2"));
}

#[test]
fn ten_runs_are_kept_each_within_its_bound_and_all_goes_with_the_object() {
    let world = World::new();
    let _provider = world.start(&[]);
    let noise = r#"{debug: {msg: "{{ lookup('pipe', 'head -c %d /dev/urandom | base64' % size).split() }}"}}"#;
    let run = world.ready(world.run(&local_play(&[noise]), json!({"vars": {"size": 10}})));
    for number in 2..=11 {
        world.annotate(&run, APPLY_REQUESTED_AT, Some(&number.to_string()));
        world.until_last_run(&run, &format!("{number} Apply Requested Succeeded"));
    }
    world.finale("logs --run 1", &run).assert_refused(1, "has no run 1: its history has runs 2 to 11");
    assert!(world.finale("logs --run 2", &run).text().contains("PLAY RECAP"));

    for number in 12..=16 {
        world.edit(&run, json!({"vars": {"size": 400_000 + number}}));
        world.until_last_run(&run, &format!("{number} Apply InputsChanged Succeeded"));
    }
    let (log, logbook) = (world.finale("logs", &run).text(), world.logbook(&run));
    assert!(log.lines().next().unwrap().ends_with("lines are not kept)") && log.contains("PLAY RECAP"));
    assert!(log.len() < 257 * 1024 && world.get(&logbook)["data"].to_string().len() < 768 * 1024 * 4 / 3 + 1024);
    world.finale("logs --run 11", &run).assert_refused(1, "has no output of run 11");

    world.annotate(&run, DELETION_POLICY, Some("retain"));
    world.delete(&run);
    world.gone(&logbook);
}

#[test]
fn output_is_followed_while_the_run_goes_on_and_each_line_comes_once() {
    let world = World::new();
    let _provider = world.start(&[]);
    let run = world.ready(world.run(JOURNALLED, json!({})));
    for (words, holds) in [("run", "hold-present"), ("logs -f", "hold-absent")] {
        world.write(holds, "");
        if words != "run" {
            world.delete(&run);
            world.until_last_run(&run, "3 Teardown Deletion Running");
            world.finale("cancel", &run).assert_refused(1, "deletion-policy=retain");
        }
        let mut finale = world.finale_as(world.sandbox().kubeconfig(), words, &run);
        let mut finale = finale.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(finale.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.starts_with("TASK [Wait for the test]")));
        world.remove(holds);
        let rest: Vec<_> = lines.collect();
        assert!(finale.wait().unwrap().success() && !rest.iter().any(|line| line.contains("Wait for the test")));
        assert!(words != "run" || rest.iter().filter(|line| line.starts_with("PLAY RECAP")).count() == 1);
    }
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["present thing", "present thing", "absent thing"]);
}

#[test]
fn show_tells_what_a_deletion_would_do_and_follows_edits_without_a_run() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = local_play(&[
        r#"{name: Write, copy: {dest: "{{ dir }}/{{ item }}", content: x}, loop: [data, page]}"#,
        r#"{name: Hide, copy: {dest: "{{ dir }}/private", content: x}, no_log: true}"#,
    ]);
    let run = world.ready(world.run(&playbook, json!({})));
    let says = |thing: &str, words: &str| {
        let (shown, thing) = (world.finale("show", &run).text(), format!("file:{}/{thing} ", world.dir.display()));
        assert!(shown.contains("On localhost") && !shown.contains("/private"));
        shown.lines().any(|line| line.starts_with(&thing) && line.contains(words))
    };
    assert!(says("data", "the teardown must remove it"));

    world.edit(&run, json!({"teardown": {"leftovers": "Remove", "keep": ["file:*/data"]}}));
    world.until(&run, TEARDOWN_READY, "WillDelete");
    assert!(says("data", "may stay: it is in teardown.keep") && says("page", "undone if the teardown leaves it"));

    let logbook = world.logbook(&run);
    world.delete(&logbook);
    world.request_reconcile(&run);
    eventually("the logbook is back", || world.exists(&logbook));
    world.annotate(&run, DELETION_POLICY, Some("retain"));
    world.until(&run, TEARDOWN_READY, "Retained");
    let answer = world.finale("show -o json", &run).json();
    let things = answer["footprint"]["things"].as_array().unwrap();
    assert!(things.len() == 3 && things.iter().all(|thing| thing["onDeletion"] == "MayStay"));
    assert_eq!(world.history(&run), ["1 Apply Created Succeeded"]);
}

#[test]
fn a_lifecycle_whose_runs_show_their_progress_takes_at_most_25_writes() {
    let world = World::new();
    let _provider = world.start(&[]);
    // The first user of a ProviderConfig has more to write.
    world.ready(world.run(JOURNALLED, json!({"vars": {"label": "first"}})));
    let before = world.provider_writes();
    world.shell("touch hold-present hold-absent");
    let run = world.run(JOURNALLED, json!({}));
    world.until_last_run(&run, "1 Apply Created Running");
    world.remove("hold-present");
    world.delete(&world.ready(run.clone()));
    world.until_last_run(&run, "2 Teardown Deletion Running");
    world.remove("hold-absent");
    assert_eq!(world.confirmed(&run), "Removed");
    throughout(2, "there are at most 25 writes", || world.provider_writes() - before <= 25);
}
