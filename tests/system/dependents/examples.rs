//! `examples/dependents`, and the package's optional files.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Sets, World};

struct Example(Vec<Value>);

impl Example {
    fn read(file: &str) -> Self {
        let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
        Self(serde_saphyr::from_multiple(&text).unwrap())
    }

    /// Applies it as a user would, and waits until its sets are Ready.
    fn run(sets: &Sets, name: &str) -> Self {
        sets.equip_provider();
        let file = format!("{}/examples/dependents/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
        let applied: Value = serde_json::from_str(&sets.kubectl(&["apply", "-f", &file, "-o", "json"])).unwrap();
        let objects = applied["items"].as_array().unwrap().clone();
        objects.iter().filter(|object| object["kind"] == "DependentSet").for_each(|set| drop(sets.ready(set.clone())));
        Self(objects)
    }

    fn object(&self, kind: &str, name: &str) -> &Value {
        self.0.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name).unwrap()
    }

    fn dependents(&self, set: &str) -> impl Iterator<Item = &Value> {
        let objects = &self.object("DependentSet", set)["spec"]["forProvider"]["objects"];
        objects.as_array().unwrap().iter().map(|object| &object["manifest"])
    }
}

#[test]
fn a_tenant_goes_whole_without_the_garbage_collector() {
    let mut world = World::new();
    world.switch_off_collector();
    let sets = Sets::without_rights(world);
    let _provider = sets.start(&[]);
    let example = Example::run(&sets, "tenant");
    let (ingress, names) = (example.object("Ingress", "tenants"), example.object("ConfigMap", "tenants"));
    assert!(example.dependents("shop").all(|object| sets.exists(object)));
    assert_eq!(sets.get(ingress)["spec"]["rules"][1]["host"], "shop.example.com");
    assert_eq!(sets.get(names)["data"]["names"], "workshop\nshop-1\nshop\n");

    // Nothing ends a foreground deletion here, until the set can see for itself that there are no dependents.
    let set = example.object("DependentSet", "shop");
    sets.delete(set);
    assert!(sets.blocked(set, "StillPresent").contains("If the account may list them all"));
    let account = json!({"kind": "ServiceAccount", "namespace": "platform", "name": "tenants"});
    sets.grant(Some(account), json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]));
    sets.request_reconcile(set);
    assert_eq!(sets.confirmed(set), "NotFound");
    assert!(!example.dependents("shop").any(|object| sets.exists(object)));
    assert_eq!((&sets.get(ingress)["spec"], &sets.get(names)["data"]), (&ingress["spec"], &names["data"]));
}

#[test]
fn each_primary_takes_its_own_dependents_and_the_last_takes_the_shared_line() {
    let sets = Sets::without_rights(World::new());
    let _provider = sets.start(&[]);
    let example = Example::run(&sets, "primaries");
    for (primary, scraped) in [("blog", "gateway\nsites\n"), ("docs", "gateway\n")] {
        let route = example.dependents(primary).next().unwrap();
        assert_eq!(sets.get(route)["metadata"]["annotations"]["web.example.com/primary-name"], primary);
        sets.delete(example.object("Service", primary));
        assert_eq!(sets.confirmed(example.object("DependentSet", primary)), "NotFound");
        assert!(!sets.exists(route));
        assert_eq!(sets.get(example.object("ConfigMap", "scrape"))["data"]["namespaces"], scraped);
    }
}

#[test]
fn deleting_the_instance_test_takes_its_legacy_rbac_and_none_of_test_1() {
    let sets = Sets::without_rights(World::new());
    let _provider = sets.start(&[]);
    let example = Example::run(&sets, "instances");
    let legacy = example.object("ClusterRole", "test-manager");
    assert_eq!(sets.get(legacy)["metadata"]["uid"], legacy["metadata"]["uid"]);

    sets.tear_down(example.object("DependentSet", "test"));
    assert!(!example.dependents("test").any(|object| sets.exists(object)));
    assert!(example.dependents("test-1").all(|object| sets.exists(object)));
}

#[test]
fn the_package_binds_the_account_that_its_runtime_config_names() {
    let (rbac, config) = (Example::read("package/rbac.yaml"), Example::read("package/runtime-config.yaml"));
    let name = &config.0[0]["spec"]["serviceAccountTemplate"]["metadata"]["name"];
    let subjects = json!([{"kind": "ServiceAccount", "namespace": "crossplane-system", "name": name}]);
    assert_eq!(rbac.object("ClusterRoleBinding", "finale-dependents")["subjects"], subjects);
}
