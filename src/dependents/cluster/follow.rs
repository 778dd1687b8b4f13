//! Notices between polls that an object has become ready, has failed or has gone. It only decides when to reconcile.

use std::time::Duration;

use finale_apis::dependents::Row;
use futures::StreamExt;
use futures::future::select_all;
use kube::api::{WatchEvent, WatchParams};
use serde_json::{Value, json};

use super::account::AccountClient;
use crate::dependents::model::{Health, row};
use crate::k8s::{Tolerant, api};
use crate::text;

/// Each takes a connection. The rest are left to the poll, or have their turn when one of these has changed.
const MOST_FOLLOWED: usize = 8;
/// Less than the silence after which a connection is dropped.
const WATCH_SECONDS: u32 = 20;
/// The pause between reads. It doubles for an object that cannot be watched, since a Job may never finish.
const PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Completes once any of the objects is gone, or no longer has the health that it was seen with.
pub(crate) async fn any_change(account: AccountClient, seen: Vec<(Row, Health)>) {
    let followed = seen.iter().take(MOST_FOLLOWED).map(|(row, health)| Box::pin(change(&account, row, health)));
    if seen.is_empty() {
        return std::future::pending().await;
    }
    select_all(followed).await;
}

async fn change(account: &AccountClient, row: &Row, seen: &Health) {
    let has_changed = |live: &Value| !Health::of(&row.object, live, text::now()).is_like(seen);
    let params = WatchParams::default().fields(&format!("metadata.name={}", row.object.name)).timeout(WATCH_SECONDS);
    let kind = account.kind_of(row).await.ok().flatten().filter(|_| !row::is_secret(&row.object));
    let mut watchable = kind.map(|kind| kind.api_as::<Tolerant>(&account.client, row.object.namespace.as_deref()));
    let mut pause = PAUSE;
    loop {
        // Before the read, so that a deletion cannot fall between them.
        let mut events = futures::stream::empty().boxed();
        if let Some(objects) = &watchable {
            match api::request("watch", objects.watch(&params, "")).await {
                Ok(stream) => (events, pause) = (stream.boxed(), PAUSE),
                Err(error) => drop(watchable.take_if(|_| !error.is_transient())),
            }
        }
        if account.get_unless_secret(row).await.is_ok_and(|live| live.as_ref().is_none_or(has_changed)) {
            return;
        }
        while let Some(Ok(event)) = events.next().await {
            match event {
                WatchEvent::Added(live) | WatchEvent::Modified(live) if has_changed(&json!(live)) => return,
                WatchEvent::Deleted(_) => return,
                _ => {}
            }
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
