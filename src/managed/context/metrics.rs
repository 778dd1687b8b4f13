//! Crossplane's metrics of managed resources, and ours of deletions and failing applies. No label names an object.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use finale_apis::{Condition, ConditionReason, Phase, names};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::k8s::{Key, Kind};
use crate::managed::resource::Object;
use crate::text::utc;

pub(crate) type Labels = Vec<(&'static str, String)>;
pub(crate) type Histograms = Family<Labels, Histogram, fn() -> Histogram>;
type GaugeFamily = Family<Labels, Gauge>;

/// Crossplane's buckets for things that take from a second to an hour.
pub(crate) fn slow_histograms() -> Histograms {
    Family::new_with_constructor(|| Histogram::new([1., 5., 10., 15., 30., 60., 120., 300., 600., 1800., 3600.]))
}

fn quick_histograms() -> Histograms {
    Family::new_with_constructor(|| Histogram::new(exponential_buckets(1e-8, 10., 10)))
}

#[derive(Clone)]
pub(crate) struct Metrics {
    exists: GaugeFamily,
    ready: GaugeFamily,
    synced: GaugeFamily,
    deleting: GaugeFamily,
    blocked: GaugeFamily,
    oldest_deletion: GaugeFamily,
    failing: GaugeFamily,
    oldest_failure: GaugeFamily,
    given_up: GaugeFamily,
    unchecked: GaugeFamily,
    to_reconcile: Histograms,
    to_readiness: Histograms,
    to_deletion: Histograms,
    drift: Histograms,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let mut gauges = |name, help| {
            let family = GaugeFamily::default();
            registry.register(name, help, family.clone());
            family
        };
        let metrics = Self {
            exists: gauges("crossplane_managed_resource_exists", "Managed objects"),
            ready: gauges("crossplane_managed_resource_ready", "Managed objects that are Ready"),
            synced: gauges("crossplane_managed_resource_synced", "Managed objects that are Synced"),
            deleting: gauges("finale_deletions", "Objects that are being deleted, by phase"),
            blocked: gauges("finale_deletions_blocked", "Objects whose deletion is blocked, by reason"),
            oldest_deletion: gauges("finale_oldest_deletion_age_seconds", "How long the oldest deletion has lasted"),
            failing: gauges("finale_applies_failing", "Objects whose last apply failed, or could not begin"),
            oldest_failure: gauges("finale_oldest_apply_failure_age_seconds", "How long one of those has kept failing"),
            given_up: gauges("finale_applies_given_up", "Objects whose apply has used up its retries"),
            unchecked: gauges("finale_objects_unchecked", "Objects whose first look by this process has not ended"),
            to_reconcile: quick_histograms(),
            to_readiness: slow_histograms(),
            to_deletion: slow_histograms(),
            drift: quick_histograms(),
        };
        for (name, help, family) in [
            ("first_time_to_reconcile", "From creation to the first status", &metrics.to_reconcile),
            ("first_time_to_readiness", "From creation to being Ready for the first time", &metrics.to_readiness),
            ("deletion", "From the request to delete to the release", &metrics.to_deletion),
            ("drift", "From last being in sync to an update", &metrics.drift),
        ] {
            registry.register(format!("crossplane_managed_resource_{name}_seconds"), help, family.clone());
        }
        metrics
    }

    pub(crate) fn observe_drift(&self, key: &Key, since_in_sync: std::time::Duration) {
        self.drift.get_or_create(&labels(&key.api_version, &key.kind)).observe(since_in_sync.as_secs_f64());
    }

    fn gauges(&self) -> [&GaugeFamily; 10] {
        let Self { exists, ready, synced, deleting, blocked, oldest_deletion, .. } = self;
        let Self { failing, oldest_failure, given_up, unchecked, .. } = self;
        [exists, ready, synced, deleting, blocked, oldest_deletion, failing, oldest_failure, given_up, unchecked]
    }
}

fn labels(api_version: &str, kind: &str) -> Labels {
    vec![("gvk", format!("{api_version}, Kind={kind}"))]
}

/// Counts an object in `finale_objects_unchecked` until it is dropped.
pub(crate) struct Unchecked(Gauge);

impl Drop for Unchecked {
    fn drop(&mut self) {
        self.0.dec();
    }
}

/// How an apply has gone wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Failure {
    Since(DateTime<Utc>),
    GaveUp,
}

