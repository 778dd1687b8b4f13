//! The node itself, on which the other tests rely.

use std::fs;

use serde_json::{Value, json};

use crate::support::{World, eventually, images, merged, resource};

/// The pod of a new Job, which has the outside world as its working directory.
fn job(world: &World, volume: Value, script: &str, container: Value) -> Value {
    let name = World::unique("job");
    let base = json!({
        "name": "main",
        "image": images::ANSIBLE,
        "command": ["sh", "-ec", script],
        "workingDir": world.dir,
        "volumeMounts": [world.volume_mount()],
    });
    let pod = json!({"restartPolicy": "Never", "volumes": [volume], "containers": [merged(base, container)]});
    let spec = json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}});
    world.create(resource("batch/v1", "Job", Some(&world.namespace), &name, spec));
    eventually("the Job has a pod", || {
        world.pods(&world.namespace).into_iter().find(|pod| pod["metadata"]["labels"]["job-name"] == name)
    })
}

fn end_of(world: &World, pod: &Value) -> Value {
    eventually("the pod ends", || world.get(pod).pointer("/status/containerStatuses/0/state/terminated").cloned())
}

#[test]
fn a_node_runs_jobs_limits_them_can_be_cut_off_and_leaves_nothing() {
    let settings = || ["vm/overcommit_memory", "kernel/panic"].map(|it| fs::read(format!("/proc/sys/{it}")).unwrap());
    let before = settings();
    let world = World::on_node();

    let version = "ansible-playbook --version; ssh -V";
    let new = job(&world, world.host_volume(), version, json!({}));
    let old = job(&world, world.host_volume(), version, json!({"image": images::OLD_ANSIBLE}));
    let limited = json!({"image": images::NO_ANSIBLE, "resources": {"limits": {"memory": "32Mi"}}});
    let greedy = job(&world, world.host_volume(), "exec dd if=/dev/zero of=/dev/null bs=200M count=1", limited);
    let script = "touch started; until [ -e go ]; do sleep 0.1; done; touch done";
    let waiting = job(&world, world.claimed_volume(), script, json!({"securityContext": {"runAsUser": 2000}}));
    for (pod, version) in [(new, "core 2.19"), (old, "core 2.14")] {
        assert_eq!(end_of(&world, &pod)["exitCode"], 0);
        assert!(world.pod_log(&pod).contains(version));
    }
    assert_eq!(end_of(&world, &greedy)["reason"], "OOMKilled");
    eventually("it runs", || world.has("started") && world.get(&waiting)["status"]["phase"] == "Running");
    assert_eq!(world.exec(&waiting, "id -u"), "2000\n");

    world.node().cut_off();
    world.write("go", "");
    eventually("the container goes on", || world.has("done"));
    eventually("the node is missed", || !world.node_is_ready());
    assert_eq!(world.get(&waiting)["status"]["phase"], "Running");
    world.node().rejoin();
    assert_eq!(end_of(&world, &waiting)["exitCode"], 0);

    // A cgroup cannot be removed while it has a process.
    let cgroups = world.node().cgroups();
    assert!(!cgroups.is_empty() && cgroups.iter().all(|group| group.exists()));
    drop(world);
    assert!(!cgroups.iter().any(|group| group.exists()));
    assert_eq!(settings(), before);
}
