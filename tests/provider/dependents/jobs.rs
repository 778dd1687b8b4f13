//! A Job runs once, until one of its immutable fields is edited.

use std::time::Duration;

use serde_json::{Value, json};

use super::{as_first_released, edit_rows, finish, job, labelled, reconcile, uid, waits_for};
use crate::support::{Sets, World, eventually, merged, resource};

fn ttl(sets: &Sets, job: &Value) -> Value {
    sets.get(job)["spec"]["ttlSecondsAfterFinished"].clone()
}

/// Removes a finished Job as the TTL controller would.
fn expire(sets: &Sets, job: &Value) {
    eventually("it may expire", || ttl(sets, job) == 0);
    sets.delete_with(job, &kube::api::DeleteParams::foreground());
    sets.gone(job);
}

#[test]
fn a_job_that_finishes_unseen_and_expires_counts_as_done_until_its_manifest_changes() {
    let sets = Sets::new();
    let provider = sets.start(&["--poll", "1h"]);
    let [once, edited] = ["task:1", "task:2"].map(|it| job(&sets, "once", it, json!({"ttlSecondsAfterFinished": 0})));
    let after = sets.config("after", json!({}));
    let objects = |job: &Value| json!({"objects": [{"manifest": job, "wait": true}, {"manifest": after, "wave": 1}]});
    let set = sets.set(objects(&once));
    waits_for(&sets, &set, "it has not completed");
    sets.crash(provider);
    finish(&sets, &once, "Complete");
    assert_eq!(ttl(&sets, &once), 3600, "it would expire before the set has seen it finish");

    let provider = sets.start(&["--poll", "1h"]);
    expire(&sets, &once);
    let set = sets.ready(set);
    sets.crash(provider);
    sets.delete(&after);
    let _provider = sets.start(&["--poll", "1h"]);
    eventually("the later wave is repaired", || sets.exists(&after));
    reconcile(&sets, &set);
    assert!(!sets.exists(&once) && sets.condition(&set, "Ready")["status"] == "True");

    sets.edit(&set, objects(&edited));
    waits_for(&sets, &set, "it has not completed");
    assert_ne!(ttl(&sets, &edited), 0);
    sets.tear_down(&set);
    assert!(!sets.exists(&edited));
}

#[test]
fn a_job_comes_back_only_if_it_had_not_finished_even_in_a_set_that_may_not_update() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let once = job(&sets, "once", "task:1", json!({"ttlSecondsAfterFinished": 0}));
    let policies = json!({"spec": {"managementPolicies": ["Observe", "Create", "Delete"]}});
    let set = sets.ready(sets.create(merged(sets.set_manifest(Sets::listing([&once])), policies)));
    let first = uid(&sets, &once);
    sets.delete(&once);
    eventually("it is back", || ![&Value::Null, &first].contains(&&uid(&sets, &once)));

    finish(&sets, &once, "Complete");
    expire(&sets, &once);
    reconcile(&sets, &set);
    assert!(!sets.exists(&once));
    sets.tear_down(&set);
}

#[test]
fn a_job_that_has_failed_holds_its_wave_also_once_it_is_gone() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let once = job(&sets, "once", "task:1", json!({"ttlSecondsAfterFinished": 0}));
    let after = sets.config("after", json!({}));
    let set = sets.set(json!({"objects": [{"manifest": once, "wait": true}, {"manifest": after, "wave": 1}]}));
    waits_for(&sets, &set, "it has not completed");
    finish(&sets, &once, "Failed");
    sets.fails_with(&set, "once, which has failed (ItsReason); to run it again");
    expire(&sets, &once);
    reconcile(&sets, &set);
    sets.fails_with(&set, "once, which has failed (it has been removed since)");
    assert!(!sets.exists(&once) && !sets.exists(&after));
}

#[test]
fn an_edit_that_a_finished_job_takes_in_place_does_not_run_it_again() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let once = job(&sets, "once", "task:1", json!({}));
    let set = sets.ready(sets.set(Sets::listing([&once])));
    finish(&sets, &once, "Complete");
    sets.edit(&set, Sets::listing([&merged(once.clone(), json!({"spec": {"ttlSecondsAfterFinished": 0}}))]));
    expire(&sets, &once);
    reconcile(&sets, &set);
    assert!(!sets.exists(&once));
}

#[test]
fn nor_does_such_an_edit_once_it_has_expired() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let once = job(&sets, "once", "task:1", json!({"ttlSecondsAfterFinished": 0}));
    let set = sets.ready(sets.set(Sets::listing([&once])));
    finish(&sets, &once, "Complete");
    expire(&sets, &once);
    sets.edit(&set, Sets::listing([&labelled(&job(&sets, "once", "task:1", json!({"backoffLimit": 1})))]));
    reconcile(&sets, &set);
    assert!(!sets.exists(&once));
}

