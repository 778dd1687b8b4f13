//! The only place where the finalizer is removed.

use std::time::Duration;

use finale_apis::{EventReason, names};
use serde_json::json;

use super::step::{Ground, Release, Removal};
use crate::managed::reconcile::Reconcile;
use crate::managed::resource::{Object, teardown_ready};
use crate::managed::store::{ObjectWriter, WriteError};

/// Retaining is the way out of every block, so nothing may hold it up for long.
const DISOWN_LIMIT: Duration = Duration::from_secs(10);

/// Lets the object go. The Event comes first, because nothing would write it after a crash that follows the release.
pub(super) async fn release(
    reconcile: &Reconcile<'_>,
    writer: &mut ObjectWriter,
    release: Release,
) -> Result<(), WriteError> {
    let records = &reconcile.context.records;
    let mut inherited = None;
    match release.ground() {
        Ground::Confirmed(evidence) => {
            reconcile
                .events
                .inform(EventReason::DeletionConfirmed, &format!("{}: {}", evidence.kind, evidence.message))
                .await;
        }
        Ground::Retained(source) => {
            let why = teardown_ready::why_retained(reconcile.registration.predecessor, &writer.object, source);
            reconcile
                .events
                .inform(EventReason::Retained, &format!("the external resource is left as it is, {why}"))
                .await;
            ((), inherited) =
                tokio::join!(disown(reconcile, &writer.object), inherited_record(reconcile, &writer.object));
        }
    }
    for removal in release.order() {
        match removal {
            Removal::Record => {
                for uid in inherited.as_deref().into_iter().chain([writer.object.uid()]) {
                    records.remove(uid).await.map_err(WriteError::Api)?;
                }
            }
            Removal::Finalizer => remove_finalizer(writer, &release).await?,
        }
    }
    Ok(())
}

/// A restored object may be retained before any reconcile has taken its record over.
/// One that is not found is collected later.
async fn inherited_record(reconcile: &Reconcile<'_>, object: &Object) -> Option<String> {
    let record = tokio::time::timeout(DISOWN_LIMIT, reconcile.context.read_record(object)).await.ok()?;
    record.inspect_err(|error| tracing::debug!("{error}")).ok()?.inherited_from()
}

async fn disown(reconcile: &Reconcile<'_>, object: &Object) {
    let answer = tokio::time::timeout(DISOWN_LIMIT, reconcile.registration.connector.disown(object)).await;
    if let Err(error) = answer.unwrap_or_else(|_| Err(format!("timed out after {DISOWN_LIMIT:?}").into())) {
        reconcile
            .events
            .warn(EventReason::CannotDisown, &format!("the retained resource may keep this object's marks: {error}"))
            .await;
    }
}

async fn remove_finalizer(writer: &mut ObjectWriter, _: &Release) -> Result<(), WriteError> {
    let others: Vec<_> = writer.object.finalizers().iter().filter(|name| *name != names::FINALIZER).collect();
    writer.patch_metadata(json!({ "finalizers": others })).await
}
