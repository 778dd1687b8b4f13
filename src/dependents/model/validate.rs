//! Checks a set as a whole: each of its objects may be right by itself, and still contradict another.

use std::collections::BTreeMap;

use finale_apis::ManagementAction::Delete;
use finale_apis::dependents::Row;

use super::error::SetError;
use super::row::{self, contains, takes_content_along};
use super::spec::Desired;
use crate::managed::Object;

pub(crate) fn spec(set: &Object, desired: &[Desired]) -> Result<(), SetError> {
    let containers: Vec<_> = desired.iter().map(|it| &it.row).filter(|row| takes_content_along(row)).collect();
    let (itself, mut fields, mut found) = (row::name_of(set), BTreeMap::new(), Vec::new());
    // The provider would write it with its own rights.
    if set.common.as_ref().is_ok_and(|spec| spec.write_connection_secret_to_ref.is_some()) {
        found.push("a set has no connection details; remove spec.writeConnectionSecretToRef".into());
    }
    for Desired { field, row, .. } in desired {
        let what = row::describe(row);
        if let Some(first) = fields.insert(row::id(row), field) {
            found.push(format!("{field}: {what} is in the set twice, also as {first}; remove one"));
        }
        if row.entry.is_none() && row.retain.is_none() && (row.object == itself || contains(row, &itself)) {
            found.push(format!("{field}: {what} cannot go before this set has; remove it, or retain it"));
        }
        if let Some(Row { object, .. }) = row.retain.and(containers.iter().find(|it| contains(it, &row.object))) {
            found.push(format!("{field}: {what} is retained, but would go with {object}; retain that too"));
        }
    }
    SetError::unless_none(found.into_iter().map(SetError::new))
}

/// Refuses to prune a Namespace or a CRD that would take along what the set still lists, and to lose sight of a
/// retained object in one that the set would delete later.
pub(crate) fn pruning(set: &Object, desired: &[Desired], stale: &[Row]) -> Result<(), SetError> {
    for container in stale.iter().filter(|row| takes_content_along(row)) {
        if let Some(Desired { field, .. }) = desired.iter().find(|it| contains(container, &it.row.object)) {
            let (what, fix) =
                (&container.object, "remove that too, or put it back with retain: true and then remove it");
            return Err(SetError::new(format!("{what} has left the spec, and would take {field} along; {fix}")));
        }
    }
    for Desired { row, field, .. } in desired.iter().filter(|it| set.may(Delete) && takes_content_along(&it.row)) {
        if let Some(retained) = stale.iter().find(|it| it.retain.is_some() && contains(row, &it.object)) {
            let (what, fix) = (row::describe(retained), "retain that too, or put it back without retain");
            let message = format!("{what} was retained and has left the spec, but would go with {field}; {fix}");
            return Err(SetError::new(message));
        }
    }
    Ok(())
}
