//! Watches that outlast errors, and wait for a kind that is not installed yet.

use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, Stream, StreamExt};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Api, DynamicObject};
use kube::runtime::wait::{await_condition, conditions::is_crd_established};
use kube::runtime::watcher;
use tokio::time::Instant;

use super::{Kind, Tolerant, api, pace, retry};

pub(crate) type Event = watcher::Event<DynamicObject>;

/// A CRD is Established a moment before every API server serves it.
const SERVING_LAG: Duration = Duration::from_millis(500);
/// How often to look for a kind without the right to watch CRDs.
const RECHECK: Duration = Duration::from_secs(10);
/// The longest pause between lists that work, but whose watch then fails. One that lasts this long has not failed.
const RELIST_LIMIT: Duration = Duration::from_secs(30);

/// The objects of a custom kind, from whenever its CRD is installed.
pub(crate) fn of_kind(
    client: &kube::Client,
    kind: &Kind,
    namespace: Option<&str>,
) -> impl Stream<Item = Event> + Send + use<> {
    let (client, kind, namespace, what) = (client.clone(), kind.clone(), namespace.map(String::from), kind.to_string());
    // A watch that cannot resume may have missed the deletions of its objects, so it starts over with a list.
    let watches = stream::iter([Duration::ZERO].into_iter().chain(std::iter::repeat(SERVING_LAG))).then(move |pause| {
        let events = of_kind_with_errors(&client, &kind, namespace.as_deref());
        tokio::time::sleep(pause).map(|()| events.take_while(|event| std::future::ready(!is_unserved_since(event))))
    });
    without_errors(watches.flatten(), what)
}

/// Whether the kind, which could be listed, is no longer served.
fn is_unserved_since(event: &watcher::Result<Event>) -> bool {
    use watcher::Error::{WatchFailed, WatchStartFailed};
    matches!(event, Err(WatchStartFailed(kube::Error::Api(status)) | WatchFailed(kube::Error::Api(status))) if status.code == 404)
}

pub(super) fn of_kind_with_errors(
    client: &kube::Client,
    kind: &Kind,
    namespace: Option<&str>,
) -> impl Stream<Item = watcher::Result<Event>> + Send + use<> {
    let (objects, name) = (kind.api_as(client, namespace), kind.to_string());
    let crds = Api::<CustomResourceDefinition>::all(client.clone());
    let is_unserved = |event: &watcher::Result<Event>| matches!(event, Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) if status.code == 404);
    let watches = stream::iter(0_u64..).then(move |earlier_watches| {
        let (objects, crds, name) = (objects.clone(), crds.clone(), name.clone());
        async move {
            if earlier_watches == 1 {
                tracing::warn!(
                    "{name} is not installed, and will be served once it is. Under Crossplane 2, activate it; \
                     elsewhere, apply `finale crds`"
                );
            }
            if earlier_watches > 0 {
                let installed = await_condition(crds, &name, is_crd_established()).await;
                tokio::time::sleep(if installed.is_ok() { SERVING_LAG } else { RECHECK }).await;
            }
            start(objects, watcher::Config::default()).take_while(move |event| std::future::ready(!is_unserved(event)))
        }
    });
    watches.flatten()
}

/// The objects that a configuration selects.
pub(crate) fn of_selection(
    api: Api<Tolerant>,
    what: String,
    config: watcher::Config,
) -> impl Stream<Item = Event> + Send {
    without_errors(start(api, config), what)
}

fn start(api: Api<Tolerant>, config: watcher::Config) -> impl Stream<Item = watcher::Result<Event>> + Send {
    retry::watch(api, config).map(|event| {
        Ok(match event? {
            watcher::Event::Init => Event::Init,
            watcher::Event::InitApply(Tolerant(raw)) => Event::InitApply(raw),
            watcher::Event::InitDone => Event::InitDone,
            watcher::Event::Apply(Tolerant(raw)) => Event::Apply(raw),
            watcher::Event::Delete(Tolerant(raw)) => Event::Delete(raw),
        })
    })
}

