//! While the object lives: finds out whether an apply is due, and applies. `step` decides, and this file acts.

use finale_apis::ansible::RunKind;
use finale_apis::{BlockReason, EventReason, ManagementAction};
use uuid::Uuid;

use super::Client;
use super::step::{self, Facts, Step, Work, next_step};
use crate::ansible::inputs::Inputs;
use crate::ansible::prepare::Prepared;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::Run;
use crate::ansible::state::Applied;
use crate::ansible::{takeover, verdict};
use crate::error::Error;
use crate::managed::resource::{Noticed, Posting};
use crate::managed::{Blocker, Journal, Observation, Presence};
use crate::text;

const APPLY: Purpose = Purpose::Sync(RunKind::Apply);

impl Client {
    pub(super) async fn observe_to_sync(&mut self, journal: &mut Journal) -> Result<Observation, Error> {
        // A restored record may tell of a deletion in an earlier life.
        self.state.sources_at_deletion = None;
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
        let presence = loop {
            match next_step(facts, seen.as_ref()) {
                Step::Check(kind) => {
                    // That was the observe playbook, which may have outputs.
                    last_run.iter().try_for_each(|run| self.take_report(run, false))?;
                    let run = self.check(kind, &inputs, journal).await?;
                    (seen, last_run) = (Some((kind, step::assess(kind, &run)?)), Some(run));
                }
                Step::Absent(evidence) => return Ok(Observation::Absent(evidence)),
                Step::Present(presence) => break presence,
                Step::Inherit => {
                    self.state.inherit(&inputs, &wanted);
                    break Presence::up_to_date();
                }
                Step::Observed(presence) => {
                    let is_as_applied = !facts.has_observe_playbook && presence == Presence::up_to_date();
                    self.state.note_observed(&inputs, is_as_applied.then_some(&wanted), facts.has_observe_playbook);
                    last_run.iter().try_for_each(|run| self.take_report(run, true))?;
                    break presence;
                }
            }
        };
        self.is_prune_due = presence == Presence::up_to_date() && facts.work == Work::Applied && self.needs_pruning();
        let presence = self.with_report(if self.is_prune_due { Presence::outdated() } else { presence });
        self.state.inputs.refresh(&inputs, self.state.applied.as_ref() == Some(&wanted))?;
        self.state.save(journal).await?;
        self.show_footprint(journal);
        Ok(Observation::Present(presence))
    }

    fn show_footprint(&self, journal: &mut Journal) {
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
                true if state.applied.as_deref() == Some(wanted) => Work::Applied,
                true => Work::Outdated,
                false if state.history.is_unknown && !state.history.has_run => Work::Unknown,
                false => Work::None,
            },
        })
    }

    async fn check(&mut self, kind: RunKind, inputs: &Inputs, journal: &mut Journal) -> Result<Run, Error> {
        let run = self.prepare_and_run(Purpose::Sync(kind), inputs, journal).await?;
        self.state.history.machines.record_check(&run);
        self.state.accept_machines(&run);
        self.use_up_acceptances(journal).await?;
        self.refuse_changed_keys(&run, journal).await.map(|()| run)
    }

    pub(super) async fn apply(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        // Installs come before the state is saved, after which a crash makes the history unknown.
        let (inputs, prepared) = match self.prepare_apply(journal).await {
            Ok(prepared) => prepared,
            Err(error) => return journal.take_back_references().await.and(Err(error)),
        };
        let (digest, reach) = (inputs.apply_digest(&self.spec, journal.references()), self.reach(&inputs));
        let begun = self.state.begin_apply(inputs, digest, reach, self.spec.selection());
        self.state.history.footprint.identity = self.spec.identity();
        let removals = journal.listen_for_removals();
        let nothing_yet = Run { is_cut_short: true, ..Run::default() };
        self.state.cut_short(&begun, &nothing_yet, &self.content_digest()).save(journal).await?;

        let mut run = self.run(APPLY, prepared, Some(&begun), journal).await;
        run.is_narrowed = self.state.history.selections.reach_beyond(&self.spec.selection(), &run);
        let listing = self.workdir().take_listing().await;
        self.state.inputs.keep_listing(listing);
        let Applied { touched_nothing, dropped_hosts } = self.state.end_apply(begun, &run, &self.content_digest());
        let refusal = self.refuse_changed_keys(&run, journal).await;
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
        let loss = self.meet_neighbours(&run, &removals, has_too_many_claims, journal).await;
        refusal?;
        run.failure().or(run.bad_report).map_or(loss, |cause| Err(cause.into()))?;
        self.finish_apply(journal).await
    }

    /// What follows an apply that has succeeded. After a crash it is all that an update does.
    pub(super) async fn finish_apply(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        if self.needs_pruning() {
            // Nothing may be removed for a spec that the user has since taken back.
            if journal.is_superseded() {
                return Ok(self.with_report(Presence::outdated()));
            }
            let inputs = self.live_inputs(journal).await?;
            self.prune(&inputs, journal).await?;
            self.show_footprint(journal);
        }
        Ok(self.with_report(Presence::up_to_date()))
    }

    async fn prepare_apply(&mut self, journal: &Journal) -> Result<(Inputs, Prepared), Error> {
        let mut inputs = self.live_inputs(journal).await?;
        self.spec.check_inventory()?;
        inputs.check_size()?;
        self.state.password_seed.get_or_insert_with(|| format!("{}{}", Uuid::new_v4(), Uuid::new_v4()));
        let prepared = self.preparer(&inputs).prepare(APPLY, journal).await?;
        inputs.locks = Some(prepared.locks.clone());
        Ok((inputs, prepared))
    }

    fn take_report(&mut self, run: &Run, is_whole: bool) -> Result<(), Error> {
        if let Some(problem) = &run.bad_report {
            return Err(problem.as_str().into());
        }
        self.state.take_report(run, is_whole);
        Ok(())
    }

    fn with_report(&self, presence: Presence) -> Presence {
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
