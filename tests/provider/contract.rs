//! Crossplane's contract for a managed resource.

use base64::prelude::{BASE64_STANDARD, Engine};
use finale_apis::ansible::RUN_POLICY;
use finale_apis::names::{EXTERNAL_NAME, POLL_INTERVAL, READY, RECONCILE_REQUESTED_AT, SYNCED};
use serde_json::{Value, json};

use crate::support::inputs::{local_play, using};
use crate::support::{
    Backend, CLUSTER_API, JOURNALLED, NAMESPACED_API, Thing, World, eventually, merged, resource, throughout,
};

/// `managementPolicies`, from their initials.
fn policies(initials: &str) -> Value {
    let actions = ["*", "Observe", "Create", "Update", "Delete", "LateInitialize"];
    let actions: Vec<_> = actions.into_iter().filter(|action| initials.contains(&action[..1])).collect();
    json!({ "managementPolicies": actions })
}

#[test]
fn each_supported_set_of_policies_makes_the_calls_that_it_allows_and_no_others() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    for set in ["*", "OCUDL", "OCUD", "OCDL", "OCD", "OD", "OCUL", "OCU", "OCL", "OC", "OUL", "OU", "OL", "O"] {
        let name = set.to_lowercase().replace('*', "all");
        let allows = |initial: char| set == "*" || set.contains(initial);
        let thing = world.create(Thing::manifest(&name, policies(set)));
        if !allows('C') {
            world.fails_with(&thing, "does not exist, and spec.managementPolicies lacks Create");
            backend.state().things.insert(name.clone(), Default::default());
            world.request_reconcile(&thing);
        }
        let thing = world.ready(thing);
        // Orphan counts only with "*".
        world.patch(&thing, json!({"spec": {"forProvider": {"a": "b"}, "deletionPolicy": "Orphan"}}));
        world.until(&thing, SYNCED, "ReconcileSuccess");
        world.delete(&thing);
        world.gone(&thing);

        let calls = [(allows('C'), "create"), (allows('U'), "update"), (set.contains('D'), "delete")];
        let expected: Vec<_> = calls.iter().filter(|call| call.0).map(|(_, verb)| format!("{verb} {name}")).collect();
        assert_eq!(std::mem::take(&mut backend.state().calls), expected, "{set}");
    }
}

#[test]
fn no_policies_pause_an_object_and_an_unsupported_set_holds_it() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = world.ready(world.create(Thing::manifest("a", json!({}))));
    world.patch(&thing, json!({"spec": policies("")}));
    world.until(&thing, SYNCED, "ReconcilePaused");
    for set in ["OUD", "ODL", "*O", "CUD"] {
        world.patch(&thing, json!({"spec": merged(policies(set), json!({"forProvider": {"set": set}}))}));
        world.fails_with(&thing, "not a supported set");
    }
    world.delete(&thing);
    world.blocked(&thing, "InvalidPolicy");
    assert_eq!(backend.calls(), ["create a"]);
}

/// A run of [`JOURNALLED`] with a set of policies.
fn limited_run(world: &World, set: &str) -> Value {
    world.create(merged(world.manifest(JOURNALLED, json!({})), json!({"spec": policies(set)})))
}

#[test]
fn observe_alone_only_checks_and_with_delete_it_tears_down_what_it_adopted() {
    let world = World::new();
    let _provider = world.start(&[]);
    let reader = limited_run(&world, "O");
    assert!(world.until(&reader, READY, "Unavailable").contains("Write the file"));
    world.write("thing", "hello");
    world.delete(&world.ready(reader.clone()));
    world.gone(&reader);
    assert!(world.has("thing"));

    let adopter = world.ready(limited_run(&world, "OD"));
    world.delete(&adopter);
    assert_eq!(world.confirmed(&adopter), "Removed");
    assert_eq!(world.journal(), ["absent thing"]);
}

#[test]
fn without_update_an_edit_is_not_applied_and_without_create_only_what_exists_is() {
    let world = World::new();
    let _provider = world.start(&[]);
    for (set, text) in [("OC", "hello"), ("OU", "new")] {
        let run = world.ready(limited_run(&world, set));
        world.edit(&run, json!({"vars": {"text": "new"}}));
        world.delete(&world.ready(run.clone()));
        world.gone(&run);
        assert_eq!(world.read("thing"), text, "{set}");
    }
    assert_eq!(world.journal(), ["present thing"; 2]);
}

