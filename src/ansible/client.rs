//! The four calls of [`ExternalClient`], for one AnsibleRun.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use finale_apis::ManagementAction;
use finale_apis::ansible::RunKind;

use super::absence::{self, Facts, Verdict};
use super::drift::{self, Drift};
use super::inputs::{Inputs, Reader};
use super::memory::Memory;
use super::run::Run;
use super::runner::Runner;
use super::spec::Spec;
use super::{Shared, takeover};
use crate::managed::{
    Blocker, Deleted, Error, Evidence, ExternalClient, Intent, Journal, LastDelete, Object, Observation, Presence, text,
};

pub(super) struct Client {
    shared: Arc<Shared>,
    spec: Spec,
    memory: Memory,
    /// Read when the first call needs them, since a deletion may need none.
    inputs: Option<Inputs>,
}

#[async_trait]
impl ExternalClient for Client {
    async fn observe(&mut self, intent: &Intent, journal: &mut Journal) -> Result<Observation, Error> {
        match intent {
            Intent::Keep => self.observe_to_keep(journal).await,
            Intent::Remove(last) => self.observe_to_remove(*last, journal).await,
        }
    }

    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        self.apply(journal).await
    }

    async fn update(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        self.apply(journal).await
    }

    async fn delete(&mut self, journal: &mut Journal) -> Result<Deleted, Error> {
        self.memory.ledger.teardown.hosts.clear();
        let run = self.run(RunKind::Teardown, journal).await?;
        let failure = self.teardown_failure(&run);
        let log = &mut self.memory.ledger.teardown;
        log.record(&run);
        if failure.is_none() {
            log.succeeded_as = Some(self.spec.teardown_digest());
        }
        self.memory.save(journal).await?;
        failure.map_or(Ok(Deleted::Done), |failure| Err(failure.into()))
    }

    fn foreseen_blocker(&self) -> Option<Blocker> {
        absence::foreseen_blocker(&self.spec, &self.memory.ledger, &self.content_digest())
    }

    fn retry_after(&self) -> Duration {
        // A malformed one is reported while the object is kept, and holds no deletion.
        self.spec.retry_after().unwrap_or(Duration::MAX)
    }
}

impl Client {
    pub fn new(shared: Arc<Shared>, object: &Object, journal: &Journal) -> Result<Self, Error> {
        let spec = Spec::decode(object)?;
        let memory = Memory::load(journal)?.unwrap_or_else(|| {
            let mut memory = Memory::begin(journal.history_is_unknown() || takeover::has_run(&spec));
            memory.inherited = takeover::is_applied(&spec).then(|| takeover::digest(&spec));
            memory
        });
        Ok(Self { shared, spec, memory, inputs: None })
    }

    async fn observe_to_keep(&mut self, journal: &mut Journal) -> Result<Observation, Error> {
        // Saved first, since an error below would overwrite the condition that tells of provider-ansible's success.
        if self.memory.inherited.is_some() {
            self.memory.save(journal).await?;
        }
        self.spec.check()?;
        let inputs = self.inputs(journal).await?;
        let wanted = inputs.apply_digest(&self.spec, journal.references());
        if self.memory.inherited.take() == Some(takeover::digest(&self.spec)) {
            self.adopt(&inputs, Some(&wanted));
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
            self.adopt(&inputs, Some(&wanted));
            self.present(Presence::up_to_date())
        } else if self.memory.applied.as_ref() != Some(&wanted) {
            self.present(Presence::outdated())
        } else {
            self.memory.inputs.git.clone_from(&inputs.git);
            let has_drifted = checks_for_drift && self.drift(journal).await? != Drift::None;
            self.present(if has_drifted { Presence::outdated() } else { Presence::up_to_date() })
        };
        if matches!(observation, Observation::Present(_)) {
            self.memory.inputs.refresh_access(inputs)?;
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
        let run = self.run(kind, journal).await?;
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
        }
        self.take_report(run, true)?;
        Ok(self.present(presence))
    }

    async fn drift(&mut self, journal: &mut Journal) -> Result<Drift, Error> {
        if self.spec.observe_playbook().is_some() {
            let run = self.run(RunKind::Observe, journal).await?;
            if reported(&run)? == Drift::Missing {
                return Ok(Drift::Missing);
            }
            self.take_report(run, false)?;
        }
        Ok(drift::assess(&self.run(RunKind::PresentCheck, journal).await?)?)
    }

    /// Takes charge of work that no apply of ours has made.
    fn adopt(&mut self, inputs: &Inputs, applied: Option<&str>) {
        self.memory.ledger.history_is_unknown = true;
        (self.memory.inputs, self.memory.applied, self.memory.exists) = (inputs.clone(), applied.map(Into::into), true);
    }

