//! The API server: one name, which an object and then its namesake have, and a record for each.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use finale_apis::{Deletion, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use crate::managed::resource::{Object, Status};

/// 0 is the older object, and 1 its namesake.
pub type Uid = usize;

/// A resourceVersion is only ever compared with the live one, so [`Server::renumber`] keeps no more than that.
pub type Version = u8;
pub const OUTDATED: Version = 0;
pub const CURRENT: Version = 1;
const JUST_WRITTEN: Version = 2;

/// `status.deletion`. Its times and messages decide nothing, so they make no new state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Saved(pub Option<Arc<Deletion>>);

impl Hash for Saved {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let deciding = self.0.as_deref().map(|saved| {
            let ran_with = (saved.observed_generation, &saved.observed_request);
            (saved.phase, saved.attempts, saved.successes, saved.last_outcome, ran_with, saved.evidence.is_some())
        });
        deciding.hash(hasher);
    }
}

impl Saved {
    pub fn status(&self) -> Status {
        let mut status = Status::default();
        status.deletion = self.0.as_deref().cloned();
        status
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct Stored {
    pub uid: Uid,
    pub version: Version,
    pub generation: u8,
    /// How many reconciles were requested.
    pub requests: u8,
    pub is_retained: bool,
    pub is_terminating: bool,
    pub has_finalizer: bool,
    pub has_foreign_finalizer: bool,
    pub deletion: Saved,
}

impl Stored {
    /// As the product reads it.
    pub fn object(&self) -> Object {
        static BLANK: LazyLock<Object> =
            LazyLock::new(|| crate::managed::resource::object::tests::object(json!({"metadata": {"name": "a"}})));
        let annotations = [
            self.is_retained.then(|| (names::DELETION_POLICY.into(), "retain".into())),
            (self.requests > 0).then(|| (names::RECONCILE_REQUESTED_AT.into(), self.requests.to_string())),
        ];
        let mut object = BLANK.clone();
        object.metadata.uid = Some(self.uid.to_string());
        object.metadata.generation = Some(self.generation.into());
        object.metadata.annotations = Some(annotations.into_iter().flatten().collect());
        object.metadata.finalizers = self.has_finalizer.then(|| vec![names::FINALIZER.into()]);
        object.metadata.deletion_timestamp = self.is_terminating.then_some(Time(Timestamp::UNIX_EPOCH));
        object.status = self.deletion.status();
        object
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Record {
    pub version: Version,
    pub ledger: Ledger,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Ledger {
    /// Without it, a client answers Absent and does not look, as for `NothingCreated`.
    pub may_exist: bool,
    pub run: Option<SavedRun>,
}

/// Of a run, and so of its pod. One is used again only when nothing refers to it.
pub type RunId = u8;

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Work {
    Apply,
    Teardown,
}

/// What the record keeps of a run.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct SavedRun {
    pub id: RunId,
    pub work: Work,
    pub was_cut_off: bool,
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub enum Change {
    Status(Saved),
    AddFinalizer,
    /// With what the namespace said when the reconcile read it.
    RemoveFinalizer {
        namespace_retains: bool,
    },
    SaveRecord(Ledger),
    RemoveRecord,
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Write {
    pub uid: Uid,
    /// The resourceVersion that it was decided from, unless it goes by name alone.
    pub version: Option<Version>,
    pub change: Change,
}

impl Write {
    /// A record that has been removed can be made again, whatever the version.
    pub fn can_land(&self) -> bool {
        self.version != Some(OUTDATED) || matches!(self.change, Change::SaveRecord(_))
    }

    pub fn clears_the_run(&self) -> bool {
        matches!(self.change, Change::SaveRecord(Ledger { run: None, .. }))
    }
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct Server {
    pub object: Option<Stored>,
    pub records: [Option<Record>; 2],
    pub namespace_retains: bool,
    /// How many objects have had the name, and have left a trace.
    pub created: Uid,
}

impl Server {
    pub fn create(&mut self) {
        self.object = Some(Stored { uid: self.created, version: JUST_WRITTEN, ..Stored::default() });
        self.created += 1;
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Stored)) {
        let object = self.object.as_mut().unwrap();
        change(object);
        object.version = JUST_WRITTEN;
        self.object.take_if(|object| object.is_terminating && !object.has_finalizer && !object.has_foreign_finalizer);
    }

    /// The new resourceVersion, unless the write is refused.
    pub fn write(&mut self, write: &Write) -> Option<Version> {
        let fits = |live| write.version.is_none_or(|version| version == live);
        let live = self
            .object
            .as_ref()
            .filter(|live| (live.uid == write.uid || write.version.is_none()) && fits(live.version));
        match &write.change {
            Change::RemoveRecord => self.records[write.uid] = None,
            &Change::SaveRecord(ledger) if self.records[write.uid].is_none_or(|live| fits(live.version)) => {
                self.records[write.uid] = Some(Record { version: JUST_WRITTEN, ledger });
            }
            Change::Status(saved) if live.is_some() => self.edit(|object| object.deletion = saved.clone()),
            Change::AddFinalizer if live.is_some_and(|live| !live.is_terminating) => {
                self.edit(|object| object.has_finalizer = true);
            }
            Change::RemoveFinalizer { .. } if live.is_some() => self.edit(|object| object.has_finalizer = false),
            _ => return None,
        }
        Some(JUST_WRITTEN)
    }

    /// Makes each live resourceVersion [`CURRENT`]. Returns what they were, by which copies are renumbered.
    pub fn renumber(&mut self) -> Renumbering {
        let reset = |version| std::mem::replace(version, CURRENT);
        Renumbering {
            object: self.object.as_mut().map(|object| reset(&mut object.version)),
            records: self.records.each_mut().map(|record| record.as_mut().map(|record| reset(&mut record.version))),
        }
    }
}

pub struct Renumbering {
    object: Option<Version>,
    records: [Option<Version>; 2],
}

impl Renumbering {
    pub fn object(&self, copy: &mut Version) {
        *copy = if self.object == Some(*copy) { CURRENT } else { OUTDATED };
    }

    pub fn record(&self, uid: Uid, copy: &mut Version) {
        *copy = if self.records[uid] == Some(*copy) { CURRENT } else { OUTDATED };
    }

    pub fn write(&self, write: &mut Write) {
        match (&mut write.version, &write.change) {
            (Some(version), Change::SaveRecord(_)) => self.record(write.uid, version),
            (Some(version), _) => self.object(version),
            (None, _) => {}
        }
    }
}

/// The external resource. It goes by the object's name, so a namesake takes it over.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Thing {
    pub maker: Uid,
    generation: u8,
}

impl Thing {
    pub fn of(object: &Stored) -> Self {
        Self { maker: object.uid, generation: object.generation }
    }
}
