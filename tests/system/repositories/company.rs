//! One repository in the shape that companies have, `company/`, through plain `ansible-playbook` and through Finale.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::inputs::using;
use crate::support::{Flavour, Repository, Server, SshHost, World, merged, output_of, write_files};

const VAULT_PASSWORD: &str = "vault-word";
const META: (&str, &str) = ("meta/main.yml", "dependencies: []\n");
/// All that the roles make, with modes, owners and content.
const SURVEY: &str = "getent passwd shop; find /srv/shop /etc/shop.conf /etc/banner -printf '%p %y %m %u %g\\n' | sort; \
                      grep -r '' /srv/shop /etc/shop.conf /etc/banner | sort";

/// Adds what cannot be kept in this repository: vaults, a submodule, and the addresses of other repositories.
fn company(world: &World) -> Repository {
    let role = |name, tasks| Repository::new(world.scratch(name), &[META, ("tasks/main.yml", tasks)]);
    let accounts = role("accounts", "- user: {name: shop, system: true, create_home: false}");
    let banner = role("banner", "- copy: {dest: /etc/banner, content: pinned}");
    banner.git(&["tag", "v1"]);
    banner.commit(&[("tasks/main.yml", "- fail: {}")]);
    let tools = [
        ("galaxy.yml", "{namespace: acme, name: tools, version: 1.0.0, readme: README, authors: [Test]}"),
        ("plugins/filter/all.py", "class FilterModule:\n    def filters(self):\n        return {'shout': str.upper}\n"),
    ];
    let tools = Repository::new(world.scratch("tools"), &tools);
    let requirements = format!(
        "roles:\n  - {{name: banner, src: 'git+{}', version: v1}}\ncollections:\n  - {{name: '{}', type: git}}\n",
        banner.url(),
        tools.url()
    );
    let folder = world.scratch("company");
    let files = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/repositories/company/ansible");
    output_of(Command::new("cp").arg("-r").arg(files).arg(&folder));
    let sudo = world.vault("vault_sudo_password: sudo-word", VAULT_PASSWORD);
    let repository = Repository::new(
        folder,
        &[
            ("ansible/requirements.yml", &requirements),
            ("ansible/inventories/production/group_vars/all/vault.yml", &sudo),
            ("ansible/inventories/production/host_vars/web-2.yml", &world.vaulted("token", "of-web-2", VAULT_PASSWORD)),
            ("ansible/inventories/staging/group_vars/all.yml", &world.vault("token: staging", "another password")),
        ],
    );
    repository.add_submodule(&accounts, "ansible/roles/accounts");
    repository
}

/// Two hosts behind the bastion, on which sudo asks for a password, and the variables that lead to them.
fn hosts(world: &World, bastion: &SshHost) -> ([Server; 2], [(&'static str, String); 3]) {
    let hosts = [(); 2].map(|()| Server::boot(world, Flavour::Plain));
    for host in &hosts {
        host.run(&format!("echo '{}' >/etc/ssh/login.pub", bastion.public_key().trim()));
        host.run("echo 'deploy ALL=(ALL) ALL' >/etc/sudoers.d/deploy; echo deploy:sudo-word | chpasswd");
    }
    let [one, two] = hosts.each_ref().map(|host| host.variables("deploy")["ansible_port"].to_string());
    (hosts, [("PORT_1", one), ("PORT_2", two), ("BASTION", format!("deploy@127.0.0.1:{}", bastion.port()))])
}

/// As someone would on their own machine, whose ssh knows the key.
fn run_by_hand(world: &World, repository: &Repository, bastion: &SshHost, variables: [(&str, String); 3]) {
    let home = world.scratch("laptop");
    let (key, ssh) = (bastion.key_file(), bastion.programs().join("bin"));
    let config = format!("IdentityFile {}\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n", key.display());
    write_files(&home, &[("config", &config)]);
    for name in ["ssh", "scp", "sftp"] {
        write_files(&home, &[(name, &format!("#!/bin/sh\nexec {}/{name} -F ~/config \"$@\"\n", ssh.display()))]);
        std::fs::set_permissions(home.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let script = r#"umask 022; git -c protocol.file.allow=always clone --recurse-submodules "$0" company; cd company/ansible
        echo "$1" >.vault-password; ansible-galaxy install -r requirements.yml; ansible-playbook site.yml >&2"#;
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", script, &repository.url(), VAULT_PASSWORD])
        .current_dir(&home)
        .env("HOME", &home)
        .envs(variables);
    world.put_first_on_path(shell.env("ANSIBLE_SSH_ARGS", "-o ControlMaster=no"), &[&home]);
    output_of(&mut shell);
}

#[test]
fn a_companys_repository_leaves_the_hosts_as_plain_ansible_does_and_is_then_undone() {
    let world = World::new();
    let (repository, bastion) = (company(&world), SshHost::start(&world));
    let ((plain, by_hand), (managed, variables)) = (hosts(&world, &bastion), hosts(&world, &bastion));
    let [plain_before, before] = [&plain, &managed].map(|hosts| hosts.each_ref().map(|host| host.snapshot()));
    run_by_hand(&world, &repository, &bastion, by_hand);

    let (provider, sign_ins) = (world.start_with_tools(&[&bastion.client()]), bastion.sign_ins());
    let files = json!({"id_ed25519": bastion.key(), ".vault-password": VAULT_PASSWORD});
    let config = world.config_with(files, &variables.each_ref().map(|(name, value)| (*name, value.as_str())));
    let fields = json!({"git": {"directory": "ansible"}, "teardown": {"leftovers": "Remove"}});
    let run = world.ready(world.create(using(&config, world.manifest("", merged(repository.site(), fields)))));
    assert!(bastion.sign_ins() > sign_ins);
    for (at, settings) in ["canary 4 secure none SHOP", "inventory 4 secure of-web-2 SHOP"].into_iter().enumerate() {
        let survey = managed[at].run(SURVEY);
        assert!(survey.contains(settings) && survey.contains(&format!("reloaded:web-{}\n", at + 1)), "{survey}");
        assert_eq!(survey, plain[at].run(SURVEY));
        assert_eq!(managed[at].residue(&before[at]), plain[at].residue(&plain_before[at]));
    }

    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Undone");
    assert_eq!(provider.metric("finale_run_starts_total", "cold"), 0.0, "its config and requirements run warm");
    assert!(
        managed
            .iter()
            .all(|host| host.holds("! id shop && ! ls -d /srv/shop && ! ls /etc/shop.conf && ! ls /etc/banner"))
    );
    let said = provider.log() + &json!(world.events(&run)).to_string();
    assert!(!said.contains("sudo-word") && !said.contains("of-web-2"));
}
