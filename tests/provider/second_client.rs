//! `examples/folders.rs`: a provider that is built from the public API alone.

#[path = "../../examples/folders.rs"]
#[allow(dead_code, reason = "its `main` is for the command line")]
mod folders;

use kube::CustomResourceExt;
use serde_json::json;

use crate::support::{InProcess, World, eventually, resource};

#[test]
fn the_example_waits_for_its_crd_and_then_takes_a_folder_to_a_proven_deletion() {
    let world = World::new();
    let _provider =
        InProcess::start(&world, world.sandbox().kubeconfig(), |config| folders::provider(config, world.dir.clone()));
    world.create(json!(folders::Folder::crd()));
    let manifest =
        resource("example.com/v1", "Folder", None, "reports", json!({"spec": {"forProvider": {"note": "a"}}}));
    let folder = world.ready(eventually("the kind is served", || world.try_create(manifest.clone(), "tests").ok()));
    assert_eq!(world.read("reports/NOTE"), "a");

    world.edit(&folder, json!({"note": "b"}));
    eventually("the note is updated", || world.read("reports/NOTE") == "b");

    world.delete(&folder);
    assert_eq!(world.confirmed(&folder), "NotFound");
    assert!(!world.has("reports"));
}
