//! Gets a run ready: its files, its environment and its content.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use finale_apis::ansible::RunKind;

use super::content::Installer;
use super::executor::{Aim, Job, Launcher, Passwords, Request};
use super::inputs::{Inputs, Locks, Pin};
use super::layout::{self, Layout};
use super::memory::Memory;
use super::spec::Spec;
use super::workdir::{self, Workdir};
use super::{Shared, accept};
use crate::managed::{Error, Journal, text};

/// Where a run finds its content.
struct Places {
    directory: PathBuf,
    roles: Vec<PathBuf>,
    collections: Vec<PathBuf>,
    locks: Locks,
}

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
        self.workdir().lay_out(&self.spec.object, layout::credentials(self.inputs, Path::new(""))).await?;
        let commit = self.installer(journal).await?.resolve(git).await?;
        Ok(Some(Pin { field: git.clone(), request: self.spec.object.request().map(Into::into), commit }))
    }

    /// Returns what was installed too.
    pub async fn prepare(self, kind: RunKind, journal: &Journal) -> Result<(Job, Locks), Error> {
        let (spec, workdir) = (self.spec, self.workdir());
        spec.check_skipped_hosts()?;
        let mut layout = Layout::new(&workdir.path, spec, self.inputs, journal.references(), kind)?;
        workdir.lay_out(&spec.object, std::mem::take(&mut layout.files)).await?;
        let installer = self.installer(journal).await?;
        let places = self.install(&installer, &layout).await?;

        let (ledger, is_deletion) = (&self.memory.ledger, spec.object.is_terminating());
        let keeps_listing = kind == RunKind::Apply && self.inputs.has_inventory_script(spec);
        let request = Request {
            playbooks: layout.playbooks,
            main_playbooks: layout.main_playbooks,
            inventories: layout.inventories,
            live_inventories: layout.live_inventories,
            listing: keeps_listing.then(|| workdir.path.join(workdir::LISTING)),
            var_files: layout.var_files,
            roles_paths: places.roles,
            collections_paths: places.collections,
            check: matches!(kind, RunKind::AbsentCheck | RunKind::PresentCheck),
            plain_state: spec.parameters.state_variable.is_none(),
            probes: ledger.probes(),
            own_files: if is_deletion && kind == RunKind::PresentCheck { self.own_files() } else { BTreeMap::new() },
            skip_hosts: if is_deletion { spec.teardown.skip_hosts.clone() } else { Vec::new() },
            ledger_hosts: ledger.hosts.keys().cloned().collect(),
            aim: self.aim(),
            passwords: Passwords {
                folder: workdir.path.clone(),
                files: self.memory.passwords.clone(),
                seed: self.memory.password_seed.clone(),
            },
        };
        let job = Job {
            kind,
            request,
            launcher: Launcher { directory: places.directory, ..installer.launcher },
            workdir,
            secrets: installer.secrets,
            earlier_secrets: self.memory.secrets(),
            is_routine: !is_deletion && kind != RunKind::Apply,
        };
        Ok((job, places.locks))
    }

    fn aim(self) -> Aim {
        let (ledger, is_deletion) = (&self.memory.ledger, self.spec.object.is_terminating());
        Aim {
            machines: ledger.machines.expected(is_deletion),
            accepted: accept::hosts(&self.spec.object).into_iter().map(Into::into).collect(),
            is_deletion,
            applied_hosts: ledger.applied_hosts(),
            has_all_machines: ledger.machines.is_complete,
            salt: self.memory.password_seed.as_ref().map(text::digest),
        }
    }

    /// The repository's own content is found first, then the requirements, then what was on the disk already.
    async fn install(self, installer: &Installer<'_>, layout: &Layout) -> Result<Places, Error> {
        let playbooks = if layout.main_playbooks.is_empty() { &layout.playbooks } else { &layout.main_playbooks };
        let (options, workdir) = (&self.shared.options, self.workdir());
        let mut roles = self.search_path("ANSIBLE_ROLE_PATH", &options.roles_path);
        let mut collections = self.search_path("ANSIBLE_COLLECTION_PATH", &options.collections_path);
        let installed = installer.requirements(&self.spec.parameters.roles, &roles).await?;
        roles.splice(0..0, installed.roles);
        collections.splice(0..0, installed.collections);
        let mut directory = workdir.path.clone();
        if let Some(pin) = &self.inputs.git {
            let mut files = layout::credentials_beside(self.inputs, playbooks);
            files.extend(layout.in_checkout.clone());
            workdir.copy_in(installer.checkout(pin).await?, workdir::CHECKOUT.into(), files).await?;
            directory.push(workdir::CHECKOUT);
            roles.insert(0, directory.join("roles"));
            collections.insert(0, directory.join("collections"));
        }
        self.copy_collections_of(playbooks, &collections).await?;
        collections.insert(0, workdir.path.join(workdir::COLLECTIONS));
        Ok(Places { directory, roles, collections, locks: installed.locks })
    }

    /// A collection's playbook runs from a private copy, as a repository's does, with the credentials beside it.
    async fn copy_collections_of(self, playbooks: &[PathBuf], search_path: &[PathBuf]) -> Result<(), String> {
        for (collection, playbooks) in layout::by_collection(playbooks) {
            if let Some(source) = search_path.iter().map(|folder| folder.join(&collection)).find(|path| path.is_dir()) {
                let credentials = layout::credentials_beside(self.inputs, &playbooks);
                self.workdir().copy_in(source, Path::new(workdir::COLLECTIONS).join(collection), credentials).await?;
            }
        }
        Ok(())
    }

    pub fn workdir(self) -> Workdir {
        Workdir::of(&self.shared.options, self.spec.object.uid())
    }

    async fn installer(self, journal: &Journal) -> Result<Installer<'a>, Error> {
        let folder = self.workdir().path;
        let launcher = Launcher {
            program: self.shared.runtime.program().await?.clone(),
            directory: folder.clone(),
            environment: self.environment(),
            paths: BTreeMap::from([
                ("ANSIBLE_INVENTORY", folder.join(workdir::INVENTORY)),
                ("ANSIBLE_LOCAL_TEMP", folder.join(workdir::SCRATCH)),
                ("GIT_CRED_DIR", folder),
            ]),
        };
        let (cache, inputs) = (&self.shared.content, self.inputs);
        let secrets = inputs.secrets(self.spec, journal.references());
        Ok(Installer { cache, inputs, launcher, secrets, deadline: journal.deadline() })
    }

    /// What is laid over the provider's own environment. Objects with the same share a warm process.
    fn environment(self) -> BTreeMap<String, String> {
        let mut vars = self.inputs.environment();
        let current = |vars: &BTreeMap<String, String>, key: &str| vars.get(key).cloned().or(std::env::var(key).ok());
        for (key, default) in [
            // Otherwise a broken inventory is only a warning, and the play runs on fewer hosts.
            ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "True"),
            ("GIT_TERMINAL_PROMPT", "0"),
        ] {
            vars.insert(key.into(), current(&vars, key).unwrap_or(default.into()));
        }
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
