//! What Finale takes each task of `names.yml` for, with Ansible's own search and its real bundle of collections.

use std::path::Path;
use std::process::Command;

use crate::support::{Debian, World, output_of, write_files};

const ACTION: &str = "from ansible.plugins.action.normal import ActionModule";
const MODULES: &str = "collections/ansible_collections/acme/cloud/plugins/modules";
const ROUTING: &str = "plugin_routing: {modules: {launch: {redirect: containers.podman.podman_container_exec}}}";

#[test]
fn each_name_is_known_for_what_it_resolves_to_in_the_oldest_ansible_and_the_newest() {
    let (world, playbook) = (World::new(), include_str!("names.yml"));
    let folder = world.scratch("names");
    for name in ["service", "file", "stat", "tool_command", "tool_exec"] {
        write_files(&folder.join(MODULES), &[(&format!("{name}.py"), "")]);
    }
    let files = [
        ("site.yml", playbook),
        ("callback_plugins/kinds.py", include_str!("kinds.py")),
        ("collections/ansible_collections/acme/cloud/meta/runtime.yml", ROUTING),
        ("library/copy.py", ""),
        ("library/find.py", ""),
        ("library/set_fact.py", ""),
        ("library/ini_file.py", ""),
        ("library/deploy_script.py", ""),
        ("action_plugins/fail.py", ACTION),
    ];
    write_files(&folder, &files);

    for (version, python) in [("2.16.20", "3.11.17"), ("2.22.0", "3.14.8")] {
        let mut ansible = Command::new(world.ansible(version, python).join("ansible-playbook"));
        ansible.arg(folder.join("site.yml")).env("HOME", &folder).env("PYTHONDONTWRITEBYTECODE", "1");
        ansible.env("PYTHONPATH", Path::new(env!("CARGO_MANIFEST_DIR")).join("src/ansible/python"));
        ansible.env("ANSIBLE_COLLECTIONS_PATH", Debian::provider_flags()[1]).env("ANSIBLE_STDOUT_CALLBACK", "kinds");
        let printed = output_of(&mut ansible);
        let found: Vec<_> = printed.lines().filter_map(|line| line.split_once(" is ")).collect();
        assert_eq!(found.len(), playbook.matches("- {name: ").count(), "{printed}");
        let wrong: Vec<_> = found.iter().filter(|(task, kind)| task.split(' ').next() != Some(kind)).collect();
        assert!(wrong.is_empty(), "in {version}: {wrong:?}");
    }
}
