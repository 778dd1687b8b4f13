//! The target of a reference: where it is, and whether it can be relied on.

use std::sync::Arc;

use finale_apis::{Reference, names};
use futures::StreamExt;
use kube::api::DynamicObject;
use kube::core::GroupVersion;
use kube::discovery::{self, Scope};
use kube::runtime::watcher;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{FieldPath, RecordedValue};
use crate::managed::controller::Controller;
use crate::managed::object::Key;
use crate::managed::record::Record;
use crate::managed::{Kind, Object, api, outputs, text, watch};

/// Only an AnsibleRun masks outputs, and any change of its variables applies it again.
const APPLY_AGAIN: &str = r#"--type merge -p '{"spec":{"forProvider":{"vars":{"finale_apply_again":true}}}}'"#;

pub(crate) struct Target {
    pub key: Key,
    pub path: Option<FieldPath>,
    /// Whether this provider manages the kind. Any other gives values only.
    pub is_managed: bool,
    pub(super) kind: Kind,
    pub(super) reference: Reference,
}

/// The key that a reference spells out, with the referrer's for what it leaves out.
pub(super) fn key_of(referrer: &Key, reference: &Reference) -> Key {
    Key {
        api_version: reference.api_version.clone().unwrap_or_else(|| referrer.api_version.clone()),
        kind: match &reference.kind {
            Some(kind) if !kind.eq_ignore_ascii_case(&referrer.kind) => kind.clone(),
            _ => referrer.kind.clone(),
        },
        namespace: reference.namespace.clone().or_else(|| referrer.namespace.clone()),
        name: reference.name.clone(),
    }
}

/// A digest of all that a reference sees of its target.
pub(crate) fn fingerprint(target: &Value, path: Option<&FieldPath>) -> String {
    let hidden = path.filter(|path| path.meets_outputs()).map(|_| &target["status"]["outputsRevision"]);
    let shown = path.and_then(|path| path.find(target));
    text::digest(&(&target["metadata"]["uid"], unreadiness(target, true), shown, hidden))
}

/// Why a target cannot be relied on yet.
fn unreadiness(target: &Value, needs_ready: bool) -> Option<&'static str> {
    let mut conditions = target["status"]["conditions"].as_array().into_iter().flatten();
    let is_ready = conditions.any(|c| c["type"] == names::READY && c["status"] == "True");
    if target.is_null() {
        Some("does not exist; create it, or correct the reference")
    } else if !target["metadata"]["deletionTimestamp"].is_null() {
        Some("is being deleted")
    } else {
        (needs_ready && !is_ready).then_some("is not Ready")
    }
}

