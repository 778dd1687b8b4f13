//! When a set may go, and when it may not.

use finale_apis::names;
use serde_json::{Value, json};

use super::{entry, findings, gadgets, offers_to_retain_rows, widgets};
use crate::support::{Sets, World, eventually, merged, promptly, resource};

#[test]
fn a_held_wave_shows_its_progress_and_a_late_retain_frees_it() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let [base, free, held] = ["base", "free", "held"].map(|name| sets.config(name, json!({})));
    let mut spec =
        json!({"objects": [{"manifest": base}, {"manifest": free, "wave": 2}, {"manifest": held, "wave": 2}]});
    let set = sets.ready(sets.set(spec.clone()));
    sets.patch(&held, json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    sets.delete(&set);
    assert!(sets.blocked(&set, "StillPresent").contains("held (held by the finalizers example.com/slow)"));
    assert_eq!(sets.deletion(&set)["lastMessage"], "wave 2: 1 of 2 left");
    let finding = format!(
        "ConfigMap {}/held: it is terminating (held by the finalizers example.com/slow); see `kubectl describe` for \
         what it waits for, and that its controllers and nodes run (wave 2: 1 of 2 left)",
        sets.elsewhere
    );
    assert_eq!(findings(&sets, &set), [finding]);
    assert!(offers_to_retain_rows(&sets, &set));
    assert!(sets.exists(&base) && !sets.exists(&free));

    (spec["objects"][0]["retain"], spec["objects"][2]["retain"]) = (true.into(), true.into());
    sets.edit(&set, spec);
    assert_eq!(sets.confirmed(&set), "NotFound");
    assert!(sets.exists(&base));
}

#[test]
fn a_retain_that_comes_during_one_wave_spares_the_next() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    for is_whole in [true, false] {
        let [base, held] = ["base", "held"].map(|name| sets.config(&World::unique(name), json!({})));
        let mut spec = json!({"objects": [{"manifest": base}, {"manifest": held, "wave": 1}]});
        let set = sets.ready(sets.set(spec.clone()));
        sets.patch(&held, json!({"metadata": {"finalizers": ["example.com/slow"]}}));
        sets.delete(&set);
        promptly("the wave has begun", || sets.get(&held)["metadata"]["deletionTimestamp"].is_string());
        if is_whole {
            sets.annotate(&set, names::DELETION_POLICY, Some("retain"));
        } else {
            spec["objects"][0]["retain"] = true.into();
            sets.edit(&set, spec);
        }
        sets.patch(&held, json!({"metadata": {"finalizers": null}}));
        sets.gone(&set);
        assert!(sets.exists(&base));
    }
}

#[test]
fn an_account_that_can_read_but_no_longer_delete_is_forbidden() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    let may = |verbs: Value| sets.allow(json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]));
    may(json!(["get", "create", "patch"]));
    let deleting = may(json!(["delete"]));
    let _provider = sets.start(&[]);
    // Enough for a list, which this account may not make.
    let many: Vec<_> = (0..20).map(|n| sets.config(&format!("c{n}"), json!({}))).collect();
    let set = sets.ready(sets.set(Sets::listing(&many)));

    sets.delete(&deleting);
    sets.delete(&sets.account);
    sets.delete(&set);
    assert!(sets.blocked(&set, "Forbidden").contains("cannot delete ConfigMap"));
    let found = sets.deletion(&set)["blockedBy"]["findings"][1].clone();
    assert_eq!(found["thing"], format!("ConfigMap {}/c1", sets.elsewhere));
    assert!(found["message"].as_str().unwrap().ends_with("Allow the account that"), "{found}");
    may(json!(["delete"]));
    assert_eq!(sets.confirmed(&set), "NotFound");
    assert!(!many.iter().any(|config| sets.exists(config)));
}

