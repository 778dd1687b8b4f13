//! Fills an object's folder, and has the rest of its content installed.

use std::path::{Path, PathBuf};

use finale_apis::ansible::RunKind;

use super::Preparer;
use crate::ansible::confinement;
use crate::ansible::content::{Checkout, InstallError, Installer, Paths, Versions};
use crate::ansible::credentials::{self, Credential};
use crate::ansible::environment::Environment;
use crate::ansible::executor::Place;
use crate::ansible::inputs::{Locks, Pin};
use crate::ansible::layout::{self, Layout};
use crate::ansible::mask::Secrets;
use crate::ansible::purpose::Purpose;
use crate::ansible::spec::{Content, may_be_of_a_collection};
use crate::ansible::workdir::{self, File, Unwritable};
use crate::error::Error;
use crate::managed::Journal;

pub(super) struct Placed {
    pub place: Place,
    /// Where a run finds its roles and collections.
    pub paths: Paths,
    /// The folders of the cache that it reads.
    pub cached: Vec<PathBuf>,
    pub locks: Locks,
    pub secrets: Secrets,
}

impl<'a> Preparer<'a> {
    /// Resolves the ref of `git`, if there is one.
    pub async fn pin_commit(self, journal: &Journal) -> Result<Option<Pin>, Error> {
        let Some(git) = &self.spec.parameters.git else { return Ok(None) };
        let commit = self.lay_out(Vec::new(), journal).await?.0.resolve(git).await?;
        Ok(Some(Pin { field: git.clone(), request: self.spec.object.request().map(Into::into), commit }))
    }

    /// Installs the roles and collections as their sources have them now.
    pub async fn install_afresh(self, journal: &Journal) -> Result<Locks, Error> {
        let kind = if self.spec.content(RunKind::Apply).is_ok() { RunKind::Apply } else { RunKind::Observe };
        let layout = self.layout(Purpose::Sync(kind), None, journal)?;
        let placed = self.place_content(&layout, Purpose::Sync(kind), Versions::Fresh, journal).await?;
        self.workdir().remove_copies().await;
        Ok(placed.locks)
    }

