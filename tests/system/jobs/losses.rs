//! Pods that go, or cannot be reached, in the middle of a run.

use kube::api::DeleteParams;
use serde_json::{Value, json};

use super::{held_apply, journal_of, long_playbook};
use crate::support::{World, eventually, resource, throughout};

#[test]
fn a_pod_that_is_lost_in_any_way_is_an_interrupted_run_whose_work_is_on_record() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let job_of = |pod: &Value| {
        let name = pod["metadata"]["labels"]["job-name"].as_str().unwrap();
        resource("batch/v1", "Job", Some(&world.namespace), name, json!({}))
    };
    let evict = |pod: &Value| {
        let pods = kube::Api::<k8s_openapi::api::core::v1::Pod>::namespaced(world.client.clone(), &world.namespace);
        world.runtime.block_on(pods.evict(pod["metadata"]["name"].as_str().unwrap(), &Default::default())).unwrap();
    };
    type Way<'a> = (&'a str, &'a dyn Fn(&Value));
    let ways: [Way<'_>; 3] = [
        ("evicted", &evict),
        ("forced", &|pod| world.delete_with(pod, &DeleteParams::default().grace_period(0))),
        ("unjobbed", &|pod| world.delete_with(&job_of(pod), &DeleteParams::background())),
    ];
    let runs = ways.map(|(label, lose)| {
        let run = held_apply(&world, label);
        // It is not applied again, so only the lost run can have told of its first file.
        world.delete(&run);
        lose(&world.pod_of(&run));
        (label, run)
    });
    for (label, run) in runs {
        assert_eq!(world.confirmed(&run), "Removed", "{label}");
        let interruption = world.event(&run, "RunInterrupted");
        assert!(interruption.contains("deleted") && !interruption.contains("failed on"), "{interruption}");
        assert!(world.event(&run, "DeletionConfirmed").contains(&format!("{label}-first")));
        assert!(!world.has(&format!("{label}-first")));
        assert_eq!(journal_of(&world, label), ["present", "absent", "ended absent"]);
    }
}

#[test]
fn a_pod_that_runs_out_of_memory_says_so_and_is_tried_again() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let greedy =
        "    - command: python3 -c \"b'x' * 2**30\"\n      when: state == 'present'\n      changed_when: false\n";
    let container = json!({"volumeMounts": [world.volume_mount()], "resources": {"limits": {"memory": "300Mi"}}});
    let limit = |container| json!({"podTemplate": {"spec": {"containers": [container]}}});
    world.edit_runner(limit(container));
    let run = world.run_in_job(&(long_playbook() + greedy), json!({"retries": 0}));
    world.fails_with(&run, "ran out of memory");
    assert_eq!(world.history(&run), ["1 Apply Created Interrupted"]);

    world.edit_runner(limit(json!({"volumeMounts": [world.volume_mount()]})));
    world.until_last_run(&run, "2 Apply Retry Succeeded");
}

#[test]
fn no_teardown_starts_while_an_apply_may_be_at_work_on_a_node_that_is_cut_off() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let [waiting, forced] = ["waiting", "forced"].map(|label| held_apply(&world, label));
    let pod = world.pod_of(&forced);
    world.node().cut_off();
    for run in [&waiting, &forced] {
        world.delete(run);
    }
    for run in [&waiting, &forced] {
        assert!(world.blocked(run, "ObserveFailed").contains("may still be at work"));
    }
    // Kubernetes now takes it for dead, and it is not.
    world.delete_with(&pod, &DeleteParams::default().grace_period(0));
    eventually("it is not fooled", || {
        world.blocked(&forced, "ObserveFailed").contains("removed while its node was cut off")
    });
    world.remove("hold-present");
    eventually("both applies end", || world.runs("ended present") == 2);
    assert_eq!(world.jobs_created(), 2);

    world.node().rejoin();
    assert_eq!(world.confirmed(&waiting), "Removed");
    assert_eq!(journal_of(&world, "waiting"), ["present", "ended present", "absent", "ended absent"]);
    throughout(1, "the other waits for its time to run out", || journal_of(&world, "forced").len() == 2);
}

#[test]
fn a_retain_spares_an_apply_whose_pod_is_slow_to_answer() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let run = held_apply(&world, "left");
    world.node().cut_off();
    world.annotate(&run, "finale.crossplane.io/deletion-policy", Some("retain"));
    world.delete(&run);
    world.gone(&run);
    assert_eq!(world.jobs().len(), 1);
    world.node().rejoin();
    world.remove("hold-present");
    eventually("the apply ends", || world.runs("ended present") == 1);
}

#[test]
fn a_namespace_that_terminates_is_torn_down_from_the_providers_with_nothing_of_the_tenants() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let consent = json!({"metadata": {"annotations": {"finale.crossplane.io/impersonate": "true"}}});
    world.create(resource("v1", "ServiceAccount", Some(&world.namespace), "deployer", consent));
    let playbook = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - assert: {that: "('/var/run/secrets/kubernetes.io' is exists) == (dir is exists) == (state == 'present')"}
      when: not ansible_check_mode
    - wait_for: {timeout: 2}
      when: state == 'absent' and not ansible_check_mode
    - debug: {msg: "{{ state }}"}
      changed_when: true
"#;
    let runner = json!({"runner": {"serviceAccountName": "deployer"}});
    let run = world.ready(world.tenants_run(playbook, json!({"teardown": {"confirm": "Trust"}}), runner).0);
    let namespace = resource("v1", "Namespace", None, &world.namespace, json!({}));
    world.delete(&namespace);

    let pod = eventually("the teardown has a pod", || world.pods(finale::sandbox::NAMESPACE).pop());
    assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
    assert!(!pod["spec"].to_string().contains("persistentVolumeClaim"));
    world.gone(&run);
    eventually("all is gone", || !world.exists(&namespace) && world.jobs().is_empty());
}
