//! The ProviderConfigs whose finalizer no provider is left to remove.

use finale_apis::names::CONFIG_FINALIZER;
use kube::Client;

use super::{Part, Scope, crossplane_owner};
use crate::cli::kinds;
use crate::k8s::{ApiError, Key, api};
use crate::managed::{self, Object};
use crate::text;

#[derive(Default)]
pub(in crate::cli) struct Abandoned {
    /// Their finalizer protects nothing, and any later provider puts it back.
    pub unused: Vec<Key>,
    pub used: Vec<Key>,
}

impl Abandoned {
    /// Those of a scope that neither the `remaining` instances nor Crossplane serve.
    pub async fn find(client: &Client, scope: Scope<'_>, remaining: &[Scope<'_>]) -> Result<Self, ApiError> {
        let mut held = Vec::new();
        for kind in kinds::CONFIGS.iter() {
            let crd = api::crd(client, &kind.to_string()).await?;
            if crd.is_some_and(|crd| crossplane_owner(&crd).is_none()) {
                held.extend(scope.holders(client, std::slice::from_ref(kind), CONFIG_FINALIZER).await?);
            }
        }
        held.retain(|config| !remaining.iter().any(|scope| scope.covers(config.namespace.as_deref())));
        if held.is_empty() {
            return Ok(Self::default());
        }
        let mut in_use = Vec::new();
        for kind in kinds::MANAGED.iter().filter(|kind| kind.is_in_scope(scope.0)) {
            in_use.extend(managed::list(client, kind, scope.0, config_of).await?.unwrap_or_default());
        }
        let (used, unused) = held.into_iter().partition(|config| in_use.contains(config));
        Ok(Self { unused, used })
    }

    pub fn to_release(&self) -> impl Iterator<Item = Part> {
        self.unused.iter().map(|key| Part::new(&key.api_version, &key.kind, key.namespace.as_deref(), &key.name))
    }
}

/// The configuration that an object's teardown would use. Only a namespaced object names the kind.
fn config_of(user: Object) -> Option<Key> {
    let named = user.common.as_ref().ok()?.provider_config_ref.as_ref().filter(|_| user.has_our_finalizer())?;
    let kind = named.kind.as_deref().unwrap_or("ProviderConfig");
    let kind = kinds::CONFIGS.iter().find(|config| config.is(&user.key.api_version, kind))?;
    Some(Key::new(kind, user.namespace().filter(|_| kind.is_namespaced), &named.name))
}

/// What to tell of configurations that keep the finalizer.
pub(in crate::cli) fn still_held(configs: &[Key]) -> String {
    let Some(first) = configs.first() else { return String::new() };
    format!(
        "Only a provider removes the finalizer {CONFIG_FINALIZER} from {}. To delete one without it, first take \
         that line out:\n  kubectl edit {}\n",
        text::enumerate(configs, 10),
        first.for_kubectl()
    )
}
