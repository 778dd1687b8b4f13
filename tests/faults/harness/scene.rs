//! What the proxies of one trial share with it: the fault to inject, and all that has happened.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use finale_apis::Deletion;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::sync::Notify;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use super::faults::{Fault, Mishap};
use super::outside::{LINE, Outside, SET, SHARED};
use super::promises::{Broken, Fact, Referee};
use super::writes::{Effect, Write, WriteId};

/// Long enough for the first retry to fail too.
const ETCD_STAYS_FULL: Duration = Duration::from_millis(1500);

pub struct Scene {
    pub namespace: String,
    pub fault: Fault,
    pub outside: Outside,
    /// Has the provider's credentials, and repeats nothing.
    pub upstream: kube::Client,
    /// Writes take turns, so that the history has the order in which they landed.
    pub turn: tokio::sync::Mutex<()>,
    pub history: Mutex<History>,
    pub execs: Execs,
}

pub type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// The connections to pods.
#[derive(Default)]
pub struct Execs {
    /// Breaks those that are open.
    pub cut: Notify,
    /// The name of a pod to which each is refused.
    pub unreachable: Mutex<Option<String>>,
    /// One that has outlived its provider, and the command that is still on its way.
    pub late: Mutex<Option<(Socket, Vec<Message>)>>,
}

#[derive(Default)]
pub struct History {
    pub referee: Referee,
    /// The first promise that was broken.
    pub broken: Option<Broken>,
    pub has_fired: bool,
    /// The labels of all writes that were sent.
    pub sent: Vec<String>,
    pub landed: Vec<WriteId>,
    /// By role, each object as its last write of status left it.
    pub saved: BTreeMap<String, Value>,
    /// The holder of the Lease and the time of taking it, for each time that it was taken.
    pub tenures: Vec<[Value; 2]>,
    pub calls: usize,
    /// For a person to read.
    pub lines: Vec<String>,
    called_at: Option<Instant>,
}

impl History {
    fn judge(&mut self, role: &str, fact: Fact) {
        self.lines.push(format!("  {role}: {fact:?}"));
        if matches!(fact, Fact::Applied | Fact::Deleted(_)) {
            self.called_at = Some(Instant::now());
        }
        let verdict = self.referee.judge(role, fact);
        self.broken = self.broken.take().or(verdict.err());
    }

    pub fn count(&self, label: &str) -> usize {
        self.landed.iter().filter(|id| id.label == label).count()
    }

    fn next_id(&self, write: &Write) -> WriteId {
        WriteId { label: write.label.clone(), nth: self.count(&write.label) + 1 }
    }
}

impl Scene {
    /// The history, with the calls that have begun by now.
    pub fn history(&self) -> MutexGuard<'_, History> {
        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        for (role, fact) in self.outside.calls().into_iter().skip(history.calls) {
            history.calls += 1;
            history.judge(&role, fact);
        }
        history
    }

    pub fn tell(&self, role: &str, fact: Fact) {
        self.history().judge(role, fact);
    }

    pub fn note_fired(&self, on: &str) {
        let mut history = self.history();
        history.has_fired = true;
        history.lines.push(format!("FAULT on {on}"));
    }

    /// Notes that a write is on its way, and tells what is to befall it.
    pub fn mishap_for(&self, write: &Write) -> Option<Mishap> {
        let mut history = self.history();
        history.sent.push(write.label.clone());
        match &self.fault {
            Fault::At(target, mishap) if !history.has_fired && *target == history.next_id(write) => Some(*mishap),
            Fault::FullEtcd if write.effect == Effect::Exec => None,
            Fault::FullEtcd if history.called_at.is_some_and(|then| then.elapsed() < ETCD_STAYS_FULL) => {
                Some(Mishap::Answer(500))
            }
            _ => None,
        }
    }

    /// `remains` is whether the object's work was there just before the write, and `answer` is the server's.
    pub fn note_landed(&self, write: &Write, remains: bool, answer: Value) {
        let (mut history, role) = (self.history(), write.role.as_str());
        let id = history.next_id(write);
        history.lines.push(id.to_string());
        history.landed.push(id);
        match write.effect {
            Effect::Lease => {
                let tenure = ["holderIdentity", "acquireTime"].map(|field| answer["spec"][field].clone());
                if history.tenures.last() != Some(&tenure) {
                    history.tenures.push(tenure);
                    history.referee.note_new_tenure();
                }
            }
            Effect::Status => {
                if let Ok(saved) = serde_json::from_value::<Deletion>(answer["status"]["deletion"].clone()) {
                    history.judge(role, Fact::Saved { phase: saved.phase, outcome: saved.last_outcome, remains });
                }
                history.saved.insert(role.into(), answer);
            }
            Effect::Release => history.judge(role, Fact::Released { remains }),
            // The line can only have been taken out if it was there.
            Effect::Dependent if write.label.starts_with("delete-") || (role == SHARED && remains) => {
                history.judge(SET, Fact::Deleted(role.into()));
            }
            Effect::Dependent => history.judge(SET, Fact::Applied),
            Effect::Exec | Effect::Other => {}
        }
    }

    /// Whether the work that a write is about exists, if a promise depends on that.
    pub async fn remains(&self, write: &Write) -> bool {
        match write.effect {
            Effect::Release => self.outside.has_work_of(&write.role).await,
            Effect::Status if write.label.ends_with("Verifying") => self.outside.has_work_of(&write.role).await,
            Effect::Dependent if write.role == SHARED => {
                let target = self.outside.config_maps.get(&self.outside.name(SHARED)).await.unwrap();
                target.data.unwrap_or_default().values().any(|text| text.contains(LINE))
            }
            _ => false,
        }
    }
}
