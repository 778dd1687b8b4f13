//! Where runs happen. An [`Executor`] is given all that there is to know of one, and gives back its events.

pub(super) mod job;
mod local;
mod package;
mod tail;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use async_trait::async_trait;
use cap_std::fs::Dir;
use serde_json::{Value, json};
use tokio_util::codec::LinesCodecError;

pub(super) use self::local::Local;
use super::confinement::Rules;
use super::environment::Environment;
use super::protocol::{Event, ProtocolError, Request};
use super::workdir::Unwritable;
use crate::k8s::exec::Broken;
use crate::k8s::lease::Term;

const LINE_LIMIT: usize = 16 * 1024 * 1024;

#[async_trait]
pub(super) trait Executor: Send + Sync {
    /// Starts a run. In the provider's pod it works only within the term, and ends when the execution is dropped.
    /// In a Job it goes on without the provider.
    async fn start(&self, run: &PreparedRun, term: &Term) -> Result<Box<dyn Execution>, ExecutorError>;
}

/// A run that has started.
#[async_trait]
pub(super) trait Execution: Send {
    /// The next event, or none once the run has exited. Cancelling it loses nothing.
    async fn next_event(&mut self) -> Result<Option<Event>, ExecutorError>;

    /// What Ansible has printed so far, in whole lines.
    fn printed(&mut self) -> Printed;

    /// Asks the run to end by itself.
    fn stop(&mut self, stop: Stop);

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
    pub id: String,
    /// The folders of the cache that it reads.
    pub content: Vec<PathBuf>,
    /// Whether it is let finish when its object goes.
    pub is_apply: bool,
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

#[derive(Default)]
pub(super) struct Ended {
    pub status: Option<ExitStatus>,
    pub output: Printed,
    /// The rest is for a run in a Job. This is the file `workdir::LISTING`.
    pub listing: Option<String>,
    /// It has ended with its pod.
    pub is_lost: bool,
    /// Its pod has not answered.
    pub may_go_on: bool,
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
    #[error("lost touch with the Job's pod: {0}")]
    LostTouch(#[from] Broken),
    /// A command failed, or its time ran out.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error(transparent)]
    Workdir(#[from] Unwritable),
}

impl Place {
    fn to_json(&self) -> Value {
        let (directory, payloads) = (self.directory.to_string_lossy(), self.payloads.to_string_lossy());
        json!({"directory": directory, "variables": self.environment.all(), "rules": self.rules, "payloads": payloads})
    }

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
