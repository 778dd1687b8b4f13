//! A whole lifecycle, warm and cold, over a connection plugin of each shape. `warm/` has `local` and `ssh`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Debian, Repository, RestApi, SshHost, World, eventually, merged};

const FILES: &str = "
- file: {path: '{{ dir }}/thing', state: \"{{ 'directory' if state == 'present' else 'absent' }}\"}
- {copy: {dest: '{{ dir }}/thing/inside', content: text}, when: state == 'present'}
";

#[derive(Default)]
struct Shape<'a> {
    /// The variables of the one host.
    host: Value,
    tasks: &'a str,
    /// Beside the playbook.
    files: &'a [(&'a str, &'a str)],
    /// First on the provider's PATH.
    tools: &'a [PathBuf],
}

impl Shape<'_> {
    fn goes_through_a_lifecycle(&self, world: &World, exists: impl Fn() -> bool) {
        let tasks: Value = serde_saphyr::from_str(self.tasks).unwrap();
        let playbook = json!([{"hosts": "all", "gather_facts": false, "tasks": tasks}]).to_string();
        let repository = Repository::new(world.scratch("content"), &[self.files, &[("site.yml", &playbook)]].concat());
        let inventory = json!({"all": {"hosts": {"target": self.host}}}).to_string();
        let fields = json!({"git": {"url": repository.url()}, "playbook": "site.yml", "inventoryInline": inventory});
        for executor in ["warm", "cold"] {
            let mut provider = world.start_with(|command| {
                world.put_first_on_path(command, self.tools);
                command.args(Debian::provider_flags()).args(["--executor", executor]);
                // Longer than the test waits, so that only Finale can have ended a persistent connection.
                command.env("ANSIBLE_PERSISTENT_CONNECT_TIMEOUT", "3600");
            });
            let run = world.ready(world.run("", fields.clone()));
            assert!(exists(), "{executor}");
            world.delete(&run);
            eventually("the work is gone", || !exists());
            assert_eq!(world.confirmed(&run), "Removed", "{executor}");
            assert!(!exists(), "{executor}");
            let starts = |label| provider.metric("finale_run_starts_total", label);
            assert_eq!(starts(executor), starts(""), "every run is {executor}");
            provider.terminate();
        }
    }
}

fn program(folder: &Path, name: &str, script: &str) -> PathBuf {
    let path = folder.join(name);
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
#[ignore = "the whole sweep: see docs/contributing/tests.md"]
fn httpapi() {
    let (world, api) = (World::new(), RestApi::start("token"));
    let host = json!({
        "ansible_connection": "ansible.netcommon.httpapi",
        "ansible_network_os": "ansible.netcommon.restconf",
        "ansible_host": "127.0.0.1",
        "ansible_httpapi_port": api.url().rsplit(':').next(),
        "ansible_httpapi_use_proxy": false,
        "ansible_httpapi_session_key": {"Authorization": "Bearer token"},
    });
    let tasks = r#"
- {ansible.netcommon.restconf_config: {path: /vlan, method: put, content: '{"tag": 7}'}, when: state == 'present'}
- {ansible.netcommon.restconf_config: {path: /vlan, method: delete}, when: state == 'absent'}
"#;
    Shape { host, tasks, ..Shape::default() }.goes_through_a_lifecycle(&world, || {
        api.finish_deletions();
        !api.get("/restconf/vlan").is_null()
    });
}

/// The device's command line is a shell. `cli_command` reports no change, and fails in check mode.
#[test]
fn network_cli() {
    let world = World::new();
    let device = SshHost::start(&world);
    let host = json!({
        "ansible_connection": "ansible.netcommon.network_cli",
        "ansible_network_os": "shell",
        "ansible_network_cli_ssh_type": "libssh",
        "ansible_libssh_config_file": "/dev/null",
        "ansible_host_key_checking": false,
        "ansible_private_key_file": device.key_file(),
    });
    // Ansible itself does not close a connection that only a loop has used.
    let tasks = "
- {ansible.netcommon.cli_command: {command: 'ls {{ item }}'}, loop: ['{{ dir }}'], register: ls, changed_when: false}
- ansible.netcommon.cli_command: {command: 'touch {{ dir }}/thing'}
  when: state == 'present' and 'thing' not in ls.results[0].stdout
- ansible.netcommon.cli_command: {command: 'rm {{ dir }}/thing'}
  when: state == 'absent' and 'thing' in ls.results[0].stdout
";
    let (files, tools) =
        (&[("terminal_plugins/shell.py", include_str!("terminal.py"))], &[world.ansible_with_extras()]);
    let shape = Shape { host: merged(device.variables(), host), tasks, files, tools };
    shape.goes_through_a_lifecycle(&world, || world.has("thing"));
    eventually("each connection has ended with its run", || device.connections() == 0);
}

#[test]
fn one_that_runs_a_local_program() {
    let world = World::new();
    let host = json!({
        "ansible_connection": "community.general.chroot",
        "ansible_host": "/",
        "ansible_chroot_exe": program(&world.scratch("tools"), "chroot", "shift; exec \"$@\""),
        "ansible_chroot_disable_root_check": true,
        "ansible_python_interpreter": "{{ ansible_playbook_python }}",
        "ansible_remote_tmp": world.scratch("remote"),
    });
    Shape { host, tasks: FILES, ..Shape::default() }.goes_through_a_lifecycle(&world, || world.has("thing"));
}

#[test]
fn one_that_the_repository_brings_and_that_calls_itself_ssh() {
    let world = World::new();
    let host = json!({"ansible_connection": "own", "ansible_python_interpreter": "{{ ansible_playbook_python }}"});
    let files = &[("connection_plugins/own.py", include_str!("own.py"))];
    Shape { host, tasks: FILES, files, tools: &[] }.goes_through_a_lifecycle(&world, || world.has("thing"));
}

/// The real `win_file`, on the PowerShell for Linux.
#[test]
#[ignore = "the whole sweep: see docs/contributing/tests.md"]
fn one_with_a_powershell_shell() {
    let world = World::new();
    let (pwsh, tools) = (world.conda("powershell", &["powershell=7.6.6"]).join("bin/pwsh"), world.scratch("tools"));
    let quiet = "POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off";
    program(&tools, "PowerShell", &format!("{quiet} exec {} \"$@\"", pwsh.display()));
    let tasks =
        "- win_file: {path: '{{ dir }}/thing', state: \"{{ 'directory' if state == 'present' else 'absent' }}\"}";
    let files = &[("connection_plugins/windows.py", include_str!("windows.py"))];
    let shape = Shape { host: json!({"ansible_connection": "windows"}), tasks, files, tools: &[tools] };
    shape.goes_through_a_lifecycle(&world, || world.has("thing"));
}
