//! What happens to pods, and in them, whether or not a provider looks on.

use super::{Luck, World};
use crate::managed::reconcile::deletion::model::Rule;
use crate::managed::reconcile::deletion::model::pod::{Ending, Link, Pod, Run};
use crate::managed::reconcile::deletion::model::server::{Change, RunId, Stored, Work};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PodEvent {
    StartArrives,
    RunEnds(Luck),
    /// It is evicted, killed or deleted, or ends its run at `until`.
    Terminates,
    NodeIsCutOff,
    NodeIsBack,
    IsDeletedByForce,
    UntilPasses,
}

impl PodEvent {
    pub fn is_disturbance(self) -> bool {
        matches!(self, Self::RunEnds(Luck::Failure | Luck::NoEffect) | Self::Terminates | Self::NodeIsCutOff)
    }
}

impl World {
    pub fn pod(&self, id: RunId) -> &Pod {
        self.pods.iter().find(|pod| pod.id == id).unwrap()
    }

    pub fn pod_mut(&mut self, id: RunId) -> &mut Pod {
        self.pods.iter_mut().find(|pod| pod.id == id).unwrap()
    }

    pub fn add_pod(&mut self, work: Work, object: &Stored) -> RunId {
        let id = (0..RunId::MAX).find(|id| self.pods.iter().all(|pod| pod.id != *id)).unwrap();
        self.pods.insert(id.into(), Pod::new(id, work, object));
        id
    }

    pub fn pod_events(&self) -> impl Iterator<Item = (RunId, PodEvent)> {
        self.pods.iter().flat_map(|pod| {
            let saved = self.server.records[pod.object.uid].and_then(|record| record.ledger.run);
            let events = [
                (PodEvent::StartArrives, pod.run == Run::Sent),
                (PodEvent::RunEnds(Luck::Good), pod.run == Run::Live),
                (PodEvent::RunEnds(Luck::Failure), pod.is_live(Work::Teardown)),
                (PodEvent::RunEnds(Luck::NoEffect), pod.is_live(Work::Teardown)),
                (PodEvent::Terminates, pod.link == Link::Up),
                (PodEvent::NodeIsCutOff, pod.link == Link::Up),
                (PodEvent::NodeIsBack, pod.link == Link::CutOff),
                // Any earlier, and no provider could tell it from a pod that is dead.
                (
                    PodEvent::IsDeletedByForce,
                    pod.link == Link::CutOff && saved.is_some_and(|run| run.id == pod.id && run.was_cut_off),
                ),
                (PodEvent::UntilPasses, pod.link.is_cut_off()),
            ];
            let possible = events.into_iter().filter(|(_, is_possible)| *is_possible);
            possible.map(|(event, _)| (pod.id, event))
        })
    }

    /// Even a calm world does not bring a node back.
    pub fn next_calm_pod_event(&self) -> Option<(RunId, PodEvent)> {
        self.pods.iter().find_map(|pod| match (pod.run, pod.link) {
            (Run::Sent, _) => Some((pod.id, PodEvent::StartArrives)),
            (Run::Live, _) => Some((pod.id, PodEvent::RunEnds(Luck::Good))),
            (_, Link::CutOff | Link::Forced) => Some((pod.id, PodEvent::UntilPasses)),
            _ => None,
        })
    }

    pub fn befall(&mut self, id: RunId, event: PodEvent) {
        let mut pod = self.pod(id).clone();
        match event {
            PodEvent::StartArrives => {
                let uid = pod.object.uid;
                self.audit.note_run(self.pods.iter().any(|other| other.object.uid == uid && other.run == Run::Live));
                if pod.work == Work::Teardown {
                    self.audit.note_delete(&pod.object, false);
                }
                pod.run = Run::Live;
            }
            PodEvent::RunEnds(Luck::Failure) => pod.run = Run::Ended(Ending::Failed),
            PodEvent::RunEnds(luck) => {
                match pod.work {
                    Work::Apply => self.apply(&pod.object),
                    Work::Teardown => self.tear_down(&pod.object, true, luck),
                }
                pod.run = Run::Ended(Ending::Succeeded);
            }
            PodEvent::UntilPasses if pod.run == Run::Sent && !self.obeys(Rule::NoStartAfterUntil) => {
                pod.link = Link::Over;
            }
            PodEvent::Terminates | PodEvent::UntilPasses => {
                pod.link = Link::Over;
                if pod.run != Run::Ended(Ending::Succeeded) {
                    pod.run = Run::Ended(Ending::Failed);
                }
            }
            PodEvent::NodeIsCutOff => pod.link = Link::CutOff,
            PodEvent::NodeIsBack => pod.link = Link::Up,
            PodEvent::IsDeletedByForce => pod.link = Link::Forced,
        }
        *self.pod_mut(id) = pod;
    }

    /// Drops each pod that can do nothing more, and that nothing refers to.
    pub fn forget_idle_pods(&mut self) {
        let records = self.server.records.iter().flatten().chain(self.reconciles.iter().map(|it| &it.record));
        let sent = self.unanswered.iter().filter_map(|write| match &write.change {
            Change::SaveRecord(ledger) => Some(ledger),
            _ => None,
        });
        let saved = records.map(|record| &record.ledger).chain(sent).filter_map(|ledger| Some(ledger.run?.id));
        let known = saved.chain(self.reconciles.iter().filter_map(|reconcile| reconcile.at.run()));
        self.pods.retain(|pod| pod.may_act() || known.clone().any(|id| id == pod.id));
    }
}
