//! Gets a run ready: its files, its environment and its content.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use finale_apis::ansible::RunKind;
use serde_json::json;

use super::content::Installer;
use super::executor::{Job, Launcher, Request};
use super::inputs::{self, Inputs, Pin};
use super::mask::Secrets;
use super::memory::Memory;
use super::spec::{Content, Spec};
use super::workdir::{self, File, Workdir};
use super::{Shared, variables};
use crate::managed::{Error, Journal};

#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub shared: &'a Shared,
    pub spec: &'a Spec,
    pub memory: &'a Memory,
    pub inputs: &'a Inputs,
}

impl<'a> Runner<'a> {
    /// Resolves the ref of `git`, if there is one.
    pub async fn pin_commit(self, journal: &Journal) -> Result<Option<Pin>, Error> {
        let Some(git) = &self.spec.parameters.git else { return Ok(None) };
        self.workdir().lay_out(self.credentials(Path::new("")).collect()).await?;
        let commit = self.installer(journal).await?.resolve(git).await?;
        Ok(Some(Pin { field: git.clone(), request: self.spec.object.request().map(Into::into), commit }))
    }

    pub async fn prepare(self, kind: RunKind, journal: &Journal) -> Result<Job, Error> {
        let (spec, workdir) = (self.spec, self.workdir());
        let content = spec.content(kind)?;
        spec.check_skipped_hosts()?;
        let (inventories, (playbooks, playbook_file)) = (self.inventories(), self.playbooks(kind, content));
        let vars = variables::extra_vars(spec, journal.references(), kind);
        let var_files = self.inputs.var_files.iter().enumerate().map(|(at, file)| (format!("env/vars-{at}"), file));
        let files = self.credentials(Path::new("")).chain(inventories.clone()).chain(playbook_file);
        let files = files.chain(var_files.clone().map(|(name, file)| File::new(name, file.text.as_str())));
        workdir.lay_out(files.chain([File::new(workdir::EXTRA_VARS, format!("{vars:#}"))]).collect()).await?;

        let installer = self.installer(journal).await?;
        let mut roles_paths = self.search_path("ANSIBLE_ROLE_PATH", &self.shared.options.roles_path);
        let mut collections_paths = self.search_path("ANSIBLE_COLLECTION_PATH", &self.shared.options.collections_path);
        let installed = installer.requirements(&spec.parameters.roles, &roles_paths).await?;
        roles_paths.splice(0..0, installed.roles);
        collections_paths.splice(0..0, installed.collections);
        let mut launcher = installer.launcher.clone();
        if let Some(pin) = &self.inputs.git {
            // Ansible looks for a file by relative path beside the playbook, and commands do in their directory.
            let paths = if let Content::Playbooks(paths) = content { paths } else { &[] };
            let folders = paths.iter().filter_map(|path| Path::new(path).parent()).chain([Path::new("")]);
            let credentials = folders.flat_map(|folder| self.credentials(folder)).collect();
            workdir.check_out(installer.checkout(pin).await?, credentials).await?;
            launcher.directory = workdir.path.join(workdir::CHECKOUT);
            roles_paths.insert(0, launcher.directory.join("roles"));
            collections_paths.insert(0, launcher.directory.join("collections"));
        }

        let (ledger, is_deletion) = (&self.memory.ledger, spec.object.is_terminating());
        let request = Request {
            playbooks,
            inventories: inventories.iter().map(|file| workdir.path.join(&file.path)).collect(),
            var_files: var_files
                .map(|(name, file)| (workdir.path.join(name), file.is_secret))
                .chain([(workdir.path.join(workdir::EXTRA_VARS), false)])
                .collect(),
            roles_paths,
            collections_paths,
            check: matches!(kind, RunKind::AbsentCheck | RunKind::PresentCheck),
            plain_state: spec.parameters.state_variable.is_none(),
            probes: ledger.probes(),
            own_files: if is_deletion && kind == RunKind::PresentCheck { self.own_files() } else { BTreeMap::new() },
            skip_hosts: if is_deletion { spec.teardown.skip_hosts.clone() } else { Vec::new() },
            ledger_hosts: ledger.hosts.keys().cloned().collect(),
        };
        let known_details = self.memory.connection_details.values().cloned().collect();
        let is_routine = !is_deletion && kind != RunKind::Apply;
        Ok(Job { kind, request, launcher, workdir, secrets: self.secrets(journal), known_details, is_routine })
    }

    fn workdir(self) -> Workdir {
        Workdir::of(&self.shared.options, self.spec.object.uid())
    }

    fn secrets(self, journal: &Journal) -> Secrets {
        self.inputs.secrets(self.spec, journal.references())
    }

