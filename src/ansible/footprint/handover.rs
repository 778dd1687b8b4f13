//! A thing that another object claims is not ours to remove. It goes on that one's record, with its state before.

use std::collections::{BTreeMap, HashMap};

use super::claims::Claimant;
use super::holders::{Handover, Holders};
use super::inheritance::Bequest;
use super::marks::{self, Marker};
use super::{Fate, Footprint, Item, Made, Maker, Site};
use crate::ansible::run::{Flag, Kind, Places, Standing, Task, Thing};
use crate::managed::resource::Mark;
use crate::managed::{BEQUEST_LIMIT, Neighbour};

impl Footprint {
    /// What a removal of these things would have to decide on; with `is_final`, of the object's claims too.
    pub fn at_stake(&self, is_going: impl Fn(Item<'_>) -> bool, is_final: bool) -> Vec<(Places, Mark)> {
        let mut marks = Vec::new();
        for site in &self.sites {
            let marker = Marker::of(site, &self.identity);
            let claimants = site
                .claimants
                .iter()
                .filter(|_| is_final)
                .flat_map(|it| it.names.iter().chain(marker.peers(&it.maker.task)));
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
            // Either of the two may come to undo settings that a daemon has loaded.
            if let Some((Handover { heir, places, claim }, _)) = heirs.iter().flatten().next().copied() {
                let restarts = site.things.iter().filter(|made| made.thing.is_a_restart());
                bequests.extend(
                    restarts.map(|it| (heir, Bequest { places, claim, thing: it.thing.clone(), is_named: false })),
                );
            }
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
            for Claimant { maker, names, .. } in &site.claimants {
                // Two commands with one `creates` may do quite different things.
                let are_all_held =
                    !maker.task.is(Flag::Opaque) && names.iter().all(|it| holders.of(marker.places, [it]).is_some());
                let names = names.iter().filter(|_| are_all_held);
                tasks.push((maker, holders.of(marker.places, marker.peers(&maker.task).chain(names))));
            }
        }
        tasks
    }

    /// For each machine, more marks that a teardown has to keep off, each with the object for whose sake.
    ///
    /// `is_secretive` tells whether a command that others share may have done more than a look sees. It is also told
    /// whether only they have run it.
    pub fn aliases<'a>(
        &self,
        holders: &Holders<'a>,
        is_secretive: impl Fn(&Task, bool) -> bool,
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
            for Claimant { maker, names, call, .. } in &site.claimants {
                add(
                    call.iter().flat_map(|call| marker.aliases(call)).collect(),
                    holders.of(marker.places, names.iter()),
                );
                let held = holders.of(marker.places, marker.peers(&maker.task));
                let is_theirs = |held: &Handover<'_>| Some(held.claim) == marker.command(&maker.task, true);
                add(vec![marks::any_command()], held.filter(|held| is_secretive(&maker.task, is_theirs(held))));
            }
        }
        aliases
    }
}

impl Site {
    /// The marks of the task that made a thing without naming it: as it was then, and as it is now.
    fn work_of(&self, Item { maker, made, .. }: Item<'_>, marker: Marker<'_>) -> Vec<Mark> {
        if made.is_named {
            return Vec::new();
        }
        let is_same =
            |now: &&Claimant| (&now.maker.task.key, &now.maker.task.item) == (&maker.task.key, &maker.task.item);
        let now = self.claimants.iter().filter(is_same).flat_map(|now| marker.peers(&now.maker.task));
        now.chain(marker.work(&maker.task)).collect()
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
}

impl Made {
    /// Whether it is still this object's to keep, to remove or to hand over.
    fn may_pass(&self) -> bool {
        self.thing.standing != Standing::OfTeardown
            && !self.thing.is_a_restart()
            && !matches!(self.fate, Some(Fate::HandedOver | Fate::Undone))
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
