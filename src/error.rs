//! The error that crosses the public API.

/// Any error. Its text is shown to the user, so it should name the cause and the fix, and hold no secret.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
