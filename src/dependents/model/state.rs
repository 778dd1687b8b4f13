//! What a set keeps in its record, where its users can neither read nor forge it.

use finale_apis::dependents::Owner;
use serde::{Deserialize, Serialize};

use super::crds::Crds;

const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
#[error("the set's record has version {0}; upgrade the provider")]
pub(crate) struct UnknownVersion(u32);

#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct State {
    version: u32,
    /// The account of the last apply. A deletion may go on with it once it is gone, as it is with its namespace.
    pub account: Option<String>,
    /// Keeps the digests in status from giving a secret away to guessing.
    pub salt: String,
    /// The owner that was pinned, and its UID.
    pub owner: Option<(Owner, String)>,
    #[serde(default, rename = "definitions")]
    pub crds: Crds,
}

impl State {
    pub fn or_new(recorded: Option<Self>) -> Result<Self, UnknownVersion> {
        let new = || Self { version: VERSION, salt: uuid::Uuid::new_v4().to_string(), ..Self::default() };
        let state = recorded.unwrap_or_else(new);
        if state.version == VERSION { Ok(state) } else { Err(UnknownVersion(state.version)) }
    }

    /// An owner is not read again, so that neither a successor of its name nor an orphaning deletion moves the set.
    pub fn has_pinned(&self, owner: Option<&Owner>) -> bool {
        self.owner.as_ref().map(|(pinned, _)| pinned) == owner
    }
}
