//! Asks the provider for something with an annotation, and takes that back if no provider answers.

use std::time::{Duration, Instant};

use kube::api::{Patch, PatchParams};
use serde_json::json;

use super::subject::Subject;
use crate::cli::Failure;
use crate::k8s::api;
use crate::managed::resource::policy;

/// Enough for a standby to take over from a provider that has crashed.
const PATIENCE: Duration = Duration::from_secs(25);

impl Subject {
    /// Sets the annotation on the object just as `check` has passed it, and waits until a provider has seen it.
    pub(super) async fn request(
        &mut self,
        key: &str,
        value: &str,
        check: impl Fn(&Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let earlier = loop {
            check(self)?;
            let earlier = self.object.annotation(key).map(str::to_owned);
            if self.annotate(key, Some(value)).await? {
                break earlier;
            }
            self.read_again().await?;
        };
        let asked = Instant::now();
        loop {
            self.read_again().await?;
            if self.object.annotation(key) != Some(value) {
                return Err(self.failure(format!("has had its annotation {key} changed by someone else")));
            }
            if self.object.status.observed_requests.get(key).is_some_and(|seen| seen == value) {
                return Ok(());
            }
            if asked.elapsed() > PATIENCE && self.annotate(key, earlier.as_deref()).await? {
                return Err(self.failure(format!(
                    "is served by no provider: none has answered within {PATIENCE:?}, so nothing is changed. \
                     Check that one is running. To leave the request for it: kubectl annotate --overwrite {} {key}={value}",
                    self.words
                )));
            }
        }
    }

    /// Refuses an object for which the provider would start nothing.
    pub(super) fn check_active(&self) -> Result<(), Failure> {
        if self.object.is_terminating() {
            return Err(self.failure(format!("is being deleted, so nothing is applied; see {}", self.command("why"))));
        }
        if policy::is_paused(&self.object) {
            return Err(self.failure(format!("is paused, so nothing is applied; see {}", self.command("why"))));
        }
        Ok(())
    }

    /// Tells whether the object was still as it was read.
    async fn annotate(&self, key: &str, value: Option<&str>) -> Result<bool, Failure> {
        let (object, params) = (&self.object, PatchParams::default());
        let version = &object.metadata.resource_version;
        let patch = Patch::Merge(json!({"metadata": {"resourceVersion": version, "annotations": {key: value}}}));
        let objects = self.kind.api(&self.client, object.namespace());
        match api::request(format!("annotate {}", object.key), objects.patch_metadata(object.name(), &params, &patch))
            .await
        {
            Err(error) if error.is_conflict() => Ok(false),
            written => written.map(|_| true).map_err(Failure::new),
        }
    }
}
