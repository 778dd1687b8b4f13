//! Makes an apply, and takes in what it has done.

use finale_apis::ansible::{RunCause, RunKind, RunResult};
use finale_apis::{EventReason, names};
use tokio::time::Instant;
use uuid::Uuid;

use super::Client;
use crate::ansible::inputs::Inputs;
use crate::ansible::prepare::Prepared;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::Run;
use crate::ansible::state::{Applied, Begun};
use crate::ansible::steering::Occasion;
use crate::ansible::verdict;
use crate::error::Error;
use crate::managed::{Journal, Presence, Removals};
use crate::text;

const APPLY: Purpose = Purpose::Sync(RunKind::Apply);

impl Client {
    /// Its other parts are boxed, since a thousand applies may be waiting for their Jobs.
    pub(super) async fn apply(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        // Installs come before the state is saved, after which a crash makes the history unknown.
        let (inputs, prepared) = match Box::pin(self.begin_apply(journal)).await {
            Ok(prepared) => prepared,
            Err(error) => return journal.take_back_references().await.and(Err(error)),
        };
        let (occasion, reach) = (self.occasion(&inputs, journal), self.reach(&inputs));
        let mut begun = self.state.begin_apply(&self.spec, inputs, occasion, reach);
        begun.earlier_references.clone_from(journal.earlier_references());
        begun.secrets = journal.references().iter().filter(|it| it.is_secret).map(|it| it.value.clone()).collect();
        self.state.history.footprint.identity = self.spec.identity();
        let removals = journal.listen_for_removals(None);
        let nothing_yet = Run { is_cut_short: true, ..Run::default() };
        self.note_job(APPLY, &prepared, String::new(), Some(&begun));
        self.state.cut_short(&begun, &nothing_yet).save(journal).await?;

        let run = self.run(APPLY, prepared, Some(&begun), journal).await;
        Box::pin(self.take_in_apply(begun, run, &removals, journal)).await??;
        Box::pin(self.finish_apply(journal)).await
    }

    /// Saves what an apply has done, and then says whether it has succeeded.
    pub(super) async fn take_in_apply(
        &mut self,
        begun: Begun,
        mut run: Run,
        removals: &Removals,
        journal: &mut Journal,
    ) -> Result<Result<(), Error>, Error> {
        self.state.keep_secrets(&run, &begun.secrets);
        run.is_narrowed = self.state.history.selections.reach_beyond(&begun.selection, &run);
        let listing = self.workdir().take_listing().await;
        self.state.inputs.keep_listing(run.listing.take().or(listing));
        let occasion = begun.occasion.clone();
        let Applied { touched_nothing, dropped_hosts } = self.state.end_apply(begun, &run);
        let refusal = self.refuse_changed_keys(&run, journal).await.err().map(|error| error.to_string());
        let failure = refusal.or_else(|| run.failure()).or_else(|| run.bad_report.clone());
        self.end_apply(&run, occasion, failure.clone(), journal).await;
        let has_too_many_claims = self.post_claims(journal);
        self.state.save(journal).await?;

        if touched_nothing {
            journal.take_back_references().await?;
        }
        journal.set_status("commit", serde_json::json!(self.state.inputs.commit(&self.spec)));
        self.show_footprint(journal);
        if self.state.history.footprint.has_overflowed {
            journal.warn(EventReason::TooManyThings, &verdict::overflowed()).await;
        }
        if let Some(cause) = run.unmatched().filter(|_| !run.results.is_empty()) {
            journal.warn(EventReason::NoHostsMatched, &format!("a play did not run, because {cause}")).await;
        }
        if !dropped_hosts.is_empty() {
            let hosts = text::enumerate(&dropped_hosts, 20);
            let message = format!(
                "no play targets {hosts} any more, so a deletion will look only for the things on record there, and not for what commands and requests made"
            );
            journal.warn(EventReason::HostsDropped, &message).await;
        }
        self.use_up_acceptances(journal).await?;
        let loss = self.meet_neighbours(&run, removals, has_too_many_claims, journal).await;
        Ok(failure.map_or(loss, |cause| Err(cause.into())))
    }

