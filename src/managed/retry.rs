//! How requests and watches are tried again. kube's own ways outlast our deadlines, or never slow down.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use kube::client::ClientBuilder;
use kube::client::retry::RetryPolicy;
use kube::runtime::utils::Backoff;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tower::buffer::BufferLayer;
use tower::retry::RetryLayer;

use super::{Error, api};

/// Well over the minute after which the API server gives a list up.
const LIST_TIMEOUT: Duration = Duration::from_secs(90);

/// A client that repeats a request after 429, 503 or 504, but so briefly that the caller still gets that answer.
pub(crate) fn client(mut config: kube::Config) -> Result<kube::Client, Error> {
    let policy = RetryPolicy::new(Duration::from_millis(25), Duration::from_secs(1), 5, true)?;
    config.default_retry = false;
    let builder = ClientBuilder::try_from(config)?;
    Ok(builder.with_layer(&BufferLayer::new(1024)).with_layer(&RetryLayer::new(policy)).build())
}

/// Lists and watches, without end.
pub(super) fn watch<K>(objects: Api<K>, config: watcher::Config) -> impl Stream<Item = watcher::Result<Event<K>>> + Send
where
    K: Resource + Clone + DeserializeOwned + std::fmt::Debug + Send + 'static,
{
    let start = move || watcher::watcher(objects.clone(), config.clone().page_size(api::PAGE_SIZE));
    persist(start, LIST_TIMEOUT, watcher::DefaultBackoff::default())
}

/// The events of a watcher, which is started again if a page of its list takes longer than `list_timeout`.
///
/// It pauses after each error. Only a whole list, or a change, ends the back-off: `Init` comes before a failing list too.
fn persist<K, Events: Stream<Item = watcher::Result<Event<K>>>>(
    start: impl Fn() -> Events,
    list_timeout: Duration,
    backoff: impl Backoff,
) -> impl Stream<Item = watcher::Result<Event<K>>> {
    let state = (Box::pin(start()), start, backoff, Last::Other);
    stream::unfold(state, move |(mut events, start, mut backoff, last)| async move {
        let event = match last {
            Last::Listing => tokio::time::timeout(list_timeout, events.next()).await.unwrap_or_else(|_| {
                events.set(start());
                let cause = format!("no answer to its list within {list_timeout:?}");
                Some(Err(watcher::Error::InitialListFailed(kube::Error::Service(cause.into()))))
            }),
            Last::Error => {
                tokio::time::sleep(backoff.next()?).await;
                events.next().await
            }
            Last::Other => events.next().await,
        }?;
        let last = match &event {
            Ok(Event::Init | Event::InitApply(_)) => Last::Listing,
            Ok(_) => {
                backoff.reset();
                Last::Other
            }
            Err(_) => Last::Error,
        };
        Some((event, (events, start, backoff, last)))
    })
}

/// What a watch gave last.
enum Last {
    Listing,
    Error,
    Other,
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use super::*;

    /// Counts the pauses since it was reset.
    struct Pauses<'a>(&'a AtomicU32);

    impl Iterator for Pauses<'_> {
        type Item = Duration;

        fn next(&mut self) -> Option<Duration> {
            self.0.fetch_add(1, Relaxed);
            Some(Duration::ZERO)
        }
    }

    impl Backoff for Pauses<'_> {
        fn reset(&mut self) {
            self.0.store(0, Relaxed);
        }
    }

    #[tokio::test]
    async fn a_list_that_hangs_is_started_again_and_backs_off_until_one_is_whole() {
        let (starts, pauses) = (AtomicU32::new(0), AtomicU32::new(0));
        let start = || {
            let done = (starts.fetch_add(1, Relaxed) == 3).then_some(Event::InitDone);
            stream::iter([Event::Init, Event::InitApply(())].into_iter().chain(done).map(Ok)).chain(stream::pending())
        };
        let events = persist(start, Duration::from_millis(1), Pauses(&pauses));
        let noted = events.map(|event| (event.is_ok(), pauses.load(Relaxed)));
        let mut noted = std::pin::pin!(noted);

        let seen: Vec<_> = noted.by_ref().take(12).collect().await;
        assert_eq!(
            seen.iter().filter(|(is_ok, _)| !is_ok).collect::<Vec<_>>(),
            [&(false, 0), &(false, 1), &(false, 2)]
        );
        assert_eq!(seen[10..], [(true, 3), (true, 0)]);
        assert!(tokio::time::timeout(Duration::from_millis(20), noted.next()).await.is_err(), "a quiet watch was cut");
    }
}
