//! An object claims what its tasks name, also where they found it in place, and all else that they made.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::holders::{Handover, Holders};
use super::marks::{self, Identity, Marker};
use super::{Footprint, Made, Maker, Site};
use crate::ansible::run::{Flag, Kind, Outcome, Run, Standing, TaskResult, Thing};
use crate::managed::Neighbour;
use crate::managed::resource::{Mark, MarkSet, Marks};

/// Of the things of a site that none of its claimants names. Their tasks' marks still stand for the rest.
const UNNAMED_LIMIT: usize = 500;

/// A task as it last ran on a site.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Claimant {
    pub maker: Maker,
    /// The marks of what it names, of what is around that or is to stay away, and of a file that it writes whole.
    pub names: MarkSet,
    pub around: MarkSet,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<[Mark; 2]>,
    /// For a look, should it inherit the thing: another object's arguments may hold that one's secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Thing>,
    /// It came with the latest edit, and makes things that it does not name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new_and_vague: bool,
    /// It came with the latest edit, and may have found its lines in place without naming them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new_editor: bool,
}

impl Claimant {
    pub fn marks(&self, marker: Marker<'_>) -> impl Iterator<Item = Mark> {
        let of_task = marker.work(&self.maker.task).into_iter().chain([marker.ran(&self.maker.task), marker.twin()]);
        self.names.iter().chain(self.around.iter()).chain(self.content.into_iter().flatten()).chain(of_task)
    }

    /// It only shows where the object has looked, by which a twin is told from an object that merely has its spec.
    pub fn is_probe(&self) -> bool {
        self.maker.task.is_probe() && self.names.is_empty()
    }

    fn id(&self) -> (String, String) {
        (self.maker.host.clone(), self.maker.task.id())
    }
}

fn may_claim(TaskResult { task, claims, sets, .. }: &TaskResult) -> bool {
    !task.is(Flag::Chore) && (!task.is_probe() || !claims.is_empty() || !sets.is_empty())
}

impl Site {
    /// A task that has run claims only what it names now. One that was skipped, or failed, keeps its claims.
    pub(super) fn claim(&mut self, results: &[&TaskResult], identity: &Identity) {
        let marker = Marker::of(self, identity);
        let settled: HashSet<_> = self.claimants.iter().filter(|it| !it.is_new_and_vague).map(Claimant::id).collect();
        let old = self.claimants.iter().filter(|it| !it.is_new_editor);
        let settled_names: HashSet<_> = old.flat_map(|it| it.names.iter()).collect();
        let claimant = |result: &&TaskResult| {
            let TaskResult { host, task, claims, absences, rewrites, outcome, .. } = result;
            let is_new_edit = |it: &Thing| {
                it.kind == Kind::Line
                    && it.lines.is_empty()
                    && !marker.names(it).iter().any(|it| settled_names.contains(it))
            };
            // A command that writes a file just as it was has found its work in place.
            let found = rewrites.iter().filter(|it| it.was.as_ref().is_some_and(|was| was.seal == it.now.seal));
            let found: Vec<_> = found.map(|it| Thing { name: it.name.clone(), ..Thing::default() }).collect();
            let named = || claims.iter().chain(found.iter().take(UNNAMED_LIMIT));
            let names_its_thing = task.only_removes() || claims.iter().any(|it| it.standing == Standing::Requested);
            let is_vague = !task.is_probe() && (task.is(Flag::Opaque) || task.is_like("unarchive") || !names_its_thing);
            Claimant {
                maker: Maker::of(result),
                names: named().flat_map(|claim| marker.names(claim)).collect(),
                around: named()
                    .flat_map(|claim| marker.around(claim))
                    .chain(absences.iter().map(marks::absence))
                    .collect(),
                content: claims.iter().find_map(|claim| marker.content(claim)),
                call: claims.iter().find(|claim| claim.kind == Kind::Call).cloned(),
                is_new_and_vague: is_vague && !settled.contains(&(host.clone(), task.id())),
                is_new_editor: (*outcome == Outcome::Ok || task.module == "replace") && claims.iter().any(is_new_edit),
            }
        };
        // A probe may fail just because its thing is not there.
        let has_answered =
            |it: &TaskResult| it.has_succeeded() || (it.task.is_probe() && it.outcome != Outcome::Unreachable);
        let new: Vec<_> = results.iter().filter(|it| has_answered(it) && may_claim(it)).map(claimant).collect();
        let replaced: HashSet<_> = new.iter().map(Claimant::id).collect();
        self.claimants.retain(|old| !replaced.contains(&old.id()));
        self.claimants.extend(new);
    }

    /// The things that it claims though no task has named them: a command's, or those of a task that is skipped.
    pub(super) fn unnamed(&self, marker: Marker<'_>) -> impl Iterator<Item = &Made> {
        let named: HashSet<_> = self.claimants.iter().flat_map(|it| it.names.iter()).collect();
        let is_named =
            move |made: &Made| made.is_named && marker.names(&made.thing).iter().any(|it| named.contains(it));
        self.things.iter().filter(move |made| made.is_work() && !made.is_stale && !is_named(made)).take(UNNAMED_LIMIT)
    }

    fn claims(&self, marker: Marker<'_>) -> impl Iterator<Item = Mark> {
        let unnamed = self.unnamed(marker).flat_map(move |it| marker.claims(&it.thing));
        self.claimants.iter().flat_map(move |it| it.marks(marker)).chain(unnamed)
    }

    /// Another object with the same spec that has done nothing here in another way, as one would whose work depends on
    /// its name. It wants all that this one does, though probes may have had it skip any of that.
    pub(super) fn twin<'a>(&self, marker: Marker<'_>, holders: &Holders<'a>) -> Option<Handover<'a>> {
        let mut same_specs = holders.all_of(marker.places, marker.twin()).filter(|_| !self.is_departed);
        same_specs.find(|Handover { heir, .. }| {
            let has = |mark| heir.posting.claims.has(marker.places, mark);
            !self.claimants.iter().filter(|it| has(marker.ran(&it.maker.task))).any(
                |Claimant { maker, content, .. }| {
                    marker.work(&maker.task).is_some_and(|work| !has(work))
                        || content.is_some_and(|[any, same]| has(any) && !has(same))
                },
            )
        })
    }
}

impl Footprint {
    pub fn applied_tasks(&self) -> Vec<String> {
        let keys = self.sites.iter().flat_map(|site| &site.claimants).map(|it| &it.maker.task.key);
        BTreeSet::from_iter(keys).into_iter().cloned().collect()
    }

    pub fn has_twins(&self, holders: &Holders<'_>) -> bool {
        let mut sites = self.sites.iter().filter(|site| !site.claimants.is_empty());
        sites.all(|site| site.twin(Marker::of(site, &self.identity), holders).is_some())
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
