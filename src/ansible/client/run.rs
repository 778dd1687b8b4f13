//! Makes a run, and shows how it has ended.

use finale_apis::EventReason;
use finale_apis::ansible::{LastRun, RunKind};
use serde_json::json;
use tokio::time::Instant;
use tracing::Instrument;

use super::Client;
use super::checkpoints::Checkpoints;
use super::follower::{Followed, Follower};
use super::history::LAST_RUN;
use super::progress::Progress;
use crate::ansible::collector::Collector;
use crate::ansible::executor::{Execution, Executor, Printed};
use crate::ansible::inputs::Inputs;
use crate::ansible::logbook::Log;
use crate::ansible::prepare::Prepared;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::{Flag, Run};
use crate::ansible::state::Begun;
use crate::error::Error;
use crate::managed::Journal;
use crate::text;

impl Client {
    pub(super) async fn prepare_and_run(
        &mut self,
        purpose: Purpose,
        inputs: &Inputs,
        journal: &mut Journal,
    ) -> Result<Run, Error> {
        let prepared = self.preparer(inputs).prepare(purpose, journal).await?;
        self.make_room(&prepared, inputs, journal).await?;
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
        let collector = Collector::new(prepared.secrets, prepared.remembered, prepared.run.place.rules.is_some());
        let executor: &dyn Executor = match &self.pod {
            Some(pod) => {
                self.shared.metrics.count_start("job");
                pod
            }
            None => &self.shared.local,
        };
        let deadline = journal.deadline();
        let start = executor.start(&prepared.run, &deadline.term).instrument(span(purpose));
        let execution = tokio::select! {
            started = start => started.map_err(|error| error.to_string()),
            // A pod may have been told by now.
            cause = deadline.reached(), if self.pod.is_none() => Err(format!("the run did not start: {cause}")),
        };
        drop(prepared.run);
        self.follow(purpose, execution, collector, begun, journal).await
    }

    /// A run that may still be at work in its Job is left to the next reconcile, and then this never returns.
    pub(super) async fn follow(
        &mut self,
        purpose: Purpose,
        execution: Result<Box<dyn Execution>, String>,
        collector: Collector,
        begun: Option<&Begun>,
        journal: &mut Journal,
    ) -> Run {
        let (kind, started, mut status) = (purpose.kind(), Instant::now(), LastRun::default());
        let (number, started_at) =
            self.state.steering.under_way().map(|entry| (entry.number, entry.started_at)).unzip();
        (status.number, status.kind, status.started_at) = (number, kind, started_at.unwrap_or_else(text::now));
        let checkpoints = begun.map(|begun| Checkpoints::new(&self.state, begun));
        let progress = Progress::new(&mut status, &self.state.steering.history, &mut self.logbook);
        let follower = Follower {
            collector,
            checkpoints,
            progress: (!purpose.is_routine()).then_some(progress),
            cancellable: number.filter(|_| !purpose.is_deletion()),
            acts: matches!(kind, RunKind::Apply | RunKind::Teardown | RunKind::Undo),
            is_in_a_job: self.pod.is_some() || self.state.in_job.is_some(),
        };
        let (run, output) = match execution {
            Ok(execution) => match Box::pin(follower.follow(execution, journal)).instrument(span(purpose)).await {
                Followed::ToItsEnd(run, output) => (*run, Some(output)),
                Followed::Partly(run) => {
                    self.pod = None;
                    (*run, None)
                }
            },
            Err(problem) => (Run { error: Some(problem), ..Run::default() }, None),
        };
        self.state.in_job = None;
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
                "a run that is confined, or in a Job, leaves nothing at work in its pod, so these were ended with the {kind}: {}. \
                 Have the playbook wait for them, or run them on a host",
                run.ended_processes
            );
            journal.warn(EventReason::ProcessesEnded, &message).await;
        }
        run
    }
}

fn span(purpose: Purpose) -> tracing::Span {
    tracing::info_span!("run", kind = %purpose.kind())
}

/// Whether a run that every poll makes is worth a write of the status.
fn is_news(before: &LastRun, now: &LastRun) -> bool {
    let is_quiet = |run: &LastRun| run.finished_at.is_some() && run.failures.is_empty();
    let is_same = (before.kind, &before.counts, &before.failures) == (now.kind, &now.counts, &now.failures);
    !(is_same || (is_quiet(before) && is_quiet(now) && now.counts.changed == 0))
}
