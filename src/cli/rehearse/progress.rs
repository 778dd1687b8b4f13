//! All the managed objects of a rehearsal, and when to stop waiting for them.

use std::time::Instant;

use k8s_openapi::api::core::v1::Event;

use super::narration;
use super::timeline::Line;
use super::tracked::{Apply, Tracked};
use crate::managed::Object;

/// Something that a watch reported.
pub(super) enum Change {
    Applied(Object),
    Gone(Object),
    Event(Event),
}

pub(super) struct Progress {
    pub(super) objects: Vec<Tracked>,
}

impl Progress {
    pub(super) fn new(objects: Vec<Object>, now: Instant) -> Self {
        Self { objects: objects.into_iter().map(|object| Tracked::new(object, now)).collect() }
    }

    /// Takes in a change, and returns what is worth telling.
    pub(super) fn update(&mut self, change: Change, now: Instant) -> Vec<Line> {
        match change {
            Change::Applied(object) => {
                let tracked = self.tracked(&object, now);
                let lines = narration::news(&tracked.object, &object);
                tracked.update(object, now);
                lines
            }
            Change::Gone(object) => {
                self.objects.iter_mut().for_each(|tracked| tracked.restart_wait_for_referrers(now));
                self.tracked(&object, now).gone_at = Some(now);
                vec![narration::gone(&object)]
            }
            Change::Event(Event { involved_object, reason, message, .. }) => {
                let is_its = |tracked: &&mut Tracked| tracked.object.metadata.uid == involved_object.uid;
                if let Some(tracked) = self.objects.iter_mut().find(is_its) {
                    tracked.events.extend(reason.and_then(|reason| reason.parse().ok()).zip(message));
                }
                Vec::new()
            }
        }
    }

    /// Nothing is working, and whatever waits does so in vain: it has stalled, or what it waits for may have failed.
    pub(super) fn applies_are_over(&self, now: Instant) -> bool {
        let any_failed = self.objects.iter().any(|tracked| matches!(tracked.apply, Apply::Failed(_)));
        let all_stalled =
            self.remaining().all(|tracked| matches!(tracked.apply, Apply::Failed(_)) || tracked.has_stalled(now));
        self.remaining().all(|tracked| match tracked.apply {
            Apply::Working => false,
            Apply::Waiting(_) => any_failed || all_stalled,
            Apply::Failed(_) | Apply::Ready => true,
        })
    }

    pub(super) fn deletions_are_over(&self, now: Instant) -> bool {
        self.objects.iter().all(|tracked| tracked.deletion_is_over(now))
    }

    pub(super) fn remaining(&self) -> impl Iterator<Item = &Tracked> {
        self.objects.iter().filter(|tracked| tracked.gone_at.is_none())
    }

    /// The remaining objects, in a few words.
    pub(super) fn summary(&self) -> String {
        match self.remaining().collect::<Vec<_>>()[..] {
            [only] => only.object.key.to_string(),
            ref several => format!("{} objects", several.len()),
        }
    }

    /// An object is new if the user applied it to a sandbox that was kept.
    fn tracked(&mut self, object: &Object, now: Instant) -> &mut Tracked {
        match self.objects.iter().position(|tracked| tracked.object.uid() == object.uid()) {
            Some(index) => &mut self.objects[index],
            None => self.objects.push_mut(Tracked::new(object.clone(), now)),
        }
    }
}
