//! What the user chooses about an instance, and the provider's arguments that follow from it.

use std::num::NonZeroU16;
use std::time::Duration;

use clap::Args as _;
use clap::parser::ValueSource;

use crate::cli::instance::{self, Instance, Scope, namespace_name};
use crate::cli::serve;
use crate::managed::resource::Choice;

/// The provider's flags that its rights, volumes or probes depend on.
const DECIDED_HERE: [&str; 8] = [
    "namespace",
    "watch-namespace",
    "lease-namespace",
    "replicas",
    "deletion-policy",
    "namespace-policy",
    "work-dir",
    "metrics-bind-address",
];

#[derive(Debug, thiserror::Error)]
pub(super) enum BadFlags {
    #[error("the provider would not start: {}; `finale --help` lists its flags", without_usage(.0))]
    Invalid(clap::Error),
    #[error("--{0} cannot follow `--`, since the manifests depend on it; see `finale install --help`")]
    DecidedHere(String),
}

/// clap has no way to give its sentence alone.
fn without_usage(error: &clap::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into()
}

#[derive(clap::Args)]
pub(super) struct Options {
    /// The provider's image
    #[arg(long, value_parser = image_reference)]
    pub image: String,
    /// The namespace for its pods, records and Leases, created if missing. It also names the instance
    #[arg(long, short, default_value = instance::DEFAULT_NAMESPACE, value_parser = namespace_name)]
    pub namespace: String,
    /// Serve only this namespace, and have no rights in any other [default: the whole cluster]
    #[arg(long, value_name = "NAMESPACE", value_parser = namespace_name)]
    pub watch_namespace: Option<String>,
    /// Also let it read Secrets here, for a ClusterProviderConfig's credentials. May be repeated
    #[arg(long = "secret-namespace", value_name = "NAMESPACE", value_parser = namespace_name)]
    #[arg(requires = "watch_namespace")]
    pub secret_namespaces: Vec<String>,
    /// How many pods share the objects
    #[arg(long, default_value = "1", value_name = "COUNT")]
    pub replicas: NonZeroU16,
    /// How many more pods wait to take over
    #[arg(long, default_value = "0", value_name = "COUNT")]
    pub standbys: u16,
    /// What deleting an object does if neither it nor its namespace says: delete or retain
    #[arg(long, default_value = "delete", value_name = "POLICY")]
    pub deletion_policy: Choice,
    /// Heed the annotation finale.crossplane.io/deletion-policy on namespaces, and let it read them
    #[arg(long)]
    pub namespace_policy: bool,
    /// Let it impersonate the ServiceAccounts of the namespaces that it serves, as DependentSets need
    #[arg(long)]
    pub dependent_sets: bool,
    /// Let it run playbooks in Jobs, and so act as any ServiceAccount of its own namespace and those that it serves
    #[arg(long)]
    pub jobs: bool,
    /// Leave the CRDs, which all instances share, to someone else
    #[arg(long)]
    pub skip_crds: bool,
    /// More flags for the provider, such as --timeout 1h
    #[arg(last = true, value_name = "PROVIDER FLAGS")]
    provider_flags: Vec<String>,
}

impl Options {
    pub fn instance(&self) -> Instance<'_> {
        Instance { namespace: &self.namespace }
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope(self.watch_namespace.as_deref())
    }

    pub fn provider_args(&self) -> Vec<String> {
        let ours = [
            Some(format!("--replicas={}", self.replicas)),
            self.watch_namespace.as_ref().map(|namespace| format!("--watch-namespace={namespace}")),
            (self.deletion_policy == Choice::Retain).then(|| "--deletion-policy=retain".into()),
            self.namespace_policy.then(|| "--namespace-policy".into()),
        ];
        // The kubelet would expand $(NAME).
        ours.into_iter().flatten().chain(self.provider_flags.iter().map(|flag| flag.replace('$', "$$"))).collect()
    }

    /// Has the provider's own parser read its arguments now, and not in a pod that crashes. Returns its `--shutdown-grace`.
    pub fn check(&self) -> Result<Duration, BadFlags> {
        let command = clap::Command::new("finale").no_binary_name(true).disable_help_flag(true);
        let mut provider = serve::Args::augment_args(command);
        let given = provider.try_get_matches_from_mut(&self.provider_flags).map_err(BadFlags::Invalid)?;
        let is_given = |arg: &&clap::Arg| given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        let mut flags = provider.get_arguments().filter(is_given).filter_map(clap::Arg::get_long);
        if let Some(flag) = flags.find(|flag| DECIDED_HERE.contains(flag)) {
            return Err(BadFlags::DecidedHere(flag.into()));
        }
        Ok(given.get_one("shutdown_grace").copied().unwrap_or_default())
    }
}

/// The API server takes nearly any text, and only the kubelet would object.
fn image_reference(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "./:@_-[]".contains(c);
    let has_all_parts = text.split(['/', '@']).all(|part| !part.is_empty() && !part.ends_with(':'));
    (text.chars().all(is_allowed) && has_all_parts).then(|| text.into()).ok_or("write REGISTRY/NAME:TAG, or @DIGEST")
}
