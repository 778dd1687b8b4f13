//! How `status.deletion` is read, and how each step changes it. No I/O, and no clock.

use std::time::Duration;

use chrono::{DateTime, Utc};
use finale_apis::{Blocker, DeleteOutcome, Deletion, Evidence, Finding, Fix, Phase};
use serde_json::json;

use crate::k8s::backoff;
use crate::managed::client::{Deleted, LastDelete};
use crate::managed::reconcile::references;
use crate::managed::resource::{Object, fixes};
use crate::text::{MESSAGE_LIMIT, shorten};

pub(super) const BACKOFF_LIMIT: Duration = Duration::from_secs(300);

/// The outcome that counts: none, once the user has edited the spec or requested a reconcile.
pub(super) fn last_delete(saved: &Deletion, object: &Object) -> LastDelete {
    let is_requested = object.request().is_some_and(|token| saved.observed_request.as_deref() != Some(token));
    if saved.phase == Phase::Waiting || saved.observed_generation != object.metadata.generation || is_requested {
        return LastDelete::NotStarted;
    }
    match saved.last_outcome {
        Some(DeleteOutcome::InProgress) => LastDelete::InProgress,
        Some(DeleteOutcome::Failed) => LastDelete::Failed,
        Some(DeleteOutcome::Done) => LastDelete::Done,
        _ => LastDelete::Interrupted,
    }
}

/// How long until `delete` may be called again.
pub(super) fn time_to_retry(saved: &Deletion, retry_after: Duration, now: DateTime<Utc>) -> Duration {
    let pause = match saved.last_outcome {
        Some(DeleteOutcome::Failed) => backoff(saved.attempts.saturating_sub(1), BACKOFF_LIMIT),
        _ => retry_after,
    };
    let elapsed = saved.last_attempt_at.map_or(Duration::MAX, |then| (now - then).to_std().unwrap_or_default());
    pause.saturating_sub(elapsed)
}

pub(super) fn begin_attempt(deletion: &mut Deletion, object: &Object, now: DateTime<Utc>) {
    references::note_earlier(deletion, object);
    if last_delete(deletion, object) == LastDelete::NotStarted {
        (deletion.successes, deletion.blocked_by) = (0, None);
    }
    deletion.phase = Phase::Deleting;
    deletion.attempts = deletion.attempts.saturating_add(1);
    (deletion.last_attempt_at, deletion.last_outcome, deletion.last_message) = (Some(now), None, None);
    deletion.observed_generation = object.metadata.generation;
    deletion.observed_request = object.request().map(Into::into);
}

pub(super) fn end_attempt(deletion: &mut Deletion, outcome: Result<Deleted, impl ToString>, now: DateTime<Utc>) {
    let (outcome, message) = match outcome {
        Ok(Deleted::Done) => {
            (deletion.phase, deletion.successes) = (Phase::Verifying, deletion.successes.saturating_add(1));
            (DeleteOutcome::Done, None)
        }
        Ok(Deleted::InProgress(progress)) => (DeleteOutcome::InProgress, Some(progress)),
        Err(failure) => (DeleteOutcome::Failed, Some(failure.to_string())),
    };
    if outcome != DeleteOutcome::InProgress {
        deletion.last_attempt_at = Some(now);
    }
    // After a failure the old blocker stands until an observation replaces it, so that it does not flicker.
    if outcome != DeleteOutcome::Failed {
        deletion.blocked_by = None;
    }
    deletion.last_outcome = Some(outcome);
    deletion.last_message = message.map(|message| shorten(&message, MESSAGE_LIMIT));
}

/// Tells whether the reason is a new one.
pub(super) fn block(deletion: &mut Deletion, object: &Object, blocker: &Blocker) -> bool {
    references::note_earlier(deletion, object);
    if last_delete(deletion, object) == LastDelete::NotStarted {
        deletion.phase = Phase::Waiting;
    }
    deletion.blocked_by.replace(as_saved(blocker, object)).is_none_or(|old| old.reason != blocker.reason)
}

/// Cut to a size that the status can hold, and with the way out that every block has.
fn as_saved(blocker: &Blocker, object: &Object) -> Blocker {
    let cause = shorten(blocker.message.trim_end(), MESSAGE_LIMIT - 1024);
    let retain = fixes::command(&object.key, "retain");
    let mut saved =
        Blocker::new(blocker.reason.clone(), format!("{cause}\nTo let the object go and leave what it made: {retain}"));
    saved.findings = those_that_fit(&blocker.findings);
    match blocker.findings.len() - saved.findings.len() {
        _ if saved.findings.is_empty() => saved.findings.push(Finding::new(cause)),
        more => saved.more_findings = u32::try_from(more).ok().filter(|more| *more > 0),
    }
    for fix in blocker.fixes.iter().chain([&fixes::retain()]) {
        let patch = fix.patch.clone().filter(|patch| patch.to_string().len() <= MESSAGE_LIMIT);
        saved.fixes.push(Fix::new(shorten(&fix.description, 1024), fix.risk, patch));
    }
    saved.fixes.sort_by_key(|fix| fix.risk);
    saved
}

