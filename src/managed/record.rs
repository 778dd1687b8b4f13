//! The record: one Secret an object, with what its teardown needs when all else is gone.
//!
//! It has no owner reference, because foreground deletion would take it before the teardown.

#[cfg(test)]
mod format;

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::time::Duration;

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, DeleteParams, ObjectMeta, PostParams};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::api::{self, ApiError};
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
pub(super) const OWNER: &str = "finale.crossplane.io/record-of";
pub(super) const NAME_PREFIX: &str = "finale-";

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

impl Record {
    /// Reads an object's record live, or begins one that is not saved yet.
    pub async fn read(api: &Api<Secret>, object: &Object) -> Result<Self, RecordError> {
        let name = name(object.uid());
        let Some(secret) = api::optional(format!("read the record, Secret {name}"), api.get(&name)).await? else {
            let has_run = object.has_our_finalizer() || object.annotation(finale_apis::names::STARTED).is_some();
            let metadata = ObjectMeta {
                name: Some(name),
                labels: Some([(LABEL.into(), "true".into())].into()),
                annotations: Some([(OWNER.into(), serde_json::json!(object.key).to_string())].into()),
                ..ObjectMeta::default()
            };
            let content = Content { version: VERSION, history_is_unknown: has_run, ..Content::default() };
            return Ok(Self { api: api.clone(), metadata, content, saved: Vec::new(), saved_digest: None });
        };
        let saved = data(&secret).to_vec();
        let content = decode(&name, &saved)?;
        let saved_digest = Some(text::digest(&content));
        Ok(Self { api: api.clone(), content, metadata: secret.metadata, saved, saved_digest })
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
                Err(error) if error.is_not_found() && self.metadata.resource_version.is_some() => {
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
            metadata: self.metadata.clone(),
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

/// Looks first, since a release has removed it already as a rule, and a needless delete is still a write.
pub(super) async fn remove_if_left(api: &Api<Secret>, uid: &str) -> Result<(), ApiError> {
    let name = name(uid);
    let left = api::optional(format!("read the record, Secret {name}"), api.get_metadata(&name)).await?;
    if left.is_some() { remove(api, uid).await } else { Ok(()) }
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
