//! A thing that another object claims is not ours to remove. It goes on that one's record, with its state before.

use std::collections::{BTreeMap, HashMap};

use super::claims::Claimant;
use super::holders::{Handover, Holders};
use super::inheritance::Bequest;
use super::marks::{self, Marker};
use super::{Fate, Footprint, Item, Made, Maker, Site};
use crate::ansible::run::{Flag, Kind, Places, Standing, Task};
use crate::managed::Neighbour;
use crate::managed::resource::Mark;

impl Footprint {
    /// What a removal of these things would have to decide on; with `is_final`, of the object's claims too.
    pub fn at_stake(&self, is_going: impl Fn(Item<'_>) -> bool, is_final: bool) -> Vec<(Places, Mark)> {
        let mut marks = Vec::new();
        for site in &self.sites {
            let marker = Marker::of(site, &self.identity);
            let claimants = site.claimants.iter().filter(|it| is_final && !it.is_probe());
            let claims = claimants.flat_map(|it| it.names.iter().chain(marker.shared_work(&it.maker.task)));
            let things = site.items().filter(|item| item.made.may_pass() && is_going(*item)).flat_map(|item| {
                let (thing, work) = (&item.made.thing, marker.shared_work(&item.maker.task));
                marker.losses(thing).chain(work).chain(item.made.absence())
            });
            let twin = (is_final && !site.claimants.is_empty()).then(|| marker.twin());
            marks.extend(claims.chain(things).chain(twin).map(|mark| (marker.places, mark)));
        }
        marks
    }

    /// Gives each of these things that another object claims its fate, and returns what to leave to whom.
    ///
    /// With `is_final`, a twin gets all.
    pub fn hand_over<'a>(
        &mut self,
        holders: &Holders<'a>,
        is_going: impl Fn(Item<'_>) -> bool,
        is_final: bool,
    ) -> Vec<(&'a Neighbour, Bequest)> {
        let mut bequests = Vec::new();
        for site in &mut self.sites {
            let marker = Marker::of(site, &self.identity);
            let going: Vec<_> = site.items().map(|item| item.made.may_pass() && is_going(item)).collect();
            let heirs = site.heirs(marker, holders, site.twin(marker, holders).filter(|_| is_final), &going);
            // Either of the two may come to undo settings that a daemon has loaded.
            let first = heirs.iter().flatten().next().map(|(held, _)| (*held, false));
            for (item, heir) in site.items().zip(&heirs) {
                if let Some((held, is_named)) = heir.or(first.filter(|_| item.made.thing.is_a_restart())) {
                    bequests.push((held.heir, Bequest::of(item, held, is_named, marker, holders)));
                }
            }
            // A unit that stays needs its file, or its package.
            let with_units = site.things.iter().zip(&heirs).filter(|(made, _)| made.thing.kind == Kind::Unit);
            let needed: HashMap<_, _> =
                with_units.filter_map(|(made, heir)| Some((made.maker, heir.as_ref()?.0))).collect();
            for ((made, heir), _) in site.things.iter_mut().zip(heirs).zip(going).filter(|(_, is_going)| *is_going) {
                let user = holders.of(marker.places, marker.inside(&made.thing)).or(needed.get(&made.maker).copied());
                if let Some((held, _)) = heir {
                    made.settle(Some(Fate::HandedOver), &holders.name(held.heir));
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
            let twin = site.twin(marker, holders);
            for Claimant { maker, names, .. } in site.claimants.iter().filter(|it| twin.is_some() || !it.is_probe()) {
                // Two commands with one `creates` may do quite different things.
                let are_all_held =
                    !maker.task.is(Flag::Opaque) && names.iter().all(|it| holders.of(marker.places, [it]).is_some());
                let marks = marker.shared_work(&maker.task).into_iter().chain(names.iter().filter(|_| are_all_held));
                tasks.push((maker, twin.or_else(|| holders.of(marker.places, marks))));
            }
        }
        tasks
    }

    /// For each machine, more marks that a teardown has to keep off, each with the object for whose sake.
    pub fn aliases<'a>(&self, holders: &Holders<'a>, ignored: &[String]) -> BTreeMap<(Places, Mark), &'a Neighbour> {
        let mut aliases = BTreeMap::new();
        for site in &self.sites {
            let marker = Marker::of(site, &self.identity);
            let twin = site.twin(marker, holders);
            let mut add = |marks: Vec<Mark>, claims: Vec<Mark>| {
                let held = holders.of(marker.places, claims).or(twin);
                aliases.extend(held.iter().flat_map(|held| marks.iter().map(|mark| ((held.places, *mark), held.heir))));
            };
            for item in site.items().filter(|item| item.made.is_work() && item.made.fate == Some(Fate::HandedOver)) {
                add(
                    marker.aliases(&item.made.thing),
                    [marker.names(&item.made.thing), site.work_of(item, marker)].concat(),
                );
            }
            for Claimant { maker: Maker { task, .. }, names, call, .. } in &site.claimants {
                add(call.iter().flat_map(|call| marker.aliases(call)).collect(), names.iter().collect());
                // The teardown's own commands may well remove what a shared one made, without a word that shows it.
                if task.is(Flag::Opaque) && !task.is_ignored(ignored) {
                    add(vec![marks::any_command()], Vec::from_iter(marker.shared_work(task)));
                }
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
        let is_same = |now: &&Task| (&now.key, &now.item) == (&maker.task.key, &maker.task.item);
        let now = self.claimants.iter().map(|it| &it.maker.task).filter(is_same);
        now.chain([&maker.task]).filter_map(|task| marker.shared_work(task)).collect()
    }

    /// For each thing: who is to have it, and whether that one names it.
    fn heirs<'a>(
        &self,
        marker: Marker<'_>,
        holders: &Holders<'a>,
        twin: Option<Handover<'a>>,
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
            let by_work = by_work.or_else(|| holders.of(marker.places, made.absence()));
            let by_twin = twin.map(|twin| (twin, made.is_named));
            by_twin.or(named.map(|it| (it, true))).or_else(|| Some((by_work.or_else(around)?, false)))
        };
        let mut heirs: Vec<_> = self.items().zip(going).map(heir).collect();
        // What came along with all that a task names goes with that.
        for ((item, _), heir) in self.items().zip(going).zip(&mut heirs).filter(|((_, is_going), _)| **is_going) {
            let came_along = !item.made.is_named && !item.maker.task.is(Flag::Opaque);
            *heir =
                heir.or(by_names.get(&item.made.maker).and_then(|held| Some((held.filter(|_| came_along)?, false))));
        }
        heirs
    }
}

impl Made {
    /// If it stands for a removal, the claim of those that want the same.
    fn absence(&self) -> Option<Mark> {
        (self.thing.standing == Standing::Gone).then(|| marks::absence(&self.thing))
    }

    /// Whether it is still this object's to keep, to remove or to hand over.
    fn may_pass(&self) -> bool {
        self.thing.standing != Standing::OfTeardown
            && !self.thing.is_a_restart()
            && !matches!(self.fate, Some(Fate::HandedOver | Fate::Undone))
    }
}
