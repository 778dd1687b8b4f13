//! Whether provider-ansible is at work, judged by whether its Leases change and by our own clock alone. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use tokio::time::Instant;

use crate::k8s::lease::holder;
use crate::text;

const SHARD_LEASE: &str = "provider-ansible-lease-";
const LEADER_LEASE: &str = "crossplane-leader-election-provider-ansible";
/// That of a shard's Lease. The leader's is shorter.
const LONGEST_DURATION: Duration = Duration::from_secs(30);
/// provider-ansible deletes its Lease first, and then gives its runs this long to end.
const WIND_UP: Duration = Duration::from_secs(10);

/// What tells one renewal of one of provider-ansible's Leases from every other. A Lease that is not held has none.
pub(super) fn renewal(lease: &Lease) -> Option<String> {
    let name = lease.name_any();
    let is_shard = name.strip_prefix(SHARD_LEASE).is_some_and(|index| index.parse::<u32>().is_ok());
    holder(lease).filter(|_| is_shard || name == LEADER_LEASE)?;
    let spec = lease.spec.as_ref()?;
    Some(text::digest(&(lease.namespace(), name, &spec.holder_identity, &spec.renew_time)))
}

struct ObservedLease {
    /// There is none once the Lease is released.
    renewal: Option<String>,
    was_renewed: bool,
    /// Until when its holder may be at work, unless it is known not to be.
    until: Option<Instant>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Activity {
    Gone,
    /// This Lease is held, and has not changed so far.
    Unsure(String),
    AtWork(String),
}

pub(super) struct ObservedLeases {
    /// By "namespace/name".
    leases: BTreeMap<String, ObservedLease>,
    /// Renewals that were waited out before.
    stale: BTreeSet<String>,
}

impl ObservedLeases {
    pub fn new(stale: BTreeSet<String>) -> Self {
        Self { leases: BTreeMap::new(), stale }
    }

    pub fn update(&mut self, leases: &[Lease], now: Instant) {
        let mut before = std::mem::take(&mut self.leases);
        for (lease, renewal) in leases.iter().filter_map(|lease| Some((lease, renewal(lease)?))) {
            let name = format!("{}/{}", lease.namespace().unwrap_or_default(), lease.name_any());
            let seen = match before.remove(&name) {
                Some(old) if old.renewal.as_ref() == Some(&renewal) => old,
                old => ObservedLease {
                    was_renewed: old.is_some(),
                    until: (!self.stale.contains(&renewal)).then(|| now + duration(lease)),
                    renewal: Some(renewal),
                },
            };
            self.leases.insert(name, seen);
        }
        for (name, old) in before {
            let until = old.until.map(|until| until.min(now + WIND_UP));
            self.leases.insert(name, ObservedLease { renewal: None, until, ..old });
        }
    }

    /// `asked_at` is when the last update was asked for: what it shows was unchanged at least until then.
    pub fn activity(&self, asked_at: Instant) -> Activity {
        let open = self.leases.iter().filter(|(_, seen)| seen.until.is_some_and(|until| asked_at < until));
        match open.min_by_key(|(_, seen)| !seen.was_renewed) {
            None => Activity::Gone,
            Some((name, seen)) if seen.was_renewed => Activity::AtWork(name.clone()),
            Some((name, _)) => Activity::Unsure(name.clone()),
        }
    }

    /// The last renewal of each Lease that is still held.
    pub fn renewals(self) -> BTreeSet<String> {
        self.leases.into_values().filter_map(|seen| seen.renewal).collect()
    }
}

fn duration(lease: &Lease) -> Duration {
    let seconds = lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
    seconds.map_or(LONGEST_DURATION, Duration::from_secs).min(LONGEST_DURATION)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NAME: &str = "provider-ansible-lease-3";

    fn lease(name: &str, holder: &str, year: u32) -> Lease {
        let renewed = format!("{year}-01-01T00:00:00.000000Z");
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 30, "renewTime": renewed});
        serde_json::from_value(json!({"metadata": {"namespace": "a", "name": name}, "spec": spec})).unwrap()
    }

    /// The activity at each second, at which the Lease was last renewed in some year, or is gone.
    fn activities<const N: usize>(observed: &mut ObservedLeases, history: [(u64, Option<u32>); N]) -> [Activity; N] {
        let start = Instant::now();
        history.map(|(second, year)| {
            let now = start + Duration::from_secs(second);
            observed.update(year.map(|year| lease(NAME, "old", year)).as_slice(), now);
            observed.activity(now)
        })
    }

    #[test]
    fn a_lease_counts_until_it_was_seen_unchanged_for_its_duration_whatever_time_it_tells() {
        let (unsure, at_work) = (|| Activity::Unsure(format!("a/{NAME}")), || Activity::AtWork(format!("a/{NAME}")));
        let history = [(0, Some(1999)), (29, Some(1999)), (30, Some(2999)), (59, Some(2999)), (60, Some(2999))];
        let mut observed = ObservedLeases::new(BTreeSet::new());
        assert_eq!(activities(&mut observed, history), [unsure(), unsure(), at_work(), at_work(), Activity::Gone]);

        let mut next_start = ObservedLeases::new(observed.renewals());
        assert_eq!(activities(&mut next_start, [(0, Some(2999)), (1, Some(3000))]), [Activity::Gone, at_work()]);
    }

    #[test]
    fn the_runs_of_a_holder_that_deletes_its_lease_get_time_to_end() {
        let history = [(0, Some(2000)), (1, None), (10, None), (11, None)];
        let activities = activities(&mut ObservedLeases::new(BTreeSet::new()), history);
        assert_eq!(activities.map(|activity| activity == Activity::Gone), [false, false, false, true]);
    }

    #[test]
    fn only_a_held_lease_of_provider_ansible_counts() {
        for (name, holder, counts) in [
            (NAME, "old", true),
            (LEADER_LEASE, "old", true),
            (LEADER_LEASE, "", false),
            ("provider-ansible-lease-of-mine", "old", false),
            ("crossplane-leader-election-core", "old", false),
        ] {
            assert_eq!(renewal(&lease(name, holder, 2000)).is_some(), counts, "{name}");
        }
    }
}
