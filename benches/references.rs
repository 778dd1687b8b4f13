//! What references cost, on a real API server with a client that does nothing: `cargo bench --bench references`.
//!
//! Requests are counted in the audit log. On a busy machine only the chain takes more, as waiting links are rechecked.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use kube::api::{DeleteParams, ListParams};
use serde_json::{Value, json};
use support::{Backend, Thing, World, within};

const PATIENCE: Duration = Duration::from_secs(900);
const CHAIN_LIMIT: Duration = Duration::from_secs(20);
/// Ten times the children may cost this many times as much, and still be in proportion.
const MOST_GROWTH: f64 = 12.0;

struct Cost {
    time: Duration,
    requests: usize,
    /// A list costs more the more objects there are, so lists that grow with the size are a quadratic cost.
    lists: usize,
}

fn main() -> ExitCode {
    let world = World::new();
    println!("{:24}{:10}{:>9}{:>10}{:>11}{:>7}", "", "", "time", "requests", "an object", "lists");
    let chain = measure(&world, "a chain of 100", 100, |position| position - 1);
    let few = measure(&world, "a parent of 100", 101, |_| 0);
    let many = measure(&world, "a parent of 1,000", 1001, |_| 0);

    let mut is_met = chain[1].time < CHAIN_LIMIT;
    println!("\nThe chain unwinds in {:.1?}, and the limit is {CHAIN_LIMIT:?}.", chain[1].time);
    for (step, (few, many)) in ["create", "delete"].iter().zip(few.iter().zip(&many)) {
        let (time, requests) = (many.time.div_duration_f64(few.time), many.requests as f64 / few.requests as f64);
        println!(
            "To {step} ten times the children takes {time:.1} times the time, and {requests:.1} times the requests."
        );
        is_met &= requests <= MOST_GROWTH;
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Creates things, each but the first with one parent, and then deletes them all with one request.
fn measure(world: &World, title: &str, size: usize, parent_of: fn(usize) -> usize) -> [Cost; 2] {
    let backend = Backend::default();
    let _provider = backend.start(world);
    let name = |position| format!("thing-{position:04}");
    let manifest = |position| {
        let reference = || json!({"name": name(parent_of(position)), "fieldPath": "metadata.uid", "as": "parent"});
        let references: Vec<_> = (position > 0).then(reference).into_iter().collect();
        let mut manifest = Thing::manifest(&name(position), json!({"references": references}));
        // Polls would make the count of requests depend on the time.
        manifest["metadata"]["annotations"] = json!({finale_apis::names::POLL_INTERVAL: "1h"});
        manifest
    };
    let things = world.api(&manifest(0));

    let creation = cost_of(world, || {
        let objects: Vec<_> = (0..size).map(|position| world.create(manifest(position))).collect();
        within(PATIENCE, "all are made", || backend.state().things.len() == size);
        world.ready(objects[size - 1].clone());
    });
    let deletion = cost_of(world, || {
        world.runtime.block_on(things.delete_collection(&DeleteParams::background(), &ListParams::default())).unwrap();
        within(PATIENCE, "the first is gone", || !world.exists(&manifest(0)));
    });
    assert!(backend.state().things.is_empty(), "the first went before another");
    for (title, step, Cost { time, requests, lists }) in [(title, "create", &creation), ("", "delete", &deletion)] {
        println!("{title:24}{step:10}{time:>9.1?}{requests:>10}{:>11.1}{lists:>7}", *requests as f64 / size as f64);
    }
    [creation, deletion]
}

fn cost_of(world: &World, work: impl FnOnce()) -> Cost {
    let (before, start) = (world.provider_requests().len(), Instant::now());
    work();
    let (time, requests): (_, Vec<Value>) = (start.elapsed(), world.provider_requests().split_off(before));
    Cost { time, requests: requests.len(), lists: requests.iter().filter(|request| request["verb"] == "list").count() }
}
