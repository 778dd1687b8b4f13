//! The provider process: holds a Lease and, while it does, reconciles.
//!
//! The [crate's page](crate) shows how to run one.

pub(crate) mod binding;
mod configs;
mod endpoints;
mod health;
mod predecessor;

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

use self::binding::Binding;
use self::health::Health;
use self::predecessor::Predecessor;
use crate::ansible::{self, AnsibleConnector};
use crate::dependents::{self, DependentsConnector};
use crate::error::Error;
use crate::k8s::lease::{self, Elector, HeldLease, Shard, Term};
use crate::k8s::{self, Kind};
use crate::managed::metrics::Metrics;
use crate::managed::resource::Choice;
use crate::managed::{Connector, Context, Registration, Settings, Shutdown, controller};

/// With less than this left of the grace, a step that began might have to be killed.
const TIME_FOR_A_STEP: Duration = Duration::from_secs(120);
/// How long calls that were stopped have to save their results. With the default grace before it, a shutdown fits in
/// the 30 s that Kubernetes gives a pod.
const WIND_UP_LIMIT: Duration = Duration::from_secs(13);

/// Runs the reconciler for one or more managed kinds.
pub struct Provider {
    name: String,
    config: kube::Config,
    registrations: Vec<Arc<Registration>>,
    /// The kinds of ProviderConfig, each with the kind of its usages.
    config_kinds: Vec<(Kind, Kind)>,
    registry: Registry,
    health: Health,
    metrics: Metrics,
    pub(crate) settings: Settings,
    pub(crate) lease_namespace: String,
    pub(crate) shards: NonZeroU16,
    pub(crate) shutdown_grace: Duration,
    /// Where to answer for metrics and health.
    pub(crate) listener: Option<TcpListener>,
}

impl Provider {
    /// A provider that keeps its records, and a Lease called `name`, in `namespace`.
    pub fn new(name: &str, namespace: &str, config: kube::Config) -> Self {
        let settings = Settings {
            namespace: namespace.into(),
            watch_namespace: None,
            gauge_interval: Duration::from_secs(5),
            poll: Duration::from_secs(60),
            resync: Duration::from_secs(3600),
            timeout: Duration::from_secs(1200),
            concurrency: 10,
            most_jobs: 1024,
            default_policy: Choice::Delete,
            reads_namespace_policy: false,
            reviews_rights: false,
        };
        let mut registry = Registry::default();
        Self {
            name: name.into(),
            config,
            registrations: Vec::new(),
            config_kinds: Vec::new(),
            health: Health::new(&mut registry),
            metrics: Metrics::new(&mut registry),
            registry,
            settings,
            lease_namespace: namespace.into(),
            shards: NonZeroU16::MIN,
            shutdown_grace: Duration::from_secs(15),
            listener: None,
        }
    }

    /// Manages the objects of a kind, through the clients that `connector` builds.
    #[must_use]
    pub fn manage(mut self, kind: Kind, connector: impl Connector + 'static) -> Self {
        self.registrations.push(Arc::new(Registration::new(kind, connector)));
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
        let connector = AnsibleConnector::new(self.client(true)?, options, &self.settings, &mut self.registry);
        self.config_kinds.extend(ansible::config_kinds());
        self.registrations.extend(connector.registrations().map(Arc::new));
        Ok(self)
    }

    /// Manages DependentSets.
    pub(crate) fn manage_dependents(self) -> Result<Self, Error> {
        // A kubeconfig's own `as` would replace the account's name in every request.
        let mut config = self.config.clone();
        let user = &mut config.auth_info;
        (user.impersonate, user.impersonate_groups) = (None, None);
        (user.impersonate_uid, user.impersonate_user_extra) = (None, None);
        let connector = DependentsConnector { provider: self.client(true)?, bare: self.client_with(config, false)? };
        Ok(self.manage(dependents::kind(), connector))
    }

    /// Runs until `shutdown` completes. Calls that are under way then have 15 s to finish, and their results are saved.
    ///
    /// # Errors
    /// If the API server cannot be reached at the start, or refuses the Lease. Later outages are waited out.
    pub async fn run(mut self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let endpoints = endpoints::serve(self.listener.take(), std::mem::take(&mut self.registry), self.health.clone());
        let stop = Shutdown::default();
        let shut_down = async {
            shutdown.await;
            tracing::info!("shutting down; runs have {:?} to finish", self.shutdown_grace);
            stop.begun.cancel();
            tokio::time::sleep(self.shutdown_grace.saturating_sub(TIME_FOR_A_STEP)).await;
            stop.grace_is_short.cancel();
            tokio::time::sleep(self.shutdown_grace.min(TIME_FOR_A_STEP)).await;
            stop.grace_is_over.cancel();
            tokio::time::sleep(WIND_UP_LIMIT).await;
        };
        tokio::select! {
            served = self.serve(&stop) => served,
            () = endpoints => Ok(()),
            // The Lease is left to expire, since something that was just dropped may still be ending.
            () = shut_down => Err("the provider stopped before every result was saved".into()),
        }
    }

