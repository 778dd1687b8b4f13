//! Roles and collections, installed with `ansible-galaxy`. It alone reads the requirements.

use std::ops::Not;
use std::path::{Path, PathBuf};

use finale_apis::ansible::Role;
use serde::Serialize;
use serde_json::json;

use super::{Checkout, InstallError, Installer, Scratch};
use crate::ansible::inputs::{Lock, Locks};
use crate::ansible::{workdir, yaml};
use crate::text;

/// Within the folder of an install. `galaxy.py` writes it.
const LOCK_FILE: &str = ".lock.json";
/// Our key in a lock: a digest of the requirements that it answers.
const ANSWERS: &str = "requirements";
/// Where a repository has its requirements, with `.yml` or `.yaml`.
const IN_A_REPOSITORY: [&str; 3] = ["roles/requirements", "collections/requirements", "requirements"];

/// Folders to search, in order.
#[derive(Clone, Default, Serialize)]
pub(in crate::ansible) struct Paths {
    pub roles: Vec<PathBuf>,
    pub collections: Vec<PathBuf>,
}

#[derive(Default)]
pub(in crate::ansible) struct Installed {
    pub paths: Paths,
    pub locks: Locks,
}

/// Which versions an install is to give.
#[derive(Clone, Copy)]
pub(in crate::ansible) enum Versions<'a> {
    /// Those that were applied, or it fails.
    Applied(&'a Locks),
    /// These if they are still installed for the same requirements, or else the latest that any object was given.
    Kept(&'a Locks),
    /// What the sources have now.
    Fresh,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Role,
    Collection,
}

/// The twin of `Wanted` in `requirements.py`.
#[derive(Serialize)]
struct Wanted<'a> {
    kind: Kind,
    /// The ProviderConfig's requirements, and the roles of the spec.
    text: Option<&'a str>,
    roles: &'a [&'a Role],
    /// Or else a repository's, from the working directory, with what the provider has already.
    files: &'a [String],
    present: Option<&'a Paths>,
    /// How many folders the working directory is below the repository's top.
    depth: usize,
    #[serde(skip_serializing_if = "Not::not")]
    is_for_another_image: bool,
}

impl Paths {
    /// Puts these before the others.
    pub fn before(mut self, others: Self) -> Self {
        self.roles.extend(others.roles);
        self.collections.extend(others.collections);
        self
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.roles.iter().chain(&self.collections)
    }
}

