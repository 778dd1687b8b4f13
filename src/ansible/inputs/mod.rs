//! The inputs of a run that are not in its spec: the ProviderConfig, credentials, inventories and var files.

mod applied;
mod inventory;
mod reader;

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Not;

use base64::prelude::{BASE64_STANDARD, Engine};
use finale_apis::ansible::{Confinement, Git, Parameters, Runner};
use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::applied::Fields;
pub(super) use self::applied::{Repairs, Sources};
pub(super) use self::inventory::Joined;
pub(super) use self::reader::Reader;
use super::confinement::Reach;
use super::credentials::Credential;
use super::mask::Secrets;
use super::spec::{ConfigName, Selector, Spec, digest_with};
use super::workdir::last_part;
use super::yaml;
use crate::managed::ReferenceValue;
use crate::text;

/// Compressed. The rest of a record's megabyte is kept for the history and the outputs.
const SIZE_LIMIT: usize = 512 * 1024;

/// The record stores this, so its fields are a format.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Inputs {
    config: Option<Config>,
    /// The content of every credential and inventory, by where it came from.
    sources: BTreeMap<String, ByteString>,
    /// Each `filename`, or only its last part, with its key in `sources`.
    credentials: Vec<(String, String)>,
    /// The same for the environment variables that come from Secrets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    secret_vars: Vec<(String, String)>,
    /// The same for the passphrases of credentials.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passphrases: Vec<(String, String)>,
    /// Keys in `sources`.
    inventories: Vec<String>,
    /// A digest of the field that `var_files` came from.
    var_files_field: String,
    pub var_files: Vec<VarFile>,
    pub git: Option<Pin>,
    /// Whether the repository's submodules, LFS files, requirements and inventory count. An earlier release had none.
    #[serde(skip_serializing_if = "Not::not")]
    pub has_whole_repository: bool,
    fields: Option<Fields>,
    /// The credentials that have changed since the apply, each with a digest of what it was then.
    rotated: BTreeMap<String, String>,
    /// What an apply has installed.
    pub locks: Option<Locks>,
    /// What inventory scripts and plugins listed in an apply, and whether that was too large to keep.
    pub listing: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    has_lost_listing: bool,
    /// Unset for work that an earlier release or provider-ansible applied: unconfined, and with the provider's HOME.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// In a deletion, the config and the inventories as they are now.
    #[serde(skip)]
    live: Option<Box<Inputs>>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "credentials, inventories and var files take {} KiB compressed, and the record that a teardown relies on has {} KiB \
     for them; move large data into git or a role", .0 / 1024, SIZE_LIMIT / 1024
)]
pub(super) struct TooLarge(usize);

/// The commits, versions and digests that an install chose. Only `galaxy.py` reads the keys, but for one.
pub(super) type Lock = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Locks {
    pub roles: Lock,
    pub collections: Lock,
    /// The same for the repository's own requirements.
    #[serde(default, rename = "repositoryRoles", skip_serializing_if = "Lock::is_empty")]
    pub repository_roles: Lock,
    #[serde(default, rename = "repositoryCollections", skip_serializing_if = "Lock::is_empty")]
    pub repository_collections: Lock,
}

impl Locks {
    pub const NONE: Self = Self {
        roles: Lock::new(),
        collections: Lock::new(),
        repository_roles: Lock::new(),
        repository_collections: Lock::new(),
    };
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
struct Config {
    name: ConfigName,
    settings: finale_apis::ansible::Settings<Selector>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    confinement: Option<Confinement>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct VarFile {
    pub is_secret: bool,
    /// Left for Ansible to read, so that `n` and `1e3` mean what they do in any other var file.
    text: String,
    /// Whether the file lacks the last line break of `text`. A block scalar would gain it.
    #[serde(default, skip_serializing_if = "Not::not")]
    ends_open: bool,
}

impl VarFile {
    fn new(is_secret: bool, text: &str) -> Self {
        match yaml::first_line(text).is_none() {
            true => Self { is_secret, text: "{}".into(), ends_open: false },
            false => Self { is_secret, text: yaml::tidy(text), ends_open: !text.ends_with('\n') },
        }
    }

