//! The rows in `status.atProvider`: all that a set may have made.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use finale_apis::dependents::{self, Outcome, Parameters, Row};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{SetError, SpecError};
use super::job::is_job;
use super::row::{Id, contains, describe, id, is_container, unscoped};
use super::spec::Desired;
use crate::managed::{Journal, Object};
use crate::text;

const VERSION: u32 = 1;
/// The API server's own limit, and more than twice the one that we ask it for.
const LONGEST_REQUEST: Duration = Duration::from_secs(60);
/// etcd takes 1.5 MiB an object. The rest is for annotations and conditions.
const SIZE_LIMIT: usize = 1200 * 1024;
/// The most that a row grows by once it is in the ledger.
const ROW_GROWTH: usize = 132;
/// What the row of a Job grows by on top of that.
const JOB_GROWTH: usize = 36;
const MOST_NAMED: usize = 10;

#[derive(Debug, thiserror::Error)]
pub(crate) enum LedgerError {
    #[error("the ledger in status.atProvider has version {0}; upgrade the provider")]
    Version(Value),
    #[error("the ledger in status.atProvider does not decode: {0}; restore it")]
    Decode(serde_json::Error),
}

/// When a write that is without an answer by now can no longer land.
pub(crate) fn settling_time() -> DateTime<Utc> {
    text::now() + LONGEST_REQUEST
}

pub(crate) struct Ledger {
    pub rows: BTreeMap<Id, Row>,
    /// Whether a ledger was ever saved. An empty one says that nothing exists; a missing one may have been lost.
    pub is_begun: bool,
    /// Only a deletion keeps count.
    pub outcome: Option<Outcome>,
}

impl Ledger {
    pub fn of(set: &Object) -> Result<Self, LedgerError> {
        let status = Value::Object(set.status.at_provider.clone().unwrap_or_default());
        if let Some(version) = status.get("ledgerVersion").filter(|version| **version != VERSION) {
            return Err(LedgerError::Version(version.clone()));
        }
        let saved = dependents::Ledger::deserialize(status).map_err(LedgerError::Decode)?;
        let rows = saved.objects.into_iter().chain(saved.entries).map(|mut row| {
            // Calls never overlap, so this write was cut short.
            if row.writing.take().is_some() {
                row.settles_at = Some(settling_time());
            }
            (id(&row), row)
        });
        let outcome = set.is_terminating().then(|| saved.outcome.unwrap_or_default());
        Ok(Self { rows: rows.collect(), is_begun: saved.ledger_version.is_some(), outcome })
    }

    /// Other sets take one that has started without a ledger for a restored one, which may have all that it lists.
    pub fn begin_unless_lost(&mut self, journal: &Journal) {
        self.is_begun |= !journal.history_is_unknown();
    }

    /// A set that was restored without its status may have all that its spec lists.
    pub fn assume(&mut self, all: &[Desired]) {
        self.rows = all.iter().map(|desired| (id(&desired.row), desired.row.clone())).collect();
    }

    /// Drops a row that is no longer ours. `heir` describes the set that has taken it over, if any has.
    pub fn remove(&mut self, row: &Row, heir: Option<String>) {
        let (Some(_), Some(outcome)) = (self.rows.remove(&id(row)), &mut self.outcome) else { return };
        let count = if heir.is_some() { &mut outcome.handed_over } else { &mut outcome.others };
        *count = count.saturating_add(1);
        outcome.named.extend(heir.map(|heir| format!("{} (to {heir})", describe(row))));
        outcome.named.truncate(MOST_NAMED);
    }

    pub fn offered_at(&self, row: &Row) -> Option<DateTime<Utc>> {
        self.rows.get(&id(row))?.offered_at
    }

    pub fn set_offered_at(&mut self, row: &Row, time: Option<DateTime<Utc>>) {
        self.rows.entry(id(row)).and_modify(|row| row.offered_at = time);
    }

    /// Takes over each row's `wave` and `retain` from the spec, even if that spec is never applied.
    ///
    /// A Namespace or a CRD is retained with anything in it. Once the teardown has begun it stays so, since what it was
    /// retained for may have been taken off the ledger.
    pub fn follow_spec(&mut self, spec: &[&Row], is_tearing_down: bool) {
        for desired in spec {
            // Without discovery, it is not known whether the namespace that the spec implies counts.
            for id in [id(desired), (unscoped(&desired.object), desired.entry.clone())] {
                if let Some(row) = self.rows.get_mut(&id) {
                    let settled = row.retain.filter(|_| is_tearing_down && is_container(row));
                    (row.wave, row.retain) = (desired.wave, desired.retain.or(settled));
                    row.defines.clone_from(&desired.defines);
                }
            }
        }
        let retained = self.rows.values().chain(spec.iter().copied()).filter(|row| row.retain.is_some());
        let retained: Vec<_> = retained.map(|row| row.object.clone()).collect();
        for row in self.rows.values_mut().filter(|row| is_container(row)) {
            row.retain = row.retain.or(retained.iter().any(|object| contains(row, object)).then_some(true));
        }
    }

    /// Refuses rows with which the set could no longer be saved, and so could not be deleted either.
    pub fn check_room(&self, spec: &Parameters, all: &[Desired]) -> Result<(), SpecError> {
        let jobs = all.iter().filter(|desired| is_job(&desired.row.object)).count() * JOB_GROWTH;
        let new = all.iter().map(|desired| &desired.row).filter(|row| !self.rows.contains_key(&id(row)));
        let size_of = |row: &Row| stored_size(&(&row.object, &row.entry, &row.version, &row.defines)) + ROW_GROWTH;
        let size = stored_size(spec) + self.rows.values().chain(new).map(size_of).sum::<usize>() + jobs;
        if size <= SIZE_LIMIT { Ok(()) } else { Err(SpecError::TooLarge(size / 1024, SIZE_LIMIT / 1024)) }
    }

    /// Puts the rows in the status, which is saved when the call returns.
    pub fn set_status(&self, journal: &mut Journal) {
        if !self.is_begun {
            return;
        }
        let (entries, objects): (Vec<_>, Vec<_>) = self.rows.values().partition(|row| row.entry.is_some());
        journal.set_status("ledgerVersion", VERSION.into());
        journal.set_status("outcome", json!(self.outcome.as_ref().filter(|it| **it != Outcome::default())));
        for (field, rows) in [("objects", objects), ("entries", entries)] {
            journal.set_status(field, if rows.is_empty() { Value::Null } else { json!(rows) });
        }
    }

    pub async fn save(&mut self, journal: &mut Journal) -> Result<(), SetError> {
        self.is_begun = true;
        self.set_status(journal);
        journal.save_status().await.map_err(SetError::new)
    }
}

/// The API server escapes some characters that serde_json does not, each in six bytes.
fn stored_size(value: &impl Serialize) -> usize {
    let size = |c: char| if matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}') { 6 } else { c.len_utf8() };
    serde_json::to_string(value).map_or(0, |json| json.chars().map(size).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_takes_the_room_that_the_api_server_stores_it_in() {
        let room_for = |text: &str| {
            let spec = json!({"serviceAccountName": "a", "objects": [{"manifest": {"data": text.repeat(300_000)}}]});
            let ledger = Ledger { rows: BTreeMap::new(), is_begun: false, outcome: None };
            ledger.check_room(&Parameters::deserialize(spec).unwrap(), &[])
        };
        assert_eq!(room_for("a"), Ok(()));
        assert!(room_for("<").unwrap_err().to_string().contains("split the set"));
    }
}