    /// Works on a shard whenever it holds a Lease.
    async fn serve(&self, shutdown: &Shutdown) -> Result<(), Error> {
        let (client, health) = (self.client(true)?, &self.health);
        let elector =
            Elector::new(self.client(false)?, &self.lease_namespace, &self.name, self.shards, health.contact.clone());
        health.shards.set(self.shards.get().into());
        let can_suspend = self.registrations.iter().all(|registration| registration.connector.can_be_suspended());
        let mut has_started = false;
        while let Some(held) = shutdown.begun.run_until_cancelled(elector.acquire(has_started)).await {
            let mut held = held.map_err(|error| format!("{error} (API server {})", self.config.cluster_url))?;
            has_started = true;
            let (shard, term, predecessor) = (held.shard, held.term.clone(), self.predecessor(&client, &held));
            let work = |stop| self.work(&client, shard, term.clone(), stop);
            let work = async {
                match shutdown.begun.run_until_cancelled(elector.wait_for_rivals(shard)).await {
                    Some(true) => match predecessor {
                        Some(predecessor) => predecessor.give_way(&elector, health, shutdown, work).await,
                        None => work(shutdown.clone()).await,
                    },
                    Some(false) => tracing::info!("standing by, while a process with another --replicas is at work"),
                    None => {}
                }
            };
            tokio::select! {
                () = term.clone().within(Box::pin(work)) => elector.release(held).await,
                // Leaving this block drops every call, and with it every run. Another has not worked beside them: they
                // are suspended, or dropped, before the Lease can be taken.
                cause = elector.hold(&mut held, can_suspend) => tracing::warn!("all work is stopped, as the Lease is lost: {cause}"),
            }
            health.shards_held.set(0);
            shutdown.begun.run_until_cancelled(tokio::time::sleep(lease::COOL_DOWN)).await;
        }
        Ok(())
    }

    /// provider-ansible, if we serve its kind.
    fn predecessor(&self, client: &kube::Client, held: &HeldLease) -> Option<Predecessor> {
        let is_inherited =
            self.registrations.iter().any(|one| one.predecessor.is_some() && self.settings.serves(&one.kind));
        is_inherited.then(|| Predecessor::new(client.clone(), [&self.settings.namespace, &self.lease_namespace], held))
    }

    async fn work(&self, client: &kube::Client, shard: Shard, term: Term, shutdown: Shutdown) {
        tracing::info!("reconciling shard {} of {}", shard.index + 1, shard.count);
        self.health.shards_held.set(1);
        let (configs, settings) = (&self.config_kinds, self.settings.clone());
        let context = Context::new(client.clone(), settings, &self.registrations, term, self.metrics.clone(), shutdown);
        tokio::select! {
            () = controller::run(context, shard, configs) => {}
            () = configs::protect(client, &self.settings, configs, &self.registrations), if shard.index == 0 => {}
            // By every shard, since any may be the only one that has a pod.
            () = self.protect_binding(client) => {}
        }
    }

    /// Never returns. An instance that lives in its watched namespace goes with it, whatever rights it keeps.
    async fn protect_binding(&self, client: &kube::Client) {
        let home = &self.settings.namespace;
        let Some(namespace) = self.settings.watch_namespace.as_ref().filter(|watched| *watched != home) else {
            return std::future::pending().await;
        };
        let managed = self.registrations.iter().map(|registration| &registration.kind);
        let kinds = managed.chain(self.config_kinds.iter().map(|(configs, _)| configs));
        let kinds = kinds.filter(|kind| self.settings.serves(kind)).collect();
        Binding { client, namespace, name: binding::name(home), kinds }.protect().await;
    }

    fn client(&self, retries: bool) -> Result<kube::Client, Error> {
        self.client_with(self.config.clone(), retries)
    }

    fn client_with(&self, mut config: kube::Config, retries: bool) -> Result<kube::Client, Error> {
        config.default_retry = false;
        // The API server names the field manager after it.
        config.headers.push(("user-agent".parse()?, self.name.parse()?));
        let client = if retries {
            k8s::client::retrying(config)
        } else {
            k8s::client::noticing_silence(config).try_into().map_err(Error::from)
        };
        Ok(client.map_err(|error| format!("cannot use the cluster's configuration: {error}"))?)
    }
}
