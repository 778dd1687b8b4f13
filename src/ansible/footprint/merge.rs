//! Adds what a run's tasks did on one machine to what earlier ones did.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::{Made, Maker, Site};
use crate::ansible::run::{Kind, Standing, TaskResult, Thing};
use crate::text;

const DISPLACED_LIMIT: usize = 20_000;

/// A thing's name, kind and part. What is at a path is one thing, whether that is a file or a directory.
pub(super) type Key = (String, Kind, String);

pub(super) fn key(thing: &Thing) -> Key {
    (thing.name.clone(), class(thing.kind), thing.part.clone())
}

fn class(kind: Kind) -> Kind {
    if kind == Kind::Directory { Kind::File } else { kind }
}

/// What a claim has in common with the thing that it names. A task may not know which file has its lines.
pub(super) fn claimed_as(thing: &Thing) -> (Kind, &str) {
    (class(thing.kind), if matches!(thing.kind, Kind::Line | Kind::Call) { &thing.part } else { &thing.name })
}

/// The things of a site, while they are being changed.
pub(super) struct Things<'a> {
    pub all: BTreeMap<Key, Made>,
    pub displaced: &'a mut BTreeSet<String>,
}

impl Site {
    pub(super) fn merge(&mut self, results: &[&TaskResult], is_in_doubt: impl Fn(&TaskResult) -> bool) {
        self.change(results, |things, result, maker| {
            let named: HashSet<_> = result.claims.iter().map(claimed_as).collect();
            for thing in &result.things {
                let is_named = named.contains(&claimed_as(thing));
                things.take(Made { thing: thing.clone(), maker, is_named, ..Made::default() });
            }
            // A task that has just made its thing shows that nothing was there.
            let may_have_found = result.things.is_empty() && !result.task.only_removes() && is_in_doubt(result);
            for claim in &result.claims {
                things.claim(claim, may_have_found.then_some(maker));
            }
        });
    }

    /// Calls `take_in` for each result that tells of things, with its position among the makers.
    pub(super) fn change(
        &mut self,
        results: &[&TaskResult],
        mut take_in: impl FnMut(&mut Things<'_>, &TaskResult, usize),
    ) {
        let all = std::mem::take(&mut self.things).into_iter().map(|made| (key(&made.thing), made)).collect();
        let mut things = Things { all, displaced: &mut self.displaced };
        for result in results.iter().filter(|result| !result.things.is_empty() || !result.claims.is_empty()) {
            take_in(&mut things, result, self.makers.len());
            let login = result.place.as_ref().map(|place| place.login.clone()).unwrap_or_default();
            self.makers.push(Maker { task: result.task.clone(), host: result.host.clone(), login });
        }
        self.things = things.all.into_values().collect();
    }
}

impl Things<'_> {
    /// Those of a name and kind, whatever their part.
    pub fn called(&mut self, name: &str, kind: Kind) -> impl Iterator<Item = &mut Made> {
        let range = self.all.range_mut((name.to_owned(), class(kind), String::new())..);
        range.take_while(move |(key, _)| key.0 == name && key.1 == class(kind)).map(|(_, made)| made)
    }

    fn take(&mut self, mut made: Made) {
        let Thing { kind, name, standing, .. } = &mut made.thing;
        if *standing == Standing::Gone {
            return self.take_away(&made.thing);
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
                old.thing = made.thing;
            }
            _ => drop(self.all.insert(key(&made.thing), made)),
        }
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.all.get(&(path.into(), Kind::File, String::new())).is_some_and(Made::is_work)
    }

    fn take_lines(&mut self, mut made: Made) {
        let path = made.thing.name.clone();
        if self.has_file(&path) {
            return;
        }
        let mut has_lost_lines = false;
        for line in &made.thing.removed_lines {
            let was_ours = self.called(&path, Kind::Line).filter_map(|old| old.thing.lines.remove(line)).count() > 0;
            has_lost_lines |= was_ours;
            if !was_ours {
                self.displace(of_line(&path, line));
            }
        }
        let is_empty = |made: &Made| made.thing.lines.is_empty() && made.thing.sign.is_empty();
        if has_lost_lines {
            let emptied = self.called(&path, Kind::Line).filter(|made| is_empty(made)).map(|made| key(&made.thing));
            emptied.collect::<Vec<_>>().iter().for_each(|key| drop(self.all.remove(key)));
        }
        made.thing.lines.retain(|line, _| !self.displaced.remove(&of_line(&path, line)));
        if made.thing.standing != Standing::Requested {
            made.thing.part += "?";
        }
        if !is_empty(&made) {
            self.insert(made);
        }
    }

    /// Past the limit, what is put back counts as ours, which is the safe mistake.
    fn displace(&mut self, mark: String) {
        self.displaced.extend((self.displaced.len() < DISPLACED_LIMIT).then_some(mark));
    }

    fn take_away(&mut self, gone: &Thing) {
        let Thing { kind, name, .. } = gone;
        let from = |name: String| (name, Kind::File, String::new());
        let mut keys: Vec<_> = self.called(name, *kind).map(|made| key(&made.thing)).collect();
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
    }

    /// With a maker, the task may have found the work of an apply that is not on record.
    fn claim(&mut self, claim: &Thing, maker: Option<usize>) {
        if let Some(old) = self.all.get_mut(&key(claim)).filter(|old| old.thing.call.is_some()) {
            // Its password may have been changed.
            old.thing.call.clone_from(&claim.call);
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

pub(super) fn of_line(path: &str, digest: &str) -> String {
    mark(&(path, digest))
}

fn mark(of: &impl Serialize) -> String {
    text::digest(of)[..16].into()
}
