//! Content from Galaxy and git. Each distinct requirement is installed once, atomically, and then shared.

mod cache;
mod error;
mod galaxy;
mod git;

use serde::Serialize;
use serde_json::{Value, json};

pub(super) use self::cache::Cache;
use self::cache::Scratch;
use self::error::InstallError;
use super::confinement;
use super::executor::{Local, Place};
use super::inputs::Inputs;
use super::mask::{self, Secrets};
use crate::managed::Deadline;
use crate::text;

/// The beginnings of environment variables that decide what an install can fetch, or finds that it need not.
const INSTALL_VARIABLES: [&str; 8] =
    ["GIT_", "SSH_", "HOME", "NETRC", "ANSIBLE_GALAXY", "ANSIBLE_CONFIG", "ANSIBLE_ROLES_PATH", "ANSIBLE_COLLECTIONS_"];
/// Credentials that git or ansible-galaxy may read without being told to.
const INSTALL_FILES: [&str; 4] = [".git-credentials", ".gitconfig", ".netrc", "ansible.cfg"];

/// Installs for one object, in its folder and with its credentials.
pub(super) struct Installer<'a> {
    pub cache: &'a Cache,
    pub inputs: &'a Inputs,
    /// Who may have tampered with an install, if it is confined. Nobody else is given its content.
    pub tenant: Option<&'a str>,
    pub local: &'a Local,
    pub place: Place,
    pub secrets: Secrets,
    pub deadline: Deadline,
}

impl Installer<'_> {
    /// The name of a requirement in the cache. Whatever could sign in for it counts too, so that an object never
    /// gets content that only another's credentials could fetch.
    fn key(&self, requirement: &impl Serialize) -> String {
        let mut vars = self.inputs.environment();
        let counts = |name: &str| INSTALL_VARIABLES.iter().any(|start| name.starts_with(start));
        vars.retain(|name, _| counts(name) || self.inputs.is_secret_variable(name));
        let asked = json!([requirement, vars, self.tenant]).to_string();
        let is_used = |name: &str| INSTALL_FILES.contains(&name) || asked.contains(name);
        let credentials: Vec<_> = self.inputs.credentials().filter(|(name, _)| is_used(name)).collect();
        text::digest(&(&asked, credentials))
    }

    /// Runs a job, and returns the lines that it printed. `action` completes "cannot ...", and `fields` "check ...".
    async fn run(
        &self,
        action: &str,
        fields: &'static str,
        job: &Value,
        scratch: Option<&Scratch>,
    ) -> Result<Vec<String>, InstallError> {
        let mut place = self.place.clone();
        if let Some((rules, scratch)) = place.rules.as_mut().zip(scratch) {
            rules.let_write([&scratch.content, &scratch.work]);
        }
        self.local.output_of(&place, job, &self.deadline).await.map_err(|cause| {
            let cause = text::shorten(&mask::text(&[&self.secrets], &cause.to_string()), 2000);
            let is_refusal = place.rules.is_some() && confinement::is_refusal(&cause);
            let error = InstallError::Command { action: action.into(), cause, fields };
            if is_refusal { InstallError::Confined(error.into()) } else { error }
        })
    }
}
