//! Lifecycles of the real binary under random kills: `cargo bench --bench soak [-- LIFECYCLES [SEED]]`.
//!
//! In the first half the provider is killed too, and comes back to the same disk, as a container does. Since that
//! resets its memory, the second half kills only its Python processes, and measures one provider throughout.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod lifecycle;
mod pod;
mod usage;

use std::time::{Duration, Instant};

use fastrand::Rng;

use self::lifecycle::Lifecycle;
use self::pod::Pod;
use self::support::Sets;
use self::usage::Usage;

/// How many lifecycles run at once. Between two rounds the provider has no object.
const ROUND: usize = 5;
const KILLS_A_ROUND: usize = 3;
/// The first round is clean, and the second half needs three to be compared in thirds.
const FEWEST_ROUNDS: usize = 6;

#[derive(Debug, Default)]
struct Kills {
    provider: usize,
    python: usize,
}

fn main() {
    let mut numbers = std::env::args().filter_map(|word| word.parse::<usize>().ok());
    let rounds = numbers.next().unwrap_or(500).div_ceil(ROUND).max(FEWEST_ROUNDS);
    let seed = numbers.next().unwrap_or(1);
    let (sets, mut rng, mut kills) = (Sets::new(), Rng::with_seed(seed as u64), Kills::default());
    let shared = lifecycle::shared_target(&sets);
    let (mut pod, started) = (Pod::start(&sets), Instant::now());

    round(&sets, &mut rng.fork(), || ());
    let (clean_round, clean) = (started.elapsed(), Usage::when_idle(&pod));
    println!("| Lifecycles | {} |\n|---|---|---|---|---|---|\n| {ROUND} | {clean} |", Usage::COLUMNS);
    let mut second_half = Vec::new();
    for number in 2..=rounds {
        let is_second_half = number > rounds / 2;
        round(&sets, &mut rng.fork(), || {
            for _ in 0..KILLS_A_ROUND {
                std::thread::sleep(pause(&mut rng, clean_round / KILLS_A_ROUND as u32));
                let (hits_provider, choice) = (rng.u8(..3) == 0 && !is_second_half, rng.usize(..));
                if hits_provider {
                    pod.crash();
                    kills.provider += 1;
                } else {
                    kills.python += usize::from(pod.kill_python(choice));
                }
            }
        });
        let usage = Usage::when_idle(&pod);
        println!("| {} | {usage} |", number * ROUND);
        second_half.extend(is_second_half.then_some(usage));
    }

    let (lifecycles, seconds) = (rounds * ROUND, started.elapsed().as_secs());
    println!("{lifecycles} lifecycles with seed {seed} in {seconds} s, and {kills:?}");
    lifecycle::assert_nothing_is_left(&sets, &shared);
    usage::assert_no_growth(&clean, &second_half);
    pod.assert_clean_stop();
    println!("No leak, no record, and no growth.");
}

/// Runs lifecycles side by side to their end, and `meanwhile` beside them.
fn round(sets: &Sets, rng: &mut Rng, meanwhile: impl FnOnce()) {
    std::thread::scope(|scope| {
        for position in 0..ROUND {
            let patience = (rng.u8(..4) == 0).then(|| pause(rng, Duration::from_secs(2)));
            let lifecycle = if position == 0 { Lifecycle::of_set(sets) } else { Lifecycle::of_run(sets) };
            scope.spawn(move || lifecycle.live(sets, patience));
        }
        meanwhile();
    });
    support::eventually("no record is left", || lifecycle::records(sets) == 0);
}

fn pause(rng: &mut Rng, longest: Duration) -> Duration {
    longest.mul_f64(rng.f64())
}
