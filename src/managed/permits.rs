//! Bounds how much work goes on at once, and lets deletions go first. Neither they nor applies can take it all.

use std::sync::{Arc, MutexGuard, OnceLock, PoisonError};

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

/// With fewer permits than this, keeping one free would cost the others half of theirs, or all.
const FEWEST_WITH_A_RESERVE: usize = 3;

/// The right to go ahead.
pub(crate) struct Permit {
    _permit: OwnedSemaphorePermit,
    _share: OwnedSemaphorePermit,
}

pub(crate) struct Permits {
    permits: Arc<Semaphore>,
    /// What applies may hold, and what deletions may. So those of one kind that hang leave a permit for the other.
    shares: [Arc<Semaphore>; 2],
    /// Applies line up here, one at a time in the queue for permits, so that a deletion passes all the others.
    line: Mutex<()>,
}

impl Permits {
    pub fn new(count: usize) -> Self {
        let shares = count - usize::from(count >= FEWEST_WITH_A_RESERVE);
        let shares = [shares; 2].map(|count| Semaphore::new(count).into());
        Self { permits: Semaphore::new(count).into(), shares, line: Mutex::new(()) }
    }

    pub fn try_take(&self, is_deletion: bool) -> Option<Permit> {
        let share = self.shares[usize::from(is_deletion)].clone().try_acquire_owned().ok()?;
        Some(Permit { _permit: self.permits.clone().try_acquire_owned().ok()?, _share: share })
    }

    pub async fn take(&self, is_deletion: bool) -> Option<Permit> {
        let share = self.shares[usize::from(is_deletion)].clone().acquire_owned().await.ok()?;
        let _place = if is_deletion { None } else { Some(self.line.lock().await) };
        Some(Permit { _permit: self.permits.clone().acquire_owned().await.ok()?, _share: share })
    }
}

/// The permits of one reconcile.
#[derive(Default)]
pub(crate) struct Held {
    pub to_reconcile: Option<Permit>,
    pub to_call: Option<Permit>,
    pub for_a_job: Option<Permit>,
    pub between_runs: Option<Permit>,
}

/// The permits of reconciles whose runs are in Jobs.
pub(crate) struct JobPermits {
    pub jobs: Permits,
    /// For what they do in this process once a run has ended. A thousand may end at once.
    pub between_runs: Permits,
    /// Those of all other calls.
    pub calls: Arc<Permits>,
}

/// Those, as the reconcile shares them with its worker.
pub(crate) struct Slot {
    held: std::sync::Mutex<Held>,
    pools: Arc<JobPermits>,
    /// Has the worker drop the reconcile where it is, as a crash would, and begin another.
    pub abandoned: CancellationToken,
    /// Set if it has found no permit for a Job: whether that was for a deletion.
    pub awaits_job: OnceLock<bool>,
}

impl Slot {
    pub fn new(pools: Arc<JobPermits>, held: Held) -> Self {
        Self { held: held.into(), pools, abandoned: CancellationToken::new(), awaits_job: OnceLock::new() }
    }

    /// Takes a permit to call a client, if one is free.
    pub fn may_call(&self, permits: &Permits, is_deletion: bool) -> bool {
        let permit = &mut self.held().to_call;
        *permit = permit.take().or_else(|| permits.try_take(is_deletion));
        permit.is_some()
    }

    /// Gives up the permits for work in this process, and tells whether it has got one for work in a Job.
    pub fn trade(&self, is_deletion: bool) -> bool {
        let mut held = self.held();
        *held = Held {
            for_a_job: held.for_a_job.take().or_else(|| self.pools.jobs.try_take(is_deletion)),
            ..Held::default()
        };
        if held.for_a_job.is_none() {
            self.awaits_job.get_or_init(|| is_deletion);
        }
        held.for_a_job.is_some()
    }

    /// Waits for a permit to work in this process again, until the next trade.
    pub async fn come_back(&self, is_deletion: bool) {
        if self.held().between_runs.is_none() {
            let permit = self.pools.between_runs.take(is_deletion).await;
            self.held().between_runs = permit;
        }
    }

    /// After a trade, waits for a permit to call again. Work that hangs must not keep others' results from being saved.
    pub async fn retake(&self, is_deletion: bool) {
        let has_traded = |held: &Held| held.for_a_job.is_some() && held.to_call.is_none();
        if has_traded(&self.held()) {
            self.held().between_runs = None;
            let permit = self.pools.calls.take(is_deletion).await;
            self.held().to_call = permit;
        }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn results_of_jobs_are_taken_in_by_turns_and_slow_work_after_them_holds_none_up() {
        let pools = JobPermits { jobs: Permits::new(2), between_runs: Permits::new(1), calls: Permits::new(1).into() };
        let pools = Arc::new(pools);
        let [first, second] = [(); 2].map(|()| Slot::new(pools.clone(), Held::default()));
        assert!(first.trade(false) && second.trade(false));
        assert_eq!([&first, &second].map(|slot| slot.come_back(false).now_or_never().is_some()), [true, false]);
        assert!(first.retake(false).now_or_never().is_some());
        assert!(second.come_back(false).now_or_never().is_some());
        assert!(second.retake(false).now_or_never().is_none());
    }

    #[test]
    fn deletions_and_applies_each_keep_a_permit_from_the_other_within_the_bound() {
        for (count, expected) in [(1, [1, 0]), (2, [2, 0]), (3, [2, 1]), (10, [9, 1])] {
            for order in [[false, true], [true, false]] {
                let permits = Permits::new(count);
                let take_all = |is_deletion| std::iter::from_fn(|| permits.try_take(is_deletion)).collect::<Vec<_>>();
                assert_eq!(order.map(take_all).map(|taken| taken.len()), expected, "of {count}");
            }
        }
    }
}
