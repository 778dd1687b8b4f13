//! Where credentials, inventories and variables come from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the content of a file comes from.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Source<Selector> {
    /// Secret, Environment or Filesystem, with the field of that name; or None for empty content.
    /// Namespaced objects may use only Secret and None. InjectedIdentity is refused.
    pub source: SourceKind,
    /// For Secret: the key that holds the content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<Selector>,
    /// For Environment: the provider's environment variable that holds the content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<EnvironmentSelector>,
    /// For Filesystem: the file, on the provider's disk, that holds the content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fs: Option<FileSelector>,
}

/// A kind of [`Source`].
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum SourceKind {
    /// Empty content.
    None,
    /// A key of a Secret.
    Secret,
    /// Refused: an identity is not the content of a file.
    InjectedIdentity,
    /// A variable of the provider's environment.
    Environment,
    /// A file on the provider's disk.
    Filesystem,
}

/// A variable of the provider's environment.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EnvironmentSelector {
    /// The name of the variable.
    pub name: String,
}

/// A file on the provider's disk.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FileSelector {
    /// The path of the file.
    pub path: String,
}

/// A YAML or JSON mapping of variables.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct VarFile<Selector> {
    /// ConfigMapKey or SecretKey. Values from a Secret are masked in messages, and never evaluated as templates.
    pub source: VarFileKind,
    /// For ConfigMapKey: the key that holds the variables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map_key_ref: Option<Selector>,
    /// For SecretKey: the key that holds the variables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_key_ref: Option<Selector>,
}

/// A kind of [`VarFile`].
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum VarFileKind {
    /// A key of a ConfigMap.
    ConfigMapKey,
    /// A key of a Secret.
    SecretKey,
}
