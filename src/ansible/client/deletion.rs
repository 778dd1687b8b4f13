//! While the object is being deleted: tears down, and makes the runs that `verdict::judge` asks for.

use finale_apis::ansible::RunKind;
use finale_apis::{BlockReason, EventReason};

use super::Client;
use super::resume::Resumed;
use super::undo::Undone;
use crate::ansible::confinement::Reach;
use crate::ansible::executor::job;
use crate::ansible::footprint::Holders;
use crate::ansible::inputs::{Inputs, Reader, Sources};
use crate::ansible::purpose::Purpose;
use crate::ansible::run::{Outcome, Places, Run, Standing, TaskResult};
use crate::ansible::sharing;
use crate::ansible::verdict::{self, Doubts, Facts, Verdict};
use crate::error::Error;
use crate::managed::resource::Mark;
use crate::managed::{Deleted, Journal, LastDelete, Observation, Presence};
use crate::text;

impl Client {
    pub(super) async fn observe_to_delete(
        &mut self,
        last: LastDelete,
        journal: &mut Journal,
    ) -> Result<Observation, Error> {
        self.resume_sync(journal).await?;
        // A teardown or an undo is under way, and `tear_down` takes it up.
        if self.state.in_job.is_some() {
            return Ok(Observation::Present(Presence::outdated()));
        }
        let history = &self.state.history;
        self.is_torn_down = last == LastDelete::Interrupted
            && history.teardown.done_in_attempt == Some(journal.delete_attempt())
            && !history.was_restored;
        self.begin_deletion(journal).await?;
        let observation = match self.settle(false, journal).await {
            Ok(None) => self.check_until_verdict(last, journal).await,
            Ok(Some(blocker)) => Ok(Observation::Unknown(blocker)),
            Err(error) => Err(error),
        };
        // The user may now repair the spec, and the record has to tell that edit from earlier ones.
        let goes_on = match observation {
            Ok(Observation::Present(_)) => last == LastDelete::NotStarted,
            Ok(Observation::Absent(_)) => true,
            _ => false,
        };
        if !goes_on {
            self.end_turn(Vec::new(), journal).await?;
        }
        observation
    }

    async fn check_until_verdict(&mut self, last: LastDelete, journal: &mut Journal) -> Result<Observation, Error> {
        let (content_digest, mut runs) = (self.content_digest(), Vec::new());
        loop {
            let (spec, history) = (&self.spec, &self.state.history);
            let ignored_names = &spec.teardown.ignore_tasks;
            let inputs = self.inputs.as_ref().unwrap_or(&self.state.inputs);
            let applied_reach = inputs.reach.as_ref().unwrap_or(&Reach::Provider);
            let (reach, is_in_a_job) = (self.reach(inputs), inputs.runner().is_some());
            let lost_reach = reach.lacks_of(applied_reach, is_in_a_job);
            let doubts = &Doubts {
                view: reach.view_of(applied_reach, is_in_a_job),
                rotated_credentials: inputs.rotated(),
                unrecorded_inputs: inputs.unrecorded(spec),
                lost_reach: lost_reach.filter(|_| history.may_have_acted_here(runs.iter().map(|(_, run)| run))),
            };
            match verdict::judge(Facts {
                spec,
                ignored_names,
                history,
                doubts,
                content_digest: &content_digest,
                last,
                runs: &runs,
            }) {
                Verdict::Needs(kind) => match self.run_as_applied(kind, journal).await {
                    Ok(run) => {
                        // A look's steps are found again by their positions, so the footprint must not change after it.
                        if kind != RunKind::Look && runs.iter().all(|(made, _)| *made != RunKind::Look) {
                            self.state.history.record_check(&run, kind == RunKind::PresentCheck);
                            // What the check only names is no history worth leaving to anybody.
                            let holders = Holders::new(&self.neighbours, &self.spec.object.key);
                            self.state.history.footprint.hand_over(
                                &holders,
                                |item| item.made.thing.standing == Standing::Named,
                                true,
                            );
                        }
                        self.reads_state |= kind == RunKind::AbsentCheck && run.reads_state;
                        self.state.accept_machines(&run);
                        self.use_up_acceptances(journal).await?;
                        runs.push((kind, run));
                    }
                    // What keeps a check from starting has most likely failed the teardown too, which says so.
                    Err(_) if last == LastDelete::Failed => return Ok(Observation::Present(Presence::outdated())),
                    Err(error) => return Err(error),
                },
                Verdict::Present(None) => return Ok(Observation::Present(Presence::outdated())),
                Verdict::Present(Some(what)) => return Ok(Observation::Present(Presence::outdated().held_by(what))),
                Verdict::Blocked(mut blocker) if blocker.reason == BlockReason::NoTeardown => {
                    blocker.message += &self.what_it_went_without();
                    return Ok(Observation::Unknown(blocker));
                }
                Verdict::Blocked(blocker) => return Ok(Observation::Unknown(blocker)),
                Verdict::Absent { evidence, left_behind } => {
                    if let Some(message) = left_behind {
                        journal.warn(EventReason::LeftBehind, &message).await;
                    }
                    return Ok(Observation::Absent(evidence));
                }
            }
        }
    }

