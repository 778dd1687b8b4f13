//! Deletes an object whose immutable field was edited. A later apply finds it missing, and makes it again.

use finale_apis::dependents::Row;
use serde_json::Value;

use super::cluster::Context;
use super::model::replace::Replacement;
use super::model::{Content, Desired, OwnedBy, SetError};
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
    match account.try_to_create(row, manifest, desired.has_secret).await {
        Err(error) if matches!(desired.content, Content::Object { replaces: true, .. }) => {
            return Err(error.about(format!("{} is not replaced, since a new one would be refused", row.object)));
        }
        Err(_) => return Err(refusal),
        Ok(()) => {}
    }
    let owns_the_set = set.metadata.owner_references.iter().flatten().any(|owner| owner.uid == uid)
        || prune::owners_of_the_set(context).await.contains_key(uid);
    let live = account.get_metadata(row).await?;
    let live = live.filter(|live| live.uid.as_deref() == Some(uid) && ownership.owner(live) == OwnedBy::ThisSet);
    let Some(live) = &live else { return Err(refusal) };
    let is_edited = desired.is_edited(saved, &state.salt);
    let replacement =
        Replacement { set, ownership, account: &account.name, desired, saved, live, is_edited, owns_the_set };
    match replacement.objection() {
        // The fix comes first, since a refusal may quote a whole pod template, and is cut.
        Some(objection) => {
            Err(SetError::new(format!("{} cannot be changed in place: {objection}. In full: {refusal}", row.object)))
        }
        None => account.delete(row, uid).await,
    }
}
