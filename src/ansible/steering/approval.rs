//! A plan that waits for approval, and what an approval allows.

use std::collections::BTreeSet;

use finale_apis::ansible::Plan;
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::ansible) struct Pending {
    pub plan: Plan,
    /// A digest of all that calls for a new check when it changes.
    pub as_of: String,
    /// Part of the id, and new with each. So no id comes back, and none gives a secret away.
    pub salt: String,
    pub allows: Approved,
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::ansible) struct Approved {
    /// The digest of the inputs and the ProviderConfig that may be applied, until an apply of them has succeeded or was cancelled.
    pub inputs: Option<String>,
    /// That of the versions of roles and collections.
    pub locks: String,
    /// Those of the things that may be pruned.
    pub prunes: BTreeSet<String>,
}
