//! Outputs. The status may show them masked, and then the record has the true ones, for referrers.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Journal;
use super::record::RecordError;

/// What a client shows in place of a secret.
pub(crate) const HIDDEN: &str = "***";

/// What a client has reported.
#[derive(Clone, PartialEq)]
pub(super) struct Outputs {
    pub shown: Map<String, Value>,
    /// None if the client has kept only the masked ones.
    pub unmasked: Option<Map<String, Value>>,
}

/// The true outputs, as the record keeps them.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Unmasked {
    pub outputs: Map<String, Value>,
    /// Shown in the status, so that referrers are woken. It is random, since a digest would let a secret be guessed.
    revision: String,
}

/// Whether any part of a value may be hidden. One that has the mark by nature looks the same.
pub(super) fn looks_masked(value: &Value) -> bool {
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

/// Saves the true outputs, and only then sets the status that sends referrers to them.
pub(super) async fn publish(journal: &mut Journal, Outputs { shown, unmasked }: Outputs) -> Result<(), RecordError> {
    let (kept, unmasked) = (&mut journal.record.content.unmasked, unmasked.filter(|_| look_masked(&shown)));
    if kept.as_ref().map(|kept| &kept.outputs) != unmasked.as_ref() {
        *kept = unmasked.map(|outputs| Unmasked { outputs, revision: uuid::Uuid::new_v4().to_string() });
        journal.record.save().await?;
    }
    journal.handle.object.status.outputs_revision =
        journal.record.content.unmasked.as_ref().map(|kept| kept.revision.clone());
    journal.set_status("outputs", if shown.is_empty() { Value::Null } else { shown.into() });
    Ok(())
}
