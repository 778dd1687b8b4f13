//! What an undo needs to know of a path: the twin of `reversals.py`. The record stores these, so they are a format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Of the changes to one file by one task, over all applies.
const HUNKS_LIMIT: usize = 1000;
/// The seal of a file that may go only once it has no lines.
const EMPTY: &str = "empty";

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(in crate::ansible) struct Reversal {
    /// Digests of the whole file as we left it. With any other, it has changed since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seals: Vec<String>,
    /// What was there before, with its seal. Only the probe reads it, and it may be a secret.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub earlier: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub was: String,
    /// When that was written, in nanoseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    was_at: Option<u64>,
    /// In the order in which they were made. With `earlier`, those that came before that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<Hunk>,
    /// For a directory: the size and time of each entry that we put in it, by a digest of its path.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stamps: BTreeMap<String, String>,
}

/// Lines that took the place of others.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(in crate::ansible) struct Hunk {
    /// Their digests.
    pub added: Vec<String>,
    /// The digest and the text of each.
    pub removed: Vec<(String, String)>,
    /// The digest of the line before them.
    after: String,
    was_unterminated: bool,
}

/// A file that was there, and that a task or an undo has written.
#[derive(Clone, Debug, Deserialize)]
pub(in crate::ansible) struct Rewrite {
    pub name: String,
    /// Unset if nothing of what it had is left.
    pub was: Option<Version>,
    pub now: Version,
    /// It is part of a checkout or a virtualenv, and may be new.
    pub is_of_a_tree: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::ansible) struct Version {
    pub seal: String,
    pub stamp: String,
}

impl Reversal {
    /// That of both changes, if the earlier one has any. `is_repeatable` if its task adds no line that is there.
    pub fn after(mut self, old: Option<Self>, is_repeatable: bool) -> Option<Self> {
        let mut old = old?;
        if !self.earlier.is_empty() {
            old.seals = self.seals;
            if old.earlier.is_empty() {
                (old.earlier, old.was) = (self.earlier, self.was);
            }
        } else if old.earlier.is_empty() {
            old.hunks.retain(|hunk| !is_repeatable || self.hunks.iter().all(|new| new.added != hunk.added));
            for hunk in &mut self.hunks {
                hunk.absorb(&mut old.hunks);
            }
            old.hunks.extend(self.hunks.into_iter().filter(|hunk| !hunk.added.is_empty() || !hunk.removed.is_empty()));
        }
        (old.hunks.len() <= HUNKS_LIMIT).then_some(old)
    }

    pub fn reseal(&mut self, Rewrite { was, now, .. }: &Rewrite) {
        let is_sealed = self.seals.iter().any(|seal| seal != EMPTY && was.as_ref().is_none_or(|was| was.seal == *seal));
        if is_sealed {
            self.seals = vec![now.seal.clone()];
        }
    }

    /// For a directory above the file. What we write over somebody else's file does not make that ours.
    pub fn restamp(&mut self, Rewrite { name, was, now, is_of_a_tree }: &Rewrite) {
        let is_ours = self.stamp_of(name).is_some_and(|stamp| was.as_ref().is_none_or(|was| was.stamp == *stamp));
        if is_ours || *is_of_a_tree {
            self.stamps.insert(key(name), now.stamp.clone());
        }
    }

    pub fn stamp_of(&self, path: &str) -> Option<&String> {
        self.stamps.get(&key(path))
    }

    /// The seals by which a look tells that a file has changed.
    pub fn seals_to_look_for(&self) -> &[String] {
        if self.seals == [EMPTY] { &[] } else { &self.seals }
    }

    /// About how many bytes it takes.
    pub fn weight(&self) -> usize {
        let texts = self.hunks.iter().flat_map(|hunk| &hunk.removed).map(|(_, text)| text.len() + 26);
        let added: usize = self.hunks.iter().map(|hunk| 80 + 20 * hunk.added.len()).sum();
        self.earlier.len() + texts.sum::<usize>() + added + 30 * self.stamps.len()
    }
}

impl Hunk {
    /// One that replaces just what another has added stands for both, so a line that is often rewritten costs one.
    pub fn absorb(&mut self, earlier: &mut Vec<Self>) {
        let is_replaced =
            |old: &Self| !old.added.is_empty() && old.added.iter().eq(self.removed.iter().map(|it| &it.0));
        if let Some(at) = earlier.iter().rposition(is_replaced) {
            Self { removed: self.removed, was_unterminated: self.was_unterminated, .. } = earlier.remove(at);
        }
    }
}

fn key(path: &str) -> String {
    hex::encode(&Sha256::digest(path)[..8])
}

impl std::fmt::Debug for Reversal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Reversal")
    }
}
