//! When a rehearsal stops waiting, and how it ends, from the changes that its watches would report.

use std::time::{Duration, Instant};

use finale_apis::names::FINALIZER;
use serde_json::{Value, json};

use super::junit;
use super::outcome::{Outcome, Stop, Verdict};
use super::progress::{Change, Progress};
use super::timeline::Line;
use crate::cli::Failure;
use crate::managed::Object;
use crate::managed::resource::object::tests::object as from_json;

const TIME: &str = "2026-01-01T00:00:00Z";

/// A rehearsal on a clock that the test sets, in seconds.
struct Script {
    progress: Progress,
    start: Instant,
    spec: Value,
}

impl Script {
    fn of(names: &[&str]) -> Self {
        let start = Instant::now();
        let objects = names.iter().map(|name| object(name, &json!({}), json!({}))).collect();
        Self { progress: Progress::new(objects, start), start, spec: json!({}) }
    }

    fn at(&self, second: u64) -> Instant {
        self.start + Duration::from_secs(second)
    }

    fn status(&mut self, second: u64, name: &str, status: Value) -> Vec<Line> {
        self.progress.update(Change::Applied(object(name, &self.spec, status)), self.at(second))
    }

    fn leave(&mut self, second: u64, name: &str) {
        self.progress.update(Change::Gone(object(name, &self.spec, json!({}))), self.at(second));
    }

    fn event(&mut self, name: &str, reason: &str) {
        let event = json!({"metadata": {}, "involvedObject": {"uid": name}, "reason": reason, "message": "why"});
        self.progress.update(Change::Event(serde_json::from_value(event).unwrap()), self.start);
    }

    fn outcome(&self, ending: Result<Stop, Failure>) -> Outcome {
        Outcome::judge(&self.progress, ending, self.start, self.at(1000))
    }

    fn verdict(&self) -> Verdict {
        self.outcome(Ok(Stop::Reached)).verdict
    }

    /// The first second at which a goal holds if nothing more happens.
    fn first(&self, goal: fn(&Progress, Instant) -> bool) -> Option<u64> {
        (0..1000).find(|second| goal(&self.progress, self.at(*second)))
    }
}

fn object(name: &str, spec: &Value, status: Value) -> Object {
    from_json(
        json!({"metadata": {"name": name, "uid": name, "finalizers": [FINALIZER]}, "spec": spec, "status": status}),
    )
}

