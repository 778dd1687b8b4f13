//! The warm processes, which have imported Ansible and fork for each run. `python/finale_ansible/warm/` is their side.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::Deserialize;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::process::{Process, Streams, json_line, place_line};
use super::program::Program;
use crate::ansible::executor::{Place, PreparedRun};
use crate::ansible::workdir;
use crate::k8s::lease::Term;

/// Each takes about 60 MB. Runs with yet another environment are cold until one has expired.
const MOST_SERVERS: usize = 4;
/// A warm process that has not answered by then is taken for stuck.
const ANSWER_LIMIT: Duration = Duration::from_secs(60);

/// Ansible reads its settings from the environment as it is imported, so each environment needs a process of its own.
/// The key also says whether its runs are confined: a fork has all that is in its parent's memory.
type Servers = HashMap<(BTreeMap<String, String>, bool), Arc<Server>>;

pub(super) struct Pool {
    folder: PathBuf,
    idle_timeout: Duration,
    servers: Mutex<Servers>,
}

/// It ends by itself when it is idle or outdated, and once this is dropped and its runs are over.
struct Server {
    socket: UnixStream,
    life: JoinHandle<()>,
    kill: CancellationToken,
    /// Its runs hold this too: they outlive a server that is killed, and would write the folder anew.
    folder: Arc<TempDir>,
}

/// Why a run has to be cold.
#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("all {MOST_SERVERS} warm processes have other environments")]
    Full,
    #[error("cannot start a warm process: {0}")]
    Start(io::Error),
    #[error("the warm process has ended: {0}")]
    Ended(#[from] io::Error),
    #[error("the warm process does not answer")]
    Silent,
    /// The fork would differ from a new process.
    #[error("{0}")]
    Declined(String),
}

#[derive(Deserialize)]
struct Answer {
    obstacle: Option<String>,
}

impl Pool {
    pub fn new(folder: PathBuf, idle_timeout: Duration) -> Self {
        // What is in it was left by a provider that was killed.
        drop(std::fs::remove_dir_all(&folder));
        Self { folder, idle_timeout, servers: Mutex::default() }
    }

    /// Starts a run. An error says why it has to be cold, and then nothing of it has been done.
    pub async fn start(&self, program: &Program, run: &PreparedRun, term: &Term) -> Result<Process, Obstacle> {
        let server = self.server_for(program, &run.place)?;
        let forked = tokio::time::timeout(ANSWER_LIMIT, server.fork(run, term)).await.unwrap_or_else(|_| {
            server.kill.cancel();
            Err(Obstacle::Silent)
        });
        if let Err(Obstacle::Silent | Obstacle::Ended(_)) = forked {
            self.servers().retain(|_, other| !Arc::ptr_eq(other, &server));
        }
        forked
    }

    fn server_for(&self, program: &Program, place: &Place) -> Result<Arc<Server>, Obstacle> {
        let mut servers = self.servers();
        servers.retain(|_, server| !server.life.is_finished());
        let key = (place.environment.shared.clone(), place.rules.is_some());
        if let Some(server) = servers.get(&key) {
            return Ok(server.clone());
        }
        if servers.len() >= MOST_SERVERS {
            return Err(Obstacle::Full);
        }
        let server = Arc::new(self.spawn(program, place).map_err(Obstacle::Start)?);
        servers.insert(key, server.clone());
        Ok(server)
    }

    fn servers(&self) -> MutexGuard<'_, Servers> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn spawn(&self, program: &Program, place: &Place) -> io::Result<Server> {
        workdir::create_private(&self.folder)?;
        let folder = Arc::new(tempfile::tempdir_in(&self.folder)?);
        let (socket, theirs) = socket_pair()?;
        let mut command = program.command("warm");
        command.args([
            self.idle_timeout.as_secs_f64().to_string().as_str(),
            place.rules.as_ref().map_or("open", |_| "confined"),
        ]);
        if place.rules.is_some() {
            command.env_clear();
        }
        command.env("HOME", folder.path().join("home")).envs(&place.environment.shared);
        command.current_dir(folder.path()).env("ANSIBLE_LOCAL_TEMP", folder.path()).process_group(0);
        // If it fails, the cold run that follows says why, with secrets masked.
        let mut child = command.stdin(theirs).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let kill = CancellationToken::new();
        let (killed, in_use) = (kill.clone(), folder.clone());
        let life = tokio::spawn(async move {
            if killed.run_until_cancelled(child.wait()).await.is_none() {
                drop(child.kill().await);
            }
            drop(in_use);
        });
        Ok(Server { socket, life, kill, folder })
    }
}

impl Server {
    /// The job is sent only once the fork has agreed to it, so a run that is given up on can never start late.
    async fn fork(&self, run: &PreparedRun, term: &Term) -> Result<Process, Obstacle> {
        let (streams, [input, output, errors]) = Streams::open(Vec::new(), term)?;
        let (line, theirs) = socket_pair()?;
        self.send(&[&input, &output, &errors, &theirs].map(AsFd::as_fd))?;
        drop((input, output, errors, theirs));

        let (mut line, mut answer) = (BufReader::new(line), String::new());
        line.write_all(&place_line(&run.place)?).await?;
        line.read_line(&mut answer).await?;
        if let Some(obstacle) = serde_json::from_str::<Answer>(&answer).map_err(io::Error::from)?.obstacle {
            return Err(Obstacle::Declined(obstacle));
        }
        line.write_all(&json_line(&run.request)?).await?;
        let folder = self.folder.clone();
        Ok(streams.until(async move {
            let _in_use = folder;
            let code = line.lines().next_line().await.ok()??.parse::<i32>().ok()?;
            Some(ExitStatus::from_raw(code << 8))
        }))
    }

    fn send(&self, streams: &[BorrowedFd<'_>; 4]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        rights.push(SendAncillaryMessage::ScmRights(streams));
        sendmsg(&self.socket, &[IoSlice::new(b".")], &mut rights, SendFlags::NOSIGNAL)?;
        Ok(())
    }
}

/// Our end, and a blocking one for Python.
fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}
