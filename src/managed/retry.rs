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

/// A connection on which nothing comes for this long is dropped, in use or not. A firewall may have forgotten it.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// The API server ends each watch this soon, so that a quiet one can be told from a dead one. It resumes with no list.
const WATCH_SECONDS: u32 = 20;

pub(crate) fn noticing_silence(mut config: kube::Config) -> kube::Config {
    (config.read_timeout, config.reset_reader_on_write) = (Some(SILENCE_LIMIT), true);
    config
}

/// A client that repeats a request after 429, 503 or 504, but so briefly that the caller still gets that answer.
pub(crate) fn client(mut config: kube::Config) -> Result<kube::Client, Error> {
    let policy = RetryPolicy::new(Duration::from_millis(25), Duration::from_secs(1), 5, true)?;
    config.default_retry = false;
    let builder = ClientBuilder::try_from(noticing_silence(config))?;
    Ok(builder.with_layer(&BufferLayer::new(1024)).with_layer(&RetryLayer::new(policy)).build())
}

/// Lists and watches, without end.
pub(super) fn watch<K>(objects: Api<K>, config: watcher::Config) -> impl Stream<Item = watcher::Result<Event<K>>> + Send
where
    K: Resource + Clone + DeserializeOwned + std::fmt::Debug + Send + 'static,
{
    let events = watcher::watcher(objects, config.page_size(api::PAGE_SIZE).timeout(WATCH_SECONDS));
    backing_off(events, watcher::DefaultBackoff::default())
}

/// Pauses after each error. Only a whole list, or a change, ends the back-off: `Init` comes before a failing list too.
fn backing_off<K>(
    events: impl Stream<Item = watcher::Result<Event<K>>>,
    backoff: impl Backoff,
) -> impl Stream<Item = watcher::Result<Event<K>>> {
    stream::unfold((Box::pin(events), backoff, false), |(mut events, mut backoff, has_failed)| async move {
        if has_failed {
            tokio::time::sleep(backoff.next()?).await;
        }
        let event = events.next().await?;
        if matches!(event, Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_))) {
            backoff.reset();
        }
        let has_failed = event.is_err();
        Some((event, (events, backoff, has_failed)))
    })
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
    async fn a_list_that_fails_backs_off_until_one_is_whole() {
        let pauses = AtomicU32::new(0);
        let list = |end| [Ok(Event::Init), Ok(Event::InitApply(())), end];
        let failure = || Err(watcher::Error::NoResourceVersion);
        let events = stream::iter([failure(), failure(), Ok(Event::InitDone)].into_iter().flat_map(list));
        let seen: Vec<_> = backing_off(events, Pauses(&pauses)).map(|_| pauses.load(Relaxed)).collect().await;
        assert_eq!(seen, [0, 0, 0, 1, 1, 1, 2, 2, 0]);
    }
}
