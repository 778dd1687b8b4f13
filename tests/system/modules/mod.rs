//! Modules are known by what their names resolve to, and a check runs none that would act.

mod commands;
mod names;
mod namesakes;
mod windows;

use serde_json::{Value, json};

use crate::support::{Repository, World, merged};

/// A run of a playbook from a repository that holds further files.
fn run_with(world: &World, files: &[(&str, &str)], playbook: &str, fields: Value) -> Value {
    let repository = Repository::new(world.scratch("content"), &[files, &[("site.yml", playbook)]].concat());
    world.run("", merged(json!({"git": {"url": repository.url()}, "playbook": "site.yml"}), fields))
}

/// The tasks that a message names.
fn tasks_in(message: &str) -> Vec<&str> {
    message.split("task \"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}
