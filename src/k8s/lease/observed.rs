//! Which Leases are alive, judged by whether they change and by this process's own clock alone. No I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use tokio::time::Instant;

use super::{DURATION, holder, shard_count};

/// What a holder gets after an outage. Its request may have to time out first, and then meet its own late write.
const TIME_TO_RETURN: Duration = Duration::from_secs(10);

/// A shorter one cannot have cost a living holder its Lease.
const SHORTEST_OUTAGE: Duration = Duration::from_secs(5);

struct Sighting {
    /// As it was last seen. It stays when the Lease is deleted, since that does not tell its holder at once.
    lease: Lease,
    is_deleted: bool,
    changed_at: Instant,
}

#[derive(Default)]
pub(super) struct ObservedLeases {
    /// By name.
    sightings: BTreeMap<String, Sighting>,
    /// When the first of the lists failed that have failed in a row.
    failing_since: Option<Instant>,
    /// No Lease is taken from its holder before this.
    spared_until: Option<Instant>,
}

impl ObservedLeases {
    pub fn note_failure(&mut self, now: Instant) {
        self.failing_since.get_or_insert(now);
    }

    /// What has failed for us has most likely kept the holders from renewing too.
    pub fn give_holders_time(&mut self, now: Instant) {
        self.spared_until = Some(now + TIME_TO_RETURN);
    }

    pub fn update(&mut self, leases: Vec<Lease>, now: Instant) {
        if self.failing_since.take().is_some_and(|since| now >= since + SHORTEST_OUTAGE) {
            self.give_holders_time(now);
        }
        let mut before = std::mem::take(&mut self.sightings);
        for lease in leases {
            let name = lease.metadata.name.clone().unwrap_or_default();
            let same = before
                .remove(&name)
                .filter(|old| old.lease.metadata.resource_version == lease.metadata.resource_version);
            self.sightings.insert(name, same.unwrap_or(Sighting { lease, is_deleted: false, changed_at: now }));
        }
        for (name, old) in before {
            let changed_at = if old.is_deleted { old.changed_at } else { now };
            self.sightings.insert(name, Sighting { is_deleted: true, changed_at, ..old });
        }
    }

    /// The Lease of a name as the API server has it.
    pub fn lease(&self, name: &str) -> Option<&Lease> {
        self.sightings.get(name).filter(|sighting| !sighting.is_deleted).map(|sighting| &sighting.lease)
    }

    /// Whether a process other than `identity` may be working under the Lease of a name.
    pub fn is_taken(&self, name: &str, identity: &str, now: Instant) -> bool {
        self.sightings.get(name).is_some_and(|sighting| {
            let is_fresh = now < sighting.changed_at + DURATION || Some(now) < self.spared_until;
            holder(&sighting.lease).is_some_and(|holder| holder != identity) && is_fresh
        })
    }

    /// The Leases that are held for another number of shards, each with whether its holder may still be working.
    pub fn rivals<'a>(&'a self, count: u16, identity: &'a str, now: Instant) -> impl Iterator<Item = (&'a str, bool)> {
        let is_rival = move |lease| holder(lease).is_some() && shard_count(lease) != Some(count);
        let rivals = self.sightings.iter().filter(move |(_, sighting)| is_rival(&sighting.lease));
        rivals.map(move |(name, _)| (name.as_str(), self.is_taken(name, identity, now)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lease(version: &str, holder: Option<&str>, shards: &str) -> Lease {
        let metadata = json!({"name": "a", "resourceVersion": version, "annotations": {super::super::SHARDS: shards}});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"holderIdentity": holder}})).unwrap()
    }

    #[test]
    fn a_lease_is_free_once_released_or_seen_unchanged_for_its_duration() {
        let (mut observed, start) = (ObservedLeases::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        for (seconds, version, holder, is_taken) in [
            (0, "1", Some("other"), true),
            (14, "2", Some("other"), true),
            (28, "2", Some("other"), true),
            (29, "2", Some("other"), false),
            (30, "3", None, false),
            (31, "4", Some("me"), false),
        ] {
            observed.update(vec![lease(version, holder, "1")], at(seconds));
            assert_eq!(observed.is_taken("a", "me", at(seconds)), is_taken, "at {seconds} s");
        }
    }

    #[test]
    fn after_an_outage_a_holder_has_time_to_return() {
        let (mut observed, start) = (ObservedLeases::default(), Instant::now());
        observed.update(vec![lease("1", Some("other"), "1")], start);
        observed.note_failure(start + DURATION);
        observed.update(vec![lease("1", Some("other"), "1")], start + DURATION + Duration::from_secs(1));
        assert!(!observed.is_taken("a", "me", start + DURATION + Duration::from_secs(1)), "one failure is no outage");

        observed.note_failure(start + 2 * DURATION);
        let back = start + 4 * DURATION;
        observed.update(vec![lease("1", Some("other"), "1")], back);
        assert_eq!([back, back + TIME_TO_RETURN].map(|now| observed.is_taken("a", "me", now)), [true, false]);
    }

    #[test]
    fn a_lease_that_is_deleted_under_its_holder_stays_taken_for_its_duration() {
        let (mut observed, start) = (ObservedLeases::default(), Instant::now());
        observed.update(vec![lease("1", Some("other"), "1")], start);
        observed.update(vec![], start + DURATION);
        observed.update(vec![], start + DURATION + DURATION / 2);
        assert!(observed.is_taken("a", "me", start + DURATION + DURATION / 2));
        assert!(!observed.is_taken("a", "me", start + DURATION * 2));
    }

    #[test]
    fn only_a_lease_held_for_another_number_of_shards_is_a_rival() {
        let now = Instant::now();
        for (holder, shards, rivals) in [(Some("other"), "3", 1), (Some("other"), "2", 0), (None, "3", 0)] {
            let mut observed = ObservedLeases::default();
            observed.update(vec![lease("1", holder, shards)], now);
            assert_eq!(observed.rivals(2, "me", now).count(), rivals);
        }
    }

    #[test]
    fn a_lease_of_version_1_is_respected_and_tells_its_number_of_shards() {
        let (mut observed, now) = (ObservedLeases::default(), Instant::now());
        observed.update(vec![serde_json::from_value(crate::testing::fixture("v1/captured/lease")).unwrap()], now);
        assert!(observed.is_taken("finale", "me", now + Duration::from_secs(14)));
        assert_eq!([1, 2].map(|shards| observed.rivals(shards, "me", now).count()), [0, 1]);
    }
}
