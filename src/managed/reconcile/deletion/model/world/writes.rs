//! The writes of a reconcile, as `ObjectWriter` and `Record` make them. Each returns where the reconcile goes on.

use super::reconcile::Reconcile;
use super::steps::At;
use super::{Answer, Luck, World};
use crate::managed::reconcile::deletion::model::Rule;
use crate::managed::reconcile::deletion::model::server::{Change, Ledger, Record, Write};
use crate::managed::reconcile::deletion::step::Removal;
use crate::managed::resource::guards;

impl Reconcile {
    fn write(&mut self, change: Change, luck: Luck, world: &mut World) -> Answer {
        let version = world.obeys(Rule::GuardedWrites).then_some(self.object.version);
        let answer = world.send(Write { uid: self.object.uid, version, change }, luck);
        if let Answer::Written(version) = answer {
            (self.object.version, self.saved) = (version, self.object.deletion.clone());
        }
        answer
    }

    pub fn write_if_unchanged(&mut self, change: Change, luck: Luck, world: &mut World, next: At) -> At {
        if !self.is_overtaken && matches!(self.write(change, luck, world), Answer::Written(_)) { next } else { At::End }
    }

    pub fn write_until_saved(&mut self, luck: Luck, world: &mut World) -> At {
        match self.write(Change::Status(self.object.deletion.clone()), luck, world) {
            Answer::Written(_) if self.at == At::LandLast => At::End,
            Answer::Written(_) if self.at == At::LandResult && self.is_overtaken => At::End,
            Answer::Written(_) => self.decide(None, Some(self.namespace_retains), world),
            _ if !world.obeys(Rule::HeldResults) => At::End,
            Answer::None => self.at,
            Answer::Refused => self.catch_up(world),
        }
    }

    fn catch_up(&mut self, world: &World) -> At {
        let Some(live) = &world.server.object else { return At::End };
        if !world.obeys(Rule::LandOnSameUid) {
            self.object.uid = live.uid;
        }
        let saved = if world.obeys(Rule::LandOnSameStage) { &self.saved } else { &live.deletion };
        if !guards::may_overwrite(&self.object.object(), &saved.status(), &live.object()) {
            return At::End;
        }
        (self.object.version, self.saved, self.is_overtaken) = (live.version, live.deletion.clone(), true);
        self.at
    }

    pub fn save_record(&mut self, may_exist: bool, luck: Luck, world: &mut World, next: At) -> At {
        if self.at == At::SaveLedger && self.record.ledger.may_exist {
            return next;
        }
        let is_saved = self.save_ledger(Ledger { may_exist, ..self.record.ledger }, luck, world);
        is_saved.map_or(self.at, |is_saved| if is_saved { next } else { At::End })
    }

    /// Whether it is saved, if there is an answer.
    pub fn save_ledger(&mut self, ledger: Ledger, luck: Luck, world: &mut World) -> Option<bool> {
        let (uid, version) = (self.object.uid, world.obeys(Rule::GuardedRecord).then_some(self.record.version));
        let saved = match world.send(Write { uid, version, change: Change::SaveRecord(ledger) }, luck) {
            Answer::None => return None,
            Answer::Written(version) => Some(Record { version, ledger }),
            // A conflict with our own write, whose answer was lost, is harmless.
            Answer::Refused => world.server.records[uid].filter(|live| live.ledger == ledger),
        };
        self.record = saved.unwrap_or(self.record);
        Some(saved.is_some())
    }

    pub fn remove(&mut self, removal: Removal, luck: Luck, world: &mut World, next: At) -> At {
        if removal == Removal::Finalizer {
            return self.write_if_unchanged(
                Change::RemoveFinalizer { namespace_retains: self.namespace_retains },
                luck,
                world,
                next,
            );
        }
        let write = Write { uid: self.object.uid, version: None, change: Change::RemoveRecord };
        if matches!(world.send(write, luck), Answer::Written(_)) { next } else { At::End }
    }
}
