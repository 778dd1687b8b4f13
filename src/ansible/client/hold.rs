//! What keeps an apply from starting: a cancel, its failures, or the want of an approval.

use chrono::{SecondsFormat, Utc};
use finale_apis::ansible::{RunCause, RunResult};
use finale_apis::{EventReason, ManagementAction, names};
use tokio::time::Instant;

use super::Client;
use crate::ansible::accept;
use crate::ansible::inputs::Inputs;
use crate::ansible::steering::{Occasion, Pause, Setback};
use crate::error::Error;
use crate::managed::resource::Noticed;
use crate::managed::{Hold, HoldCause, Journal};
use crate::text;

impl Client {
    pub(super) async fn find_hold(&mut self, journal: &mut Journal) -> Result<Option<Hold>, Error> {
        // The call that was following it has been dropped, and the state is not to be saved.
        if self.state.in_job.is_some() {
            return Ok(None);
        }
        let inputs = self.live_inputs(journal).await?;
        let (occasion, mut reads) = (self.occasion(&inputs, journal), self.reads.clone());
        // Only a check tells when it is due no longer.
        if self.drift.is_some() {
            reads.note_unversioned(Noticed::Never);
        }
        let setback = self.state.steering.setback.as_ref().filter(|_| self.apply_request().is_none());
        let pause = setback.and_then(|it| Some((it, it.pause(&occasion, self.spec.parameters.retries, Utc::now())?)));
        let Some((Setback { error, failures, .. }, pause)) = pause.map(|(it, pause)| (it.clone(), pause)) else {
            let advice = self.await_approval(&inputs, &occasion, journal).await?;
            return Ok(advice.map(|advice| Hold { cause: HoldCause::AwaitingApproval, advice, reads }));
        };
        if self.state.steering.pending.is_some() {
            self.drop_plan();
            self.state.save(journal).await?;
        }
        let name = self.spec.object.key.for_kubectl();
        let until_asked = format!("Nothing is applied until an input changes, or you ask: finale run {name}");
        let tries = if failures == 1 { "once".into() } else { format!("{failures} times") };
        let (cause, advice) = match pause {
            Pause::Cancelled => (HoldCause::Cancelled(error), format!("the run was cancelled. {until_asked}")),
            Pause::GaveUp => (HoldCause::GaveUp(error), format!("the apply has failed {tries}. {until_asked}")),
            Pause::Until(time) => {
                reads.note_expiring(Instant::now() + (time - Utc::now()).to_std().unwrap_or_default());
                let time = time.to_rfc3339_opts(SecondsFormat::Secs, true);
                (HoldCause::BackingOff(error), format!("the apply has failed {tries}, and is tried again at {time}"))
            }
        };
        Ok(Some(Hold { cause, advice, reads }))
    }

    pub(super) fn occasion(&self, inputs: &Inputs, journal: &Journal) -> Occasion {
        let object = &self.spec.object;
        Occasion {
            inputs: inputs.apply_digest(&self.spec, journal.references()),
            settings: text::digest(&(inputs.settings_digest(), &self.spec.parameters.timeout, accept::hosts(object))),
            nudge: text::digest(&(object.metadata.generation, object.request())),
        }
    }

    /// The token of a request that no apply has answered yet.
    pub(super) fn apply_request(&self) -> Option<&str> {
        self.state.steering.news(names::APPLY_REQUESTED_AT, self.spec.object.annotation(names::APPLY_REQUESTED_AT))
    }

    /// Why an apply of these inputs is due.
    pub(super) fn cause(&self, digest: &str) -> RunCause {
        let steering = &self.state.steering;
        let has_failed = steering.last_apply().is_some_and(|entry| entry.result != RunResult::Succeeded);
        match steering.attempted.as_deref() {
            _ if self.apply_request().is_some() => RunCause::Requested,
            _ if self.is_prune_due => RunCause::Prune,
            _ if self.drift.is_some() => RunCause::Drift,
            None if !self.state.exists => RunCause::Created,
            last if last != Some(digest) => RunCause::InputsChanged,
            _ if has_failed => RunCause::Retry,
            _ if self.state.newer_locks.is_some() => RunCause::InputsChanged,
            _ => RunCause::Repair,
        }
    }

    /// Takes in how an apply has ended. One that the provider's own end has cut short is no failure.
    pub(super) fn note_outcome(&mut self, occasion: Occasion, result: RunResult, error: Option<String>) {
        let steering = &mut self.state.steering;
        if let (RunResult::Succeeded, Some(approved)) = (result, &mut steering.approved) {
            approved.inputs = None;
        }
        if result != RunResult::Interrupted {
            let failures = steering.setback.as_ref().map_or(1, |earlier| earlier.failures.saturating_add(1));
            let failure = |error| Setback { occasion, failures, at: Utc::now(), error, is_cancelled: false };
            steering.setback = error.map(failure);
        }
    }

    /// Holds back all that would follow the last run, if the user has cancelled that, even in its last task.
    pub(super) fn heed_cancel(&mut self, failure: Option<String>, journal: &Journal) {
        let steering = &mut self.state.steering;
        let last = steering.history.last().map(|entry| entry.number);
        let Some(number) = last.filter(|number| journal.deadline().is_cancelled(*number)) else { return };
        steering.handle(names::CANCEL, &number.to_string());
        steering.approved = None;
        let inputs = self.state.applied.as_ref().or(steering.attempted.as_ref()).cloned().unwrap_or_default();
        let error = failure.unwrap_or_else(|| format!("run {number} was cancelled, and more is due"));
        let occasion = Occasion { inputs, ..Occasion::default() };
        steering.setback = Some(Setback { occasion, failures: 0, at: Utc::now(), error, is_cancelled: true });
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.state.steering.setback.as_ref().is_some_and(|setback| setback.is_cancelled)
    }

    /// Answers, once each, the requests that nothing will come of. No run is under way.
    pub(super) async fn turn_down_requests(&mut self, journal: &Journal) {
        let (object, steering) = (&self.spec.object, &self.state.steering);
        let news = |key| Some((key, steering.news(key, object.annotation(key))?.to_owned()));
        let may_apply = !object.is_terminating()
            && object.may(if self.state.exists { ManagementAction::Update } else { ManagementAction::Create });
        let is_of_the_plan = |id: &str| steering.pending.as_ref().is_some_and(|pending| pending.plan.id == id);
        let refusals = [
            news(names::CANCEL).zip(Some("no apply or prune of that number is under way")),
            news(names::APPROVE)
                .filter(|(_, id)| !is_of_the_plan(id))
                .zip(Some("no plan with that id waits for approval")),
            news(names::APPLY_REQUESTED_AT)
                .filter(|_| !may_apply)
                .zip(Some("the object is being deleted, or spec.managementPolicies allows no apply")),
        ];
        for ((key, value), why) in refusals.into_iter().flatten() {
            self.state.steering.handle(key, &value);
            let message = format!("{key}={:?} changes nothing, since {why}", text::shorten(&value, 80));
            journal.warn(EventReason::RequestIgnored, &message).await;
        }
    }
}
