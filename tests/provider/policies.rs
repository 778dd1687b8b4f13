//! Retain or delete: the object's annotation, then the namespace's, then the flag.

use finale_apis::names::{DELETION_POLICY, PAUSED, SYNCED, TEARDOWN_READY};
use futures::{StreamExt, TryStreamExt};
use kube::api::{WatchEvent, WatchParams};
use serde_json::{Value, json};

use crate::support::{JOURNALLED, World, eventually, resource};

fn allow_reading_namespaces(world: &World) {
    world.grant(None, json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}]));
}

fn set_on_namespace(world: &World, policy: Option<&str>) {
    world.annotate(&resource("v1", "Namespace", None, &world.namespace, json!({})), DELETION_POLICY, policy);
}

fn ready_run(world: &World, label: &str) -> Value {
    world.ready(world.create(world.namespaced_manifest(JOURNALLED, json!({"vars": {"label": label}}))))
}

#[test]
fn the_nearest_policy_decides_and_what_is_retained_leaves_an_event_and_a_log_line_that_name_it() {
    let world = World::new();
    allow_reading_namespaces(&world);
    let provider = world.start(&["--namespace-policy", "--deletion-policy", "retain"]);
    for (on_object, on_namespace, rule, is_kept) in [
        (None, None, "flag --deletion-policy", true),
        (None, Some("Orphan"), "on the namespace", true),
        (None, Some("delete"), "on the namespace", false),
        (Some("retain"), Some("delete"), "on the object", true),
        (Some("DELETE"), Some("retain"), "on the object", false),
    ] {
        let label = World::unique("file");
        set_on_namespace(&world, on_namespace);
        let run = ready_run(&world, &label);
        world.annotate(&run, DELETION_POLICY, on_object);
        let reason = if is_kept { "Retained" } else { "WillDelete" };
        eventually("the rule is foretold", || world.until(&run, TEARDOWN_READY, reason).contains(rule));

        world.delete(&run);
        world.gone(&run);
        assert_eq!(world.has(&label), is_kept, "{on_object:?}, {on_namespace:?}");
        let subject = format!("{}/{}", world.namespace, run["metadata"]["name"].as_str().unwrap());
        let tells = |line: &str| line.contains(&subject) && line.contains("Retained: ") && line.contains(rule);
        assert_eq!(provider.log().lines().any(tells), is_kept);
        if is_kept {
            assert!(world.event(&run, "Retained").contains(rule));
        }
        eventually("the record is gone", || world.record(&run).is_null());
    }
}

#[test]
fn the_namespace_has_no_say_without_the_flag() {
    let world = World::new();
    set_on_namespace(&world, Some("retain"));
    let _provider = world.start(&[]);
    assert!(world.until(&ready_run(&world, "file"), TEARDOWN_READY, "WillDelete").contains("flag"));
}

#[test]
fn an_unreadable_or_misspelt_policy_is_named_and_destroys_nothing_until_it_is_put_right() {
    let world = World::new();
    let _provider = world.start(&["--namespace-policy"]);
    let run = ready_run(&world, "file");
    world.until(&run, TEARDOWN_READY, "PolicyUnreadable");
    world.delete(&run);
    assert!(world.blocked(&run, "PolicyUnreadable").contains("the right to get namespaces"));

    world.annotate(&run, DELETION_POLICY, Some("retian"));
    assert!(world.blocked(&run, "InvalidPolicy").contains("on the object: \"retian\""));
    allow_reading_namespaces(&world);
    set_on_namespace(&world, Some("keep"));
    world.annotate(&run, DELETION_POLICY, None);
    eventually("the namespace is named", || {
        world.blocked(&run, "InvalidPolicy").contains("on the namespace: \"keep\"")
    });
    assert_eq!(world.runs("absent"), 0);

    set_on_namespace(&world, Some("delete"));
    world.request_reconcile(&run);
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_namespace_that_turns_to_retain_after_the_decision_to_delete_stops_the_teardown() {
    let world = World::new();
    allow_reading_namespaces(&world);
    let _provider = world.start(&["--namespace-policy"]);
    let run = ready_run(&world, "file");
    // Content that no apply has run is checked before its teardown, and this check waits for the test.
    let wait = "    - set_fact:\n        \
        x: \"{{ lookup('pipe', 'cd %s; touch checking; while [ -e checking ]; do sleep 0.1; done' % dir) }}\"\n";
    world.annotate(&run, PAUSED, Some("true"));
    world.edit(&run, json!({"playbookInline": format!("{JOURNALLED}{wait}")}));
    world.until(&run, SYNCED, "ReconcilePaused");
    world.delete(&run);
    let version = world.get(&run)["metadata"]["resourceVersion"].as_str().unwrap().to_owned();
    world.annotate(&run, PAUSED, None);
    eventually("the check waits", || world.has("checking"));
    set_on_namespace(&world, Some("retain"));
    world.remove("checking");

    world.gone(&run);
    assert!(world.event(&run, "Retained").contains("on the namespace"));
    assert!(world.has("file") && world.runs("absent") == 0);
    let last_seen = world.runtime.block_on(async {
        let events = world.api(&run).watch(&WatchParams::default(), &version).await.unwrap();
        let last = events
            .try_filter_map(async |event| Ok(if let WatchEvent::Deleted(last) = event { Some(last) } else { None }));
        Box::pin(last).next().await.unwrap().unwrap()
    });
    assert_eq!(last_seen.data["status"]["deletion"]["phase"], "Deleting", "the race was not run");
}
