//! The version of each object that a watch shows, and who waits for one to change. It holds only hashes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::managed::resource::Observed;

type Uid = u64;
type Version = u64;

#[derive(Debug, Default)]
pub(crate) struct Versions {
    hasher: RandomState,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    shown: HashMap<Uid, Version>,
    /// By input and listener's number, each with the version that it observed.
    listeners: BTreeMap<(Uid, u64), (Version, Arc<Notify>)>,
    listeners_so_far: u64,
}

impl Versions {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hash(&self, text: &str) -> u64 {
        self.hasher.hash_one(text)
    }

    fn set(&self, uid: Uid, version: Option<Version>) {
        let mut state = self.state();
        let before = match version {
            Some(version) => state.shown.insert(uid, version),
            None => state.shown.remove(&uid),
        };
        if before != version {
            let listeners = state.listeners.range((uid, 0)..=(uid, u64::MAX)).map(|(_, listener)| listener);
            listeners.filter(|(observed, _)| Some(*observed) != version).for_each(|(_, heard)| heard.notify_one());
        }
    }
}

/// The part of [`Versions`] that one watch keeps up.
pub(crate) struct Mirror<'a> {
    versions: &'a Versions,
    shown: HashSet<Uid>,
    /// What the list that is under way has not come to.
    awaited: HashSet<Uid>,
}

impl<'a> Mirror<'a> {
    pub fn new(versions: &'a Versions) -> Self {
        Self { versions, shown: HashSet::new(), awaited: HashSet::new() }
    }

    pub fn begin_list(&mut self) {
        self.awaited.extend(self.shown.drain());
    }

    pub fn end_list(&mut self) {
        std::mem::take(&mut self.awaited).into_iter().for_each(|uid| self.versions.set(uid, None));
    }

    pub fn show(&mut self, uid: &str, version: &str) {
        let uid = self.versions.hash(uid);
        self.awaited.remove(&uid);
        self.shown.insert(uid);
        self.versions.set(uid, Some(self.versions.hash(version)));
    }

    pub fn remove(&mut self, uid: &str) {
        let uid = self.versions.hash(uid);
        self.shown.remove(&uid);
        self.versions.set(uid, None);
    }

    /// The watch is broken. Nobody is told: each finds out at its own poll, unless the watch is back by then.
    pub fn lose(&mut self) {
        let mut state = self.versions.state();
        for uid in self.shown.drain().chain(self.awaited.drain()) {
            state.shown.remove(&uid);
        }
    }
}

/// Hears when an input is shown with another version than it observed, or goes.
#[derive(Debug)]
pub(crate) struct Listener {
    versions: Arc<Versions>,
    number: u64,
    observed: Vec<(Uid, Version)>,
    pub heard: Arc<Notify>,
}

impl Listener {
    pub fn new(versions: &Arc<Versions>, observed: &Observed) -> Self {
        let observed: Vec<_> =
            observed.iter().map(|(uid, version)| (versions.hash(uid), versions.hash(version))).collect();
        let (mut state, heard) = (versions.state(), Arc::new(Notify::new()));
        state.listeners_so_far += 1;
        let number = state.listeners_so_far;
        for &(uid, version) in &observed {
            state.listeners.insert((uid, number), (version, heard.clone()));
            if state.shown.get(&uid).is_some_and(|shown| *shown != version) {
                heard.notify_one();
            }
        }
        Self { versions: versions.clone(), number, observed, heard }
    }

    pub fn is_confirmed(&self) -> bool {
        let state = self.versions.state();
        self.observed.iter().all(|(uid, version)| state.shown.get(uid) == Some(version))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut state = self.versions.state();
        for (uid, _) in &self.observed {
            state.listeners.remove(&(*uid, self.number));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Whether it is confirmed, and whether it has heard of a change.
    fn standing(listener: &Listener) -> (bool, bool) {
        (listener.is_confirmed(), listener.heard.notified().now_or_never().is_some())
    }

    fn listening(versions: &Arc<Versions>) -> (Mirror<'_>, Listener) {
        let mut mirror = Mirror::new(versions);
        mirror.show("input", "1");
        (mirror, Listener::new(versions, &[("input".into(), "1".into())].into()))
    }

    #[test]
    fn a_listener_hears_of_its_own_inputs_only_and_leaves_nothing_behind() {
        let versions = Arc::default();
        let (mut mirror, listener) = listening(&versions);
        mirror.show("another", "2");
        assert_eq!(standing(&listener), (true, false));
        mirror.show("input", "2");
        assert_eq!(standing(&listener), (false, true));
        drop(listener);
        assert!(versions.state().listeners.is_empty());
    }

    #[test]
    fn a_broken_watch_confirms_nothing_and_neither_its_loss_nor_its_return_wakes_anyone() {
        let versions = Arc::default();
        let (mut mirror, listener) = listening(&versions);
        mirror.lose();
        assert_eq!(standing(&listener), (false, false));
        mirror.show("input", "1");
        assert_eq!(standing(&listener), (true, false));
    }

    #[test]
    fn a_new_list_finds_a_deletion_that_the_watch_missed() {
        let versions = Arc::default();
        let (mut mirror, listener) = listening(&versions);
        mirror.begin_list();
        assert_eq!(standing(&listener), (true, false));
        mirror.end_list();
        assert_eq!(standing(&listener), (false, true));
    }
}
