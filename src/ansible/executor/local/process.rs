//! A supervised child process. It, and all that it started, ends when this handle is dropped or the provider dies.

use std::io;
use std::os::fd::OwnedFd;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt};
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use crate::ansible::executor::tail::Tail;
use crate::ansible::executor::{Ended, Execution, ExecutorError, LINE_LIMIT, Place, Printed, Stop};
use crate::ansible::protocol::{Decoder, Event};
use crate::k8s::lease::Term;

const HEARTBEAT: Duration = Duration::from_secs(1);
/// The bytes of the heartbeat that are no seconds. The twins of `STOPS` in `supervisor.py`.
const STOP: u8 = 255;
const STOP_WHEN_SAFE: u8 = 254;
/// A daemon that a task started may keep a pipe open for good, so its end is not waited for.
const DRAIN_PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct Process {
    streams: Streams,
    exit: Shared<BoxFuture<'static, Option<ExitStatus>>>,
    decoder: Decoder,
}

/// Our ends of a job's standard input, output and error.
pub(super) struct Streams {
    /// The supervisor ends the job when this is dropped.
    heartbeat: AbortOnDropHandle<()>,
    lines: FramedRead<Receiver, LinesCodec>,
    stop: watch::Sender<Option<Stop>>,
    output: Arc<Mutex<Tail>>,
    reader: JoinHandle<()>,
    /// Tells the reader of `output` that little more is to come.
    exited: DropGuard,
}

pub(super) fn place_line(place: &Place) -> io::Result<Vec<u8>> {
    json_line(&place.to_json())
}

pub(super) fn json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

impl Streams {
    /// Returns the job's ends too. `input` is the first that it reads.
    pub fn open(input: Vec<u8>, term: &Term) -> io::Result<(Self, [OwnedFd; 3])> {
        let ((reads, heartbeat), (lines, writes), (output, complains)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        let lines = Receiver::from_owned_fd(lines.into())?;
        let (heartbeat, output) = (Sender::from_owned_fd(heartbeat.into())?, Receiver::from_owned_fd(output.into())?);
        let (exited, stop, tail) = (CancellationToken::new(), watch::Sender::default(), Arc::<Mutex<Tail>>::default());
        let streams = Self {
            heartbeat: AbortOnDropHandle::new(tokio::spawn(keep_alive(
                heartbeat,
                input,
                term.clone(),
                stop.subscribe(),
            ))),
            lines: FramedRead::new(lines, LinesCodec::new_with_max_length(LINE_LIMIT)),
            stop,
            reader: tokio::spawn(keep_reading(output, tail.clone(), exited.clone())),
            output: tail,
            exited: exited.drop_guard(),
        };
        Ok((streams, [reads.into(), writes.into(), complains.into()]))
    }

    /// `exit` is ready once the supervisor has ended all that the job must not leave.
    pub fn until(self, exit: impl Future<Output = Option<ExitStatus>> + Send + 'static) -> Process {
        Process { streams: self, exit: exit.boxed().shared(), decoder: Decoder::default() }
    }
}

impl Process {
    /// The next line of standard output, or none once the process has exited. Cancelling it loses nothing.
    pub async fn next_line(&mut self) -> Result<Option<String>, ExecutorError> {
        let lines = &mut self.streams.lines;
        let line = tokio::select! {
            biased;
            Some(line) = lines.next() => Some(line),
            _ = self.exit.clone() => tokio::time::timeout(DRAIN_PATIENCE, lines.next()).await.ok().flatten(),
        };
        Ok(line.transpose()?)
    }
}

#[async_trait]
impl Execution for Process {
    async fn next_event(&mut self) -> Result<Option<Event>, ExecutorError> {
        Ok(self.next_line().await?.map(|line| self.decoder.decode(&line)).transpose()?)
    }

    fn printed(&mut self) -> Printed {
        lock(&self.streams.output).read(false)
    }

    fn stop(&mut self, stop: Stop) {
        self.streams.stop.send_replace(Some(stop));
    }

    async fn finish(self: Box<Self>) -> Ended {
        let Streams { heartbeat, exited, output, reader, .. } = self.streams;
        drop(heartbeat);
        let status = self.exit.await;
        drop(exited);
        drop(reader.await);
        let output = lock(&output).read(true);
        Ended { status, output, ..Ended::default() }
    }
}

/// Sends the message, and then each second how many seconds of the term are left, after any request to stop. If Python
/// dies first, its own output says why.
async fn keep_alive(mut stdin: Sender, mut message: Vec<u8>, term: Term, mut stop: watch::Receiver<Option<Stop>>) {
    loop {
        message
            .extend(stop.borrow_and_update().map(|stop| if stop == Stop::AfterTask { STOP } else { STOP_WHEN_SAFE }));
        message.push(seconds_left(&term));
        if stdin.write_all(&std::mem::take(&mut message)).await.is_err() {
            return;
        }
        tokio::select! {
            Ok(()) = stop.changed() => {}
            () = tokio::time::sleep(HEARTBEAT) => {}
        }
    }
}

fn seconds_left(term: &Term) -> u8 {
    term.left().as_secs().try_into().unwrap_or(u8::MAX).min(STOP_WHEN_SAFE - 1)
}

/// Reads a stream so that its writer never blocks.
async fn keep_reading(mut stream: Receiver, tail: Arc<Mutex<Tail>>, exited: CancellationToken) {
    let mut chunk = vec![0; 16 * 1024];
    let read = async {
        while let Ok(length @ 1..) = stream.read(&mut chunk).await {
            lock(&tail).push(&chunk[..length]);
        }
    };
    tokio::select! {
        biased;
        () = read => {}
        () = exited.cancelled().then(|()| tokio::time::sleep(DRAIN_PATIENCE)) => {}
    }
}

fn lock(tail: &Mutex<Tail>) -> MutexGuard<'_, Tail> {
    tail.lock().unwrap_or_else(PoisonError::into_inner)
}
