//! The parts of spec and status that every managed kind has.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, Deletion, LocalName, QualifiedName};

/// The finalizer, annotations and condition types of managed objects.
pub mod names {
    /// Holds an object until its external resource is proven absent, or retained.
    pub const FINALIZER: &str = "finalizer.managedresource.crossplane.io";
    /// Holds a ProviderConfig until no object uses it.
    #[doc(hidden)]
    pub const CONFIG_FINALIZER: &str = "in-use.crossplane.io";
    /// The annotation that marks an object whose external resource may exist.
    #[doc(hidden)]
    pub const STARTED: &str = "finale.crossplane.io/started";
    /// The annotation that gives a teardown, as a JSON object by `as`, the values of references that are not known.
    pub const APPLIED_VALUES: &str = "finale.crossplane.io/applied-values";
    /// The annotation, on an object or its namespace, that says `delete` or `retain`.
    pub const DELETION_POLICY: &str = "finale.crossplane.io/deletion-policy";
    /// The annotation that names the external resource.
    pub const EXTERNAL_NAME: &str = "crossplane.io/external-name";
    /// The annotation that stops all work on an object while it is `true`.
    pub const PAUSED: &str = "crossplane.io/paused";
    /// The annotation that replaces `--poll` for one object.
    pub const POLL_INTERVAL: &str = "crossplane.io/poll-interval";
    /// The annotation of which each new value asks for a reconcile at once.
    pub const RECONCILE_REQUESTED_AT: &str = "crossplane.io/reconcile-requested-at";
    /// The annotation of which each new value asks an AnsibleRun for an apply.
    pub const APPLY_REQUESTED_AT: &str = "finale.crossplane.io/apply-requested-at";
    /// The annotation that ends the run of that number after its current task.
    pub const CANCEL: &str = "finale.crossplane.io/cancel";
    /// The annotation that approves the plan of that id.
    pub const APPROVE: &str = "finale.crossplane.io/approve";
    /// The condition that says whether the external resource can be used.
    pub const READY: &str = "Ready";
    /// The condition that says whether the last reconcile succeeded.
    pub const SYNCED: &str = "Synced";
    /// The condition that says what deleting the object would do.
    pub const TEARDOWN_READY: &str = "TeardownReady";
    /// The condition that is there while an apply is under way, or the provider will try again.
    pub const RECONCILING: &str = "Reconciling";
    /// The condition that is there while the provider has given up, until the user acts.
    pub const STALLED: &str = "Stalled";
    /// The condition that is there while a check finds the resource changed, or cannot tell.
    pub const DRIFTED: &str = "Drifted";
}

/// The spec fields of a cluster-scoped managed kind. Flatten it into the kind's spec, beside `forProvider`.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClusterSpec {
    /// Delete tears the external resource down with this object; Orphan leaves it.
    /// It counts only while managementPolicies is ["*"].
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
    /// What the provider may do: Observe, Create, Update, Delete, LateInitialize, or "*" for all.
    /// [Observe] adopts a resource read-only, and an empty list pauses the object.
    #[serde(default = "every_action")]
    pub management_policies: Vec<ManagementAction>,
    /// Objects that this one is created after, takes values from, and is torn down before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// The Secret to write connection details to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_connection_secret_to_ref: Option<QualifiedName>,
}

/// The spec fields of a namespaced managed kind. Flatten it into the kind's spec, beside `forProvider`.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NamespacedSpec {
    /// What the provider may do: Observe, Create, Update, Delete, LateInitialize, or "*" for all.
    /// [Observe] adopts a resource read-only, and an empty list pauses the object.
    #[serde(default = "every_action")]
    pub management_policies: Vec<ManagementAction>,
    /// Objects of this namespace that this one is created after, takes values from, and is torn down before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// The Secret, in this namespace, to write connection details to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_connection_secret_to_ref: Option<LocalName>,
}

fn every_action() -> Vec<ManagementAction> {
    vec![ManagementAction::All]
}

/// What becomes of the external resource when its object is deleted.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum DeletionPolicy {
    /// It is left as it is.
    Orphan,
    /// It is torn down.
    #[default]
    Delete,
}

/// Something that the provider may do to an external resource.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[non_exhaustive]
pub enum ManagementAction {
    /// Read it.
    Observe,
    /// Make it.
    Create,
    /// Change it.
    Update,
    /// Tear it down.
    Delete,
    /// Fill the spec in from it. Finale never writes a spec, so this changes nothing.
    LateInitialize,
    /// All of these.
    #[serde(rename = "*")]
    All,
}

/// An object that this one depends on.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reference {
    /// The apiVersion of the target. The default is this object's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    /// The kind of the target. The default is this object's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The namespace of the target. The default is this object's, which a namespaced object cannot leave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The name of the target.
    pub name: String,
    /// A field of the target to take a value from, such as status.atProvider.outputs.id or data[app.conf].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_path: Option<String>,
    /// The name that the value gets. For an AnsibleRun it is a variable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#as: Option<String>,
}

/// A hold on another managed object, whose teardown waits until this object is gone.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Claim {
    /// The apiVersion of the target.
    pub api_version: String,
    /// The kind of the target.
    pub kind: String,
    /// The namespace of the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The name of the target.
    pub name: String,
    /// The UID of the target. A later object of the same name is not held.
    pub uid: String,
    /// Whether a run has relied on the target. An unused claim is withdrawn when the target is not ready.
    #[serde(default)]
    pub used: bool,
}

/// The observed state of a managed object.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
// kstatus takes an object without a status for a healthy one.
#[schemars(extend("default" = {"observedGeneration": -1}))]
#[non_exhaustive]
pub struct ManagedStatus<Observed> {
    /// What is known of the external resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_provider: Option<Observed>,
    /// Ready: the resource can be used. Synced: the last reconcile succeeded.
    /// TeardownReady: what deleting this object would do. Reconciling: an apply is under way, or will be tried again.
    /// Stalled: the provider has given up. Drifted: a check finds the resource changed, or cannot tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The progress of this object's deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion: Option<Deletion>,
    /// The managed objects whose teardown waits for this one, because of spec.references.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<Claim>,
    /// Whether another object has ever claimed this one. If so, its deletion looks for claims first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub referenced: Option<bool>,
    /// Set while atProvider.outputs hides a secret. It changes whenever the true outputs do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs_revision: Option<String>,
    /// The last metadata.generation that was reconciled successfully, or given up on. Before that it is -1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = -1))]
    pub observed_generation: Option<i64>,
    /// The version, by UID, of each object that the last reconcile read. A provider that starts, and finds them all
    /// unchanged, need not reconcile this one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub observed_inputs: BTreeMap<String, String>,
    /// The last value of the annotation crossplane.io/reconcile-requested-at that was acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_handled_reconcile_at: Option<String>,
    /// The annotations apply-requested-at, cancel and approve of finale.crossplane.io, as the provider has seen them.
    /// It notes them at once, even while it is busy.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub observed_requests: BTreeMap<String, String>,
}

impl<Observed> ManagedStatus<Observed> {
    /// The condition of a type, if it is set.
    pub fn condition(&self, r#type: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == r#type)
    }
}
