//! Why something could not be read or done.

use std::fmt::Display;

use finale_apis::dependents::{OWNER_UID, Row};
use finale_apis::{BlockReason, Blocker, Finding, Fix, Risk};

use super::entry::EntryError;
use super::row;
use crate::k8s::{ApiError, InvalidName};
use crate::text;

const MOST_NAMED: usize = 10;

/// What only an edit of the spec can mend.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum SpecError {
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Entry(#[from] EntryError),
    #[error("$({0}) is no text, so it must be a whole value")]
    NotText(String),
    #[error(
        "a Secret's value cannot be part of a name, a path, a line or an item's key, since status lists those; \
         put it in a value"
    )]
    SecretInName,
    #[error("the manifest has no {0}; give it one, as text")]
    MissingField(&'static str),
    #[error("{0} is no map; make it one")]
    NotAMap(&'static str),
    #[error("stringData.{0} is no text; put it in quotes")]
    StringData(String),
    #[error("the item has no text or number under its key {0:?}; give it one")]
    ItemWithoutKey(String),
    #[error("set exactly one of line, value, and item with key")]
    EntryShape,
    #[error("trackingKeys must differ from each other and from {OWNER_UID}; make a new set")]
    TrackingKeys,
    #[error("the spec and its ledger would take {0} KiB, and the limit is {1} KiB; split the set")]
    TooLarge(usize, usize),
}

/// One or more errors of a set: as one message for people, and as findings for programs.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct SetError {
    pub message: String,
    /// Of the first error.
    pub cause: Cause,
    pub findings: Vec<Finding>,
    pub fixes: Vec<Fix>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    Forbidden,
    /// Someone else wrote the object first.
    Conflict,
    /// The request may have been carried out, or may still be.
    Unanswered,
    /// Some fields are not valid, or may not change.
    Invalid,
    Other,
}

/// It has no patch: that would have to repeat every manifest of the list, a Secret's too.
pub(crate) fn retain_rows() -> Fix {
    Fix::new("To leave what blocks, list it in spec.forProvider with retain: true", Risk::LeavesBehind, None)
}

impl SetError {
    pub fn new(message: impl Display) -> Self {
        let message = message.to_string();
        Self { findings: vec![Finding::new(&message)], message, cause: Cause::Other, fixes: Vec::new() }
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self { cause: Cause::Forbidden, ..Self::new(message) }
    }

    /// Whether the server has turned down what was sent, and might take something else.
    pub fn is_refusal(&self) -> bool {
        !matches!(self.cause, Cause::Conflict | Cause::Unanswered)
    }

    /// Fails if there is any error. The message names the first few.
    pub fn unless_none(errors: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let errors: Vec<_> = errors.into_iter().collect();
        let Some(cause) = errors.first().map(|first| first.cause) else { return Ok(()) };
        let mut messages: Vec<_> = errors.iter().map(|error| &error.message).collect();
        messages.dedup();
        let mut lines: Vec<_> = messages.iter().take(MOST_NAMED).map(|message| text::shorten(message, 1500)).collect();
        if messages.len() > MOST_NAMED {
            lines.push(format!("and {} more", messages.len() - MOST_NAMED));
        }
        let mut fixes: Vec<_> = errors.iter().flat_map(|error| error.fixes.clone()).collect();
        fixes.dedup();
        let findings = errors.into_iter().flat_map(|error| error.findings).collect();
        Err(Self { message: lines.join("\n"), cause, findings, fixes })
    }

    /// The values, if there is no error among them.
    pub fn all<T>(results: Vec<Result<T, Self>>) -> Result<Vec<T>, Self> {
        Self::unless_none(results.iter().filter_map(|result| result.as_ref().err().cloned()))?;
        results.into_iter().collect()
    }

    /// Puts a subject before the message, and before each finding that names no thing.
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        let unnamed = self.findings.iter_mut().filter(|it| it.thing.is_none()).map(|it| &mut it.message);
        unnamed.chain([&mut self.message]).for_each(|message| *message = format!("{subject}: {message}"));
        self
    }

    /// Names the row as the thing of the findings. The message stays.
    #[must_use]
    pub fn of_row(mut self, row: &Row) -> Self {
        self.findings.iter_mut().for_each(|finding| finding.thing = Some(row::describe(row)));
        self
    }

    pub fn blocker(self) -> Blocker {
        let reason = if self.cause == Cause::Forbidden { BlockReason::Forbidden } else { BlockReason::ObserveFailed };
        Blocker::new(reason, self.message).with_findings(self.findings).with_fixes(self.fixes)
    }
}

impl From<SpecError> for SetError {
    fn from(error: SpecError) -> Self {
        Self::new(error)
    }
}

impl From<ApiError> for SetError {
    fn from(error: ApiError) -> Self {
        let cause = match error.code() {
            Some(403) => Cause::Forbidden,
            Some(409) => Cause::Conflict,
            None | Some(408 | 500..) => Cause::Unanswered,
            Some(_) if error.is_about_fields() => Cause::Invalid,
            Some(_) => Cause::Other,
        };
        Self { cause, ..Self::new(error) }
    }
}
