//! What answered for a host.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::managed::resource::Mark;

/// By the name of a host or delegate. One may be reached in several ways.
pub(in crate::ansible) type ByHost = BTreeMap<String, Vec<Machine>>;

/// The twin of `machines.py`, which explains the fields. The history stores this, so they are a format.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(in crate::ansible) struct Machine {
    pub address: String,
    pub id: String,
    pub key: String,
    /// Its host and address, masked.
    #[serde(default)]
    pub shown: String,
}

pub(in crate::ansible) const LOCAL: &str = "local://";

impl Machine {
    /// The provider's own, if that is the address.
    pub fn local_at(address: &str) -> Option<Self> {
        (address == LOCAL).then(|| Self {
            address: LOCAL.into(),
            id: LOCAL.into(),
            key: String::new(),
            shown: String::new(),
        })
    }

    pub fn transport(&self) -> &str {
        self.address.split(':').next().unwrap_or_default()
    }

    pub fn is_local(&self) -> bool {
        self.transport() == "local"
    }

    /// What other objects know it by.
    pub fn place(&self) -> Mark {
        Mark::of(if self.is_local() { LOCAL } else { &self.id })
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