    pub(super) fn versions(self, purpose: Purpose) -> Versions<'a> {
        static NONE: Locks = Locks::NONE;
        match purpose {
            Purpose::Deletion(_) => Versions::Applied(self.inputs.locks.as_ref().unwrap_or(&NONE)),
            Purpose::Sync(_) | Purpose::Plan => {
                Versions::Kept(self.state.newer_locks.as_ref().or(self.state.inputs.locks.as_ref()).unwrap_or(&NONE))
            }
        }
    }

    pub(super) async fn place_content(
        self,
        layout: &Layout,
        purpose: Purpose,
        versions: Versions<'_>,
        journal: &Journal,
    ) -> Result<Placed, Error> {
        let (installer, credentials) = self.lay_out(layout.files.clone(), journal).await?;
        let placed = self.install(installer, &credentials, layout, purpose, versions).await;
        if placed.is_err() {
            self.workdir().remove_copies().await;
        }
        Ok(placed?)
    }

    /// Writes the files and the credentials.
    async fn lay_out(self, mut files: Vec<File>, journal: &Journal) -> Result<(Installer<'a>, Vec<Credential>), Error> {
        let (workdir, mut credentials) = (self.workdir(), self.inputs.credential_files());
        // A job needs the folder, and so do the rules of a confined one.
        workdir.create(&self.spec.object).await?;
        let mut installer = self.installer(&credentials, journal).await?;
        for credential in &mut credentials {
            if let Some(passphrase) = self.inputs.passphrase(credential) {
                let key = installer.unlock(credential, &passphrase).await?;
                installer.secrets.add_text(&key);
                credential.content = key.into();
            }
        }
        files.extend(credentials::in_workdir(&credentials));
        workdir.lay_out(files).await?;
        Ok((installer, credentials))
    }

    /// The repository's own content is found first, then the requirements, then what was on the disk already.
    async fn install(
        self,
        mut installer: Installer<'_>,
        credentials: &[Credential],
        layout: &Layout,
        purpose: Purpose,
        versions: Versions<'_>,
    ) -> Result<Placed, InstallError> {
        let (options, workdir, directory) = (&self.shared.options, self.workdir(), self.spec.directory());
        let on_disk = Paths {
            roles: self.search_path("ANSIBLE_ROLE_PATH", &options.roles_path),
            collections: self.search_path("ANSIBLE_COLLECTION_PATH", &options.collections_path),
        };
        let at_hand = if self.inputs.has_another_image() { Paths::default() } else { on_disk.clone() };
        let installed = installer.requirements(&self.spec.parameters.roles, &at_hand.roles, versions).await?;
        let (present, mut cached) = (installed.paths.clone().before(at_hand), Vec::new());
        installer.place.let_read(installed.paths.all());
        let (mut paths, mut locks) = (installed.paths.before(on_disk), installed.locks);
        if let Some(pin) = &self.inputs.git {
            let checkout = installer.checkout(pin, options.repository_limit).await?;
            self.check_paths(&checkout, purpose.kind())?;
            let mut files = credentials::beside(credentials, directory, layout.named_playbooks());
            files.extend(layout.in_checkout.clone());
            workdir.copy_in(&checkout.files, workdir::CHECKOUT.into(), files).await?;
            installer.place.directory.clone_from(&layout.directory);
            installer.place.let_read([&checkout.folder]);
            cached.push(checkout.folder.clone());
            let [roles, collections] = ["roles", "collections"].map(|name| vec![layout.directory.join(name)]);
            if self.inputs.has_whole_repository {
                let required =
                    installer.add_requirements_of(&checkout, directory, &present, versions, &mut locks).await?;
                installer.place.let_read(required.all());
                paths = required.before(paths);
            }
            paths = Paths { roles, collections }.before(paths);
        }
        self.copy_collections_of(layout, credentials, &paths.collections, &installer.place).await?;
        paths.collections.insert(0, workdir.path.join(workdir::COLLECTIONS));
        cached.extend(paths.all().filter(|folder| self.shared.content.holds(folder)).cloned());
        let mut place = installer.place;
        // A Job has an environment of its own, and its pod confines it.
        if self.inputs.runner().is_some() {
            (place.environment, place.rules) =
                (Environment::new(&<_>::default(), self.inputs, &workdir.path, false), None);
        }
        Ok(Placed { place, paths, cached, locks, secrets: installer.secrets })
    }

    /// An apply looks for the other playbooks too. Missed only in a deletion, they would need another commit.
    fn check_paths(self, checkout: &Checkout, kind: RunKind) -> Result<(), InstallError> {
        let (spec, directory) = (self.spec, self.spec.directory());
        checkout.check("git.directory", Path::new(""), directory)?;
        for path in self.inputs.inventory_paths(spec) {
            checkout.check("inventoryPaths", directory, path.as_ref())?;
        }
        let fields = [
            (RunKind::Apply, "playbook"),
            (RunKind::Teardown, "teardown.playbook"),
            (RunKind::Observe, "observe.playbook"),
        ];
        for (of, field) in fields.into_iter().filter(|(of, _)| kind == RunKind::Apply || kind == *of) {
            let content = if of == RunKind::Apply { Some(spec.content(of)?) } else { spec.own_content(of)? };
            let Some(Content::Playbooks(names)) = content else { continue };
            for name in names {
                match checkout.check(field, directory, name.as_ref()) {
                    Err(InstallError::NoSuchPath { .. }) if may_be_of_a_collection(name) => {}
                    checked => checked?,
                }
            }
        }
        Ok(())
    }

    /// A collection's playbook runs from a private copy, as a repository's does, with the credentials beside it.
    async fn copy_collections_of(
        self,
        layout: &Layout,
        credentials: &[Credential],
        search_path: &[PathBuf],
        place: &Place,
    ) -> Result<(), Unwritable> {
        for (collection, playbooks) in layout::by_collection(layout.named_playbooks()) {
            if let Some(source) = search_path.iter().find_map(|folder| place.open(&folder.join(&collection))) {
                let files = credentials::beside(credentials, Path::new(""), &playbooks);
                self.workdir().copy_in(&source, Path::new(workdir::COLLECTIONS).join(collection), files).await?;
            }
        }
        Ok(())
    }

    async fn installer(self, credentials: &[Credential], journal: &Journal) -> Result<Installer<'a>, Error> {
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
            ssh: credentials.iter().any(Credential::is_for_ssh).then(|| folder.join(workdir::GIT_SSH)),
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
}
