//! The inputs as they are now, with each moving ref resolved again when that is due.

use tokio::time::Instant;

use super::Client;
use crate::ansible::inputs::{Inputs, Reader};
use crate::error::Error;
use crate::managed::Journal;

impl Client {
    pub(super) async fn live_inputs(&mut self, journal: &Journal) -> Result<Inputs, Error> {
        if let Some(inputs) = &self.inputs {
            return Ok(inputs.clone());
        }
        journal.retake_slot().await;
        let (mut inputs, reads) = Reader::new(&self.shared.kube, &self.spec, &self.state.inputs).read().await?;
        (inputs.reach, self.reads) = (Some(self.reach(&inputs)), reads);
        let Some(interval) = self.spec.interval()? else { return self.pin(inputs, journal).await };
        let (pin, until) = self.shared.followed.current(&self.spec).unzip();
        let inputs = self.pin(inputs.at(pin), journal).await?;
        let until = until.unwrap_or_else(|| Instant::now() + interval);
        inputs.git.iter().for_each(|pin| self.shared.followed.note(self.spec.object.uid(), pin.clone(), until));
        self.reads.note_expiring(until);
        Ok(inputs)
    }

    /// After a request for a reconcile, installs roles and collections afresh. If any has moved, an apply is due.
    pub(super) async fn follow_requirements(&mut self, inputs: &Inputs, journal: &Journal) -> Result<(), Error> {
        let request = self.spec.object.request().unwrap_or_default().to_owned();
        // One that is older than the record's first note of any is not new.
        if self.state.handled_request.as_ref().is_some_and(|handled| *handled != request && !request.is_empty()) {
            let locks = self.preparer(inputs).install_afresh(journal).await?;
            if locks != self.state.inputs.locks.clone().unwrap_or_default() {
                (self.state.applied, self.state.newer_locks, self.state.steering.setback) = (None, Some(locks), None);
            }
        }
        self.state.handled_request = Some(request);
        Ok(())
    }
}
