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
    /// An object, with what its row now has as `applied` and `fields`.
    Applied { fingerprint: String, fields: String },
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
        Diff::Outdated(uid) | Diff::WrongTtl(uid) => (uid.as_deref(), None),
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
        let mut guarded = leave_filled(context, (desired, saved), manifest, diff).await?;
        for (key, value) in [("uid", uid), ("resourceVersion", version)] {
            value.into_iter().for_each(|value| guarded["metadata"][key] = value.into());
        }
        let runs = *diff == Diff::Missing || saved.finished.is_none();
        let held_back = |manifest| job::held_back(&row.object, manifest).filter(|_| runs);
        let wanted = held_back(manifest);
        let send = async |manifest: &Value| match account.patch(row, Patch::Apply(manifest.clone()), *has_secret).await
        {
            // An apply clashes with what admission has put in a Job's immutable template.
            Err(error) if error.is_refusal() && matches!(diff, Diff::WrongTtl(_)) => {
                account.patch(row, Patch::Merge(job::ttl_patch(manifest, uid)), *has_secret).await
            }
            answer => answer,
        };
        let mut answer = send(held_back(&guarded).as_ref().unwrap_or(&guarded)).await;
        // Admission may cap the TTL.
        if wanted.is_some() && answer.as_ref().is_err_and(SetError::is_refusal) {
            answer = send(&guarded).await;
        }
        match (answer, diff) {
            (Err(refusal), Diff::Outdated(Some(uid))) if refusal.cause == Cause::Invalid => {
                replace::make_way(context, (desired, saved), (manifest, uid), refusal).await.map(|()| Written::Deleted)
            }
            (live, _) => live.map(|live| Written::Applied {
                // Of the TTL that was wanted, so that one which is refused is not tried at each poll.
                fingerprint: ownership.fingerprint(&state.salt, wanted.as_ref().unwrap_or(manifest), &live),
                fields: ownership.fields_digest(&state.salt, &live),
            }),
        }
    };
    written.await.map_err(|error| error.about(field))
}

/// The manifest, but for what controllers have filled in.
async fn leave_filled(
    context: &Context,
    (desired, saved): (&Desired, &Row),
    manifest: &Value,
    diff: &Diff,
) -> Result<Value, SetError> {
    let (mut manifest, object) = (manifest.clone(), &desired.row.object);
    if *diff != Diff::Missing
        && blanks::are_in(object, &manifest)
        && let Some(live) = context.account.get_unless_secret(&desired.row).await?
    {
        let is_edited = desired.is_edited(saved, &context.state.salt);
        blanks::leave_filled(object, &mut manifest, &live, &context.ownership.field_manager(), is_edited);
    }
    Ok(manifest)
}
