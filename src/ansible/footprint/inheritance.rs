//! Takes in the things that other objects have handed over, as if the tasks that claim them had made them.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::marks::Marker;
use super::merge::{Things, key};
use super::{Footprint, Made, Maker, Site};
use crate::ansible::run::{Kind, Places, Task, Thing};
use crate::managed::resource::Mark;

/// One thing for an heir. A Secret stores it, so its fields are a format.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(in crate::ansible) struct Bequest {
    pub(super) places: Places,
    /// The heir's claim that it goes by.
    pub(super) claim: Mark,
    pub(super) thing: Thing,
    /// Whether that claim names it.
    pub(super) is_named: bool,
}

impl Footprint {
    /// The task that has a claim.
    pub fn claimant(&self, places: Places, claim: Mark) -> Option<&Maker> {
        let sites = self.sites.iter().filter(|site| is_same(site.machine.places(), places));
        sites.flat_map(|site| &site.claimants).find(|it| it.marks().any(|mark| mark == claim)).map(|it| &it.maker)
    }

    /// Takes in what other objects have left. Returns those things whose machine is no longer on record.
    pub fn inherit(&mut self, mut bequests: Vec<Bequest>) -> Vec<Thing> {
        let mut sites: Vec<_> = self.sites.iter_mut().collect();
        sites.sort_by_key(|site| site.is_departed);
        for site in sites {
            let marker = Marker::of(site, &self.identity);
            site.inherit(bequests.extract_if(.., |it| is_same(it.places, marker.places)).collect(), marker);
        }
        self.tidy();
        bequests.into_iter().map(|bequest| bequest.thing).collect()
    }
}

fn is_same(one: Places, other: Places) -> bool {
    one.iter().any(|place| other.contains(place))
}

impl Site {
    fn inherit(&mut self, bequests: Vec<Bequest>, marker: Marker<'_>) {
        let mut claimants = HashMap::new();
        for made in self.unnamed() {
            let marks = [marker.names(&made.thing), marker.around(&made.thing)].concat();
            claimants.extend(marks.into_iter().map(|mark| (mark, (self.makers[made.maker].clone(), None))));
        }
        let wanted: BTreeSet<_> = bequests.iter().map(|bequest| bequest.claim).collect();
        for it in self.claimants.iter().rev() {
            let marks = it.marks().filter(|mark| wanted.contains(mark));
            claimants.extend(marks.map(|mark| (mark, (it.maker.clone(), it.call.clone()))));
        }
        // The claim has left the spec since.
        let task = Task { name: "of the object that handed it over".into(), ..Task::default() };
        let stranger = (Maker { task, host: self.host.clone(), login: String::new() }, None);
        self.edit(|things, makers| {
            let mut positions = HashMap::new();
            for Bequest { claim, mut thing, is_named, .. } in bequests {
                let (maker, call) = claimants.get(&claim).unwrap_or(&stranger);
                if thing.kind == Kind::Call {
                    let Some(own) = call else { continue };
                    thing = Thing { standing: thing.standing, ..own.clone() };
                }
                let maker = *positions.entry((maker.task.id(), &maker.host)).or_insert_with(|| {
                    makers.push(maker.clone());
                    makers.len() - 1
                });
                let is_stale = !claimants.contains_key(&claim);
                things.inherit(Made { thing, maker, is_named, is_stale, ..Made::default() });
            }
        });
    }
}

impl Things<'_> {
    fn inherit(&mut self, mut made: Made) {
        if made.thing.is_written_whole() && !self.join_writes(&mut made.thing) {
            return;
        }
        if self.all.get(&key(&made.thing)).is_none_or(|own| own.thing.standing < made.thing.standing) {
            self.all.insert(key(&made.thing), made);
        }
    }

    /// Both objects may have written one file. Then either content is ours, and the state before is that of the first.
    ///
    /// Tells whether their thing now stands for both.
    fn join_writes(&mut self, theirs: &mut Thing) -> bool {
        let same_file = [Kind::File, Kind::Line].into_iter().find_map(|kind| {
            self.called(&theirs.name, kind)
                .find(|own| own.is_work() && own.thing.is_written_whole())
                .map(|own| key(&own.thing))
        });
        let Some(mut own) = same_file.and_then(|key| self.all.remove(&key)) else { return true };
        let (Some(ours), Some(other)) = (&own.thing.reversal, &theirs.reversal) else { return true };
        let is_ours_first =
            own.thing.kind == Kind::File || (theirs.kind == Kind::Line && ours.seals.contains(&other.was));
        let seals = BTreeSet::from_iter(ours.seals.iter().chain(&other.seals).cloned());
        let (first, second) = if is_ours_first { (&mut own.thing, &*theirs) } else { (&mut *theirs, &own.thing) };
        first.reversal.get_or_insert_default().seals = Vec::from_iter(seals);
        if first.kind == Kind::Line {
            first.lines.extend(second.lines.clone());
        }
        if is_ours_first {
            self.all.insert(key(&own.thing), own);
        }
        !is_ours_first
    }
}
