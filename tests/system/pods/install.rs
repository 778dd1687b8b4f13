//! The image of the Containerfile, in the pod that `finale install` makes.

use serde_json::json;

use super::{install, only_pod};
use crate::support::inputs::{local_play, report};
use crate::support::install::finale;
use crate::support::{World, eventually, images, resource};

#[test]
fn an_installed_provider_takes_runs_from_creation_to_a_proven_deletion() {
    let world = World::on_node_with_finale();
    install(&world, images::FINALE, &[]);
    let pod = only_pod(&world);
    let binary = env!("CARGO_BIN_EXE_finale");
    let checksum = world.exec(&pod, "cksum </usr/local/bin/finale");
    assert_eq!(checksum, world.shell(&format!("cksum <{binary}")), "the image has another binary");

    // The README's example.
    let greeting =
        "- hosts: localhost\n  tasks:\n    - ansible.builtin.copy: {dest: /tmp/greeting.txt, content: Hello}";
    let greeting = world.run(greeting, json!({"teardown": {"leftovers": "Remove"}}));
    // This takes a collection of the bundle, a Python library of the image, and the pod's identity.
    // The cache that the library leaves in /tmp is no leftover.
    let secret = resource("v1", "Secret", Some(&world.namespace), "made", json!({}));
    let task = json!({"kubernetes.core.k8s": {"state": "{{ state }}", "definition": secret}}).to_string();
    // ssh refuses a user that has no name.
    let user =
        report(json!({"ssh": "{{ lookup('pipe', 'ssh -G somewhere').splitlines() | select('match', 'user ') }}"}));
    let maker = world.run(&local_play(&[&task, &user]), json!({}));

    assert_eq!(world.outputs(&maker), json!({"ssh": ["user ansible"]}));
    assert!(world.exists(&secret));
    world.ready(greeting.clone());
    assert_eq!(world.exec(&pod, "cat /tmp/greeting.txt"), "Hello");

    world.delete(&greeting);
    world.delete(&maker);
    assert_eq!([world.confirmed(&greeting), world.confirmed(&maker)], ["Undone", "Removed"]);
    assert!(!world.exists(&secret));
    world.exec(&pod, "test ! -e /tmp/greeting.txt");
    assert_eq!(world.get(&pod)["status"]["containerStatuses"][0]["restartCount"], 0);
    let log = world.pod_log(&pod);
    assert!(!log.to_lowercase().contains("forbidden"), "{log}");

    finale(world.sandbox().kubeconfig(), &["uninstall", "--namespace", &world.namespace]).succeeded();
    eventually("the pod is gone", || !world.exists(&pod));
}
