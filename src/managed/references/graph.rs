//! Who refers to whom, and who therefore waits for whom. No I/O.

use std::collections::{BTreeSet, HashMap};

use super::target::key_of;
use crate::managed::Object;
use crate::managed::object::Key;

/// What the graph needs of a managed object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub key: Key,
    pub uid: String,
    pub is_terminating: bool,
    resource_version: Option<String>,
    /// What its spec names.
    pub references: Vec<Key>,
    /// The UIDs that wait for it: its claims, but for its owners, whose deletion is what removes it.
    holds: Vec<String>,
}

impl Node {
    pub fn of(object: &Object) -> Self {
        let is_owner = |uid: &String| object.metadata.owner_references.iter().flatten().any(|owner| owner.uid == *uid);
        // What lingers after its release must hold nothing: under foreground deletion it may wait for its target.
        let is_released = object.is_terminating() && !object.has_our_finalizer();
        let claimed = object.status.claims.iter().map(|claim| claim.uid.clone());
        Self {
            key: object.key.clone(),
            uid: object.uid().into(),
            is_terminating: object.is_terminating(),
            resource_version: object.metadata.resource_version.clone(),
            references: object.references().iter().map(|reference| key_of(&object.key, reference)).collect(),
            holds: claimed.filter(|uid| !is_released && !is_owner(uid)).collect(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    nodes: HashMap<String, Node>,
    uids: HashMap<Key, String>,
    /// For each UID, the UIDs of the nodes that hold it.
    holders: HashMap<String, BTreeSet<String>>,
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
        freed.retain(|uid| !node.holds.contains(uid));
        for target in &node.holds {
            self.holders.entry(target.clone()).or_default().insert(node.uid.clone());
        }
        self.uids.insert(node.key.clone(), node.uid.clone());
        self.nodes.insert(node.uid.clone(), node);
        freed
    }

    /// Removes a node. Returns the terminating objects that it held.
    pub fn remove(&mut self, uid: &str) -> Vec<String> {
        let Some(mut node) = self.nodes.remove(uid) else { return Vec::new() };
        if self.uids.get(&node.key) == Some(&node.uid) {
            self.uids.remove(&node.key);
        }
        for target in &node.holds {
            if let Some(holders) = self.holders.get_mut(target) {
                holders.remove(uid);
                if holders.is_empty() {
                    self.holders.remove(target);
                }
            }
        }
        node.holds.retain(|target| self.is_terminating(target));
        node.holds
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
        let held = self.reach(uid, |from| self.node(from).into_iter().flat_map(|n| &n.holds).map(String::as_str));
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
                    frontier.extend(self.uids.get(target).and_then(|uid| self.node(uid)));
                }
            }
        }
        None
    }

    /// The UIDs of a cycle of references through a node.
    pub fn cycle_members(&self, uid: &str) -> Vec<String> {
        let keys = self.node(uid).and_then(|node| self.cycle(node)).unwrap_or_default();
        keys.into_iter().filter_map(|key| self.uids.get(key).cloned()).collect()
    }

    fn is_terminating(&self, uid: &str) -> bool {
        self.node(uid).is_some_and(|node| node.is_terminating)
    }

    fn holders_of(&self, uid: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.holders.get(uid).into_iter().flatten().map(String::as_str)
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
    use crate::managed::object::tests::object;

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
