//! While the object lives: finds out whether an apply is due. `step` decides, and this file acts.

use finale_apis::{BlockReason, ManagementAction};

use super::Client;
use super::step::{self, Drift, Facts, Step, Work, next_step};
use crate::ansible::inputs::Inputs;
use crate::ansible::prepare::Prepared;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::Run;
use crate::ansible::{forecast, takeover};
use crate::error::Error;
use crate::managed::resource::{Noticed, Posting};
use crate::managed::{Blocker, Journal, Observation, Presence};

impl Client {
    pub(super) async fn observe_to_sync(&mut self, journal: &mut Journal) -> Result<Observation, Error> {
        // A restored record may tell of a deletion in an earlier life.
        self.state.sources_at_deletion = None;
        self.resume_sync(journal).await?;
        self.end_lost_sync(journal).await?;
        self.turn_down_requests(journal).await;
        self.use_up_acceptances(journal).await?;
        self.inherit(&journal.known_bequests(), journal).await?;
        // A crash has cut a prune short.
        journal.post(Posting::end_turn);
        // Saved first, since an error below would overwrite the condition that tells of provider-ansible's success.
        if self.state.inherited.is_some() {
            self.state.save(journal).await?;
        }
        if let Err(problem) = self.spec.check() {
            return Ok(Observation::Unknown(Blocker::new(BlockReason::InvalidSpec, problem.to_string())));
        }
        let inputs = self.live_inputs(journal).await?;
        self.follow_requirements(&inputs, journal).await?;
        let wanted = inputs.apply_digest(&self.spec, journal.references());
        if self.state.inherited.take() == Some(takeover::digest(&self.spec)) {
            self.state.inherit(&inputs, &wanted);
        }

        let (facts, mut seen, mut last_run) = (self.facts(&wanted)?, None, None);
        let step = loop {
            match next_step(facts, seen.as_ref()) {
                Step::Check(kind) => {
                    // That was the observe playbook, which may have outputs.
                    last_run.iter().try_for_each(|run| self.take_report(run, false))?;
                    let prepared = self.preparer(&inputs).prepare(Purpose::Sync(kind), journal).await?;
                    let run = self.check_prepared(Purpose::Sync(kind), prepared, &inputs, journal).await?;
                    (seen, last_run) = (Some((kind, step::assess(kind, &run, &self.state.false_alarms)?)), Some(run));
                }
                Step::Absent(evidence) => break Err(evidence),
                Step::Present(presence) => break Ok(presence),
                Step::Inherit => {
                    self.state.inherit(&inputs, &wanted);
                    break Ok(Presence::up_to_date());
                }
                Step::Observed(presence) => {
                    let is_as_applied = !facts.has_observe_playbook && presence == Presence::up_to_date();
                    self.state.note_observed(&inputs, is_as_applied.then_some(&wanted), facts.has_observe_playbook);
                    last_run.iter().try_for_each(|run| self.take_report(run, true))?;
                    break Ok(presence);
                }
            }
        };
        self.note_drift(facts, seen.map(|(_, drift)| drift), last_run.as_ref(), journal);
        let presence = match step {
            Ok(presence) => presence,
            Err(evidence) => return self.save_if_steered(journal).await.map(|()| Observation::Absent(evidence)),
        };
        self.is_prune_due = presence == Presence::up_to_date() && facts.work == Work::Applied && self.needs_pruning();
        let presence = self.with_report(if self.is_prune_due { Presence::outdated() } else { presence });
        if !presence.is_outdated() || !self.spec.object.may(ManagementAction::Update) {
            self.drop_plan();
        }
        self.state.inputs.refresh(&inputs, self.state.applied.as_ref() == Some(&wanted))?;
        self.state.save(journal).await?;
        self.show_footprint(journal);
        Ok(Observation::Present(presence))
    }

    /// A cancel holds although no provider was there to see it.
    async fn end_lost_sync(&mut self, journal: &mut Journal) -> Result<(), Error> {
        if self.state.steering.under_way().is_none() {
            return Ok(());
        }
        self.end_lost_run(None, journal).await;
        self.heed_cancel(None, journal);
        self.state.save(journal).await
    }

    /// An object that has had no request needs no record until it is applied.
    async fn save_if_steered(&mut self, journal: &mut Journal) -> Result<(), Error> {
        if self.state.steering.is_empty() { Ok(()) } else { self.state.save(journal).await }
    }

    fn note_drift(&mut self, facts: Facts, drift: Option<Drift>, check: Option<&Run>, journal: &mut Journal) {
        let condition = drift.and_then(|drift| drift.condition());
        self.drift = condition.as_ref().filter(|it| it.holds()).and_then(|it| it.message.clone());
        self.alarms = check.map(forecast::Alarms::of).unwrap_or_default();
        // What was not checked, since an apply is due anyway, stands as it did.
        if check.is_some() || !facts.checks_for_drift {
            journal.set_drift(condition);
        }
    }

    pub(super) fn show_footprint(&self, journal: &mut Journal) {
        journal.set_status("footprint", serde_json::json!(self.state.history.footprint.counts()));
    }

    fn facts(&self, wanted: &str) -> Result<Facts, Error> {
        let (spec, state) = (&self.spec, &self.state);
        Ok(Facts {
            may_create: spec.object.may(ManagementAction::Create),
            is_read_only: spec.is_read_only(),
            has_observe_playbook: spec.has_observe_playbook(),
            checks_for_drift: spec.checks_for_drift()?,
            work: match state.exists {
                true if state.applied.as_deref() == Some(wanted) && self.apply_request().is_none() => Work::Applied,
                true => Work::Outdated,
                false if state.history.is_unknown && !state.history.has_run && self.apply_request().is_none() => {
                    Work::Unknown
                }
                false => Work::None,
            },
        })
    }

    pub(super) async fn check_prepared(
        &mut self,
        purpose: Purpose,
        prepared: Prepared,
        inputs: &Inputs,
        journal: &mut Journal,
    ) -> Result<Run, Error> {
        self.make_room(&prepared, inputs, journal).await?;
        let run = self.run(purpose, prepared, None, journal).await;
        self.state.history.machines.record_check(&run);
        self.state.accept_machines(&run);
        self.use_up_acceptances(journal).await?;
        self.refuse_changed_keys(&run, journal).await.map(|()| run)
    }

    fn take_report(&mut self, run: &Run, is_whole: bool) -> Result<(), Error> {
        if let Some(problem) = &run.bad_report {
            return Err(problem.as_str().into());
        }
        self.state.take_report(run, is_whole);
        Ok(())
    }

    pub(super) fn with_report(&self, presence: Presence) -> Presence {
        let state = &self.state;
        let details = state.connection_details.iter().map(|(key, value)| (key.clone(), value.clone().into_bytes()));
        let presence = presence.with_masked_outputs(state.outputs.clone(), state.unmasked_outputs.clone());
        // An earlier release kept a key that was reported only once, and only the Secret has that.
        let presence = match state.inputs.reach {
            Some(_) => presence.with_all_connection_details(details.collect()),
            None => presence.with_connection_details(details.collect()),
        };
        // Otherwise the next observation would only compare the inputs with those that were applied.
        let needs_a_run = !state.exists
            || self.spec.is_read_only()
            || self.spec.checks_for_drift().unwrap_or(true)
            || self.will_prune_again();
        let mut reads = self.reads.clone();
        if needs_a_run {
            reads.note_unversioned(Noticed::Never);
        }
        presence.depending_only_on(reads)
    }
}
