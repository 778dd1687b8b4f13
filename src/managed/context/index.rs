//! What the watches have shown, and whom a change wakes. Objects themselves are not kept.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use finale_apis::names;
use kube::api::DynamicObject;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::k8s::{Key, Kind};
use crate::managed::resource::{FieldPath, Graph, MOST_NAMED, Newcomers, Node, Object, policy, reference};
use crate::text;

/// How the watch reaches a worker.
#[derive(Default)]
pub(crate) struct Signals {
    pub wake: Notify,
    pub terminating: CancellationToken,
    pub gone: CancellationToken,
    /// Its last state, if it is gone because its deletion overtook its finalizer.
    pub overtaken: OnceLock<Box<Object>>,
    /// Stops a teardown that is under way, so that the way out does not wait for one that hangs.
    pub is_retained: watch::Sender<bool>,
    /// The annotation `cancel`, for a run that is under way.
    pub cancel: watch::Sender<Option<String>>,
    /// Whether the status has yet to say that a request was seen.
    pub has_new_request: watch::Sender<bool>,
}

#[derive(Default)]
pub(crate) struct Index {
    pub graph: Graph,
    pub newcomers: Newcomers,
    /// By UID.
    workers: HashMap<String, Entry>,
    interests: HashMap<Key, Interest>,
}

/// What a referrer wants to hear of.
#[derive(Clone, PartialEq)]
pub(crate) struct Subscription {
    pub key: Key,
    pub path: Option<FieldPath>,
    /// Whether this provider manages the kind, and so watches it anyway. Any other gives values only.
    pub is_managed: bool,
}

#[derive(Default)]
struct Entry {
    signals: Arc<Signals>,
    /// A digest of what a reconcile obeys. Status is left out, since our own writes must not wake us.
    instructions: String,
    /// When the watch first showed these instructions.
    instructed_at: Option<Instant>,
    /// Where this object stands in `interests`.
    targets: Vec<Subscription>,
    /// It is terminating, and a live list has shown no claim on it that the graph lacks.
    has_all_claims: bool,
    /// It was terminating when it was first seen, so it may have been seen before its referrers.
    was_found_terminating: bool,
    /// It is terminating, and a live read has shown that its CRD was not the cause.
    was_deleted_alone: bool,
}

/// Who wants to hear of one target.
#[derive(Default)]
struct Interest {
    /// By the field that they take, so that an event costs the same however many referrers there are.
    audiences: HashMap<Option<FieldPath>, Audience>,
    /// Ends the watch of a foreign target.
    watch: Option<DropGuard>,
}

#[derive(Default)]
struct Audience {
    uids: HashSet<String>,
    /// What the last event showed them.
    fingerprint: Option<String>,
}

