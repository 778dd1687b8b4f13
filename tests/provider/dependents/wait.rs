//! Waves that wait until an object is Current.

use std::time::Duration;

use serde_json::{Value, json};

use super::{entry, finish, job, reconcile, waits_for, widgets};
use crate::support::{Sets, World, eventually, merged, resource, within};

fn updates(sets: &Sets, set: &Value) -> usize {
    sets.events(set).iter().filter(|event| event["reason"] == "UpdatedExternalResource").count()
}

/// A Deployment of one pod, and the status that it has once that is available.
fn deployment(sets: &Sets, name: &str) -> (Value, Value) {
    let (labels, pod) = (json!({"app": name}), json!({"containers": [{"name": "web", "image": "web:1"}]}));
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let progressing = json!({"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"});
    let status = json!({
        "observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
        "conditions": [progressing, {"type": "Available", "status": "True"}],
    });
    (resource("apps/v1", "Deployment", Some(&sets.elsewhere), name, json!({ "spec": spec })), status)
}

#[test]
fn later_waves_entries_and_ready_wait_for_a_job_to_complete() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let (first, beside, after) =
        (job(&sets, "first", "task:1", json!({})), sets.config("beside", json!({})), sets.config("after", json!({})));
    let shared = sets.create(sets.config("shared", json!({"names": ""})));
    let set = sets.set(json!({
        "objects": [{"manifest": first, "wait": true}, {"manifest": beside}, {"manifest": after, "wave": 1}],
        "entries": [entry(&shared, "/data/names", json!({"line": "shop"}))],
    }));
    waits_for(&sets, &set, &format!("wave 0 waits for Job {}/first (it has not completed)", sets.elsewhere));
    sets.patch_status(&first, json!({"startTime": "2020-01-01T00:00:00Z", "active": 1}));
    reconcile(&sets, &set);
    assert!(sets.exists(&beside) && !sets.exists(&after) && sets.get(&shared) == shared);
    assert_eq!((&sets.condition(&set, "Synced")["status"], updates(&sets, &set)), (&json!("True"), 0));

    sets.patch_status(&first, json!({"active": 0}));
    finish(&sets, &first, "Complete");
    sets.ready(set);
    assert!(sets.exists(&after) && sets.get(&shared)["data"]["names"] == "shop\n");
}

/// A set that has failed, or has waited, four times in a row looks again only after 8 s.
#[test]
fn a_set_goes_on_at_once_with_or_without_the_right_to_watch() {
    for verbs in [json!(["*"]), json!(["get", "create", "patch", "delete"])] {
        let sets = Sets::without_rights(World::new());
        sets.equip_provider();
        sets.allow(json!([{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": verbs}]));
        let _provider = sets.start(&["--poll", "1h"]);
        let (web, available) = deployment(&sets, "web");
        let set = sets.set(json!({"objects": [{"manifest": web, "wait": true}]}));
        let is_a_look = |it: &&Value| {
            it["objectRef"]["resource"] == "serviceaccounts" && it["objectRef"]["namespace"] == sets.namespace
        };
        waits_for(&sets, &set, "replicas is 0 of 1");
        eventually("it has backed off", || sets.provider_requests().iter().filter(is_a_look).count() >= 4);
        sets.patch_status(&web, available);
        within(Duration::from_secs(6), "it is Ready", || sets.condition(&set, "Ready")["status"] == "True");
    }
}

#[test]
fn a_failure_is_told_and_an_edit_is_waited_for_again() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let (web, available) = deployment(&sets, "web");
    let objects = |web: &Value, version: &str| {
        let after = sets.config("after", json!({ "version": version }));
        json!({"objects": [{"manifest": web, "wait": true}, {"manifest": after, "wave": 1}]})
    };
    let version = || sets.get(&sets.config("after", json!({})))["data"]["version"].clone();
    let set = sets.set(objects(&web, "1"));
    waits_for(&sets, &set, "Deployment");
    let overdue = json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"});
    sets.patch_status(&web, json!({"conditions": [overdue]}));
    sets.fails_with(&set, "web, which has failed (ProgressDeadlineExceeded)");
    assert_eq!((version(), &sets.condition(&set, "Ready")["status"]), (Value::Null, &json!("False")));
    sets.patch_status(&web, available);
    let set = sets.ready(set);

    sets.edit(&set, objects(&merged(web.clone(), json!({"spec": {"minReadySeconds": 1}})), "2"));
    waits_for(&sets, &set, "has not seen its latest spec");
    assert_eq!(version(), "1");
    sets.patch_status(&web, json!({"observedGeneration": 2}));
    sets.ready(set);
    assert_eq!(version(), "2");
}

#[test]
fn what_is_renamed_stays_until_its_successor_is_current_and_a_waiting_set_can_be_deleted() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [(old, available), (new, _), (newest, _)] = ["old", "new", "newest"].map(|name| deployment(&sets, name));
    let never = sets.config("never", json!({}));
    let set = sets.ready(sets.set(Sets::listing([&old])));
    sets.edit(&set, json!({"objects": [{"manifest": new, "wait": true}]}));
    waits_for(&sets, &set, "/new ");
    reconcile(&sets, &set);
    assert!(sets.exists(&old) && !sets.is_terminating(&old));
    sets.patch_status(&new, available);
    sets.gone(&old);

    sets.edit(&set, json!({"objects": [{"manifest": newest, "wait": true}, {"manifest": never, "wave": 1}]}));
    waits_for(&sets, &set, "/newest ");
    let strangers = sets.create(never);
    sets.request_reconcile(&set);
    sets.fails_with(&set, "this set did not make it");
    sets.tear_down(&set);
    assert!(!sets.exists(&new) && !sets.exists(&newest) && sets.get(&strangers) == strangers);
}

#[test]
fn a_new_custom_object_is_not_current_before_its_controller_has_had_a_say() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let ((crd, widget), after) = (widgets(&sets.elsewhere), sets.config("after", json!({})));
    let objects = json!([{"manifest": crd}, {"manifest": widget, "wait": true}, {"manifest": after, "wave": 1}]);
    let set = sets.set(json!({ "objects": objects }));
    waits_for(&sets, &set, "it has no status yet");
    let ready = |status| json!({"status": {"conditions": [{"type": "Ready", "status": status, "message": "warming"}]}});
    sets.patch(&widget, ready("False"));
    waits_for(&sets, &set, "(warming)");
    assert!(!sets.exists(&after));
    sets.patch(&widget, ready("True"));
    sets.ready(set);
    assert!(sets.exists(&after));
}
