//! Hosts behind a real sshd, with a key from a Secret and `become`.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{CLUSTER_API, SshHost, World, eventually, merged, processes_naming, resource};

/// Each command does its work, and then lingers while DIR/hold-STATE exists.
const LINGERING: &str = r#"
    - name: make
      shell: {cmd: "touch thing; while [ -e hold-present ]; do sleep 0.1; done", chdir: "{{ dir }}", creates: thing}
      when: state == 'present'
    - name: remove
      shell: {cmd: "rm thing; while [ -e hold-absent ]; do sleep 0.1; done", chdir: "{{ dir }}", removes: thing}
      when: state == 'absent'
"#;

/// Runs tasks as root on the host `web`, with a key of the object's own and further variables for the host.
fn run_on(world: &World, host: &SshHost, key: &str, tasks: &str, host_vars: Value) -> Value {
    let secret = world.secret(json!({ "key": key }));
    let selector = json!({"namespace": world.namespace, "name": secret["metadata"]["name"], "key": "key"});
    let settings = json!({"spec": {"credentials": [{"filename": "id", "source": "Secret", "secretRef": selector}]}});
    let config = world.create(resource(CLUSTER_API, "ProviderConfig", None, &World::unique("ssh"), settings));
    let web = merged(host.variables(), json!({"ansible_ssh_private_key_file": "./id"}));
    let inventory = json!({"all": {"hosts": {"web": merged(web, host_vars)}}}).to_string();
    let playbook = format!("- hosts: web\n  gather_facts: false\n  become: true\n  tasks:{tasks}");
    let manifest = world.manifest(&playbook, json!({"inventoryInline": inventory, "vars": {"dir": host.dir}}));
    world.create(merged(manifest, json!({"spec": {"providerConfigRef": {"name": config["metadata"]["name"]}}})))
}

/// Waits until the provider has tried again, and is still held by the host.
#[track_caller]
fn assert_held(world: &World, run: &Value) {
    world.blocked(run, "HostNotObserved");
    let attempts = world.deletion(run)["attempts"].as_u64();
    eventually("another attempt", || world.deletion(run)["attempts"].as_u64() > attempts);
    let message = world.blocked(run, "HostNotObserved");
    assert!(message.contains("host web was unreachable") && message.contains(r#"skipHosts: ["web"]"#), "{message}");
}

#[test]
fn checks_over_ssh_run_only_probes_for_real_and_look_for_files_as_root_on_the_host() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with_tools(&[&host.client()]);
    let tasks = r#"
    - name: look
      command: ls {{ dir }}
      register: listing
      changed_when: false
    - name: make
      shell: id -un >> {{ dir }}/made; touch {{ dir }}/thing
      check_mode: false
      when: state == 'present' and 'thing' not in listing.stdout_lines
    - name: link
      file: {src: "{{ dir }}/thing", dest: "{{ dir }}/link", state: link}
      when: state == 'present'
    - name: remove
      command: rm {{ dir }}/thing
      check_mode: false
      when: state == 'absent' and 'thing' in listing.stdout_lines
"#;
    let run = world.ready(run_on(&world, &host, &host.key(), tasks, json!({})));
    assert!(world.has("thing"));
    world.edit(&run, json!({"teardown": {"keep": ["file:*/made"]}}));
    world.delete(&run);
    // A look at the provider's own disk would miss the link now, and one without `become` would never be sure.
    assert!(world.blocked(&run, "Leftover").contains(r#"task "link""#));
    world.remove("link");
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.read("made"), "root\n");
    assert!(!world.has("thing"));
}

#[test]
fn a_host_that_goes_down_during_its_very_first_command_holds_the_deletion_until_it_is_back() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with_tools(&[&host.client()]);
    world.write("hold-present", "");
    // With pipelining, no command has come back from the host by the time that it goes down.
    let run = run_on(&world, &host, &host.key(), LINGERING, json!({"ansible_pipelining": true}));
    eventually("the command has had its effect", || world.has("thing"));
    host.go_down();
    world.fails_with(&run, r#"task "make" could not reach web"#);
    world.delete(&run);
    assert_held(&world, &run);
    host.come_back();
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("thing"));
}

#[test]
fn a_host_that_falls_silent_during_the_teardown_holds_the_deletion_until_it_is_back() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with_tools(&[&host.client()]);
    let impatient = json!({"ansible_ssh_extra_args": "-o ServerAliveCountMax=1"});
    let run = world.ready(run_on(&world, &host, &host.key(), LINGERING, impatient));
    world.write("hold-absent", "");
    world.delete(&run);
    eventually("the command has had its effect", || !world.has("thing"));
    host.fall_silent();
    assert_held(&world, &run);
    host.come_back();
    assert_eq!(world.confirmed(&run), "AlreadyGone");
}

