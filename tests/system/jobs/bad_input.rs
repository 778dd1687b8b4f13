//! Runners that cannot start. Each is named in Synced, runs nothing, and holds no deletion.

use serde_json::{Value, json};

use crate::support::{JOURNALLED, World, eventually, images, merged, resource};

fn with_spec(spec: Value) -> Value {
    json!({"podTemplate": {"spec": spec}})
}

#[test]
fn each_runner_that_cannot_start_is_named_and_leaves_its_object_deletable() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let enforce = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    world.patch(&resource("v1", "Namespace", None, &world.namespace, json!({})), enforce);
    world.create(resource("v1", "ServiceAccount", Some(&world.namespace), "private", json!({})));
    let cases = [
        (json!({"image": "localhost/missing:1"}), "localhost/missing:1"),
        (json!({"image": images::NO_ANSIBLE}), "the image has no ansible-playbook"),
        (json!({"image": images::PAUSE}), "Name an image with sh"),
        (json!({"image": images::OLD_ANSIBLE}), "ansible-core 2.14.18, and Finale needs 2.16"),
        (json!({"image": null}), "set runner.image"),
        (json!({"serviceAccountName": "private"}), "serviceaccount/private finale.crossplane.io/impersonate=true"),
        (json!({"serviceAccountName": "missing"}), "missing does not exist"),
        (with_spec(json!({"hostNetwork": true})), "spec.hostNetwork asks for the host"),
        (with_spec(json!({"securityContext": {"runAsUser": 0}})), "violates PodSecurity"),
        (with_spec(json!({"nodeSelector": {"pool": "none"}})), "didn't match Pod's node affinity/selector"),
        (with_spec(json!({"containers": [{"resources": {"limit": {"cpu": 1}}}]})), "resources.limit"),
        (with_spec(json!({"volumes": [{"name": "outside", "secret": {"secretName": "none"}}]})), "\"none\" not found"),
    ];
    let runs = cases.map(|(runner, words)| {
        (world.tenants_run(JOURNALLED, json!({"retries": 0}), json!({"runner": runner})), words)
    });
    for ((run, _), words) in &runs {
        world.fails_with(run, words);
        assert_eq!(world.history(run), [""; 0]);
    }
    // What meets the standard `restricted` runs, and no try was counted against `retries`.
    let ((mended, config), _) = &runs[0];
    world.patch(config, json!({"spec": {"runner": {"image": images::ANSIBLE}}}));
    world.ready(mended.clone());
    assert_eq!(world.journal(), ["present thing"]);

    // The runner that has worked is still there for the teardown.
    world.patch(config, json!({"spec": {"runner": {"image": images::NO_ANSIBLE}}}));
    runs.iter().for_each(|((run, _), _)| world.delete(run));
    assert_eq!(world.confirmed(mended), "Removed");
    runs[1..].iter().for_each(|((run, _), _)| assert_eq!(world.confirmed(run), "NothingCreated"));
    eventually("no Job is left", || world.jobs().is_empty());
}

#[test]
fn a_missing_right_and_a_quota_are_named_and_the_run_starts_once_they_are_out_of_the_way() {
    let world = World::on_node();
    world.edit_runner(json!({"image": images::ANSIBLE}));
    let quota = json!({"spec": {"hard": {"pods": "0"}}});
    let quota = world.create(resource("v1", "ResourceQuota", Some(&world.namespace), "none", quota));
    let provider = world.start(&[]);
    let [run, deleted] = [(); 2].map(|()| world.run_in_job(JOURNALLED, json!({"vars": {"dir": "/tmp"}})));
    assert!(world.fails_with(&run, "package/rbac-jobs.yaml").contains("install with --jobs"));

    world.grant_jobs();
    for run in [&run, &deleted] {
        world.fails_with(run, "exceeded quota: none");
    }
    world.crash(provider);
    world.delete(&deleted);
    let _provider = world.start(&[]);
    world.gone(&deleted);
    assert_eq!((world.jobs().len(), world.jobs_created()), (1, 2));
    world.delete(&quota);
    world.ready(run);
}

#[test]
fn a_deletion_names_the_faults_of_both_runners_and_goes_on_once_the_repair_is_mended() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let node = world.node_object();
    let account = world.create(resource("v1", "ServiceAccount", Some(&world.namespace), "private", json!({})));
    let in_pool = |pool: Value| with_spec(json!({"nodeSelector": {"pool": pool}}));
    world.patch(&node, json!({"metadata": {"labels": {"pool": "old"}}}));
    world.edit_runner(in_pool(json!("old")));
    let run = world.ready(world.run_in_job(JOURNALLED, json!({})));

    world.patch(&node, json!({"metadata": {"labels": {"pool": "new"}}}));
    world.edit_runner(merged(in_pool(json!("new")), json!({"serviceAccountName": "private"})));
    world.delete(&run);
    let message = world.blocked(&run, "TeardownFailed");
    assert!(message.contains("serviceaccount/private") && message.contains("match Pod's node affinity"), "{message}");

    world.patch(&account, json!({"metadata": {"annotations": {"finale.crossplane.io/impersonate": "true"}}}));
    world.request_reconcile(&run);
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_value_for_which_no_pod_came_aims_no_teardown() {
    let world = World::new();
    world.grant_jobs();
    let provider = world.start(&[]);
    let map =
        world.create(resource("v1", "ConfigMap", Some(&world.namespace), "label", json!({"data": {"label": "ours"}})));
    let reference =
        json!({"as": "label", "apiVersion": "v1", "kind": "ConfigMap", "name": "label", "fieldPath": "data.label"});
    let manifest = world.namespaced_manifest(JOURNALLED, json!({}));
    let run = world.ready(world.create(merged(manifest, json!({"spec": {"references": [reference]}}))));
    world.write("foreign", "");

    // This cluster has no node, so the pod never comes.
    world.edit_runner(json!({"image": images::ANSIBLE}));
    world.patch(&map, json!({"data": {"label": "foreign"}}));
    world.request_reconcile(&run);
    eventually("it waits for its pod", || !world.jobs().is_empty());
    world.crash(provider);
    world.delete(&run);
    let _provider = world.start(&[]);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(world.has("foreign") && !world.has("ours") && world.jobs().is_empty());
}
