//! An object claims what its tasks name, also where they found it in place, and all else that they made.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::marks::{Identity, Marker};
use super::{Footprint, Made, Maker, Site};
use crate::ansible::run::{Flag, Kind, Outcome, Run, Standing, TaskResult, Thing};
use crate::managed::Neighbour;
use crate::managed::resource::{Mark, MarkSet, Marks};

/// Of the things of a site that no task names. Their tasks' marks still stand for the rest.
const UNNAMED_LIMIT: usize = 500;

/// A task as it last ran on a site.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Claimant {
    pub maker: Maker,
    /// The marks of what it names, of its work as a whole, and of what is around or in those.
    pub names: MarkSet,
    pub work: Option<Mark>,
    pub others: MarkSet,
    /// For a look, should it inherit the thing: another object's arguments may hold that one's secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Thing>,
    /// It came with the latest edit, and makes things that it does not name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new_and_vague: bool,
}

impl Claimant {
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.names.iter().chain(self.work).chain(self.others.iter())
    }

    fn id(&self) -> (String, String) {
        (self.maker.host.clone(), self.maker.task.id())
    }
}

fn may_claim(result: &TaskResult) -> bool {
    let task = &result.task;
    !task.is(Flag::Reading) && !task.is(Flag::Chore) && (!task.is(Flag::Quiet) || !result.claims.is_empty())
}

impl Site {
    /// A task that has run claims only what it names now. One that was skipped, or failed, keeps its claims.
    pub(super) fn claim(&mut self, results: &[&TaskResult], identity: &Identity) {
        let marker = Marker::of(self, identity);
        let settled: HashSet<_> = self.claimants.iter().filter(|it| !it.is_new_and_vague).map(Claimant::id).collect();
        let claimant = |result: &&TaskResult| {
            let TaskResult { host, task, claims, .. } = result;
            let others = claims
                .iter()
                .flat_map(|it| marker.around(it).into_iter().chain(marker.content(it).into_iter().flatten()));
            let names_its_thing = task.only_removes() || claims.iter().any(|it| it.standing == Standing::Requested);
            let is_vague = task.is(Flag::Opaque) || task.is_like("unarchive") || !names_its_thing;
            Claimant {
                maker: Maker::of(result),
                names: claims.iter().flat_map(|claim| marker.names(claim)).collect(),
                work: marker.work(task),
                others: others.chain(marker.command(task, true)).collect(),
                call: claims.iter().find(|claim| claim.kind == Kind::Call).cloned(),
                is_new_and_vague: is_vague && !settled.contains(&(host.clone(), task.id())),
            }
        };
        let new: Vec<_> = results.iter().filter(|it| it.has_succeeded() && may_claim(it)).map(claimant).collect();
        let replaced: HashSet<_> = new.iter().map(Claimant::id).collect();
        self.claimants.retain(|old| !replaced.contains(&old.id()));
        self.claimants.extend(new);
    }

    /// The things that it claims, though no task names them.
    pub(super) fn unnamed(&self) -> impl Iterator<Item = &Made> {
        let is_claimed = |made: &&Made| made.is_work() && !made.is_named && !made.is_stale;
        self.things.iter().filter(is_claimed).take(UNNAMED_LIMIT)
    }

    fn claims(&self, marker: Marker<'_>) -> impl Iterator<Item = Mark> {
        let unnamed = self.unnamed().flat_map(move |made| [marker.names(&made.thing), marker.around(&made.thing)]);
        self.claimants.iter().flat_map(Claimant::marks).chain(unnamed.flatten())
    }
}

impl Footprint {
    /// A command that a probe has had skipped has found its work in place.
    pub(super) fn claim_skipped(&mut self, run: &Run) {
        for (host, results) in run.by_host() {
            let probes = results.iter().filter(|it| it.task.is(Flag::Quiet) || it.task.is(Flag::Reading));
            let probed: HashSet<_> = probes.filter(|it| it.task.has_run()).flat_map(|it| &it.sets).collect();
            let is_guarded = |result: &&&TaskResult| {
                result.outcome == Outcome::Skipped
                    && result.task.is(Flag::Opaque)
                    && result.reads.iter().any(|name| probed.contains(name))
            };
            for result @ TaskResult { task, .. } in results.iter().filter(is_guarded) {
                let place = if task.delegate.is_empty() { host } else { &task.delegate };
                let Some(site) = self.sites.iter_mut().find(|site| site.host == place) else { continue };
                if site.claimants.iter().all(|old| old.id() != (host.into(), task.id())) {
                    let work = Marker::of(site, &self.identity).command(task, false);
                    let (maker, names, others) = (Maker::of(result), MarkSet::default(), MarkSet::default());
                    site.claimants.push(Claimant { maker, names, work, others, call: None, is_new_and_vague: false });
                }
            }
        }
    }

    /// All that the object claims.
    pub fn claims(&self) -> Marks {
        let of_site = |site| {
            let marker = Marker::of(site, &self.identity);
            site.claims(marker).map(move |mark| (marker.places, mark))
        };
        self.sites.iter().flat_map(of_site).collect()
    }

    /// The files that an apply has written, each with its host, and with an object that writes other content there.
    pub fn conflicts<'a>(
        &self,
        run: &'a Run,
        others: &'a [Arc<Neighbour>],
    ) -> Vec<(&'a Thing, &'a str, &'a Neighbour)> {
        let (mut found, mut writers) = (Vec::new(), HashMap::new());
        for result in run.results.iter().filter(|result| !result.claims.is_empty() && result.has_succeeded()) {
            let Some(machine) = result.place.as_ref().and_then(|place| run.machine_at(place)) else { continue };
            let marker = Marker::at(&machine, &self.identity);
            for (claim, [any, same]) in result.claims.iter().filter_map(|claim| Some((claim, marker.content(claim)?))) {
                let writes_it = |other: &&Arc<Neighbour>| other.posting.claims.groups().iter().any(|it| it.1.has(any));
                let writers: &Vec<_> = writers.entry(any).or_insert_with(|| others.iter().filter(writes_it).collect());
                let differs = |claims: &Marks| claims.has(marker.places, any) && !claims.has(marker.places, same);
                let rival = writers.iter().find(|other| differs(&other.posting.claims));
                found.extend(rival.map(|rival| (claim, result.host.as_str(), &***rival)));
            }
        }
        found
    }
}
