//! Runs ansible-core through the embedded Python package, and follows the run.

mod process;
mod request;
mod runtime;
mod stream;
mod warm;

use std::mem::take;
use std::time::Duration;

use finale_apis::ansible::{LastRun, RunKind};
use serde_json::json;
use tokio::time::{Instant, MissedTickBehavior};
use tracing::Instrument;

pub(super) use self::request::{Aim, Passwords, Request};
use self::stream::Collector;
pub(super) use self::{process::Launcher, runtime::Runtime};
use super::mask::Secrets;
use super::run::Run;
use super::workdir::Workdir;
use crate::managed::Journal;
use crate::text;

/// How often the current task is looked at. The pause after each write of it grows, so that a long run writes little.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LAST_RUN: &str = "lastRun";

/// A run that is ready to start.
pub(super) struct Job {
    pub kind: RunKind,
    pub request: Request,
    pub launcher: Launcher,
    pub workdir: Workdir,
    pub secrets: Secrets,
    /// Connection details and passwords from earlier runs, to be masked as well.
    pub earlier_secrets: Secrets,
    /// A run that every poll makes. It is written to status only if it has something new to tell.
    pub is_routine: bool,
}

impl Job {
    /// Runs to the end or to the deadline. Either way no process is left, and what the tasks did is returned.
    pub async fn run(mut self, runtime: &Runtime, journal: &mut Journal) -> Run {
        let span = tracing::info_span!("run", kind = %self.kind);
        let mut status = LastRun::default();
        (status.kind, status.started_at) = (self.kind, text::now());
        let run = self.follow(runtime, &mut status, journal).instrument(span).await;

        (status.counts, status.failures) = (run.counts(), run.first_failures());
        (status.current_task, status.finished_at) = (None, Some(text::now()));
        let before = journal.status(LAST_RUN).and_then(|json| serde_json::from_value::<LastRun>(json.clone()).ok());
        let is_as_before = before.is_some_and(|before| {
            let is_quiet = |run: &LastRun| run.finished_at.is_some() && run.failures.is_empty();
            let is_same =
                (before.kind, &before.counts, &before.failures) == (status.kind, &status.counts, &status.failures);
            is_same || (is_quiet(&before) && is_quiet(&status) && status.counts.changed == 0)
        });
        if !(self.is_routine && is_as_before) {
            journal.set_status(LAST_RUN, json!(status));
        }
        run
    }

    async fn follow(&mut self, runtime: &Runtime, status: &mut LastRun, journal: &mut Journal) -> Run {
        let deadline = journal.deadline();
        let started = tokio::select! {
            started = runtime.start(&self.launcher, &self.request, &deadline.term) => started,
            cause = deadline.reached() => Err(format!("the run did not start: {cause}")),
        };
        let mut process = match started {
            Ok(process) => process,
            Err(problem) => return Run { error: Some(problem), ..Run::default() },
        };
        let mut collector = Collector::new(take(&mut self.secrets), take(&mut self.earlier_secrets));
        collector.is_confined = self.launcher.rules.is_some();
        let mut ticks = tokio::time::interval_at(Instant::now() + PROGRESS_INTERVAL, PROGRESS_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut pause = PROGRESS_INTERVAL;
        let interruption = loop {
            tokio::select! {
                line = process.next_line() => match line.and_then(|line| line.map(|line| collector.absorb(&line)).transpose()) {
                    Ok(Some(())) => {}
                    Ok(None) => break None,
                    Err(problem) => break Some(problem),
                },
                cause = deadline.reached() => break Some(cause),
                _ = ticks.tick(), if !self.is_routine => if status.current_task != collector.current_task {
                    (status.current_task, status.counts) = (collector.current_task.clone(), collector.run.counts());
                    journal.set_status(LAST_RUN, json!(status));
                    // Only a courtesy, so a slow API server must not keep the run from its deadline.
                    drop(tokio::time::timeout(PROGRESS_INTERVAL, journal.save_status()).await);
                    pause = LONGEST_PAUSE.min(pause * 2);
                    ticks.reset_after(pause);
                },
            }
        };
        let ended = process.finish().await;
        let (run, output) = collector.finish(interruption, &ended);
        let name = format!("{}-{:?}", chrono::Utc::now().format("%Y%m%dT%H%M%S%.6fZ"), self.kind);
        self.workdir.archive(name, output).await;
        run
    }
}
