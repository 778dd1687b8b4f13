//! A Job runs once for each manifest. No I/O.
//!
//! One that expired unseen could not be told from one that was deleted as it ran. So its `ttlSecondsAfterFinished` is
//! *held back* until its row says how it has finished. A finalizer would do that too, but could block a namespace.

use finale_apis::dependents::{JobResult, ObjectName, Row};
use serde_json::{Value, json};

use super::health::{condition, time};

const TTL: &str = "ttlSecondsAfterFinished";
/// A year. The field stays, since admission may demand it, or give it a default.
const HELD_BACK: u64 = 365 * 24 * 3600;

pub(crate) fn is_job(object: &ObjectName) -> bool {
    object.group == "batch" && object.kind == "Job"
}

/// How it has finished, if it has. A failure that its deletion has caused does not count.
pub(crate) fn result(live: &Value) -> Option<JobResult> {
    let deleted = time(&live["metadata"]["deletionTimestamp"]);
    let is_its_own = |failure: &&Value| deleted.is_none() || time(&failure["lastTransitionTime"]) < deleted;
    let failure = condition(live, "Failed", "True").filter(is_its_own).map(|_| JobResult::Failed);
    condition(live, "Complete", "True").map(|_| JobResult::Complete).or(failure)
}

/// How the Job of a row has finished, if it ran for the manifest with this digest.
pub(crate) fn result_for(saved: &Row, digest: Option<&str>) -> Option<JobResult> {
    saved.finished.filter(|_| saved.manifest.as_deref() == digest)
}

pub(crate) fn expires(manifest: &Value) -> bool {
    manifest["spec"][TTL].as_u64().is_some_and(|seconds| seconds < HELD_BACK)
}

pub(crate) fn hold_back_expiry(manifest: &mut Value) {
    if expires(manifest) {
        manifest["spec"][TTL] = HELD_BACK.into();
    }
}

pub(crate) fn is_held_back(manifest: &Value, live: &Value) -> bool {
    expires(manifest) && live["spec"][TTL] == HELD_BACK
}

/// The merge patch that lets it expire. An apply could clash with what admission has put in its immutable template.
pub(crate) fn expiry(manifest: &Value, uid: Option<&str>) -> Value {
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
}
