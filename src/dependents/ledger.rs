//! The rows in `status.atProvider`: all that a set may have made.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use finale_apis::dependents::{self, EntryName, ObjectName, Parameters, Row};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::problem::Problem;
use crate::managed::{Journal, Object};
use crate::text;

const VERSION: u32 = 1;
/// The API server's own limit, and more than twice the one that we ask it for.
const LONGEST_REQUEST: Duration = Duration::from_secs(60);
/// etcd takes 1.5 MiB an object. The rest is for annotations and conditions.
const SIZE_LIMIT: usize = 1200 * 1024;
/// The most that a row grows by once it is in the ledger.
const ROW_GROWTH: usize = 90;

pub(super) type Id = (ObjectName, Option<EntryName>);

/// What is applied, or deleted, together. Stages are applied in rising order, and deleted in falling order.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Stage {
    /// Within a wave, Namespaces and CRDs come before what may need them.
    Wave {
        number: i32,
        is_content: bool,
    },
    Entries,
}

impl Stage {
    pub fn of(row: &Row) -> Self {
        let is_content = !is_namespace(&row.object) && !is_crd(&row.object);
        if row.entry.is_some() { Self::Entries } else { Self::Wave { number: row.wave.unwrap_or(0), is_content } }
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Wave { number, .. } => write!(f, "wave {number}"),
            Self::Entries => f.write_str("entries"),
        }
    }
}

pub(super) fn is_namespace(object: &ObjectName) -> bool {
    object.group.is_empty() && object.kind == "Namespace"
}

pub(super) fn is_crd(object: &ObjectName) -> bool {
    object.group == "apiextensions.k8s.io" && object.kind == "CustomResourceDefinition"
}

pub(super) fn is_secret(object: &ObjectName) -> bool {
    object.group.is_empty() && object.kind == "Secret"
}

pub(super) fn is_container(row: &Row) -> bool {
    row.entry.is_none() && (is_namespace(&row.object) || is_crd(&row.object))
}

/// Whether deleting the object of a row deletes `object` too.
pub(super) fn contains(container: &Row, object: &ObjectName) -> bool {
    let name = &container.object.name;
    // A CRD's name is its plural, a dot, and its group. One whose row names no kind may define any of that group.
    let is_of_its_group = name.split_once('.').is_some_and(|(_, group)| group == object.group);
    (is_namespace(&container.object) && object.namespace.as_ref() == Some(name))
        || (is_of_its_group
            && container.defines.as_ref().map_or(is_crd(&container.object), |kind| *kind == object.kind))
}

pub(super) fn id(row: &Row) -> Id {
    (row.object.clone(), row.entry.clone())
}

pub(super) fn describe(row: &Row) -> String {
    match &row.entry {
        Some(entry) => format!("the entry at {} of {}", entry.path, row.object),
        None => row.object.to_string(),
    }
}

/// When a write that is without an answer by now can no longer land.
pub(super) fn settling_time() -> DateTime<Utc> {
    text::now() + LONGEST_REQUEST
}

pub(super) struct Ledger {
    pub rows: BTreeMap<Id, Row>,
    /// Whether a ledger was ever saved. An empty one says that nothing exists; a missing one may have been lost.
    pub is_begun: bool,
}

impl Ledger {
    pub fn of(set: &Object) -> Result<Self, String> {
        let status = Value::Object(set.status.at_provider.clone().unwrap_or_default());
        if let Some(version) = status.get("ledgerVersion").filter(|version| **version != VERSION) {
            return Err(format!("the ledger in status.atProvider has version {version}; upgrade the provider"));
        }
        let saved = dependents::Ledger::deserialize(status)
            .map_err(|error| format!("the ledger in status.atProvider does not decode: {error}; restore it"))?;
        let rows = saved.objects.into_iter().chain(saved.entries).map(|mut row| {
            // Calls never overlap, so this write was cut short.
            if row.writing.take().is_some() {
                row.settles_at = Some(settling_time());
            }
            (id(&row), row)
        });
        Ok(Self { rows: rows.collect(), is_begun: saved.ledger_version.is_some() })
    }

