//! All that there is: the API server, the external thing, the reconciles and pods at work, and the network between them.

mod actions;
mod jobs;
mod pods;
mod reconcile;
mod steps;
mod writes;

use finale_apis::{Deletion, Phase};
use kube::core::Status;
use kube::core::response::StatusDetails;

pub use self::actions::Action;
use self::reconcile::Reconcile;
pub use self::steps::{At, Call, Stage};
use super::Rule;
use super::audit::Audit;
use super::pod::Pod;
use super::server::{Change, Record, Server, Stored, Thing, Uid, Version, Write};
use crate::k8s::ApiError;
use crate::managed::resource::guards;

/// How a request or a call turns out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Luck {
    Good,
    /// A write may then land at any later time, or never.
    NoAnswer,
    Failure,
    InProgress,
    /// From now on `delete` succeeds and removes nothing, until the spec is edited.
    NoEffect,
}

#[derive(Clone, Copy)]
pub enum Answer {
    Written(Version),
    Refused,
    None,
}

/// Where applies and teardowns run.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
pub enum Venue {
    #[default]
    Provider,
    Jobs,
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct World {
    pub venue: Venue,
    pub server: Server,
    pub thing: Option<Thing>,
    pub is_stubborn: bool,
    pub retry_is_due: bool,
    pub reconciles: Vec<Reconcile>,
    pub pods: Vec<Pod>,
    pub unanswered: Vec<Write>,
    /// An old reading, from which one later reconcile may begin.
    pub cache: Option<(Stored, Option<Record>)>,
    pub audit: Audit,
    pub disturbances_left: u8,
    without: Option<Rule>,
}

impl World {
    pub fn new(venue: Venue, disturbances_left: u8, without: Option<Rule>) -> Self {
        Self { venue, disturbances_left, without, ..Self::default() }
    }

    pub fn obeys(&self, rule: Rule) -> bool {
        self.without != Some(rule)
    }

    /// The same world, in which nothing goes wrong any more.
    pub fn calmed(&self) -> Self {
        Self { is_stubborn: false, unanswered: Vec::new(), cache: None, disturbances_left: 0, ..self.clone() }
    }

    pub fn live_deletion(&self) -> Option<&Deletion> {
        self.server.object.as_ref()?.deletion.0.as_deref()
    }

    /// The records whose object is gone.
    pub fn strays(&self) -> impl Iterator<Item = Uid> {
        let is_gone = |uid| self.server.object.as_ref().is_none_or(|live| live.uid != uid);
        (0..2).filter(move |&uid| self.server.records[uid].is_some() && is_gone(uid))
    }

    pub fn perform(&mut self, action: Action) {
        self.disturbances_left = self.disturbances_left.saturating_sub(action.is_disturbance().into());
        match action {
            Action::Begin(luck) => self.begin(self.server.object.clone().unwrap(), luck),
            Action::BeginFromCache => self.begin_from_cache(),
            Action::Step(position, _, luck) => {
                let mut reconcile = self.reconciles.remove(position);
                reconcile.step(luck, self);
                self.reconciles.insert(position, reconcile);
            }
            Action::Gc(uid, luck) => self.collect(uid, luck),
            Action::TimePasses => self.retry_is_due = true,
            Action::Arrive(position) => {
                let write = self.unanswered.remove(position);
                self.send(write, Luck::Good);
            }
            Action::CacheFallsBehind => {
                let object = self.server.object.clone().unwrap();
                let record = self.server.records[object.uid].filter(|_| !self.obeys(Rule::LiveRecord));
                self.cache = Some((object, record));
            }
            Action::Handover if self.obeys(Rule::Lease) => {
                for reconcile in std::mem::take(&mut self.reconciles) {
                    if reconcile.may_lose_result(self) {
                        self.audit.note_lost_result(reconcile.object.uid);
                    }
                }
                self.pods.iter_mut().for_each(|pod| pod.has_outlived_its_provider |= pod.may_act());
            }
            Action::Handover => self.reconciles.iter_mut().for_each(|reconcile| reconcile.is_deposed = true),
            Action::Pod(id, event) => self.befall(id, event),
            Action::User(edit) => edit.make(self),
        }
        self.audit.note_records(&self.server, self.thing);
        self.tidy();
        self.forget_what_is_over();
    }

    pub fn send(&mut self, write: Write, luck: Luck) -> Answer {
        if luck == Luck::NoAnswer {
            self.unanswered.push(write);
            return Answer::None;
        }
        let is_retained = self.server.object.as_ref().is_some_and(|live| live.is_retained);
        let Some(version) = self.server.write(&write) else { return Answer::Refused };
        if let Change::RemoveFinalizer { namespace_retains } = write.change {
            self.audit.note_release(write.uid, is_retained || namespace_retains, self.thing);
        }
        if self.live_deletion().is_some_and(|saved| saved.phase == Phase::Confirmed) {
            self.audit.note_confirmed(self.server.object.as_ref().unwrap().uid);
        }
        Answer::Written(version)
    }

