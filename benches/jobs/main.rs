//! Runs in Jobs, with the provider's default flags: `cargo bench --bench jobs [RUNS]`. It needs root, for a real node.
//!
//! `RUNS` is how many are under way at once in the last part, whose pods are simulated.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

#[path = "../../tests/support/mod.rs"]
mod support;

#[allow(dead_code, reason = "another benchmark uses the rest")]
#[path = "../scale/crowd.rs"]
mod crowd;
#[path = "../scale/report.rs"]
mod report;
mod simulation;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use kube::api::ListParams;
use serde_json::json;

use self::report::Report;
use self::simulation::Simulation;
use self::support::{JOURNALLED, NAMESPACED_API, World, eventually, images, promptly, within};

const ROUNDS: usize = 9;
const PATIENCE: Duration = Duration::from_secs(1800);

fn main() -> ExitCode {
    let runs = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1000);
    let mut report = Report::default();
    let frames = on_a_node(&mut report);
    at_once(&mut report, runs, &frames);
    report.exit_code()
}

/// Returns what the pod of an apply has sent.
fn on_a_node(report: &mut Report) -> String {
    let world = World::with_jobs();
    let provider = world.start(&[]);
    let (mut starts, mut lifecycles, mut pods) = (Vec::new(), Vec::new(), 0);
    // The first also has the provider find Ansible.
    for round in 0..=ROUNDS {
        let created = Instant::now();
        let run = world.run_in_job(JOURNALLED, json!({}));
        promptly("its first task has run", || world.runs("present") > round);
        starts.push(created.elapsed().as_secs_f64());
        let (run, before) = (world.ready(run), world.jobs_created());
        world.delete(&run);
        assert_eq!(world.confirmed(&run), "Removed");
        lifecycles.push(created.elapsed().as_secs_f64());
        pods = pods.max(world.jobs_created() - before);
        eventually("its pods are gone", || world.pods(&world.namespace).is_empty());
    }
    report.heading(&format!("On a real node, {ROUNDS} times"));
    for times in [&mut starts, &mut lifecycles] {
        times.remove(0);
        times.sort_by(f64::total_cmp);
    }
    report.at_most("Seconds from creation to the first task, median", starts[ROUNDS / 2], 3.);
    report.figure("The longest", starts[ROUNDS - 1]);
    report.figure("Seconds of a lifecycle, median", lifecycles[ROUNDS / 2]);
    report.at_most("Pods of a deletion", pods as f64, 1.);

    // With no provider to remove it, the pod stays.
    world.write("hold-present", "");
    let run = world.run_in_job(JOURNALLED, json!({}));
    eventually("the apply is under way", || world.runs("present") > ROUNDS + 1);
    drop(provider);
    world.remove("hold-present");
    let name = world.pod_of(&run)["metadata"]["name"].as_str().unwrap().to_owned();
    let read = ["exec", "-n", &world.namespace, &name, "--", "sh", "-c", "cat /finale/runs/*/frames"];
    eventually("the apply ends", || Some(world.kubectl(&read)).filter(|frames| frames.contains("\nx{")))
}

fn at_once(report: &mut Report, count: usize, frames: &str) {
    let world = World::new();
    world.grant_jobs();
    world.edit_runner(json!({"image": images::ANSIBLE}));
    let simulation = Simulation::start(&world, frames);
    let provider = world.start_with(|command| {
        command.env("KUBECONFIG", &simulation.kubeconfig);
    });
    let started = Instant::now();
    crowd::create_all(&world, (0..count).map(|_| world.namespaced_manifest(JOURNALLED, json!({}))));
    within(PATIENCE, "all runs are under way", || simulation.runs_started() >= count);
    report.heading(&format!("{count} runs at once, in simulated pods"));
    report.figure("Seconds until all have started", started.elapsed().as_secs_f64());

    let count_where = |holds: fn(&serde_json::Value) -> bool| {
        let runs = world.list(NAMESPACED_API, "AnsibleRun", Some(&world.namespace), &ListParams::default());
        runs.iter().filter(|run| holds(&run["status"]["atProvider"])).count()
    };
    within(PATIENCE, "all show their output", || count_where(|it| it["logbook"].is_object()) == count);
    let ending = Instant::now();
    simulation.let_runs_end();
    within(PATIENCE, "all have succeeded", || count_where(|it| it["history"][0]["result"] == "Succeeded") == count);
    within(PATIENCE, "no Job is left", || world.jobs().is_empty());
    report.figure("Seconds from their common end until no Job is left", ending.elapsed().as_secs_f64());
    report.at_most("Runs that were started", simulation.runs_started() as f64, count as f64);
    report.at_most("Peak memory of the provider, MB", provider.peak_memory() as f64 * 1024. / 1e6, 300.);
}
