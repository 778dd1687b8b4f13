//! Conditions, in Crossplane's shape.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One aspect of an object's state.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Condition {
    /// The aspect, such as Ready, Synced or TeardownReady.
    pub r#type: String,
    /// True, False or Unknown.
    pub status: String,
    /// The cause, in one word.
    pub reason: String,
    /// The cause in full, and the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// When the condition last changed.
    pub last_transition_time: DateTime<Utc>,
    /// The metadata.generation that the condition describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

impl Condition {
    /// A condition without a message or a time.
    pub fn new(r#type: &str, holds: bool, reason: impl std::fmt::Display) -> Self {
        let status = if holds { "True" } else { "False" };
        Self { r#type: r#type.into(), status: status.into(), reason: reason.to_string(), ..Self::default() }
    }

    /// One whose status is Unknown.
    pub fn unknown(r#type: &str, reason: impl std::fmt::Display) -> Self {
        Self { status: "Unknown".into(), ..Self::new(r#type, false, reason) }
    }

    /// The same condition, explained.
    #[must_use]
    pub fn because(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Whether it has a reason.
    pub fn is_for(&self, reason: impl std::fmt::Display) -> bool {
        self.reason == reason.to_string()
    }

    /// Whether the status is True.
    pub fn holds(&self) -> bool {
        self.status == "True"
    }

    /// Puts the condition in a list, and tells whether it said something new.
    /// One that says nothing new keeps its time, so that an idle object costs no write.
    #[doc(hidden)]
    pub fn set_in(mut self, conditions: &mut Vec<Self>, now: DateTime<Utc>) -> bool {
        let Some(old) = conditions.iter_mut().find(|old| old.r#type == self.r#type) else {
            conditions.push(Self { last_transition_time: now, ..self });
            return true;
        };
        self.last_transition_time = old.last_transition_time;
        let is_news = *old != self;
        if is_news {
            *old = Self { last_transition_time: now, ..self };
        }
        is_news
    }
}
