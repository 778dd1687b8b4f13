//! Writes to a managed object. Each carries the UID and resourceVersion that it was decided from.

use std::time::Duration;

use finale_apis::{Condition, names};
use kube::api::{Api, DynamicObject, Patch, PatchParams, PostParams, TypeMeta};
use serde_json::{Value, json};

use crate::k8s::{ApiError, Kind, Tolerant, api, backoff};
use crate::managed::resource::{Object, Status, guards};
use crate::text;
use crate::text::MESSAGE_LIMIT;

pub(crate) const OWN_CONDITIONS: [&str; 6] =
    [names::READY, names::SYNCED, names::TEARDOWN_READY, names::RECONCILING, names::STALLED, names::DRIFTED];

#[derive(Debug, thiserror::Error)]
pub(crate) enum WriteError {
    #[error("the object has changed since it was read")]
    Stale,
    #[error(transparent)]
    Api(ApiError),
}

impl From<ApiError> for WriteError {
    fn from(error: ApiError) -> Self {
        if error.is_conflict() || error.is_not_found() { Self::Stale } else { Self::Api(error) }
    }
}

/// One object, with the status that is being worked on.
pub(crate) struct ObjectWriter {
    kind: Kind,
    api: Api<Tolerant>,
    /// The spec is as it was read; the status has the changes that are not saved yet.
    pub object: Object,
    saved: Status,
    /// Someone else has written the object since it was read, so it is no ground for another decision.
    is_overtaken: bool,
    /// And what they wrote asks for something else.
    is_superseded: bool,
}

impl ObjectWriter {
    pub fn new(kind: &Kind, client: &kube::Client, object: Object) -> Self {
        let api = kind.api_as(client, object.namespace());
        Self {
            kind: kind.clone(),
            api,
            saved: object.status.clone(),
            object,
            is_overtaken: false,
            is_superseded: false,
        }
    }

    pub fn is_overtaken(&self) -> bool {
        self.is_overtaken
    }

    pub fn is_superseded(&self) -> bool {
        self.is_superseded
    }

    pub fn has_unsaved_status(&self) -> bool {
        self.object.status != self.saved
    }

    /// Sets a condition, and tells whether it is news.
    pub fn set(&mut self, mut condition: Condition) -> bool {
        condition.observed_generation = self.object.metadata.generation;
        condition.message = condition.message.map(|message| text::shorten(&message, MESSAGE_LIMIT));
        condition.set_in(&mut self.object.status.conditions, text::now())
    }

    pub fn unset(&mut self, r#type: &str) {
        self.object.status.conditions.retain(|condition| condition.r#type != r#type);
    }

    /// Says how an apply stands, in the conditions that kstatus reads. They are there only while they hold.
    pub fn set_progress(&mut self, progress: Option<Condition>) {
        let is_outdated = |old: &Condition| {
            [names::RECONCILING, names::STALLED].contains(&old.r#type.as_str())
                && progress.as_ref().is_none_or(|new| new.r#type != old.r#type)
        };
        self.object.status.conditions.retain(|old| !is_outdated(old));
        if let Some(progress) = progress {
            self.set(progress);
        }
    }

    /// Saves a decision. It is lost if the object has changed, and then nothing may be done on its ground.
    pub async fn write_if_unchanged(&mut self) -> Result<(), WriteError> {
        if self.is_overtaken {
            return Err(WriteError::Stale);
        }
        Ok(self.write_status().await?)
    }

    /// Saves a result, which must not be lost: it is tried again until it lands, or the object or its phase is gone.
    ///
    /// Only a write that is refused for what it holds is given up, since it would keep its permit for good.
    pub async fn write_until_saved(&mut self) -> Result<(), WriteError> {
        let mut failures = 0;
        loop {
            match self.write_over_conflicts().await {
                Err(WriteError::Api(error)) if !matches!(error.code(), Some(404 | 413 | 422)) => {
                    tracing::warn!("{error}; the result is held, and will be saved again");
                    tokio::time::sleep(backoff(failures, Duration::from_secs(4))).await;
                    failures = failures.saturating_add(1);
                    // A write that is denied never gets as far as a conflict, which would tell of this.
                    match self.read_again().await {
                        Ok(live) if guards::is_leaving(&self.object, &live) => return Err(WriteError::Stale),
                        Err(WriteError::Stale) => return Err(WriteError::Stale),
                        _ => {}
                    }
                }
                outcome => return outcome,
            }
        }
    }

    /// Saves the status over other people's changes to the object, but gives up on any other error.
    pub async fn write_over_conflicts(&mut self) -> Result<(), WriteError> {
        loop {
            match self.write_status().await {
                Err(error) if error.is_conflict() => self.catch_up().await?,
                outcome => return Ok(outcome?),
            }
        }
    }

    /// Reads whatever has the object's name now, for one of the [`guards`]. It is stale if nothing has.
    pub async fn read_again(&self) -> Result<Object, WriteError> {
        let live = api::request(format!("read {}", self.object.key), self.api.get(self.object.name())).await?;
        Ok(Object::new(&self.kind, live.0))
    }

    /// Merges a patch into `metadata`.
    pub async fn patch_metadata(&mut self, mut metadata: Value) -> Result<(), WriteError> {
        if self.is_overtaken {
            return Err(WriteError::Stale);
        }
        metadata["uid"] = self.object.uid().into();
        metadata["resourceVersion"] = json!(self.object.metadata.resource_version);
        let (params, patch) = (PatchParams::default(), Patch::Merge(json!({ "metadata": metadata })));
        let write = self.api.patch(self.object.name(), &params, &patch);
        self.object.metadata = api::request(format!("update {}", self.object.key), write).await?.0.metadata;
        Ok(())
    }

    async fn write_status(&mut self) -> Result<(), ApiError> {
        if !self.has_unsaved_status() {
            return Ok(());
        }
        let Object { key, metadata, status, .. } = &self.object;
        let body = Tolerant(DynamicObject {
            types: Some(TypeMeta { api_version: key.api_version.clone(), kind: key.kind.clone() }),
            metadata: kube::api::ObjectMeta { managed_fields: None, ..metadata.clone() },
            data: json!({ "status": status }),
        });
        let params = PostParams::default();
        let write = self.api.replace_status(&key.name, &params, &body);
        let Tolerant(written) = api::request(format!("save the status of {key}"), write).await?;
        self.object.metadata.resource_version = written.metadata.resource_version;
        self.saved = self.object.status.clone();
        Ok(())
    }

    /// Takes over the live resourceVersion, and the parts of status that others write.
    async fn catch_up(&mut self) -> Result<(), WriteError> {
        let live = self.read_again().await?;
        (self.is_overtaken, self.is_superseded) = (true, !guards::is_as_decided(&self.object, &live));
        if !guards::may_overwrite(&self.object, &self.saved, &live) {
            return Err(WriteError::Stale);
        }
        let is_ours = |condition: &Condition| OWN_CONDITIONS.contains(&condition.r#type.as_str());
        let status = &mut self.object.status;
        status.conditions.retain(is_ours);
        status.conditions.extend(live.status.conditions.iter().filter(|condition| !is_ours(condition)).cloned());
        status.referenced = live.status.referenced;
        status.observed_requests.clone_from(&live.status.observed_requests);
        self.object.metadata.resource_version = live.metadata.resource_version;
        self.saved = live.status;
        Ok(())
    }
}
