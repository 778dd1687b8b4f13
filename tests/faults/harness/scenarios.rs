//! What the user does in each lifecycle. Each step waits for the last, so that the writes are always the same.

use finale::managed::Deleted;
use finale_apis::dependents::IMPERSONATE;
use finale_apis::names;
use serde_json::{Value, json};

use super::outside::{LINE, MADE, RUN, SET, SHARED};
use super::promises::{Fact, Promise, Verdict};
use super::replica::Program;
use super::trial::{Trial, reason};
use super::writes::{CHECKPOINT, PROGRESS, RENEWAL};
use crate::support::{NAMESPACED_API, Thing};

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub program: Program,
    pub play: fn(&mut Trial<'_>) -> Verdict,
}

pub const THING: &str = "thing";
pub const ANSIBLE: &str = "ansible";
/// A prune, a handover and an undo.
pub const UNDO: &str = "ansible-undo";
const CONFIG: &str = "config";

/// Those that wait longest come first.
pub const SCENARIOS: [Scenario; 7] = [
    Scenario { name: SET, program: Program::Finale, play: set },
    Scenario { name: ANSIBLE, program: Program::Finale, play: ansible },
    Scenario { name: UNDO, program: Program::Finale, play: undo },
    Scenario { name: THING, program: Program::Things, play: thing },
    Scenario { name: "family", program: Program::Things, play: family },
    Scenario { name: "chunked", program: Program::Things, play: chunked },
    Scenario { name: "retained", program: Program::Things, play: retained },
];

pub fn create_thing(trial: &mut Trial<'_>, role: &str, spec: Value) -> Verdict<Value> {
    let thing = trial.create(role, Thing::manifest(&trial.scene.outside.name(role), spec));
    trial.until_ready(role, 1).map(|()| thing)
}

/// A create and an update, then a deletion that overtakes the retry of a second update. `delete` is first in progress,
/// then fails, then claims a success that removes nothing, and only then works.
fn thing(trial: &mut Trial<'_>) -> Verdict {
    let (scene, world) = (trial.scene.clone(), trial.world);
    let (outside, backend) = (&scene.outside, &scene.outside.things);
    let answers = [Ok(Deleted::InProgress("half".into())), Err("refused".into()), Ok(Deleted::Done)];
    backend.state().delete_answers = answers.into();
    let thing = create_thing(trial, THING, json!({"forProvider": {"retryAfter": "1s"}}))?;
    world.edit(&thing, json!({"size": "2"}));
    trial.until_ready(THING, 2)?;

    // A first try would be stopped by a conflict, as it saves that it applies. A retry has only the live check.
    let calls = backend.calls().len();
    backend.state().refuses_updates = true;
    outside.hold_calls("update", THING, true);
    world.edit(&thing, json!({"size": "3"}));
    trial.until("the update has begun", |_| backend.calls().len() > calls)?;
    let observations = backend.state().observations;
    outside.hold_calls("observe", THING, true);
    outside.hold_calls("update", THING, false);
    trial.until("an observation is under way", |_| backend.state().observations > observations)?;
    trial.delete(THING);
    outside.hold_calls("observe", THING, false);
    trial.until_history("the Lease is renewed", |history| history.count(RENEWAL) > 0)
}

/// The parent is deleted first, and has to wait.
fn family(trial: &mut Trial<'_>) -> Verdict {
    create_thing(trial, "parent", json!({"forProvider": {"id": "7"}}))?;
    let parent = trial.scene.outside.name("parent");
    let reference = json!({"name": parent, "fieldPath": "status.atProvider.outputs.id", "as": "parent"});
    create_thing(trial, "child", json!({"references": [reference]}))?;
    trial.scene.tell("parent", Fact::HasChild("child".into()));
    trial.delete("parent");
    trial.until_status("parent", "waits", |status| status["deletion"]["blockedBy"]["reason"] == "Referenced")?;
    trial.delete("child");
    Ok(())
}

/// A record that comes to need chunks, and then has some of them replaced.
fn chunked(trial: &mut Trial<'_>) -> Verdict {
    let thing = create_thing(trial, THING, json!({"forProvider": {"ledger": "a b c"}}))?;
    trial.until_history("chunks are written", |history| history.count("create-chunk") > 1)?;
    trial.world.edit(&thing, json!({"ledger": "a b d"}));
    trial.until_ready(THING, 2)?;
    trial.delete(THING);
    Ok(())
}

fn retained(trial: &mut Trial<'_>) -> Verdict {
    let thing = create_thing(trial, THING, json!({}))?;
    trial.world.annotate(&thing, names::DELETION_POLICY, Some("retain"));
    trial.scene.tell(THING, Fact::Retained);
    trial.until_status(THING, "is to be retained", |status| reason(status, names::TEARDOWN_READY) == "Retained")?;
    trial.delete(THING);
    Ok(())
}

