//! Deleting a watched namespace, and what becomes of the instance's rights in it.

use finale_apis::names;
use serde_json::{Value, json};

use crate::support::install::{Instance, RBAC, new_namespace};
use crate::support::{JOURNALLED, NAMESPACED_API, Sets, World, eventually, everything, merged, resource};

fn namespace(name: &str) -> Value {
    resource("v1", "Namespace", None, name, json!({}))
}

/// An instance in a namespace of its own, which watches that of the world.
fn watching<'a>(world: &'a World, flags: &[&str]) -> (Instance<'a>, Value) {
    let instance = Instance::new(world, &World::unique("finale"));
    instance.install(&[&["--watch-namespace", &world.namespace], flags].concat()).succeeded();
    let name = format!("finale:{}:watched", instance.namespace);
    (instance, resource(RBAC, "RoleBinding", Some(&world.namespace), &name, json!({})))
}

fn applied(world: &World) -> Value {
    world.ready(world.create(world.namespaced_manifest(JOURNALLED, json!({}))))
}

fn is_held(world: &World, binding: &Value) -> bool {
    world.get(binding)["metadata"]["finalizers"].is_array()
}

/// Installs for the terminating namespace, and does as the answer says.
fn finish_from_outside(world: &World, instance: &Instance) {
    let said = instance.install(&["--watch-namespace", &world.namespace]).failed(1, "is being deleted").stderr;
    let made = world.kubectl(&said.split_once("kubectl ").unwrap().1.split_whitespace().collect::<Vec<_>>());
    let _provider = instance.start();
    world.gone(&namespace(&world.namespace));
    assert!(!world.has("thing"));
    world.kubectl(&["delete", made.split_once(' ').unwrap().0]);
}

#[test]
fn its_runs_sets_and_configs_are_torn_down_and_then_it_goes_by_itself() {
    let sets = Sets::without_rights(World::new());
    sets.allow(everything());
    let (instance, _) = watching(&sets, &["--dependent-sets"]);
    let _provider = instance.start();
    sets.create(resource(NAMESPACED_API, "ProviderConfig", Some(&sets.namespace), "own", json!({"spec": {}})));
    let using = json!({"spec": {"providerConfigRef": {"kind": "ProviderConfig", "name": "own"}}});
    sets.ready(sets.create(merged(sets.namespaced_manifest(JOURNALLED, json!({})), using)));
    let outside = sets.config("outside", json!({}));
    let inside = resource("v1", "ConfigMap", Some(&sets.namespace), "inside", json!({}));
    sets.ready(sets.set(Sets::listing([&outside, &inside])));

    sets.delete(&namespace(&sets.namespace));
    sets.gone(&namespace(&sets.namespace));
    assert!(!sets.has("thing") && !sets.exists(&outside));
}

#[test]
fn while_it_terminates_the_instance_can_be_upgraded_and_restarted_but_not_uninstalled() {
    let world = World::new();
    let (instance, binding) = watching(&world, &[]);
    let mut provider = instance.start();
    let run = applied(&world);
    assert!(provider.terminate().success());
    world.delete(&namespace(&world.namespace));
    eventually("the binding is deleted", || world.is_terminating(&binding));

    instance.uninstall(&[]).failed(1, run["metadata"]["name"].as_str().unwrap());
    instance.install(&["--watch-namespace", &world.namespace, "--standbys", "1"]).succeeded();
    world.write("fail-absent", "");
    let _provider = instance.start();
    world.blocked(&run, "TeardownFailed");
    world.annotate(&run, names::DELETION_POLICY, Some("retain"));
    world.gone(&namespace(&world.namespace));
    assert!(world.has("thing"));
}

