//! A module that is only named like a built-in follows none of its rules.

use serde_json::{Value, json};

use super::{run_with, tasks_in};
use crate::support::inputs::local_play;
use crate::support::{SshHost, World, merged};

fn run(world: &World, playbook: &str, fields: Value) -> Value {
    let paths = ["service", "file", "stat"]
        .map(|name| format!("collections/ansible_collections/acme/cloud/plugins/modules/{name}.py"));
    let paths = paths.iter().map(String::as_str).chain(["library/ping.py"]);
    let files: Vec<_> = paths.map(|path| (path, include_str!("namesake.py"))).collect();
    world.ready(run_with(world, &files, playbook, fields))
}

#[test]
fn what_a_namesake_makes_is_a_leftover_and_what_it_claims_to_remove_is_not_forgotten() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = local_play(&[
        "{name: no chore, acme.cloud.service: {where: '{{ dir }}/service'}, when: state == 'present'}",
        "{name: written, copy: {dest: '{{ dir }}/kept', content: text}, when: state == 'present'}",
        "{name: no removal, file: {path: '{{ dir }}/kept', state: absent}, collections: [acme.cloud]}",
        "file: {path: '{{ dir }}/folder', state: \"{{ 'directory' if state == 'present' else 'absent' }}\"}",
    ]);
    let run = run(&world, &playbook, json!({}));
    world.delete(&run);
    assert_eq!(tasks_in(&world.blocked(&run, "Leftover")), ["no chore", "written"]);
    assert!(world.has("service") && world.has("kept") && !world.has("folder"));
}

#[test]
fn a_namesake_of_a_brief_module_is_not_piped() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with_tools(&[&host.client()]);
    let web = merged(host.variables(), json!({"ansible_ssh_private_key_file": host.key_file()}));
    let outputs = json!({"collection": "{{ a.is_piped }}", "library": "{{ b.is_piped }}"});
    let tasks = json!([
        {"acme.cloud.stat": {}, "register": "a"},
        {"ping": {}, "register": "b"},
        {"set_stats": {"data": {"finale_outputs": outputs}}},
    ]);
    let playbook = json!([{"hosts": "web", "gather_facts": false, "tasks": tasks}]).to_string();
    let run = run(&world, &playbook, json!({"inventoryInline": json!({"all": {"hosts": {"web": web}}}).to_string()}));
    assert_eq!(world.outputs(&run), json!({"collection": false, "library": false}));
}
