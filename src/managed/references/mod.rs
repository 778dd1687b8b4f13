//! `spec.references`: a referrer is created after its targets, takes values from them, and is torn down first.
//!
//! A referrer saves a claim and then reads its target live. A terminating target lists claims live before its
//! teardown. Whichever comes second sees the other. A restore loses claims, so the spec of a referrer that has started
//! holds its targets too.

mod applied;
mod field_path;
mod graph;
mod referrers;
mod resolve;
mod target;

use finale_apis::Reference;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use applied::{applied_values, note_earlier};
pub(super) use field_path::FieldPath;
pub(crate) use graph::{Graph, Node};
pub(super) use referrers::{MOST_NAMED, referrers};
pub(super) use resolve::{Resolved, Unresolved, resolve};
pub(super) use target::{Target, fingerprint};

use super::controller::Controller;
use super::{Object, outputs};

/// A value that a reference took from its target.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct ReferenceValue {
    /// The reference's `as`.
    pub name: String,
    /// The value at its `fieldPath`. It is data, and must never be evaluated.
    pub value: Value,
    /// Whether the value must not be shown: the target is a Secret, or masks it in its own status.
    pub is_secret: bool,
}

/// A reference that a run has relied on, as the record keeps it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct RecordedValue {
    reference: Reference,
    /// Null without a `fieldPath`.
    value: Value,
    /// Whether the target's status masks the value. Unset if it was taken from there as it stood.
    #[serde(default)]
    hidden: Option<bool>,
}

impl RecordedValue {
    fn named(&self) -> Option<ReferenceValue> {
        let is_of_secret = self.reference.kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("Secret"));
        let is_secret = is_of_secret || self.hidden == Some(true);
        Some(ReferenceValue { name: self.reference.r#as.clone()?, value: self.value.clone(), is_secret })
    }

    /// Whether a mask was recorded in place of the value. In a shell, `DIR/***` is all that DIR holds.
    fn is_masked(&self, controller: &Controller, referrer: &Object) -> bool {
        let target = target::key_of(&referrer.key, &self.reference);
        self.hidden.is_none()
            && outputs::looks_masked(&self.value)
            && controller.registration(&target.api_version, &target.kind).is_some()
            && self
                .reference
                .field_path
                .iter()
                .flat_map(|path| path.parse())
                .any(|path: FieldPath| path.meets_outputs())
    }
}
