//! Which things an undo takes, in which steps, and what became of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::marks::Marker;
use super::merge::{Key, key};
use super::{Fate, Footprint, Item, Look, Made, Site};
use crate::ansible::run::{Flag, Kind, Rewrite, Run, Sight, Standing};

/// What an undo has reported, by the position of each site.
#[derive(Default)]
pub(in crate::ansible) struct Outcomes {
    sights: HashMap<(usize, Key), Sight>,
    rewrites: Vec<(usize, Rewrite)>,
}

impl Footprint {
    /// For a deletion: all that may go. Some of its work may have an [`obstacle`](Made::obstacle).
    pub fn to_undo(&self, may_go: impl Fn(Item<'_>) -> bool) -> Vec<Item<'_>> {
        self.sites
            .iter()
            .flat_map(|site| site.whole(site.items().filter(|item| may_go(*item)).collect(), false))
            .collect()
    }

    /// For a prune: what is stale, with what came along with it.
    pub fn to_prune(&self, may_go: impl Fn(Item<'_>) -> bool) -> Vec<Item<'_>> {
        if !self.items().any(|item| item.made.is_stale) {
            return Vec::new();
        }
        let (claims, mut items) = (self.claims(), Vec::new());
        for site in &self.sites {
            let marker = Marker::of(site, &self.identity);
            let is_in_use = |made: &Made| marker.inside(&made.thing).is_some_and(|it| claims.has(marker.places, it));
            let stale = site.things.iter().filter(|made| made.is_stale && made.is_work());
            let (with_work, renamed): (HashSet<_>, HashSet<_>) = (
                stale.clone().map(|it| it.maker).collect(),
                stale.filter(|it| it.is_named).map(|it| it.maker).collect(),
            );
            let is_dropped = |&Item { maker, made, .. }: &Item<'_>| {
                let came_along = !made.is_named && renamed.contains(&made.maker) && !maker.task.is(Flag::Opaque);
                // To drop a task that removes something is not to ask for that back.
                let may_return = site.is_departed || with_work.contains(&made.maker);
                (made.is_stale || came_along) && (made.thing.standing != Standing::Gone || may_return)
            };
            let is_claimed =
                |made: &Made| marker.names(&made.thing).into_iter().any(|it| claims.has(marker.places, it));
            let is_needed = |made: &Made| is_in_use(made) || (!made.is_stale && !made.is_work() && is_claimed(made));
            let dropped = site.items().filter(is_dropped).filter(|item| !is_needed(item.made) && may_go(*item));
            let mut dropped: Vec<_> = dropped.filter(|item| !item.made.thing.is_a_restart()).collect();
            // Only a daemon whose name is in the path of a dropped file is troubled.
            let is_concerned = |Item { made: Made { thing, .. }, .. }: &Item<'_>| {
                let stem = thing.name.split(['-', '.', '@']).next().unwrap_or_default().trim_end_matches('d');
                thing.is_a_restart()
                    && dropped.iter().any(|it| it.made.is_work() && it.made.thing.path().contains(stem))
            };
            dropped.extend(site.items().filter(is_concerned).collect::<Vec<_>>());
            items.extend(site.whole(dropped, true));
        }
        items
    }

    /// Takes in what an undo has reported. With `is_prune`, what it saw gone leaves the record.
    pub fn record_undo(&mut self, mut outcomes: Outcomes, is_prune: bool) {
        for (at, site) in self.sites.iter_mut().enumerate() {
            site.things.retain_mut(|made| {
                let Some(sight) = outcomes.sights.remove(&(at, key(&made.thing))) else { return true };
                match &sight {
                    Sight::Undone => made.settle(Some(Fate::Undone), ""),
                    Sight::Unpurged(why) => made.settle(Some(Fate::Undone), why),
                    Sight::Gone if made.fate == Some(Fate::Undone) => {}
                    Sight::Gone | Sight::Remnant => made.settle(None, ""),
                    Sight::Spared(why) => made.settle(Some(Fate::Spared), why),
                    Sight::Refused(why) | Sight::Unseen(why) | Sight::Unreachable(why) => {
                        made.settle(Some(Fate::Refused), why)
                    }
                    Sight::NoProbe => made.settle(Some(Fate::Refused), "its host has no Python from 3.8 on"),
                    Sight::There | Sight::Changed | Sight::Orphan if !made.is_work() => made.settle(None, ""),
                    Sight::There | Sight::Changed | Sight::Orphan => {
                        made.settle(Some(Fate::Refused), "it is back after the undo")
                    }
                }
                let is_gone = matches!(sight, Sight::Undone | Sight::Unpurged(_) | Sight::Gone | Sight::Remnant);
                if is_prune && made.thing.is_a_restart() {
                    made.settle(None, "");
                    return !site.is_departed;
                }
                !(is_prune && is_gone)
            });
            let rewrites = outcomes.rewrites.iter().filter(|(site, _)| *site == at);
            site.edit(|things, _| rewrites.for_each(|(_, rewrite)| things.rewrite(rewrite)));
        }
        self.tidy();
    }

    pub fn forget_uses(&mut self) {
        let things = self.sites.iter_mut().flat_map(|site| &mut site.things);
        things.filter(|made| made.fate == Some(Fate::InUse)).for_each(|made| made.settle(None, ""));
    }

    /// Takes what was handed over off the record of an object that lives on.
    pub fn forget_handed_over(&mut self) {
        self.sites.iter_mut().for_each(|site| site.things.retain(|made| made.fate != Some(Fate::HandedOver)));
        self.tidy();
    }
}

impl Site {
    /// Leaves out what only came along, unless it can go and so can the work that it came with.
    fn whole<'a>(&'a self, mut items: Vec<Item<'a>>, is_prune: bool) -> Vec<Item<'a>> {
        let can_go = |item: &&Item<'_>| item.made.obstacle(is_prune).is_none();
        let makers: HashSet<_> = self.work_beside(items.iter().filter(can_go)).map(|made| made.maker).collect();
        items.retain(|item @ Item { made, .. }| {
            // Its package manager tells whether a dependency is still needed.
            made.is_work()
                || (can_go(&item)
                    && (made.thing.kind == Kind::Package || made.thing.is_a_restart() || !makers.contains(&made.maker)))
        });
        items
    }

    /// The work that stays when these go.
    fn work_beside<'a>(&'a self, going: impl Iterator<Item = &'a Item<'a>>) -> impl Iterator<Item = &'a Made> {
        let going: HashSet<_> = going.map(|item| std::ptr::from_ref(item.made)).collect();
        let work = self.things.iter().filter(|made| made.is_work() && made.fate != Some(Fate::Undone));
        work.filter(move |made| !going.contains(&std::ptr::from_ref(*made)))
    }
}

