//! The environment variables of an object's jobs. No I/O.

use std::collections::BTreeMap;
use std::path::Path;

use super::confinement;
use super::inputs::Inputs;
use super::workdir;

type Variables = BTreeMap<String, String>;

/// For a confined job it is whole. For another it is laid over the provider's own.
#[derive(Clone, Default)]
pub(super) struct Environment {
    /// What a warm process is started with. Objects with the same share one.
    pub shared: Variables,
    /// Set only in the job's own processes, and after they are confined.
    pub own: Variables,
    /// The part in which no tenant has a say.
    pub trusted: Variables,
}

impl Environment {
    pub fn new(providers: &Variables, inputs: &Inputs, folder: &Path, is_confined: bool) -> Self {
        let mut inherited = providers.clone();
        inherited.retain(|name, value| !is_confined || confinement::inherits(name, value));
        let mut environment = Self { shared: inherited.clone(), own: Variables::new(), trusted: inherited };
        environment.shared.remove("HOME");
        let within = |name| folder.join(name).to_string_lossy().into_owned();

        for (name, default) in [
            // Otherwise a broken inventory is only a warning, and the play runs on fewer hosts.
            ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "True"),
            ("GIT_TERMINAL_PROMPT", "0"),
        ] {
            environment.shared.entry(name.into()).or_insert(default.into());
        }
        // A teardown has to find what an apply made under `~`.
        let as_applied = providers.get("HOME").filter(|_| inputs.reach.is_none() && !is_confined);
        environment.own.insert("HOME".into(), as_applied.cloned().unwrap_or_else(|| within(workdir::HOME)));
        environment.own.extend(is_confined.then(|| ("TMPDIR".into(), within(workdir::TEMPORARY))));
        for (name, value) in inputs.environment() {
            let is_trusted = !inputs.has_tenants_config();
            environment.trusted.extend(is_trusted.then(|| (name.clone(), value.clone())));
            environment.own.remove(&name);
            match !inputs.is_secret_variable(&name) && (is_trusted || confinement::is_harmless(&name, &value)) {
                true => environment.shared.insert(name, value),
                false => environment.own.insert(name, value),
            };
        }
        environment.own.extend([
            ("ANSIBLE_LOCAL_TEMP".into(), within(workdir::SCRATCH)),
            ("GIT_CRED_DIR".into(), folder.to_string_lossy().into()),
        ]);
        if inputs.credentials().any(|(name, _)| name == ".git-credentials") {
            environment.add_git_credentials();
        }
        environment
    }

    /// git starts ssh in a folder of its own choice, where a key's relative path would lead nowhere.
    pub fn for_installs(mut self, ssh: Option<&Path>) -> Self {
        let all = self.all();
        if let Some(command) = all.get("GIT_SSH_COMMAND") {
            self.own.insert("GIT_SSH_COMMAND".into(), format!("cd \"$GIT_CRED_DIR\" && {command}"));
        }
        // Any command that the user has set wins over this one.
        if let Some(ssh) = ssh.filter(|_| !all.contains_key("GIT_SSH")) {
            self.own.insert("GIT_SSH".into(), ssh.to_string_lossy().into());
        }
        self
    }

    pub fn all(&self) -> Variables {
        self.shared.clone().into_iter().chain(self.own.clone()).collect()
    }

    fn add_git_credentials(&mut self) {
        let count = self.all().get("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok()).unwrap_or(0);
        // The empty helper first clears any other, which git would hand the password to for keeping.
        for (at, helper) in (u32::from(count)..).zip(["", "store --file \"$GIT_CRED_DIR/.git-credentials\""]) {
            self.own.insert(format!("GIT_CONFIG_KEY_{at}"), "credential.helper".into());
            self.own.insert(format!("GIT_CONFIG_VALUE_{at}"), helper.into());
            self.own.insert("GIT_CONFIG_COUNT".into(), (at + 1).to_string());
        }
    }
}
