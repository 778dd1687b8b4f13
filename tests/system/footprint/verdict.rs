//! What Finale says about an object's things.

use serde_json::{Value, json};

use crate::support::{ProviderProcess, World, eventually};

/// Waits until the current spec is applied, and fails at once if it cannot be.
#[track_caller]
pub fn applied(world: &World, run: &Value) {
    eventually("the apply ends", || {
        let synced = world.condition(run, "Synced");
        assert_ne!(synced["status"], "False", "{}", synced["message"]);
        synced["status"] == "True" && world.condition(run, "Ready")["status"] == "True"
    });
}

/// The counts in its status.
pub fn footprint(world: &World, run: &Value) -> Value {
    world.get(run)["status"]["atProvider"]["footprint"].take()
}

/// Deletes an object, and waits for the first verdict: `blockedBy`, or null if it was released.
#[track_caller]
pub fn delete(world: &World, run: &Value) -> Value {
    world.delete(run);
    eventually("the object is released or held", || {
        let object = world.get(run);
        let block = &object["status"]["deletion"]["blockedBy"];
        (object.is_null() || block.is_object()).then(|| block.clone())
    })
}

/// Asserts that a block is for exactly these leftovers, each as its thing, host and task.
#[track_caller]
pub fn assert_leftovers(block: &Value, expected: &[[&str; 3]]) {
    assert!(block.is_object(), "released, with {expected:?} left");
    let findings = block["findings"].as_array().into_iter().flatten();
    let mut found: Vec<_> = findings
        .map(|finding| ["thing", "host", "task"].map(|key| finding[key].as_str().unwrap_or_default()))
        .collect();
    let mut expected = expected.to_vec();
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!((&block["reason"], found), (&json!("Leftover"), expected), "{}", block["message"]);
}

/// How many runs there have been of the kinds whose names end so.
pub fn runs(provider: &ProviderProcess, kind: &str) -> f64 {
    provider.metric("finale_runs_total", &format!("{kind}\",result"))
}
