//! One replica's way to the API server: plain HTTP on loopback in front, the provider's credentials behind.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::response::Response;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST, RETRY_AFTER, TRANSFER_ENCODING};
use http::request::Parts;
use hyper::upgrade::OnUpgrade;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::exec;
use super::faults::Mishap;
use super::scene::Scene;
use super::watches;
use super::writes::Write;

/// The label that tells the Things of one trial from those of the others. They have no namespace to do that.
pub const TRIAL_LABEL: &str = "test.example.com/trial";

/// Unless the line is open, nothing gets through and nothing is answered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    Open,
    Partitioned,
    /// The trial is to kill the replica.
    AwaitsCrash,
    /// The trial is to kill the API server.
    AwaitsRestart,
}

pub struct Proxy {
    pub address: SocketAddr,
    pub line: watch::Sender<Line>,
    pub has_written: Arc<AtomicBool>,
    pub silence: Arc<Notify>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

#[derive(Clone)]
struct Relay {
    scene: Arc<Scene>,
    line: watch::Sender<Line>,
    has_written: Arc<AtomicBool>,
}

impl Proxy {
    pub async fn start(scene: Arc<Scene>) -> Self {
        let bind = async || TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let (front, listener, silence) = (bind().await, bind().await, Arc::new(Notify::new()));
        let (address, line) = (front.local_addr().unwrap(), watch::Sender::new(Line::Open));
        let firewall = tokio::spawn(firewall(front, listener.local_addr().unwrap(), silence.clone()));
        let has_written = Arc::<AtomicBool>::default();
        let relay = Relay { scene, line: line.clone(), has_written: has_written.clone() };
        let router = axum::Router::new().fallback(move |request: Request| relay.clone().answer(request));
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { address, line, has_written, silence, _tasks: [server, firewall].map(AbortOnDropHandle::new) }
    }
}

/// Passes connections on. Those that it forgets stay open, and carry nothing.
async fn firewall(front: TcpListener, behind: SocketAddr, forget: Arc<Notify>) {
    let mut connections = JoinSet::new();
    while let Ok((mut near, _)) = front.accept().await {
        let (mut far, forget) = (TcpStream::connect(behind).await.unwrap(), forget.clone());
        [&near, &far].iter().for_each(|end| drop(end.set_nodelay(true)));
        connections.spawn(async move {
            tokio::select! {
                _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                () = forget.notified() => std::future::pending().await,
            }
        });
    }
}

impl Relay {
    async fn answer(self, request: Request) -> Response {
        let (request, body) = request.into_parts();
        let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return hang_up() };
        let answer = match Write::of(&request, &body, &self.scene.outside.prefix) {
            // A task of its own, since a write lands even if its sender dies.
            Some(write) => tokio::spawn(self.clone().write(write, request, body)).await.unwrap(),
            None if request.uri.path().ends_with("/exec") => self.exec(request).await,
            None => self.read(request, body).await,
        };
        drop(self.line.subscribe().wait_for(|line| *line == Line::Open).await);
        answer.unwrap_or_else(hang_up)
    }

    async fn read(&self, request: Parts, body: Bytes) -> Option<Response> {
        let is_watch = request.uri.query().is_some_and(|query| query.contains("watch=true"));
        let answer = self.forward(request, body).await?;
        if is_watch && answer.status().is_success() {
            return Some(answer.map(|events| watches::relay(events, self.scene.clone(), self.line.subscribe())));
        }
        Some(answer)
    }

    async fn exec(&self, mut request: Parts) -> Option<Response> {
        let (scene, write) = (&self.scene, Write::to_pod("exec"));
        if request.uri.path().rsplit('/').nth(1) == scene.execs.unreachable.lock().unwrap().as_deref() {
            return Some(refusal(500));
        }
        let mishap = scene.mishap_for(&write);
        if let Some(mishap @ (Mishap::CrashBefore | Mishap::Answer(_))) = mishap {
            return self.inflict(mishap, &write);
        }
        let provider = request.extensions.remove::<OnUpgrade>().unwrap();
        let mut answer = self.forward(request, Bytes::new()).await?;
        let Some(pod) = answer.extensions_mut().remove::<OnUpgrade>() else { return Some(answer) };
        scene.note_landed(&write, false, Value::Null);
        if let Some(mishap) = mishap {
            return self.inflict(mishap, &write);
        }
        tokio::spawn(exec::relay(provider, pod, scene.clone(), self.line.clone()));
        Some(answer.map(|_| Body::empty()))
    }

    async fn write(self, write: Write, request: Parts, body: Bytes) -> Option<Response> {
        self.has_written.store(true, Ordering::SeqCst);
        let scene = &self.scene;
        let _turn = scene.turn.lock().await;
        if *self.line.borrow() != Line::Open {
            return None;
        }
        let mishap = scene.mishap_for(&write);
        if let Some(mishap @ (Mishap::CrashBefore | Mishap::Restart | Mishap::Answer(_))) = mishap {
            return self.inflict(mishap, &write);
        }
        let remains = scene.remains(&write).await;
        let (head, answer) = self.forward(request, body).await?.into_parts();
        let answer = axum::body::to_bytes(answer, usize::MAX).await.ok()?;
        if head.status.is_success() {
            scene.note_landed(&write, remains, serde_json::from_slice(&answer).unwrap());
            if let Some(mishap) = mishap {
                return self.inflict(mishap, &write);
            }
        }
        Some(Response::from_parts(head, answer.into()))
    }

    fn inflict(&self, mishap: Mishap, write: &Write) -> Option<Response> {
        self.scene.note_fired(&write.label);
        match mishap {
            Mishap::CrashBefore | Mishap::CrashAfter => drop(self.line.send_replace(Line::AwaitsCrash)),
            Mishap::Restart => drop(self.line.send_replace(Line::AwaitsRestart)),
            Mishap::LostReply => {}
            Mishap::Answer(code) => return Some(refusal(code)),
            Mishap::LostRequest | Mishap::Late => unreachable!("only a command to a pod meets that"),
        }
        None
    }

    /// Nothing if the line is not open, or the API server does not answer.
    async fn forward(&self, mut request: Parts, body: Bytes) -> Option<Response> {
        if *self.line.borrow() != Line::Open {
            return None;
        }
        if request.uri.path().ends_with("/things") {
            let (path, query) = (request.uri.path(), request.uri.query().unwrap_or_default());
            let selector = format!("labelSelector={TRIAL_LABEL}%3D{}", self.scene.namespace);
            request.uri = format!("{path}?{selector}&{query}").parse().unwrap();
        }
        request.headers.remove(HOST);
        let mut answer = self.scene.upstream.send(http::Request::from_parts(request, body.into())).await.ok()?;
        for framing in [CONTENT_LENGTH, TRANSFER_ENCODING] {
            answer.headers_mut().remove(framing);
        }
        Some(answer.map(Body::new))
    }
}

fn refusal(code: u16) -> Response {
    let head = Response::builder().status(code).header(CONTENT_TYPE, "application/json");
    let head = if code == 429 { head.header(RETRY_AFTER, 1) } else { head };
    head.body(status(code).to_string().into()).unwrap()
}

/// A refusal, as the API server words it.
pub fn status(code: u16) -> Value {
    let reason = match code {
        409 => "Conflict",
        410 => "Expired",
        429 => "TooManyRequests",
        _ => "InternalError",
    };
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason, "message": "injected"})
}

/// A body that fails makes the server close the connection.
fn hang_up() -> Response {
    let broken = futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("hung up"))]);
    Response::new(Body::from_stream(broken))
}