    async fn apply(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        let inputs = self.inputs(journal).await?;
        inputs.check_size()?;
        let wanted = inputs.apply_digest(&self.spec, journal.references());
        // Whatever can fail without a task having run comes before the mark, which a crash turns into doubt.
        let job = self.runner(&inputs).prepare(RunKind::Apply, journal).await?;
        (self.memory.inputs, self.memory.applied, self.memory.is_applying) = (inputs, None, true);
        self.memory.save(journal).await?;

        let run = job.run(journal).await;
        self.memory.is_applying = false;
        let content_digest = self.content_digest();
        let dropped = self.memory.ledger.record_apply(&run, &content_digest);
        let outcome = match run.failure() {
            Some(failure) => Err(failure.into()),
            None => self.take_report(run, true),
        };
        if outcome.is_ok() {
            (self.memory.applied, self.memory.exists) = (Some(wanted), true);
        }
        self.memory.save(journal).await?;
        journal.set_status("commit", serde_json::json!(self.memory.inputs.commit(&self.spec)));
        if !dropped.is_empty() {
            let hosts = text::enumerate(&dropped, 20);
            let message =
                format!("no play targets {hosts} any more, so a teardown will not look for what was made there");
            journal.warn("HostsDropped", &message).await;
        }
        outcome.map(|()| self.with_report(Presence::up_to_date()))
    }

    async fn observe_to_remove(&mut self, last: LastDelete, journal: &mut Journal) -> Result<Observation, Error> {
        let (content_digest, mut runs) = (self.content_digest(), Vec::new());
        loop {
            let (spec, ledger) = (&self.spec, &self.memory.ledger);
            let ignored_names = &spec.teardown.ignore_tasks;
            match absence::judge(Facts {
                spec,
                ignored_names,
                ledger,
                content_digest: &content_digest,
                last,
                runs: &runs,
            }) {
                Verdict::Needs(kind) => match self.run(kind, journal).await {
                    Ok(run) => runs.push((kind, run)),
                    // What keeps a check from starting has most likely failed the teardown too, which says so.
                    Err(_) if last == LastDelete::Failed => return Ok(Observation::Present(Presence::outdated())),
                    Err(error) => return Err(error),
                },
                Verdict::Present(None) => return Ok(Observation::Present(Presence::outdated())),
                Verdict::Present(Some(what)) => return Ok(Observation::Present(Presence::outdated().because(what))),
                Verdict::Blocked(blocker) => return Ok(Observation::Unknown(blocker)),
                Verdict::Absent { evidence, left_behind } => {
                    if let Some(message) = left_behind {
                        journal.warn("LeftBehind", &message).await;
                    }
                    return Ok(Observation::Absent(evidence));
                }
            }
        }
    }

    fn teardown_failure(&self, run: &Run) -> Option<String> {
        let mut hosts = self.memory.ledger.hosts.keys().filter(|host| !run.skipped_hosts.contains(*host));
        if self.spec.trusts_teardown() {
            // No check will follow to notice that it came to no host.
            let has_work = run.skipped_hosts.is_empty() || hosts.next().is_some();
            return if has_work { run.failure() } else { run.ansible_failure() };
        }
        // `ignore_unreachable` must not end the retries, or the host would never be torn down once it is back.
        let reachability = run.reachability();
        let lost =
            hosts.find_map(|host| Some(format!("could not reach {host}: {}", reachability.get(host)?.as_ref()?)));
        run.ansible_failure().or(lost)
    }

    async fn inputs(&mut self, journal: &Journal) -> Result<Inputs, Error> {
        if let Some(inputs) = &self.inputs {
            return Ok(inputs.clone());
        }
        let mut inputs = Reader::new(&self.shared.kube, &self.spec, &self.memory.inputs).read().await?;
        if inputs.git.is_none() {
            inputs.git = self.runner(&inputs).pin_commit(journal).await?;
        }
        Ok(self.inputs.insert(inputs).clone())
    }

    fn runner<'a>(&'a self, inputs: &'a Inputs) -> Runner<'a> {
        Runner { shared: &self.shared, spec: &self.spec, memory: &self.memory, inputs }
    }

    async fn run(&mut self, kind: RunKind, journal: &mut Journal) -> Result<Run, Error> {
        let inputs = self.inputs(journal).await?;
        let job = self.runner(&inputs).prepare(kind, journal).await?;
        Ok(job.run(journal).await)
    }

    fn content_digest(&self) -> String {
        self.spec.content_digest(self.memory.inputs.commit(&self.spec))
    }

    fn take_report(&mut self, run: Run, is_whole: bool) -> Result<(), Error> {
        if let Some(problem) = run.bad_report {
            return Err(problem.into());
        }
        if is_whole {
            (self.memory.outputs, self.memory.connection_details) = Default::default();
        }
        self.memory.outputs.extend(run.outputs);
        self.memory.connection_details.extend(run.connection_details);
        Ok(())
    }

    fn with_report(&self, presence: Presence) -> Presence {
        let details =
            self.memory.connection_details.iter().map(|(key, value)| (key.clone(), value.clone().into_bytes()));
        presence.with_outputs(self.memory.outputs.clone()).with_connection_details(details.collect())
    }

    fn present(&self, presence: Presence) -> Observation {
        Observation::Present(self.with_report(presence))
    }
}

fn reported(run: &Run) -> Result<Drift, String> {
    let hosts = absence::existence(RunKind::Observe, run).map_err(|blocker| blocker.message)?;
    Ok(if hosts.is_some() { Drift::None } else { Drift::Missing })
}
