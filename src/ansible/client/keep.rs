//! While the object lives: finds out whether an apply is due, and applies.

use finale_apis::ansible::RunKind;
use finale_apis::{BlockReason, ManagementAction};
use uuid::Uuid;

use super::Client;
use crate::ansible::drift::{self, Drift};
use crate::ansible::executor::Job;
use crate::ansible::inputs::Inputs;
use crate::ansible::memory::Memory;
use crate::ansible::run::Run;
use crate::ansible::{absence, ledger, takeover};
use crate::error::Error;
use crate::managed::resource::outputs::look_masked;
use crate::managed::{Blocker, Evidence, Journal, Observation, Presence};
use crate::text;

impl Client {
    pub(super) async fn observe_to_keep(&mut self, journal: &mut Journal) -> Result<Observation, Error> {
        // Saved first, since an error below would overwrite the condition that tells of provider-ansible's success.
        if self.memory.inherited.is_some() {
            self.memory.save(journal).await?;
        }
        if let Err(problem) = self.spec.check() {
            return Ok(Observation::Unknown(Blocker::new(BlockReason::InvalidSpec, problem)));
        }
        let inputs = self.inputs(journal).await?;
        let wanted = inputs.apply_digest(&self.spec, journal.references());
        if self.memory.inherited.take() == Some(takeover::digest(&self.spec)) {
            self.inherit(&inputs, &wanted);
        }
        let checks_for_drift = self.spec.checks_for_drift()?;
        // provider-ansible leaves no trace of what it applied under CheckWhenObserve, so a check has to tell.
        let may_be_inherited = checks_for_drift && self.memory.ledger.history_is_unknown && !self.memory.ledger.has_run;
        let may_create = self.spec.object.may(ManagementAction::Create);

        let observation = if self.spec.is_read_only() || (!self.memory.exists && !may_create) {
            self.observe_what_others_made(&inputs, &wanted, journal).await?
        } else if !self.memory.exists {
            if !may_be_inherited || self.drift(journal).await? != Drift::None {
                return Ok(Observation::Absent(Evidence::new("NothingCreated", "no apply has succeeded yet")));
            }
            self.inherit(&inputs, &wanted);
            self.present(Presence::up_to_date())
        } else if self.memory.applied.as_ref() != Some(&wanted) {
            self.present(Presence::outdated())
        } else {
            let has_drifted = checks_for_drift && self.drift(journal).await? != Drift::None;
            self.present(if has_drifted { Presence::outdated() } else { Presence::up_to_date() })
        };
        if matches!(observation, Observation::Present(_)) {
            self.memory.inputs.refresh(&inputs, self.memory.applied.as_ref() == Some(&wanted))?;
            self.memory.save(journal).await?;
        }
        Ok(observation)
    }

    /// Observes without the right to create: by the observe playbook, or else by a present-check.
    async fn observe_what_others_made(
        &mut self,
        inputs: &Inputs,
        wanted: &str,
        journal: &mut Journal,
    ) -> Result<Observation, Error> {
        let is_reported = self.spec.observe_playbook().is_some();
        let kind = if is_reported { RunKind::Observe } else { RunKind::PresentCheck };
        let run = self.check(kind, journal).await?;
        let drift = if is_reported { reported(&run)? } else { drift::assess(&run)? };
        let presence = match drift {
            Drift::Missing => {
                return Ok(Observation::Absent(Evidence::new(
                    "Reported",
                    format!("the {kind} reports finale_exists: false"),
                )));
            }
            Drift::Differs(changes) => Presence::up_to_date().unavailable().because(changes),
            // A report says that the work exists, and not that it is as the spec has it.
            Drift::None if is_reported && !self.spec.is_read_only() => Presence::outdated(),
            Drift::None => Presence::up_to_date(),
        };
        let is_as_applied = !is_reported && presence == Presence::up_to_date();
        if !self.memory.exists {
            self.adopt(inputs, is_as_applied.then_some(wanted));
            self.memory.exists = is_reported || is_as_applied;
        } else if !self.memory.ledger.has_run {
            // Without an apply, a teardown is aimed at what was last observed.
            self.memory.inputs = inputs.clone();
        }
        self.take_report(run, true)?;
        Ok(self.present(presence))
    }

    async fn drift(&mut self, journal: &mut Journal) -> Result<Drift, Error> {
        if self.spec.observe_playbook().is_some() {
            let run = self.check(RunKind::Observe, journal).await?;
            if reported(&run)? == Drift::Missing {
                return Ok(Drift::Missing);
            }
            self.take_report(run, false)?;
        }
        Ok(drift::assess(&self.check(RunKind::PresentCheck, journal).await?)?)
    }

    async fn check(&mut self, kind: RunKind, journal: &mut Journal) -> Result<Run, Error> {
        let run = self.run(kind, journal).await?;
        self.memory.ledger.machines.record_check(&run);
        self.memory.accept_machines(&run);
        self.use_up_acceptances(journal).await?;
        self.refuse_changed_keys(&run, journal).await.map(|()| run)
    }

    /// Takes charge of work that no apply of ours has made.
    fn adopt(&mut self, inputs: &Inputs, applied: Option<&str>) {
        self.memory.ledger.lose_track();
        (self.memory.inputs, self.memory.applied, self.memory.exists) = (inputs.clone(), applied.map(Into::into), true);
    }

    /// The same for provider-ansible's.
    fn inherit(&mut self, inputs: &Inputs, applied: &str) {
        self.adopt(inputs, Some(applied));
        self.memory.inputs.reach = None;
    }

