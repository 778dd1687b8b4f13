//! A Job runs once, until one of its immutable fields is edited. No I/O.
//!
//! One that expired unseen could not be told from one that was deleted as it ran. So a short TTL is *held back*
//! until its row says how it has finished. A finalizer would do that too, but could block a namespace.

use finale_apis::dependents::{JobResult, ObjectName, Row};
use serde_json::{Value, json};

use super::health::{condition, time};

pub(crate) const RETRY: &str =
    "to run it again, change its template, with replace: true, or delete it if it has no TTL";
const TTL: &str = "ttlSecondsAfterFinished";
/// An hour outlasts a restart of the provider, and is within what most policies allow.
const HELD_BACK: u64 = 3600;
const IMMUTABLE: [&str; 8] = [
    "backoffLimitPerIndex",
    "completionMode",
    "completions",
    "managedBy",
    "podFailurePolicy",
    "selector",
    "successPolicy",
    "template",
];

pub(crate) fn is_job(object: &ObjectName) -> bool {
    object.group == "batch" && object.kind == "Job"
}

/// How it has finished, if it has. A failure that its deletion has caused does not count.
fn result(live: &Value) -> Option<JobResult> {
    let deleted = time(&live["metadata"]["deletionTimestamp"]);
    let is_its_own = |failure: &&Value| deleted.is_none() || time(&failure["lastTransitionTime"]) < deleted;
    let failure = condition(live, "Failed", "True").filter(is_its_own).map(|_| JobResult::Failed);
    condition(live, "Complete", "True").map(|_| JobResult::Complete).or(failure)
}

/// What makes it another Job. An edit of the rest is taken in place, and runs nothing.
pub(super) fn immutable_fields(manifest: &Value) -> [&Value; IMMUTABLE.len()] {
    IMMUTABLE.map(|name| &manifest["spec"][name])
}

/// Notes in its row how it has finished. Tells whether that is a failure which the row did not have.
pub(crate) fn note(saved: &mut Row, manifest: &Value, live: &Value) -> bool {
    let before = std::mem::replace(&mut saved.finished, result(live));
    let has_failed = saved.finished == Some(JobResult::Failed);
    // Admission may give it a TTL that the manifest lacks.
    saved.expires = (has_failed && [manifest, live].iter().any(|it| !it["spec"][TTL].is_null())).then_some(true);
    has_failed && before != saved.finished
}

/// The result that stands for the Job with this digest once it is gone. Deleting a failed one without a TTL is a retry.
pub(crate) fn result_for(saved: &Row, digest: Option<&str>) -> Option<JobResult> {
    let stands = |result: &JobResult| *result == JobResult::Complete || saved.expires.is_some();
    saved.finished.filter(stands).filter(|_| saved.manifest.as_deref() == digest)
}

/// The manifest as it is applied until the Job has finished, if that is another.
pub(crate) fn held_back(object: &ObjectName, manifest: &Value) -> Option<Value> {
    manifest["spec"][TTL].as_u64().filter(|seconds| is_job(object) && *seconds < HELD_BACK)?;
    let mut held_back = manifest.clone();
    held_back["spec"][TTL] = HELD_BACK.into();
    Some(held_back)
}

/// The merge patch that writes only the TTL.
pub(crate) fn ttl_patch(manifest: &Value, uid: Option<&str>) -> Value {
    json!({"metadata": {"uid": uid}, "spec": {TTL: manifest["spec"][TTL]}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_fails_because_it_is_being_deleted_has_not_finished() {
        let at = |second: u8| format!("2030-01-01T00:00:0{second}Z");
        for (r#type, deleted, expected) in [
            ("Failed", None, Some(JobResult::Failed)),
            ("Failed", Some(6), Some(JobResult::Failed)),
            ("Failed", Some(5), None),
            ("Complete", Some(4), Some(JobResult::Complete)),
            ("Suspended", None, None),
        ] {
            let conditions = [json!({"type": r#type, "status": "True", "lastTransitionTime": at(5)})];
            let live =
                json!({"metadata": {"deletionTimestamp": deleted.map(at)}, "status": {"conditions": conditions}});
            assert_eq!(result(&live), expected, "{live}");
        }
    }

    #[test]
    fn a_failure_is_news_once_and_stands_only_for_a_job_that_can_expire() {
        let (lasting, expiring) = (json!({}), json!({ TTL: 5 }));
        for (ours, its, stands) in
            [(&lasting, &lasting, false), (&lasting, &expiring, true), (&expiring, &lasting, true)]
        {
            let live = json!({"spec": its, "status": {"conditions": [{"type": "Failed", "status": "True"}]}});
            let mut saved = Row::default();
            assert_eq!([(); 2].map(|()| note(&mut saved, &json!({ "spec": ours }), &live)), [true, false]);
            assert_eq!(result_for(&saved, None).is_some(), stands, "{ours} {its}");
        }
    }
}
