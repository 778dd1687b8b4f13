//! Reads inputs: all of them live for an apply, and for a teardown only what gives access.

use std::collections::BTreeMap;

use finale_apis::ansible::{self, Confinement, Credential, Settings, Source, SourceKind, VarFileKind};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::{Api, DynamicObject};
use serde::Deserialize;

use super::{Config, Fields, Inputs, Repairs, VarFile};
use crate::ansible::spec::{ConfigName, Selector, Spec};
use crate::ansible::{config_kind, workdir};
use crate::error::Error;
use crate::k8s::{api, check_name};
use crate::managed::Object;
use crate::managed::resource::{Noticed, Reads};
use crate::text;

/// As much as a Secret can hold.
const FILE_LIMIT: u64 = 1024 * 1024;

/// Content, or why there is none. An error is something else: it leaves open whether there is any.
type Found<T> = Result<T, String>;

pub(in crate::ansible) struct Reader<'a> {
    kube: &'a kube::Client,
    spec: &'a Spec,
    recorded: &'a Inputs,
    is_for_teardown: bool,
    inputs: Inputs,
    reads: Reads,
}

impl<'a> Reader<'a> {
    pub fn new(kube: &'a kube::Client, spec: &'a Spec, recorded: &'a Inputs) -> Self {
        Self { kube, spec, recorded, is_for_teardown: false, inputs: Inputs::default(), reads: Reads::default() }
    }

    /// `git` is left unset if its ref has to be resolved.
    pub async fn read(mut self) -> Result<(Inputs, Reads), Error> {
        let config = self.config(&self.spec.config).await??;
        for problem in self.credentials(config).await? {
            problem?;
        }
        self.inventories().await?;
        self.inputs.var_files_field = text::digest(&self.spec.parameters.var_files);
        self.inputs.var_files = self.var_files().await?;
        self.inputs.has_whole_repository = self.spec.parameters.git.is_some();
        self.inputs.git = self.recorded.git.clone().filter(|pin| {
            let is_requested = self.spec.object.request().is_some_and(|token| pin.request.as_deref() != Some(token));
            self.recorded.commit(self.spec).is_some() && !is_requested
        });
        Ok((self.inputs, self.reads))
    }

    /// What was applied, with the credentials that its ProviderConfig has now.
    pub async fn read_for_teardown(mut self, repairs: Repairs) -> Result<Inputs, Error> {
        self.is_for_teardown = true;
        let Some(applied) = &self.recorded.config else { return Ok(self.read().await?.0) };
        let config = self.config(&applied.name).await?.unwrap_or_else(|_| applied.clone());
        self.credentials(config).await?;
        let mut inputs = self.recorded.with_credentials_of(&self.inputs);
        // The config that was applied may be a tenant's, in which nobody can lift it.
        if self.spec.config != applied.name
            && let Ok(Ok(Config { confinement: lifted @ Some(Confinement::Provider), .. })) =
                self.config(&self.spec.config).await
            && let Some(config) = &mut inputs.config
        {
            config.confinement = lifted;
        }
        if let Err(problem) = self.inventories().await {
            tracing::info!("going on with only the inventory that was applied: {problem}");
            (self.inputs.inventories, self.inputs.fields) = (Vec::new(), inputs.fields.clone());
        }
        if repairs.var_files {
            inputs.var_files = self.var_files().await?;
        }
        if let Some(locks) = inputs.locks.as_mut().filter(|_| repairs.roles) {
            locks.roles.clear();
        }
        if let Some(locks) = inputs.locks.as_mut().filter(|_| repairs.git) {
            (locks.repository_roles, locks.repository_collections) = Default::default();
        }
        inputs.has_whole_repository |= repairs.git;
        self.inputs.has_whole_repository = inputs.has_whole_repository;
        inputs.git.take_if(|_| self.recorded.commit(self.spec).is_none());
        inputs.live = Some(Box::new(self.inputs));
        Ok(inputs)
    }

    async fn config(&mut self, name: &ConfigName) -> Result<Found<Config>, Error> {
        let kind = config_kind(name.kind.as_deref());
        check_name("ProviderConfig", &name.name)?;
        let configs: Api<DynamicObject> = kind.api(self.kube, self.spec.object.namespace());
        let live = match api::request(format!("read {name}"), configs.get(&name.name)).await {
            Err(error) if error.code() == Some(404) => {
                return Ok(Err(format!("{name} does not exist; create it, or correct spec.providerConfigRef")));
            }
            live => live?,
        };
        self.reads.note_config(&live.metadata);
        Ok(decode_config(name, &Object::new(&kind, live)).map_err(|error| format!("{name}: {error}")))
    }

