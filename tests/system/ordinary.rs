//! Playbooks as people write them confirm without being rewritten, and their twins with one removal broken do not.
//!
//! `ordinary/cases.yml` says what each playbook makes, and how its twin differs.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Debian, World, eventually, processes_naming, within};

/// One wait here spans up to three runs, with package managers in them.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    /// A script that prepares the system.
    #[serde(default)]
    given: String,
    /// Shell conditions, by the name of the thing whose presence each tests.
    makes: BTreeMap<String, String>,
    /// For a playbook that is held although it is sound: the line to add to `teardown`, which the block must offer.
    fix: Option<String>,
    twin: Twin,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Twin {
    replace: String,
    with: String,
    /// One of the things that the playbook makes.
    leaves: String,
    reason: String,
    /// The task that the block must name.
    task: String,
}

fn read(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/system/ordinary").join(file)).unwrap()
}

fn cases() -> BTreeMap<String, Case> {
    serde_saphyr::from_str(&read("cases.yml")).unwrap()
}

impl Case {
    /// Applies a playbook to a new system, and deletes its object.
    fn apply_and_delete(&self, world: &World, playbook: &str) -> (Debian, Value) {
        let debian = Debian::boot(world);
        std::fs::write(debian.root().join("srv/server.py"), read("server.py")).unwrap();
        debian.run(&format!("{}\n{}", read("given.sh"), self.given));
        let run = world.run(playbook, debian.inventory());
        within(PATIENCE, "the apply ends", || {
            let synced = world.condition(&run, "Synced");
            assert_ne!(synced["status"], "False", "{}", synced["message"]);
            world.condition(&run, "Ready")["status"] == "True"
        });
        assert_eq!(self.present_on(&debian), self.makes.keys().collect::<Vec<_>>());
        world.delete(&run);
        (debian, run)
    }

    fn present_on(&self, debian: &Debian) -> Vec<&String> {
        self.makes.iter().filter(|(_, condition)| debian.holds(condition)).map(|(thing, _)| thing).collect()
    }
}

/// Waits for the verdict on a deletion: the reason and message of its block, or none if it was released.
fn block(world: &World, run: &Value) -> Option<(String, String)> {
    within(PATIENCE, "the object is released or held", || {
        let object = world.get(run);
        let said = |field| Some(object["status"]["deletion"]["blockedBy"][field].as_str()?.to_owned());
        let block = said("reason").zip(said("message"));
        (object.is_null() || block.is_some()).then_some(block)
    })
}

fn confirms_and_its_twin_is_held(name: &str) {
    let (case, playbook) = (&cases()[name], read(&format!("{name}.yml")));
    let world = World::new();
    world.write("installer.sh", &read("installer.sh"));
    let _provider = world.start(&Debian::provider_flags());

    let (debian, run) = case.apply_and_delete(&world, &playbook);
    match (block(&world, &run), &case.fix) {
        (Some((_, message)), Some(fix)) => {
            let fix: Value = serde_saphyr::from_str(&format!("teardown: {{{fix}}}")).unwrap();
            let offered: Vec<_> = message.lines().filter(|line| line.starts_with("  ")).collect();
            assert_eq!(serde_saphyr::from_str::<Value>(&offered.join("\n")).unwrap(), fix, "{message}");
            world.edit(&run, fix);
        }
        (block, fix) => assert!(block.is_none() && fix.is_none(), "held by {block:?}, and the known fix is {fix:?}"),
    }
    world.confirmed(&run);
    assert_eq!(case.present_on(&debian), Vec::<&String>::new());

    let twin = &case.twin;
    assert_eq!(playbook.matches(&twin.replace).count(), 1, "the twin must differ in one place");
    let (debian, run) = case.apply_and_delete(&world, &playbook.replace(&twin.replace, &twin.with));
    let block = block(&world, &run);
    assert_eq!(case.present_on(&debian), [&twin.leaves]);
    let (reason, message) = block.expect("the twin was released");
    assert!(reason == twin.reason && message.contains(&format!("task \"{}\"", twin.task)), "{reason}: {message}");
}

macro_rules! corpus {
    (sample: [$($sampled:ident),* $(,)?], others: [$($other:ident),* $(,)?] $(,)?) => {
        mod confirms_and_its_twin_is_held {
            $(#[test] fn $sampled() { super::confirms_and_its_twin_is_held(stringify!($sampled)) })*
            $(
                #[test]
                #[ignore = "the whole sweep: see docs/contributing/tests.md"]
                fn $other() { super::confirms_and_its_twin_is_held(stringify!($other)) }
            )*
        }
    };
}

// The sample has each way that a case ends, and favours work that `footprint` does not try.
corpus! {
    sample: [
        archive,
        cli_guarded,
        postgresql_modules,
        rest_unguarded,
    ],
    others: [
        accounts,
        apt_repository,
        build_from_source,
        config_lines,
        cron,
        downloaded_binary,
        downloaded_package,
        git_checkout,
        installer_script,
        nginx_site,
        package_and_service,
        pip_system,
        pip_virtualenv,
        postgresql_cli,
        rest_guarded,
        service_account,
        tls_certificate,
    ],
}

#[test]
fn a_killed_system_leaves_no_process_mount_or_file() {
    let world = World::new();
    let mut debian = Debian::boot(&world);
    let name = format!("/srv/{}", uuid::Uuid::new_v4());
    debian.run(&format!("mkdir {name}; mount -t tmpfs scratch {name}; touch {name}.log"));
    debian.run(&format!("setsid tail -f {name}.log >/dev/null 2>&1 &"));
    eventually("the daemon runs", || !processes_naming(&name).is_empty());

    debian.kill();
    eventually("the daemon has ended", || processes_naming(&name).is_empty());
    assert!(!std::fs::read_to_string("/proc/self/mounts").unwrap().contains(&name));
    assert!(!Path::new(&name).exists() && !Debian::boot(&world).holds(&format!("test -e {name}")));
}
