//! Each example is accepted at the first `kubectl apply`, by a cluster that has only Finale's kinds.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Cluster, World};

fn manifests(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { manifests(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect()
}

#[test]
fn each_needs_only_the_namespace_that_its_first_lines_create() {
    let cluster = Cluster::empty(&finale_apis::crds());
    let mut examples = manifests(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"));
    // Its kinds are Crossplane's.
    examples.retain(|path| !path.ends_with("composition.yaml"));
    assert!(examples.iter().any(|path| path.ends_with("dependents/tenant.yaml")));
    for path in examples {
        // So that no example finds the namespace of another.
        let text = fs::read_to_string(&path).unwrap().replace("team-a", &World::unique("team"));
        for name in text.lines().filter_map(|line| line.strip_prefix("#   kubectl create namespace ")) {
            cluster.kubectl(&["create", "namespace", name]);
        }
        let copy = cluster.sandbox().folder().join(path.file_name().unwrap());
        fs::write(&copy, text).unwrap();
        let said = cluster.kubectl(&["apply", "--filename", copy.to_str().unwrap()]);
        assert!(said.lines().all(|line| line.ends_with(" created")), "{said}");
    }
}
