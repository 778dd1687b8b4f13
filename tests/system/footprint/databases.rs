//! A call that cannot be looked at is not taken for gone.

use serde_json::json;

use super::host::{Host, inventory};
use super::verdict::{applied, assert_leftovers, delete};
use crate::support::{Debian, Flavour, World};

const PLAYBOOK: &str = "
- hosts: all
  gather_facts: false
  tasks:
    - name: Make the database
      become: true
      become_user: postgres
      community.postgresql.postgresql_db: {name: shop}
      when: state == 'present'
    - service: {name: postgresql, state: \"{{ server | default('stopped') }}\"}
      when: state == 'absent'
";
const SHOP: &str = "call:postgresql_db/shop";

#[test]
fn a_forgotten_database_holds_although_the_teardown_stopped_its_server() {
    let world = World::new();
    let host = Host::boot(&world, Flavour::Plain, "service postgresql start");
    let _provider = world.start(&Debian::provider_flags());
    let run = world.run(PLAYBOOK, inventory(json!({"db": host.login("root")})));
    applied(&world, &run);
    host.has_only(&[SHOP]);

    let block = delete(&world, &run);
    assert!(!host.server.holds("pg_isready"));
    assert_eq!(block["reason"], "ObserveFailed", "{block}");
    assert!(block.to_string().contains(SHOP), "{block}");

    // By an edit, since a teardown that is repeated would stop it again.
    world.edit(&run, json!({"teardown": {"vars": {"server": "started"}}}));
    world.blocked(&run, "Leftover");
    host.has_only(&[SHOP]);
    assert_leftovers(&world.deletion(&run)["blockedBy"], &[[SHOP, "db", "Make the database"]]);

    host.server.run("runuser -u postgres dropdb shop");
    world.receipt(&run);
    host.has_only(&[]);
}
