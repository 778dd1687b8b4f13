//! Watches the managed kinds, and keeps a worker for each object.

mod gc;
mod inputs;
mod notices;
mod overtaken;
mod worker;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, join3};
use kube::api::DynamicObject;
use kube::runtime::watcher::Event;
use tracing::Instrument;

use self::worker::Worker;
use super::context::metrics::Gauges;
use super::context::{Context, Mirror, Registration};
use super::reconcile::idle::Idle;
use super::reconcile::{Schedule, idle};
use super::resource::{Object, poll_interval, stand_in, trigger};
use crate::k8s::lease::Shard;
use crate::k8s::{Kind, Watch};

/// The longest wait before a broken watch of a managed kind is started again.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

struct Controller {
    context: Arc<Context>,
    shard: Shard,
    /// The managed kinds that have had their first list.
    listed: tokio::sync::watch::Sender<HashSet<String>>,
}

/// Reconciles until the shutdown, and returns once every worker has stopped. Dropping the future aborts them.
pub(crate) async fn run(context: Context, shard: Shard, config_kinds: &[(Kind, Kind)]) {
    let controller = Controller { context: Arc::new(context), shard, listed: <_>::default() };
    let context = &controller.context;
    let _abort = context.abort.clone().drop_guard();
    let background = join3(
        join_all(context.registrations.iter().map(|registration| controller.follow(registration))),
        inputs::follow(context, config_kinds),
        gc::repeat(context, controller.listed.subscribe()),
    );
    context.shutdown.begun.run_until_cancelled(background).await;
    context.tasks.close();
    context.tasks.wait().await;
}

impl Controller {
    async fn follow(&self, registration: &Arc<Registration>) {
        let kind = &registration.kind;
        let mut watch = Watch::custom(&self.context.client, kind, self.context.settings.watch_namespace.as_deref())
            .relisting(self.context.settings.resync, LONGEST_PAUSE);
        let mut mirror = Mirror::new(&self.context.versions);
        let (mut listed, mut gauges) = (HashSet::new(), Gauges::new(&self.context.metrics, kind));
        let mut ticks = tokio::time::interval(self.context.settings.gauge_interval);
        loop {
            tokio::select! {
                _ = ticks.tick() => gauges.publish(),
                event = watch.next() => match event {
                    None => {
                        mirror.lose();
                        self.context.index().forget_targets_of(kind);
                        self.context.index().newcomers.unlisted.remove(&kind.to_string());
                    }
                    Some(Event::Init) => {
                        listed.clear();
                        mirror.begin_list();
                    }
                    Some(Event::InitApply(raw)) => {
                        self.context.index().newcomers.unlisted.insert(kind.to_string());
                        listed.extend(raw.metadata.uid.clone());
                        self.notice(registration, raw, &mut gauges, &mut mirror);
                    }
                    Some(Event::InitDone) => {
                        let listed = std::mem::take(&mut listed);
                        self.context.index().remove_unlisted(kind, &listed);
                        self.context.index().newcomers.unlisted.remove(&kind.to_string());
                        gauges.remove_unlisted(&listed);
                        gauges.publish();
                        mirror.end_list();
                        self.listed.send_if_modified(|kinds| kinds.insert(kind.to_string()));
                    }
                    Some(Event::Apply(raw)) => self.notice(registration, raw, &mut gauges, &mut mirror),
                    Some(Event::Delete(raw)) => {
                        let last = Object::new(kind, raw);
                        gauges.remove(last.uid());
                        mirror.remove(last.uid());
                        if stand_in::is_needed(&last) && self.shard.has(last.name()) {
                            self.context.index().note_overtaken(last);
                        } else {
                            self.context.index().remove(last.uid());
                        }
                    }
                },
            }
        }
    }

    /// Objects of other shards are indexed too, since references lead across shards.
    fn notice(
        &self,
        registration: &Arc<Registration>,
        raw: DynamicObject,
        gauges: &mut Gauges,
        mirror: &mut Mirror<'_>,
    ) {
        let mut index = self.context.index();
        index.wake_referrers(&registration.kind, &raw);
        let object = Object::new(&registration.kind, raw);
        index.newcomers.update(&object, registration.likeness);
        let signals = index.update(&object);
        drop(index);
        if !self.shard.has(object.name()) {
            return;
        }
        gauges.update(&object);
        let version = idle::own_version(&object, &self.context.settings);
        mirror.show(object.uid(), &version);
        if let Some(signals) = signals {
            let schedule = self.schedule_as_left(&object, &version);
            let span = tracing::info_span!("reconcile", object = %object.key);
            let (context, registration, uid) = (self.context.clone(), registration.clone(), object.uid().to_owned());
            let worker = Worker { context, registration, signals, key: object.key, uid };
            self.context.spawn(worker.run(schedule, gauges.unchecked()).instrument(span));
        }
    }

    /// An object that an earlier process left idle stays so, unless the object itself has changed since.
    fn schedule_as_left(&self, object: &Object, version: &str) -> Schedule {
        let (observed, mut schedule) = (&object.status.observed_inputs, Schedule::default());
        if observed.get(object.uid()).is_some_and(|observed| observed == version) {
            schedule.expect(trigger(object, &[]));
            schedule.idle(Idle::new(
                &self.context.versions,
                observed,
                poll_interval(object, self.context.settings.poll),
                None,
            ));
        }
        schedule
    }
}
