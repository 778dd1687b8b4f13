//! A thing that another object claims is not ours to remove. It goes on that one's record, with its state before.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::claims::Claimant;
use super::marks::{self, Marker};
use super::merge::{Things, key};
use super::{Fate, Footprint, Item, Look, Made, Maker, Site};
use crate::ansible::run::{Flag, Kind, Outcome, Places, Run, Sight, Standing, Task, Thing};
use crate::k8s::Key;
use crate::managed::resource::{Mark, MarkSet};
use crate::managed::{BEQUEST_LIMIT, Neighbour};

/// Who claims what, among the other objects.
pub(in crate::ansible) struct Holders<'a> {
    by_thing: HashMap<Mark, Vec<(&'a MarkSet, &'a Neighbour)>>,
    neighbours: &'a [Arc<Neighbour>],
    own: &'a Key,
}

/// One thing for an heir. A Secret stores it, so its fields are a format.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(in crate::ansible) struct Bequest {
    places: Places,
    /// The heir's claim that it goes by.
    claim: Mark,
    thing: Thing,
    /// Whether that claim names it.
    is_named: bool,
}

/// A thing or a task's work that an object claims, and by which mark.
#[derive(Clone, Copy)]
pub(in crate::ansible) struct Handover<'a> {
    pub heir: &'a Neighbour,
    pub places: Places,
    pub claim: Mark,
}

impl<'a> Holders<'a> {
    pub fn new(neighbours: &'a [Arc<Neighbour>], own: &'a Key) -> Self {
        let mut by_thing = HashMap::<_, Vec<_>>::new();
        for neighbour in neighbours {
            for (places, things) in neighbour.posting.claims.groups() {
                things.iter().for_each(|thing| by_thing.entry(thing).or_default().push((places, &**neighbour)));
            }
        }
        Self { by_thing, neighbours, own }
    }

    /// All that they claim, as places with their things.
    pub fn groups(&self) -> impl Iterator<Item = &'a (MarkSet, MarkSet)> + use<'a> {
        self.neighbours.iter().flat_map(|neighbour| neighbour.posting.claims.groups())
    }

    /// The first of the marks that any of them claims there.
    pub fn of(&self, places: Places, marks: impl IntoIterator<Item = Mark>) -> Option<Handover<'a>> {
        marks.into_iter().find_map(|claim| {
            let (_, heir) = self.by_thing.get(&claim)?.iter().find(|(theirs, _)| theirs.has_any(&places))?;
            Some(Handover { heir, places, claim })
        })
    }

    /// Whether an heir may have what a file had before. Any run can say that it has met a host key at an address. To
    /// know the instance, it has to have been there.
    fn may_read(&self, Neighbour { key, posting, .. }: &Neighbour, [_, instance]: Places, claim: Mark) -> bool {
        key.namespace.is_none() || key.namespace == self.own.namespace || posting.claims.has([instance], claim)
    }

    pub fn name(&self, neighbour: &Neighbour) -> String {
        neighbour.name_for(self.own)
    }
}