    /// Takes in a config, and tells of each credential and secret variable whether it is there.
    async fn credentials(&mut self, config: Config) -> Result<Vec<Found<()>>, Error> {
        let home = self.spec.object.namespace().filter(|_| config.name.is_namespaced());
        let mut outcomes = Vec::new();
        for credential in &config.settings.credentials {
            let place = format!("credential {:?} of {}", credential.filename, config.name);
            outcomes.push(match workdir::credential_name(&credential.filename) {
                Ok(_) => {
                    let found = self.credential(credential, home).await.map_err(|e| format!("{place}: {e}"))?;
                    found.map_err(|e| format!("{place}: {e}"))
                }
                Err(problem) => Err(format!("{place} {problem}")),
            });
        }
        let last_of_each: BTreeMap<_, _> = config.settings.vars.iter().map(|var| (&var.key, &var.secret_ref)).collect();
        for (name, selector) in last_of_each.into_iter().filter_map(|(name, selector)| Some((name, selector.as_ref()?)))
        {
            let place = format!("variable {name} of {}", config.name);
            let (key, found) = self.secret_key(selector, home).await.map_err(|e| format!("{place}: {e}"))?;
            let is_text = |value: &Vec<u8>| std::str::from_utf8(value).is_ok() && !value.contains(&0);
            let unfit = format!("{key} is not UTF-8 text without NUL; make it a credential");
            let kept = self.keep(key, found.and_then(|value| Some(value).filter(is_text).ok_or(unfit)));
            outcomes.push(
                kept.map(|key| self.inputs.secret_vars.push((name.clone(), key))).map_err(|e| format!("{place}: {e}")),
            );
        }
        self.inputs.config = Some(config);
        Ok(outcomes)
    }

    async fn credential(&mut self, credential: &Credential<Selector>, home: Option<&str>) -> Result<Found<()>, Error> {
        let source = self.source(&credential.source, home).await?;
        let found = source.map(|key| self.inputs.credentials.push((credential.filename.clone(), key)));
        let Some(selector) = credential.passphrase_secret_ref.as_ref().filter(|_| found.is_ok()) else {
            return Ok(found);
        };
        let (key, passphrase) = self.secret_key(selector, home).await?;
        Ok(self.keep(key, passphrase).map(|key| self.inputs.passphrases.push((credential.filename.clone(), key))))
    }

    async fn inventories(&mut self) -> Result<(), Error> {
        self.inputs.fields = Some(Fields::of(self.spec));
        for (position, inventory) in self.spec.parameters.inventories.iter().enumerate() {
            let source = self.source(inventory, self.spec.object.namespace()).await.map_err(|e| e.to_string());
            let source = source.flatten().map_err(|problem| format!("inventories[{position}]: {problem}"))?;
            if std::str::from_utf8(self.inputs.source(&source)).is_err() {
                return Err(format!("inventories[{position}]: {source} is not UTF-8 text; save it as UTF-8").into());
            }
            self.inputs.inventories.push(source);
        }
        Ok(())
    }

    async fn var_files(&mut self) -> Result<Vec<VarFile>, Error> {
        let mut files = Vec::new();
        for (position, file) in self.spec.parameters.var_files.iter().enumerate() {
            let file = self.var_file(file, self.spec.object.namespace()).await;
            files.push(file.map_err(|error| format!("varFiles[{position}]: {error}"))?);
        }
        Ok(files)
    }

    /// Reads a source into `sources`, and returns its key there. `home` confines it to a namespace.
    async fn source(&mut self, source: &Source<Selector>, home: Option<&str>) -> Result<Found<String>, Error> {
        let lacks = |field: &str| Ok(Err(format!("source {:?} needs the field {field}", source.source)));
        let (key, found) = match source.source {
            SourceKind::Secret => match &source.secret_ref {
                Some(selector) => self.secret_key(selector, home).await?,
                None => return lacks("secretRef"),
            },
            SourceKind::Environment | SourceKind::Filesystem if home.is_some() => {
                let problem = format!("a namespaced object may not use the source {:?}; use a Secret", source.source);
                return Ok(Err(problem));
            }
            SourceKind::Environment => {
                let Some(variable) = &source.env else { return lacks("env") };
                self.reads.note_unversioned(Noticed::WhileRunning);
                environment_variable(&variable.name)
            }
            SourceKind::Filesystem => {
                let Some(place) = &source.fs else { return lacks("fs") };
                self.reads.note_unversioned(Noticed::Never);
                file(&place.path).await?
            }
            SourceKind::InjectedIdentity if !self.is_for_teardown => {
                let problem = "the source InjectedIdentity has no content to put in a file. A run that is not confined \
                               has the pod's identity anyway, so remove it; for a mounted token, use the source Filesystem";
                return Ok(Err(problem.into()));
            }
            _ => (String::new(), Ok(Vec::new())),
        };
        Ok(self.keep(key, found))
    }

    /// A teardown takes what is gone from the record.
    fn keep(&mut self, key: String, found: Found<Vec<u8>>) -> Found<String> {
        let recorded = self.recorded.sources.get(&key).filter(|_| self.is_for_teardown);
        let content = found.map(ByteString).or_else(|problem| recorded.cloned().ok_or(problem))?;
        self.inputs.sources.insert(key.clone(), content);
        Ok(key)
    }

