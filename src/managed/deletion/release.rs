//! The only place where the finalizer is removed.

use std::time::Duration;

use finale_apis::names;
use serde_json::json;

use super::step::{Ground, Release, Removal};
use crate::managed::handle::{Handle, WriteError};
use crate::managed::pass::Pass;
use crate::managed::phrases::RETAINED;
use crate::managed::record::{self, Record};
use crate::managed::{Object, teardown_ready};

/// Retaining is the way out of every block, so nothing may hold it up for long.
const DISOWN_LIMIT: Duration = Duration::from_secs(10);

/// Lets the object go. The Event comes first, because nothing would write it after a crash that follows the release.
pub(super) async fn release(pass: &Pass<'_>, handle: &mut Handle, release: Release) -> Result<(), WriteError> {
    let records = &pass.controller.records;
    let mut inherited = None;
    match release.ground() {
        Ground::Confirmed(evidence) => {
            pass.events.inform("DeletionConfirmed", &format!("{}: {}", evidence.kind, evidence.message)).await;
        }
        Ground::Retained(rule) => {
            let why = teardown_ready::why_retained(&pass.registration.kind, &handle.object, rule);
            pass.events.inform(RETAINED, &format!("the external resource is left as it is, {why}")).await;
            ((), inherited) = tokio::join!(disown(pass, &handle.object), inherited_record(pass, &handle.object));
        }
    }
    for removal in release.order() {
        match removal {
            Removal::Record => {
                for uid in inherited.as_deref().into_iter().chain([handle.object.uid()]) {
                    record::remove(records, uid).await.map_err(WriteError::Api)?;
                }
            }
            Removal::Finalizer => remove_finalizer(handle, &release).await?,
        }
    }
    Ok(())
}

/// A restored object may be retained before any pass has taken its record over. One that is not found is swept later.
async fn inherited_record(pass: &Pass<'_>, object: &Object) -> Option<String> {
    let record = tokio::time::timeout(DISOWN_LIMIT, Record::read(pass.controller, object)).await.ok()?;
    record.inspect_err(|error| tracing::debug!("{error}")).ok()?.inherited_from()
}

async fn disown(pass: &Pass<'_>, object: &Object) {
    let answer = tokio::time::timeout(DISOWN_LIMIT, pass.registration.connector.disown(object)).await;
    if let Err(error) = answer.unwrap_or_else(|_| Err(format!("timed out after {DISOWN_LIMIT:?}").into())) {
        pass.events.warn("CannotDisown", &format!("the retained resource may keep this object's marks: {error}")).await;
    }
}

async fn remove_finalizer(handle: &mut Handle, _: &Release) -> Result<(), WriteError> {
    let others: Vec<_> = handle.object.finalizers().iter().filter(|name| *name != names::FINALIZER).collect();
    handle.patch_metadata(json!({ "finalizers": others })).await
}
