//! Every request that a rehearsal makes.

use std::time::{Duration, Instant};

use finale_apis::dependents::DependentSet;
use futures::stream::{self, BoxStream, StreamExt};
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, Resource};

use super::manifest::{self, Manifest};
use super::progress::Change;
use crate::cli::{Failure, kinds};
use crate::k8s::discovery::{self, DiscoveryError};
use crate::k8s::{ApiError, Kind, Watch, api};
use crate::managed::{self, Object};
use crate::sandbox::Sandbox;

/// How long a CRD in the files gets to bring its kind.
const NEW_KIND_LIMIT: Duration = Duration::from_secs(15);

/// Applies the manifests, after their prerequisites, and returns the managed objects among them.
pub(super) async fn apply(
    sandbox: &mut Sandbox,
    client: &Client,
    manifests: &[Manifest],
    more_may_follow: bool,
) -> Result<Vec<Object>, Failure> {
    let mut prerequisites = manifest::prerequisites(manifests);
    if more_may_follow || manifests.iter().any(|manifest| manifest.key.kind == DependentSet::kind(&())) {
        prerequisites.extend(manifest::optional_rights().map_err(Failure::new)?);
    }
    let (crds, others): (Vec<_>, Vec<_>) = manifests.iter().partition(|manifest| manifest.is_crd());
    let params = PatchParams::apply("finale-rehearse").force().validation_strict();
    let mut managed = Vec::new();
    for manifest @ Manifest { key, body, .. } in prerequisites.iter().chain(crds.iter().copied()).chain(others) {
        let kind = kind_of(client, manifest, crds.iter().any(|crd| crd.defines(manifest))).await?;
        let api = kind.api(client, key.namespace.as_deref().or(Some("default")));
        match api.patch(&key.name, &params, &Patch::Apply(body)).await {
            Ok(raw) => managed.extend(manifest.is_managed().then(|| Object::new(&kind, raw))),
            Err(kube::Error::Api(status)) => return Err(Failure::bad_input(manifest.refused(status.message))),
            Err(kube::Error::BuildRequest(why)) => return Err(Failure::bad_input(manifest.refused(why))),
            Err(error) => return Err(Failure::new(format!("the rehearsal cannot apply {key}: {error}"))),
        }
    }
    if !crds.is_empty() {
        sandbox.restart_controllers().map_err(Failure::new)?;
    }
    Ok(managed)
}

async fn kind_of(client: &Client, manifest: &Manifest, has_new_crd: bool) -> Result<Kind, Failure> {
    let deadline = Instant::now() + NEW_KIND_LIMIT;
    loop {
        match discovery::find(client, &manifest.key.api_version, &manifest.key.kind).await {
            Ok(kind) => return Ok(kind),
            Err(DiscoveryError::Api(error)) => return Err(Failure::new(error)),
            Err(_) if has_new_crd && Instant::now() < deadline => tokio::time::sleep(super::TICK).await,
            Err(_) => return Err(Failure::bad_input(manifest.unknown_kind())),
        }
    }
}

/// Deletes all of them at once: references decide the order of their teardowns.
pub(super) async fn delete_managed_objects(client: &Client) -> Result<(), ApiError> {
    for kind in &*kinds::MANAGED {
        let keys = managed::list(client, kind, None, |object| Some(object.key)).await?;
        for key in keys.into_iter().flatten() {
            let objects = kind.api(client, key.namespace.as_deref());
            api::optional(format!("delete {key}"), objects.delete(&key.name, &DeleteParams::default())).await?;
        }
    }
    Ok(())
}

/// Every change to a managed object, and every Event.
pub(super) fn watch(client: &Client) -> BoxStream<'static, Change> {
    let events = Watch::new(Api::all(client.clone()), "Events".into(), watcher::Config::default()).events();
    let events = events.filter_map(async |event| match event {
        Event::Apply(event) | Event::InitApply(event) => Some(Change::Event(event)),
        _ => None,
    });
    let objects = kinds::MANAGED.iter().map(|kind| {
        let changes = Watch::custom(client, kind, None).events().filter_map(move |event| async move {
            match event {
                Event::Apply(raw) | Event::InitApply(raw) => Some(Change::Applied(Object::new(kind, raw))),
                Event::Delete(raw) => Some(Change::Gone(Object::new(kind, raw))),
                Event::Init | Event::InitDone => None,
            }
        });
        changes.boxed()
    });
    stream::select(events, stream::select_all(objects)).boxed()
}
