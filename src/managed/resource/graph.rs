//! Who refers to whom, and who therefore waits for whom. No I/O.

use std::collections::{BTreeSet, HashMap};

use super::Object;
use super::reference::key_of;
use crate::k8s::Key;

/// How many referrers a message names.
pub(crate) const MOST_NAMED: usize = 5;

/// What the graph needs of a managed object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub key: Key,
    pub uid: String,
    pub is_terminating: bool,
    resource_version: Option<String>,
    /// What its spec names.
    pub references: Vec<Key>,
    /// What waits for it.
    holds: BTreeSet<Held>,
    /// The UIDs that never do, since their deletion is what removes it.
    owners: Vec<String>,
}

#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
enum Held {
    /// By a claim.
    Uid(String),
    /// By the spec, whichever object has that name.
    Name(Key),
}

/// A reference may spell a kind in any letter case.
fn folded(key: &Key) -> Key {
    Key { kind: key.kind.to_lowercase(), ..key.clone() }
}

/// The names that a reference holds: none out of the referrer's namespace. A cluster-scoped kind ignores one.
fn names_held(referrer: &Key, target: &Key) -> Vec<Key> {
    match &referrer.namespace {
        None => vec![folded(target), Key { namespace: None, ..folded(target) }],
        home if *home == target.namespace => vec![folded(target)],
        _ => Vec::new(),
    }
}

impl Node {
    pub fn of(object: &Object) -> Self {
        let references: Vec<_> = object.references().iter().map(|reference| key_of(&object.key, reference)).collect();
        // What lingers after its release must hold nothing: under foreground deletion it may wait for its target.
        let is_released = object.is_terminating() && !object.has_our_finalizer();
        let claimed = object.status.claims.iter().map(|claim| Held::Uid(claim.uid.clone()));
        // One that has never started has made nothing, and claims before it does.
        let named = references.iter().filter(|_| object.has_started()).flat_map(|key| names_held(&object.key, key));
        Self {
            key: object.key.clone(),
            uid: object.uid().into(),
            is_terminating: object.is_terminating(),
            resource_version: object.metadata.resource_version.clone(),
            holds: claimed.chain(named.map(Held::Name)).filter(|_| !is_released).collect(),
            owners: object.metadata.owner_references.iter().flatten().map(|owner| owner.uid.clone()).collect(),
            references,
        }
    }

    /// Whether it may wait for another node, or another for it.
    pub fn is_part_of_a_wait(&self) -> bool {
        self.is_terminating || !self.holds.is_empty()
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    nodes: HashMap<String, Node>,
    /// By [`folded`] key.
    uids: HashMap<Key, String>,
    /// The UIDs of the nodes that have each hold.
    holders: HashMap<Held, BTreeSet<String>>,
}

impl FromIterator<Node> for Graph {
    fn from_iter<I: IntoIterator<Item = Node>>(nodes: I) -> Self {
        let mut graph = Self::default();
        for node in nodes {
            graph.insert(node);
        }
        graph
    }
}

impl Graph {
    pub fn node(&self, uid: &str) -> Option<&Node> {
        self.nodes.get(uid)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values()
    }

    /// Adds or replaces a node. Returns the terminating objects that it no longer holds.
    pub fn insert(&mut self, node: Node) -> Vec<String> {
        let mut freed = self.remove(&node.uid);
        freed.retain(|uid| self.held_by(&node).all(|held| held != uid));
        for held in &node.holds {
            self.holders.entry(held.clone()).or_default().insert(node.uid.clone());
        }
        self.uids.insert(folded(&node.key), node.uid.clone());
        self.nodes.insert(node.uid.clone(), node);
        freed
    }

    /// Removes a node. Returns the terminating objects that it held.
    pub fn remove(&mut self, uid: &str) -> Vec<String> {
        let Some(node) = self.nodes.remove(uid) else { return Vec::new() };
        if self.uid_of(&node.key) == Some(&node.uid) {
            self.uids.remove(&folded(&node.key));
        }
        for held in &node.holds {
            if let Some(holders) = self.holders.get_mut(held) {
                holders.remove(uid);
                if holders.is_empty() {
                    self.holders.remove(held);
                }
            }
        }
        let freed: BTreeSet<_> = self.held_by(&node).filter(|target| self.is_terminating(target)).collect();
        freed.into_iter().map(Into::into).collect()
    }

