//! The playbooks that reach each kind of evidence and each block, in the provider's pod and then in Jobs.

use serde_json::{Value, json};

use crate::support::{World, merged};
use crate::warm::verdicts::{Case, cases, verdict};

#[test]
fn each_deletion_ends_as_in_the_providers_pod() {
    let world = World::with_jobs();
    let provider = world.start(&[]);
    let (runner, cases) = (world.default_config()["spec"]["runner"].take(), cases());
    let [here, in_jobs] = [Value::Null, runner].map(|runner| {
        world.edit_runner(runner);
        let runs: Vec<_> = cases.iter().map(|case| create(&world, case)).collect();
        runs.iter().for_each(|run| world.delete(&world.ready(run.clone())));
        Vec::from_iter(cases.iter().zip(runs).map(|(case, run)| {
            let (words, left) = (verdict(&world, &run), world.tree(&case.name));
            assert!(words.starts_with(&case.verdict), "{}: {words}", case.name);
            std::fs::remove_dir_all(world.dir.join(&case.name)).unwrap();
            (words, left)
        }))
    });
    assert_eq!(here, in_jobs);
    assert!(provider.metric("finale_run_starts_total", r#"executor="job""#) > cases.len() as f64);
}

fn create(world: &World, case: &Case) -> Value {
    world.shell(&format!("mkdir -m 777 {}", case.name));
    let play = json!([{"hosts": "localhost", "gather_facts": false, "tasks": case.tasks}]);
    let manifest = world.namespaced_manifest(&play.to_string(), json!({"vars": {"dir": world.dir.join(&case.name)}}));
    world.create(merged(manifest, json!({"metadata": {"name": case.name}})))
}
