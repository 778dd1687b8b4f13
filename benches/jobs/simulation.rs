//! Pods that are only objects. A relay in front of the API server answers each exec as such a pod would.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, Patch, PatchParams, PostParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::server::TlsStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::support::{World, eventually, resource};

type Socket = WebSocketStream<TlsStream<TcpStream>>;
type Error = Box<dyn std::error::Error + Send + Sync>;

pub struct Simulation {
    /// The provider's, through the relay.
    pub kubeconfig: PathBuf,
    runs: Arc<Runs>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

struct Runs {
    /// What each sends before it waits, and after.
    frames: [String; 2],
    started: AtomicUsize,
    may_end: CancellationToken,
}

impl Simulation {
    /// Each run sends the `frames` of a real one.
    pub fn start(world: &World, frames: &str) -> Self {
        let _in_runtime = world.runtime.enter();
        let half = frames[..frames.find("Ask the backend").unwrap()].rfind('\n').unwrap() + 1;
        let frames = [&frames[..half], &frames[half..]].map(String::from);
        let runs = Arc::new(Runs { frames, started: AtomicUsize::new(0), may_end: CancellationToken::new() });

        let folder = world.sandbox().folder();
        let certificate = CertificateDer::from_pem_file(folder.join("tls.crt")).unwrap();
        let key = PrivateKeyDer::from_pem_file(folder.join("tls.key")).unwrap();
        #[allow(deprecated, reason = "it is what the provider has")]
        let ring = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone()).unwrap();
        let client = ClientConfig::builder_with_provider(ring.clone())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let server = ServerConfig::builder_with_provider(ring)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)
            .unwrap();
        let (connector, acceptor) = (TlsConnector::from(Arc::new(client)), TlsAcceptor::from(Arc::new(server)));

        let listener = world.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let mut config: Value =
            serde_json::from_slice(&std::fs::read(world.sandbox().provider_kubeconfig()).unwrap()).unwrap();
        let address = &mut config["clusters"][0]["cluster"]["server"];
        let behind = address.as_str().unwrap().trim_start_matches("https://").to_owned();
        *address = format!("https://{}", listener.local_addr().unwrap()).into();
        let kubeconfig = world.scratch("relay").join("kubeconfig");
        std::fs::write(&kubeconfig, config.to_string()).unwrap();

        let shared = runs.clone();
        let relay = tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                tokio::spawn(relay(near, acceptor.clone(), connector.clone(), behind.clone(), shared.clone()));
            }
        });
        let account = resource("v1", "ServiceAccount", Some(&world.namespace), "default", json!({}));
        eventually("the namespace takes pods", || world.exists(&account));
        let controller = tokio::spawn(give_each_job_a_pod(world.client.clone(), world.namespace.clone()));
        Self { kubeconfig, runs, _tasks: [relay, controller].map(AbortOnDropHandle::new) }
    }

    pub fn runs_started(&self) -> usize {
        self.runs.started.load(Ordering::Relaxed)
    }

    pub fn let_runs_end(&self) {
        self.runs.may_end.cancel();
    }
}

async fn give_each_job_a_pod(client: kube::Client, namespace: String) {
    let (jobs, pods) =
        (Api::<Job>::namespaced(client.clone(), &namespace), &Api::<Pod>::namespaced(client, &namespace));
    let mut seen = HashSet::new();
    let jobs = watcher(jobs, watcher::Config::default()).applied_objects().filter_map(async |job| job.ok());
    let new = jobs.filter(|job| std::future::ready(seen.insert(job.uid())));
    new.for_each_concurrent(16, |job| async move {
        let mut pod = json!(job.spec.as_ref().unwrap().template);
        pod["metadata"]["name"] = job.name_any().into();
        pod["metadata"]["ownerReferences"] = json!([job.controller_owner_ref(&())]);
        pods.create(&PostParams::default(), &serde_json::from_value(pod).unwrap()).await.unwrap();
        let runner =
            json!({"name": "runner", "state": {"running": {}}, "ready": true, "image": "", "imageID": "", "restartCount": 0});
        let status = Patch::Merge(json!({"status": {"phase": "Running", "containerStatuses": [runner]}}));
        pods.patch_status(&job.name_any(), &PatchParams::default(), &status).await.unwrap();
    })
    .await;
}

