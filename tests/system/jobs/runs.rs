//! What works in the provider's pod works in a Job.

use serde_json::{Value, json};

use super::{held_apply, long_playbook};
use crate::support::{CLUSTER_API, Galaxy, Repository, World, eventually, images, merged, resource, write_files};

const SITE: &str = r#"
- hosts: web
  roles: [acme.greeter]
  tasks:
    - import_role: {name: acme.tools.part}
    - command: ssh -G web
      changed_when: false
    - copy: {src: link, dest: "{{ dir }}/copied"}
    - copy: {dest: "{{ dir }}/secrets", content: "{{ lookup('file', 'token') }} {{ lookup('env', 'WORD') }} {{ listed }}"}
    - debug: {msg: "{{ lookup('file', 'token') }} {{ lookup('env', 'WORD') }}"}
"#;
const SCRIPT: &str = r#"#!/bin/sh
echo '{"web": ["one"], "_meta": {"hostvars": {"one": {"ansible_connection": "local", "listed": "by-script"}}}}'
"#;

#[test]
fn a_repository_with_requirements_and_secrets_is_applied_and_undone_in_one_pod_each() {
    let world = World::with_jobs();
    // That the provider has a collection is of no use to another image.
    let (galaxy, own) = (Galaxy::start(), world.scratch("collections"));
    let manifest = json!({"format": 1, "collection_info": {"namespace": "acme", "name": "tools", "version": "1.0.0", "dependencies": {}}});
    write_files(&own, &[("ansible_collections/acme/tools/MANIFEST.json", &manifest.to_string())]);
    let _provider = world.start_with(|command| {
        command.env("ANSIBLE_COLLECTIONS_PATH", &own);
    });
    galaxy.publish_role("greeter", "1.0.0", "- copy: {dest: '{{ dir }}/of-role', content: x}\n");
    galaxy.publish_collection(&world, "tools", "1.0.0", "- copy: {dest: '{{ dir }}/of-collection', content: x}\n");
    let requirements = "roles: [acme.greeter]\ncollections: [acme.tools]\n";
    let files = [("site.yml", SITE), ("requirements.yml", requirements), ("files/original", "linked")];
    world.shell("mkdir repository");
    let repository = Repository::new(world.dir.join("repository"), &files);
    std::os::unix::fs::symlink("original", world.dir.join("repository/files/link")).unwrap();
    repository.commit(&[]);
    let secret = world.secret(json!({"token": "open-sesame", "word": "abracadabra"}))["metadata"]["name"].take();
    let mut vars = galaxy.variables();
    vars.as_array_mut().unwrap().push(json!({"key": "WORD", "secretRef": {"name": secret, "key": "word"}}));
    let credentials = json!([{"filename": "token", "source": "Secret", "secretRef": {"name": secret, "key": "token"}}]);
    let more = json!({"inventoryInline": SCRIPT, "executableInventory": true, "teardown": {"leftovers": "Remove"}});
    let for_provider = merged(repository.site(), more);
    let run = world.tenants_run("", for_provider, json!({"vars": vars, "credentials": credentials})).0;
    let pod = world.pod_of(&run);
    let log = eventually("the pod has a log", || Some(world.pod_log(&pod)).filter(|log| log.contains("finale logs")));
    let run = world.ready(run);

    assert_eq!(["secrets", "copied"].map(|name| world.read(name)), ["open-sesame abracadabra by-script", "linked"]);
    assert!(world.has("of-role") && world.has("of-collection"));
    let shown = format!("{pod} {log} {} {}", world.get(&run), world.finale("logs", &run).text());
    assert!(
        shown.contains("PLAY RECAP") && !shown.contains("open-sesame") && !shown.contains("abracadabra"),
        "{shown}"
    );
    eventually("the Job goes with its results", || world.jobs().is_empty());

    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Undone");
    assert!(!world.event(&run, "DeletionConfirmed").contains("inventory script"), "what it listed is on record");
    assert!(["secrets", "copied", "of-role", "of-collection"].iter().all(|name| !world.has(name)));
    assert_eq!(world.jobs_created(), 2);
}

