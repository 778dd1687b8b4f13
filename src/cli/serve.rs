//! `finale` without a command: the provider.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ArgAction;
use clap::builder::BoolishValueParser;
use futures::{FutureExt, StreamExt};
use tokio::net::TcpListener;
use tokio::signal::unix::SignalKind;

use super::instance::namespace_name;
use super::{Failure, cluster, logging, signals};
use crate::ansible;
use crate::error::Error;
use crate::managed::resource::Choice;
use crate::provider::Provider;

/// Where provider-ansible's image has its working folders.
const IMAGE_WORK_DIR: &str = "/ansibleDir";
/// A node may lack IPv6.
const ANY_ADDRESS: [IpAddr; 2] = [IpAddr::V6(Ipv6Addr::UNSPECIFIED), IpAddr::V4(Ipv4Addr::UNSPECIFIED)];

#[derive(clap::Args)]
#[command(next_help_heading = "Provider")]
pub(super) struct Args {
    /// The namespace for the records and the Lease [default: that of the kubeconfig's context]
    #[arg(long, env = "POD_NAMESPACE")]
    namespace: Option<String>,
    /// The folder for runs and installed content, which no other provider may use [default: /ansibleDir if it exists, or else a temporary one]
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// How often drift is looked for, and inputs that no watch shows are read again
    #[arg(long, default_value = "1m", value_name = "DURATION", value_parser = positive_duration)]
    poll: Duration,
    /// How long an apply, a teardown or an observation may take before its processes are killed
    #[arg(long, default_value = "20m", value_name = "DURATION", value_parser = positive_duration)]
    timeout: Duration,
    /// How many objects are worked on at once. From 3 on, one of these slots is reserved for deletions
    #[arg(long, default_value = "10", value_name = "COUNT")]
    max_reconcile_rate: NonZeroU16,
    /// How many objects are worked on in Jobs at once. These take no slot
    #[arg(long, default_value = "1024", value_name = "COUNT")]
    max_jobs: NonZeroU16,
    /// What deleting an object does if neither it nor its namespace says: delete or retain
    #[arg(long, default_value = "delete", value_name = "POLICY")]
    deletion_policy: Choice,
    /// Heed the annotation finale.crossplane.io/deletion-policy on namespaces; needs the right to get them
    #[arg(long)]
    namespace_policy: bool,
    /// Ask the API server before watching an input, so that narrow rights cause no refused request
    #[arg(long, env = "FINALE_REVIEW_RIGHTS")]
    review_rights: bool,
    /// How runs of Ansible start
    #[arg(long, env = "FINALE_EXECUTOR", default_value = "warm", ignore_case = true)]
    executor: Executor,
    /// How long a warm process outlasts its last run
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = positive_duration)]
    warm_idle_timeout: Duration,
    /// How many runs' output is kept in each object's working folder
    #[arg(long, default_value = "10", value_name = "COUNT")]
    artifacts_history_limit: usize,
    /// Folders with roles that are already installed, separated by colons
    #[arg(long, value_name = "DIRS")]
    ansible_roles_path: Option<String>,
    /// Folders with collections that are already installed, separated by colons
    #[arg(long, value_name = "DIRS")]
    ansible_collections_path: Option<String>,
    /// The most that one repository may take on the disk, with its history, submodules and LFS files
    #[arg(long, default_value = "1024", value_name = "MIB")]
    max_repository_size: u32,
    #[command(flatten)]
    allowed: AllowedPaths,
    /// How often objects and their inputs are listed afresh, in case a watch has missed a change
    #[arg(long, short, default_value = "1h", value_name = "DURATION", value_parser = positive_duration)]
    sync: Duration,
    /// The namespace for the Lease [default: --namespace]
    #[arg(long, value_name = "NAMESPACE")]
    lease_namespace: Option<String>,
    /// Serve only the objects of this namespace, and no cluster-scoped managed kind
    #[arg(long, value_name = "NAMESPACE", value_parser = namespace_name)]
    watch_namespace: Option<String>,
    /// How many pods share the objects. Each needs the same value, and further pods stand by
    #[arg(long, default_value = "1", value_name = "COUNT")]
    replicas: NonZeroU16,
    /// How long runs have to finish after SIGTERM; the pod's termination grace period should be 15s longer
    #[arg(long, default_value = "15s", value_name = "DURATION", value_parser = finale_apis::parse_duration)]
    shutdown_grace: Duration,
    /// Where to serve /metrics, /healthz and /readyz, or 0 for nowhere
    #[arg(long, default_value = ":8080", value_name = "ADDRESS")]
    metrics_bind_address: String,
    /// How often the metrics that count objects are brought up to date
    #[arg(long, default_value = "5s", value_name = "DURATION", value_parser = positive_duration)]
    poll_state_metric: Duration,
    /// How log lines are written
    #[arg(long, default_value = "auto", value_name = "FORMAT", overrides_with = "log_format")]
    log_format: logging::Format,
    /// Log skipped tasks too
    #[arg(long, short)]
    debug: bool,
    #[command(flatten)]
    accepted: Accepted,
}

