//! The Secrets that hold the chunks of large records.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use chrono::Utc;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, DeleteParams, ListParams, ObjectMeta, PartialObjectMeta, PostParams};
use tokio::time::Instant;

use super::secret::{self, CHUNK_KEY, CHUNK_OWNER, CHUNK_UID, LABEL};
use crate::k8s::{ApiError, Key, api};

pub(super) struct Chunks {
    api: Api<Secret>,
    /// The UIDs that may have chunks, and when that was last seen. It spares all other records a list.
    ///
    /// Chunks that a crash has left are noted by the next process's first garbage collection.
    noted: Mutex<HashMap<String, Instant>>,
}

impl Chunks {
    pub fn new(api: Api<Secret>) -> Self {
        Self { api, noted: Mutex::default() }
    }

    pub fn note(&self, uid: &str) {
        self.noted().insert(uid.into(), Instant::now());
    }

    /// Takes in the UIDs that had chunks in a list of all records.
    pub fn note_only<'a>(&self, uids: impl Iterator<Item = &'a String>, list_began: Instant) {
        let mut noted = self.noted();
        noted.retain(|_, seen| *seen >= list_began);
        noted.extend(uids.map(|uid| (uid.clone(), Instant::now())));
    }

    pub fn may_exist(&self, uid: &str) -> bool {
        self.noted().contains_key(uid)
    }

    fn noted(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        self.noted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// All chunks of a UID, whether or not its head lists them.
    pub async fn list(&self, uid: &str) -> Result<Vec<ObjectMeta>, ApiError> {
        if !self.may_exist(uid) {
            return Ok(Vec::new());
        }
        let action = format!("list the chunks of the record, Secret {}", secret::name(uid));
        let params = ListParams::default().labels(&format!("{LABEL},{CHUNK_UID}={uid}"));
        let keep = |chunk: PartialObjectMeta<Secret>| Some(chunk.metadata);
        api::list(&action, &secret::metadata_api(&self.api), params, keep).await
    }

    pub async fn read(&self, name: &str) -> Result<Option<Vec<u8>>, ApiError> {
        Ok(self.get(name).await?.map(|chunk| secret::data(&chunk, CHUNK_KEY).to_vec()))
    }

    pub async fn write(&self, uid: &str, owner: &Key, name: &str, zipped: &[u8]) -> Result<(), ApiError> {
        self.note(uid);
        let metadata = ObjectMeta {
            name: Some(name.into()),
            labels: Some([(LABEL.into(), "true".into()), (CHUNK_UID.into(), uid.into())].into()),
            annotations: Some([(CHUNK_OWNER.into(), serde_json::json!(owner).to_string())].into()),
            ..ObjectMeta::default()
        };
        let action = format!("save a chunk of the record, Secret {name}");
        let mut chunk = secret::holding(metadata, CHUNK_KEY, zipped, Utc::now());
        match api::request(&action, self.api.create(&PostParams::default(), &chunk)).await {
            // An earlier try has landed. It may have been damaged since.
            Err(conflict) if conflict.is_conflict() => {
                let found = self.get(name).await?;
                if let Some(found) = &found {
                    chunk = Secret { data: chunk.data, ..found.clone() };
                }
                api::save(&action, &self.api, found, &chunk).await.map(drop)
            }
            created => created.map(drop),
        }
    }

    pub async fn remove(&self, name: &str) -> Result<(), ApiError> {
        let action = format!("remove a chunk of the record, Secret {name}");
        api::optional(action, self.api.delete(name, &DeleteParams::default())).await.map(drop)
    }

    pub async fn remove_all(&self, uid: &str) -> Result<(), ApiError> {
        for name in self.list(uid).await?.into_iter().filter_map(|chunk| chunk.name) {
            self.remove(&name).await?;
        }
        self.noted().remove(uid);
        Ok(())
    }

    async fn get(&self, name: &str) -> Result<Option<Secret>, ApiError> {
        api::optional(format!("read a chunk of the record, Secret {name}"), self.api.get(name)).await
    }
}
