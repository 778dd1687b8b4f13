//! The record: one Secret an object, with what its teardown needs when all else is gone.
//!
//! It has no owner reference, because foreground deletion would take it before the teardown.

#[cfg(test)]
mod format;
mod listing;
pub(super) mod restore;

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::time::Duration;

use chrono::{DateTime, Utc};
use finale_apis::names;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, DeleteParams, ObjectMeta, PostParams};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(super) use self::listing::{Listing, list};
use super::api::{self, ApiError};
use super::connection::SecretName;
use super::controller::Controller;
use super::outputs::Unmasked;
use super::references::RecordedValue;
use super::{Object, pace, text};

const VERSION: u32 = 1;
const DATA_KEY: &str = "record.json.gz";
/// A Secret holds 1 MiB at most.
const COMPRESSED_LIMIT: usize = 1000 * 1024;
const EXPANDED_LIMIT: usize = 64 * 1024 * 1024;
/// Every record has this label.
pub(super) const LABEL: &str = "finale.crossplane.io/record";
/// The annotation that names the record's object, as JSON.
const OWNER: &str = "finale.crossplane.io/record-of";
const NAME_PREFIX: &str = "finale-";

#[derive(Debug, thiserror::Error)]
pub(super) enum RecordError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(
        "the record, Secret {name}, cannot be read: {cause}. Restore it, or delete it to go on with an unknown history"
    )]
    Unreadable { name: String, cause: String },
    #[error("the record, Secret {name}, has version {version}, which a newer Finale wrote; upgrade the provider")]
    TooNew { name: String, version: u32 },
    #[error(
        "the object was restored, and any of several records could be its own. Keep one of these, and delete the rest: \
         kubectl get secret -n {namespace} {}", names.join(" ")
    )]
    Several { namespace: String, names: Vec<String> },
    #[error("the record would take {} KiB, and the limit is {} KiB; make the inputs smaller", size / 1024, limit / 1024)]
    TooLarge { size: usize, limit: usize },
    #[error("cannot encode the record: {0}")]
    Encoding(#[from] std::io::Error),
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Content {
    version: u32,
    /// The object showed signs of earlier runs when its record was begun.
    pub history_is_unknown: bool,
    #[serde(default)]
    pub references: Vec<RecordedValue>,
    /// `references` were written for this very UID, so they are all that was applied, even with an unknown history.
    #[serde(default)]
    pub has_all_references: bool,
    /// No apply has run, and nothing was found in place, so there is no work that a value could aim at.
    #[serde(default)]
    pub was_never_applied: bool,
    /// The object's annotation `started`, which a restore keeps and a new namesake does not have.
    #[serde(default)]
    pub started: Option<String>,
    /// When the record was begun for its UID. Of several with one `started`, the last knows most.
    #[serde(default)]
    begun_at: Option<DateTime<Utc>>,
    /// The UID whose record this one was copied from, until that is known to be removed.
    #[serde(default)]
    copied_from: Option<String>,
    /// The ledger was last saved under an earlier UID.
    #[serde(default)]
    pub ledger_is_restored: bool,
    /// For referrers, if the status shows the outputs masked.
    #[serde(default)]
    pub unmasked: Option<Unmasked>,
    /// Where connection details may have been written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub connection_secrets: Vec<SecretName>,
    /// The client's own part.
    pub ledger: Option<Box<RawValue>>,
}

pub(super) struct Record {
    api: Api<Secret>,
    /// With a resourceVersion once the Secret exists.
    pub metadata: ObjectMeta,
    pub content: Content,
    saved: Vec<u8>,
    /// The digest of the content that `saved` holds, so that an unchanged record is not compressed again.
    saved_digest: Option<String>,
}

impl Content {
    /// Whether a reference that is not in `references` is known never to have been applied.
    pub fn knows_all_references(&self) -> bool {
        self.has_all_references || !self.history_is_unknown
    }
}

impl Record {
    /// Reads an object's record live, for its own pass. A restored object takes over the record of its old UID.
    ///
    /// The copy is saved before the old record goes, and names it, so a crash in between loses and leaves nothing.
    pub async fn open(controller: &Controller, object: &Object) -> Result<Self, RecordError> {
        let mut record = Self::read(controller, object).await?;
        if let Some(old) = record.content.copied_from.clone() {
            record.save().await?;
            remove_if_left(&controller.records, &old).await?;
            record.content.copied_from = None;
            record.save().await?;
        }
        Ok(record)
    }

    /// Reads an object's record live, or begins one that is not saved yet. It writes nothing.
    pub async fn read(controller: &Controller, object: &Object) -> Result<Self, RecordError> {
        let (api, name) = (&controller.records, name(object.uid()));
        let mut secret = get(api, &name).await?;
        let mut content = Content { version: VERSION, ..Content::default() };
        if secret.is_none() && object.has_started() {
            match restore::find(controller, object).await? {
                Some((uid, old)) => content = Content { copied_from: Some(uid), ledger_is_restored: true, ..old },
                // A reader may have come between the copy and the removal.
                None => secret = get(api, &name).await?,
            }
            // A backup may be older than the last apply, and a client's ledger may have been in the status.
            (content.history_is_unknown, content.has_all_references) = (true, false);
        }
        let Some(secret) = secret else {
            let metadata = ObjectMeta {
                name: Some(name),
                labels: Some([(LABEL.into(), "true".into())].into()),
                annotations: Some([(OWNER.into(), serde_json::json!(object.key).to_string())].into()),
                ..ObjectMeta::default()
            };
            (content.begun_at, content.was_never_applied) = (Some(Utc::now()), !object.has_started());
            content.started = object.annotation(names::STARTED).map(Into::into).or(content.started);
            return Ok(Self { api: api.clone(), metadata, content, saved: Vec::new(), saved_digest: None });
        };
        let saved = data(&secret).to_vec();
        let content = decode(&name, &saved)?;
        let saved_digest = Some(text::digest(&content));
        Ok(Self { api: api.clone(), content, metadata: secret.metadata, saved, saved_digest })
    }

    /// The earlier UID whose record is still this object's, if there is one.
    pub fn inherited_from(self) -> Option<String> {
        self.content.copied_from
    }

    pub fn exists(&self) -> bool {
        self.metadata.resource_version.is_some()
    }

    /// Saves the record if it has changed, and outlasts an API server that is briefly away.
    pub async fn save(&mut self) -> Result<(), RecordError> {
        let digest = Some(text::digest(&self.content));
        if digest == self.saved_digest {
            return Ok(());
        }
        let encoded = encode(&self.content)?;
        // A write that is cut short may have landed.
        self.saved_digest = None;
        let mut failures = 0;
        while encoded != self.saved {
            let live = match self.write(&encoded).await {
                Err(conflict) if conflict.is_conflict() => self.resolve(conflict, &encoded).await,
                written => written,
            };
            match live {
                Ok(live) => (self.saved, self.metadata) = (data(&live).to_vec(), live.metadata),
                Err(error) if error.is_transient() => {
                    tracing::warn!("{error}; it will be saved again");
                    tokio::time::sleep(pace::backoff(failures, Duration::from_secs(4))).await;
                    failures += 1;
                }
                // Someone deleted the Secret. What we hold is still true.
                Err(error) if error.is_not_found() && self.exists() => {
                    (self.metadata.resource_version, self.metadata.uid) = (None, None);
                }
                Err(error) => return Err(error.into()),
            }
        }
        self.saved_digest = digest;
        Ok(())
    }

    async fn write(&self, encoded: &[u8]) -> Result<Secret, ApiError> {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        let action = format!("save the record, Secret {name}");
        let secret = Secret {
            metadata: restore::stamped(self.metadata.clone(), Utc::now()),
            type_: Some(LABEL.into()),
            data: Some(BTreeMap::from([(DATA_KEY.into(), ByteString(encoded.to_vec()))])),
            ..Secret::default()
        };
        match self.metadata.resource_version {
            Some(_) => api::request(action, self.api.replace(name, &PostParams::default(), &secret)).await,
            None => api::request(action, self.api.create(&PostParams::default(), &secret)).await,
        }
    }

    /// A conflict is harmless if it is with our own write, whose answer was lost, or with a change of metadata alone.
    async fn resolve(&self, conflict: ApiError, encoded: &[u8]) -> Result<Secret, ApiError> {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        let live = api::request(format!("read the record, Secret {name}"), self.api.get(name)).await?;
        if [encoded, &self.saved].contains(&data(&live)) { Ok(live) } else { Err(conflict) }
    }
}

async fn get(api: &Api<Secret>, name: &str) -> Result<Option<Secret>, ApiError> {
    api::optional(format!("read the record, Secret {name}"), api.get(name)).await
}

/// The metadata of the record of a UID, if there is one.
pub(super) async fn look_up(api: &Api<Secret>, uid: &str) -> Result<Option<ObjectMeta>, ApiError> {
    let name = name(uid);
    let found = api::optional(format!("read the record, Secret {name}"), api.get_metadata(&name)).await?;
    Ok(found.map(|secret| secret.metadata))
}

/// Looks first, since a needless delete is still a write.
async fn remove_if_left(api: &Api<Secret>, uid: &str) -> Result<(), ApiError> {
    if look_up(api, uid).await?.is_some() { remove(api, uid).await } else { Ok(()) }
}

pub(super) async fn remove(api: &Api<Secret>, uid: &str) -> Result<(), ApiError> {
    let name = name(uid);
    api::optional(format!("remove the record, Secret {name}"), api.delete(&name, &DeleteParams::default())).await?;
    Ok(())
}

fn name(uid: &str) -> String {
    format!("{NAME_PREFIX}{uid}")
}

fn data(secret: &Secret) -> &[u8] {
    secret.data.as_ref().and_then(|data| data.get(DATA_KEY)).map_or(&[], |bytes| &bytes.0)
}

fn encode(content: &Content) -> Result<Vec<u8>, RecordError> {
    let json = serde_json::to_vec(content).map_err(std::io::Error::from)?;
    check_size(json.len(), EXPANDED_LIMIT)?;
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&json)?;
    let encoded = encoder.finish()?;
    check_size(encoded.len(), COMPRESSED_LIMIT)?;
    Ok(encoded)
}

