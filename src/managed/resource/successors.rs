//! To rename an object is to create one and delete another, at the same moment. The new one has claimed nothing until
//! it has been applied, so the old one's teardown waits for that.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};
use finale_apis::{BlockReason, Blocker, Condition, ManagementAction, names};

use super::{Object, policy};
use crate::k8s::Key;
use crate::text;

/// How long before a deletion, and how long after it, a successor may have been created.
const BEFORE: TimeDelta = TimeDelta::minutes(30);
const AFTER: TimeDelta = TimeDelta::seconds(10);
/// So long a wait is no block, and is all that an object of another namespace can cause.
const GRACE: TimeDelta = TimeDelta::seconds(60);
/// So many objects are cheaper to read than a list.
const FEW: usize = 10;

/// A digest of what an object would make, whatever it is called.
pub(crate) type Likeness = fn(&Object) -> String;

/// The objects that are yet to be applied, and so may be about to take something over.
#[derive(Default)]
pub(crate) struct Newcomers {
    /// By UID, those that never were, each with its likeness and when it was created.
    all: HashMap<String, (String, DateTime<Utc>, Key)>,
    /// By UID, those of any kind that do not yet have all that their spec asks for.
    unsettled: HashMap<String, Key>,
    /// The kinds of which a list is under way, and may yet bring one.
    pub unlisted: HashSet<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Wait {
    Briefly,
    Blocked(Blocker),
}

impl Newcomers {
    pub fn update(&mut self, object: &Object, likeness: Option<Likeness>) {
        let (uid, key) = (object.uid(), &object.key);
        self.remove(uid);
        let is_synced = object.status.observed_generation == object.metadata.generation
            && object.status.condition(names::SYNCED).is_some_and(Condition::holds);
        if object.is_terminating() || is_synced {
            return;
        }
        self.unsettled.insert(uid.into(), key.clone());
        // One that has given up has its generation observed too.
        let is_failing = object.status.condition(names::SYNCED).is_some_and(|synced| !synced.holds());
        let is_new =
            (!was_synced(object) || is_failing) && object.may(ManagementAction::Create) && !policy::is_paused(object);
        if let Some((likeness, created)) = likeness.zip(created_at(object)).filter(|_| is_new) {
            self.all.insert(uid.into(), (likeness(object), created, key.clone()));
        }
    }

    /// The others of an object's kind that may be waiting for something of its, if they are known and few.
    pub fn unsettled_beside(&self, own: &Key) -> Option<Vec<Key>> {
        let is_a_peer = |key: &&Key| (&key.api_version, &key.kind) == (&own.api_version, &own.kind) && *key != own;
        let peers: Vec<_> = self.unsettled.values().filter(is_a_peer).take(FEW + 1).cloned().collect();
        (self.unlisted.is_empty() && peers.len() <= FEW).then_some(peers)
    }

    pub fn remove(&mut self, uid: &str) {
        self.all.remove(uid);
        self.unsettled.remove(uid);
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::managed::resource::object::tests::object;

    const LIKENESS: Likeness = |object| object.spec.to_string();

    fn at(second: i64) -> DateTime<Utc> {
        DateTime::from_timestamp(1_000_000 + second, 0).unwrap()
    }

    /// What a deletion at second 100 does at another second, beside this object.
    fn wait(namespace: &str, created: i64, spec: Value, now: i64) -> Option<Wait> {
        let metadata =
            json!({"name": "old", "namespace": "a", "creationTimestamp": at(0), "deletionTimestamp": at(100)});
        let old = object(json!({"metadata": metadata, "spec": {}, "status": {"observedGeneration": 1}}));
        let metadata = json!({"name": "new", "namespace": namespace, "uid": "new", "creationTimestamp": at(created)});
        let mut newcomers = Newcomers::default();
        newcomers.update(
            &object(json!({"metadata": metadata, "spec": spec, "status": {"observedGeneration": -1}})),
            Some(LIKENESS),
        );
        newcomers.wait(&old, LIKENESS, at(now))
    }

    #[test]
    fn only_a_twin_that_came_about_then_is_waited_for_and_only_a_neighbour_for_long() {
        assert_eq!(wait("b", 99, json!({}), 101), Some(Wait::Briefly));
        assert!(matches!(wait("a", 99, json!({}), 200), Some(Wait::Blocked(_))));
        for other in
            [wait("b", 99, json!({}), 200), wait("a", 150, json!({}), 200), wait("a", 99, json!({"x": 1}), 101)]
        {
            assert_eq!(other, None);
        }
    }
}
