//! Records a clean lifecycle of each scenario, makes a case of each write and fault, and runs them side by side.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Instant;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::faults::{AT_EVERY_WRITE, Fault, Mishap, THROUGHOUT};
use super::jobs::{self, JOB};
use super::outages::OUTAGES;
use super::outside::SET;
use super::promises::Broken;
use super::replica;
use super::scenarios::{ANSIBLE, SCENARIOS, Scenario, THING, UNDO};
use super::trial::Trial;
use super::writes::{START_RUN, WriteId};
use crate::support::{Sets, World, everything};

const SEED: &str = "finale";
/// Most of a case is waiting, unless it runs Ansible.
const LANES: usize = 32;
const ANSIBLE_LANES: usize = 6;
/// A race can spare a lifecycle one of the recorded writes. A case whose fault never fires has failed.
const MOST_TRIES: usize = 3;

pub enum Selection {
    Sample,
    StartingWith(String),
}

/// Each has a cluster of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    WithoutNode,
    InJobs,
}

impl Part {
    /// Its scenarios, and its outages.
    fn lifecycles(self) -> (&'static [Scenario], &'static [Scenario]) {
        match self {
            Self::WithoutNode => (&SCENARIOS, &OUTAGES),
            Self::InJobs => (&jobs::SCENARIOS, &jobs::OUTAGES),
        }
    }
}

#[derive(Clone)]
struct Case {
    name: String,
    scenario: Scenario,
    fault: Fault,
}

impl Case {
    fn new(scenario: Scenario, fault: Fault) -> Self {
        Self { name: format!("{}/{fault}", scenario.name), scenario, fault }
    }

    fn restarts_api_server(&self) -> bool {
        matches!(self.fault, Fault::At(_, Mishap::Restart))
    }
}

struct Bench {
    sets: Sets,
    upstream: kube::Client,
    failures: Mutex<Vec<String>>,
}

pub fn run(parts: &[Part], selection: &Selection) {
    let outcomes: Vec<_> = parts.iter().filter_map(|part| run_part(*part, selection)).collect();
    let failures = outcomes.concat();
    assert!(failures.is_empty(), "to run one again, set CASE to its name:\n{}", failures.join("\n"));
    assert!(!outcomes.is_empty(), "no case has such a name");
}

