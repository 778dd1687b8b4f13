//! States that a check has to reach, to show that its promises were put to the test.

use finale_apis::Phase;
use stateright::Property;

use super::Lifecycle;
use super::pod::{Ending, Link, Pod, Run};
use super::server::Work;
use super::world::{At, Call, Stage, World};

pub fn anywhere() -> Vec<Property<Lifecycle>> {
    let sometimes = Property::<Lifecycle>::sometimes;
    vec![
        sometimes("a second teardown is confirmed", |_, world| {
            world.live_deletion().is_some_and(|saved| saved.phase == Phase::Confirmed && saved.attempts > 1)
        }),
        sometimes("teardowns succeed three times in vain", |_, world| {
            world.thing.is_some() && world.live_deletion().is_some_and(|saved| saved.successes == 3)
        }),
        sometimes("a thing outlives its object", |_, world| world.server.object.is_none() && world.thing.is_some()),
        sometimes("a result is saved over a conflict", |_, world| {
            world.reconciles.iter().any(|reconcile| reconcile.is_overtaken && reconcile.has_deleted)
        }),
        sometimes("a stale reconcile comes up to an apply during a teardown", |_, world| {
            world.live_deletion().is_some()
                && world.reconciles.iter().any(|reconcile| reconcile.at == At::ReadBeforeApplying)
        }),
        sometimes("an object and its namesake are worked on at once", |_, world| world.reconciles.len() > 1),
        sometimes("a record is left to garbage collection", |_, world| {
            world.reconciles.is_empty() && world.strays().next().is_some()
        }),
    ]
}

pub fn in_jobs(disturbances: u8) -> Vec<Property<Lifecycle>> {
    let sometimes = Property::<Lifecycle>::sometimes;
    let mut properties = vec![
        sometimes("an apply survives a handover, and ends under a terminating object", |_, world| {
            settled(world, Call::ObserveToDelete, Ending::Succeeded).any(|pod| pod.has_outlived_its_provider)
        }),
        sometimes("a sync takes in an apply that survived a handover", |_, world| {
            settled(world, Call::ObserveToSync, Ending::Succeeded).any(|pod| pod.has_outlived_its_provider)
        }),
        sometimes("a delete takes in a teardown that survived a handover", |_, world| {
            settled(world, Call::Delete, Ending::Succeeded).any(|pod| pod.has_outlived_its_provider)
        }),
        sometimes("a deletion bans the start of an apply", |_, world| {
            settled(world, Call::ObserveToDelete, Ending::NeverBegun).any(|pod| pod.has_outlived_its_provider)
        }),
        sometimes("a deletion is blocked while an apply goes on in a pod that was deleted by force", |_, world| {
            world.live_deletion().is_some_and(|saved| saved.blocked_by.is_some())
                && world.pods.iter().any(|pod| pod.link == Link::Forced && pod.is_live(Work::Apply))
        }),
        sometimes("a teardown's result is lost with its pod", |_, world| {
            settled(world, Call::Delete, Ending::Failed).any(|pod| pod.run == Run::Ended(Ending::Succeeded))
        }),
    ];
    // A limit, which the manual names: a retain settles no run.
    properties.extend((disturbances > 1).then(|| {
        sometimes("a teardown goes on after its object was retained", |_, world| {
            world.server.object.is_none()
                && world.server.namespace_retains
                && world.pods.iter().any(|pod| pod.is_live(Work::Teardown) && pod.has_outlived_its_provider)
        })
    }));
    properties
}

/// The pods whose run such a call has followed to such an end.
fn settled(world: &World, call: Call, ending: Ending) -> impl Iterator<Item = &Pod> {
    let saving = move |pod: &Pod| At::Job(call, pod.id, Stage::SaveResults(ending));
    world.pods.iter().filter(move |pod| world.reconciles.iter().any(|reconcile| reconcile.at == saving(pod)))
}
