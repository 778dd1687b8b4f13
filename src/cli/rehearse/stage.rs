//! The sandbox with a provider in it, and every request that a rehearsal makes.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, future};

use finale_apis::dependents::DependentSet;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Event;
use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams};
use kube::discovery::Scope;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Discovery, Resource, ResourceExt};

use super::kinds;
use super::manifest::{self, Manifest};
use super::progress::News;
use crate::cli::Failure;
use crate::sandbox::{NAMESPACE, Sandbox};

const PROVIDER: &str = "provider";
/// How long the provider gets to stop its runs by itself.
const GRACE: Duration = Duration::from_secs(5);
/// How long a CRD in the files gets to bring its kind.
const NEW_KIND_LIMIT: Duration = Duration::from_secs(15);

pub(super) struct Stage {
    sandbox: Sandbox,
    client: Client,
    news: BoxStream<'static, News>,
}

impl Stage {
    pub(super) async fn boot() -> Result<Self, Failure> {
        let sandbox = Sandbox::start(&finale_apis::crds()).await.map_err(Failure::new)?;
        let client = sandbox.client().await.map_err(Failure::new)?;
        Ok(Self { news: watch(&client), sandbox, client })
    }

    pub(super) fn folder(&self) -> &Path {
        self.sandbox.folder()
    }

    /// Applies the manifests, after what they take for granted, and returns the managed objects among them.
    pub(super) async fn apply(&mut self, manifests: &[Manifest]) -> Result<Vec<DynamicObject>, Failure> {
        let mut granted = manifest::taken_for_granted(manifests);
        if manifests.iter().any(|manifest| manifest.types.kind == DependentSet::kind(&())) {
            granted.extend(manifest::optional_rights().map_err(Failure::new)?);
        }
        let (crds, others): (Vec<_>, Vec<_>) = manifests.iter().partition(|manifest| manifest.is_crd());
        let mut discovery = self.discover().await?;
        let params = PatchParams::apply("finale-rehearse").force().validation_strict();
        let mut managed = Vec::new();
        for manifest in granted.iter().chain(crds.iter().copied()).chain(others) {
            let deadline = Instant::now() + NEW_KIND_LIMIT;
            while discovery.resolve_typemeta(&manifest.types).is_none()
                && crds.iter().any(|crd| crd.defines(manifest))
                && Instant::now() < deadline
            {
                tokio::time::sleep(super::TICK).await;
                discovery = self.discover().await?;
            }
            let served = discovery.resolve_typemeta(&manifest.types);
            let (resource, abilities) = served.ok_or_else(|| Failure::bad_input(manifest.unknown_kind()))?;
            let namespace = manifest.namespace.as_deref().unwrap_or("default");
            let api = self.api(&resource, (abilities.scope == Scope::Namespaced).then_some(namespace));
            match api.patch(&manifest.name, &params, &Patch::Apply(&manifest.body)).await {
                Ok(object) => managed.extend(manifest.is_managed().then_some(object)),
                Err(kube::Error::Api(status)) => return Err(Failure::bad_input(manifest.refused(status.message))),
                Err(kube::Error::BuildRequest(why)) => return Err(Failure::bad_input(manifest.refused(why))),
                Err(error) => return Err(cannot(&format!("apply {manifest}"))(error)),
            }
        }
        if !crds.is_empty() {
            self.sandbox.restart_controllers().map_err(Failure::new)?;
        }
        Ok(managed)
    }

    /// Starts this very program as the provider, with no more rights than Crossplane and the package give it.
    pub(super) fn start_provider(&mut self, allowed_paths: &[OsString]) -> Result<(), Failure> {
        let mut provider = Command::new(env::current_exe().map_err(cannot("find this program"))?);
        provider.args([
            "--namespace",
            NAMESPACE,
            "--metrics-bind-address=0",
            "--log-format=text",
            "--shutdown-grace=0",
        ]);
        provider.arg("--work-dir").arg(self.folder().join("work"));
        provider.env("FINALE_ALLOW_PATHS", allowed_paths.join(OsStr::new(":")));
        provider.env("KUBECONFIG", self.sandbox.provider_kubeconfig());
        // Playbooks keep the user's proxy, which cannot lead to the sandbox.
        let exempt = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
        provider.env("NO_PROXY", format!("127.0.0.1,{exempt}").trim_end_matches(','));
        self.sandbox.spawn(PROVIDER, provider).map_err(Failure::new)
    }

    /// The next thing that happens, if anything does within `limit`. Fails if the provider or a server has died.
    pub(super) async fn news(&mut self, limit: Duration) -> Result<Option<News>, Failure> {
        self.sandbox.check().map_err(Failure::new)?;
        Ok(tokio::time::timeout(limit, self.news.next()).await.ok().flatten())
    }

    /// Deletes all of them at once: references decide the order of their teardowns.
    pub(super) async fn delete_managed_objects(&self) -> Result<(), Failure> {
        for resource in kinds::managed() {
            let objects = self.api(resource, None).list_metadata(&ListParams::default()).await;
            for object in objects.map_err(cannot("list the objects"))? {
                let api = self.api(resource, object.metadata.namespace.as_deref());
                match api.delete(&object.name_any(), &DeleteParams::default()).await {
                    Err(kube::Error::Api(status)) if status.is_not_found() => {}
                    deleted => drop(deleted.map_err(cannot("delete an object"))?),
                }
            }
        }
        Ok(())
    }

    /// Shell commands with which to look inside.
    pub(super) fn directions(&self) -> String {
        let kubectl = which::which_in("kubectl", Some(self.sandbox.path()), ".").unwrap_or(PathBuf::from("kubectl"));
        format!(
            "export KUBECONFIG={}\n{} get events --all-namespaces\nless {}",
            self.sandbox.kubeconfig().display(),
            kubectl.display(),
            self.sandbox.log(PROVIDER).display(),
        )
    }

    pub(super) async fn close(mut self) {
        self.sandbox.stop(PROVIDER, GRACE).await;
    }

    async fn discover(&self) -> Result<Discovery, Failure> {
        Discovery::new(self.client.clone()).run().await.map_err(cannot("list the kinds"))
    }

    fn api(&self, resource: &ApiResource, namespace: Option<&str>) -> Api<DynamicObject> {
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        }
    }
}

/// Every change to a managed object, and every Event. A watch that breaks resumes by itself.
fn watch(client: &Client) -> BoxStream<'static, News> {
    let events = watcher(Api::<Event>::all(client.clone()), watcher::Config::default()).default_backoff();
    let mut watches = vec![events.applied_objects().map_ok(|event| Some(News::Event(event.into()))).boxed()];
    for resource in kinds::managed() {
        let changes = watcher(Api::all_with(client.clone(), resource), watcher::Config::default()).default_backoff();
        let news = changes.map_ok(|change| match change {
            watcher::Event::Apply(object) | watcher::Event::InitApply(object) => Some(News::Changed(object)),
            watcher::Event::Delete(object) => Some(News::Gone(object)),
            watcher::Event::Init | watcher::Event::InitDone => None,
        });
        watches.push(news.boxed());
    }
    stream::select_all(watches).filter_map(|news| future::ready(news.ok().flatten())).boxed()
}

fn cannot<Cause: std::fmt::Display>(action: &str) -> impl FnOnce(Cause) -> Failure {
    move |cause| Failure::new(format!("the rehearsal cannot {action}: {cause}"))
}
