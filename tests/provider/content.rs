//! Roles, collections and repositories. All of them are local: no test reaches Galaxy.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use finale_apis::ansible::RUN_POLICY;
use serde_json::{Value, json};

use crate::support::inputs::{credential, local_play, using};
use crate::support::{JOURNALLED, ProviderProcess, Repository, World, eventually, merged, write_files};

const HERE: &str = "localhost ansible_connection=local";
const ROLE_META: (&str, &str) = ("meta/main.yml", "dependencies: []\n");

/// A task that appends a line to `DIR/LABEL` in each run that is no check.
fn noting(line: &str) -> String {
    let note = format!("{{{{ lookup('pipe', 'echo {line} >> %s/%s' % (dir, label | default('lines'))) }}}}");
    json!({"set_fact": {"noted": note}, "when": "not ansible_check_mode"}).to_string()
}

fn role(world: &World, line: &str) -> Repository {
    Repository::new(world.scratch("role"), &[ROLE_META, ("tasks/main.yml", &format!("- {}", noting(line)))])
}

/// Writes the collection `acme.NAME`, whose playbooks `first` and `second` and role `part` note what they are.
fn write_collection(folder: &Path, name: &str, version: &str) {
    let galaxy = format!("{{namespace: acme, name: {name}, version: {version}, readme: README, authors: [Test]}}");
    let has_its_own_key = "assert: {that: \"lookup('file', 'key') == label\"}";
    let [first, second] =
        ["first", "second"].map(|playbook| local_play(&[&noting(&format!("{playbook} {version}")), has_its_own_key]));
    let part = format!("- {}", noting(&format!("collection {name}")));
    write_files(folder, &[("galaxy.yml", &galaxy), ("roles/part/tasks/main.yml", &part)]);
    write_files(folder, &[("playbooks/first.yml", &first), ("playbooks/second.yml", &second)]);
}

/// Starts a provider whose calls of git are noted in `DIR/calls`, and whose Galaxy is a closed port.
fn start(world: &World, adjust: impl FnOnce(&mut Command)) -> ProviderProcess {
    let (spies, path) = (world.scratch("bin"), world.sandbox().path());
    let (calls, real) = (world.dir.join("calls"), which::which_in("git", Some(path), "/").unwrap());
    std::fs::write(spies.join("git"), format!("#!/bin/sh\necho git $1 >> {calls:?}\nexec {real:?} \"$@\"\n")).unwrap();
    std::fs::set_permissions(spies.join("git"), PermissionsExt::from_mode(0o755)).unwrap();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    world.start_with(|command| {
        command.env("PATH", std::env::join_paths([spies].into_iter().chain(std::env::split_paths(path))).unwrap());
        command.env("ANSIBLE_GALAXY_SERVER", format!("http://{closed}")).env("no_proxy", "127.0.0.1");
        adjust(command);
    })
}

fn installs(provider: &ProviderProcess) -> usize {
    provider.log().matches("with ansible-galaxy").count()
}

#[test]
fn roles_run_in_order_from_a_source_the_requirements_the_variables_and_the_flags() {
    let world = World::new();
    let [by_variable, by_flag] = ["variable", "flag"].map(|name| {
        let folder = world.scratch(name);
        let tasks = format!("- {}", noting(&format!("role {name}")));
        write_files(&folder, &[(&format!("acme.{name}/tasks/main.yml"), &tasks), ("both/tasks/main.yml", &tasks)]);
        write_collection(&folder.join("ansible_collections/acme").join(name), name, "1.0.0");
        folder
    });
    let _provider = start(&world, |command| {
        command.arg("--ansible-roles-path").arg(&by_flag).arg("--ansible-collections-path").arg(&by_flag);
    });
    let (own, required) = (role(&world, "own"), role(&world, "required"));
    let vars = ["ANSIBLE_ROLE_PATH", "ANSIBLE_COLLECTION_PATH"].map(|key| json!({"key": key, "value": by_variable}));
    let requirements =
        format!("\u{feff}---\r\nroles:\r\n  - {{name: acme.required, src: 'git+{}'}}\r\n", required.url());
    let config = world.config(json!({"vars": vars, "requirements": requirements}));
    let roles = json!([
        "acme.required",
        {"name": "own", "src": format!("git+{}", own.url()), "version": "main"},
        "acme.variable",
        "acme.flag",
        "both",
        "acme.variable.part",
        "acme.flag.part",
    ]);
    world.ready(world.create(using(&config, world.manifest("", json!({"roles": roles, "inventoryInline": HERE})))));
    let lines = "required\nown\nrole variable\nrole flag\nrole variable\ncollection variable\ncollection flag\n";
    assert_eq!(world.read("lines"), lines);
}

