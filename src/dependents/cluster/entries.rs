//! Reads a target, and changes an entry with its claim in one write that is lost if anyone else wrote first.

use std::time::Duration;

use finale_apis::dependents::{EntryName, Row};
use kube::api::Patch;
use serde_json::{Value, json};

use super::{Context, concurrently, provider};
use crate::dependents::model::entry::{self, Claimant, Part};
use crate::dependents::model::{Cause, SetError};

/// Each lost write means that another has landed, so only a target that never rests uses these up.
const MOST_TRIES: u64 = 50;
const MISSING: &str = "the target does not exist; create it, or correct the entry";
const NOT_KEPT: &str = "the target does not keep the entry as it was written; write it as the target would store it";

/// The steps that would give the set its entry.
pub(crate) async fn steps_to_add(
    context: &Context,
    target: Option<&Value>,
    part: &Part,
) -> Result<Vec<Value>, SetError> {
    let (target, set) = (target.ok_or_else(|| SetError::new(MISSING))?, &context.ownership.set);
    // An idle set asks after nobody.
    if entry::claim(target, part, set, &[]).is_ok_and(|steps| steps.is_empty()) {
        return Ok(Vec::new());
    }
    entry::claim(target, part, set, &vanished(context, target, &part.name).await?).map_err(SetError::new)
}

pub(crate) async fn add(context: &Context, row: &Row, part: &Part, has_secret: bool) -> Result<(), SetError> {
    let mut has_written = false;
    for tries in 0..MOST_TRIES {
        let target = context.account.get(row).await?;
        let steps = steps_to_add(context, target.as_ref(), part).await?;
        let Some(target) = target.filter(|_| !steps.is_empty()) else { return Ok(()) };
        if has_written {
            return Err(SetError::new(NOT_KEPT));
        }
        has_written = write(context, row, &target, steps, has_secret, tries).await?;
    }
    Err(too_many_conflicts())
}

pub(crate) async fn remove(context: &Context, row: &Row, name: &EntryName) -> Result<(), SetError> {
    for tries in 0..MOST_TRIES {
        let Some(target) = context.account.get(row).await? else { return Ok(()) };
        let (vanished, retains) = (vanished(context, &target, name).await?, row.retain == Some(true));
        let steps =
            entry::withdraw(&target, name, &context.ownership.set, &vanished, retains).map_err(SetError::new)?;
        if steps.is_empty() || write(context, row, &target, steps, false, tries).await? {
            return Ok(());
        }
    }
    Err(too_many_conflicts())
}

/// Tells whether the write landed. If not, it has paused for a time that differs from its rivals'.
async fn write(
    context: &Context,
    row: &Row,
    target: &Value,
    mut steps: Vec<Value>,
    has_secret: bool,
    tries: u64,
) -> Result<bool, SetError> {
    let version = &target["metadata"]["resourceVersion"];
    steps.push(json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version}));
    let patch = Patch::Json(serde_json::from_value::<json_patch::Patch>(steps.into()).map_err(SetError::new)?);
    let Err(error) = context.account.patch(row, patch, has_secret).await else { return Ok(true) };
    // Steps that no longer fit a changed target are refused before its version is looked at.
    let has_changed = async {
        let live = context.account.get_metadata(row).await;
        live.is_ok_and(|live| live.and_then(|live| live.resource_version).as_deref() != version.as_str())
    };
    if error.cause != Cause::Conflict && !(matches!(error.cause, Cause::Invalid | Cause::Other) && has_changed.await) {
        return Err(error);
    }
    let jitter = u64::from(uuid::Uuid::new_v4().as_bytes()[0]);
    tokio::time::sleep(Duration::from_millis(jitter * tries.min(10) / 10)).await;
    Ok(false)
}

/// The other claimants that are known to be gone.
async fn vanished(context: &Context, target: &Value, name: &EntryName) -> Result<Vec<Claimant>, SetError> {
    let claimants = entry::all_claimants(target, name).map_err(SetError::new)?;
    let others = claimants.into_iter().filter(|other| *other != context.ownership.set);
    let checks = others.map(|set| async { provider::is_gone(context, &set).await.then_some(set) });
    Ok(concurrently(checks.collect()).await.into_iter().flatten().collect())
}

fn too_many_conflicts() -> SetError {
    SetError::new(format!("others changed the target first, {MOST_TRIES} times in a row; it will be tried again"))
}