#[derive(clap::Args)]
pub(super) struct AllowedPaths {
    /// A folder that confined runs may read and write beside their own. It may be repeated
    #[arg(long = "allow-path", env = "FINALE_ALLOW_PATHS", value_name = "DIR", value_delimiter = ':')]
    pub paths: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Executor {
    /// Fork a process that has imported Ansible, wherever that gives the same result
    Warm,
    /// Start Ansible afresh for every run
    Cold,
}

/// Flags that a deployment of provider-ansible may carry.
#[derive(clap::Args)]
#[command(next_help_heading = "Accepted, and without effect")]
struct Accepted {
    /// A Lease is always held, since a rolling update overlaps two pods
    #[arg(long, short, action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    leader_election: Option<bool>,
    #[arg(long, hide = true)]
    no_leader_election: bool,
    #[arg(long, hide = true)]
    no_debug: bool,
}

fn positive_duration(text: &str) -> Result<Duration, Error> {
    let duration = finale_apis::parse_duration(text)?;
    if duration.is_zero() { Err("it must be more than 0".into()) } else { Ok(duration) }
}

pub(super) async fn run(args: Args) -> Result<(), Failure> {
    logging::start(args.log_format, args.debug);
    let mut signals = signals(&[SignalKind::terminate(), SignalKind::interrupt()])?;
    let config = cluster::of_provider().await.map_err(|error| {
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
        repository_limit: args.max_repository_size,
        roles_path: args.ansible_roles_path,
        collections_path: args.ansible_collections_path,
        // An empty one, as after a last colon, has no absolute form.
        allowed_paths: args.allowed.paths.iter().filter_map(|path| std::path::absolute(path).ok()).collect(),
        home: std::env::home_dir(),
        keep_warm_for: (args.executor == Executor::Warm).then_some(args.warm_idle_timeout),
    };
    let mut provider = Provider::new("finale", &namespace, config).poll_every(args.poll);
    provider.lease_namespace = args.lease_namespace.unwrap_or(namespace);
    (provider.shards, provider.shutdown_grace) = (args.replicas, args.shutdown_grace);
    provider.listener = listen(&args.metrics_bind_address).await?;
    let settings = &mut provider.settings;
    (settings.watch_namespace, settings.gauge_interval) = (args.watch_namespace, args.poll_state_metric);
    (settings.resync, settings.timeout, settings.concurrency) =
        (args.sync, args.timeout, args.max_reconcile_rate.get().into());
    settings.most_jobs = args.max_jobs.get().into();
    (settings.default_policy, settings.reads_namespace_policy) = (args.deletion_policy, args.namespace_policy);
    settings.reviews_rights = args.review_rights;

    let provider = provider.manage_ansible(options).and_then(Provider::manage_dependents).map_err(Failure::new)?;
    provider.run(signals.next().map(drop)).await.map_err(Failure::new)
}

/// As in Go, `:8080` means every interface, and `0` none.
async fn listen(address: &str) -> Result<Option<TcpListener>, Failure> {
    let bound = match address.strip_prefix(':').map(str::parse::<u16>) {
        _ if address == "0" => return Ok(None),
        Some(Ok(port)) => TcpListener::bind(&ANY_ADDRESS.map(|ip| SocketAddr::new(ip, port))[..]).await,
        _ => TcpListener::bind(address).await,
    };
    let listener = bound
        .map_err(|error| Failure::new(format!("cannot listen on {address}: {error}; change --metrics-bind-address")))?;
    tracing::info!("serving /metrics, /healthz and /readyz on {}", listener.local_addr().map_err(Failure::new)?);
    Ok(Some(listener))
}
