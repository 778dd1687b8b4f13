//! The calls of [`ExternalClient`], for one AnsibleRun.

mod apply;
mod approval;
mod checkpoints;
mod deletion;
mod follower;
mod history;
mod hold;
mod inputs;
mod jobs;
mod machines;
mod progress;
mod prune;
mod resume;
mod run;
mod sharing;
mod step;
mod sync;
mod undo;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::confinement::Reach;
use super::executor::job::{self, Pod};
use super::forecast::Alarms;
use super::inputs::{Inputs, Repairs};
use super::logbook::Logbook;
use super::prepare::Preparer;
use super::spec::Spec;
use super::state::State;
use super::workdir::Workdir;
use super::{Shared, takeover, verdict};
use crate::error::Error;
use crate::managed::resource::Reads;
use crate::managed::{
    Blocker, Deleted, ExternalClient, Hold, Intent, Journal, Neighbour, Object, Observation, Presence,
};

pub(super) struct Client {
    shared: Arc<Shared>,
    spec: Spec,
    state: State,
    /// Read when the first call needs them, since a deletion may need none.
    inputs: Option<Inputs>,
    /// Where they came from.
    reads: Reads,
    /// Set by the first call of a deletion.
    repairs: Option<Repairs>,
    /// The fields that a deletion has put back in `spec` as they were applied.
    restored_fields: Vec<&'static str>,
    /// The other objects, each time that this reconcile has seen them. What was left to one stays left to it.
    neighbours: Vec<Arc<Neighbour>>,
    /// Whether a check of this reconcile has shown that the teardown reads the state.
    reads_state: bool,
    /// The observation found the work as applied, so an update has only to prune.
    is_prune_due: bool,
    /// The observation found that the attempt at the deletion which a crash has interrupted had succeeded.
    is_torn_down: bool,
    /// The drift that the observation found, if an apply is due for that.
    drift: Option<String>,
    /// The tasks that it was found by.
    alarms: Alarms,
    logbook: Logbook,
    /// Where the runs of this reconcile take place, if that is in a Job.
    pod: Option<Pod>,
    /// The last run could not have one.
    awaits_pod: bool,
    has_dismissed_job: bool,
}

#[async_trait]
impl ExternalClient for Client {
    async fn observe(&mut self, intent: &Intent, journal: &mut Journal) -> Result<Observation, Error> {
        let observation = match intent {
            Intent::Keep => self.observe_to_sync(journal).await,
            Intent::Remove(last) => self.observe_to_delete(*last, journal).await,
        };
        let is_leaving = matches!((intent, &observation), (Intent::Remove(_), Ok(Observation::Absent(_))));
        match is_leaving {
            // After the release, nothing would remember it.
            true => self.dismiss_job(journal).await,
            false => self.publish(journal).await,
        }
        observation
    }

    async fn hold(&mut self, journal: &mut Journal) -> Result<Option<Hold>, Error> {
        let hold = self.find_hold(journal).await;
        self.publish(journal).await;
        hold
    }

    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        self.update(journal).await
    }

    async fn update(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        let applied =
            if self.is_prune_due { Box::pin(self.finish_apply(journal)).await } else { self.apply(journal).await };
        self.publish(journal).await;
        applied
    }

    async fn delete(&mut self, journal: &mut Journal) -> Result<Deleted, Error> {
        let deleted = self.tear_down(journal).await;
        self.publish(journal).await;
        deleted
    }

    async fn disconnect(&mut self, journal: &Journal) {
        self.dismiss_job(journal).await;
    }

    fn foreseen_blocker(&self) -> Option<Blocker> {
        verdict::foreseen_blocker(&self.spec, &self.state.history, &self.content_digest())
    }

    fn unforeseeable(&self) -> Option<String> {
        verdict::unforeseeable(&self.spec, &self.state.history)
    }

    fn timeout(&self) -> Option<Duration> {
        self.spec.timeout().ok().flatten()
    }

    fn retry_after(&self) -> Duration {
        // A malformed one is reported while the object lives, and holds no deletion.
        self.spec.retry_after().unwrap_or(Duration::MAX)
    }
}

impl Client {
    pub fn new(shared: Arc<Shared>, object: &Object, journal: &Journal) -> Result<Self, Error> {
        let spec = Spec::decode(object)?;
        let mut state = State::load(journal)?.unwrap_or_else(|| {
            let mut state = State::begin(journal.history_is_unknown() || takeover::has_run(&spec));
            state.inherited = takeover::is_applied(&spec).then(|| takeover::digest(&spec));
            state
        });
        if journal.ledger_is_restored() {
            // The work may have been changed, or torn down, since the backup.
            (state.applied, state.history.was_restored) = (None, true);
        }
        Ok(Self {
            logbook: Logbook::new(shared.kube.clone(), object, journal),
            shared,
            spec,
            state,
            inputs: None,
            reads: Reads::default(),
            repairs: None,
            restored_fields: Vec::new(),
            neighbours: Vec::new(),
            reads_state: false,
            is_prune_due: false,
            is_torn_down: false,
            drift: None,
            alarms: Alarms::default(),
            pod: None,
            awaits_pod: false,
            has_dismissed_job: false,
        })
    }

    /// Resolves the ref of a repository if that is due, and keeps the inputs for the next call.
    async fn pin(&mut self, mut inputs: Inputs, journal: &Journal) -> Result<Inputs, Error> {
        if inputs.git.is_none() {
            inputs.git = self.preparer(&inputs).pin_commit(journal).await?;
        }
        Ok(self.inputs.insert(inputs).clone())
    }

    fn reach(&self, inputs: &Inputs) -> Reach {
        if let Some(runner) = inputs.runner() {
            return Reach::Confined(self.pod.as_ref().map_or_else(|| job::reach(runner), |pod| pod.reach.clone()));
        }
        let allowed = self.shared.options.allowed_paths.iter().map(|path| path.to_string_lossy().into());
        if inputs.is_confined(&self.spec) { Reach::Confined(allowed.collect()) } else { Reach::Provider }
    }

    fn preparer<'a>(&'a self, inputs: &'a Inputs) -> Preparer<'a> {
        Preparer { shared: &self.shared, spec: &self.spec, state: &self.state, inputs, neighbours: &self.neighbours }
    }

    fn workdir(&self) -> Workdir {
        Workdir::of(&self.shared.options, self.spec.object.uid())
    }

    fn content_digest(&self) -> String {
        self.spec.content_digest(self.state.inputs.commit(&self.spec))
    }
}