#[test]
fn check_when_observe_repairs_drift_at_the_objects_own_interval_and_applies_nothing_else() {
    let world = World::new();
    let provider = world.start(&["--poll", "1h"]);
    let annotations = json!({"metadata": {"annotations": {RUN_POLICY: "CheckWhenObserve", POLL_INTERVAL: "1s"}}});
    let run = world.ready(world.create(merged(world.manifest(JOURNALLED, json!({})), annotations)));
    eventually("a check has run", || provider.artifacts(&run).len() >= 2);
    world.write("thing", "drifted");
    eventually("the drift is repaired", || world.read("thing") == "hello");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["present thing", "present thing", "absent thing"]);
}

#[test]
fn a_request_observes_at_once_and_forces_no_update_and_a_malformed_interval_is_ignored() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let interval = json!({"metadata": {"annotations": {POLL_INTERVAL: "often"}}});
    let thing = world.ready(world.create(merged(Thing::manifest("a", json!({})), interval)));
    assert_eq!(world.get(&thing)["metadata"]["annotations"][EXTERNAL_NAME], "a");
    let observations = backend.state().observations;
    throughout(2, "it is idle", || backend.state().observations == observations);

    world.annotate(&thing, RECONCILE_REQUESTED_AT, Some("now"));
    eventually("the request is handled", || world.get(&thing)["status"]["lastHandledReconcileAt"] == "now");
    world.event(&thing, "ReconcileRequestHandled");
    assert_eq!(backend.state().observations, observations + 1);
    assert_eq!(backend.calls(), ["create a"]);
}

#[test]
fn outputs_and_connection_details_are_published_and_outlast_a_restart() {
    let world = World::new();
    let provider = world.start(&[]);
    let data = json!({
        "finale_outputs": {"id": "{{ ansible_provider_meta.managed_resource.external_name }}", "ports": [80, 443]},
        "finale_connection_details": {"password": "hunter2", "port": 5432},
    });
    let playbook = local_play(&[&format!("set_stats: {}", json!({ "data": data }))]);
    let secret = world.secret(json!({"password": "a stranger's"}));
    let fields = json!({
        "metadata": {"annotations": {EXTERNAL_NAME: "{{ 6 * 7 }}"}},
        "spec": {"writeConnectionSecretToRef": {"name": secret["metadata"]["name"]}},
    });
    let run = world.create(merged(world.namespaced_manifest(&playbook, json!({})), fields));
    world.fails_with(&run, "belongs to someone else");
    assert_eq!(world.get(&secret), secret);

    world.crash(provider);
    world.delete(&secret);
    let provider = world.start(&[]);
    assert_eq!(world.outputs(&run), json!({"id": "{{ 6 * 7 }}", "ports": [80, 443]}));
    let written = world.get(&secret);
    let encoded = |text: &str| BASE64_STANDARD.encode(text);
    assert_eq!(written["data"], json!({"password": encoded("hunter2"), "port": encoded("5432")}));
    assert_eq!(written["type"], "connection.crossplane.io/v1alpha1");
    assert!(provider.artifacts(&run).is_empty());
    world.delete(&run);
    world.gone(&secret);
}

