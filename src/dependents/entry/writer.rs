//! Reads a target, and changes an entry with its claim in one write that is lost if anyone else wrote first.

use std::time::Duration;

use finale_apis::dependents::{EntryName, Row};
use serde_json::Value;

use super::claims::Claims;
use super::{Claimant, Part, place};
use crate::dependents::account::Patch;
use crate::dependents::problem::{Cause, Problem};
use crate::dependents::session::Session;
use crate::dependents::{kinds, ledger, sets};

/// Each lost write means that another has landed, so only a target that never rests uses these up.
const MOST_TRIES: u64 = 50;
const MISSING: &str = "the target does not exist; create it, or correct the entry";

pub(in crate::dependents) async fn read_target(session: &Session<'_>, row: &Row) -> Result<Option<Value>, Problem> {
    match session.account.kind_in_any_version(row).await? {
        Some(kind) => session.account.get(&kind, &row.object).await,
        None => Ok(None),
    }
}

/// The steps that would give the set its entry.
pub(in crate::dependents) async fn steps_to_add(
    session: &Session<'_>,
    target: Option<&Value>,
    part: &Part,
) -> Result<Vec<Value>, Problem> {
    let (target, set) = (target.ok_or(MISSING.to_owned())?, &session.marks.set);
    // An idle set asks after nobody.
    if super::claim(target, part, set, &[]).is_ok_and(|steps| steps.is_empty()) {
        return Ok(Vec::new());
    }
    Ok(super::claim(target, part, set, &vanished(session, target, &part.name).await?)?)
}

pub(in crate::dependents) async fn add(
    session: &Session<'_>,
    row: &Row,
    part: &Part,
    is_secret: bool,
) -> Result<(), Problem> {
    let mut has_written = false;
    for tries in 0..MOST_TRIES {
        let target = read_target(session, row).await?;
        let steps = steps_to_add(session, target.as_ref(), part).await?;
        let Some(target) = target.filter(|_| !steps.is_empty()) else { return Ok(()) };
        if has_written {
            let cause = "the target does not keep the entry as it was written; write it as the target would store it";
            return Err(cause.to_owned().into());
        }
        has_written = write(session, row, &target, steps, is_secret, tries).await?;
    }
    Err(restless())
}

pub(in crate::dependents) async fn remove(session: &Session<'_>, row: &Row, entry: &EntryName) -> Result<(), Problem> {
    for tries in 0..MOST_TRIES {
        let Some(target) = read_target(session, row).await? else { return Ok(()) };
        let vanished = vanished(session, &target, entry).await?;
        let steps = super::withdraw(&target, entry, &session.marks.set, &vanished, row.retain == Some(true))?;
        if steps.is_empty() || write(session, row, &target, steps, ledger::is_secret(&row.object), tries).await? {
            return Ok(());
        }
    }
    Err(restless())
}

/// Tells whether the write landed. If not, it has paused for a time that differs from its rivals'.
async fn write(
    session: &Session<'_>,
    row: &Row,
    target: &Value,
    mut steps: Vec<Value>,
    is_secret: bool,
    tries: u64,
) -> Result<bool, Problem> {
    let version = &target["metadata"]["resourceVersion"];
    steps.push(place::replace("/metadata/resourceVersion", version.clone()));
    let kind = session.account.kind_in_any_version(row).await?.ok_or_else(|| kinds::unserved(row))?;
    let Err(problem) = session.account.patch(&kind, &row.object, Patch::Json(steps), is_secret).await else {
        return Ok(true);
    };
    // Steps that no longer fit a changed target are refused before its version is looked at.
    let has_changed = async {
        let live = session.account.get_metadata(&kind, &row.object).await;
        live.is_ok_and(|live| live.and_then(|live| live.resource_version).as_deref() != version.as_str())
    };
    if problem.cause != Cause::Overtaken && !(problem.cause == Cause::Other && has_changed.await) {
        return Err(problem);
    }
    let jitter = u64::from(uuid::Uuid::new_v4().as_bytes()[0]);
    tokio::time::sleep(Duration::from_millis(jitter * tries.min(10) / 10)).await;
    Ok(false)
}

async fn vanished(session: &Session<'_>, target: &Value, entry: &EntryName) -> Result<Vec<Claimant>, Problem> {
    let claimants = Claims::of(target)?.on(target, entry).into_iter().flat_map(|claim| claim.sets);
    Ok(sets::vanished(session.own, claimants.filter(|other| *other != session.marks.set).collect()).await)
}

fn restless() -> Problem {
    format!("others changed the target first, {MOST_TRIES} times in a row; it will be tried again").into()
}
