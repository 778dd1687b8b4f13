//! The claims of the other objects, by thing.

use std::collections::HashMap;
use std::sync::Arc;

use crate::ansible::run::Places;
use crate::k8s::Key;
use crate::managed::Neighbour;
use crate::managed::resource::{Mark, MarkSet};

pub(in crate::ansible) struct Holders<'a> {
    by_thing: HashMap<Mark, Vec<(&'a MarkSet, &'a Neighbour)>>,
    neighbours: &'a [Arc<Neighbour>],
    own: &'a Key,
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
        marks.into_iter().find_map(|claim| self.all_of(places, claim).next())
    }

    pub fn all_of(&self, places: Places, claim: Mark) -> impl Iterator<Item = Handover<'a>> {
        let there = self.by_thing.get(&claim).into_iter().flatten().filter(move |(theirs, _)| theirs.has_any(&places));
        there.map(move |(_, heir)| Handover { heir, places, claim })
    }

    /// Whether an heir could read this object's Secrets anyway.
    pub(super) fn trusts(&self, Neighbour { key, .. }: &Neighbour) -> bool {
        key.namespace.is_none() || key.namespace == self.own.namespace
    }

    /// Whether an heir may have what a file had before. Any run can say that it has met a host key at an address. To
    /// know the instance, it has to have been there.
    pub(super) fn may_read(&self, Handover { heir, places: [_, instance], claim }: Handover<'_>) -> bool {
        self.trusts(heir) || heir.posting.claims.has([instance], claim)
    }

    pub fn name(&self, neighbour: &Neighbour) -> String {
        neighbour.name_for(self.own)
    }
}
