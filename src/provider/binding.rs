//! Keeps an instance's rights in its watched namespace until the objects there are gone.
//!
//! Kubernetes deletes all of a namespace at once. The rights are one RoleBinding to a ClusterRole, so that one write
//! gives them up: of a Role and its binding, whichever went first would take away the right to release the other.

use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::RoleBinding;
use kube::ResourceExt;
use kube::api::{Api, ApiResource, DynamicObject, ListParams, Patch, PatchParams};
use kube::runtime::watcher;
use serde_json::json;
use tokio::time::sleep;

use crate::k8s::{ApiError, Kind, Seen, Watch, access, api, backoff};

/// It is there only while the namespace has objects, so an instance without any can be pruned like anything else.
pub(crate) const FINALIZER: &str = "finale.crossplane.io/objects-remain";
const RETRY: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The name of the binding and its ClusterRole, for the instance in a namespace.
pub(crate) fn name(instance: &str) -> String {
    format!("finale:{instance}:watched")
}

pub(super) struct Binding<'a> {
    pub client: &'a kube::Client,
    /// The watched one.
    pub namespace: &'a str,
    pub name: String,
    /// The kinds whose objects we put a finalizer on.
    pub kinds: Vec<&'a Kind>,
}

impl Binding<'_> {
    /// Never returns.
    pub async fn protect(&self) {
        // Where the rights come from elsewhere, as under Crossplane, there is none that we may read.
        let (kind, mut failures) = (Kind::plain(ApiResource::erase::<RoleBinding>(&()), true), 0);
        while access::is_refused(self.client, &["get"], &kind, Some(self.namespace), Some(&self.name)).await
            || api::request(format!("read {self}"), self.api().get(&self.name)).await.is_err()
        {
            sleep(backoff(failures, LONGEST_PAUSE)).await;
            failures += 1;
        }
        let bindings = kind.api_as(self.client, Some(self.namespace));
        let named = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let mut changes = Watch::new(bindings, self.to_string(), named).events();
        let mut events = stream::select_all(self.kinds.iter().enumerate().map(|(index, kind)| {
            Watch::custom(self.client, kind, Some(self.namespace)).events().map(move |event| (index, event))
        }));
        let mut seen: Vec<Seen<()>> = self.kinds.iter().map(|_| Seen::new()).collect();
        // A watch outlasts our rights, so it shows a new binding at once. A read would be refused until that counts.
        let mut own = Seen::new();
        let (mut has_seen_objects, mut retry) = (false, None);
        loop {
            tokio::select! {
                Some(event) = changes.next() => own.absorb(event, Some),
                Some((index, event)) = events.next() => {
                    seen[index].absorb(event, |_| Some(()));
                    let had = std::mem::replace(&mut has_seen_objects, seen.iter().any(|kind| !kind.items.is_empty()));
                    if had && has_seen_objects && retry.is_none() {
                        continue;
                    }
                }
                () = sleep(retry.unwrap_or(RETRY)), if retry.is_some() => {}
            }
            let Some(binding) = own.items.values().next() else {
                retry = None;
                continue;
            };
            retry = self.reconcile(binding, has_seen_objects).await.err().map(|error| {
                if !error.is_conflict() {
                    tracing::warn!("{error}");
                }
                retry.map_or(RETRY, |pause| LONGEST_PAUSE.min(pause * 2))
            });
        }
    }

    async fn reconcile(&self, binding: &DynamicObject, has_seen_objects: bool) -> Result<(), ApiError> {
        let mut finalizers = binding.finalizers().to_vec();
        let is_held = finalizers.iter().any(|name| name == FINALIZER);
        // Whoever deletes the binding alone means to take the rights away, and may.
        let may_be_held = binding.metadata.deletion_timestamp.is_none() || (is_held && self.is_terminating().await?);
        // A release cannot be undone in a terminating namespace, so it does not rely on a watch.
        let is_needed = may_be_held && (has_seen_objects || (is_held && self.has_objects().await?));
        if is_needed == is_held {
            return Ok(());
        }
        finalizers.retain(|name| name != FINALIZER);
        finalizers.extend(is_needed.then(|| FINALIZER.into()));
        let patch = json!({"metadata": {"resourceVersion": binding.resource_version(), "finalizers": finalizers}});
        let (api, params) = (self.api(), PatchParams::default());
        api::optional(format!("update {self}"), api.patch(&self.name, &params, &Patch::Merge(patch))).await.map(drop)
    }

    async fn is_terminating(&self) -> Result<bool, ApiError> {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let live = api::request(format!("read namespace {}", self.namespace), namespaces.get(self.namespace)).await?;
        Ok(live.metadata.deletion_timestamp.is_some())
    }

    async fn has_objects(&self) -> Result<bool, ApiError> {
        let one = ListParams::default().limit(1);
        for kind in &self.kinds {
            let (objects, name) = (kind.api(self.client, Some(self.namespace)), kind.to_string());
            match api::request(format!("list {name}"), objects.list_metadata(&one)).await {
                Ok(page) if page.items.is_empty() => {}
                Ok(_) => return Ok(true),
                // An API server that is starting does not serve a kind yet, although it has objects.
                Err(error) if error.is_unserved() && api::crd(self.client, &name).await?.is_none() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    fn api(&self) -> Api<RoleBinding> {
        Api::namespaced(self.client.clone(), self.namespace)
    }
}

impl std::fmt::Display for Binding<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "RoleBinding {}/{}", self.namespace, self.name)
    }
}
