//! What ProviderConfigs and their usages have in both scopes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Source;
use crate::{Condition, KeySelector};

/// What every run that uses a ProviderConfig gets.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(bound(deserialize = "Selector: Deserialize<'de>"))]
#[non_exhaustive]
pub struct Settings<Selector> {
    /// Files to write into the working directory, where playbooks name them by relative path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<Credential<Selector>>,
    /// The text of a requirements.yml: roles and collections to install with ansible-galaxy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requirements: Option<String>,
    /// Environment variables for Ansible, ansible-galaxy and git. Of two with one key, the last wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vars: Vec<EnvironmentVariable<Selector>>,
    /// Has each run take place in a Kubernetes Job. Without it, runs stay in the provider's pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner: Option<Runner>,
}

/// The pod of a Job.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Runner {
    /// Any image with sh and ansible-core 2.16 or newer. The default is the provider's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// An account in the Job's namespace, with the annotation finale.crossplane.io/impersonate: "true". Without one, the pod has no token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account_name: Option<String>,
    /// The metadata and spec of a pod, laid over Finale's: resources, placement, labels, pull secrets, volumes. Its container is named runner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::any_object")]
    pub pod_template: Option<serde_json::Value>,
}

/// A file in the working directory.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Credential<Selector> {
    /// The name of the file. One named .git-credentials is also given to git.
    pub filename: String,
    /// Where its content comes from.
    #[serde(flatten)]
    pub source: Source<Selector>,
    /// For an SSH key: the key of a Secret that holds its passphrase. The file is then written unlocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passphrase_secret_ref: Option<Selector>,
}

/// An environment variable.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EnvironmentVariable<Selector = KeySelector> {
    /// Its name.
    pub key: String,
    /// Its value. A teardown gets the one that was applied.
    #[serde(default)]
    #[schemars(transform = without_default)]
    pub value: String,
    /// In place of value: the key of a Secret that holds it. It is masked, and a teardown gets it as it is then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<Selector>,
}

/// The API server would write it into each variable that has a `secretRef`.
fn without_default(schema: &mut schemars::Schema) {
    schema.remove("default");
}

/// Confined keeps a run to its own folder, and is the default for a namespaced run. Provider, the default for a
/// cluster-scoped one, gives the provider's token, files and environment to whoever may name this configuration.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Confinement {
    /// The system's programs, and the object's own folder.
    Confined,
    /// All that the provider can: its token, its environment, and the folders of other objects.
    Provider,
}

/// The observed state of a ProviderConfig.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ConfigStatus {
    /// Terminating: the ProviderConfig was deleted, and waits for its users.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// How many objects use the ProviderConfig.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users: Option<i64>,
}

/// The object that uses a ProviderConfig.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UsageTarget {
    /// The apiVersion of the object.
    pub api_version: String,
    /// The kind of the object.
    pub kind: String,
    /// The name of the object.
    pub name: String,
    /// The UID of the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
}
