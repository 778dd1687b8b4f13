//! What a reference names, and what it takes from its target.

use finale_apis::{Reference, names};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FieldPath, outputs};
use crate::k8s::Key;
use crate::text;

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
pub(crate) struct RecordedValue {
    pub reference: Reference,
    /// Null without a `fieldPath`.
    pub value: Value,
    /// Whether the target's status masks the value. Unset if it was taken from there as it stood.
    #[serde(default)]
    pub hidden: Option<bool>,
}

impl RecordedValue {
    pub fn named(&self) -> Option<ReferenceValue> {
        let is_of_secret = self.reference.kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("Secret"));
        let is_secret = is_of_secret || self.hidden == Some(true);
        Some(ReferenceValue { name: self.reference.r#as.clone()?, value: self.value.clone(), is_secret })
    }

    /// Whether a mask was recorded in place of the value. In a shell, `DIR/***` is all that DIR holds.
    pub fn is_masked(&self, referrer: &Key, is_managed: impl Fn(&Key) -> bool) -> bool {
        let mut paths = self.reference.field_path.iter().flat_map(|path| path.parse::<FieldPath>());
        self.hidden.is_none()
            && outputs::looks_masked(&self.value)
            && is_managed(&key_of(referrer, &self.reference))
            && paths.any(|path| path.meets_outputs())
    }
}

/// The key that a reference spells out, with the referrer's for what it leaves out.
pub(crate) fn key_of(referrer: &Key, reference: &Reference) -> Key {
    Key {
        api_version: reference.api_version.clone().unwrap_or_else(|| referrer.api_version.clone()),
        kind: match &reference.kind {
            Some(kind) if !kind.eq_ignore_ascii_case(&referrer.kind) => kind.clone(),
            _ => referrer.kind.clone(),
        },
        namespace: reference.namespace.clone().or_else(|| referrer.namespace.clone()),
        name: reference.name.clone(),
    }
}

/// A digest of all that a reference sees of its target.
pub(crate) fn fingerprint(target: &Value, path: Option<&FieldPath>) -> String {
    let hidden = path.filter(|path| path.meets_outputs()).map(|_| &target["status"]["outputsRevision"]);
    let shown = path.and_then(|path| path.find(target));
    text::digest(&(&target["metadata"]["uid"], unreadiness(target, true), shown, hidden))
}

/// Why a target cannot be relied on yet.
pub(crate) fn unreadiness(target: &Value, needs_ready: bool) -> Option<&'static str> {
    let mut conditions = target["status"]["conditions"].as_array().into_iter().flatten();
    let is_ready = conditions.any(|c| c["type"] == names::READY && c["status"] == "True");
    if target.is_null() {
        Some("does not exist; create it, or correct the reference")
    } else if !target["metadata"]["deletionTimestamp"].is_null() {
        Some("is being deleted")
    } else {
        (needs_ready && !is_ready).then_some("is not Ready")
    }
}
