//! The provider process: holds a Lease and, while it does, reconciles.

mod configs;
mod lease;

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use self::lease::Elector;
use crate::ansible::{self, AnsibleConnector};
use crate::managed::controller::{self, Registration, Settings};
use crate::managed::policy::Choice;
use crate::managed::{Connector, Error, Kind};

/// How long calls have to wind up and save their results. Kubernetes kills a pod 30 s after SIGTERM.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(20);

/// Runs the reconciler for one or more managed kinds.
pub struct Provider {
    name: String,
    config: kube::Config,
    registrations: Vec<Arc<Registration>>,
    /// The kinds of ProviderConfig, each with the kind of its usages.
    config_kinds: Vec<(Kind, Kind)>,
    pub(crate) settings: Settings,
    pub(crate) lease_namespace: String,
}

impl Provider {
    /// A provider that keeps its records, and a Lease called `name`, in `namespace`.
    pub fn new(name: &str, namespace: &str, config: kube::Config) -> Self {
        let settings = Settings {
            namespace: namespace.into(),
            poll: Duration::from_secs(60),
            resync: Duration::from_secs(3600),
            timeout: Duration::from_secs(1200),
            concurrency: 10,
            default_policy: Choice::Delete,
            reads_namespace_policy: false,
        };
        let (registrations, config_kinds) = Default::default();
        Self { name: name.into(), config, registrations, config_kinds, settings, lease_namespace: namespace.into() }
    }

    /// Manages the objects of a kind, through the clients that `connector` builds.
    #[must_use]
    pub fn manage(mut self, kind: Kind, connector: impl Connector + 'static) -> Self {
        self.registrations.push(Arc::new(Registration { kind, connector: Arc::new(connector) }));
        self
    }

    /// Sets how often a resource that is in sync is observed. The default is a minute.
    #[must_use]
    pub fn poll_every(mut self, interval: Duration) -> Self {
        self.settings.poll = interval;
        self
    }

    /// Manages AnsibleRuns of both scopes, and their ProviderConfigs.
    pub(crate) fn manage_ansible(mut self, options: ansible::Options) -> Result<Self, Error> {
        let connector = AnsibleConnector::new(self.client(true)?, options);
        self.config_kinds.extend(ansible::config_kinds());
        Ok(ansible::kinds().into_iter().fold(self, |provider, kind| provider.manage(kind, connector.clone())))
    }

    /// Runs until `shutdown` completes. Calls that are under way are then stopped, and their results saved.
    ///
    /// # Errors
    /// If the API server cannot be reached at the start, or refuses the Lease. Later outages are waited out.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let stop = CancellationToken::new();
        let signal = async {
            shutdown.await;
            tracing::info!("shutting down");
            stop.cancel();
            tokio::time::sleep(SHUTDOWN_LIMIT).await;
        };
        tokio::select! {
            served = self.serve(&stop) => served,
            // The Lease is left to expire, since something that was just dropped may still be ending.
            () = signal => Err(format!("some results could not be saved within {SHUTDOWN_LIMIT:?}").into()),
        }
    }

    async fn serve(&self, stop: &CancellationToken) -> Result<(), Error> {
        let client = self.client(true)?;
        let mut elector = Elector::new(self.client(false)?, &self.lease_namespace, &self.name);
        let cannot_start = |error| format!("{error} (API server {})", self.config.cluster_url);
        if let Some(first_try) = stop.run_until_cancelled(elector.try_to_acquire()).await {
            first_try.map_err(cannot_start)?;
        }
        while stop.run_until_cancelled(elector.acquire()).await.is_some() {
            let reconcile =
                controller::run(client.clone(), self.settings.clone(), self.registrations.clone(), stop.clone());
            tokio::select! {
                () = reconcile => {
                    elector.release().await;
                    break;
                }
                () = configs::protect(&client, &self.config_kinds) => {}
                // Leaving this block drops every call, and with it every run, before another can take the Lease.
                cause = elector.hold() => tracing::warn!("all work is stopped, because the Lease is lost: {cause}"),
            }
        }
        Ok(())
    }

    fn client(&self, retries: bool) -> Result<kube::Client, Error> {
        let mut config = self.config.clone();
        config.default_retry = retries;
        // The API server names the field manager after it.
        config.headers.push(("user-agent".parse()?, self.name.parse()?));
        Ok(config.try_into().map_err(|error| format!("cannot use the cluster's configuration: {error}"))?)
    }
}
