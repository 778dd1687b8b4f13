//! Bounds how many clients are at work at once.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

/// The right to call a client.
pub(super) type Turn = OwnedSemaphorePermit;

pub(super) struct Turns {
    permits: Arc<Semaphore>,
    /// Applies line up here, one at a time in the semaphore's queue, so that a deletion passes all the others.
    applies: Mutex<()>,
}

impl Turns {
    pub fn new(count: usize) -> Self {
        Self { permits: Arc::new(Semaphore::new(count)), applies: Mutex::new(()) }
    }

    pub fn try_take(&self) -> Option<Turn> {
        self.permits.clone().try_acquire_owned().ok()
    }

    pub async fn take(&self, is_deletion: bool) -> Option<Turn> {
        let _place = if is_deletion { None } else { Some(self.applies.lock().await) };
        self.permits.clone().acquire_owned().await.ok()
    }
}
