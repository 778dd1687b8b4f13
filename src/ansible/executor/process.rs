//! A supervised child process. It, and all that it started, ends when this handle is dropped or the provider dies.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use super::runtime::Program;
use crate::managed::Deadline;

const HEARTBEAT: Duration = Duration::from_secs(1);
const LINE_LIMIT: usize = 1024 * 1024;
/// How much of what Ansible prints is kept, from the end.
const OUTPUT_LIMIT: usize = 256 * 1024;
const COMMAND_LINES_LIMIT: usize = 10_000;
/// A daemon that a task started may keep a pipe open for good, so its end is not waited for.
const DRAIN_PATIENCE: Duration = Duration::from_millis(200);

/// Starts jobs in one directory and environment.
#[derive(Clone)]
pub(in crate::ansible) struct Launcher {
    pub program: Program,
    pub directory: PathBuf,
    pub environment: BTreeMap<String, String>,
}

pub(super) struct Process {
    child: Child,
    /// The supervisor ends the job when this is dropped.
    lifeline: AbortOnDropHandle<()>,
    lines: FramedRead<ChildStdout, LinesCodec>,
    output: JoinHandle<String>,
    /// Tells the reader of `output` that little more is to come.
    exited: DropGuard,
}

pub(super) struct Ended {
    pub status: Option<ExitStatus>,
    /// The end of standard error, from the start of a line.
    pub output: String,
}

impl Launcher {
    /// The job goes through standard input, so nothing of it shows among a process's arguments.
    pub(super) async fn start(&self, job: &impl Serialize) -> Result<Process, String> {
        let Program { python, script } = &self.program;
        let failed = |error: std::io::Error| format!("cannot start {}: {error}", python.display());
        let mut line = serde_json::to_vec(job).map_err(|error| failed(error.into()))?;
        line.push(b'\n');
        let mut command = Command::new(python);
        command.arg(script).current_dir(&self.directory).envs(&self.environment);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three were asked to be pipes")
        };
        let lifeline = AbortOnDropHandle::new(tokio::spawn(keep_alive(stdin, line)));
        let lines = FramedRead::new(stdout, LinesCodec::new_with_max_length(LINE_LIMIT));
        let exited = CancellationToken::new();
        let output = tokio::spawn(tail(stderr, exited.clone()));
        Ok(Process { child, lifeline, lines, output, exited: exited.drop_guard() })
    }

    /// Runs a command to its end, and returns the lines of its standard output.
    pub async fn output_of(&self, command: &[&OsStr], deadline: &Deadline) -> Result<Vec<String>, String> {
        let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
        let mut process = self.start(&serde_json::json!({ "command": words })).await?;
        let mut lines = Vec::new();
        let read = async {
            while let Some(line) = process.next_line().await? {
                lines.extend((lines.len() < COMMAND_LINES_LIMIT).then_some(line));
            }
            Ok(())
        };
        let read = tokio::select! {
            read = read => read,
            cause = deadline.reached() => Err(cause),
        };
        let ended = process.finish().await;
        read?;
        if ended.status.is_some_and(|status| status.success()) { Ok(lines) } else { Err(ended.last_words()) }
    }
}

impl Process {
    /// The next line of standard output, or none once the process has exited. Cancelling it loses nothing.
    pub async fn next_line(&mut self) -> Result<Option<String>, String> {
        let line = tokio::select! {
            biased;
            Some(line) = self.lines.next() => Some(line),
            _ = self.child.wait() => tokio::time::timeout(DRAIN_PATIENCE, self.lines.next()).await.ok().flatten(),
        };
        line.transpose().map_err(|error| format!("cannot read the job's output: {error}"))
    }

    /// Ends the job if it is still running, and waits until none of its processes is left.
    pub async fn finish(self) -> Ended {
        let Self { mut child, lifeline, exited, output, .. } = self;
        drop(lifeline);
        let status = child.wait().await.ok();
        drop(exited);
        Ended { status, output: output.await.unwrap_or_default() }
    }
}

/// Sends the job, and then a sign of life each second. If Python dies first, its own output says why.
async fn keep_alive(mut stdin: ChildStdin, mut message: Vec<u8>) {
    while stdin.write_all(&message).await.is_ok() {
        message = b"\n".to_vec();
        tokio::time::sleep(HEARTBEAT).await;
    }
}

/// Reads a stream so that its writer never blocks, and returns the last whole lines.
async fn tail(mut stream: ChildStderr, exited: CancellationToken) -> String {
    let (mut kept, mut chunk) = (VecDeque::new(), vec![0; 16 * 1024]);
    let read = async {
        while let Ok(length @ 1..) = stream.read(&mut chunk).await {
            kept.extend(&chunk[..length]);
            kept.drain(..kept.len().saturating_sub(OUTPUT_LIMIT));
        }
    };
    tokio::select! {
        biased;
        () = read => {}
        () = exited.cancelled().then(|()| tokio::time::sleep(DRAIN_PATIENCE)) => {}
    }
    let is_cut = kept.len() == OUTPUT_LIMIT;
    let text = String::from_utf8_lossy(kept.make_contiguous());
    if is_cut { text.split_once('\n').map_or("", |(_, rest)| rest).into() } else { text.into() }
}

impl Ended {
    /// How the process ended, and the last lines that it printed.
    pub fn last_words(&self) -> String {
        let mut lines: Vec<_> =
            self.output.lines().map(str::trim).filter(|line| !line.is_empty()).rev().take(6).collect();
        lines.reverse();
        let status = self.status.map_or("no exit status".into(), |status| status.to_string());
        format!("{} ({status})", lines.join(" "))
    }
}
