//! The footprint: the things that applies made, by machine. The record stores it, so its fields are a format. No I/O.

mod claims;
mod handover;
mod holders;
mod inheritance;
mod keep;
mod lines;
mod look;
mod marks;
mod merge;
mod removed;
mod sites;
mod stale;
mod teardown;
#[cfg(test)]
pub(super) mod tests;
mod undo;

use std::collections::{BTreeSet, HashSet};

use finale_apis::ansible::FootprintCounts;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::claims::Claimant;
pub(super) use self::holders::{Handover, Holders};
pub(super) use self::inheritance::Bequest;
pub(super) use self::keep::{Keep, KeepError};
pub(super) use self::look::Look;
pub(super) use self::marks::Identity;
use super::run::{Machine, Run, Standing, Task, TaskResult, Thing};

pub(super) const THINGS_LIMIT: usize = 400_000;
/// For their names, lines and arguments, in bytes.
pub(super) const WEIGHT_LIMIT: usize = 64 * 1024 * 1024;
/// For what an undo needs. Past it, things stay on record, and cannot be undone.
const REVERSALS_LIMIT: usize = 16 * 1024 * 1024;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Footprint {
    pub sites: Vec<Site>,
    /// Applies have made things that are not here.
    pub has_overflowed: bool,
    /// A task of an apply has written its lines anew in a teardown. Only a check tells whether it does so every time.
    pub was_rewritten: bool,
    /// The keys of the includes that have run. What one brings in is not seen while it is skipped.
    includes: BTreeSet<String>,
    /// The keys of the tasks of the last complete apply.
    known_tasks: BTreeSet<String>,
    /// As of the last apply.
    pub identity: Identity,
}

/// A machine, as one host reaches it.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Site {
    pub host: String,
    pub machine: Machine,
    /// Each login's variables as they were last used, the latest last. They may hold secrets.
    routes: Vec<(String, Map<String, Value>)>,
    makers: Vec<Maker>,
    things: Vec<Made>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    claimants: Vec<Claimant>,
    /// What was there before an apply took it away. If a later task puts it back, it is not ours.
    displaced: BTreeSet<String>,
    /// The last complete apply did not come here.
    pub is_departed: bool,
    /// Its host has come to stand for another machine, so it has a name of its own.
    is_former: bool,
    /// The last teardown came here.
    pub is_torn_down: bool,
}

/// One execution of a task.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Maker {
    pub task: Task,
    /// The host that the task was for, which is not the site's if it was delegated.
    pub host: String,
    login: String,
    /// The paths that it copies from, on its host.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sources: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Made {
    pub thing: Thing,
    /// Its position among the site's makers, which are in the order in which they ran.
    pub maker: usize,
    /// Whether its task names it, so that it shows when that names another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_named: bool,
    /// Its task has left the spec or names something else, or its machine has left the inventory.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_stale: bool,
    /// It may be stale only in appearance, as when its task was edited and not dropped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    may_be_wanted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
    /// The reason for its fate, or the object that is the cause of that.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub why: String,
}

/// What a teardown, an undo or a handover has done about a thing.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fate {
    /// It sets up the same package or directory.
    Shared,
    /// It has written the whole file, so it means what is there now.
    Rewritten,
    /// It has made the call with `state: absent`.
    Removed,
    /// Another object claims it, and has it on record now.
    HandedOver,
    /// Another object claims something that would go with it.
    InUse,
    Undone,
    /// The undo has left it for the sake of data, or of what needs it.
    Spared,
    /// The undo has left it since it has changed, or could not be removed.
    Refused,
}

/// A thing with all that is known of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item<'a> {
    pub site: &'a Site,
    pub maker: &'a Maker,
    pub made: &'a Made,
}

impl Footprint {
    /// Takes in an apply, however it ended. What a result `is_in_doubt` names may be the work of an earlier one.
    pub fn record_apply(&mut self, run: &Run, is_in_doubt: impl Fn(&TaskResult) -> bool) {
        for (at, results) in self.follow(run, true) {
            self.sites[at].merge(&results, &is_in_doubt);
            self.sites[at].claim(&results, &self.identity);
        }
        self.find_stale(run);
        self.has_overflowed |= run.has_too_many_things;
        self.tidy();
    }

    /// Takes in how a check reached each machine and, with an unknown history, what its tasks name.
    pub fn record_check(&mut self, run: &Run, is_in_doubt: impl Fn(&TaskResult) -> bool) {
        for (at, results) in self.follow(run, false) {
            self.sites[at].merge(&results, &is_in_doubt);
        }
        self.tidy();
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> + Clone {
        self.sites.iter().flat_map(Site::items)
    }

    /// None if there is nothing to count.
    pub fn counts(&self) -> Option<FootprintCounts> {
        let (mut counts, mut machines) = (FootprintCounts::default(), HashSet::new());
        for Item { site, made, .. } in self.items().filter(|item| item.made.is_work()) {
            counts.things += 1;
            counts.stale += u32::from(made.is_stale);
            counts.machines += u32::from(machines.insert((&site.machine.id, &site.machine.address)));
        }
        (counts.things > 0).then_some(counts)
    }

    /// Keeps to the limits, and drops what nothing refers to: a route above all, with its passwords.
    fn tidy(&mut self) {
        let (mut count, mut weight, mut copies) = (0, 0, 0);
        for site in &mut self.sites {
            site.things.retain_mut(|made| {
                let size = made.thing.weight_of_reversal();
                if copies + size > REVERSALS_LIMIT {
                    made.thing.give_up_copies();
                } else {
                    copies += size;
                }
                (count, weight) = (count + 1, weight + made.thing.weight());
                count <= THINGS_LIMIT && weight <= WEIGHT_LIMIT
            });
            let used: Vec<_> = BTreeSet::from_iter(site.things.iter().map(|made| made.maker)).into_iter().collect();
            site.things.iter_mut().for_each(|made| made.maker = used.partition_point(|&at| at < made.maker));
            let makers = std::mem::take(&mut site.makers).into_iter().enumerate();
            site.makers = makers.filter(|(at, _)| used.binary_search(at).is_ok()).map(|(_, maker)| maker).collect();
        }
        self.has_overflowed |= count > THINGS_LIMIT || weight > WEIGHT_LIMIT;
        self.sites.retain(|site| !(site.things.is_empty() && site.displaced.is_empty() && site.claimants.is_empty()));
    }
}

impl Site {
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> + Clone {
        self.things.iter().filter_map(|made| Some(Item { site: self, maker: self.makers.get(made.maker)?, made }))
    }

    /// What messages and `skipHosts` call it. The name of a host from `add_host` may be a secret.
    pub fn name(&self) -> &str {
        self.machine.shown.split_once(" at ").filter(|_| !self.is_former).map_or(&self.host, |(name, _)| name)
    }
}

impl Item<'_> {
    /// The same for it in any run.
    pub fn id(self) -> impl Eq + std::hash::Hash + Send + Sync + use<> {
        (self.site.host.clone(), self.site.machine.address.clone(), merge::key(&self.made.thing))
    }
}

impl Made {
    /// Whether it was asked for, as far as is known. Nothing else holds a deletion.
    pub fn is_work(&self) -> bool {
        self.thing.standing >= Standing::Named
    }

    fn settle(&mut self, fate: Option<Fate>, why: &str) {
        (self.fate, self.why) = (fate, why.into());
    }
}

impl std::fmt::Debug for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