impl Target {
    /// Checks a reference, and finds the kind that it names.
    pub(super) async fn locate(
        controller: &Controller,
        object: &Object,
        reference: &Reference,
    ) -> Result<Self, String> {
        let named = key_of(&object.key, reference);
        api::check_name(&named.kind, &named.name)?;
        named.namespace.iter().try_for_each(|namespace| api::check_name("namespace", namespace))?;
        let path = reference.field_path.as_deref().map(str::parse).transpose()?;
        if reference.r#as.is_some() && path.is_none() {
            return Err("`as` names a value, so it needs a fieldPath".into());
        }
        let managed = controller.registration(&named.api_version, &named.kind).map(|own| own.kind.clone());
        let is_managed = managed.is_some();
        let kind = match managed {
            Some(kind) => kind,
            None => discover(controller, &named).await?,
        };
        let namespace = named.namespace.as_deref().filter(|_| kind.is_namespaced);
        if let Some(home) = object.namespace().filter(|home| namespace != Some(home)) {
            return Err(format!(
                "it leads out of namespace {home}, and a namespaced object refers only within its own"
            ));
        }
        if kind.is_namespaced && namespace.is_none() {
            return Err(format!("{} is a namespaced kind; add a namespace", named.kind));
        }
        Ok(Self { key: Key::new(&kind, namespace, &named.name), path, is_managed, kind, reference: reference.clone() })
    }

    pub(super) async fn read(&self, controller: &Controller) -> Result<Option<DynamicObject>, String> {
        let objects = self.kind.api(&controller.client, self.key.namespace.as_deref());
        api::optional(format!("read {}", self.key), objects.get(&self.key.name)).await.map_err(|error| {
            match error.code() {
                Some(403) => format!("{error}; grant the provider get, list and watch on that kind"),
                _ => error.to_string(),
            }
        })
    }

    /// Why the target cannot be relied on yet.
    pub(super) fn unreadiness(&self, live: Option<&DynamicObject>) -> Option<String> {
        unreadiness(&serde_json::json!(live), self.is_managed)
            .map(|why| format!("waiting for {}, which {why}", self.key))
    }

    /// The true value that the reference takes, which is null without a path. There is none if the path finds nothing.
    pub(super) async fn value(
        &self,
        controller: &Controller,
        live: &DynamicObject,
    ) -> Result<Option<RecordedValue>, String> {
        let taken = |value, hidden| RecordedValue { reference: self.reference.clone(), value, hidden: Some(hidden) };
        let Some(path) = &self.path else { return Ok(Some(taken(Value::Null, false))) };
        let mut json = serde_json::json!(live);
        let shown = path.find(&json).cloned();
        let may_be_masked = self.is_managed && path.meets_outputs();
        // Keys are masked too, so what is not found may be hidden.
        if let Some(outputs) = json.pointer_mut("/status/atProvider/outputs").filter(|_| may_be_masked)
            && outputs::looks_masked(shown.as_ref().unwrap_or(outputs))
        {
            let record = Record::read(controller, &Object::new(&self.kind, live.clone())).await;
            match record.map_err(|error| format!("{}: {error}", self.key))?.content.unmasked {
                Some(unmasked) => *outputs = unmasked.outputs.into(),
                None if shown.is_none() => {}
                None => {
                    return Err(format!(
                        "{} has this output only masked, as its record lacks the true value. \
                         Apply it again: kubectl patch {} {APPLY_AGAIN}",
                        self.key,
                        self.key.for_kubectl()
                    ));
                }
            }
        }
        Ok(path.find(&json).map(|value| taken(value.clone(), Some(value) != shown.as_ref())))
    }

    /// What to say when [`Self::value`] finds none.
    pub(super) fn lack(&self) -> String {
        format!("{}, which has no value at {}", self.key, self.reference.field_path.as_deref().unwrap_or_default())
    }

    /// Follows a foreign target until its last referrer lets go.
    pub(super) fn watch(&self, controller: &Arc<Controller>, stop: CancellationToken) {
        let objects = self.kind.api_as(&controller.client, self.key.namespace.as_deref());
        let only_it = watcher::Config::default().fields(&format!("metadata.name={}", self.key.name));
        let (key, shared) = (self.key.clone(), controller.clone());
        controller.spawn(async move {
            let follow = watch::of_selection(objects, key.to_string(), only_it).for_each(|event| {
                match event {
                    watcher::Event::Apply(raw) | watcher::Event::InitApply(raw) => {
                        shared.index().target_changed(&key, Some(&raw));
                    }
                    watcher::Event::Delete(_) => shared.index().target_changed(&key, None),
                    watcher::Event::Init | watcher::Event::InitDone => {}
                }
                std::future::ready(())
            });
            shared.shutdown.begun.run_until_cancelled(stop.run_until_cancelled(follow)).await;
        });
    }
}

async fn discover(controller: &Controller, named: &Key) -> Result<Kind, String> {
    let unserved =
        || format!("the cluster serves no kind {} in {}; correct kind and apiVersion", named.kind, named.api_version);
    named.api_version.splitn(2, '/').try_for_each(|part| api::check_name("group or version", part))?;
    let version: GroupVersion = named.api_version.parse().map_err(|_| unserved())?;
    let action = format!("look up the kinds of {}", named.api_version);
    let group = api::request(action, discovery::pinned_group(&controller.client, &version)).await;
    let group = group.map_err(|error| if error.code() == Some(404) { unserved() } else { error.to_string() })?;
    let mut kinds = group.versioned_resources(&version.version).into_iter();
    let (resource, abilities) =
        kinds.find(|(kind, _)| kind.kind.eq_ignore_ascii_case(&named.kind)).ok_or_else(unserved)?;
    Ok(Kind::plain(resource, abilities.scope == Scope::Namespaced))
}
