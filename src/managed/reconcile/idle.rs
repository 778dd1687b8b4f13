//! An object is idle if it is in sync, and only its inputs can put it out of sync. It costs no request until one changes.
//!
//! A reconcile notes the version of all that it read, in `status.observedInputs`. Watches show the versions as they are
//! now. While the two agree, another reconcile would only come to the same end. Watches decide nothing else: whatever
//! writes, applies or deletes reads live.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::k8s::jittered;
use crate::managed::context::{Listener, Versions};
use crate::managed::resource::{Object, Observed, trigger};
use crate::managed::settings::Settings;
use crate::managed::store::OWN_CONDITIONS;
use crate::text;

/// A release raises this if a reconcile of its own would end otherwise, so that each object gets one after the upgrade.
const EDITION: u32 = 5;
/// Time for the watches to show our own writes.
const SHORTEST_DEBOUNCE: Duration = Duration::from_secs(1);

/// The version of a managed object: a digest of all that a reconcile reads of it, or would repair, and of the flags.
pub(crate) fn own_version(object: &Object, settings: &Settings) -> String {
    let status = &object.status;
    let conditions = OWN_CONDITIONS.map(|r#type| status.condition(r#type));
    let mut outputs = status.at_provider.as_ref().and_then(|fields| fields.get("outputs")).cloned().unwrap_or_default();
    outputs.sort_all_objects();
    let written = (conditions, outputs, &status.claims, status.observed_generation);
    let flags = (&settings.namespace, settings.default_policy as u8, settings.reads_namespace_policy);
    text::digest(&(EDITION, trigger(object, &[]), written, flags))
}

#[derive(Debug)]
pub(crate) struct Idle {
    listener: Listener,
    since: Instant,
    /// How long it lasts at least.
    debounce: Duration,
    poll: Duration,
    expires_at: Option<Instant>,
}

impl Idle {
    /// `previous` is the idle time before, if an input ended it. The debounce then doubles, so that an input which
    /// never stops changing costs no more than polling would.
    pub fn new(versions: &Arc<Versions>, observed: &Observed, poll: Duration, previous: Option<Self>) -> Self {
        let previous = previous.filter(|previous| previous.since.elapsed() / 2 < poll && !previous.has_expired());
        let debounce =
            previous.as_ref().map_or(SHORTEST_DEBOUNCE, |previous| previous.debounce.saturating_mul(2)).min(poll);
        let listener = Listener::new(versions, observed);
        if previous.is_none() {
            // An input that went during the reconcile looks like one that no watch covers.
            listener.heard.notify_one();
        }
        Self { listener, since: Instant::now(), debounce, poll, expires_at: None }
    }

    /// Has it end by then at the latest.
    pub fn until(self, expires_at: Option<Instant>) -> Self {
        Self { expires_at, ..self }
    }

    fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|at| at <= Instant::now())
    }

    /// Whether the watches show every input as it was observed.
    pub fn is_confirmed(&self) -> bool {
        self.listener.is_confirmed()
    }

    pub fn goes_on(&self) -> bool {
        !self.has_expired() && (self.since.elapsed() < self.debounce || self.is_confirmed())
    }

    pub async fn end(&self) {
        match self.expires_at {
            Some(at) => drop(tokio::time::timeout_at(at, self.change()).await),
            None => self.change().await,
        }
    }

    /// Waits until an input has changed. For one that no watch shows, it waits for the poll.
    async fn change(&self) {
        let mut next_poll = self.since + jittered(self.poll);
        tokio::time::sleep_until(self.since + self.debounce).await;
        loop {
            drop(tokio::time::timeout_at(next_poll, self.listener.heard.notified()).await);
            if !self.is_confirmed() {
                return;
            }
            next_poll = Instant::now() + jittered(self.poll);
        }
    }
}
