//! What a client may read and save while it is called.

use std::sync::Arc;

use finale_apis::{Condition, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Deadline;
use crate::error::Error;
use crate::k8s::{Events, Key};
use crate::managed::permits::Slot;
use crate::managed::resource::ReferenceValue;
use crate::managed::store::record::{Board, References};
use crate::managed::store::{ObjectWriter, Record, RecordError};

/// What a client remembers: its ledger in the object's record, and its fields of `status.atProvider`.
///
/// Save what you are about to make before you make it, so that a crash in between leaks nothing.
pub struct Journal {
    pub(in crate::managed) writer: ObjectWriter,
    pub(in crate::managed) record: Record,
    pub(in crate::managed) board: Arc<Board>,
    pub(in crate::managed) events: Events,
    pub(in crate::managed) references: Vec<ReferenceValue>,
    pub(in crate::managed) deadline: Deadline,
    pub(in crate::managed) slot: Arc<Slot>,
    pub(in crate::managed) terminating: CancellationToken,
    pub(in crate::managed) providers_namespace: String,
    /// The other objects of its kind that are not in sync, if they are known and few. Only those can be waiting for anything.
    pub(crate) unsettled: Option<Vec<Key>>,
}

impl Journal {
    /// The ledger that was saved last, if any. After a save that was dropped, it may be that one's.
    ///
    /// # Errors
    /// If it does not decode as `T`.
    pub fn ledger<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let ledger = self.record.content.ledger.as_ref().map(|json| serde_json::from_str(json.get()));
        // serde's own message may quote a stored secret.
        ledger.transpose().map_err(|error| {
            format!("the ledger in the record does not decode at byte {}; upgrade the provider", error.column()).into()
        })
    }

    /// Saves a ledger in the record, which holds 32 MiB compressed and 256 MiB as JSON. It writes only if there is a
    /// change and, of a large ledger, only the chunks around each change. So keep its items in a stable order.
    ///
    /// It is cancel-safe. A call that is dropped, or cut short by a crash, leaves the old ledger or the new one, whole.
    /// The next call then saves its own, whichever that was.
    ///
    /// # Errors
    /// If the ledger is too large or the API server refuses it. The ledger before it then stands.
    pub async fn save_ledger<T: Serialize + Sync>(&mut self, ledger: &T) -> Result<(), Error> {
        Ok(self.record.save_ledger(serde_json::value::to_raw_value(ledger)?).await?)
    }

    /// Whether the ledger was last saved before a restore, so that the UIDs in it are of objects that may be gone.
    pub(crate) fn ledger_is_restored(&self) -> bool {
        self.record.content.ledger_is_restored
    }

    /// Whether an error of [`Self::save_ledger`] says that the ledger is too large.
    pub(crate) fn is_full(error: &Error) -> bool {
        matches!(error.downcast_ref(), Some(RecordError::TooLarge { .. }))
    }

    /// Whether the resource may hold more than the ledger tells: the object had run before its record was begun, or
    /// was restored from a backup.
    pub fn history_is_unknown(&self) -> bool {
        self.record.content.history_is_unknown
    }

    /// A field of `status.atProvider`.
    pub(crate) fn status(&self, field: &str) -> Option<&Value> {
        self.writer.object.status.at_provider.as_ref()?.get(field)
    }

    /// The number of the last attempt at the deletion that has begun.
    pub(crate) fn delete_attempt(&self) -> u32 {
        self.writer.object.status.deletion.as_ref().map_or(0, |deletion| deletion.attempts)
    }

    /// Sets a field of `status.atProvider`, or removes it with null. It is saved when the call returns.
    pub fn set_status(&mut self, field: &str, value: Value) {
        let fields = &mut self.writer.object.status.at_provider;
        if !value.is_null() {
            fields.get_or_insert_default().insert(field.into(), value);
        } else if let Some(fields) = fields {
            fields.remove(field);
        }
    }

    /// Sets the condition `Drifted`, or removes it.
    pub(crate) fn set_drift(&mut self, drift: Option<Condition>) {
        match drift {
            Some(drift) => drop(self.writer.set(drift)),
            None => self.writer.unset(names::DRIFTED),
        }
    }

    /// After an apply. What a check could not tell before, it cannot tell now.
    pub(crate) fn forget_drift(&mut self) {
        if self.writer.object.status.condition(names::DRIFTED).is_some_and(Condition::holds) {
            self.set_drift(None);
        }
    }

    /// The namespace of the object or, if it has none, of the provider.
    pub(crate) fn home(&self) -> &str {
        self.writer.object.namespace().unwrap_or(&self.providers_namespace)
    }

    /// Saves the status now, to show progress while a call goes on.
    ///
    /// # Errors
    /// If the object is gone, or the API server does not take the write.
    pub async fn save_status(&mut self) -> Result<(), Error> {
        Ok(self.writer.write_over_conflicts().await?)
    }

    /// Has the garbage collector delete the object with `new`, and no longer with the owner whose UID is `old`.
    ///
    /// # Errors
    /// If the object has changed since it was read, or the API server refuses the write.
    pub(crate) async fn replace_owner(&mut self, old: Option<&str>, new: Option<OwnerReference>) -> Result<(), Error> {
        let mut owners = self.writer.object.metadata.owner_references.clone().unwrap_or_default();
        owners.retain(|owner| Some(owner.uid.as_str()) != old);
        let new = new.filter(|new| owners.iter().all(|owner| owner.uid != new.uid));
        owners.extend(new);
        Ok(self.writer.patch_metadata(json!({ "ownerReferences": owners })).await?)
    }

    /// The values of `spec.references`. During a deletion they are those that were applied.
    pub fn references(&self) -> &[ReferenceValue] {
        &self.references
    }

    /// Has a teardown aim with the values of the last apply again, since this one has touched nothing.
    pub(crate) async fn take_back_references(&mut self) -> Result<(), Error> {
        Ok(self.record.take_back_references().await?)
    }

    /// The same for the time of a wait, which a crash may end. Returns what [`Self::use_references`] takes after it.
    pub(crate) async fn hold_back_references(&mut self) -> Result<References, Error> {
        let new = (self.record.content.references.clone(), self.record.content.has_all_references);
        if self.has_new_references() || self.record.opened_unapplied {
            self.record.take_back_references().await?;
        }
        Ok(new)
    }

    /// The next save has them.
    pub(crate) fn use_references(&mut self, new: References) {
        let content = &mut self.record.content;
        ((content.references, content.has_all_references), content.was_never_applied) = (new, false);
    }

    /// What taking them back would lead to. An apply that outlives its reconcile has to carry that along.
    pub(crate) fn earlier_references(&mut self) -> &mut Option<References> {
        &mut self.record.earlier_references
    }

    pub(crate) fn has_new_references(&self) -> bool {
        self.record.earlier_references.as_ref().is_some_and(|(earlier, _)| *earlier != self.record.content.references)
    }

    /// Whether the user is known to have asked for something else since this call began.
    pub(crate) fn is_superseded(&self) -> bool {
        self.writer.is_superseded() || self.deadline.is_called_off()
    }

    /// Frees the slot of this reconcile, whose work is done in a Job from here on.
    ///
    /// If there are too many Jobs, it abandons the reconcile until there is room.
    pub(crate) async fn leave_slot(&self) {
        if !self.slot.trade(self.writer.object.is_terminating()) {
            self.abandon().await
        }
    }

    /// Waits for room to take in what a Job has done.
    pub(crate) async fn come_back(&self) {
        self.deadline.not_counting(self.slot.come_back(self.writer.object.is_terminating())).await;
    }

    /// Waits for a slot, if it was left, before work that may be slow.
    pub(crate) async fn retake_slot(&self) {
        tokio::select! {
            biased;
            () = self.deadline.not_counting(self.slot.retake(self.writer.object.is_terminating())) => {}
            () = self.becomes_pointless() => self.abandon().await,
        }
    }

    /// Ends the reconcile as a crash would. The next one, of this provider or another, starts from what is saved.
    pub(crate) async fn abandon<T>(&self) -> T {
        self.slot.abandoned.cancel();
        std::future::pending().await
    }

    /// Waits until the provider shuts down or, in a sync, the object is deleted.
    pub(crate) async fn becomes_pointless(&self) {
        tokio::select! {
            () = self.deadline.shutdown_begins() => {}
            () = self.terminating.cancelled(), if !self.writer.object.is_terminating() => {}
        }
    }

    /// Whether the API server is sure to have no ledger, or one that passes a test.
    pub(crate) fn is_ledger<T: DeserializeOwned>(&self, passes: impl FnOnce(T) -> bool) -> bool {
        self.ledger().is_ok_and(|ledger| ledger.is_none_or(|ledger| self.record.is_saved() && passes(ledger)))
    }

    /// When the current call has to stop.
    pub fn deadline(&self) -> Deadline {
        self.deadline.clone()
    }

    /// Writes a Normal Event on the object, and a log line.
    pub(crate) async fn inform(&self, reason: finale_apis::EventReason, message: &str) {
        self.events.inform(reason, message).await;
    }

    /// Writes a Warning Event on the object, and a log line.
    pub async fn warn(&self, reason: impl std::fmt::Display, message: &str) {
        self.events.warn(reason, message).await;
    }
}
