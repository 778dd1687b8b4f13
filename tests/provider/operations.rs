//! Several replicas, shutdown, metrics, probes and logs.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::inputs::var_file;
use crate::support::{JOURNALLED, ProviderProcess, World, eventually, throughout};

/// Notes the provider that runs it, and costs little.
const SIGNS: &str = "- hosts: localhost\n  gather_facts: false\n  tasks:\n    \
                     - debug: {msg: \"{{ lookup('pipe', 'echo ${HOME%/*/*} >> ' ~ dir ~ '/' ~ label) }}\"}\n";

fn signing_runs(world: &World, labels: &[&str]) -> Vec<Value> {
    let create = |label: &&str| {
        let mut manifest = world.manifest(SIGNS, json!({"vars": {"label": label}}));
        manifest["metadata"]["name"] = json!(label);
        world.create(manifest)
    };
    labels.iter().map(create).collect()
}

fn is_working(provider: &ProviderProcess) -> bool {
    provider.metric("finale_shards_held", "") == 1.
}

#[test]
fn sigterm_lets_a_run_finish_and_then_a_standby_takes_over_without_repeating_it() {
    let world = World::new();
    let mut leader = world.start(&["--shutdown-grace", "5m"]);
    world.write("hold-present", "");
    let run = world.run(JOURNALLED, json!({}));
    eventually("the apply has begun", || world.runs("present") == 1);
    let standby = world.start(&[]);
    eventually("the standby is ready", || standby.fetch("/readyz").contains("200 OK"));
    assert!(standby.fetch("/healthz").contains("200 OK"));

    leader.signal(Signal::TERM);
    eventually("the leader is shutting down", || leader.log().contains("shutting down"));
    assert!(!is_working(&standby));
    world.remove("hold-present");
    assert!(leader.wait().success());
    let run = world.ready(run);
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["present thing", "absent thing"]);
}

#[test]
fn a_standby_takes_over_from_a_leader_that_has_crashed() {
    let world = World::new();
    let mut leader = world.start(&[]);
    eventually("the leader works", || is_working(&leader));
    let standby = world.start(&[]);
    leader.kill();
    eventually("the standby works", || is_working(&standby));
}

#[test]
fn shards_share_the_objects_and_a_new_number_of_them_waits_for_the_old() {
    let world = World::new();
    let mut old = world.start(&[]);
    eventually("the old pod works", || is_working(&old));
    let new = [world.start(&["--replicas", "2"]), world.start(&["--replicas", "2"])];
    eventually("one new pod holds the second Lease", || new.iter().any(|pod| pod.log().contains("another --replicas")));
    throughout(1, "no new pod works", || !new.iter().any(is_working));
    assert!(old.terminate().success());

    // The hashes of these names are even and odd.
    for run in signing_runs(&world, &["a", "b"]) {
        world.ready(run);
    }
    let (a, b) = (world.read("a"), world.read("b"));
    assert!(a != b && a.lines().count() == 1 && b.lines().count() == 1, "{a} {b}");
}

#[test]
fn an_instance_that_watches_one_namespace_touches_nothing_else() {
    let world = World::new();
    let elsewhere = World::unique("elsewhere");
    world.create(crate::support::resource("v1", "Namespace", None, &elsewhere, json!({})));
    let mut foreign = world.namespaced_manifest(SIGNS, json!({"vars": {"label": "foreign"}}));
    foreign["metadata"]["namespace"] = json!(elsewhere);
    let ignored = [world.create(foreign), signing_runs(&world, &["cluster"]).remove(0)];
    let _provider = world.start(&["--watch-namespace", &world.namespace]);
    world.ready(world.create(world.namespaced_manifest(SIGNS, json!({"vars": {"label": "own"}}))));
    for object in ignored {
        assert_eq!(world.get(&object), object);
    }
}

#[test]
fn metrics_follow_an_object_to_its_release_and_have_all_that_the_alerts_use() {
    let world = World::new();
    let provider = world.start(&["--poll-state-metric", "100ms", "--log-format", "auto"]);
    let gvk = r#"gvk="ansible.crossplane.io/v1alpha1, Kind=AnsibleRun""#;
    let crossplane = |name: &str| provider.metric(&format!("crossplane_managed_resource_{name}"), gvk);
    eventually("it works", || is_working(&provider));
    let run = world.ready(signing_runs(&world, &["a"]).remove(0));
    eventually("it is counted", || ["exists", "ready", "synced"].map(crossplane) == [1.; 3]);
    assert_eq!(crossplane("first_time_to_readiness_seconds_count"), 1.);
    assert_eq!(provider.metric("finale_runs_total", r#"kind="Apply",result="success""#), 1.);

    world.annotate(&run, finale_apis::names::DELETION_POLICY, Some("misspelt"));
    world.delete(&run);
    eventually("the block is counted", || {
        provider.metric("finale_deletions_blocked", r#"reason="InvalidPolicy""#) == 1.
    });
    assert_eq!(provider.metric("finale_deletions", r#"phase="Waiting""#), 1.);
    eventually("it ages", || provider.metric("finale_oldest_deletion_age_seconds", gvk) > 0.);
    let failing = world.run(JOURNALLED, json!({"varFiles": [var_file(&world.secret(json!({})), "absent")]}));
    world.write("fail-present", "");
    let given_up = world.run(JOURNALLED, json!({"retries": 0}));
    world.until(&given_up, "Stalled", "GaveUp");
    let applies = |name: &str| provider.metric(&format!("finale_applies_{name}"), gvk);
    eventually("each failure is counted once", || ["failing", "given_up"].map(applies) == [1.; 2]);
    eventually("one ages", || provider.metric("finale_oldest_apply_failure_age_seconds", gvk) > 0.);
    let words = include_str!("../../ops/alerts.yaml").split(|c: char| !c.is_alphanumeric() && c != '_');
    for name in words.filter(|word| word.starts_with("finale_")) {
        assert!(provider.metric(name, "") > 0., "{name}");
    }
    for object in [&failing, &given_up] {
        world.annotate(object, finale_apis::names::DELETION_POLICY, Some("retain"));
        world.delete(object);
    }

    world.annotate(&run, finale_apis::names::DELETION_POLICY, Some("retain"));
    // The one that never began to apply had no finalizer, and so no deletion.
    eventually("they are counted out", || crossplane("exists") == 0. && crossplane("deletion_seconds_count") == 2.);
    assert_eq!(
        provider.metric("finale_deletions_blocked", "") + provider.metric("finale_oldest_deletion_age_seconds", ""),
        0.
    );
    for name in ["finale_applies_failing", "finale_oldest_apply_failure_age_seconds", "finale_applies_given_up"] {
        assert_eq!(provider.metric(name, ""), 0., "{name}");
    }

    let lines: Vec<Value> = provider.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["host"] == "localhost" && line["spans"][0]["object"] == "AnsibleRun a"),
        "{lines:?}"
    );
}
