//! Why content could not be installed.

use std::io;
use std::path::PathBuf;

use crate::ansible::spec::SpecError;
use crate::ansible::workdir::Unwritable;

#[derive(Debug, thiserror::Error)]
pub(in crate::ansible) enum InstallError {
    #[error("cannot {action}: {cause}; check {fields}")]
    Command { action: String, cause: String, fields: &'static str },
    /// The same, with what may be behind it.
    #[error("{0}. {1}")]
    Advised(Box<Self>, &'static str),
    #[error("the repository has no branch, tag or commit {0:?}; correct git.ref")]
    NoSuchRef(String),
    #[error("commit {commit} has no {path:?}; push it, or correct {field}{hint}")]
    NoSuchPath { field: &'static str, path: PathBuf, commit: String, hint: &'static str },
    #[error("cannot read {}: {}; check the provider's --work-dir", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error(transparent)]
    Unwritable(#[from] Unwritable),
    #[error(transparent)]
    Spec(#[from] SpecError),
}
