//! What objects in sync cost, after a restart and from then on. Each has a Secret of its own, as a var file.
//!
//! One object is applied for real. The others get copies of its record, and the provider finds them in sync.

use std::time::{Duration, Instant};

use finale::sandbox::NAMESPACE;
use finale_apis::names;
use serde_json::{Value, json};

use crate::PATIENCE;
use crate::crowd::{Audit, create_all};
use crate::report::Report;
use crate::support::inputs::var_file;
use crate::support::{CLUSTER_API, JOURNALLED, ProviderProcess, World, merged, resource, within};

/// Longer than the default poll, with its jitter.
const IDLE_TIME: Duration = Duration::from_secs(80);
/// The Secret of one object in so many is touched while no provider runs.
const TOUCHED_ONE_IN: usize = 100;
const MOST_MEGABYTES: f64 = 150.;
const MOST_REQUESTS_A_SECOND: f64 = 10.;
const LONGEST_CATCH_UP_SECONDS: f64 = 30.;
/// What noise may add to a growth that is in proportion.
const GROWTH_TOLERANCE: f64 = 1.2;

/// An object, and its Secret.
type Member = (Value, Value);

pub fn measure(report: &mut Report, sizes: &[usize]) {
    let world = World::new();
    let mut provider = world.start(&[]);
    let secret = world.secret(json!({"vars": "text: hello"}));
    let mut crowd = vec![(world.ready(world.create(manifest(&world, &secret))), secret)];
    assert!(provider.terminate().success());

    let mut costs = Vec::new();
    for &size in sizes {
        report.heading(&format!("{size} idle objects"));
        grow(&world, &mut crowd, size);
        costs.push(measure_one(report, &world, &crowd));
    }
    for (sizes, costs) in sizes.windows(2).zip(costs.windows(2)) {
        report.heading(&format!("Growth from {} to {} objects", sizes[0], sizes[1]));
        for ((what, few), (_, many)) in costs[0].iter().zip(&costs[1]) {
            report.at_most(what, many / few, GROWTH_TOLERANCE * sizes[1] as f64 / sizes[0] as f64);
        }
    }
    // The sandbox ends with the process. Deleting each object first would take minutes.
    std::fs::remove_dir_all(world.dir.parent().unwrap()).unwrap();
    std::mem::forget(world);
}

/// All have one external name, since that is an input of the apply.
fn manifest(world: &World, secret: &Value) -> Value {
    let manifest = world.manifest(JOURNALLED, json!({"varFiles": [var_file(secret, "vars")]}));
    merged(manifest, json!({"metadata": {"annotations": {names::EXTERNAL_NAME: "thing"}}}))
}

fn grow(world: &World, crowd: &mut Vec<Member>, size: usize) {
    let (model, record) = (world.get(&crowd[0].0), world.record(&crowd[0].0));
    let data = json!({"data": crowd[0].1["data"]});
    let secret = |_| resource("v1", "Secret", Some(&world.namespace), &World::unique("secret"), data.clone());
    let secrets = create_all(world, (crowd.len()..size).map(secret));
    let metadata = &model["metadata"];
    let marks = json!({"metadata": {"annotations": metadata["annotations"], "finalizers": metadata["finalizers"]}});
    let runs = create_all(world, secrets.iter().map(|secret| merged(manifest(world, secret), marks.clone())));
    let copy = |run: &Value| {
        let owner = json!({"apiVersion": CLUSTER_API, "kind": "AnsibleRun", "name": run["metadata"]["name"]});
        let annotations = json!({"finale.crossplane.io/record-of": owner.to_string()});
        let metadata = json!({"labels": record["metadata"]["labels"], "annotations": annotations});
        let body = json!({"metadata": metadata, "type": record["type"], "data": record["data"]});
        resource("v1", "Secret", Some(NAMESPACE), &format!("finale-{}", uid(run)), body)
    };
    create_all(world, runs.iter().map(copy));
    crowd.extend(runs.into_iter().zip(secrets));
}

/// Returns the costs that may grow with the size.
fn measure_one(report: &mut Report, world: &World, crowd: &[Member]) -> [(&'static str, f64); 3] {
    let mut provider = world.start(&[]);
    let config = resource(CLUSTER_API, "ProviderConfig", None, "default", json!({}));
    within(PATIENCE, "all are Ready, and counted as users", || {
        std::thread::sleep(Duration::from_millis(500));
        provider.metric("crossplane_managed_resource_ready", "") == crowd.len() as f64
            && world.get(&config)["status"]["users"] == crowd.len()
    });
    report.at_most("MB at the peak, while it took them all up", megabytes(&provider), MOST_MEGABYTES);
    assert!(provider.terminate().success());
    let touched: Vec<_> = crowd.iter().step_by(TOUCHED_ONE_IN).collect();
    for (_, secret) in &touched {
        world.annotate(secret, "example.com/touched", Some(&World::unique("time")));
    }

    let (audit, start) = (Audit::from_now(world), Instant::now());
    let provider = world.start(&[]);
    within(PATIENCE, "it has caught up", || {
        provider.metric("crossplane_managed_resource_exists", "") == crowd.len() as f64
            && provider.metric("finale_objects_unchecked", "") == 0.
    });
    let (seconds, restart) = (start.elapsed().as_secs_f64(), audit.requests(world));
    report.at_most("seconds from a new start to having caught up", seconds, LONGEST_CATCH_UP_SECONDS);
    report.figure("requests until then", restart.all as f64);
    let is_missed = |(run, secret): &&&Member| {
        world.get(run)["status"]["observedInputs"][uid(secret)] != world.get(secret)["metadata"]["resourceVersion"]
    };
    let missed = touched.iter().filter(is_missed).count();
    report.at_most(&format!("changes that it missed, of {} made meanwhile", touched.len()), missed as f64, 0.);

    let audit = Audit::from_now(world);
    std::thread::sleep(IDLE_TIME);
    let idle = audit.requests(world);
    let rate = idle.all as f64 / IDLE_TIME.as_secs_f64();
    report.at_most("requests a second from then on, the Lease included", rate, MOST_REQUESTS_A_SECOND);
    report.at_most("writes, but to the Lease", idle.writes.len() as f64, 0.);
    report.at_most("playbooks run, but the first object's", world.journal().len() as f64 - 1., 0.);
    assert_eq!(provider.metric("finale_runs_total", ""), 0., "not even a check may run");
    let memory = megabytes(&provider);
    report.at_most("MB at the peak", memory, MOST_MEGABYTES);
    world.crash(provider);
    [("time to catch up", seconds), ("requests to catch up", restart.all as f64), ("memory", memory)]
}

pub fn megabytes(provider: &ProviderProcess) -> f64 {
    provider.peak_memory() as f64 * 1024. / 1e6
}

fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap()
}
