//! `finale.m.crossplane.io/v1alpha1`: DependentSet, which owns what the garbage collector cannot.

#![allow(missing_docs, reason = "the derive writes a root struct whose fields have no docs")]

use chrono::{DateTime, Utc};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ManagedStatus, NamespacedSpec, any_object};

/// The annotation with which a ServiceAccount lets DependentSets and the Jobs of runs act as it, while it is `true`.
pub const IMPERSONATE: &str = "finale.crossplane.io/impersonate";
/// The annotation that has the name of an object's set, unless `trackingKeys` names another.
pub const OWNER_NAME: &str = "finale.crossplane.io/owner-name";
/// The annotation that has the namespace of an object's set, unless `trackingKeys` names another.
pub const OWNER_NAMESPACE: &str = "finale.crossplane.io/owner-namespace";
/// The annotation that has the UID of an object's set.
pub const OWNER_UID: &str = "finale.crossplane.io/owner-uid";
/// The annotation that tells which sets claim which entries of a shared object.
pub const CLAIMS: &str = "finale.crossplane.io/claims";

/// The desired state of a DependentSet.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "finale.m.crossplane.io", version = "v1alpha1", kind = "DependentSet", namespaced)]
#[kube(status = "ManagedStatus<Ledger>", attr = "non_exhaustive")]
#[kube(category = "crossplane", category = "managed", shortname = "dset")]
#[kube(doc = "Objects of any kind and scope, and entries in shared objects, that are proven gone before the set goes.")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DependentSetSpec {
    /// What to make, and as whom. In objects and entries, $(name) stands for the reference with that `as`.
    pub for_provider: Parameters,
    #[serde(flatten)]
    pub managed: NamespacedSpec,
}

/// What a set makes, and as whom.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.trackingKeys) ? has(oldSelf.trackingKeys) && self.trackingKeys == oldSelf.trackingKeys \
        : !has(oldSelf.trackingKeys)",
    "message": "trackingKeys is immutable, because objects are marked with it; make a new set",
}]))]
#[non_exhaustive]
pub struct Parameters {
    /// The ServiceAccount, in this namespace, as which every request is made.
    /// It must have the annotation finale.crossplane.io/impersonate: "true".
    pub service_account_name: String,
    /// An object, in this namespace or cluster-scoped, whose deletion deletes this set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// The annotations in which objects carry this set's name and namespace. Immutable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracking_keys: Option<TrackingKeys>,
    /// Whole objects, 2,000 at most. One that leaves this list is deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 2000))]
    pub objects: Vec<Dependent>,
    /// Parts of shared objects, 200 at most. They are added after all objects, and removed before them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200))]
    pub entries: Vec<Entry>,
}

/// The object that a set goes with.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Owner {
    /// The apiVersion of the owner.
    pub api_version: String,
    /// The kind of the owner.
    pub kind: String,
    /// The name of the owner.
    pub name: String,
}

/// The annotations that lead from an object to its set.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct TrackingKeys {
    /// The annotation for the set's name, in place of finale.crossplane.io/owner-name.
    #[schemars(length(min = 1, max = 317))]
    pub name: String,
    /// The annotation for the set's namespace, in place of finale.crossplane.io/owner-namespace.
    #[schemars(length(min = 1, max = 317))]
    pub namespace: String,
}

/// A whole object.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct Dependent {
    /// The object, for server-side apply. A namespaced one without a namespace goes in the set's.
    #[schemars(schema_with = "any_object")]
    pub manifest: Value,
    /// Waves are applied in rising order, and deleted in falling order. The default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<i32>,
    /// Take over an object of exactly this name, unless another set has it.
    /// That set hands it over instead of deleting it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopt: Option<bool>,
    /// Leave the object, without the set's annotations, where it would be deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retain: Option<bool>,
    /// Have later waves, and the set's Ready, wait until the object is Current by kstatus, or a Job has completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<bool>,
    /// Delete the object and make it again if an immutable field is edited. What it holds is lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replace: Option<bool>,
}

/// A part of a shared object. Set one of line, item and value.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// The shared object, which must exist.
    pub target: Target,
    /// A JSON pointer: to the text for a line, to the list for an item, or to the key of a map for a value.
    pub path: String,
    /// A whole line, without a line break.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
    /// An item of the list. It needs key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub item: Option<Map<String, Value>>,
    /// The field whose value tells the item from the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// A value of any type. In the data of a Secret it is plain text, as a line is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "anything")]
    pub value: Option<Value>,
    /// Leave the entry for good where it would be removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retain: Option<bool>,
}

/// A shared object.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Target {
    /// The apiVersion of the object.
    pub api_version: String,
    /// The kind of the object.
    pub kind: String,
    /// The namespace of the object, if it has one. The default is the set's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The name of the object.
    pub name: String,
}

/// All that a set may have made. Nothing else is ever deleted.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Ledger {
    /// The version of this format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ledger_version: Option<u32>,
    /// The objects. A row is saved before its object is made, and goes once that is seen to be gone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<Row>,
    /// The entries, each under the name of its target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<Row>,
    /// During a deletion, what has become of the rows that are gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

/// What has become of a set's rows.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Outcome {
    /// How many were handed over to other sets.
    pub handed_over: u32,
    /// The first ten of those, each with its new set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<String>,
    /// How many were deleted, retained or not found.
    pub others: u32,
}

/// An object, or an entry in one.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Row {
    #[serde(flatten)]
    pub object: ObjectName,
    /// The version of the API that was used. Any other will do once it is no longer served.
    pub version: String,
    /// Which entry it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<EntryName>,
    /// For a CustomResourceDefinition, the kind whose objects would go with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defines: Option<String>,
    /// The object's wave, unless that is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<i32>,
    /// Whether it is left where it would be deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retain: Option<bool>,
    /// A salted digest of the manifest, and of the fields that the set managed after it was applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<String>,
    /// A salted digest of that manifest without its metadata, or of a Job's immutable fields. It tells of an edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    /// A salted digest of those managed fields alone. It tells of drift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<String>,
    /// Whether the set took the object over, or may have, rather than made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopted: Option<bool>,
    /// How a Job has finished. It is not made again for the same immutable fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<JobResult>,
    /// Whether a Job that has failed has a TTL. One that has none is made again if it is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<bool>,
    /// Whether a write that would make it is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writing: Option<bool>,
    /// Until when a write that got no answer may still land. Absence before then proves nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settles_at: Option<DateTime<Utc>>,
    /// Since when it waits for another set to take it over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offered_at: Option<DateTime<Utc>>,
}

/// How a Job has finished.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum JobResult {
    /// It has succeeded.
    Complete,
    /// It has failed for good.
    Failed,
}

/// Names an object, whatever the version of its API.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[non_exhaustive]
pub struct ObjectName {
    /// The API group, unless it is the core group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// The kind.
    pub kind: String,
    /// The namespace, if the kind has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The name.
    pub name: String,
}

impl std::fmt::Display for ObjectName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// Names an entry within its target, without its content.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[non_exhaustive]
pub struct EntryName {
    /// The JSON pointer.
    pub path: String,
    /// For an item, the field that tells it from the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// A digest of the line, or of the value of the item's key. A value in a map has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

fn anything(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}
