//! Gets a run ready: its files, its environment and its content.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use finale_apis::ansible::RunKind;

use super::content::Installer;
use super::environment::Environment;
use super::executor::{Place, PreparedRun};
use super::footprint::{Holders, Look, Site};
use super::inputs::{Inputs, Locks, Pin};
use super::layout::{self, Layout};
use super::mask::Secrets;
use super::protocol::{self, Aim, Passwords, Request};
use super::purpose::Purpose;
use super::spec::Spec;
use super::state::State;
use super::workdir::{self, Unwritable, Workdir};
use super::{Shared, accept, confinement, sharing, verdict};
use crate::error::Error;
use crate::managed::{Journal, Neighbour};
use crate::text;

pub(super) struct Prepared {
    pub run: PreparedRun,
    /// Those of the inputs, to be masked in its events.
    pub secrets: Secrets,
    /// What was installed.
    pub locks: Locks,
}

/// Where a run finds its content.
struct SearchPaths {
    directory: PathBuf,
    roles: Vec<PathBuf>,
    collections: Vec<PathBuf>,
    locks: Locks,
}

#[derive(Clone, Copy)]
pub(super) struct Preparer<'a> {
    pub shared: &'a Shared,
    pub spec: &'a Spec,
    pub state: &'a State,
    pub inputs: &'a Inputs,
    /// The other objects, as a deletion has seen them.
    pub neighbours: &'a [Arc<Neighbour>],
}

impl<'a> Preparer<'a> {
    /// Resolves the ref of `git`, if there is one.
    pub async fn pin_commit(self, journal: &Journal) -> Result<Option<Pin>, Error> {
        let Some(git) = &self.spec.parameters.git else { return Ok(None) };
        self.workdir().lay_out(&self.spec.object, layout::credentials(self.inputs, Path::new(""))).await?;
        let commit = self.installer(journal).await?.resolve(git).await?;
        Ok(Some(Pin { field: git.clone(), request: self.spec.object.request().map(Into::into), commit }))
    }

    pub async fn prepare(self, purpose: Purpose, journal: &Journal) -> Result<Prepared, Error> {
        let (spec, workdir, kind) = (self.spec, self.workdir(), purpose.kind());
        spec.check_skipped_hosts()?;
        let look = match kind {
            RunKind::Look => Some(verdict::plan(spec, &self.state.history)),
            RunKind::Undo => Some(verdict::undo(spec, &self.state.history, !purpose.is_deletion()).steps()),
            _ => None,
        };
        let playbook = look.as_ref().map(Look::playbook);
        let mut layout =
            Layout::new(&workdir.path, spec, self.inputs, journal.references(), purpose, playbook.as_deref())?;
        workdir.lay_out(&spec.object, std::mem::take(&mut layout.files)).await?;
        let mut installer = self.installer(journal).await?;
        let paths = self.install(&mut installer, &layout).await?;

        let (history, is_deletion) = (&self.state.history, purpose.is_deletion());
        let keeps_listing = kind == RunKind::Apply && self.inputs.has_inventory_script(spec);
        let request = Request {
            version: protocol::VERSION,
            playbooks: layout.playbooks,
            main_playbooks: layout.main_playbooks,
            inventories: layout.inventories,
            live_inventories: layout.live_inventories,
            public_inventory: self.inputs.public_inventory(spec),
            listing: keeps_listing.then(|| workdir.path.join(workdir::LISTING)),
            var_files: layout.var_files,
            credentials: self.inputs.credentials().map(|(name, _)| name.into()).collect(),
            roles_paths: paths.roles,
            collections_paths: paths.collections,
            ansible_home: self.shared.options.home.as_ref().map(|home| home.join(".ansible")),
            check: matches!(kind, RunKind::AbsentCheck | RunKind::PresentCheck | RunKind::Look),
            plain_state: spec.parameters.state_variable.is_none(),
            probes: history.probes(),
            own_files: if is_deletion && kind == RunKind::PresentCheck { self.own_files() } else { BTreeMap::new() },
            records: matches!(kind, RunKind::Apply | RunKind::Teardown),
            is_in_doubt: history.is_unknown
                && (kind == RunKind::Apply || purpose == Purpose::Deletion(RunKind::PresentCheck)),
            look: look.as_ref().map(|look| serde_json::value::to_raw_value(&look.by_host())).transpose()?,
            claimed: (is_deletion && matches!(kind, RunKind::Teardown | RunKind::AbsentCheck))
                .then(|| sharing::claimed(spec, history, &Holders::new(self.neighbours, &spec.object.key))),
            applied_tasks: if is_deletion { history.footprint.applied_tasks() } else { Vec::new() },
            skip_hosts: if is_deletion || look.is_some() { spec.teardown.skip_hosts.clone() } else { Vec::new() },
            reached_hosts: history
                .hosts
                .keys()
                .map(String::as_str)
                .chain(history.footprint.sites.iter().map(Site::name))
                .map(Into::into)
                .collect(),
            aim: match look {
                Some(look) => Aim { machines: look.machines(), applied_hosts: None, ..self.aim(true) },
                None => self.aim(is_deletion),
            },
            passwords: Passwords {
                folder: workdir.path.clone(),
                files: self.state.passwords.clone(),
                seed: self.state.password_seed.clone(),
            },
        };
        let run = PreparedRun { request, place: Place { directory: paths.directory, ..installer.place } };
        Ok(Prepared { run, secrets: installer.secrets, locks: paths.locks })
    }

