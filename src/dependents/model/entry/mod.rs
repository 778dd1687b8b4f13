//! Entries in shared objects: from a target as it is, to the JSON patch that changes an entry with its claim.
//!
//! No message quotes an entry or its target, which may be a Secret.

mod claims;
mod lines;
mod place;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use finale_apis::dependents::{CLAIMS, EntryName};
use serde_json::Value;

pub(crate) use self::claims::Claimant;
use self::claims::{Claim, Claims};
use self::place::Place;
use crate::text::{self, digest};

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum EntryError {
    #[error("the line is empty or has a line break in it; give each line an entry of its own")]
    NotOneLine,
    #[error("the path {0:?} is no JSON pointer; start it with /, and write a key's / as ~1")]
    NotAPointer(String),
    #[error("the path {0} would overwrite the claims; name a key within it, or another")]
    OverwritesClaims(String),
    #[error("{0} does not exist; add it, or correct the path")]
    PathNotFound(String),
    #[error("{0} is not {1}; correct the path")]
    WrongType(String, &'static str),
    #[error("the annotation {CLAIMS} is damaged, or from a newer Finale; restore it, or upgrade the provider")]
    UnreadableClaims,
    #[error("conflict: {0} claims another value there; use the same value, or another key")]
    ClaimedBy(String),
    #[error("conflict: another value is there already; remove that, or use another key")]
    Occupied,
    #[error("the target is immutable; replace it with one that is not")]
    Immutable,
}

/// An entry with its content.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub name: EntryName,
    content: Value,
    /// For its claim, if that has to be written anew.
    salt: String,
}

impl Part {
    pub fn line(path: &str, line: String) -> Result<Self, EntryError> {
        if line.is_empty() || line.contains(['\n', '\r']) {
            return Err(EntryError::NotOneLine);
        }
        Ok(Self::new(path, None, Some(digest(&line)), line.into()))
    }

    pub fn item(path: &str, key: &str, item: Value) -> Self {
        Self::new(path, Some(key.into()), Some(digest(&item[key])), item)
    }

    pub fn value(path: &str, value: Value) -> Self {
        Self::new(path, None, None, value)
    }

    fn new(path: &str, key: Option<String>, digest: Option<String>, content: Value) -> Self {
        let mut name = EntryName::default();
        (name.path, name.key, name.digest) = (path.into(), key, digest);
        Self { name, content, salt: uuid::Uuid::new_v4().simple().to_string() }
    }

    pub fn is_in(&self, target: &Value) -> bool {
        Place::find(target, &self.name).is_ok_and(|place| place.has(&self.content) == Some(true))
    }
}

pub(crate) fn check_path(path: &str) -> Result<(), EntryError> {
    if !path.starts_with('/') || path.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1'])) {
        return Err(EntryError::NotAPointer(path.into()));
    }
    if format!("{}/", claims::pointer()).starts_with(&format!("{path}/")) {
        return Err(EntryError::OverwritesClaims(path.into()));
    }
    Ok(())
}

/// Whether any other set has an entry in the target. Claims that cannot be read may be anyone's.
pub(crate) fn has_other_claimants(target: &Value, set: &Claimant) -> bool {
    !Claims::of(target).is_ok_and(|claims| claims.sets().all(|other| other == set))
}

/// The sets that claim an entry.
pub(crate) fn claimants(target: &Value, entry: &EntryName) -> Result<Vec<Claimant>, EntryError> {
    Ok(Claims::of(target)?.get(entry).into_iter().flat_map(|claim| claim.sets.clone()).collect())
}

/// As [`claimants`], and with those that claim an item under another key.
pub(crate) fn all_claimants(target: &Value, entry: &EntryName) -> Result<Vec<Claimant>, EntryError> {
    Ok(Claims::of(target)?.on(target, entry).into_iter().flat_map(|claim| claim.sets).collect())
}

/// Whether nothing but this set's claim keeps an entry.
pub(crate) fn goes_with(target: &Value, entry: &EntryName, set: &Claimant) -> bool {
    let is_its_own = |claim: &Claim| !claim.stays && claim.sets.iter().all(|other| other == set);
    Claims::of(target).is_ok_and(|claims| claims.on(target, entry).iter().all(is_its_own))
}

/// The steps after which the target has the entry, and the set's claim on it. None, if it has both.
pub(crate) fn claim(
    target: &Value,
    part: &Part,
    set: &Claimant,
    vanished: &[Claimant],
) -> Result<Vec<Value>, EntryError> {
    let (claims, place) = (Claims::of(target)?, Place::find(target, &part.name)?);
    let is_equal = place.has(&part.content);
    let (own, existing) = (claims.get(&part.name), claims.on(target, &part.name));
    // If what was there first is gone, what is written now is the sets' own.
    let stays = is_equal.is_some() && (existing.is_empty() || existing.iter().any(|claim| claim.stays));
    let may_replace = !stays && existing.iter().any(|claim| claim.sets.contains(set));
    let is_changed = own.or(existing.first()).is_some_and(|claim| !claim.is_for(part));
    let is_another = |other: &&Claimant| *other != set && !vanished.contains(other);
    let differing = existing.iter().filter(|claim| !claim.is_for(part));
    let others = differing.flat_map(|claim| &claim.sets).filter(is_another);
    let others = text::enumerate(others.map(|other| other.as_seen_from(&set.namespace)), 3);
    if !others.is_empty() {
        return Err(EntryError::ClaimedBy(others));
    }
    let edits = match is_equal {
        Some(true) if !(is_changed && may_replace) => Vec::new(),
        Some(false) if !may_replace => return Err(EntryError::Occupied),
        _ => place.write(&part.content),
    };
    if !edits.is_empty() {
        check_mutable(target, &part.name)?;
    }
    let sets = own.iter().flat_map(|claim| &claim.sets).filter(is_another).chain([set]).cloned().collect();
    let written = match own.cloned() {
        Some(own) if own.suits(part, target) => vec![own.held_by(sets, stays)],
        replaced => {
            let dropped = replaced.map(|claim| claim.held_by(BTreeSet::new(), stays));
            dropped.into_iter().chain([Claim::new(part).held_by(sets, stays)]).collect()
        }
    };
    Ok(claims.write(target, written, edits))
}

/// The steps that withdraw the set's claim and, with the last one, remove the entry. None, if it has no claim.
pub(crate) fn withdraw(
    target: &Value,
    entry: &EntryName,
    set: &Claimant,
    vanished: &[Claimant],
    retains: bool,
) -> Result<Vec<Value>, EntryError> {
    let claims = Claims::of(target)?;
    if !claims.get(entry).is_some_and(|claim| claim.sets.contains(set)) {
        return Ok(Vec::new());
    }
    let mut existing = claims.on(target, entry);
    let stays = retains || existing.iter().any(|claim| claim.stays);
    for claim in &mut existing {
        claim.sets.retain(|other| !vanished.contains(other));
        if claim.names(entry) {
            claim.sets.remove(set);
        }
        claim.stays = stays;
    }
    // A path that leads nowhere any more has no entry.
    let erasure = Place::find(target, entry).ok().and_then(|place| place.erase());
    let erasure = erasure.filter(|_| !stays && existing.iter().all(|claim| claim.sets.is_empty()));
    if erasure.is_some() {
        check_mutable(target, entry)?;
    }
    Ok(claims.write(target, existing, erasure.into_iter().collect()))
}

fn check_mutable(target: &Value, entry: &EntryName) -> Result<(), EntryError> {
    if place::has_data(target) && target["immutable"] == true && !entry.path.starts_with("/metadata/") {
        return Err(EntryError::Immutable);
    }
    Ok(())
}
