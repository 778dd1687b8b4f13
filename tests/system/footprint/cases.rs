//! Takes each playbook of `cases.yml` through a deletion that forgets some things, and on to its release.

use std::collections::BTreeMap;
use std::path::Path;

use finale_apis::names::TEARDOWN_READY;
use serde::Deserialize;
use serde_json::{Value, json};

use super::host::{Host, inventory};
use super::verdict::{applied, assert_leftovers, delete, footprint, runs};
use crate::support::{Debian, Flavour, World, merged};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    /// If it is not named as the case is.
    playbook: Option<String>,
    system: Flavour,
    /// A script that prepares the system.
    given: String,
    /// Laid over the variables of a login as root, with pipelining.
    host: serde_json::Map<String, Value>,
    /// Variables for a second apply, which makes all that will be left stale.
    edit: Option<Value>,
    /// What the playbook makes, and its teardown removes.
    removed: Vec<String>,
    /// Requested work that the teardown forgets, with the task that made it.
    left: BTreeMap<String, String>,
    /// By-products. They hold nothing, and the receipt names them.
    stays: Vec<String>,
    /// Things whose kind the system cannot tell, with what `residue` calls them.
    seen_as: BTreeMap<String, String>,
    mend: Mend,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mend {
    /// Sets `thorough`, with which the teardown forgets nothing.
    #[default]
    Teardown,
    /// Runs a script on the host, and tells Finale nothing.
    ByHand(String),
    /// Takes the offered fix that sets `teardown.keep`.
    Keep,
}

impl Case {
    fn seen<'a>(&'a self, things: impl Iterator<Item = &'a String>) -> Vec<&'a str> {
        things.map(|thing| self.seen_as.get(thing).unwrap_or(thing).as_str()).collect()
    }

    fn assert_forecast(&self, world: &World, run: &Value) {
        let (counts, forecast) = (footprint(world, run), world.condition(run, TEARDOWN_READY));
        let stale = if self.edit.is_some() { self.left.len() } else { 0 };
        assert!(counts["things"].as_u64() >= Some(self.left.len().max(1) as u64), "{counts}");
        assert_eq!((counts["stale"].as_u64().unwrap_or(0), &counts["machines"]), (stale as u64, &json!(1)));
        assert_eq!(forecast["status"] == "False" && forecast["reason"] == "Leftover", stale > 0, "{forecast}");
    }

    /// Returns what is then meant to stay.
    fn mend(&self, world: &World, run: &Value, host: &Host) -> Vec<&String> {
        match &self.mend {
            Mend::Teardown => world.edit(run, json!({"teardown": {"vars": {"thorough": true}}})),
            Mend::ByHand(script) => drop(host.server.run(script)),
            Mend::Keep => {
                world.take_fix(run, "keep");
                return self.left.keys().collect();
            }
        }
        Vec::new()
    }
}

fn read(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/system/footprint").join(file)).unwrap()
}

fn is_held_for_what_is_left(name: &str) {
    let case = &serde_saphyr::from_str::<BTreeMap<String, Case>>(&read("cases.yml")).unwrap()[name];
    let playbook = read(&format!("playbooks/{}.yml", case.playbook.as_deref().unwrap_or(name)));
    let world = World::new();
    world.write("install.sh", "#!/bin/sh\necho 1 >/etc/shop-script.conf\n");
    let host = Host::boot(&world, case.system, &case.given);
    let provider = world.start(&Debian::provider_flags());

    let run = world.run(&playbook, inventory(json!({"web": merged(host.login("root"), json!(case.host))})));
    applied(&world, &run);
    if let Some(vars) = &case.edit {
        world.edit(&run, json!({ "vars": vars }));
        applied(&world, &run);
    }
    host.has_only(&case.seen(case.left.keys().chain(&case.stays).chain(&case.removed)));
    case.assert_forecast(&world, &run);

    let block = delete(&world, &run);
    host.has_only(&case.seen(case.left.keys().chain(&case.stays)));
    let mut kept = Vec::new();
    if case.left.is_empty() {
        assert_eq!(block, Value::Null);
        assert_eq!(["Teardown", "Look", "Check"].map(|kind| runs(&provider, kind)), [1., 1., 0.]);
    } else {
        assert_leftovers(&block, &Vec::from_iter(case.left.iter().map(|(thing, task)| [thing, "web", task])));
        kept = case.mend(&world, &run, &host);
    }

    let receipt = world.receipt(&run);
    kept.extend(&case.stays);
    host.has_only(&case.seen(kept.iter().copied()));
    assert!(kept.iter().all(|thing| receipt.contains(*thing)), "{kept:?} stay: {receipt}");
}

macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        $(#[test] fn $name() { is_held_for_what_is_left(stringify!($name)) })*
    };
}

cases![
    accounts,
    apt_and_pip,
    become_user,
    commands,
    dnf,
    files,
    renamed_database,
    rotation,
    sound,
    supervisord,
    systemd,
    without_fanotify,
    without_root,
];
