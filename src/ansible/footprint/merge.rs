//! Adds what a run's tasks did on one machine to what earlier ones did.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use serde::Serialize;

use super::{Made, Maker, Site};
use crate::ansible::run::{Flag, Kind, Reversal, Rewrite, Standing, TaskResult, Thing, above};
use crate::text;

const DISPLACED_LIMIT: usize = 20_000;
/// The part of a file that an apply has deleted.
const DELETED: &str = "deleted";

/// A thing's name, kind and part. What is at a path is one thing, whether that is a file or a directory.
pub(super) type Key = (String, Kind, String);

pub(super) fn key(thing: &Thing) -> Key {
    (thing.name.clone(), class(thing.kind), thing.part.clone())
}

fn class(kind: Kind) -> Kind {
    if kind == Kind::Directory { Kind::File } else { kind }
}

/// What a claim has in common with the thing that it names. A task may not know which file has its lines.
pub(super) fn claimed_as(Thing { kind, name, part, .. }: &Thing) -> (Kind, &str, &str) {
    match kind {
        Kind::Line | Kind::Call => (*kind, "", part),
        Kind::User => (*kind, name, part),
        _ => (class(*kind), name, ""),
    }
}

/// The things of a site, while they are being changed.
pub(super) struct Things<'a> {
    pub all: BTreeMap<Key, Made>,
    pub displaced: &'a mut BTreeSet<String>,
}

impl Site {
    pub(super) fn merge(&mut self, results: &[&TaskResult], is_in_doubt: impl Fn(&TaskResult) -> bool) {
        self.change(results, |things, result, makers| {
            let maker = makers.len();
            let named: HashSet<_> = result.claims.iter().map(claimed_as).collect();
            // What it made may be what it deleted, under another name.
            let deleted: Vec<_> = result.things.iter().filter(|thing| things.was_theirs(thing, result)).collect();
            let is_irreversible = deleted.iter().any(|it| !it.has_a_copy());
            things.keep_copies_of(&deleted, makers);
            for thing in &result.things {
                let (mut thing, is_named) = (thing.clone(), named.contains(&claimed_as(thing)));
                thing.reversal.take_if(|_| is_irreversible && thing.kind != Kind::Line);
                things.take(Made { thing, maker, is_named, ..Made::default() });
            }
            // A task that has just made its thing shows that nothing was there.
            let may_have_found = result.things.is_empty() && !result.task.only_removes() && is_in_doubt(result);
            for claim in &result.claims {
                things.claim(claim, may_have_found.then_some(maker));
            }
        });
    }

