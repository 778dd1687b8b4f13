//! The target of a reference: where it is, and whether it can be relied on.

use std::sync::Arc;

use finale_apis::Reference;
use futures::StreamExt;
use kube::api::DynamicObject;
use kube::runtime::watcher;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::k8s::discovery::DiscoveryError;
use crate::k8s::{ApiError, InvalidName, Key, Kind, Watch, api, check_name, discovery};
use crate::managed::context::Context;
use crate::managed::context::index::Subscription;
use crate::managed::resource::{FieldPath, MalformedPath, Object, RecordedValue, outputs, reference};
use crate::managed::store::RecordError;

/// Only an AnsibleRun masks outputs, and any change of its variables applies it again.
const APPLY_AGAIN: &str = r#"--type merge -p '{"spec":{"forProvider":{"vars":{"finale_apply_again":true}}}}'"#;

/// Why a reference gives no value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReferenceError {
    #[error("spec.references[{position}], to {name}: {cause}")]
    Invalid { position: usize, name: String, cause: Box<Self> },
    #[error("an earlier reference has the same `as`; rename one")]
    SameName,
    #[error("`as` names a value, so it needs a fieldPath")]
    NoPath,
    #[error("it leads out of namespace {0}, and a namespaced object refers only within its own")]
    OutOfNamespace(String),
    #[error("{0} is a namespaced kind; add a namespace")]
    NoNamespace(String),
    #[error("spec.references form a cycle: {}; remove one of them", .0.join(" -> "))]
    Cycle(Vec<String>),
    #[error("waiting for {key}, which {why}")]
    Waiting { key: Key, why: String },
    #[error("{0}; grant the provider get, list and watch on that kind")]
    Forbidden(ApiError),
    #[error("{0}: {1}")]
    TargetsRecord(Key, RecordError),
    #[error(
        "{0} has this output only masked, as its record lacks the true value. \
         Apply it again: kubectl patch {object} {APPLY_AGAIN}", object = .0.for_kubectl()
    )]
    Masked(Key),
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Path(#[from] MalformedPath),
    #[error(transparent)]
    Discovery(#[from] DiscoveryError),
    #[error(transparent)]
    OwnRecord(RecordError),
    #[error(transparent)]
    Api(ApiError),
}

pub(super) struct Target {
    pub key: Key,
    pub path: Option<FieldPath>,
    /// Whether this provider manages the kind. Any other gives values only.
    pub is_managed: bool,
    pub(super) kind: Kind,
    pub(super) reference: Reference,
}

impl Target {
    /// Checks a reference, and finds the kind that it names.
    pub(super) async fn locate(
        context: &Context,
        object: &Object,
        reference: &Reference,
    ) -> Result<Self, ReferenceError> {
        let named = reference::key_of(&object.key, reference);
        check_name(&named.kind, &named.name)?;
        named.namespace.iter().try_for_each(|namespace| check_name("namespace", namespace))?;
        let path = reference.field_path.as_deref().map(str::parse).transpose()?;
        if reference.r#as.is_some() && path.is_none() {
            return Err(ReferenceError::NoPath);
        }
        let managed = context.registration(&named).map(|own| own.kind.clone());
        let is_managed = managed.is_some();
        let kind = match managed {
            Some(kind) => kind,
            None => discovery::find(&context.client, &named.api_version, &named.kind).await?,
        };
        let namespace = named.namespace.as_deref().filter(|_| kind.is_namespaced);
        if let Some(home) = object.namespace().filter(|home| namespace != Some(home)) {
            return Err(ReferenceError::OutOfNamespace(home.into()));
        }
        if kind.is_namespaced && namespace.is_none() {
            return Err(ReferenceError::NoNamespace(named.kind));
        }
        Ok(Self { key: Key::new(&kind, namespace, &named.name), path, is_managed, kind, reference: reference.clone() })
    }

    pub(super) async fn read(&self, context: &Context) -> Result<Option<DynamicObject>, ReferenceError> {
        let objects = self.kind.api(&context.client, self.key.namespace.as_deref());
        api::optional(format!("read {}", self.key), objects.get(&self.key.name)).await.map_err(|error| {
            if error.is_forbidden() { ReferenceError::Forbidden(error) } else { ReferenceError::Api(error) }
        })
    }

    /// Why the target cannot be relied on yet.
    pub(super) fn unreadiness(&self, live: Option<&DynamicObject>) -> Option<String> {
        reference::unreadiness(&serde_json::json!(live), self.is_managed).map(Into::into)
    }

    /// The true value that the reference takes, which is null without a path. There is none if the path finds nothing.
    pub(super) async fn value(
        &self,
        context: &Context,
        live: &DynamicObject,
    ) -> Result<Option<RecordedValue>, ReferenceError> {
        let taken = |value, hidden| RecordedValue { reference: self.reference.clone(), value, hidden: Some(hidden) };
        let Some(path) = &self.path else { return Ok(Some(taken(Value::Null, false))) };
        let mut json = serde_json::json!(live);
        let shown = path.find(&json).cloned();
        let may_be_masked = self.is_managed && path.meets_outputs();
        // Keys are masked too, so what is not found may be hidden.
        if let Some(outputs) = json.pointer_mut("/status/atProvider/outputs").filter(|_| may_be_masked)
            && outputs::looks_masked(shown.as_ref().unwrap_or(outputs))
        {
            let record = context.read_record(&Object::new(&self.kind, live.clone())).await;
            match record.map_err(|error| ReferenceError::TargetsRecord(self.key.clone(), error))?.content.unmasked {
                Some(unmasked) => *outputs = unmasked.outputs.into(),
                None if shown.is_none() => {}
                None => return Err(ReferenceError::Masked(self.key.clone())),
            }
        }
        Ok(path.find(&json).map(|value| taken(value.clone(), Some(value) != shown.as_ref())))
    }

    /// What to say when [`Self::value`] finds none.
    pub(super) fn lack(&self) -> String {
        format!("has no value at {}", self.reference.field_path.as_deref().unwrap_or_default())
    }

    pub(super) fn subscription(&self) -> Subscription {
        Subscription { key: self.key.clone(), path: self.path.clone(), is_managed: self.is_managed }
    }

    /// Follows a foreign target until its last referrer lets go.
    pub(super) fn watch(&self, context: &Arc<Context>, stop: CancellationToken) {
        let objects = self.kind.api_as(&context.client, self.key.namespace.as_deref());
        let only_it = watcher::Config::default().fields(&format!("metadata.name={}", self.key.name));
        let (key, shared) = (self.key.clone(), context.clone());
        context.spawn(async move {
            let follow = Watch::new(objects, key.to_string(), only_it).events().for_each(|event| {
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
