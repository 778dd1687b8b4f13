//! How an apply, or an observation of work that is there already, changes the state. No I/O.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Output, State, VERSION};
use crate::ansible::confinement::Reach;
use crate::ansible::history;
use crate::ansible::inputs::Inputs;
use crate::ansible::run::Run;
use crate::ansible::selection::Selection;
use crate::ansible::spec::Spec;
use crate::ansible::steering::Occasion;
use crate::managed::References;
use crate::managed::resource::outputs::look_masked;

/// What the end of an apply has to know of its beginning. The record stores it, so its fields are a format.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::ansible) struct Begun {
    pub occasion: Occasion,
    content_digest: String,
    earlier: Inputs,
    pub earlier_references: Option<References>,
    /// The values of references that are secrets.
    pub secrets: Vec<Value>,
    pub had_work: bool,
    pub selection: Selection,
    /// What this apply can see in the provider's pod; and that together with what earlier ones could.
    reach: Reach,
    widest_reach: Reach,
}

pub(in crate::ansible) struct Applied {
    /// It failed before it reached any host, so the work is still as the earlier inputs made it.
    pub touched_nothing: bool,
    /// The hosts that no play targets any more, and on which a look cannot see all that was made.
    pub dropped_hosts: Vec<String>,
}

impl State {
    pub fn begin_apply(&mut self, spec: &Spec, inputs: Inputs, occasion: Occasion, reach: Reach) -> Begun {
        let had_work = self.exists || self.history.has_run;
        let earlier = std::mem::replace(&mut self.inputs, inputs);
        let widest_reach = if had_work { reach.with(earlier.reach.as_ref()) } else { reach.clone() };
        self.inputs.reach = (!had_work || earlier.reach.is_some()).then(|| widest_reach.clone());
        (self.applied, self.pruned, self.version) = (None, None, VERSION);
        if self.history.has_run && self.history.selections.is_empty() {
            self.history.selections.assume_whole();
        }
        let content_digest = spec.content_digest(self.inputs.commit(spec));
        let (earlier_references, secrets) = Default::default();
        Begun {
            occasion,
            content_digest,
            earlier,
            earlier_references,
            secrets,
            had_work,
            selection: spec.selection(),
            reach,
            widest_reach,
        }
    }

    /// What to save before an apply and as it goes on, so that a crash is like any other end of it.
    pub fn cut_short(&self, begun: &Begun, so_far: &Run) -> Self {
        let mut state = self.clone();
        state.end_apply(begun.clone(), so_far);
        state.in_job.iter_mut().for_each(|run| run.saved_results = so_far.results.len());
        state
    }

    /// Takes in the run, however it ended.
    pub fn end_apply(&mut self, begun: Begun, run: &Run) -> Applied {
        self.passwords.extend(run.passwords.clone());
        let touched_nothing = begun.had_work && history::touched_nothing(run);
        if self.history.has_run && !touched_nothing {
            self.note_changed_settings(&begun.earlier, run);
        }
        let dropped_hosts = self.history.record_apply(run, &begun.content_digest, &begun.occasion.inputs);
        self.accept_machines(run);
        if !history::touched_nothing(run) {
            self.history.selections.record(begun.selection, run);
            self.newer_locks = None;
        }
        if run.failure().is_some() && run.bad_report.is_none() {
            self.outputs_of_failures.extend(run.unmasked_outputs.iter().map(|(key, value)| {
                (key.clone(), Output { value: value.clone(), is_secret: run.outputs.get(key) != Some(value) })
            }));
        } else if run.bad_report.is_none() {
            self.outputs_of_failures.retain(|key, _| run.is_narrowed && !run.unmasked_outputs.contains_key(key));
            self.take_report(run, !run.is_narrowed);
            // Only an apply that finds all its work in place shows that none lies where just an earlier one could see.
            self.inputs.reach = Some(if run.counts().changed == 0 { begun.reach } else { begun.widest_reach });
            (self.applied, self.exists) = (Some(begun.occasion.inputs), true);
        }
        if touched_nothing {
            self.inputs = begun.earlier.with_credentials_of(&self.inputs);
        }
        Applied { touched_nothing, dropped_hosts }
    }

    /// Only an apply that finds all its work in place shows that other settings lead to the same.
    fn note_changed_settings(&mut self, earlier: &Inputs, apply: &Run) {
        let (rotated, has_failed) = (earlier.with_credentials_of(&self.inputs), apply.failure().is_some());
        if has_failed || apply.counts().changed > 0 {
            let settings = earlier.changed_settings(&self.inputs);
            self.history.changed_settings.extend(settings.into_iter().chain(rotated.rotated()));
        }
        if has_failed {
            self.inputs.keep_rotations_of(rotated);
        }
    }

    /// Notes an observation of work that this object may not create. `applied` is set if a check found it as specified.
    pub fn note_observed(&mut self, inputs: &Inputs, applied: Option<&str>, is_reported: bool) {
        if !self.exists {
            self.adopt(inputs, applied);
            self.exists = is_reported || applied.is_some();
        } else if !self.history.has_run {
            // Without an apply, a teardown is aimed at what was last observed.
            self.inputs = inputs.clone();
        }
    }

    /// Takes charge of work that no apply of ours has made.
    fn adopt(&mut self, inputs: &Inputs, applied: Option<&str>) {
        self.history.lose_track();
        (self.inputs, self.applied, self.exists) = (inputs.clone(), applied.map(Into::into), true);
    }

    /// The same for provider-ansible's.
    pub fn inherit(&mut self, inputs: &Inputs, applied: &str) {
        self.adopt(inputs, Some(applied));
        self.inputs.reach = None;
        self.history.selections.assume_whole();
    }

    /// Takes in a run's outputs and connection details: in place of the earlier ones if `is_whole`, or else over them.
    pub fn take_report(&mut self, run: &Run, is_whole: bool) {
        if is_whole {
            (self.outputs, self.connection_details) = Default::default();
        }
        let Self { outputs, unmasked_outputs, .. } = self;
        let earlier = if look_masked(outputs) { unmasked_outputs.take() } else { Some(outputs.clone()) };
        outputs.extend(run.outputs.clone());
        let earlier = earlier.filter(|_| look_masked(outputs));
        *unmasked_outputs = earlier.map(|earlier| earlier.into_iter().chain(run.unmasked_outputs.clone()).collect());
        self.connection_details.extend(run.connection_details.clone());
    }
}
