//! What a process that is used twice could freeze, or carry from one run to the next. The cases are in `hazards.yml`.

use std::collections::BTreeMap;

use finale_apis::names::SYNCED;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Extent, Sampled, Target, starts};
use crate::support::inputs::using;
use crate::support::{Repository, World, eventually, merged, write_files};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    /// Files outside any repository, at `SHARED`.
    shared: BTreeMap<String, String>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    environment: BTreeMap<String, String>,
    /// Beside the playbook.
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    tasks: Vec<Value>,
    look: Value,
    see: Value,
    #[serde(default)]
    is_cold: bool,
    #[serde(default)]
    sample: Sampled,
}

#[test]
fn hazards_come_out_as_in_a_cold_run_here() {
    compare(Target::here, Extent::Sample);
}

#[test]
fn hazards_come_out_as_in_a_cold_run_over_ssh() {
    compare(Target::over_ssh, Extent::Sample);
}

#[test]
#[ignore = "the whole sweep: see docs/contributing/tests.md"]
fn each_hazard_comes_out_as_in_a_cold_run_here() {
    compare(Target::here, Extent::Sweep);
}

#[test]
#[ignore = "the whole sweep: see docs/contributing/tests.md"]
fn each_hazard_comes_out_as_in_a_cold_run_over_ssh() {
    compare(Target::over_ssh, Extent::Sweep);
}

fn compare(target: fn(&World) -> Target, extent: Extent) {
    let world = World::new();
    let (target, folder) = (target(&world), world.scratch("shared"));
    let text = include_str!("hazards.yml").replace("SHARED", folder.to_str().unwrap());
    let Cases { shared, cases } = serde_saphyr::from_str(&text).unwrap();
    write_files(&folder, &pairs(&shared));
    let manifests: Vec<_> = cases.iter().map(|case| manifest(&world, &target, case)).collect();

    // One after the other, since a hazard is what an earlier run leaves to a later one.
    target.both_ways(&world, |provider, is_warm| {
        let observe = |(case, manifest): (&Case, &Value)| {
            let (before, run) = (starts(provider, "warm"), world.create(manifest.clone()));
            let synced = eventually(&case.name, || Some(world.condition(&run, SYNCED)).filter(Value::is_object));
            let status = world.get(&run)["status"]["atProvider"].take();
            assert_eq!(status["outputs"]["seen"], case.see, "{}: {}", case.name, synced["message"]);
            assert_eq!(starts(provider, "warm") > before, is_warm && !case.is_cold, "{}", case.name);
            world.delete(&run);
            world.gone(&run);
            (case.name.clone(), status["lastRun"]["counts"].clone())
        };
        cases
            .iter()
            .zip(&manifests)
            .filter(|(case, _)| target.takes(extent, is_warm, &case.sample))
            .map(observe)
            .collect()
    });
}

fn manifest(world: &World, target: &Target, case: &Case) -> Value {
    let report = json!({"set_stats": {"data": {"finale_outputs": {"seen": case.look}}}});
    let tasks = [&case.tasks[..], &[report]].concat();
    let playbook = json!([{"hosts": "web", "gather_facts": false, "tasks": tasks}]).to_string();
    let repository =
        Repository::new(world.scratch("case"), &[pairs(&case.files), vec![("site.yml", &playbook)]].concat());
    let vars: Vec<_> = case.environment.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
    let fields = merged(target.fields(), json!({"git": {"url": repository.url()}, "playbook": "site.yml"}));
    let manifest = merged(world.manifest("", fields), json!({"spec": {"deletionPolicy": "Orphan"}}));
    using(&world.config(json!({ "vars": vars })), manifest)
}

fn pairs(files: &BTreeMap<String, String>) -> Vec<(&str, &str)> {
    files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect()
}
