//! Whether this process is fit for work, and whether it has any.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// Holders and standbys alike ask the API server about Leases every second or two.
const SILENCE_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Default)]
pub(super) struct Health {
    last_contact: Arc<Mutex<Option<Instant>>>,
    pub shards: Gauge,
    pub shards_held: Gauge,
}

impl Health {
    pub fn new(registry: &mut Registry) -> Self {
        let health = Self::default();
        registry.register("finale_shards", "How many shards the objects are dealt into", health.shards.clone());
        registry.register("finale_shards_held", "1 while this process works on a shard", health.shards_held.clone());
        health
    }

    pub fn note_contact(&self) {
        *self.last_contact.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    /// A standby is ready too. Otherwise a rolling update would wait for a Lease that the old pod never gives up.
    pub fn is_ready(&self) -> bool {
        self.last_contact.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|at| at.elapsed() < SILENCE_LIMIT)
    }
}
