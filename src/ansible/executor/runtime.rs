//! The embedded Python package, and the interpreter that has Ansible.

use std::path::PathBuf;
use std::process::Stdio;

use tokio::sync::OnceCell;

use crate::ansible::workdir::{self, File};
use crate::managed::text;

macro_rules! embed {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../python/", $path)))),*] };
}

const PACKAGE: &[(&str, &str)] = &embed![
    "launch.py",
    "finale_ansible/__init__.py",
    "finale_ansible/connections.py",
    "finale_ansible/events.py",
    "finale_ansible/hooks.py",
    "finale_ansible/internals.py",
    "finale_ansible/old_templating.py",
    "finale_ansible/playbook.py",
    "finale_ansible/plugins/callback/finale.py",
    "finale_ansible/plugins/filter/finale.py",
    "finale_ansible/request.py",
    "finale_ansible/results.py",
    "finale_ansible/secret_vars.py",
    "finale_ansible/supervisor.py",
    "finale_ansible/traits.py",
];
const OLDEST_ANSIBLE: (u32, u32) = (2, 16);

/// The command that starts a job.
#[derive(Clone)]
pub(in crate::ansible) struct Program {
    pub python: PathBuf,
    pub script: PathBuf,
}

pub(in crate::ansible) struct Runtime {
    root: PathBuf,
    program: OnceCell<Program>,
}

impl Runtime {
    pub fn new(root: PathBuf) -> Self {
        Self { root, program: OnceCell::new() }
    }

    /// Set up by the first run, so that an idle provider starts no process.
    pub async fn program(&self) -> Result<&Program, String> {
        let set_up = async || {
            let folder = self.root.join(text::digest(&PACKAGE));
            let written =
                PACKAGE.iter().try_for_each(|(path, source)| workdir::write(&folder, &File::new(path, *source)));
            written.map_err(|error| {
                format!("cannot write in {}: {error}; check the provider's --work-dir", folder.display())
            })?;
            Ok(Program { python: find_python().await?, script: folder.join("launch.py") })
        };
        self.program.get_or_try_init(set_up).await
    }
}

/// Ansible knows its own interpreter, whatever shim or wrapper is on PATH.
async fn find_python() -> Result<PathBuf, String> {
    let mut command = tokio::process::Command::new("ansible-playbook");
    let output = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output().await;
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
    Ok(python)
}

fn parse_version(text: &str) -> Option<((u32, u32), PathBuf)> {
    let mut numbers = text.split_once("[core ")?.1.split('.').map(|number| number.parse().ok());
    let line = text.lines().find(|line| line.trim_start().starts_with("python version"))?;
    let python = line.trim_end().strip_suffix(')')?.rsplit_once("] (")?.1;
    Some(((numbers.next()??, numbers.next()??), python.into()))
}
