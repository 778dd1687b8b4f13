//! What the status of a pod says. No I/O.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod, PodCondition};

use super::CONTAINER;
use super::error::Problem;
use crate::text;

const CHECK_IMAGE: &str = "Correct runner.image in the ProviderConfig, or add a pull secret to its runner.podTemplate";
const CHECK_TEMPLATE: &str = "Check runner.podTemplate in the ProviderConfig";
pub(super) const CHECK_NAMESPACE: &str =
    "Check the namespace's quotas and policies, or runner.podTemplate in the ProviderConfig";

#[derive(Debug, PartialEq)]
pub(super) enum Standing {
    /// With what holds it up, if anything does.
    Starting(Option<Problem>),
    Running,
    /// Its node is silent, so its status may be old.
    CutOff,
    /// It has been given up on, and no kubelet has said that its processes are gone.
    WrittenOff,
    Ended(Problem),
}

pub(super) fn of(pod: &Pod) -> Standing {
    let Some(status) = &pod.status else { return Standing::Starting(None) };
    let runner = status.container_statuses.iter().flatten().find(|container| container.name == CONTAINER);
    let state = runner.and_then(|runner| runner.state.as_ref());
    if let Some(end) = state.and_then(|state| state.terminated.as_ref()) {
        return Standing::Ended(ending(pod, end));
    }
    if matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) {
        // Only a kubelet gives a reason, as when it has evicted the pod or does not admit it.
        let cause = status.reason.as_deref().map(|reason| words(reason, status.message.as_deref()));
        return cause.map_or(Standing::WrittenOff, |cause| Standing::Ended(problem(cause, CHECK_TEMPLATE, false)));
    }
    if let Some(runner) = runner.filter(|_| state.is_some_and(|state| state.running.is_some())) {
        let is_unready =
            condition(pod, "Ready", "False").is_some_and(|it| it.reason.as_deref() != Some("ReadinessGatesNotReady"));
        let is_outvoted = runner.ready && is_unready && condition(pod, "ContainersReady", "True").is_some();
        return if is_outvoted { Standing::CutOff } else { Standing::Running };
    }
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let unscheduled = condition(pod, "PodScheduled", "False").map(|it| {
        let cause = words(it.reason.as_deref().unwrap_or("Unschedulable"), it.message.as_deref());
        problem(cause, "Make room on a node, or check the resources and placement in runner.podTemplate", true)
    });
    Standing::Starting(containers.find_map(obstacle).or(unscheduled))
}

fn obstacle(container: &ContainerStatus) -> Option<Problem> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let reason = waiting.reason.as_deref().filter(|it| !matches!(*it, "ContainerCreating" | "PodInitializing"))?;
    let fix = if reason.contains("Image") { CHECK_IMAGE } else { CHECK_TEMPLATE };
    Some(problem(words(reason, waiting.message.as_deref()), fix, false))
}

fn ending(pod: &Pod, end: &ContainerStateTerminated) -> Problem {
    let disruption = condition(pod, "DisruptionTarget", "True");
    match (end.reason.as_deref(), disruption, end.message.as_deref().filter(|it| !it.trim().is_empty())) {
        (Some("OOMKilled"), ..) => problem(
            "its pod ran out of memory".into(),
            "Raise the limit in the ProviderConfig's runner.podTemplate",
            false,
        ),
        (_, Some(disruption), _) => problem(words("its pod was evicted", disruption.message.as_deref()), "", true),
        _ if pod.metadata.deletion_timestamp.is_some() => problem("its pod was deleted".into(), "", true),
        (.., Some(last_words)) => problem(
            text::end(last_words.trim(), 500).replace('\n', " "),
            "Name an image with sh and ansible-core 2.16 or newer in the ProviderConfig's runner.image",
            false,
        ),
        _ => problem(format!("its pod has ended with the exit code {}", end.exit_code), CHECK_TEMPLATE, false),
    }
}

pub(super) fn words(reason: &str, message: Option<&str>) -> String {
    let message = text::shorten(message.unwrap_or_default().trim().trim_end_matches('.'), 1000);
    if message.is_empty() { reason.into() } else { format!("{reason}: {message}") }
}

pub(super) fn problem(cause: String, fix: &'static str, may_pass: bool) -> Problem {
    Problem { cause, fix, may_pass }
}

fn condition<'a>(pod: &'a Pod, kind: &str, status: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.iter().flatten().find(|it| it.type_ == kind && it.status == status)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn standing(phase: &str, state: Value, ready: &str) -> Standing {
        let conditions = json!([{"type": "ContainersReady", "status": "True"}, {"type": "Ready", "status": ready}]);
        let runner =
            json!({"name": CONTAINER, "state": state, "ready": true, "image": "", "imageID": "", "restartCount": 0});
        let status = json!({"phase": phase, "conditions": conditions, "containerStatuses": [runner]});
        of(&serde_json::from_value(json!({"status": status})).unwrap())
    }

    #[test]
    fn only_its_kubelet_can_say_that_a_pod_has_ended() {
        let running = || json!({"running": {}});
        assert_eq!(standing("Running", running(), "True"), Standing::Running);
        assert_eq!(standing("Running", running(), "False"), Standing::CutOff);
        assert_eq!(standing("Failed", running(), "False"), Standing::WrittenOff);
        let killed = standing("Failed", json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}}), "False");
        assert!(matches!(killed, Standing::Ended(problem) if problem.cause.contains("memory")));
    }
}
