//! Saves a record: new chunks, then the head, and then it removes the chunks that are no longer listed.
//!
//! The future may be dropped at any point, so each write is noted before it is sent.

use std::collections::BTreeSet;
use std::mem::swap;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, ObjectMeta, PostParams};
use serde_json::value::RawValue;

use super::chunks::Chunks;
use super::format::{self, Encoded, Held, LIMITS};
use super::load::Loaded;
use super::secret::{self, HEAD_KEY, LABEL, OWNER, POSTING};
use super::{Content, Record, RecordError, compute};
use crate::k8s::{ApiError, Key, api, backoff};
use crate::managed::resource::Object;

/// An annotation with a random value. The API server ignores a write that changes nothing, and only a new
/// resourceVersion keeps an earlier write from landing late.
const FENCE: &str = "finale.crossplane.io/record-fence";

/// What is known of a record's Secrets.
pub(super) struct Stored {
    api: Api<Secret>,
    chunks: Arc<Chunks>,
    uid: String,
    owner: Key,
    /// None unless the Secrets are sure to hold the content with this digest.
    content_digest: Option<String>,
    /// The digests of the head that was last seen, and of each that was sent since.
    heads: BTreeSet<String>,
    /// The chunks that exist, and that no delete was sent for.
    held: Held,
    /// The names of all chunks that may exist.
    names: BTreeSet<String>,
    /// Whether `names` has what earlier reconciles left.
    has_listed: bool,
}

/// A content that differs from the saved one.
struct Change {
    content_digest: String,
    encoded: Encoded,
}

impl Stored {
    /// With the metadata of a head that is yet to be created.
    pub fn nothing(api: Api<Secret>, chunks: Arc<Chunks>, object: &Object) -> (Self, ObjectMeta) {
        let metadata = ObjectMeta {
            name: Some(secret::name(object.uid())),
            labels: Some([(LABEL.into(), "true".into())].into()),
            annotations: Some([(OWNER.into(), serde_json::json!(object.key).to_string())].into()),
            ..ObjectMeta::default()
        };
        let (uid, owner) = (object.uid().to_owned(), object.key.clone());
        let (content_digest, heads, held, names, has_listed) = Default::default();
        (Self { api, chunks, uid, owner, content_digest, heads, held, names, has_listed }, metadata)
    }

    pub fn take_in(&mut self, loaded: Loaded) -> (ObjectMeta, Content) {
        (self.content_digest, self.heads) = (Some(loaded.content_digest), [loaded.head_digest].into());
        self.names = loaded.chunks.iter().map(|chunk| chunk.name(&secret::name(&self.uid))).collect();
        self.held = loaded.chunks.into_iter().map(|chunk| (chunk.digest.clone(), chunk)).collect();
        (loaded.metadata, loaded.content)
    }

    pub fn has_chunks(&self) -> bool {
        !self.held.is_empty()
    }

    async fn write_chunks(&mut self, encoded: &Encoded) -> Result<(), ApiError> {
        // Before the head is written: whoever wrote these can then no longer write a head that lists them.
        if !self.has_listed && self.chunks.may_exist(&self.uid) {
            self.names.extend(self.chunks.list(&self.uid).await?.into_iter().filter_map(|chunk| chunk.name));
            self.has_listed = true;
        }
        for (digest, chunk) in &encoded.chunks {
            let Some(zipped) = encoded.new.get(digest).filter(|_| !self.held.contains_key(digest)) else { continue };
            let name = chunk.name(&secret::name(&self.uid));
            self.names.insert(name.clone());
            self.chunks.write(&self.uid, &self.owner, &name, zipped).await?;
            self.held.insert(digest.clone(), chunk.clone());
        }
        Ok(())
    }

    /// The record is saved by now, so what cannot be removed is left for the next save.
    async fn remove_unused_chunks(&mut self) {
        let used = self.held.values().map(|chunk| chunk.name(&secret::name(&self.uid))).collect();
        for name in &self.names - &used {
            if let Err(error) = self.chunks.remove(&name).await {
                return tracing::warn!("{error}; it will be removed later");
            }
            self.names.remove(&name);
        }
    }
}

impl Record {
    /// Whether no save is in doubt.
    pub fn is_saved(&self) -> bool {
        self.stored.content_digest.is_some()
    }

