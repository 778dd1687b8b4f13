//! Objects whose immutable fields are edited.

use serde_json::{Value, json};

use super::{as_first_released, entry, job, labelled, reconcile, uid, waits_for, widgets};
use crate::support::{Sets, eventually, merged, resource};

fn sealed(sets: &Sets, name: &str, value: &str) -> Value {
    merged(sets.config(name, json!({ "a": value })), json!({"immutable": true}))
}

/// `forProvider` with one object that has `replace: true`, unless `fields` say otherwise.
fn replacing(manifest: &Value, fields: &Value) -> Value {
    json!({"objects": [merged(json!({"manifest": manifest, "replace": true}), fields.clone())]})
}

#[test]
fn a_job_is_replaced_once_that_is_asked_for_and_its_pods_have_gone() {
    let sets = Sets::new();
    let _provider = sets.start(&["--poll", "1h"]);
    let [old, new] = ["task:1", "task:2"].map(|image| job(&sets, "setup", image, json!({})));
    let after = sets.config("after", json!({}));
    let set = sets.ready(sets.set(Sets::listing([&old])));
    let first = uid(&sets, &old);
    let owner =
        json!({"apiVersion": "batch/v1", "kind": "Job", "name": "setup", "uid": first, "blockOwnerDeletion": true});
    let metadata = json!({"ownerReferences": [owner], "finalizers": ["example.com/stopping"]});
    let body = json!({"metadata": metadata, "spec": old["spec"]["template"]["spec"]});
    let pod = resource("v1", "Pod", Some(&sets.elsewhere), "setup-1", body);
    eventually("its namespace takes pods", || sets.try_create(pod.clone(), "tests").is_ok());

    sets.edit(&set, Sets::listing([&new]));
    sets.fails_with(&set, "setup cannot be changed in place: set replace: true");
    assert!(uid(&sets, &old) == first && !sets.is_terminating(&old));

    sets.edit(&set, json!({"objects": [{"manifest": new, "replace": true}, {"manifest": after, "wave": 1}]}));
    waits_for(&sets, &set, "setup (it is being deleted, to be made again)");
    eventually("its pod is deleted", || sets.is_terminating(&pod));
    assert!(uid(&sets, &old) == first && !sets.exists(&after));
    sets.patch(&pod, json!({"metadata": {"finalizers": null}}));
    let set = sets.ready(set);
    assert_eq!(sets.get(&new)["spec"]["template"]["spec"]["containers"][0]["image"], "task:2");
    assert!(sets.event(&set, "Replacing").contains("setup") && !sets.exists(&pod) && sets.exists(&after));
}

#[test]
fn nothing_is_deleted_for_a_manifest_that_could_not_be_created() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (old, new) = (sealed(&sets, "sealed", "1"), sealed(&sets, "sealed", "2"));
    let set = sets.ready(sets.set(replacing(&old, &json!({}))));
    let before = sets.get(&old);
    for (fault, words) in [
        (json!({"data": {"no key": ""}}), "is not replaced, since a new one would be refused"),
        (json!({"misspelt": true}), "misspelt"),
    ] {
        sets.edit(&set, replacing(&merged(new.clone(), fault), &json!({})));
        sets.fails_with(&set, words);
        assert_eq!(sets.get(&old), before);
    }

    // A field that can be changed needs no new object.
    sets.edit(&set, replacing(&merged(old.clone(), json!({"metadata": {"labels": {"a": "b"}}})), &json!({})));
    sets.ready(set);
    assert_eq!(uid(&sets, &old), before["metadata"]["uid"]);
}

#[test]
fn only_what_the_set_has_made_has_to_itself_and_may_delete_is_replaced() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [adopted, retained, kept, shared, owner, made] = ["adopted", "retained", "kept", "shared", "owner", "made"];
    let (none, adopt, retain) = (json!({}), json!({"adopt": true}), json!({"retain": true}));
    let sealed = |name, value| merged(sealed(&sets, name, value), json!({"metadata": {"namespace": sets.namespace}}));
    let make = |name, fields| sets.ready(sets.set(replacing(&sealed(name, "1"), fields)));
    let is_refused = |set: &Value, name, fields, words| {
        let before = uid(&sets, &sealed(name, "1"));
        sets.edit(set, replacing(&sealed(name, "2"), fields));
        sets.fails_with(set, words);
        assert!(uid(&sets, &sealed(name, "1")) == before && !sets.is_terminating(&sealed(name, "1")), "{name}");
    };

    sets.create(sealed(adopted, "1"));
    is_refused(&make(adopted, &adopt), adopted, &none, "nothing that it has adopted");
    is_refused(&make(retained, &retain), retained, &retain, "remove retain");

    let set = make(kept, &none);
    sets.patch(&set, json!({"spec": {"managementPolicies": ["Observe", "Create", "Update"]}}));
    is_refused(&set, kept, &none, "add Create and Delete to managementPolicies");

    let set = make(shared, &none);
    sets.ready(
        sets.set(json!({"entries": [entry(&sealed(shared, "1"), "/metadata/labels/a", json!({"value": "b"}))]})),
    );
    is_refused(&set, shared, &none, "another set has entries in it");

    let set = make(owner, &none);
    sets.edit(&set, json!({"owner": {"apiVersion": "v1", "kind": "ConfigMap", "name": owner}}));
    is_refused(&sets.ready(set), owner, &none, "would delete this set");

    // It had nothing to adopt.
    let set = make(made, &adopt);
    sets.edit(&set, replacing(&sealed(made, "2"), &adopt));
    sets.ready(set);
    assert_eq!(sets.get(&sealed(made, "2"))["data"]["a"], "2");
}