fn check_size(size: usize, limit: usize) -> Result<(), RecordError> {
    if size > limit { Err(RecordError::TooLarge { size, limit }) } else { Ok(()) }
}

fn decode(name: &str, encoded: &[u8]) -> Result<Content, RecordError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let unreadable = |cause: String| RecordError::Unreadable { name: name.into(), cause };
    // serde's own message may quote a stored secret.
    let misfit = |error: serde_json::Error| unreadable(format!("its JSON does not fit at byte {}", error.column()));
    let mut json = Vec::new();
    let expanded = GzDecoder::new(encoded).take(EXPANDED_LIMIT as u64).read_to_end(&mut json);
    expanded.map_err(|error| unreadable(error.to_string()))?;
    match serde_json::from_slice::<Versioned>(&json).map_err(misfit)?.version {
        VERSION => serde_json::from_slice(&json).map_err(misfit),
        version => Err(RecordError::TooNew { name: name.into(), version }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(version: u32, ledger: &str) -> Content {
        Content { version, ledger: Some(serde_json::value::to_raw_value(ledger).unwrap()), ..Content::default() }
    }

    #[test]
    fn an_unchanged_record_encodes_to_the_same_bytes() {
        let encoded = encode(&holding(VERSION, "entries")).unwrap();
        assert_eq!(encode(&decode("r", &encoded).unwrap()).unwrap(), encoded);
    }

    #[test]
    fn a_newer_or_damaged_record_is_not_taken_for_an_empty_one() {
        assert!(matches!(decode("r", &encode(&holding(2, "")).unwrap()), Err(RecordError::TooNew { version: 2, .. })));
        let encoded = encode(&holding(VERSION, "entries")).unwrap();
        for length in 0..encoded.len() {
            assert!(matches!(decode("r", &encoded[..length]), Err(RecordError::Unreadable { .. })), "{length} bytes");
        }
    }

    #[test]
    fn what_no_secret_could_hold_is_refused() {
        let noise: String = (0..100_000).map(|n| crate::managed::text::digest(&n)).collect();
        assert!(matches!(encode(&holding(VERSION, &noise)), Err(RecordError::TooLarge { .. })));
    }
}