    /// The teardown if there is one, and then the undo if the user has asked for it.
    pub(super) async fn tear_down(&mut self, journal: &mut Journal) -> Result<Deleted, Error> {
        // A retry comes with no observation before it.
        self.resume_sync(journal).await?;
        self.begin_deletion(journal).await?;
        let mut removed = Vec::new();
        let outcome = match self.resume_deletion(&mut removed, journal).await? {
            Some((RunKind::Teardown, Ok(()))) if self.spec.removes_leftovers() => {
                self.undo_in_turn(true, &mut removed, journal).await
            }
            Some((_, outcome)) => outcome,
            None if std::mem::take(&mut self.is_torn_down) => Ok(()),
            None => self.tear_down_in_turn(&mut removed, journal).await,
        };
        let is_done_in_a_job = outcome.is_ok() && journal.status(job::STATUS).is_some();
        self.state.history.teardown.done_in_attempt = is_done_in_a_job.then(|| journal.delete_attempt());
        self.end_turn(removed, journal).await?;
        outcome.map(|()| Deleted::Done)
    }

    /// How the run has ended that was left in a Job, if there is one and it counts for the spec as it is now.
    async fn resume_deletion(
        &mut self,
        removed: &mut Vec<(Places, Mark)>,
        journal: &mut Journal,
    ) -> Result<Option<(RunKind, Result<(), Error>)>, Error> {
        let Some(saved) = self.state.in_job.clone() else { return Ok(None) };
        self.neighbours = journal.neighbours().await?.all;
        let (kind, as_of) = (saved.purpose.kind(), &saved.as_of);
        let outcome = match Box::pin(self.resume(&saved, journal)).await? {
            Resumed::Lost(cause) => Some(Err(cause.into())),
            // It never began.
            Resumed::Ended(run) if run.is_lost && !run.is_cut_short => None,
            Resumed::Ended(run) if kind == RunKind::Teardown => {
                let outcome = self.take_in_teardown(&run, as_of.clone(), removed, journal).await;
                (*as_of == self.spec.teardown_digest()).then_some(outcome)
            }
            Resumed::Ended(run) => {
                let undone = self.take_in_saved_undo(as_of, &run, false, journal).await;
                undone.map(|undone| self.end_undo(undone, removed))
            }
        };
        self.end_lost_run(None, journal).await;
        Ok(outcome.map(|outcome| (kind, outcome)))
    }

    async fn tear_down_in_turn(
        &mut self,
        removed: &mut Vec<(Places, Mark)>,
        journal: &mut Journal,
    ) -> Result<(), Error> {
        let has_teardown = self.has_teardown(journal).await?;
        if let Some(blocker) = self.settle(true, journal).await? {
            return Err(blocker.message.into());
        }
        let (log, removes) = (&mut self.state.history.teardown, self.spec.removes_leftovers());
        // It may no longer succeed, now that an undo has begun. One that is trusted often cannot run twice.
        let has_succeeded = log.succeeded_as == Some(self.spec.teardown_digest());
        let is_done = removes && has_succeeded && (log.is_undo_due || self.spec.trusts_teardown());
        log.is_undo_due = false;
        if has_teardown && !is_done {
            self.run_teardown(removed, journal).await?;
        }
        if removes { self.undo_in_turn(has_teardown, removed, journal).await } else { Ok(()) }
    }

    async fn undo_in_turn(
        &mut self,
        has_teardown: bool,
        removed: &mut Vec<(Places, Mark)>,
        journal: &mut Journal,
    ) -> Result<(), Error> {
        self.state.history.teardown.is_undo_due = true;
        self.state.save(journal).await?;
        // The teardown took time, and another object may have come to claim something.
        if has_teardown && let Some(blocker) = self.settle(true, journal).await? {
            return Err(blocker.message.into());
        }
        let inputs = self.inputs_as_applied(journal).await?;
        let undone = self.undo(&inputs, false, journal).await?;
        self.end_undo(undone, removed)
    }

