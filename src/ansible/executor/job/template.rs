//! What a `podTemplate` may ask for. No I/O.
//!
//! A field is named by its path, with `*` for any item of a list. A path stands for all that is below it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::error::JobError;

/// The provider makes the pod, so a tenant gets only what opens nothing beyond its own namespace.
const FOR_TENANTS: &str = "metadata.labels metadata.annotations spec.dnsConfig spec.dnsPolicy spec.hostAliases \
    spec.imagePullSecrets spec.securityContext.fsGroup spec.securityContext.fsGroupChangePolicy \
    spec.securityContext.runAsGroup spec.securityContext.runAsNonRoot spec.securityContext.runAsUser \
    spec.securityContext.supplementalGroups spec.volumes.*.name spec.volumes.*.configMap spec.volumes.*.downwardAPI \
    spec.volumes.*.emptyDir spec.volumes.*.ephemeral spec.volumes.*.persistentVolumeClaim spec.volumes.*.projected \
    spec.volumes.*.secret spec.containers.*.env spec.containers.*.envFrom spec.containers.*.volumeMounts.*.name \
    spec.containers.*.volumeMounts.*.mountPath spec.containers.*.volumeMounts.*.readOnly \
    spec.containers.*.volumeMounts.*.subPath spec.containers.*.securityContext.readOnlyRootFilesystem";
/// These name nothing of a namespace, so they hold in any.
const PORTABLE: &str = "spec.affinity spec.nodeSelector spec.runtimeClassName spec.tolerations \
    spec.topologySpreadConstraints spec.containers.*.name spec.containers.*.imagePullPolicy spec.containers.*.resources";
/// The same, if no tenant has written them.
const PORTABLE_IF_TRUSTED: &str = "metadata spec.dnsConfig spec.dnsPolicy spec.hostAliases spec.imagePullSecrets \
    spec.priorityClassName spec.schedulerName spec.securityContext spec.containers.*.securityContext";
/// What Finale would set anyway.
const SAFEST: [&str; 5] = [
    "allowPrivilegeEscalation=false",
    "privileged=false",
    "capabilities.drop.*=\"ALL\"",
    "seccompProfile.type=\"RuntimeDefault\"",
    "runAsNonRoot=true",
];
const OURS: &str = "spec.activeDeadlineSeconds spec.automountServiceAccountToken spec.restartPolicy spec.serviceAccount \
    spec.serviceAccountName spec.shareProcessNamespace spec.terminationGracePeriodSeconds metadata.namespace";

static OF_THE_HOST: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"^spec\.(host(Network|PID|IPC)=true|volumes\.\*\.hostPath)",
        r"\.securityContext\.(privileged=true|capabilities\.add|procMount|sysctls|seLinuxOptions|windowsOptions)",
        r#"\.ports\.\*\.hostPort|Profile\.type="Unconfined"|^metadata\.annotations\.container\.apparmor"#,
    ];
    Regex::new(&signs.join("|")).expect("the patterns are fixed")
});
static A_RECORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"="finale-[0-9a-f]{8}(-[0-9a-f]{4}){3}-"#).expect("the pattern is fixed"));

/// Who has written a template, and for whom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::ansible) enum Trust {
    /// It is in a namespaced ProviderConfig.
    Tenant,
    /// The platform's, for runs that are confined.
    Confined,
    Full,
}

pub(super) fn check(template: &Value, trust: Trust, has_account: bool) -> Result<(), JobError> {
    for (path, value) in fields(template, "") {
        let setting = format!("{path}={value}");
        let is_for_tenants = is_among(&path, FOR_TENANTS)
            || is_among(&path, PORTABLE)
            || setting.split_once("securityContext.").is_some_and(|(_, setting)| SAFEST.contains(&setting));
        let problem = if !path.starts_with("metadata.") && !path.starts_with("spec.") {
            "is no field of a pod, which has metadata and spec. Resources go in spec.containers[0].resources"
        } else if is_among(&path, OURS) && setting != "spec.automountServiceAccountToken=false" {
            "is Finale's to set. An account goes in runner.serviceAccountName"
        } else if trust != Trust::Full && OF_THE_HOST.is_match(&setting) {
            "asks for the host, which only a cluster-wide configuration with confinement: Provider may"
        } else if trust == Trust::Tenant && !is_for_tenants {
            "is not among the fields that a namespaced ProviderConfig may set"
        } else if path.contains(".serviceAccountToken") && !has_account {
            "needs runner.serviceAccountName"
        } else if A_RECORD.is_match(&setting) {
            "names a record, which no Job may read"
        } else {
            continue;
        };
        return Err(JobError::Template { path: path.replace(".*", "[]"), problem });
    }
    Ok(())
}

/// For a Job in the provider's namespace, whose Secrets, volumes and Services are not the tenant's.
pub(super) fn portable(template: &Value, trust: Trust) -> Value {
    let keeps =
        |path: &str| is_among(path, PORTABLE) || (trust != Trust::Tenant && is_among(path, PORTABLE_IF_TRUSTED));
    let mut template = template.clone();
    if let Some(Value::Array(containers)) = template.pointer_mut("/spec/containers") {
        containers.retain(is_the_runner);
    }
    pruned(&template, "", &keeps).unwrap_or_default()
}

/// Any other container names its image.
pub(super) fn is_the_runner(container: &Value) -> bool {
    container["name"] == super::CONTAINER || container.get("image").is_none()
}

