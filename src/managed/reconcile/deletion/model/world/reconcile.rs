//! `sync::run` and `deletion::run`, cut at each request and call. Anything may happen between two steps.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use finale_apis::{Blocker, Deletion, Evidence};

use super::steps::{At, Call};
use super::{Luck, Venue, World};
use crate::managed::client::{Deleted, Observation, Presence};
use crate::managed::reconcile::deletion::model::Rule;
use crate::managed::reconcile::deletion::model::audit::Standing;
use crate::managed::reconcile::deletion::model::server::{
    Change, Ledger, OUTDATED, Record, Saved, Stored, Thing, Work,
};
use crate::managed::reconcile::deletion::progress;
use crate::managed::reconcile::deletion::step::{Facts, Ground, Removal, Step, next_step};
use crate::managed::resource::policy;
use crate::managed::resource::{Choice, EffectivePolicy, Object, guards};

/// Whether a retry is due is [`World::retry_is_due`], so no clock is needed.
const NOW: DateTime<Utc> = DateTime::UNIX_EPOCH;

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Reconcile {
    pub at: At,
    /// As it was read, with the status that is being worked on.
    pub object: Stored,
    pub saved: Saved,
    pub record: Record,
    pub namespace_retains: bool,
    pub has_deleted: bool,
    pub is_overtaken: bool,
    /// Its replica has lost the Lease, and works on.
    pub is_deposed: bool,
}

/// The policy of an object, given what its namespace says, if that can be read.
fn policy(object: &Object, namespace_retains: Option<bool>) -> EffectivePolicy {
    let namespace =
        namespace_retains.map(|retains| retains.then(|| "retain".into())).ok_or_else(|| "unreadable".into());
    policy::of_object(object).unwrap_or_else(|| policy::inherited(namespace, Choice::Delete))
}

impl Reconcile {
    /// Begins from a reading of the object and its record, and reads the namespace.
    pub fn begin(object: Stored, record: Option<Record>, luck: Luck, world: &World) -> Self {
        let mut reconcile = Self {
            at: At::End,
            saved: object.deletion.clone(),
            // A finalizer without a record means an unknown history.
            record: record
                .unwrap_or(Record { version: OUTDATED, ledger: Ledger { may_exist: object.has_finalizer, run: None } }),
            namespace_retains: object.is_terminating && world.server.namespace_retains,
            has_deleted: false,
            is_overtaken: false,
            is_deposed: false,
            object,
        };
        reconcile.at = match (reconcile.object.is_terminating, reconcile.object.has_finalizer) {
            (true, true) => reconcile.decide(None, (luck == Luck::Good).then_some(reconcile.namespace_retains), world),
            (true, false) => At::End,
            (false, _) if record.is_none() && !reconcile.is_applied(world) => At::SaveRecord,
            (false, _) => reconcile.attach(Call::ObserveToSync, world).unwrap_or_else(|| reconcile.sync(world)),
        };
        reconcile
    }

    pub fn step(&mut self, luck: Luck, world: &mut World) {
        let uid = self.object.uid;
        self.at = match self.at {
            At::SaveRecord => self.save_record(self.record.ledger.may_exist, luck, world, self.after_record()),
            At::AddFinalizer => {
                self.object.has_finalizer = true;
                self.write_if_unchanged(Change::AddFinalizer, luck, world, At::ReadBeforeApplying)
            }
            At::ReadBeforeApplying => {
                match self.read(guards::may_apply, Rule::ReadBeforeApplying, world, At::SaveLedger) {
                    At::SaveLedger if world.venue == Venue::Jobs => self.start_run(Call::Apply, world),
                    next => next,
                }
            }
            At::SaveLedger => self.save_record(true, luck, world, At::Apply),
            At::Apply => {
                world.apply(&self.object);
                At::LandLast
            }
            At::Observe => self.observe_and_decide(luck, world),
            At::SaveAttempt => {
                let next = At::Delete(Standing::of(uid, &world.server));
                self.write_if_unchanged(Change::Status(self.object.deletion.clone()), luck, world, next)
            }
            At::ReadBeforeResuming => {
                let next = At::Delete(Standing::of(uid, &world.server));
                self.read(guards::may_resume, Rule::ReadBeforeResuming, world, next)
            }
            At::Delete(standing) => self.delete(standing, luck, world),
            At::Job(call, id, stage) => self.step_in_job(call, id, stage, luck, world),
            At::LandResult | At::LandEvidence | At::LandLast => self.write_until_saved(luck, world),
            At::Remove(removal, then) => {
                let next = then.map_or(At::End, |removal| At::Remove(removal, None));
                self.remove(removal, luck, world, next)
            }
            At::End => At::End,
        };
    }

