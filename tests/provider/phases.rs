//! Every transition between deletion phases, and the rules against races, with a client that can be scripted.

use finale::managed::Deleted;
use finale_apis::names::{DELETION_POLICY, FINALIZER, PAUSED, STARTED, SYNCED, TEARDOWN_READY};
use kube::api::DeleteParams;
use serde_json::{Value, json};

use crate::support::{Backend, Thing, World, eventually, throughout};

fn ready_thing(world: &World, spec: Value) -> Value {
    world.ready(world.create(Thing::manifest("a", spec)))
}

fn hold(backend: &Backend, call: &str) {
    backend.state().held.insert(call.into());
}

fn let_go(backend: &Backend, call: &str) {
    backend.state().held.remove(call);
}

fn deletes(backend: &Backend) -> usize {
    backend.calls().iter().filter(|call| call.starts_with("delete")).count()
}

#[test]
fn each_phase_is_saved_before_its_step_and_the_record_goes_with_the_object() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    hold(&backend, "create a");
    let thing = world.create(Thing::manifest("a", json!({})));
    eventually("create is called", || !backend.calls().is_empty());
    let metadata = &world.get(&thing)["metadata"];
    assert_eq!(metadata["finalizers"], json!([FINALIZER]));
    assert!(metadata["annotations"][STARTED].is_string());
    assert!(world.record(&thing)["metadata"]["ownerReferences"].is_null() && !world.record(&thing).is_null());
    let_go(&backend, "create a");
    let thing = world.ready(thing);

    hold(&backend, "delete a");
    world.delete(&thing);
    eventually("delete is called", || deletes(&backend) == 1);
    let deletion = world.deletion(&thing);
    assert_eq!((&deletion["phase"], &deletion["attempts"]), (&json!("Deleting"), &json!(1)));
    hold(&backend, "observe a");
    let_go(&backend, "delete a");
    eventually("it is Verifying", || world.deletion(&thing)["phase"] == "Verifying");
    assert_eq!(world.deletion(&thing)["successes"], 1);

    // A pause lets the observation finish, and then keeps the finalizer on.
    world.annotate(&thing, PAUSED, Some("true"));
    let_go(&backend, "observe a");
    world.until(&thing, SYNCED, "ReconcilePaused");
    assert_eq!(world.deletion(&thing)["phase"], "Confirmed");
    backend.state().is_down = true;
    world.annotate(&thing, PAUSED, None);
    assert_eq!(world.confirmed(&thing), "NotFound");
    assert_eq!(backend.calls(), ["create a", "delete a"]);
    assert!(world.record(&thing).is_null());
}

#[test]
fn a_result_is_saved_though_the_object_changed_during_the_call() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    hold(&backend, "delete a");
    world.delete(&thing);
    eventually("delete is called", || deletes(&backend) == 1);
    for count in 0..20 {
        world.annotate(&thing, "example.com/noise", Some(&count.to_string()));
    }
    backend.state().delete_answers.push_back(Ok(Deleted::Done));
    let_go(&backend, "delete a");
    world.blocked(&thing, "StillPresent");
    assert_eq!((deletes(&backend), &world.deletion(&thing)["phase"]), (1, &json!("Verifying")));
}

#[test]
fn what_is_absent_already_is_confirmed_without_a_delete() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    backend.state().things.clear();
    world.delete(&thing);
    assert_eq!(world.confirmed(&thing), "NotFound");
    assert_eq!(deletes(&backend), 0);
}

#[test]
fn an_error_neither_creates_nor_deletes_nor_releases() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    backend.state().is_down = true;
    let thing = world.create(Thing::manifest("a", json!({})));
    world.fails_with(&thing, "observe failed: the backend is down");
    assert!(backend.calls().is_empty());
    backend.state().is_down = false;
    let thing = world.ready(thing);

    backend.state().is_down = true;
    world.delete(&thing);
    assert!(world.blocked(&thing, "ObserveFailed").contains("the backend is down"));
    assert!(world.event(&thing, "DeletionBlocked").starts_with("ObserveFailed"));
    assert_eq!((deletes(&backend), &world.deletion(&thing)["phase"]), (0, &json!("Waiting")));
    backend.state().is_down = false;
    assert_eq!(world.confirmed(&thing), "NotFound");
}

#[test]
fn a_delete_in_progress_goes_on_in_one_attempt_and_a_failed_one_in_the_next() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    let in_progress = |text: &str| Ok(Deleted::InProgress(text.into()));
    backend.state().delete_answers.extend([
        in_progress("2 left"),
        in_progress("1 left"),
        Err("locked".into()),
        Ok(Deleted::Done),
    ]);
    world.delete(&thing);
    world.blocked(&thing, "StillPresent");
    assert!(json!(world.events(&thing)).to_string().contains("TeardownFailed: locked"));
    let deletion = world.deletion(&thing);
    assert_eq!((deletes(&backend), &deletion["attempts"], &deletion["successes"]), (4, &json!(2), &json!(1)));
}

