//! Core v1 Events, which are the only ones that Crossplane lets a provider write. Each is also a log line.

use finale_apis::EventReason;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{Api, ObjectMeta, Patch, PatchParams, PostParams};
use serde_json::json;

use super::{ApiError, Key, api};
use crate::text;
use crate::text::MESSAGE_LIMIT;

/// Writes the Events of one object.
#[derive(Clone)]
pub(crate) struct Events {
    api: Api<Event>,
    subject: ObjectReference,
    component: String,
    generation: Option<i64>,
}

impl Events {
    pub fn new(client: &kube::Client, role: &str, key: Key, metadata: &ObjectMeta) -> Self {
        Self {
            api: Api::namespaced(client.clone(), key.namespace.as_deref().unwrap_or("default")),
            component: format!("{role}/{}", key.kind_with_group()),
            generation: metadata.generation,
            subject: ObjectReference {
                api_version: Some(key.api_version),
                kind: Some(key.kind),
                namespace: key.namespace,
                name: Some(key.name),
                uid: metadata.uid.clone(),
                ..ObjectReference::default()
            },
        }
    }

    pub async fn inform(&self, reason: EventReason, message: &str) {
        tracing::info!("{reason}: {message}");
        self.write("Normal", &reason.to_string(), message).await;
    }

    pub async fn warn(&self, reason: impl std::fmt::Display, message: &str) {
        tracing::warn!("{reason}: {message}");
        self.write("Warning", &reason.to_string(), message).await;
    }

    async fn write(&self, r#type: &str, reason: &str, message: &str) {
        // The name follows from the content, so a repeat finds the first, also after a restart.
        let suffix = text::digest(&(&self.subject.uid, self.generation, reason, message));
        let prefix: String = self.subject.name.iter().flat_map(|name| name.chars()).take(200).collect();
        let name = format!("{}.{suffix}", prefix.trim_end_matches(['.', '-']));
        let now = Some(Time(k8s_openapi::jiff::Timestamp::now()));
        let event = Event {
            metadata: ObjectMeta { name: Some(name.clone()), ..ObjectMeta::default() },
            involved_object: self.subject.clone(),
            source: Some(EventSource { component: Some(self.component.clone()), host: None }),
            type_: Some(r#type.into()),
            reason: Some(reason.into()),
            message: Some(text::shorten(message, MESSAGE_LIMIT)),
            count: Some(1),
            first_timestamp: now.clone(),
            last_timestamp: now,
            ..Event::default()
        };
        let action = format!("write the Event {reason}");
        let written = match api::request(&action, self.api.create(&PostParams::default(), &event)).await {
            Err(error) if error.is_already_there() => self.count_again(&action, &name, event.last_timestamp).await,
            written => written,
        };
        // A terminating namespace refuses Events, and that must not hold its objects.
        if let Err(error) = written {
            tracing::info!("{error}");
        }
    }

    async fn count_again(&self, action: &str, name: &str, now: Option<Time>) -> Result<Event, ApiError> {
        let count = api::request(action, self.api.get(name)).await?.count.unwrap_or(1).saturating_add(1);
        let patch = Patch::Merge(json!({"count": count, "lastTimestamp": now}));
        api::request(action, self.api.patch(name, &PatchParams::default(), &patch)).await
    }
}
