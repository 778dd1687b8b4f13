//! How a call of the client starts a run in a pod, and settles one that it finds in the record.

use super::reconcile::Reconcile;
use super::steps::{At, Call, Stage};
use super::{Luck, World};
use crate::managed::client::Deleted;
use crate::managed::reconcile::deletion::model::Rule;
use crate::managed::reconcile::deletion::model::pod::{Ending, Link, Run};
use crate::managed::reconcile::deletion::model::server::{Ledger, RunId, SavedRun, Work};

impl Reconcile {
    pub fn start_run(&self, call: Call, world: &mut World) -> At {
        let id = world.add_pod(if call == Call::Apply { Work::Apply } else { Work::Teardown }, &self.object);
        At::Job(call, id, if world.obeys(Rule::SaveBeforeStart) { Stage::SaveRun } else { Stage::Start })
    }

    /// Where a call begins if it has a saved run to settle.
    pub fn attach(&self, call: Call, world: &World) -> Option<At> {
        let run = self.record.ledger.run?;
        let attaches = match (call, run.work) {
            (Call::Delete, _) => world.obeys(Rule::AttachBeforeDeleting),
            // The answer is Present, so that a `delete` comes to take the result.
            (Call::ObserveToDelete, Work::Teardown) => false,
            // Its reading of the object is stale, and it would swallow the result.
            (Call::ObserveToSync, Work::Teardown) if world.obeys(Rule::SyncLeavesTeardown) => return Some(At::End),
            _ => world.obeys(Rule::AttachBeforeObserving),
        };
        attaches.then_some(At::Job(call, run.id, Stage::Follow))
    }

    /// Whether its next step has to wait for a pod.
    pub fn is_waiting(&self, world: &World) -> bool {
        let At::Job(_, id, stage @ (Stage::Await | Stage::Follow)) = self.at else { return false };
        let pod = world.pod(id);
        pod.link == Link::Up && (pod.run == Run::Live || (pod.run == Run::Sent && stage == Stage::Await))
    }

    pub fn step_in_job(&mut self, call: Call, id: RunId, stage: Stage, luck: Luck, world: &mut World) -> At {
        let (work, saves_first) = (world.pod(id).work, world.obeys(Rule::SaveBeforeStart));
        let then = |stage| At::Job(call, id, stage);
        let run = match stage {
            Stage::Start => {
                let pod = world.pod_mut(id);
                if pod.link != Link::Over {
                    pod.run = Run::Sent;
                }
                return then(if saves_first { Stage::Await } else { Stage::SaveRun });
            }
            Stage::Await | Stage::Follow => {
                let next = if luck == Luck::Good { self.follow(id, world) } else { None };
                return next.map_or_else(|| self.fail(call, world), then);
            }
            Stage::SaveRun | Stage::SaveCutOff => Some(SavedRun { id, work, was_cut_off: stage == Stage::SaveCutOff }),
            Stage::SaveResults(_) => None,
        };
        let may_exist = self.record.ledger.may_exist || work == Work::Apply;
        match (self.save_ledger(Ledger { may_exist, run }, luck, world), stage) {
            (None, _) => self.at,
            (Some(true), Stage::SaveRun) => then(if saves_first { Stage::Start } else { Stage::Await }),
            (Some(true), Stage::SaveResults(ending)) => self.go_on(call, work, ending, world),
            _ => self.fail(call, world),
        }
    }

    /// None if the call has to fail.
    fn follow(&self, id: RunId, world: &mut World) -> Option<Stage> {
        let was_cut_off = self.record.ledger.run.is_some_and(|run| run.was_cut_off);
        let pod = world.pod(id).clone();
        let ending = match (pod.link, pod.run) {
            (Link::Up, Run::Ended(ending)) => ending,
            (Link::Up, _) => {
                if world.obeys(Rule::BanLateStart) {
                    world.pod_mut(id).run = Run::Unknown;
                }
                Ending::NeverBegun
            }
            (Link::CutOff, _) if world.obeys(Rule::UnreachableMayLive) => {
                return (!was_cut_off).then_some(Stage::SaveCutOff);
            }
            (Link::Forced, _) if was_cut_off && world.obeys(Rule::ForcedMayLive) => return None,
            (_, run) => {
                if run == Run::Ended(Ending::Succeeded) && pod.work == Work::Teardown {
                    world.audit.note_lost_result(pod.object.uid);
                }
                Ending::Failed
            }
        };
        Some(Stage::SaveResults(ending))
    }

    fn go_on(&mut self, call: Call, work: Work, ending: Ending, world: &mut World) -> At {
        match (call, work, ending) {
            (Call::ObserveToSync, ..) => self.sync(world),
            (Call::Apply, ..) => At::LandLast,
            (Call::ObserveToDelete, ..) => At::Observe,
            (Call::Delete, Work::Teardown, Ending::Succeeded) => self.end_delete(Ok(Deleted::Done), world),
            (Call::Delete, Work::Teardown, Ending::Failed) => self.fail(call, world),
            (Call::Delete, ..) => self.start_run(call, world),
        }
    }

    fn fail(&mut self, call: Call, world: &mut World) -> At {
        match call {
            Call::ObserveToSync | Call::Apply => At::End,
            Call::ObserveToDelete => self.observe_and_decide(Luck::Failure, world),
            Call::Delete => self.end_delete(Err(String::new()), world),
        }
    }

    /// Whether a crash now may leave the status without a teardown's result, and the record without its run.
    pub fn may_lose_result(&self, world: &World) -> bool {
        let At::Job(Call::Delete, _, Stage::SaveResults(_)) = self.at else { return self.at == At::LandResult };
        let uid = self.object.uid;
        world.unanswered.iter().any(|write| write.uid == uid && write.clears_the_run())
            || world.server.records[uid].is_none_or(|record| record.ledger.run.is_none())
    }
}
