//! The target's side: waits until its referrers are gone.

use finale_apis::Blocker;
use kube::api::ListParams;

use super::{Graph, Node};
use crate::managed::api::{self, ApiError};
use crate::managed::controller::Controller;
use crate::managed::{Object, text};

/// The referrers that hold a terminating object, if any do.
pub(in crate::managed) async fn referrers(controller: &Controller, object: &Object) -> Option<Blocker> {
    {
        // The watch may lag, so it is good enough to go on waiting, but not to stop.
        let index = controller.index();
        if let Some(first) = index.graph.deadlock(object.uid()).first().filter(|first| **first != object.uid()) {
            index.wake(first);
        }
        if let Some(blocker) = blocker(&index.graph, object) {
            return Some(blocker);
        }
    }
    if object.status.referenced != Some(true) {
        return None;
    }
    match live_graph(controller, object).await {
        Ok(graph) => blocker(&graph, object),
        Err(error) => Some(Blocker::new("Referenced", format!("it may have referrers: {error}"))),
    }
}

fn blocker(graph: &Graph, object: &Object) -> Option<Blocker> {
    let mut keys: Vec<_> = graph.awaited_by(object.uid()).iter().map(|node| &node.key).collect();
    keys.sort();
    let names = text::enumerate(&keys, 5);
    let message =
        format!("the teardown waits until its referrers are gone: {names}. Delete them, or remove their references");
    (!keys.is_empty()).then(|| Blocker::new("Referenced", message))
}

async fn live_graph(controller: &Controller, object: &Object) -> Result<Graph, ApiError> {
    let mut nodes = Vec::new();
    for kind in controller.registrations.iter().map(|registration| &registration.kind) {
        if kind.is_namespaced && object.namespace().is_none() {
            continue;
        }
        let objects = kind.api(&controller.client, object.namespace());
        let claimant = |raw| Some(Object::new(kind, raw)).filter(|o| !o.status.claims.is_empty()).map(|o| Node::of(&o));
        match api::list(&format!("list {kind}"), &objects, ListParams::default(), claimant).await {
            Err(error) if error.is_unserved() => {}
            listed => nodes.extend(listed?),
        }
    }
    Ok(nodes.into_iter().collect())
}
