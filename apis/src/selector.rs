//! Ways to name another object.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A key of a Secret or ConfigMap in any namespace.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KeySelector {
    /// The name of the object.
    pub name: String,
    /// The namespace of the object.
    pub namespace: String,
    /// The key within its data.
    pub key: String,
}

/// A key of a Secret or ConfigMap in the namespace of the object that names it.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LocalKeySelector {
    /// The name of the object, which is in this namespace.
    pub name: String,
    /// The key within its data.
    pub key: String,
}

/// An object in any namespace.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct QualifiedName {
    /// The name of the object.
    pub name: String,
    /// The namespace of the object.
    pub namespace: String,
}

/// An object in the namespace of the object that names it.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LocalName {
    /// The name of the object, which is in this namespace.
    pub name: String,
}
