//! A bequest: what one object leaves to another, in a Secret that waits until the heir has saved it in its own record.
//!
//! So no object writes another's record, or waits for another. The Secret goes with the heir's record at the latest.

use chrono::Utc;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, ObjectMeta, PostParams};

use super::board::{Board, Neighbour};
use super::secret::{self, BEQUEST_KEY, HEIR, LABEL};
use crate::k8s::{ApiError, api};
use crate::text;

/// Of the JSON in one Secret.
pub(crate) const BEQUEST_LIMIT: usize = 900 * 1024;

impl Board {
    /// Its name follows from its content, so a repeat leaves one.
    pub async fn bequeath(&self, heir: &Neighbour, json: &str) -> Result<(), ApiError> {
        let head = secret::name(&heir.uid);
        let name = format!("{head}-from-{}", text::digest(&json));
        let owner = OwnerReference {
            api_version: "v1".into(),
            kind: "Secret".into(),
            name: head,
            uid: heir.head.clone(),
            ..OwnerReference::default()
        };
        let metadata = ObjectMeta {
            name: Some(name.clone()),
            labels: Some([(LABEL.into(), "true".into())].into()),
            annotations: Some([(HEIR.into(), heir.uid.clone())].into()),
            owner_references: Some(vec![owner]),
            ..ObjectMeta::default()
        };
        let (secret, params) =
            (secret::holding(metadata, BEQUEST_KEY, json.as_bytes(), Utc::now()), PostParams::default());
        match api::request(format!("hand things over, in Secret {name}"), self.api.create(&params, &secret)).await {
            Err(error) if !error.is_already_there() => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn read_bequest(&self, name: &str) -> Result<Option<Vec<u8>>, ApiError> {
        let found = api::optional(format!("read what was handed over, in Secret {name}"), self.api.get(name)).await?;
        Ok(found.map(|found| secret::data(&found, BEQUEST_KEY).to_vec()))
    }

    pub async fn remove_bequest(&self, name: &str) -> Result<(), ApiError> {
        api::optional(format!("remove Secret {name}"), self.api.delete(name, &DeleteParams::default())).await?;
        self.remove(name);
        Ok(())
    }
}
