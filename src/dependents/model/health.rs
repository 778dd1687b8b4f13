//! Whether an object has done what its spec asks, by the rules of kstatus. No I/O, and no clock.
//!
//! Where kstatus would let a wave go too early, this is stricter: for a Job that has not completed, a Pod that has
//! failed, and a new object that no controller has seen.

use std::time::Duration;

use chrono::{DateTime, Utc};
use finale_apis::dependents::ObjectName;
use serde_json::Value;

use super::crds;

/// How long a Pod may be unschedulable before that is a failure.
const SCHEDULE_WINDOW: Duration = Duration::from_secs(15);
/// How long a controller has to write a first status. Some kinds never get one.
const FIRST_STATUS_WINDOW: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Health {
    Current,
    InProgress(String),
    Failed(String),
}

use Health::{Current, Failed, InProgress};

impl Health {
    pub fn of(object: &ObjectName, live: &Value, now: DateTime<Utc>) -> Self {
        let is_younger = |age| time(&live["metadata"]["creationTimestamp"]).is_some_and(|created| now < created + age);
        let verdict = of_any_kind(live).or_else(|| match (object.group.as_str(), object.kind.as_str()) {
            ("apps", "Deployment") => deployment(live),
            ("apps", "StatefulSet") => stateful_set(live),
            ("apps", "DaemonSet") => daemon_set(live),
            ("apps", "ReplicaSet") => replica_set(live),
            ("batch", "Job") => job(live),
            ("", "Pod") => pod(live, is_younger(SCHEDULE_WINDOW)),
            ("", "PersistentVolumeClaim") => unless(live["status"]["phase"] == "Bound", "it is not bound"),
            ("", "Service") => {
                let has_address = live["spec"]["clusterIP"].as_str().is_some_and(|address| !address.is_empty());
                unless(has_address || live["spec"]["type"] != "LoadBalancer", "it has no cluster IP")
            }
            ("apiextensions.k8s.io", "CustomResourceDefinition") => crd(live),
            ("policy", "PodDisruptionBudget") | ("batch", "CronJob") => None,
            _ if crds::can_have_a_crd(object)
                && live["metadata"]["generation"].is_i64()
                && live["status"].is_null() =>
            {
                unless(!is_younger(FIRST_STATUS_WINDOW), "it has no status yet")
            }
            _ => condition(live, "Ready", "False").or(condition(live, "Ready", "Unknown")).map(words).map(InProgress),
        });
        verdict.unwrap_or(Current)
    }