#[test]
fn a_ttl_is_the_manifests_if_it_is_long_or_the_job_has_finished() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let lasting = |name, ttl| job(&sets, name, "task:1", json!({ "ttlSecondsAfterFinished": ttl }));
    let (short, long) = (lasting("short", 600), lasting("long", 7200));
    let set = sets.ready(sets.set(Sets::listing([&short, &long])));
    assert_eq!([&short, &long].map(|job| ttl(&sets, job)), [3600, 7200]);
    finish(&sets, &short, "Complete");
    eventually("it may expire", || ttl(&sets, &short) == 600);

    sets.patch(&short, json!({"spec": {"ttlSecondsAfterFinished": 9999}}));
    reconcile(&sets, &set);
    assert_eq!(ttl(&sets, &short), 600);
    sets.edit(&set, Sets::listing([&job(&sets, "short", "task:1", json!({}))]));
    sets.ready(set);
    assert_eq!(ttl(&sets, &short), Value::Null);
}

#[test]
fn a_job_is_made_and_replaced_where_admission_caps_its_ttl() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let (api, name) = ("admissionregistration.k8s.io/v1", World::unique("cap"));
    let rule = json!({"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["jobs"]});
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": sets.elsewhere}});
    let cap = json!({"expression": "object.spec.ttlSecondsAfterFinished <= 600"});
    let policy =
        json!({"matchConstraints": {"namespaceSelector": here, "resourceRules": [rule]}, "validations": [cap]});
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    let cap = [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)];
    let cap = cap.map(|(kind, spec)| sets.create(resource(api, kind, None, &name, json!({ "spec": spec }))));
    let lasting = |name: &str, image, ttl| job(&sets, name, image, json!({ "ttlSecondsAfterFinished": ttl }));
    eventually("the cap holds", || sets.try_create(lasting(&World::unique("over"), "task:1", 601), "tests").is_err());

    let replacing = |image, ttl| json!({"objects": [{"manifest": lasting("once", image, ttl), "replace": true}]});
    let (once, set) = (lasting("once", "task:1", 60), sets.ready(sets.set(replacing("task:1", 60))));
    let first = uid(&sets, &once);
    let writes = || {
        let is_its = |it: &&Value| it["objectRef"]["namespace"] == sets.elsewhere && it["verb"] == "patch";
        sets.provider_requests().iter().filter(is_its).count()
    };
    reconcile(&sets, &set);
    assert_eq!((ttl(&sets, &once), writes()), (json!(60), 2));

    sets.edit(&set, replacing("task:2", 601));
    sets.fails_with(&set, "a new one would be refused");
    assert!(uid(&sets, &once) == first && !sets.is_terminating(&once));
    sets.edit(&set, replacing("task:2", 60));
    sets.ready(set);
    assert!(uid(&sets, &once) != first && ttl(&sets, &once) == 60);
    cap.iter().for_each(|part| sets.delete(part));
}

#[test]
fn a_job_that_runs_across_an_upgrade_has_its_ttl_held_back() {
    let sets = Sets::new();
    let provider = sets.start(&["--poll", "1h"]);
    let once = job(&sets, "once", "task:1", json!({"ttlSecondsAfterFinished": 0}));
    let set = sets.ready(sets.set(Sets::listing([&once])));
    sets.crash(provider);
    // This has it applied with its own TTL, as the first release did.
    edit_rows(&sets, &set, &json!({"finished": "Complete"}));
    let provider = sets.start(&["--poll", "1h"]);
    reconcile(&sets, &set);
    sets.crash(provider);
    as_first_released(&sets, &set);
    assert_eq!(ttl(&sets, &once), 0);

    let _provider = sets.start(&["--poll", "1h"]);
    eventually("it is held back", || ttl(&sets, &once) == 3600);
    finish(&sets, &once, "Complete");
    expire(&sets, &once);
    reconcile(&sets, &set);
    assert!(!sets.exists(&once));
}

#[test]
fn a_failure_is_told_without_wait_and_deleting_a_job_without_a_ttl_retries_it() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let once = job(&sets, "once", "task:1", json!({}));
    let set = sets.ready(sets.set(Sets::listing([&once])));
    let first = uid(&sets, &once);
    finish(&sets, &once, "Failed");
    assert!(sets.event(&set, "JobFailed").contains("once has failed"));
    sets.delete(&once);
    sets.request_reconcile(&set);
    eventually("it is back", || ![&Value::Null, &first].contains(&&uid(&sets, &once)));
}

#[test]
fn a_job_that_cannot_be_watched_is_read_ever_less_often() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    sets.allow(json!([{"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["get", "create", "patch", "delete"]}]));
    let _provider = sets.start(&["--poll", "1h"]);
    sets.ready(sets.set(Sets::listing([&job(&sets, "idle", "task:1", json!({"suspend": true}))])));
    let [before, after] = [(); 2].map(|()| {
        std::thread::sleep(Duration::from_secs(8));
        sets.provider_requests().iter().filter(|it| it["objectRef"]["namespace"] == sets.elsewhere).count()
    });
    assert!(after <= before + 2, "{before} and {after}");
}
