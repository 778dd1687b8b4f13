//! Deleting a CRD deletes all its objects. That is no request to tear their work down.

use std::time::Duration;

use chrono::TimeDelta;
use finale_apis::{BlockReason, Blocker, Finding};
use kube::api::{DynamicObject, ObjectMeta, PostParams};

use crate::k8s::{ApiError, Kind, api};
use crate::managed::context::Context;
use crate::managed::resource::{Object, fixes};
use crate::text;

/// Times are whole seconds, and two API servers may have stamped them.
const CLEARLY_EARLIER: TimeDelta = TimeDelta::seconds(2);
/// The API server refuses creates from its cache of CRDs, which trails the deletion a little.
const CACHE_LAG: Duration = Duration::from_secs(1);

/// Holds a terminating object that may have been deleted only because its CRD was.
pub(super) async fn hold(context: &Context, kind: &Kind, object: &Object) -> Option<Blocker> {
    if context.index().was_deleted_alone(object.uid()) {
        return None;
    }
    // A CRD that is forced out and installed again brings its objects back, still terminating.
    let saved = object.status.deletion.as_ref().and_then(|deletion| deletion.blocked_by.as_ref());
    let is_known = saved.is_some_and(|blocker| blocker.reason == BlockReason::KindRemoved);
    let (reason, cause) = match if is_known { Ok(true) } else { ask(&context.client, kind, object).await } {
        Ok(false) => {
            context.index().note_deleted_alone(object.uid());
            return None;
        }
        Ok(true) => {
            (BlockReason::KindRemoved, format!("it was deleted with its CRD {kind}, which is no request to destroy"))
        }
        Err(error) => (
            BlockReason::KindUnreadable,
            format!("it may have been deleted with its CRD: {error}. The provider needs the right to list CRDs"),
        ),
    };
    let message = format!("{cause}. To have it torn down: {}", fixes::command(&object.key, "delete"));
    Some(Blocker::new(reason, message).with_findings([Finding::new(cause)]).with_fixes([fixes::delete()]))
}

/// Whether the object went with its CRD.
async fn ask(client: &kube::Client, kind: &Kind, object: &Object) -> Result<bool, ApiError> {
    match api::crd(client, &kind.to_string()).await {
        Ok(crd) => Ok(went_with(crd.as_ref(), &object.metadata)),
        Err(refusal) if refusal.is_forbidden() => refuses_creates(client, kind, object).await.ok_or(refusal),
        Err(error) => Err(error),
    }
}

fn went_with(crd: Option<&ObjectMeta>, object: &ObjectMeta) -> bool {
    // It was forced out after the object was read.
    let Some(crd) = crd else { return true };
    let times = |of: &ObjectMeta| [&of.creation_timestamp, &of.deletion_timestamp].map(|at| at.as_ref().map(text::utc));
    let ([crd_created, crd_deleted], [created, deleted]) = (times(crd), times(object));
    let under_an_earlier_crd = created < crd_created && deleted <= crd_created;
    under_an_earlier_crd || crd_deleted.is_some_and(|crd| deleted.is_none_or(|own| crd - own < CLEARLY_EARLIER))
}

/// Crossplane 1 lets a provider read no CRD, but create its own kinds, and a terminating CRD refuses even a dry run.
async fn refuses_creates(client: &kube::Client, kind: &Kind, object: &Object) -> Option<bool> {
    tokio::time::sleep(CACHE_LAG).await;
    let (objects, namesake) = (kind.api(client, object.namespace()), DynamicObject::new(object.name(), &kind.resource));
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    match api::request("try a create", objects.create(&dry_run, &namesake)).await {
        Ok(_) => Some(false),
        Err(error) => is_refusal_by_crd(error.code()?, &error.to_string()),
    }
}

/// The CRD is asked before admission, validation and storage, so an answer from one of those says that it stands.
fn is_refusal_by_crd(code: u16, message: &str) -> Option<bool> {
    if message.contains("custom resource definition is terminating") {
        return Some(true);
    }
    let is_from_admission = ["is being terminated", "admission webhook", "ValidatingAdmissionPolicy"];
    ([409, 422].contains(&code) || is_from_admission.iter().any(|words| message.contains(words))).then_some(false)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn life(created: u8, deleted: Option<u8>) -> ObjectMeta {
        let at = |second| format!("2026-01-01T00:00:{second:02}Z");
        serde_json::from_value(json!({"creationTimestamp": at(created), "deletionTimestamp": deleted.map(at)})).unwrap()
    }

    #[test]
    fn only_a_deletion_that_clearly_came_before_the_crds_is_the_users_own() {
        assert!(!went_with(Some(&life(0, None)), &life(0, Some(0))));
        let verdicts = [18, 19, 20, 21].map(|deleted| went_with(Some(&life(0, Some(20))), &life(1, Some(deleted))));
        assert_eq!(verdicts, [false, true, true, true]);
    }

    #[test]
    fn a_deletion_under_an_earlier_crd_is_not_believed() {
        assert!(went_with(None, &life(1, Some(20))));
        assert!(went_with(Some(&life(30, None)), &life(1, Some(20))));
        assert!(!went_with(Some(&life(30, None)), &life(1, Some(40))));
    }

    #[test]
    fn a_refused_create_tells_only_if_it_got_as_far_as_the_crd() {
        for (code, message, verdict) in [
            (405, "create not allowed while custom resource definition is terminating", Some(true)),
            (403, "forbidden: create not allowed while custom resource definition is terminating", Some(true)),
            (422, "spec: Required value", Some(false)),
            (403, "unable to create new content in namespace a because it is being terminated", Some(false)),
            (403, "User \"provider\" cannot create resource \"things\"", None),
            (503, "unavailable", None),
        ] {
            assert_eq!(is_refusal_by_crd(code, message), verdict, "{message}");
        }
    }
}