/// Returns the failures, unless no case is selected.
fn run_part(part: Part, selection: &Selection) -> Option<Vec<String>> {
    let (scenarios, outages) = part.lifecycles();
    let outages = outages.iter().map(|&scenario| Case { name: scenario.name.into(), scenario, fault: Fault::None });
    let mut cases: Vec<_> = outages.filter(|case| selection.has(case)).collect();
    let is_one_outage = cases.iter().any(|case| matches!(selection, Selection::StartingWith(it) if *it == case.name));
    let scenarios: Vec<_> = scenarios.iter().copied().filter(|it| !is_one_outage && selection.may_have(it)).collect();
    if scenarios.is_empty() && cases.is_empty() {
        return None;
    }
    let (started, bench) = (Instant::now(), Bench::new(part));
    let recordings = side_by_side(scenarios, LANES, |scenario| (scenario, bench.record(scenario)));
    for (scenario, writes) in &recordings {
        println!("{}: {}", scenario.name, writes.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "));
        cases.extend(selection.choose(*scenario, writes));
    }
    let names: Vec<_> = cases.iter().map(|case| case.name.clone()).collect();
    let (alone, together): (Vec<_>, Vec<_>) = cases.into_iter().partition(Case::restarts_api_server);
    let (heavy, light) = together.into_iter().partition(|case| part == Part::InJobs || case.name.starts_with(ANSIBLE));
    let run_all = |(cases, lanes): (Vec<Case>, usize)| side_by_side(cases, lanes, |case| drop(bench.try_case(&case)));
    side_by_side(vec![(heavy, ANSIBLE_LANES), (light, LANES)], 2, run_all);
    run_all((alone, 1));

    println!("| Scenario | Writes | Cases |\n|---|---|---|");
    for (scenario, writes) in &recordings {
        let cases = names.iter().filter(|name| name.starts_with(&format!("{}/", scenario.name))).count();
        println!("| `{}` | {} | {cases} |", scenario.name, writes.len());
    }
    let failures = bench.failures.lock().unwrap().clone();
    println!("{} cases in {:.0?}, of which {} failed", names.len(), started.elapsed(), failures.len());
    let is_clean_only = matches!(selection, Selection::StartingWith(start) if start.ends_with("/clean"));
    (is_clean_only || !names.is_empty() || !failures.is_empty()).then_some(failures)
}

impl Selection {
    fn may_have(&self, scenario: &Scenario) -> bool {
        let Self::StartingWith(start) = self else { return true };
        start.starts_with(&format!("{}/", scenario.name)) || scenario.name.starts_with(start)
    }

    fn has(&self, case: &Case) -> bool {
        match self {
            Self::StartingWith(start) => case.name.starts_with(start),
            Self::Sample if case.name.starts_with(JOB) => match &case.fault {
                Fault::At(write, mishap) => {
                    write.label == START_RUN
                        && matches!((write.nth, mishap), (1, Mishap::Late) | (2, Mishap::CrashAfter))
                }
                _ => case.name == jobs::UNREACHABLE_POD,
            },
            // The sample leaves restarts and lasting faults, which cost most, to cheaper scenarios. It has all outages.
            Self::Sample if case.restarts_api_server() => case.scenario.name == THING,
            Self::Sample => !case.name.starts_with(ANSIBLE) || matches!(case.fault, Fault::At(..)),
        }
    }

    fn choose(&self, scenario: Scenario, writes: &[WriteId]) -> Vec<Case> {
        let at = |write: &WriteId, mishap| Case::new(scenario, Fault::At(write.clone(), mishap));
        let mishaps = |write| if scenario.name == JOB { jobs::mishaps_at(write) } else { &AT_EVERY_WRITE };
        let mut at_writes: Vec<_> =
            writes.iter().flat_map(|write| mishaps(write).iter().map(|it| at(write, *it))).collect();
        // Where a result is at stake: `delete` has succeeded, and only the provider's memory knows.
        let restart = writes.iter().find(|write| write.label.ends_with("Verifying")).map(|it| at(it, Mishap::Restart));
        let mut throughout = THROUGHOUT.map(|fault| Case::new(scenario, fault)).to_vec();
        if matches!(self, Self::Sample) && scenario.name != JOB {
            if scenario.name == SET {
                // A fault in a set's apply may leave a write in doubt, which takes a minute to settle.
                let applying = writes.iter().take_while(|write| !write.label.ends_with("Deleting")).count();
                at_writes.drain(..applying * AT_EVERY_WRITE.len());
                throughout.retain(|case| case.fault != Fault::FullEtcd);
            }
            at_writes.sort_by_cached_key(|case| Sha256::digest(format!("{SEED} {}", case.name)).to_vec());
            at_writes.truncate(if scenario.name.starts_with(ANSIBLE) { 1 } else { 4 });
        }
        throughout.into_iter().chain(at_writes).chain(restart).filter(|case| self.has(case)).collect()
    }
}

impl Bench {
    fn new(part: Part) -> Self {
        let world = if part == Part::InJobs { World::on_node() } else { World::new() };
        if part == Part::InJobs {
            world.grant_jobs();
        }
        world.grant(Some(json!({"kind": "Group", "name": "system:serviceaccounts"})), everything());
        let sets = Sets::without_rights(world);
        sets.equip_provider();
        let mut config = replica::config(&sets, sets.sandbox().provider_kubeconfig());
        config.default_retry = false;
        let upstream = sets.runtime.block_on(async { config.try_into() }).unwrap();
        Self { sets, upstream, failures: Mutex::default() }
    }

    /// The writes of a clean lifecycle. Those of the Lease are the same for every kind, so one scenario has them.
    fn record(&self, scenario: Scenario) -> Vec<WriteId> {
        let mut writes = self.try_case(&Case::new(scenario, Fault::None)).unwrap_or_default();
        if scenario.name == UNDO {
            // A crash in a first apply leaves things whose history is unknown, and no undo takes those.
            let is_applied = |write: &WriteId| write.label == "event-old-CreatedExternalResource";
            writes.drain(..writes.iter().position(is_applied).unwrap_or_default());
            // The scenario `ansible` has these.
            writes.retain(|write| !write.label.contains("config") && !write.label.contains("usage"));
        }
        if scenario.name == JOB {
            writes.retain(|write| !jobs::mishaps_at(write).is_empty());
        }
        writes.retain(|write| {
            (write.nth == 1 || !write.is_periodic()) && (scenario.name == THING || !write.is_of_lease())
        });
        writes
    }

    /// Returns the writes that landed, unless the case failed.
    fn try_case(&self, case: &Case) -> Option<Vec<WriteId>> {
        let mut tries = (0..MOST_TRIES).map(|_| catch_unwind(AssertUnwindSafe(|| self.play(case))));
        let failure = match tries.find(|outcome| !matches!(outcome, Ok(Ok(None)))) {
            Some(Ok(Ok(writes))) => return writes,
            Some(Ok(Err(Broken(promise, how)))) => format!("broke {promise:?}: {how}"),
            Some(Err(_)) => "panicked".into(),
            None => "never met its fault".into(),
        };
        self.failures.lock().unwrap().push(format!("{} {failure}", case.name));
        None
    }

    /// Returns the writes that landed, unless the fault did not fire.
    fn play(&self, case: &Case) -> Result<Option<Vec<WriteId>>, Broken> {
        let started = Instant::now();
        let mut trial = Trial::begin(&self.sets, self.upstream.clone(), case.scenario.program, case.fault.clone());
        let verdict = (case.scenario.play)(&mut trial).and_then(|()| trial.conclude());
        let has_fired = case.fault == Fault::None || trial.scene.history().has_fired;
        match &verdict {
            Ok(()) if has_fired => println!("ok {} ({:.0?})", case.name, started.elapsed()),
            Ok(()) => println!("--- {} did not meet its fault\n{}", case.name, trial.account()),
            Err(broken) => println!("--- {}: {broken:?}\n{}", case.name, trial.account()),
        }
        verdict.map(|()| has_fired.then(|| trial.scene.history().landed.clone()))
    }
}

/// Works through the items with so many threads, and keeps their order.
fn side_by_side<T: Send, R: Send>(items: Vec<T>, lanes: usize, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let (queue, done) = (Mutex::new(items.into_iter().enumerate()), Mutex::new(std::collections::BTreeMap::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..lanes {
            scope.spawn(|| {
                while let Some((position, item)) = next() {
                    let result = work(item);
                    done.lock().unwrap().insert(position, result);
                }
            });
        }
    });
    done.into_inner().unwrap().into_values().collect()
}