impl Footprint {
    /// What a removal of these things would have to decide on; with `is_final`, of the object's claims too.
    pub fn at_stake(&self, is_going: impl Fn(Item<'_>) -> bool, is_final: bool) -> Vec<(Places, Mark)> {
        let mut marks = Vec::new();
        for site in &self.sites {
            let marker = Marker::of(site, &self.identity);
            let claimants = site.claimants.iter().filter(|_| is_final).flat_map(|it| it.names.iter().chain(it.work));
            let things = site.items().filter(|item| item.made.may_pass() && is_going(*item)).flat_map(|item| {
                let (thing, work) = (&item.made.thing, marker.work(&item.maker.task));
                marker.names(thing).into_iter().chain(marker.inside(thing)).chain(work)
            });
            marks.extend(claimants.chain(things).map(|mark| (marker.places, mark)));
        }
        marks
    }

    /// Gives each of these things that another object claims its fate, and returns what to leave to whom.
    pub fn hand_over<'a>(
        &mut self,
        holders: &Holders<'a>,
        is_going: impl Fn(Item<'_>) -> bool,
    ) -> Vec<(&'a Neighbour, Bequest)> {
        let mut bequests = Vec::new();
        for site in &mut self.sites {
            let marker = Marker::of(site, &self.identity);
            let going: Vec<_> = site.items().map(|item| item.made.may_pass() && is_going(item)).collect();
            let heirs = site.heirs(marker, holders, &going);
            // A unit that stays needs its file, or its package.
            let with_units = site.things.iter().zip(&heirs).filter(|(made, _)| made.thing.kind == Kind::Unit);
            let needed: HashMap<_, _> =
                with_units.filter_map(|(made, heir)| Some((made.maker, heir.as_ref()?.0))).collect();
            for ((made, heir), _) in site.things.iter_mut().zip(heirs).zip(going).filter(|(_, is_going)| *is_going) {
                let user = holders.of(marker.places, marker.inside(&made.thing)).or(needed.get(&made.maker).copied());
                if let Some((Handover { heir, places, claim }, is_named)) = heir {
                    let thing = made.thing.for_an_heir(holders.may_read(heir, places, claim));
                    bequests.push((heir, Bequest { places, claim, thing, is_named }));
                    made.settle(Some(Fate::HandedOver), &holders.name(heir));
                } else if let Some(user) = user.filter(|_| made.fate != Some(Fate::Shared)) {
                    made.settle(Some(Fate::InUse), &holders.name(user.heir));
                } else if made.fate == Some(Fate::InUse) {
                    made.settle(None, "");
                }
            }
        }
        bequests
    }

    /// Each task of the spec, with the object that claims all that it stands for, if any does.
    pub fn tasks<'a>(&self, holders: &Holders<'a>) -> Vec<(&Maker, Option<Handover<'a>>)> {
        let mut tasks = Vec::new();
        for site in &self.sites {
            let marker = Marker::of(site, &self.identity);
            for Claimant { maker, names, work, .. } in &site.claimants {
                let guarded = maker.task.is(Flag::Opaque).then(|| marker.guarded(&maker.task, &self.identity));
                // Two commands with one `creates` may do quite different things.
                let are_all_held =
                    !maker.task.is(Flag::Opaque) && names.iter().all(|it| holders.of(marker.places, [it]).is_some());
                let names = names.iter().filter(|_| are_all_held);
                tasks.push((maker, holders.of(marker.places, work.iter().copied().chain(guarded).chain(names))));
            }
        }
        tasks
    }

