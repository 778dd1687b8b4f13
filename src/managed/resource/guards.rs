//! Whether a live read lets a reconcile go on with what it decided earlier. No I/O.

use finale_apis::Phase;
use kube::api::ObjectMeta;

use super::{Object, Status, policy, trigger};
use crate::k8s::ApiError;

/// Whether the user still asks for the same, of the same object.
pub(crate) fn is_as_decided(decided: &Object, live: &Object) -> bool {
    live.uid() == decided.uid() && trigger(live, &[]) == trigger(decided, &[])
}

/// Nothing may be applied that no finalizer covers, or once a deletion has been asked for.
pub(crate) fn may_apply(decided: &Object, live: &Object) -> bool {
    !live.is_terminating() && live.has_our_finalizer() && is_as_decided(decided, live)
}

/// Resuming a `delete` may have nothing to save, and then no resourceVersion vouches for the object.
pub(crate) fn may_resume(decided: &Object, live: &Object) -> bool {
    is_as_decided(decided, live) && stage(&live.status) == stage(&decided.status)
}

/// Whether the status of `ours`, which builds on `saved`, may replace the live one after a conflict.
pub(crate) fn may_overwrite(ours: &Object, saved: &Status, live: &Object) -> bool {
    // Our own write may have landed without an answer, so what we are saving is no surprise either.
    live.uid() == ours.uid() && [stage(saved), stage(&ours.status)].contains(&stage(&live.status))
}

/// Whether nobody needs a result any more: its object has gone, or is to go without a teardown.
pub(crate) fn is_leaving(ours: &Object, live: &Object) -> bool {
    live.uid() != ours.uid() || (live.is_terminating() && policy::is_retained_by_itself(live))
}

/// A phase comes round again with each attempt, so it does not tell alone whether the deletion has moved on.
fn stage(status: &Status) -> Option<(Phase, u32)> {
    status.deletion.as_ref().map(|deletion| (deletion.phase, deletion.attempts))
}

/// Whether the answer to a read by name proves the object gone. A namesake does; a kind that is not served does not.
pub(crate) fn is_gone(uid: &str, answer: Result<&ObjectMeta, &ApiError>) -> bool {
    answer.map_or_else(ApiError::is_not_found, |live| live.uid.as_deref() != Some(uid))
}
