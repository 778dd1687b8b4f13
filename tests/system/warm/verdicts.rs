//! Playbooks that reach each kind of evidence and each block. The cases are in `verdicts.yml`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Extent, Sampled, Target, starts};
use crate::support::{World, eventually, merged};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub tasks: Vec<Value>,
    /// The kind of evidence, or the reason of the block.
    pub verdict: String,
    #[serde(default)]
    sample: Sampled,
}

#[test]
fn deletions_end_as_with_cold_runs_here() {
    compare(Target::here, Extent::Sample);
}

#[test]
fn deletions_end_as_with_cold_runs_over_ssh() {
    compare(Target::over_ssh, Extent::Sample);
}

#[test]
#[ignore = "the whole sweep: see docs/contributing/tests.md"]
fn each_deletion_ends_as_with_cold_runs_here() {
    compare(Target::here, Extent::Sweep);
}

#[test]
#[ignore = "the whole sweep: see docs/contributing/tests.md"]
fn each_deletion_ends_as_with_cold_runs_over_ssh() {
    compare(Target::over_ssh, Extent::Sweep);
}

pub fn cases() -> Vec<Case> {
    serde_saphyr::from_str(include_str!("verdicts.yml")).unwrap()
}

fn compare(target: fn(&World) -> Target, extent: Extent) {
    let world = World::new();
    let target = target(&world);
    let cases = cases();
    target.both_ways(&world, |provider, is_warm| {
        let cases: Vec<_> = cases.iter().filter(|case| target.takes(extent, is_warm, &case.sample)).collect();
        let runs: Vec<_> = cases.iter().map(|case| create(&world, &target, case)).collect();
        let verdicts = cases.iter().zip(runs).map(|(case, run)| {
            let words = verdict(&world, &world.ready(run));
            assert!(words.starts_with(&case.verdict), "{}: {words}", case.name);
            let folder = world.dir.join(&case.name);
            let mut left: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
            left.sort();
            std::fs::remove_dir_all(folder).unwrap();
            (case.name.clone(), (words, left))
        });
        let verdicts = verdicts.collect();
        assert_eq!(starts(provider, "cold") == 0, is_warm);
        verdicts
    });
}

fn create(world: &World, target: &Target, case: &Case) -> Value {
    std::fs::create_dir(world.dir.join(&case.name)).unwrap();
    let dir = target.host.as_ref().map_or(&world.dir, |host| &host.dir).join(&case.name);
    let play = json!([{"hosts": "web", "gather_facts": false, "become": target.host.is_some(), "tasks": case.tasks}]);
    let manifest = world.manifest(&play.to_string(), merged(target.fields(), json!({"vars": {"dir": dir}})));
    world.create(merged(manifest, json!({"metadata": {"name": case.name}})))
}

/// The whole receipt, or the whole message of the block. Either way the object is gone after it.
pub fn verdict(world: &World, run: &Value) -> String {
    world.delete(run);
    let words = eventually("a verdict", || {
        let is_verdict = |event: &Value| event["reason"] == "DeletionConfirmed" || event["reason"] == "DeletionBlocked";
        Some(world.events(run).into_iter().find(is_verdict)?["message"].as_str()?.to_owned())
    });
    world.annotate(run, finale_apis::names::DELETION_POLICY, Some("retain"));
    world.gone(run);
    words
}