fn pruned(value: &Value, path: &str, keeps: &impl Fn(&str) -> bool) -> Option<Value> {
    let below = |name: &str, value| pruned(value, &join(path, name), keeps);
    match value {
        _ if keeps(path) => Some(value.clone()),
        Value::Object(fields) => {
            let kept: serde_json::Map<_, _> =
                fields.iter().filter_map(|(name, value)| Some((name.clone(), below(name, value)?))).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        Value::Array(items) => {
            let kept: Vec<_> = items.iter().filter_map(|item| below("*", item)).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        _ => None,
    }
}

/// Each value that holds no other, with its path. An empty one counts if it says something, as `drop: []` does.
fn fields<'a>(value: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    let is_only_a_frame = matches!(path.rsplit('.').next(), Some("" | "metadata" | "spec" | "securityContext" | "*"));
    match value {
        Value::Object(map) if !map.is_empty() || is_only_a_frame => {
            map.iter().flat_map(|(name, value)| fields(value, &join(path, name))).collect()
        }
        Value::Array(items) if !items.is_empty() || !path.ends_with(".drop") => {
            items.iter().flat_map(|item| fields(item, &join(path, "*"))).collect()
        }
        _ => vec![(path.into(), value)],
    }
}

fn join(path: &str, name: &str) -> String {
    if path.is_empty() { name.into() } else { format!("{path}.{name}") }
}

fn is_among(path: &str, paths: &str) -> bool {
    paths.split(' ').any(|above| path.strip_prefix(above).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// For a tenant, for the platform's confined runs, and for its others.
    fn allowed(spec: Value) -> [bool; 3] {
        [Trust::Tenant, Trust::Confined, Trust::Full].map(|trust| check(&json!({"spec": spec}), trust, false).is_ok())
    }

    fn container(fields: Value) -> Value {
        json!({"containers": [fields]})
    }

    #[test]
    fn a_tenant_gets_resources_placement_and_what_is_in_its_namespace() {
        for spec in [
            json!({}),
            json!({"initContainers": [], "securityContext": {"sysctls": []}}),
            json!({"nodeSelector": {"pool": "a"}, "tolerations": [{"key": "a"}], "imagePullSecrets": [{"name": "a"}]}),
            json!({"volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "secret": {"secretName": "finale-keys"}}]}),
            container(json!({"name": "runner", "resources": {"limits": {"memory": "1Gi"}}})),
            container(
                json!({"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}),
            ),
        ] {
            assert_eq!(allowed(spec.clone()), [true; 3], "{spec}");
        }
    }

    #[test]
    fn only_the_platform_gets_more_and_the_host_only_without_confinement() {
        for spec in [
            json!({"priorityClassName": "system-node-critical"}),
            json!({"nodeName": "a"}),
            container(json!({"securityContext": {"capabilities": {"drop": []}}})),
            json!({"initContainers": [{"name": "a", "image": "a"}]}),
            json!({"volumes": [{"name": "a", "nfs": {"server": "a"}}]}),
            json!({"securityContext": {"seccompProfile": null}}),
            container(json!({"name": "beside", "image": "a"})),
            container(json!({"securityContext": {"allowPrivilegeEscalation": true}})),
        ] {
            assert_eq!(allowed(spec.clone()), [false, true, true], "{spec}");
        }
        for spec in [
            json!({"hostNetwork": true}),
            json!({"hostPID": true}),
            json!({"volumes": [{"name": "a", "hostPath": {"path": "/"}}]}),
            json!({"initContainers": [{"securityContext": {"privileged": true}}]}),
            container(json!({"securityContext": {"capabilities": {"add": ["SYS_ADMIN"]}}})),
            container(json!({"ports": [{"hostPort": 22}]})),
        ] {
            assert_eq!(allowed(spec.clone()), [false, false, true], "{spec}");
        }
    }

    #[test]
    fn nobody_gets_a_token_that_no_account_has_offered_or_a_record() {
        let record = "finale-0a1b2c3d-0000-4000-8000-0123456789ab";
        for spec in [
            json!({"serviceAccountName": "finale"}),
            json!({"automountServiceAccountToken": true}),
            json!({"volumes": [{"name": "a", "projected": {"sources": [{"serviceAccountToken": {"path": "a"}}]}}]}),
            json!({"volumes": [{"name": "a", "secret": {"secretName": record}}]}),
            container(json!({"envFrom": [{"secretRef": {"name": record}}]})),
        ] {
            assert_eq!(allowed(spec.clone()), [false; 3], "{spec}");
        }
    }

    #[test]
    fn in_the_providers_namespace_nothing_of_the_tenants_is_named() {
        let runner = json!({"resources": {"limits": {"cpu": 1}}, "envFrom": [{"secretRef": {"name": "a"}}]});
        let template = json!({"metadata": {"labels": {"app": "finale"}}, "spec": {
            "containers": [runner], "volumes": [{"name": "a"}], "imagePullSecrets": [{"name": "a"}], "nodeSelector": {"a": "b"},
        }});
        let kept = json!({"spec": {"containers": [{"resources": runner["resources"]}], "nodeSelector": {"a": "b"}}});
        assert_eq!(portable(&template, Trust::Tenant), kept);
        assert_eq!(portable(&template, Trust::Confined)["spec"]["volumes"], Value::Null);
    }
}
