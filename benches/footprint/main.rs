//! What the footprint costs and saves: `BASELINE=PATH cargo bench --bench footprint [apply] [deletion] [large]`.
//!
//! Recording has no switch, so `apply` and `deletion` compare with BASELINE, a release build of `finale` that has no
//! footprint. FINALE may name the build under test. It takes root on Debian, as the system tests do.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

mod comparison;
mod large;
#[path = "../scale/report.rs"]
mod report;
mod side;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;

use report::Report;

type Part = (&'static str, fn(&mut Report));

const PARTS: [Part; 3] =
    [("apply", comparison::applies), ("deletion", comparison::deletions), ("large", large::measure)];

fn main() -> ExitCode {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let names = PARTS.map(|(name, _)| name);
    assert!(chosen.iter().all(|name| names.contains(&name.as_str())), "the parts are {names:?}");
    let mut report = Report::default();
    for (name, measure) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            measure(&mut report);
        }
    }
    report.exit_code()
}
