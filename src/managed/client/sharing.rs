//! How a client shares things outside the cluster with other objects, in any namespace or shard.
//!
//! Each object posts marks on its own record, and reads those of all others afterwards. Of two that do so at once, at
//! least one sees the other. So of two that are about to decide on one thing, only one has the turn.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::Journal;
use crate::error::Error;
use crate::k8s::jittered;
use crate::managed::resource::{Marks, Posting};
use crate::managed::store::record::{BEQUEST_LIMIT, Neighbour, Neighbours, Removals};

/// A turn is short, unless the other object is removing the very thing.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(500);

impl Journal {
    pub(crate) fn posting(&self) -> &Posting {
        &self.record.content.posting
    }

    /// Changes what others see with the next save. Tells whether there were too many claims to show them all.
    pub(crate) fn post(&mut self, change: impl FnOnce(&mut Posting)) -> bool {
        change(&mut self.record.content.posting);
        self.record.content.posting.cut()
    }

    /// As they are no earlier than the last save. It makes no request while the watch is well.
    pub(crate) async fn neighbours(&self) -> Result<Neighbours, Error> {
        let (object, version) = (&self.writer.object, self.record.metadata.resource_version.as_deref());
        Ok(self.board.around(object.uid(), &object.key, version).await?)
    }

    /// Posts what may be removed, and returns once no other object decides on any of it; or else returns that one.
    ///
    /// The turn lasts until [`Posting::end_turn`].
    pub(crate) async fn take_turn(&mut self, removing: Marks) -> Result<Result<Neighbours, Arc<Neighbour>>, Error> {
        let mut wanted = Posting { removing, removed: Marks::default(), removed_at: None, ..self.posting().clone() };
        wanted.cut();
        let began = Instant::now();
        loop {
            let neighbours = self.neighbours().await?;
            let rival = neighbours.all.iter().find(|other| other.posting.vies_with(&wanted)).cloned();
            if rival.is_none() && *self.posting() == wanted {
                return Ok(Ok(neighbours));
            }
            self.post(|posting| *posting = wanted.clone());
            if rival.is_some() {
                self.post(|posting| posting.removing = Marks::default());
            }
            self.record.save().await?;
            match rival {
                Some(rival) if began.elapsed() > PATIENCE => return Ok(Err(rival)),
                Some(_) => tokio::time::sleep(jittered(PAUSE)).await,
                None => {}
            }
        }
    }

    /// Returns once no other object's teardown may still need any of these; or else returns that object.
    pub(crate) async fn outwait_users(&self, of: &Marks) -> Result<Option<Arc<Neighbour>>, Error> {
        let began = Instant::now();
        loop {
            let user = self.neighbours().await?.all.into_iter().find(|other| other.posting.using.meets(of));
            if user.is_none() || began.elapsed() > PATIENCE {
                return Ok(user);
            }
            tokio::time::sleep(jittered(PAUSE)).await;
        }
    }

    pub(crate) fn listen_for_removals(&self, since: Option<chrono::DateTime<chrono::Utc>>) -> Arc<Removals> {
        self.board.listen(since)
    }

    /// Leaves items to another object. None may be larger than [`BEQUEST_LIMIT`].
    pub(crate) async fn bequeath<T: Serialize + Sync>(&self, heir: &Neighbour, items: &[T]) -> Result<(), Error> {
        let mut batches = Vec::<String>::new();
        for item in items {
            let json = serde_json::to_string(item)?;
            match batches.last_mut().filter(|batch| batch.len() + json.len() <= BEQUEST_LIMIT) {
                Some(batch) => batch.extend([",", &json]),
                None => batches.push(json),
            }
        }
        for batch in batches {
            self.board.bequeath(heir, &format!("[{batch}]")).await?;
        }
        Ok(())
    }

    /// The names of the bequests to this object that the watch has shown.
    pub(crate) fn known_bequests(&self) -> Vec<String> {
        self.board.bequests_to(self.writer.object.uid())
    }

    pub(crate) async fn read_bequest<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>, Error> {
        let Some(json) = self.board.read_bequest(name).await? else { return Ok(Vec::new()) };
        // serde's own message may quote a stored secret.
        Ok(serde_json::from_slice(&json).map_err(|_| format!("Secret {name} does not decode; upgrade the provider"))?)
    }

    /// For when its items are saved in the ledger.
    pub(crate) async fn remove_bequest(&self, name: &str) -> Result<(), Error> {
        Ok(self.board.remove_bequest(name).await?)
    }
}