fn those_that_fit(findings: &[Finding]) -> Vec<Finding> {
    let mut total = 0;
    let fits = |finding: &&Finding| {
        total += json!(finding).to_string().len();
        total <= MESSAGE_LIMIT
    };
    findings.iter().take_while(fits).cloned().collect()
}

pub(super) fn confirm(deletion: &mut Deletion, mut evidence: Evidence) {
    evidence.message = shorten(&evidence.message, MESSAGE_LIMIT);
    (evidence.undone, evidence.remaining) = (those_that_fit(&evidence.undone), those_that_fit(&evidence.remaining));
    (deletion.phase, deletion.blocked_by, deletion.evidence) = (Phase::Confirmed, None, Some(evidence));
}

#[cfg(test)]
mod tests {
    use finale_apis::names;

    use super::*;
    use crate::managed::resource::object::tests::object;

    fn at(seconds: i64) -> DateTime<Utc> {
        DateTime::from_timestamp(seconds, 0).unwrap()
    }

    fn edition(generation: i64, request: &str) -> Object {
        object(json!({"metadata": {"generation": generation, "annotations": {names::RECONCILE_REQUESTED_AT: request}}}))
    }

    fn after(outcomes: &[Result<Deleted, String>]) -> Deletion {
        let mut deletion = Deletion::default();
        for outcome in outcomes {
            begin_attempt(&mut deletion, &edition(1, "a"), at(0));
            assert_eq!(last_delete(&deletion, &edition(1, "a")), LastDelete::Interrupted);
            end_attempt(&mut deletion, outcome.clone(), at(100));
        }
        deletion
    }

    #[test]
    fn only_success_leads_from_deleting_to_verifying() {
        for (outcome, phase, last) in [
            (Ok(Deleted::Done), Phase::Verifying, LastDelete::Done),
            (Ok(Deleted::InProgress("half".into())), Phase::Deleting, LastDelete::InProgress),
            (Err("no".into()), Phase::Deleting, LastDelete::Failed),
        ] {
            let deletion = after(&[outcome]);
            assert_eq!((deletion.phase, last_delete(&deletion, &edition(1, "a"))), (phase, last));
        }
    }

    #[test]
    fn an_edit_or_a_new_request_starts_afresh_and_resets_successes() {
        for edited in [edition(2, "a"), edition(1, "b")] {
            let mut deletion = after(&[Ok(Deleted::Done), Ok(Deleted::Done)]);
            assert_eq!(last_delete(&deletion, &edited), LastDelete::NotStarted);
            begin_attempt(&mut deletion, &edited, at(200));
            assert_eq!((deletion.attempts, deletion.successes), (3, 0));
        }
    }

    #[test]
    fn a_teardown_that_version_1_has_done_is_not_due_again() {
        let stuck = object(crate::testing::fixture("v1/captured/stuck"));
        assert_eq!(last_delete(stuck.status.deletion.as_ref().unwrap(), &stuck), LastDelete::Done);
    }

    #[test]
    fn withdrawing_a_request_repeats_nothing() {
        assert_eq!(last_delete(&after(&[Ok(Deleted::Done)]), &edition(1, "")), LastDelete::Done);
    }

    #[test]
    fn retries_count_from_the_end_of_the_attempt() {
        let wait = |deletion: &Deletion, now| time_to_retry(deletion, Duration::from_secs(60), at(now)).as_secs();
        assert_eq!(wait(&after(&[Ok(Deleted::Done)]), 110), 50);
        assert_eq!(wait(&after(&[Err("no".into())]), 100), 1);
        assert_eq!(wait(&after(&vec![Err("no".into()); 40]), 100), 300);
    }

    #[test]
    fn findings_that_do_not_fit_are_counted() {
        let blocker = Blocker::new("Leftover", "").with_findings(vec![Finding::new("x".repeat(1000)); 100]);
        let saved = as_saved(&blocker, &edition(1, "a"));
        assert_eq!((saved.findings.len(), saved.more_findings, saved.fixes), (16, Some(84), vec![fixes::retain()]));
    }

    #[test]
    fn a_block_names_the_way_out_and_keeps_the_phase_of_a_teardown_that_ran() {
        let (mut deletion, blocker) = (after(&[Ok(Deleted::Done)]), Blocker::new("Leftover", "x".repeat(99_999)));
        assert!(block(&mut deletion, &edition(1, "a"), &blocker));
        assert_eq!(deletion.phase, Phase::Verifying);
        assert!(!block(&mut deletion, &edition(2, "a"), &blocker));
        assert_eq!(deletion.phase, Phase::Waiting);
        assert!(deletion.blocked_by.unwrap().message.ends_with("deletion-policy=retain"));
    }
}
