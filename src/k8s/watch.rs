//! The one kind of watch. It outlasts errors, and waits for a kind that is not installed yet.

use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Api, DynamicObject};
use kube::runtime::wait::{await_condition, conditions::is_crd_established};
use kube::runtime::watcher::{self, Error, Event};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::{Kind, Tolerant, api, backoff, jittered};
use crate::error::root_cause;

/// The API server ends each watch this soon, so that a quiet one can be told from a dead one. It resumes with no list.
const WATCH_SECONDS: u32 = 20;
/// A CRD is Established a moment before every API server serves it.
const SERVING_LAG: Duration = Duration::from_millis(500);
/// How often to look for a kind without the right to watch CRDs.
const RECHECK: Duration = Duration::from_secs(10);
/// The longest pause after an error. A watch that has lasted this long has not failed.
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// An error this long after the last one starts the back-off afresh, since a quiet watch has no event to end it.
const FORGIVEN_AFTER: Duration = Duration::from_secs(120);

pub(crate) struct Watch<K = DynamicObject> {
    objects: Api<Tolerant<K>>,
    selection: watcher::Config,
    /// What is watched, for the log. For a custom kind it is the name of the CRD.
    what: String,
    is_custom: bool,
    /// None while a list is due.
    events: Option<BoxStream<'static, watcher::Result<Event<Tolerant<K>>>>>,
    resync: Option<Duration>,
    resync_at: Option<Instant>,
    paused_until: Option<Instant>,
    pauses: Pauses,
    last_logged: Option<String>,
}

impl Watch {
    /// The objects of a custom kind, from whenever its CRD is installed.
    pub fn custom(client: &kube::Client, kind: &Kind, namespace: Option<&str>) -> Self {
        Self { is_custom: true, ..Self::new(kind.api_as(client, namespace), kind.to_string(), <_>::default()) }
    }
}

impl<K: kube::Resource + Clone + DeserializeOwned + std::fmt::Debug + Send + 'static> Watch<K> {
    pub fn new(objects: Api<Tolerant<K>>, what: String, selection: watcher::Config) -> Self {
        Self {
            objects,
            selection: selection.page_size(api::PAGE_SIZE).timeout(WATCH_SECONDS),
            what,
            is_custom: false,
            events: None,
            resync: None,
            resync_at: None,
            paused_until: None,
            pauses: Pauses { longest: LONGEST_PAUSE, ..Pauses::default() },
            last_logged: None,
        }
    }

    /// Makes it a watch whose silence can be relied on. It starts over with a list after an error, since one that
    /// merely resumes never says that it is back; and `resync` after each list, in case it has missed something.
    pub fn relisting(self, resync: Duration, longest_pause: Duration) -> Self {
        Self { resync: Some(resync), pauses: Pauses { longest: longest_pause, ..self.pauses }, ..self }
    }

    /// The events, without end. Errors are only logged.
    pub fn events(self) -> BoxStream<'static, Event<K>> {
        let all = stream::unfold(self, |mut watch| async { Some((watch.next().await, watch)) });
        all.filter_map(std::future::ready).boxed()
    }

    /// The next event, or none for an error. That is logged once, however often it repeats.
    pub async fn next(&mut self) -> Option<Event<K>> {
        let event = self.try_next().await;
        match event.as_ref().map_err(|error| root_cause(error)) {
            Ok(Event::Init) => {}
            Ok(_) => self.last_logged = None,
            Err(cause) if self.last_logged.as_ref() == Some(&cause) => {}
            Err(cause) => tracing::warn!("cannot watch {}: {}", self.what, self.last_logged.insert(cause)),
        }
        event.ok()
    }

    /// Nothing is lost if the future is dropped.
    pub async fn try_next(&mut self) -> watcher::Result<Event<K>> {
        let event = loop {
            if let Some(until) = self.paused_until.filter(|until| *until > Instant::now()) {
                tokio::time::sleep_until(until).await;
            }
            let start = || watcher::watcher(self.objects.clone(), self.selection.clone()).boxed();
            let next = self.events.get_or_insert_with(start).try_next();
            let next = match self.resync_at {
                Some(due) if due <= Instant::now() => Ok(None),
                Some(due) => tokio::time::timeout_at(due, next).await.unwrap_or(Ok(None)),
                None => next.await,
            };
            match next.transpose() {
                None => (self.events, self.resync_at) = (None, None),
                Some(Err(error @ Error::InitialListFailed(_))) if self.is_custom && code(&error) == Some(404) => {
                    self.await_crd();
                }
                Some(event) => break event,
            }
        };
        self.note(&event);
        Ok(match event? {
            Event::Init => Event::Init,
            Event::InitApply(Tolerant(object)) => Event::InitApply(object),
            Event::InitDone => Event::InitDone,
            Event::Apply(Tolerant(object)) => Event::Apply(object),
            Event::Delete(Tolerant(object)) => Event::Delete(object),
        })
    }

    fn note(&mut self, event: &watcher::Result<Event<Tolerant<K>>>) {
        match (event, self.resync) {
            (Ok(Event::InitDone), Some(resync)) => self.resync_at = Some(Instant::now() + resync),
            (Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_)), _) => self.pauses.failures = 0,
            (Ok(Event::InitApply(_)), Some(_)) => self.pauses.listed_at = Some(Instant::now()),
            (Ok(_), _) => {}
            (Err(error), resync) => {
                // A watch of a kind that is no longer served may have missed the deletions of its objects.
                if resync.is_some() || code(error) == Some(404) {
                    (self.events, self.resync_at) = (None, None);
                }
                if self.paused_until.is_some_and(|then| then.elapsed() > FORGIVEN_AFTER) {
                    self.pauses.failures = 0;
                }
                // There may be one that resumes for each reference.
                let pause = self.pauses.next();
                self.paused_until = Some(Instant::now() + if resync.is_some() { pause } else { jittered(pause) });
            }
        }
    }

    /// Replaces the events with none, which end when the CRD is there.
    fn await_crd(&mut self) {
        let (name, hint) = (self.what.clone(), "Under Crossplane 2, activate it; elsewhere, apply `finale crds`");
        if self.last_logged.replace(hint.into()).as_deref() != Some(hint) {
            tracing::warn!("{name} is not installed, and will be served once it is. {hint}");
        }
        let crds = Api::<CustomResourceDefinition>::all(self.objects.clone().into_client());
        let wait = async move {
            let installed = await_condition(crds, &name, is_crd_established()).await;
            tokio::time::sleep(if installed.is_ok() { SERVING_LAG } else { RECHECK }).await;
            stream::empty()
        };
        self.events = Some(wait.flatten_stream().boxed());
    }
}

