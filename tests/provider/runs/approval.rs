//! `approval: Manual`: nothing is applied or pruned but what a plan has shown.

use finale_apis::ansible::RUN_POLICY;
use finale_apis::names::{APPROVE, READY, STALLED, SYNCED};
use serde_json::{Value, json};

use crate::support::inputs::{local_play, using, var_file};
use crate::support::{JOURNALLED, World, eventually, merged, throughout};

/// Waits for a plan other than those.
#[track_caller]
fn plan_after(world: &World, run: &Value, earlier: &[&Value]) -> Value {
    eventually("a new plan waits", || {
        let is_waiting = world.condition(run, SYNCED)["reason"] == "AwaitingApproval";
        let plan = world.get(run)["status"]["atProvider"]["plan"].take();
        (is_waiting && plan.is_object() && earlier.iter().all(|old| old["id"] != plan["id"])).then_some(plan)
    })
}

fn approve(world: &World, run: &Value, plan: &Value) {
    world.annotate(run, APPROVE, plan["id"].as_str());
}

/// As in "Change Write" and "Prune a".
fn changes(plan: &Value) -> Vec<String> {
    let line = |change: &Value| {
        let name = change["thing"].as_str().or(change["task"].as_str()).unwrap();
        format!("{} {}", change["action"].as_str().unwrap(), name.rsplit('/').next().unwrap())
    };
    plan["changes"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn an_approval_holds_once_and_for_its_inputs_alone() {
    let world = World::new();
    let provider = world.start(&[]);
    let vars = world.config_map(json!({"vars": "text: first"}));
    let run = world.run(JOURNALLED, json!({"approval": "Manual", "varFiles": [var_file(&vars, "vars")]}));
    let first = plan_after(&world, &run, &[]);
    assert_eq!(changes(&first), ["Change Write the file"]);
    assert!(world.finale("why", &run).text().contains("finale approve --kubeconfig"));
    world.finale("approve", &run).assert_refused(2, "--yes");

    world.crash(provider);
    world.patch(&vars, json!({"data": {"vars": "text: second"}}));
    approve(&world, &run, &first);
    let provider = world.start(&[]);
    let second = plan_after(&world, &run, &[&first]);
    assert!(world.event(&run, "RequestIgnored").contains("no plan with that id"));
    let old = format!("approve --yes --plan {}", first["id"].as_str().unwrap());
    world.finale(&old, &run).assert_refused(1, "has replaced it");
    assert_eq!(provider.metric("finale_runs_total", r#"kind="PresentCheck""#), 1.);
    assert!(world.journal().is_empty());

    approve(&world, &run, &second);
    world.until(&run, SYNCED, "ReconcileSuccess");
    assert_eq!(world.read("thing"), "second");
    world.finale("approve --yes", &run).assert_refused(1, "has no plan");
    world.finale("run", &run).assert_refused(3, "waits for the approval");
    let third = plan_after(&world, &run, &[&second]);
    throughout(2, "the old approval is spent", || world.runs("present") == 1);
    assert_eq!((&third["cause"], &world.condition(&run, READY)["status"]), (&json!("Requested"), &json!("True")));

    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn an_object_that_was_never_approved_goes_without_a_run_and_leaves_nothing() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.write("thing", "someone else's");
    let run = world.run(JOURNALLED, json!({"approval": "Manual"}));
    plan_after(&world, &run, &[]);
    let logbook = world.logbook(&run);
    world.delete(&run);
    world.gone(&logbook);
    eventually("its record is gone", || world.records().is_empty());
    assert_eq!((world.read("thing").as_str(), world.journal().len()), ("someone else's", 0));
}

#[test]
fn diffs_show_no_secret_old_or_new_and_stay_out_of_the_status() {
    let world = World::new();
    let provider = world.start(&[]);
    let secret = world.secret(json!({"vars": "word: first-hunter2"}));
    world.write("config", "port: 1\nhost: db\nword: forgotten-hunter2\n");
    let playbook = local_play(&[
        r#"{name: Config, copy: {dest: "{{ dir }}/config", content: "port: 2\nhost: db\nword: {{ word }}\n"}}"#,
        r#"{name: Moved, copy: {dest: "{{ dir }}/moved", content: "{{ 'none' if 'second' in word else word }}"}}"#,
        r#"{name: Quiet, copy: {dest: "{{ dir }}/quiet", content: unlogged}, no_log: true}"#,
        r#"{name: Plain, copy: {dest: "{{ dir }}/plain", content: undiffed}, diff: false}"#,
        r#"{name: Folder, file: {path: "{{ dir }}/folder", state: directory}, diff: false}"#,
        r#"{name: Migrate, command: "touch {{ dir }}/migrated", check_mode: false}"#,
    ]);
    let run = world.run(&playbook, json!({"approval": "Manual", "varFiles": [var_file(&secret, "vars")]}));
    let first = plan_after(&world, &run, &[]);
    assert_eq!(changes(&first)[4..], ["Change Folder", "Unforeseeable Migrate"]);
    assert!(!world.has("migrated") && !first.to_string().contains("port"));
    let shown = world.finale("approve --yes", &run).text();
    assert!(shown.contains("-port: 1\n+port: 2\n host: db\n-***\n+word: ***\n"));
    world.ready(run.clone());

    world.patch(&secret, json!({"stringData": {"vars": "word: second-hunter2"}}));
    plan_after(&world, &run, &[&first]);
    let all = shown + &world.finale("show -o json", &run).text() + &provider.artifacts(&run).concat();
    assert!(all.contains("-***\\n+none") && ["hunter2", "unlogged", "undiffed"].iter().all(|it| !all.contains(it)));
}

#[test]
fn a_prune_undoes_only_what_a_plan_has_listed() {
    let world = World::new();
    let _provider = world.start(&[]);
    let write = r#"{name: Write, copy: {dest: "{{ dir }}/{{ item }}", content: x}, loop: "{{ lookup('file', dir ~ '/list').split() }}"}"#;
    world.write("list", "a b c d");
    let run = world.ready(world.run(&local_play(&[write]), json!({})));
    world.write("list", "b c d");
    world.finale("run", &run).text();

    world.edit(&run, json!({"approval": "Manual", "prune": true}));
    let only_prune = plan_after(&world, &run, &[]);
    assert_eq!((changes(&only_prune), &only_prune["cause"]), (vec!["Prune a".into()], &json!("Prune")));
    approve(&world, &run, &only_prune);
    world.until_last_run(&run, "3 Undo Prune Succeeded");

    world.write("list", "c d e");
    world.edit(&run, json!({"vars": {"revision": 2}}));
    let with_apply = plan_after(&world, &run, &[&only_prune]);
    assert_eq!(changes(&with_apply), ["Change Write", "Prune b"]);
    world.write("list", "d e");
    approve(&world, &run, &with_apply);
    let more = plan_after(&world, &run, &[&with_apply]);
    assert_eq!(
        (changes(&more), world.shell("ls | xargs")),
        (vec!["Prune b".into(), "Prune c".into()], "b c d e list\n".into())
    );
    approve(&world, &run, &more);
    world.until_last_run(&run, "5 Undo Prune Succeeded");

    world.write("list", "e");
    world.edit(&run, json!({"vars": {"revision": 3}}));
    approve(&world, &run, &plan_after(&world, &run, &[&more]));
    world.until_last_run(&run, "7 Undo Prune Succeeded");
    assert_eq!(world.shell("ls | xargs"), "e list\n");
}

#[test]
fn retries_need_no_new_approval_but_drift_does_and_its_plan_goes_with_it() {
    let world = World::new();
    let _provider = world.start(&["--poll", "1s"]);
    let checked = json!({"metadata": {"annotations": {RUN_POLICY: "CheckWhenObserve"}}});
    let run = world.create(merged(world.manifest(JOURNALLED, json!({"approval": "Manual", "retries": 1})), checked));
    let first = plan_after(&world, &run, &[]);
    world.write("fail-present", "");
    approve(&world, &run, &first);
    world.until(&run, STALLED, "GaveUp");
    world.remove("fail-present");
    world.edit(&run, json!({"retries": 2}));
    world.until_last_run(&run, "3 Apply Retry Succeeded");

    world.write("thing", "tampered");
    assert_eq!(plan_after(&world, &run, &[&first])["cause"], "Drift");
    assert!(world.finale("show", &run).text().contains("-tampered\n+hello"));
    world.write("thing", "hello");
    world.until(&run, SYNCED, "ReconcileSuccess");
    assert!(world.get(&run)["status"]["atProvider"]["plan"].is_null() && world.runs("present") == 3);
}

#[test]
fn no_id_comes_back_no_plan_outlives_its_cause_and_another_config_needs_its_own_approval() {
    let world = World::new();
    let _provider = world.start(&[]);
    let run = world.run(JOURNALLED, json!({"approval": "Manual", "retries": 0, "vars": {"text": "a"}}));
    let plan_for = |text, earlier: &[&Value]| {
        world.edit(&run, json!({"vars": {"text": text}}));
        plan_after(&world, &run, earlier)
    };
    let first = plan_after(&world, &run, &[]);
    let other = plan_for("b", &[&first]);
    approve(&world, &run, &first);
    world.event(&run, "RequestIgnored");
    let again = plan_for("a", &[&first, &other]);
    world.write("fail-present", "");
    approve(&world, &run, &again);
    world.until(&run, STALLED, "GaveUp");
    world.remove("fail-present");

    plan_for("b", &[]);
    world.edit(&run, json!({"vars": {"text": "a"}}));
    world.until(&run, STALLED, "GaveUp");
    world.finale("approve --yes", &run).assert_refused(1, "has no plan");

    let config = world.config(json!({}));
    world.patch(&run, json!({"spec": {"providerConfigRef": {"name": config["metadata"]["name"]}}}));
    plan_after(&world, &run, &[]);
    assert_eq!(world.runs("present"), 1);
}

#[test]
fn a_secret_that_has_left_its_vault_or_secret_shows_in_no_plan_and_no_log() {
    let world = World::new();
    let _provider = world.start(&[]);
    let secret = world.secret(json!({"vars": "login: old-hunter2"}));
    let vault = world.config_map(json!({"vars": world.vault("token: vaulted-hunter2", "opens-it")}));
    let config = world.config_with(json!({"word": "opens-it"}), &[("ANSIBLE_VAULT_PASSWORD_FILE", "word")]);
    let write =
        r#"{copy: {dest: "{{ dir }}/config", content: "{{ login | d }}\nport\n{{ token | d }}\n"}, diff: true}"#;
    let fields = json!({"varFiles": [var_file(&secret, "vars"), var_file(&vault, "vars")]});
    let run = world.ready(world.create(using(&config, world.manifest(&local_play(&[write]), fields))));
    assert_eq!(world.read("config"), "old-hunter2\nport\nvaulted-hunter2\n");

    world.edit(&run, json!({"approval": "Manual", "varFiles": null}));
    plan_after(&world, &run, &[]);
    for shown in ["approve --yes", "logs -f"].map(|words| world.finale(words, &run).text()) {
        assert!(shown.matches("-***\n").count() == 2 && !shown.contains("hunter2"));
    }
}
