//! The oldest and the newest ansible-core that Finale supports. Its hooks use private API, which any release may change.

use std::fs;
use std::path::PathBuf;

use finale_apis::names::TEARDOWN_READY;
use serde_json::{Value, json};

use crate::support::masking::hides_what_only_ansible_reads;
use crate::support::{JOURNALLED, SshHost, World, eventually, merged, resource};

/// Versions of ansible-core, each with that of a Python.
const OLDEST: (&str, &str) = ("2.16.20", "3.11.17");
const NEWEST: (&str, &str) = ("2.22.0", "3.14.8");
/// A template, and a number to YAML. Both must stay as they are.
const SECRET_VARS: &str = "password: '{{ 6 * 7 }}'\npin: '0123'";

#[test]
fn every_hook_works_on_the_oldest_ansible() {
    exercise(OLDEST, "cold");
}

#[test]
fn every_hook_works_on_the_newest_ansible() {
    exercise(NEWEST, "warm");
}

/// A module with a test for each of some cases of another.
macro_rules! cases {
    ($module:ident, $of:ident, $ansible:ident: $($(#[$attribute:meta])* $case:ident,)*) => {
        mod $module {
            $(
                #[test]
                $(#[$attribute])*
                fn $case() {
                    let ansible = super::World::new().ansible(super::$ansible.0, super::$ansible.1);
                    crate::$of::$case(&[ansible]);
                }
            )*
        }
    };
}

cases! {
    a_teardown_is_aimed_on_the_oldest_ansible, aim, OLDEST:
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_new_pod_tears_down_with_the_roles_and_collections_that_were_applied,
    an_inline_playbook_sees_what_the_plays_of_the_repository_see,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_script_lists_what_it_listed_in_the_apply,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_moved_machine_is_followed_and_a_stranger_is_not,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_password_outlives_applies_a_crash_and_the_pod,
}

cases! {
    a_teardown_is_aimed_on_the_newest_ansible, aim, NEWEST:
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_new_pod_tears_down_with_the_roles_and_collections_that_were_applied,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    an_inline_playbook_sees_what_the_plays_of_the_repository_see,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_script_lists_what_it_listed_in_the_apply,
    a_moved_machine_is_followed_and_a_stranger_is_not,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_password_outlives_applies_a_crash_and_the_pod,
}

cases! {
    residents_serve_the_oldest_ansible, residents, OLDEST:
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    cases_come_out_as_expected,
}

cases! {
    residents_serve_the_newest_ansible, residents, NEWEST:
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    cases_come_out_as_expected,
}

cases! {
    inputs_are_read_by_the_oldest_ansible, repositories, OLDEST:
    var_files_and_vaults_mean_what_they_mean_to_ansible,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    each_file_that_cannot_be_read_is_named_without_a_secret,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    only_the_vaults_of_a_runs_own_hosts_have_to_open,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_plugin_is_configured_from_any_source_and_a_teardown_gets_what_it_listed,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    several_selections_are_joined_for_a_teardown,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_tenants_config_may_have_its_cache_and_its_log_where_it_cannot_write,
}

cases! {
    inputs_are_read_by_the_newest_ansible, repositories, NEWEST:
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    var_files_and_vaults_mean_what_they_mean_to_ansible,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    each_file_that_cannot_be_read_is_named_without_a_secret,
    only_the_vaults_of_a_runs_own_hosts_have_to_open,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_plugin_is_configured_from_any_source_and_a_teardown_gets_what_it_listed,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    several_selections_are_joined_for_a_teardown,
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_tenants_config_may_have_its_cache_and_its_log_where_it_cannot_write,
}

cases! {
    runs_are_steered_on_the_oldest_ansible, steering, OLDEST:
    a_rollout_is_approved_and_then_cancelled_after_its_first_host,
}

cases! {
    runs_are_steered_on_the_newest_ansible, steering, NEWEST:
    #[ignore = "the whole sweep: see docs/contributing/tests.md"]
    a_rollout_is_approved_and_then_cancelled_after_its_first_host,
}

#[test]
fn a_tenant_works_over_ssh_with_the_oldest_landlock_and_either_ansible() {
    for (version, python) in [OLDEST, NEWEST] {
        let world = World::new();
        crate::confinement::lives_over_ssh(&world, Some("2"), Some(&world.ansible(version, python)));
    }
}

fn exercise((version, python): (&str, &str), executor: &str) {
    let world = World::new();
    let host = SshHost::start(&world);
    let provider = world.start_with(|command| {
        world.put_first_on_path(command, &[world.ansible(version, python), host.client()]);
        command
            .env("FINALE_ALLOW_PATHS", std::env::join_paths([&world.dir, host.programs(), &host.key_file()]).unwrap());
    });
    let run = apply_and_see_every_effect(&world, &host);
    delete_and_be_told_what_was_forgotten(&world, &run);
    without_a_footprint_a_check_looks_for_the_file_of_a_task_that_fails(&world);
    a_playbook_that_never_reads_the_state_goes_by_its_report(&world);
    errors_name_their_cause(&world);
    let minor = version.rsplit_once('.').unwrap().0;
    assert!(provider.log().contains(&format!("using ansible-core {minor} ")));
    let starts = |label| provider.metric("finale_run_starts_total", label);
    assert_eq!(starts(executor), starts(""), "every run is {executor}");
    hides_what_only_ansible_reads(&world, &provider);
    a_killed_worker_fails_its_run(&world);
}

fn apply_and_see_every_effect(world: &World, host: &SshHost) -> Value {
    let lasting = format!("-o ControlMaster=auto -o ControlPersist=1h -o ControlPath={}/socket", world.dir.display());
    let web = json!({
        "dir": host.dir,
        "ansible_ssh_private_key_file": host.key_file(),
        "ansible_become": true,
        "ansible_pipelining": true,
        "ansible_ssh_args": lasting,
    });
    let retired = json!({"dir": world.dir, "ansible_connection": "local", "ansible_python_interpreter": "python3"});
    let inventory = json!({"all": {"hosts": {"web": merged(host.variables(), web), "retired": retired}}});
    let secret = world.secret(json!({ "vars": SECRET_VARS }));
    let spec = json!({
        "forProvider": {
            "playbookInline": include_str!("versions.yml"),
            "inventoryInline": inventory.to_string(),
            "vars": {"local_dir": world.dir, "roles_dir": roles(world)},
            "varFiles": [{"source": "SecretKey", "secretKeyRef": {"name": secret["metadata"]["name"], "key": "vars"}}],
            "teardown": {"skipHosts": ["retir*"], "keep": ["file:*/count"]},
        },
        "writeConnectionSecretToRef": {"name": "details"},
    });
    let (api, namespace) = (crate::support::NAMESPACED_API, Some(world.namespace.as_str()));
    let run = world.ready(world.create(resource(api, "AnsibleRun", namespace, "hooks", json!({ "spec": spec }))));

    assert!(["web", "retired", "added", "thing", "link"].iter().all(|name| world.has(name)));
    assert_eq!(world.read("remembered"), "{{ 6 * 7 }} 0123");
    let outputs = json!({"hosts": ["added", "retired", "web"], "nested": {"yes_or_no": true}});
    assert_eq!(world.get(&run)["status"]["atProvider"]["outputs"], outputs);
    assert_eq!(world.secret_value("details", "password"), "{{ 6 * 7 }}");
    world.until(&run, TEARDOWN_READY, "WillDelete");
    eventually("the connection ends with the run", || host.connections() == 0);
    run
}

fn delete_and_be_told_what_was_forgotten(world: &World, run: &Value) {
    world.remove("states");
    world.delete(run);
    let message = world.blocked(run, "Leftover");
    let mut named: Vec<_> = message.split("task \"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    named.dedup();
    named.sort_unstable();
    assert_eq!(named, ["link, which fails in a check", "write the secret"], "{message}");
    assert!(!message.contains("forgotten") && message.contains("file:(hidden by no_log)"), "{message}");
    assert_eq!(world.deletion(run)["attempts"], 1);
    world.remove("link");
    world.remove("forgotten");
    let in_the_teardown = "role default: absent\nrole parameter: present\nother default: started\n\
                           include parameter: present\ntask parameter: present\n";
    assert!(world.read("states").starts_with(in_the_teardown), "{}", world.read("states"));

    assert_eq!(world.confirmed(run), "Removed");
    assert!(world.event(run, "DeletionConfirmed").contains("skipped hosts: retired"));
    assert!(world.has("retired") && !["web", "thing", "remembered"].iter().any(|name| world.has(name)));
    assert_eq!(world.read("count"), "made\ntold\n", "a check ran something for real");
}

fn without_a_footprint_a_check_looks_for_the_file_of_a_task_that_fails(world: &World) {
    let link = "    - {name: link, file: {src: '{{ dir }}/thing', dest: '{{ dir }}/link', state: link}, when: state == 'present'}\n";
    let vars = json!({"ansible_python_interpreter": world.python_without_probe()});
    let run = world.ready(world.run(&format!("{JOURNALLED}{link}"), json!({ "vars": vars })));
    world.delete(&run);
    assert!(world.blocked(&run, "ObserveFailed").contains(r#"task "link""#));
    world.remove("link");
    assert_eq!(world.confirmed(&run), "Removed");
}

fn a_playbook_that_never_reads_the_state_goes_by_its_report(world: &World) {
    let play = |task: &str| format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n    - {task}\n");
    let run = world.ready(world.run(&play("shell: echo run >> {{ dir }}/stateless"), json!({})));
    world.until(&run, TEARDOWN_READY, "NoTeardown");
    world.delete(&run);
    world.blocked(&run, "NoTeardown");
    assert_eq!(world.read("stateless"), "run\n");
    world.remove("stateless");
    let report = play(r#"set_stats: {data: {finale_exists: "{{ (dir + '/stateless') is exists }}"}}"#);
    world.edit(&run, json!({"observe": {"playbookInline": report}}));
    assert_eq!(world.confirmed(&run), "Reported");
}

fn errors_name_their_cause(world: &World) {
    for (task, cause) in [
        ("debug: {msg: [", "playbook.yml"),
        ("no_such_module: {}", "no_such_module"),
        ("include_tasks: missing.yml", "missing.yml"),
        ("debug: {msg: '{{ no_such_variable }}'}", "'no_such_variable' is undefined"),
    ] {
        let run = world.run(&format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n    - {task}\n"), json!({}));
        world.fails_with(&run, cause);
        world.delete(&run);
        assert_eq!(world.confirmed(&run), "NothingCreated", "{task}");
    }
}

fn a_killed_worker_fails_its_run(world: &World) {
    // Newer versions leave such a name a number.
    let task = json!({"name": 2024, "debug": {"msg": "{{ lookup('pipe', 'kill -9 $PPID') }}"}});
    let play = json!([{"hosts": "localhost", "gather_facts": false, "strategy": "free", "tasks": [task]}]);
    world.fails_with(&world.run(&play.to_string(), json!({})), "on localhost was killed by signal 9");
}

/// Two roles that note the `state` that they see, each named for its default.
fn roles(world: &World) -> PathBuf {
    let folder = world.dir.join("roles");
    let task = r#"- set_fact: {noted: "{{ lookup('pipe', 'echo %s: %s >> %s/states' % (label, state, local_dir)) }}"}"#;
    for default in ["present", "started"] {
        for (part, text) in [("defaults", format!("state: {default}")), ("tasks", task.into())] {
            fs::create_dir_all(folder.join(default).join(part)).unwrap();
            fs::write(folder.join(default).join(part).join("main.yml"), text).unwrap();
        }
    }
    folder
}