fn condition(r#type: &str, status: &str, reason: &str) -> Value {
    json!({"type": r#type, "status": status, "reason": reason, "lastTransitionTime": TIME})
}

fn ready() -> Value {
    json!({"conditions": [condition("Ready", "True", "Available"), condition("Synced", "True", "ReconcileSuccess")]})
}

fn unsynced(reason: &str) -> Value {
    json!({"conditions": [condition("Synced", "False", "ReconcileError"), condition("Reconciling", "True", reason)]})
}

fn blocked(reason: &str) -> Value {
    json!({"deletion": {"phase": "Verifying", "blockedBy": {"reason": reason, "message": "the fix"}}})
}

#[test]
fn a_referrer_waits_as_long_as_its_target_works_but_not_for_ever() {
    let mut script = Script::of(&["target", "referrer"]);
    script.status(0, "referrer", unsynced("WaitingForTarget"));
    assert_eq!(script.first(Progress::applies_are_over), None);

    script.status(100, "target", ready());
    assert_eq!(script.first(Progress::applies_are_over), Some(130));
}

#[test]
fn nothing_waits_for_a_target_that_failed() {
    let mut script = Script::of(&["target", "referrer"]);
    script.status(0, "referrer", unsynced("WaitingForTarget"));
    script.status(0, "target", unsynced("Retrying"));
    assert_eq!(script.first(Progress::applies_are_over), Some(0));
}

#[test]
fn only_a_blocker_that_may_pass_is_given_time_and_retries_add_none() {
    for (reason, second) in [("Leftover", 0), ("TeardownFailed", 10), ("StillPresent", 20)] {
        let mut script = Script::of(&["web"]);
        script.status(0, "web", blocked(reason));
        let mut retrying = blocked(reason);
        retrying["deletion"]["phase"] = "Deleting".into();
        script.status(4, "web", retrying);
        assert_eq!(script.first(Progress::deletions_are_over), None, "a running teardown is never cut short");

        script.status(5, "web", blocked(reason));
        assert_eq!(script.first(Progress::deletions_are_over), Some(second), "{reason}");
    }
}

#[test]
fn a_teardown_that_succeeds_on_a_retry_is_followed_to_its_end() {
    let mut script = Script::of(&["web"]);
    script.status(0, "web", blocked("TeardownFailed"));
    script.status(15, "web", json!({"deletion": {"phase": "Verifying"}}));
    assert_eq!(script.first(Progress::deletions_are_over), None);
}

#[test]
fn a_target_gets_time_to_notice_that_a_slow_referrer_has_left() {
    let mut script = Script::of(&["target", "referrer"]);
    script.status(0, "target", blocked("Referenced"));
    script.leave(100, "referrer");
    assert_eq!(script.first(Progress::deletions_are_over), Some(110));
}

#[test]
fn a_retained_object_fails_the_rehearsal_unless_it_is_read_only() {
    for (policy, passes) in [("Observe", true), ("*", false)] {
        let mut script = Script { spec: json!({"managementPolicies": [policy]}), ..Script::of(&["web"]) };
        script.status(0, "web", ready());
        script.leave(0, "web");
        script.event("web", "Retained");
        assert_eq!(script.verdict() == Verdict::Passed, passes, "{policy}");
    }
}

#[test]
fn an_object_that_leaves_is_confirmed_only_by_evidence() {
    let mut script = Script::of(&["web"]);
    script.status(0, "web", ready());
    script.leave(0, "web");
    assert_eq!(script.verdict(), Verdict::MayRemain);

    script.event("web", "DeletionConfirmed");
    assert_eq!(script.verdict(), Verdict::Passed);
}

#[test]
fn a_status_is_told_once() {
    let mut script = Script::of(&["web"]);
    assert_eq!(script.status(0, "web", blocked("Leftover")).len(), 2);
    assert_eq!(script.status(1, "web", blocked("Leftover")), []);
}

/// The elements of the outcome's JUnit that have this tag, as their message and their text.
fn in_junit(outcome: &Outcome, tag: &str) -> Vec<[String; 2]> {
    let xml = junit::render(outcome).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let found = document.descendants().filter(|node| node.has_tag_name(tag));
    found.map(|node| [node.attribute("message"), node.text()].map(|text| text.unwrap_or_default().into())).collect()
}

#[test]
fn each_step_is_timed_to_its_own_end() {
    let mut script = Script::of(&["gone", "held", "slow"]);
    for (second, name) in [(2, "gone"), (3, "held"), (9, "held")] {
        script.status(second, name, ready());
    }
    for name in ["gone", "held", "slow"] {
        script.status(10, name, json!({"deletion": {"phase": "Deleting"}}));
    }
    script.leave(14, "gone");
    script.status(15, "held", blocked("Leftover"));
    script.status(60, "held", blocked("Leftover"));

    let objects = script.outcome(Ok(Stop::Reached)).objects;
    let times = objects.iter().map(|it| [it.apply.took.as_secs(), it.deletion.step.took.as_secs()]);
    assert_eq!(times.collect::<Vec<_>>(), [[2, 4], [3, 5], [10, 990]]);
}

#[test]
fn the_junit_is_green_only_if_the_rehearsal_passed() {
    let mut script = Script::of(&["web"]);
    script.status(0, "web", ready());
    script.leave(0, "web");
    script.event("web", "DeletionConfirmed");

    for (ending, verdict, errors) in [
        (Ok(Stop::Reached), Verdict::Passed, 0),
        (Ok(Stop::Interrupted), Verdict::Interrupted, 1),
        (Err(Failure::new("etcd stopped")), Verdict::Error, 1),
    ] {
        let outcome = script.outcome(ending);
        assert_eq!(outcome.verdict, verdict);
        assert_eq!(["testcase", "failure", "error"].map(|tag| in_junit(&outcome, tag).len()), [2 + errors, 0, errors]);
    }
}

#[test]
fn a_deletion_with_nothing_to_prove_is_skipped_in_junit() {
    let mut script = Script { spec: json!({"managementPolicies": ["Observe"]}), ..Script::of(&["web"]) };
    script.status(0, "web", ready());
    script.leave(0, "web");
    let skipped = in_junit(&script.outcome(Ok(Stop::Reached)), "skipped");
    assert!(matches!(&skipped[..], [[message, _]] if message.contains("read-only")), "{skipped:?}");
}

#[test]
fn any_text_stays_text_in_junit() {
    let failure = Failure::new("</error> &amp; \"é\" ]]>\n\0\t\x1b]open \u{ffff} end");
    let errors = in_junit(&Outcome::failed(failure, Duration::ZERO), "error");
    let title = "</error> &amp; \"é\" ]]>";
    assert_eq!(errors, [[title.into(), format!("{title}\n{}", r"\u{0}\t\u{1b}]open \u{ffff} end")]]);
}

#[test]
fn a_report_that_cannot_be_written_fails_the_rehearsal_and_hides_nothing() {
    let mut script = Script::of(&["web"]);
    script.status(0, "web", ready());
    script.leave(0, "web");
    let exit = |script: &Script| {
        let mut outcome = script.outcome(Ok(Stop::Reached));
        outcome.add_error("the disk is full".into());
        outcome.into_exit().err().map(|failure| (failure.exit_code, failure.message)).unwrap()
    };
    let (_, message) = exit(&script);
    assert!(message.contains("may remain") && message.contains("the disk is full"), "{message}");

    script.event("web", "DeletionConfirmed");
    assert_eq!(exit(&script), (1, "the disk is full".into()));
}
