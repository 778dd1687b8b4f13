//! Saves what an apply has made while it goes on, so that a crash loses little.

use std::time::Duration;

use tokio::time::Instant;

use crate::ansible::run::{Outcome, Run};
use crate::ansible::state::{Begun, State};
use crate::managed::Journal;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is at least this many times as long as the save before it, so a large record slows no run.
const PAUSE_FACTOR: u32 = 20;
/// The run is held up meanwhile, once its pipe is full.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Checkpoints<'a> {
    state: &'a State,
    begun: &'a Begun,
    /// How many results are saved, or are known to have changed nothing.
    settled: usize,
    not_before: Instant,
}

impl<'a> Checkpoints<'a> {
    pub fn new(state: &'a State, begun: &'a Begun) -> Self {
        // A Job sends all its results again.
        let settled = state.in_job.as_ref().map_or(0, |run| run.saved_results);
        Self { state, begun, settled, not_before: Instant::now() + SHORTEST_PAUSE }
    }

    /// None while no task has changed anything since the last save.
    pub fn due_at(&mut self, so_far: &Run) -> Option<Instant> {
        let news = so_far.results.get(self.settled..)?.iter();
        self.settled +=
            news.take_while(|result| result.outcome != Outcome::Changed && result.things.is_empty()).count();
        (self.settled < so_far.results.len()).then_some(self.not_before)
    }

    /// A save that fails only leaves more tasks in doubt after a crash.
    pub async fn save(&mut self, so_far: &Run, journal: &mut Journal) {
        let (started, state) = (Instant::now(), self.state.cut_short(self.begun, so_far));
        journal.post(|posting| posting.claims = state.history.footprint.claims());
        match tokio::time::timeout(PATIENCE, journal.save_ledger(&state)).await {
            Ok(Ok(())) => self.settled = so_far.results.len(),
            Ok(Err(error)) => tracing::debug!("{error}"),
            Err(_) => {}
        }
        self.not_before = Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FACTOR);
    }
}
