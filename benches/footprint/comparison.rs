//! The build under test beside the baseline, turn and turn about, on one host over SSH.

use std::time::Instant;

use serde_json::{Value, json};

use crate::report::Report;
use crate::side::Side;
use crate::support::{Flavour, Server, World, promptly};

const ROUNDS: usize = 3;
const FILES: [usize; 2] = [50_000, 500_000];

pub fn applies(report: &mut Report) {
    let sides = [Side::under_test(), Side::baseline()];
    let server = Server::boot(&sides[0].world, Flavour::Plain);
    for files in FILES {
        report.heading(&format!("An apply of the mixed playbook over SSH, to a host with {files} files"));
        server.run(&format!("python3 - {files} <<'END'\n{}END", include_str!("fill.py")));
        let [ours, baseline] = medians(report, &sides, |side| {
            let start = Instant::now();
            apply(side, &server, include_str!("../runs/mixed.yml"));
            start.elapsed().as_secs_f64()
        });
        report.at_most("percent that recording adds", (ours / baseline - 1.) * 100., 15.);
    }
}

pub fn deletions(report: &mut Report) {
    report.heading("A deletion over SSH that the footprint covers");
    let sides = [Side::under_test(), Side::baseline()];
    let server = Server::boot(&sides[0].world, Flavour::Plain);
    let [ours, baseline] = medians(report, &sides, |side| {
        let run = apply(side, &server, include_str!("covered.yml"));
        let start = Instant::now();
        side.world.delete(&run);
        promptly("it is released", || side.is_released(&run));
        start.elapsed().as_secs_f64()
    });
    report.at_most("percent of the baseline's time", ours / baseline * 100., 60.);
}

/// A new object each time, since a second apply has little to record.
fn apply(side: &Side, server: &Server, playbook: &str) -> Value {
    let inventory = json!({"all": {"hosts": {"web": server.variables("root")}}}).to_string();
    let vars = json!({"dir": "/opt", "label": World::unique("shop"), "round": 0});
    let run = side.world.run(playbook, json!({"inventoryInline": inventory, "vars": vars}));
    promptly("it is applied", || side.is_applied(&run));
    run
}

/// A first round, in which each side warms up, is not counted.
fn medians(report: &Report, sides: &[Side; 2], seconds: impl Fn(&Side) -> f64) -> [f64; 2] {
    let rounds: Vec<_> = (0..=ROUNDS).map(|_| sides.each_ref().map(&seconds)).collect();
    let [ours, baseline] = [0, 1].map(|side| {
        let mut times: Vec<_> = rounds[1..].iter().map(|round| round[side]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    report.figure("seconds", ours);
    report.figure("seconds of the baseline", baseline);
    [ours, baseline]
}
