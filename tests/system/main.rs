//! The tests that are slow, or need more than a sandbox: root, namespaces, Landlock or another Ansible.
//!
//! Only `cargo test --test system` runs them. See `docs/contributing/tests.md`.

#![allow(clippy::unwrap_used, reason = "a helper whose set-up fails should panic")]

#[path = "../support/mod.rs"]
mod support;

mod aim;
mod alerts;
mod confinement;
mod dependents;
mod examples;
mod faults;
mod footprint;
mod instances;
mod jobs;
mod kind_removed;
mod lost_inputs;
mod modules;
mod ordinary;
mod pods;
mod predecessor;
mod processes;
mod random_graphs;
mod rehearse;
mod remote;
mod repositories;
mod residents;
mod steering;
mod transports;
mod undo;
mod versions;
mod warm;
mod watched_namespace;

/// Its name puts it first. On a new machine, the one core that bootstraps Debian then holds up no other test.
#[test]
fn a_debian_system_boots_with_a_network_of_its_own() {
    let world = support::World::new();
    assert_eq!(support::Debian::boot(&world).run("ip -oneline address | cut -d' ' -f2 | sort -u"), "lo\n");
}
