//! A kind is gone only with its CRD.

use serde_json::{Value, json};

use super::{entry, findings, gadgets, offers_to_retain_rows, widgets};
use crate::support::{Sets, World, eventually, merged, resource};

fn until_listed(sets: &Sets, crd: &Value, is_listed: bool) {
    let group = crd["spec"]["group"].as_str().unwrap();
    eventually("discovery follows", || sets.kubectl(&["get", "--raw", "/apis"]).contains(group) == is_listed);
}

fn serve(sets: &Sets, crd: &Value, is_served: bool) {
    let mut versions = crd["spec"]["versions"].clone();
    versions.as_array_mut().unwrap().iter_mut().for_each(|version| version["served"] = is_served.into());
    sets.patch(crd, json!({"spec": {"versions": versions}}));
    until_listed(sets, crd, is_served);
}

fn named(widget: &Value, name: &str) -> Value {
    merged(widget.clone(), json!({"metadata": {"name": name}}))
}

#[test]
fn objects_and_entries_of_a_kind_that_is_not_served_are_waited_for_in_a_deletion_and_a_pruning() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (crd, widget) = widgets(&sets.elsewhere);
    sets.create(crd.clone());
    let [deleted, pruned, kept] = ["deleted", "pruned", "kept"].map(|name| named(&widget, name));
    let [deleting, pruning, keeping] = [&deleted, &pruned, &kept].map(|it| sets.ready(sets.set(Sets::listing([it]))));
    let shared = sets.create(merged(named(&widget, "shared"), json!({"spec": {"names": "theirs\n"}})));
    let claiming = sets.ready(sets.set(json!({"entries": [entry(&shared, "/spec/names", json!({"line": "shop"}))]})));

    serve(&sets, &crd, false);
    let cause = format!("while the CRD {} exists", crd["metadata"]["name"].as_str().unwrap());
    sets.edit(&pruning, json!({"objects": []}));
    sets.fails_with(&pruning, &cause);
    for set in [&deleting, &claiming, &keeping] {
        sets.delete(set);
        eventually("the block names the CRD", || sets.blocked(set, "ObserveFailed").contains(&cause));
    }
    let [finding] = &findings(&sets, &claiming)[..] else { panic!("{}", sets.deletion(&claiming)) };
    let start = format!("the entry at /spec/names of Widget {}/shared: no version of Widget.", sets.elsewhere);
    assert!(finding.starts_with(&start) && offers_to_retain_rows(&sets, &claiming), "{finding}");
    sets.edit(&keeping, json!({"objects": [{"manifest": kept, "retain": true}]}));
    sets.gone(&keeping);

    serve(&sets, &crd, true);
    assert_eq!([&deleting, &claiming].map(|set| sets.confirmed(set)), ["NotFound"; 2]);
    sets.ready(pruning);
    assert_eq!([&deleted, &pruned, &kept].map(|it| sets.exists(it)), [false, false, true]);
    assert_eq!(sets.get(&shared)["spec"]["names"], "theirs\n");
}

#[test]
fn a_kind_goes_with_its_crd_though_another_of_its_group_stays() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (crd, widget) = widgets(&sets.elsewhere);
    sets.create(gadgets(&crd));
    sets.create(crd.clone());
    let set = sets.ready(sets.set(Sets::listing([&widget])));
    sets.delete(&crd);
    sets.gone(&crd);
    sets.tear_down(&set);
}

#[test]
fn a_provider_that_may_not_list_crds_still_keeps_and_deletes_objects_of_a_served_kind() {
    let sets = Sets::new();
    let _provider = sets.start_confined_with(&["watch"]);
    let (crd, widget) = widgets(&sets.elsewhere);
    sets.create(crd);
    sets.tear_down(&sets.ready(sets.set(Sets::listing([&widget]))));
    assert!(!sets.exists(&widget));
}

/// Another sandbox's API server stands behind an APIService, and has the kind's storage.
#[test]
fn an_aggregated_api_that_is_unregistered_for_now_still_has_its_objects() {
    let (sets, backend) = (Sets::new(), World::new());
    let _provider = sets.start(&[]);
    let (mut crd, mut widget) = widgets("");
    (crd["spec"]["scope"], widget["metadata"]) = ("Cluster".into(), json!({"name": "widget"}));
    backend.create(crd.clone());
    // The two share no credentials.
    let group = crd["spec"]["group"].as_str().unwrap();
    let rules = json!([
        {"apiGroups": [group], "resources": ["*"], "verbs": ["*"]},
        {"nonResourceURLs": [format!("/apis/{group}/v1")], "verbs": ["get"]},
    ]);
    backend.grant(Some(json!({"kind": "User", "name": "system:anonymous"})), rules);
    let address = backend.kubectl(&["config", "view", "-o", "jsonpath={.clusters[0].cluster.server}"]);
    let port: u16 = address.rsplit_once(':').unwrap().1.parse().unwrap();
    let spec = json!({"type": "ExternalName", "externalName": "localhost"});
    sets.create(resource("v1", "Service", Some(&sets.elsewhere), "backend", json!({ "spec": spec })));
    let spec = json!({"spec": {
        "group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "insecureSkipTLSVerify": true,
        "service": {"namespace": sets.elsewhere, "name": "backend", "port": port},
    }});
    let registration = resource("apiregistration.k8s.io/v1", "APIService", None, &format!("v1.{group}"), spec);
    sets.create(registration.clone());
    let set = sets.ready(sets.set(Sets::listing([&widget])));

    sets.delete(&registration);
    until_listed(&sets, &crd, false);
    sets.delete(&set);
    eventually("the block names the fix", || sets.blocked(&set, "ObserveFailed").contains("bring back its APIService"));
    assert!(backend.exists(&widget));
    sets.create(registration.clone());
    assert_eq!(sets.confirmed(&set), "NotFound");
    assert!(!backend.exists(&widget));
    sets.delete(&registration);
}

#[test]
fn the_pruning_of_a_kind_that_is_not_served_ends_by_retaining_and_removing_again() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (crd, widget) = widgets(&sets.elsewhere);
    sets.create(crd.clone());
    let set = sets.ready(sets.set(Sets::listing([&widget])));
    serve(&sets, &crd, false);
    sets.edit(&set, json!({"objects": []}));
    sets.fails_with(&set, "take them out again");

    sets.edit(&set, json!({"objects": [{"manifest": widget, "retain": true}]}));
    eventually("the ledger shows it", || sets.get(&set)["status"]["atProvider"]["objects"][0]["retain"] == true);
    sets.edit(&set, json!({"objects": []}));
    sets.tear_down(&sets.ready(set));
    serve(&sets, &crd, true);
    assert!(sets.exists(&widget));
}
