//! The four calls of [`ExternalClient`], for one AnsibleRun.

mod keep;
mod machines;
mod remove;

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use finale_apis::ansible::RunKind;

use super::confinement::Reach;
use super::executor::Job;
use super::inputs::{Inputs, Reader, Repairs, Sources};
use super::memory::Memory;
use super::run::Run;
use super::runner::Runner;
use super::spec::Spec;
use super::{Shared, absence, takeover};
use crate::error::Error;
use crate::managed::resource::Reads;
use crate::managed::{Blocker, Deleted, ExternalClient, Intent, Journal, Object, Observation, Presence};

pub(super) struct Client {
    shared: Arc<Shared>,
    spec: Spec,
    memory: Memory,
    /// Read when the first call needs them, since a deletion may need none.
    inputs: Option<Inputs>,
    /// Where they came from.
    reads: Reads,
    repairs: Repairs,
    /// The fields that a deletion has put back in `spec` as they were applied.
    restored_fields: Vec<&'static str>,
}

#[async_trait]
impl ExternalClient for Client {
    async fn observe(&mut self, intent: &Intent, journal: &mut Journal) -> Result<Observation, Error> {
        self.use_up_acceptances(journal).await?;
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
        self.tear_down(journal).await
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
        let mut spec = Spec::decode(object)?;
        let mut memory = Memory::load(journal)?.unwrap_or_else(|| {
            let mut memory = Memory::begin(journal.history_is_unknown() || takeover::has_run(&spec));
            memory.inherited = takeover::is_applied(&spec).then(|| takeover::digest(&spec));
            memory
        });
        if journal.ledger_is_restored() {
            // The work may have been changed, or torn down, since the backup.
            (memory.applied, memory.ledger.was_restored) = (None, true);
        }
        let (mut repairs, mut restored_fields) = Default::default();
        if object.is_terminating() {
            let sources = Sources::of(&spec);
            repairs = sources.repairs_since(memory.sources_at_deletion.get_or_insert_with(|| sources.clone()));
            restored_fields = memory.inputs.restore_sources(&mut spec, repairs);
        } else {
            // A restored record may tell of a deletion in an earlier life.
            memory.sources_at_deletion = None;
        }
        Ok(Self { shared, spec, memory, inputs: None, reads: Reads::default(), repairs, restored_fields })
    }

    async fn inputs(&mut self, journal: &Journal) -> Result<Inputs, Error> {
        if let Some(inputs) = &self.inputs {
            return Ok(inputs.clone());
        }
        let reader = Reader::new(&self.shared.kube, &self.spec, &self.memory.inputs);
        let (mut inputs, reads) = match self.spec.object.is_terminating() {
            true => (reader.read_for_teardown(self.repairs).await?, Reads::default()),
            false => reader.read().await?,
        };
        self.reads = reads;
        if !self.spec.object.is_terminating() {
            inputs.reach = Some(self.reach(&inputs));
        }
        if inputs.git.is_none() {
            inputs.git = self.runner(&inputs).pin_commit(journal).await?;
        }
        Ok(self.inputs.insert(inputs).clone())
    }

    fn reach(&self, inputs: &Inputs) -> Reach {
        let allowed = self.shared.options.allowed_paths.iter().map(|path| path.to_string_lossy().into());
        if inputs.is_confined(&self.spec) { Reach::Confined(allowed.collect()) } else { Reach::Provider }
    }

    fn runner<'a>(&'a self, inputs: &'a Inputs) -> Runner<'a> {
        Runner { shared: &self.shared, spec: &self.spec, memory: &self.memory, inputs }
    }

    async fn run(&mut self, kind: RunKind, journal: &mut Journal) -> Result<Run, Error> {
        let inputs = self.inputs(journal).await?;
        let (job, _) = self.runner(&inputs).prepare(kind, journal).await?;
        Ok(self.run_job(job, journal).await)
    }

    async fn run_job(&self, job: Job, journal: &mut Journal) -> Run {
        let (kind, started) = (job.kind, Instant::now());
        let run = job.run(&self.shared.runtime, journal).await;
        self.shared.metrics.observe(kind, &run, started.elapsed());
        if !run.ended_processes.is_empty() {
            let message = format!(
                "a confined run leaves nothing at work in the provider's pod, so these were ended with the {kind}: {}. \
                 Have the playbook wait for them, or run them on a host",
                run.ended_processes
            );
            journal.warn("ProcessesEnded", &message).await;
        }
        run
    }

    fn content_digest(&self) -> String {
        self.spec.content_digest(self.memory.inputs.commit(&self.spec))
    }
}
