//! The names and marks of a record's Secrets. They are a format.

use chrono::{DateTime, Utc};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, ObjectMeta, PartialObjectMeta};

use crate::k8s::Key;

/// Every head, chunk and bequest has this label, and this type.
pub(crate) const LABEL: &str = "finale.crossplane.io/record";
pub(super) const HEAD_KEY: &str = "record.json.gz";
pub(super) const CHUNK_KEY: &str = "chunk.gz";
/// The annotation that names a head's object, as JSON.
pub(super) const OWNER: &str = "finale.crossplane.io/record-of";
/// The same on a chunk. Whatever has `OWNER` is collected as a record of its own.
pub(super) const CHUNK_OWNER: &str = "finale.crossplane.io/chunk-of";
/// The label that has the UID of a chunk's object.
pub(super) const CHUNK_UID: &str = "finale.crossplane.io/record-uid";
/// The annotation that tells a Secret from a restored copy: its own UID or, before there is one, the time.
pub(super) const STAMP: &str = "finale.crossplane.io/record-stamp";
/// The annotation of a head that has its object's [`Posting`](crate::managed::resource::Posting), as JSON.
pub(super) const POSTING: &str = "finale.crossplane.io/record-marks";
/// The annotation of a bequest that has the UID of its heir.
pub(super) const HEIR: &str = "finale.crossplane.io/bequest-to";
pub(super) const BEQUEST_KEY: &str = "bequest.json";
const NAME_PREFIX: &str = "finale-";

/// Whose a Secret is.
pub(super) struct Owner {
    pub uid: String,
    pub key: Key,
    pub is_of_chunk: bool,
}

/// That of the head.
pub(super) fn name(uid: &str) -> String {
    format!("{NAME_PREFIX}{uid}")
}

pub(super) fn owner(secret: ObjectMeta) -> Option<Owner> {
    let (uid, annotation) = match secret.labels?.remove(CHUNK_UID) {
        Some(uid) => (uid, CHUNK_OWNER),
        None => (secret.name?.strip_prefix(NAME_PREFIX)?.to_owned(), OWNER),
    };
    let key = serde_json::from_str(secret.annotations?.get(annotation)?).ok()?;
    Some(Owner { uid, key, is_of_chunk: annotation == CHUNK_OWNER })
}

pub(super) fn data<'a>(secret: &'a Secret, key: &str) -> &'a [u8] {
    secret.data.as_ref().and_then(|data| data.get(key)).map_or(&[], |bytes| &bytes.0)
}

pub(super) fn holding(mut metadata: ObjectMeta, key: &str, data: &[u8], now: DateTime<Utc>) -> Secret {
    let stamp = metadata.uid.clone().unwrap_or_else(|| now.to_rfc3339());
    metadata.annotations.get_or_insert_default().insert(STAMP.into(), stamp);
    let data = Some([(key.into(), ByteString(data.to_vec()))].into());
    Secret { metadata, type_: Some(LABEL.into()), data, ..Secret::default() }
}

pub(super) fn metadata_api(secrets: &Api<Secret>) -> Api<PartialObjectMeta<Secret>> {
    Api::namespaced(secrets.clone().into_client(), secrets.namespace().unwrap_or_default())
}
