//! What an object does about the claims of others: what it hands over, and what its teardown has to keep off. No I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::footprint::{Bequest, Handover, Holders};
use super::history::{Entry, History, Withheld};
use super::run::{LOCAL, Machine, Places, Task, Thing};
use super::spec::Spec;
use super::verdict;
use crate::managed::Neighbour;
use crate::managed::resource::Mark;

/// What one object leaves to another. A Secret stores it, so it is a format.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Legacy {
    Thing(Bequest),
    /// Work that no look sees, by the heir's claim on it.
    Work {
        places: Places,
        claim: Mark,
        host: String,
        entry: Box<Entry>,
    },
    /// Something that the heir claims was removed, so it has to be applied again.
    Loss,
}

pub(super) type Legacies<'a> = Vec<(&'a Neighbour, Legacy)>;

/// For a deletion. It notes in the history what became of each thing and task.
pub(super) fn hand_over<'a>(spec: &Spec, history: &mut History, holders: &Holders<'a>) -> Legacies<'a> {
    let things = history.footprint.hand_over(holders, verdict::may_pass(spec), true);
    let mut legacies: Legacies<'a> = things.into_iter().map(|(heir, thing)| (heir, Legacy::Thing(thing))).collect();

    let tasks = history.footprint.tasks(holders);
    let heirs: HashMap<_, _> =
        tasks.iter().filter_map(|(it, heir)| Some(((it.host.clone(), it.task.id()), (*heir)?))).collect();
    let heir_of = |host: &str, entry: &Entry| heirs.get(&(host.into(), entry.task.id())).copied();
    let counts = |task: &Task| !task.is_ignored(&spec.teardown.ignore_tasks);
    let is_all = history.is_complete()
        && !history.is_past_a_limit()
        && !history.may_lack_commands()
        && !tasks.is_empty()
        && tasks.iter().all(|(maker, heir)| heir.is_some() || maker.task.is_incidental())
        && history.entries().all(|(host, entry)| heir_of(host, entry).is_some() || !counts(&entry.task))
        && verdict::work(spec, history).next().is_none();
    (history.teardown.is_all_handed_over, history.teardown.has_a_twin) = (is_all, history.footprint.has_twins(holders));

    for (host, entries) in &mut history.hosts {
        entries.retain(|entry| {
            let Some(Handover { heir, places, claim }) = heir_of(host, entry).filter(|_| counts(&entry.task)) else {
                return true;
            };
            history.teardown.handed_over.insert(entry.task.full_name(), holders.name(heir));
            legacies.push((heir, Legacy::Work { places, claim, host: host.clone(), entry: entry.clone().into() }));
            false
        });
    }
    name_claimants(spec, history, holders);
    legacies
}

/// Brings up to date for whose sake each task of the last teardown was skipped.
pub(super) fn name_claimants(spec: &Spec, history: &mut History, holders: &Holders<'_>) {
    if history.teardown.withheld.is_empty() {
        return;
    }
    let (aliases, machines) = (history.footprint.aliases(holders, &spec.teardown.ignore_tasks), machines(history));
    for Withheld { on, marks, claimant, .. } in &mut history.teardown.withheld {
        let found = machines.iter().filter(|(host, _)| host == on).find_map(|(_, places)| {
            let by_alias = || marks.iter().find_map(|mark| aliases.get(&(*places, *mark)).copied());
            holders.of(*places, marks.iter().copied()).map(|held| held.heir).or_else(by_alias)
        });
        *claimant = found.map(|claimant| holders.name(claimant));
    }
}

/// The machines that a teardown may act on, each with what its guard calls it.
fn machines(history: &History) -> BTreeSet<(String, Places)> {
    let (known, local) = (history.machines.expected(true), Machine::local_at(LOCAL));
    let known = known.iter().flat_map(|(host, machines)| machines.iter().map(move |machine| (host.as_str(), machine)));
    let sites = history.footprint.sites.iter().map(|site| (site.host.as_str(), &site.machine));
    let all = known.chain(sites).chain(local.iter().map(|machine| (LOCAL, machine)));
    all.map(|(host, machine)| (if machine.is_local() { LOCAL } else { host }.into(), machine.places())).collect()
}

/// What a teardown has to keep off: marks, each with the hosts on which they are claimed.
pub(super) fn claimed(spec: &Spec, history: &History, holders: &Holders<'_>) -> Vec<(Vec<String>, Vec<Mark>)> {
    let (mut hosts, mut claimed) = (HashMap::<_, Vec<_>>::new(), BTreeMap::<BTreeSet<_>, BTreeSet<_>>::new());
    for (host, places) in machines(history) {
        places.into_iter().for_each(|place| hosts.entry(place).or_default().push(host.clone()));
    }
    let hosts_at = |place| hosts.get(&place).into_iter().flatten().cloned();
    for (places, things) in holders.groups() {
        if let Some(own) = Some(BTreeSet::from_iter(places.iter().flat_map(hosts_at))).filter(|own| !own.is_empty()) {
            claimed.entry(own).or_default().extend(things.iter());
        }
    }
    for (places, mark) in history.footprint.aliases(holders, &spec.teardown.ignore_tasks).into_keys() {
        claimed.entry(places.into_iter().flat_map(hosts_at).collect()).or_default().insert(mark);
    }
    claimed.into_iter().map(|(hosts, marks)| (Vec::from_iter(hosts), Vec::from_iter(marks))).collect()
}

/// What has come of taking in legacies.
#[derive(Default)]
pub(super) struct Inherited {
    pub has_lost_something: bool,
    /// Things on a machine that the object no longer knows.
    pub out_of_reach: Vec<Thing>,
}

pub(super) fn inherit(history: &mut History, legacies: Vec<Legacy>) -> Inherited {
    let (mut inherited, mut things) = (Inherited::default(), Vec::new());
    for legacy in legacies {
        match legacy {
            Legacy::Thing(thing) => things.push(thing),
            Legacy::Loss => inherited.has_lost_something = true,
            Legacy::Work { places, claim, mut host, mut entry } => {
                if let Some(own) = history.footprint.claimant(places, claim) {
                    (host, entry.task) = (own.host.clone(), own.task.clone());
                }
                let entries = history.hosts.entry(host).or_default();
                entries.extend(entries.iter().all(|own| own.task.id() != entry.task.id()).then_some(*entry));
                history.has_acted = true;
            }
        }
    }
    inherited.out_of_reach = history.footprint.inherit(things);
    inherited
}
