//! An object that is in sync, and that nothing but its inputs can put out of sync, costs no request until one changes.
//!
//! A pass notes the version of all that it read, in `status.observedInputs`. Watches show the versions as they are now.
//! While the two agree, the pass would only come to the same end again. A rest decides nothing else: whatever writes,
//! applies or deletes is a pass, and reads live.

mod feeds;
mod reads;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

pub(super) use self::feeds::follow_inputs;
pub(crate) use self::reads::{Noticed, Reads};
use self::versions::Listener;
pub(super) use self::versions::{Mirror, Versions};
use super::controller::Settings;
use super::handle::OWN_CONDITIONS;
use super::{Object, pace, text};

/// Versions by UID.
pub(super) type Observed = BTreeMap<String, String>;

/// A release raises this if a pass of its own would end otherwise, so that each object gets one after the upgrade.
const EDITION: u32 = 3;
/// Time for the watches to show our own writes.
const SHORTEST_CALM: Duration = Duration::from_secs(1);

/// The version of a managed object: a digest of all that a pass reads of it, or would repair, and of the flags.
pub(super) fn own_version(object: &Object, settings: &Settings) -> String {
    let status = &object.status;
    let conditions = OWN_CONDITIONS.map(|r#type| status.condition(r#type));
    let mut outputs = status.at_provider.as_ref().and_then(|fields| fields.get("outputs")).cloned().unwrap_or_default();
    outputs.sort_all_objects();
    let written = (conditions, outputs, &status.claims, status.observed_generation);
    let flags = (&settings.namespace, settings.default_policy as u8, settings.reads_namespace_policy);
    text::digest(&(EDITION, pace::stimulus(object, &[]), written, flags))
}

#[derive(Debug)]
pub(super) struct Rest {
    listener: Listener,
    since: Instant,
    /// How long it lasts at least.
    calm: Duration,
    poll: Duration,
}

impl Rest {
    /// `previous` is the rest before, if it was an input that ended it. The calm then doubles, so that an input which
    /// never stops changing costs no more than polling would.
    pub fn new(versions: &Arc<Versions>, observed: &Observed, poll: Duration, previous: Option<Self>) -> Self {
        let previous = previous.filter(|previous| previous.since.elapsed() / 2 < poll);
        let calm = previous.as_ref().map_or(SHORTEST_CALM, |previous| previous.calm.saturating_mul(2)).min(poll);
        let listener = Listener::new(versions, observed);
        if previous.is_none() {
            // An input that went during the pass looks like one that no watch covers.
            listener.heard.notify_one();
        }
        Self { listener, since: Instant::now(), calm, poll }
    }

    /// Whether the watches show every input as it was observed.
    pub fn is_confirmed(&self) -> bool {
        self.listener.is_confirmed()
    }

    pub fn goes_on(&self) -> bool {
        self.since.elapsed() < self.calm || self.is_confirmed()
    }

    /// Waits until an input has changed. For one that no watch shows, it waits for the poll.
    pub async fn end(&self) {
        let mut next_poll = self.since + jittered(self.poll);
        tokio::time::sleep_until(self.since + self.calm).await;
        loop {
            drop(tokio::time::timeout_at(next_poll, self.listener.heard.notified()).await);
            if !self.is_confirmed() {
                return;
            }
            next_poll = Instant::now() + jittered(self.poll);
        }
    }
}

/// Up to a quarter more or less, so that objects which began to rest together do not all poll together.
fn jittered(interval: Duration) -> Duration {
    let random = uuid::Uuid::new_v4().as_bytes()[0];
    interval.mul_f64(0.75 + f64::from(random) / 510.)
}
