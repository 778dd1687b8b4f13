//! The embedded Python package, and the interpreter that has Ansible.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Serialize;
use tokio::process::Command;

use super::process::{Process, Streams, json_line, place_line};
use crate::ansible::executor::{ExecutorError, Place, package};
use crate::ansible::workdir::{self, File};
use crate::k8s::lease::Term;
use crate::text;

const OLDEST_ANSIBLE: Version = (2, 16);
/// Those of which it is known what importing them freezes.
const WARM_ANSIBLE: RangeInclusive<Version> = (2, 19)..=(2, 22);

type Version = (u32, u32);

/// The command that starts a job.
pub(super) struct Program {
    pub python: PathBuf,
    /// Where Python, Ansible and the embedded package are.
    pub files: Vec<PathBuf>,
    folder: PathBuf,
    runs: PathBuf,
    ansible: Version,
}

impl Program {
    /// Writes the package below `root`, finds Ansible, and has Python compile the one and tell where its files are.
    pub async fn set_up(root: &Path, runs: &Path) -> Result<Self, ExecutorError> {
        let sources = package::sources();
        let folder = root.join(text::digest(&sources));
        let write = |dir| sources.iter().try_for_each(|(path, source)| workdir::write(&dir, &File::new(path, *source)));
        workdir::open(&folder).and_then(write).map_err(workdir::unwritable(&folder))?;
        let (ansible, python) = find_ansible(&root.join("scratch")).await?;
        let program = Self { python, files: Vec::new(), folder, runs: runs.into(), ansible };
        let output = program.command("prepare").stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.map_err(|error| ExecutorError::Start(program.python.clone(), error))?;
        let files = serde_json::from_slice(&output.stdout).map_err(|_| broken(program.python.display(), &output))?;
        Ok(Self { files, ..program })
    }

    pub fn can_stay_warm(&self) -> bool {
        WARM_ANSIBLE.contains(&self.ansible)
    }

    /// Starts a new Python. The job goes through standard input, so nothing of it shows among a process's arguments.
    ///
    /// That Python is the supervisor, and has the provider's environment. Only its child enters the job's place.
    pub fn start(&self, place: &Place, job: &impl Serialize, term: &Term) -> Result<Process, ExecutorError> {
        let start = || {
            let (streams, [input, output, errors]) =
                Streams::open([place_line(place)?, json_line(job)?].concat(), term)?;
            let mut child = self.command("cold").stdin(input).stdout(output).stderr(errors).spawn()?;
            Ok(streams.until(async move { child.wait().await.ok() }))
        };
        start().map_err(|error| ExecutorError::Start(self.python.clone(), error))
    }

    /// `launch.py`, in a directory that no job can write to.
    pub fn command(&self, mode: &str) -> Command {
        let mut command = Command::new(&self.python);
        command.arg(self.folder.join("launch.py")).arg(mode).arg(&self.runs).current_dir(&self.folder);
        command
    }
}

fn broken(program: impl ToString, output: &std::process::Output) -> ExecutorError {
    let complaint = text::shorten(String::from_utf8_lossy(&output.stderr).trim(), 1000);
    ExecutorError::Broken { program: program.to_string(), complaint }
}

/// Ansible knows its own interpreter, whatever shim or wrapper is on PATH.
async fn find_ansible(scratch: &Path) -> Result<(Version, PathBuf), ExecutorError> {
    let mut command = Command::new("ansible-playbook");
    command.arg("--version").env("ANSIBLE_LOCAL_TEMP", scratch);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    // With what an earlier one has left that was killed.
    drop(tokio::fs::remove_dir_all(scratch).await);
    let output = output.map_err(ExecutorError::NoAnsible)?;
    let (version, python) = parse_version(&String::from_utf8_lossy(&output.stdout))
        .ok_or_else(|| broken("ansible-playbook --version", &output))?;
    if version < OLDEST_ANSIBLE {
        return Err(ExecutorError::OldAnsible(version.0, version.1));
    }
    tracing::info!("using ansible-core {}.{} with {}", version.0, version.1, python.display());
    if !WARM_ANSIBLE.contains(&version) {
        tracing::info!("every run will be cold: this version is not among those known to be safe to keep warm");
    }
    Ok((version, python))
}

fn parse_version(text: &str) -> Option<(Version, PathBuf)> {
    let mut numbers = text.split_once("[core ")?.1.split('.').map(|number| number.parse().ok());
    let line = text.lines().find(|line| line.trim_start().starts_with("python version"))?;
    let python = line.trim_end().strip_suffix(')')?.rsplit_once("] (")?.1;
    Some(((numbers.next()??, numbers.next()??), python.into()))
}
