//! Core v1 Events, which are the only ones that Crossplane lets a provider write. Each is also a log line.

use finale_apis::EventReason;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{Api, ObjectMeta, PostParams};

use super::{Key, api};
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
        // The name follows from the content, so a step that a crash repeats leaves one Event.
        let suffix = text::digest(&(&self.subject.uid, self.generation, reason, message));
        let prefix: String = self.subject.name.iter().flat_map(|name| name.chars()).take(200).collect();
        let name = format!("{}.{suffix}", prefix.trim_end_matches(['.', '-']));
        let now = Some(Time(k8s_openapi::jiff::Timestamp::now()));
        let event = Event {
            metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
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
        // A terminating namespace refuses Events, and that must not hold its objects.
        match api::request(format!("write the Event {reason}"), self.api.create(&PostParams::default(), &event)).await {
            Err(error) if !error.is_conflict() => tracing::info!("{error}"),
            _ => {}
        }
    }
}
