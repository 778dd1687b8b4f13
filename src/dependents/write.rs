//! Writes one object or entry, whose row is saved.

use finale_apis::dependents::Row;
use kube::api::Patch;
use serde_json::Value;

use super::cluster::{Context, entries};
use super::diff::Diff;
use super::model::{Cause, Content, Desired, SetError, blanks, job, row};
use super::replace;

/// No stored object has this resourceVersion. An apply that names it makes a new object, but changes none.
const ONLY_IF_MISSING: &str = "1";

/// How much of an object is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    Marks,
}

pub(super) enum Written {
    /// An entry, or only the marks of an object.
    Part,
    /// An object, which now has this fingerprint.
    Applied(String),
    /// An object that is being replaced.
    Deleted,
}

pub(super) async fn write(
    context: &Context,
    (desired, saved): (&Desired, &Row),
    diff: &Diff,
    extent: Extent,
) -> Result<Written, SetError> {
    let (Context { account, ownership, state, .. }, Desired { row, field, has_secret, .. }) = (context, desired);
    let manifest = match &desired.content {
        Content::Object { manifest, .. } => manifest,
        Content::Entry(part) => {
            let added = entries::add(context, row, part, *has_secret).await;
            return added
                .map(|()| Written::Part)
                .map_err(|error| error.about(format!("{field}, {}", row::describe(row))));
        }
    };
    // Whatever has come under the name since it was read is left alone.
    let (uid, version) = match diff {
        Diff::Outdated(uid) | Diff::Finished(uid) => (uid.as_deref(), None),
        Diff::Adoptable(uid, version) | Diff::Offered(uid, version) => (uid.as_deref(), version.as_deref()),
        _ => (None, Some(ONLY_IF_MISSING)),
    };
    let written = async {
        if extent == Extent::Marks {
            return account
                .patch(row, Patch::Merge(ownership.taking(uid, version)), false)
                .await
                .map(|_| Written::Part);
        }
        let patch = if let Diff::Finished(_) = diff {
            Patch::Merge(job::expiry(manifest, uid))
        } else {
            let mut guarded = to_apply(context, (desired, saved), manifest, diff).await?;
            for (key, value) in [("uid", uid), ("resourceVersion", version)] {
                value.into_iter().for_each(|value| guarded["metadata"][key] = value.into());
            }
            Patch::Apply(guarded)
        };
        match (account.patch(row, patch, *has_secret).await, diff) {
            (Err(refusal), Diff::Outdated(Some(uid))) if refusal.cause == Cause::Invalid => {
                replace::make_way(context, (desired, saved), (manifest, uid), refusal).await.map(|()| Written::Deleted)
            }
            (live, _) => Ok(Written::Applied(ownership.fingerprint(&state.salt, manifest, &live?))),
        }
    };
    written.await.map_err(|error| error.about(field))
}

/// The manifest, but for what controllers have filled in, and for the expiry of a Job that has yet to finish.
async fn to_apply(
    context: &Context,
    (desired, saved): (&Desired, &Row),
    manifest: &Value,
    diff: &Diff,
) -> Result<Value, SetError> {
    let (mut manifest, object, is_new) = (manifest.clone(), &desired.row.object, *diff == Diff::Missing);
    if !is_new
        && blanks::are_in(object, &manifest)
        && let Some(live) = context.account.get_unless_secret(&desired.row).await?
    {
        let is_edited = desired.is_edited(saved, &context.state.salt);
        blanks::leave_filled(object, &mut manifest, &live, &context.ownership.field_manager(), is_edited);
    }
    if job::is_job(object) && (is_new || saved.finished.is_none()) {
        job::hold_back_expiry(&mut manifest);
    }
    Ok(manifest)
}
