//! Content from Galaxy and git. Each distinct requirement is installed once, atomically, and then shared.

mod cache;
mod galaxy;
mod git;

use std::ffi::OsStr;

use serde::Serialize;

pub(super) use self::cache::Cache;
use super::executor::Launcher;
use super::inputs::Inputs;
use super::mask::Secrets;
use crate::managed::{Deadline, text};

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
        vars.retain(|name, _| {
            ["GIT_", "SSH_", "ANSIBLE_GALAXY", "ANSIBLE_CONFIG"].iter().any(|start| name.starts_with(start))
        });
        let signs_in = |name: &str| {
            [".git-credentials", "ansible.cfg"].contains(&name) || vars.values().any(|value| value.contains(name))
        };
        let credentials: Vec<_> = self.inputs.credentials().filter(|(name, _)| signs_in(name)).collect();
        text::digest(&(requirement, &vars, credentials))
    }

    /// Runs a command, and returns the lines that it printed. `action` completes "cannot ...".
    async fn run(&self, action: &str, command: &[&OsStr]) -> Result<Vec<String>, String> {
        let lines = self.launcher.output_of(command, &self.deadline).await;
        lines.map_err(|cause| text::shorten(&self.secrets.mask().text(&format!("cannot {action}: {cause}")), 2000))
    }
}
