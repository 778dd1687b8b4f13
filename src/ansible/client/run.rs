//! Follows a run to its end: collects its events, shows its progress, and keeps its output.

use std::time::Duration;

use finale_apis::EventReason;
use finale_apis::ansible::LastRun;
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout_at};
use tracing::Instrument;

use super::Client;
use super::checkpoints::Checkpoints;
use super::history::LAST_RUN;
use super::progress::{self, Progress};
use crate::ansible::collector::Collector;
use crate::ansible::executor::{Execution, Executor, PreparedRun, Printed, Stop};
use crate::ansible::inputs::Inputs;
use crate::ansible::logbook::Log;
use crate::ansible::prepare::Prepared;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::{Flag, Run};
use crate::ansible::state::Begun;
use crate::error::Error;
use crate::managed::Journal;
use crate::text;

const TIME_TO_CATCH_UP: Duration = Duration::from_millis(50);

impl Client {
    pub(super) async fn prepare_and_run(
        &mut self,
        purpose: Purpose,
        inputs: &Inputs,
        journal: &mut Journal,
    ) -> Result<Run, Error> {
        let prepared = self.preparer(inputs).prepare(purpose, journal).await?;
        Ok(self.run(purpose, prepared, None, journal).await)
    }

    /// Runs to the end or to the deadline. Either way no process is left, and what the tasks did is returned.
    pub(super) async fn run(
        &mut self,
        purpose: Purpose,
        prepared: Prepared,
        begun: Option<&Begun>,
        journal: &mut Journal,
    ) -> Run {
        let (kind, started, mut status) = (purpose.kind(), Instant::now(), LastRun::default());
        let number = self.state.steering.under_way().map(|entry| entry.number);
        (status.number, status.kind, status.started_at) = (number, kind, text::now());
        let collector = Collector::new(prepared.secrets, prepared.remembered, prepared.run.place.rules.is_some());
        let digest = self.content_digest();
        let checkpoints = begun.map(|begun| Checkpoints::new(&self.state, begun, digest));
        let progress = Progress::new(&mut status, &self.state.steering.history, &mut self.logbook);
        let (progress, cancellable) =
            ((!purpose.is_routine()).then_some(progress), number.filter(|_| !purpose.is_deletion()));
        let executed =
            execute(&self.shared.local, &prepared.run, collector, progress, checkpoints, cancellable, journal);
        let (run, output) = executed.instrument(tracing::info_span!("run", %kind)).await;
        if let Some(Printed { text, lines_before }) = output {
            let log = Log { text, lines_before };
            number.into_iter().for_each(|number| self.logbook.put_log(number, &log));
            let name = format!("{}-{kind:?}", chrono::Utc::now().format("%Y%m%dT%H%M%S%.6fZ"));
            self.workdir().archive(name, log.text).await;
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

/// The run and, if it started, what Ansible printed. A user can end one that has a `cancellable` number.
async fn execute(
    executor: &dyn Executor,
    prepared: &PreparedRun,
    mut collector: Collector,
    mut progress: Option<Progress<'_>>,
    mut checkpoints: Option<Checkpoints<'_>>,
    cancellable: Option<u32>,
    journal: &mut Journal,
) -> (Run, Option<Printed>) {
    let deadline = journal.deadline();
    let started = tokio::select! {
        started = executor.start(prepared, &deadline.term) => started.map_err(|error| error.to_string()),
        cause = deadline.reached() => Err(format!("the run did not start: {cause}")),
    };
    let mut execution = match started {
        Ok(execution) => execution,
        Err(problem) => return (Run { error: Some(problem), ..Run::default() }, None),
    };
    let is_awaited = progress.as_ref().is_some_and(Progress::is_awaited);
    let mut next_look = Instant::now() + if is_awaited { Duration::ZERO } else { progress::INTERVAL };
    // A check changes nothing, so it is as safe to end it anywhere.
    let (mut stop, may_stop) = (None, !prepared.request.check && !prepared.request.is_observation);
    let interruption = loop {
        let next_save = checkpoints.as_mut().and_then(|checkpoints| checkpoints.due_at(&collector.run));
        let is_cancellable = cancellable.is_some() && stop != Some(Stop::AfterTask);
        let goes_on = tokio::select! {
            goes_on = collect_one(execution.as_mut(), &mut collector) => goes_on,
            cause = deadline.reached() => break Some(cause),
            () = deadline.cancelled(cancellable.unwrap_or_default()), if is_cancellable => {
                execution.stop(*stop.insert(Stop::AfterTask));
                collector.stop_cause = "it was cancelled";
                continue;
            },
            () = deadline.is_near(), if may_stop && stop.is_none() => {
                execution.stop(*stop.insert(Stop::WhenSafe));
                collector.stop_cause = "the provider is shutting down";
                continue;
            },
            () = sleep_until(next_save.unwrap_or_else(Instant::now)), if next_save.is_some() => {
                if let Some(checkpoints) = &mut checkpoints {
                    checkpoints.save(&collector.run, journal).await;
                }
                continue;
            },
            () = sleep_until(next_look), if progress.is_some() => {
                let printed = execution.printed();
                let caught_up = catch_up(execution.as_mut(), &mut collector).await;
                if let (Ok(true), Some(progress)) = (&caught_up, &mut progress) {
                    progress.show(&collector, printed, journal).await;
                }
                next_look = Instant::now() + progress::INTERVAL;
                caught_up
            },
        };
        if !matches!(goes_on, Ok(true)) {
            break goes_on.err().map(|error| error.to_string());
        }
    };
    let (run, output) = collector.finish(interruption, &execution.finish().await);
    (run, Some(output))
}

/// Takes in the events that have been sent by now. Ansible tells of a secret before it prints it, but on another stream.
async fn catch_up(execution: &mut dyn Execution, collector: &mut Collector) -> Result<bool, Error> {
    let until = Instant::now() + TIME_TO_CATCH_UP;
    // An event that is ready is taken even after that time.
    while let Ok(goes_on) = timeout_at(until, collect_one(execution, collector)).await {
        if !goes_on? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Tells whether there was another event.
async fn collect_one(execution: &mut dyn Execution, collector: &mut Collector) -> Result<bool, Error> {
    Ok(execution.next_event().await?.map(|event| collector.absorb(event)).transpose()?.is_some())
}
