//! Lifecycles whose runs take place in Jobs, on a real node.

use serde_json::json;

use super::faults::Mishap;
use super::outside::RUN;
use super::promises::{Fact, Verdict};
use super::proxy::Line;
use super::replica::Program;
use super::scenarios::Scenario;
use super::trial::Trial;
use super::writes::{CHECKPOINT, FOLLOW, PROGRESS, START_CHECK, START_RUN, UNPACK, WriteId};
use crate::support::{NAMESPACED_API, images, resource};

pub const JOB: &str = "job";
pub const UNREACHABLE_POD: &str = "job/unreachable-pod";
const NOTE_THE_END: &str = r#"    - name: Note its end
      set_fact: {noted: "{{ lookup('pipe', 'echo ended %s >> %s/journal' % (state, dir)) }}"}
      when: not ansible_check_mode
"#;

pub const SCENARIOS: [Scenario; 1] = [scenario(JOB, lifecycle)];

pub const OUTAGES: [Scenario; 5] = [
    scenario(UNREACHABLE_POD, unreachable_pod),
    scenario("job/crash-in-apply", |trial| disturb_apply(trial, crash)),
    scenario("job/crash-in-teardown", |trial| disturb_teardown(trial, crash)),
    scenario("job/break-in-apply", |trial| disturb_apply(trial, break_connections)),
    scenario("job/break-in-teardown", |trial| disturb_teardown(trial, break_connections)),
];

const fn scenario(name: &'static str, play: fn(&mut Trial<'_>) -> Verdict) -> Scenario {
    Scenario { name, program: Program::FinaleWithJobs, play }
}

/// A case takes two pods, so this leaves to the scenario `ansible` what is the same without a Job.
pub fn mishaps_at(write: &WriteId) -> &'static [Mishap] {
    use Mishap::{Answer, CrashAfter, CrashBefore, Late, LostReply, LostRequest};
    let is_about = |words: &[&str]| words.iter().any(|word| write.label.contains(word));
    match write.label.as_str() {
        START_RUN => &[CrashBefore, CrashAfter, LostRequest, LostReply, Late],
        START_CHECK => &[CrashAfter, LostRequest, LostReply],
        UNPACK => &[LostRequest],
        _ if is_about(&["config", "usage", "event-", "logbook", "create-record", "finalizer-"]) => &[],
        _ => &[CrashBefore, CrashAfter, LostReply, Answer(500)],
    }
}

fn create_run(trial: &mut Trial<'_>) -> Verdict {
    let (world, namespace) = (trial.world, trial.scene.namespace.clone());
    let pod = json!({"volumes": [world.claimed_volume_in(&namespace)], "containers": [{"volumeMounts": [world.volume_mount()]}]});
    let runner = json!({"spec": {"runner": {"image": images::ANSIBLE, "podTemplate": {"spec": pod}}}});
    let config = world.create(trial.manifest(NAMESPACED_API, "ProviderConfig", "config", runner));
    let account = resource("v1", "ServiceAccount", Some(&namespace), "default", json!({}));
    trial.until("the namespace takes pods", |_| world.exists(&account))?;
    trial.until_history("the ProviderConfig is protected", |history| history.count("finalizer-config") > 0)?;
    let playbook = format!("{}{NOTE_THE_END}", include_str!("playbook.yml"));
    let spec = json!({"spec": {
        "providerConfigRef": {"kind": "ProviderConfig", "name": config["metadata"]["name"]},
        "forProvider": {"playbookInline": playbook, "vars": {"dir": trial.scene.outside.folder}},
    }});
    trial.scene.tell(RUN, Fact::RunsInJobs);
    trial.create(RUN, trial.manifest(NAMESPACED_API, "AnsibleRun", RUN, spec));
    Ok(())
}

/// An apply that lasts long enough to save and report its progress, and a teardown with its look in a second Job.
fn lifecycle(trial: &mut Trial<'_>) -> Verdict {
    trial.scene.outside.hold_runs("present", true);
    create_run(trial)?;
    for write in [CHECKPOINT, PROGRESS] {
        trial.until_history("the run is told of", |history| history.sent.iter().any(|label| label == write))?;
    }
    trial.scene.outside.hold_runs("present", false);
    trial.until_ready(RUN, 1)?;
    trial.delete(RUN);
    Ok(())
}

fn crash(trial: &Trial<'_>) {
    trial.replicas[0].set_line(Line::AwaitsCrash);
}

fn break_connections(trial: &Trial<'_>) {
    trial.scene.execs.cut.notify_waiters();
}

/// Disturbs a held run once it has begun, and lets it go on once a provider has attached to it.
fn disturb(trial: &mut Trial<'_>, state: &str, disturbance: fn(&Trial<'_>)) -> Verdict {
    trial.until("the run has begun", |trial| trial.scene.outside.has_begun(state))?;
    let before = trial.scene.history().count(FOLLOW);
    disturbance(trial);
    trial.until_history("a provider attaches", |history| history.count(FOLLOW) > before)?;
    trial.scene.outside.hold_runs(state, false);
    Ok(())
}

fn disturb_apply(trial: &mut Trial<'_>, disturbance: fn(&Trial<'_>)) -> Verdict {
    trial.scene.outside.hold_runs("present", true);
    create_run(trial)?;
    disturb(trial, "present", disturbance)?;
    trial.until_ready(RUN, 1)?;
    trial.delete(RUN);
    Ok(())
}

fn disturb_teardown(trial: &mut Trial<'_>, disturbance: fn(&Trial<'_>)) -> Verdict {
    trial.scene.outside.hold_runs("absent", true);
    create_run(trial)?;
    trial.until_ready(RUN, 1)?;
    trial.delete(RUN);
    disturb(trial, "absent", disturbance)
}

/// The object is deleted while its apply goes on in a pod that no exec reaches. The pod has lost its Job, so that, as on
/// a node that is cut off, no deletion of that would end it.
fn unreachable_pod(trial: &mut Trial<'_>) -> Verdict {
    let (world, scene) = (trial.world, trial.scene.clone());
    scene.outside.hold_runs("present", true);
    create_run(trial)?;
    trial.until("the apply has begun", |_| scene.outside.has_begun("present"))?;
    let pod = world.pods(&scene.namespace).remove(0);
    world.kubectl(&["delete", "jobs", "--all", "--cascade=orphan", "--namespace", &scene.namespace]);
    *scene.execs.unreachable.lock().unwrap() = pod["metadata"]["name"].as_str().map(Into::into);
    trial.delete(RUN);
    crash(trial);
    trial.until_status(RUN, "waits for its apply", |status| status.to_string().contains("may still be at work"))?;

    *scene.execs.unreachable.lock().unwrap() = None;
    trial.until_history("a provider attaches", |history| history.count(FOLLOW) > 0)?;
    scene.outside.hold_runs("present", false);
    trial.until_released(RUN)?;
    world.delete(&pod);
    Ok(())
}
