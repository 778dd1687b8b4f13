//! The only place where the finalizer is removed.

use std::time::Duration;

use finale_apis::names;
use serde_json::json;

use super::step::{Ground, Release, Removal};
use crate::managed::handle::{Handle, WriteError};
use crate::managed::pass::Pass;
use crate::managed::phrases::RETAINED;
use crate::managed::{Object, record, teardown_ready};

/// Retaining is the way out of every block, so nothing may hold it up for long.
const DISOWN_LIMIT: Duration = Duration::from_secs(10);

/// Lets the object go. The Event comes first, because nothing would write it after a crash that follows the release.
pub(super) async fn release(pass: &Pass<'_>, handle: &mut Handle, release: Release) -> Result<(), WriteError> {
    let records = &pass.controller.records;
    match release.ground() {
        Ground::Confirmed(evidence) => {
            pass.events.inform("DeletionConfirmed", &format!("{}: {}", evidence.kind, evidence.message)).await;
        }
        Ground::Retained(rule) => {
            let why = teardown_ready::why_retained(&pass.registration.kind, &handle.object, rule);
            pass.events.inform(RETAINED, &format!("the external resource is left as it is, {why}")).await;
            disown(pass, &handle.object).await;
        }
    }
    for removal in release.order() {
        match removal {
            Removal::Record => record::remove(records, handle.object.uid()).await.map_err(WriteError::Api)?,
            Removal::Finalizer => remove_finalizer(handle, &release).await?,
        }
    }
    Ok(())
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
