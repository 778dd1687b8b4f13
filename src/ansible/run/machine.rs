//! What answered for a host.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::managed::resource::Mark;

/// By the name of a host or delegate. One may be reached in several ways.
pub(in crate::ansible) type ByHost = BTreeMap<String, Vec<Machine>>;

/// What objects know a machine by. Two mean the same one if its id is, and either its address or its instance.
pub(in crate::ansible) type Places = [Mark; 2];

/// The twin of `machines.py`, which explains the fields. The history stores this, so they are a format.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(in crate::ansible) struct Machine {
    pub address: String,
    pub id: String,
    pub key: String,
    /// Its host and address, masked.
    #[serde(default)]
    pub shown: String,
    /// Tells it from its clones, which have the same id. Only the probe can see it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub instance: String,
}

pub(in crate::ansible) const LOCAL: &str = "local://";

impl Machine {
    /// The provider's own, if that is the address.
    pub fn local_at(address: &str) -> Option<Self> {
        (address == LOCAL).then(|| Self { address: LOCAL.into(), id: LOCAL.into(), ..Self::default() })
    }

    pub fn transport(&self) -> &str {
        self.address.split(':').next().unwrap_or_default()
    }

    pub fn is_local(&self) -> bool {
        self.transport() == "local"
    }

    pub fn places(&self) -> Places {
        let instance = if self.instance.is_empty() || self.is_local() { &self.address } else { &self.instance };
        [&self.address, instance].map(|which| Mark::of(&format!("{} {which}", self.id)))
    }

    /// Keeps what an earlier sight of it has shown.
    pub fn succeed(&mut self, earlier: &Self) {
        if self.instance.is_empty() && self.is(earlier) {
            self.instance.clone_from(&earlier.instance);
        }
    }

    /// One that had no id is known by its address.
    pub fn is(&self, earlier: &Self) -> bool {
        earlier.id == self.id || earlier.id == self.address
    }
}

impl std::fmt::Display for Machine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.id == self.address { f.write_str(&self.shown) } else { write!(f, "{} ({})", self.shown, self.id) }
    }
}
