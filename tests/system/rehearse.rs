//! `finale rehearse` with a confined run.

use std::{env, fs};

use serde_json::json;

use crate::support::rehearsal::{Desk, MAKE, NO_GALAXY, REMOVE, Rehearsal};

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

#[test]
fn a_confined_run_reads_the_roles_of_a_folder_in_the_users_home() {
    // A colon would split the provider's search path.
    for project in ["home/project", "home/job:7"] {
        let desk = Desk::new();
        let roles = ["my_role", "acme.web"];
        roles.iter().for_each(|name| desk.role(&format!("{project}/roles"), name));
        let mut manifest = desk.manifest_of_roles(&roles);
        manifest["apiVersion"] = "ansible.m.crossplane.io/v1alpha1".into();
        manifest["metadata"]["namespace"] = "shop".into();
        fs::write(desk.path(project).join("run.yaml"), manifest.to_string()).unwrap();

        let mut command = desk.command(&["--yes", "run.yaml", "--allow-path"]);
        command.arg(desk.path("open")).current_dir(desk.path(project)).env("ANSIBLE_GALAXY_SERVER", NO_GALAXY);
        let cache = env::var_os("XDG_CACHE_HOME").map_or(env::home_dir().unwrap().join(".cache"), Into::into);
        command.env("HOME", desk.path("home")).env("XDG_CACHE_HOME", cache);

        Rehearsal::start(command).ends(0, &["finished, 2 changed", "Ready", "Confirmed", "Removed"]);
    }
}
