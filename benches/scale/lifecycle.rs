//! The writes of one object, from its creation to its release.

use std::collections::BTreeMap;

use serde_json::json;

use crate::crowd::Audit;
use crate::report::Report;
use crate::support::{CLUSTER_API, JOURNALLED, World, eventually, resource, throughout};

const MOST_WRITES: f64 = 25.;

pub fn measure(report: &mut Report) {
    report.heading("One lifecycle, with Events, the usage and the ProviderConfig's count of users");
    let world = World::new();
    let _provider = world.start(&[]);
    for (api, kind) in [(CLUSTER_API, "ProviderConfig"), (crate::support::NAMESPACED_API, "ClusterProviderConfig")] {
        let config = resource(api, kind, None, "default", json!({}));
        eventually("the provider is at work", || world.get(&config)["metadata"]["finalizers"].is_array());
    }
    let users =
        || world.get(&resource(CLUSTER_API, "ProviderConfig", None, "default", json!({})))["status"]["users"].take();

    let audit = Audit::from_now(&world);
    let run = world.ready(world.run(JOURNALLED, json!({})));
    throughout(2, "it has time for a needless write", || world.runs("present") == 1);
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    eventually("the usage is gone", || users().is_null());
    let requests = audit.requests(&world);

    let mut counts = BTreeMap::<_, f64>::new();
    requests.writes.iter().for_each(|write| *counts.entry(write).or_default() += 1.);
    counts.into_iter().for_each(|(write, count)| report.figure(write, count));
    report.at_most("writes", requests.writes.len() as f64, MOST_WRITES);
}