#[test]
fn a_crd_and_the_accounts_own_binding_are_not_replaced() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (rbac, (crd, _)) = ("rbac.authorization.k8s.io", widgets(&sets.elsewhere));
    let subject = json!({"kind": "ServiceAccount", "namespace": sets.namespace, "name": "platform"});
    let body = json!({"roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "view"}, "subjects": [subject]});
    let binding = resource(&format!("{rbac}/v1"), "RoleBinding", Some(&sets.elsewhere), "own", body);
    for (object, edit, words) in [
        (crd, json!({"spec": {"scope": "Cluster"}}), "would delete all that is in it"),
        (binding, json!({"roleRef": {"name": "edit"}}), "may need its rights"),
    ] {
        let mut spec = replacing(&object, &json!({"wait": true}));
        let set = sets.ready(sets.set(spec.clone()));
        spec["objects"][0]["manifest"] = merged(object.clone(), edit);
        sets.edit(&set, spec);
        sets.fails_with(&set, words);
        assert!(sets.exists(&object) && !sets.is_terminating(&object));
    }
}

#[test]
fn drift_that_cannot_be_undone_is_no_reason_to_replace() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let config = sets.config("data", json!({"a": "1"}));
    let set = sets.ready(sets.set(replacing(&config, &json!({}))));
    sets.patch(&config, json!({"data": {"a": "precious"}, "immutable": true}));
    sets.request_reconcile(&set);
    sets.fails_with(&set, "someone else has changed it");
    assert_eq!(sets.get(&config)["data"]["a"], "precious");
}

#[test]
fn neither_the_flag_nor_another_edit_makes_drift_a_reason_to_replace() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    for (name, drift) in [("changed", json!({"a": "precious"})), ("removed", json!({"a": null, "b": "precious"}))] {
        let config = sets.config(name, json!({"a": "1"}));
        let set = sets.ready(sets.set(Sets::listing([&config])));
        sets.patch(&config, json!({"data": drift, "immutable": true}));
        let before = sets.get(&config);
        sets.request_reconcile(&set);
        sets.fails_with(&set, "someone else has changed it");
        for manifest in [config.clone(), labelled(&config), sets.config(name, json!({"a": "2"}))] {
            sets.edit(&set, replacing(&manifest, &json!({})));
            reconcile(&sets, &set);
            sets.fails_with(&set, "someone else has changed it");
            assert_eq!(sets.get(&config), before);
        }
    }
}

#[test]
fn a_claim_is_replaced_for_its_class_but_never_for_its_size() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let claim = |class: &str, size: &str| {
        let resources = json!({"requests": {"storage": size}});
        let spec = json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": resources});
        resource("v1", "PersistentVolumeClaim", Some(&sets.elsewhere), "data", json!({ "spec": spec }))
    };
    let old = claim("slow", "2Gi");
    let set = sets.ready(sets.set(replacing(&old, &json!({}))));
    sets.edit(&set, replacing(&claim("slow", "1Gi"), &json!({})));
    sets.fails_with(&set, "a volume is never replaced with another size");
    assert!(sets.exists(&old) && !sets.is_terminating(&old));

    sets.edit(&set, replacing(&claim("fast", "2Gi"), &json!({})));
    sets.event(&set, "Replacing");
    // No controller takes its finalizer off.
    sets.patch(&old, json!({"metadata": {"finalizers": null}}));
    eventually("it is made again", || sets.get(&old)["spec"]["storageClassName"] == "fast");
}

#[test]
fn after_an_upgrade_only_what_was_made_and_has_been_in_sync_is_replaced() {
    let sets = Sets::new();
    let provider = sets.start(&[]);
    let (none, adopt) = (json!({}), json!({"adopt": true}));
    sets.create(sealed(&sets, "older", "1"));
    // Times are in whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let make = |name, fields| sets.ready(sets.set(replacing(&sealed(&sets, name, "1"), fields)));
    let edit = |set, name, value| sets.edit(set, replacing(&sealed(&sets, name, value), &none));
    let [older, listed, unseen, made] =
        [("older", &adopt), ("listed", &adopt), ("unseen", &none), ("made", &none)].map(|(name, it)| make(name, it));
    sets.crash(provider);
    [&older, &listed, &unseen, &made].iter().for_each(|set| as_first_released(&sets, set));
    edit(&older, "older", "1");
    edit(&unseen, "unseen", "2");

    let _provider = sets.start(&[]);
    sets.fails_with(&unseen, "cannot tell an edit from drift");
    for (set, name) in [(&older, "older"), (&listed, "listed"), (&made, "made")] {
        reconcile(&sets, set);
        edit(set, name, "2");
    }
    [&older, &listed].iter().for_each(|set| drop(sets.fails_with(set, "nothing that it has adopted")));
    sets.ready(made);
    let values = ["older", "listed", "unseen", "made"].map(|it| sets.get(&sealed(&sets, it, "1"))["data"]["a"].take());
    assert_eq!(values, ["1", "1", "1", "2"]);
}
