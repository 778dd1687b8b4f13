//! Follows a run to its end: collects its events, shows its progress, and keeps its output.

use std::time::Duration;

use finale_apis::EventReason;
use finale_apis::ansible::LastRun;
use serde_json::json;
use tokio::time::{Instant, MissedTickBehavior};
use tracing::Instrument;

use super::Client;
use super::checkpoints::Checkpoints;
use crate::ansible::collector::Collector;
use crate::ansible::executor::{Execution, Executor, PreparedRun};
use crate::ansible::inputs::Inputs;
use crate::ansible::prepare::Prepared;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::{Flag, Run};
use crate::ansible::state::Begun;
use crate::error::Error;
use crate::managed::Journal;
use crate::text;

/// How often the current task is looked at. The pause after each write of it grows, so that a long run writes little.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LAST_RUN: &str = "lastRun";

impl Client {
    pub(super) async fn prepare_and_run(
        &self,
        purpose: Purpose,
        inputs: &Inputs,
        journal: &mut Journal,
    ) -> Result<Run, Error> {
        let prepared = self.preparer(inputs).prepare(purpose, journal).await?;
        Ok(self.run(purpose, prepared, None, journal).await)
    }

    /// Runs to the end or to the deadline. Either way no process is left, and what the tasks did is returned.
    pub(super) async fn run(
        &self,
        purpose: Purpose,
        prepared: Prepared,
        begun: Option<&Begun>,
        journal: &mut Journal,
    ) -> Run {
        let (kind, started, mut status) = (purpose.kind(), Instant::now(), LastRun::default());
        (status.kind, status.started_at) = (kind, text::now());
        let collector = Collector::new(prepared.secrets, self.state.secrets(), prepared.run.place.rules.is_some());
        let progress = (!purpose.is_routine()).then_some(&mut status);
        let checkpoints = begun.map(|begun| Checkpoints::new(&self.state, begun, self.content_digest()));
        let executed = execute(&self.shared.local, &prepared.run, collector, progress, checkpoints, journal);
        let (run, output) = executed.instrument(tracing::info_span!("run", %kind)).await;
        if let Some(output) = output {
            let name = format!("{}-{kind:?}", chrono::Utc::now().format("%Y%m%dT%H%M%S%.6fZ"));
            self.workdir().archive(name, output).await;
        }
        // A task in the background may still need them.
        if !run.results.iter().any(|result| result.task.is(Flag::Detached)) {
            self.workdir().remove_copies().await;
        }
        self.shared.metrics.observe(kind, &run, started.elapsed());

        (status.counts, status.failures) = (run.counts(), run.first_failures());
        (status.current_task, status.finished_at) = (None, Some(text::now()));
        let before = journal.status(LAST_RUN).and_then(|json| serde_json::from_value(json.clone()).ok());
        if !purpose.is_routine() || before.is_none_or(|before| is_news(&before, &status)) {
            journal.set_status(LAST_RUN, json!(status));
        }
        if !run.ended_processes.is_empty() {
            let message = format!(
                "a confined run leaves nothing at work in the provider's pod, so these were ended with the {kind}: {}. \
                 Have the playbook wait for them, or run them on a host",
                run.ended_processes
            );
            journal.warn(EventReason::ProcessesEnded, &message).await;
        }
        run
    }
}

/// Whether a run that every poll makes is worth a write of the status.
fn is_news(before: &LastRun, now: &LastRun) -> bool {
    let is_quiet = |run: &LastRun| run.finished_at.is_some() && run.failures.is_empty();
    let is_same = (before.kind, &before.counts, &before.failures) == (now.kind, &now.counts, &now.failures);
    !(is_same || (is_quiet(before) && is_quiet(now) && now.counts.changed == 0))
}

/// The run and, if it started, what Ansible printed. With `progress`, the status shows the current task meanwhile.
async fn execute(
    executor: &dyn Executor,
    prepared: &PreparedRun,
    mut collector: Collector,
    mut progress: Option<&mut LastRun>,
    mut checkpoints: Option<Checkpoints<'_>>,
    journal: &mut Journal,
) -> (Run, Option<String>) {
    let deadline = journal.deadline();
    let started = tokio::select! {
        started = executor.start(prepared, &deadline.term) => started.map_err(|error| error.to_string()),
        cause = deadline.reached() => Err(format!("the run did not start: {cause}")),
    };
    let mut execution = match started {
        Ok(execution) => execution,
        Err(problem) => return (Run { error: Some(problem), ..Run::default() }, None),
    };
    let mut ticks = tokio::time::interval_at(Instant::now() + PROGRESS_INTERVAL, PROGRESS_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut pause = PROGRESS_INTERVAL;
    let interruption = loop {
        let next_save = checkpoints.as_mut().and_then(|checkpoints| checkpoints.due_at(&collector.run));
        tokio::select! {
            goes_on = collect_one(execution.as_mut(), &mut collector) => match goes_on {
                Ok(true) => {}
                over => break over.err().map(|error| error.to_string()),
            },
            cause = deadline.reached() => break Some(cause),
            () = tokio::time::sleep_until(next_save.unwrap_or_else(Instant::now)), if next_save.is_some() => {
                if let Some(checkpoints) = &mut checkpoints {
                    checkpoints.save(&collector.run, journal).await;
                }
            },
            _ = ticks.tick() => {
                let Some(status) = progress.as_mut().filter(|it| it.current_task != collector.current_task) else { continue };
                (status.current_task, status.counts) = (collector.current_task.clone(), collector.run.counts());
                journal.set_status(LAST_RUN, json!(status));
                // Only a courtesy, so a slow API server must not keep the run from its deadline.
                drop(tokio::time::timeout(PROGRESS_INTERVAL, journal.save_status()).await);
                pause = LONGEST_PAUSE.min(pause * 2);
                ticks.reset_after(pause);
            },
        }
    };
    let (run, output) = collector.finish(interruption, &execution.finish().await);
    (run, Some(output))
}

/// Tells whether there was another event.
async fn collect_one(execution: &mut dyn Execution, collector: &mut Collector) -> Result<bool, Error> {
    Ok(execution.next_event().await?.map(|event| collector.absorb(event)).transpose()?.is_some())
}
