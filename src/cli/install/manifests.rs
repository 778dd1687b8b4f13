//! The objects that make up an instance.

use std::time::Duration;

use serde_json::{Value, json};

use super::Options;
use super::rights::{self, Place};
use crate::cli::instance::{NAME, Part, RBAC};
use crate::provider::binding;

/// The image's user and group.
const USER: u32 = 2000;
const METRICS_PORT: u16 = 8080;
/// Once runs have had their grace, the provider needs up to 15 s to save their results and release its Lease.
const WIND_UP_SECONDS: u64 = 25;
/// All that the image writes to, by the name of its volume.
const WRITABLE: [(&str, &str); 3] = [("work", "/ansibleDir"), ("tmp", "/tmp"), ("home", "/home/ansible")];

/// In the order of creation: a pod starts only once it has its rights.
pub(super) fn all(options: &Options, shutdown_grace: Duration) -> Vec<Part> {
    let instance = options.instance();
    let (home, role, watched) = (Some(instance.namespace), instance.role_name(), binding::name(instance.namespace));
    let labelled = |api_version, kind: &str, namespace, name, body| {
        let mut part = Part::new(api_version, kind, namespace, name);
        (part.object.metadata.labels, part.object.data) = (Some(instance.labels()), body);
        part
    };

    let mut parts = vec![namespace(instance.namespace)];
    parts.extend(crds().filter(|_| !options.skip_crds));
    parts.push(labelled("v1", "ServiceAccount", home, NAME, json!({})));
    for (place, rules) in rights::of(options) {
        let (name, (kind, role_in), (binding_kind, binding_in)) = match place {
            Place::Everywhere => (&role, ("ClusterRole", None), ("ClusterRoleBinding", None)),
            Place::Namespace(namespace) => (&role, ("Role", Some(namespace)), ("RoleBinding", Some(namespace))),
            Place::Watched(namespace) => (&watched, ("ClusterRole", None), ("RoleBinding", Some(namespace))),
        };
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": NAME}],
        });
        parts.push(labelled(RBAC, kind, role_in, name, json!({ "rules": rules })));
        parts.push(labelled(RBAC, binding_kind, binding_in, name, binding));
    }
    parts.push(labelled("apps/v1", "Deployment", home, NAME, deployment(options, shutdown_grace)));
    parts
}

pub(super) fn namespace(name: &str) -> Part {
    never_pruned(Part::new("v1", "Namespace", None, name))
}

pub(super) fn crds() -> impl Iterator<Item = Part> {
    finale_apis::crds().into_iter().map(|crd| {
        let name = crd.metadata.name.unwrap_or_default();
        let mut part = Part::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, &name);
        part.object.data = json!({"spec": crd.spec});
        never_pruned(part)
    })
}

/// Deleting a CRD deletes every object of its kind, and the namespace holds the records.
fn never_pruned(mut part: Part) -> Part {
    part.object.metadata.annotations =
        Some(finale_apis::NEVER_PRUNED.map(|(key, value)| (key.into(), value.into())).into());
    part
}

fn deployment(options: &Options, shutdown_grace: Duration) -> Value {
    let labels = options.instance().labels();
    json!({"spec": {
        "replicas": u32::from(options.replicas.get()) + u32::from(options.standbys),
        "selector": {"matchLabels": labels},
        // A new pod stands by until the old one hands over, so an image that cannot start stops nothing.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
        "template": {
            "metadata": {
                "labels": labels,
                "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": METRICS_PORT.to_string()},
            },
            "spec": {
                "serviceAccountName": NAME,
                "terminationGracePeriodSeconds": shutdown_grace.as_secs() + WIND_UP_SECONDS,
                // Playbooks inherit the environment, which a Service's name should not be able to change.
                "enableServiceLinks": false,
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": USER,
                    "runAsGroup": USER,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "topologySpreadConstraints": [{
                    "topologyKey": "kubernetes.io/hostname",
                    "maxSkew": 1,
                    "whenUnsatisfiable": "ScheduleAnyway",
                    "labelSelector": {"matchLabels": labels},
                }],
                "containers": [container(options)],
                "volumes": WRITABLE.map(|(name, _)| json!({"name": name, "emptyDir": {}})),
            },
        },
    }})
}

fn container(options: &Options) -> Value {
    let probe = |path, failures| json!({"httpGet": {"path": path, "port": "metrics"}, "timeoutSeconds": 5, "failureThreshold": failures});
    json!({
        "name": NAME,
        "image": options.image,
        "args": options.provider_args(),
        "env": [
            {"name": "POD_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
            {"name": "FINALE_REVIEW_RIGHTS", "value": "true"},
        ],
        "ports": [{"name": "metrics", "containerPort": METRICS_PORT, "protocol": "TCP"}],
        "readinessProbe": probe("/readyz", 3),
        // A restart cuts every run short, so a busy pod gets a whole minute.
        "livenessProbe": probe("/healthz", 6),
        // Enough for the default of ten runs at once. No limits: the playbooks decide what a run takes.
        "resources": {"requests": {"cpu": "100m", "memory": "640Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": WRITABLE.map(|(name, path)| json!({"name": name, "mountPath": path})),
    })
}
