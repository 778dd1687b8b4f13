//! What an object claims outside the cluster, in a form that names nothing. Records store these, so they are a format.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const SIZE: usize = 6;
/// Of the marks of one object's claims, and of each of its other sets. Together they fit in an annotation.
pub(crate) const CLAIMS_LIMIT: usize = 20_000;
const OTHERS_LIMIT: usize = 4_000;

/// A digest of a place or of a thing, in a client's own words.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Mark([u8; SIZE]);

/// In order, each once.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct MarkSet(Box<[Mark]>);

/// Things in places. Each pair is some places and the things that all of them have, so a fleet costs little.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Marks(Vec<(MarkSet, MarkSet)>);

/// What an object's record shows to all others.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Posting {
    /// What no other object may remove.
    pub claims: Marks,
    /// What it may be removing at this moment.
    pub removing: Marks,
    /// What it has handed over, and may need until its turn ends.
    #[serde(skip_serializing_if = "Marks::is_empty")]
    pub using: Marks,
    /// What it has just removed.
    pub removed: Marks,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_at: Option<DateTime<Utc>>,
}

impl Mark {
    pub fn of(words: &str) -> Self {
        let digest = Sha256::digest(words);
        Self(std::array::from_fn(|at| digest[at]))
    }
}

impl MarkSet {
    pub fn has(&self, mark: Mark) -> bool {
        self.0.binary_search(&mark).is_ok()
    }

    pub fn has_any(&self, marks: &[Mark]) -> bool {
        marks.iter().any(|mark| self.has(*mark))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Mark> + Clone {
        self.0.iter().copied()
    }

    fn meets(&self, other: &Self) -> bool {
        if self.0.len() < other.0.len() { other.has_any(&self.0) } else { self.has_any(&other.0) }
    }
}

impl Marks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each set of places, with its things.
    pub fn groups(&self) -> &[(MarkSet, MarkSet)] {
        &self.0
    }

    /// Whether the thing is at any of these places.
    pub fn has(&self, at: impl AsRef<[Mark]>, thing: Mark) -> bool {
        self.0.iter().any(|(places, things)| things.has(thing) && places.has_any(at.as_ref()))
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().any(|ours| other.0.iter().any(|theirs| ours.0.meets(&theirs.0) && ours.1.meets(&theirs.1)))
    }

    /// Tells whether any had to go.
    fn cut_to(&mut self, mut room: usize) -> bool {
        let mut is_cut = false;
        self.0.retain_mut(|(places, things)| {
            let kept = things.0.len().min(room.saturating_sub(places.0.len() + 1));
            room = room.saturating_sub(places.0.len() + 1 + kept);
            is_cut |= kept < things.0.len();
            things.0 = things.0[..kept].into();
            kept > 0
        });
        is_cut
    }
}

impl Posting {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Keeps to the limits, and tells whether that has cost any claims.
    pub fn cut(&mut self) -> bool {
        self.removing.cut_to(OTHERS_LIMIT);
        self.using.cut_to(OTHERS_LIMIT / 2);
        self.removed.cut_to(OTHERS_LIMIT);
        self.claims.cut_to(CLAIMS_LIMIT)
    }

    pub fn end_turn(&mut self) {
        (self.removing, self.using) = Default::default();
    }

    /// Whether both are deciding about one thing, so that each might count on the other to keep or to remove it.
    pub fn vies_with(&self, other: &Self) -> bool {
        let is_either_idle = self.removing.is_empty() || other.removing.is_empty();
        !is_either_idle
            && (self.removing.meets(&other.removing)
                || self.removing.meets(&other.claims)
                || self.claims.meets(&other.removing))
    }
}

impl FromIterator<Mark> for MarkSet {
    fn from_iter<T: IntoIterator<Item = Mark>>(marks: T) -> Self {
        Self(BTreeSet::from_iter(marks).into_iter().collect())
    }
}

/// From things, each with its places.
impl<const N: usize> FromIterator<([Mark; N], Mark)> for Marks {
    fn from_iter<T: IntoIterator<Item = ([Mark; N], Mark)>>(pairs: T) -> Self {
        let (mut places, mut things) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (at, thing) in pairs {
            places.entry(thing).or_default().extend(at);
        }
        places.into_iter().for_each(|(thing, places)| things.entry(places).or_default().push(thing));
        let mut groups: Vec<_> = things.into_iter().collect();
        // So that a limit costs what is in the fewest places.
        groups.sort_by_key(|(places, _)| std::cmp::Reverse(places.len()));
        Self(groups.into_iter().map(|(places, things)| (MarkSet::from_iter(places), MarkSet(things.into()))).collect())
    }
}

impl From<MarkSet> for String {
    fn from(marks: MarkSet) -> Self {
        BASE64_STANDARD.encode(Vec::from_iter(marks.iter().flat_map(|mark| mark.0)))
    }
}

impl TryFrom<String> for MarkSet {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(BASE64_STANDARD.decode(text)?.as_chunks().0.iter().copied().map(Mark).collect())
    }
}

impl From<Mark> for String {
    fn from(mark: Mark) -> Self {
        BASE64_STANDARD.encode(mark.0)
    }
}

impl TryFrom<String> for Mark {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        MarkSet::try_from(text).ok().and_then(|marks| marks.iter().next()).ok_or("not a mark")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn marks(places: std::ops::Range<u32>, things: std::ops::Range<u32>) -> Marks {
        let mark = |number: u32| Mark::of(&number.to_string());
        places.flat_map(|place| things.clone().map(move |thing| ([mark(place)], mark(thing)))).collect()
    }

    #[test]
    fn marks_meet_only_in_one_thing_at_one_place() {
        assert!(marks(0..2, 10..12).meets(&marks(1..3, 11..13)));
        assert!(!marks(0..2, 10..12).meets(&marks(2..3, 11..13)) && !marks(0..2, 10..12).meets(&marks(1..3, 12..13)));
    }

    #[test]
    fn a_mark_is_written_as_python_writes_it() {
        assert_eq!(json!(Mark::of("package:tree")), json!("7VYemcOO"));
    }

    #[test]
    fn a_fleet_fits_whole_and_anything_fits_in_an_annotation() {
        let mut fleet = Posting { claims: marks(0..300, 0..300), ..Posting::default() };
        assert!(!fleet.cut());
        let all = marks(0..2, 0..21_000);
        let mut large =
            Posting { claims: all.clone(), removing: all.clone(), using: all.clone(), removed: all, removed_at: None };
        assert!(large.cut() && json!(large).to_string().len() < 240 * 1024);
        assert_eq!(serde_json::from_value::<Posting>(json!(large)).unwrap(), large);
    }
}