#[test]
fn a_failing_api_is_not_absence_and_another_version_will_do() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (mut crd, widget) = widgets(&sets.elsewhere);
    sets.create(crd.clone());
    let set = sets.ready(sets.set(Sets::listing([&widget])));
    let group = crd["spec"]["group"].as_str().unwrap().to_owned();
    crd["spec"]["versions"][0]["served"] = false.into();
    sets.patch(&crd, json!({"spec": crd["spec"]}));
    // Its Service does not exist, so the API server calls nobody.
    let service = json!({"namespace": sets.elsewhere, "name": "missing"});
    let spec =
        json!({"group": group, "version": "v3", "groupPriorityMinimum": 1, "versionPriority": 1, "service": service});
    let name = format!("v3.{group}");
    let failing =
        sets.create(resource("apiregistration.k8s.io/v1", "APIService", None, &name, json!({ "spec": spec })));
    eventually("v1 is no longer served", || {
        !sets.kubectl(&["get", "--raw", &format!("/apis/{group}")]).contains("/v1\"")
    });

    let second = sets.ready(sets.set(Sets::listing([&merged(
        widget.clone(),
        json!({"apiVersion": format!("{group}/v2"), "metadata": {"name": "second"}}),
    )])));
    sets.tear_down(&set);
    assert!(!sets.exists(&merged(widget, json!({"apiVersion": format!("{group}/v2")}))));

    sets.delete(&crd);
    sets.gone(&crd);
    sets.delete(&second);
    let blocked = sets.blocked(&second, "ObserveFailed");
    // Listed, and yet not found: what an API server that is starting says of every CRD.
    sets.patch(&failing, json!({"spec": {"service": null}}));
    eventually("that is no absence either", || sets.blocked(&second, "ObserveFailed").contains("answers 404"));
    sets.delete(&failing);
    assert!(blocked.contains(&group), "{blocked}");
    assert_eq!(sets.confirmed(&second), "NotFound");
}

#[test]
fn a_create_that_a_crash_cut_short_is_waited_for_and_deleted_when_it_lands() {
    let sets = Sets::new();
    let provider = sets.start(&[]);
    let config = sets.config("late", json!({}));
    let set = sets.ready(sets.set(Sets::listing([&config])));
    let annotations = sets.get(&config)["metadata"]["annotations"].clone();
    sets.crash(provider);
    sets.delete(&config);
    let set_row = |field: &str, value: Value| {
        let mut rows = sets.get(&set)["status"]["atProvider"]["objects"].clone();
        rows[0][field] = value;
        sets.patch_status(&set, json!({"atProvider": {"objects": rows}}));
    };
    set_row("writing", true.into());
    sets.delete(&set);

    let provider = sets.start(&[]);
    eventually("it waits", || sets.deletion(&set)["lastMessage"].as_str().is_some_and(|it| it.contains("no answer")));
    sets.create(merged(config.clone(), json!({"metadata": {"annotations": annotations}})));
    sets.gone(&config);
    sets.crash(provider);
    set_row("settlesAt", "2020-01-01T00:00:00Z".into());
    let _provider = sets.start(&[]);
    assert_eq!(sets.confirmed(&set), "NotFound");
}

#[test]
fn a_retained_set_leaves_its_objects_unmarked_and_its_entries_for_good() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (config, shared) = (sets.config("made", json!({})), sets.create(sets.config("shared", json!({"names": ""}))));
    let entries = json!({"entries": [entry(&shared, "/data/names", json!({"line": "shop"}))]});
    let retained = sets.ready(sets.set(merged(Sets::listing([&config]), entries.clone())));
    let other = sets.ready(sets.set(entries));
    let stuck = sets.ready(sets.set(Sets::listing([&sets.config("stuck", json!({}))])));
    let retain = |set: &Value| {
        sets.annotate(set, names::DELETION_POLICY, Some("retain"));
        sets.delete(set);
        sets.gone(set);
    };

    retain(&retained);
    sets.tear_down(&other);
    assert_eq!(sets.get(&shared)["data"]["names"], "shop\n");
    assert!([&config, &shared].iter().all(|it| sets.exists(it) && sets.get(it)["metadata"]["annotations"].is_null()));

    sets.delete(&sets.account);
    retain(&stuck);
    assert!(sets.event(&stuck, "CannotDisown").contains("platform does not exist"));
}

