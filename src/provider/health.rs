//! Whether this process is fit for work, and whether it has any.

use std::time::Duration;

use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::k8s::lease::Contact;

const SILENCE_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Default)]
pub(super) struct Health {
    pub contact: Contact,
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

    /// A standby is ready too. Otherwise a rolling update would wait for a Lease that the old pod never gives up.
    pub fn is_ready(&self) -> bool {
        self.contact.is_within(SILENCE_LIMIT)
    }
}
