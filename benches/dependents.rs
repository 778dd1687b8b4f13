//! A DependentSet against kubectl, on the same API server: `cargo bench --bench dependents [-- ROUNDS]`.
//!
//! A set is timed from its create until it is Ready, and from its delete until it is gone, which is after the proof.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use futures::{StreamExt, TryStreamExt};
use kube::api::{DynamicObject, ListParams};
use kube::runtime::watcher;
use serde_json::{Value, json};
use support::{Sets, World, resource};

const SIZES: [usize; 2] = [100, 1000];
const STEPS: [&str; 2] = ["apply", "delete"];

fn main() {
    let rounds = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(3_usize).max(1);
    let sets = Sets::new();
    let _provider = sets.start(&[]);
    // Neither side pays for starting up, or for filling its caches.
    with_set(&sets, 1);
    with_kubectl(&sets, 1);

    println!("| Objects | Step | DependentSet | kubectl | Ratio |\n|---|---|---|---|---|");
    let times = SIZES.map(|size| {
        let samples: Vec<_> = (0..rounds).map(|_| [with_set(&sets, size), with_kubectl(&sets, size)]).collect();
        [0, 1].map(|step| {
            let [ours, theirs] = [0, 1].map(|side| median(samples.iter().map(|round| round[side][step]).collect()));
            println!("| {size} | {} | {ours:.2} s | {theirs:.2} s | {:.2} |", STEPS[step], ours / theirs);
            ours
        })
    });
    for (step, name) in STEPS.iter().enumerate() {
        let (growth, factor) = (times[1][step] / times[0][step], SIZES[1] / SIZES[0]);
        println!("{name}: {factor} times the objects take {growth:.1} times as long (median of {rounds})");
    }
}

fn with_set(sets: &Sets, size: usize) -> [f64; 2] {
    let (namespace, objects) = objects(sets, size);
    let set = sets.set_manifest(Sets::listing(&objects));
    let is_ready = |set: &DynamicObject| {
        let mut conditions = set.data["status"]["conditions"].as_array().into_iter().flatten();
        conditions.any(|condition| condition["reason"] == "Available")
    };
    // A watch, since polling a large set would load the server that is being measured.
    let only_it = format!("metadata.name={}", set["metadata"]["name"].as_str().unwrap());
    let mut events = watcher(sets.api(&set), watcher::Config::default().fields(&only_it)).boxed();
    let mut until = |is_reached: &dyn Fn(watcher::Event<DynamicObject>) -> bool| {
        while !is_reached(sets.runtime.block_on(events.try_next()).unwrap().unwrap()) {}
    };
    until(&|event| matches!(event, watcher::Event::InitDone));
    let applied = timed(sets, &namespace, size, || {
        sets.create(set.clone());
        until(&|event| matches!(event, watcher::Event::Apply(set) if is_ready(&set)));
    });
    let deleted = timed(sets, &namespace, 0, || {
        sets.delete(&set);
        until(&|event| matches!(event, watcher::Event::Delete(_)));
    });
    [applied, deleted]
}

fn with_kubectl(sets: &Sets, size: usize) -> [f64; 2] {
    let ((namespace, objects), file) = (objects(sets, size), sets.scratch("manifests").join("objects.json"));
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).unwrap();
    let run = |verb, flag| drop(sets.kubectl(&[verb, flag, "-f", file.to_str().unwrap()]));
    let applied = timed(sets, &namespace, size, || run("apply", "--server-side"));
    [applied, timed(sets, &namespace, 0, || run("delete", "--wait"))]
}

/// Small ConfigMaps, in a new namespace.
fn objects(sets: &Sets, size: usize) -> (String, Vec<Value>) {
    let namespace = World::unique("bench");
    sets.create(resource("v1", "Namespace", None, &namespace, json!({})));
    let object = |n| resource("v1", "ConfigMap", Some(&namespace), &format!("c{n}"), json!({"data": {"key": "value"}}));
    let objects = (0..size).map(object).collect();
    (namespace, objects)
}

/// The seconds that a step takes, which must leave so many objects.
fn timed(sets: &Sets, namespace: &str, expected: usize, step: impl FnOnce()) -> f64 {
    let start = Instant::now();
    step();
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(sets.list("v1", "ConfigMap", Some(namespace), &ListParams::default()).len(), expected);
    seconds
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
