//! The embedded Python package, and the interpreter that has Ansible.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Serialize;
use tokio::process::Command;

use super::process::{Process, Streams, json_line, place_line};
use crate::ansible::executor::{ExecutorError, Place};
use crate::ansible::workdir::{self, File};
use crate::k8s::lease::Term;
use crate::text;

macro_rules! embed {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../../python/", $path)))),*] };
}

const PACKAGE: &[(&str, &str)] = &embed![
    "launch.py",
    "finale_ansible/__init__.py",
    "finale_ansible/aim/__init__.py",
    "finale_ansible/aim/hooks.py",
    "finale_ansible/aim/host_key.sh",
    "finale_ansible/aim/host_keys.py",
    "finale_ansible/aim/links.py",
    "finale_ansible/aim/routes.py",
    "finale_ansible/aim/scope.py",
    "finale_ansible/confinement/__init__.py",
    "finale_ansible/confinement/kernel.py",
    "finale_ansible/confinement/landlock.py",
    "finale_ansible/confinement/seccomp.py",
    "finale_ansible/connections.py",
    "finale_ansible/events.py",
    "finale_ansible/galaxy.py",
    "finale_ansible/home.py",
    "finale_ansible/hooks.py",
    "finale_ansible/imports.py",
    "finale_ansible/internals.py",
    "finale_ansible/job.py",
    "finale_ansible/listing.py",
    "finale_ansible/litter.py",
    "finale_ansible/looking.py",
    "finale_ansible/machines.py",
    "finale_ansible/main_content.py",
    "finale_ansible/masking.py",
    "finale_ansible/modules.py",
    "finale_ansible/old_templating.py",
    "finale_ansible/passwords.py",
    "finale_ansible/pipelining.py",
    "finale_ansible/place.py",
    "finale_ansible/playbook.py",
    "finale_ansible/plugins/callback/finale.py",
    "finale_ansible/plugins/filter/finale.py",
    "finale_ansible/request.py",
    "finale_ansible/resolver.py",
    "finale_ansible/results.py",
    "finale_ansible/secret_vars.py",
    "finale_ansible/supervisor.py",
    "finale_ansible/traits.py",
    "finale_ansible/warm/__init__.py",
    "finale_ansible/warm/ending.py",
    "finale_ansible/warm/frozen.py",
    "finale_ansible/warm/interpreter.py",
    "finale_ansible/warm/memory.py",
    "finale_ansible/warm/payloads.py",
    "finale_ansible/warm/plugins.py",
    "finale_ansible/warm/preload.py",
    "finale_ansible/warm/runs.py",
    "finale_ansible/warm/server.py",
    "finale_ansible/workers.py",
];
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
        let folder = root.join(text::digest(&PACKAGE));
        let write = |dir| PACKAGE.iter().try_for_each(|(path, source)| workdir::write(&dir, &File::new(path, *source)));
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
