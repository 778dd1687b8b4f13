//! A teardown acts only where, and as, an apply did.

mod content;
mod inputs;
mod machines;
mod passwords;

use finale_apis::names::PAUSED;
use serde_json::Value;

use crate::support::World;

// One case of each hook, which `versions` runs with other versions of Ansible.
pub use self::{
    content::a_new_pod_tears_down_with_the_roles_and_collections_that_were_applied,
    content::an_inline_playbook_sees_what_the_plays_of_the_repository_see,
    inputs::a_script_lists_what_it_listed_in_the_apply, machines::a_moved_machine_is_followed_and_a_stranger_is_not,
    passwords::a_password_outlives_applies_a_crash_and_the_pod,
};

/// Makes or removes the folder `DIR/NAME`. The name may be a template.
fn folder(name: &str) -> String {
    let state = "{{ state | replace('present', 'directory') }}";
    format!(r#"{{name: Folder, file: {{path: "{{{{ dir }}}}/{name}", state: "{state}"}}}}"#)
}

/// Makes someone else's folder, and returns its name.
fn theirs<'a>(world: &World, name: &'a str) -> &'a str {
    std::fs::create_dir(world.dir.join(name)).unwrap();
    name
}

/// Deletes an object after changes that no apply follows.
fn delete_after(world: &World, run: &Value, change: impl FnOnce()) {
    world.annotate(run, PAUSED, Some("true"));
    world.until(run, "Synced", "ReconcilePaused");
    change();
    world.delete(run);
    world.annotate(run, PAUSED, None);
}

#[track_caller]
fn receipt(world: &World, run: &Value) -> String {
    world.gone(run);
    world.event(run, "DeletionConfirmed")
}