    pub fn content(&self) -> &str {
        self.text.strip_suffix('\n').filter(|_| self.ends_open).unwrap_or(&self.text)
    }
}

/// The commit that a repository's ref stood for.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct Pin {
    pub field: Git,
    /// The reconcile request that was current then.
    pub request: Option<String>,
    pub commit: String,
}

impl Inputs {
    pub fn credentials(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.credentials.iter().map(|(filename, source)| (last_part(filename), self.source(source)))
    }

    /// The credentials as files. A key may still be locked.
    pub fn credential_files(&self) -> Vec<Credential> {
        self.credentials.iter().map(|(filename, source)| Credential::new(filename, self.source(source))).collect()
    }

    pub fn passphrase(&self, credential: &Credential) -> Option<String> {
        let (_, source) = self.passphrases.iter().rfind(|(filename, _)| *filename == credential.filename)?;
        Some(self.text(source).trim_end_matches(['\r', '\n']).into())
    }

    pub fn requirements(&self) -> &str {
        self.config.as_ref().and_then(|config| config.settings.requirements.as_deref()).unwrap_or_default()
    }

    pub fn environment(&self) -> BTreeMap<String, String> {
        let vars = self.config.iter().flat_map(|config| &config.settings.vars);
        let secret = self.secret_vars.iter().map(|(name, key)| (name.clone(), self.text(key)));
        vars.map(|var| (var.key.clone(), var.value.clone())).chain(secret).collect()
    }

    pub fn is_secret_variable(&self, name: &str) -> bool {
        self.secret_vars.iter().any(|(other, _)| other == name)
    }

    /// Whether the configuration is one that the object's own namespace has written.
    pub fn has_tenants_config(&self) -> bool {
        self.config.as_ref().is_some_and(|config| config.name.is_namespaced())
    }

    pub fn is_confined(&self, spec: &Spec) -> bool {
        let chosen = self.config.as_ref().and_then(|config| config.confinement);
        chosen.map_or(spec.object.namespace().is_some(), |chosen| chosen != Confinement::Provider)
    }

    /// Set if runs take place in Jobs.
    pub fn runner(&self) -> Option<&Runner> {
        self.config.as_ref()?.settings.runner.as_ref()
    }

    /// Whether runs may lack what the provider has on its disk.
    pub fn has_another_image(&self) -> bool {
        self.runner().is_some_and(|runner| runner.image.is_some())
    }

    /// If a part of the inventory is secret: the part that is written in the spec.
    pub fn public_inventory(&self, spec: &Spec) -> Option<String> {
        let both = || [self].into_iter().chain(self.live());
        let inline = both().filter_map(|inputs| inputs.fields(spec).inventory_inline);
        both().any(|inputs| !inputs.inventories.is_empty()).then(|| inline.collect::<Vec<_>>().join("\n"))
    }

    /// The files that `inventories` and `inventoryInline` make. There is one even without those.
    pub fn inventory_files(&self, spec: &Spec) -> Vec<Joined> {
        let parts =
            self.inventories.iter().enumerate().map(|(at, source)| (format!("inventories[{at}]"), self.text(source)));
        let Fields { inventory_inline, executable_inventory, .. } = self.fields(spec);
        inventory::join(
            parts.chain(inventory_inline.map(|text| ("inventoryInline".into(), text))),
            executable_inventory,
        )
    }

    pub fn inventory_texts(&self, spec: &Spec) -> Vec<String> {
        self.inventory_files(spec).into_iter().map(|file| file.text).collect()
    }

    pub fn inventory_paths(&self, spec: &Spec) -> Vec<String> {
        self.fields(spec).inventory_paths
    }

    pub fn has_inventory_script(&self, spec: &Spec) -> bool {
        self.fields(spec).executable_inventory
    }

    pub fn external_name(&self, spec: &Spec) -> String {
        self.fields(spec).external_name
    }

    pub fn at(self, git: Option<Pin>) -> Self {
        Self { git, ..self }
    }

    pub fn live(&self) -> Option<&Self> {
        self.live.as_deref()
    }

