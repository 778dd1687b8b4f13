//! Where connection details may have been written.

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use serde::{Deserialize, Serialize};

use crate::k8s::{InvalidName, check_name};

/// The record stores this, so its fields are a format.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct SecretName {
    pub namespace: String,
    pub name: String,
}

impl SecretName {
    pub fn api(&self, client: &kube::Client) -> Api<Secret> {
        Api::namespaced(client.clone(), &self.namespace)
    }

    pub fn check(&self) -> Result<(), InvalidName> {
        check_name("namespace", &self.namespace).and(check_name("Secret", &self.name))
    }
}

impl std::fmt::Display for SecretName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "connection Secret {}/{}", self.namespace, self.name)
    }
}
