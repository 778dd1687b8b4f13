//! Garbage collection: removes the records and local files of objects that are gone, after a crash or after someone
//! stripped a finalizer.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use kube::api::ObjectMeta;

use crate::k8s::{ApiError, Key, api};
use crate::managed::context::{Context, Registration};
use crate::managed::resource::{guards, object};
use crate::managed::store::record;
use crate::text;

const LONGEST_INTERVAL: Duration = Duration::from_secs(600);
/// How long to wait for the first list of a kind, which a kind that is not served never has.
const LIST_PATIENCE: Duration = Duration::from_secs(60);

/// The managed kinds that have had their first list.
type Listed = tokio::sync::watch::Receiver<HashSet<String>>;

pub(super) async fn repeat(context: &Context, mut listed: Listed) {
    loop {
        if let Err(error) = collect(context, &mut listed).await {
            tracing::warn!("{error}");
        }
        tokio::time::sleep(context.settings.resync.min(LONGEST_INTERVAL)).await;
    }
}

/// Records are listed before objects are looked for, so the record of a new object is never taken for a stray.
async fn collect(context: &Context, listed: &mut Listed) -> Result<(), ApiError> {
    let mut owners: BTreeMap<_, _> = context.records.owners().await?.into_iter().collect();
    for registration in &context.registrations {
        let bookmarks = registration.connector.bookmarks().await;
        owners.extend(bookmarks.iter().filter_map(|bookmark| serde_json::from_str::<(String, Key)>(bookmark).ok()));
    }
    let patience = tokio::time::Instant::now() + LIST_PATIENCE;
    for (uid, key) in owners {
        let Some(registration) = context.registration(&key) else { continue };
        // Until then every object is unknown, and would be read live.
        let kind = registration.kind.to_string();
        drop(tokio::time::timeout_at(patience, listed.wait_for(|kinds| kinds.contains(&kind))).await);
        if !context.index().has(&uid) {
            clear_if_gone(context, registration, &key, &uid).await;
        }
    }
    Ok(())
}

/// Only a live read can say that an object is gone.
pub(super) async fn clear_if_gone(context: &Context, registration: &Registration, key: &Key, uid: &str) {
    let objects = registration.kind.api(&context.client, key.namespace.as_deref());
    let answer = api::request(format!("read {key}"), objects.get_metadata(&key.name)).await;
    let cleared = if guards::is_gone(uid, answer.as_ref().map(|live| &live.metadata)) {
        registration.connector.forget(uid).await;
        remove_unless_awaited(context, uid, answer.ok().map(|namesake| namesake.metadata)).await
    } else {
        answer.map(drop)
    };
    if let Err(error) = cleared {
        tracing::debug!("the record of {key} stays for now: {error}");
    }
}

/// The record of a UID that is gone may still be needed by its object, restored under another.
async fn remove_unless_awaited(context: &Context, uid: &str, namesake: Option<ObjectMeta>) -> Result<(), ApiError> {
    let records = &context.records;
    let left = records.what_is_left(uid).await?;
    // A restore may bring chunks before their head.
    if left.iter().all(|secret| record::restore::awaits_its_object(secret, text::now())) {
        return Ok(());
    }
    if let Some(heir) = namesake.filter(object::has_started).and_then(|namesake| namesake.uid)
        && records.look_up(&heir).await?.is_none()
    {
        return Ok(());
    }
    records.remove(uid).await
}
