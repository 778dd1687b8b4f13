//! The names of objects.

use serde::{Deserialize, Serialize};

use super::Kind;

/// Names an object of any kind.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Key {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl Key {
    pub(crate) fn new(kind: &Kind, namespace: Option<&str>, name: &str) -> Self {
        Self {
            api_version: kind.resource.api_version.clone(),
            kind: kind.resource.kind.clone(),
            namespace: namespace.map(Into::into),
            name: name.into(),
        }
    }

    /// The kind as in `ansiblerun.ansible.crossplane.io`. The group is there because two groups have an AnsibleRun.
    pub(crate) fn kind_with_group(&self) -> String {
        match split_version(&self.api_version) {
            ("", _) => self.kind.to_lowercase(),
            (group, _) => format!("{}.{group}", self.kind.to_lowercase()),
        }
    }

    /// The words that name the object to kubectl.
    pub(crate) fn for_kubectl(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("-n {namespace} ")).unwrap_or_default();
        format!("{namespace}{}/{}", self.kind_with_group(), self.name)
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// The group, which is empty for the core one, and the version.
pub(crate) fn split_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{name:?} cannot be the name of a {what}; use letters, digits, '-' and '.'")]
pub(crate) struct InvalidName {
    what: String,
    name: String,
}

/// Refuses a user's text that would not stay one segment of a request's path.
pub(crate) fn check_name(what: &str, name: &str) -> Result<(), InvalidName> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "-._:@".contains(c);
    if name.len() <= 253 && name.chars().all(is_safe) && !name.trim_matches('.').is_empty() {
        return Ok(());
    }
    Err(InvalidName { what: what.into(), name: name.into() })
}
