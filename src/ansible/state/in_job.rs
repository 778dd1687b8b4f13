//! A run in a Job that may be at work, with all that another provider needs to take its results in.

use serde::{Deserialize, Serialize};

use super::State;
use super::apply::Begun;
use crate::ansible::executor::job::Ticket;
use crate::ansible::mask::Secrets;
use crate::ansible::purpose::Purpose;

/// It is saved before the run starts, and goes with the save of its results.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::ansible) struct InJob {
    pub ticket: Ticket,
    pub purpose: Purpose,
    /// To mask its events with. The inputs may have changed by then.
    pub secrets: Secrets,
    pub remembered: Secrets,
    /// A digest of the instructions of a teardown, or of the steps of an undo.
    pub as_of: String,
    /// An apply's beginning, and the state then. The state around this is as if the apply had been cut short.
    pub apply: Option<Box<(Begun, State)>>,
    /// How many results that has.
    pub saved_results: usize,
}
