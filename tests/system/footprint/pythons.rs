//! The probe needs Python 3.8 on a host. With an older one, the checks decide.

use serde_json::{Value, json};

use super::host::inventory;
use super::verdict::{applied, assert_leftovers, delete, runs};
use crate::support::World;

const PLAYBOOK: &str = "
- hosts: all
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        - copy: {dest: '{{ dir }}/page', content: Hello}
        - name: Make the key
          command: {cmd: 'touch {{ dir }}/key', creates: '{{ dir }}/key'}
    - file: {path: '{{ dir }}/page', state: absent}
      when: state == 'absent'
";

/// Forgets the key, and has `judge` see the block. Returns how many checks ran until the release.
fn checks_with(python: &str, judge: impl FnOnce(&World, &Value)) -> f64 {
    let world = World::new();
    let python = world.conda(&format!("python-{python}"), &[&format!("python={python}")]).join("bin/python");
    // Newer ones do not run modules on Python 3.7.
    let provider = world.start_with_tools(&[&world.ansible("2.16.20", "3.11.17")]);
    let host = json!({"ansible_connection": "local", "ansible_python_interpreter": python});
    let run = world.run(PLAYBOOK, inventory(json!({ "web": host })));
    applied(&world, &run);
    assert!(world.has("key") && world.has("page"));

    let block = delete(&world, &run);
    assert!(world.has("key") && !world.has("page"));
    judge(&world, &block);
    world.remove("key");
    world.receipt(&run);
    runs(&provider, "Check")
}

#[test]
fn python_3_8_has_a_footprint() {
    let checks = checks_with("3.8.20", |world, block| {
        let key = format!("file:{}/key", world.dir.canonicalize().unwrap().display());
        assert_leftovers(block, &[[&key, "web", "Make the key"]]);
    });
    assert_eq!(checks, 0.);
}

#[test]
fn python_3_7_falls_back_to_the_checks() {
    let checks = checks_with("3.7.12", |_, block| {
        assert!(block["reason"] == "Leftover" && block.to_string().contains("Make the key"), "{block}");
    });
    assert!(checks > 0.);
}