#[test]
fn a_forced_uninstall_takes_the_finalizer_off_and_a_new_install_says_how_to_get_back_in() {
    let world = World::new();
    let (instance, binding) = watching(&world, &[]);
    let mut provider = instance.start();
    applied(&world);
    assert!(provider.terminate().success());
    world.delete(&namespace(&world.namespace));
    eventually("the binding is deleted", || world.is_terminating(&binding));
    instance.uninstall(&["--force"]).succeeded();
    assert_eq!(instance.parts(), [""; 0]);

    finish_from_outside(&world, &instance);
}

#[test]
fn a_binding_that_is_pruned_or_revoked_does_not_linger() {
    let world = World::new();
    let (instance, binding) = watching(&world, &[]);
    let install = || instance.install(&["--watch-namespace", &world.namespace]).succeeded();
    let mut provider = instance.start();
    let run = applied(&world);
    assert!(is_held(&world, &binding) && !install().contains("updated"));
    world.delete(&run);
    eventually("the last object takes the finalizer along", || !is_held(&world, &binding));

    applied(&world);
    assert!(is_held(&world, &binding));
    world.delete(&binding);
    world.gone(&binding);
    install();
    eventually("the new binding is held", || is_held(&world, &binding));

    assert!(provider.terminate().success());
    world.delete(&binding);
    install();
    assert!(world.exists(&binding) && !world.is_terminating(&binding));
}

#[test]
fn a_new_binding_is_held_though_its_rights_come_later() {
    let world = World::new();
    let (instance, binding) = watching(&world, &[]);
    let provider = instance.start();
    applied(&world);
    eventually("the binding is held", || is_held(&world, &binding));
    let role = resource(RBAC, "ClusterRole", None, binding["metadata"]["name"].as_str().unwrap(), json!({}));
    let [new_binding, new_role] = [&binding, &role].map(|part| {
        let server_set = json!({"uid": null, "resourceVersion": null, "finalizers": null});
        let copy = merged(world.get(part), json!({ "metadata": server_set }));
        world.delete(part);
        world.gone(part);
        copy
    });

    world.create(new_binding);
    // The authorizer, which lags, may still know the old role.
    eventually("it has tried", || provider.log().contains("cannot update RoleBinding") || is_held(&world, &binding));
    world.create(new_role);
    eventually("the new binding is held", || is_held(&world, &binding));
}

#[test]
fn an_upgrade_replaces_the_role_of_version_1_and_a_new_scope_takes_the_held_binding_away() {
    let world = World::new();
    let instance = Instance::new(&world, &World::unique("finale"));
    let name = format!("finale:{}", instance.namespace);
    let labelled = json!({"metadata": {"labels": {"app.kubernetes.io/instance": instance.namespace}}});
    let old = [("Role", json!({})), ("RoleBinding", json!({"roleRef": {"kind": "Role", "name": name}}))].map(
        |(kind, body)| {
            world.create(resource(RBAC, kind, Some(&world.namespace), &name, merged(labelled.clone(), body)))
        },
    );
    instance.install(&["--watch-namespace", &world.namespace]).succeeded();
    assert!(!old.iter().any(|part| world.exists(part)));

    let _provider = instance.start();
    applied(&world);
    instance.install(&["--watch-namespace", &new_namespace(&world), "--force"]).succeeded();
    assert!(world.list(RBAC, "RoleBinding", Some(&world.namespace), &Default::default()).is_empty());
}

#[test]
fn an_instance_that_lives_in_it_goes_with_it_and_another_can_finish_its_work() {
    let world = World::new();
    let instance = Instance::new(&world, &world.namespace);
    let said = instance.install(&["--watch-namespace", &world.namespace]).succeeded();
    assert!(said.contains("delete its managed objects before"), "{said}");
    let mut provider = instance.start();
    applied(&world);
    assert!(provider.terminate().success());
    world.delete(&namespace(&world.namespace));
    eventually("only its cluster roles are left", || instance.parts().iter().all(|part| part.starts_with("Cluster")));

    finish_from_outside(&world, &Instance::new(&world, &World::unique("finale")));
}
