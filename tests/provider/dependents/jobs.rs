//! A Job runs once for each manifest.

use serde_json::{Value, json};

use super::{finish, job, reconcile, uid, waits_for};
use crate::support::{Sets, eventually, merged};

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
    assert!(ttl(&sets, &once).as_u64() > Some(24 * 3600), "it would expire before the set has seen it finish");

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
