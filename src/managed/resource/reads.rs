//! What a reconcile has read.

use std::collections::BTreeMap;

use kube::api::ObjectMeta;
use tokio::time::Instant;

/// Versions by UID.
pub(crate) type Observed = BTreeMap<String, String>;

/// When a change to what was read would be noticed without reading it again.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Noticed {
    /// So the object is polled.
    Never,
    /// So the object has one reconcile after each start.
    WhileRunning,
    #[default]
    Always,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reads {
    pub(crate) observed: Observed,
    pub(crate) noticed: Noticed,
    /// When something that nobody tells of has to be read again.
    pub(crate) expires_at: Option<Instant>,
}

impl Reads {
    /// Notes an object of which every change counts.
    pub fn note(&mut self, metadata: &ObjectMeta) {
        self.insert(metadata.uid.clone().unwrap_or_default(), whole_version(metadata));
    }

    /// Notes a ProviderConfig, whose status changes with each new user.
    pub fn note_config(&mut self, metadata: &ObjectMeta) {
        self.insert(metadata.uid.clone().unwrap_or_default(), spec_version(metadata));
    }

    /// Notes something that has no version.
    pub fn note_unversioned(&mut self, noticed: Noticed) {
        self.noticed = self.noticed.min(noticed);
    }

    /// Notes something that is taken to stay as it is until then.
    pub fn note_expiring(&mut self, at: Instant) {
        self.note_unversioned(Noticed::WhileRunning);
        self.expires_at = Some(self.expires_at.map_or(at, |earlier| earlier.min(at)));
    }

    pub(crate) fn extend(&mut self, other: Self) {
        other.expires_at.into_iter().for_each(|at| self.note_expiring(at));
        self.note_unversioned(other.noticed);
        other.observed.into_iter().for_each(|(uid, version)| self.insert(uid, version));
    }

    /// Of two versions the earlier stays, since something was decided from it.
    pub(crate) fn insert(&mut self, uid: String, version: String) {
        self.observed.entry(uid).or_insert(version);
    }
}

pub(crate) fn whole_version(metadata: &ObjectMeta) -> String {
    metadata.resource_version.clone().unwrap_or_default()
}

pub(crate) fn spec_version(metadata: &ObjectMeta) -> String {
    metadata.generation.unwrap_or_default().to_string()
}
