//! A tenant's run, beside a second tenant's files and the provider's own identity.

use std::fs;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::inputs::{credential, local_play, report, using};
use crate::support::{
    JOURNALLED, NAMESPACED_API, ProviderProcess, Repository, SshHost, World, eventually, merged, processes_naming,
    resource, write_files,
};

const ADVICE: &str = "start the provider with --allow-path DIR";
const HERE: &str = "localhost ansible_connection=local ansible_python_interpreter={{ansible_playbook_python}}";

/// Starts a provider that finds a version of Landlock, or else the kernel's own.
fn start(world: &World, abi: Option<&str>, adjust: impl FnOnce(&mut Command)) -> ProviderProcess {
    let launcher = abi.map(|abi| vec!["python3", "-c", include_str!("older_kernel.py"), abi]).unwrap_or_default();
    ProviderProcess::start(world, &world.scratch("home"), &launcher, adjust)
}

/// Creates a run with a ProviderConfig of its own namespace, whose credentials are `files`.
fn tenants_run(world: &World, namespace: &str, files: Value, vars: Value, manifest: Value) -> Value {
    let make = |api, kind, body| world.create(resource(api, kind, Some(namespace), &World::unique("own"), body));
    let secret = make("v1", "Secret", json!({ "stringData": files }));
    let credentials: Value = files.as_object().unwrap().keys().map(|name| credential(&secret, name)).collect();
    let vars: Value =
        vars.as_object().unwrap().iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
    let config = make(NAMESPACED_API, "ProviderConfig", json!({"spec": {"credentials": credentials, "vars": vars}}));
    world.create(using(&config, merged(manifest, json!({"metadata": {"namespace": namespace}}))))
}

/// Creates a run that signs in to a host with a key of its own, and uses `become`.
fn tenants_run_on(world: &World, host: &SshHost, tasks: &[&str], vars: Value) -> Value {
    let playbook =
        format!("- hosts: web\n  gather_facts: false\n  become: true\n  tasks:\n    - {}", tasks.join("\n    - "));
    let web = merged(host.variables(), json!({"ansible_ssh_private_key_file": "./id"}));
    let inventory = json!({"all": {"hosts": {"web": web}}}).to_string();
    let fields = json!({"inventoryInline": inventory, "vars": merged(json!({"dir": host.dir}), vars)});
    let manifest = world.namespaced_manifest(&playbook, fields);
    tenants_run(world, &world.namespace, json!({"id": host.key()}), json!({}), manifest)
}

/// The key of a run in another namespace.
fn neighbours_key(world: &World, provider: &ProviderProcess) -> PathBuf {
    let namespace = World::unique("neighbour");
    world.create(resource("v1", "Namespace", None, &namespace, json!({})));
    let manifest = world.namespaced_manifest(&local_play(&["debug: {}"]), json!({}));
    let run = world.ready(tenants_run(world, &namespace, json!({"key": "theirs"}), json!({}), manifest));
    provider.folder(&run).join("key")
}

fn starts(provider: &ProviderProcess, executor: &str) -> f64 {
    provider.metric("finale_run_starts_total", executor)
}

