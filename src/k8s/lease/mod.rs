//! The Leases that let one process work on each shard.
//!
//! Every write carries a resourceVersion, and every wait is by this process's own monotonic clock.

mod observed;
mod shard;
mod term;

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::ResourceExt;
use kube::api::{Api, ListParams, PostParams};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use self::observed::ObservedLeases;
pub(crate) use self::shard::Shard;
pub(crate) use self::term::Term;
use super::{ApiError, api};

/// A standby takes a Lease that it has seen unchanged for this long.
const DURATION: Duration = Duration::from_secs(15);
/// A holder suspends its work this long after its last renewal, which leaves its runs five seconds to stand still.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
/// And this long after, it ends that work. A command that a suspended run has begun on a host goes on until then.
const SUSPENSION_LIMIT: Duration = Duration::from_secs(120);
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const LIST_INTERVAL: Duration = Duration::from_secs(1);
/// Short enough that a request whose answer is lost can be made again before the deadline.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a process that has lost or given up a Lease keeps away. By then its runs have died.
pub(crate) const COOL_DOWN: Duration = Duration::from_secs(5);
/// The annotation with the number of shards that the holder deals objects into.
const SHARDS: &str = "finale.crossplane.io/shards";

/// When the API server last answered about a Lease. Holders and standbys alike ask every second or two.
#[derive(Clone, Default)]
pub(crate) struct Contact(Arc<Mutex<Option<Instant>>>);

impl Contact {
    pub fn note(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    pub fn is_within(&self, limit: Duration) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|at| at.elapsed() < limit)
    }
}

pub(crate) struct Elector {
    api: Api<Lease>,
    namespace: String,
    provider: String,
    identity: String,
    shards: NonZeroU16,
    contact: Contact,
    /// What each write adds to a Lease.
    annotations: Mutex<BTreeMap<String, String>>,
}

/// The right to work on a shard.
pub(crate) struct HeldLease {
    pub shard: Shard,
    pub term: Term,
    /// As we wrote it last.
    lease: Lease,
    /// When we set out to.
    renewed_at: Instant,
}

impl HeldLease {
    pub fn lease_name(&self) -> String {
        self.lease.name_any()
    }

    /// What an earlier holder has noted, or nothing.
    pub fn annotation(&self, key: &str) -> &str {
        self.lease.annotations().get(key).map_or("", String::as_str)
    }
}

