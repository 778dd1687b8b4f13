//! Outputs. The status may show them masked, and then the record has the true ones, for referrers.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a client shows in place of a secret.
pub(crate) const HIDDEN: &str = "***";

/// What a client has reported.
#[derive(Clone, PartialEq)]
pub(crate) struct Outputs {
    pub shown: Map<String, Value>,
    /// None if the client has kept only the masked ones.
    pub unmasked: Option<Map<String, Value>>,
}

/// The true outputs, as the record keeps them.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Unmasked {
    pub outputs: Map<String, Value>,
    /// Shown in the status, so that referrers are woken. It is random, since a digest would let a secret be guessed.
    pub revision: String,
}

/// Whether any part of a value may be hidden. One that has the mark by nature looks the same.
pub(crate) fn looks_masked(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(HIDDEN),
        Value::Array(items) => items.iter().any(looks_masked),
        Value::Object(fields) => look_masked(fields),
        _ => false,
    }
}

pub(crate) fn look_masked(outputs: &Map<String, Value>) -> bool {
    outputs.iter().any(|(key, value)| key.contains(HIDDEN) || looks_masked(value))
}