    /// Other sets take one that has started without a ledger for a restored one, which may have all that it lists.
    pub fn begin_unless_lost(&mut self, journal: &Journal) {
        self.is_begun |= !journal.history_is_unknown();
    }

    /// Takes over what the spec now says of each row's fate, even if that spec is never applied.
    ///
    /// A Namespace or a CRD is retained with anything in it. Once the teardown has begun it stays so, since what it was
    /// retained for may have been struck off.
    pub fn heed(&mut self, spec: &[&Row], is_tearing_down: bool) {
        for wanted in spec {
            // Without discovery, it is not known whether the namespace that the spec implies counts.
            let mut unscoped = id(wanted);
            unscoped.0.namespace = None;
            for id in [id(wanted), unscoped] {
                if let Some(row) = self.rows.get_mut(&id) {
                    let settled = row.retain.filter(|_| is_tearing_down && is_container(row));
                    (row.wave, row.retain) = (wanted.wave, wanted.retain.or(settled));
                    row.defines.clone_from(&wanted.defines);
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
    pub fn check_room<'a>(&self, spec: &Parameters, wanted: impl Iterator<Item = &'a Row>) -> Result<(), String> {
        let new = wanted.filter(|row| !self.rows.contains_key(&id(row)));
        let size_of = |row: &Row| stored_size(&(&row.object, &row.entry, &row.version, &row.defines)) + ROW_GROWTH;
        let size = stored_size(spec) + self.rows.values().map(size_of).sum::<usize>() + new.map(size_of).sum::<usize>();
        if size <= SIZE_LIMIT {
            return Ok(());
        }
        let (size, limit) = (size / 1024, SIZE_LIMIT / 1024);
        Err(format!("the spec and its ledger would take {size} KiB, and the limit is {limit} KiB; split the set"))
    }

    /// Puts the rows in the status, which is saved when the call returns.
    pub fn note(&self, journal: &mut Journal) {
        if !self.is_begun {
            return;
        }
        let (entries, objects): (Vec<_>, Vec<_>) = self.rows.values().partition(|row| row.entry.is_some());
        journal.set_status("ledgerVersion", VERSION.into());
        for (field, rows) in [("objects", objects), ("entries", entries)] {
            journal.set_status(field, if rows.is_empty() { Value::Null } else { json!(rows) });
        }
    }

    pub async fn save(&mut self, journal: &mut Journal) -> Result<(), Problem> {
        self.is_begun = true;
        self.note(journal);
        Ok(journal.save_status().await?)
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
    fn a_crd_whose_row_names_no_kind_may_hold_anything_of_its_group() {
        let row = |api_version, kind, name| crate::dependents::spec::row(api_version, kind, "home", name).unwrap();
        let mut crd = row("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com");
        let objects = [("example.com/v1", "Widget"), ("example.com/v1", "Gadget"), ("example.org/v1", "Widget")];
        let held = |crd: &Row| objects.map(|(api_version, kind)| contains(crd, &row(api_version, kind, "a").object));
        assert_eq!(held(&crd), [true, true, false]);
        crd.defines = Some("Widget".into());
        assert_eq!(held(&crd), [true, false, false]);
    }

    #[test]
    fn markup_takes_the_room_that_the_api_server_stores_it_in() {
        let room_for = |text: &str| {
            let spec = json!({"serviceAccountName": "a", "objects": [{"manifest": {"data": text.repeat(300_000)}}]});
            let ledger = Ledger { rows: BTreeMap::new(), is_begun: false };
            ledger.check_room(&Parameters::deserialize(spec).unwrap(), [].iter())
        };
        assert_eq!(room_for("a"), Ok(()));
        assert!(room_for("<").unwrap_err().contains("split the set"));
    }
}
