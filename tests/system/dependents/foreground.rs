//! An object is gone when its own dependents are.

use kube::api::DeleteParams;
use serde_json::{Value, json};

use crate::support::{Sets, World, eventually, merged, resource};

/// The object, as a dependent that the deletion of `owner` waits for.
fn owned_by(sets: &Sets, owner: &Value, object: Value) -> Value {
    let Value::Object(live) = &sets.get(owner)["metadata"] else { panic!("the owner does not exist") };
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": live["name"], "uid": live["uid"],
        "blockOwnerDeletion": true,
    });
    merged(object, json!({"metadata": {"ownerReferences": [reference]}}))
}

fn workload(sets: &Sets, kind: &str) -> Value {
    let (labels, pod) =
        (json!({"app": "web"}), json!({"containers": [{"name": "web", "image": "example.invalid/web"}]}));
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    resource("apps/v1", kind, Some(&sets.elsewhere), "web", json!({ "spec": spec }))
}

/// Does what a Deployment's controllers would.
fn run_pod(sets: &Sets, deployment: &Value) -> Value {
    let replicas = create_in_sight(sets, owned_by(sets, deployment, workload(sets, "ReplicaSet")));
    pod_of(sets, &replicas)
}

/// With a node and no kubelet, the pod stays until it is ended by force.
fn pod_of(sets: &Sets, workload: &Value) -> Value {
    let spec = merged(workload["spec"]["template"]["spec"].clone(), json!({"nodeName": "node"}));
    let pod = resource("v1", "Pod", Some(&sets.elsewhere), "web-0", json!({ "spec": spec }));
    create_in_sight(sets, owned_by(sets, workload, pod))
}

/// Returns once the collector knows of the object, whose watch of that kind may lag: it has collected a later one.
fn create_in_sight(sets: &Sets, object: Value) -> Value {
    let made = eventually("the namespace has its default account", || sets.try_create(object.clone(), "tests").ok());
    let mut orphan = merged(object, json!({"metadata": {"name": "orphan"}}));
    orphan["metadata"]["ownerReferences"][0]["uid"] = "of-nothing".into();
    orphan["spec"].as_object_mut().unwrap().remove("nodeName");
    sets.gone(&sets.create(orphan));
    made
}

fn end(sets: &Sets, pod: &Value) {
    sets.delete_with(pod, &DeleteParams::background().grace_period(0));
}

#[test]
fn a_lower_wave_waits_for_the_pods_of_a_workload_and_the_block_names_them() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (needed, deployment) = (sets.config("needed", json!({})), workload(&sets, "Deployment"));
    let set = sets.ready(sets.set(json!({"objects": [{"manifest": needed}, {"manifest": deployment, "wave": 1}]})));
    let pod = run_pod(&sets, &deployment);

    sets.delete(&set);
    let blocked = sets.blocked(&set, "StillPresent");
    assert!(blocked.contains(&format!("/web (waits for Pod {}/web-0)", sets.elsewhere)), "{blocked}");
    assert!(sets.is_terminating(&pod) && sets.exists(&needed) && !sets.is_terminating(&needed));
    end(&sets, &pod);
    sets.request_reconcile(&set);
    assert_eq!(sets.confirmed(&set), "NotFound");
    assert!(!sets.exists(&needed) && !sets.exists(&deployment));
}

#[test]
fn a_pruning_waits_for_pods_that_the_account_cannot_see_and_retain_ends_the_wait() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    sets.allow(json!([{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["*"]}]));
    let _provider = sets.start(&[]);
    let deployment = workload(&sets, "Deployment");
    let set = sets.ready(sets.set(Sets::listing([&deployment])));
    let pod = run_pod(&sets, &deployment);

    sets.edit(&set, json!({"objects": []}));
    let failure = sets.fails_with(&set, "waits for its dependents");
    assert!(failure.contains("the right to list Secrets"), "{failure}");
    assert!(!failure.contains("web-0") && sets.exists(&deployment), "{failure}");
    sets.delete(&set);
    sets.blocked(&set, "StillPresent");
    sets.edit(&set, json!({"objects": [{"manifest": deployment, "retain": true}]}));
    assert_eq!(sets.confirmed(&set), "NotFound");
    end(&sets, &pod);
}

#[test]
fn an_object_that_was_deleted_in_the_background_is_made_to_wait_for_its_dependents() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let slow = json!({"metadata": {"finalizers": ["example.com/slow"]}});
    let parent = sets.config("parent", json!({}));
    let set = sets.ready(sets.set(Sets::listing([&parent])));
    let child = sets.create(owned_by(&sets, &parent, merged(sets.config("child", json!({})), slow.clone())));
    sets.patch(&parent, slow);
    sets.delete(&parent);

    sets.delete(&set);
    eventually("the dependent is deleted while its owner is held", || sets.is_terminating(&child));
    assert_eq!(sets.get(&parent)["metadata"]["finalizers"], json!(["example.com/slow", "foregroundDeletion"]));
    sets.patch(&parent, json!({"metadata": {"finalizers": ["foregroundDeletion"]}}));
    sets.patch(&child, json!({"metadata": {"finalizers": null}}));
    assert_eq!(sets.confirmed(&set), "NotFound");
}

#[test]
fn a_set_that_deletes_its_own_owner_or_the_owner_of_that_does_not_wait_for_itself() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    for (is_direct, is_owner_first) in [(true, false), (true, true), (false, false)] {
        let near = |name| resource("v1", "ConfigMap", Some(&sets.namespace), &World::unique(name), json!({}));
        let top = near("top");
        sets.create(top.clone());
        let owner = if is_direct { top.clone() } else { sets.create(owned_by(&sets, &top, near("middle"))) };
        let set = sets.ready(sets.set(json!({
            "owner": {"apiVersion": "v1", "kind": "ConfigMap", "name": owner["metadata"]["name"]},
            "objects": [{"manifest": top, "adopt": true}],
        })));
        if is_owner_first {
            sets.delete_with(&top, &DeleteParams::foreground());
        } else {
            sets.delete(&set);
        }
        assert_eq!(sets.confirmed(&set), "NotFound");
        assert!(!sets.exists(&top) && !sets.exists(&owner));
    }
}

#[test]
fn an_early_search_for_dependents_ends_at_the_first_refusal_or_the_first_that_it_finds() {
    for (resources, code) in [(json!(["deployments"]), 403), (json!(["*"]), 200)] {
        let sets = Sets::without_rights(World::new());
        sets.equip_provider();
        sets.allow(json!([{"apiGroups": ["apps", ""], "resources": resources, "verbs": ["*"]}]));
        let _provider = sets.start(&[]);
        let deployment = workload(&sets, "Deployment");
        let set = sets.ready(sets.set(Sets::listing([&deployment])));
        let pod = pod_of(&sets, &deployment);

        sets.delete(&set);
        let is_search = |it: &Value| it["verb"] == "list" && it["objectRef"]["namespace"] == *sets.elsewhere;
        let lists = eventually("the set has made two lists", || {
            Some(sets.provider_requests().into_iter().filter(is_search).collect::<Vec<_>>()).filter(|it| it.len() >= 2)
        });
        for list in &lists[..2] {
            assert_eq!(
                (&list["objectRef"]["resource"], &list["responseStatus"]["code"]),
                (&json!("pods"), &json!(code))
            );
        }
        end(&sets, &pod);
        assert_eq!(sets.confirmed(&set), "NotFound");
    }
}
