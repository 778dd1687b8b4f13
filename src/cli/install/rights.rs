//! The least that an instance must be allowed: each verb stands for a request that the provider makes.

use std::collections::BTreeMap;

use finale_apis::ansible::namespaced::ClusterProviderConfig;
use serde_json::{Value, json};

use super::Options;
use crate::cli::instance::RBAC;
use crate::cli::kinds::{CONFIGS, MANAGED, USAGES};
use crate::k8s::{Kind, split_version};
use crate::provider::binding;

/// Where rules hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place<'a> {
    Everywhere,
    Namespace(&'a str),
    /// A watched namespace that the instance outlives, and whose rules must therefore lie outside it.
    Watched(&'a str),
}

/// RBAC rules, by where they hold.
pub(super) fn of(options: &Options) -> BTreeMap<Place<'_>, Vec<Value>> {
    let mut rights = BTreeMap::<_, Vec<_>>::new();
    let mut allow = |place, rules: &[Value]| rights.entry(place).or_default().extend_from_slice(rules);
    let (everywhere, home) = (Place::Everywhere, Place::Namespace(&options.namespace));
    let served = match options.scope().0 {
        None => everywhere,
        Some(watched) if watched == options.namespace => home,
        Some(watched) => Place::Watched(watched),
    };

    allow(everywhere, &[rule("apiextensions.k8s.io", "customresourcedefinitions", "get list watch")]);
    allow(home, &[rule("coordination.k8s.io", "leases", "get list create update")]);
    if served == everywhere {
        // Those of provider-ansible, in namespaces that need not exist yet.
        allow(everywhere, &[rule("coordination.k8s.io", "leases", "list watch")]);
    }
    // The records.
    allow(home, &[rule("", "secrets", "get list watch create update delete")]);
    // Inputs, connection details and logbooks. Without the right to list all these Secrets, an object that reads one is polled.
    allow(served, &[rule("", "secrets", "get create update delete"), rule("", "configmaps", "get list watch")]);
    allow(served, &[rule("", "events", "get create patch")]);
    for namespace in &options.secret_namespaces {
        allow(Place::Namespace(namespace), &[rule("", "secrets", "get")]);
    }

    let is_served = |kind: &&Kind| kind.is_in_scope(options.scope().0);
    for kind in MANAGED.iter().filter(is_served) {
        allow(served, &[on(kind, "", "get list watch create patch"), on(kind, "/status", "update")]);
        // Where OwnerReferencesPermissionEnforcement is on, as in OpenShift, `blockOwnerDeletion` needs it.
        allow(served, &[on(kind, "/finalizers", "update")]);
    }
    for kind in CONFIGS.iter().filter(is_served) {
        allow(served, &[on(kind, "", "get list watch patch"), on(kind, "/status", "patch")]);
    }
    for kind in USAGES.iter().filter(is_served) {
        allow(served, &[on(kind, "", "get list watch create update")]);
    }
    if served != everywhere {
        allow(everywhere, &[on(&Kind::of::<ClusterProviderConfig>(), "", "get")]);
    }

    let is_outlived = matches!(served, Place::Watched(_));
    if is_outlived {
        // For its finalizer. A binding's role cannot be changed, so this leads to no further right.
        let mut own_binding = rule(split_version(RBAC).0, "rolebindings", "get list watch patch");
        own_binding["resourceNames"] = json!([binding::name(&options.namespace)]);
        allow(served, &[own_binding]);
    }
    if is_outlived || options.namespace_policy || options.dependent_sets {
        // The API server takes a namespace to lie within itself, so a Role can allow just that one.
        allow(served, &[rule("", "namespaces", "get")]);
    }
    if options.dependent_sets {
        allow(served, &[rule("", "serviceaccounts", "get impersonate")]);
    }
    if options.jobs {
        let rules = [
            rule("batch", "jobs", "get list create delete"),
            rule("", "pods", "get list watch"),
            rule("", "pods/exec", "get create"),
            rule("", "events", "list"),
            rule("", "serviceaccounts", "get"),
        ];
        allow(served, &rules);
        if is_outlived {
            // A terminating namespace takes no new pod.
            allow(home, &rules);
        }
    }
    rights
}

/// Whether a role that [`of`] has made allows a verb on a resource.
pub(super) fn allows(role: &Value, verb: &str, resource: &str) -> bool {
    let has = |words: &Value, word: &str| words.as_array().is_some_and(|words| words.contains(&word.into()));
    role["rules"]
        .as_array()
        .into_iter()
        .flatten()
        .any(|rule| has(&rule["verbs"], verb) && has(&rule["resources"], resource))
}

fn on(Kind { resource, .. }: &Kind, subresource: &str, verbs: &str) -> Value {
    rule(&resource.group, &format!("{}{subresource}", resource.plural), verbs)
}

fn rule(group: &str, resource: &str, verbs: &str) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs.split(' ').collect::<Vec<_>>()})
}
