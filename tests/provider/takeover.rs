//! Replacing provider-ansible: its flags, and the objects that it leaves.

use finale_apis::ansible::RUN_POLICY;
use finale_apis::names::{FINALIZER, SYNCED, TEARDOWN_READY};
use serde_json::{Value, json};

use crate::support::inputs::{credential, using};
use crate::support::{JOURNALLED, World, eventually, merged};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Creates an object as provider-ansible leaves it after a run. `attempted` is laid over the parameters of that run.
fn inherited(world: &World, manifest: Value, attempted: Value, synced: &str) -> Value {
    let unset = json!({
        "inventoryInline": null, "inventories": null, "executableInventory": false,
        "playbookInline": null, "roles": null, "vars": null,
    });
    let parameters = merged(merged(unset, manifest["spec"]["forProvider"].clone()), attempted);
    let annotation = parameters.to_string().replace('>', "\\u003e");
    let metadata = json!({"finalizers": [FINALIZER], "annotations": {LAST_APPLIED: annotation}});
    let manifest = merged(json!({"metadata": metadata, "spec": {"deletionPolicy": "Orphan"}}), manifest);
    let run = world.try_create(manifest, "crossplane-ansible-provider").unwrap();
    let condition =
        json!({"type": SYNCED, "status": synced, "reason": "Old", "lastTransitionTime": "2025-01-01T00:00:00Z"});
    world.patch_status(&run, json!({ "conditions": [condition] }));
    run
}

fn labelled(world: &World, label: &str) -> Value {
    world.manifest(JOURNALLED, json!({"vars": {"label": label}}))
}

#[test]
fn an_upgrade_runs_no_playbook_and_the_command_that_explains_orphan_opts_in_to_a_teardown() {
    let world = World::new();
    world.write("a", "hello");
    let run = inherited(&world, labelled(&world, "a"), json!({}), "True");
    let of_roles = world.manifest("", json!({"roles": [{"name": "a", "src": world.dir, "version": ""}]}));
    let of_roles = inherited(&world, of_roles, json!({"roles": [{"name": "a", "src": world.dir}]}), "True");
    let provider = world.start(&[]);
    world.ready(of_roles);
    let message = world.until(&world.ready(run.clone()), TEARDOWN_READY, "Retained");
    assert!(message.contains("provider-ansible set by itself") && !provider.work_dir.exists(), "{message}");
    assert_eq!(world.get(&run)["spec"], run["spec"]);

    let command = message.split_once("kubectl ").unwrap().1.replace('\'', "");
    world.kubectl(&command.split(' ').collect::<Vec<_>>());
    world.until(&run, TEARDOWN_READY, "HistoryUnknown");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["absent a"]);
}

#[test]
fn what_provider_ansible_still_had_to_apply_is_applied_and_its_annotation_is_never_written() {
    let world = World::new();
    let runs = [
        inherited(&world, labelled(&world, "edited"), json!({"vars": {"text": "old"}}), "True"),
        inherited(&world, labelled(&world, "failed"), json!({}), "False"),
        world.create(labelled(&world, "new")),
    ];
    let _provider = world.start(&[]);
    let annotation = |run: &Value| run["metadata"]["annotations"][LAST_APPLIED].clone();
    for run in runs {
        assert_eq!(annotation(&world.get(&world.ready(run.clone()))), annotation(&run));
    }
    assert_eq!(["edited", "failed", "new"].map(|label| world.runs(&format!("present {label}"))), [1; 3]);
}

#[test]
fn a_takeover_that_has_to_wait_for_a_secret_runs_nothing_either() {
    let world = World::new();
    let secret = world.secret(json!({}));
    let config = world.config(json!({"credentials": [credential(&secret, "key")]}));
    let run = inherited(&world, using(&config, labelled(&world, "a")), json!({}), "True");
    let provider = world.start(&[]);
    world.fails_with(&run, r#"has no key "key""#);
    world.crash(provider);
    world.patch(&secret, json!({"stringData": {"key": "a"}}));
    let provider = world.start(&[]);
    world.ready(run);
    assert!(!provider.work_dir.exists());
}

#[test]
fn under_check_when_observe_an_upgrade_applies_only_what_has_drifted() {
    let world = World::new();
    world.write("sound", "hello");
    let runs = ["sound", "drifted"].map(|label| {
        let annotations = json!({"metadata": {"annotations": {RUN_POLICY: "CheckWhenObserve", LAST_APPLIED: "{}"}}});
        inherited(&world, merged(labelled(&world, label), annotations), json!({}), "True")
    });
    let _provider = world.start(&[]);
    drop(runs.map(|run| world.ready(run)));
    assert_eq!(world.journal(), ["present drifted"]);
}

#[test]
fn every_flag_of_provider_ansible_is_accepted() {
    let world = World::new();
    let leases = || world.list("coordination.k8s.io/v1", "Lease", Some(&world.namespace), &Default::default());
    for flags in [
        "--debug --sync=1.5h --poll=300ms --timeout=2h45m --leader-election --max-reconcile-rate=1 --replicas=2",
        "--artifacts-history-limit=0 --poll-state-metric=5s --ansible-roles-path= --ansible-collections-path=/none",
        "-d -l -s 1h",
        "--no-debug --no-leader-election",
    ] {
        let mut provider = world.start_with(|command| {
            command.args(flags.split(' ')).args(["--lease-namespace", &world.namespace]).env("LEADER_ELECTION", "");
        });
        eventually(&format!("it takes its Lease with {flags}"), || !leases().is_empty());
        assert!(provider.terminate().success());
        leases().iter().for_each(|lease| world.delete(lease));
    }
}