    /// Whether they differ in no more than their words.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

pub(super) fn condition<'a>(live: &'a Value, r#type: &str, status: &str) -> Option<&'a Value> {
    live["status"]["conditions"].as_array()?.iter().find(|it| it["type"] == r#type && it["status"] == status)
}

pub(super) fn time(value: &Value) -> Option<DateTime<Utc>> {
    value.as_str()?.parse().ok()
}

fn words(condition: &Value) -> String {
    let said = ["reason", "message"].map(|field| condition[field].as_str().filter(|text| !text.is_empty()));
    match said {
        [None, None] => ["type", "status"].map(|field| condition[field].as_str().unwrap_or_default()).join(" is "),
        said => said.into_iter().flatten().collect::<Vec<_>>().join(": "),
    }
}

// Each rule answers with what keeps the object from being Current.

fn unless(holds: bool, otherwise: &str) -> Option<Health> {
    (!holds).then(|| InProgress(otherwise.into()))
}

fn of_any_kind(live: &Value) -> Option<Health> {
    let (generation, observed) = (&live["metadata"]["generation"], &live["status"]["observedGeneration"]);
    let is_observed = !generation.is_i64() || !observed.is_i64() || generation == observed;
    unless(live["metadata"]["deletionTimestamp"].is_null(), "it is being deleted")
        .or(unless(is_observed, "its controller has not seen its latest spec"))
        .or(condition(live, "Reconciling", "True").map(words).map(InProgress))
        .or(condition(live, "Stalled", "True").map(words).map(Failed))
}

fn count(live: &Value, field: &str) -> i64 {
    live["status"][field].as_i64().unwrap_or(0)
}

fn replicas(live: &Value) -> i64 {
    live["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn too_few(live: &Value, fields: &[&str], wanted: i64) -> Option<Health> {
    let field = fields.iter().find(|field| count(live, field) < wanted)?;
    Some(InProgress(format!("{field} is {} of {wanted}", count(live, field))))
}

fn too_many(live: &Value) -> Option<Health> {
    unless(count(live, "replicas") <= replicas(live), "old pods have yet to stop")
}

fn deployment(live: &Value) -> Option<Health> {
    let progress = ["True", "False", "Unknown"].iter().find_map(|status| condition(live, "Progressing", status));
    if let Some(overdue) = progress.filter(|it| it["reason"] == "ProgressDeadlineExceeded") {
        return Some(Failed(words(overdue)));
    }
    // Without a deadline, the controller reports no progress.
    let is_rolled_out = live["spec"]["progressDeadlineSeconds"].as_i64().is_none_or(|it| it == i64::from(i32::MAX))
        || progress.is_some_and(|it| it["status"] == "True" && it["reason"] == "NewReplicaSetAvailable");
    too_few(live, &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], replicas(live))
        .or(too_many(live))
        .or(unless(is_rolled_out, "its new ReplicaSet is not available"))
        .or(unless(condition(live, "Available", "True").is_some(), "it is not available"))
}

fn stateful_set(live: &Value) -> Option<Health> {
    let (strategy, status) = (&live["spec"]["updateStrategy"], &live["status"]);
    if strategy["type"] == "OnDelete" {
        return None;
    }
    let update = match strategy["rollingUpdate"]["partition"].as_i64() {
        Some(partition) => too_few(live, &["updatedReplicas"], replicas(live).saturating_sub(partition)),
        None => too_few(live, &["currentReplicas"], replicas(live))
            .or(unless(status["currentRevision"] == status["updateRevision"], "its update is under way")),
    };
    too_few(live, &["replicas", "readyReplicas"], replicas(live)).or(too_many(live)).or(update)
}

fn daemon_set(live: &Value) -> Option<Health> {
    let is_seen = ["observedGeneration", "desiredNumberScheduled"].iter().all(|field| live["status"][field].is_i64());
    let fields = ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady"];
    unless(is_seen, "its controller has not seen it").or(too_few(live, &fields, count(live, "desiredNumberScheduled")))
}

fn replica_set(live: &Value) -> Option<Health> {
    let failure = condition(live, "ReplicaFailure", "True").map(words).map(InProgress);
    let fields = ["fullyLabeledReplicas", "availableReplicas", "readyReplicas"];
    failure.or(too_few(live, &fields, replicas(live))).or(too_many(live))
}

fn job(live: &Value) -> Option<Health> {
    let otherwise = if live["spec"]["suspend"] == true { "it is suspended" } else { "it has not completed" };
    let failure = condition(live, "Failed", "True").map(words).map(Failed);
    failure.or(unless(condition(live, "Complete", "True").is_some(), otherwise))
}

fn pod(live: &Value, is_new: bool) -> Option<Health> {
    let mut containers = live["status"]["containerStatuses"].as_array().into_iter().flatten();
    let crashing = containers.find(|it| it["state"]["waiting"]["reason"] == "CrashLoopBackOff");
    let unscheduled = condition(live, "PodScheduled", "False").filter(|it| it["reason"] == "Unschedulable" && !is_new);
    match live["status"]["phase"].as_str() {
        Some("Succeeded") => None,
        Some("Failed") => Some(Failed("it has ended without success".into())),
        Some("Running") if condition(live, "Ready", "True").is_some() => None,
        Some("Running") => Some(match crashing {
            Some(container) => Failed(format!("its container {} keeps crashing", container["name"])),
            None => InProgress("it is not ready".into()),
        }),
        _ => Some(unscheduled.map_or_else(|| InProgress("it is not running".into()), |it| Failed(words(it)))),
    }
}

fn crd(live: &Value) -> Option<Health> {
    let refusal = condition(live, "Established", "False").filter(|it| it["reason"] != "Installing");
    let failure = condition(live, "NamesAccepted", "False").or(refusal).map(words).map(Failed);
    failure.or(unless(condition(live, "Established", "True").is_some(), "it is not established"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dependents::model::row;

    /// On each line: a kind, its spec and status at generation 2, and the start of the verdict when it is 10 s old.
    const CASES: &str = "
        v1 ConfigMap | {} | Current
        a.io/v1 Widget | {} | Current
        a.io/v1 Widget | {status: {observedGeneration: 1, conditions: [Stalled True]}} | InProgress
        a.io/v1 Widget | {status: {observedGeneration: 2, conditions: [Stalled True Broken]}} | Failed(\"Broken
        a.io/v1 Widget | {status: {conditions: [Ready True, Reconciling True]}} | InProgress(\"Reconciling is True
        a.io/v1 Widget | {status: {conditions: [Ready Unknown]}} | InProgress
        a.io/v1 Widget | {status: {conditions: [Ready False]}} | InProgress
        a.io/v1 Widget | {status: {conditions: [Ready True, Stalled False]}} | Current
        a.io/v1 Widget | {metadata: {deletionTimestamp: now}, status: {conditions: [Ready True]}} | InProgress
        a.io/v1 Job | {status: {}} | Current
        batch/v1 Job | {status: {startTime: now, active: 1}} | InProgress
        batch/v1 Job | {spec: {suspend: true}, status: {conditions: [Suspended True]}} | InProgress(\"it is suspended
        batch/v1 Job | {status: {conditions: [Complete True]}} | Current
        batch/v1 Job | {status: {conditions: [Failed True DeadlineExceeded]}} | Failed(\"DeadlineExceeded
        apps/v1 Deployment | {status: {}} | InProgress(\"replicas is 0 of 1
        apps/v1 Deployment | {status: {ONE, replicas: 1, conditions: [Available True]}} | Current
        apps/v1 Deployment | {status: {ONE, replicas: 2, conditions: [Available True]}} | InProgress(\"old pods
        apps/v1 Deployment | {status: {ONE, replicas: 1, conditions: [Available False]}} | InProgress
        apps/v1 Deployment | {spec: {progressDeadlineSeconds: 9}, status: {ONE, replicas: 1, conditions: [Available True]}} | InProgress
        apps/v1 Deployment | {status: {conditions: [Progressing False ProgressDeadlineExceeded]}} | Failed
        apps/v1 StatefulSet | {spec: {updateStrategy: {type: OnDelete}}} | Current
        apps/v1 StatefulSet | {status: {ONE, replicas: 1, currentReplicas: 1}} | Current
        apps/v1 StatefulSet | {status: {ONE, replicas: 1, currentReplicas: 1, updateRevision: b}} | InProgress
        apps/v1 StatefulSet | {spec: {updateStrategy: {rollingUpdate: {partition: 0}}}, status: {replicas: 1, readyReplicas: 1}} | InProgress
        apps/v1 StatefulSet | {spec: {updateStrategy: {rollingUpdate: {partition: 1}}}, status: {replicas: 1, readyReplicas: 1}} | Current
        apps/v1 DaemonSet | {status: {desiredNumberScheduled: 0}} | InProgress
        apps/v1 DaemonSet | {status: {observedGeneration: 2, desiredNumberScheduled: 1}} | InProgress
        apps/v1 DaemonSet | {status: {observedGeneration: 2, desiredNumberScheduled: 0}} | Current
        apps/v1 ReplicaSet | {status: {ONE, fullyLabeledReplicas: 1}} | Current
        apps/v1 ReplicaSet | {status: {ONE, fullyLabeledReplicas: 1, conditions: [ReplicaFailure True]}} | InProgress
        v1 Pod | {status: {phase: Pending, conditions: [PodScheduled False Unschedulable]}} | InProgress
        v1 Pod | {status: {phase: Running}} | InProgress
        v1 Pod | {status: {phase: Running, containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}} | Failed
        v1 Pod | {status: {phase: Running, conditions: [Ready True]}} | Current
        v1 Pod | {status: {phase: Succeeded, conditions: [Ready False]}} | Current
        v1 Pod | {status: {phase: Failed}} | Failed
        v1 PersistentVolumeClaim | {status: {phase: Pending}} | InProgress
        v1 PersistentVolumeClaim | {status: {phase: Bound}} | Current
        v1 Service | {spec: {type: LoadBalancer}} | InProgress
        v1 Service | {spec: {type: ExternalName}} | Current
        policy/v1 PodDisruptionBudget | {status: {observedGeneration: 1}} | InProgress
        policy/v1 PodDisruptionBudget | {status: {observedGeneration: 2}} | Current
        apiextensions.k8s.io/v1 CustomResourceDefinition | {status: {conditions: [Established False Installing]}} | InProgress
        apiextensions.k8s.io/v1 CustomResourceDefinition | {status: {conditions: [NamesAccepted False]}} | Failed
        apiextensions.k8s.io/v1 CustomResourceDefinition | {status: {conditions: [Established True]}} | Current";

    fn verdict(kind: &str, yaml: &str, age: u64) -> String {
        let yaml = yaml.replace("ONE", "updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1");
        let mut live: Value = serde_saphyr::from_str(&yaml).unwrap();
        live["metadata"]["generation"] = 2.into();
        live["metadata"]["creationTimestamp"] = "1970-01-01T00:00:00Z".into();
        for it in live.pointer_mut("/status/conditions").and_then(Value::as_array_mut).into_iter().flatten() {
            *it = ["type", "status", "reason"].into_iter().zip(it.as_str().unwrap().split(' ')).collect();
        }
        let (api_version, kind) = kind.split_once(' ').unwrap();
        let object = row::new(api_version, kind, "home", "a").unwrap().object;
        format!("{:?}", Health::of(&object, &live, DateTime::default() + Duration::from_secs(age)))
    }

    #[test]
    fn each_kind_is_judged_by_its_own_rules() {
        for case in CASES.trim().lines() {
            let [kind, yaml, expected] = case.trim().split(" | ").collect::<Vec<_>>()[..] else { panic!("{case}") };
            let found = verdict(kind, yaml, 10);
            assert!(found.starts_with(expected), "{case}: {found}");
        }
    }

    #[test]
    fn a_controller_and_the_scheduler_are_given_a_moment() {
        assert!(verdict("a.io/v1 Widget", "{}", 1).starts_with("InProgress"));
        let unschedulable = "{status: {phase: Pending, conditions: [PodScheduled False Unschedulable]}}";
        assert!(verdict("v1 Pod", unschedulable, 20).starts_with("Failed"));
    }
}