#[test]
fn a_run_in_a_job_takes_no_slot_and_can_be_followed_cancelled_and_timed_out() {
    let world = World::with_jobs();
    let provider = world.start(&["--max-reconcile-rate", "1", "--max-jobs", "2"]);
    let cancelled = held_apply(&world, "cancelled");
    let late = json!({"vars": {"label": "late"}, "timeout": "25s", "retries": 0});
    let late = world.run_in_job(&long_playbook(), late);
    eventually("both are under way", || world.runs("present") == 2);
    // One that finds no room for its Job holds up no run in the provider's pod.
    let third = world.run_in_job(&long_playbook(), json!({"vars": {"label": "third"}}));
    eventually("it waits", || world.get(&third)["status"]["atProvider"]["job"].is_string());
    world.ready(world.run("- {hosts: localhost, gather_facts: false, tasks: [debug: {}]}", json!({})));
    assert_eq!((world.jobs_created(), world.history(&late)), (2, vec!["1 Apply Created Running".to_owned()]));
    eventually("its output is saved", || {
        world.get(&cancelled)["status"]["atProvider"]["logbook"].is_object()
            && world.finale("logs", &cancelled).text().contains("Wait for the test")
    });
    assert!(world.fails_with(&late, "timed out after 25s").contains("Wait for the test"));
    assert!(world.has("late-first"));

    world.annotate(&cancelled, "finale.crossplane.io/cancel", Some("1"));
    let (pod, asked) = (world.pod_of(&cancelled), "ls /finale/runs/*");
    let name = pod["metadata"]["name"].as_str().unwrap();
    eventually("the pod is told", || {
        world.kubectl(&["exec", "-n", &world.namespace, name, "--", "sh", "-c", asked]).contains("stop")
    });
    world.remove("hold-present");
    world.until_last_run(&cancelled, "1 Apply Created Cancelled");
    assert!(!world.has("cancelled") && !world.has("late"));
    world.ready(third);
    assert_eq!(provider.metric("finale_run_starts_total", r#"executor="job""#), 3.0);
}

#[test]
fn a_teardown_runs_where_the_apply_did_and_one_that_lacks_its_volume_proves_nothing() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let config = resource(CLUSTER_API, "ProviderConfig", None, "default", json!({}));
    let set = |runner: Value| world.patch(&config, json!({"spec": {"runner": runner}}));
    let playbook = "- hosts: localhost\n  gather_facts: false\n  tasks:\n    - file: {path: '{{ dir }}/{{ label }}', \
                    state: \"{{ 'directory' if state == 'present' else 'absent' }}\"}\n";
    let run = |label| world.ready(world.run(playbook, json!({"vars": {"label": label}})));
    let here = run("here");
    let spec = json!({"volumes": [world.host_volume()], "containers": [{"volumeMounts": [world.volume_mount()]}]});
    set(json!({"image": images::ANSIBLE, "podTemplate": {"spec": spec}}));
    let there = run("there");

    set(json!({"podTemplate": null}));
    world.delete(&here);
    assert_eq!((world.confirmed(&here), world.has("here"), world.jobs_created()), ("Removed".into(), false, 1));
    world.delete(&there);
    assert!(world.blocked(&there, "ObserveFailed").contains("an apply had a volume"));

    set(Value::Null);
    world.request_reconcile(&there);
    assert_eq!((world.confirmed(&there), world.has("there")), ("Removed".into(), false));
}

#[test]
fn a_marker_that_went_with_its_pod_is_no_proof_that_its_command_was_undone() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    let playbook = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: {cmd: "touch {{ marker }}", creates: "{{ marker }}"}
      when: state == 'present'
    - shell: {cmd: "rm {{ marker }}", removes: "{{ marker }}"}
      when: state == 'absent'
    - file: {path: /tmp/scratch, state: "{{ 'directory' if state == 'present' else 'absent' }}"}
"#;
    let markers = [world.dir.join("marker"), "/tmp/marker".into()];
    let [lasting, fleeting] = markers.map(|marker| world.run_in_job(playbook, json!({"vars": {"marker": marker}})));
    [&lasting, &fleeting].into_iter().for_each(|run| world.delete(&world.ready(run.clone())));
    assert_eq!(world.confirmed(&lasting), "Removed");
    let message = world.blocked(&fleeting, "ObserveFailed");
    assert!(message.contains("file:/tmp/marker") && !message.contains("/tmp/scratch"), "{message}");
    world.take_fix(&fleeting, "keep");
    world.gone(&fleeting);
}

#[test]
fn a_host_is_reached_over_ssh_and_through_sudo() {
    let world = World::with_jobs();
    let _provider = world.start(&[]);
    // The node is the one machine that pods can reach.
    let key = world.node().run(include_str!("../../support/debian/ssh.sh"));
    world.node().run("/usr/sbin/sshd -o ListenAddress=10.244.0.1");
    let secret = world.secret(json!({"key": key}))["metadata"]["name"].take();
    let credentials =
        json!([{"filename": "id_ed25519", "source": "Secret", "secretRef": {"name": secret, "key": "key"}}]);
    let playbook = r#"
- hosts: web
  become: true
  tasks:
    - user: {name: shop, create_home: false, state: "{{ state }}"}
    - copy: {dest: /etc/shop.conf, content: x}
      when: state == 'present'
"#;
    let inventory = json!({"inventoryInline": "web ansible_host=10.244.0.1 ansible_user=deploy"});
    let run = world.ready(world.tenants_run(playbook, inventory, json!({"credentials": credentials})).0);
    assert!(world.finale("show", &run).text().contains("user:shop"));

    world.delete(&run);
    assert!(world.blocked(&run, "Leftover").contains("file:/etc/shop.conf"));
    world.take_fix(&run, "leftovers");
    assert_eq!(world.confirmed(&run), "Undone");
    world.node().run("test -z \"$(getent passwd shop)\"; test ! -e /etc/shop.conf");
}
