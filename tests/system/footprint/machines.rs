//! Things on machines that today's inventory does not list.

use serde_json::{Value, json};

use super::host::{Host, inventory};
use super::verdict::{applied, assert_leftovers, delete, footprint};
use crate::support::{Flavour, World, merged};

const PLAYBOOK: &str = "
- hosts: localhost
  gather_facts: false
  tasks:
    - add_host: '{{ added }}'
      when: added is defined and state == 'present'
- hosts: all
  gather_facts: false
  tasks:
    - name: Write the settings
      copy: {dest: /etc/shop.conf, content: Hello}
      when: state == 'present'
    - file: {path: /etc/shop.conf, state: absent}
      when: state == 'absent'
";
const SETTINGS: &str = "file:/etc/shop.conf";

fn two_hosts(world: &World) -> [Host; 2] {
    [(); 2].map(|()| Host::boot(world, Flavour::Plain, ""))
}

/// Applies to both hosts, and then to `web` alone.
fn apply_and_drop(world: &World, web: &Host, old: &Host) -> Value {
    let run = world.run(PLAYBOOK, inventory(json!({"web": web.login("root"), "old": old.login("root")})));
    applied(world, &run);
    world.edit(&run, inventory(json!({"web": web.login("root")})));
    applied(world, &run);
    old.has_only(&[SETTINGS]);
    let counts = footprint(world, &run);
    assert_eq!(["things", "stale", "machines"].map(|count| counts[count].as_u64()), [2, 1, 2].map(Some));
    run
}

/// The teardown reaches only `web`.
fn is_held_until_cleared(world: &World, run: &Value, web: &Host, (name, other): (&str, &Host)) {
    let block = delete(world, run);
    web.has_only(&[]);
    other.has_only(&[SETTINGS]);
    assert_leftovers(&block, &[[SETTINGS, name, "Write the settings"]]);
    other.server.run("rm /etc/shop.conf");
    world.receipt(run);
    other.has_only(&[]);
}

#[test]
fn a_host_that_left_the_inventory_is_still_looked_at() {
    let world = World::new();
    let ([web, old], _provider) = (two_hosts(&world), world.start(&[]));
    let run = apply_and_drop(&world, &web, &old);
    is_held_until_cleared(&world, &run, &web, ("old", &old));
}

#[test]
fn a_host_that_left_and_does_not_answer_holds_until_it_is_skipped() {
    let world = World::new();
    let ([web, old], _provider) = (two_hosts(&world), world.start(&[]));
    let run = apply_and_drop(&world, &web, &old);
    old.server.stop_sshd();

    let block = delete(&world, &run);
    assert_eq!(block["reason"], "HostNotObserved", "{block}");
    world.edit(&run, json!({"teardown": {"skipHosts": ["finale_departed"]}}));
    let receipt = world.receipt(&run);
    assert!(receipt.contains("skipped hosts: old"), "{receipt}");
    web.has_only(&[]);
    old.has_only(&[SETTINGS, "missing:/run/ssh.socket"]);
}

#[test]
fn a_host_that_only_the_apply_added_is_looked_at() {
    let world = World::new();
    let ([web, added], _provider) = (two_hosts(&world), world.start(&[]));
    let vars = json!({"vars": {"added": merged(added.login("root"), json!({"name": "added"}))}});
    let run = world.run(PLAYBOOK, merged(inventory(json!({"web": web.login("root")})), vars));
    applied(&world, &run);
    is_held_until_cleared(&world, &run, &web, ("added", &added));
}