#[test]
fn what_lies_in_the_sets_terminating_namespace_is_left_to_its_controller() {
    let sets = Sets::new();
    let provider = sets.start(&[]);
    let held = json!({"metadata": {"finalizers": ["example.com/slow"]}});
    let (near, far) = (resource("v1", "ConfigMap", None, "near", held), sets.config("far", json!({})));
    let set = sets.ready(sets.set(Sets::listing([&near, &far])));
    sets.delete(&resource("v1", "Namespace", None, &sets.namespace, json!({})));
    sets.gone(&set);
    assert!(!sets.exists(&far));
    assert!(provider.log().contains(&format!("terminating namespace: ConfigMap {}/near", sets.namespace)));
}

#[test]
fn a_namespace_never_takes_along_what_the_set_still_lists_or_retains() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let name = World::unique("made");
    let namespace = resource("v1", "Namespace", None, &name, json!({}));
    let config = resource("v1", "ConfigMap", Some(&name), "inside", json!({}));
    let set = sets.ready(sets.set(Sets::listing([&namespace, &config])));

    sets.edit(&set, Sets::listing([&config]));
    sets.fails_with(&set, "has left the spec, and would take objects[0] along");
    let between = sets.config("between", json!({}));
    let held = merged(between.clone(), json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    sets.edit(&set, Sets::listing([&namespace, &config, &held]));
    sets.ready(set.clone());
    let [namespace_item, held] = [&namespace, &held].map(|manifest| json!({ "manifest": manifest }));
    sets.edit(&set, json!({"objects": [namespace_item, held, {"manifest": config, "retain": true, "wave": 1}]}));
    sets.fails_with(&set, "is retained, but would go with Namespace");
    sets.edit(&set, json!({"objects": [namespace_item, held]}));
    sets.fails_with(&set, "was retained and has left the spec, but would go with objects[0]");

    // The retained object is off the ledger before the reconcile that comes to the namespace.
    sets.delete(&set);
    sets.blocked(&set, "StillPresent");
    sets.patch(&between, json!({"metadata": {"finalizers": null}}));
    sets.request_reconcile(&set);
    assert_eq!(sets.confirmed(&set), "NotFound");
    assert!(sets.exists(&config) && sets.get(&namespace)["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn a_crd_that_has_left_the_spec_stays_for_a_retained_object_and_its_sibling_goes() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (crd, widget) = widgets(&sets.elsewhere);
    let sibling = gadgets(&crd);
    let set = sets.ready(sets.set(Sets::listing([&crd, &sibling, &widget])));

    sets.edit(&set, Sets::listing([&widget]));
    sets.fails_with(&set, "has left the spec, and would take objects[0] along");
    sets.edit(&set, json!({"objects": [{"manifest": widget, "retain": true}]}));
    sets.tear_down(&set);
    assert!(sets.exists(&crd) && sets.exists(&widget) && !sets.exists(&sibling));
}

#[test]
fn a_refusal_in_a_namespace_that_is_gone_blocks_with_the_way_out() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    let _provider = sets.start(&[]);
    let rule = |verbs: Value| json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]);
    let binding = sets.allow(rule(json!(["get", "create", "patch", "delete"])));
    let set = sets.ready(sets.set(Sets::listing([&sets.config("made", json!({}))])));
    let namespace = resource("v1", "Namespace", None, &sets.elsewhere, json!({}));
    sets.delete(&binding);
    sets.delete(&namespace);
    sets.gone(&namespace);

    sets.delete(&set);
    let blocked = sets.blocked(&set, "Forbidden");
    assert!(blocked.contains(&format!("A RoleBinding cannot help in {}", sets.elsewhere)), "{blocked}");
    let [advice, refusal] = &findings(&sets, &set)[..] else { panic!("{}", sets.deletion(&set)) };
    assert!(advice.starts_with(&format!("Namespace {}: A RoleBinding cannot help", sets.elsewhere)), "{advice}");
    assert!(refusal.starts_with(&format!("ConfigMap {}/made: cannot read", sets.elsewhere)), "{refusal}");
    assert!(!offers_to_retain_rows(&sets, &set));
    sets.allow(rule(json!(["get"])));
    assert_eq!(sets.confirmed(&set), "NotFound");
}
