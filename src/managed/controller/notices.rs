//! What a worker writes in the status between reconciles or beside one, so that nobody waits in the dark.

use std::time::Duration;

use finale_apis::{Condition, ConditionReason, names};

use crate::k8s::{Key, Kind};
use crate::managed::context::Context;
use crate::managed::resource::Object;
use crate::managed::store::{self, ObjectWriter, WriteError};

/// How long an object waits for a permit before it says so: one that has just been asked for something, and any other.
const PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE_OF_A_POLL: Duration = Duration::from_secs(60);
const TRIES: usize = 5;

pub(super) struct Notices<'a> {
    pub context: &'a Context,
    pub kind: &'a Kind,
    pub key: &'a Key,
    pub uid: &'a str,
}

impl Notices<'_> {
    /// By this a command tells a busy provider from none.
    pub async fn acknowledge_requests(&self) {
        self.write(|writer| writer.object.status.observed_requests = writer.object.requests()).await;
    }

    /// Says in time that the object waits for a permit. It never returns.
    pub async fn while_in_line<T>(&self, is_deletion: bool, is_awaited: bool) -> T {
        tokio::time::sleep(if is_awaited { PATIENCE } else { PATIENCE_OF_A_POLL }).await;
        let permit = self.context.reconciles.take(is_deletion).await;
        // Boxed, so that the many who wait do not each carry the state of a write.
        Box::pin(self.write(say_that_it_waits)).await;
        drop(permit);
        std::future::pending().await
    }

    async fn write(&self, edit: impl Fn(&mut ObjectWriter)) {
        for _ in 0..TRIES {
            match self.try_to_write(&edit).await {
                Err(WriteError::Stale) => {}
                Err(error) => return tracing::warn!("{error}"),
                Ok(()) => return,
            }
        }
    }

    async fn try_to_write(&self, edit: impl Fn(&mut ObjectWriter)) -> Result<(), WriteError> {
        let Some(live) = store::read(&self.context.client, self.kind, self.key, self.uid).await? else { return Ok(()) };
        let mut writer = ObjectWriter::new(self.kind, &self.context.client, live);
        edit(&mut writer);
        writer.write_if_unchanged().await
    }
}

fn say_that_it_waits(writer: &mut ObjectWriter) {
    let message = "waiting for a permit, since other objects take all the slots of the provider's --max-reconcile-rate";
    let Object { status, metadata, .. } = &writer.object;
    // That it has given up matters more than that it waits for its next look.
    let is_stalled = status.condition(names::STALLED).is_some() && status.observed_generation == metadata.generation;
    if is_stalled && !writer.object.is_terminating() {
        return;
    }
    if status.condition(names::READY).is_none() && !writer.object.is_terminating() {
        writer.set(Condition::new(names::READY, false, ConditionReason::Creating));
    }
    let waiting = Condition::new(names::RECONCILING, true, ConditionReason::WaitingForPermit);
    writer.set_progress(Some(waiting.because(message)));
}