    /// Saves the record if it has changed, and outlasts an API server that is briefly away. It is cancel-safe.
    pub async fn save(&mut self) -> Result<(), RecordError> {
        let change = self.change(format::to_json(&self.content)?).await?;
        self.store(change).await
    }

    /// Saves the record with another ledger. After an error it has the one before.
    pub async fn save_ledger(&mut self, ledger: Box<RawValue>) -> Result<(), RecordError> {
        let mut other = (Some(ledger), false);
        let mut exchange = |content: &mut Content| {
            swap(&mut content.ledger, &mut other.0);
            swap(&mut content.ledger_is_restored, &mut other.1);
        };
        // It is taken in only once it is known to fit. A dropped call must not leave one that fails every later save.
        exchange(&mut self.content);
        let json = format::to_json(&self.content);
        exchange(&mut self.content);
        let change = self.change(json?).await?;
        exchange(&mut self.content);
        self.store(change).await.inspect_err(|_| exchange(&mut self.content))
    }

    async fn change(&self, json: Vec<u8>) -> Result<Option<Change>, RecordError> {
        let (saved, held) = (self.stored.content_digest.clone(), self.stored.held.clone());
        let base = self.metadata.resource_version.clone().unwrap_or_default();
        compute(json.len(), move || {
            let content_digest = format::digest(&json);
            if saved.as_ref() == Some(&content_digest) {
                return Ok(None);
            }
            Ok(Some(Change { content_digest, encoded: format::encode(&json, &held, &base, LIMITS)? }))
        })
        .await
    }

    async fn store(&mut self, mut change: Option<Change>) -> Result<(), RecordError> {
        let mut failures = 0;
        let is_in_doubt = change.is_some() && self.stored.content_digest.take().is_none() && self.exists();
        while let Some(Change { content_digest, encoded }) = &change {
            match self.write(encoded, is_in_doubt).await {
                Ok(false) => {}
                Ok(true) => {
                    self.stored.content_digest = Some(content_digest.clone());
                    self.stored.held.clone_from(&encoded.chunks);
                    self.stored.remove_unused_chunks().await;
                    break;
                }
                Err(error) if error.is_transient() => {
                    tracing::warn!("{error}; it will be saved again");
                    tokio::time::sleep(backoff(failures, Duration::from_secs(4))).await;
                    failures += 1;
                }
                // Someone deleted the head, and perhaps the chunks. What we hold is still true.
                Err(error) if error.is_not_found() && self.exists() => {
                    (self.metadata.resource_version, self.metadata.uid) = (None, None);
                    self.stored.held.clear();
                    change = self.change(format::to_json(&self.content)?).await?;
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Tells whether the head is now this one. If not, it is worth another try.
    async fn write(&mut self, encoded: &Encoded, needs_fence: bool) -> Result<bool, ApiError> {
        self.stored.write_chunks(encoded).await?;
        let (name, digest) = (secret::name(&self.stored.uid), format::digest(&encoded.head));
        let mut head = secret::holding(self.metadata.clone(), HEAD_KEY, &encoded.head, Utc::now());
        let (annotations, posting) = (head.metadata.annotations.get_or_insert_default(), &self.content.posting);
        annotations.remove(POSTING);
        annotations.extend((!posting.is_empty()).then(|| (POSTING.into(), serde_json::json!(posting).to_string())));
        annotations.extend(needs_fence.then(|| (FENCE.into(), uuid::Uuid::new_v4().to_string())));
        self.stored.heads.insert(digest.clone());
        let (secrets, action) = (&self.stored.api, format!("save the record, Secret {name}"));
        let written = match self.metadata.resource_version {
            Some(_) => api::request(action, secrets.replace(&name, &PostParams::default(), &head)).await,
            None => api::request(action, secrets.create(&PostParams::default(), &head)).await,
        };
        let conflict = match written {
            Err(conflict) if conflict.is_conflict() => conflict,
            written => {
                (self.metadata, self.stored.heads) = (written?.metadata, [digest].into());
                return Ok(true);
            }
        };
        // It is harmless if it is with a write of ours whose answer never came, or with a change of metadata alone.
        let live = api::request(format!("read the record, Secret {name}"), secrets.get(&name)).await?;
        let found = format::digest(secret::data(&live, HEAD_KEY));
        if !self.stored.heads.contains(&found) {
            return Err(conflict);
        }
        let has_moved = live.metadata.resource_version != self.metadata.resource_version;
        self.metadata = live.metadata;
        Ok(has_moved && found == digest)
    }
}
