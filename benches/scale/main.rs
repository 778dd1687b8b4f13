//! AnsibleRuns at scale, with the provider's default flags: `cargo bench --bench scale [PART...] [SIZE...]`.
//!
//! The parts are `lifecycle`, `queue`, `large` and `idle`; without one, all run. The sizes are those of `idle`, and the
//! smallest is the length of the queue. Requests are counted in the audit log.
//!
//! `HOSTSxTASKSxITEMS` is the shape of `large`. The default, `200x1x50`, makes as many entries in the ledger as
//! `200x50x1`, for which Ansible itself needs a fork for each, and about half an hour of CPU.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod crowd;
mod idle;
mod large;
mod lifecycle;
mod queue;
mod report;

use std::process::ExitCode;
use std::time::Duration;

use self::report::Report;

const PARTS: [&str; 4] = ["lifecycle", "queue", "large", "idle"];
const PATIENCE: Duration = Duration::from_secs(1800);

fn main() -> ExitCode {
    let (mut parts, mut sizes, mut shape) = (Vec::new(), Vec::new(), [200, 1, 50]);
    let size = |text: &str| text.parse::<usize>().ok().filter(|size| *size > 0);
    for word in std::env::args().skip(1).filter(|word| word != "--bench") {
        match word.split('x').map(size).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[size]) => sizes.push(size),
            Some(&[hosts, tasks, items]) => shape = [hosts, tasks, items],
            _ if PARTS.contains(&word.as_str()) => parts.push(word),
            _ => {
                eprintln!("{word:?} is no number, no HOSTSxTASKSxITEMS, and none of {}", PARTS.join(", "));
                return ExitCode::from(2);
            }
        }
    }
    if sizes.is_empty() {
        sizes = vec![1000, 10_000];
    }
    sizes.sort_unstable();
    sizes.dedup();

    let mut report = Report::default();
    for part in PARTS.into_iter().filter(|part| parts.is_empty() || parts.iter().any(|chosen| chosen == part)) {
        match part {
            "lifecycle" => lifecycle::measure(&mut report),
            "queue" => queue::measure(&mut report, sizes[0]),
            "large" => large::measure(&mut report, shape),
            _ => idle::measure(&mut report, &sizes),
        }
    }
    report.exit_code()
}
