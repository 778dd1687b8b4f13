//! `finale rehearse` with a confined run.

use std::fs;

use serde_json::json;

use crate::support::rehearsal::{Desk, MAKE, REMOVE, Rehearsal};

#[test]
fn an_apply_that_confinement_fails_is_explained_and_torn_down() {
    let desk = Desk::new();
    let beside = "{name: reach further, when: state == 'present', \
                  command: {cmd: 'touch {{ thing | dirname }}-not', creates: '{{ thing | dirname }}-not'}}";
    let mut manifest = desk.manifest(&[MAKE, beside, REMOVE]);
    // The namespaced kind also needs a namespace and a ClusterProviderConfig, which the file lacks.
    manifest["apiVersion"] = "ansible.m.crossplane.io/v1alpha1".into();
    manifest["metadata"]["namespace"] = "shop".into();
    manifest["spec"]["forProvider"]["vars"]["thing"] = json!(desk.path("open/thing"));
    fs::create_dir(desk.path("open")).unwrap();
    fs::write(desk.path("run.yaml"), manifest.to_string()).unwrap();

    let rehearsal = Rehearsal::start(desk.command(&["--yes", "--allow-path", "open", "run.yaml"]));

    rehearsal
        .ends(1, &["Apply failed", "reach further", "--allow-path", "Confirmed", "Removed", "did not become Ready"]);
    assert!(!desk.path("open/thing").exists() && !desk.path("open-not").exists());
}
