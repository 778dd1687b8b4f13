//! Deletes an object whose immutable field was edited. A later apply finds it missing, and makes it again.

use finale_apis::dependents::Row;
use kube::api::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use super::cluster::Context;
use super::model::replace::Replacement;
use super::model::{Content, Desired, OwnedBy, SetError, job};
use super::prune;

/// The API server has answered an apply of `manifest` to the object with this UID with `refusal`.
///
/// Each kind has its own words for an immutable field. What tells is that the same manifest would do for a new object.
pub(super) async fn make_way(
    context: &Context,
    (desired, saved): (&Desired, &Row),
    (manifest, uid): (&Value, &str),
    refusal: SetError,
) -> Result<(), SetError> {
    let (Context { account, ownership, set, state, .. }, row) = (context, &desired.row);
    // As the new one would be made.
    let held_back = job::held_back(&row.object, manifest);
    let dry_run = |manifest| account.try_to_create(row, manifest, desired.has_secret);
    let mut trial = dry_run(held_back.as_ref().unwrap_or(manifest)).await;
    if held_back.is_some() && trial.as_ref().is_err_and(SetError::is_refusal) {
        trial = dry_run(manifest).await;
    }
    match trial {
        Err(error) if matches!(desired.content, Content::Object { replaces: true, .. }) => {
            return Err(error.about(format!("{} is not replaced, since a new one would be refused", row.object)));
        }
        Err(_) => return Err(refusal),
        Ok(()) => {}
    }
    let owns_the_set = set.metadata.owner_references.iter().flatten().any(|owner| owner.uid == uid)
        || prune::owners_of_the_set(context).await.contains_key(uid);
    let whole = account.get_unless_secret(row).await?.unwrap_or_default();
    let live = ObjectMeta::deserialize(&whole["metadata"]).ok();
    let live = live.filter(|live| live.uid.as_deref() == Some(uid) && ownership.owner(live) == OwnedBy::ThisSet);
    let Some(live) = &live else { return Err(refusal) };
    let (account_name, salt, live_spec) = (&account.name, &state.salt, &whole["spec"]);
    let replacement =
        Replacement { set, ownership, account: account_name, desired, saved, salt, live, live_spec, owns_the_set };
    match replacement.objection() {
        // The fix comes first, since a refusal may quote a whole pod template, and is cut.
        Some(objection) => {
            Err(SetError::new(format!("{} cannot be changed in place: {objection}. In full: {refusal}", row.object)))
        }
        None => account.delete(row, uid).await,
    }
}