    pub(super) async fn apply(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        // Installs come before the mark, which a crash turns into doubt.
        let (inputs, job) = match self.prepare_apply(journal).await {
            Ok(prepared) => prepared,
            Err(error) => return journal.take_back_references().await.and(Err(error)),
        };
        let wanted = inputs.apply_digest(&self.spec, journal.references());
        let (reach, has_work) = (self.reach(&inputs), self.memory.exists || self.memory.ledger.has_run);
        let earlier = std::mem::replace(&mut self.memory.inputs, inputs);
        // Only an apply that finds all its work in place shows that none lies where just an earlier one could see.
        let widest = if has_work { reach.with(earlier.reach.as_ref()) } else { reach.clone() };
        self.memory.inputs.reach = (!has_work || earlier.reach.is_some()).then(|| widest.clone());
        (self.memory.applied, self.memory.is_applying) = (None, true);
        self.memory.save(journal).await?;

        let mut run = self.run_job(job, journal).await;
        self.memory.is_applying = false;
        let listing = self.runner(&earlier).workdir().take_listing().await;
        self.memory.inputs.keep_listing(listing);
        self.memory.passwords.append(&mut run.passwords);
        let had_run = self.memory.ledger.has_run;
        let content_digest = self.content_digest();
        let dropped = self.memory.ledger.record_apply(&run, &content_digest);
        // The work is then still as the earlier inputs made it, so those are what a teardown has to aim with.
        let is_untouched = has_work && ledger::touched_nothing(&run);
        if had_run && !is_untouched {
            self.note_changed_settings(&earlier, &run);
        }
        self.memory.accept_machines(&run);
        let reach = if run.counts().changed == 0 { reach } else { widest };
        let outcome = match (self.refuse_changed_keys(&run, journal).await, run.failure()) {
            (Err(refusal), _) => Err(refusal),
            (_, Some(failure)) => Err(failure.into()),
            (_, None) => self.take_report(run, true),
        };
        if outcome.is_ok() {
            (self.memory.applied, self.memory.exists, self.memory.inputs.reach) = (Some(wanted), true, Some(reach));
        }
        if is_untouched {
            self.memory.inputs = earlier.with_credentials_of(&self.memory.inputs);
        }
        self.memory.save(journal).await?;
        if is_untouched {
            journal.take_back_references().await?;
        }
        journal.set_status("commit", serde_json::json!(self.memory.inputs.commit(&self.spec)));
        if !dropped.is_empty() {
            let hosts = text::enumerate(&dropped, 20);
            let message =
                format!("no play targets {hosts} any more, so a teardown will not look for what was made there");
            journal.warn("HostsDropped", &message).await;
        }
        self.use_up_acceptances(journal).await?;
        outcome.map(|()| self.with_report(Presence::up_to_date()))
    }

    /// Only an apply that finds all its work in place shows that other settings lead to the same.
    fn note_changed_settings(&mut self, earlier: &Inputs, apply: &Run) {
        let (rotated, has_failed) = (earlier.with_credentials_of(&self.memory.inputs), apply.failure().is_some());
        if has_failed || apply.counts().changed > 0 {
            let settings = earlier.changed_settings(&self.memory.inputs);
            self.memory.ledger.changed_settings.extend(settings.into_iter().chain(rotated.rotated()));
        }
        if has_failed {
            self.memory.inputs.keep_rotations_of(rotated);
        }
    }

    async fn prepare_apply(&mut self, journal: &Journal) -> Result<(Inputs, Job), Error> {
        let mut inputs = self.inputs(journal).await?;
        inputs.check_size()?;
        self.memory.password_seed.get_or_insert_with(|| format!("{}{}", Uuid::new_v4(), Uuid::new_v4()));
        let (job, locks) = self.runner(&inputs).prepare(RunKind::Apply, journal).await?;
        inputs.locks = Some(locks);
        Ok((inputs, job))
    }

    fn take_report(&mut self, run: Run, is_whole: bool) -> Result<(), Error> {
        if let Some(problem) = run.bad_report {
            return Err(problem.into());
        }
        if is_whole {
            (self.memory.outputs, self.memory.connection_details) = Default::default();
        }
        let Memory { outputs, unmasked_outputs, .. } = &mut self.memory;
        let earlier = if look_masked(outputs) { unmasked_outputs.take() } else { Some(outputs.clone()) };
        outputs.extend(run.outputs);
        let earlier = earlier.filter(|_| look_masked(outputs));
        *unmasked_outputs = earlier.map(|earlier| earlier.into_iter().chain(run.unmasked_outputs).collect());
        self.memory.connection_details.extend(run.connection_details);
        Ok(())
    }

    fn with_report(&self, presence: Presence) -> Presence {
        let details =
            self.memory.connection_details.iter().map(|(key, value)| (key.clone(), value.clone().into_bytes()));
        let presence = presence.with_masked_outputs(self.memory.outputs.clone(), self.memory.unmasked_outputs.clone());
        // An earlier release kept a key that was reported only once, and only the Secret has that.
        let presence = match self.memory.inputs.reach {
            Some(_) => presence.with_all_connection_details(details.collect()),
            None => presence.with_connection_details(details.collect()),
        };
        if self.observes_without_a_run() { presence.depending_only_on(self.reads.clone()) } else { presence }
    }

    /// Whether the next observation would only compare the inputs with those that were applied.
    fn observes_without_a_run(&self) -> bool {
        self.memory.exists && !self.spec.is_read_only() && self.spec.checks_for_drift() == Ok(false)
    }

    fn present(&self, presence: Presence) -> Observation {
        Observation::Present(self.with_report(presence))
    }
}

fn reported(run: &Run) -> Result<Drift, String> {
    let hosts = absence::existence(RunKind::Observe, run).map_err(|blocker| blocker.message)?;
    Ok(if hosts.is_some() { Drift::None } else { Drift::Missing })
}
