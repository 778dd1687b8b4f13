//! The target's side: waits until its referrers are gone.

use finale_apis::Blocker;

use super::{Graph, Node};
use crate::managed::api::ApiError;
use crate::managed::controller::Controller;
use crate::managed::phrases::REFERENCED;
use crate::managed::{Object, text};

/// How many referrers a message names.
pub(in crate::managed) const MOST_NAMED: usize = 5;

/// The referrers that hold a terminating object, if any do.
pub(in crate::managed) async fn referrers(controller: &Controller, object: &Object) -> Option<Blocker> {
    let terminating = {
        let index = controller.index();
        if let Some(first) = index.graph.deadlock(object.uid()).first().filter(|first| **first != object.uid()) {
            index.wake(first);
        }
        // The watch may lag, so it is good enough to go on waiting. To stop, it must have been checked.
        let blocker = blocker(&index.graph, object);
        if blocker.is_some() || object.status.referenced != Some(true) || index.knows_all_claims_on(object.uid()) {
            return blocker;
        }
        index.terminating_in(object.namespace())
    };
    match live_graph(controller, object).await {
        Ok(live) => {
            // No claim that counts can follow a deletion, so one list serves all that were terminating before it.
            controller.index().check_claims_on(&terminating, &live);
            blocker(&live, object)
        }
        Err(error) => Some(Blocker::new(REFERENCED, format!("it may have referrers: {error}"))),
    }
}

fn blocker(graph: &Graph, object: &Object) -> Option<Blocker> {
    let mut keys: Vec<_> = graph.awaited_by(object.uid()).iter().map(|node| &node.key).collect();
    keys.sort();
    let names = text::enumerate(&keys, MOST_NAMED);
    let message =
        format!("the teardown waits until its referrers are gone: {names}. Delete them, or remove their references");
    (!keys.is_empty()).then(|| Blocker::new(REFERENCED, message))
}

/// Every object with a claim that could refer to this one, or to another of its namespace.
async fn live_graph(controller: &Controller, object: &Object) -> Result<Graph, ApiError> {
    let mut nodes = Vec::new();
    for kind in controller.registrations.iter().map(|registration| &registration.kind) {
        if kind.is_namespaced && object.namespace().is_none() {
            continue;
        }
        let claimant = |other: Object| (!other.status.claims.is_empty()).then(|| Node::of(&other));
        nodes.extend(kind.list(&controller.client, object.namespace(), claimant).await?.unwrap_or_default());
    }
    Ok(nodes.into_iter().collect())
}
