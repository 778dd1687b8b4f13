//! One object, from its creation to the moment at which its work has to be gone.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Sets, World};

const PLAYBOOK: &str = include_str!("../../tests/faults/harness/playbook.yml");
const SHARED: &str = "shared";

pub struct Lifecycle {
    manifest: Value,
    work: Work,
}

enum Work {
    Folder(PathBuf),
    /// A ConfigMap, and a line with its name in the shared one.
    Dependents(Value),
}

/// The ConfigMap in which every set has a line.
pub fn shared_target(sets: &Sets) -> Value {
    sets.create(sets.config(SHARED, json!({"lines": "theirs\n"})))
}

impl Lifecycle {
    pub fn of_run(sets: &Sets) -> Self {
        let dir = sets.dir.join(World::unique("run"));
        std::fs::create_dir(&dir).unwrap();
        let manifest = sets.namespaced_manifest(PLAYBOOK, json!({"vars": {"dir": dir}}));
        Self { manifest, work: Work::Folder(dir.join("made")) }
    }

    pub fn of_set(sets: &Sets) -> Self {
        let made = sets.config(&World::unique("made"), json!({}));
        let target = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": sets.elsewhere, "name": SHARED});
        let entry = json!({"target": target, "path": "/data/lines", "line": made["metadata"]["name"]});
        let manifest = sets.set_manifest(json!({"objects": [{"manifest": made}], "entries": [entry]}));
        Self { manifest, work: Work::Dependents(made) }
    }

    /// With `patience`, the object is deleted after that long, whether or not it is Ready.
    pub fn live(self, sets: &Sets, patience: Option<Duration>) {
        let object = sets.create(self.manifest.clone());
        let name = &object["metadata"]["name"];
        if let Some(patience) = patience {
            std::thread::sleep(patience);
        } else {
            sets.ready(object.clone());
            assert!(self.has_work(sets), "{name} is Ready, and has made nothing");
        }
        sets.delete(&object);
        sets.gone(&object);
        assert!(!self.has_work(sets), "{name} was released, and its work is still there");
    }

    fn has_work(&self, sets: &Sets) -> bool {
        match &self.work {
            Work::Folder(folder) => folder.exists(),
            Work::Dependents(made) => {
                let lines = sets.get(&sets.config(SHARED, json!({})))["data"]["lines"].clone();
                sets.exists(made) || lines.as_str().unwrap().lines().any(|line| made["metadata"]["name"] == line)
            }
        }
    }
}

pub fn records(sets: &Sets) -> usize {
    sets.records().len()
}

/// Finds also what a process made after its object had gone.
pub fn assert_nothing_is_left(sets: &Sets, shared: &Value) {
    for run in std::fs::read_dir(&sets.dir).unwrap() {
        let made = run.unwrap().path().join("made");
        assert!(!made.exists(), "{} is left", made.display());
    }
    let left = sets.list("v1", "ConfigMap", Some(&sets.elsewhere), &Default::default());
    let essence = |it: &Value| json!([it["metadata"]["uid"], it["metadata"]["annotations"], it["data"]]);
    assert_eq!(left.iter().map(essence).collect::<Vec<_>>(), [essence(shared)]);
}