#[test]
fn what_stays_present_is_deleted_three_times_and_again_only_when_the_user_asks() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({"forProvider": {"retryAfter": "10ms"}}));
    backend.state().delete_answers.extend(vec![Ok(Deleted::Done); 6]);
    world.delete(&thing);
    let settles_after = |attempts: usize| {
        eventually("the third success", || {
            world.deletion(&thing)["attempts"] == attempts && world.deletion(&thing)["successes"] == 3
        });
        let observations = backend.state().observations;
        eventually("it observes again", || backend.state().observations > observations + 1);
        assert_eq!(deletes(&backend), attempts);
    };
    settles_after(3);
    world.request_reconcile(&thing);
    settles_after(6);
    world.edit(&thing, json!({"repaired": "yes"}));
    assert_eq!(world.confirmed(&thing), "NotFound");
}

#[test]
fn only_a_crash_during_delete_repeats_it() {
    let (world, backend) = (World::new(), Backend::default());
    let provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    hold(&backend, "delete a");
    world.delete(&thing);
    eventually("delete is called", || deletes(&backend) == 1);
    provider.crash();
    backend.state().delete_answers.push_back(Ok(Deleted::Done));

    let provider = backend.start(&world);
    eventually("delete is called again", || deletes(&backend) == 2);
    let_go(&backend, "delete a");
    world.blocked(&thing, "StillPresent");
    provider.crash();

    let observations = backend.state().observations;
    let _provider = backend.start(&world);
    eventually("it observes again", || backend.state().observations > observations + 1);
    assert_eq!(deletes(&backend), 2);
}

#[test]
fn nothing_is_applied_once_a_deletion_has_been_asked_for() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    let observations = backend.state().observations;
    hold(&backend, "observe a");
    world.edit(&thing, json!({"size": "large"}));
    eventually("the edit is being observed", || backend.state().observations > observations);
    world.delete(&thing);
    let_go(&backend, "observe a");
    world.confirmed(&thing);
    assert_eq!(backend.calls(), ["create a", "delete a"]);
}

#[test]
fn a_delete_in_progress_is_not_resumed_on_the_word_of_an_outdated_reading() {
    let (world, backend) = (World::new(), Backend::default());
    let provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    backend.state().delete_answers.push_back(Ok(Deleted::InProgress("half".into())));
    hold(&backend, "delete a");
    world.delete(&thing);
    eventually("delete is called", || deletes(&backend) == 1);
    hold(&backend, "observe a");
    let before = backend.state().observations;
    let_go(&backend, "delete a");
    eventually("the result is observed", || backend.state().observations > before);

    // The next provider's first observation is one that a `delete` would follow.
    provider.crash();
    let _provider = backend.start(&world);
    eventually("it is observed again", || backend.state().observations > before + 1);
    world.annotate(&thing, PAUSED, Some("true"));
    let_go(&backend, "observe a");
    world.until(&thing, SYNCED, "ReconcilePaused");
    assert!(deletes(&backend) == 1 && backend.has("a"));
}

#[test]
fn a_foreign_finalizer_holds_the_teardown_and_the_collectors_does_not() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    world.patch(&thing, json!({"metadata": {"finalizers": [FINALIZER, "example.com/backup"]}}));
    world.delete_with(&thing, &DeleteParams::foreground());
    assert!(world.blocked(&thing, "Finalizers").contains(": example.com/backup\n"));
    assert_eq!((deletes(&backend), &world.deletion(&thing)["phase"]), (0, &json!("Waiting")));
    world.patch(&thing, json!({"metadata": {"finalizers": [FINALIZER]}}));
    assert_eq!(world.confirmed(&thing), "NotFound");
}

#[test]
fn the_command_in_a_block_retains_from_any_phase() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    for (reason, answer) in
        [("ObserveFailed", None), ("TeardownFailed", Some(Err("no".into()))), ("StillPresent", Some(Ok(Deleted::Done)))]
    {
        backend.state().is_down = false;
        let thing = ready_thing(&world, json!({}));
        backend.state().is_down = answer.is_none();
        backend.state().delete_answers = answer.into_iter().cycle().take(100).collect();
        world.delete(&thing);
        let message = world.blocked(&thing, reason);
        world.kubectl(&message.rsplit("kubectl ").next().unwrap().split(' ').collect::<Vec<_>>());
        world.gone(&thing);
        assert!(world.event(&thing, "Retained").contains(DELETION_POLICY));
        eventually("the record is removed", || world.record(&thing).is_null());
        assert!(backend.has("a"));
    }
}

