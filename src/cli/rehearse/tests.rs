//! When a rehearsal stops waiting, and how it ends, from the changes that its watches would report.

use std::time::{Duration, Instant};

use finale_apis::names::FINALIZER;
use serde_json::{Value, json};

use super::progress::{Change, Progress};
use super::report;
use super::timeline::Line;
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
        assert_eq!(report::verdict(&script.progress).is_ok(), passes, "{policy}");
    }
}

#[test]
fn an_object_that_leaves_is_confirmed_only_by_evidence() {
    let mut script = Script::of(&["web"]);
    script.status(0, "web", ready());
    script.leave(0, "web");
    assert!(report::verdict(&script.progress).is_err());

    script.event("web", "DeletionConfirmed");
    assert_eq!(report::verdict(&script.progress), Ok(()));
}

#[test]
fn a_status_is_told_once() {
    let mut script = Script::of(&["web"]);
    assert_eq!(script.status(0, "web", blocked("Leftover")).len(), 2);
    assert_eq!(script.status(1, "web", blocked("Leftover")), []);
}
