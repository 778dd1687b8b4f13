//! AnsibleRuns at scale, with the provider's default flags: `cargo bench --bench scale [PART...] [SIZE...]`.
//!
//! The parts are `lifecycle`, `queue`, `large` and `idle`; without one, all run. The sizes are those of `idle`, and the
//! smallest is the length of the queue. `HOSTSxTASKS` is the size of `large`. Requests are counted in the audit log.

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
    let (mut parts, mut sizes, mut shape) = (Vec::new(), Vec::new(), (200, 50));
    let size = |text: &str| text.parse::<usize>().ok().filter(|size| *size > 0);
    for word in std::env::args().skip(1).filter(|word| word != "--bench") {
        match (size(&word), word.split_once('x').and_then(|(hosts, tasks)| size(hosts).zip(size(tasks)))) {
            (Some(size), _) => sizes.push(size),
            (_, Some(given)) => shape = given,
            _ if PARTS.contains(&word.as_str()) => parts.push(word),
            _ => {
                eprintln!("{word:?} is no number, no HOSTSxTASKS, and none of {}", PARTS.join(", "));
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
