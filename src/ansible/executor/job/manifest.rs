//! The Job of an object. No I/O. Its pod only waits, so it holds nothing of any run.

use std::path::Path;
use std::sync::LazyLock;

use finale_apis::ansible::Runner;
use serde_json::{Value, json};

use super::error::JobError;
use super::template::{self, Trust};
use super::{CONTAINER, GRACE};
use crate::ansible::executor::package;
use crate::managed::Object;
use crate::text;

/// Its value is the provider's namespace.
pub(super) const LABEL: &str = "finale.crossplane.io/job-of";
pub(super) const BOOKMARK: &str = "finale.crossplane.io/job-for";
/// Of all that makes a pod fit for a run.
pub(super) const DIGEST: &str = "finale.crossplane.io/job-digest";
const ACCOUNTS: &str = "finale.crossplane.io/passwd";
/// As in the provider's image.
const USER: u32 = 2000;
/// `entry.py` and `pod/` have their files here.
const OWN_FOLDER: &str = "/finale";
/// For a Job that no provider has come to remove.
const SECONDS_AFTER_FINISHED: u32 = 3600;

static PACKAGE_DIGEST: LazyLock<String> = LazyLock::new(|| text::digest(&package::sources()));

/// What a Job is made from.
#[derive(Clone, Copy)]
pub(in crate::ansible) struct Order<'a> {
    pub object: &'a Object,
    pub runner: &'a Runner,
    /// That of the last apply, which may be the same.
    pub applied: &'a Runner,
    pub trust: Trust,
}

/// The provider's part in it.
pub(super) struct Site<'a> {
    pub providers_namespace: &'a str,
    pub work_dir: &'a Path,
    pub image: &'a str,
}

/// One for each object, so no two of its Jobs exist at once.
pub(in crate::ansible) fn name(object: &Object) -> String {
    let start: String = object.name().chars().take(36).collect();
    format!("finale-{}-{}", start.replace('.', "-").trim_end_matches('-'), &text::digest(&object.uid())[..12])
}

/// `mode` is one of `entry.py`.
pub(super) fn command(mode: &str) -> Vec<String> {
    let (shell, python) = (include_str!("../../python/entry.sh"), include_str!("../../python/entry.py"));
    ["sh", "-c", shell, "finale", python, mode, OWN_FOLDER].map(Into::into).into()
}

pub(super) fn job(order: Order<'_>, site: &Site<'_>) -> Result<Value, JobError> {
    let (pod, labels) = (pod(order, site)?, json!({LABEL: site.providers_namespace}));
    Ok(json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        // It has no owner, since a foreground deletion of that would end the teardown.
        "metadata": {
            "name": name(order.object),
            "labels": labels,
            "annotations": {BOOKMARK: order.object.bookmark(), DIGEST: text::digest(&(&pod, &*PACKAGE_DIGEST))},
        },
        "spec": {"backoffLimit": 0, "ttlSecondsAfterFinished": SECONDS_AFTER_FINISHED, "template": pod},
    }))
}

