//! Where runs happen. An [`Executor`] is given all that there is to know of one, and gives back its events.

mod local;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use async_trait::async_trait;
use cap_std::fs::Dir;
use tokio_util::codec::LinesCodecError;

pub(super) use self::local::Local;
use super::confinement::Rules;
use super::environment::Environment;
use super::protocol::{Event, ProtocolError, Request};
use super::workdir::Unwritable;
use crate::k8s::lease::Term;

#[async_trait]
pub(super) trait Executor: Send + Sync {
    /// Starts a run. It may work only within the term, and ends when the execution is dropped.
    async fn start(&self, run: &PreparedRun, term: &Term) -> Result<Box<dyn Execution>, ExecutorError>;
}

/// A run that has started.
#[async_trait]
pub(super) trait Execution: Send {
    /// The next event, or none once the run has exited. Cancelling it loses nothing.
    async fn next_event(&mut self) -> Result<Option<Event>, ExecutorError>;

    /// What Ansible has printed so far, in whole lines.
    fn printed(&self) -> Printed;

    /// Asks the run to end by itself.
    fn stop(&self, stop: Stop);

    /// Ends the run if it is still going, and waits until none of its processes is left.
    async fn finish(self: Box<Self>) -> Ended;
}

/// After which task a run is to end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stop {
    AfterTask,
    /// The first that leaves no handler waiting.
    WhenSafe,
}

/// The end of standard error, from the start of a line.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Printed {
    pub text: String,
    pub lines_before: usize,
}

/// A run whose files are in place. It is plain data, and knows nothing of the object or its record.
pub(super) struct PreparedRun {
    pub request: Request,
    pub place: Place,
}

/// The surroundings of a run, or of a command that installs for one. The twin of `place.py`.
#[derive(Clone)]
pub(super) struct Place {
    pub directory: PathBuf,
    pub environment: Environment,
    /// Set if it is confined.
    pub rules: Option<Rules>,
    /// Where a confined run keeps the payloads of modules.
    pub payloads: PathBuf,
}

pub(super) struct Ended {
    pub status: Option<ExitStatus>,
    pub output: Printed,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ExecutorError {
    #[error("cannot start ansible-playbook: {0}; put ansible-core on the provider's PATH")]
    NoAnsible(io::Error),
    #[error("ansible-core {0}.{1} is too old; install 2.16 or newer")]
    OldAnsible(u32, u32),
    #[error("cannot start {}: {}", .0.display(), .1)]
    Start(PathBuf, io::Error),
    #[error("{program} does not work: {complaint}")]
    Broken { program: String, complaint: String },
    #[error("cannot read the job's output: {0}")]
    Output(#[from] LinesCodecError),
    /// A command failed, or its time ran out.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error(transparent)]
    Workdir(#[from] Unwritable),
}

impl Place {
    pub fn let_read<'a>(&mut self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        if let Some(rules) = &mut self.rules {
            rules.let_read(paths);
        }
    }

    /// Opens a folder on behalf of what runs here, if that could.
    pub fn open(&self, path: &Path) -> Option<Dir> {
        match &self.rules {
            Some(rules) => rules.open(path),
            None => Dir::open_ambient_dir(path, cap_std::ambient_authority()).ok(),
        }
    }
}

impl Ended {
    /// How the process ended, and the last lines that it printed.
    pub fn last_words(&self) -> String {
        let mut lines: Vec<_> =
            self.output.text.lines().map(str::trim).filter(|line| !line.is_empty()).rev().take(6).collect();
        lines.reverse();
        let status = self.status.map_or("no exit status".into(), |status| status.to_string());
        format!("{} ({status})", lines.join(" "))
    }
}
