//! A repository applied to Debian hosts over SSH and through sudo, by Finale, ansible-runner and Mitogen in turn:
//! `cargo bench --bench hosts [PART...]`. docs/contributing/benchmarks.md has the method.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

mod sides;
mod site;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::Duration;

use sides::{Cost, Side, Sides};
use site::Site;
use support::World;

const PARTS: [&str; 4] = ["one", "ten", "delay", "growth"];
const ROUNDS: usize = 3;
const DELAY: Duration = Duration::from_millis(20);
const MOST_GROWTH: f64 = 11.;

fn main() -> ExitCode {
    let parts: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    assert!(parts.iter().all(|part| PARTS.contains(&part.as_str())), "the parts are {PARTS:?}");
    let world = World::new();
    let (sides, mut is_met) = (Sides::start(&world), true);
    let site = |hosts, delay| Site::boot(&world, hosts, delay);
    println!("{:40}{:>10}{:>26}{:>8}{:>8}", "", "Finale", "beside", "ratio", "target");
    for part in PARTS.into_iter().filter(|part| parts.is_empty() || parts.iter().any(|chosen| chosen == part)) {
        is_met &= match part {
            "one" => {
                let all = [Side::Finale, Side::Runner, Side::Mitogen];
                let [finale, runner, mitogen] = medians(&sides, &site(1, Duration::ZERO), all);
                report("Apply", finale.apply, "ansible-runner", runner.apply, 3.)
                    & report("", finale.apply, "Mitogen", mitogen.apply, 1.)
                    & report("Lifecycle", finale.lifecycle, "ansible-runner", runner.lifecycle, 2.5)
                    & report("", finale.lifecycle, "Mitogen", mitogen.lifecycle, 0.)
            }
            "ten" => beside_mitogen(&sides, "Apply on 10 hosts", &site(10, Duration::ZERO)),
            "delay" => beside_mitogen(&sides, "Apply with 20 ms of delay", &site(1, DELAY)),
            _ => {
                let cpu = |site: Site| medians(&sides, &site, [Side::Finale])[0].cpu;
                let once = cpu(site(1, Duration::ZERO));
                report_growth("CPU of ten times the tasks", cpu(site(1, Duration::ZERO).tenfold()), once)
                    & report_growth("CPU of ten times the hosts", cpu(site(10, Duration::ZERO)), once)
            }
        };
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn beside_mitogen(sides: &Sides<'_>, title: &str, site: &Site) -> bool {
    let [finale, mitogen] = medians(sides, site, [Side::Finale, Side::Mitogen]);
    report(title, finale.apply, "Mitogen", mitogen.apply, 1.)
}

/// A first round, in which each side fills its caches, is not counted.
fn medians<const N: usize>(sides: &Sides<'_>, site: &Site, chosen: [Side; N]) -> [Cost; N] {
    let rounds: Vec<_> = (0..=ROUNDS).map(|_| chosen.map(|side| sides.lifecycle(side, site))).collect();
    let median = |side: usize, of: fn(&Cost) -> Duration| {
        let mut values: Vec<_> = rounds[1..].iter().map(|round| of(&round[side])).collect();
        values.sort();
        values[ROUNDS / 2]
    };
    std::array::from_fn(|side| Cost {
        apply: median(side, |it| it.apply),
        lifecycle: median(side, |it| it.lifecycle),
        cpu: median(side, |it| it.cpu),
    })
}

/// A target of zero is none.
fn report(title: &str, finale: Duration, name: &str, peer: Duration, target: f64) -> bool {
    let ratio = peer.div_duration_f64(finale);
    print_row(title, finale, name, peer, ratio, target, ratio >= target)
}

fn report_growth(title: &str, tenfold: Duration, once: Duration) -> bool {
    let ratio = tenfold.div_duration_f64(once);
    print_row(title, tenfold, "once", once, ratio, MOST_GROWTH, ratio <= MOST_GROWTH)
}

fn print_row(title: &str, ours: Duration, name: &str, other: Duration, ratio: f64, target: f64, is_met: bool) -> bool {
    let target = if target > 0. { format!("{target}x") } else { String::new() };
    let verdict = if is_met { "" } else { "  missed" };
    println!("{title:40}{ours:>10.2?}{name:>16}{other:>10.2?}{ratio:>7.2}x{target:>8}{verdict}");
    is_met
}
