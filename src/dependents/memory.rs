//! What a set keeps in its record, where its users can neither read nor forge it.

use finale_apis::dependents::Owner;
use serde::{Deserialize, Serialize};

use super::definitions::Definitions;

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
pub(super) struct Memory {
    version: u32,
    /// The account of the last apply. A deletion may go on with it once it is gone, as it is with its namespace.
    pub account: Option<String>,
    /// Keeps the digests in status from giving a secret away to guessing.
    pub salt: String,
    /// The owner that was pinned, and its UID.
    pub owner: Option<(Owner, String)>,
    #[serde(default)]
    pub definitions: Definitions,
}

impl Memory {
    pub fn recall(recorded: Option<Self>) -> Result<Self, String> {
        match recorded {
            None => Ok(Self {
                version: VERSION,
                account: None,
                salt: uuid::Uuid::new_v4().to_string(),
                owner: None,
                definitions: Definitions::default(),
            }),
            Some(memory) if memory.version == VERSION => Ok(memory),
            Some(Self { version, .. }) => Err(format!("the set's record has version {version}; upgrade the provider")),
        }
    }
}