fn instructions(object @ Object { metadata, .. }: &Object) -> String {
    text::digest(&(metadata.generation, object.is_terminating(), &metadata.annotations, &metadata.finalizers))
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

    /// Whether the watch has shown an object's last change, and so all that came before it.
    pub fn has_caught_up_with(&self, object: &Object) -> bool {
        self.workers.get(object.uid()).is_some_and(|entry| entry.instructions == instructions(object))
    }

    /// Takes note of an object. For a new one, it returns the signals for the worker that the caller starts.
    pub fn update(&mut self, object: &Object) -> Option<Arc<Signals>> {
        self.update_graph(Node::of(object));
        let instructions = instructions(object);
        let is_new = !self.has(object.uid());
        let entry = self.workers.entry(object.uid().into()).or_default();
        if object.is_terminating() {
            entry.signals.terminating.cancel();
        }
        entry.was_found_terminating |= is_new && object.is_terminating();
        entry.signals.has_new_request.send_replace(object.requests() != object.status.observed_requests);
        if entry.instructions != instructions {
            entry.signals.cancel.send_replace(object.annotation(names::CANCEL).map(Into::into));
            (entry.instructions, entry.instructed_at) = (instructions, Some(Instant::now()));
            if !is_new {
                entry.signals.is_retained.send_replace(policy::is_retained_by_itself(object));
                entry.signals.wake.notify_one();
            }
        }
        is_new.then(|| entry.signals.clone())
    }

    /// Wakes the targets that the node lets go of, and the members of a cycle that it closes or opens.
    fn update_graph(&mut self, node: Node) {
        let uid = node.uid.clone();
        let is_rewired = self.graph.node(&uid).is_none_or(|old| old.references != node.references);
        let cycle = |graph: &Graph| if is_rewired { graph.cycle_members(&uid) } else { Vec::new() };
        let opened = cycle(&self.graph);
        let freed = self.graph.insert(node);
        self.wake_freed(&freed);
        opened.iter().chain(&cycle(&self.graph)).for_each(|member| self.wake(member));
    }

    /// A target with a crowd of referrers is not woken as each one goes. Its regular recheck updates the count.
    fn wake_freed(&self, targets: &[String]) {
        let nearly_free = targets.iter().filter(|uid| !self.graph.is_held_by_more_than(uid, MOST_NAMED));
        nearly_free.for_each(|uid| self.wake(uid));
    }

    pub fn remove(&mut self, uid: &str) {
        if let Some(key) = self.graph.node(uid).map(|node| node.key.clone()) {
            self.target_changed(&key, None);
        }
        self.set_targets(uid, &[]);
        self.newcomers.remove(uid);
        let freed = self.graph.remove(uid);
        self.wake_freed(&freed);
        if let Some(entry) = self.workers.remove(uid) {
            entry.signals.gone.cancel();
        }
    }

    /// Tells the worker that its object is gone, and leaves it to the worker to remove it.
    pub fn note_overtaken(&self, last: Object) {
        if let Some(Entry { signals, .. }) = self.workers.get(last.uid()) {
            signals.overtaken.get_or_init(|| Box::new(last));
            signals.gone.cancel();
        }
    }

    /// Has a new object hold its targets before the watch shows it.
    pub fn foresee(&mut self, node: Node) {
        if !self.has(&node.uid) {
            self.update_graph(node);
        }
    }

    /// Removes the objects that went while the watch was away, but none that is left to its worker.
    pub fn remove_unlisted(&mut self, kind: &Kind, listed: &HashSet<String>) {
        let is_overtaken = |uid| self.workers.get(uid).is_some_and(|entry| entry.signals.overtaken.get().is_some());
        let unlisted = |node: &&Node| kind.is(&node.key.api_version, &node.key.kind) && !listed.contains(&node.uid);
        let gone = self.graph.nodes().filter(unlisted).map(|node| &node.uid).filter(|uid| !is_overtaken(*uid));
        for uid in gone.cloned().collect::<Vec<_>>() {
            self.remove(&uid);
        }
    }

    /// The UIDs of the terminating objects of a namespace or, with none, of the cluster-scoped ones.
    pub fn terminating_in(&self, namespace: Option<&str>) -> Vec<String> {
        let nodes = self.graph.nodes().filter(|node| node.is_terminating && node.key.namespace.as_deref() == namespace);
        nodes.map(|node| node.uid.clone()).collect()
    }

    /// Compares the graph with a live list, which began when these objects were terminating already.
    pub fn check_claims_on(&mut self, uids: &[String], live: &Graph) {
        for uid in uids {
            if let Some(entry) = self.workers.get_mut(uid) {
                entry.has_all_claims |= self.graph.has_caught_up(live, uid);
            }
        }
    }

    pub fn knows_all_claims_on(&self, uid: &str) -> bool {
        self.workers.get(uid).is_some_and(|entry| entry.has_all_claims)
    }

    pub fn was_found_terminating(&self, uid: &str) -> bool {
        self.workers.get(uid).is_some_and(|entry| entry.was_found_terminating)
    }

    pub fn was_deleted_alone(&self, uid: &str) -> bool {
        self.workers.get(uid).is_some_and(|entry| entry.was_deleted_alone)
    }

    pub fn note_deleted_alone(&mut self, uid: &str) {
        if let Some(entry) = self.workers.get_mut(uid) {
            entry.was_deleted_alone = true;
        }
    }

    /// When the user was last seen to ask something new of an object.
    pub fn instructed_at(&self, uid: &str) -> Option<Instant> {
        self.workers.get(uid)?.instructed_at
    }

    /// Has a referrer woken when one of its targets changes.
    /// Returns the position of each foreign target that nobody watches yet, with the token that will end its watch.
    pub fn set_targets(&mut self, uid: &str, targets: &[Subscription]) -> Vec<(usize, CancellationToken)> {
        let Some(entry) = self.workers.get_mut(uid) else { return Vec::new() };
        let mut before = std::mem::replace(&mut entry.targets, targets.to_vec());
        before.retain(|old| !entry.targets.contains(old));
        let mut unwatched = Vec::new();
        for (position, target) in targets.iter().enumerate() {
            let interest = self.interests.entry(target.key.clone()).or_default();
            interest.audiences.entry(target.path.clone()).or_default().uids.insert(uid.into());
            if !target.is_managed && interest.watch.is_none() {
                let stop = CancellationToken::new();
                interest.watch = Some(stop.clone().drop_guard());
                unwatched.push((position, stop));
            }
        }
        for Subscription { key, path, .. } in &before {
            self.drop_interest(uid, key, path);
        }
        unwatched
    }

    fn drop_interest(&mut self, uid: &str, key: &Key, path: &Option<FieldPath>) {
        let Some(Interest { audiences, .. }) = self.interests.get_mut(key) else { return };
        if audiences.get_mut(path).is_some_and(|audience| audience.uids.remove(uid) && audience.uids.is_empty()) {
            audiences.remove(path);
        }
        if audiences.is_empty() {
            self.interests.remove(key);
        }
    }

    /// While a watch is down, referrers may read values that it never shows. Its next list then wakes them all.
    pub fn forget_targets_of(&mut self, kind: &Kind) {
        let interests = self.interests.iter_mut().filter(|(key, _)| kind.is(&key.api_version, &key.kind));
        interests
            .flat_map(|(_, interest)| interest.audiences.values_mut())
            .for_each(|audience| audience.fingerprint = None);
    }

    pub fn wake_referrers(&mut self, kind: &Kind, raw: &DynamicObject) {
        let key = Key::new(kind, raw.metadata.namespace.as_deref(), raw.metadata.name.as_deref().unwrap_or_default());
        self.target_changed(&key, Some(raw));
    }

    /// Wakes only referrers that would see a difference, so a busy target with many of them costs no requests.
    pub fn target_changed(&mut self, key: &Key, raw: Option<&DynamicObject>) {
        let Some(interest) = self.interests.get_mut(key) else { return };
        let json = serde_json::json!(raw);
        for (path, audience) in &mut interest.audiences {
            let current = Some(reference::fingerprint(&json, path.as_ref()));
            if audience.fingerprint != current {
                audience.fingerprint = current;
                let entries = audience.uids.iter().filter_map(|uid| self.workers.get(uid));
                entries.for_each(|entry| entry.signals.wake.notify_one());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use serde_json::json;

    use super::*;
    use crate::managed::resource::object::tests::object;

    #[test]
    fn a_new_list_leaves_an_overtaken_object_to_its_worker() {
        let (kind, mut index) = (Kind::of::<finale_apis::ansible::cluster::AnsibleRun>(), Index::default());
        let [gone, overtaken] = ["gone", "overtaken"].map(|uid| object(json!({"metadata": {"name": uid, "uid": uid}})));
        index.update(&gone);
        index.update(&overtaken);
        index.note_overtaken(overtaken);
        index.remove_unlisted(&kind, &HashSet::new());
        assert_eq!([index.has("gone"), index.has("overtaken")], [false, true]);
    }

    #[test]
    fn a_referrer_is_woken_by_a_new_value_and_by_any_value_after_the_watch_was_down() {
        let (kind, mut index) = (Kind::of::<finale_apis::ansible::cluster::AnsibleRun>(), Index::default());
        let signals = index.update(&object(json!({"metadata": {"name": "child", "uid": "child"}}))).unwrap();
        let interest = index.interests.entry(Key::new(&kind, None, "parent")).or_default();
        interest.audiences.entry("status.id".parse().ok()).or_default().uids.insert("child".into());
        let is_woken_by = |index: &mut Index, status| {
            let parent = json!({"metadata": {"name": "parent", "uid": "parent"}, "status": status});
            index.wake_referrers(&kind, &serde_json::from_value(parent).unwrap());
            signals.wake.notified().now_or_never().is_some()
        };

        assert!(is_woken_by(&mut index, json!({"id": 1})));
        assert!(!is_woken_by(&mut index, json!({"id": 1, "other": true})));
        assert!(is_woken_by(&mut index, json!({"id": 2})));
        index.forget_targets_of(&kind);
        assert!(is_woken_by(&mut index, json!({"id": 2})));
    }
}