    fn fields(&self, spec: &Spec) -> Fields {
        self.fields.clone().unwrap_or_else(|| Fields::of(spec))
    }

    /// The commit, unless `git` was edited since it was resolved.
    pub fn commit(&self, spec: &Spec) -> Option<&str> {
        self.git.as_ref().filter(|pin| Some(&pin.field) == spec.parameters.git.as_ref()).map(|pin| pin.commit.as_str())
    }

    /// A digest of all that calls for an apply when it changes. Credentials and the ProviderConfig do not.
    pub fn apply_digest(&self, spec: &Spec, references: &[ReferenceValue]) -> String {
        let Parameters { vars, executable_inventory, .. } = &spec.parameters;
        let references: Vec<_> = references.iter().map(|reference| (&reference.name, &reference.value)).collect();
        let var_files: Vec<_> =
            self.var_files.iter().map(|file| VarFile { ends_open: false, ..file.clone() }).collect();
        let variables = (vars, var_files, references, spec.object.external_name());
        let content = spec.content_digest(self.commit(spec));
        let digest = text::digest(&(content, variables, self.inventory_texts(spec), executable_inventory));
        digest_with(digest, &(spec.selection(), spec.parameters.inventory_paths.clone()))
    }

    /// A digest of the ProviderConfig, without what its credentials hold.
    pub fn config_digest(&self) -> String {
        text::digest(&self.config)
    }

    /// The same with that.
    pub fn settings_digest(&self) -> String {
        text::digest(&(&self.config, &self.sources))
    }

    /// Keeps what scripts and plugins have listed, if there is room for it.
    pub fn keep_listing(&mut self, listing: Option<String>) {
        self.listing = listing;
        if self.listing.is_some() && self.check_size().is_err() {
            (self.listing, self.has_lost_listing) = (None, true);
        }
    }

    pub fn check_size(&self) -> Result<(), TooLarge> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        let compressed =
            encoder.write_all(serde_json::json!(self).to_string().as_bytes()).and_then(|()| encoder.finish());
        let size = compressed.map_or(usize::MAX, |bytes| bytes.len());
        if size > SIZE_LIMIT { Err(TooLarge(size)) } else { Ok(()) }
    }

    pub fn secrets(&self, spec: &Spec, references: &[ReferenceValue]) -> Secrets {
        let mut secrets = self.live().map(|live| live.secrets(spec, &[])).unwrap_or_default();
        self.add_secrets(&mut secrets, spec, references);
        secrets
    }

    pub fn add_secrets(&self, secrets: &mut Secrets, spec: &Spec, references: &[ReferenceValue]) {
        self.credentials().for_each(|(_, content)| secrets.add_file(&String::from_utf8_lossy(content)));
        self.secret_vars.iter().for_each(|(_, source)| secrets.add_file(&self.text(source)));
        self.passphrases.iter().for_each(|(_, source)| secrets.add_text(&self.text(source)));
        // Ansible tells of the values that it reads. These are as they are written, and for a file that it cannot read.
        self.inventories.iter().for_each(|source| secrets.add_settings(&self.text(source)));
        self.var_files.iter().filter(|file| file.is_secret).for_each(|file| secrets.add_settings(&file.text));
        for ReferenceValue { value, .. } in references.iter().filter(|reference| reference.is_secret) {
            secrets.add_value(value);
            let encoded = value.as_object().into_iter().flat_map(Map::values).chain([value]).filter_map(Value::as_str);
            for decoded in encoded.filter_map(|text| BASE64_STANDARD.decode(text).ok()) {
                secrets.add_file(&String::from_utf8_lossy(&decoded));
            }
        }
        secrets.add_url_passwords(self.requirements());
        secrets.add_url_passwords(&serde_json::json!([spec.parameters.git, spec.parameters.roles]).to_string());
    }

    fn text(&self, key: &str) -> String {
        String::from_utf8_lossy(self.source(key)).into_owned()
    }

    fn source(&self, key: &str) -> &[u8] {
        self.sources.get(key).map_or(&[], |bytes| &bytes.0)
    }
}
