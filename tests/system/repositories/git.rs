//! git over SSH, LFS, and both for a tenant.

use std::process::Command;

use serde_json::json;

use crate::support::inputs::{credential, local_play, report, using};
use crate::support::{NAMESPACED_API, Repository, SshHost, World, output_of, resource};

#[test]
fn a_repository_its_submodule_and_its_role_come_over_ssh_to_those_who_have_the_key() {
    let world = World::new();
    let server = SshHost::start(&world);
    let _provider = world.start_with(|command| {
        world.put_first_on_path(command.arg("--allow-path").arg(server.client()), &[server.client()]);
        command.arg("--allow-path").arg(server.programs());
    });
    let url = |repository: &Repository| format!("ssh://deploy@127.0.0.1:{}{}", server.port(), repository.0.display());
    let [module, required] = ["module", "required"].map(|name| {
        let tasks = format!("- {}", report(json!({ name: "{{ lookup('pipe', 'git log -1 --format=%s') }}" })));
        Repository::new(world.scratch(name), &[("meta/main.yml", "dependencies: []"), ("tasks/main.yml", &tasks)])
    });
    let files = [
        ("site.yml", "- {hosts: localhost, gather_facts: false, roles: [module, required]}"),
        ("requirements.yml", &format!("roles: [{{name: required, src: 'git+{}'}}]", url(&required))),
    ];
    let repository = Repository::new(world.scratch("site"), &files);
    repository.add_submodule(&module, "roles/module");
    repository.git(&["config", "--file", ".gitmodules", "submodule.roles/module.url", &url(&module)]);
    repository.commit(&[]);
    let content = json!({"git": {"url": url(&repository)}, "playbook": "site.yml"});
    let expected = json!({"module": "Change", "required": "Change"});

    let files = json!({"deploy-key": server.key().trim_end(), "known_hosts": server.known_host()});
    let secret = world.secret(files.clone());
    let credentials = ["deploy-key", "known_hosts"].map(|name| credential(&secret, name));
    let settings = json!({"spec": {"credentials": credentials}});
    let tenants = world.create(resource(NAMESPACED_API, "ProviderConfig", Some(&world.namespace), "git", settings));
    assert_eq!(world.outputs(&world.create(using(&tenants, world.namespaced_manifest("", content.clone())))), expected);

    let run =
        |files, vars: &[_]| world.create(using(&world.config_with(files, vars), world.manifest("", content.clone())));
    let command = [("GIT_SSH_COMMAND", "ssh -i deploy-key -o UserKnownHostsFile=known_hosts -o BatchMode=yes")];
    assert_eq!(world.outputs(&run(files, &command)), expected);
    world.fails_with(&run(json!({"deploy-key": server.key()}), &[]), "{filename: known_hosts, ...}");
    world.fails_with(&run(json!({"known_hosts": server.known_host()}), &[]), "Put an SSH key that it accepts");
}

#[test]
fn files_in_lfs_are_fetched_and_one_that_is_lost_is_named() {
    let world = World::new();
    let tools = world.conda("git-lfs", &["git-lfs=3.7.1"]).join("bin");
    let _provider = world.start_with_tools(&[&tools]);
    let site = local_play(&[r#"copy: {src: app.bin, dest: "{{ dir }}/app.bin"}"#]);
    let repository = Repository::new(world.scratch("site"), &[("site.yml", &site)]);
    let commit = |content: &str| {
        let script = "git lfs install --local; git lfs track '*.bin'; printf %s \"$0\" >app.bin; git add .; \
                      git -c user.name=Test -c user.email=test@example.com commit -m Large; git cat-file -p HEAD:app.bin";
        let mut shell = Command::new("sh");
        world.put_first_on_path(shell.args(["-ec", script, content]).current_dir(&repository.0), &[&tools]);
        assert!(output_of(shell.env("GIT_CONFIG_GLOBAL", "/dev/null")).contains("oid sha256:"));
    };
    commit("the program");
    let run = world.ready(world.run("", repository.site()));
    assert_eq!(world.read("app.bin"), "the program");

    commit("its next version");
    std::fs::remove_dir_all(repository.0.join(".git/lfs/objects")).unwrap();
    world.request_reconcile(&run);
    world.fails_with(&run, "cannot fetch the LFS file app.bin");
    assert_eq!(world.read("app.bin"), "the program");
}