    /// Calls `take_in` for each result that tells of things, with the makers before it.
    pub(super) fn change(
        &mut self,
        results: &[&TaskResult],
        mut take_in: impl FnMut(&mut Things<'_>, &TaskResult, &[Maker]),
    ) {
        self.edit(|things, makers| {
            for result in results {
                result.rewrites.iter().for_each(|rewrite| things.rewrite(rewrite));
                if !result.things.is_empty() || !result.claims.is_empty() {
                    take_in(things, result, makers);
                    makers.push(Maker::of(result));
                }
            }
        });
    }

    pub(super) fn edit(&mut self, edit: impl FnOnce(&mut Things<'_>, &mut Vec<Maker>)) {
        let all = std::mem::take(&mut self.things).into_iter().map(|made| (key(&made.thing), made)).collect();
        let mut things = Things { all, displaced: &mut self.displaced };
        edit(&mut things, &mut self.makers);
        self.things = things.all.into_values().collect();
    }
}

impl Maker {
    pub(super) fn of(result: &TaskResult) -> Self {
        let login = result.place.as_ref().map(|place| place.login.clone()).unwrap_or_default();
        Self { task: result.task.clone(), host: result.host.clone(), login, sources: result.sources.clone() }
    }
}

impl Things<'_> {
    /// Those of a name and kind, whatever their part.
    pub fn called(&mut self, name: &str, kind: Kind) -> impl Iterator<Item = &mut Made> {
        let range = self.all.range_mut((name.to_owned(), class(kind), String::new())..);
        range.take_while(move |(key, _)| key.0 == name && key.1 == class(kind)).map(|(_, made)| made)
    }

    fn take(&mut self, mut made: Made) {
        if made.thing.is_a_restart() {
            return self.insert(made);
        }
        let Thing { kind, name, standing, .. } = &mut made.thing;
        if *standing == Standing::Gone {
            return self.take_away(made);
        }
        if *kind == Kind::Line {
            return self.take_lines(made);
        }
        if self.displaced.remove(&mark(&(&kind, &name))) {
            *standing = Standing::Altered.min(*standing);
        }
        // A daemon that was restarted is whose it was.
        if (*kind, *standing) == (Kind::Process, Standing::Altered) {
            *standing = self.called(name, *kind).map(|old| old.thing.standing).max().unwrap_or(*standing);
        }
        let is_of_our_file =
            made.thing.is_at_a_path() && !made.thing.part.is_empty() && self.has_file(&made.thing.name);
        if !is_of_our_file {
            self.insert(made);
        }
    }

    /// The first task that made a thing stays its maker, and a look goes by the latest sign.
    pub fn insert(&mut self, mut made: Made) {
        made.thing.removed_lines = Vec::new();
        match self.all.get_mut(&key(&made.thing)) {
            Some(old) if old.thing.standing > made.thing.standing => {}
            Some(old) if old.thing.standing == made.thing.standing => {
                made.thing.lines.append(&mut old.thing.lines);
                // A file or a directory that was made again is a new one.
                if made.thing.kind == Kind::Line || !made.thing.part.is_empty() {
                    made.follow(old.thing.reversal.take());
                }
                old.thing = made.thing;
            }
            _ => drop(self.all.insert(key(&made.thing), made)),
        }
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.all.get(&(path.into(), Kind::File, String::new())).is_some_and(Made::is_work)
    }

    /// A file that was ours stays so.
    pub fn rewrite(&mut self, rewrite: &Rewrite) {
        for kind in [Kind::File, Kind::Line] {
            let own = self.called(&rewrite.name, kind).filter(|made| made.thing.standing > Standing::Altered);
            own.filter_map(|made| made.thing.reversal.as_mut()).for_each(|reversal| reversal.reseal(rewrite));
        }
        for directory in above(&rewrite.name) {
            let own = self.called(directory, Kind::Directory).filter(|made| made.thing.part.is_empty());
            own.filter_map(|made| made.thing.reversal.as_mut()).for_each(|reversal| reversal.restamp(rewrite));
        }
    }

    fn at(&self, path: &str) -> Option<&Thing> {
        self.all.get(&(path.into(), Kind::File, String::new())).map(|made| &made.thing)
    }

    /// Ansible moves a thing in two tasks: one copies it, and a later one deletes it.
    fn keep_copies_of(&mut self, deleted: &[&Thing], makers: &[Maker]) {
        if deleted.is_empty() {
            return;
        }
        let is_deleted = |source: &String| {
            deleted.iter().any(|it| Path::new(source).starts_with(&it.name) || Path::new(&it.name).starts_with(source))
        };
        let copiers = makers.iter().enumerate().filter(|(_, maker)| maker.sources.iter().any(is_deleted));
        if let Some(copiers) = Some(HashSet::<_>::from_iter(copiers.map(|(at, _)| at))).filter(|it| !it.is_empty()) {
            let copies = self.all.values_mut().filter(|made| made.is_work() && copiers.contains(&made.maker));
            copies.for_each(|made| made.thing.reversal = None);
        }
    }

    /// Whether a task has deleted something that may have been somebody's data.
    fn was_theirs(&self, gone: &Thing, result: &TaskResult) -> bool {
        let Some(Reversal { was, .. }) = gone.reversal.as_deref() else { return false };
        let reversal_at = |path| self.at(path)?.reversal.as_deref();
        let is_ours = || match self.at(&gone.name) {
            Some(own) if own.kind == Kind::Directory => {
                !result.task.is(Flag::Opaque) || gone.above().any(|above| ["/tmp", "/var/tmp"].contains(&above))
            }
            Some(own) => own.reversal.as_ref().is_some_and(|own| was.is_empty() || own.seals.contains(was)),
            None => gone.above().filter_map(reversal_at).any(|tree| tree.stamp_of(&gone.name).is_some()),
        };
        gone.standing == Standing::Gone && !is_ours()
    }

    /// Past the limit, what is put back counts as ours, which is the safe mistake.
    pub fn displace(&mut self, mark: String) {
        self.displaced.extend((self.displaced.len() < DISPLACED_LIMIT).then_some(mark));
    }

    /// What was not ours stays on record, if an undo can put it back.
    fn take_away(&mut self, mut made: Made) {
        let gone @ Thing { kind, name, .. } = &made.thing;
        let from = |name: String| (name, Kind::File, String::new());
        let there = self.called(name, *kind).filter(|made| made.thing.standing != Standing::Gone);
        let mut keys: Vec<_> = there.map(|made| key(&made.thing)).collect();
        let can_return =
            *kind == Kind::Unit || (gone.has_a_copy() && gone.above().all(|above| self.at(above).is_none()));
        let is_theirs = keys.is_empty() && self.called(name, Kind::Line).next().is_none();
        match kind {
            Kind::File => {
                keys.extend(self.called(name, Kind::Line).map(|made| key(&made.thing)));
                keys.extend(
                    self.all.range(from(format!("{name}/"))..from(format!("{name}0"))).map(|(key, _)| key.clone()),
                );
            }
            Kind::Package | Kind::Unit | Kind::Process if keys.is_empty() => {
                self.displace(mark(&(kind, name)));
            }
            Kind::Package => keys.retain(|key| key.2 == gone.part),
            // Something else may start it again.
            Kind::Unit | Kind::Process => keys.clear(),
            _ => {}
        }
        keys.iter().for_each(|key| drop(self.all.remove(key)));
        if is_theirs && can_return {
            made.thing.part = if made.thing.kind == Kind::File { DELETED.into() } else { String::new() };
            self.all.entry(key(&made.thing)).or_insert(made);
        }
    }

    /// With a maker, the task may have found the work of an apply that is not on record.
    fn claim(&mut self, claim: &Thing, maker: Option<usize>) {
        if let Some(old) = self.all.get_mut(&key(claim)).filter(|old| old.thing.call.is_some()) {
            // Its password may have been changed.
            (old.thing.call, old.thing.sign) = (claim.call.clone(), claim.sign.clone());
        }
        let Some(maker) = maker.filter(|_| claim.standing == Standing::Requested) else { return };
        let is_on_record = match claim.kind {
            Kind::Line | Kind::Call => self.all.contains_key(&key(claim)) || self.has_file(&claim.name),
            kind => {
                self.called(&claim.name, kind).any(|old| old.is_work())
                    || (class(kind) == Kind::File && self.called(&claim.name, Kind::Line).next().is_some())
            }
        };
        if !is_on_record {
            let thing = Thing { standing: Standing::Named, ..claim.clone() };
            self.insert(Made { thing, maker, is_named: true, ..Made::default() });
        }
    }
}

impl Made {
    /// Makes its reversal undo an earlier change too.
    pub(super) fn follow(&mut self, earlier: Option<Box<Reversal>>) {
        let both = self.thing.reversal.take().and_then(|own| own.after(earlier.map(|it| *it), self.is_named));
        self.thing.reversal = both.map(Box::new);
    }
}

pub(super) fn of_line(path: &str, digest: &str) -> String {
    mark(&(path, digest))
}

fn mark(of: &impl Serialize) -> String {
    text::digest(of)[..16].into()
}
