//! The embedded Python package, the interpreter that has Ansible, and the choice between a warm run and a cold one.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::OnceCell;

use super::Request;
use super::process::{Launcher, Process};
use super::warm::Pool;
use crate::ansible::metrics::Metrics;
use crate::ansible::workdir::{self, File};
use crate::k8s::lease::Term;
use crate::text;

macro_rules! embed {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../python/", $path)))),*] };
}

const PACKAGE: &[(&str, &str)] = &embed![
    "launch.py",
    "finale_ansible/__init__.py",
    "finale_ansible/aim/__init__.py",
    "finale_ansible/aim/hooks.py",
    "finale_ansible/aim/host_key.sh",
    "finale_ansible/aim/host_keys.py",
    "finale_ansible/aim/links.py",
    "finale_ansible/aim/machines.py",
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
#[derive(Clone)]
pub(in crate::ansible) struct Program {
    pub python: PathBuf,
    /// Where Python, Ansible and the embedded package are.
    pub files: Vec<PathBuf>,
    folder: PathBuf,
    runs: PathBuf,
    ansible: Version,
}

impl Program {
    /// `launch.py`, in a directory that no job can write to.
    pub(super) fn command(&self, mode: &str) -> Command {
        let mut command = Command::new(&self.python);
        command.arg(self.folder.join("launch.py")).arg(mode).arg(&self.runs).current_dir(&self.folder);
        command
    }

    async fn prepared(self) -> Result<Self, String> {
        let output = self.command("prepare").stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.map_err(|error| format!("cannot start {}: {error}", self.python.display()))?;
        let files = serde_json::from_slice(&output.stdout).map_err(|_| {
            let complaint = text::shorten(String::from_utf8_lossy(&output.stderr).trim(), 1000);
            format!("{} does not work: {complaint}", self.python.display())
        })?;
        Ok(Self { files, ..self })
    }
}

pub(in crate::ansible) struct Runtime {
    root: PathBuf,
    /// Where each run has a folder for its sockets and temporary files.
    pub runs: PathBuf,
    program: OnceCell<Program>,
    warm: Option<Pool>,
    metrics: Metrics,
}

impl Runtime {
    /// Without `keep_warm_for`, every run is cold.
    pub fn new(work_dir: &Path, keep_warm_for: Option<Duration>, metrics: Metrics) -> Self {
        let (root, runs) = (work_dir.join(".python"), work_dir.join(".runs"));
        // What is in it was left by a provider that was killed.
        drop(std::fs::remove_dir_all(&runs));
        let runs = if suits_ssh(&runs) { runs } else { "/tmp".into() };
        let warm = keep_warm_for.map(|idle_timeout| Pool::new(root.join("warm"), idle_timeout));
        Self { root, runs, program: OnceCell::new(), warm, metrics }
    }

    /// Forks a warm process where that is sure to match a new one, and starts a new one elsewhere.
    pub(super) async fn start(&self, launcher: &Launcher, request: &Request, term: &Term) -> Result<Process, String> {
        if let Some(pool) = self.warm.as_ref().filter(|_| WARM_ANSIBLE.contains(&launcher.program.ansible)) {
            match pool.start(launcher, request, term).await {
                Ok(process) => {
                    self.metrics.count_start("warm");
                    return Ok(process);
                }
                Err(obstacle) => tracing::info!("the run is cold: {}", text::shorten(&obstacle, 500)),
            }
        }
        self.metrics.count_start("cold");
        launcher.start(request, term)
    }

    /// Set up by the first run, so that an idle provider starts no process.
    pub async fn program(&self) -> Result<&Program, String> {
        let set_up = async || {
            let folder = self.root.join(text::digest(&PACKAGE));
            let written = workdir::open(&folder).and_then(|folder| {
                PACKAGE.iter().try_for_each(|(path, source)| workdir::write(&folder, &File::new(path, *source)))
            });
            written.map_err(|error| {
                format!("cannot write in {}: {error}; check the provider's --work-dir", folder.display())
            })?;
            let (ansible, python) = find_ansible(&self.root.join("scratch")).await?;
            Program { python, files: Vec::new(), folder, runs: self.runs.clone(), ansible }.prepared().await
        };
        self.program.get_or_try_init(set_up).await
    }
}

/// A socket's path has 107 bytes, of which a run's folder and the name take 82. It also stands in ssh's options.
fn suits_ssh(folder: &Path) -> bool {
    folder
        .to_str()
        .is_some_and(|path| path.len() <= 25 && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)))
}

/// Ansible knows its own interpreter, whatever shim or wrapper is on PATH.
async fn find_ansible(scratch: &Path) -> Result<(Version, PathBuf), String> {
    let mut command = Command::new("ansible-playbook");
    command.arg("--version").env("ANSIBLE_LOCAL_TEMP", scratch);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    // With what an earlier one has left that was killed.
    drop(tokio::fs::remove_dir_all(scratch).await);
    let output = output
        .map_err(|error| format!("cannot start ansible-playbook: {error}; put ansible-core on the provider's PATH"))?;
    let (version, python) = parse_version(&String::from_utf8_lossy(&output.stdout)).ok_or_else(|| {
        format!(
            "ansible-playbook --version does not work: {}",
            text::shorten(String::from_utf8_lossy(&output.stderr).trim(), 1000)
        )
    })?;
    if version < OLDEST_ANSIBLE {
        return Err(format!("ansible-core {}.{} is too old; install 2.16 or newer", version.0, version.1));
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
