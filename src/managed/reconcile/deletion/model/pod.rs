//! A Job's pod, with the one run that a provider means it to make. It outlives that provider.

use super::server::{RunId, Stored, Work};

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Run {
    /// No `start` has been sent, or none would be accepted.
    Unknown,
    /// `start` is on its way.
    Sent,
    /// It has its effect as it ends. One that acts earlier gives a provider only less to get wrong.
    Live,
    Ended(Ending),
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Ending {
    Succeeded,
    /// Or was interrupted.
    Failed,
    NeverBegun,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Link {
    Up,
    CutOff,
    /// Cut off, and deleted by force. It may still be at work.
    Forced,
    /// It has terminated or gone, or `until` has passed.
    Over,
}

impl Link {
    pub fn is_cut_off(self) -> bool {
        matches!(self, Self::CutOff | Self::Forced)
    }
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Pod {
    pub id: RunId,
    pub work: Work,
    /// The UID, generation and request that the run is for.
    pub object: Stored,
    pub run: Run,
    pub link: Link,
    pub has_outlived_its_provider: bool,
}

impl Pod {
    pub fn new(id: RunId, work: Work, &Stored { uid, generation, requests, .. }: &Stored) -> Self {
        let object = Stored { uid, generation, requests, ..Stored::default() };
        Self { id, work, object, run: Run::Unknown, link: Link::Up, has_outlived_its_provider: false }
    }

    pub fn may_act(&self) -> bool {
        matches!(self.run, Run::Sent | Run::Live)
    }

    pub fn is_live(&self, work: Work) -> bool {
        self.run == Run::Live && self.work == work
    }
}
