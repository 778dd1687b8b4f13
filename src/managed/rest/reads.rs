//! What a pass has read.

use kube::api::ObjectMeta;

use super::Observed;

/// When a change to what was read would be noticed without reading it again.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Noticed {
    /// So the object is polled.
    Never,
    /// So the object has one pass after each start.
    WhileRunning,
    #[default]
    Always,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reads {
    pub(in crate::managed) observed: Observed,
    pub(in crate::managed) noticed: Noticed,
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

    pub(in crate::managed) fn extend(&mut self, other: Self) {
        self.note_unversioned(other.noticed);
        other.observed.into_iter().for_each(|(uid, version)| self.insert(uid, version));
    }

    /// Of two versions the earlier stays, since something was decided from it.
    pub(in crate::managed) fn insert(&mut self, uid: String, version: String) {
        self.observed.entry(uid).or_insert(version);
    }
}

pub(super) fn whole_version(metadata: &ObjectMeta) -> String {
    metadata.resource_version.clone().unwrap_or_default()
}

pub(super) fn spec_version(metadata: &ObjectMeta) -> String {
    metadata.generation.unwrap_or_default().to_string()
}
