//! Records that need chunks, and saves that are dropped.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use finale::managed::{
    Connector, Deleted, Error, Evidence, ExternalClient, Intent, Journal, Kind, Object, Observation, Presence,
};
use finale::provider::Provider;
use finale::sandbox::NAMESPACE;
use finale_apis::names::{DELETION_POLICY, SYNCED};
use kube::api::ListParams;
use serde_json::{Value, json};

use crate::support::{Backend, InProcess, Thing, World, eventually, ledger_of, merged};

fn large(world: &World, name: &str) -> Value {
    world.ready(world.create(Thing::manifest(name, json!({"forProvider": {"ledger": "a b c d e f"}}))))
}

fn labelled(world: &World, selector: &str) -> Vec<Value> {
    let typed = |secret| merged(secret, json!({"apiVersion": "v1", "kind": "Secret"}));
    world
        .list("v1", "Secret", Some(NAMESPACE), &ListParams::default().labels(selector))
        .into_iter()
        .map(typed)
        .collect()
}

fn chunks(world: &World, object: &Value) -> Vec<Value> {
    labelled(world, &format!("finale.crossplane.io/record-uid={}", object["metadata"]["uid"].as_str().unwrap()))
}

fn assert_nothing_is_left_or_was_lost(world: &World, backend: &Backend) {
    eventually("no Secret is left", || world.records().is_empty());
    assert_eq!(backend.state().ledgers.losses, [""; 0]);
}

#[test]
fn a_record_grows_and_shrinks_and_its_chunks_go_with_it() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let [thing, retained] = ["thing", "retained"].map(|name| large(&world, name));
    let save = |words: &str| {
        world.edit(&thing, json!({ "ledger": words }));
        eventually("it is saved", || backend.state().things["thing"]["ledger"] == words);
        chunks(&world, &thing)
    };
    let (before, after) = (chunks(&world, &thing), save("a b c d e f g"));
    assert!(before.len() > 3 && before.iter().filter(|chunk| !after.contains(chunk)).count() <= 3);
    assert!(save("a").is_empty());
    assert!(!save("x y z").is_empty());

    world.annotate(&retained, DELETION_POLICY, Some("retain"));
    world.delete(&retained);
    world.delete(&thing);
    assert_eq!(world.confirmed(&thing), "NotFound");
    assert_nothing_is_left_or_was_lost(&world, &backend);
}

#[test]
fn a_missing_or_damaged_chunk_holds_the_object_and_is_named() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    let thing = large(&world, "thing");
    let chunk = chunks(&world, &thing).remove(0);
    let (backup, name) = (world.back_up(&chunk), chunk["metadata"]["name"].as_str().unwrap());
    world.patch(&chunk, json!({"data": {"chunk.gz": "AAAA"}}));
    world.request_reconcile(&thing);
    world.fails_with(&thing, &format!("Secret {name}, is damaged"));
    world.delete(&chunk);
    world.delete(&thing);
    assert!(world.blocked(&thing, "ObserveFailed").contains(&format!("Secret {name}, is missing")));

    world.create(backup);
    assert_eq!(world.confirmed(&thing), "NotFound");
    assert_nothing_is_left_or_was_lost(&world, &backend);
}

#[test]
fn chunks_without_a_head_are_collected_unless_a_restore_is_bringing_them() {
    let (world, backend) = (World::new(), Backend::default());
    let provider = backend.start(&world);
    let thing = large(&world, "thing");
    let record = labelled(&world, "finale.crossplane.io/record");
    let stray = large(&world, "stray");
    provider.crash();
    let backups: Vec<_> = record.iter().map(|secret| world.lose(secret)).collect();
    world.delete(&world.record(&stray));
    world.lose(&stray);
    // Each chunk has its own UID for a stamp, however slowly it was created.
    for chunk in chunks(&world, &stray) {
        world.annotate(&chunk, "finale.crossplane.io/record-stamp", chunk["metadata"]["uid"].as_str());
    }
    let backup = world.lose(&thing);
    let copy = json!({"metadata": {"annotations": {"finale.crossplane.io/record-stamp": "gone"}}});
    let (heads, parts): (Vec<_>, Vec<_>) =
        backups.into_iter().map(|it| merged(it, copy.clone())).partition(|it| it["data"]["chunk.gz"].is_null());
    let count = parts.len();
    parts.into_iter().for_each(|chunk| drop(world.create(chunk)));

    let name = &heads[0]["metadata"]["name"];
    let looks = || world.provider_requests().iter().filter(|request| request["objectRef"]["name"] == *name).count();
    let before = looks();
    let _provider = backend.start(&world);
    eventually("the stray is collected", || chunks(&world, &stray).is_empty());
    eventually("the copies were looked at", || looks() > before);
    world.create(heads[0].clone());
    assert_eq!(chunks(&world, &thing).len(), count);

    let restored = world.ready(world.create(backup));
    assert!(world.record(&thing).is_null() && chunks(&world, &thing).is_empty());
    assert!(!chunks(&world, &restored).is_empty());
    world.delete(&restored);
    assert_nothing_is_left_or_was_lost(&world, &backend);
}

