//! A rollout over SSH and through sudo: planned, approved, followed, cancelled and resumed.

use std::path::PathBuf;

use finale_apis::names::{STALLED, SYNCED};
use serde_json::json;

use crate::support::inputs::{using, var_file};
use crate::support::{SshHost, World, eventually, merged};

const ROLLOUT: &str = r#"
- hosts: all
  serial: 1
  become: true
  gather_facts: false
  tasks:
    - name: Configure
      copy: {dest: "{{ dir }}/{{ inventory_hostname }}", content: "{{ port }}\n{{ word }}\n"}
    - name: Wait
      shell: {cmd: "touch began; while [ -e hold ]; do sleep 0.1; done", chdir: "{{ dir }}"}
"#;

/// `tools` go first on the provider's PATH.
pub fn a_rollout_is_approved_and_then_cancelled_after_its_first_host(tools: &[PathBuf]) {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with(|command| world.put_first_on_path(command, &[tools, &[host.client()]].concat()));
    let config = world.config_with(json!({"id": host.key()}), &[]);
    let web = merged(host.variables(), json!({"ansible_ssh_private_key_file": "./id"}));
    let fields = json!({
        "approval": "Manual",
        "inventoryInline": json!({"all": {"hosts": {"web1": web, "web2": web, "web3": web}}}).to_string(),
        "varFiles": [var_file(&world.secret(json!({"vars": "word: hunter2hunter2"})), "vars")],
        "vars": {"dir": host.dir, "port": 8443},
    });
    world.shell("touch hold; for host in web1 web2 web3; do echo 8080 >$host; done");
    let run = world.create(using(&config, world.manifest(ROLLOUT, fields)));
    world.until(&run, SYNCED, "AwaitingApproval");
    let plan = world.finale("approve --yes", &run).text();
    assert!(plan.contains("~ Configure  on web1, web2, web3") && plan.contains("+8443\n+***\n"));
    assert!(plan.contains("? Wait") && !plan.contains("hunter2"));

    eventually("its output is there", || {
        world.finale("logs", &run).stdout.contains("TASK [Wait]") && world.has("began")
    });
    world.finale("cancel", &run).text();
    world.remove("hold");
    world.until(&run, STALLED, "Cancelled");
    assert_eq!(world.shell("head -qn1 web? | xargs"), "8443 8080 8080\n");
    assert!(world.finale("logs", &run).text().contains("PLAY RECAP"));

    world.finale("run", &run).assert_refused(3, "waits for the approval");
    assert!(world.finale("approve --yes", &run).text().contains("~ Configure  on web2, web3"));
    world.ready(run);
    assert_eq!(world.shell("head -qn1 web? | xargs"), "8443 8443 8443\n");
}
