//! The least that an instance must be allowed: each verb stands for a request that the provider makes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Options;
use crate::cli::kinds::{KINDS, Kind};

/// RBAC rules, by the namespace where they hold. Those under `None` hold everywhere.
pub(super) fn of(options: &Options) -> BTreeMap<Option<&str>, Vec<Value>> {
    let mut rights = BTreeMap::<_, Vec<_>>::new();
    let mut allow = |namespace, rules: &[Value]| rights.entry(namespace).or_default().extend_from_slice(rules);
    let (everywhere, home, served) = (None, Some(options.namespace.as_str()), options.scope().0);

    allow(everywhere, &[rule("apiextensions.k8s.io", "customresourcedefinitions", "list watch")]);
    allow(home, &[rule("coordination.k8s.io", "leases", "get list create update")]);
    // The records.
    allow(home, &[rule("", "secrets", "get list watch create update delete")]);
    // Inputs and connection details. Without the right to list all these Secrets, an object that reads one is polled.
    allow(served, &[rule("", "secrets", "get create update"), rule("", "configmaps", "get list watch")]);
    allow(served, &[rule("", "events", "create")]);
    for namespace in &options.secret_namespaces {
        allow(Some(namespace), &[rule("", "secrets", "get")]);
    }

    for kind in KINDS.iter() {
        if options.scope().serves(kind) {
            allow(served, &to_serve(kind));
        } else if kind.is_default_config && has_namespaced_kinds(&kind.resource.group) {
            allow(everywhere, &[rule(&kind.resource.group, &kind.resource.plural, "get")]);
        }
    }

    if options.namespace_policy || options.dependent_sets {
        // The API server takes a namespace to lie within itself, so a Role can allow just that one.
        allow(served, &[rule("", "namespaces", "get")]);
    }
    if options.dependent_sets {
        allow(served, &[rule("", "serviceaccounts", "get impersonate")]);
    }
    rights
}

fn to_serve(kind: &Kind) -> Vec<Value> {
    let on = |part: &str, verbs| rule(&kind.resource.group, &format!("{}{part}", kind.resource.plural), verbs);
    if kind.is_managed {
        // Where OwnerReferencesPermissionEnforcement is on, as in OpenShift, `blockOwnerDeletion` needs the last.
        vec![on("", "get list watch patch"), on("/status", "update"), on("/finalizers", "update")]
    } else if kind.resource.kind.ends_with("Usage") {
        vec![on("", "get list watch create update")]
    } else {
        vec![on("", "get list watch patch"), on("/status", "patch")]
    }
}

fn has_namespaced_kinds(group: &str) -> bool {
    KINDS.iter().any(|kind| kind.is_namespaced && kind.resource.group == group)
}

fn rule(group: &str, resource: &str, verbs: &str) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs.split(' ').collect::<Vec<_>>()})
}
