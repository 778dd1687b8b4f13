//! How soon a deletion starts behind a queue of applies, none of which ever ends.

use std::time::Instant;

use serde_json::json;

use crate::crowd::create_all;
use crate::report::Report;
use crate::support::{JOURNALLED, World, eventually};

const DELETIONS: usize = 3;
const LONGEST_WAIT_SECONDS: f64 = 1.;

pub fn measure(report: &mut Report, length: usize) {
    report.heading(&format!("{DELETIONS} deletions in a row, the first just after {length} applies were queued"));
    let world = World::new();
    let _provider = world.start(&[]);
    let manifest = |label: String| world.manifest(JOURNALLED, json!({"vars": {"label": label}}));
    let doomed = create_all(&world, (0..DELETIONS).map(|number| manifest(format!("doomed-{number}"))));
    let doomed: Vec<_> = doomed.into_iter().map(|run| world.ready(run)).collect();
    world.write("hold-present", "");
    create_all(&world, (0..length).map(|number| manifest(format!("queued-{number}"))));

    for (earlier, run) in doomed.iter().enumerate() {
        let start = Instant::now();
        world.delete(run);
        eventually("the deletion starts", || {
            let run = world.get(run);
            run.is_null() || run["status"]["deletion"]["attempts"] == 1
        });
        report.at_most("seconds to the phase Deleting", start.elapsed().as_secs_f64(), LONGEST_WAIT_SECONDS);
        eventually("the teardown runs", || world.runs("absent") > earlier);
        report.figure("  and to the teardown's first task", start.elapsed().as_secs_f64());
        assert_eq!(world.confirmed(run), "Removed");
    }
    report.figure("applies that held a permit", (world.runs("present") - DELETIONS) as f64);
}
