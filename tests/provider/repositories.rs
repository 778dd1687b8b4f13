//! A repository runs as it would in a checkout. What needs other tools, or hosts, is in `tests/system/repositories`.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::inputs::{local_play, report, source, using};
use crate::support::{JOURNALLED, Repository, World, eventually, merged, throughout, write_files};

const META: (&str, &str) = ("meta/main.yml", "dependencies: []\n");

fn role(world: &World, outputs: Value) -> Repository {
    Repository::new(world.scratch("role"), &[META, ("tasks/main.yml", &format!("- {}", report(outputs)))])
}

/// A play whose outputs are the values of expressions.
fn reporting(expressions: &[(&str, &str)]) -> String {
    local_play(&[&report(expressions.iter().map(|(name, value)| (*name, format!("{{{{ {value} }}}}"))).collect())])
}

#[test]
fn the_config_of_a_subfolder_names_the_inventory_unless_the_spec_does() {
    let world = World::new();
    let _provider = world.start(&[]);
    let site = reporting(&[("hosts", "groups.all"), ("texts", "groups.all | map('extract', hostvars, 'text') | list")]);
    let repository = Repository::new(
        world.scratch("site"),
        &[
            ("ansible.cfg", "[defaults]\ninventory = elsewhere\n"),
            (
                "ops/ansible.cfg",
                "[defaults]\ninventory = inventories/live\n[privilege_escalation]\nbecome_ask_pass = yes\n",
            ),
            ("ops/inventories/live/hosts", "[web]\none\ntwo\nthree text=inventory\n"),
            ("ops/inventories/live/group_vars/web.yml", "text: group"),
            ("ops/inventories/live/host_vars/two.yml", "text: host"),
            ("shared/trial.ini", "four"),
            ("ops/group_vars/all.yml", "text: all"),
            ("ops/site.yml", &(site + "- {hosts: db, tasks: [fail: {}]}\n")),
        ],
    );
    let run = world.run("", merged(repository.site(), json!({"git": {"directory": "ops"}})));
    assert_eq!(world.outputs(&run), json!({"hosts": ["one", "two", "three"], "texts": ["group", "host", "inventory"]}));
    assert!(world.event(&run, "NoHostsMatched").contains(r#"no host matches "db""#));

    world.edit(&run, json!({"inventoryPaths": ["../shared/trial.ini"], "inventoryInline": "five text=inline"}));
    eventually("the edit is applied", || {
        world.outputs(&run) == json!({"hosts": ["four", "five"], "texts": ["all", "inline"]})
    });
}

#[test]
fn requirements_and_submodules_are_fetched_and_commands_see_what_the_run_sees() {
    let world = World::new();
    let _provider = world.start(&[]);
    let required = role(&world, json!({"required": "pinned"}));
    // A number to YAML 1.2, and text to Ansible.
    required.git(&["tag", "1234e56"]);
    required.commit(&[("tasks/main.yml", "- fail: {}")]);
    let (outer, inner) = (role(&world, json!({"inner": "{{ lookup('file', 'deep/name') }}"})), role(&world, json!({})));
    inner.commit(&[("name", "nested")]);
    outer.add_submodule(&inner, "files/deep");
    let listed = "lookup('pipe', 'ansible-galaxy collection list --format json') | from_json";
    let site = "- {hosts: localhost, gather_facts: false, roles: [required, outer, vendored, acme.tools.part]}\n"
        .to_owned()
        + &reporting(&[
            ("listed", &format!("({listed}).values() | map('list') | flatten | select('match', 'acme') | list")),
            ("described", "lookup('pipe', 'git describe --tags')"),
            ("mode", "lookup('pipe', 'stat -c %a roles')"),
        ]);
    let repository = Repository::new(
        world.scratch("site"),
        &[
            ("site.yml", &site),
            (
                "roles/requirements.yml",
                &format!("- name: required\n  src: git+{}\n  version: 1234e56\n- vendored\n", required.url()),
            ),
            ("roles/vendored/tasks/main.yml", &format!("- {}", report(json!({"vendored": "own"})))),
            ("collections/requirements.yaml", "collections: [{name: ./tools, type: dir}]"),
            ("tools/galaxy.yml", "{namespace: acme, name: tools, version: 1.0.0, readme: README, authors: [Test]}"),
            ("tools/roles/part/tasks/main.yml", &format!("- {}", report(json!({"collection": "local"})))),
            ("requirements.yaml", "dependencies: [{name: a-helm-chart}]"),
        ],
    );
    repository.add_submodule(&outer, "roles/outer");
    repository.git(&["tag", "v1"]);
    let expected = json!({
        "required": "pinned", "inner": "nested", "vendored": "own", "collection": "local",
        "listed": ["acme.tools"], "described": "v1", "mode": "755",
    });
    assert_eq!(world.outputs(&world.run("", repository.site())), expected);
}

#[test]
fn a_branch_is_followed_and_an_idle_object_keeps_no_copy_of_it() {
    let world = World::new();
    let provider = world.start(&["--poll", "1h"]);
    let repository = Repository::new(world.scratch("site"), &[("site.yml", JOURNALLED)]);
    let run = world.ready(world.run("", merged(repository.site(), json!({"git": {"interval": "1s"}}))));
    let versions = || [world.get(&run), world.record(&run)].map(|it| it["metadata"]["resourceVersion"].clone());
    let before = versions();
    throughout(3, "a ref that has not moved costs no write", || versions() == before);
    assert!(!provider.folder(&run).join("git").exists());

    let commit = repository.commit(&[("site.yml", &JOURNALLED.replace("default('thing')", "default('other')"))]);
    eventually("the new commit is applied", || world.get(&run)["status"]["atProvider"]["commit"] == commit);
    assert_eq!(world.journal(), ["present thing", "present other"]);
}

#[test]
fn a_request_fetches_a_roles_branch_again_for_its_own_object_alone() {
    let world = World::new();
    let _provider = world.start(&[]);
    let moving = role(&world, json!({"version": "old", "round": "{{ round }}"}));
    let roles = json!([{"name": "moving", "src": format!("git+{}", moving.url()), "version": "main"}]);
    let spec = json!({"roles": roles, "inventoryInline": "here ansible_connection=local", "vars": {"round": "a"}});
    let [asked, other] = [(); 2].map(|()| world.ready(world.run("", spec.clone())));
    moving.commit(&[("tasks/main.yml", &format!("- {}", report(json!({"version": "new"}))))]);

    world.request_reconcile(&asked);
    eventually("the fix is applied", || world.outputs(&asked) == json!({"version": "new"}));
    world.edit(&other, json!({"vars": {"round": "b"}}));
    eventually("the other keeps its version", || world.outputs(&other) == json!({"version": "old", "round": "b"}));

    let last_run = world.get(&asked)["status"]["atProvider"]["lastRun"].take();
    world.annotate(&asked, finale_apis::names::RECONCILE_REQUESTED_AT, Some("again"));
    eventually("the request is handled", || world.get(&asked)["status"]["lastHandledReconcileAt"] == "again");
    assert_eq!(world.get(&asked)["status"]["atProvider"]["lastRun"], last_run, "nothing has moved");
}

#[test]
fn playbooks_of_the_repository_observe_and_tear_down_with_the_outputs_even_of_an_apply_that_failed() {
    let world = World::new();
    let _provider = world.start(&[]);
    // It is deleted while its first apply waits, so that no retry makes a second file.
    let make = [
        r#"{tempfile: {path: "{{ dir }}"}, register: made}"#,
        &report(json!({"path": "{{ made.path }}"})),
        r#"wait_for: {path: "{{ dir }}/go"}"#,
        "fail: {}",
    ];
    let path = "{{ ansible_provider_meta.managed_resource.outputs.path }}";
    let remove = json!({"file": {"path": path, "state": "absent"}}).to_string();
    let look = json!({"stat": {"path": path}, "register": "seen"}).to_string();
    let observe = [&look, r#"set_stats: {data: {finale_exists: "{{ seen.stat.exists }}"}}"#];
    let files =
        [("site.yml", local_play(&make)), ("remove.yml", local_play(&[&remove])), ("look.yml", local_play(&observe))];
    let repository =
        Repository::new(world.scratch("site"), &files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let own = json!({"teardown": {"playbook": "remove.yml"}, "observe": {"playbook": "look.yml"}});
    let run = world.run("", merged(repository.site(), own));
    eventually("the file is made", || !world.shell("ls").is_empty());
    world.delete(&run);
    world.write("go", "");
    assert_eq!(world.confirmed(&run), "Reported");
    assert_eq!(world.shell("ls"), "go\n");
}

#[test]
fn roles_are_torn_down_in_reverse_order() {
    let world = World::new();
    let folder = world.scratch("roles");
    let note = "- set_fact: {noted: \"{{ lookup('pipe', 'echo %s %s >> %s/lines' % (state, role_name, dir)) }}\"}\n  \
                when: not ansible_check_mode";
    write_files(&folder, &[("base/tasks/main.yml", note), ("app/tasks/main.yml", note)]);
    let _provider = world.start(&["--ansible-roles-path", folder.to_str().unwrap()]);
    let run = world
        .ready(world.run("", json!({"roles": ["base", "app"], "inventoryInline": "here ansible_connection=local"})));
    world.delete(&run);
    world.gone(&run);
    assert_eq!(world.read("lines"), "present base\npresent app\nabsent app\nabsent base\n");
}

#[test]
fn each_mistake_about_a_repository_is_named_and_runs_nothing() {
    let world = World::new();
    let provider = world.start(&["--max-repository-size", "2"]);
    let with =
        |files: &[(&str, &str)]| Repository::new(world.scratch("site"), &[&[("site.yml", JOURNALLED)], files].concat());
    let plain = with(&[("hosts", "one"), ("broken", "[web]\none\ntwo three"), ("ops/other.yml", "")]);
    symlink(&world.dir, plain.0.join("out")).unwrap();
    plain.commit(&[]);
    let (lost, holder) = (role(&world, json!({})), with(&[]));
    holder.add_submodule(&lost, "roles/lost");
    std::fs::remove_dir_all(&lost.0).unwrap();
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", "a".repeat(64));
    let edited = |fields: Value| merged(plain.site(), fields);
    for (for_provider, cause) in [
        (edited(json!({"playbook": "../site.yml"})), r#"playbook "../site.yml" leaves the repository"#),
        (edited(json!({"inventoryPaths": ["out/hosts"]})), r#"inventoryPaths "out/hosts" leaves the repository"#),
        (edited(json!({"git": {"directory": "out"}})), r#"git.directory "out" leaves the repository"#),
        (
            edited(json!({"git": {"directory": "ops"}})),
            r#"has no "ops/site.yml"; push it, or correct playbook, which starts"#,
        ),
        (edited(json!({"teardown": {"playbook": "gone.yml"}})), "or correct teardown.playbook"),
        (
            edited(json!({"inventoryPaths": ["broken"]})),
            "the inventory broken does not parse at line 3: Expected key=value",
        ),
        (edited(json!({"inventoryPaths": ["hosts"], "limit": "two"})), "the limit 'two' matches no host"),
        (edited(json!({"inventoryPaths": ["hosts"], "limit": "one"})), "no play has a host within the limit"),
        (holder.site(), "cannot fetch submodule roles/lost"),
        (
            with(&[(".gitattributes", "*.bin filter=lfs"), ("app.bin", &pointer)]).site(),
            "cannot fetch the LFS file app.bin",
        ),
        (with(&[("requirements.yml", "roles: [")]).site(), "requirements.yml: Failed to parse"),
        (
            with(&[("site.yml", "- {hosts: localhost, roles: [web]}")]).site(),
            "list it in the repository's requirements",
        ),
        (with(&[("large", &"0".repeat(3 << 20))]).site(), "takes more than 2 MiB"),
        (json!({"roles": ["web"]}), "inventoryInline: localhost ansible_connection=local"),
    ] {
        let run = world.run("", for_provider);
        world.fails_with(&run, cause);
        eventually("no copy stays", || !provider.folder(&run).join("git").exists());
        world.delete(&run);
        world.gone(&run);
    }
    assert_eq!(world.journal(), [""; 0]);
}

#[test]
fn a_credential_lies_where_the_repositorys_config_looks_for_it_and_hides_nothing_else() {
    let world = World::new();
    let _provider = world.start(&[]);
    let variables = world.vaulted("first", "one", "in-home") + &world.vaulted("second", "two", "in-a-folder");
    let config = "[defaults]\nvault_identity_list = a@~/.vault/word, b@secrets/word\n";
    let site = reporting(&[("both", "first ~ second"), ("own", "lookup('file', 'word')")]);
    let repository = Repository::new(
        world.scratch("site"),
        &[("ansible.cfg", config), ("group_vars/all.yml", &variables), ("site.yml", &site), ("word", "kept")],
    );
    let secret = world.secret(json!({"a": "in-home\r\n", "b": "in-a-folder"}));
    let credentials = [("~/.vault/word", "a"), ("secrets/word", "b"), ("~/group_vars", "b")]
        .map(|(filename, key)| merged(source(&secret, key), json!({ "filename": filename })));
    let run = world
        .create(using(&world.config(json!({ "credentials": credentials })), world.manifest("", repository.site())));
    assert_eq!(world.outputs(&run), json!({"both": "onetwo", "own": "kept"}));
}

#[test]
fn a_required_role_lies_in_the_first_roles_path_unless_the_repository_has_it() {
    let world = World::new();
    let _provider = world.start(&[]);
    let required = role(&world, json!({"required": "by its path"}));
    let site = local_play(&["import_tasks: galaxy/required/tasks/main.yml", "import_role: {name: acme.shared}"]);
    let files = [
        ("ansible/site.yml", &*site),
        ("ansible/ansible.cfg", "[defaults]\nroles_path = galaxy:../shared\n"),
        ("ansible/requirements.yml", &format!("[{{name: required, src: 'git+{}'}}, acme.shared]", required.url())),
        ("shared/acme.shared/tasks/main.yml", &format!("- {}", report(json!({"shared": "own"})))),
    ];
    let site = merged(Repository::new(world.scratch("site"), &files).site(), json!({"git": {"directory": "ansible"}}));
    assert_eq!(world.outputs(&world.run("", site)), json!({"required": "by its path", "shared": "own"}));
}

#[test]
fn inventories_that_ansible_only_warns_of_and_that_have_no_hosts_stop_nothing() {
    let world = World::new();
    let _provider = world.start(&[]);
    let site = reporting(&[("hosts", "groups.all")]);
    for (config, hosts) in [
        ("[defaults]\ninventory = hosts,made-by-each-user\n", json!(["one"])),
        ("[inventory]\nenable_plugins = yaml\n", json!([])),
    ] {
        let files =
            [("site.yml", &*site), ("ansible.cfg", config), ("hosts/a.ini", "one"), ("hosts/b.yml", "---\n# two:\n")];
        let run = world.run("", Repository::new(world.scratch("site"), &files).site());
        assert_eq!(world.outputs(&run), json!({ "hosts": hosts }));
    }
}

#[test]
fn a_secret_that_a_failed_apply_reported_is_masked_in_the_teardown() {
    let world = World::new();
    let provider = world.start(&[]);
    let variables = world.vaulted("token", "hunter2-token", "word");
    let site = local_play(&[&report(json!({"token": "{{ token }}"})), "command: 'true'", "fail: {}"]);
    let repository = Repository::new(world.scratch("site"), &[("site.yml", &site), ("group_vars/all.yml", &variables)]);
    let teardown =
        local_play(&[r#"fail: {msg: "refused {{ ansible_provider_meta.managed_resource.outputs.token }}"}"#]);
    let manifest = world.manifest("", merged(repository.site(), json!({"teardown": {"playbookInline": teardown}})));
    let config = world.config_with(json!({"word": "word"}), &[("ANSIBLE_VAULT_PASSWORD_FILE", "word")]);
    let run = world.create(using(&config, manifest));
    world.fails_with(&run, "Failed as requested");
    world.delete(&run);
    eventually("the teardown has failed", || world.get(&run).to_string().contains("refused ***"));
    assert!(!(provider.log() + &provider.artifacts(&run).concat()).contains("hunter2"));
}