    async fn var_file(&mut self, file: &ansible::VarFile<Selector>, home: Option<&str>) -> Result<VarFile, Error> {
        let is_secret = file.source == VarFileKind::SecretKey;
        let (place, found) = match (is_secret, &file.secret_key_ref, &file.config_map_key_ref) {
            (true, Some(selector), _) => self.secret_key(selector, home).await?,
            (false, _, Some(selector)) => self.config_map_key(selector, home).await?,
            (true, None, _) => return Err("source SecretKey needs the field secretKeyRef".into()),
            (false, _, None) => return Err("source ConfigMapKey needs the field configMapKeyRef".into()),
        };
        let text = String::from_utf8(found?).map_err(|_| format!("{place} is not UTF-8 text; save it as UTF-8"))?;
        Ok(VarFile::new(is_secret, &text))
    }

    async fn secret_key(&mut self, selector: &Selector, home: Option<&str>) -> Result<(String, Found<Vec<u8>>), Error> {
        self.key_of(selector, home, |secret: Secret| Some(secret.data?.remove(&selector.key)?.0)).await
    }

    async fn config_map_key(
        &mut self,
        selector: &Selector,
        home: Option<&str>,
    ) -> Result<(String, Found<Vec<u8>>), Error> {
        self.key_of(selector, home, |map: ConfigMap| {
            let text = map.data.and_then(|mut data| data.remove(&selector.key)).map(String::into_bytes);
            text.or_else(|| Some(map.binary_data?.remove(&selector.key)?.0))
        })
        .await
    }

    async fn key_of<K>(
        &mut self,
        selector: &Selector,
        home: Option<&str>,
        pick: impl FnOnce(K) -> Option<Vec<u8>>,
    ) -> Result<(String, Found<Vec<u8>>), Error>
    where
        K: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
        K: Clone + std::fmt::Debug + serde::de::DeserializeOwned,
    {
        let (kind, namespace) = (K::kind(&()), home.or(selector.namespace.as_deref()).unwrap_or_default());
        check_name("namespace", namespace)?;
        check_name(&kind, &selector.name)?;
        let (name, key) = (format!("{kind} {namespace}/{}", selector.name), &selector.key);
        let objects = Api::<K>::namespaced(self.kube.clone(), namespace);
        let found = match api::optional(format!("read {name}"), objects.get(&selector.name)).await {
            // A namespace that is deleted takes the right to read it along.
            Err(refusal) if refusal.is_forbidden() => Err(refusal.to_string()),
            Err(error) => return Err(error.into()),
            Ok(Some(object)) => {
                self.reads.note(object.meta());
                pick(object).ok_or(format!("{name} has no key {key:?}; add that key, or name another"))
            }
            Ok(None) => Err(format!("{name} does not exist; create it, or name another")),
        };
        Ok((format!("key {key:?} of {name}"), found))
    }
}

fn decode_config(name: &ConfigName, config: &Object) -> Result<Config, Error> {
    #[derive(Deserialize)]
    struct Choice {
        confinement: Option<Confinement>,
    }
    let settings: Settings<Selector> = config.spec()?;
    for var in &settings.vars {
        if var.key.is_empty() || var.key.contains(['=', '\0']) || var.value.contains('\0') {
            return Err(format!("{:?} cannot be an environment variable; correct spec.vars", var.key).into());
        }
        if var.secret_ref.is_some() && !var.value.is_empty() {
            return Err(format!("the variable {} has both value and secretRef; remove one", var.key).into());
        }
    }
    // A tenant has no say in it, whatever the CRD lets through.
    let confinement = config.spec::<Choice>()?.confinement.filter(|_| !name.is_namespaced());
    Ok(Config { name: name.clone(), settings, confinement })
}

fn environment_variable(name: &str) -> (String, Found<Vec<u8>>) {
    let value = std::env::vars_os().find(|(key, _)| key == name).map(|(_, value)| value.into_encoded_bytes());
    let problem = format!("the provider has no environment variable {name:?}; set it, or name another");
    (format!("environment variable {name:?}"), value.ok_or(problem))
}

async fn file(path: &str) -> Result<(String, Found<Vec<u8>>), Error> {
    let key = format!("file {path:?}");
    let unreadable = |error| format!("cannot read the provider's {key}: {error}");
    match tokio::fs::metadata(path).await {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            return Ok((key.clone(), Err(format!("the provider has no {key}; mount it, or name another"))));
        }
        Ok(found) if !found.is_file() || found.len() > FILE_LIMIT => {
            return Err(format!("the provider's {key} is not a regular file of at most 1 MiB; name another").into());
        }
        _ => {}
    }
    let content = tokio::fs::read(path).await.map_err(unreadable)?;
    Ok((key, Ok(content)))
}
