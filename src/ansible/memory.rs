//! All that the client keeps in an object's record.

#[cfg(test)]
mod format;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::inputs::Inputs;
use super::ledger::Ledger;
use crate::managed::{Error, Journal};

const VERSION: u32 = 1;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Memory {
    version: u32,
    /// What the last apply ran with; credentials and inventories as they were last seen.
    pub inputs: Inputs,
    /// Saved before an apply, and cleared with its results. Found set, it tells of a crash.
    pub is_applying: bool,
    /// The digest of the inputs of the last apply, if that succeeded.
    pub applied: Option<String>,
    /// Whether the work has been applied in full at any time, or was adopted.
    pub exists: bool,
    /// The digest of the parameters that provider-ansible applied, until the takeover is complete.
    pub inherited: Option<String>,
    pub outputs: Map<String, Value>,
    pub connection_details: BTreeMap<String, String>,
    pub ledger: Ledger,
}

impl Memory {
    pub fn load(journal: &Journal) -> Result<Option<Self>, Error> {
        journal.ledger()?.map(Self::recalled).transpose()
    }

    fn recalled(mut self) -> Result<Self, Error> {
        if self.version != VERSION {
            return Err(
                format!("a newer Finale wrote this ledger (version {}); upgrade the provider", self.version).into()
            );
        }
        self.ledger.history_is_unknown |= std::mem::take(&mut self.is_applying);
        Ok(self)
    }

    pub fn begin(history_is_unknown: bool) -> Self {
        let mut memory = Self { version: VERSION, ..Self::default() };
        memory.ledger.history_is_unknown = history_is_unknown;
        memory
    }

    /// A ledger too large for the record gives up its detail. The object can then still be kept, and torn down.
    pub async fn save(&mut self, journal: &mut Journal) -> Result<(), Error> {
        match journal.save_ledger(self).await {
            Err(error) if Journal::is_full(&error) && self.ledger.entries().next().is_some() => {
                self.ledger.overflow();
                journal.save_ledger(self).await
            }
            saved => saved,
        }
    }
}