    /// For each machine, more marks that a teardown has to keep off, each with the object for whose sake.
    ///
    /// `is_secretive` tells whether a command that others share may have done more than a look sees.
    pub fn aliases<'a>(
        &self,
        holders: &Holders<'a>,
        is_secretive: impl Fn(&Maker) -> bool,
    ) -> BTreeMap<(Places, Mark), &'a Neighbour> {
        let mut aliases = BTreeMap::new();
        for site in &self.sites {
            let marker = Marker::of(site, &self.identity);
            let mut add = |marks: Vec<Mark>, held: Option<Handover<'a>>| {
                aliases.extend(held.iter().flat_map(|held| marks.iter().map(|mark| ((held.places, *mark), held.heir))));
            };
            for item in site.items().filter(|item| item.made.is_work() && item.made.fate == Some(Fate::HandedOver)) {
                let marks = marker.names(&item.made.thing).into_iter().chain(site.work_of(item, marker));
                add(marker.aliases(&item.made.thing), holders.of(marker.places, marks));
            }
            for Claimant { maker, names, work, call, .. } in &site.claimants {
                add(
                    call.iter().flat_map(|call| marker.aliases(call)).collect(),
                    holders.of(marker.places, names.iter()),
                );
                let work = work.iter().copied().chain([marker.guarded(&maker.task, &self.identity)]);
                add(vec![marks::any_command()], holders.of(marker.places, work).filter(|_| is_secretive(maker)));
            }
        }
        aliases
    }

    /// The marks of what a teardown has removed, as far as its tasks name it or the probe has seen it go.
    pub fn taken_by(&self, run: &Run) -> Vec<(Places, Mark)> {
        let mut marks = Vec::new();
        for result in run.results.iter().filter(|result| result.outcome == Outcome::Changed) {
            let Some(machine) = result.place.as_ref().and_then(|place| run.machine_at(place)) else { continue };
            let (marker, gone) =
                (Marker::at(&machine, &self.identity), result.things.iter().filter(|it| it.standing == Standing::Gone));
            let taken = gone.flat_map(|thing| marker.names(thing).into_iter().chain(marker.inside(thing)));
            marks.extend(taken.chain(result.takes.iter().copied()).map(|mark| (marker.places, mark)));
        }
        marks
    }

    /// The same for an undo.
    pub fn taken_in(&self, undo: &Look<'_>, run: &Run) -> Vec<(Places, Mark)> {
        let undone = undo.sights(run).filter(|(item, sight)| {
            matches!(sight, Some(Sight::Undone | Sight::Unpurged(_))) && item.made.thing.standing > Standing::Altered
        });
        let marks = |(Item { site, made, .. }, _)| {
            let marker = Marker::of(site, &self.identity);
            marker
                .names(&made.thing)
                .into_iter()
                .chain(marker.inside(&made.thing))
                .map(move |mark| (marker.places, mark))
        };
        undone.flat_map(marks).collect()
    }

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
    /// The marks of the task that made a thing without naming it: as it was then, and as it is now.
    fn work_of(&self, Item { maker, made, .. }: Item<'_>, marker: Marker<'_>) -> Vec<Mark> {
        if made.is_named {
            return Vec::new();
        }
        let is_same =
            |now: &&Claimant| (&now.maker.task.key, &now.maker.task.item) == (&maker.task.key, &maker.task.item);
        self.claimants.iter().filter(is_same).filter_map(|now| now.work).chain(marker.work(&maker.task)).collect()
    }

    /// For each thing: who is to have it, and whether that one names it.
    fn heirs<'a>(
        &self,
        marker: Marker<'_>,
        holders: &Holders<'a>,
        going: &[bool],
    ) -> Vec<Option<(Handover<'a>, bool)>> {
        let (mut by_work, mut by_names) = (HashMap::new(), HashMap::<_, Option<_>>::new());
        let heir = |(item, is_going): (Item<'_>, &bool)| {
            let made @ Made { thing, .. } = is_going.then_some(item.made)?;
            let named = holders.of(marker.places, marker.names(thing)).filter(|_| thing.standing > Standing::Suspected);
            if made.is_named && made.is_work() {
                by_names.entry(made.maker).and_modify(|all| *all = all.and(named)).or_insert(named);
            }
            let by_work = *by_work
                .entry((made.maker, made.is_named))
                .or_insert_with(|| holders.of(marker.places, self.work_of(item, marker)));
            let is_a_shell = thing.reversal.as_ref().is_some_and(|it| it.stamps.is_empty())
                && (thing.kind == Kind::Directory || !made.is_work());
            let around = || holders.of(marker.places, marker.inside(thing)).filter(|_| is_a_shell);
            named.map(|it| (it, true)).or_else(|| Some((by_work.or_else(around)?, false)))
        };
        let mut heirs: Vec<_> = self.items().zip(going).map(heir).collect();
        // What came along with all that a task names goes with that.
        for ((made, _), heir) in
            self.things.iter().zip(going).zip(&mut heirs).filter(|((made, is_going), _)| **is_going && !made.is_named)
        {
            let with_the_rest = by_names.get(&made.maker).copied().flatten();
            *heir =
                heir.or(with_the_rest.filter(|_| !self.makers[made.maker].task.is(Flag::Opaque)).map(|it| (it, false)));
        }
        heirs
    }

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
    /// Both may have written one file. Then the state before is that of the first, and either content is ours.
    fn inherit(&mut self, mut made: Made) {
        let Thing { kind, name, part, reversal, .. } = &mut made.thing;
        let is_a_file = *kind == Kind::File && part.is_empty();
        let is_whole = |old: &&mut Made| old.thing.reversal.as_ref().is_some_and(|it| !it.earlier.is_empty());
        if let Some(theirs) =
            reversal.as_mut().filter(|it| is_a_file || (*kind == Kind::Line && !it.earlier.is_empty()))
        {
            let own = self.called(name, Kind::File).filter(|old| old.is_work() && old.thing.kind == Kind::File).next();
            if let Some(own) = own.and_then(|old| old.thing.reversal.as_mut()) {
                return own
                    .seals
                    .extend(theirs.seals.iter().filter(|it| !own.seals.contains(it)).cloned().collect::<Vec<_>>());
            }
            let own = self.called(name, Kind::Line).find(is_whole).map(|old| key(&old.thing));
            if let Some(own) = own.and_then(|key| self.all.remove(&key)).map(|old| old.thing) {
                let mut own_reversal = own.reversal.unwrap_or_default();
                let seals = BTreeSet::from_iter(theirs.seals.iter().chain(&own_reversal.seals).cloned());
                if !is_a_file && own_reversal.seals.contains(&theirs.was) {
                    std::mem::swap(theirs, &mut own_reversal);
                }
                theirs.seals = seals.into_iter().collect();
                made.thing.lines.extend(own.lines.into_iter().filter(|_| !is_a_file));
            }
        }
        match self.all.get_mut(&key(&made.thing)) {
            Some(own) if own.thing.standing < made.thing.standing => *own = made,
            Some(_) => {}
            None => drop(self.all.insert(key(&made.thing), made)),
        }
    }
}

impl Made {
    /// Whether it is still this object's to keep, to remove or to hand over.
    fn may_pass(&self) -> bool {
        self.thing.standing != Standing::OfTeardown && !matches!(self.fate, Some(Fate::HandedOver | Fate::Undone))
    }
}

impl Thing {
    fn for_an_heir(&self, may_read: bool) -> Self {
        let mut thing = Self { call: None, ..self.clone() };
        if !may_read || self.weight() + self.reversal.as_ref().map_or(0, |it| it.weight()) > BEQUEST_LIMIT {
            thing.give_up_copies();
        }
        thing
    }
}
