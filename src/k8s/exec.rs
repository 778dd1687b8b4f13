//! A command in a container, as with `kubectl exec`. kube's own takes 128 KiB for each, and there may be a thousand.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use kube::api::AttachParams;
use kube::core::Request;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{Decoder, LinesCodec};

use super::{ApiError, api};
use crate::error::root_cause;
use crate::text;

/// The command has to print something more often than this.
const SILENCE_LIMIT: Duration = Duration::from_secs(20);
/// The socket keeps a buffer of the largest message that it has sent.
const PIECE: usize = 4096;
const COMPLAINT_LIMIT: usize = 500;
/// The first byte of a message. Standard error and the exit status follow these.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(crate) struct Exec {
    socket: WebSocketStream<Box<dyn Socket>>,
    unread: BytesMut,
    lines: LinesCodec,
    /// The end of its standard error.
    complaint: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Broken(String);

impl Exec {
    pub async fn start(
        client: &kube::Client,
        (namespace, pod, container): (&str, &str, &str),
        command: Vec<String>,
        longest_line: usize,
    ) -> Result<Self, ApiError> {
        let params = AttachParams::default().container(container).stdin(true).stdout(true).stderr(true);
        let request = Request::new(format!("/api/v1/namespaces/{namespace}/pods")).exec(pod, command, &params);
        let connect = async { client.connect(request.map_err(kube::Error::BuildRequest)?).await };
        let connection =
            api::request_within(SILENCE_LIMIT, format!("exec into Pod {namespace}/{pod}"), connect).await?;
        let socket: Box<dyn Socket> = Box::new(connection.into_stream().into_inner());
        let config = WebSocketConfig::default().read_buffer_size(PIECE).write_buffer_size(0);
        Ok(Self {
            socket: WebSocketStream::from_raw_socket(socket, Role::Client, Some(config)).await,
            unread: BytesMut::new(),
            lines: LinesCodec::new_with_max_length(longest_line),
            complaint: String::new(),
        })
    }

    pub async fn send(&mut self, input: &[u8]) -> Result<(), Broken> {
        for piece in input.chunks(PIECE) {
            let sent = timeout(SILENCE_LIMIT, self.socket.send(Message::binary([&[STDIN], piece].concat()))).await;
            sent.map_err(|_| silent())?.map_err(|error| Broken(root_cause(&error)))?;
        }
        Ok(())
    }

    /// The next line of standard output, or none for one that is too long. Cancelling it loses nothing.
    pub async fn next_line(&mut self) -> Result<Option<String>, Broken> {
        loop {
            if let Some(line) = self.lines.decode(&mut self.unread).transpose() {
                return Ok(line.ok());
            }
            if self.unread.is_empty() {
                self.unread = BytesMut::new();
            }
            let data = match timeout(SILENCE_LIMIT, self.socket.next()).await.map_err(|_| silent())? {
                Some(Ok(Message::Binary(data))) => data,
                Some(Ok(_)) => continue,
                _ if !self.complaint.is_empty() => return Err(Broken(self.complaint.trim().replace('\n', " "))),
                _ => return Err(Broken("the connection was closed".into())),
            };
            match data.split_first() {
                Some((&STDOUT, output)) => self.unread.extend_from_slice(output),
                Some((&STDERR, output)) => {
                    self.complaint += &String::from_utf8_lossy(output);
                    self.complaint = text::end(&self.complaint, COMPLAINT_LIMIT);
                }
                _ => {}
            }
        }
    }
}

fn silent() -> Broken {
    Broken(format!("no answer within {SILENCE_LIMIT:?}"))
}
