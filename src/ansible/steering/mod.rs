//! Which runs an object has made, and what holds back the next. The record stores this, so it is a format. No I/O.

mod approval;
pub(super) mod plan;
mod setback;

use std::collections::BTreeMap;

use finale_apis::ansible::{HistoryEntry, RunCause, RunKind, RunResult};
use serde::{Deserialize, Serialize};

pub(super) use self::approval::{Approved, Pending};
pub(super) use self::setback::{Occasion, Pause, Setback};
use crate::text;

const HISTORY_LIMIT: usize = 10;

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Steering {
    pub history: Vec<HistoryEntry>,
    /// The digest of the inputs of the last apply, however it ended.
    pub attempted: Option<String>,
    pub setback: Option<Setback>,
    pub pending: Option<Pending>,
    pub approved: Option<Approved>,
    /// The value of each annotation that has been acted on, or turned down.
    handled: BTreeMap<String, String>,
}

impl Steering {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The value of an annotation, if nothing has been done about it yet.
    pub fn news<'a>(&self, key: &str, value: Option<&'a str>) -> Option<&'a str> {
        value.map(str::trim).filter(|value| !value.is_empty() && self.handled.get(key) != Some(&text::digest(value)))
    }

    pub fn handle(&mut self, key: &str, value: &str) {
        self.handled.insert(key.into(), text::digest(&value.trim()));
    }

    /// It leaves out the number that is `cancelled` already, as in a manifest that was applied to another cluster.
    pub fn begin(&mut self, kind: RunKind, cause: RunCause, commit: Option<&str>, cancelled: Option<&str>) {
        let next = self.history.last().map_or(1, |last| last.number + 1);
        let mut entry = HistoryEntry::default();
        entry.number = next + u32::from(cancelled.is_some_and(|number| number.trim().parse() == Ok(next)));
        (entry.kind, entry.cause, entry.started_at, entry.commit) = (kind, cause, text::now(), commit.map(Into::into));
        self.history.push(entry);
        self.history.drain(..self.history.len().saturating_sub(HISTORY_LIMIT));
    }

    pub fn under_way(&mut self) -> Option<&mut HistoryEntry> {
        self.history.last_mut().filter(|entry| entry.result == RunResult::Running)
    }

    pub fn last_apply(&self) -> Option<&HistoryEntry> {
        self.history.iter().rfind(|entry| entry.kind == RunKind::Apply)
    }
}

#[test]
fn numbers_go_on_past_the_limit_and_around_one_that_is_cancelled() {
    let mut steering = Steering::default();
    (0..12).for_each(|_| steering.begin(RunKind::Apply, RunCause::Retry, None, Some("5")));
    let numbers: Vec<_> = steering.history.iter().map(|entry| entry.number).collect();
    assert_eq!(numbers, [3, 4, 6, 7, 8, 9, 10, 11, 12, 13]);
}