/// Creates an AnsibleRun and its ProviderConfig, and returns the latter.
pub fn create_run(trial: &mut Trial<'_>) -> Verdict<Value> {
    let config = trial.world.create(trial.manifest(NAMESPACED_API, "ProviderConfig", CONFIG, json!({"spec": {}})));
    trial.until_history("the ProviderConfig is protected", |history| history.count("finalizer-config") > 0)?;
    let spec = json!({"spec": {
        "providerConfigRef": {"kind": "ProviderConfig", "name": config["metadata"]["name"]},
        "forProvider": {"playbookInline": include_str!("playbook.yml"), "vars": {"dir": trial.scene.outside.folder}},
    }});
    trial.create(RUN, trial.manifest(NAMESPACED_API, "AnsibleRun", RUN, spec));
    Ok(config)
}

/// An apply that lasts long enough to save and report its progress, a teardown with its look, and the ProviderConfig's end.
fn ansible(trial: &mut Trial<'_>) -> Verdict {
    trial.scene.outside.hold_runs("present", true);
    let config = create_run(trial)?;
    for write in [CHECKPOINT, PROGRESS] {
        trial.until_history("the run is told of", |history| history.sent.iter().any(|label| label == write))?;
    }
    trial.scene.outside.hold_runs("present", false);
    trial.until_ready(RUN, 1)?;
    trial.until_status(CONFIG, "has a user", |status| status["users"] == 1)?;
    trial.delete(RUN);
    trial.until_released(RUN)?;
    trial.until_status(CONFIG, "has no user", |status| status["users"].is_null())?;
    trial.world.delete(&config);
    trial.until("the ProviderConfig is gone", |trial| !trial.world.exists(&config))
}

/// An edit is pruned. Then the object is renamed, and the new one's deletion undoes what the old one made.
fn undo(trial: &mut Trial<'_>) -> Verdict {
    let (folder, config) = (trial.scene.outside.folder.clone(), trial.scene.outside.name(CONFIG));
    trial.world.create(trial.manifest(NAMESPACED_API, "ProviderConfig", CONFIG, json!({"spec": {}})));
    let create = |trial: &mut Trial<'_>, role, folders: &[&str]| {
        let spec = json!({"spec": {"providerConfigRef": {"kind": "ProviderConfig", "name": config}, "forProvider": {
            "playbookInline": include_str!("undo.yml"),
            "vars": {"dir": folder, "folders": folders},
            "prune": true,
            "teardown": {"leftovers": "Remove"},
        }}});
        trial.create(role, trial.manifest(NAMESPACED_API, "AnsibleRun", role, spec))
    };
    let old = create(trial, "old", &["early", MADE]);
    trial.until_ready("old", 1)?;
    let written_at = || folder.join(MADE).join("file").metadata().and_then(|file| file.modified()).ok();
    let at_first = written_at();

    trial.world.edit(&old, json!({"vars": {"folders": [MADE]}}));
    trial.until_ready("old", 2)?;
    Promise::NoLeak.requires(!folder.join("early").exists(), "the object is Ready, and not pruned")?;
    create(trial, RUN, &[MADE]);
    trial.until_ready(RUN, 1)?;
    trial.delete("old");
    trial.until_released("old")?;
    trial.until_status(RUN, "has inherited", |status| status["atProvider"]["footprint"]["things"] == 2)?;
    Promise::NothingForeign.requires(written_at() == at_first, "what was still claimed has been removed")?;
    trial.delete(RUN);
    Ok(())
}

/// An object, a line in a shared one, and an object that a stranger takes from the set before the deletion.
fn set(trial: &mut Trial<'_>) -> Verdict {
    let world = trial.world;
    let consent = json!({"metadata": {"annotations": {IMPERSONATE: "true"}}});
    let account = world.create(trial.manifest("v1", "ServiceAccount", "account", consent));
    let config_map = |role| trial.manifest("v1", "ConfigMap", role, json!({"data": {"lines": "their line\n"}}));
    let [made, taken, shared] = [MADE, "taken", SHARED].map(config_map);
    trial.protect(&world.create(shared.clone()));

    let target = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": shared["metadata"]["name"]});
    let spec = json!({"spec": {"forProvider": {
        "serviceAccountName": account["metadata"]["name"],
        "objects": [{"manifest": made}, {"manifest": taken}],
        "entries": [{"target": target, "path": "/data/lines", "line": LINE}],
    }}});
    trial.create(SET, trial.manifest("finale.m.crossplane.io/v1alpha1", "DependentSet", SET, spec));
    trial.until_ready(SET, 1)?;
    world.patch(&taken, json!({"metadata": {"annotations": null}}));
    trial.protect(&taken);
    trial.delete(SET);
    Ok(())
}
