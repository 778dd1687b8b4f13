//! Confinement under the runtime's seccomp profile, with no capability, and beside a real token.

use serde_json::{Value, json};

use super::{install, only_pod};
use crate::support::inputs::{local_play, report};
use crate::support::install::new_namespace;
use crate::support::{World, images, merged};

const TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

#[test]
fn in_a_restricted_pod_a_namespaced_run_reads_neither_the_token_nor_anothers_folder() {
    let world = World::on_node_with_finale();
    install(&world, images::FINALE, &[]);
    let pod = only_pod(&world);
    let status = world.exec(&pod, "grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/1/status | xargs");
    assert_eq!(status, "CapEff: 0000000000000000 NoNewPrivs: 1 Seccomp: 2\n");
    let tenants = |playbook: &str, fields: Value| {
        let elsewhere = json!({"metadata": {"namespace": new_namespace(&world)}});
        world.create(merged(world.namespaced_manifest(playbook, fields), elsewhere))
    };
    let neighbour = world.ready(tenants(&local_play(&["debug: {}"]), json!({})));
    let folder = format!("/ansibleDir/{}", neighbour["metadata"]["uid"].as_str().unwrap());
    let file = world.exec(&pod, &format!("find {folder} -type f -size +0 | head -1"));

    let attempts = json!({
        "its own files": "echo >$HOME/file && mktemp",
        "the system": "cat /etc/passwd",
        "the token": format!("test -n \"$(cat {TOKEN})\""),
        "the token, through process 1": format!("test -n \"$(cat /proc/1/root{TOKEN})\""),
        "another's folder": format!("ls {folder}"),
        "another's file": format!("test -n \"$(cat {})\"", file.trim()),
        "the pod's /tmp": "touch /tmp/file",
        "the provider's home": "ls /home/ansible",
    });
    let playbook = local_play(&[
        r#"{shell: "{{ item.value }}", loop: "{{ attempts | dict2items }}", register: tried, failed_when: false}"#,
        &report(
            json!({"allowed": "{{ tried.results | selectattr('rc', 'eq', 0) | map(attribute='item.key') | sort }}"}),
        ),
    ]);
    let fields = json!({"vars": {"attempts": attempts}});
    let (confined, free) = (tenants(&playbook, fields.clone()), world.run(&playbook, fields));
    assert_eq!(world.outputs(&confined)["allowed"], json!(["its own files", "the system"]));
    // A cluster-scoped run shows that nothing else stands in the way.
    assert_eq!(world.outputs(&free)["allowed"].as_array().unwrap().len(), attempts.as_object().unwrap().len());

    world.delete(&neighbour);
    world.receipt(&neighbour);
}