impl Elector {
    pub fn new(client: kube::Client, namespace: &str, provider: &str, shards: NonZeroU16, contact: Contact) -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let (api, identity) = (Api::namespaced(client, namespace), format!("{host}_{}", uuid::Uuid::new_v4()));
        let annotations = Mutex::default();
        Self { api, namespace: namespace.into(), provider: provider.into(), identity, shards, contact, annotations }
    }

    /// Notes something for later holders, from the next renewal on.
    pub fn annotate(&self, key: &str, value: String) {
        self.annotations.lock().unwrap_or_else(PoisonError::into_inner).insert(key.into(), value);
    }

    /// Waits until a shard is ours. With `is_patient` it waits errors out too.
    pub async fn acquire(&self, mut is_patient: bool) -> Result<HeldLease, ApiError> {
        let mut observed = ObservedLeases::default();
        loop {
            match self.try_to_acquire(&mut observed).await {
                Ok(Some(held)) => return Ok(held),
                Ok(None) if !is_patient => tracing::info!("standing by, since every shard has its process"),
                Ok(None) => {}
                Err(error) if is_patient => tracing::warn!("{error}"),
                Err(error) => return Err(error),
            }
            is_patient = true;
            sleep(LIST_INTERVAL).await;
        }
    }

    async fn try_to_acquire(&self, observed: &mut ObservedLeases) -> Result<Option<HeldLease>, ApiError> {
        let now = self.list(observed).await?;
        for shard in (0..self.shards.get()).map(|index| Shard { index, count: self.shards }) {
            let name = self.lease_name(shard.index);
            if observed.is_taken(&name, &self.identity, now) {
                continue;
            }
            let mut lease = observed.lease(&name).cloned().unwrap_or_default();
            lease.metadata.name = Some(name);
            lease.metadata.annotations.get_or_insert_default().insert(SHARDS.into(), self.shards.to_string());
            lease.spec = Some(LeaseSpec {
                holder_identity: Some(self.identity.clone()),
                lease_duration_seconds: DURATION.as_secs().try_into().ok(),
                acquire_time: Some(timestamp()),
                ..LeaseSpec::default()
            });
            let renewed_at = Instant::now();
            match self.write(lease).await {
                // An answer that took this long leaves no time to work in.
                Ok(lease) => {
                    let term = Term::until(renewed_at + RENEW_DEADLINE);
                    return Ok((!term.left().is_zero()).then_some(HeldLease { shard, term, lease, renewed_at }));
                }
                Err(error) if error.is_conflict() => {}
                // The server has just answered. If this write has landed after all, the next list shows it as ours.
                Err(error) if error.is_transient() => {
                    tracing::warn!("{error}");
                    observed.give_holders_time(Instant::now());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Waits until no process deals objects into another number of shards, as happens while `--replicas` changes.
    ///
    /// Each process writes its own Lease before it looks at the others, so of two that differ, one sees the other.
    /// Returns false if we have to give way: otherwise two that differ could wait for each other for ever.
    pub async fn wait_for_rivals(&self, shard: Shard) -> bool {
        let mut observed = ObservedLeases::default();
        loop {
            match self.list(&mut observed).await {
                Err(error) => tracing::warn!("{error}"),
                Ok(now) => {
                    let (alive, dead): (Vec<_>, Vec<_>) =
                        observed.rivals(self.shards.get(), &self.identity, now).partition(|(_, is_alive)| *is_alive);
                    if alive.is_empty() {
                        // A rival that is only suspended would resume if its Lease were left as it is.
                        let leases = dead.iter().filter_map(|(name, _)| observed.lease(name));
                        match try_join_all(leases.map(|lease| self.write(vacated(lease.clone())))).await {
                            Ok(_) => return true,
                            Err(error) => tracing::warn!("{error}"),
                        }
                    }
                    if alive.iter().any(|(name, _)| self.shard_index(name) < Some(shard.index)) {
                        return false;
                    }
                }
            }
            sleep(LIST_INTERVAL).await;
        }
    }

    /// Renews the Lease, and with it the term, for as long as that works. Returns why it no longer does.
    ///
    /// A renewal lands only if nobody else has held the Lease meanwhile, so it is safe to resume on.
    pub async fn hold(&self, held: &mut HeldLease, can_suspend: bool) -> String {
        let patience = if can_suspend { SUSPENSION_LIMIT } else { RENEW_DEADLINE };
        let (mut cause, mut is_suspended) = ("the API server did not answer in time".to_owned(), false);
        loop {
            let renew = async {
                sleep_until(held.renewed_at + RENEW_INTERVAL).await;
                (Instant::now(), self.rewrite(held, |lease| lease).await)
            };
            match timeout_at(held.renewed_at + patience, renew).await {
                Ok((renewed_at, Ok(lease))) => {
                    (held.renewed_at, held.lease) = (renewed_at, lease);
                    held.term.extend(renewed_at + RENEW_DEADLINE);
                    if std::mem::take(&mut is_suspended) {
                        tracing::info!("all work is resumed, as the Lease is renewed");
                    }
                }
                Ok((_, Err(error))) if error.is_conflict() || error.is_not_found() => return error.to_string(),
                // Even a refusal may pass: an API server that has just started knows no roles yet.
                Ok((_, Err(error))) => {
                    cause = error.to_string();
                    if held.term.left().is_zero() && !std::mem::replace(&mut is_suspended, true) {
                        tracing::warn!("all work is suspended until the Lease is renewed: {cause}");
                    }
                    sleep(RETRY_PAUSE).await;
                }
                Err(_) => return cause,
            }
        }
    }

    /// Lets a standby take over at once. Call it only when no run is left.
    pub async fn release(&self, held: HeldLease) {
        if let Err(error) = self.rewrite(&held, vacated).await {
            tracing::warn!("{error}");
        }
    }

    fn lease_name(&self, index: u16) -> String {
        if index == 0 { self.provider.clone() } else { format!("{}-{index}", self.provider) }
    }

    fn shard_index(&self, lease_name: &str) -> Option<u16> {
        match lease_name.strip_prefix(&self.provider)? {
            "" => Some(0),
            suffix => suffix.strip_prefix('-')?.parse().ok(),
        }
    }

    async fn rewrite(&self, held: &HeldLease, change: fn(Lease) -> Lease) -> Result<Lease, ApiError> {
        match self.write(change(held.lease.clone())).await {
            // The conflict may be with our own last renewal, whose answer was lost.
            Err(conflict) if conflict.is_conflict() => {
                let name = held.lease.metadata.name.as_deref().unwrap_or_default();
                let live = api::request_within(
                    REQUEST_TIMEOUT,
                    format!("read Lease {}/{name}", self.namespace),
                    self.api.get(name),
                )
                .await?;
                if holder(&live) == Some(&self.identity) { self.write(change(live)).await } else { Err(conflict) }
            }
            written => written,
        }
    }

    /// Returns when the request was sent: what it shows was unchanged at least until then.
    async fn list(&self, observed: &mut ObservedLeases) -> Result<Instant, ApiError> {
        let (asked_at, action) = (Instant::now(), format!("list the Leases in namespace {}", self.namespace));
        let listed = api::request_within(REQUEST_TIMEOUT, action, self.api.list(&ListParams::default())).await;
        let mut leases = listed.inspect_err(|_| observed.note_failure(Instant::now()))?.items;
        leases.retain(|lease| lease.metadata.name.as_deref().and_then(|name| self.shard_index(name)).is_some());
        self.contact.note();
        observed.update(leases, Instant::now());
        Ok(asked_at)
    }

    async fn write(&self, mut lease: Lease) -> Result<Lease, ApiError> {
        lease.spec.get_or_insert_default().renew_time = Some(timestamp());
        lease.annotations_mut().extend(self.annotations.lock().unwrap_or_else(PoisonError::into_inner).clone());
        let (name, params) = (lease.metadata.name.as_deref().unwrap_or_default(), PostParams::default());
        let action = format!("write Lease {}/{name}", self.namespace);
        let written = match lease.metadata.resource_version {
            Some(_) => api::request_within(REQUEST_TIMEOUT, action, self.api.replace(name, &params, &lease)).await?,
            None => api::request_within(REQUEST_TIMEOUT, action, self.api.create(&params, &lease)).await?,
        };
        self.contact.note();
        Ok(written)
    }
}

pub(crate) fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

fn shard_count(lease: &Lease) -> Option<u16> {
    lease.metadata.annotations.as_ref()?.get(SHARDS)?.parse().ok()
}

fn vacated(mut lease: Lease) -> Lease {
    lease.spec.get_or_insert_default().holder_identity = None;
    lease
}

fn timestamp() -> MicroTime {
    MicroTime(k8s_openapi::jiff::Timestamp::now())
}
