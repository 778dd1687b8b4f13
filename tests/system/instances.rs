//! Installed instances side by side. Their runs have a tenant's ProviderConfig, and so are confined.

use serde_json::{Value, json};

use crate::support::install::{Instance, assert_never_refused};
use crate::support::{JOURNALLED, NAMESPACED_API, World, eventually, merged, resource, throughout};

const PUBLISH: &str = "    - set_stats: {data: {finale_connection_details: {text: '{{ text }}'}}}\n";

/// A run that needs every right: credentials, a var file, a reference and a connection Secret.
struct Demanding {
    run: Value,
    config: Value,
    target: Value,
    connection: Value,
}

impl Demanding {
    fn create(world: &World, namespace: &str) -> Self {
        let here = |api, kind, name, body| resource(api, kind, Some(namespace), name, body);
        world.create(here("v1", "Secret", "inputs", json!({"stringData": {"vars": "unused: some-value"}})));
        let target = world.create(here("v1", "ConfigMap", "target", json!({"data": {"text": "one"}})));
        let key = json!({"name": "inputs", "key": "vars"});
        let credentials = json!({"spec": {"credentials": [{"filename": "key", "source": "Secret", "secretRef": key}]}});
        let config = world.create(here(NAMESPACED_API, "ProviderConfig", "own", credentials));
        let inputs = json!({"vars": {"label": namespace}, "varFiles": [{"source": "SecretKey", "secretKeyRef": key}]});
        let more = json!({"metadata": {"namespace": namespace}, "spec": {
            "providerConfigRef": {"kind": "ProviderConfig", "name": "own"},
            "references": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "target", "fieldPath": "data.text", "as": "text"}],
            "writeConnectionSecretToRef": {"name": "connection"},
        }});
        let run = world.create(merged(world.namespaced_manifest(&format!("{JOURNALLED}{PUBLISH}"), inputs), more));
        Self { run, config, target, connection: here("v1", "Secret", "connection", json!({})) }
    }

    fn update(&self, world: &World) {
        let before = world.get(&self.connection)["data"].clone();
        assert!(before["text"].is_string());
        world.patch(&self.target, json!({"data": {"text": "two"}}));
        eventually("the new value is published", || world.get(&self.connection)["data"] != before);
        world.patch(&self.run, json!({"spec": {"writeConnectionSecretToRef": {"name": "moved"}}}));
        world.gone(&self.connection);
    }

    fn delete(&self, world: &World) {
        eventually("the user is counted", || world.get(&self.config)["status"]["users"] == 1);
        world.delete(&self.config);
        world.delete(&self.run);
        assert_eq!(world.confirmed(&self.run), "Removed");
        world.gone(&self.config);
    }
}

fn records(instance: &Instance) -> Vec<String> {
    let secrets = instance.world.list("v1", "Secret", Some(&instance.namespace), &Default::default());
    secrets
        .iter()
        .filter_map(|secret| Some(secret["metadata"]["name"].as_str()?.strip_prefix("finale-")?.into()))
        .collect()
}

#[test]
fn two_instances_with_one_prefix_each_serve_only_their_own_namespace() {
    let world = World::new();
    let (short, long) =
        (Instance::new(&world, &world.namespace), Instance::new(&world, &format!("{}-1", world.namespace)));
    for instance in [&short, &long] {
        instance.install(&["--watch-namespace", &instance.namespace, "--namespace-policy"]).succeeded();
    }
    let (first, second) = (Demanding::create(&world, &short.namespace), Demanding::create(&world, &long.namespace));
    let unserved = world.run(JOURNALLED, json!({}));

    let first_provider = short.start();
    world.ready(first.run.clone());
    for untouched in [&second.run, &second.config] {
        assert_eq!(&world.get(untouched), untouched);
    }
    let second_provider = long.start();
    world.ready(second.run.clone());
    for (instance, own) in [(&short, &first), (&long, &second)] {
        assert_eq!(json!(records(instance)), json!([own.run["metadata"]["uid"]]));
    }

    first.update(&world);
    first.delete(&world);
    assert_never_refused(first_provider);
    assert!(records(&short).is_empty() && !world.has(&short.namespace));
    short.uninstall(&[]).succeeded();

    assert!(world.has(&long.namespace));
    second.delete(&world);
    assert_never_refused(second_provider);
    assert_eq!(world.get(&unserved), unserved);
}

#[test]
fn the_memory_request_covers_as_many_runs_as_it_makes_at_once() {
    let world = World::new();
    let instance = Instance::new(&world, &World::unique("finale"));
    instance.install(&[]).succeeded();
    let provider = instance.start();
    world.write("hold-present", "");
    // The tenth slot is kept for deletions.
    (0..9).for_each(|_| drop(world.run(JOURNALLED, json!({}))));
    eventually("all are under way", || world.runs("present") == 9);

    // Forks share most of their pages, which this counts once. Those of files can be reclaimed.
    let kilobytes = |id: u32| {
        let totals = std::fs::read_to_string(format!("/proc/{id}/smaps_rollup")).ok()?;
        totals.lines().find_map(|line| line.strip_prefix("Pss_Anon:")?.split_whitespace().next()?.parse::<u64>().ok())
    };
    let request = instance.deployment()["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"].take();
    let request: u64 = request["memory"].as_str().unwrap().strip_suffix("Mi").unwrap().parse().unwrap();
    throughout(3, "it is within its request", || {
        let ids = provider.descendants().into_iter().map(|process| process.id).chain([provider.id()]);
        let taken = ids.filter_map(kilobytes).sum::<u64>() / 1024;
        println!("{taken} MiB");
        (1..request).contains(&taken)
    });
}