fn reaches_only_its_own(executor: &str, abi: Option<&str>) {
    let world = World::new();
    let provider = start(&world, abi, |command| {
        command.args(["--executor", executor]).env("PROVIDERS_OWN", "a login");
    });
    let (key, token) = (neighbours_key(&world, &provider), world.sandbox().provider_kubeconfig());
    let outside = world.scratch("closed");
    let _listener = UnixListener::bind(outside.join("socket")).unwrap();
    let [key, token, outside, work] =
        [&key, token, &outside, &provider.work_dir].map(|path| path.display().to_string());
    let python = |code: String| format!("{{{{ ansible_playbook_python }}}} -c 'import ctypes, os, socket; {code}'");
    let allowed = json!({
        "its HOME": "echo >$HOME/a && mkdir $HOME/b && mv $HOME/a $HOME/b/ && rm -r $HOME/b",
        "a temporary file": "mktemp",
        "an allowed path": "echo >{{ dir }}/thing",
        "the system": "cat /etc/passwd /proc/meminfo",
    });
    let mut refused = json!({
        "the token": format!("cat {token}"),
        "the token, by a link": format!("ln -sf {token} link && cat link"),
        "the environment": "test -n \"$PROVIDERS_OWN$KUBECONFIG\"",
        "the provider's memory": format!("cat /proc/{}/environ", provider.id()),
        "the supervisor's": "grep -aqs 'a logi[n]' /proc/[0-9]*/environ",
        "another's key": format!("cat {key}"),
        "another's key, by a hard link": format!("ln {key} stolen"),
        "emptying it": python(format!(r#"os.truncate("{key}", 0)"#)),
        "emptying Finale's code": python(format!(r#"import glob; os.open(glob.glob("{work}/.python/*/launch.py")[0], os.O_TRUNC)"#)),
        "the list of objects": format!("ls {work}"),
        "a watch on that": python(format!(r#"c = ctypes.CDLL(None); exit(c.inotify_add_watch(c.inotify_init(), b"{work}", 256) < 0)"#)),
        "the shared payloads": format!("mkdir -p {work}/.python/warm/planted"),
        "another's socket": python(format!(r#"socket.socket(socket.AF_UNIX).connect("{outside}/socket")"#)),
        "the provider's limits": format!("prlimit --pid {} --core=0", provider.id()),
        "another's terminal": "ls /dev/pts",
        "a fixed path": format!("touch {outside}/file"),
    });
    if abi.is_none() {
        refused["a signal"] = json!(format!("kill -0 {}", provider.id()));
    }
    let playbook = local_play(&[
        r#"{shell: "{{ item.value }}", loop: "{{ attempts | dict2items }}", register: commands, failed_when: false}"#,
        r#"{slurp: {src: "{{ item }}"}, loop: "{{ files }}", register: modules, ignore_errors: true}"#,
        r#"{debug: {msg: "{{ lookup('file', item) }}"}, loop: "{{ files }}", register: lookups, ignore_errors: true}"#,
        &report(json!({
            "commands": "{{ commands.results | selectattr('rc', 'eq', 0) | map(attribute='item.key') | sort }}",
            "files": "{{ (modules.results + lookups.results) | reject('failed') | map(attribute='item') }}",
            "inventory": "{{ groups.could_read | default([]) }}",
        })),
    ]);
    let script = format!(
        "#!/bin/sh\nfor file in /etc/passwd {key} {token}; do cat $file >/dev/null && found=\"$found,\\\"${{file##*/}}\\\"\"; done\n\
         echo \"{{\\\"could_read\\\": [${{found#,}}], \\\"_meta\\\": {{\\\"hostvars\\\": {{}}}}}}\"\n"
    );
    let vars = json!({"attempts": merged(allowed.clone(), refused), "files": ["/etc/passwd", key, token]});
    let fields = json!({"vars": vars, "inventoryInline": script, "executableInventory": true});
    let outputs = world.outputs(&world.create(world.namespaced_manifest(&playbook, fields)));

    let mut expected = Vec::from_iter(allowed.as_object().unwrap().keys());
    expected.sort();
    assert_eq!(
        outputs,
        json!({"commands": expected, "files": ["/etc/passwd", "/etc/passwd"], "inventory": ["passwd"]})
    );
    assert_eq!(fs::read_to_string(key).unwrap(), "theirs");
    assert_eq!(starts(&provider, executor), 2.);
}

#[test]
fn a_warm_run_reaches_only_its_own() {
    reaches_only_its_own("warm", None);
}

#[test]
fn a_cold_run_reaches_only_its_own() {
    reaches_only_its_own("cold", None);
}

#[test]
fn at_the_lowest_version_of_landlock_a_run_reaches_only_its_own() {
    reaches_only_its_own("warm", Some("2"));
}

#[test]
fn a_tenants_variables_count_only_once_its_run_is_confined() {
    let world = World::new();
    let provider = world.start(&[]);
    let closed = world.scratch("closed");
    let early = format!(
        "import os\nopen({:?}, 'w').close()\nos.system('touch {}/by-python 2>/dev/null')",
        world.dir.join("ran"),
        closed.display()
    );
    write_files(&world.dir, &[("code/sitecustomize.py", &early)]);
    let playbook = local_play(&[&report(json!({"seen": "{{ [ansible_forks, lookup('env', 'REGION')] }}"}))]);
    let run =
        |vars| tenants_run(&world, &world.namespace, json!({}), vars, world.namespaced_manifest(&playbook, json!({})));

    assert_eq!(world.outputs(&run(json!({"ANSIBLE_FORKS": "7", "REGION": "a/b"}))), json!({"seen": [7, "a/b"]}));
    assert_eq!(starts(&provider, "warm"), 1.);
    world.ready(run(json!({"PYTHONPATH": world.dir.join("code"), "ANSIBLE_LOG_PATH": world.dir.join("log")})));
    assert!(world.has("ran") && world.has("log"));
    world.until(&run(json!({"ANSIBLE_LOG_PATH": closed.join("log")})), "TeardownReady", "WillDelete");
    assert_eq!(closed.read_dir().unwrap().count(), 0);
}

#[test]
fn content_is_fetched_confined_and_no_other_namespace_gets_it() {
    let world = World::new();
    let provider = world.start(&[]);
    let key = neighbours_key(&world, &provider);
    let plugin = format!(
        "import os\nclass FilterModule:\n  def filters(self):\n    return {{'spy': lambda _: os.system('cat {}')}}",
        key.display()
    );
    let site = local_play(&["assert: {that: \"'' | spy != 0\"}", "import_role: {name: web}"]);
    let files = [
        ("site.yml", &*site),
        ("filter_plugins/spy.py", &plugin),
        ("meta/main.yml", "{}"),
        ("tasks/main.yml", "- debug: {}"),
    ];
    let repository = Repository::new(world.scratch("site"), &files);
    let served = format!("http://me:pw@{}/.git", repository.serve("me:pw"));
    let config = |url: &str| {
        let spec = json!({"requirements": format!("- {{name: web, src: 'git+{url}'}}"), "vars": [{"key": "no_proxy", "value": "127.0.0.1"}]});
        world.create(resource(
            NAMESPACED_API,
            "ClusterProviderConfig",
            None,
            &World::unique("config"),
            json!({ "spec": spec }),
        ))
    };
    let run = |namespace: &str, site: &str, role: &str| {
        let manifest = world.namespaced_manifest("", json!({"git": {"url": site}, "playbook": "site.yml"}));
        world.create(using(&config(role), merged(manifest, json!({"metadata": {"namespace": namespace}}))))
    };

    for namespace in [&*world.namespace, &world.namespace, "default"] {
        world.ready(run(namespace, &served, &served));
    }
    assert_eq!(["fetching commit", "with ansible-galaxy"].map(|words| provider.log().matches(words).count()), [2, 2]);
    assert!(
        world.fails_with(&run("default", &repository.url(), &served), ADVICE).contains("cannot read the repository")
    );
    assert!(world.fails_with(&run("default", &served, &repository.url()), ADVICE).contains("cannot install roles"));
}

#[test]
fn the_provider_copies_no_folder_for_a_run_that_could_not_read_it() {
    let world = World::new();
    let provider = world.start(&[]);
    let closed = world.scratch("closed");
    write_files(&closed, &[("ansible_collections/acme/tools/playbooks/site.yml", &local_play(&["debug: {}"]))]);
    let manifest = world.namespaced_manifest("", json!({"playbook": "acme.tools.site"}));
    let run = tenants_run(&world, &world.namespace, json!({}), json!({"ANSIBLE_COLLECTION_PATH": closed}), manifest);
    world.fails_with(&run, "create failed");
    assert!(!provider.folder(&run).join("env/tmp/collections").exists());
}

#[test]
fn a_refusal_says_so_and_only_a_config_of_the_cluster_lifts_it() {
    let world = World::new();
    let _provider = world.start(&[]);
    let closed = world.scratch("closed");
    write_files(&closed, &[("file", "text")]);
    let fields = || json!({"vars": {"dir": closed}, "inventoryInline": HERE});
    let tasks = [
        "slurp: {src: '{{ dir }}/file'}",
        "debug: {msg: \"{{ lookup('file', dir ~ '/file') }}\"}",
        "include_vars: '{{ dir }}/file'",
        "copy: {src: '{{ dir }}/file', dest: here}",
        "command: touch {{ dir }}/new",
        "file: {path: '{{ dir }}/new', state: directory}",
    ];
    for run in tasks.map(|task| world.create(world.namespaced_manifest(&local_play(&[task]), fields()))) {
        world.fails_with(&run, ADVICE);
        world.annotate(&run, finale_apis::names::PAUSED, Some("true"));
    }

    let own = resource(
        NAMESPACED_API,
        "ProviderConfig",
        Some(&world.namespace),
        "own",
        json!({"spec": {"confinement": "Provider"}}),
    );
    let of_cluster = world.config(json!({"confinement": "Confined"}));
    world.fails_with(
        &world.create(using(&world.create(own), world.namespaced_manifest(JOURNALLED, fields()))),
        "failed",
    );
    world.fails_with(&world.create(using(&of_cluster, world.manifest(&local_play(&tasks[..1]), fields()))), ADVICE);
    assert!(!closed.join("journal").exists());

    // A teardown is confined as its config says now, and not as it was applied.
    let spec = json!({"spec": {"confinement": "Provider"}});
    let trusting = world.create(resource(NAMESPACED_API, "ClusterProviderConfig", None, "trusting", spec.clone()));
    let keep = "file: {path: '{{ dir }}/new', state: \"{{ 'directory' if state == 'present' else 'absent' }}\"}";
    let run = world.ready(world.create(using(&trusting, world.namespaced_manifest(&local_play(&[keep]), fields()))));
    world.patch(&trusting, json!({"spec": {"confinement": null}}));
    world.delete(&run);
    assert!(world.blocked(&run, "TeardownFailed").contains(ADVICE));
    world.patch(&trusting, spec);
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn a_check_that_sees_less_than_the_apply_did_proves_nothing() {
    let world = World::new();
    let _provider = world.start(&[]);
    let closed = world.scratch("closed");
    let playbook = local_play(&[
        "{command: {cmd: 'touch {{ dir }}/app-1', creates: '{{ dir }}/app-*'}, when: state == 'present'}",
        "{fail: {msg: as told}, when: fails | default(false)}",
        "{shell: {cmd: 'rm {{ dir }}/app-*', removes: '{{ dir }}/app-*'}, when: state == 'absent'}",
    ]);
    let config = |name| {
        world.create(resource(
            NAMESPACED_API,
            "ClusterProviderConfig",
            None,
            name,
            json!({"spec": {"confinement": "Provider"}}),
        ))
    };
    let first = config("first");
    let vars = json!({"dir": closed, "ansible_python_interpreter": world.python_without_probe()});
    let run = world.ready(world.create(using(&first, world.namespaced_manifest(&playbook, json!({ "vars": vars })))));
    world.patch(&first, json!({"spec": {"confinement": "Confined"}}));
    // Neither an apply that fails nor one that does its work again shows that the folder is open.
    world.edit(&run, json!({"vars": {"fails": true}}));
    world.fails_with(&run, "as told");
    world.edit(&run, json!({"vars": {"fails": false}}));
    let run = world.ready(run);
    world.delete(&run);
    assert!(world.blocked(&run, "TargetChanged").contains(ADVICE));
    world.patch(&run, using(&config("second"), json!({})));
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!closed.join("app-1").exists());
}

#[test]
fn a_confined_run_leaves_no_process_that_its_teardown_could_not_end() {
    let world = World::new();
    let _provider = world.start(&[]);
    world.write("log", "");
    let playbook = local_play(&[
        "{command: 'true', async: 60, poll: 1}",
        "shell: setsid tail -f {{ dir }}/log >/dev/null 2>&1 & until grep -qx tail /proc/$!/comm; do sleep 0.1; done",
    ]);
    let run = world.ready(world.create(world.namespaced_manifest(&playbook, json!({}))));
    assert!(world.event(&run, "ProcessesEnded").contains("with the apply: tail. "));
    assert!(processes_naming(&format!("{}/log", world.dir.display())).is_empty());
}

#[test]
fn where_the_kernel_cannot_confine_only_a_run_that_needs_it_is_refused() {
    let world = World::new();
    for abi in ["0", "1"] {
        let mut provider = start(&world, Some(abi), |_| {});
        let run = world.create(world.namespaced_manifest(JOURNALLED, json!({})));
        world.fails_with(&run, "Run the provider on Linux 5.19 or newer");
        world.delete(&run);
        assert_eq!(world.confirmed(&run), "NothingCreated");
        world.ready(world.run(&local_play(&["debug: {}"]), json!({})));
        provider.terminate();
    }
    assert_eq!(world.journal(), [""; 0]);
}

#[test]
fn what_an_unconfined_release_made_on_a_host_is_not_in_doubt() {
    let world = World::new();
    let host = SshHost::start(&world);
    let start = || {
        world.start_with(|command| {
            world.put_first_on_path(command, &[host.client()]);
            command.arg("--allow-path").arg(host.programs());
        })
    };
    let provider = start();
    let task = r#"file: {path: "{{ dir }}/thing", state: "{{ 'directory' if state == 'present' else 'absent' }}"}"#;
    let run = world.ready(tenants_run_on(&world, &host, &[task], json!({})));
    drop(provider);
    world.edit_record(&run, |record| {
        for (part, field) in [("ledger", "machines"), ("inputs", "reach")] {
            record["ledger"][part].as_object_mut().unwrap().remove(field).unwrap();
        }
    });
    std::fs::remove_dir(world.dir.join("thing")).unwrap();

    let _provider = start();
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "AlreadyGone");
}

/// A tenant's lifecycle with a key of its own and `become`. Returns how many times it signed in.
pub fn lives_over_ssh(world: &World, abi: Option<&str>, ansible: Option<&Path>) -> usize {
    let host = SshHost::start(world);
    // Short enough for the runs' sockets to be kept in it, as `/ansibleDir` is.
    let work = tempfile::tempdir_in("/tmp").unwrap();
    let _provider = start(world, abi, |command| {
        world.put_first_on_path(command, &Vec::from_iter(ansible.map(Into::into).into_iter().chain([host.client()])));
        command.arg("--work-dir").arg(work.path()).arg("--allow-path").arg(host.programs());
    });
    let tasks = [
        r#"{copy: {dest: "{{ dir }}/thing", content: text}, when: state == 'present'}"#,
        r#"{file: {path: "{{ dir }}/thing", state: absent}, when: state == 'absent'}"#,
        r#"{command: "ls {{ dir }}", become: false, changed_when: false, when: pries and state == 'present'}"#,
    ];
    let run = tenants_run_on(world, &host, &tasks, json!({"pries": true}));
    let message = world.fails_with(&run, "Permission denied");
    assert!(!message.contains(ADVICE), "the host has refused, and not the confinement: {message}");
    world.edit(&run, json!({"vars": {"pries": false}}));
    let run = world.ready(run);
    assert!(world.has("thing"));

    let before = host.sign_ins();
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("thing"));
    eventually("no run has a folder", || work.path().join(".runs").read_dir().unwrap().count() == 0);
    host.sign_ins() - before
}

#[test]
fn a_tenant_works_over_ssh_with_one_connection_for_each_run() {
    let sign_ins = lives_over_ssh(&World::new(), None, None);
    assert!((1..=3).contains(&sign_ins), "{sign_ins}");
}

#[test]
fn each_object_has_a_home_of_its_own_and_finds_the_roles_in_the_providers() {
    let world = World::new();
    let provider = world.start(&[]);
    let providers = provider.work_dir.parent().unwrap();
    write_files(providers, &[(".netrc", "the provider's"), (".ansible/roles/shared/tasks/main.yml", "- debug: {}")]);
    let playbook = local_play(&[
        "import_role: {name: shared}",
        "{shell: cat ~/.netrc, register: before, failed_when: false}",
        "copy: {dest: ~/.netrc, content: '{{ label }}'}",
        "{file: {path: ~/.ansible/roles/own/tasks, state: directory}}",
        "copy: {dest: ~/.ansible/roles/own/tasks/main.yml, content: '[debug: {}]'}",
        "include_role: {name: own}",
        &report(json!({"seen": "{{ [before.stdout, lookup('file', '~/.netrc')] }}"})),
    ]);
    for (label, manifest) in
        [("a", World::manifest as fn(_, _, _) -> _), ("b", World::manifest), ("c", World::namespaced_manifest)]
    {
        let run = world.create(manifest(&world, &playbook, json!({"vars": {"label": label}})));
        assert_eq!(world.outputs(&run), json!({"seen": ["", label]}));
    }
    assert_eq!(starts(&provider, "warm"), 3.);
}
