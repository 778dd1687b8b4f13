//! Content from Galaxy and git. Each distinct requirement is installed once, atomically, and then shared.

mod cache;
mod galaxy;
mod git;

use std::ffi::OsStr;

use serde::Serialize;
use serde_json::{Value, json};

pub(super) use self::cache::Cache;
use super::executor::Launcher;
use super::inputs::Inputs;
use super::mask::Secrets;
use crate::managed::{Deadline, text};

/// The beginnings of environment variables that decide what an install can fetch, or finds that it need not.
const INSTALL_VARIABLES: [&str; 8] =
    ["GIT_", "SSH_", "HOME", "NETRC", "ANSIBLE_GALAXY", "ANSIBLE_CONFIG", "ANSIBLE_ROLES_PATH", "ANSIBLE_COLLECTIONS_"];
/// Credentials that git or ansible-galaxy may read without being told to.
const INSTALL_FILES: [&str; 4] = [".git-credentials", ".gitconfig", ".netrc", "ansible.cfg"];

/// Installs for one object, in its folder and with its credentials.
pub(super) struct Installer<'a> {
    pub cache: &'a Cache,
    pub inputs: &'a Inputs,
    pub launcher: Launcher,
    pub secrets: Secrets,
    pub deadline: Deadline,
}

impl Installer<'_> {
    /// The name of a requirement in the cache. Whatever could sign in for it counts too, so that an object never
    /// gets content that only another's credentials could fetch.
    fn key(&self, requirement: &impl Serialize) -> String {
        let mut vars = self.inputs.environment();
        vars.retain(|name, _| INSTALL_VARIABLES.iter().any(|start| name.starts_with(start)));
        let asked = json!([requirement, vars]).to_string();
        let is_used = |name: &str| INSTALL_FILES.contains(&name) || asked.contains(name);
        let credentials: Vec<_> = self.inputs.credentials().filter(|(name, _)| is_used(name)).collect();
        text::digest(&(&asked, credentials))
    }

    /// Runs a command, and returns the lines that it printed. `action` completes "cannot ...", and `fields` "check ...".
    async fn run(&self, action: &str, fields: &str, command: &[&OsStr]) -> Result<Vec<String>, String> {
        let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
        self.run_job(action, fields, &json!({ "command": words })).await
    }

    async fn run_job(&self, action: &str, fields: &str, job: &Value) -> Result<Vec<String>, String> {
        self.launcher.output_of(job, &self.deadline).await.map_err(|cause| {
            format!("cannot {action}: {}; check {fields}", text::shorten(&self.secrets.mask().text(&cause), 2000))
        })
    }
}