/// The provider sends a request only once it has the last one's answer, so each begins a read.
async fn relay(
    near: TcpStream,
    acceptor: TlsAcceptor,
    connector: TlsConnector,
    behind: String,
    runs: Arc<Runs>,
) -> Result<(), Error> {
    let far = TcpStream::connect(behind).await?;
    near.set_nodelay(true).and(far.set_nodelay(true))?;
    let (mut near, mut far) = tokio::try_join!(acceptor.accept(near), connector.connect("127.0.0.1".try_into()?, far))?;
    let (mut asked, mut answered) = (vec![0; 16 * 1024], vec![0; 16 * 1024]);
    let request = loop {
        tokio::select! {
            read = near.read(&mut asked) => match &asked[..read?] {
                [] => return Ok(()),
                part if part.starts_with(b"GET ") && str::from_utf8(part)?.contains("/exec?") => break str::from_utf8(part)?,
                part => far.write_all(part).await.and(far.flush().await)?,
            },
            read = far.read(&mut answered) => match read? {
                0 => return Ok(()),
                length => near.write_all(&answered[..length]).await.and(near.flush().await)?,
            },
        }
    };
    drop(far);
    let key = request.lines().find_map(|line| line.strip_prefix("sec-websocket-key: ")).ok_or("it has no key")?;
    let head = format!(
        "HTTP/1.1 101 Switching Protocols\r\nupgrade: websocket\r\nconnection: Upgrade\r\n\
         sec-websocket-protocol: v5.channel.k8s.io\r\nsec-websocket-accept: {}\r\n\r\n",
        derive_accept_key(key.as_bytes())
    );
    near.write_all(head.as_bytes()).await?;
    visit(Visit { socket: WebSocketStream::from_raw_socket(near, Role::Server, None).await, unread: Vec::new() }, &runs)
        .await
}

/// As `entry.py` and `visit.py` do.
async fn visit(mut visit: Visit, runs: &Runs) -> Result<(), Error> {
    visit.say("n\"bare\"\n").await?;
    visit.line().await?;
    visit.say("n\"ready\"\n").await?;
    let command = visit.line().await?;
    if let Some(size) = command["unpack"]["size"].as_u64() {
        visit.take(|unread| (unread.len() as u64 >= size).then_some(size as usize)).await?;
        visit.say("n\"ready\"\n").await?;
        visit.line().await?;
        runs.started.fetch_add(1, Ordering::Relaxed);
    } else {
        visit.say("n\"begun\"\n").await?;
    }
    visit.say(&runs.frames[0]).await?;
    while tokio::time::timeout(Duration::from_secs(5), runs.may_end.cancelled()).await.is_err() {
        visit.say("\n").await?;
    }
    visit.say(&runs.frames[1]).await?;
    visit.line().await.map(drop)
}

struct Visit {
    socket: Socket,
    unread: Vec<u8>,
}

impl Visit {
    async fn say(&mut self, text: &str) -> Result<(), Error> {
        Ok(self.socket.send(Message::binary([&[1], text.as_bytes()].concat())).await?)
    }

    async fn line(&mut self) -> Result<Value, Error> {
        let line = self.take(|unread| unread.iter().position(|byte| *byte == b'\n').map(|at| at + 1)).await?;
        Ok(serde_json::from_slice(&line)?)
    }

    async fn take(&mut self, length: impl Fn(&[u8]) -> Option<usize>) -> Result<Vec<u8>, Error> {
        loop {
            if let Some(length) = length(&self.unread) {
                return Ok(self.unread.drain(..length).collect());
            }
            self.unread.extend(self.socket.next().await.ok_or("it has hung up")??.into_data().iter().skip(1));
        }
    }
}
