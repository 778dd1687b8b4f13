//! Takes in the things that other objects have handed over, as if the tasks that claim them had made them.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::claims::Claimant;
use super::holders::{Handover, Holders};
use super::marks::Marker;
use super::merge::{Things, key};
use super::{Footprint, Item, Made, Maker, Site};
use crate::ansible::run::{Kind, Places, Task, Thing};
use crate::managed::BEQUEST_LIMIT;
use crate::managed::resource::Mark;

/// One thing for an heir. A Secret stores it, so its fields are a format.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::ansible) struct Bequest {
    places: Places,
    /// The heir's claim that it goes by, and whether that names it.
    claim: Mark,
    is_named: bool,
    thing: Thing,
    /// For a twin, which has the same task and may never have run it.
    maker: Option<Box<Maker>>,
    is_stale: bool,
}

impl Bequest {
    pub(super) fn of(
        item: Item<'_>,
        held: Handover<'_>,
        is_named: bool,
        marker: Marker<'_>,
        holders: &Holders<'_>,
    ) -> Self {
        let (mut thing, maker) =
            (item.made.thing.clone(), (held.claim == marker.twin()).then(|| item.maker.clone().into()));
        thing.call.take_if(|_| !holders.trusts(held.heir));
        if !holders.may_read(held) || thing.weight() + thing.weight_of_reversal() > BEQUEST_LIMIT {
            thing.give_up_copies();
        }
        let is_stale = maker.is_some() && item.made.is_stale;
        Self { places: held.places, claim: held.claim, is_named, thing, maker, is_stale }
    }
}

impl Footprint {
    /// The task that has a claim, unless that is a twin's on everything.
    pub fn claimant(&self, places: Places, claim: Mark) -> Option<&Maker> {
        self.sites.iter().filter(|site| is_same(site.machine.places(), places)).find_map(|site| {
            let marker = Marker::of(site, &self.identity);
            let has_it = |it: &&Claimant| claim != marker.twin() && it.marks(marker).any(|mark| mark == claim);
            site.claimants.iter().find(has_it).map(|it| &it.maker)
        })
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
        for made in self.unnamed(marker) {
            claimants.extend(marker.claims(&made.thing).map(|mark| (mark, self.makers[made.maker].clone())));
        }
        let wanted: BTreeSet<_> = bequests.iter().map(|bequest| bequest.claim).collect();
        for it in self.claimants.iter().rev() {
            claimants
                .extend(it.marks(marker).filter(|mark| wanted.contains(mark)).map(|mark| (mark, it.maker.clone())));
        }
        let calls: HashMap<_, _> =
            self.claimants.iter().filter_map(|it| it.call.clone()).map(|it| (key(&it), it)).collect();
        // The claim has left the spec since.
        let task = Task { name: "of the object that handed it over".into(), ..Task::default() };
        let stranger = Maker { task, host: self.host.clone(), login: String::new(), sources: Vec::new() };
        self.edit(|things, makers| {
            let mut positions = HashMap::new();
            for Bequest { claim, mut thing, is_named, maker, is_stale, .. } in bequests {
                if let Some(own) = calls.get(&key(&thing)) {
                    thing.call.clone_from(&own.call);
                }
                let maker = maker.as_deref().or(claimants.get(&claim));
                let (is_stale, maker) = (is_stale || maker.is_none(), maker.unwrap_or(&stranger));
                let maker = *positions.entry((maker.task.id(), maker.host.clone())).or_insert_with(|| {
                    makers.push(maker.clone());
                    makers.len() - 1
                });
                if thing.kind != Kind::Call || thing.call.is_some() {
                    things.inherit(Made { thing, maker, is_named, is_stale, ..Made::default() });
                }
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
