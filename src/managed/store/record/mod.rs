//! The record: what an object's teardown needs when all else is gone. It is one Secret, the head, and chunks if it is large.
//!
//! It has no owner reference, because foreground deletion would take it before the teardown.

mod bequest;
mod board;
mod chunks;
mod format;
mod listing;
mod load;
pub(crate) mod restore;
mod save;
mod secret;
mod secret_name;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use finale_apis::names;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, DeleteParams, ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::Semaphore;
use tokio::time::Instant;

pub(crate) use self::bequest::BEQUEST_LIMIT;
pub(crate) use self::board::{Board, Neighbour, Neighbours, Removals};
use self::chunks::Chunks;
use self::format::VERSION;
use self::listing::Listing;
use self::load::load;
use self::save::Stored;
pub(crate) use self::secret::LABEL;
use self::secret::name;
pub(crate) use self::secret_name::SecretName;
use crate::k8s::{ApiError, Key, api};
use crate::managed::resource::outputs::Unmasked;
use crate::managed::resource::{Object, Posting, RecordedValue};

/// How many records with chunks are read at once. Each referrer reads its target's, and there may be hundreds.
const LARGE_READS: usize = 2;
/// Work on more bytes than this would hold up other objects.
const INLINE_LIMIT: usize = 64 * 1024;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RecordError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(
        "the record, Secret {name}, cannot be read: {cause}. Restore it, or delete it to go on with an unknown history"
    )]
    Unreadable { name: String, cause: String },
    #[error("the record, Secret {name}, has version {version}, which a newer Finale wrote; upgrade the provider")]
    TooNew { name: String, version: u32 },
    #[error(
        "the object was restored, and any of several records could be its own. Keep one of these, and delete the rest: \
         kubectl get secret -n {namespace} {}", names.join(" ")
    )]
    Several { namespace: String, names: Vec<String> },
    #[error("the record would take {} KiB, and the limit is {} KiB; make the inputs smaller", size / 1024, limit / 1024)]
    TooLarge { size: usize, limit: usize },
    #[error("cannot encode the record: {0}")]
    Encoding(#[from] std::io::Error),
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Content {
    version: u32,
    /// The object showed signs of earlier runs when its record was begun.
    pub history_is_unknown: bool,
    #[serde(default)]
    pub references: Vec<RecordedValue>,
    /// `references` were written for this very UID, so they are all that was applied, even with an unknown history.
    #[serde(default)]
    pub has_all_references: bool,
    /// No apply has run, and nothing was found in place, so there is no work that a value could aim at.
    #[serde(default)]
    pub was_never_applied: bool,
    /// The object's annotation `started`, which a restore keeps and a new namesake does not have.
    #[serde(default)]
    pub started: Option<String>,
    /// When the record was begun for its UID. Of several with one `started`, the last knows most.
    #[serde(default)]
    begun_at: Option<DateTime<Utc>>,
    /// The UID whose record this one was copied from, until that is known to be removed.
    #[serde(default)]
    copied_from: Option<String>,
    /// The ledger was last saved under an earlier UID.
    #[serde(default)]
    pub ledger_is_restored: bool,
    /// For referrers, if the status shows the outputs masked.
    #[serde(default)]
    pub unmasked: Option<Unmasked>,
    /// Where connection details may have been written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub connection_secrets: Vec<SecretName>,
    /// What other objects see of it. The head has a copy in an annotation.
    #[serde(default, skip_serializing_if = "Posting::is_empty")]
    pub posting: Posting,
    /// The client's own part.
    pub ledger: Option<Box<RawValue>>,
}

/// The values, and whether they are all.
pub(crate) type References = (Vec<RecordedValue>, bool);

pub(crate) struct Record {
    /// The head's, with a resourceVersion once that exists.
    pub metadata: ObjectMeta,
    pub content: Content,
    stored: Stored,
    /// What it said of references when it was opened, if it said anything.
    pub earlier_references: Option<References>,
    /// What [`Content::was_never_applied`] was then.
    pub opened_unapplied: bool,
}

/// The records of all objects.
pub(crate) struct Records {
    pub board: Arc<Board>,
    api: Api<Secret>,
    chunks: Arc<Chunks>,
    listing: Listing,
    large_reads: Semaphore,
}

impl Content {
    /// Whether a reference that is not in `references` is known never to have been applied.
    pub fn knows_all_references(&self) -> bool {
        self.has_all_references || !self.history_is_unknown
    }
}

impl Records {
    pub fn new(client: kube::Client, namespace: &str) -> Self {
        let api = Api::namespaced(client, namespace);
        let (chunks, board) = (Arc::new(Chunks::new(api.clone())), Arc::new(Board::new(api.clone())));
        Self { board, api, chunks, listing: Listing::default(), large_reads: Semaphore::new(LARGE_READS) }
    }

    /// Reads an object's record live, for its own reconcile. A restored object takes over the record of its old UID.
    ///
    /// The copy is saved before the old record goes, and names it, so a crash in between loses and leaves nothing.
    pub async fn open(&self, object: &Object, changed_at: impl Fn() -> Instant) -> Result<Record, RecordError> {
        let mut record = self.read(object, changed_at).await?;
        if let Some(old) = record.content.copied_from.clone() {
            record.save().await?;
            if record.stored.has_chunks() {
                // A crash may have left the old chunks without their head.
                self.chunks.note(&old);
            }
            // It looks first, since a needless delete is still a write.
            if !self.what_is_left(&old).await?.is_empty() {
                self.remove(&old).await?;
            }
            record.content.copied_from = None;
            record.save().await?;
        }
        let content = &record.content;
        record.opened_unapplied = content.was_never_applied;
        record.earlier_references = (!content.references.is_empty()
            || record.exists() && content.knows_all_references())
        .then(|| (content.references.clone(), content.has_all_references));
        Ok(record)
    }

    /// Reads an object's record live, or begins one that is not saved yet. It writes nothing.
    ///
    /// `changed_at` tells when the object last changed: no older list can show that it has no record to take over.
    pub async fn read(&self, object: &Object, changed_at: impl Fn() -> Instant) -> Result<Record, RecordError> {
        let mut own = load(self, object.uid()).await?;
        let mut content = Content { version: VERSION, ..Content::default() };
        if own.is_none() && object.has_started() {
            match restore::find(self, object, changed_at).await? {
                Some((uid, old)) => content = Content { copied_from: Some(uid), ledger_is_restored: true, ..old },
                // A reader may have come between the copy and the removal.
                None => own = load(self, object.uid()).await?,
            }
            // A backup may be older than the last apply, and a client's ledger may have been in the status.
            (content.history_is_unknown, content.has_all_references) = (true, false);
        }
        let (mut stored, mut metadata) = Stored::nothing(self.api.clone(), self.chunks.clone(), object);
        if let Some(own) = own {
            (metadata, content) = stored.take_in(own);
        } else {
            (content.begun_at, content.was_never_applied) = (Some(Utc::now()), !object.has_started());
            content.started = object.annotation(names::STARTED).map(Into::into).or(content.started);
        }
        Ok(Record { metadata, content, stored, earlier_references: None, opened_unapplied: false })
    }

    /// The UID and the key of the object of each head and each chunk.
    pub async fn owners(&self) -> Result<Vec<(String, Key)>, ApiError> {
        let began = Instant::now();
        let owners = listing::list(&self.api).await?;
        self.chunks.note_only(owners.iter().filter(|owner| owner.is_of_chunk).map(|owner| &owner.uid), began);
        Ok(owners.into_iter().map(|owner| (owner.uid, owner.key)).collect())
    }

    /// The metadata of the head of a UID or, if there is none, of its chunks.
    pub async fn what_is_left(&self, uid: &str) -> Result<Vec<ObjectMeta>, ApiError> {
        match self.look_up(uid).await? {
            Some(head) => Ok(vec![head]),
            None => self.chunks.list(uid).await,
        }
    }

    /// The metadata of the head of a UID, if there is one.
    pub async fn look_up(&self, uid: &str) -> Result<Option<ObjectMeta>, ApiError> {
        let name = name(uid);
        let found = api::optional(format!("read the record, Secret {name}"), self.api.get_metadata(&name)).await?;
        Ok(found.map(|secret| secret.metadata))
    }

    /// The head goes first, so that a crash leaves no record that cannot be read.
    pub async fn remove(&self, uid: &str) -> Result<(), ApiError> {
        let (name, params) = (name(uid), DeleteParams::default());
        api::optional(format!("remove the record, Secret {name}"), self.api.delete(&name, &params)).await?;
        self.chunks.remove_all(uid).await
    }

    async fn get(&self, name: &str) -> Result<Option<Secret>, ApiError> {
        api::optional(format!("read the record, Secret {name}"), self.api.get(name)).await
    }
}

impl Record {
    /// Has a teardown aim with the values of the last apply again, since this one has touched nothing.
    pub async fn take_back_references(&mut self) -> Result<(), RecordError> {
        self.content.was_never_applied = self.opened_unapplied;
        match self.earlier_references.clone() {
            Some(earlier) => (self.content.references, self.content.has_all_references) = earlier,
            None if !self.exists() => return Ok(()),
            None => {}
        }
        self.save().await
    }

    /// The earlier UID whose record is still this object's, if there is one.
    pub fn inherited_from(self) -> Option<String> {
        self.content.copied_from
    }

    pub fn exists(&self) -> bool {
        self.metadata.resource_version.is_some()
    }
}

/// Does work on `size` bytes, on a thread of its own if they are many.
async fn compute<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> Result<T, RecordError> + Send + 'static,
) -> Result<T, RecordError> {
    if size <= INLINE_LIMIT { work() } else { tokio::task::spawn_blocking(work).await.map_err(std::io::Error::from)? }
}
