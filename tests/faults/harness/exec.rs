//! Passes on an exec connection to the pod of a Job. The provider's commands count as writes, and meet faults too.

use std::sync::Arc;

use futures::{FutureExt, SinkExt, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::sync::watch;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::faults::Mishap;
use super::outside::RUN;
use super::promises::Fact;
use super::proxy::Line;
use super::scene::{Scene, Socket};
use super::writes::{FOLLOW, START_RUN, Write};

/// The first byte of a message.
const STDOUT: u8 = 1;
const EXIT_STATUS: u8 = 3;

struct Connection {
    scene: Arc<Scene>,
    line: watch::Sender<Line>,
    provider: Socket,
    pod: Socket,
}

pub async fn relay(provider: OnUpgrade, pod: OnUpgrade, scene: Arc<Scene>, line: watch::Sender<Line>) -> Option<()> {
    let open =
        async |end: OnUpgrade, role| Some(Socket::from_raw_socket(TokioIo::new(end.await.ok()?), role, None).await);
    let (provider, pod) = (open(provider, Role::Server).await?, open(pod, Role::Client).await?);
    let connection = Connection { scene: scene.clone(), line, provider, pod };
    tokio::select! {
        ended = connection.serve() => ended,
        () = scene.execs.cut.notified() => None,
    }
}

impl Connection {
    /// To return is to break the connection.
    async fn serve(mut self) -> Option<()> {
        loop {
            let first = tokio::select! {
                message = next(&mut self.provider) => message?,
                message = next(&mut self.pod) => {
                    self.provider.send(message?).await.ok()?;
                    continue;
                }
            };
            if *self.line.borrow() != Line::Open {
                return None;
            }
            let Some(write) = Write::of_command(&bytes(&first)[1..]) else {
                self.pod.send(first).await.ok()?;
                continue;
            };
            let mut command = vec![first];
            while !bytes(command.last()?).ends_with(b"\n") {
                command.push(next(&mut self.provider).await?);
            }
            match self.scene.mishap_for(&write) {
                Some(Mishap::Late) => {
                    *self.scene.execs.late.lock().unwrap() = Some((self.pod, command));
                    self.line.send_replace(Line::AwaitsCrash);
                    return None;
                }
                Some(mishap @ (Mishap::CrashBefore | Mishap::LostRequest)) => return self.inflict(mishap, &write),
                mishap => self.deliver(&write, command, mishap).await?,
            }
        }
    }

    async fn deliver(&mut self, write: &Write, command: Vec<Message>, mishap: Option<Mishap>) -> Option<()> {
        send_all(&mut self.pod, command).await?;
        if mishap.is_none() && write.label != FOLLOW {
            self.scene.note_landed(write, false, serde_json::Value::Null);
            return Some(());
        }
        // Only that shows that the pod has acted on it.
        let answer = answer(&mut self.pod).await?;
        self.scene.note_landed(write, false, serde_json::Value::Null);
        if let Some(mishap) = mishap {
            return self.inflict(mishap, write);
        }
        // The provider cannot have removed the pod yet, so it is the pod that has to refuse.
        deliver_late_start(&self.scene).await;
        self.provider.send(answer).await.ok()
    }

    fn inflict(&self, mishap: Mishap, write: &Write) -> Option<()> {
        self.scene.note_fired(&write.label);
        if matches!(mishap, Mishap::CrashBefore | Mishap::CrashAfter) {
            self.line.send_replace(Line::AwaitsCrash);
        }
        None
    }
}

async fn deliver_late_start(scene: &Scene) -> Option<()> {
    let (mut pod, command) = scene.execs.late.lock().unwrap().take()?;
    // A connection that has ended already would pass for a refusal.
    if answer(&mut pod).now_or_never().is_some() {
        return None;
    }
    send_all(&mut pod, command).await?;
    scene.note_fired(START_RUN);
    answer(&mut pod).await.map(|_| scene.tell(RUN, Fact::StartedLate))
}

/// The next output that is more than a heartbeat. Nothing if the command in the pod ends first.
async fn answer(pod: &mut Socket) -> Option<Message> {
    loop {
        let message = next(pod).await?;
        match bytes(&message) {
            [STDOUT, output @ ..] if !output.trim_ascii().is_empty() => return Some(message),
            [EXIT_STATUS, _, ..] => return None,
            _ => {}
        }
    }
}

async fn send_all(socket: &mut Socket, messages: Vec<Message>) -> Option<()> {
    socket.send_all(&mut futures::stream::iter(messages).map(Ok)).await.ok()
}

/// The next message of a stream. Pings are answered on the way.
async fn next(socket: &mut Socket) -> Option<Message> {
    loop {
        let message = socket.next().await?.ok()?;
        if !bytes(&message).is_empty() {
            return Some(message);
        }
    }
}

fn bytes(message: &Message) -> &[u8] {
    if let Message::Binary(data) = message { data } else { &[] }
}
