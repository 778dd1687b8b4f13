//! Others change a host too, at the same moment and in the same places.

use serde_json::json;

use super::host::{Host, inventory};
use super::verdict::{applied, assert_leftovers, delete};
use crate::support::{Flavour, World, eventually};

/// The command lasts until the neighbour is done.
const PLAYBOOK: &str = "
- hosts: all
  gather_facts: false
  tasks:
    - name: Set up
      shell: {cmd: 'useradd -g users ann; echo 1 >/srv/shop/ours; cat /run/turn', creates: /srv/shop/ours}
      when: state == 'present'
";
const NEIGHBOUR: &str = "
useradd zoe
echo 1 | tee /srv/shop/theirs /etc/theirs.conf
echo 127.0.0.3 theirs >>/etc/hosts
dpkg --install /srv/packages/tree_*.deb
setsid --fork shopd infinity </dev/null >/dev/null 2>&1
echo >/run/turn
";
const OURS: [&str; 2] = ["file:/srv/shop/ours", "user:ann"];
const THEIRS: [&str; 7] = [
    "file:/etc/theirs.conf",
    "file:/srv/shop/theirs",
    "group:zoe",
    "line:/etc/hosts",
    "package:tree",
    "process:shopd",
    "user:zoe",
];

#[test]
fn what_a_neighbour_makes_during_a_command_is_never_attributed() {
    let world = World::new();
    let host = Host::boot(&world, Flavour::Plain, "daemon; mkdir /srv/shop; mkfifo /run/turn");
    let _provider = world.start(&[]);
    let run = world.run(PLAYBOOK, inventory(json!({"web": host.login("root")})));
    eventually("the command runs", || host.server.root().join("srv/shop/ours").exists());
    host.server.run(NEIGHBOUR);
    applied(&world, &run);

    let block = delete(&world, &run);
    host.has_only(&[&OURS[..], &THEIRS].concat());
    assert_leftovers(&block, &OURS.map(|thing| [thing, "web", "Set up"]));

    host.server.run("rm /srv/shop/ours; userdel ann");
    let receipt = world.receipt(&run);
    host.has_only(&THEIRS);
    // Both wrote /etc/passwd, so only the command's own words tell the users apart.
    let receipt = receipt.strip_suffix("Still there: perhaps not ours: user:zoe").expect(&receipt);
    assert!(!THEIRS.iter().any(|thing| receipt.contains(thing)), "{receipt}");
}
