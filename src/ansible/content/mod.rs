//! Content from Galaxy and git. Each distinct requirement is installed once, atomically, and then shared.

mod cache;
mod error;
mod followed;
mod galaxy;
mod git;

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

pub(super) use self::cache::Cache;
use self::cache::Scratch;
pub(super) use self::error::InstallError;
pub(super) use self::followed::Followed;
pub(super) use self::galaxy::{Paths, Versions};
pub(super) use self::git::Checkout;
use super::advice;
use super::credentials::Credential;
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
    /// The ssh that offers the credentials to git, if any is for that.
    pub ssh: Option<PathBuf>,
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
        let is_used =
            |it: &Credential| it.is_for_ssh() || INSTALL_FILES.contains(&&*it.name) || asked.contains(&it.name);
        let credentials = self.inputs.credential_files().into_iter().filter(is_used);
        let credentials: Vec<_> = credentials.map(|it| (self.inputs.passphrase(&it), it.name, it.content)).collect();
        text::digest(&(&asked, credentials))
    }

    /// The key without its passphrase.
    pub async fn unlock(&self, key: &Credential, passphrase: &str) -> Result<String, InstallError> {
        let job = json!({"unlock": {"key": String::from_utf8_lossy(&key.content), "passphrase": passphrase}});
        let action = format!("unlock credential {:?} of the ProviderConfig", key.filename);
        Ok(self.run(&action, "its passphraseSecretRef, and that it is an SSH key", &job, None).await?.join("\n") + "\n")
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
        place.environment = place.environment.for_installs(self.ssh.as_deref());
        if let Some((rules, scratch)) = place.rules.as_mut().zip(scratch) {
            rules.let_write([&scratch.content, &scratch.work]);
        }
        self.local.output_of(&place, job, &self.deadline).await.map_err(|cause| {
            let cause = text::shorten(&mask::text(&[&self.secrets], &cause.to_string()), 2000);
            let advice = advice::for_an_install(&cause, place.rules.is_some());
            let error = InstallError::Command { action: action.into(), cause, fields };
            match advice {
                Some(advice) => InstallError::Advised(error.into(), advice),
                None => error,
            }
        })
    }
}
