//! `ansible.crossplane.io/v1alpha1`: the cluster-scoped kinds of provider-ansible.

#![allow(missing_docs, reason = "the derive writes root structs whose fields have no docs")]

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AtProvider, ConfigStatus, Confinement, Parameters, Settings, UsageTarget};
use crate::{ClusterSpec, KeySelector, ManagedStatus};

/// The desired state of an AnsibleRun.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "ansible.crossplane.io", version = "v1alpha1", kind = "AnsibleRun")]
#[kube(status = "ManagedStatus<AtProvider>", attr = "non_exhaustive")]
#[kube(doc = "Ansible content that is applied while the object exists, and proven torn down before it goes.")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AnsibleRunSpec {
    /// What to run, where, and how to tear it down. Set one of playbookInline, roles, playbook and playbooks.
    pub for_provider: Parameters<KeySelector>,
    /// The ProviderConfig that gives credentials, requirements and environment variables.
    #[serde(default)]
    pub provider_config_ref: ConfigReference,
    /// Refused: Crossplane has dropped external secret stores. Use writeConnectionSecretToRef.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publish_connection_details_to: Option<SecretStoreTarget>,
    #[serde(flatten)]
    pub managed: ClusterSpec,
}

/// What every run that uses this ProviderConfig gets.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "ansible.crossplane.io", version = "v1alpha1", kind = "ProviderConfig")]
#[kube(status = "ConfigStatus", attr = "non_exhaustive")]
#[kube(doc = "Credentials, requirements and environment variables for cluster-scoped AnsibleRuns.")]
#[non_exhaustive]
pub struct ProviderConfigSpec {
    /// What its runs may reach in the provider's pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confinement: Option<Confinement>,
    #[serde(flatten)]
    pub settings: Settings<KeySelector>,
}

/// The fields of a usage, which has them at its top level in place of a spec.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "ansible.crossplane.io", version = "v1alpha1", kind = "ProviderConfigUsage")]
#[kube(doc = "Says that an object uses a ProviderConfig, which therefore cannot go. The provider writes these.")]
#[serde(rename_all = "camelCase")]
pub(crate) struct UsageFields {
    /// The ProviderConfig that is used.
    provider_config_ref: ConfigReference,
    /// The object that uses it.
    resource_ref: UsageTarget,
}

/// A cluster-scoped configuration object.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct ConfigReference {
    /// The name of the object.
    pub name: String,
    /// Accepted for provider-ansible's manifests, and without effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<ReferencePolicy>,
}

impl Default for ConfigReference {
    fn default() -> Self {
        Self { name: "default".into(), policy: None }
    }
}

/// How a reference is resolved.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct ReferencePolicy {
    /// Required or Optional.
    #[serde(default = "required")]
    #[schemars(extend("enum" = ["Required", "Optional"]))]
    pub resolution: String,
    /// Always or IfNotPresent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["Always", "IfNotPresent"]))]
    pub resolve: Option<String>,
}

fn required() -> String {
    "Required".into()
}

/// A secret in an external store.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SecretStoreTarget {
    /// The name of the secret.
    pub name: String,
    /// The configuration of the store.
    #[serde(default)]
    pub config_ref: ConfigReference,
    /// The metadata of the secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<SecretStoreMetadata>,
}

/// The metadata of a secret in an external store.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct SecretStoreMetadata {
    /// Its labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<BTreeMap<String, String>>,
    /// Its annotations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<BTreeMap<String, String>>,
    /// Its type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
}
