//! What syncing an object and deleting it have in common.

use std::sync::Arc;
use std::time::Duration;

use finale_apis::{BlockReason, Blocker, names};
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use tokio::sync::watch;

use super::Schedule;
use crate::error::Error;
use crate::k8s::{Events, api};
use crate::managed::client::{Deadline, ExternalClient, Intent, Journal, Observation};
use crate::managed::context::{Context, Registration, Signals};
use crate::managed::permits::Slot;
use crate::managed::resource::policy::NamespacePolicy;
use crate::managed::resource::{EffectivePolicy, Noticed, Object, Reads, ReferenceValue, policy};
use crate::managed::store::{ObjectWriter, Record};

const DISCONNECT_LIMIT: Duration = Duration::from_secs(10);

/// When the next reconcile runs, if no change wakes the object first.
#[derive(Debug, PartialEq)]
pub(crate) enum Requeue {
    After(Duration),
    /// Nothing but a change can help.
    OnChange,
    /// The object is [idle](Schedule::idle) until something that it has read changes.
    OnInputChange,
    /// All permits are taken. The object is read again when one is free, since it may have changed by then.
    OnPermit {
        is_deletion: bool,
        /// Whether the user has asked for something since the status was written, and is likely to be watching it.
        is_awaited: bool,
    },
    /// The same for the permits of Jobs.
    OnJob {
        is_deletion: bool,
    },
}

impl Requeue {
    pub const NOW: Self = Self::After(Duration::ZERO);
}

pub(crate) struct Reconcile<'a> {
    pub context: &'a Arc<Context>,
    pub registration: &'a Registration,
    pub schedule: &'a mut Schedule,
    pub slot: Arc<Slot>,
    pub is_deletion: bool,
    pub events: Events,
    pub signals: &'a Signals,
}

impl Reconcile<'_> {
    /// Takes a permit for the rest of this reconcile, if one is free.
    pub fn has_permit(&self) -> bool {
        self.slot.may_call(&self.context.permits, self.is_deletion)
    }

    /// What deleting the object would do. Its namespace is read live, if that has a say.
    pub async fn policy(&self, object: &Object) -> EffectivePolicy {
        self.noted_policy(object, &mut Reads::default()).await
    }

    pub async fn noted_policy(&self, object: &Object, reads: &mut Reads) -> EffectivePolicy {
        let default = self.context.settings.default_policy;
        match policy::of_object(object) {
            Some(policy) => policy,
            None => policy::inherited(self.namespace_policy(object, reads).await, default),
        }
    }

    async fn namespace_policy(&self, object: &Object, reads: &mut Reads) -> NamespacePolicy {
        let Some(name) = object.namespace().filter(|_| self.context.settings.reads_namespace_policy) else {
            return Ok(None);
        };
        let namespaces = Api::<Namespace>::all(self.context.client.clone());
        match api::request(format!("read namespace {name}"), namespaces.get_metadata(name)).await {
            Ok(namespace) => {
                reads.note(&namespace.metadata);
                Ok(namespace.metadata.annotations.unwrap_or_default().remove(names::DELETION_POLICY))
            }
            Err(error) => {
                reads.note_unversioned(Noticed::Never);
                Err(error.into())
            }
        }
    }

    pub fn journal(&self, writer: ObjectWriter, record: Record, references: Vec<ReferenceValue>) -> Journal {
        // An apply is left to finish, whatever is to become of its work.
        let is_retained =
            if writer.object.is_terminating() { self.signals.is_retained.subscribe() } else { watch::channel(false).1 };
        let Context { settings, term, shutdown, records, .. } = self.context.as_ref();
        let deadline = Deadline::new(
            settings.timeout,
            term.clone(),
            shutdown.clone(),
            is_retained,
            self.signals.cancel.subscribe(),
        );
        let index = self.context.index();
        let sees_all = settings.watch_namespace.is_none() && index.has_caught_up_with(&writer.object);
        let unsettled = index.newcomers.unsettled_beside(&writer.object.key).filter(|_| sees_all);
        let (board, events) = (records.board.clone(), self.events.clone());
        let providers_namespace = settings.namespace.clone();
        let (slot, terminating) = (self.slot.clone(), self.signals.terminating.clone());
        Journal {
            writer,
            record,
            board,
            events,
            references,
            deadline,
            slot,
            terminating,
            providers_namespace,
            unsettled,
        }
    }

    pub async fn connect(&self, journal: &mut Journal) -> Result<Box<dyn ExternalClient>, Error> {
        let deadline = journal.deadline.restart();
        let client = deadline.enforce(self.registration.connector.connect(&journal.writer.object, journal)).await?;
        if let Some(timeout) = client.timeout() {
            journal.deadline.set_timeout(timeout);
        }
        Ok(client)
    }
}

pub(crate) async fn disconnect(client: &mut dyn ExternalClient, journal: &Journal) {
    drop(tokio::time::timeout(DISCONNECT_LIMIT, client.disconnect(journal)).await);
}

/// Observes within the deadline. An error or a timeout says nothing about the resource.
pub(crate) async fn observe(client: &mut dyn ExternalClient, intent: &Intent, journal: &mut Journal) -> Observation {
    let observed = journal.deadline.restart().enforce(client.observe(intent, journal)).await;
    observed.unwrap_or_else(|error| Observation::Unknown(Blocker::new(BlockReason::ObserveFailed, error.to_string())))
}
