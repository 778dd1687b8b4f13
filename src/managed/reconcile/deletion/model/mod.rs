//! A model check: every interleaving of one object's life, and its namesake's, with a bounded number of disturbances.
//!
//! Only the I/O is modelled. Each decision is made by the function that makes it in the product, but for what a client
//! does about a run in a Job: `world/jobs.rs` states that protocol.

mod audit;
mod checks;
mod pod;
mod reached;
mod server;
mod world;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use stateright::{Model, Property};

use self::audit::Promise;
use self::world::{Action, Venue, World};

/// A rule against races, which a negative control leaves out.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
enum Rule {
    GuardedWrites,
    ReadBeforeResuming,
    ReadBeforeApplying,
    HeldResults,
    LandOnSameStage,
    LandOnSameUid,
    PolicyBeforeDelete,
    LiveRecord,
    GuardedRecord,
    RetainedRecordGoesLast,
    Lease,
    LiveGc,
    NamesakeProvesAbsence,
    UnservedProvesNothing,
    AttachBeforeObserving,
    AttachBeforeDeleting,
    SyncLeavesTeardown,
    SaveBeforeStart,
    BanLateStart,
    UnreachableMayLive,
    ForcedMayLive,
    NoStartAfterUntil,
}

const FINISHES: &str = "once disturbances stop, everything finishes and no record is left";
/// Far more than two lifecycles take.
const MOST_STEPS: usize = 200;

struct Lifecycle {
    start: World,
    /// Hashes of the worlds that are known to finish.
    finishing: Mutex<HashSet<u64>>,
    hasher: RandomState,
}

impl Lifecycle {
    fn new(venue: Venue, disturbances: u8, without: Option<Rule>) -> Self {
        Self {
            start: World::new(venue, disturbances, without),
            finishing: Mutex::default(),
            hasher: RandomState::new(),
        }
    }

    /// Runs the world undisturbed. stateright's own `eventually` would miss an endless loop, and retries are loops.
    fn finishes(&self, world: &World) -> bool {
        let (mut world, mut path) = (world.calmed(), Vec::new());
        let mut finishing = self.finishing.lock().unwrap();
        while path.len() < MOST_STEPS {
            let hash = self.hasher.hash_one(&world);
            let Some(action) = world.next_calm_action().filter(|_| !finishing.contains(&hash)) else {
                finishing.extend(path);
                return true;
            };
            world.perform(action);
            path.push(hash);
        }
        false
    }
}

impl Model for Lifecycle {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![self.start.clone()]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        world.list_actions(actions);
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        next.perform(action);
        // A disturbance without effect leads only where its absence does, with less left to go wrong.
        let has_no_effect = matches!(action, Action::Gc(..)) && next.server == world.server;
        (!has_no_effect).then_some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let always = Property::<Self>::always;
        let mut properties = vec![
            always(Promise::NoLeak.text(), |_, world| world.audit.keeps(Promise::NoLeak)),
            always(Promise::NoLateApply.text(), |_, world| world.audit.keeps(Promise::NoLateApply)),
            always(Promise::NoIdleRepeat.text(), |_, world| world.audit.keeps(Promise::NoIdleRepeat)),
            always(Promise::SparesRetained.text(), |_, world| world.audit.keeps(Promise::SparesRetained)),
            always(Promise::SparesForeign.text(), |_, world| world.audit.keeps(Promise::SparesForeign)),
            always(Promise::KeepsRecord.text(), |_, world| world.audit.keeps(Promise::KeepsRecord)),
            always(Promise::OneRunAtOnce.text(), |_, world| world.audit.keeps(Promise::OneRunAtOnce)),
            always(FINISHES, Self::finishes),
        ];
        properties.extend(reached::anywhere());
        if self.start.venue == Venue::Jobs {
            properties.extend(reached::in_jobs(self.start.disturbances_left));
        }
        properties
    }
}