impl Made {
    /// Why no undo may touch it, whatever is on its machine.
    pub fn obstacle(&self, is_prune: bool) -> Option<&'static str> {
        Some(match (self.thing.standing, self.thing.kind) {
            (Standing::Named, _) => "the history is unknown, so it may have been there before",
            (Standing::Suspected | Standing::OfTeardown, _) => "it may not be an apply's",
            _ if is_prune && self.may_be_wanted => "its task may only have been edited, or have found it in place",
            (_, Kind::Call) => "only its module can remove it",
            _ if self.thing.is_at_a_path() && self.thing.reversal.is_some() => return None,
            _ if self.thing.is_at_a_path() => "not enough is known of what was there before",
            (Standing::Altered, _) => "it was there before",
            _ => return None,
        })
    }
}

impl<'a> Look<'a> {
    /// Each thing is undone with the login that made it, since only that one's word says that it did.
    pub fn to_undo(items: &[Item<'a>]) -> Self {
        let mut undo = Self { is_undo: true, ..Self::default() };
        for items in items.chunk_by(|one, other| std::ptr::eq(one.site, other.site)) {
            // A tree goes whole or not at all.
            let staying = items[0].site.work_beside(items.iter());
            undo.in_use = staying.flat_map(|made| made.thing.above()).map(Into::into).collect();
            let logins: HashSet<_> = items.iter().map(|item| &item.maker.login).collect();
            let trees =
                items.iter().filter(|it| it.made.thing.reversal.as_ref().is_some_and(|it| !it.stamps.is_empty()));
            let trees: HashSet<_> = trees.map(|item| item.made.thing.name.as_str()).collect();
            // Whoever removes packages and accounts goes last.
            let of_system =
                items.iter().filter(|item| matches!(item.made.thing.kind, Kind::Package | Kind::User | Kind::Group));
            let last: HashSet<_> =
                of_system.filter(|it| !it.made.thing.part.starts_with('/')).map(|it| &it.maker.login).collect();
            let mut steps = BTreeMap::<_, Vec<_>>::new();
            for item @ Item { maker, made, .. } in items {
                let round = if logins.len() == 1 { 0 } else { round(made, &trees) };
                steps.entry((round, last.contains(&maker.login), &maker.login)).or_default().push(*item);
            }
            steps.into_iter().for_each(|((.., login), own)| undo.add_as(items[0].site, login, &own));
        }
        undo
    }

    pub fn outcomes(&self, footprint: &Footprint, run: &Run) -> Outcomes {
        let positions: HashMap<_, _> =
            footprint.sites.iter().enumerate().map(|(at, site)| (std::ptr::from_ref(site), at)).collect();
        let position = |site| positions.get(&std::ptr::from_ref(site)).copied();
        let sights = self
            .sights(run)
            .filter_map(|(item, sight)| Some(((position(item.site)?, key(&item.made.thing)), sight?.clone())));
        let rewrites =
            self.steps.iter().filter_map(|step| Some((position(step.site)?, run.rewrites.get(&step.number)?)));
        let rewrites = rewrites.flat_map(|(at, rewrites)| rewrites.iter().map(move |rewrite| (at, rewrite.clone())));
        Outcomes { sights: sights.collect(), rewrites: rewrites.collect() }
    }
}

/// With several logins the order of `run.py` takes three rounds: daemons, files and lines, and the rest.
fn round(made @ Made { thing, .. }: &Made, trees: &HashSet<&str>) -> u8 {
    match thing.kind {
        Kind::Unit | Kind::Process if made.is_work() => 0,
        Kind::Line if thing.above().any(|directory| trees.contains(directory)) => 2,
        Kind::File if thing.standing == Standing::Gone => 2,
        Kind::File | Kind::Line => 1,
        Kind::Unit if thing.is_a_restart() => 1,
        _ => 2,
    }
}