    fn end_undo(&mut self, undone: Undone, removed: &mut Vec<(Places, Mark)>) -> Result<(), Error> {
        removed.extend(undone.removed);
        self.state.history.teardown.is_undo_due = undone.failure.is_some();
        undone.failure.map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Content that never reads the state must never run for real: it would only create again.
    async fn has_teardown(&mut self, journal: &mut Journal) -> Result<bool, Error> {
        let (history, digest) = (&self.state.history, Some(self.spec.teardown_digest()));
        if self.spec.has_own_teardown() || history.has_read_state(&self.content_digest()) || self.reads_state {
            return Ok(true);
        }
        if history.teardown.lacks_as == digest {
            return Ok(false);
        }
        let check = self.run_as_applied(RunKind::AbsentCheck, journal).await?;
        if check.reads_state {
            return Ok(true);
        }
        let teardown = &mut self.state.history.teardown;
        teardown.wrong_machines.clone_from(&check.wrong_machines);
        teardown.skipped_hosts.clone_from(&check.skipped_hosts);
        // It may read the state only further on.
        let unreachable = check.unhandled_failures().find(|result| result.outcome == Outcome::Unreachable);
        if let Some(cause) = unreachable.map(TaskResult::failure).or(check.error) {
            return Err(format!("a check could not tell whether there is a teardown: {cause}").into());
        }
        teardown.lacks_as = digest;
        Ok(false)
    }

    async fn run_teardown(&mut self, removed: &mut Vec<(Places, Mark)>, journal: &mut Journal) -> Result<(), Error> {
        let inputs = self.inputs_as_applied(journal).await;
        let as_of = self.spec.teardown_digest();
        let run = self.run_numbered(Purpose::Deletion(RunKind::Teardown), inputs, as_of.clone(), journal).await;
        let run = run.inspect_err(|_| self.forget_teardown_hosts())?;
        self.take_in_teardown(&run, as_of, removed, journal).await
    }

    fn forget_teardown_hosts(&mut self) {
        self.state.history.teardown.hosts.clear();
        self.state.history.teardown.wrong_machines.clear();
    }

    async fn take_in_teardown(
        &mut self,
        run: &Run,
        as_of: String,
        removed: &mut Vec<(Places, Mark)>,
        journal: &mut Journal,
    ) -> Result<(), Error> {
        self.forget_teardown_hosts();
        let history = &mut self.state.history;
        let shortfall = history.teardown_shortfall(run);
        history.teardown.record(run);
        history.footprint.record_teardown(run);
        sharing::name_claimants(&self.spec, history, &Holders::new(&self.neighbours, &self.spec.object.key));
        removed.extend(history.footprint.taken_by(run));
        if shortfall.is_none() {
            history.teardown.succeeded_as = Some(as_of);
        }
        // That it came to no host is no reason to run it again, if checks will follow to tell.
        let is_left_to_checks = !self.spec.trusts_teardown() && run.results.is_empty() && run.error.is_none();
        self.state.accept_machines(run);
        let failure = shortfall.filter(|_| !is_left_to_checks).map(|it| it + &verdict::skipped(&self.state.history));
        self.end_run(run, failure.as_deref(), journal).await;
        failure.map_or(Ok(()), |failure| Err((failure + &self.what_it_went_without()).into()))
    }

    /// Puts the repository and the roles that were applied back in the spec, unless they were edited since the deletion began.
    async fn begin_deletion(&mut self, journal: &mut Journal) -> Result<(), Error> {
        if self.repairs.is_none() {
            let sources = Sources::of(&self.spec);
            let repairs = sources.repairs_since(self.state.sources_at_deletion.get_or_insert_with(|| sources.clone()));
            self.restored_fields = self.state.inputs.restore_sources(&mut self.spec, repairs);
            self.repairs = Some(repairs);
            self.end_lost_run(None, journal).await;
            self.drop_plan();
            self.turn_down_requests(journal).await;
        }
        self.use_up_acceptances(journal).await
    }

    async fn run_as_applied(&mut self, kind: RunKind, journal: &mut Journal) -> Result<Run, Error> {
        let inputs = self.inputs_as_applied(journal).await?;
        self.prepare_and_run(Purpose::Deletion(kind), &inputs, journal).await
    }

    async fn inputs_as_applied(&mut self, journal: &Journal) -> Result<Inputs, Error> {
        if let Some(inputs) = &self.inputs {
            return Ok(inputs.clone());
        }
        let reader = Reader::new(&self.shared.kube, &self.spec, &self.state.inputs);
        let inputs = reader.read_for_teardown(self.repairs.unwrap_or_default()).await?;
        self.pin(inputs, journal).await
    }

    /// Tells of edits that a user may count on, and that the teardown does not see.
    fn what_it_went_without(&self) -> String {
        let mut notes = String::new();
        for field in &self.restored_fields {
            notes += &format!("\nAn edit of {field} was never applied, and is not used. Edit it again to use it.");
        }
        let live = self.inputs.as_ref().and_then(|inputs| inputs.live());
        let settings = live.map(|live| self.state.inputs.changed_settings(live)).unwrap_or_default();
        if !settings.is_empty() {
            let settings = text::enumerate(settings, 5);
            notes +=
                &format!("\nAs applied, though changed since: {settings}. A play's `environment` can set another.");
        }
        notes
    }
}
