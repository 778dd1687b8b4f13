//! All the managed objects of a rehearsal, and when to stop waiting for them.

use std::time::Instant;

use k8s_openapi::api::core::v1::Event;
use kube::api::DynamicObject;

use super::narration;
use super::subject::{Apply, Receipt, Subject};
use super::timeline::{Line, Tone};

/// Something that a watch reported.
pub(super) enum News {
    Changed(DynamicObject),
    Gone(DynamicObject),
    Event(Box<Event>),
}

pub(super) struct Progress {
    pub(super) subjects: Vec<Subject>,
}

impl Progress {
    pub(super) fn new(objects: &[DynamicObject], now: Instant) -> Self {
        Self { subjects: objects.iter().map(|object| Subject::new(object, now)).collect() }
    }

    /// Takes in news, and returns what is worth telling.
    pub(super) fn hear(&mut self, news: News, now: Instant) -> Vec<Line> {
        match news {
            News::Changed(object) => self.hear_change(&object, now),
            News::Gone(object) => {
                self.subjects.iter_mut().for_each(|subject| subject.renew_patience_with_referrers(now));
                let subject = self.subject(&object, now);
                subject.gone_at = Some(now);
                vec![Line::new(Tone::Plain, "Gone", "the object has left the cluster").about(&subject.name)]
            }
            News::Event(event) => {
                self.hear_event(*event);
                Vec::new()
            }
        }
    }

    /// Nothing is working, and whatever waits does so in vain: it has stalled, or what it waits for may have failed.
    pub(super) fn applies_are_over(&self, now: Instant) -> bool {
        let any_failed = self.subjects.iter().any(|subject| matches!(subject.apply, Apply::Failed(_)));
        let all_stalled =
            self.remaining().all(|subject| matches!(subject.apply, Apply::Failed(_)) || subject.has_stalled(now));
        self.remaining().all(|subject| match subject.apply {
            Apply::Working => false,
            Apply::Waiting(_) => any_failed || all_stalled,
            Apply::Failed(_) | Apply::Ready => true,
        })
    }

    pub(super) fn deletions_are_over(&self, now: Instant) -> bool {
        self.subjects.iter().all(|subject| subject.deletion_is_over(now))
    }

    pub(super) fn remaining(&self) -> impl Iterator<Item = &Subject> {
        self.subjects.iter().filter(|subject| subject.gone_at.is_none())
    }

    /// The remaining objects, in a few words.
    pub(super) fn roll_call(&self) -> String {
        match self.remaining().collect::<Vec<_>>()[..] {
            [only] => format!("{} {}", only.kind, only.name),
            ref several => format!("{} objects", several.len()),
        }
    }

    fn hear_change(&mut self, object: &DynamicObject, now: Instant) -> Vec<Line> {
        let subject = self.subject(object, now);
        let old = std::mem::take(&mut subject.status);
        subject.update(object, now);
        narration::news(&old, &subject.status).into_iter().map(|line| line.about(&subject.name)).collect()
    }

    fn hear_event(&mut self, Event { involved_object, reason, message, .. }: Event) {
        let uid = involved_object.uid.unwrap_or_default();
        let Some(subject) = self.subjects.iter_mut().find(|subject| subject.uid == uid) else { return };
        match reason.as_deref() {
            Some("DeletionConfirmed") => subject.receipt = message.map(Receipt::Confirmed),
            Some("Retained") => subject.receipt = message.map(Receipt::Retained),
            Some("LeftBehind") => subject.left_behind = message,
            _ => {}
        }
    }