    /// An apply that cannot be prepared has failed like any other. One whose Job has no pod is yet to be made.
    async fn begin_apply(&mut self, journal: &mut Journal) -> Result<(Inputs, Prepared), Error> {
        let live = self.live_inputs(journal).await?;
        let prepared = self.prepare_apply(APPLY, journal).await;
        if let Ok((inputs, prepared)) = &prepared {
            self.check_approved_roles(inputs, journal).await?;
            let held_back = if inputs.runner().is_some() { Some(journal.hold_back_references().await?) } else { None };
            self.make_room(prepared, inputs, journal).await?;
            held_back.into_iter().for_each(|references| journal.use_references(references));
        }
        let digest = live.apply_digest(&self.spec, journal.references());
        let cause = self.cause(&digest);
        if let Some(token) = self.apply_request().map(str::to_owned) {
            self.state.steering.handle(names::APPLY_REQUESTED_AT, &token);
        }
        if cause != RunCause::Retry {
            self.state.steering.setback = None;
        }
        if cause == RunCause::InputsChanged {
            self.state.false_alarms.clear();
        }
        self.state.steering.attempted = Some(digest);
        self.begin_run(RunKind::Apply, cause, live.git.as_ref().map(|pin| pin.commit.as_str()));
        if let Err(error) = &prepared {
            // It is tried again, whatever has made it due.
            self.state.applied = None;
            self.end_apply(&Run::default(), self.occasion(&live, journal), Some(error.to_string()), journal).await;
            self.state.save(journal).await?;
        }
        prepared
    }

    async fn end_apply(&mut self, run: &Run, occasion: Occasion, failure: Option<String>, journal: &mut Journal) {
        let result = self.end_run(run, failure.as_deref(), journal).await;
        if self.drift.take().is_some() && failure.is_none() {
            self.state.false_alarms.extend(self.alarms.false_ones(run));
        }
        if failure.is_none() {
            journal.forget_drift();
        }
        // A pod may be lost each time, as for want of memory.
        let result = if run.is_lost && run.is_cut_short { RunResult::Failed } else { result };
        self.note_outcome(occasion, result, failure.clone());
        self.heed_cancel(failure, journal);
    }

    /// What follows an apply that has succeeded. After a crash it is all that an update does.
    pub(super) async fn finish_apply(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        if self.needs_pruning() {
            // Nothing may be removed for a spec that the user has since taken back.
            if journal.is_superseded() {
                return Ok(self.with_report(Presence::outdated()));
            }
            let may_prune = self.may_prune() && !self.is_cancelled();
            if may_prune {
                let inputs = self.live_inputs(journal).await?;
                self.prune(&inputs, journal).await?;
                self.show_footprint(journal);
            }
            // The next reconcile says what the prune waits for.
            if !may_prune || self.is_cancelled() {
                self.reads.note_expiring(Instant::now());
                return Ok(self.with_report(Presence::outdated()));
            }
        }
        Ok(self.with_report(Presence::up_to_date()))
    }

    /// For the apply itself, or for its plan.
    pub(super) async fn prepare_apply(
        &mut self,
        purpose: Purpose,
        journal: &Journal,
    ) -> Result<(Inputs, Prepared), Error> {
        let mut inputs = self.live_inputs(journal).await?;
        self.spec.check_inventory()?;
        inputs.check_size()?;
        self.state.password_seed.get_or_insert_with(|| format!("{}{}", Uuid::new_v4(), Uuid::new_v4()));
        let prepared = self.preparer(&inputs).prepare(purpose, journal).await?;
        inputs.locks = Some(prepared.locks.clone());
        Ok((inputs, prepared))
    }
}
