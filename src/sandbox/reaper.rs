//! Processes and a folder that cannot outlive their owner, however it ends.
//!
//! A killed owner runs no destructor, but the kernel still closes its pipes. Two small shells wait for that:
//!
//! ```text
//! owner ──pipe──▶ watchdog: kills its process group, which has every process
//! owner and every process ──pipe──▶ janitor: removes the folder
//! ```
//!
//! Neither is in the terminal's process group, so Ctrl-C reaches only the owner, which may have work to finish.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::error::{Error, tail};

const WATCHDOG: &str = "read -r _; kill -s KILL 0";
/// The second try is for the children of a killed process, which may take a moment to follow it.
const JANITOR: &str = r#"PATH=$PATH:/usr/bin:/bin; cat; rm -rf "$1" || { sleep 2; rm -rf "$1"; }"#;

pub(super) struct Reaper {
    watchdog: Child,
    janitor: Child,
    processes: Vec<Process>,
}

struct Process {
    name: String,
    child: Child,
    log: PathBuf,
}

impl Reaper {
    /// Takes charge of `folder`.
    pub(super) fn new(folder: &Path) -> Result<Self, Error> {
        let janitor = shell(JANITOR).arg(folder).spawn().map_err(Error::cannot("start /bin/sh"))?;
        let watchdog = shell(WATCHDOG).spawn().map_err(Error::cannot("start /bin/sh"))?;
        Ok(Self { watchdog, janitor, processes: Vec::new() })
    }

    /// Starts a process whose stderr goes to `log`.
    pub(super) fn spawn(&mut self, name: &str, mut command: Command, log: &Path) -> Result<(), Error> {
        let child = command
            .process_group(Pid::from_child(&self.watchdog).as_raw_pid())
            .stdin(Stdio::null())
            .stdout(self.pipe_to_janitor().map_err(Error::cannot("share a pipe"))?)
            .stderr(File::create(log).map_err(Error::cannot(format!("create {}", log.display())))?)
            .spawn()
            .map_err(Error::cannot(format!("start {name}")))?;
        self.processes.push(Process { name: name.into(), child, log: log.into() });
        Ok(())
    }

    /// Fails if a process has exited.
    pub(super) fn check(&mut self) -> Result<(), Error> {
        for Process { name, child, log } in &mut self.processes {
            if let Some(status) = child.try_wait().map_err(Error::cannot(format!("check on {name}")))? {
                return Err(Error::Exited { name: name.clone(), status, log: tail(log) });
            }
        }
        Ok(())
    }

    /// The id of a process, unless it has exited and the id may be another's.
    pub(super) fn running(&mut self, name: &str) -> Option<Pid> {
        let Process { child, .. } = self.processes.iter_mut().find(|process| process.name == name)?;
        matches!(child.try_wait(), Ok(None)).then(|| Pid::from_child(child))
    }

    pub(super) fn terminate(&mut self, name: &str) {
        if let Some(pid) = self.running(name) {
            let _ = kill_process(pid, Signal::TERM);
        }
    }

    /// Kills a process, and no longer counts its exit as a failure.
    pub(super) fn discard(&mut self, name: &str) {
        for mut process in self.processes.extract_if(.., |process| process.name == name) {
            let _ = process.child.kill().and_then(|()| process.child.wait());
        }
    }

    fn pipe_to_janitor(&self) -> io::Result<OwnedFd> {
        self.janitor.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?.as_fd().try_clone_to_owned()
    }
}

impl Drop for Reaper {
    /// `wait` closes a child's stdin first, so this sets off just what the owner's death would.
    fn drop(&mut self) {
        let processes = self.processes.iter_mut().map(|process| &mut process.child);
        for child in [&mut self.watchdog, &mut self.janitor].into_iter().chain(processes) {
            let _ = child.wait();
        }
    }
}

fn shell(script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "finale-sandbox"]).process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}