impl Failure {
    /// An object that is paused or cancelled, or waits for an approval or a reference, has none.
    fn of(object: &Object, before: Option<Self>) -> Option<Self> {
        let is = |r#type, reason| has_reason(object, r#type, reason);
        let synced = object.status.condition(names::SYNCED).filter(|it| !it.holds() && !object.is_terminating())?;
        let is_waiting = is(names::RECONCILING, ConditionReason::WaitingForTarget);
        if is(names::STALLED, ConditionReason::GaveUp) && !synced.is_for(ConditionReason::ReconcilePaused) {
            return Some(Self::GaveUp);
        }
        if !synced.is_for(ConditionReason::ReconcileError)
            || is(names::STALLED, ConditionReason::Cancelled)
            || is_waiting
        {
            return None;
        }
        // The condition's own time starts afresh with each new message.
        before.filter(|before| *before != Self::GaveUp).or(Some(Self::Since(synced.last_transition_time)))
    }
}

fn has_reason(object: &Object, r#type: &str, reason: ConditionReason) -> bool {
    object.status.condition(r#type).is_some_and(|condition| condition.is_for(reason))
}

/// What is counted of one object.
struct Summary {
    is_ready: bool,
    is_synced: bool,
    has_status: bool,
    has_been_ready: bool,
    failure: Option<Failure>,
    /// Its failure does not count meanwhile, but keeps its age.
    waits_for_a_permit: bool,
    /// Since when, in which phase, and blocked by what.
    deletion: Option<(DateTime<Utc>, Phase, Option<String>)>,
}

/// The objects of one kind that this process works on. Its gauges go when it is dropped, so that a standby has none
/// and a sum over pods is right.
pub(crate) struct Gauges {
    metrics: Metrics,
    labels: Labels,
    /// By UID.
    objects: HashMap<String, Summary>,
    /// The label sets of `blocked` that have been set, which must go back to 0.
    reasons: HashSet<String>,
}

impl Gauges {
    pub fn new(metrics: &Metrics, kind: &Kind) -> Self {
        let labels = labels(&kind.resource.api_version, &kind.resource.kind);
        Self { metrics: metrics.clone(), labels, objects: HashMap::new(), reasons: HashSet::new() }
    }

    pub fn unchecked(&self) -> Unchecked {
        let gauge = self.metrics.unchecked.get_or_create(&self.labels).clone();
        gauge.inc();
        Unchecked(gauge)
    }

    pub fn update(&mut self, object: &Object) {
        let holds = |r#type| object.status.condition(r#type).is_some_and(Condition::holds);
        let before = self.objects.get(object.uid());
        let saved = object.status.deletion.clone().unwrap_or_default();
        let requested = object.metadata.deletion_timestamp.as_ref().filter(|_| object.has_our_finalizer());
        let summary = Summary {
            is_ready: holds(names::READY),
            is_synced: holds(names::SYNCED),
            has_status: !object.status.conditions.is_empty(),
            has_been_ready: holds(names::READY)
                || before.map_or(object.status.observed_generation > Some(0), |before| before.has_been_ready),
            failure: Failure::of(object, before.and_then(|before| before.failure)),
            waits_for_a_permit: has_reason(object, names::RECONCILING, ConditionReason::WaitingForPermit),
            deletion: requested
                .map(|time| (utc(time), saved.phase, saved.blocked_by.map(|blocker| blocker.reason.to_string()))),
        };
        if let (Some(before), Some(created)) = (before, &object.metadata.creation_timestamp) {
            if summary.has_status && !before.has_status {
                self.metrics.to_reconcile.get_or_create(&self.labels).observe(age(utc(created)));
            }
            if summary.has_been_ready && !before.has_been_ready {
                self.metrics.to_readiness.get_or_create(&self.labels).observe(age(utc(created)));
            }
        }
        if summary.deletion.is_none() {
            self.remove(object.uid());
        }
        self.objects.insert(object.uid().into(), summary);
    }

    pub fn remove(&mut self, uid: &str) {
        if let Some((requested, ..)) = self.objects.remove(uid).and_then(|summary| summary.deletion) {
            self.metrics.to_deletion.get_or_create(&self.labels).observe(age(requested));
        }
    }

    pub fn remove_unlisted(&mut self, listed: &HashSet<String>) {
        self.objects.retain(|uid, _| listed.contains(uid));
    }

    pub fn publish(&mut self) {
        let deletions = || self.objects.values().filter_map(|summary| summary.deletion.as_ref());
        self.reasons.extend(deletions().filter_map(|(.., reason)| reason.clone()));
        let set = |gauges: &GaugeFamily, label: Option<(&'static str, String)>, count: usize| {
            let labels = self.labels.iter().cloned().chain(label).collect();
            gauges.get_or_create(&labels).set(count.try_into().unwrap_or(i64::MAX));
        };
        let Metrics { exists, ready, synced, deleting, blocked, oldest_deletion, .. } = &self.metrics;
        set(exists, None, self.objects.len());
        set(ready, None, self.objects.values().filter(|summary| summary.is_ready).count());
        set(synced, None, self.objects.values().filter(|summary| summary.is_synced).count());
        for phase in [Phase::Waiting, Phase::Deleting, Phase::Verifying, Phase::Confirmed] {
            set(deleting, Some(("phase", phase.to_string())), deletions().filter(|(_, of, _)| *of == phase).count());
        }
        for reason in &self.reasons {
            let count = deletions().filter(|(.., of)| of.as_ref() == Some(reason)).count();
            set(blocked, Some(("reason", reason.clone())), count);
        }
        set(oldest_deletion, None, deletions().map(|(since, ..)| age(*since) as usize).max().unwrap_or(0));

        let failures = || self.objects.values().filter_map(|it| it.failure.filter(|_| !it.waits_for_a_permit));
        let ages = || failures().filter_map(|it| if let Failure::Since(since) = it { Some(age(since)) } else { None });
        set(&self.metrics.failing, None, ages().count());
        set(&self.metrics.oldest_failure, None, ages().fold(0., f64::max) as usize);
        set(&self.metrics.given_up, None, failures().filter(|it| *it == Failure::GaveUp).count());
    }
}

impl Drop for Gauges {
    fn drop(&mut self) {
        self.metrics.gauges().into_iter().for_each(GaugeFamily::clear);
    }
}

fn age(since: DateTime<Utc>) -> f64 {
    (Utc::now() - since).as_seconds_f64().max(0.)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::managed::resource::object::tests::object;

    fn reporting(synced: &str, progress: (&str, &str)) -> Object {
        let synced = Condition::new(names::SYNCED, synced == "ReconcileSuccess", synced);
        let conditions = [synced, Condition::new(progress.0, true, progress.1)];
        object(json!({"metadata": {}, "status": {"conditions": conditions}}))
    }

    fn failure(synced: &str, progress: (&str, &str), before: Option<Failure>) -> Option<Failure> {
        Failure::of(&reporting(synced, progress), before)
    }

    #[test]
    fn a_failure_is_not_counted_while_its_retry_waits_for_a_permit() {
        let kind = Kind::of::<finale_apis::dependents::DependentSet>();
        let mut gauges = Gauges::new(&Metrics::new(&mut Registry::default()), &kind);
        for (reason, counts) in [("Retrying", true), ("WaitingForPermit", false), ("Retrying", true)] {
            gauges.update(&reporting("ReconcileError", (names::RECONCILING, reason)));
            gauges.publish();
            for gauge in [&gauges.metrics.failing, &gauges.metrics.oldest_failure] {
                assert_eq!(gauge.get_or_create(&gauges.labels).get() > 0, counts, "{reason}");
            }
        }
    }

    #[test]
    fn only_an_apply_that_has_failed_counts_and_not_one_that_waits() {
        let failing = Some(Failure::Since(DateTime::default()));
        for (synced, progress, expected) in [
            ("ReconcileError", (names::RECONCILING, "Retrying"), failing),
            ("ReconcileError", (names::RECONCILING, "Applying"), failing),
            ("ReconcileError", (names::STALLED, "InvalidSpec"), failing),
            ("ReconcileError", (names::STALLED, "GaveUp"), Some(Failure::GaveUp)),
            ("ReconcileError", (names::STALLED, "Cancelled"), None),
            ("ReconcileError", (names::RECONCILING, "WaitingForTarget"), None),
            ("AwaitingApproval", (names::RECONCILING, "Applying"), None),
            ("ReconcilePaused", (names::STALLED, "GaveUp"), None),
            ("ReconcileSuccess", (names::RECONCILING, "Applying"), None),
        ] {
            assert_eq!(failure(synced, progress, None), expected, "{synced}, {progress:?}");
        }
    }

    #[test]
    fn a_failure_is_as_old_as_the_first_in_a_row() {
        let (first, retrying) = (Some(Failure::Since(Utc::now())), (names::RECONCILING, "Retrying"));
        assert_eq!(failure("ReconcileError", retrying, first), first);
        assert_eq!(failure("ReconcileSuccess", retrying, first), None);
        assert_ne!(failure("ReconcileError", retrying, Some(Failure::GaveUp)), Some(Failure::GaveUp));
    }
}
