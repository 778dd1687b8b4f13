//! What can happen next.

use finale_apis::Phase;

use super::pods::PodEvent;
use super::steps::At;
use super::{Luck, World};
use crate::managed::reconcile::deletion::model::server::{RunId, Thing, Uid};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// A reconcile begins from a live read. With bad luck, the namespace cannot be read.
    Begin(Luck),
    BeginFromCache,
    /// The reconcile at a position takes a step, which is named for the reader of a counterexample.
    Step(usize, At, Luck),
    Gc(Uid, Luck),
    TimePasses,
    /// A write that got no answer reaches the API server.
    Arrive(usize),
    CacheFallsBehind,
    /// The replica at work crashes or loses its Lease, and the other takes over.
    Handover,
    Pod(RunId, PodEvent),
    User(Edit),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Create,
    Delete,
    /// Deletes the object and strips its finalizers.
    Force,
    Spec,
    RequestReconcile,
    Retain(bool),
    RetainInNamespace(bool),
    ForeignFinalizer(bool),
}

impl Action {
    /// Whether it counts against the bound. An undisturbed life, and taking an edit back, do not.
    pub fn is_disturbance(self) -> bool {
        match self {
            Self::Begin(luck) | Self::Step(_, _, luck) | Self::Gc(_, luck) => luck != Luck::Good,
            Self::BeginFromCache | Self::TimePasses | Self::Arrive(_) => false,
            Self::CacheFallsBehind | Self::Handover => true,
            Self::Pod(_, event) => event.is_disturbance(),
            Self::User(Edit::Create | Edit::Delete) => false,
            Self::User(Edit::Force | Edit::Spec | Edit::RequestReconcile) => true,
            Self::User(Edit::Retain(is_set) | Edit::RetainInNamespace(is_set) | Edit::ForeignFinalizer(is_set)) => {
                is_set
            }
        }
    }
}

impl Edit {
    pub fn make(self, world: &mut World) {
        let server = &mut world.server;
        match self {
            Self::Create => server.create(),
            Self::Delete => server.edit(|object| object.is_terminating = true),
            Self::Force => server.object = None,
            Self::Spec => server.edit(|object| object.generation += 1),
            Self::RequestReconcile => server.edit(|object| object.requests += 1),
            Self::Retain(is_set) => server.edit(|object| object.is_retained = is_set),
            Self::RetainInNamespace(is_set) => server.namespace_retains = is_set,
            Self::ForeignFinalizer(is_set) => server.edit(|object| object.has_foreign_finalizer = is_set),
        }
        world.is_stubborn &= self != Self::Spec;
    }
}

impl World {
    pub fn list_actions(&self, actions: &mut Vec<Action>) {
        // One replica never has two reconciles for one object.
        let is_idle = |uid| self.reconciles.iter().all(|reconcile| reconcile.object.uid != uid || reconcile.is_deposed);
        for (position, reconcile) in self.reconciles.iter().enumerate() {
            let lucks = (!reconcile.is_waiting(self))
                .then_some(&Luck::Good)
                .into_iter()
                .chain(reconcile.at.mishaps(self.venue));
            actions.extend(lucks.map(|luck| Action::Step(position, reconcile.at, *luck)));
        }
        for uid in (0..2).filter(|&uid| self.server.records[uid].is_some()) {
            actions.extend([Action::Gc(uid, Luck::Good), Action::Gc(uid, Luck::Failure)]);
        }
        actions.extend((0..self.unanswered.len()).map(Action::Arrive));
        actions.extend(self.pod_events().map(|(id, event)| Action::Pod(id, event)));
        let mut offer = |action, is_possible: bool| actions.extend(is_possible.then_some(action));
        offer(Action::BeginFromCache, self.cache.as_ref().is_some_and(|(object, _)| is_idle(object.uid)));
        offer(Action::Handover, !self.reconciles.is_empty());
        // Each retry against a node that is cut off counts one more attempt, so there would be no end of states.
        let is_in_vain = self.live_deletion().is_some_and(|saved| saved.attempts > 1)
            && self.pods.iter().any(|pod| pod.link.is_cut_off());
        offer(Action::TimePasses, self.awaits_retry() && !is_in_vain);
        offer(Action::User(Edit::Create), self.server.object.is_none() && self.server.created < 2);
        if let Some(live) = &self.server.object {
            offer(Action::Begin(Luck::Good), is_idle(live.uid));
            offer(Action::Begin(Luck::Failure), is_idle(live.uid) && live.is_terminating);
            offer(Action::CacheFallsBehind, self.cache.is_none());
            offer(Action::User(Edit::Delete), !live.is_terminating);
            let is_held = live.has_foreign_finalizer;
            offer(Action::User(Edit::ForeignFinalizer(!is_held)), is_held || !live.is_terminating);
            let (retain, inherit) =
                (Edit::Retain(!live.is_retained), Edit::RetainInNamespace(!self.server.namespace_retains));
            actions.extend([Edit::Force, Edit::Spec, Edit::RequestReconcile, retain, inherit].map(Action::User));
        }
        actions.retain(|action| self.disturbances_left > 0 || !action.is_disturbance());
    }

    /// What happens next in a calm world, until every object is applied or gone, and every stray record with it.
    ///
    /// Other controllers let go, and the user repairs a teardown that has been given up, as its message asks.
    pub fn next_calm_action(&self) -> Option<Action> {
        if let Some((id, event)) = self.next_calm_pod_event() {
            return Some(Action::Pod(id, event));
        }
        if let Some(reconcile) = self.reconciles.first() {
            return Some(Action::Step(0, reconcile.at, Luck::Good));
        }
        if let Some(uid) = self.strays().next() {
            return Some(Action::Gc(uid, Luck::Good));
        }
        let live = self.server.object.as_ref()?;
        let is_given_up = self.live_deletion().is_some_and(|saved| {
            let is_unedited = saved.observed_generation == Some(live.generation.into());
            saved.phase == Phase::Verifying && saved.successes >= 3 && is_unedited && self.thing.is_some()
        });
        let repair = is_given_up.then_some(Action::User(Edit::Spec));
        let let_go = live.has_foreign_finalizer.then_some(Action::User(Edit::ForeignFinalizer(false)));
        let wait = self.awaits_retry().then_some(Action::TimePasses);
        let is_applied = !live.is_terminating && live.has_finalizer && self.thing == Some(Thing::of(live));
        repair.or(let_go).or(wait).or((!is_applied || self.has_saved_run()).then_some(Action::Begin(Luck::Good)))
    }

    fn awaits_retry(&self) -> bool {
        !self.retry_is_due
            && (self.thing.is_some() || self.has_saved_run())
            && self.live_deletion().is_some_and(|saved| saved.last_outcome.is_some())
    }

    fn has_saved_run(&self) -> bool {
        self.server.object.as_ref().and_then(|live| self.server.records[live.uid]?.ledger.run).is_some()
    }
}
