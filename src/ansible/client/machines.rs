//! What the client does about the machines that a run has met.

use finale_apis::EventReason;

use super::Client;
use crate::ansible::accept;
use crate::ansible::run::Run;
use crate::error::Error;
use crate::managed::Journal;
use crate::text;

impl Client {
    /// Saves the machines that the user has vouched for, and only then withdraws that word. No run starts before.
    pub(super) async fn use_up_acceptances(&mut self, journal: &mut Journal) -> Result<(), Error> {
        if self.state.used_acceptances.is_empty() {
            return Ok(());
        }
        self.state.save(journal).await?;
        let [of_cluster, of_namespace] = crate::ansible::kinds();
        let kind = if self.spec.object.namespace().is_some() { of_namespace } else { of_cluster };
        accept::take_off(&self.shared.kube, &kind, &mut self.spec.object, &self.state.used_acceptances).await?;
        self.state.used_acceptances.clear();
        self.state.save(journal).await
    }

    /// Fails a run of a living object that has met a changed host key.
    pub(super) async fn refuse_changed_keys(&self, run: &Run, journal: &Journal) -> Result<(), Error> {
        if run.wrong_machines.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the host key has changed of {}, so nothing was run there. If you know why, accept it: {}",
            text::enumerate(run.wrong_machines.values(), 5),
            accept::command(&self.spec.object, &accept::with(&self.spec.object, run.wrong_machines.keys()))
        );
        journal.warn(EventReason::TargetChanged, &message).await;
        Err(format!("{}: {message}", EventReason::TargetChanged).into())
    }
}
