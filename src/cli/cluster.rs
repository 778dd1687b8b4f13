//! The cluster that a command works on, chosen as kubectl does, and the one that the provider serves.

use std::path::PathBuf;

use kube::config::{InferConfigError, KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

use super::Failure;
use crate::error::Error;
use crate::k8s;

#[derive(clap::Args, Default)]
pub(super) struct Cluster {
    /// The kubeconfig context to use
    #[arg(long)]
    pub context: Option<String>,
    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

impl Cluster {
    pub async fn connect(&self) -> Result<Client, Failure> {
        self.client().await.map_err(|error| {
            Failure::bad_input(format!("no cluster to ask: {error}; check KUBECONFIG, --kubeconfig and --context"))
        })
    }

    /// The flags that aim another command at the same cluster, each after a space.
    pub fn flags(&self) -> String {
        let kubeconfig = self.kubeconfig.iter().map(|file| format!(" --kubeconfig={}", quote(&file.to_string_lossy())));
        kubeconfig.chain(self.context.iter().map(|name| format!(" --context={}", quote(name)))).collect()
    }

    async fn client(&self) -> Result<Client, Error> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let config = match (&self.kubeconfig, &self.context) {
            (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await?,
        };
        k8s::client::retrying(config)
    }
}

/// A word as a shell takes it.
pub(super) fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into()
}

/// KUBECONFIG, else the cluster that the pod runs in, else `~/.kube/config`, as in other providers.
///
/// kube would take that file before the pod's cluster, but in a pod it is the playbooks', and may lead anywhere.
pub(super) async fn of_provider() -> Result<Config, InferConfigError> {
    if std::env::var_os("KUBECONFIG").is_none_or(|files| files.is_empty())
        && let Ok(config) = Config::incluster()
    {
        return Ok(config);
    }
    Config::infer().await
}
