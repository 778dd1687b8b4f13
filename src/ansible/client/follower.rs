//! Follows a run: collects its events, saves them as it goes on, shows its progress, and has it stop when it should.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};

use super::checkpoints::Checkpoints;
use super::progress::{self, Progress};
use crate::ansible::collector::Collector;
use crate::ansible::executor::{Execution, Printed, Stop};
use crate::ansible::run::Run;
use crate::error::Error;
use crate::managed::Journal;

const TIME_TO_CATCH_UP: Duration = Duration::from_millis(50);

pub(super) struct Follower<'a> {
    pub collector: Collector,
    pub progress: Option<Progress<'a>>,
    pub checkpoints: Option<Checkpoints<'a>>,
    /// The number by which a user can end the run.
    pub cancellable: Option<u32>,
    /// Unless it does, it is as safe to end it anywhere.
    pub acts: bool,
    pub is_in_a_job: bool,
}

pub(super) enum Followed {
    ToItsEnd(Box<Run>, Printed),
    /// A check, whose pod cannot be reached any more.
    Partly(Box<Run>),
}

impl Follower<'_> {
    pub async fn follow(mut self, mut execution: Box<dyn Execution>, journal: &mut Journal) -> Followed {
        let interruption = self.collect(execution.as_mut(), journal).await;
        if self.is_in_a_job && interruption.is_some() && journal.deadline().is_shutting_down() {
            return Box::pin(self.leave(execution.printed(), journal)).await;
        }
        let ended = execution.finish().await;
        if ended.may_go_on && self.acts {
            tracing::info!("{}", interruption.unwrap_or_default());
            return Box::pin(self.leave(ended.output, journal)).await;
        }
        if self.is_in_a_job {
            journal.come_back().await;
        }
        match self.collector.finish(interruption, &ended) {
            (run, _) if ended.may_go_on => Followed::Partly(run.into()),
            (run, output) => Followed::ToItsEnd(run.into(), output),
        }
    }

    /// Saves what is known, in case the pod is lost before the next reconcile attaches to it.
    async fn leave<T>(&mut self, printed: Printed, journal: &mut Journal) -> T {
        journal.come_back().await;
        if let Some(checkpoints) = &mut self.checkpoints
            && checkpoints.due_at(&self.collector.run).is_some()
        {
            checkpoints.save(&self.collector.run, journal).await;
        }
        if let Some(progress) = &mut self.progress {
            progress.save_log(&self.collector, printed, journal).await;
        }
        journal.abandon().await
    }

    /// Until the run has exited, or has to be ended for the cause that this returns.
    async fn collect(&mut self, execution: &mut dyn Execution, journal: &mut Journal) -> Option<String> {
        let Self { collector, progress, checkpoints, cancellable, acts, is_in_a_job } = self;
        let deadline = journal.deadline();
        let is_awaited = progress.as_ref().is_some_and(Progress::is_awaited);
        let mut next_look = Instant::now() + if is_awaited { Duration::ZERO } else { progress::INTERVAL };
        let (mut stop, may_stop) = (None, *acts && !*is_in_a_job);
        loop {
            let next_save = checkpoints.as_mut().and_then(|checkpoints| checkpoints.due_at(&collector.run));
            let is_cancellable = cancellable.is_some() && stop != Some(Stop::AfterTask);
            let goes_on = tokio::select! {
                goes_on = collect_one(execution, collector) => goes_on,
                cause = deadline.reached() => break Some(cause),
                () = deadline.shutdown_begins(), if *is_in_a_job => break Some("the provider is shutting down".into()),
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
                    if let Some(checkpoints) = checkpoints {
                        Box::pin(checkpoints.save(&collector.run, journal)).await;
                    }
                    continue;
                },
                () = sleep_until(next_look), if progress.is_some() => {
                    let printed = execution.printed();
                    let caught_up = catch_up(execution, collector).await;
                    if let (Ok(true), Some(progress)) = (&caught_up, &mut *progress) {
                        Box::pin(progress.show(collector, printed, journal)).await;
                    }
                    next_look = Instant::now() + progress::INTERVAL;
                    caught_up
                },
            };
            if !matches!(goes_on, Ok(true)) {
                break goes_on.err().map(|error| error.to_string());
            }
        }
    }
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
