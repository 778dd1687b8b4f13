//! To rename an object is to create one and delete another, at the same moment. The new one has claimed nothing until
//! it has been applied, so the old one's teardown waits for that.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};
use finale_apis::{BlockReason, Blocker, ManagementAction};

use super::{Object, policy};
use crate::k8s::Key;
use crate::text;

/// How long before a deletion, and how long after it, a successor may have been created.
const BEFORE: TimeDelta = TimeDelta::minutes(30);
const AFTER: TimeDelta = TimeDelta::seconds(10);
/// So long a wait is no block, and is all that an object of another namespace can cause.
const GRACE: TimeDelta = TimeDelta::seconds(60);

/// A digest of what an object would make, whatever it is called.
pub(crate) type Likeness = fn(&Object) -> String;

/// The objects that are yet to be applied.
#[derive(Default)]
pub(crate) struct Newcomers {
    /// By UID, each with its likeness and when it was created.
    all: HashMap<String, (String, DateTime<Utc>, Key)>,
    /// The kinds of which a list is under way, and may yet bring one.
    pub unlisted: HashSet<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Wait {
    Briefly,
    Blocked(Blocker),
}

impl Newcomers {
    pub fn update(&mut self, object: &Object, likeness: Likeness) {
        let will_apply = object.may(ManagementAction::Create) && !object.is_terminating() && !policy::is_paused(object);
        match created_at(object).filter(|_| will_apply && !was_synced(object)) {
            Some(created) => {
                drop(self.all.insert(object.uid().into(), (likeness(object), created, object.key.clone())))
            }
            None => self.remove(object.uid()),
        }
    }

    pub fn remove(&mut self, uid: &str) {
        self.all.remove(uid);
    }

    /// For an object that is being deleted.
    pub fn wait(&self, object: &Object, likeness: Likeness, now: DateTime<Utc>) -> Option<Wait> {
        was_synced(object).then_some(())?;
        if !self.unlisted.is_empty() || self.all.is_empty() {
            return self.unlisted.iter().next().map(|_| Wait::Briefly);
        }
        let (deleted, own) = (text::utc(object.metadata.deletion_timestamp.as_ref()?), likeness(object));
        let span = created_at(object)?.max(deleted - BEFORE)..=deleted + AFTER;
        let mut twins = self.all.values().filter(|(likeness, created, _)| *likeness == own && span.contains(created));
        if now < deleted + GRACE {
            return twins.next().map(|_| Wait::Briefly);
        }
        let (.., twin) = twins.filter(|(.., key)| key.namespace == object.key.namespace).min_by_key(|twin| twin.1)?;
        let message = format!(
            "{twin} is new and has the same spec, so it may be this object under another name. The teardown waits \
             until that has been applied, and has claimed what it needs. Mend it if it fails, or delete it"
        );
        Some(Wait::Blocked(Blocker::new(BlockReason::InUse, message)))
    }
}

/// The CRD's default is -1.
fn was_synced(object: &Object) -> bool {
    object.status.observed_generation > Some(0)
}

fn created_at(object: &Object) -> Option<DateTime<Utc>> {
    object.metadata.creation_timestamp.as_ref().map(text::utc)
}
