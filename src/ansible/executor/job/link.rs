//! A connection to a pod: the twin of `visit.py` and `frames.py`.

use std::sync::LazyLock;

use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::JobError;
use super::{CONTAINER, manifest};
use crate::ansible::executor::{LINE_LIMIT, package};
use crate::k8s::exec::{Broken, Exec};

static PACKAGE: LazyLock<String> = LazyLock::new(|| format!("{}\n", json!(package::sources())));

/// The record stores this, so it is a format.
#[derive(Clone, Deserialize, Serialize)]
pub(in crate::ansible) struct PodName {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

pub(super) struct Link(pub Exec);

/// Whoever controls the pod can send anything, as a playbook could.
pub(super) enum Frame {
    Event(String),
    Printed(String),
    Listed(String),
    Note(String),
    Exit(Exit),
    Unreadable,
}

#[derive(Deserialize)]
pub(super) struct Exit {
    pub code: Option<u8>,
    pub cause: Option<String>,
    pub is_lost: bool,
}

impl PodName {
    pub(super) fn of(pod: &impl ResourceExt) -> Self {
        Self {
            namespace: pod.namespace().unwrap_or_default(),
            name: pod.name_any(),
            uid: pod.uid().unwrap_or_default(),
        }
    }
}

impl std::fmt::Display for PodName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Pod {}/{}", self.namespace, self.name)
    }
}

impl Link {
    pub async fn open(kube: &kube::Client, pod: &PodName) -> Result<Self, JobError> {
        let container = (pod.namespace.as_str(), pod.name.as_str(), CONTAINER);
        let mut link = Self(Exec::start(kube, container, manifest::command("visit"), LINE_LIMIT).await?);
        if link.next_note().await? == "bare" {
            link.0.send(PACKAGE.as_bytes()).await?;
            link.next_note().await?;
        }
        Ok(link)
    }

    pub async fn tell(&mut self, command: Value) -> Result<(), Broken> {
        self.0.send(format!("{command}\n").as_bytes()).await
    }

    pub async fn next_note(&mut self) -> Result<String, Broken> {
        loop {
            if let Frame::Note(word) = self.next_frame().await? {
                return Ok(word);
            }
        }
    }

    /// Cancelling it loses nothing.
    pub async fn next_frame(&mut self) -> Result<Frame, Broken> {
        loop {
            match self.0.next_line().await? {
                Some(line) if line.is_empty() => {}
                line => return Ok(line.as_deref().and_then(decode).unwrap_or(Frame::Unreadable)),
            }
        }
    }
}

fn decode(line: &str) -> Option<Frame> {
    let (kind, json) = line.split_at_checked(1)?;
    let text = || serde_json::from_str(json).ok();
    match kind {
        "e" => Some(Frame::Event(json.into())),
        "p" => text().map(Frame::Printed),
        "l" => text().map(Frame::Listed),
        "n" => text().map(Frame::Note),
        "x" => serde_json::from_str(json).ok().map(Frame::Exit),
        _ => None,
    }
}
