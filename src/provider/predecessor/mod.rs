//! Keeps out of the way of provider-ansible, which serves the same objects and knows nothing of our Lease.
//!
//! Its Leases are only read. They are listed while we wait, and watched while we work.

mod observed;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{Api, ListParams};
use kube::runtime::watcher::{self, Event};
use tokio::time::{Instant, sleep};

use self::observed::{Activity, ObservedLeases, renewal};
use super::WIND_UP_LIMIT;
use super::health::Health;
use crate::k8s::lease::{Elector, HeldLease};
use crate::k8s::{ApiError, Watch, api};
use crate::managed::Shutdown;

/// The annotation of our own Lease with the renewals that were waited out, so that no later start waits for them.
const STALE: &str = "finale.crossplane.io/stale-leases";
/// Beside its pod's namespace and its `--lease-namespace`, which an upgrade hands on to us. v0.8.0 knows only the last.
const NAMESPACES: [&str; 2] = ["crossplane-system", "upbound-system"];
const LIST_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Predecessor {
    client: kube::Client,
    namespaces: BTreeMap<String, Access>,
    /// A field selector that leaves out our own Lease, which changes all the time.
    selector: String,
    stale: BTreeSet<String>,
}

/// What became of our lists of a namespace's Leases.
#[derive(PartialEq)]
enum Access {
    Unasked,
    Refused,
    Granted,
}

impl Predecessor {
    pub fn new(client: kube::Client, own_namespaces: [&str; 2], held: &HeldLease) -> Self {
        Self {
            client,
            namespaces: own_namespaces.into_iter().chain(NAMESPACES).map(|it| (it.into(), Access::Unasked)).collect(),
            selector: format!("metadata.name!={}", held.lease_name()),
            stale: held.annotation(STALE).split_terminator(',').map(Into::into).collect(),
        }
    }

    /// Does `work` whenever provider-ansible is away, until `shutdown`.
    ///
    /// Our own Lease is renewed meanwhile, so the pod is Ready, and a rolling update goes on to stop the old one.
    pub async fn give_way<Work: Future<Output = ()>>(
        mut self,
        elector: &Elector,
        health: &Health,
        shutdown: &Shutdown,
        work: impl Fn(Shutdown) -> Work,
    ) {
        while let Some(stale) = shutdown.begun.run_until_cancelled(self.wait_until_gone()).await {
            if stale != self.stale {
                elector.annotate(STALE, Vec::from_iter(stale.iter().map(String::as_str)).join(","));
                self.stale = stale;
            }
            let stop = shutdown.child();
            let interrupt = async {
                self.comes_back().await;
                tracing::warn!("all runs are ended, since provider-ansible is back");
                // There is no grace, as it starts its own runs at once.
                stop.begun.cancel();
                stop.grace_is_over.cancel();
                sleep(WIND_UP_LIMIT).await;
            };
            tokio::select! {
                () = work(stop.clone()) => {}
                () = interrupt => {}
            }
            health.shards_held.set(0);
        }
    }

    /// Waits until none of its Leases is renewed. Returns the last renewals of those that are left.
    async fn wait_until_gone(&mut self) -> BTreeSet<String> {
        let (mut observed, mut logged) = (ObservedLeases::new(self.stale.clone()), Activity::Gone);
        loop {
            let asked_at = Instant::now();
            match self.list().await {
                Err(error) => tracing::warn!("{error}"),
                Ok(leases) => {
                    observed.update(&leases, Instant::now());
                    let activity = observed.activity(asked_at);
                    if activity != logged {
                        log(&activity);
                    }
                    if activity == Activity::Gone {
                        return observed.renewals();
                    }
                    logged = activity;
                }
            }
            sleep(LIST_INTERVAL).await;
        }
    }

    /// Completes when one of its Leases is taken or renewed, as after a rollback.
    async fn comes_back(&self) {
        let follow = |namespace: &String| {
            let leases = Api::namespaced(self.client.clone(), namespace);
            let what = format!("namespace {namespace} for the Leases of provider-ansible");
            Watch::<Lease>::new(leases, what, watcher::Config::default().fields(&self.selector)).events()
        };
        let mut events = stream::select_all(self.namespaces.keys().map(follow));
        while let Some(event) = events.next().await {
            if let Event::Apply(lease) | Event::InitApply(lease) = event
                && renewal(&lease).is_some_and(|it| !self.stale.contains(&it))
            {
                return;
            }
        }
        std::future::pending().await
    }

    /// Leaves out a namespace whose Leases we have never been let to see.
    async fn list(&mut self) -> Result<Vec<Lease>, ApiError> {
        let mut leases = Vec::new();
        for (namespace, access) in &mut self.namespaces {
            let (api, action) =
                (Api::namespaced(self.client.clone(), namespace), format!("list the Leases in namespace {namespace}"));
            match api::list(&action, &api, ListParams::default().fields(&self.selector), Some).await {
                Ok(found) => {
                    leases.extend(found);
                    *access = Access::Granted;
                }
                // Leaving them out now would read as their deletion.
                Err(error) if error.is_transient() || *access == Access::Granted => return Err(error),
                Err(error) if *access == Access::Unasked => {
                    tracing::warn!(
                        "a provider-ansible in namespace {namespace} would go unnoticed: {error}. \
                         Grant list and watch on those Leases"
                    );
                    *access = Access::Refused;
                }
                Err(_) => {}
            }
        }
        Ok(leases)
    }
}

fn log(activity: &Activity) {
    match activity {
        Activity::Gone => tracing::info!("provider-ansible has stopped"),
        Activity::Unsure(lease) => {
            tracing::info!("waiting up to 30s to see whether provider-ansible still renews its Lease {lease}");
        }
        Activity::AtWork(lease) => tracing::warn!(
            "nothing runs while provider-ansible renews its Lease {lease}, since both would run the same objects. \
             Stop its pods, and work starts by itself. Do not delete its Provider: that deletes every AnsibleRun"
        ),
    }
}
