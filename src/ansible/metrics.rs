//! Metrics of runs.

use std::time::Duration;

use finale_apis::ansible::RunKind;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use super::run::Run;
use crate::managed::metrics::{Histograms, Labels, slow_histograms};

#[derive(Clone)]
pub(super) struct Metrics {
    starts: Family<Labels, Counter>,
    runs: Family<Labels, Counter>,
    durations: Histograms,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let metrics = Self { starts: Family::default(), runs: Family::default(), durations: slow_histograms() };
        registry.register("finale_runs", "Runs of Ansible, by kind and result", metrics.runs.clone());
        registry.register("finale_run_duration_seconds", "How long runs of Ansible took", metrics.durations.clone());
        registry.register(
            "finale_run_starts",
            "Runs of Ansible, by executor: warm, cold or job",
            metrics.starts.clone(),
        );
        metrics
    }

    pub fn count_start(&self, executor: &str) {
        self.starts.get_or_create(&vec![("executor", executor.into())]).inc();
    }

    pub fn observe(&self, kind: RunKind, run: &Run, duration: Duration) {
        let kind = ("kind", format!("{kind:?}"));
        let result = if run.failure().is_some() { "failure" } else { "success" };
        self.runs.get_or_create(&vec![kind.clone(), ("result", result.into())]).inc();
        self.durations.get_or_create(&vec![kind]).observe(duration.as_secs_f64());
    }
}
