//! The four calls of [`ExternalClient`], for one AnsibleRun.

mod keep;
mod remove;

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use finale_apis::ansible::RunKind;

use super::executor::Job;
use super::inputs::{Inputs, Reader};
use super::memory::Memory;
use super::run::Run;
use super::runner::Runner;
use super::spec::Spec;
use super::{Shared, absence, takeover};
use crate::managed::{Blocker, Deleted, Error, ExternalClient, Intent, Journal, Object, Observation, Presence, Reads};

pub(super) struct Client {
    shared: Arc<Shared>,
    spec: Spec,
    memory: Memory,
    /// Read when the first call needs them, since a deletion may need none.
    inputs: Option<Inputs>,
    /// Where they came from.
    reads: Reads,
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
        let spec = Spec::decode(object)?;
        let memory = Memory::load(journal)?.unwrap_or_else(|| {
            let mut memory = Memory::begin(journal.history_is_unknown() || takeover::has_run(&spec));
            memory.inherited = takeover::is_applied(&spec).then(|| takeover::digest(&spec));
            memory
        });
        Ok(Self { shared, spec, memory, inputs: None, reads: Reads::default() })
    }

    async fn inputs(&mut self, journal: &Journal) -> Result<Inputs, Error> {
        if let Some(inputs) = &self.inputs {
            return Ok(inputs.clone());
        }
        let (mut inputs, reads) = Reader::new(&self.shared.kube, &self.spec, &self.memory.inputs).read().await?;
        self.reads = reads;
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
        Ok(self.run_job(job, journal).await)
    }

    async fn run_job(&self, job: Job, journal: &mut Journal) -> Run {
        let (kind, started) = (job.kind, Instant::now());
        let run = job.run(&self.shared.runtime, journal).await;
        self.shared.metrics.observe(kind, &run, started.elapsed());
        run
    }

    fn content_digest(&self) -> String {
        self.spec.content_digest(self.memory.inputs.commit(&self.spec))
    }
}