/// Drops a save at each point where it waits, and then saves something else.
#[derive(Clone)]
struct Hasty;

static IS_DONE: AtomicBool = AtomicBool::new(false);

/// Polls so many times, lets what was sent land, and drops the future. Tells whether that had ended.
async fn drop_after(polls: usize, save: impl Future<Output = Result<(), Error>>) -> Result<bool, Error> {
    let mut save = pin!(save);
    for _ in 0..polls {
        if let Poll::Ready(saved) = futures::poll!(&mut save) {
            return saved.map(|()| true);
        }
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
    Ok(false)
}

#[async_trait]
impl Connector for Hasty {
    async fn connect(&self, _: &Object, _: &Journal) -> Result<Box<dyn ExternalClient>, Error> {
        Ok(Box::new(Self))
    }
}

#[async_trait]
impl ExternalClient for Hasty {
    async fn observe(&mut self, _: &Intent, journal: &mut Journal) -> Result<Observation, Error> {
        Ok(match journal.ledger::<Vec<(String, String)>>()? {
            None => Observation::Absent(Evidence::new("NotFound", "nothing was saved")),
            Some(found) if IS_DONE.load(Ordering::SeqCst) && found == ledger_of("a b c") => Observation::Present(
                Presence::up_to_date().with_outputs([("read".into(), json!("yes"))].into_iter().collect()),
            ),
            Some(_) => return Err("a save has failed, or a dropped one has stayed".into()),
        })
    }

    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        for (kept, dropped) in [("", "a"), ("a b c", "a b d")] {
            let (kept, dropped) = (ledger_of(kept), ledger_of(dropped));
            journal.save_ledger(&kept).await?;
            for polls in 1.. {
                let has_ended = drop_after(polls, journal.save_ledger(&dropped)).await?;
                journal.save_ledger(&kept).await?;
                if has_ended {
                    break;
                }
            }
        }
        IS_DONE.store(true, Ordering::SeqCst);
        Ok(Presence::up_to_date())
    }

    async fn update(&mut self, _: &mut Journal) -> Result<Presence, Error> {
        Err("it is never outdated".into())
    }

    async fn delete(&mut self, _: &mut Journal) -> Result<Deleted, Error> {
        Ok(Deleted::Done)
    }
}

#[test]
fn a_save_succeeds_wherever_the_one_before_it_was_dropped() {
    let world = World::new();
    let _provider = InProcess::start(&world, world.sandbox().provider_kubeconfig(), |config| {
        Provider::new("things", NAMESPACE, config).manage(Kind::of::<Thing>(), Hasty)
    });
    let thing = world.create(Thing::manifest("thing", json!({})));
    let synced = eventually("it is applied", || Some(world.condition(&thing, SYNCED)).filter(|it| !it.is_null()));
    assert_eq!(synced["status"], "True", "{synced}");
    world.request_reconcile(&thing);
    eventually("it is read back", || world.get(&thing)["status"]["atProvider"]["outputs"]["read"] == "yes");
    assert_eq!(chunks(&world, &thing).len(), world.record_content(&thing)["chunks"].as_array().unwrap().len());
}

#[test]
fn a_referrer_reads_a_record_that_is_saved_all_the_while() {
    let (world, backend) = (World::new(), Backend::default());
    let _provider = backend.start(&world);
    // An output that looks masked sends referrers to the record.
    let spec = json!({"forProvider": {"id": "***", "ledger": "a b c d e f"}});
    let parent = world.ready(world.create(Thing::manifest("parent", spec)));
    let reference = json!({"name": "parent", "fieldPath": "status.atProvider.outputs.id", "as": "of"});
    let child = world.ready(world.create(Thing::manifest("child", json!({"references": [reference]}))));
    for round in 0..6 {
        let words = format!("{round}a {round}b {round}c {round}d");
        world.edit(&parent, json!({ "ledger": words }));
        eventually("it is saved", || {
            world.request_reconcile(&child);
            backend.state().things["parent"]["ledger"] == words
        });
    }
    let said = json!([world.events(&child), world.condition(&child, SYNCED)]).to_string();
    assert!(!said.contains("cannot be read"), "{said}");
}
