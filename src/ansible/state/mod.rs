//! All that the client keeps in an object's record: its ledger, as the [`Journal`] calls it.

mod apply;
#[cfg(test)]
mod format;
mod in_job;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) use self::apply::{Applied, Begun};
pub(super) use self::in_job::InJob;
use self::secrets::Written;
use super::history::History;
use super::inputs::{Inputs, Locks, Sources};
use super::mask::Secrets;
use super::run::Run;
use super::steering::Steering;
use crate::error::Error;
use crate::managed::Journal;
use crate::managed::resource::outputs::looks_masked;

const VERSION: u32 = 2;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct State {
    version: u32,
    /// What the last apply ran with; the credentials as they were last seen.
    pub inputs: Inputs,
    /// Version 1 set this while an apply was under way.
    is_applying: bool,
    /// The digest of the inputs of the last apply, if that succeeded.
    pub applied: Option<String>,
    /// Whether the work has been applied in full at any time, or was adopted.
    pub exists: bool,
    /// The digest of the parameters that provider-ansible applied, until the takeover is complete.
    pub inherited: Option<String>,
    pub outputs: Map<String, Value>,
    /// Set if `outputs` look masked, and the true ones are known.
    pub unmasked_outputs: Option<Map<String, Value>>,
    /// What applies have reported since, before they failed. A teardown may need it to find their work.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    outputs_of_failures: BTreeMap<String, Output>,
    pub connection_details: BTreeMap<String, String>,
    #[serde(rename = "ledger")]
    pub history: History,
    /// The files that the `password` lookup has written in applies, and the secret that it derives new ones from.
    pub passwords: BTreeMap<String, String>,
    pub password_seed: Option<String>,
    /// The hosts of the annotation `accept-host-key` whose machines are in the history, until they are taken off it.
    pub used_acceptances: BTreeSet<String>,
    /// As the deletion found them.
    pub sources_at_deletion: Option<Sources>,
    /// The last request for a reconcile that has had the requirements installed afresh; empty for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handled_request: Option<String>,
    /// What that install chose, until it is applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newer_locks: Option<Locks>,
    /// The last prune since the last apply.
    pub pruned: Option<Pruned>,
    #[serde(skip_serializing_if = "Steering::is_empty")]
    pub steering: Steering,
    /// The tasks, by host, for which a check has shown drift that the apply of the same inputs did not find.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub false_alarms: BTreeSet<String>,
    #[serde(rename = "writtenSecrets", skip_serializing_if = "Written::is_empty")]
    written: Written,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_job: Option<InJob>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Pruned {
    /// A digest of the object's generation, and of its request for a reconcile.
    pub as_of: String,
    /// Set if it failed.
    pub retry_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    value: Value,
    is_secret: bool,
}

impl State {
    pub fn load(journal: &Journal) -> Result<Option<Self>, Error> {
        journal.ledger()?.map(Self::opened).transpose()
    }

    fn opened(mut self) -> Result<Self, Error> {
        if !(1..=VERSION).contains(&self.version) {
            return Err(
                format!("a newer Finale wrote this ledger (version {}); upgrade the provider", self.version).into()
            );
        }
        if std::mem::take(&mut self.is_applying) {
            self.history.lose_track();
        }
        Ok(self)
    }

    pub fn begin(history_is_unknown: bool) -> Self {
        let mut state = Self { version: VERSION, ..Self::default() };
        (state.history.is_unknown, state.history.machines.is_complete) = (history_is_unknown, !history_is_unknown);
        state
    }

    /// Takes in the machines of a run that the user has vouched for.
    pub fn accept_machines(&mut self, run: &Run) {
        self.history.machines.accept(run);
        self.used_acceptances.extend(run.accepted_hosts.values().cloned());
    }

    /// What earlier runs have reported or made up, and no message may show.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.connection_details.values().for_each(|detail| secrets.add_text(detail));
        self.passwords.values().for_each(|content| secrets.add_password_file(content));
        // A teardown is given these, and may not open the vault that they came from.
        let is_masked = |key: &String| self.outputs.get(key).is_none_or(looks_masked);
        let unmasked = self.unmasked_outputs.iter().flatten().filter(|(key, _)| is_masked(key));
        unmasked.for_each(|(_, value)| secrets.add_value(value));
        self.outputs_of_failures.values().filter(|it| it.is_secret).for_each(|it| secrets.add_value(&it.value));
        secrets
    }

    /// The outputs as they were last reported, unmasked.
    pub fn true_outputs(&self) -> Map<String, Value> {
        let outputs = self.unmasked_outputs.as_ref().unwrap_or(&self.outputs);
        outputs
            .clone()
            .into_iter()
            .chain(self.outputs_of_failures.iter().map(|(key, it)| (key.clone(), it.value.clone())))
            .collect()
    }

    /// A history too large for the record gives up its detail. The object can then still be synced, and torn down.
    pub async fn save(&mut self, journal: &mut Journal) -> Result<(), Error> {
        match journal.save_ledger(self).await {
            Err(error) if Journal::is_full(&error) && !self.history.is_empty() => {
                self.history.overflow();
                journal.save_ledger(self).await
            }
            saved => saved,
        }
    }
}