    pub fn apply(&mut self, object: &Stored) {
        self.audit.note_apply(object.uid, &self.server);
        self.thing = Some(Thing::of(object));
    }

    pub fn tear_down(&mut self, object: &Stored, is_done: bool, luck: Luck) {
        self.is_stubborn |= luck == Luck::NoEffect;
        self.audit.note_delete(object, is_done);
        self.thing.take_if(|_| is_done && !self.is_stubborn);
    }

    fn begin(&mut self, object: Stored, luck: Luck) {
        let record = self.server.records[object.uid];
        self.reconciles.push(Reconcile::begin(object, record, luck, self));
    }

    fn begin_from_cache(&mut self) {
        match self.cache.take().unwrap() {
            (object, _) if self.obeys(Rule::LiveRecord) => self.begin(object, Luck::Good),
            (object, record) => {
                let object = self.server.object.clone().filter(|live| live.uid == object.uid).unwrap_or(object);
                self.reconciles.push(Reconcile::begin(object, record, Luck::Good, self));
            }
        }
    }

    /// Garbage collection, of a record whose object the watch does not know. With bad luck, the kind is not served.
    fn collect(&mut self, uid: Uid, luck: Luck) {
        let is_served = luck == Luck::Good;
        let live = self.server.object.as_ref().filter(|_| is_served).map(|live| live.object().metadata);
        let is_gone = match &live {
            _ if !self.obeys(Rule::LiveGc) => true,
            Some(_) if !self.obeys(Rule::NamesakeProvesAbsence) => false,
            Some(live) => guards::is_gone(&uid.to_string(), Ok(live)),
            None => {
                let names_the_object = is_served || !self.obeys(Rule::UnservedProvesNothing);
                guards::is_gone(&uid.to_string(), Err(&not_found(names_the_object)))
            }
        };
        self.server.records[uid].take_if(|_| is_gone);
    }

    /// Gives equal situations the same form.
    fn tidy(&mut self) {
        self.reconciles.retain(|reconcile| reconcile.at != At::End);
        self.reconciles.sort_by_key(|reconcile| reconcile.object.uid);
        let renumbering = self.server.renumber();
        self.unanswered.iter_mut().for_each(|write| renumbering.write(write));
        self.unanswered.retain(Write::can_land);
        self.forget_idle_pods();
        self.retry_is_due &= self.server.object.is_some();
        let copies = self
            .reconciles
            .iter()
            .map(|reconcile| &reconcile.object)
            .chain(self.pods.iter().map(|pod| &pod.object))
            .chain(self.cache.as_ref().map(|(object, _)| object));
        self.audit.forget_all_but(copies.chain(&self.server.object).map(|object| object.uid));
        let of_passes =
            self.reconciles.iter_mut().map(|reconcile| (&mut reconcile.object, Some(&mut reconcile.record)));
        let cached = self.cache.iter_mut().map(|(object, record)| (object, record.as_mut()));
        for (object, record) in of_passes.chain(cached) {
            renumbering.object(&mut object.version);
            record.into_iter().for_each(|record| renumbering.record(object.uid, &mut record.version));
        }
    }

    /// Once nothing is left of an object, its namesake takes its number, and may have a namesake in its turn.
    fn forget_what_is_over(&mut self) {
        while self.server.created > 0 && self.server.records[0].is_none() && self.uids().all(|uid| *uid > 0) {
            self.uids().for_each(|uid| *uid -= 1);
            self.server.records.rotate_left(1);
            self.server.created -= 1;
            self.audit.forget_the_older();
        }
    }

    fn uids(&mut self) -> impl Iterator<Item = &mut Uid> {
        let copies = self.reconciles.iter_mut().map(|reconcile| &mut reconcile.object);
        let copies = copies.chain(self.pods.iter_mut().map(|pod| &mut pod.object));
        let objects = copies.chain(&mut self.server.object).chain(self.cache.as_mut().map(|(object, _)| object));
        let writers = self.unanswered.iter_mut().map(|write| &mut write.uid);
        objects.map(|object| &mut object.uid).chain(writers).chain(self.thing.as_mut().map(|thing| &mut thing.maker))
    }
}

/// A 404 names the object only if its kind is served.
fn not_found(names_the_object: bool) -> ApiError {
    let details = names_the_object.then(|| serde_json::from_str::<StatusDetails>(r#"{"name": "a"}"#).unwrap());
    ApiError::new("read", kube::Error::Api(Box::new(Status { code: 404, details, ..Status::default() })))
}
