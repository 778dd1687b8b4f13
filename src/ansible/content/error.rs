//! Why content could not be installed.

use std::io;
use std::path::PathBuf;

use crate::ansible::confinement::ADVICE;
use crate::ansible::spec::SpecError;
use crate::ansible::workdir::Unwritable;

#[derive(Debug, thiserror::Error)]
pub(in crate::ansible) enum InstallError {
    #[error("cannot {action}: {cause}; check {fields}")]
    Command { action: String, cause: String, fields: &'static str },
    /// The same, where confinement may be the cause.
    #[error("{0}. {ADVICE}")]
    Confined(Box<Self>),
    #[error("the repository has no branch, tag or commit {0:?}; correct git.ref")]
    NoSuchRef(String),
    #[error("requirements of the ProviderConfig {0}")]
    Requirements(crate::error::Error),
    #[error("cannot read {}: {}; check the provider's --work-dir", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error(transparent)]
    Unwritable(#[from] Unwritable),
    #[error(transparent)]
    Spec(#[from] SpecError),
}
