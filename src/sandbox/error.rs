//! What can keep a sandbox from running.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

/// How much of a log explains an exit.
const LAST_LINES: usize = 10;

/// Why a sandbox did not start, or did not last.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
#[non_exhaustive]
pub enum Error {
    #[error(
        "the sandbox needs {packages} from conda-forge, and found no micromamba, mamba or conda to install with; \
         install one of those three (https://mamba.readthedocs.io), or put these packages' programs on PATH"
    )]
    NoInstaller { packages: String },
    #[error("{installer} could not install {packages} ({status}); fix what it reports, and run this again:\n{log}")]
    Install { installer: &'static str, packages: String, status: ExitStatus, log: String },
    #[error("the sandbox has nowhere to keep its tools; set XDG_CACHE_HOME or HOME")]
    NoCache,
    #[error("the sandbox's {name} stopped ({status}); its log ends:\n{log}")]
    Exited { name: String, status: ExitStatus, log: String },
    #[error("the sandbox waited {limit:?} in vain until {goal}; the machine may be short of memory or CPU")]
    TooSlow { goal: &'static str, limit: Duration },
    #[error("the sandbox cannot {action}: {cause}")]
    Cannot { action: String, cause: String },
}

impl Error {
    /// For `map_err`: names the action that failed.
    pub(super) fn cannot<Cause: Display>(action: impl Display) -> impl FnOnce(Cause) -> Self {
        move |cause| Self::Cannot { action: action.to_string(), cause: cause.to_string() }
    }
}

pub(super) fn tail(log: &Path) -> String {
    let log = std::fs::read(log).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<&str> = log.trim_end().lines().collect();
    lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")
}
