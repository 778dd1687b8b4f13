//! Gets the runs of a reconcile their pod, and lets it go.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::time::Instant;

use super::Client;
use crate::ansible::executor::job::{self, JobError, Order, Pod, Ticket, Trust};
use crate::ansible::inputs::Inputs;
use crate::ansible::prepare::Prepared;
use crate::ansible::purpose::Purpose;
use crate::ansible::state::{Begun, InJob};
use crate::error::Error;
use crate::managed::Journal;

impl Client {
    /// If the run is for a Job, has a pod wait with its files. After an error nothing has run.
    pub(super) async fn make_room(
        &mut self,
        run: &Prepared,
        inputs: &Inputs,
        journal: &mut Journal,
    ) -> Result<(), Error> {
        if self.state.in_job.is_some() {
            return Err("an earlier run may still be at work in its Job".into());
        }
        if inputs.runner().is_none() {
            self.dismiss_job(journal).await;
            journal.set_status(job::STATUS, Value::Null);
            return Ok(());
        }
        // By this a later provider knows that there may be a Job to remove.
        if journal.status(job::STATUS).is_none() {
            journal.set_status(job::STATUS, job::name(&self.spec.object).into());
            journal.save_status().await?;
        }
        let (deadline, pod) = (journal.deadline(), self.pod.take());
        (self.awaits_pod, self.has_dismissed_job) = (true, false);
        let furnished = async {
            journal.leave_slot().await;
            let mut pod = match pod {
                Some(pod) => pod,
                None => Box::pin(self.open_pod(inputs)).await?,
            };
            pod.furnish(&run.run, &self.workdir().path).await.map(|()| pod)
        };
        let started = Instant::now();
        let mut pod = tokio::select! {
            pod = Box::pin(furnished) => pod?,
            cause = deadline.reached() => return Err(format!("the Job did not start: {cause}").into()),
            () = journal.becomes_pointless() => journal.abandon().await,
        };
        deadline.extend(started.elapsed());
        pod.allow(deadline.left());
        (self.pod, self.awaits_pod) = (Some(pod), false);
        Ok(())
    }

    async fn open_pod(&self, inputs: &Inputs) -> Result<Pod, JobError> {
        let trust = match (inputs.has_tenants_config(), inputs.is_confined(&self.spec)) {
            (true, _) => Trust::Tenant,
            (false, true) => Trust::Confined,
            (false, false) => Trust::Full,
        };
        let applied = inputs.runner().ok_or(JobError::NoImage)?;
        let order = Order { object: &self.spec.object, runner: applied, applied, trust };
        self.shared.jobs.open(order, inputs.live().and_then(Inputs::runner)).await
    }

    /// Puts a run that is to act in a pod into the state, which has to be saved before it starts.
    pub(super) fn note_job(&mut self, purpose: Purpose, prepared: &Prepared, as_of: String, begun: Option<&Begun>) {
        self.state.in_job = self.pod.as_ref().map(|pod| InJob {
            ticket: Ticket::new(pod, &prepared.run),
            purpose,
            secrets: prepared.secrets.clone(),
            remembered: prepared.remembered.clone(),
            as_of,
            apply: begun.map(|begun| Box::new((begun.clone(), self.state.clone()))),
            saved_results: 0,
        });
    }

    /// Deletes the Job, unless it holds results that are not saved, or its pod is yet to start for a run that is due.
    pub(super) async fn dismiss_job(&mut self, journal: &Journal) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Saved {
            in_job: Option<IgnoredAny>,
        }
        let object = &self.spec.object;
        let may_have_one = journal.status(job::STATUS).is_some() || self.shared.jobs.knows(object.uid());
        let pod = self.pod.take();
        let is_due = may_have_one && !self.awaits_pod && !self.has_dismissed_job;
        if is_due && journal.is_ledger(|saved: Saved| saved.in_job.is_none()) {
            // In case the deletion fails.
            if let Some(pod) = pod {
                pod.leave().await;
            }
            Box::pin(self.shared.jobs.dismiss(object)).await;
            self.has_dismissed_job = true;
        }
    }
}
