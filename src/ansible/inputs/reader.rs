//! Reads inputs live. For a teardown, what is gone comes from the record.

use finale_apis::ansible::{self, Settings, Source, SourceKind, VarFileKind};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::{Api, DynamicObject};
use tokio::io::AsyncReadExt;

use super::{Config, Inputs, VarFile, yaml};
use crate::ansible::spec::{Selector, Spec};
use crate::ansible::{config_kind, workdir};
use crate::managed::{Error, Noticed, Object, Reads, api, text};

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
        let is_for_teardown = spec.object.is_terminating();
        Self { kube, spec, recorded, is_for_teardown, inputs: Inputs::default(), reads: Reads::default() }
    }

    /// `git` is left unset if its ref has to be resolved.
    pub async fn read(mut self) -> Result<(Inputs, Reads), Error> {
        let (spec, home) = (self.spec, self.spec.object.namespace());
        let config = self.config().await?;
        let config_home = home.filter(|_| spec.config.kind.as_deref() == Some("ProviderConfig"));
        for credential in &config.settings.credentials {
            let place = format!("credential {:?} of {}", credential.filename, self.config_name());
            let name =
                workdir::credential_name(&credential.filename).map_err(|problem| format!("{place} {problem}"))?;
            let source = self.source(&credential.source, config_home).await.map_err(|e| format!("{place}: {e}"))?;
            self.inputs.credentials.push((name.into(), source));
        }
        self.inputs.config = Some(config);
        for (position, inventory) in spec.parameters.inventories.iter().enumerate() {
            let source = self.source(inventory, home).await.map_err(|e| format!("inventories[{position}]: {e}"))?;
            if std::str::from_utf8(self.inputs.source(&source)).is_err() {
                return Err(format!("inventories[{position}]: {source} is not UTF-8 text; save it as UTF-8").into());
            }
            self.inputs.inventories.push(source);
        }

        // A teardown aims at what was applied, whatever has become of the files since.
        self.inputs.var_files_field = text::digest(&spec.parameters.var_files);
        if self.is_for_teardown && self.recorded.var_files_field == self.inputs.var_files_field {
            self.inputs.var_files.clone_from(&self.recorded.var_files);
        } else {
            for (position, file) in spec.parameters.var_files.iter().enumerate() {
                let file = self.var_file(file, home).await.map_err(|error| format!("varFiles[{position}]: {error}"))?;
                self.inputs.var_files.push(file);
            }
        }
        self.inputs.git = self.recorded.git.clone().filter(|pin| {
            let is_requested = spec.object.request().is_some_and(|token| pin.request.as_deref() != Some(token));
            self.recorded.commit(spec).is_some() && (self.is_for_teardown || !is_requested)
        });
        Ok((self.inputs, self.reads))
    }

    fn config_name(&self) -> String {
        format!("{} {}", self.spec.config.kind.as_deref().unwrap_or("ProviderConfig"), self.spec.config.name)
    }

    async fn config(&mut self) -> Result<Config, Error> {
        let (name, shown) = (self.spec.config.clone(), self.config_name());
        let kind = config_kind(name.kind.as_deref());
        api::check_name("ProviderConfig", &name.name)?;
        let configs: Api<DynamicObject> = kind.api(self.kube, self.spec.object.namespace());
        let live = match api::request(format!("read {shown}"), configs.get(&name.name)).await {
            Err(error) if error.code() == Some(404) => {
                let recorded =
                    self.recorded.config.clone().filter(|config| self.is_for_teardown && config.name == name);
                let problem = format!("{shown} does not exist; create it, or correct spec.providerConfigRef");
                return recorded.ok_or(problem.into());
            }
            live => live?,
        };
        self.reads.note_config(&live.metadata);
        let settings: Settings<Selector> =
            Object::new(&kind, live).spec().map_err(|error| format!("{shown}: {error}"))?;
        match settings
            .vars
            .iter()
            .find(|var| var.key.is_empty() || var.key.contains(['=', '\0']) || var.value.contains('\0'))
        {
            Some(var) => {
                Err(format!("{shown}: {:?} cannot be an environment variable; correct spec.vars", var.key).into())
            }
            None => Ok(Config { name, settings }),
        }
    }

    /// Reads a source into `sources`, and returns its key there. `home` confines it to a namespace.
    async fn source(&mut self, source: &Source<Selector>, home: Option<&str>) -> Result<String, Error> {
        let lacks = |field: &str| format!("source {:?} needs the field {field}", source.source);
        let (key, found) = match source.source {
            SourceKind::Secret => {
                self.secret_key(source.secret_ref.as_ref().ok_or_else(|| lacks("secretRef"))?, home).await?
            }
            SourceKind::Environment | SourceKind::Filesystem if home.is_some() => {
                return Err(
                    format!("a namespaced object may not use the source {:?}; use a Secret", source.source).into()
                );
            }
            SourceKind::Environment => {
                self.reads.note_unversioned(Noticed::WhileRunning);
                environment_variable(&source.env.as_ref().ok_or_else(|| lacks("env"))?.name)
            }
            SourceKind::Filesystem => {
                self.reads.note_unversioned(Noticed::Never);
                file(&source.fs.as_ref().ok_or_else(|| lacks("fs"))?.path).await?
            }
            SourceKind::InjectedIdentity if !self.is_for_teardown => {
                return Err("the source InjectedIdentity has no content to put in a file. Playbooks have the pod's \
                            identity anyway, so remove it; for a mounted token, use the source Filesystem"
                    .into());
            }
            _ => (String::new(), Ok(Vec::new())),
        };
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
        let text = yaml::check_variables(&found?, is_secret).map_err(|problem| format!("{place} {problem}"))?;
        Ok(VarFile { is_secret, text })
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
        api::check_name("namespace", namespace)?;
        api::check_name(&kind, &selector.name)?;
        let (name, key) = (format!("{kind} {namespace}/{}", selector.name), &selector.key);
        let objects = Api::<K>::namespaced(self.kube.clone(), namespace);
        let found = match api::optional(format!("read {name}"), objects.get(&selector.name)).await? {
            Some(object) => {
                self.reads.note(object.meta());
                pick(object).ok_or(format!("{name} has no key {key:?}; add that key, or name another"))
            }
            None => Err(format!("{name} does not exist; create it, or name another")),
        };
        Ok((format!("key {key:?} of {name}"), found))
    }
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
    let mut content = Vec::new();
    tokio::fs::File::open(path)
        .await
        .map_err(unreadable)?
        .take(FILE_LIMIT)
        .read_to_end(&mut content)
        .await
        .map_err(unreadable)?;
    Ok((key, Ok(content)))
}