fn without_errors(
    events: impl Stream<Item = watcher::Result<Event>> + Send,
    what: String,
) -> impl Stream<Item = Event> + Send {
    let mut log = ErrorLog::new(what);
    events.filter_map(move |event| std::future::ready(log.filter(event)))
}

/// Logs each error of a watch once, however often it repeats.
pub(super) struct ErrorLog {
    what: String,
    last: Option<String>,
}

impl ErrorLog {
    pub fn new(what: String) -> Self {
        Self { what, last: None }
    }

    pub fn filter(&mut self, event: watcher::Result<Event>) -> Option<Event> {
        match &event {
            Ok(Event::Init) => {}
            Ok(_) => self.last = None,
            Err(error) => {
                let cause = api::root_cause(error);
                if self.last.replace(cause.clone()).as_ref() != Some(&cause) {
                    tracing::warn!("cannot watch {}: {cause}", self.what);
                }
            }
        }
        event.ok()
    }
}

/// A watch whose silence can be relied on. It starts over with a list after an error, since one that merely resumes
/// never says that it is back; and `resync` after each list, in case it has missed something.
pub(super) struct Renewed<K, Start> {
    start: Start,
    events: BoxStream<'static, watcher::Result<watcher::Event<K>>>,
    resync: Duration,
    longest_pause: Duration,
    failures: u32,
    /// When the current list last gave an object, and how many lists in a row were made in vain.
    listed_at: Option<Instant>,
    wasted_lists: u32,
    due: Option<Instant>,
}

impl<K: Send + 'static, Start> Renewed<K, Start>
where
    Start: Fn() -> BoxStream<'static, watcher::Result<watcher::Event<K>>>,
{
    pub fn new(start: Start, resync: Duration, longest_pause: Duration) -> Self {
        Self { events: start(), start, resync, longest_pause, failures: 0, listed_at: None, wasted_lists: 0, due: None }
    }

    /// Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> watcher::Result<watcher::Event<K>> {
        let event = loop {
            let due = self.due.unwrap_or_else(|| Instant::now() + self.resync);
            tokio::select! {
                Some(event) = self.events.next() => break event,
                () = tokio::time::sleep_until(due) => if self.due.take().is_some() {
                    self.events = (self.start)();
                },
            }
        };
        match &event {
            Ok(watcher::Event::InitDone) => self.due = Some(Instant::now() + self.resync),
            Ok(watcher::Event::Apply(_) | watcher::Event::Delete(_)) => self.failures = 0,
            Ok(watcher::Event::InitApply(_)) => self.listed_at = Some(Instant::now()),
            Ok(watcher::Event::Init) => {}
            Err(_) => {
                self.events = stream::pending().boxed();
                self.due = Some(Instant::now() + self.pause());
            }
        }
        event
    }

    /// Asking a server that is away costs little. Listing every object again, from one that is struggling, does not.
    fn pause(&mut self) -> Duration {
        let mut pause = pace::backoff(self.failures, self.longest_pause);
        self.failures = self.failures.saturating_add(1);
        match self.listed_at.take() {
            Some(then) if then.elapsed() < RELIST_LIMIT => {
                pause = pause.max(pace::backoff(self.wasted_lists, RELIST_LIMIT));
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

    fn pauses(has_listed: bool) -> Vec<u64> {
        let start = || stream::pending::<watcher::Result<Event>>().boxed();
        let mut watch = Renewed::new(start, Duration::MAX, Duration::from_secs(2));
        let pause = |_| {
            watch.listed_at = has_listed.then(Instant::now);
            watch.pause().as_secs()
        };
        (0..7).map(pause).collect()
    }

    #[test]
    fn a_server_that_is_away_is_asked_often_but_lists_in_vain_back_off() {
        assert_eq!(pauses(false), [1, 2, 2, 2, 2, 2, 2]);
        assert_eq!(pauses(true), [1, 2, 4, 8, 16, 30, 30]);
    }
}
