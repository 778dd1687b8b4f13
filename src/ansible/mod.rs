//! The client of AnsibleRun. It knows nothing of finalizers.
//!
//! `client` answers the framework's calls. For each run, `inputs` reads what it needs, `prepare` lays out its files
//! and has `content` install the rest, an `executor` runs it, and `collector` masks its events and makes a `Run` of
//! them. `state` remembers what applies made, as things in the `footprint` and else as tasks in the `history`, and
//! `verdict` judges from those whether it is gone. `sharing` settles what other objects claim too.
//! `steering` numbers the runs and holds the next one back, and the `logbook` keeps their output for the commands.

mod accept;
mod advice;
mod client;
mod collector;
mod confinement;
mod content;
mod credentials;
mod environment;
mod executor;
mod footprint;
mod forecast;
mod history;
mod inputs;
mod layout;
pub(crate) mod logbook;
mod mask;
mod metrics;
mod prepare;
mod protocol;
mod purpose;
mod run;
mod selection;
mod sharing;
mod spec;
mod state;
mod steering;
pub(crate) mod takeover;
mod variables;
mod verdict;
mod workdir;
mod yaml;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use finale_apis::ansible::{cluster, namespaced};
use kube::CustomResourceExt;
use prometheus_client::registry::Registry;

use crate::error::Error;
use crate::k8s::Kind;
use crate::managed::{Connector, ExternalClient, Journal, Object, Registration, Settings, usage_kind};

#[derive(Clone, Debug)]
pub(crate) struct Options {
    /// An absolute path.
    pub work_dir: PathBuf,
    pub artifacts_history_limit: usize,
    /// In MiB.
    pub repository_limit: u32,
    pub roles_path: Option<String>,
    pub collections_path: Option<String>,
    /// What confined runs may read and write beside their own folder. Absolute paths.
    pub allowed_paths: Vec<PathBuf>,
    /// The provider's own.
    pub home: Option<PathBuf>,
    /// How long a warm process outlasts its last run. With none, every run is cold.
    pub keep_warm_for: Option<Duration>,
}

/// What the clients of all objects share.
struct Shared {
    kube: kube::Client,
    options: Options,
    /// The provider's own.
    environment: BTreeMap<String, String>,
    local: executor::Local,
    jobs: executor::job::Jobs,
    content: content::Cache,
    followed: content::Followed,
    metrics: metrics::Metrics,
}

#[derive(Clone)]
pub(crate) struct AnsibleConnector(Arc<Shared>);

impl AnsibleConnector {
    pub fn registrations(self) -> [Registration; 2] {
        let [of_cluster, of_namespace] = kinds()
            .map(|kind| Registration { likeness: Some(spec::likeness), ..Registration::new(kind, self.clone()) });
        [
            Registration { has_usages: true, predecessor: Some(takeover::PREDECESSOR), ..of_cluster },
            Registration { has_usages: true, ..of_namespace },
        ]
    }

    pub fn new(kube: kube::Client, options: Options, settings: &Settings, registry: &mut Registry) -> Self {
        let metrics = metrics::Metrics::new(registry);
        let local = executor::Local::new(&options.work_dir, options.keep_warm_for, metrics.clone());
        let content = content::Cache::new(options.work_dir.join(".content"));
        for path in &options.allowed_paths {
            if let Some(private) =
                [&options.work_dir, &local.runs].into_iter().find(|private| private.starts_with(path))
            {
                let (path, private) = (path.display(), private.display());
                tracing::warn!(
                    "--allow-path {path} opens other objects' files in {private} to tenants; name a folder beside that"
                );
            }
        }
        let environment = own_environment(&options);
        let jobs = executor::job::Jobs::new(kube.clone(), settings, &options.work_dir);
        Self(Arc::new(Shared {
            kube,
            options,
            environment,
            local,
            jobs,
            content,
            followed: Default::default(),
            metrics,
        }))
    }
}

fn own_environment(options: &Options) -> BTreeMap<String, String> {
    let text =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    // Ansible itself may be among what `pip install --user` has put there, and runs have another HOME.
    let packages = options.home.iter().map(|home| home.join(".local")).filter(|base| base.join("lib").is_dir());
    packages.map(|base| ("PYTHONUSERBASE".into(), base.to_string_lossy().into())).chain(text).collect()
}

/// AnsibleRun, in both scopes.
pub(crate) fn kinds() -> [Kind; 2] {
    // `Kind::of` would build their schemas.
    [Kind::plain(cluster::AnsibleRun::api_resource(), false), Kind::plain(namespaced::AnsibleRun::api_resource(), true)]
}

/// Each kind of ProviderConfig, with the kind of its usages.
pub(crate) fn config_kinds() -> [(Kind, Kind); 3] {
    let configs = [None, Some("ProviderConfig"), Some("ClusterProviderConfig")].map(config_kind);
    let [of_cluster, of_namespace] = kinds().each_ref().map(usage_kind);
    let [legacy, local, shared] = configs;
    [(legacy, of_cluster), (local, of_namespace.clone()), (shared, of_namespace)]
}

/// The kind that a `providerConfigRef.kind` stands for. A cluster-scoped run has none.
fn config_kind(named: Option<&str>) -> Kind {
    match named {
        None => Kind::plain(cluster::ProviderConfig::api_resource(), false),
        Some("ProviderConfig") => Kind::plain(namespaced::ProviderConfig::api_resource(), true),
        Some(_) => Kind::plain(namespaced::ClusterProviderConfig::api_resource(), false),
    }
}

#[async_trait]
impl Connector for AnsibleConnector {
    async fn connect(&self, object: &Object, journal: &Journal) -> Result<Box<dyn ExternalClient>, Error> {
        Ok(Box::new(client::Client::new(self.0.clone(), object, journal)?))
    }

    fn can_be_suspended(&self) -> bool {
        // Each supervisor is told how much of the term is left, and a run in a Job is for any provider to follow.
        true
    }

    async fn disown(&self, object: &Object) -> Result<(), Error> {
        // A teardown that an earlier provider has started must not go on.
        if object.status.at_provider.as_ref().is_some_and(|it| it.contains_key(executor::job::STATUS)) {
            self.0.jobs.disown(object).await;
        }
        Ok(())
    }

    async fn forget(&self, uid: &str) {
        self.0.followed.forget(uid);
        self.0.jobs.let_go(uid).await;
        workdir::Workdir::of(&self.0.options, uid).remove().await;
    }

    async fn bookmarks(&self) -> Vec<String> {
        [workdir::bookmarks(&self.0.options).await, self.0.jobs.bookmarks().await].concat()
    }
}
