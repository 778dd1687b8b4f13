//! Passes the events of a watch on, late, in part, or not at all.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures::channel::mpsc;
use futures::{AsyncBufReadExt, StreamExt, TryStreamExt};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::faults::{Fault, Tampering};
use super::proxy::{Line, status};
use super::scene::Scene;

/// Both are longer than the poll of a trial with such a fault, so that the provider acts on what its watch lacks.
const DELAY: Duration = Duration::from_secs(2);
const DEAFNESS: Duration = Duration::from_secs(3);

/// Events, each with the time at which it is due.
type Queue = mpsc::UnboundedSender<(Instant, String)>;

pub fn relay(events: Body, scene: Arc<Scene>, line: watch::Receiver<Line>) -> Body {
    let (queue, queued) = mpsc::unbounded();
    let reader = AbortOnDropHandle::new(tokio::spawn(tamper(events, scene, queue)));
    Body::from_stream(queued.then(move |(due, event)| {
        let (_lives_with_the_body, mut line) = (&reader, line.clone());
        async move {
            sleep_until(due).await;
            line.wait_for(|line| *line == Line::Open).await.map(|_| event + "\n")
        }
    }))
}

async fn tamper(events: Body, scene: Arc<Scene>, queue: Queue) {
    let mut events = events.into_data_stream().map_err(std::io::Error::other).into_async_read().lines();
    let pass_on = |delay, event| drop(queue.unbounded_send((Instant::now() + delay, event)));
    let mut expires_at = None;
    loop {
        let next = match expires_at {
            Some(deadline) => timeout_at(deadline, events.next()).await,
            None => Ok(events.next().await),
        };
        let event = match next {
            Ok(Some(Ok(event))) => event,
            Ok(_) if expires_at.is_none() => return,
            _ => break,
        };
        match scene.fault {
            Fault::Watches(Tampering::Delayed) => {
                scene.note_fired("an event");
                pass_on(DELAY, event);
            }
            Fault::Watches(Tampering::Dropped) if event.starts_with(r#"{"type":"MODIFIED""#) => {
                scene.note_fired("an event");
                expires_at.get_or_insert(Instant::now() + DEAFNESS);
            }
            Fault::Watches(Tampering::Expired) => {
                scene.note_fired("a watch");
                break;
            }
            _ => pass_on(Duration::ZERO, event),
        }
    }
    pass_on(Duration::ZERO, json!({"type": "ERROR", "object": status(410)}).to_string());
}
