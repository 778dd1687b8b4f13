//! Judges what really happened. It relies on nothing that the provider saved or decided.

use super::server::{Server, Stored, Thing, Uid};

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Promise {
    NoLeak,
    NoLateApply,
    NoIdleRepeat,
    SparesRetained,
    SparesForeign,
    KeepsRecord,
    OneRunAtOnce,
}

impl Promise {
    pub fn text(self) -> &'static str {
        match self {
            Self::NoLeak => "no finalizer goes while the thing exists, unless it is retained",
            Self::NoLateApply => "nothing is applied after the teardown began, or after Confirmed",
            Self::NoIdleRepeat => "no delete repeats without a cause",
            Self::SparesRetained => "nothing retained is deleted",
            Self::SparesForeign => "nothing of a namesake's is deleted",
            Self::KeepsRecord => "the record is there for as long as a teardown may need it",
            Self::OneRunAtOnce => "no two runs of one object are at work at once",
        }
    }
}

/// The truth about an object at the last moment at which a reconcile could learn it. No protocol covers what comes after.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Standing {
    Doomed,
    Retained,
    Gone,
}

impl Standing {
    pub fn of(uid: Uid, server: &Server) -> Self {
        match server.object.as_ref().filter(|live| live.uid == uid) {
            Some(live) if live.is_retained => Self::Retained,
            Some(_) => Self::Doomed,
            None => Self::Gone,
        }
    }
}

/// The last `delete` of one object.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
struct Call {
    /// The generation and the reconcile request. A later one is a cause for another call.
    asked: (u8, u8),
    successes: u8,
    /// It did not finish, a crash lost its result, or the thing was seen to be still there after `retryAfter`.
    may_repeat: bool,
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct Audit {
    calls: [Option<Call>; 2],
    was_confirmed: [bool; 2],
    /// A bit for each promise.
    broken: u8,
}

impl Audit {
    pub fn keeps(&self, promise: Promise) -> bool {
        self.broken & (1 << promise as u8) == 0
    }

    fn require(&mut self, promise: Promise, holds: bool) {
        self.broken |= u8::from(!holds) << promise as u8;
    }

    pub fn forget_all_but(&mut self, uids: impl Iterator<Item = Uid>) {
        let (calls, was_confirmed) = (std::mem::take(&mut self.calls), std::mem::take(&mut self.was_confirmed));
        uids.for_each(|uid| (self.calls[uid], self.was_confirmed[uid]) = (calls[uid], was_confirmed[uid]));
    }

    pub fn forget_the_older(&mut self) {
        self.calls = [self.calls[1], None];
        self.was_confirmed = [self.was_confirmed[1], false];
    }

    pub fn note_confirmed(&mut self, uid: Uid) {
        self.was_confirmed[uid] = true;
    }

    pub fn note_run(&mut self, is_beside_another: bool) {
        self.require(Promise::OneRunAtOnce, !is_beside_another);
    }

    /// The moment at which the thing is made.
    pub fn note_apply(&mut self, uid: Uid, server: &Server) {
        self.require(Promise::NoLateApply, self.calls[uid].is_none() && !self.was_confirmed[uid]);
        self.require(Promise::NoLeak, !self.was_confirmed[uid] || Standing::of(uid, server) != Standing::Gone);
    }

    pub fn note_target(&mut self, uid: Uid, standing: Standing, thing: Option<Thing>, server: &Server) {
        self.require(Promise::SparesRetained, standing != Standing::Retained && !server.namespace_retains);
        self.require(Promise::SparesForeign, standing != Standing::Gone || thing.is_none_or(|it| it.maker == uid));
    }

    /// A teardown in a pod is noted as it begins, and again if it succeeds.
    pub fn note_delete(&mut self, object: &Stored, is_done: bool) {
        let asked = (object.generation, object.requests);
        let earlier = self.calls[object.uid].filter(|call| call.asked >= asked);
        self.require(Promise::NoIdleRepeat, earlier.is_none_or(|call| call.may_repeat));
        let successes = earlier.map_or(0, |call| call.successes) + u8::from(is_done);
        self.calls[object.uid] = Some(Call { asked, successes, may_repeat: !is_done });
    }

    pub fn note_still_present(&mut self, uid: Uid) {
        if let Some(call) = &mut self.calls[uid] {
            call.may_repeat |= call.successes < 3;
        }
    }

    pub fn note_lost_result(&mut self, uid: Uid) {
        if let Some(call) = self.calls[uid].as_mut().filter(|call| !call.may_repeat) {
            (call.successes, call.may_repeat) = (call.successes - 1, true);
        }
    }

    pub fn note_release(&mut self, uid: Uid, is_retained: bool, thing: Option<Thing>) {
        self.require(Promise::NoLeak, is_retained || thing.is_none_or(|thing| thing.maker != uid));
    }

    pub fn note_records(&mut self, server: &Server, thing: Option<Thing>) {
        let needs_one = |live: &&Stored| live.has_finalizer && thing.is_some_and(|thing| thing.maker == live.uid);
        let needy = server.object.as_ref().filter(needs_one);
        self.require(Promise::KeepsRecord, needy.is_none_or(|live| server.records[live.uid].is_some()));
    }
}
