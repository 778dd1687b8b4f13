//! The referrer's side: claims its targets, and takes their values.

use std::sync::Arc;

use finale_apis::Claim;
use kube::api::DynamicObject;

use super::{Node, RecordedValue, ReferenceValue, Target};
use crate::managed::controller::Controller;
use crate::managed::handle::{Handle, WriteError};
use crate::managed::record::Record;
use crate::managed::{Journal, Noticed, Object};

/// Every reference of an object, with its value.
#[derive(Default)]
pub(crate) struct Resolved {
    values: Vec<RecordedValue>,
    /// The UIDs of the managed targets that are relied on.
    claimed: Vec<String>,
    /// Whether a change to any of the targets is sure to wake the referrer.
    pub noticed: Noticed,
}

pub(in crate::managed) enum Unresolved {
    /// A target to wait for, or a reference to correct.
    Problem(String),
    Write(WriteError),
}

impl From<WriteError> for Unresolved {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

impl From<String> for Unresolved {
    fn from(problem: String) -> Self {
        Self::Problem(problem)
    }
}

pub(in crate::managed) async fn resolve(
    controller: &Arc<Controller>,
    handle: &mut Handle,
) -> Result<Resolved, Unresolved> {
    let resolved = resolve_all(controller, handle).await;
    // A claim that no run has used would hold its target for nothing.
    let is_wanted = |claim: &Claim| resolved.as_ref().is_ok_and(|resolved| resolved.claimed.contains(&claim.uid));
    handle.object.status.claims.retain(|claim| claim.used || is_wanted(claim));
    resolved
}

async fn resolve_all(controller: &Arc<Controller>, handle: &mut Handle) -> Result<Resolved, Unresolved> {
    let targets = locate_all(controller, &handle.object).await?;
    let (mut resolved, mut unproven, mut recorded) = (Resolved::default(), Vec::new(), None);
    for target in &targets {
        // Nothing tells when the watch of a foreign target is down.
        resolved.noticed = resolved.noticed.min(if target.is_managed { Noticed::WhileRunning } else { Noticed::Never });
        let live = target.read(controller).await?;
        let taken = match (target.unreadiness(live.as_ref()), &live) {
            (None, Some(live)) => {
                target.value(controller, live).await?.ok_or_else(|| format!("waiting for {}", target.lack()))
            }
            (waiting, _) => Err(waiting.unwrap_or_default()),
        };
        let value = match (taken, live) {
            (Ok(value), Some(live)) if target.is_managed => {
                let uid = live.metadata.uid.clone().unwrap_or_default();
                if !is_secured(&handle.object, &uid, &live) {
                    unproven.push((target, uid.clone()));
                }
                resolved.claimed.push(uid);
                value
            }
            (Ok(value), _) => value,
            // A referrer that has run goes on with what it had, whatever has become of its target.
            (Err(waiting), live) => {
                if recorded.is_none() {
                    let record = Record::open(controller, &handle.object).await;
                    recorded = Some(record.map_err(|error| error.to_string())?.content.references);
                }
                resolved.claimed.extend(live.and_then(|live| live.metadata.uid));
                let old = recorded.iter().flatten().find(|old| old.reference == target.reference);
                old.filter(|old| !old.is_masked(controller, &handle.object)).cloned().ok_or(waiting)?
            }
        };
        resolved.values.push(value);
    }
    if !unproven.is_empty() {
        claim(controller, handle, &unproven).await?;
    }
    Ok(resolved)
}

/// Finds every target, and asks to be woken by it before it is read, so that no change falls in between.
async fn locate_all(controller: &Arc<Controller>, object: &Object) -> Result<Vec<Target>, String> {
    let mut targets: Vec<Target> = Vec::new();
    for (position, reference) in object.references().iter().enumerate() {
        let invalid = |problem| format!("spec.references[{position}], to {}: {problem}", reference.name);
        if reference.r#as.is_some() && targets.iter().any(|other| other.reference.r#as == reference.r#as) {
            return Err(invalid("an earlier reference has the same `as`; rename one".into()));
        }
        targets.push(Target::locate(controller, object, reference).await.map_err(invalid)?);
    }
    let mut index = controller.index();
    for (target, stop) in index.set_targets(object.uid(), &targets) {
        target.watch(controller, stop);
    }
    if let Some(cycle) = index.graph.cycle(&Node::of(object)) {
        let path: Vec<_> = cycle.iter().map(ToString::to_string).collect();
        return Err(format!("spec.references form a cycle: {}; remove one of them", path.join(" -> ")));
    }
    Ok(targets)
}

/// Whether the claim was saved before this reading of the target, and the target will look for it.
fn is_secured(object: &Object, uid: &str, live: &DynamicObject) -> bool {
    object.status.claims.iter().any(|claim| claim.uid == uid) && live.data["status"]["referenced"] == true
}

/// Saves the claims, and only then makes sure that their targets are still not being deleted.
async fn claim(controller: &Controller, handle: &mut Handle, targets: &[(&Target, String)]) -> Result<(), Unresolved> {
    let claims = &mut handle.object.status.claims;
    for (Target { key, .. }, uid) in targets {
        if !claims.iter().any(|claim| claim.uid == *uid) {
            let mut claim = Claim::default();
            (claim.api_version, claim.kind) = (key.api_version.clone(), key.kind.clone());
            (claim.namespace, claim.name, claim.uid) = (key.namespace.clone(), key.name.clone(), uid.clone());
            claims.push(claim);
        }
    }
    handle.commit().await?;
    for (target, uid) in targets {
        let live = target.read(controller).await?.map(|live| Object::new(&target.kind, live));
        let live = live.filter(|live| live.uid() == uid && !live.is_terminating()).ok_or(WriteError::Stale)?;
        // The mark spares every target that was never claimed a list of all objects.
        let mut marked = Handle::new(&target.kind, &controller.client, live);
        marked.object.status.referenced = Some(true);
        marked.commit().await?;
    }
    Ok(())
}

impl Resolved {
    pub fn values(&self) -> Vec<ReferenceValue> {
        self.values.iter().filter_map(RecordedValue::named).collect()
    }

    /// Notes that the resource is about to rely on these targets and values. The caller saves both.
    pub fn mark_used(&self, journal: &mut Journal) {
        journal.record.content.references.clone_from(&self.values);
        journal.record.content.has_all_references = true;
        journal.record.content.was_never_applied = false;
        for claim in &mut journal.handle.object.status.claims {
            claim.used |= self.claimed.contains(&claim.uid);
        }
    }

    /// Lets go of earlier targets, once the resource is known to do without them.
    pub fn drop_other_claims(&self, journal: &mut Journal) {
        journal.handle.object.status.claims.retain(|claim| self.claimed.contains(&claim.uid));
    }
}
