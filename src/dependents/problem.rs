//! Why something could not be read or done.

use finale_apis::Blocker;

use crate::k8s::ApiError;
use crate::text;

const MOST_NAMED: usize = 10;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub(super) struct Problem {
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    Forbidden,
    /// Someone else wrote the object first.
    Overtaken,
    /// The request may have been carried out, or may still be.
    Unanswered,
    Other,
}

impl Problem {
    pub fn forbidden(message: String) -> Self {
        Self { message, cause: Cause::Forbidden }
    }

    /// Fails if there is any problem, and names the first few.
    pub fn unless_none(problems: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let mut problems: Vec<_> = problems.into_iter().collect();
        problems.dedup();
        let Some(first) = problems.first() else { return Ok(()) };
        let mut lines: Vec<_> = problems.iter().take(MOST_NAMED).map(|one| text::shorten(&one.message, 1500)).collect();
        if problems.len() > MOST_NAMED {
            lines.push(format!("and {} more", problems.len() - MOST_NAMED));
        }
        Err(Self { message: lines.join("\n"), cause: first.cause })
    }

    #[must_use]
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    pub fn blocker(&self) -> Blocker {
        Blocker::new(if self.cause == Cause::Forbidden { "Forbidden" } else { "ObserveFailed" }, &self.message)
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { message, cause: Cause::Other }
    }
}

impl From<crate::error::Error> for Problem {
    fn from(error: crate::error::Error) -> Self {
        error.to_string().into()
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        let cause = match error.code() {
            Some(403) => Cause::Forbidden,
            Some(409) => Cause::Overtaken,
            None | Some(408 | 500..) => Cause::Unanswered,
            Some(_) => Cause::Other,
        };
        Self { message: error.to_string(), cause }
    }
}

impl From<crate::k8s::InvalidName> for Problem {
    fn from(error: crate::k8s::InvalidName) -> Self {
        error.to_string().into()
    }
}

impl From<crate::k8s::InvalidName> for String {
    fn from(error: crate::k8s::InvalidName) -> Self {
        error.to_string()
    }
}
