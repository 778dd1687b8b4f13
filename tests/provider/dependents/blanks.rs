//! Fields that a manifest leaves empty, and a controller fills in.

use serde_json::{Value, json};

use super::{labelled, reconcile, widgets};
use crate::support::{Sets, World, eventually, merged, resource};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Sets one field, as a controller or as a person.
fn write_as(sets: &Sets, manager: &str, object: &Value, path: &str, value: &Value) {
    let patch = serde_json::from_value(json!([{"op": "add", "path": path, "value": value}])).unwrap();
    let (api, name) = (sets.api(object), object["metadata"]["name"].as_str().unwrap());
    let (params, patch) = (kube::api::PatchParams::apply(manager), kube::api::Patch::<()>::Json(patch));
    sets.runtime.block_on(api.patch(name, &params, &patch)).unwrap();
}

#[test]
fn the_rules_of_an_aggregated_role_are_the_controllers() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (name, rules) = (World::unique("role"), json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]));
    let labels = json!({"part-of": name});
    let part = json!({"metadata": {"labels": labels}, "rules": rules});
    let part = resource(RBAC, "ClusterRole", None, &format!("{name}-part"), part);
    let whole = json!({"rules": [], "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": labels}]}});
    let whole = resource(RBAC, "ClusterRole", None, &name, whole);
    let set = sets.ready(sets.set(Sets::listing([&part, &whole])));
    let filled = eventually("it is aggregated", || Some(sets.get(&whole)).filter(|live| live["rules"] == rules));
    reconcile(&sets, &set);
    assert_eq!(sets.get(&whole), filled);

    let writes = || sets.provider_requests().iter().filter(|it| it["verb"] == "patch").count();
    let before = writes();
    reconcile(&sets, &set);
    assert_eq!(writes(), before);
    sets.tear_down(&set);
}

#[test]
fn what_a_controller_fills_in_outlasts_polls_and_edits() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    // Without rules, it is never called.
    let hook = |name| {
        let client = json!({"url": "https://127.0.0.1:1", "caBundle": ""});
        json!({"name": name, "clientConfig": client, "sideEffects": "None", "admissionReviewVersions": ["v1"]})
    };
    let (kind, hooks) =
        ("ValidatingWebhookConfiguration", json!({"webhooks": [hook("a.example.com"), hook("b.example.com")]}));
    let hooks = resource("admissionregistration.k8s.io/v1", kind, None, &World::unique("hooks"), hooks);
    let secret = resource("v1", "Secret", Some(&sets.elsewhere), "tls", json!({"stringData": {"tls.crt": ""}}));
    let set = sets.ready(sets.set(Sets::listing([&hooks, &secret])));
    let places = [(&hooks, "/webhooks/1/clientConfig/caBundle"), (&secret, "/data/tls.crt")];
    let filled = json!("Y2VydA==");
    places.iter().for_each(|(object, path)| write_as(&sets, "injector", object, path, &filled));
    let are_filled = || places.iter().all(|(object, path)| sets.get(object).pointer(path) == Some(&filled));

    reconcile(&sets, &set);
    assert!(are_filled());
    sets.edit(&set, Sets::listing([&labelled(&hooks), &labelled(&secret)]));
    let set = sets.ready(set);
    assert!(are_filled() && sets.get(&hooks)["metadata"]["labels"]["edited"] == "yes");
    sets.tear_down(&set);
}

#[test]
fn an_atomic_list_keeps_what_is_filled_in_and_the_rest_of_it_is_still_repaired() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let (crd, widget) = widgets(&sets.elsewhere);
    let widget = merged(widget, json!({"spec": {"peers": [{"url": "ours", "token": ""}]}}));
    let set = sets.ready(sets.set(Sets::listing([&crd, &widget])));
    write_as(&sets, "injector", &widget, "/spec/peers/0/token", &json!("filled"));
    reconcile(&sets, &set);
    assert_eq!(sets.get(&widget)["spec"]["peers"], json!([{"url": "ours", "token": "filled"}]));
    write_as(&sets, "stranger", &widget, "/spec/peers/0/url", &json!("theirs"));
    reconcile(&sets, &set);
    assert_eq!(sets.get(&widget)["spec"]["peers"][0]["url"], "ours");
}

#[test]
fn a_blank_is_restored_after_kubectl_in_a_network_policy_and_by_an_edit() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let role = resource(RBAC, "Role", Some(&sets.elsewhere), "none", json!({"rules": []}));
    let closed = json!({"spec": {"podSelector": {}, "ingress": []}});
    let closed = resource("networking.k8s.io/v1", "NetworkPolicy", Some(&sets.elsewhere), "closed", closed);
    let [full, emptied] = ["1", ""].map(|value| sets.config("emptied", json!({ "a": value })));
    let set = sets.ready(sets.set(Sets::listing([&role, &closed, &full])));
    let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]);
    write_as(&sets, "kubectl-edit", &role, "/rules", &rules);
    write_as(&sets, "script", &closed, "/spec/ingress", &json!([{}]));

    sets.edit(&set, Sets::listing([&role, &closed, &emptied]));
    sets.ready(set);
    assert_eq!((&sets.get(&role)["rules"], &sets.get(&closed)["spec"]["ingress"]), (&Value::Null, &Value::Null));
    assert_eq!(sets.get(&emptied)["data"], emptied["data"]);
}

#[test]
fn rights_and_selectors_are_repaired_whoever_has_filled_them_in() {
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    let here = Some(sets.elsewhere.as_str());
    let binding = |name, subjects| {
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"});
        resource(RBAC, "RoleBinding", here, name, json!({"roleRef": role, "subjects": subjects}))
    };
    let nobody = binding("nobody", json!([]));
    let app = binding("app", json!([{"kind": "ServiceAccount", "name": "app", "apiGroup": ""}]));
    let budget = json!({"metadata": {"annotations": {"blank": ""}}, "spec": {"maxUnavailable": 1, "selector": {}}});
    let budget = resource("policy/v1", "PodDisruptionBudget", here, "all", budget);
    let set = sets.ready(sets.set(Sets::listing([&nobody, &app, &budget])));
    for (object, path, value) in [
        (&nobody, "/subjects", json!([{"kind": "User", "name": "bob"}])),
        (&app, "/subjects/0/namespace", json!("other")),
        (&budget, "/spec/selector", json!({"matchLabels": {"a": "b"}})),
    ] {
        let before = sets.get(object).pointer(path).cloned();
        write_as(&sets, "k9s", object, path, &value);
        reconcile(&sets, &set);
        assert_eq!(sets.get(object).pointer(path).cloned(), before, "{path}");
    }
}
