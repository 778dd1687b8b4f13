//! While the object is being deleted: tears down, and makes the runs that `verdict::judge` asks for.

use finale_apis::ansible::RunKind;
use finale_apis::{BlockReason, EventReason};

use super::Client;
use crate::ansible::confinement::Reach;
use crate::ansible::inputs::{Reader, Sources};
use crate::ansible::purpose::Purpose;
use crate::ansible::run::Run;
use crate::ansible::verdict::{self, Doubts, Facts, Verdict};
use crate::error::Error;
use crate::managed::{Deleted, Journal, LastDelete, Observation, Presence};
use crate::text;

impl Client {
    pub(super) async fn observe_to_delete(
        &mut self,
        last: LastDelete,
        journal: &mut Journal,
    ) -> Result<Observation, Error> {
        self.begin_deletion(journal).await?;
        let observation = self.check_until_verdict(last, journal).await;
        // The user may now repair the spec, and the record has to tell that edit from earlier ones.
        let goes_on = match observation {
            Ok(Observation::Present(_)) => last == LastDelete::NotStarted,
            Ok(Observation::Absent(_)) => true,
            _ => false,
        };
        if !goes_on {
            self.state.save(journal).await?;
        }
        observation
    }

    async fn check_until_verdict(&mut self, last: LastDelete, journal: &mut Journal) -> Result<Observation, Error> {
        let (content_digest, mut runs) = (self.content_digest(), Vec::new());
        loop {
            let (spec, history) = (&self.spec, &self.state.history);
            let ignored_names = &spec.teardown.ignore_tasks;
            let inputs = self.inputs.as_ref().unwrap_or(&self.state.inputs);
            let lost_reach = self.reach(inputs).lacks_of(inputs.reach.as_ref().unwrap_or(&Reach::Provider));
            let doubts = &Doubts {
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
                        }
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

    pub(super) async fn tear_down(&mut self, journal: &mut Journal) -> Result<Deleted, Error> {
        // A retry comes with no observation before it.
        self.begin_deletion(journal).await?;
        self.state.history.teardown.hosts.clear();
        self.state.history.teardown.wrong_machines.clear();
        let run = self.run_as_applied(RunKind::Teardown, journal).await?;
        let history = &mut self.state.history;
        let shortfall = history.teardown_shortfall(&run);
        history.teardown.record(&run);
        history.footprint.record_teardown(&run);
        if shortfall.is_none() {
            history.teardown.succeeded_as = Some(self.spec.teardown_digest());
        }
        // That it came to no host is no reason to run it again, if checks will follow to tell.
        let is_left_to_checks = !self.spec.trusts_teardown() && run.results.is_empty() && run.error.is_none();
        let failure = shortfall.filter(|_| !is_left_to_checks);
        self.state.accept_machines(&run);
        self.state.save(journal).await?;
        failure.map_or(Ok(Deleted::Done), |failure| Err((failure + &self.what_it_went_without()).into()))
    }

    /// Puts the repository and the roles that were applied back in the spec, unless they were edited since the deletion began.
    async fn begin_deletion(&mut self, journal: &mut Journal) -> Result<(), Error> {
        if self.repairs.is_none() {
            let sources = Sources::of(&self.spec);
            let repairs = sources.repairs_since(self.state.sources_at_deletion.get_or_insert_with(|| sources.clone()));
            self.restored_fields = self.state.inputs.restore_sources(&mut self.spec, repairs);
            self.repairs = Some(repairs);
        }
        self.use_up_acceptances(journal).await
    }

    async fn run_as_applied(&mut self, kind: RunKind, journal: &mut Journal) -> Result<Run, Error> {
        let inputs = match self.inputs.clone() {
            Some(inputs) => inputs,
            None => {
                let reader = Reader::new(&self.shared.kube, &self.spec, &self.state.inputs);
                let inputs = reader.read_for_teardown(self.repairs.unwrap_or_default()).await?;
                self.pin(inputs, journal).await?
            }
        };
        self.prepare_and_run(Purpose::Deletion(kind), &inputs, journal).await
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
