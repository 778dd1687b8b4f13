//! Random graphs of references, deleted in random orders while the provider crashes.

use std::collections::BTreeSet;
use std::time::Duration;

use finale::managed::Deleted;
use finale_apis::names::DELETION_POLICY;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{Backend, Thing, World, eventually, merged};

const SIZE: usize = 8;

#[derive(Clone, Debug)]
struct Member {
    /// Only those before the member itself count, so there is no cycle.
    parents: BTreeSet<usize>,
    is_retained: bool,
    /// What happens just before its deletion.
    pause_in_ms: u64,
    crashes: bool,
}

#[derive(Clone, Debug)]
struct Case {
    members: Vec<Member>,
    creation_order: Vec<usize>,
    deletion_order: Vec<usize>,
    /// Deletions begin when this many things exist, so that most race with creations.
    head_start: usize,
    /// How many calls of `delete` remove nothing yet, which leaves a parent time to go too early.
    slow_deletes: usize,
}

fn cases() -> impl Strategy<Value = Case> {
    let member =
        (prop::collection::btree_set(0..SIZE, 1..5), prop::bool::weighted(0.15), 0..60u64, prop::bool::weighted(0.2))
            .prop_map(|(parents, is_retained, pause_in_ms, crashes)| Member {
                parents,
                is_retained,
                pause_in_ms,
                crashes,
            });
    let order = || Just((0..SIZE).collect::<Vec<_>>()).prop_shuffle();
    (prop::collection::vec(member, SIZE), order(), order(), 2..=SIZE, 0..3usize).prop_map(
        |(members, creation_order, deletion_order, head_start, slow_deletes)| Case {
            members,
            creation_order,
            deletion_order,
            head_start,
            slow_deletes,
        },
    )
}

fn name(position: usize) -> String {
    format!("n{position}")
}

fn manifest(position: usize, member: &Member) -> Value {
    let reference = |parent: &usize| json!({"name": name(*parent), "fieldPath": "metadata.uid", "as": name(*parent)});
    let references: Vec<_> = member.parents.range(..position).map(reference).collect();
    let policy = if member.is_retained { "retain" } else { "delete" };
    let annotations = json!({"metadata": {"annotations": {DELETION_POLICY: policy}}});
    merged(Thing::manifest(&name(position), json!({"references": references})), annotations)
}

/// Plays a case until every object and record is gone.
fn play(world: &World, case: &Case) -> Backend {
    let backend = Backend::default();
    backend.state().delete_answers.extend(vec![Ok(Deleted::InProgress("soon".into())); case.slow_deletes]);
    let mut provider = backend.start(world);
    let mut objects = vec![Value::Null; SIZE];
    for &position in &case.creation_order {
        objects[position] = world.create(manifest(position, &case.members[position]));
    }
    eventually("the head start is over", || backend.state().things.len() >= case.head_start);
    let has_crashes = case.members.iter().any(|member| member.crashes);
    for &position in &case.deletion_order {
        std::thread::sleep(Duration::from_millis(case.members[position].pause_in_ms));
        if case.members[position].crashes {
            provider.crash();
            provider = backend.start(world);
        }
        // A deletion may overtake a new finalizer, and making up for that is not promised across a crash.
        if has_crashes { world.delete_as_read(&objects[position]) } else { world.delete(&objects[position]) }
    }
    objects.iter().for_each(|object| world.gone(object));
    // A crash may leave a record to the next garbage collection, and a start brings that forward.
    if has_crashes {
        drop(provider);
        provider = backend.start(world);
    }
    eventually("no record is left", || world.records().is_empty());
    objects.iter().for_each(|object| world.gone(object));
    drop(provider);
    backend
}

/// Returns how many pairs of child and parent were both torn down.
fn check(case: &Case, backend: &Backend) -> usize {
    let calls = backend.calls();
    let first = |verb: &str, of| calls.iter().position(|call| *call == format!("{verb} {}", name(of)));
    let last = |of| calls.iter().rposition(|call| call.ends_with(&format!(" {}", name(of))));
    let mut pairs = 0;
    for (child, member) in case.members.iter().enumerate() {
        let Some(created) = first("create", child) else { continue };
        assert_eq!(backend.has(&name(child)), member.is_retained, "what remains of {child}, after {calls:?}");
        for &parent in member.parents.range(..child) {
            assert!(first("create", parent).is_some_and(|at| at < created), "{child} came before {parent}: {calls:?}");
            if let Some(deleted) = first("delete", parent) {
                assert!(last(child) < Some(deleted), "{parent} went before {child}: {calls:?}");
                pairs += usize::from(!member.is_retained);
            }
            let aimed_with = backend.state().deleted_with.get(&name(child)).cloned();
            assert!(aimed_with.is_none_or(|values| values.contains_key(&name(parent))), "{child} lost a value");
        }
    }
    pairs
}

#[test]
fn no_parent_is_torn_down_before_its_child_and_nothing_leaks_or_sticks() {
    let world = World::new();
    let config = Config {
        cases: 20,
        rng_seed: RngSeed::Fixed(4),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let pairs = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&cases(), |case| {
        pairs.update(|pairs| pairs + check(&case, &play(&world, &case)));
        Ok(())
    });
    outcome.unwrap();
    assert!(pairs.get() >= 20, "only {} teardowns had an order to keep", pairs.get());
}
