//! A Namespace or a CRD waits while another set has something in it.

use std::process::Command;

use finale_apis::dependents::IMPERSONATE;
use finale_apis::names;
use serde_json::{Value, json};

use super::{entry, findings, offers_to_retain_rows, widgets};
use crate::support::{Sets, World, everything, merged, resource};

pub(super) fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// A Namespace, and a ConfigMap in it. Neither is created.
pub(super) fn place() -> (Value, Value) {
    let name = World::unique("shared");
    (resource("v1", "Namespace", None, &name, json!({})), resource("v1", "ConfigMap", Some(&name), "theirs", json!({})))
}

/// A set of the other namespace.
pub(super) fn strangers_set(sets: &Sets, for_provider: Value) -> Value {
    let consent = json!({"metadata": {"annotations": {IMPERSONATE: "true"}}});
    sets.create(resource("v1", "ServiceAccount", Some(&sets.elsewhere), "platform", consent));
    sets.grant(Some(json!({"kind": "ServiceAccount", "namespace": sets.elsewhere, "name": "platform"})), everything());
    sets.create(merged(sets.set_manifest(for_provider), json!({"metadata": {"namespace": sets.elsewhere}})))
}

fn why(sets: &Sets, set: &Value) -> String {
    let mut finale = Command::new(env!("CARGO_BIN_EXE_finale"));
    finale.env_clear().args(["why", "dependentset", name(set), "-n", &sets.namespace, "--kubeconfig"]);
    String::from_utf8(finale.arg(sets.sandbox().kubeconfig()).output().unwrap().stdout).unwrap()
}

#[test]
fn a_namespace_waits_for_a_set_of_another_shard_and_why_says_so() {
    let sets = Sets::new();
    let _providers = [(); 2].map(|()| sets.start(&["--replicas", "2"]));
    let (namespace, config) = place();
    // These names fall to different shards.
    let [first, second] = [("a", &namespace), ("b", &config)].map(|(name, object)| {
        sets.ready(sets.create(merged(sets.set_manifest(Sets::listing([object])), json!({"metadata": {"name": name}}))))
    });

    sets.delete(&first);
    let blocked = sets.blocked(&first, "InUse");
    let holder = format!("DependentSet {}/b has ConfigMap {}/theirs", sets.namespace, name(&namespace));
    assert!(blocked.contains(&holder) && !sets.is_terminating(&namespace), "{blocked}");
    let [finding] = &findings(&sets, &first)[..] else { panic!("{}", sets.deletion(&first)) };
    let cause = format!("Namespace {}: it is in use ({holder}); have those sets remove", name(&namespace));
    assert!(finding.starts_with(&cause) && offers_to_retain_rows(&sets, &first), "{finding}");
    let answer = why(&sets, &first);
    println!("{answer}");
    let answer = answer.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(["InUse", &holder, "deletion-policy=retain"].iter().all(|words| answer.contains(words)));

    sets.tear_down(&second);
    assert_eq!(sets.confirmed(&first), "NotFound");
    assert!(!sets.exists(&namespace));
}

#[test]
fn a_crd_is_not_pruned_under_a_stranger_who_is_not_named_and_retain_releases_it() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (crd, widget) = widgets(&sets.elsewhere);
    let set = sets.ready(sets.set(Sets::listing([&crd])));
    let stranger = sets.ready(strangers_set(&sets, Sets::listing([&widget])));

    sets.edit(&set, json!({"objects": []}));
    let failure = sets.fails_with(&set, "InUse");
    assert!(failure.contains("a set of another namespace"), "{failure}");
    assert!(!failure.contains(name(&stranger)) && !failure.contains(&sets.elsewhere), "{failure}");
    sets.delete(&set);
    sets.blocked(&set, "InUse");
    sets.annotate(&set, names::DELETION_POLICY, Some("retain"));
    sets.gone(&set);
    assert!(sets.exists(&widget) && !sets.is_terminating(&crd));
}

