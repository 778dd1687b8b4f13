//! A rolling update while an apply runs, in the provider's pod or in a Job.

use serde_json::{Value, json};

use super::{install, only_pod};
use crate::support::{CLUSTER_API, JOURNALLED, World, eventually, images, resource, throughout};

const NEXT: &str = "localhost/finale:2";

/// Upgrades a provider during an apply that waits for the test. Returns the run, and the old pod once it has SIGTERM.
fn upgrade_during_an_apply(world: &World, grace: &str, in_a_job: bool) -> (Value, Value) {
    let (volume, flags) = (world.claimed_volume(), ["--jobs", "--", "--shutdown-grace", grace]);
    install(world, images::FINALE, &flags);
    let pod = json!({"volumes": [volume], "containers": [{"name": "finale", "volumeMounts": [world.volume_mount()]}]});
    let patch = json!({"spec": {"template": {"spec": pod}}}).to_string();
    world.kubectl(&["patch", "deployment", "finale", "--namespace", &world.namespace, "--patch", &patch]);
    let old = only_pod(world);

    if in_a_job {
        let spec = json!({"volumes": [volume], "containers": [{"volumeMounts": [world.volume_mount()]}]});
        let config = resource(CLUSTER_API, "ProviderConfig", None, "default", json!({}));
        world.patch(&config, json!({"spec": {"runner": {"podTemplate": {"spec": spec}}}}));
    }
    world.write("hold-present", "");
    let run = world.run(JOURNALLED, json!({}));
    eventually("the apply has begun", || world.runs("present") == 1);
    world.node().run(&format!("ctr --namespace k8s.io images tag {} {NEXT}", images::FINALE));
    install(world, NEXT, &flags);
    eventually("the old pod is told to stop", || world.is_terminating(&old) || !world.exists(&old));
    let stands_by = |pod: &Value| {
        pod["spec"]["containers"][0]["image"] == NEXT && pod["status"]["containerStatuses"][0]["ready"] == true
    };
    assert!(world.pods(&world.namespace).iter().any(stands_by));
    (run, old)
}

#[test]
fn an_apply_that_ends_within_the_grace_is_not_repeated() {
    let world = World::on_node_with_finale();
    let (run, old) = upgrade_during_an_apply(&world, "10m", false);
    eventually("it is shutting down", || world.pod_log(&old).contains("shutting down"));
    throughout(2, "the new pod stands by", || world.runs("present") == 1 && world.exists(&old));

    world.remove("hold-present");
    assert_eq!(only_pod(&world)["spec"]["containers"][0]["image"], NEXT);
    assert_eq!(world.history(&world.ready(run.clone())), ["1 Apply Created Succeeded"]);
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["present thing", "absent thing"]);
    assert!(!world.has("thing"));
}

#[test]
fn an_apply_that_outlasts_the_grace_is_ended_and_the_new_pod_makes_it_again() {
    let world = World::on_node_with_finale();
    let (run, old) = upgrade_during_an_apply(&world, "3s", false);
    eventually("the new pod applies", || world.runs("present") == 2);
    // The old pod said so itself. After a SIGKILL, the new one would say that the run did not finish.
    let event = world.event(&run, "RunInterrupted");
    assert!(event.contains("shutting down"), "{event}");
    world.gone(&old);
    assert!(!world.has("thing"));

    world.remove("hold-present");
    assert_eq!(world.history(&world.ready(run.clone())), ["1 Apply Created Interrupted", "2 Apply Retry Succeeded"]);
    world.delete(&run);
    world.receipt(&run);
    assert_eq!(world.journal(), ["present thing", "present thing", "absent thing"]);
    assert!(!world.has("thing"));
}

#[test]
fn an_apply_in_a_job_holds_up_no_rollout_and_the_new_pod_takes_it_in() {
    let world = World::on_node_with_finale();
    let (run, old) = upgrade_during_an_apply(&world, "10m", true);
    world.gone(&old);
    assert_eq!(world.pod_of(&run)["spec"]["containers"][0]["image"], images::FINALE);

    world.remove("hold-present");
    assert_eq!(world.history(&world.ready(run.clone())), ["1 Apply Created Succeeded"]);
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["present thing", "absent thing"]);
    let log = world.pod_log(&only_pod(&world));
    assert!(!world.has("thing") && !log.to_lowercase().contains("forbidden"), "{log}");
}