    async fn installer(self, journal: &Journal) -> Result<Installer<'a>, Error> {
        let launcher = Launcher {
            program: self.shared.runtime.program().await?.clone(),
            directory: self.workdir().path,
            environment: self.environment(),
        };
        let (cache, inputs) = (&self.shared.content, self.inputs);
        Ok(Installer { cache, inputs, launcher, secrets: self.secrets(journal), deadline: journal.deadline() })
    }

    fn credentials(self, folder: &'a Path) -> impl Iterator<Item = File> + 'a {
        self.inputs.credentials().map(move |(name, content)| File::new(folder.join(name), content))
    }

    fn inventories(self) -> Vec<File> {
        let file = |(position, text)| {
            let name = if position == 0 { workdir::INVENTORY.into() } else { format!("hosts-{}", position + 1) };
            File { is_executable: self.spec.parameters.executable_inventory, ..File::new(name, text) }
        };
        self.inputs.inventory_files(self.spec).into_iter().enumerate().map(file).collect()
    }

    /// What to give `ansible-playbook`, and the file to write for it.
    fn playbooks(self, kind: RunKind, content: Content<'_>) -> (Vec<PathBuf>, Option<File>) {
        let (name, text) = match content {
            Content::Playbooks(names) => return (names.iter().map(Into::into).collect(), None),
            Content::Roles(roles) => {
                let names: Vec<_> = roles.iter().map(|role| role.name()).collect();
                (workdir::PLAYBOOK, format!("{:#}", json!([{"hosts": "all", "roles": names}])))
            }
            Content::Inline(text) if kind == RunKind::Observe => (workdir::OBSERVE_PLAYBOOK, inputs::tidy(text)),
            Content::Inline(text) if self.spec.parameters.playbook_inline.as_deref() == Some(text) => {
                (workdir::PLAYBOOK, inputs::tidy(text))
            }
            Content::Inline(text) => (workdir::TEARDOWN_PLAYBOOK, inputs::tidy(text)),
        };
        (vec![self.workdir().path.join(name)], Some(File::new(name, text)))
    }

    /// What is laid over the provider's own environment.
    fn environment(self) -> BTreeMap<String, String> {
        let (folder, mut vars) = (self.workdir().path, self.inputs.environment());
        let path = |name: &str| folder.join(name).display().to_string();
        let current = |vars: &BTreeMap<String, String>, key: &str| vars.get(key).cloned().or(std::env::var(key).ok());
        for (key, default) in [
            // As under ansible-runner: a new pod knows no host key, and nobody is there to accept one.
            ("ANSIBLE_HOST_KEY_CHECKING", "False"),
            // Otherwise a broken inventory is only a warning, and the play runs on fewer hosts.
            ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "True"),
            ("GIT_TERMINAL_PROMPT", "0"),
        ] {
            vars.insert(key.into(), current(&vars, key).unwrap_or(default.into()));
        }
        vars.insert("ANSIBLE_INVENTORY".into(), path(workdir::INVENTORY));
        vars.insert("ANSIBLE_LOCAL_TEMP".into(), path(workdir::SCRATCH));
        vars.insert("GIT_CRED_DIR".into(), folder.display().to_string());
        if self.inputs.credentials().any(|(name, _)| name == ".git-credentials") {
            // The empty helper first clears any other, which git would hand the password to for keeping.
            let count = current(&vars, "GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok()).unwrap_or(0);
            for (at, helper) in (u32::from(count)..).zip(["", "store --file \"$GIT_CRED_DIR/.git-credentials\""]) {
                vars.insert(format!("GIT_CONFIG_KEY_{at}"), "credential.helper".into());
                vars.insert(format!("GIT_CONFIG_VALUE_{at}"), helper.into());
                vars.insert("GIT_CONFIG_COUNT".into(), (at + 1).to_string());
            }
        }
        vars
    }

    /// The folders that provider-ansible's variable, its flag, and the provider's environment name, in that order.
    fn search_path(self, variable: &str, flag: &Option<String>) -> Vec<PathBuf> {
        let lists = [self.inputs.environment().remove(variable), flag.clone(), std::env::var(variable).ok()];
        let folders = lists.iter().flatten().flat_map(|list| list.split(':')).filter(|folder| !folder.is_empty());
        folders.map(|folder| self.workdir().path.join(folder)).collect()
    }

    fn own_files(self) -> BTreeMap<String, Vec<String>> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (host, entry) in self.memory.ledger.entries() {
            if let Some(file) = &entry.task.file {
                files.entry(format!("{} {host}", entry.task.id())).or_default().push(file.clone());
            }
        }
        files
    }
}
