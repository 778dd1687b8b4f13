//! The record: one Secret an object, with what its teardown needs when all else is gone.
//!
//! It has no owner reference, because foreground deletion would take it before the teardown.

#[cfg(test)]
mod format;
mod listing;
pub(crate) mod restore;
mod secret_name;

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
use tokio::time::Instant;

use self::listing::Listing;
pub(crate) use self::secret_name::SecretName;
use crate::k8s::{ApiError, Key, api, backoff};
use crate::managed::resource::outputs::Unmasked;
use crate::managed::resource::{Object, RecordedValue};
use crate::text;

const VERSION: u32 = 1;
const DATA_KEY: &str = "record.json.gz";
/// A Secret holds 1 MiB at most.
const COMPRESSED_LIMIT: usize = 1000 * 1024;
const EXPANDED_LIMIT: usize = 64 * 1024 * 1024;
/// Every record has this label.
pub(crate) const LABEL: &str = "finale.crossplane.io/record";
/// The annotation that names the record's object, as JSON.
const OWNER: &str = "finale.crossplane.io/record-of";
const NAME_PREFIX: &str = "finale-";

#[derive(Debug, thiserror::Error)]
pub(crate) enum RecordError {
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
pub(crate) struct Content {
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

pub(crate) struct Record {
    api: Api<Secret>,
    /// With a resourceVersion once the Secret exists.
    pub metadata: ObjectMeta,
    pub content: Content,
    saved: Vec<u8>,
    /// The digest of the content that `saved` holds, so that an unchanged record is not compressed again.
    saved_digest: Option<String>,
    /// What it said of references when it was opened, if it said anything: the values, and whether they are all.
    earlier_references: Option<(Vec<RecordedValue>, bool)>,
    /// What [`Content::was_never_applied`] was then.
    pub opened_unapplied: bool,
}

/// The records of all objects.
pub(crate) struct Records {
    api: Api<Secret>,
    listing: Listing,
}

impl Content {
    /// Whether a reference that is not in `references` is known never to have been applied.
    pub fn knows_all_references(&self) -> bool {
        self.has_all_references || !self.history_is_unknown
    }
}

impl Records {
    pub fn new(client: kube::Client, namespace: &str) -> Self {
        Self { api: Api::namespaced(client, namespace), listing: Listing::default() }
    }

    /// Reads an object's record live, for its own reconcile. A restored object takes over the record of its old UID.
    ///
    /// The copy is saved before the old record goes, and names it, so a crash in between loses and leaves nothing.
    pub async fn open(&self, object: &Object, changed_at: impl Fn() -> Instant) -> Result<Record, RecordError> {
        let mut record = self.read(object, changed_at).await?;
        if let Some(old) = record.content.copied_from.clone() {
            record.save().await?;
            // It looks first, since a needless delete is still a write.
            if self.look_up(&old).await?.is_some() {
                self.remove(&old).await?;
            }
            record.content.copied_from = None;
            record.save().await?;
        }
        let content = &record.content;
        record.opened_unapplied = content.was_never_applied;
        record.earlier_references = (!content.references.is_empty()
            || record.exists() && content.knows_all_references())
        .then(|| (content.references.clone(), content.has_all_references));
        Ok(record)
    }

    /// Reads an object's record live, or begins one that is not saved yet. It writes nothing.
    ///
    /// `changed_at` tells when the object last changed: no older list can show that it has no record to take over.
    pub async fn read(&self, object: &Object, changed_at: impl Fn() -> Instant) -> Result<Record, RecordError> {
        let name = name(object.uid());
        let mut secret = self.get(&name).await?;
        let mut content = Content { version: VERSION, ..Content::default() };
        if secret.is_none() && object.has_started() {
            match restore::find(self, object, changed_at).await? {
                Some((uid, old)) => content = Content { copied_from: Some(uid), ledger_is_restored: true, ..old },
                // A reader may have come between the copy and the removal.
                None => secret = self.get(&name).await?,
            }
            // A backup may be older than the last apply, and a client's ledger may have been in the status.
            (content.history_is_unknown, content.has_all_references) = (true, false);
        }
        let (metadata, saved, saved_digest) = if let Some(secret) = secret {
            let saved = data(&secret).to_vec();
            content = decode(&name, &saved)?;
            (secret.metadata, saved, Some(text::digest(&content)))
        } else {
            (content.begun_at, content.was_never_applied) = (Some(Utc::now()), !object.has_started());
            content.started = object.annotation(names::STARTED).map(Into::into).or(content.started);
            let labels = Some([(LABEL.into(), "true".into())].into());
            let annotations = Some([(OWNER.into(), serde_json::json!(object.key).to_string())].into());
            (ObjectMeta { name: Some(name), labels, annotations, ..ObjectMeta::default() }, Vec::new(), None)
        };
        let api = self.api.clone();
        Ok(Record { api, metadata, content, saved, saved_digest, earlier_references: None, opened_unapplied: false })
    }

    /// The UID and the key of each record's object.
    pub async fn owners(&self) -> Result<Vec<(String, Key)>, ApiError> {
        listing::list(&self.api).await
    }

    /// The metadata of the record of a UID, if there is one.
    pub async fn look_up(&self, uid: &str) -> Result<Option<ObjectMeta>, ApiError> {
        let name = name(uid);
        let found = api::optional(format!("read the record, Secret {name}"), self.api.get_metadata(&name)).await?;
        Ok(found.map(|secret| secret.metadata))
    }

    pub async fn remove(&self, uid: &str) -> Result<(), ApiError> {
        let (name, params) = (name(uid), DeleteParams::default());
        api::optional(format!("remove the record, Secret {name}"), self.api.delete(&name, &params)).await.map(drop)
    }

    async fn get(&self, name: &str) -> Result<Option<Secret>, ApiError> {
        api::optional(format!("read the record, Secret {name}"), self.api.get(name)).await
    }
}

impl Record {
    /// Has a teardown aim with the values of the last apply again, since this one has touched nothing.
    pub async fn take_back_references(&mut self) -> Result<(), RecordError> {
        self.content.was_never_applied = self.opened_unapplied;
        match self.earlier_references.clone() {
            Some(earlier) => (self.content.references, self.content.has_all_references) = earlier,
            None if !self.exists() => return Ok(()),
            None => {}
        }
        self.save().await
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
                    tokio::time::sleep(backoff(failures, Duration::from_secs(4))).await;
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
        let noise: String = (0..100_000).map(|n| crate::text::digest(&n)).collect();
        assert!(matches!(encode(&holding(VERSION, &noise)), Err(RecordError::TooLarge { .. })));
    }
}
