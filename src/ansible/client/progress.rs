//! Shows a run while it goes on: its task in the status, and its output in the logbook. Long runs write little.

use std::time::Duration;

use finale_apis::ansible::{HistoryEntry, LastRun, RunCause};
use serde_json::json;
use tokio::time::Instant;

use super::history::LAST_RUN;
use crate::ansible::collector::Collector;
use crate::ansible::executor::Printed;
use crate::ansible::logbook::{LONGEST_SILENCE, Log, Logbook};
use crate::managed::Journal;

/// How often there is a look for news, and the first pause after a write. Each write doubles that, up to a limit.
pub(super) const INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_PAUSE_OF_STATUS: Duration = Duration::from_secs(60);
const FIRST_PAUSE_OF_LOG: Duration = Duration::from_secs(8);
const LONGEST_PAUSE_OF_LOG: Duration = Duration::from_secs(16);

pub(super) struct Progress<'a> {
    status: &'a mut LastRun,
    history: &'a [HistoryEntry],
    logbook: &'a mut Logbook,
    status_pace: Pace,
    log_pace: Pace,
    saved: Printed,
}

struct Pace {
    written_at: Option<Instant>,
    pause: Duration,
    longest: Duration,
}

impl<'a> Progress<'a> {
    pub fn new(status: &'a mut LastRun, history: &'a [HistoryEntry], logbook: &'a mut Logbook) -> Self {
        let pace = |longest| Pace { written_at: None, pause: INTERVAL, longest };
        let (status_pace, log_pace) = (pace(LONGEST_PAUSE_OF_STATUS), pace(LONGEST_PAUSE_OF_LOG));
        let mut progress = Self { status, history, logbook, status_pace, log_pace, saved: Printed::default() };
        match progress.is_awaited() {
            true => progress.log_pace.longest = INTERVAL,
            // The log of a short run is written once.
            false => {
                (progress.log_pace.written_at, progress.log_pace.pause) = (Some(Instant::now()), FIRST_PAUSE_OF_LOG)
            }
        }
        progress
    }

    /// Whether someone has asked for this run, and is likely to follow it.
    pub fn is_awaited(&self) -> bool {
        self.status.number.is_some() && self.history.last().is_some_and(|entry| entry.cause == RunCause::Requested)
    }

    /// The collector has to know of every secret that may be in `printed`.
    pub async fn show(&mut self, collector: &Collector, printed: Printed, journal: &mut Journal) {
        let has_news = printed != self.saved || self.log_pace.has_rested(LONGEST_SILENCE);
        if has_news && self.log_pace.lets_write() {
            let was_named = journal.status("logbook").is_some();
            self.save_log(collector, printed, journal).await;
            // Only the status leads `finale logs` to it.
            self.status_pace.written_at.take_if(|_| !was_named && journal.status("logbook").is_some());
        }
        let has_news = self.status.current_task != collector.current_task || self.status_pace.written_at.is_none();
        if has_news && self.status_pace.lets_write() {
            (self.status.current_task, self.status.counts) = (collector.current_task.clone(), collector.run.counts());
            journal.set_status(LAST_RUN, json!(self.status));
            if self.status.number.is_some() {
                journal.set_status("history", json!(self.history));
            }
            // Only a courtesy, so a slow API server must not keep the run from its deadline.
            drop(tokio::time::timeout(INTERVAL, journal.save_status()).await);
        }
    }

    pub async fn save_log(&mut self, collector: &Collector, printed: Printed, journal: &mut Journal) {
        let Some(number) = self.status.number else { return };
        let Printed { text, lines_before } = collector.masked(&printed);
        self.logbook.put_log(number, &Log { text, lines_before });
        match self.logbook.save(self.history, journal).await {
            Ok(()) => self.saved = printed,
            Err(error) => tracing::debug!("{error}"),
        }
    }
}

impl Pace {
    fn has_rested(&self, time: Duration) -> bool {
        self.written_at.is_none_or(|at| at.elapsed() >= time)
    }

    /// If it does, the write is taken to follow.
    fn lets_write(&mut self) -> bool {
        let is_due = self.has_rested(self.pause);
        if is_due {
            (self.written_at, self.pause) = (Some(Instant::now()), self.longest.min(self.pause * 2));
        }
        is_due
    }
}
