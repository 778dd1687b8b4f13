//! Finds out what has become of a run that was started in a pod. It is taken for over only if it cannot be at work.

use std::time::Duration;

use chrono::{DateTime, Utc};
use k8s_openapi::api::core::v1 as core;
use kube::Api;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::error::JobError;
use super::link::PodName;
use super::pod::Pod;
use super::status::{self, Standing};
use super::{GRACE, Jobs, manifest};
use crate::ansible::executor::{Execution, PreparedRun};
use crate::k8s::api;
use crate::managed::Object;

/// What a pod may take, past the end of a run's time, to have ended it.
const TIME_TO_END: Duration = Duration::from_secs(15);
/// A pod that has just died does not say so yet.
const STATUS_LAG: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(600);
const PAUSE: Duration = Duration::from_millis(500);

/// A run in a pod. The record stores this, so it is a format.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::ansible) struct Ticket {
    pub pod: PodName,
    id: String,
    /// By then the pod has ended it, whoever can reach that.
    until: DateTime<Utc>,
    /// Its node was seen to be silent. That the pod goes is then no sign that it has stopped.
    is_cut_off: bool,
    silent_since: Option<DateTime<Utc>>,
}

pub(in crate::ansible) enum Attached {
    Following(Box<dyn Execution>),
    NeverBegun,
    /// It is over, and its results have gone with its pod.
    Lost(String),
    /// It may be at work.
    OutOfReach(String),
}

#[derive(Debug, PartialEq)]
enum Step {
    Connect,
    /// The kubelet may still be ending it.
    WaitOutGrace,
    Lost(String),
    OutOfReach,
}

impl Ticket {
    pub fn new(pod: &Pod, run: &PreparedRun) -> Self {
        Self {
            pod: pod.name.clone(),
            id: run.id.clone(),
            until: pod.ends_at + TIME_TO_END,
            is_cut_off: false,
            silent_since: None,
        }
    }

    /// When a run whose pod cannot be reached is given up. One on a sound node is worth more, for its results.
    pub fn patience_ends_at(&self) -> DateTime<Utc> {
        self.until.max(self.silent_since.filter(|_| !self.is_cut_off).map_or(self.until, |since| since + PATIENCE))
    }
}

/// Without a standing, the pod is gone.
fn next_step(standing: Option<Standing>, is_cut_off: bool) -> Step {
    match standing {
        Some(Standing::Ended(problem)) => Step::Lost(problem.to_string()),
        None | Some(Standing::WrittenOff) if is_cut_off => Step::OutOfReach,
        None | Some(Standing::WrittenOff) => Step::WaitOutGrace,
        Some(_) => Step::Connect,
    }
}

impl Jobs {
    pub async fn attach(&self, object: &Object, ticket: &mut Ticket) -> Result<Attached, JobError> {
        self.note(object.uid(), &ticket.pod.namespace, &manifest::name(object));
        let started = Instant::now();
        let cause = loop {
            match self.try_to_attach(ticket).await {
                Ok(Attached::OutOfReach(_)) if started.elapsed() < STATUS_LAG => sleep(PAUSE).await,
                Ok(Attached::OutOfReach(cause)) => break cause,
                Err(error @ JobError::NoRight(_)) => break error.to_string(),
                attached => return attached,
            }
        };
        ticket.silent_since.get_or_insert_with(Utc::now);
        Ok(match Utc::now() < ticket.patience_ends_at() {
            true => Attached::OutOfReach(cause),
            false => Attached::Lost(format!("its time has run out, and its pod cannot be reached: {cause}")),
        })
    }

    async fn try_to_attach(&self, ticket: &mut Ticket) -> Result<Attached, JobError> {
        let (name, pods) = (&ticket.pod, Api::<core::Pod>::namespaced(self.kube.clone(), &ticket.pod.namespace));
        let live = api::optional(format!("read {name}"), pods.get(&name.name)).await?;
        let standing = live.filter(|pod| pod.metadata.uid.as_ref() == Some(&name.uid)).as_ref().map(status::of);
        ticket.is_cut_off |= standing == Some(Standing::CutOff);
        Ok(match next_step(standing, ticket.is_cut_off) {
            Step::Lost(cause) => Attached::Lost(cause),
            Step::OutOfReach => Attached::OutOfReach("the pod was removed while its node was cut off".into()),
            Step::WaitOutGrace => {
                sleep(GRACE).await;
                Attached::Lost("its pod was deleted".into())
            }
            Step::Connect => {
                let follow = async { Pod::connect(&self.kube, name.clone()).await?.follow(&ticket.id).await };
                match follow.await {
                    Ok(execution) => {
                        (ticket.is_cut_off, ticket.silent_since) = (false, None);
                        execution.map_or(Attached::NeverBegun, Attached::Following)
                    }
                    Err(error) => Attached::OutOfReach(error.to_string()),
                }
            }
        })
    }
}

#[test]
fn a_pod_that_goes_from_a_silent_node_may_still_be_at_work() {
    for gone in [|| None, || Some(Standing::WrittenOff)] {
        assert_eq!(
            [false, true].map(|is_cut_off| next_step(gone(), is_cut_off)),
            [Step::WaitOutGrace, Step::OutOfReach]
        );
    }
    assert_eq!(next_step(Some(Standing::CutOff), true), Step::Connect);
}
