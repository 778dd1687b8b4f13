//! Finale beside ansible-runner, turn and turn about: `cargo bench --bench runs [PART...]`.
//!
//! docs/contributing/benchmarks.md has the method.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

mod confinement;
mod sides;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::json;
use sides::{Finale, Peer, Work};
use support::{SshHost, World, merged};

const PACKAGES: [&str; 2] = ["ansible-core==2.20.3", "ansible-runner==2.4.3"];
const PARTS: [&str; 5] = ["file", "mixed", "ssh", "fleet", "confined"];
const OBJECTS: usize = 30;
const FLEET_ROUNDS: u32 = 2;

/// The mean of each side.
#[derive(Clone, Copy, Default)]
struct Pair {
    finale: Duration,
    peer: Duration,
}

fn main() -> ExitCode {
    let world = World::new();
    let host = SshHost::start(&world);
    let tools = [world.pip("ansible-2.20.3-runner-2.4.3", "3.14.8", &PACKAGES), host.client()];
    let here = |playbook| Work {
        playbook,
        host: json!({"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}),
        vars: json!({"dir": world.dir, "label": "finale", "round": 0, "state": "present"}),
    };
    let [debug, file, mixed] =
        [include_str!("debug.yml"), include_str!("file.yml"), include_str!("mixed.yml")].map(here);
    let remote = Work {
        host: merged(host.variables(), json!({"ansible_ssh_private_key_file": host.key_file()})),
        ..mixed.with(json!({"dir": world.scratch("remote")}))
    };

    println!("{:44}{:>10}{:>16}{:>8}{:>8}", "", "Finale", "ansible-runner", "ratio", "target");
    let parts: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    assert!(parts.iter().all(|part| PARTS.contains(&part.as_str())), "the parts are {PARTS:?}");
    let (one_run, mut is_met) = (|work, rounds| one_run(&world, &tools, work, rounds), true);
    for part in PARTS.into_iter().filter(|part| parts.is_empty() || parts.iter().any(|chosen| chosen == part)) {
        is_met &= match part {
            "file" => report_cpu("one file", one_run(&file, 20), 5.0),
            "mixed" => report_cpu("facts and 10 mixed tasks", one_run(&mixed, 5), 2.0),
            "ssh" => report("Time of the mixed playbook over SSH", one_run(&remote, 5).time, 1.5),
            "confined" => {
                let allowed = [world.dir.clone(), host.programs().into(), host.key_file()];
                let finale = confinement::start(&world, &tools, &allowed);
                confinement::applies(&world, &finale, "CPU of one debug", &debug, 100)
                    & confinement::applies(&world, &finale, "CPU of one file", &file, 60)
                    & confinement::applies(&world, &finale, "CPU of facts and 10 mixed tasks", &mixed, 10)
                    & confinement::applies(&world, &finale, "CPU of the mixed playbook over SSH", &remote, 10)
                    & confinement::lifecycles(&world, &finale, "CPU of a lifecycle with one file", &file, 30)
            }
            _ => {
                let [ready, lifecycle] = fleet(&world, &tools, &file);
                report(&format!("Time of {OBJECTS} objects to Ready"), ready, 4.0)
                    & report("Time of their whole lifecycle", lifecycle, 2.0)
            }
        };
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn report(title: &str, Pair { finale, peer }: Pair, target: f64) -> bool {
    let ratio = peer.div_duration_f64(finale);
    let (finale, peer, verdict) = (finale.as_millis(), peer.as_millis(), if ratio < target { "  missed" } else { "" });
    println!("{title:44}{finale:>7} ms{peer:>13} ms{ratio:>7.1}x{target:>7}x{verdict}");
    ratio >= target
}

fn report_cpu(playbook: &str, cost: Cost, target: f64) -> bool {
    let is_met = report(&format!("CPU of {playbook}"), cost.cpu, target);
    println!("{:44}{:>7} ms", "  of that, the reconcile around the run", cost.reconcile.as_millis());
    is_met
}

struct Cost {
    cpu: Pair,
    /// The provider's own part of Finale's CPU.
    reconcile: Duration,
    time: Pair,
}

/// A first round, in which each side fills its caches, is not counted.
fn one_run(world: &World, tools: &[PathBuf], work: &Work, rounds: u32) -> Cost {
    let (finale, peer) = (Finale::start(world, tools), Peer::new(world, tools));
    let works = |round| ["finale", "peer"].map(|side| work.with(json!({"label": World::unique(side), "round": round})));
    let object = world.ready(finale.create(&works(0)[0]));
    peer.run(&works(0)[1]);

    let reconcile = finale.own_cpu();
    let (before, mut time) = (Pair { finale: finale.cpu(), peer: peer.cpu() }, Pair::default());
    for [ours, theirs] in (1..=rounds).map(works) {
        time.finale += timed(|| finale.apply(&object, &ours)) / rounds;
        time.peer += timed(|| peer.run(&theirs)) / rounds;
    }
    let cpu = Pair { finale: (finale.cpu() - before.finale) / rounds, peer: (peer.cpu() - before.peer) / rounds };
    let reconcile = (finale.own_cpu() - reconcile) / rounds;
    confinement::retain(world, &object);
    Cost { cpu, reconcile, time }
}

/// To Ready, and from creation to the last proven deletion. Each round has a new provider, whose warming up counts.
fn fleet(world: &World, tools: &[PathBuf], work: &Work) -> [Pair; 2] {
    let [mut ready, mut removal] = [Pair::default(); 2];
    for _ in 0..FLEET_ROUNDS {
        let (finale, peer) = (Finale::start(world, tools), Peer::new(world, tools));
        let works = || [(); OBJECTS].map(|()| work.with(json!({"label": World::unique("fleet")})));
        let (ours, theirs, mut objects) = (works(), works(), Vec::new());
        ready.finale += timed(|| {
            objects.extend(ours.iter().map(|work| finale.create(work)));
            objects.iter().for_each(|object| drop(world.ready(object.clone())));
        });
        ready.peer += timed(|| peer.run_all(&theirs));
        assert_eq!(made(world), 2 * OBJECTS);
        removal.finale += timed(|| {
            objects.iter().for_each(|object| world.delete(object));
            objects.iter().for_each(|object| world.gone(object));
        });
        removal.peer += timed(|| peer.run_all(&theirs.map(|work| work.with(json!({"state": "absent"})))));
        assert_eq!(made(world), 0);
        objects.iter().for_each(|object| assert_eq!(world.confirmed(object), "Removed"));
    }
    let lifecycle = Pair { finale: ready.finale + removal.finale, peer: ready.peer + removal.peer };
    [ready, lifecycle].map(|sum| Pair { finale: sum.finale / FLEET_ROUNDS, peer: sum.peer / FLEET_ROUNDS })
}

fn made(world: &World) -> usize {
    let names = world.dir.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with("fleet")).count()
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
