//! The annotation in which a shared object says which sets claim which of its entries.

use std::collections::BTreeSet;

use finale_apis::dependents::{CLAIMS, EntryName};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::place::{self, Place};
use super::{EntryError, Part};
use crate::text::digest;

/// Version 1 has no salts. It is read, but would drop them if it wrote.
const VERSION: u32 = 2;
const ANNOTATIONS: &str = "/metadata/annotations";

/// A set, by name: one that is restored from a backup has its claims again.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(crate) struct Claimant {
    pub namespace: String,
    pub name: String,
}

impl Claimant {
    /// What a set of the namespace `home` may be told of it.
    pub fn as_seen_from(&self, home: &str) -> String {
        if self.namespace == home { self.to_string() } else { "a set of another namespace".into() }
    }
}

impl std::fmt::Display for Claimant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "DependentSet {}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Claim {
    /// Its digest is salted too.
    #[serde(flatten)]
    entry: EntryName,
    /// A digest of the content that all its sets want.
    content: String,
    /// Keeps a table of digests from giving the content away, and two equal secrets from looking alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    salt: Option<String>,
    pub sets: BTreeSet<Claimant>,
    /// The entry was there first, or was retained, so no set removes or changes it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stays: bool,
}

impl Claim {
    pub fn new(part: &Part) -> Self {
        let (content, salt) = (digest(&(&part.salt, &part.content)), Some(part.salt.clone()));
        Self { entry: salted(&part.name, salt.as_ref()), content, salt, sets: BTreeSet::new(), stays: false }
    }

    pub fn names(&self, entry: &EntryName) -> bool {
        self.entry.path == entry.path && self.entry == salted(entry, self.salt.as_ref())
    }

    /// Whether it can stand for a part as it is, with no write. Only a Secret hides more than its annotations show.
    pub fn suits(&self, part: &Part, target: &Value) -> bool {
        self.is_for(part) && (self.salt.is_some() || !place::is_core(target, "Secret"))
    }

    pub fn held_by(self, sets: BTreeSet<Claimant>, stays: bool) -> Self {
        Self { sets, stays, ..self }
    }

    pub fn is_for(&self, part: &Part) -> bool {
        self.content == self.salt.as_ref().map_or_else(|| digest(&part.content), |salt| digest(&(salt, &part.content)))
    }
}

fn salted(entry: &EntryName, salt: Option<&String>) -> EntryName {
    let mut stored = entry.clone();
    stored.digest = stored.digest.map(|plain| salt.map_or(plain.clone(), |salt| digest(&(salt, &plain))));
    stored
}

#[derive(Deserialize, Serialize)]
pub(super) struct Claims {
    version: u32,
    entries: Vec<Claim>,
}

pub(super) fn pointer() -> String {
    format!("{ANNOTATIONS}/{}", CLAIMS.replace('/', "~1"))
}

impl Claims {
    pub fn of(target: &Value) -> Result<Self, EntryError> {
        let Some(text) = target["metadata"]["annotations"][CLAIMS].as_str() else {
            return Ok(Self { version: VERSION, entries: Vec::new() });
        };
        let known = serde_json::from_str(text).ok().filter(|claims: &Self| (1..=VERSION).contains(&claims.version));
        known.map(|claims| Self { version: VERSION, ..claims }).ok_or(EntryError::UnreadableClaims)
    }

    pub fn sets(&self) -> impl Iterator<Item = &Claimant> {
        self.entries.iter().flat_map(|claim| &claim.sets)
    }

    pub fn get(&self, entry: &EntryName) -> Option<&Claim> {
        self.entries.iter().find(|claim| claim.names(entry))
    }

    /// The claims on an entry: under its name and, for an item, under any other key that leads to it.
    pub fn on(&self, target: &Value, entry: &EntryName) -> Vec<Claim> {
        let item = Place::find(target, entry).ok().and_then(|place| place.item());
        let is_alias = |claim: &Claim| {
            let mut alias = entry.clone();
            alias.key.clone_from(&claim.entry.key);
            alias.digest = item.zip(alias.key.as_ref()).and_then(|(item, key)| item.get(key)).map(digest);
            // An earlier item may have the same value under that key.
            let leads_there = || Place::find(target, &alias).is_ok_and(|place| place.item() == item);
            alias.digest.is_some() && claim.names(&alias) && leads_there()
        };
        self.entries.iter().filter(|claim| claim.names(entry) || is_alias(claim)).cloned().collect()
    }

    /// The steps that store claims, or drop those that have no set left, and then make `edits`.
    pub fn write(mut self, target: &Value, claims: Vec<Claim>, mut edits: Vec<Value>) -> Vec<Value> {
        if claims.iter().all(|claim| self.entries.contains(claim)) {
            return edits;
        }
        self.entries.retain(|other| claims.iter().all(|claim| claim.entry != other.entry));
        self.entries.extend(claims.into_iter().filter(|claim| !claim.sets.is_empty()));
        let mut steps = Vec::new();
        if target.pointer(ANNOTATIONS).is_none() {
            steps.push(place::add(ANNOTATIONS, json!({})));
            edits.retain(|edit| *edit != steps[0]);
        }
        steps.push(match self.entries[..] {
            [] => place::remove(&pointer()),
            _ => place::add(&pointer(), json!(self).to_string().into()),
        });
        steps.extend(edits);
        steps
    }
}
