//! `finale` without a command: the provider.

use std::io::IsTerminal;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ArgAction;
use clap::builder::BoolishValueParser;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::Failure;
use crate::ansible;
use crate::managed::policy::Choice;
use crate::provider::Provider;

/// Where provider-ansible's image has its working folders.
const IMAGE_WORK_DIR: &str = "/ansibleDir";

#[derive(clap::Args)]
#[command(next_help_heading = "Provider")]
pub(super) struct Args {
    /// The namespace for the records and the Lease [default: that of the kubeconfig's context]
    #[arg(long, env = "POD_NAMESPACE")]
    namespace: Option<String>,
    /// The folder for runs and installed content [default: /ansibleDir if it exists, or else a temporary one]
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// How often an object's inputs are read again and, under CheckWhenObserve, drift is looked for
    #[arg(long, default_value = "1m", value_name = "DURATION", value_parser = positive_duration)]
    poll: Duration,
    /// How long an apply, a teardown or an observation may take before its processes are killed
    #[arg(long, default_value = "20m", value_name = "DURATION", value_parser = positive_duration)]
    timeout: Duration,
    /// How many objects are worked on at once
    #[arg(long, default_value = "10", value_name = "COUNT")]
    max_reconcile_rate: NonZeroU16,
    /// What deleting an object does if neither it nor its namespace says: delete or retain
    #[arg(long, default_value = "delete", value_name = "POLICY")]
    deletion_policy: Choice,
    /// Heed the annotation finale.crossplane.io/deletion-policy on namespaces; needs the right to get them
    #[arg(long)]
    namespace_policy: bool,
    /// How many runs' output is kept in each object's working folder
    #[arg(long, default_value = "10", value_name = "COUNT")]
    artifacts_history_limit: usize,
    /// Folders with roles that are already installed, separated by colons
    #[arg(long, value_name = "DIRS")]
    ansible_roles_path: Option<String>,
    /// Folders with collections that are already installed, separated by colons
    #[arg(long, value_name = "DIRS")]
    ansible_collections_path: Option<String>,
    /// The longest that any object goes without being read again
    #[arg(long, short, default_value = "1h", value_name = "DURATION", value_parser = positive_duration)]
    sync: Duration,
    /// The namespace for the Lease [default: --namespace]
    #[arg(long, value_name = "NAMESPACE")]
    lease_namespace: Option<String>,
    /// Log skipped tasks too
    #[arg(long, short)]
    debug: bool,
    #[command(flatten)]
    accepted: Accepted,
}

/// Flags that a deployment of provider-ansible may carry.
#[derive(clap::Args)]
#[command(next_help_heading = "Accepted, and without effect")]
struct Accepted {
    /// A Lease is always held, since a rolling update overlaps two pods
    #[arg(long, short, env = "LEADER_ELECTION", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    leader_election: Option<bool>,
    /// One replica works, and the others stand by
    #[arg(long, value_name = "COUNT")]
    replicas: Option<u32>,
    /// No metrics are served
    #[arg(long, value_name = "ADDRESS")]
    metrics_bind_address: Option<String>,
    /// No metrics are served
    #[arg(long, value_name = "DURATION", value_parser = finale_apis::parse_duration)]
    poll_state_metric: Option<Duration>,
    #[arg(long, hide = true)]
    no_leader_election: bool,
    #[arg(long, hide = true)]
    no_debug: bool,
}

fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(finale_apis::parse_duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or("it must be more than 0".into())
}

pub(super) async fn run(args: Args) -> Result<(), Failure> {
    start_logging(args.debug);
    let mut terminate = signal(SignalKind::terminate()).map_err(Failure::new)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Failure::new)?;
    let config = kube::Config::infer().await.map_err(|error| {
        Failure::new(format!("no cluster to connect to: {error}. Set KUBECONFIG, or try `finale rehearse`"))
    })?;
    let namespace = args.namespace.unwrap_or_else(|| config.default_namespace.clone());

    let temporary;
    let work_dir = match args.work_dir {
        Some(folder) => folder,
        None if Path::new(IMAGE_WORK_DIR).is_dir() => IMAGE_WORK_DIR.into(),
        None => {
            temporary = tempfile::Builder::new().prefix("finale-").tempdir().map_err(Failure::new)?;
            temporary.path().into()
        }
    };
    let options = ansible::Options {
        work_dir: std::path::absolute(work_dir).map_err(|error| Failure::new(format!("--work-dir: {error}")))?,
        artifacts_history_limit: args.artifacts_history_limit,
        roles_path: args.ansible_roles_path,
        collections_path: args.ansible_collections_path,
    };
    let mut provider = Provider::new("finale", &namespace, config).poll_every(args.poll);
    provider.lease_namespace = args.lease_namespace.unwrap_or(namespace);
    let settings = &mut provider.settings;
    (settings.resync, settings.timeout, settings.concurrency) =
        (args.sync, args.timeout, args.max_reconcile_rate.get().into());
    (settings.default_policy, settings.reads_namespace_policy) = (args.deletion_policy, args.namespace_policy);

    let shutdown = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    provider.manage_ansible(options).map_err(Failure::new)?.run(shutdown).await.map_err(Failure::new)
}

/// Only our own lines: at their debug level, libraries log whole objects, and some of those are Secrets.
fn start_logging(debug: bool) {
    let ours = Targets::new().with_target("finale", if debug { LevelFilter::DEBUG } else { LevelFilter::INFO });
    let format = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(format.with_ansi(std::io::stderr().is_terminal())).with(ours).init();
}