#[test]
fn a_deleted_configuration_of_any_kind_stays_until_its_last_user_has_left() {
    let world = World::new();
    let _provider = world.start(&[]);
    let home = Some(world.namespace.as_str());
    let kinds = [
        (CLUSTER_API, "ProviderConfig", None),
        (NAMESPACED_API, "ProviderConfig", home),
        (NAMESPACED_API, "ClusterProviderConfig", None),
    ];
    // All have one name, so that a usage which is counted for the wrong one shows.
    let config = |(api, kind, namespace)| world.create(resource(api, kind, namespace, "shared", json!({"spec": {}})));
    let unused = config((NAMESPACED_API, "ProviderConfig", Some("default")));
    let configs = kinds.map(config);
    let users = configs.each_ref().map(|config| {
        // With blank content nothing runs, and the configuration is in use all the same.
        let manifest = if config["apiVersion"] == CLUSTER_API { World::manifest } else { World::namespaced_manifest };
        [(); 2].map(|()| world.create(using(config, manifest(&world, " ", json!({})))))
    });
    for config in &configs {
        eventually("both users are counted", || world.get(config)["status"]["users"] == 2);
        world.delete(config);
        world.event(config, "UsageAccounting");
    }
    assert_eq!(world.get(&unused)["metadata"]["finalizers"], json!(["in-use.crossplane.io"]));
    world.delete(&unused);
    world.gone(&unused);

    for (config, [first, second]) in configs.iter().zip(&users) {
        let (api, metadata) = (first["apiVersion"].as_str().unwrap(), &first["metadata"]);
        let (namespace, uid) = (metadata["namespace"].as_str(), metadata["uid"].as_str().unwrap());
        let usage = world.get(&resource(api, "ProviderConfigUsage", namespace, uid, json!({})));
        assert_eq!(usage["metadata"]["labels"]["crossplane.io/provider-config"], "shared");
        assert_eq!(usage["resourceRef"]["name"], metadata["name"]);
        world.delete(first);
        eventually("one user is left", || world.get(config)["status"]["users"] == 1);
        assert_eq!(world.get(config)["status"]["conditions"][0]["reason"], "InUse");
        world.patch(second, json!({"spec": {"providerConfigRef": {"name": "default"}}}));
        world.gone(config);
    }
}

#[test]
fn a_configuration_stays_for_the_teardown_of_a_user_whose_usage_has_gone_first() {
    let world = World::new();
    let provider = world.start(&[]);
    let [(config, run), (other_config, stripped)] = ["run", "stripped"].map(|label| {
        let config = world.config(json!({}));
        let run = world.create(using(&config, world.manifest(JOURNALLED, json!({"vars": {"label": label}}))));
        eventually("its user is counted", || world.get(&config)["status"]["users"] == 1);
        (config, world.ready(run))
    });
    world.write("hold-absent", "");
    for user in [&run, &stripped] {
        world.delete_with(user, &kube::api::DeleteParams::foreground());
        let uid = user["metadata"]["uid"].as_str().unwrap();
        world.gone(&resource(CLUSTER_API, "ProviderConfigUsage", None, uid, json!({})));
    }
    // The next process has never seen the usages.
    world.crash(provider);
    let _provider = world.start(&[]);
    for (config, user) in [(&config, &run), (&other_config, &stripped)] {
        world.delete(config);
        assert!(world.event(config, "UsageAccounting").contains(user["metadata"]["name"].as_str().unwrap()));
        eventually("its user is counted", || world.get(config)["status"]["users"] == 1);
    }

    world.patch(&stripped, json!({"metadata": {"finalizers": null}}));
    world.gone(&other_config);
    assert!(world.exists(&config));
    world.remove("hold-absent");
    assert_eq!(world.confirmed(&run), "Removed");
    world.gone(&config);
}

#[test]
fn a_configuration_stays_for_a_user_that_is_deleted_only_after_it_and_the_usage() {
    let world = World::new();
    let _provider = world.start(&[]);
    let config = world.config(json!({}));
    let run = world.ready(world.create(using(&config, world.manifest(JOURNALLED, json!({})))));
    // So that it does not write its usage again.
    world.annotate(&run, finale_apis::names::PAUSED, Some("true"));
    world.until(&run, "Synced", "ReconcilePaused");
    let usage = resource(CLUSTER_API, "ProviderConfigUsage", None, run["metadata"]["uid"].as_str().unwrap(), json!({}));
    world.delete(&usage);
    eventually("no usage is counted", || world.get(&config)["status"]["users"].is_null());
    world.delete(&config);
    assert!(world.event(&config, "UsageAccounting").contains(run["metadata"]["name"].as_str().unwrap()));

    world.delete(&run);
    world.annotate(&run, finale_apis::names::PAUSED, None);
    assert_eq!(world.confirmed(&run), "Removed");
    world.gone(&config);
}
