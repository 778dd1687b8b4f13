//! A second provider on the same framework: each `Folder` object stands for a folder on disk.
//!
//! ```sh
//! cargo run --example folders -- crd | kubectl apply -f -
//! cargo run --example folders -- /tmp/folders &
//! kubectl create -f - <<< '{"apiVersion": "example.com/v1", "kind": "Folder",
//!   "metadata": {"name": "reports"}, "spec": {"forProvider": {"note": "hello"}}}'
//! kubectl delete folder reports
//! ```

use std::io::ErrorKind;
use std::path::PathBuf;

use async_trait::async_trait;
use finale::managed::{
    Connector, Deleted, Error, Evidence, ExternalClient, Intent, Journal, Kind, Object, Observation, Presence,
};
use finale::provider::Provider;
use finale_apis::{ClusterSpec, ManagedStatus};
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A folder that is named after its object.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "example.com", version = "v1", kind = "Folder", status = "ManagedStatus<Observed>")]
#[serde(rename_all = "camelCase")]
pub(crate) struct FolderSpec {
    for_provider: Parameters,
    #[serde(flatten)]
    managed: ClusterSpec,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
struct Parameters {
    /// The text of the file NOTE in the folder.
    note: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Observed {}

struct Folders {
    root: PathBuf,
}

#[async_trait]
impl Connector for Folders {
    async fn connect(&self, object: &Object, _: &Journal) -> Result<Box<dyn ExternalClient>, Error> {
        let note = object.spec::<FolderSpec>()?.for_provider.note;
        Ok(Box::new(FolderClient { path: self.root.join(object.name()), note }))
    }
}

struct FolderClient {
    path: PathBuf,
    note: String,
}

#[async_trait]
impl ExternalClient for FolderClient {
    async fn observe(&mut self, _: &Intent, _: &mut Journal) -> Result<Observation, Error> {
        match tokio::fs::symlink_metadata(&self.path).await {
            // Only "not found" is evidence. Any other error leaves the question open, and the object held.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok(Observation::Absent(Evidence::new("NotFound", format!("{} does not exist", self.path.display()))))
            }
            Err(error) => Err(format!("cannot look at {}: {error}", self.path.display()).into()),
            Ok(_) => {
                let note = tokio::fs::read_to_string(self.path.join("NOTE")).await;
                let is_current = note.is_ok_and(|note| note == self.note);
                Ok(Observation::Present(if is_current { Presence::up_to_date() } else { Presence::outdated() }))
            }
        }
    }

    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        tokio::fs::create_dir_all(&self.path).await?;
        self.update(journal).await
    }

    async fn update(&mut self, _: &mut Journal) -> Result<Presence, Error> {
        tokio::fs::write(self.path.join("NOTE"), &self.note).await?;
        Ok(Presence::up_to_date())
    }

    async fn delete(&mut self, _: &mut Journal) -> Result<Deleted, Error> {
        tokio::fs::remove_dir_all(&self.path).await?;
        Ok(Deleted::Done)
    }
}

pub(crate) fn provider(config: kube::Config, root: PathBuf) -> Provider {
    let namespace = config.default_namespace.clone();
    Provider::new("folders", &namespace, config).manage(Kind::of::<Folder>(), Folders { root })
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let argument = std::env::args().nth(1).ok_or("give `crd`, or the folder to make folders in")?;
    if argument == "crd" {
        println!("{}", serde_json::to_string_pretty(&Folder::crd())?);
        return Ok(());
    }
    let interrupted = async { drop(tokio::signal::ctrl_c().await) };
    provider(kube::Config::infer().await?, argument.into()).run(interrupted).await
}
