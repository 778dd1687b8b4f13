//! Takes up the run that an earlier reconcile has left in a Job. Nothing else is observed or run before that.

use chrono::SecondsFormat;
use finale_apis::EventReason;
use finale_apis::ansible::{RunKind, RunResult};

use super::Client;
use crate::ansible::collector::Collector;
use crate::ansible::executor::job::Attached;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::Run;
use crate::ansible::state::{Begun, InJob, State};
use crate::error::Error;
use crate::managed::{Journal, Removals};

/// How a run has ended that was taken up.
pub(super) enum Resumed {
    Ended(Box<Run>),
    /// Its entry in the history is ended, and the state is as it was last saved.
    Lost(String),
}

impl Client {
    /// Takes in all but the teardown and the undo of a deletion, which `delete` takes up.
    pub(super) async fn resume_sync(&mut self, journal: &mut Journal) -> Result<(), Error> {
        let is_terminating = self.spec.object.is_terminating();
        let Some(saved) = self.state.in_job.clone().filter(|it| !(it.purpose.is_deletion() && is_terminating)) else {
            return Ok(());
        };
        if saved.purpose.is_deletion() && !self.state.history.was_restored {
            return Err("its teardown has begun".into());
        }
        let removals = journal.listen_for_removals(self.state.steering.under_way().map(|entry| entry.started_at));
        match (Box::pin(self.resume(&saved, journal)).await?, saved.apply.map(|apply| apply.0)) {
            (Resumed::Ended(run), Some(begun)) => {
                return Box::pin(self.end_resumed_apply(begun, *run, &removals, journal)).await;
            }
            (Resumed::Ended(run), None) if saved.purpose == Purpose::Sync(RunKind::Undo) => {
                if let Some(undone) = self.take_in_saved_undo(&saved.as_of, &run, true, journal).await {
                    return self.end_turn(undone.removed, journal).await;
                }
            }
            (Resumed::Lost(cause), Some(begun)) => self.note_outcome(begun.occasion, RunResult::Failed, Some(cause)),
            _ => {}
        }
        self.end_lost_run(None, journal).await;
        self.heed_cancel(None, journal);
        self.state.save(journal).await
    }

    async fn end_resumed_apply(
        &mut self,
        begun: Begun,
        run: Run,
        removals: &Removals,
        journal: &mut Journal,
    ) -> Result<(), Error> {
        let (reason, done) = match begun.had_work {
            true => (EventReason::UpdatedExternalResource, "updated"),
            false => (EventReason::CreatedExternalResource, "created"),
        };
        let as_opened = std::mem::replace(journal.earlier_references(), begun.earlier_references.clone());
        let outcome = self.take_in_apply(begun, run, removals, journal).await;
        *journal.earlier_references() = as_opened;
        if outcome?.is_ok() {
            journal.inform(reason, &format!("{done} the external resource")).await;
        }
        // They were taken back, and this reconcile has begun with the others.
        if journal.has_new_references() {
            self.publish(journal).await;
            journal.save_status().await?;
            return journal.abandon().await;
        }
        Ok(())
    }

    /// Follows the run to its end. An error means that it may still be at work.
    pub(super) async fn resume(&mut self, saved: &InJob, journal: &mut Journal) -> Result<Resumed, Error> {
        let mut ticket = saved.ticket.clone();
        let attach = async {
            journal.leave_slot().await;
            self.shared.jobs.attach(&self.spec.object, &mut ticket).await
        };
        let deadline = journal.deadline();
        let attached = tokio::select! {
            attached = Box::pin(attach) => attached?,
            () = deadline.shutdown_begins() => journal.abandon().await,
        };
        self.state.in_job = Some(InJob { ticket: ticket.clone(), ..saved.clone() });
        let cause = match attached {
            Attached::OutOfReach(cause) => {
                self.state.save(journal).await?;
                let (kind, until) =
                    (saved.purpose.kind(), ticket.patience_ends_at().to_rfc3339_opts(SecondsFormat::Secs, true));
                return Err(format!(
                    "the {kind} may still be at work in {}, which cannot be reached: {cause}. Nothing else is run \
                     before it can be, or before {until}, when the run is sure to have ended",
                    ticket.pod
                )
                .into());
            }
            Attached::Lost(cause) => cause,
            Attached::NeverBegun => {
                self.rewind(saved);
                self.state.in_job = None;
                let error = Some("the run did not start, since its provider stopped or lost touch with its pod".into());
                return Ok(Resumed::Ended(Run { error, is_lost: true, ..Run::default() }.into()));
            }
            Attached::Following(execution) => {
                let checkpoint = self.rewind(saved);
                let collector = Collector::new(saved.secrets.clone(), saved.remembered.clone(), false);
                let begun = saved.apply.as_ref().map(|apply| &apply.0);
                let run = self.follow(saved.purpose, Ok(execution), collector, begun, journal).await;
                // It has been ended before all that was saved had come again.
                match checkpoint.filter(|_| run.results.len() < saved.saved_results) {
                    Some(checkpoint) => self.state = checkpoint,
                    None => return Ok(Resumed::Ended(run.into())),
                }
                run.error.unwrap_or_default()
            }
        };
        self.state.in_job = None;
        self.end_lost_run(Some(&cause), journal).await;
        Ok(Resumed::Lost(format!("the run was ended: {cause}")))
    }

    /// Puts the state back as it was when an apply began, and returns the one that it replaces.
    fn rewind(&mut self, saved: &InJob) -> Option<State> {
        let (_, before): &(Begun, State) = saved.apply.as_deref()?;
        let mut before = before.clone();
        before.in_job.clone_from(&self.state.in_job);
        before.history.was_restored |= self.state.history.was_restored;
        Some(std::mem::replace(&mut self.state, before))
    }
}