#[test]
fn an_entry_holds_the_namespace_of_its_target_for_as_long_as_that_exists() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (namespace, target) = place();
    let set = sets.ready(sets.set(Sets::listing([&namespace])));
    sets.create(target.clone());
    sets.ready(sets.set(json!({"entries": [entry(&target, "/data/shop", json!({"value": "yes"}))]})));

    sets.delete(&set);
    assert!(sets.blocked(&set, "InUse").contains("has the entry at /data/shop"));
    sets.delete(&target);
    assert_eq!(sets.confirmed(&set), "NotFound");
}

#[test]
fn two_sets_that_hold_each_other_go_once_both_are_deleted() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [(one, in_one), (other, in_other)] = [place(), place()];
    let [first, second] = [&one, &other].map(|namespace| sets.ready(sets.set(Sets::listing([namespace]))));
    for (set, namespace, config) in [(&first, &one, &in_other), (&second, &other, &in_one)] {
        sets.edit(set, json!({"objects": [{"manifest": config}, {"manifest": namespace, "wave": 1}]}));
        sets.ready(set.clone());
    }

    sets.delete(&first);
    sets.blocked(&first, "InUse");
    sets.delete(&second);
    assert_eq!([&first, &second].map(|set| sets.confirmed(set)), ["NotFound"; 2]);
    assert!(!sets.exists(&one) && !sets.exists(&other));
}

#[test]
fn a_namespace_waits_for_a_set_that_is_still_tearing_down_in_it() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let ((namespace, config), held) = (place(), sets.config("held", json!({})));
    let first = sets.ready(sets.set(Sets::listing([&namespace])));
    let second = sets.ready(sets.set(json!({"objects": [{"manifest": config}, {"manifest": held, "wave": 1}]})));
    sets.patch(&held, json!({"metadata": {"finalizers": ["example.com/slow"]}}));

    sets.delete(&second);
    sets.delete(&first);
    assert!(sets.blocked(&first, "InUse").contains("is being deleted, and still has ConfigMap"));
    sets.edit(&first, json!({"objects": [{"manifest": namespace, "retain": true}]}));
    assert_eq!(sets.confirmed(&first), "NotFound");
    assert!(sets.exists(&config) && !sets.is_terminating(&namespace));
    sets.patch(&held, json!({"metadata": {"finalizers": null}}));
}

#[test]
fn a_provider_that_cannot_list_all_sets_asks_as_the_account() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    sets.allow(json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["*"]}]));
    let provider = sets.start(&[]);
    let (namespace, config) = place();
    let set = sets.ready(sets.set(Sets::listing([&namespace])));
    sets.ready(strangers_set(&sets, Sets::listing([&config])));
    sets.crash(provider);

    let _provider = sets.start_confined();
    sets.delete(&set);
    assert!(sets.blocked(&set, "Forbidden").contains("other sets may have objects in Namespace"));
    sets.allow(json!([{"apiGroups": ["finale.m.crossplane.io"], "resources": ["dependentsets"], "verbs": ["list"]}]));
    sets.blocked(&set, "InUse");
    assert!(!sets.is_terminating(&namespace));
}

#[test]
fn a_set_that_was_refused_and_has_made_nothing_holds_no_namespace() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (namespace, config) = place();
    let set = sets.ready(sets.set(Sets::listing([&namespace])));
    sets.create(config.clone());
    let refused = sets.set(Sets::listing([&config]));
    sets.fails_with(&refused, "this set did not make it");
    assert!(sets.get(&refused)["metadata"]["annotations"][names::STARTED].is_string());

    sets.tear_down(&set);
    assert!(!sets.exists(&namespace));
}

#[test]
fn a_namespace_that_nobody_uses_costs_one_list_of_the_sets() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let set = sets.ready(sets.set(Sets::listing([&place().0])));
    let is_of_all_sets = |request: &&Value| {
        let (asked, is_own) = (&request["objectRef"], request["impersonatedUser"].is_null());
        is_own && request["verb"] == "list" && asked["resource"] == "dependentsets" && asked["namespace"].is_null()
    };
    let lists = || sets.provider_requests().iter().filter(is_of_all_sets).count();
    let before = lists();
    sets.tear_down(&set);
    assert_eq!(lists() - before, 1);
}
