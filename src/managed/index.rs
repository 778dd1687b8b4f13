//! What the watches have shown, and whom a change wakes. Objects themselves are not kept.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kube::api::DynamicObject;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::object::Key;
use super::references::{FieldPath, Graph, Node, Target, fingerprint};
use super::worker::Signals;
use super::{Kind, Object, policy, text};

#[derive(Default)]
pub(super) struct Index {
    pub graph: Graph,
    /// By UID.
    workers: HashMap<String, Entry>,
    interests: HashMap<Key, Interest>,
}

struct Entry {
    signals: Arc<Signals>,
    /// A digest of all but status, since our own writes must not wake us.
    instructions: String,
    /// The keys under which this object stands in `interests`.
    targets: Vec<Key>,
}

/// Who wants to hear of one target.
#[derive(Default)]
struct Interest {
    /// By UID: the fields that the referrer takes, and the fingerprint at the last event.
    referrers: HashMap<String, (Vec<FieldPath>, Option<String>)>,
    /// Ends the watch of a foreign target.
    watch: Option<DropGuard>,
}

impl Index {
    pub fn has(&self, uid: &str) -> bool {
        self.workers.contains_key(uid)
    }

    pub fn wake(&self, uid: &str) {
        if let Some(entry) = self.workers.get(uid) {
            entry.signals.wake.notify_one();
        }
    }

    /// Takes note of an object. For a new one, it returns the signals for the worker that the caller starts.
    pub fn update(&mut self, object: &Object) -> Option<Arc<Signals>> {
        for target in self.graph.insert(Node::of(object)) {
            self.wake(&target);
        }
        let metadata = &object.metadata;
        let instructions =
            text::digest(&(metadata.generation, object.is_terminating(), &metadata.annotations, &metadata.finalizers));
        let Some(entry) = self.workers.get_mut(object.uid()) else {
            let signals = Arc::<Signals>::default();
            self.workers.insert(object.uid().into(), Entry { signals: signals.clone(), instructions, targets: vec![] });
            return Some(signals);
        };
        if entry.instructions != instructions {
            entry.instructions = instructions;
            entry.signals.is_retained.send_replace(policy::is_retained_by_itself(object));
            entry.signals.wake.notify_one();
        }
        None
    }

    pub fn remove(&mut self, uid: &str) {
        if let Some(key) = self.graph.node(uid).map(|node| node.key.clone()) {
            self.target_changed(&key, None);
        }
        self.set_targets(uid, &[]);
        for target in self.graph.remove(uid) {
            self.wake(&target);
        }
        if let Some(entry) = self.workers.remove(uid) {
            entry.signals.gone.cancel();
        }
    }

    /// Removes the objects that went while the watch was away.
    pub fn remove_unlisted(&mut self, kind: &Kind, listed: &HashSet<String>) {
        let unlisted = |node: &&Node| kind.is(&node.key.api_version, &node.key.kind) && !listed.contains(&node.uid);
        for uid in self.graph.nodes().filter(unlisted).map(|node| node.uid.clone()).collect::<Vec<_>>() {
            self.remove(&uid);
        }
    }

    /// Has a referrer woken when one of its targets changes.
    /// Returns the foreign targets that nobody watches yet, each with the token that will end its watch.
    pub fn set_targets<'a>(&mut self, uid: &str, targets: &'a [Target]) -> Vec<(&'a Target, CancellationToken)> {
        let Some(entry) = self.workers.get_mut(uid) else { return Vec::new() };
        let before = std::mem::replace(&mut entry.targets, targets.iter().map(|target| target.key.clone()).collect());
        for key in before.iter().filter(|key| !entry.targets.contains(key)) {
            if let Some(interest) = self.interests.get_mut(key) {
                interest.referrers.remove(uid);
                if interest.referrers.is_empty() {
                    self.interests.remove(key);
                }
            }
        }
        let mut unwatched = Vec::new();
        for target in targets {
            let same = targets.iter().filter(|other| other.key == target.key);
            let interest = self.interests.entry(target.key.clone()).or_default();
            interest.referrers.entry(uid.into()).or_default().0 = same.filter_map(|other| other.path.clone()).collect();
            if !target.is_managed && interest.watch.is_none() {
                let stop = CancellationToken::new();
                interest.watch = Some(stop.clone().drop_guard());
                unwatched.push((target, stop));
            }
        }
        unwatched
    }

    pub fn wake_referrers(&mut self, kind: &Kind, raw: &DynamicObject) {
        let key = Key::new(kind, raw.metadata.namespace.as_deref(), raw.metadata.name.as_deref().unwrap_or_default());
        self.target_changed(&key, Some(raw));
    }

    /// Wakes only referrers that would see a difference, so a busy target with many of them costs no requests.
    pub fn target_changed(&mut self, key: &Key, raw: Option<&DynamicObject>) {
        let Some(interest) = self.interests.get_mut(key) else { return };
        let json = serde_json::json!(raw);
        for (uid, (paths, last)) in &mut interest.referrers {
            let current = Some(fingerprint(&json, paths));
            if *last != current
                && let Some(entry) = self.workers.get(uid)
            {
                *last = current;
                entry.signals.wake.notify_one();
            }
        }
    }
}