#[test]
fn each_version_of_a_collection_is_installed_once_and_its_playbooks_find_their_own_credentials() {
    let world = World::new();
    let provider = start(&world, |_| {});
    let [old, new] = ["1.0.0", "2.0.0"].map(|version| {
        let folder = world.scratch("collection");
        write_collection(&folder, "tools", version);
        json!({"collections": [{"name": folder, "type": "dir"}]}).to_string()
    });
    let run = |requirements: &str, label: &str, content: Value| {
        let credentials = [credential(&world.secret(json!({ "key": label })), "key")];
        let vars = [json!({"key": "TEAM", "value": label})];
        let config = world.config(json!({"requirements": requirements, "credentials": credentials, "vars": vars}));
        world.create(using(&config, world.manifest("", merged(content, json!({"vars": {"label": label}})))))
    };
    let runs = [
        run(&old, "a", json!({"playbook": "acme.tools.first"})),
        run(&old, "b", json!({"playbooks": ["acme.tools.second", "acme.tools.first"]})),
        run(&new, "c", json!({"playbook": "acme.tools.first"})),
    ];
    drop(runs.map(|run| world.ready(run)));
    let lines = ["a", "b", "c"].map(|label| world.read(label));
    assert_eq!(lines, ["first 1.0.0\n", "second 1.0.0\nfirst 1.0.0\n", "first 2.0.0\n"]);
    assert_eq!(installs(&provider), 2);
}

#[test]
fn a_failing_install_is_named_and_leaves_nothing_half_installed() {
    let world = World::new();
    let _provider = start(&world, |_| {});
    let (sound, late) = (role(&world, "sound"), role(&world, "late"));
    let roles = [("sound", &sound, "main"), ("late", &late, "v1")]
        .map(|(name, role, version)| json!({"name": name, "src": format!("git+{}", role.url()), "version": version}));
    let run = world.run("", json!({"roles": roles, "inventoryInline": HERE}));
    let message = world.fails_with(&run, "cannot install roles with ansible-galaxy");
    assert!(message.contains("late") && message.contains("v1"), "{message}");
    late.git(&["tag", "v1"]);
    world.ready(run);
    assert_eq!(world.read("lines"), "sound\nlate\n");
}

#[test]
fn checks_for_drift_call_neither_galaxy_nor_git() {
    let world = World::new();
    let provider = start(&world, |command| {
        command.args(["--poll", "100ms"]);
    });
    let required = role(&world, "required");
    let config = world.config(json!({"requirements": format!("- {{name: required, src: 'git+{}'}}", required.url())}));
    let site = local_play(&["import_role: {name: required}", "import_role: {name: own}"]);
    let own = format!("- {}", noting("own"));
    let repository =
        Repository::new(world.scratch("site"), &[("plays/site.yml", &site), ("roles/own/tasks/main.yml", &own)]);
    let manifest = world.manifest("", json!({"git": {"url": repository.url()}, "playbook": "plays/site.yml"}));
    let policy = json!({"metadata": {"annotations": {RUN_POLICY: "CheckWhenObserve"}}});
    let run = world.ready(world.create(merged(using(&config, manifest), policy)));

    let before = world.read("calls");
    eventually("two checks have run", || provider.artifacts(&run).len() >= 3);
    assert_eq!((world.read("calls"), world.read("lines")), (before, "required\nown\n".into()));
    assert_eq!(installs(&provider), 1);
}

