//! The referrer's side: claims its targets, and takes their values.

use std::sync::Arc;

use finale_apis::Claim;
use kube::api::DynamicObject;

use super::target::{ReferenceError, Target};
use crate::managed::client::Journal;
use crate::managed::context::Context;
use crate::managed::resource::{Node, Noticed, Object, RecordedValue, ReferenceValue};
use crate::managed::store::{ObjectWriter, WriteError};

/// Every reference of an object, with its value.
#[derive(Default)]
pub(crate) struct Resolved {
    values: Vec<RecordedValue>,
    /// The UIDs of the managed targets that are relied on.
    claimed: Vec<String>,
    /// Whether a change to any of the targets is sure to wake the referrer.
    pub noticed: Noticed,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unresolved {
    /// A target to wait for, or a reference to correct.
    #[error(transparent)]
    Reference(#[from] ReferenceError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

pub(crate) async fn resolve(context: &Arc<Context>, writer: &mut ObjectWriter) -> Result<Resolved, Unresolved> {
    let resolved = resolve_all(context, writer).await;
    // A claim that no run has used would hold its target for nothing.
    let is_wanted = |claim: &Claim| resolved.as_ref().is_ok_and(|resolved| resolved.claimed.contains(&claim.uid));
    writer.object.status.claims.retain(|claim| claim.used || is_wanted(claim));
    resolved
}

async fn resolve_all(context: &Arc<Context>, writer: &mut ObjectWriter) -> Result<Resolved, Unresolved> {
    let targets = locate_all(context, &writer.object).await?;
    let (mut resolved, mut unproven, mut recorded) = (Resolved::default(), Vec::new(), None);
    for target in &targets {
        // Nothing tells when the watch of a foreign target is down.
        resolved.noticed = resolved.noticed.min(if target.is_managed { Noticed::WhileRunning } else { Noticed::Never });
        let live = target.read(context).await?;
        let taken = match (target.unreadiness(live.as_ref()), &live) {
            (None, Some(live)) => target.value(context, live).await?.ok_or_else(|| target.lack()),
            (waiting, _) => Err(waiting.unwrap_or_default()),
        };
        let value = match (taken, live) {
            (Ok(value), Some(live)) if target.is_managed => {
                let uid = live.metadata.uid.clone().unwrap_or_default();
                if !is_secured(&writer.object, &uid, &live) {
                    unproven.push((target, uid.clone()));
                }
                resolved.claimed.push(uid);
                value
            }
            (Ok(value), _) => value,
            // A referrer that has run goes on with what it had, whatever has become of its target.
            (Err(why), live) => {
                if recorded.is_none() {
                    let record = context.open_record(&writer.object).await;
                    recorded = Some(record.map_err(ReferenceError::OwnRecord)?.content.references);
                }
                resolved.claimed.extend(live.and_then(|live| live.metadata.uid));
                let old = recorded.iter().flatten().find(|old| old.reference == target.reference);
                old.filter(|old| !old.is_masked(&writer.object.key, |key| context.registration(key).is_some()))
                    .cloned()
                    .ok_or_else(|| ReferenceError::Waiting { key: target.key.clone(), why })?
            }
        };
        resolved.values.push(value);
    }
    if !unproven.is_empty() {
        claim(context, writer, &unproven).await?;
    }
    Ok(resolved)
}

/// Finds every target, and asks to be woken by it before it is read, so that no change falls in between.
async fn locate_all(context: &Arc<Context>, object: &Object) -> Result<Vec<Target>, ReferenceError> {
    let mut targets: Vec<Target> = Vec::new();
    for (position, reference) in object.references().iter().enumerate() {
        let invalid =
            |cause| ReferenceError::Invalid { position, name: reference.name.clone(), cause: Box::new(cause) };
        if reference.r#as.is_some() && targets.iter().any(|other| other.reference.r#as == reference.r#as) {
            return Err(invalid(ReferenceError::SameName));
        }
        targets.push(Target::locate(context, object, reference).await.map_err(invalid)?);
    }
    let mut index = context.index();
    let subscriptions: Vec<_> = targets.iter().map(Target::subscription).collect();
    for (position, stop) in index.set_targets(object.uid(), &subscriptions) {
        targets[position].watch(context, stop);
    }
    if let Some(cycle) = index.graph.cycle(&Node::of(object)) {
        return Err(ReferenceError::Cycle(cycle.iter().map(ToString::to_string).collect()));
    }
    Ok(targets)
}

/// Whether the claim was saved before this reading of the target, and the target will look for it.
fn is_secured(object: &Object, uid: &str, live: &DynamicObject) -> bool {
    object.status.claims.iter().any(|claim| claim.uid == uid) && live.data["status"]["referenced"] == true
}

/// Saves the claims, and only then makes sure that their targets are still not being deleted.
async fn claim(context: &Context, writer: &mut ObjectWriter, targets: &[(&Target, String)]) -> Result<(), Unresolved> {
    let claims = &mut writer.object.status.claims;
    for (Target { key, .. }, uid) in targets {
        if !claims.iter().any(|claim| claim.uid == *uid) {
            let mut claim = Claim::default();
            (claim.api_version, claim.kind) = (key.api_version.clone(), key.kind.clone());
            (claim.namespace, claim.name, claim.uid) = (key.namespace.clone(), key.name.clone(), uid.clone());
            claims.push(claim);
        }
    }
    writer.write_if_unchanged().await?;
    for (target, uid) in targets {
        let live = target.read(context).await?.map(|live| Object::new(&target.kind, live));
        let live = live.filter(|live| live.uid() == uid && !live.is_terminating()).ok_or(WriteError::Stale)?;
        // The mark spares every target that was never claimed a list of all objects.
        let mut marked = ObjectWriter::new(&target.kind, &context.client, live);
        marked.object.status.referenced = Some(true);
        marked.write_if_unchanged().await?;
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
        for claim in &mut journal.writer.object.status.claims {
            claim.used |= self.claimed.contains(&claim.uid);
        }
    }

    /// Lets go of earlier targets, once the resource is known to do without them.
    pub fn drop_other_claims(&self, journal: &mut Journal) {
        journal.writer.object.status.claims.retain(|claim| self.claimed.contains(&claim.uid));
    }
}
