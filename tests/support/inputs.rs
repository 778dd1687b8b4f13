//! ProviderConfigs, and the ways in which a spec names its inputs.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{CLUSTER_API, ProviderProcess, World, merged, resource};

/// A key of a Secret or ConfigMap.
pub fn key_of(object: &Value, key: &str) -> Value {
    json!({"name": object["metadata"]["name"], "namespace": object["metadata"]["namespace"], "key": key})
}

/// An entry of `inventories`.
pub fn source(secret: &Value, key: &str) -> Value {
    json!({"source": "Secret", "secretRef": key_of(secret, key)})
}

/// An entry of `credentials`, which is named after its key.
pub fn credential(secret: &Value, key: &str) -> Value {
    merged(source(secret, key), json!({ "filename": key }))
}

/// An entry of `varFiles`.
pub fn var_file(object: &Value, key: &str) -> Value {
    match object["kind"].as_str() {
        Some("Secret") => json!({"source": "SecretKey", "secretKeyRef": key_of(object, key)}),
        _ => json!({"source": "ConfigMapKey", "configMapKeyRef": key_of(object, key)}),
    }
}

/// A manifest that uses a configuration of any kind.
pub fn using(config: &Value, manifest: Value) -> Value {
    let kind = Some(&config["kind"]).filter(|_| config["apiVersion"] != CLUSTER_API);
    merged(manifest, json!({"spec": {"providerConfigRef": {"kind": kind, "name": config["metadata"]["name"]}}}))
}

/// A play on localhost, with one task a line.
pub fn local_play(tasks: &[&str]) -> String {
    let tasks: String = tasks.iter().map(|task| format!("    - {task}\n")).collect();
    format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n{tasks}")
}

/// A task that reports outputs.
pub fn report(outputs: Value) -> String {
    json!({"set_stats": {"data": {"finale_outputs": outputs}}}).to_string()
}

impl World {
    /// A cluster-scoped ProviderConfig.
    pub fn config(&self, spec: Value) -> Value {
        self.create(resource(CLUSTER_API, "ProviderConfig", None, &Self::unique("config"), json!({ "spec": spec })))
    }

    /// The same with these files as its credentials, and these variables.
    pub fn config_with(&self, files: Value, vars: &[(&str, &str)]) -> Value {
        let secret = self.secret(files.clone());
        let credentials: Vec<_> = files.as_object().unwrap().keys().map(|name| credential(&secret, name)).collect();
        let vars: Vec<_> = vars.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
        self.config(json!({"credentials": credentials, "vars": vars}))
    }

    pub fn config_map(&self, data: Value) -> Value {
        self.create(resource("v1", "ConfigMap", Some(&self.namespace), &Self::unique("map"), json!({ "data": data })))
    }

    /// Waits until the current spec is applied, and returns the outputs.
    #[track_caller]
    pub fn outputs(&self, object: &Value) -> Value {
        self.get(&self.ready(object.clone()))["status"]["atProvider"]["outputs"].take()
    }
}

impl ProviderProcess {
    pub fn folder(&self, object: &Value) -> PathBuf {
        self.work_dir.join(object["metadata"]["uid"].as_str().unwrap())
    }

    /// What each of an object's runs printed, as far as that is kept.
    pub fn artifacts(&self, object: &Value) -> Vec<String> {
        let runs = self.folder(object).join("artifacts").read_dir().into_iter().flatten().flatten();
        runs.filter_map(|run| std::fs::read_to_string(run.path().join("stdout")).ok()).collect()
    }
}