#[test]
fn a_branch_is_pinned_until_a_reconcile_is_requested_and_a_new_pod_tears_down_at_that_commit() {
    let world = World::new();
    let provider = start(&world, |_| {});
    let named = |name: &str| JOURNALLED.replace("default('thing')", &format!("default('{name}')"));
    let repository = Repository::new(world.scratch("site"), &[("site.yml", &named("first"))]);
    let first = repository.git(&["rev-parse", "HEAD"]);
    let run = world.run("", json!({"git": {"url": repository.url(), "ref": "none"}, "playbook": "site.yml"}));
    world.fails_with(&run, r#"has no branch, tag or commit "none""#);
    world.edit(&run, json!({"git": {"ref": "main"}}));
    let run = world.ready(run);
    let commit = || world.get(&run)["status"]["atProvider"]["commit"].clone();

    let second = repository.commit(&[("site.yml", &named("second"))]);
    world.edit(&run, json!({"vars": {"text": "new"}}));
    world.ready(run.clone());
    assert_eq!(commit(), first);
    world.request_reconcile(&run);
    eventually("the branch is followed", || commit() == second);

    repository.commit(&[("site.yml", &named("third"))]);
    world.crash(provider);
    world.delete(&run);
    let _provider = start(&world, |_| {});
    assert!(world.blocked(&run, "Leftover").contains("/first"), "an earlier commit made it");
    world.remove("first");
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.journal(), ["present first", "present first", "present second", "absent second"]);
}

#[test]
fn git_credentials_sign_in_only_their_own_objects_even_for_content_that_is_cached() {
    let world = World::new();
    let provider = start(&world, |_| {});
    let site = local_play(&[&noting("playbook"), "assert: {that: \"lookup('file', 'key') == 'a'\"}"]);
    let tasks = format!("- {}", noting("role"));
    let files = [ROLE_META, ("tasks/main.yml", &tasks), ("plays/site.yml", &site)];
    let repository = Repository::new(world.scratch("private"), &files);
    let server = repository.serve("deploy:hunter2");
    let url = format!("http://{server}/.git");
    let signing_in = |password: &str| {
        let secret =
            world.secret(json!({".git-credentials": format!("http://deploy:{password}@{server}\n"), "key": "a"}));
        world.config(json!({"credentials": [credential(&secret, ".git-credentials"), credential(&secret, "key")]}))
    };
    let contents = [
        json!({"git": {"url": url}, "playbook": "plays/site.yml"}),
        json!({"roles": [{"name": "private", "src": format!("git+{url}")}], "inventoryInline": HERE}),
    ];
    for content in contents {
        let manifest = || world.manifest("", content.clone());
        world.ready(world.create(using(&signing_in("hunter2"), manifest())));
        for (stranger, cause) in [
            (manifest(), "could not read Username"),
            (using(&signing_in("hunter3"), manifest()), "Authentication failed"),
        ] {
            let stranger = world.create(stranger);
            world.fails_with(&stranger, cause);
            world.delete(&stranger);
        }
    }
    assert_eq!(world.read("lines"), "playbook\nrole\n");
    assert!(!provider.log().contains("hunter"));
}

#[test]
fn a_role_that_is_a_submodule_is_not_taken_for_one_without_tasks() {
    let world = World::new();
    let _provider = start(&world, |_| {});
    let playbook = "- {hosts: localhost, gather_facts: false, roles: [web], tasks: [debug: {}]}";
    let repository = Repository::new(world.scratch("site"), &[("site.yml", playbook)]);
    std::fs::create_dir_all(repository.0.join("roles/web")).unwrap();
    let commit = repository.git(&["rev-parse", "HEAD"]);
    repository.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},roles/web")]);
    repository.commit(&[]);
    let run = world.run("", json!({"git": {"url": repository.url()}, "playbook": "site.yml"}));
    world.fails_with(&run, "role 'web' was not found");
}
