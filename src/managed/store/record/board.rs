//! The board: what every record shows of its object's claims, from the metadata that a watch brings anyway.
//!
//! A watch keeps the order of writes. So once it shows our own last write, it has shown all earlier ones, and is as
//! good as a live list.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use chrono::{DateTime, Utc};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, ListParams, ObjectMeta, PartialObjectMeta};
use tokio::sync::Notify;

use super::secret::{self, HEIR, LABEL, POSTING};
use crate::k8s::{ApiError, Key, api};
use crate::managed::resource::Posting;

/// How long the watch may take to show a write, before the records are listed instead.
const PATIENCE: Duration = Duration::from_secs(2);

/// An object whose record shows something.
#[derive(Debug)]
pub(crate) struct Neighbour {
    pub uid: String,
    pub key: Key,
    pub posting: Posting,
    /// The UID of its record's head.
    pub head: String,
}

/// The board, as one object sees it.
#[derive(Default)]
pub(crate) struct Neighbours {
    /// In the order of their UIDs.
    pub all: Vec<Arc<Neighbour>>,
    /// The names of the Secrets that others have left to it.
    pub bequests: Vec<String>,
}

const RECENT_REMOVALS: usize = 256;

/// Collects each neighbour that posts a removal, for as long as it is kept.
pub(crate) type Removals = Mutex<Vec<Arc<Neighbour>>>;

pub(crate) struct Board {
    pub(super) api: Api<Secret>,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    shown: Secrets,
    /// What the list that is under way has brought.
    listed: Option<Secrets>,
    is_live: bool,
    listeners: Vec<Weak<Removals>>,
    /// The last removals, for an apply that has gone on in its Job while nobody listened.
    recent: VecDeque<Arc<Neighbour>>,
}

/// Each by its name.
#[derive(Default)]
struct Secrets {
    /// With its resourceVersion.
    heads: HashMap<String, (String, Option<Arc<Neighbour>>)>,
    /// With the UID of its heir.
    bequests: HashMap<String, String>,
}

impl Neighbour {
    /// What a message of another object calls it. A tenant learns nothing of another's objects.
    pub fn name_for(&self, other: &Key) -> String {
        match &self.key.namespace {
            namespace if *namespace == other.namespace => self.key.to_string(),
            Some(_) => "an object of another namespace".into(),
            None => "a cluster-scoped object".into(),
        }
    }
}

impl Secrets {
    fn take_in(&mut self, mut secret: ObjectMeta) {
        let name = secret.name.clone().unwrap_or_default();
        let mut annotation = |key| secret.annotations.as_mut()?.remove(key);
        let (heir, posting) = (annotation(HEIR), annotation(POSTING).and_then(|it| serde_json::from_str(&it).ok()));
        self.bequests.extend(heir.map(|heir| (name.clone(), heir)));
        let (version, head) = (secret.resource_version.take(), secret.uid.take().unwrap_or_default());
        if let Some(secret::Owner { uid, key, is_of_chunk: false }) = secret::owner(secret) {
            let neighbour = posting.map(|posting| Arc::new(Neighbour { uid, key, posting, head }));
            self.heads.insert(name, (version.unwrap_or_default(), neighbour));
        }
    }

    fn neighbour(&self, name: &str) -> Option<Arc<Neighbour>> {
        self.heads.get(name)?.1.clone()
    }

    /// A record under the object's own name is of an earlier life.
    fn around(&self, uid: &str, key: &Key) -> Neighbours {
        let mut all: Vec<_> =
            self.heads.values().filter_map(|head| head.1.clone()).filter(|it| it.key != *key).collect();
        all.sort_unstable_by(|one, other| one.uid.cmp(&other.uid));
        Neighbours { all, bequests: self.bequests_to(uid) }
    }

    fn bequests_to(&self, uid: &str) -> Vec<String> {
        self.bequests.iter().filter(|(_, heir)| *heir == uid).map(|(name, _)| name.clone()).collect()
    }
}

impl Board {
    pub(super) fn new(api: Api<Secret>) -> Self {
        Self { api, state: Mutex::default(), changed: Notify::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin_list(&self) {
        self.state().listed = Some(Secrets::default());
    }

    /// Returns the UIDs of all heirs.
    pub fn end_list(&self) -> Vec<String> {
        let mut state = self.state();
        (state.shown, state.is_live) = (state.listed.take().unwrap_or_default(), true);
        self.changed.notify_waiters();
        state.shown.bequests.values().cloned().collect()
    }

    pub fn lose(&self) {
        self.state().is_live = false;
    }

    /// For a bequest, it returns the UID of the heir, unless a list is under way.
    pub fn show(&self, secret: ObjectMeta) -> Option<String> {
        let (name, state) = (secret.name.clone()?, &mut *self.state());
        let earlier = state.shown.neighbour(&name);
        let secrets = state.listed.as_mut().unwrap_or(&mut state.shown);
        secrets.take_in(secret);
        let is_news = |now: &Arc<Neighbour>| earlier.is_none_or(|it| it.posting.removed != now.posting.removed);
        if let Some(remover) = secrets.neighbour(&name).filter(|it| !it.posting.removed.is_empty()).filter(is_news) {
            for listener in state.listeners.iter().filter_map(Weak::upgrade) {
                listener.lock().unwrap_or_else(PoisonError::into_inner).push(remover.clone());
            }
            state.recent.push_front(remover);
            state.recent.truncate(RECENT_REMOVALS);
        }
        self.changed.notify_waiters();
        secrets.bequests.get(&name).cloned().filter(|_| state.listed.is_none())
    }

    pub fn remove(&self, name: &str) {
        let shown = &mut self.state().shown;
        shown.heads.remove(name);
        shown.bequests.remove(name);
    }

    pub fn listen(&self, since: Option<DateTime<Utc>>) -> Arc<Removals> {
        let State { listeners, recent, .. } = &mut *self.state();
        let missed = recent.iter().filter(|remover| since.is_some() && remover.posting.removed_at >= since);
        let listener = Arc::new(Mutex::new(missed.cloned().collect()));
        listeners.retain(|other| other.strong_count() > 0);
        listeners.push(Arc::downgrade(&listener));
        listener
    }

    /// As far as the watch has shown them.
    pub fn bequests_to(&self, uid: &str) -> Vec<String> {
        self.state().shown.bequests_to(uid)
    }

    /// No older than that version of the object's own record.
    pub async fn around(&self, uid: &str, key: &Key, version: Option<&str>) -> Result<Neighbours, ApiError> {
        let name = secret::name(uid);
        let if_caught_up = |State { shown, is_live, .. }: &State| {
            (*is_live && shown.heads.get(&name).map(|head| head.0.as_str()) == version).then(|| shown.around(uid, key))
        };
        let caught_up = async {
            loop {
                let changed = self.changed.notified();
                if let Some(neighbours) = if_caught_up(&self.state()) {
                    return neighbours;
                }
                changed.await;
            }
        };
        if let Ok(neighbours) = tokio::time::timeout(PATIENCE, caught_up).await {
            return Ok(neighbours);
        }
        let (mut live, records) = (Secrets::default(), ListParams::default().labels(LABEL));
        let metadata = |found: PartialObjectMeta<Secret>| Some(found.metadata);
        let listed = api::list("list the records", &secret::metadata_api(&self.api), records, metadata).await?;
        listed.into_iter().for_each(|secret| live.take_in(secret));
        Ok(live.around(uid, key))
    }
}