    fn aim(self, is_deletion: bool) -> Aim {
        let history = &self.state.history;
        Aim {
            machines: history.machines.expected(is_deletion),
            accepted: accept::hosts(&self.spec.object).into_iter().map(Into::into).collect(),
            is_deletion,
            applied_hosts: history.applied_hosts(),
            has_all_machines: history.machines.is_complete,
            salt: self.state.password_seed.as_ref().map(text::digest),
        }
    }

    /// The repository's own content is found first, then the requirements, then what was on the disk already.
    async fn install(self, installer: &mut Installer<'_>, layout: &Layout) -> Result<SearchPaths, Error> {
        let playbooks = if layout.main_playbooks.is_empty() { &layout.playbooks } else { &layout.main_playbooks };
        let (options, workdir) = (&self.shared.options, self.workdir());
        let mut roles = self.search_path("ANSIBLE_ROLE_PATH", &options.roles_path);
        let mut collections = self.search_path("ANSIBLE_COLLECTION_PATH", &options.collections_path);
        let installed = installer.requirements(&self.spec.parameters.roles, &roles).await?;
        if let Some(rules) = &mut installer.place.rules {
            rules.let_read(installed.roles.iter().chain(&installed.collections));
        }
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
        self.copy_collections_of(playbooks, &collections, &installer.place).await?;
        collections.insert(0, workdir.path.join(workdir::COLLECTIONS));
        Ok(SearchPaths { directory, roles, collections, locks: installed.locks })
    }

    /// A collection's playbook runs from a private copy, as a repository's does, with the credentials beside it.
    async fn copy_collections_of(
        self,
        playbooks: &[PathBuf],
        search_path: &[PathBuf],
        place: &Place,
    ) -> Result<(), Unwritable> {
        for (collection, playbooks) in layout::by_collection(playbooks) {
            if let Some(source) = search_path.iter().find_map(|folder| place.open(&folder.join(&collection))) {
                let credentials = layout::credentials_beside(self.inputs, &playbooks);
                self.workdir().copy_in(source, Path::new(workdir::COLLECTIONS).join(collection), credentials).await?;
            }
        }
        Ok(())
    }

    fn workdir(self) -> Workdir {
        Workdir::of(&self.shared.options, self.spec.object.uid())
    }

    async fn installer(self, journal: &Journal) -> Result<Installer<'a>, Error> {
        let (folder, inputs, object) = (self.workdir().path, self.inputs, &self.spec.object);
        let (python, is_confined) = (self.shared.local.python_files().await?, inputs.is_confined(self.spec));
        let environment = Environment::new(&self.shared.environment, inputs, &folder, is_confined);
        let rules =
            is_confined.then(|| confinement::rules(&self.shared.options, python, &environment.trusted, &folder));
        Ok(Installer {
            cache: &self.shared.content,
            inputs,
            tenant: is_confined.then(|| object.namespace().unwrap_or(object.uid())),
            local: &self.shared.local,
            place: Place { payloads: folder.join(workdir::PAYLOADS), directory: folder, environment, rules },
            secrets: inputs.secrets(self.spec, journal.references()),
            deadline: journal.deadline(),
        })
    }

    /// The folders that provider-ansible's variable, its flag, and the provider's environment name, in that order.
    fn search_path(self, variable: &str, flag: &Option<String>) -> Vec<PathBuf> {
        let lists =
            [self.inputs.environment().remove(variable), flag.clone(), self.shared.environment.get(variable).cloned()];
        let folders = lists.iter().flatten().flat_map(|list| list.split(':')).filter(|folder| !folder.is_empty());
        folders.map(|folder| self.workdir().path.join(folder)).collect()
    }

    fn own_files(self) -> BTreeMap<String, Vec<String>> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (host, entry) in self.state.history.entries() {
            if let Some(file) = &entry.task.file {
                files.entry(format!("{} {host}", entry.task.id())).or_default().push(file.clone());
            }
        }
        files
    }
}