#[test]
fn an_open_connection_lets_no_other_object_in_and_ends_with_its_run_wherever_its_socket_was_asked_for() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with_tools(&[&host.client()]);
    let (strangers_key, shared) = (host.strangers_key(), world.scratch("sockets"));
    let as_in_many_an_ansible_cfg =
        format!("-o ControlMaster=auto -o ControlPersist=1h -o ControlPath={}/%r@%h", shared.display());
    for host_vars in [json!({}), json!({ "ansible_ssh_args": as_in_many_an_ansible_cfg })] {
        world.write("hold-present", "");
        let owner = run_on(&world, &host, &host.key(), LINGERING, host_vars.clone());
        eventually("the owner is connected", || world.has("thing"));
        let socket = control_socket(&host);
        assert!(Path::new(&socket).exists(), "{socket}");

        let stranger = run_on(&world, &host, &strangers_key, LINGERING, host_vars);
        world.fails_with(&stranger, "Permission denied (publickey)");
        world.delete(&stranger);
        assert_eq!(world.confirmed(&stranger), "NothingCreated");

        world.remove("hold-present");
        world.ready(owner);
        assert!(processes_naming(&socket).is_empty() && !Path::new(&socket).parent().unwrap().exists(), "{socket}");
        eventually("the host sees the connection end", || host.connections() == 0);
        world.remove("thing");
    }
}

#[test]
fn a_module_has_a_file_of_its_own_on_the_host_only_if_the_user_has_turned_pipelining_off() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with_tools(&[&host.client()]);
    let tasks = r#"
    - vars: {look: {paths: "~/.ansible/tmp", recurse: true, patterns: "AnsiballZ_*"}}
      block:
        - {find: "{{ look }}", register: when_refused, vars: {ansible_pipelining: false}}
        - {find: "{{ look }}", register: as_root}
        - {find: "{{ look }}", register: as_user, become: false}
    - set_stats: {data: {finale_outputs: {files: "{{ [when_refused, as_root, as_user] | map(attribute='matched') }}"}}}
"#;
    assert_eq!(world.outputs(&run_on(&world, &host, &host.key(), tasks, json!({})))["files"], json!([1, 0, 0]));
}

#[test]
fn a_run_that_is_ended_leaves_no_password_in_shared_memory() {
    let world = World::new();
    let host = SshHost::start(&world);
    let provider = world.start_with_tools(&[&host.client()]);
    let password = uuid::Uuid::new_v4().to_string();
    let is_shared = || {
        let mut files =
            std::fs::read_dir("/dev/shm").unwrap().flatten().filter_map(|file| std::fs::read(file.path()).ok());
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains(&password))
    };
    world.write("hold-present", "");
    // With a resident it is there only while the first command signs in.
    run_on(&world, &host, &host.key(), LINGERING, json!({"ansible_password": password, "ansible_pipelining": false}));
    eventually("the command lingers", || world.has("thing") && is_shared());
    world.crash(provider);
    eventually("the password is gone", || !is_shared());
}

/// The socket of the one master that is connected to the host. It names itself `ssh: SOCKET [mux]`.
fn control_socket(host: &SshHost) -> String {
    let client = processes_naming(&format!("\0Port={}\0", host.port())).pop().unwrap();
    let words = std::fs::read_to_string(client.join("cmdline")).unwrap();
    let asked = words.split('\0').find_map(|word| word.strip_prefix("ControlPath=")).unwrap().trim_matches('"');
    let master = processes_naming(&format!("ssh: {}/", Path::new(asked).parent().unwrap().display())).pop().unwrap();
    std::fs::read_to_string(master.join("cmdline")).unwrap().split(' ').nth(1).unwrap().into()
}
