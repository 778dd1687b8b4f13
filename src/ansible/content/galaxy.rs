//! Roles and collections, installed with `ansible-galaxy`.

use std::ffi::OsStr;
use std::path::PathBuf;

use finale_apis::ansible::Role;
use serde_json::{Value, json};

use super::Installer;
use crate::ansible::inputs::parse_document;

pub(in crate::ansible) struct Installed {
    pub roles: Option<PathBuf>,
    pub collections: Option<PathBuf>,
}

#[derive(Debug, Default, PartialEq)]
struct Requirements {
    roles: Vec<Value>,
    collections: Vec<Value>,
}

impl Installer<'_> {
    /// Installs the ProviderConfig's requirements, and those of `roles` that are not to be found on `roles_paths`.
    pub async fn requirements(&self, roles: &[Role], roles_paths: &[PathBuf]) -> Result<Installed, String> {
        let mut wanted =
            parse(self.inputs.requirements()).map_err(|p| format!("requirements of the ProviderConfig {p}"))?;
        wanted.add_roles(roles, |name| roles_paths.iter().any(|folder| folder.join(name).is_dir()));
        Ok(Installed {
            collections: self.install("collection", wanted.collections).await?,
            roles: self.install("role", wanted.roles).await?,
        })
    }

    async fn install(&self, kind: &str, list: Vec<Value>) -> Result<Option<PathBuf>, String> {
        if list.is_empty() {
            return Ok(None);
        }
        let requirements = json!({ format!("{kind}s"): list });
        let install = async |scratch: PathBuf| {
            let (file, target) = (scratch.join("requirements.yml"), scratch.join("content"));
            tokio::fs::write(&file, requirements.to_string())
                .await
                .map_err(|e| format!("cannot write {}: {e}", file.display()))?;
            let verb = ["ansible-galaxy", kind, "install", "-r"].map(OsStr::new);
            let command = [&verb[..], &[file.as_ref(), "-p".as_ref(), target.as_ref()]].concat();
            tracing::info!("installing {kind}s with ansible-galaxy");
            let fields = "spec.forProvider.roles, and the ProviderConfig's requirements and credentials";
            self.run(&format!("install {kind}s with ansible-galaxy"), fields, &command).await.map(drop)
        };
        self.cache.folder(&self.key(&requirements), install).await.map(Some)
    }
}

fn parse(text: &str) -> Result<Requirements, String> {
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
        Some(key) => Err(format!("has the key {key:?}; only `roles` and `collections` are known")),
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
            assert!(parse(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
