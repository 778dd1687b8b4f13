//! Roles and collections, installed with `ansible-galaxy`.

use std::path::{Path, PathBuf};

use finale_apis::ansible::Role;
use serde_json::{Value, json};

use super::{InstallError, Installer, Scratch};
use crate::ansible::inputs::{Lock, Locks};
use crate::ansible::workdir;
use crate::ansible::yaml::parse_document;
use crate::error::Error;

/// Within the folder of an install. `galaxy.py` writes it.
const LOCK_FILE: &str = ".lock.json";

#[derive(Default)]
pub(in crate::ansible) struct Installed {
    pub roles: Vec<PathBuf>,
    pub collections: Vec<PathBuf>,
    pub locks: Locks,
}

#[derive(Debug, Default, PartialEq)]
struct Requirements {
    roles: Vec<Value>,
    collections: Vec<Value>,
}

impl Installer<'_> {
    /// Installs the ProviderConfig's requirements, and those of `roles` that are not to be found on `roles_paths`.
    ///
    /// A deletion gets what was applied. Requirements that have changed since can add to that, or name another
    /// source for it.
    pub async fn requirements(&self, roles: &[Role], roles_paths: &[PathBuf]) -> Result<Installed, InstallError> {
        let text = self.inputs.requirements();
        let installed = self.install_all(text, roles, roles_paths).await;
        let Some(live) = self.inputs.live().map(|live| live.requirements()).filter(|live| *live != text) else {
            return installed;
        };
        match (installed, self.install_all(live, roles, roles_paths).await) {
            (Ok(mut installed), Ok(more)) => {
                installed.roles.extend(more.roles);
                installed.collections.extend(more.collections);
                Ok(installed)
            }
            (Ok(installed), Err(problem)) | (Err(problem), Ok(installed)) => {
                tracing::info!("going on without one version of the requirements: {problem}");
                Ok(installed)
            }
            (Err(problem), Err(_)) => Err(problem),
        }
    }

    async fn install_all(
        &self,
        text: &str,
        roles: &[Role],
        roles_paths: &[PathBuf],
    ) -> Result<Installed, InstallError> {
        let mut wanted = parse(text).map_err(InstallError::Requirements)?;
        wanted.add_roles(roles, |name| roles_paths.iter().any(|folder| folder.join(name).is_dir()));
        let (applied, mut installed) = (self.inputs.locks.clone().unwrap_or_default(), Installed::default());
        if !wanted.collections.is_empty() {
            let folder = self.install("collection", wanted.collections, &applied.collections).await?;
            (installed.locks.collections, installed.collections) = (read_lock(&folder)?, vec![folder]);
        }
        if !wanted.roles.is_empty() {
            let folder = self.install("role", wanted.roles, &applied.roles).await?;
            (installed.locks.roles, installed.roles) = (read_lock(&folder)?, vec![folder]);
        }
        Ok(installed)
    }

    async fn install(&self, kind: &str, list: Vec<Value>, applied: &Lock) -> Result<PathBuf, InstallError> {
        let requirements = json!({ format!("{kind}s"): list });
        let key = |lock: &Lock| self.key(&(&requirements, lock));
        // As a rule, what an apply installed is still there.
        if let Some(folder) = self.cache.existing(&key(&Lock::new())).await
            && read_lock(&folder)? == *applied
        {
            return Ok(folder);
        }
        let install = async |scratch: Scratch| {
            let (file, folder) = (scratch.work.join("requirements.yml"), &scratch.content);
            tokio::fs::write(&file, requirements.to_string()).await.map_err(workdir::unwritable(&scratch.work))?;
            let lock_file = folder.join(LOCK_FILE);
            let job = json!({
                "kind": kind, "requirements": file, "folder": folder, "lock_file": lock_file, "applied": applied,
            });
            tracing::info!("installing {kind}s with ansible-galaxy");
            let fields = match applied.is_empty() {
                true => "spec.forProvider.roles, and the ProviderConfig's requirements and credentials",
                false => {
                    "that the source has what was applied, or name one that does in the ProviderConfig's requirements. \
                     To tear down with other roles, edit spec.forProvider.roles now"
                }
            };
            let action = format!("install {kind}s with ansible-galaxy");
            self.run(&action, fields, &json!({ "install": job }), Some(&scratch)).await.map(drop)
        };
        self.cache.folder(&key(applied), install).await
    }
}

fn read_lock(folder: &Path) -> Result<Lock, InstallError> {
    let path = folder.join(LOCK_FILE);
    let json = workdir::open(folder).and_then(|folder| workdir::read(&folder, LOCK_FILE));
    let lock = json.and_then(|json| Ok(serde_json::from_str(&json)?));
    lock.map_err(|error| InstallError::Unreadable(path, error))
}

fn parse(text: &str) -> Result<Requirements, Error> {
    let mut fields = match parse_document(text, false)? {
        Value::Null => return Ok(Requirements::default()),
        Value::Array(roles) => return Ok(Requirements { roles, collections: Vec::new() }),
        Value::Object(fields) => fields,
        _ => return Err("is not a mapping; give it the lists `roles` and `collections`".into()),
    };
    let mut list = |name| match fields.remove(name) {
        None | Some(Value::Null) => Ok(Vec::new()),
        Some(Value::Array(items)) => Ok(items),
        Some(_) => Err(format!("has `{name}` that is not a list; start each entry with `-`")),
    };
    let requirements = Requirements { roles: list("roles")?, collections: list("collections")? };
    match fields.keys().next() {
        Some(key) => Err(format!("has the key {key:?}; only `roles` and `collections` are known").into()),
        None => Ok(requirements),
    }
}

impl Requirements {
    fn add_roles(&mut self, roles: &[Role], is_on_disk: impl Fn(&str) -> bool) {
        for role in roles {
            let name = role.name();
            let is_it =
                |listed: &Value| [listed, &listed["name"], &listed["src"]].into_iter().any(|field| field == name);
            match role {
                Role::Source(source) => {
                    self.roles.retain(|listed| !is_it(listed));
                    self.roles.push(json!(source));
                }
                // Only `namespace.role` is a name on Galaxy. One with more dots is in a collection.
                _ if name.matches('.').count() == 1 && !self.roles.iter().any(is_it) && !is_on_disk(name) => {
                    self.roles.push(json!({ "name": name }));
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_role_comes_from_galaxy_only_if_nothing_else_provides_it() {
        let mut wanted = parse("roles:\n  - {name: acme.pinned, version: 1.2.3}\n  - {name: own, src: old}\n").unwrap();
        let roles = json!(["acme.web", "acme.pinned", "acme.tools.db", "acme.mounted", {"name": "own", "src": "new"}]);
        wanted.add_roles(&serde_json::from_value::<Vec<Role>>(roles).unwrap(), |name| name == "acme.mounted");
        let expected =
            json!([{"name": "acme.pinned", "version": "1.2.3"}, {"name": "acme.web"}, {"name": "own", "src": "new"}]);
        assert_eq!(json!(wanted.roles), expected);
    }

    #[test]
    fn malformed_requirements_are_named() {
        for (text, cause) in
            [("acme.web", "not a mapping"), ("roles: acme.web", "not a list"), ("role: []", "\"role\"")]
        {
            assert!(parse(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
