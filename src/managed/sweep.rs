//! Removes the records and local files of objects that are gone: after a crash, or after someone stripped a finalizer.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::api::ObjectMeta;

use super::api::{self, ApiError};
use super::controller::{Controller, Registration};
use super::object::{self, Key};
use super::{guards, record, text};

const LONGEST_INTERVAL: Duration = Duration::from_secs(600);
/// How long to wait for the first list of a kind, which a kind that is not served never has.
const LIST_PATIENCE: Duration = Duration::from_secs(60);

pub(super) async fn repeat(controller: &Controller) {
    loop {
        if let Err(error) = sweep(controller).await {
            tracing::warn!("{error}");
        }
        tokio::time::sleep(controller.settings.resync.min(LONGEST_INTERVAL)).await;
    }
}

/// Records are listed before objects are looked for, so the record of a new object is never taken for a stray.
async fn sweep(controller: &Controller) -> Result<(), ApiError> {
    let mut owners: BTreeMap<_, _> = record::list(controller).await?.into_iter().collect();
    for registration in &controller.registrations {
        let bookmarks = registration.connector.bookmarks().await;
        owners.extend(bookmarks.iter().filter_map(|bookmark| serde_json::from_str::<(String, Key)>(bookmark).ok()));
    }
    let patience = tokio::time::Instant::now() + LIST_PATIENCE;
    for (uid, key) in owners {
        let Some(registration) = controller.registration(&key.api_version, &key.kind) else { continue };
        // Until then every object is unknown, and would be read live.
        drop(tokio::time::timeout_at(patience, controller.has_listed(&registration.kind)).await);
        if !controller.index().has(&uid) {
            clear_if_gone(controller, registration, &key, &uid).await;
        }
    }
    Ok(())
}

/// Only a live read can say that an object is gone.
pub(super) async fn clear_if_gone(controller: &Controller, registration: &Registration, key: &Key, uid: &str) {
    let objects = registration.kind.api(&controller.client, key.namespace.as_deref());
    let answer = api::request(format!("read {key}"), objects.get_metadata(&key.name)).await;
    let cleared = if guards::is_gone(uid, answer.as_ref().map(|live| &live.metadata)) {
        registration.connector.forget(uid).await;
        remove_unless_awaited(controller, uid, answer.ok().map(|namesake| namesake.metadata)).await
    } else {
        answer.map(drop)
    };
    if let Err(error) = cleared {
        tracing::debug!("the record of {key} stays for now: {error}");
    }
}

/// The record of a UID that is gone may still be needed by its object, restored under another.
async fn remove_unless_awaited(
    controller: &Controller,
    uid: &str,
    namesake: Option<ObjectMeta>,
) -> Result<(), ApiError> {
    let records = &controller.records;
    let Some(left) = record::look_up(records, uid).await? else { return Ok(()) };
    if record::restore::awaits_its_object(&left, text::now()) {
        return Ok(());
    }
    if let Some(heir) = namesake.filter(object::has_started).and_then(|namesake| namesake.uid)
        && record::look_up(records, &heir).await?.is_none()
    {
        return Ok(());
    }
    record::remove(records, uid).await
}