    /// The referrers that a terminating object waits for.
    pub fn awaited_by(&self, uid: &str) -> Vec<&Node> {
        let deadlock = self.deadlock(uid);
        let breaks_it = deadlock.first() == Some(&uid);
        let holders = self.holders_of(uid).filter(|holder| !(breaks_it && deadlock.contains(holder)));
        holders.filter_map(|holder| self.node(holder)).collect()
    }

    /// Whether more than `count` referrers hold an object, and no cycle could end its wait for them.
    pub fn is_held_by_more_than(&self, uid: &str, count: usize) -> bool {
        self.holders_of(uid).nth(count).is_some() && self.deadlock(uid).is_empty()
    }

    /// Whether this graph has every holder of an object exactly as `live` has it.
    pub fn has_caught_up(&self, live: &Self, uid: &str) -> bool {
        live.holders_of(uid).all(|holder| self.node(holder) == live.node(holder))
    }

    /// The terminating objects that wait for this one and for which it waits. The lowest UID goes first.
    pub fn deadlock<'a>(&'a self, uid: &'a str) -> BTreeSet<&'a str> {
        let held = self.reach(uid, |from| self.node(from).into_iter().flat_map(|node| self.held_by(node)));
        if !held.contains(uid) {
            return BTreeSet::new();
        }
        &held & &self.reach(uid, |from| self.holders_of(from))
    }

    /// A path of references from a node back to itself, if there is one. The node counts as given, not as stored.
    pub fn cycle<'a>(&'a self, start: &'a Node) -> Option<Vec<&'a Key>> {
        let mut came_from: HashMap<&Key, &Key> = HashMap::new();
        let mut frontier = vec![start];
        while let Some(node) = frontier.pop() {
            for target in &node.references {
                if *target == start.key {
                    let back = std::iter::successors(Some(&node.key), |key| came_from.get(key).copied());
                    let mut path: Vec<_> = std::iter::once(target).chain(back).collect();
                    path.reverse();
                    return Some(path);
                }
                if !came_from.contains_key(target) {
                    came_from.insert(target, &node.key);
                    frontier.extend(self.uid_of(target).and_then(|uid| self.node(uid)));
                }
            }
        }
        None
    }

    /// The UIDs of a cycle of references through a node.
    pub fn cycle_members(&self, uid: &str) -> Vec<String> {
        let keys = self.node(uid).and_then(|node| self.cycle(node)).unwrap_or_default();
        keys.into_iter().filter_map(|key| self.uid_of(key).cloned()).collect()
    }

    fn is_terminating(&self, uid: &str) -> bool {
        self.node(uid).is_some_and(|node| node.is_terminating)
    }

    fn uid_of(&self, key: &Key) -> Option<&String> {
        self.uids.get(&folded(key))
    }

    /// The UIDs that wait for a node. One that is both claimed and named comes twice.
    fn held_by<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a str> {
        let uids = node.holds.iter().filter_map(|held| match held {
            Held::Uid(uid) => Some(uid),
            Held::Name(key) => self.uids.get(key),
        });
        uids.filter(|uid| !node.owners.contains(uid)).map(String::as_str)
    }

    fn holders_of<'a>(&'a self, uid: &'a str) -> impl Iterator<Item = &'a str> {
        static NOBODY: BTreeSet<String> = BTreeSet::new();
        let holders = |held: Option<Held>| held.and_then(|held| self.holders.get(&held)).unwrap_or(&NOBODY);
        let by_name = holders(self.node(uid).map(|node| Held::Name(folded(&node.key))));
        let all = holders(Some(Held::Uid(uid.into()))).union(by_name).map(String::as_str);
        all.filter(move |holder| self.node(holder).is_some_and(|node| node.owners.iter().all(|owner| owner != uid)))
    }

