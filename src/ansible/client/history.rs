//! Gives each apply, teardown and undo its entry in the history, and its page in the logbook.

use finale_apis::ansible::{LastRun, RunCause, RunKind, RunResult};
use finale_apis::{EventReason, names};
use serde_json::{Value, json};

use super::Client;
use crate::ansible::inputs::Inputs;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::Run;
use crate::ansible::verdict;
use crate::error::Error;
use crate::managed::Journal;
use crate::text;

pub(super) const LAST_RUN: &str = "lastRun";

impl Client {
    /// The entry has to be saved before the run starts, so that a crash leaves a trace of it.
    pub(super) fn begin_run(&mut self, kind: RunKind, cause: RunCause, commit: Option<&str>) {
        self.state.steering.begin(kind, cause, commit, self.spec.object.annotation(names::CANCEL));
    }

    /// Begins and makes a teardown or an undo. One that could not be prepared is ended too.
    pub(super) async fn run_numbered(
        &mut self,
        purpose: Purpose,
        inputs: Result<Inputs, Error>,
        as_of: String,
        journal: &mut Journal,
    ) -> Result<Run, Error> {
        let cause = if purpose.is_deletion() { RunCause::Deletion } else { RunCause::Prune };
        let commit = inputs.as_ref().ok().and_then(|inputs| inputs.git.as_ref()).map(|pin| pin.commit.clone());
        let prepared = match inputs {
            Ok(inputs) => self.preparer(&inputs).prepare(purpose, journal).await.map(|prepared| (prepared, inputs)),
            Err(error) => Err(error),
        };
        if let Ok((prepared, inputs)) = &prepared {
            self.make_room(prepared, inputs, journal).await?;
        }
        self.begin_run(purpose.kind(), cause, commit.as_deref());
        let run = async {
            let (prepared, _) = prepared?;
            self.note_job(purpose, &prepared, as_of, None);
            self.state.save(journal).await.inspect_err(|_| self.state.in_job = None)?;
            Ok::<_, Error>(self.run(purpose, prepared, None, journal).await)
        };
        let run = run.await;
        if let Err(error) = &run {
            self.end_run(&Run::default(), Some(&error.to_string()), journal).await;
        }
        run
    }

    /// Ends the entry that is under way, if there is one.
    pub(super) async fn end_run(&mut self, run: &Run, failure: Option<&str>, journal: &mut Journal) -> RunResult {
        let Some(entry) = self.state.steering.under_way() else { return RunResult::Succeeded };
        let (deadline, number, kind) = (journal.deadline(), entry.number, entry.kind);
        let has_ended_early = run.is_cut_short || run.was_stopped;
        let result = match failure {
            None => RunResult::Succeeded,
            Some(_) if deadline.is_cancelled(number) && entry.cause != RunCause::Deletion => RunResult::Cancelled,
            Some(_) if run.is_lost || (deadline.is_called_off() && (has_ended_early || run.results.is_empty())) => {
                RunResult::Interrupted
            }
            Some(_) => RunResult::Failed,
        };
        (entry.result, entry.finished_at, entry.counts) = (result, Some(text::now()), run.counts());
        let Some(failure) = failure else { return result };
        self.logbook.add_to_log(number, failure);
        if has_ended_early || result == RunResult::Cancelled {
            let reason =
                if result == RunResult::Cancelled { EventReason::RunCancelled } else { EventReason::RunInterrupted };
            journal.warn(reason, &format!("run {number} ({kind}) did not finish: {failure}")).await;
        }
        result
    }

    /// Ends the entry of a run whose provider was killed or lost its Lease, or whose pod has gone for another `cause`.
    pub(super) async fn end_lost_run(&mut self, cause: Option<&str>, journal: &mut Journal) {
        if self.state.in_job.is_some() {
            return;
        }
        let Some(entry) = self.state.steering.under_way() else { return };
        let (number, kind) = (entry.number, entry.kind);
        let is_cancelled = entry.cause != RunCause::Deletion && journal.deadline().is_cancelled(number);
        entry.result = if is_cancelled { RunResult::Cancelled } else { RunResult::Interrupted };
        let last_run = journal.status(LAST_RUN).and_then(|json| serde_json::from_value::<LastRun>(json.clone()).ok());
        if let Some(mut last_run) = last_run.filter(|last_run| last_run.finished_at.is_none()) {
            (last_run.finished_at, last_run.current_task) = (Some(text::now()), None);
            journal.set_status(LAST_RUN, json!(last_run));
        }
        let cause = cause.unwrap_or("its provider stopped, or lost its Lease");
        let message = format!("run {number} ({kind}) did not finish: {cause}");
        journal.warn(EventReason::RunInterrupted, &message).await;
    }

    /// Ends a call. The logbook goes first, so whoever sees in the status that a run has ended finds all its output.
    pub(super) async fn publish(&mut self, journal: &mut Journal) {
        self.logbook.put_listing(&verdict::listing(&self.spec, &self.state.history), journal).await;
        let (steering, has_output) = (&self.state.steering, self.logbook.has_unsaved_output());
        match self.logbook.save(&steering.history, journal).await {
            Err(error) if has_output => journal.warn(EventReason::CannotSaveOutput, &error.to_string()).await,
            Err(error) => tracing::debug!("{error}"),
            Ok(()) => {}
        }
        journal.set_status("history", if steering.history.is_empty() { Value::Null } else { json!(steering.history) });
        journal.set_status("plan", json!(steering.pending.as_ref().map(|pending| &pending.plan)));
    }
}
