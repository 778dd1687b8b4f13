//! The target's side: waits until its referrers are gone.

use chrono::{DateTime, TimeDelta, Utc};
use finale_apis::{BlockReason, Blocker, names};

use crate::error::Error;
use crate::k8s::{Kind, api};
use crate::managed::context::Context;
use crate::managed::resource::{Graph, MOST_NAMED, Node, Object};
use crate::managed::store::list;
use crate::text;

/// By how much the provider's clock may trail the API server's.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(1);
/// This long after a restore, the watches have shown every referrer that came with it.
const RESTORE_LAG: TimeDelta = TimeDelta::hours(1);

/// The referrers that hold a terminating object, if any do.
pub(crate) async fn referrers(context: &Context, object: &Object) -> Option<Blocker> {
    let terminating = {
        let index = context.index();
        if let Some(first) = index.graph.deadlock(object.uid()).first().filter(|first| **first != object.uid()) {
            index.wake(first);
        }
        // The watch may lag, so it is good enough to go on waiting. To stop, it must have been checked.
        let blocker = blocker(&index.graph, object);
        let may_have_more = object.status.referenced == Some(true)
            || index.was_found_terminating(object.uid())
            || was_just_restored(object);
        if blocker.is_some() || !may_have_more || index.knows_all_claims_on(object.uid()) {
            return blocker;
        }
        index.terminating_in(object.namespace())
    };
    match live_graph(context, object).await {
        Ok(live) => {
            // No claim that counts can follow a deletion, so one list serves all that were terminating before it.
            context.index().check_claims_on(&terminating, &live);
            blocker(&live, object)
        }
        Err(error) => Some(Blocker::new(BlockReason::Referenced, format!("it may have referrers: {error}"))),
    }
}

/// Whether it was deleted soon after a restore, which loses the mark `referenced`. It then started before it was made.
fn was_just_restored(object: &Object) -> bool {
    let metadata = &object.metadata;
    let times = [&metadata.creation_timestamp, &metadata.deletion_timestamp].map(|time| time.as_ref().map(text::utc));
    let started = object.annotation(names::STARTED).and_then(|time| time.parse::<DateTime<Utc>>().ok());
    let ([Some(created), Some(deleted)], Some(started)) = (times, started) else { return false };
    created - started > CLOCK_SKEW && deleted - created < RESTORE_LAG
}

fn blocker(graph: &Graph, object: &Object) -> Option<Blocker> {
    let mut keys: Vec<_> = graph.awaited_by(object.uid()).iter().map(|node| &node.key).collect();
    keys.sort();
    let names = text::enumerate(&keys, MOST_NAMED);
    let message =
        format!("the teardown waits until its referrers are gone: {names}. Delete them, or remove their references");
    (!keys.is_empty()).then(|| Blocker::new(BlockReason::Referenced, message))
}

/// Every object that could hold this one or another of its namespace, and those that could be waiting.
async fn live_graph(context: &Context, object: &Object) -> Result<Graph, Error> {
    let mut nodes = Vec::new();
    for kind in context.registrations.iter().map(|registration| &registration.kind) {
        if kind.is_namespaced && object.namespace().is_none() {
            continue;
        }
        let relevant = |other: Object| Some(Node::of(&other)).filter(Node::is_part_of_a_wait);
        match list(&context.client, kind, object.namespace(), relevant).await? {
            Some(listed) => nodes.extend(listed),
            None => check_not_installed(&context.client, kind).await?,
        }
    }
    Ok(nodes.into_iter().collect())
}

/// The objects of a kind that is not served stay stored while it has a CRD.
async fn check_not_installed(client: &kube::Client, kind: &Kind) -> Result<(), Error> {
    match api::crd(client, &kind.to_string()).await {
        Ok(Some(_)) => {
            Err(format!("{kind} is not served, though it has a CRD; set served: true on its version").into())
        }
        // Crossplane 1 lets a provider read no CRD.
        Err(error) if !error.is_forbidden() => Err(error.into()),
        _ => Ok(()),
    }
}
