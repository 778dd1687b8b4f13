//! Words that the provider writes in a status, and that `finale why` and `finale rehearse` look for there.
//!
//! A command may be of another release than the provider, so these are a format.

/// The reason of a block by referrers.
pub(crate) const REFERENCED: &str = "Referenced";
/// The reason of a block because the object was deleted with its CRD.
pub(crate) const KIND_REMOVED: &str = "KindRemoved";
/// The reason of a block because that could not be ruled out.
pub(crate) const KIND_UNREADABLE: &str = "KindUnreadable";
/// The reason of a block because the value that a reference was applied with is not known.
pub(crate) const VALUE_UNKNOWN: &str = "ValueUnknown";
/// The reason of the condition and of the Event that say that a resource is left.
pub(crate) const RETAINED: &str = "Retained";

/// Begins the last sentence of a block, which has the command to retain.
pub(crate) const TO_RETAIN: &str = "\nTo let the object go";
/// Begins a sentence that has the command to choose a teardown. Only that to retain may follow it.
pub(crate) const TO_TEAR_DOWN: &str = ". To have it torn down";
/// Stands between a purpose and the indented lines of YAML that end a message.
pub(crate) const ADD_TO_SPEC: &str = ", add to spec.forProvider:\n";
