//! A thing that a task made or names, and what a look makes of it. The record stores these, so they are a format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{Display, EnumString};

use super::Reversal;

#[derive(
    Clone, Copy, Debug, Default, Deserialize, Display, EnumString, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(in crate::ansible) enum Kind {
    #[default]
    File,
    Directory,
    Line,
    Package,
    User,
    Group,
    Unit,
    Process,
    Call,
}

/// From least to most ours.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::ansible) enum Standing {
    /// The task took it away.
    Gone,
    /// It came while the task ran, and nothing shows who made it. Of a claim: no look could find it by this alone.
    Suspected,
    /// It was there before, and the task changed its mode, owner or version.
    Altered,
    /// It came along with what was requested.
    ByProduct,
    /// A teardown made it.
    OfTeardown,
    /// A task names it, and an apply that is not on record may have made it.
    Named,
    #[default]
    Requested,
}

/// The twin of `things.py`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(in crate::ansible) struct Thing {
    pub kind: Kind,
    /// With `\\` for a backslash, and `\xNN` for a control character or a byte that is not UTF-8.
    pub name: String,
    /// The name as messages have it, if that differs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub shown: String,
    pub standing: Standing,
    /// Tells apart things of one name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub part: String,
    /// What a look knows it by. Only the probe reads this.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub sign: String,
    /// The digests of our lines, each with how often the file had it before.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lines: BTreeMap<String, u32>,
    #[serde(default, skip_serializing)]
    pub removed_lines: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Box<Call>>,
    /// A file, directory or line without one cannot be undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reversal: Option<Box<Reversal>>,
}

/// A module with its rendered arguments, but for `state`. They may hold secrets.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(in crate::ansible) struct Call {
    pub module: String,
    pub arguments: Map<String, Value>,
    pub environment: Map<String, Value>,
    /// The arguments that would remove it, as far as a message may have them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub shown: String,
}

/// Where, and as whom, a task ran.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq)]
pub(in crate::ansible) struct Place {
    /// Its host, or its delegate.
    pub host: String,
    pub address: String,
    /// A digest of the users and the Python.
    pub login: String,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(in crate::ansible) enum Sight {
    Gone,
    There,
    /// It is there, and not as we left it.
    Changed,
    /// Something harmless is left, such as a file that was emptied.
    Remnant,
    /// It still runs, though its program or unit file is gone.
    Orphan,
    Unseen(String),
    Unreachable(String),
    /// The host has no Python that the probe runs on.
    NoProbe,
    /// The rest come from an undo. One that is spared stays for the sake of data, or of what needs it.
    Undone,
    /// A package that was removed, and not purged.
    Unpurged(String),
    Spared(String),
    Refused(String),
}

impl Thing {
    pub fn is_at_a_path(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Directory | Kind::Line)
    }

    /// Whether an undo would remove or restore a whole file, and knows by what.
    pub fn is_written_whole(&self) -> bool {
        self.reversal.as_ref().is_some_and(|reversal| !reversal.seals_to_look_for().is_empty())
    }

    /// Whether it stands for a restart or a reload, after which a daemon that was there runs with our settings.
    pub fn is_a_restart(&self) -> bool {
        (self.kind, self.standing) == (Kind::Unit, Standing::Gone) && !self.part.is_empty()
    }

    /// Where it is, if that is any one place. pip's packages are in a directory.
    pub fn path(&self) -> &str {
        match self.kind {
            Kind::Package if self.part.starts_with('/') => &self.part,
            _ if self.is_at_a_path() => &self.name,
            _ => "",
        }
    }

    /// The directories above its path, nearest first.
    pub fn above(&self) -> impl Iterator<Item = &str> {
        above(self.path())
    }

    /// Whether its reversal has what was there before.
    pub fn has_a_copy(&self) -> bool {
        self.reversal.as_ref().is_some_and(|reversal| !reversal.earlier.is_empty())
    }

    pub fn weight_of_reversal(&self) -> usize {
        self.reversal.as_ref().map_or(0, |reversal| reversal.weight())
    }

    /// For want of room. That a task has deleted it stays known.
    pub fn give_up_copies(&mut self) {
        match &mut self.reversal {
            Some(reversal) if self.standing == Standing::Gone && self.kind == Kind::File => reversal.earlier.clear(),
            reversal => drop(reversal.take_if(|reversal| reversal.weight() > 0)),
        }
    }

    /// About how many bytes it takes, without its reversal.
    pub fn weight(&self) -> usize {
        let call = self.call.as_ref().map_or(0, |call| serde_json::json!(call).to_string().len());
        self.name.len() + self.part.len() + self.sign.len() + 24 * (self.lines.len() + self.removed_lines.len()) + call
    }
}

/// The directories above a path, but for the root, nearest first.
pub(in crate::ansible) fn above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').filter(|(at, _)| *at > 0).map(|(at, _)| &path[..at])
}

impl std::fmt::Display for Thing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.kind, if self.shown.is_empty() { &self.name } else { &self.shown })
    }
}

impl std::fmt::Debug for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.module)
    }
}