    /// An object is new if the user applied it to a sandbox that was kept.
    fn subject(&mut self, object: &DynamicObject, now: Instant) -> &mut Subject {
        match self.subjects.iter().position(|subject| Some(&subject.uid) == object.metadata.uid.as_ref()) {
            Some(index) => &mut self.subjects[index],
            None => self.subjects.push_mut(Subject::new(object, now)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use finale_apis::names::FINALIZER;
    use serde_json::{Value, json};

    use super::super::report;
    use super::*;

    const TIME: &str = "2026-01-01T00:00:00Z";

    /// A rehearsal on a clock that the test sets, in seconds.
    struct Script {
        progress: Progress,
        start: Instant,
    }

    impl Script {
        fn of(objects: &[DynamicObject]) -> Self {
            let start = Instant::now();
            Self { progress: Progress::new(objects, start), start }
        }

        fn at(&self, second: u64) -> Instant {
            self.start + Duration::from_secs(second)
        }

        fn status(&mut self, second: u64, name: &str, status: Value) -> Vec<Line> {
            self.progress.hear(News::Changed(object(name).data(json!({"status": status}))), self.at(second))
        }

        fn leave(&mut self, second: u64, name: &str) {
            self.progress.hear(News::Gone(object(name)), self.at(second));
        }

        fn event(&mut self, name: &str, reason: &str) {
            let event = json!({"metadata": {}, "involvedObject": {"uid": name}, "reason": reason, "message": "why"});
            self.progress.hear(News::Event(serde_json::from_value(event).unwrap()), self.start);
        }

        /// The first second at which a goal holds if nothing more happens.
        fn first(&self, goal: fn(&Progress, Instant) -> bool) -> Option<u64> {
            (0..1000).find(|second| goal(&self.progress, self.at(*second)))
        }
    }

    fn object(name: &str) -> DynamicObject {
        serde_json::from_value(json!({"metadata": {"name": name, "uid": name, "finalizers": [FINALIZER]}})).unwrap()
    }

    fn condition(r#type: &str, status: &str, message: &str) -> Value {
        json!({"type": r#type, "status": status, "reason": "Why", "message": message, "lastTransitionTime": TIME})
    }

    fn ready() -> Value {
        json!({"conditions": [condition("Ready", "True", ""), condition("Synced", "True", "")]})
    }

    fn unsynced(message: &str) -> Value {
        json!({"conditions": [condition("Synced", "False", message)]})
    }

    fn blocked(reason: &str) -> Value {
        json!({"deletion": {"phase": "Verifying", "blockedBy": {"reason": reason, "message": "the fix"}}})
    }

    #[test]
    fn a_referrer_waits_as_long_as_its_target_works_but_not_for_ever() {
        let mut script = Script::of(&[object("target"), object("referrer")]);
        script.status(0, "referrer", unsynced("waiting for target"));
        assert_eq!(script.first(Progress::applies_are_over), None);

        script.status(100, "target", ready());
        assert_eq!(script.first(Progress::applies_are_over), Some(130));
    }

    #[test]
    fn nothing_waits_for_a_target_that_failed() {
        let mut script = Script::of(&[object("target"), object("referrer")]);
        script.status(0, "referrer", unsynced("waiting for target"));
        script.status(0, "target", unsynced("a task failed"));
        assert_eq!(script.first(Progress::applies_are_over), Some(0));
    }

    #[test]
    fn only_a_blocker_that_may_pass_is_given_time_and_retries_add_none() {
        for (reason, second) in [("Leftover", 0), ("TeardownFailed", 10), ("StillPresent", 20)] {
            let mut script = Script::of(&[object("web")]);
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
        let mut script = Script::of(&[object("web")]);
        script.status(0, "web", blocked("TeardownFailed"));
        script.status(15, "web", json!({"deletion": {"phase": "Verifying"}}));
        assert_eq!(script.first(Progress::deletions_are_over), None);
    }

    #[test]
    fn a_target_gets_time_to_notice_that_a_slow_referrer_has_left() {
        let mut script = Script::of(&[object("target"), object("referrer")]);
        script.status(0, "target", blocked("Referenced"));
        script.leave(100, "referrer");
        assert_eq!(script.first(Progress::deletions_are_over), Some(110));
    }

    #[test]
    fn a_retained_object_fails_the_rehearsal_unless_it_is_read_only() {
        for (policy, passes) in [("Observe", true), ("*", false)] {
            let mut script = Script::of(&[object("web").data(json!({"spec": {"managementPolicies": [policy]}}))]);
            script.status(0, "web", ready());
            script.leave(0, "web");
            script.event("web", "Retained");
            assert_eq!(report::verdict(&script.progress).is_ok(), passes, "{policy}");
        }
    }

    #[test]
    fn an_object_that_leaves_is_confirmed_only_by_evidence() {
        let mut script = Script::of(&[object("web")]);
        script.status(0, "web", ready());
        script.leave(0, "web");
        assert!(report::verdict(&script.progress).is_err());

        script.event("web", "DeletionConfirmed");
        assert_eq!(report::verdict(&script.progress), Ok(()));
    }

    #[test]
    fn a_status_is_told_once() {
        let mut script = Script::of(&[object("web")]);
        assert_eq!(script.status(0, "web", blocked("Leftover")).len(), 2);
        assert_eq!(script.status(1, "web", blocked("Leftover")), []);
    }
}
