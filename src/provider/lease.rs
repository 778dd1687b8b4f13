//! The Lease that lets one process work at a time.
//!
//! Every write carries a resourceVersion, and every wait is by this process's own monotonic clock.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{Api, ObjectMeta, PostParams};
use tokio::time::{Instant, sleep, timeout_at};

use crate::managed::api::{self, ApiError};

/// A standby takes a Lease that it has seen unchanged for this long.
const DURATION: Duration = Duration::from_secs(15);
/// A holder stops this long after its last renewal, which leaves its runs five seconds to die.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Elector {
    api: Api<Lease>,
    name: String,
    shown: String,
    identity: String,
    /// The Lease as we wrote it, and when we set out to.
    held: Option<(Lease, Instant)>,
    /// The last resourceVersion under another holder, and when we first saw it.
    seen: Option<(Option<String>, Instant)>,
}

impl Elector {
    pub fn new(client: kube::Client, namespace: &str, name: &str) -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self {
            api: Api::namespaced(client, namespace),
            name: name.into(),
            shown: format!("Lease {namespace}/{name}"),
            identity: format!("{host}_{}", uuid::Uuid::new_v4()),
            held: None,
            seen: None,
        }
    }

    /// Waits until the Lease is ours.
    pub async fn acquire(&mut self) {
        while self.held.is_none() {
            sleep(RETRY_INTERVAL).await;
            if let Err(error) = self.try_to_acquire().await {
                tracing::warn!("{error}");
            }
        }
        tracing::info!("holding {}; reconciling", self.shown);
    }

    pub async fn try_to_acquire(&mut self) -> Result<(), ApiError> {
        let lease = api::optional(format!("read {}", self.shown), self.api.get(&self.name)).await?;
        let version = lease.as_ref().and_then(|lease| lease.metadata.resource_version.clone());
        let is_taken = match lease.as_ref().map(holder) {
            Some(holder) => holder.is_some_and(|holder| holder != self.identity),
            // Deleting a Lease does not tell its holder at once.
            None => self.seen.is_some(),
        };
        if is_taken {
            if self.seen.is_none() {
                tracing::info!(
                    "standing by, while {} holds {}",
                    lease.as_ref().and_then(holder).unwrap_or("?"),
                    self.shown
                );
            }
            let since =
                self.seen.take().filter(|(seen, _)| *seen == version).map_or_else(Instant::now, |(_, since)| since);
            self.seen = Some((version, since));
            if since.elapsed() < DURATION {
                return Ok(());
            }
        }
        let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
        let mut lease = lease.unwrap_or(Lease { metadata, spec: None });
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: DURATION.as_secs().try_into().ok(),
            acquire_time: Some(now()),
            ..LeaseSpec::default()
        });
        match self.write(lease).await {
            Err(error) if error.is_conflict() => Ok(()),
            written => written,
        }
    }

    /// Renews the Lease for as long as that works. Returns why it no longer does.
    pub async fn hold(&mut self) -> String {
        let mut cause = "the API server did not answer in time".to_owned();
        while let Some((lease, since)) = self.held.clone() {
            let renew = async {
                sleep(RENEW_INTERVAL).await;
                self.renew(lease).await
            };
            match timeout_at(since + RENEW_DEADLINE, renew).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => {
                    self.held.take_if(|_| !error.is_transient());
                    cause = error.to_string();
                }
                Err(_) => self.held = None,
            }
        }
        cause
    }

    /// Lets a standby take over at once. Call it only when no run is left.
    pub async fn release(&mut self) {
        let action = format!("release {}", self.shown);
        let release = async {
            let mut lease = self.api.get(&self.name).await?;
            if holder(&lease) == Some(&self.identity) {
                lease.spec.get_or_insert_default().holder_identity = None;
                self.api.replace(&self.name, &PostParams::default(), &lease).await?;
            }
            Ok(())
        };
        if let Err(error) = api::request(action, release).await {
            tracing::warn!("{error}");
        }
    }

    async fn renew(&mut self, lease: Lease) -> Result<(), ApiError> {
        match self.write(lease).await {
            // The conflict may be with our own last renewal, whose answer was lost.
            Err(conflict) if conflict.is_conflict() => {
                let live = api::request(format!("read {}", self.shown), self.api.get(&self.name)).await?;
                if holder(&live) == Some(&self.identity) { self.write(live).await } else { Err(conflict) }
            }
            written => written,
        }
    }

    async fn write(&mut self, mut lease: Lease) -> Result<(), ApiError> {
        let (since, action, params) = (Instant::now(), format!("write {}", self.shown), PostParams::default());
        lease.spec.get_or_insert_default().renew_time = Some(now());
        let written = match lease.metadata.resource_version {
            Some(_) => api::request(action, self.api.replace(&self.name, &params, &lease)).await?,
            None => api::request(action, self.api.create(&params, &lease)).await?,
        };
        // An answer that took this long gives no time to work in.
        (self.held, self.seen) = (Some((written, since)).filter(|_| since.elapsed() < RENEW_DEADLINE), None);
        Ok(())
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

fn now() -> MicroTime {
    MicroTime(k8s_openapi::jiff::Timestamp::now())
}
