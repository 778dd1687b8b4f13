//! A run in a pod. Dropping this leaves it at work.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use tokio::sync::OwnedMutexGuard;

use super::link::{Exit, Frame, Link};
use crate::ansible::executor::tail::Tail;
use crate::ansible::executor::{Ended, Execution, ExecutorError, Printed, Stop};
use crate::ansible::protocol::{Decoder, Event, ProtocolError};
use crate::ansible::workdir;
use crate::k8s::exec::Broken;
use crate::text;

/// A supervisor takes up to 3.5 s, and a call has 10 s past its deadline.
const TIME_TO_END: Duration = Duration::from_secs(6);

pub(super) struct InPod {
    link: OwnedMutexGuard<Link>,
    id: String,
    decoder: Decoder,
    tail: Tail,
    listing: Option<String>,
    /// What it is yet to be asked.
    request: Option<&'static str>,
    /// Another release has started it. It is left to finish, though its results cannot be read.
    is_foreign: bool,
    is_broken: bool,
    exit: Option<Exit>,
}

impl InPod {
    pub fn new(link: OwnedMutexGuard<Link>, id: &str) -> Self {
        let (decoder, tail, listing, request, is_foreign, is_broken, exit) = Default::default();
        Self { link, id: id.into(), decoder, tail, listing, request, is_foreign, is_broken, exit }
    }

    /// The next frame that is an event, or none after the exit.
    async fn next_line(&mut self) -> Result<Option<String>, Broken> {
        if let Some(request) = self.request {
            // If that fails, so does the read.
            drop(self.link.tell(json!({"ask": {"id": self.id, "to": request}})).await);
            self.request = None;
        }
        while self.exit.is_none() {
            match self.link.next_frame().await.inspect_err(|_| self.is_broken = true)? {
                Frame::Event(line) => return Ok(Some(line)),
                Frame::Unreadable | Frame::Note(_) => return Ok(Some(String::new())),
                Frame::Printed(text) => self.tail.push(text.as_bytes()),
                Frame::Listed(piece) => {
                    let listing = self.listing.get_or_insert_default();
                    listing.extend((listing.len() < workdir::READ_LIMIT).then_some(piece));
                }
                Frame::Exit(exit) => self.exit = Some(exit),
            }
        }
        Ok(None)
    }
}

#[async_trait]
impl Execution for InPod {
    async fn next_event(&mut self) -> Result<Option<Event>, ExecutorError> {
        while let Some(line) = self.next_line().await? {
            match self.decoder.decode(&line) {
                Err(ProtocolError::Version) => self.is_foreign = true,
                event => return Ok(Some(event?)),
            }
        }
        match self.exit.as_ref().and_then(|exit| exit.cause.as_deref()) {
            Some(cause) => Err(ExecutorError::Failed(text::shorten(cause, 200))),
            None if self.is_foreign => Err(ExecutorError::Failed("another release of Finale has started it".into())),
            None => Ok(None),
        }
    }

    fn printed(&mut self) -> Printed {
        // It may have told of secrets in words that we do not know.
        if self.is_foreign { Printed::default() } else { self.tail.read(self.exit.is_some()) }
    }

    fn stop(&mut self, stop: Stop) {
        self.request = Some(if stop == Stop::AfterTask { "stop" } else { "stop-when-safe" });
    }

    async fn finish(mut self: Box<Self>) -> Ended {
        let output = self.printed();
        if self.exit.is_none() && !self.is_broken {
            self.request = Some("end");
            let exit = async { while let Ok(Some(_)) = self.next_line().await {} };
            drop(tokio::time::timeout(TIME_TO_END, exit).await);
        }
        let Self { exit, listing, is_foreign, .. } = *self;
        Ended {
            status: exit.as_ref().and_then(|exit| exit.code).map(|code| ExitStatus::from_raw(i32::from(code) << 8)),
            output,
            listing,
            is_lost: is_foreign || exit.as_ref().is_some_and(|exit| exit.is_lost),
            may_go_on: exit.is_none(),
        }
    }
}
