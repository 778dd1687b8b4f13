//! The files of the `password` lookup.

use std::path::PathBuf;

use serde_json::json;

use crate::support::inputs::local_play;
use crate::support::{Repository, World, eventually, merged};

/// Appends a text to `DIR/NAME` in each run that is no check.
fn noting(name: &str, expression: &str) -> String {
    let note = format!("{{{{ lookup('pipe', 'echo %s >> %s/{name}' % ({expression}, dir)) }}}}");
    json!({"set_fact": {"noted": note}, "when": "not ansible_check_mode"}).to_string()
}

fn distinct(world: &World, name: &str) -> (usize, usize) {
    let text = world.read(name);
    (text.lines().count(), text.lines().collect::<std::collections::BTreeSet<_>>().len())
}

#[test]
fn a_generated_password_stays_the_same() {
    a_password_outlives_applies_a_crash_and_the_pod(&[]);
}

pub fn a_password_outlives_applies_a_crash_and_the_pod(tools: &[PathBuf]) {
    let world = World::new();
    let start = || world.start_with(|command| world.put_first_on_path(command, tools));
    let provider = start();
    let playbook = local_play(&[
        &noting("by-lookup", "lookup('ansible.builtin.password', 'secrets/db', length=length)"),
        &noting("by-file", "lookup('file', 'secrets/db')"),
        &noting("throwaway", "lookup('password', '/dev/null')"),
        "{wait_for: {path: '{{ dir }}/hold', state: absent}, when: (dir + '/hold') is exists}",
    ]);
    let repository = Repository::new(world.scratch("site"), &[("plays/site.yml", &playbook)]);
    let teardown = json!({"vars": {"length": 40}, "confirm": "Trust"});
    let fields = json!({"git": {"url": repository.url()}, "playbook": "plays/site.yml", "teardown": teardown});
    world.write("hold", "");
    let run = world.run("", merged(fields, json!({"vars": {"length": 20}})));
    eventually("the password is in use", || world.has("throwaway"));
    world.crash(provider);
    world.remove("hold");

    let provider = start();
    world.edit(&world.ready(run.clone()), json!({"vars": {"length": 30}}));
    world.ready(run.clone());
    world.crash(provider);
    world.delete(&run);
    let _provider = start();
    assert_eq!(world.confirmed(&run), "Trusted");
    assert_eq!(["by-lookup", "by-file", "throwaway"].map(|name| distinct(&world, name)), [(4, 1), (4, 1), (4, 4)]);
}

#[test]
fn each_object_and_file_has_a_password_of_its_own_which_no_message_shows() {
    let world = World::new();
    let provider = world.start(&[]);
    let playbook = local_play(&[
        &noting("made", "lookup('password', 'first')"),
        &noting("made", "lookup('password', 'second')"),
        r#"{fail: {msg: "refused {{ lookup('password', 'first') }}"}, when: refuses | default(false)}"#,
    ]);
    let [run, _] = [(); 2].map(|()| world.ready(world.run(&playbook, json!({}))));
    assert_eq!(distinct(&world, "made"), (4, 4));
    let fresh = world.run(&playbook, json!({"vars": {"refuses": true}}));
    world.edit(&run, json!({"vars": {"refuses": true}}));
    for run in [run, fresh] {
        world.fails_with(&run, "refused ***");
    }
    assert!(!world.read("made").lines().any(|password| provider.log().contains(password)));
}