impl Installer<'_> {
    /// Installs the ProviderConfig's requirements, and those of `roles` that are not to be found on `roles_paths`.
    ///
    /// A deletion gets what was applied. Requirements that have changed since can add to that, or name another
    /// source for it.
    pub async fn requirements(
        &self,
        roles: &[Role],
        roles_paths: &[PathBuf],
        versions: Versions<'_>,
    ) -> Result<Installed, InstallError> {
        let roles = &to_install(roles, |name| roles_paths.iter().any(|folder| folder.join(name).is_dir()));
        let installed = self.of_config(self.inputs.requirements(), roles, versions).await;
        let Some(live) = self.changed_requirements() else { return installed };
        match (installed, self.of_config(live, roles, versions).await) {
            (Ok(installed), Ok(more)) => Ok(Installed { paths: installed.paths.before(more.paths), ..installed }),
            (Ok(installed), Err(problem)) | (Err(problem), Ok(installed)) => {
                tracing::info!("going on without one version of the requirements: {problem}");
                Ok(installed)
            }
            (Err(problem), Err(_)) => Err(problem),
        }
    }

    /// In a deletion, the ProviderConfig's as they are now, if they are not as they were applied.
    fn changed_requirements(&self) -> Option<&str> {
        self.inputs.live().map(|live| live.requirements()).filter(|live| *live != self.inputs.requirements())
    }

    async fn of_config(&self, text: &str, roles: &[&Role], versions: Versions<'_>) -> Result<Installed, InstallError> {
        let (text, mut installed) = (yaml::tidy(text), Installed::default());
        let is_for_another_image = self.inputs.has_another_image();
        let wanted = |kind, roles| Wanted {
            kind,
            text: Some(&text),
            roles,
            files: &[],
            present: None,
            depth: 0,
            is_for_another_image,
        };
        if may_list(Kind::Collection, &text) {
            let (folder, lock) =
                self.install(&wanted(Kind::Collection, &[]), "", versions, |it| &it.collections).await?;
            (installed.paths.collections, installed.locks.collections) = (vec![folder], lock);
        }
        if may_list(Kind::Role, &text) || !roles.is_empty() {
            let (folder, lock) = self.install(&wanted(Kind::Role, roles), "", versions, |it| &it.roles).await?;
            (installed.paths.roles, installed.locks.roles) = (vec![folder], lock);
        }
        Ok(installed)
    }

    /// Adds the requirements of the repository that is the working directory. What is `present` may meet some.
    pub async fn add_requirements_of(
        &self,
        checkout: &Checkout,
        directory: &Path,
        present: &Paths,
        versions: Versions<'_>,
        locks: &mut Locks,
    ) -> Result<Paths, InstallError> {
        // They may name other files of the commit.
        let origin = checkout.folder.join(directory).to_string_lossy().into_owned();
        let depth = directory.iter().filter(|name| *name != ".").count();
        let mut paths = Paths::default();
        for kind in [Kind::Collection, Kind::Role] {
            let names =
                IN_A_REPOSITORY.iter().flat_map(|name| ["yml", "yaml"].map(|ending| format!("{name}.{ending}")));
            let lists_some = |name: &String| {
                workdir::read(&checkout.files, directory.join(name)).is_ok_and(|text| may_list(kind, &text))
            };
            let files = &names.filter(lists_some).collect::<Vec<_>>();
            if files.is_empty() {
                continue;
            }
            let (present, is_for_another_image) = (Some(present), self.inputs.has_another_image());
            let wanted = Wanted { kind, text: None, roles: &[], files, present, depth, is_for_another_image };
            let (folders, lock, of): (_, _, fn(&Locks) -> &Lock) = match kind {
                Kind::Role => (&mut paths.roles, &mut locks.repository_roles, |it| &it.repository_roles),
                Kind::Collection => {
                    (&mut paths.collections, &mut locks.repository_collections, |it| &it.repository_collections)
                }
            };
            match self.install(&wanted, &origin, versions, of).await {
                Ok((folder, chosen)) => (*folders, *lock) = (vec![folder], chosen),
                Err(problem) if self.changed_requirements().is_some() => {
                    tracing::info!("going on with the ProviderConfig's requirements alone: {problem}");
                }
                Err(problem) => return Err(problem),
            }
        }
        Ok(paths)
    }

    /// Each result is kept under its lock, so equal ones share a folder, and a fresh one takes none away.
    async fn install(
        &self,
        wanted: &Wanted<'_>,
        origin: &str,
        versions: Versions<'_>,
        of: fn(&Locks) -> &Lock,
    ) -> Result<(PathBuf, Lock), InstallError> {
        let (asked, key) =
            (text::digest(&(wanted, origin)), |lock: &Lock| text::digest(&(wanted.kind, lock, self.tenant)));
        let mut known = match versions {
            Versions::Applied(locks) | Versions::Kept(locks) => of(locks).clone(),
            Versions::Fresh => Lock::new(),
        };
        let kept =
            known.remove(ANSWERS).filter(|answers| *answers == asked).and_then(|_| self.cache.existing(&key(&known)));
        let applied = if matches!(versions, Versions::Applied(_)) { known } else { Lock::new() };
        let install = async |scratch: Scratch| {
            let (folder, lock_file) = (&scratch.content, scratch.content.join(LOCK_FILE));
            let job =
                json!({"install": {"wanted": wanted, "folder": folder, "lock_file": lock_file, "applied": applied}});
            let kinds = if wanted.kind == Kind::Role { "roles" } else { "collections" };
            let action = format!("install {kinds} with ansible-galaxy");
            tracing::info!("installing {kinds} with ansible-galaxy");
            self.run(&action, what_to_check(wanted, &applied), &job, Some(&scratch)).await?;
            read_lock(folder).map(|lock| key(&lock))
        };
        let must_be_fresh = matches!(versions, Versions::Fresh);
        let folder = match kept {
            Some(folder) => folder,
            None => self.cache.folder(&self.key(&(wanted, origin, &applied)), must_be_fresh, install).await?,
        };
        let mut lock = read_lock(&folder)?;
        lock.insert(ANSWERS.into(), asked);
        Ok((folder, lock))
    }
}

fn what_to_check(wanted: &Wanted<'_>, applied: &Lock) -> &'static str {
    match (applied.is_empty(), wanted.files) {
        (true, []) => "spec.forProvider.roles, and the ProviderConfig's requirements and credentials",
        (true, _) => "the repository's requirements, and the ProviderConfig's credentials",
        (false, _) => {
            "that the source has what was applied, or name one that does in the ProviderConfig's requirements. \
             To tear down with other roles, edit spec.forProvider.roles or git now"
        }
    }
}

fn read_lock(folder: &Path) -> Result<Lock, InstallError> {
    let path = folder.join(LOCK_FILE);
    let json = workdir::open(folder).and_then(|folder| workdir::read(&folder, LOCK_FILE));
    let lock = json.and_then(|json| Ok(serde_json::from_str(&json)?));
    lock.map_err(|error| InstallError::Unreadable(path, error))
}

/// Spares a start of Ansible that would surely find nothing. A plain list is one of roles.
fn may_list(kind: Kind, text: &str) -> bool {
    yaml::first_line(text).is_some_and(|first| match kind {
        Kind::Collection => text.contains("collections"),
        Kind::Role => {
            text.contains("roles") || !text.contains("collections") || first.trim_start().starts_with(['-', '['])
        }
    })
}

/// Only `namespace.role` is a name on Galaxy. One with more dots is in a collection.
fn to_install(roles: &[Role], is_on_disk: impl Fn(&str) -> bool) -> Vec<&Role> {
    let is_on_galaxy = |name: &str| name.matches('.').count() == 1 && !is_on_disk(name);
    roles.iter().filter(|role| matches!(role, Role::Source(_)) || is_on_galaxy(role.name())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_role_comes_from_galaxy_only_if_it_can_and_the_disk_lacks_it() {
        let roles = json!(["acme.web", "plain", "acme.tools.db", "acme.mounted", {"name": "own", "src": "new"}]);
        let roles = serde_json::from_value::<Vec<Role>>(roles).unwrap();
        let wanted = to_install(&roles, |name| name == "acme.mounted");
        assert_eq!(json!(wanted), json!(["acme.web", {"name": "own", "src": "new"}]));
    }
}
