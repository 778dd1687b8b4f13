//! `spec.references`: a referrer is created after its targets, takes values from them, and is torn down first.
//!
//! A referrer saves a claim and then reads its target live. A terminating target lists claims live before its
//! teardown. Whichever comes second sees the other.

mod field_path;
mod graph;
mod referrers;
mod resolve;
mod target;

use finale_apis::Reference;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use field_path::FieldPath;
pub(crate) use graph::{Graph, Node};
pub(super) use referrers::{MOST_NAMED, referrers};
pub(super) use resolve::{Resolved, Unresolved, applied_values, resolve};
pub(super) use target::{Target, fingerprint};

/// A value that a reference took from its target.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct ReferenceValue {
    /// The reference's `as`.
    pub name: String,
    /// The value at its `fieldPath`. It is data, and must never be evaluated.
    pub value: Value,
    /// Whether the target is a Secret, whose values must not be shown.
    pub is_secret: bool,
}

/// A reference that a run has relied on, as the record keeps it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct RecordedValue {
    reference: Reference,
    /// Null without a `fieldPath`.
    value: Value,
}

impl RecordedValue {
    fn named(&self) -> Option<ReferenceValue> {
        let is_secret = self.reference.kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("Secret"));
        Some(ReferenceValue { name: self.reference.r#as.clone()?, value: self.value.clone(), is_secret })
    }
}