    /// The terminating nodes that one or more steps lead to.
    fn reach<'a, I: Iterator<Item = &'a str>>(
        &'a self,
        start: &'a str,
        step: impl Fn(&'a str) -> I,
    ) -> BTreeSet<&'a str> {
        let (mut reached, mut frontier) = (BTreeSet::new(), vec![start]);
        while let Some(uid) = frontier.pop() {
            frontier.extend(step(uid).filter(|next| self.is_terminating(next) && reached.insert(*next)));
        }
        reached
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::managed::resource::object::tests::object;

    /// A node whose UID is its name, and that names and claims each letter of `targets`.
    fn node(name: &str, targets: &str, is_terminating: bool) -> Node {
        let claim = |t| json!({"apiVersion": "", "kind": "", "name": t, "uid": t});
        Node::of(&object(json!({
            "metadata": {
                "name": name,
                "uid": name,
                "finalizers": [finale_apis::names::FINALIZER],
                "deletionTimestamp": is_terminating.then_some("2026-01-01T00:00:00Z"),
            },
            "spec": {"references": targets.chars().map(|t| json!({"name": t})).collect::<Vec<_>>()},
            "status": {"claims": targets.chars().map(claim).collect::<Vec<_>>()},
        })))
    }

    fn awaited(graph: &Graph, uid: &str) -> String {
        graph.awaited_by(uid).iter().map(|node| node.uid.as_str()).collect()
    }

    #[test]
    fn a_target_waits_for_its_referrers_and_is_freed_by_their_going() {
        let mut graph = Graph::from_iter([node("a", "", true), node("b", "a", false), node("c", "a", true)]);
        assert_eq!(awaited(&graph, "a"), "bc");
        assert_eq!(graph.remove("c"), ["a"]);
        assert_eq!(graph.insert(node("b", "", false)), ["a"]);
        assert_eq!(awaited(&graph, "a"), "");
    }

    #[test]
    fn a_spec_holds_without_a_claim_once_its_object_has_started_and_only_within_its_reach() {
        let holds = |metadata: serde_json::Value, reference: serde_json::Value| {
            let mut referrer = object(json!({"metadata": metadata, "spec": {"references": [reference]}}));
            (referrer.metadata.uid, referrer.key.kind) = (Some("b".into()), "Other".into());
            let mut graph = Graph::from_iter([Node::of(&referrer), node("a", "", true)]);
            let is_held = awaited(&graph, "a") == "b";
            assert_eq!(graph.remove("b") == ["a"], is_held);
            is_held
        };
        let (started, target) =
            (json!({finale_apis::names::STARTED: "then"}), json!({"kind": "ansiblerun", "name": "a"}));
        assert!(holds(json!({"annotations": started}), target.clone()));
        assert!(holds(json!({"annotations": started}), json!({"kind": "AnsibleRun", "namespace": "x", "name": "a"})));
        assert!(!holds(json!({}), target.clone()));
        assert!(!holds(json!({"annotations": started, "namespace": "tenant"}), target.clone()));
        let owner = json!([{"apiVersion": "", "kind": "", "name": "a", "uid": "a"}]);
        assert!(!holds(json!({"annotations": started, "ownerReferences": owner}), target));
    }

    #[test]
    fn a_target_does_not_wait_for_a_referrer_that_it_owns() {
        let owned = object(json!({
            "metadata": {"uid": "b", "ownerReferences": [{"apiVersion": "", "kind": "", "name": "a", "uid": "a"}]},
            "status": {"claims": [{"apiVersion": "", "kind": "", "name": "a", "uid": "a"}]},
        }));
        assert_eq!(awaited(&Graph::from_iter([node("a", "", true), Node::of(&owned)]), "a"), "");
    }

    #[test]
    fn the_lowest_uid_leaves_a_cycle_once_all_its_members_are_terminating() {
        let mut graph = Graph::from_iter([node("a", "b", true), node("b", "c", false), node("c", "a", true)]);
        assert_eq!(awaited(&graph, "a"), "c");
        graph.insert(node("b", "c", true));
        assert_eq!(["a", "b", "c"].map(|uid| awaited(&graph, uid)), ["", "a", "b"]);
        graph.insert(node("d", "a", true));
        assert_eq!(awaited(&graph, "a"), "d", "a referrer outside the cycle still counts");
    }

    #[test]
    fn a_graph_has_caught_up_only_with_the_very_version_of_each_holder() {
        let holder = |version: &str| Node { resource_version: Some(version.into()), ..node("b", "a", false) };
        let live = Graph::from_iter([holder("2")]);
        assert!(!Graph::default().has_caught_up(&live, "a"));
        assert!(!Graph::from_iter([holder("1")]).has_caught_up(&live, "a"));
        assert!(Graph::from_iter([holder("2")]).has_caught_up(&live, "a"));
    }

    #[test]
    fn a_cycle_is_found_only_by_its_members() {
        let graph = Graph::from_iter([node("b", "c", false), node("c", "ab", false)]);
        let cycle =
            |start| graph.cycle(&start).map(|path| path.iter().map(|key| key.name.as_str()).collect::<String>());
        assert_eq!(cycle(node("a", "b", false)).as_deref(), Some("abca"));
        assert_eq!(cycle(node("e", "e", false)).as_deref(), Some("ee"));
        assert_eq!(cycle(node("d", "b", false)), None);
    }
}