/// The status with which the API server refused a list or a watch.
pub(crate) fn code(error: &Error) -> Option<u16> {
    match error {
        Error::InitialListFailed(kube::Error::Api(status))
        | Error::WatchStartFailed(kube::Error::Api(status))
        | Error::WatchFailed(kube::Error::Api(status)) => Some(status.code),
        _ => None,
    }
}

#[derive(Default)]
struct Pauses {
    longest: Duration,
    failures: u32,
    /// When the current list last gave an object, and how many lists in a row were made in vain.
    listed_at: Option<Instant>,
    wasted_lists: u32,
}

impl Pauses {
    /// Asking a server that is away costs little. Listing every object again, from one that is struggling, does not.
    fn next(&mut self) -> Duration {
        let mut pause = backoff(self.failures, self.longest);
        self.failures = self.failures.saturating_add(1);
        match self.listed_at.take() {
            Some(then) if then.elapsed() < LONGEST_PAUSE => {
                pause = pause.max(backoff(self.wasted_lists, LONGEST_PAUSE));
                self.wasted_lists = self.wasted_lists.saturating_add(1);
            }
            Some(_) => self.wasted_lists = 0,
            None => {}
        }
        pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds that a watch pauses for, when each error follows these events.
    fn pauses(mut watch: Watch, events: &[Event<Tolerant>]) -> Vec<u64> {
        let pause = |_| {
            events.iter().for_each(|event| watch.note(&Ok(event.clone())));
            let failed_at = Instant::now();
            watch.note(&Err(Error::NoResourceVersion));
            (watch.paused_until.unwrap() - failed_at).as_secs()
        };
        (0..7).map(pause).collect()
    }

    #[tokio::test]
    async fn a_server_that_is_away_is_asked_often_but_lists_in_vain_back_off() {
        let kind = Kind::plain(kube::api::ApiResource::erase::<CustomResourceDefinition>(&()), false);
        let client = kube::Client::try_from(kube::Config::new("http://127.0.0.1:1".parse().unwrap())).unwrap();
        let resuming = || Watch::custom(&client, &kind, None);
        let relisting = || resuming().relisting(Duration::from_secs(3600), Duration::from_secs(2));
        let list = [Event::Init, Event::InitApply(Tolerant(DynamicObject::new("a", &kind.resource))), Event::InitDone];

        assert_eq!(pauses(relisting(), &[]), [1, 2, 2, 2, 2, 2, 2]);
        assert_eq!(pauses(relisting(), &list), [1, 2, 4, 8, 16, 30, 30]);
        assert!(pauses(resuming(), &list[..2])[6] >= 22);
        assert!(pauses(resuming(), &list).iter().all(|seconds| *seconds <= 1));
    }
}