    fn is_applied(&self, world: &World) -> bool {
        self.object.has_finalizer && world.thing == Some(Thing::of(&self.object))
    }

    pub fn sync(&self, world: &World) -> At {
        if self.is_applied(world) { At::LandLast } else { self.after_record() }
    }

    fn after_record(&self) -> At {
        if self.object.has_finalizer { At::ReadBeforeApplying } else { At::AddFinalizer }
    }

    pub fn decide(&mut self, seen: Option<&Observation>, namespace_retains: Option<bool>, world: &World) -> At {
        let object = self.object.object();
        let mut deletion = object.status.deletion.clone().unwrap_or_default();
        let step = next_step(Facts {
            saved: &deletion,
            policy: &policy(&object, namespace_retains),
            hold: self.object.has_foreign_finalizer.then(|| Blocker::new("Finalizers", "")).as_ref(),
            last: progress::last_delete(&deletion, &object),
            retry_is_due: world.retry_is_due && !self.has_deleted,
            seen,
        });
        match step {
            Step::Observe => self.attach(Call::ObserveToDelete, world).unwrap_or(At::Observe),
            Step::Resume if self.has_deleted => At::End,
            Step::Resume => At::ReadBeforeResuming,
            Step::Delete => {
                progress::begin_attempt(&mut deletion, &object, NOW);
                self.hold(deletion, At::SaveAttempt)
            }
            Step::Block(blocker) => {
                progress::block(&mut deletion, &object, &blocker);
                self.hold(deletion, At::LandLast)
            }
            Step::Confirm(evidence) => {
                progress::confirm(&mut deletion, evidence);
                self.hold(deletion, At::LandEvidence)
            }
            Step::Release(release) => match (release.order(), release.ground()) {
                (_, Ground::Retained(_)) if !world.obeys(Rule::RetainedRecordGoesLast) => {
                    At::Remove(Removal::Record, Some(Removal::Finalizer))
                }
                ([first, second], _) => At::Remove(first, Some(second)),
            },
        }
    }

    fn hold(&mut self, deletion: Deletion, next: At) -> At {
        self.object.deletion = Saved(Some(Arc::new(deletion)));
        next
    }

    pub fn observe_and_decide(&mut self, luck: Luck, world: &mut World) -> At {
        let seen = self.observe(luck, world);
        self.decide(Some(&seen), Some(self.namespace_retains), world)
    }

    fn observe(&self, luck: Luck, world: &mut World) -> Observation {
        if luck == Luck::Failure {
            return Observation::Unknown(Blocker::new("ObserveFailed", ""));
        }
        if self.record.ledger.run.is_some_and(|run| run.work == Work::Teardown) {
            return Observation::Present(Presence::outdated());
        }
        if !self.record.ledger.may_exist || world.thing.is_none() {
            return Observation::Absent(Evidence::new("NotFound", ""));
        }
        if world.retry_is_due {
            world.audit.note_still_present(self.object.uid);
        }
        Observation::Present(Presence::outdated())
    }

    fn delete(&mut self, standing: Standing, luck: Luck, world: &mut World) -> At {
        let namespace_retains = (luck != Luck::NoAnswer).then_some(world.server.namespace_retains);
        let is_doomed = matches!(policy(&self.object.object(), namespace_retains), EffectivePolicy::Delete(_));
        if !is_doomed && world.obeys(Rule::PolicyBeforeDelete) {
            return At::End;
        }
        world.audit.note_target(self.object.uid, standing, world.thing, &world.server);
        if world.venue == Venue::Jobs {
            return self.attach(Call::Delete, world).unwrap_or_else(|| self.start_run(Call::Delete, world));
        }
        let answer = match luck {
            Luck::Failure => Err(String::new()),
            Luck::InProgress => Ok(Deleted::InProgress(String::new())),
            _ => Ok(Deleted::Done),
        };
        world.tear_down(&self.object, answer == Ok(Deleted::Done), luck);
        self.end_delete(answer, world)
    }

    pub fn end_delete(&mut self, answer: Result<Deleted, String>, world: &mut World) -> At {
        (self.has_deleted, world.retry_is_due) = (true, false);
        let mut deletion = self.object.deletion.0.as_deref().cloned().unwrap_or_default();
        progress::end_attempt(&mut deletion, answer, NOW);
        self.hold(deletion, At::LandResult)
    }

    fn read(&self, guard: fn(&Object, &Object) -> bool, rule: Rule, world: &World, next: At) -> At {
        let reconciles = world.server.object.as_ref().is_some_and(|live| guard(&self.object.object(), &live.object()));
        if reconciles || !world.obeys(rule) { next } else { At::End }
    }
}
