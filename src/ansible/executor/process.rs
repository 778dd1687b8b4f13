//! A supervised child process. It, and all that it started, ends when this handle is dropped or the provider dies.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use cap_std::fs::Dir;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::task::JoinHandle;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use super::runtime::Program;
use crate::ansible::confinement::Rules;
use crate::ansible::environment::Environment;
use crate::k8s::lease::Term;
use crate::managed::Deadline;

const HEARTBEAT: Duration = Duration::from_secs(1);
const LINE_LIMIT: usize = 16 * 1024 * 1024;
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
    pub environment: Environment,
    /// Set if the jobs are confined.
    pub rules: Option<Rules>,
    /// Where a confined job keeps the payloads of modules.
    pub payloads: PathBuf,
}

pub(super) struct Process {
    streams: Streams,
    exit: Shared<BoxFuture<'static, Option<ExitStatus>>>,
}

/// Our ends of a job's standard input, output and error.
pub(super) struct Streams {
    /// The supervisor ends the job when this is dropped.
    lifeline: AbortOnDropHandle<()>,
    lines: FramedRead<Receiver, LinesCodec>,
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
    /// Starts a new Python. The job goes through standard input, so nothing of it shows among a process's arguments.
    ///
    /// That Python is the supervisor, and has the provider's environment. Only its child enters the job's place.
    pub(super) fn start(&self, job: &impl Serialize, term: &Term) -> Result<Process, String> {
        let start = || {
            let (streams, [input, output, errors]) =
                Streams::open([json_line(&self.place())?, json_line(job)?].concat(), term)?;
            let mut child = self.program.command("cold").stdin(input).stdout(output).stderr(errors).spawn()?;
            io::Result::Ok(streams.until(async move { child.wait().await.ok() }))
        };
        start().map_err(|error| format!("cannot start {}: {error}", self.program.python.display()))
    }

    /// The twin of `place.py`.
    pub(super) fn place(&self) -> Value {
        let Self { directory, rules, payloads, environment, .. } = self;
        let (directory, payloads) = (directory.to_string_lossy(), payloads.to_string_lossy());
        json!({"directory": directory, "variables": environment.all(), "rules": rules, "payloads": payloads})
    }

    /// Opens a folder on behalf of the jobs, if they could.
    pub fn open(&self, path: &Path) -> Option<Dir> {
        match &self.rules {
            Some(rules) => rules.open(path),
            None => Dir::open_ambient_dir(path, cap_std::ambient_authority()).ok(),
        }
    }

    /// Runs a job that is no playbook to its end, and returns the lines of its standard output.
    pub async fn output_of(&self, job: &Value, deadline: &Deadline) -> Result<Vec<String>, String> {
        let mut process = self.start(job, &deadline.term)?;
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

pub(super) fn json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

impl Streams {
    /// Returns the job's ends too. `input` is the first that it reads.
    pub fn open(input: Vec<u8>, term: &Term) -> io::Result<(Self, [OwnedFd; 3])> {
        let ((reads, lifeline), (lines, writes), (output, complains)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        let lines = Receiver::from_owned_fd(lines.into())?;
        let (lifeline, output) = (Sender::from_owned_fd(lifeline.into())?, Receiver::from_owned_fd(output.into())?);
        let exited = CancellationToken::new();
        let streams = Self {
            lifeline: AbortOnDropHandle::new(tokio::spawn(keep_alive(lifeline, input, term.clone()))),
            lines: FramedRead::new(lines, LinesCodec::new_with_max_length(LINE_LIMIT)),
            output: tokio::spawn(tail(output, exited.clone())),
            exited: exited.drop_guard(),
        };
        Ok((streams, [reads.into(), writes.into(), complains.into()]))
    }

    /// `exit` is ready once the supervisor has ended all that the job must not leave.
    pub fn until(self, exit: impl Future<Output = Option<ExitStatus>> + Send + 'static) -> Process {
        Process { streams: self, exit: exit.boxed().shared() }
    }
}

impl Process {
    /// The next line of standard output, or none once the process has exited. Cancelling it loses nothing.
    pub async fn next_line(&mut self) -> Result<Option<String>, String> {
        let lines = &mut self.streams.lines;
        let line = tokio::select! {
            biased;
            Some(line) = lines.next() => Some(line),
            _ = self.exit.clone() => tokio::time::timeout(DRAIN_PATIENCE, lines.next()).await.ok().flatten(),
        };
        line.transpose().map_err(|error| format!("cannot read the job's output: {error}"))
    }

    /// Ends the job if it is still running, and waits until none of its processes is left.
    pub async fn finish(self) -> Ended {
        let Streams { lifeline, exited, output, .. } = self.streams;
        drop(lifeline);
        let status = self.exit.await;
        drop(exited);
        Ended { status, output: output.await.unwrap_or_default() }
    }
}

/// Sends the message, and then each second how many seconds of the term are left. If Python dies first, its own
/// output says why.
async fn keep_alive(mut stdin: Sender, mut message: Vec<u8>, term: Term) {
    loop {
        message.push(term.left().as_secs().try_into().unwrap_or(u8::MAX));
        if stdin.write_all(&std::mem::take(&mut message)).await.is_err() {
            return;
        }
        tokio::time::sleep(HEARTBEAT).await;
    }
}

/// Reads a stream so that its writer never blocks, and returns the last whole lines.
async fn tail(mut stream: Receiver, exited: CancellationToken) -> String {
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