/// Unless the template says otherwise, it meets the Pod Security Standard `restricted`.
fn pod(Order { runner, trust, .. }: Order<'_>, site: &Site<'_>) -> Result<Value, JobError> {
    let (wanted, account) = (runner.pod_template.clone().unwrap_or_else(|| json!({})), &runner.service_account_name);
    template::check(&wanted, trust, account.is_some())?;
    let user = &wanted["spec"]["securityContext"]["runAsUser"];
    let mut pod = json!({
        "metadata": {"annotations": {
            "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
            "karpenter.sh/do-not-disrupt": "true",
        }},
        "spec": {
            "automountServiceAccountToken": account.is_some(),
            "enableServiceLinks": false,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": GRACE.as_secs(),
            "securityContext": {
                "runAsNonRoot": *user != 0,
                "runAsUser": USER,
                "runAsGroup": USER,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        },
    });
    json_patch::merge(&mut pod, &wanted);
    let mut containers = take_list(&mut pod, "/spec/containers")?;
    let own = containers.iter().position(template::is_the_runner).map(|at| containers.remove(at));
    let mut container = container(own.unwrap_or_else(|| json!({})), site.image)?;
    let (mut volumes, mut mounts) =
        (take_list(&mut pod, "/spec/volumes")?, take_list(&mut container, "/volumeMounts")?);

    // A temporary work folder differs from one provider to the next, and that must not make their Jobs differ.
    // A mount in /tmp may hold that folder, or have its parents made by root.
    let mut paths = mounts.iter().filter_map(|mount| mount["mountPath"].as_str()).map(Path::new);
    let is_in_our_tmp = site.work_dir.starts_with("/tmp") && !paths.any(|path| path.starts_with("/tmp"));
    let work_dir = if is_in_our_tmp { "/tmp".into() } else { site.work_dir.to_string_lossy() };
    for (name, path) in [("finale", OWN_FOLDER), ("finale-tmp", "/tmp"), ("finale-work", &work_dir)] {
        if mounts.iter().all(|mount| mount["mountPath"] != path) {
            volumes.push(json!({"name": name, "emptyDir": {}}));
            mounts.push(json!({"name": name, "mountPath": path}));
        }
    }
    let mut ours = json!({"metadata": {"labels": {LABEL: site.providers_namespace}}});
    // ssh refuses a user without an entry. An image may add one only in its entry point, which is not run.
    let [user, group] = ["runAsUser", "runAsGroup"].map(|id| pod["spec"]["securityContext"][id].as_u64());
    if let Some(user) = container["securityContext"]["runAsUser"].as_u64().or(user).filter(|user| *user > 0) {
        let field = json!({"fieldPath": format!("metadata.annotations['{ACCOUNTS}']")});
        volumes
            .push(json!({"name": "finale-passwd", "downwardAPI": {"items": [{"path": "passwd", "fieldRef": field}]}}));
        mounts.push(json!({"name": "finale-passwd", "mountPath": "/etc/passwd", "subPath": "passwd"}));
        let accounts =
            format!("root:x:0:0::/root:/bin/sh\nansible:x:{user}:{}::/tmp:/bin/sh\n", group.unwrap_or_default());
        ours["metadata"]["annotations"] = json!({ACCOUNTS: accounts});
    }
    container["volumeMounts"] = mounts.into();
    containers.insert(0, container);
    ours["spec"] = json!({"containers": containers, "volumes": volumes, "serviceAccountName": account});
    json_patch::merge(&mut pod, &ours);
    Ok(pod)
}

fn container(wanted: Value, image: &str) -> Result<Value, JobError> {
    if let Some(field) = ["image", "command", "args"].into_iter().find(|field| wanted.get(field).is_some()) {
        let problem = "is Finale's to set. An image goes in runner.image";
        return Err(JobError::Template { path: format!("spec.containers[].{field}"), problem });
    }
    let mut container = json!({
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
    });
    json_patch::merge(&mut container, &wanted);
    let mut ours = json!({"name": CONTAINER, "image": image, "command": command("wait")});
    if wanted.get("resources").is_none() {
        ours["resources"] = json!({"requests": {"cpu": "100m", "memory": "128Mi"}});
    }
    json_patch::merge(&mut container, &ours);
    Ok(container)
}

fn take_list(within: &mut Value, pointer: &str) -> Result<Vec<Value>, JobError> {
    match within.pointer_mut(pointer).map(Value::take) {
        None => Ok(Vec::new()),
        Some(Value::Array(items)) if items.iter().all(Value::is_object) => Ok(items),
        Some(_) => Err(JobError::Template { path: pointer[1..].replace('/', "."), problem: "is not a list of maps" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::managed::resource::object::tests::object;

    fn pod_of(runner: Value) -> Result<Value, JobError> {
        pod_with("/work", runner)
    }

    fn pod_with(work_dir: &str, runner: Value) -> Result<Value, JobError> {
        let (object, runner) = (&object(json!({})), &serde_json::from_value(runner).unwrap());
        let site = Site { providers_namespace: "finale", work_dir: work_dir.as_ref(), image: "image" };
        pod(Order { object, runner, applied: runner, trust: Trust::Confined }, &site).map(|mut pod| pod["spec"].take())
    }

    #[test]
    fn only_an_account_brings_a_token() {
        let [without, with] = [json!({}), json!({"serviceAccountName": "a"})].map(|runner| pod_of(runner).unwrap());
        assert_eq!(
            (&without["automountServiceAccountToken"], without.get("serviceAccountName")),
            (&json!(false), None)
        );
        assert_eq!((&with["automountServiceAccountToken"], &with["serviceAccountName"]), (&json!(true), &json!("a")));
    }

    #[test]
    fn a_template_adds_to_the_pod_and_takes_nothing_that_a_run_needs() {
        let own = json!({"name": "ansible", "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}]});
        let spec = json!({"containers": [{"name": "beside", "image": "other"}, own], "volumes": [{"name": "scratch"}]});
        let pod = pod_of(json!({"podTemplate": {"spec": spec}})).unwrap();
        let all =
            |list: &Value, field: &str| Value::from_iter(list.as_array().unwrap().iter().map(|it| it[field].clone()));
        assert_eq!(all(&pod["containers"], "name"), json!(["runner", "beside"]));
        let paths = all(&pod["containers"][0]["volumeMounts"], "mountPath");
        assert_eq!(paths, json!(["/tmp", "/finale", "/work", "/etc/passwd"]));
    }

    #[test]
    fn a_temporary_work_folder_changes_no_pod_and_stays_off_the_templates_volumes() {
        assert_eq!(pod_with("/tmp/first", json!({})).unwrap(), pod_with("/tmp/second", json!({})).unwrap());
        for path in ["/tmp", "/tmp/a/beside"] {
            let spec = json!({"containers": [{"volumeMounts": [{"name": "shared", "mountPath": path}]}]});
            let pod = pod_with("/tmp/a/work", json!({"podTemplate": {"spec": spec}})).unwrap();
            let own = json!({"name": "finale-work", "mountPath": "/tmp/a/work"});
            assert!(pod["containers"][0]["volumeMounts"].as_array().unwrap().contains(&own), "{path}");
        }
    }

    #[test]
    fn a_template_of_any_shape_gives_a_pod_or_an_error() {
        for odd in [json!(null), json!(1), json!("a"), json!([1]), json!([[]]), json!({"a": 1})] {
            for template in [
                json!({"spec": odd}),
                json!({"metadata": odd, "spec": {"securityContext": odd}}),
                json!({"spec": {"containers": odd}}),
                json!({"spec": {"volumes": odd, "containers": [{"volumeMounts": odd}]}}),
            ] {
                let pod = pod_of(json!({"podTemplate": template}));
                assert!(pod.is_err() || pod.unwrap()["containers"][0]["image"] == "image", "{template}");
            }
        }
    }

    #[test]
    fn a_name_fits_a_label_and_a_host_name() {
        let name = name(&object(json!({"metadata": {"name": format!("{}.{}", "a".repeat(35), "b".repeat(200))}})));
        assert!(name.len() <= 57 && !name.contains('.') && !name.contains("--"), "{name}");
    }
}
