//! How long this process may work before its Lease has to be renewed. Past that, all work is suspended.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

#[derive(Clone, Debug)]
pub(crate) struct Term(watch::Sender<State>);

#[derive(Debug)]
struct State {
    end: Instant,
    /// How long work has been suspended in all.
    lost: Duration,
}

impl Term {
    pub fn until(end: Instant) -> Self {
        Self(watch::Sender::new(State { end, lost: Duration::ZERO }))
    }

    /// Resumes the work, if it was suspended.
    pub fn extend(&self, end: Instant) {
        self.0.send_modify(|state| *state = State { end, lost: state.lost + state.end.elapsed() });
    }

    pub fn left(&self) -> Duration {
        self.0.borrow().end.saturating_duration_since(Instant::now())
    }

    /// The time, by a clock that stands still while work is suspended.
    pub fn now(&self) -> Instant {
        let state = self.0.borrow();
        Instant::now().min(state.end) - state.lost
    }

    /// Waits until that clock shows a time.
    pub async fn sleep_until(&self, time: Instant) {
        while self.now() < time {
            tokio::time::sleep(time - self.now()).await;
            self.runs().await;
        }
    }

    /// Polls `work` only within the term. It looks at the clock each time, so it also holds for a process that froze.
    pub async fn within<T>(self, mut work: impl Future<Output = T> + Unpin) -> T {
        loop {
            self.runs().await;
            let step = poll_fn(|context| match self.left() {
                Duration::ZERO => Poll::Ready(None),
                _ => std::pin::Pin::new(&mut work).poll(context).map(Some),
            });
            if let Some(output) = step.await {
                return output;
            }
        }
    }

    async fn runs(&self) {
        drop(self.0.subscribe().wait_for(|state| Instant::now() < state.end).await);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn past_its_end_nothing_is_polled_and_no_time_passes_until_it_is_extended() {
        let end = Instant::now() - MINUTE;
        let term = Term::until(end);
        let mut work = Box::pin(term.clone().within(std::future::ready(7)));
        assert_eq!((work.as_mut().now_or_never(), term.now()), (None, end));

        term.extend(Instant::now() + MINUTE);
        assert_eq!(work.await, 7);
        assert!(term.now() + MINUTE <= Instant::now());
    }
}
