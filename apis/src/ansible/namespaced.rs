//! `ansible.m.crossplane.io/v1alpha1`: the namespaced kinds of Crossplane v2.

#![allow(missing_docs, reason = "the derive writes root structs whose fields have no docs")]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AtProvider, ConfigStatus, Confinement, Parameters, Settings, UsageTarget};
use crate::{KeySelector, LocalKeySelector, ManagedStatus, NamespacedSpec};

/// The desired state of an AnsibleRun.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "ansible.m.crossplane.io", version = "v1alpha1", kind = "AnsibleRun", namespaced)]
#[kube(status = "ManagedStatus<AtProvider>", attr = "non_exhaustive")]
#[kube(category = "crossplane", category = "managed", category = "ansible", shortname = "arun")]
#[kube(doc = "Ansible content that is applied while the object exists, and proven torn down before it goes.")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AnsibleRunSpec {
    /// What to run, where, and how to tear it down. Set one of playbookInline, roles, playbook and playbooks.
    pub for_provider: Parameters<LocalKeySelector>,
    /// The configuration that gives credentials, requirements and environment variables.
    #[serde(default)]
    pub provider_config_ref: ConfigReference,
    #[serde(flatten)]
    pub managed: NamespacedSpec,
}

/// What every run that uses this ProviderConfig gets.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "ansible.m.crossplane.io", version = "v1alpha1", kind = "ProviderConfig", namespaced, shortname = "apc")]
#[kube(status = "ConfigStatus", attr = "non_exhaustive")]
#[kube(doc = "Credentials, requirements and environment variables for the AnsibleRuns of one namespace.")]
#[non_exhaustive]
pub struct ProviderConfigSpec {
    #[serde(flatten)]
    pub settings: Settings<LocalKeySelector>,
}

/// What every run that uses this ClusterProviderConfig gets.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "ansible.m.crossplane.io", version = "v1alpha1", kind = "ClusterProviderConfig", shortname = "acpc")]
#[kube(status = "ConfigStatus", attr = "non_exhaustive")]
#[kube(doc = "Credentials, requirements and environment variables for the AnsibleRuns of every namespace.")]
#[non_exhaustive]
pub struct ClusterProviderConfigSpec {
    /// What its runs may reach in the provider's pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confinement: Option<Confinement>,
    #[serde(flatten)]
    pub settings: Settings<KeySelector>,
}

/// The fields of a usage, which has them at its top level in place of a spec.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "ansible.m.crossplane.io", version = "v1alpha1", kind = "ProviderConfigUsage", namespaced)]
#[kube(doc = "Says that an object uses a configuration, which therefore cannot go. The provider writes these.")]
#[serde(rename_all = "camelCase")]
pub(crate) struct UsageFields {
    /// The configuration that is used.
    provider_config_ref: ConfigReference,
    /// The object that uses it.
    resource_ref: UsageTarget,
}

/// A ProviderConfig or a ClusterProviderConfig.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct ConfigReference {
    /// ProviderConfig, for one in this namespace, or ClusterProviderConfig.
    #[schemars(extend("enum" = ["ProviderConfig", "ClusterProviderConfig"]))]
    pub kind: String,
    /// The name of the configuration.
    pub name: String,
}

impl Default for ConfigReference {
    fn default() -> Self {
        Self { kind: "ClusterProviderConfig".into(), name: "default".into() }
    }
}