#[test]
fn orphan_is_told_early_and_calls_nothing() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({"deletionPolicy": "Orphan"}));
    assert!(world.until(&thing, TEARDOWN_READY, "Retained").contains("deletionPolicy: Orphan"));
    world.delete(&thing);
    world.gone(&thing);
    assert!(world.event(&thing, "Retained").contains("deletionPolicy: Orphan"));
    assert_eq!(backend.calls(), ["create a"]);
}

#[test]
fn a_paused_object_is_neither_torn_down_nor_retained() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    world.annotate(&thing, PAUSED, Some("true"));
    world.annotate(&thing, DELETION_POLICY, Some("retain"));
    world.delete(&thing);
    world.until(&thing, SYNCED, "ReconcilePaused");
    world.patch(&thing, json!({"metadata": {"annotations": {PAUSED: null, DELETION_POLICY: null}}}));
    assert_eq!(world.confirmed(&thing), "NotFound");
}

#[test]
fn a_finalizer_that_was_dropped_is_put_back_at_once() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let mut manifest = Thing::manifest("a", json!({}));
    manifest["metadata"]["annotations"] = json!({finale_apis::names::POLL_INTERVAL: "1h"});
    let thing = world.ready(world.create(manifest));
    world.patch(&thing, json!({"metadata": {"finalizers": null}}));
    eventually("it is back", || world.get(&thing)["metadata"]["finalizers"] == json!([FINALIZER]));
    assert_eq!(backend.calls(), ["create a"]);
}

#[test]
fn a_terminating_object_without_our_finalizer_is_ignored() {
    let (world, backend) = (World::new(), Backend::default());
    let mut manifest = Thing::manifest("a", json!({}));
    manifest["metadata"]["finalizers"] = json!(["example.com/other"]);
    let ignored = world.create(manifest);
    world.delete(&ignored);
    let _provider = backend.start(&world);
    world.ready(world.create(Thing::manifest("b", json!({}))));
    assert_eq!(world.get(&ignored)["status"], ignored["status"]);
    assert_eq!(backend.calls(), ["create b"]);
}

#[test]
fn garbage_collection_removes_the_record_of_a_vanished_object_and_not_that_of_its_namesake() {
    let (world, backend) = (World::new(), Backend::default());
    let provider = backend.start(&world);
    let (vanished, other) =
        (ready_thing(&world, json!({})), world.ready(world.create(Thing::manifest("b", json!({})))));
    provider.crash();
    world.patch(&vanished, json!({"metadata": {"finalizers": null}}));
    world.delete(&vanished);
    let namesake = world.create(Thing::manifest("a", json!({})));

    let _provider = backend.start(&world);
    eventually("the stray record is removed", || world.record(&vanished).is_null());
    assert!(!world.record(&world.ready(namesake)).is_null() && !world.record(&other).is_null());
}

#[test]
fn a_damaged_record_holds_the_object_until_it_is_dealt_with() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = ready_thing(&world, json!({}));
    world.patch(&world.record(&thing), json!({"data": {"record.json.gz": "AAAA"}}));
    world.delete(&thing);
    assert!(world.blocked(&thing, "ObserveFailed").contains("cannot be read"));
    world.delete(&world.record(&thing));
    assert_eq!(world.confirmed(&thing), "NotFound");
}

#[test]
fn evidence_that_was_restored_with_a_live_object_is_not_believed() {
    let (world, backend) = (World::new(), Backend::default());
    let thing = world.create(Thing::manifest("a", json!({})));
    let evidence = json!({"kind": "NotFound", "message": "in an earlier life"});
    world.patch_status(&thing, json!({"deletion": {"phase": "Confirmed", "attempts": 1, "evidence": evidence}}));
    let _provider = backend.start(&world);
    world.delete(&world.ready(thing.clone()));
    world.confirmed(&thing);
    assert_eq!(backend.calls(), ["create a", "delete a"]);
}

#[test]
fn a_client_that_panics_stalls_nobody() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let buggy = world.create(Thing::manifest("b", json!({"forProvider": {"panic": "yes"}})));
    ready_thing(&world, json!({}));
    world.edit(&buggy, json!({"panic": null}));
    world.ready(buggy);
}

#[test]
fn a_standby_keeps_out_until_the_holder_has_stopped() {
    let (world, first, second) = (World::new(), Backend::default(), Backend::default());
    let holder = first.start(&world);
    ready_thing(&world, json!({}));
    let _standby = second.start(&world);
    throughout(3, "the standby calls nothing", || second.state().observations == 0);
    drop(holder);
    eventually("the standby takes over", || second.has("a"));
}
