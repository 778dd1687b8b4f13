//! One reconcile of one object: what keeping and deleting it have in common.

use std::sync::Arc;
use std::time::Duration;

use finale_apis::{Blocker, Condition, names};
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use tokio::sync::watch;

use super::controller::{Controller, Registration};
use super::events::Events;
use super::handle::{Handle, WriteError};
use super::pace::Pace;
use super::policy::{self, Fate, NamespacePolicy};
use super::record::Record;
use super::rest::{Noticed, Reads};
use super::turns::Turn;
use super::{
    Deadline, Error, ExternalClient, Intent, Journal, Object, Observation, ReferenceValue, api, deletion, keep,
};

/// When the next pass runs, if no change wakes the object first.
#[derive(Debug)]
pub(super) enum Next {
    After(Duration),
    /// Nothing but a change can help.
    OnChange,
    /// When the rest in [`Pace::resting`] ends.
    AtRest,
    /// All turns are taken. The object is read again when one is free, since it may have changed by then.
    OnTurn {
        is_deletion: bool,
    },
}

impl Next {
    pub const NOW: Self = Self::After(Duration::ZERO);
}

pub(super) struct Pass<'a> {
    pub controller: &'a Arc<Controller>,
    pub registration: &'a Registration,
    pub pace: &'a mut Pace,
    pub turn: Option<Turn>,
    pub is_deletion: bool,
    pub events: Events,
    pub is_retained: &'a watch::Sender<bool>,
}

impl Pass<'_> {
    pub async fn run(mut self, object: Object) -> Result<Next, WriteError> {
        if object.is_terminating() && !object.has_our_finalizer() {
            return Ok(Next::OnChange);
        }
        let mut handle = self.handle(object);
        if policy::is_paused(&handle.object) {
            return self.pause(handle).await;
        }
        if let Some(token) = handle.object.request().map(str::to_owned)
            && handle.object.status.last_handled_reconcile_at.as_ref() != Some(&token)
        {
            self.events.inform("ReconcileRequestHandled", &format!("reconciling as requested at {token}")).await;
            handle.object.status.last_handled_reconcile_at = Some(token);
        }
        if handle.object.is_terminating() {
            deletion::run(&mut self, handle).await
        } else {
            keep::run(&mut self, handle).await
        }
    }

    async fn pause(self, mut handle: Handle) -> Result<Next, WriteError> {
        self.pace.reset();
        let message = format!("paused, by the annotation {} or by empty spec.managementPolicies", names::PAUSED);
        if handle.set(Condition::new(names::SYNCED, false, "ReconcilePaused").because(&message)) {
            handle.commit().await?;
            self.events.inform("ReconciliationPaused", &message).await;
        }
        Ok(Next::OnChange)
    }

    pub fn handle(&self, object: Object) -> Handle {
        Handle::new(&self.registration.kind, &self.controller.client, object)
    }

    /// Takes a turn for the rest of this pass, if one is free.
    pub fn has_turn(&mut self) -> bool {
        self.turn = self.turn.take().or_else(|| self.controller.turns.try_take(self.is_deletion));
        self.turn.is_some()
    }

    /// What deleting the object would do. Its namespace is read live, if that has a say.
    pub async fn fate(&self, object: &Object) -> Fate {
        self.noted_fate(object, &mut Reads::default()).await
    }

    pub async fn noted_fate(&self, object: &Object, reads: &mut Reads) -> Fate {
        let default = self.controller.settings.default_policy;
        match policy::own_fate(object) {
            Some(fate) => fate,
            None => policy::inherited_fate(self.namespace_policy(object, reads).await, default),
        }
    }

    async fn namespace_policy(&self, object: &Object, reads: &mut Reads) -> NamespacePolicy {
        let Some(name) = object.namespace().filter(|_| self.controller.settings.reads_namespace_policy) else {
            return Ok(None);
        };
        let namespaces = Api::<Namespace>::all(self.controller.client.clone());
        match api::request(format!("read namespace {name}"), namespaces.get_metadata(name)).await {
            Ok(namespace) => {
                reads.note(&namespace.metadata);
                Ok(namespace.metadata.annotations.unwrap_or_default().remove(names::DELETION_POLICY))
            }
            Err(error) => {
                reads.note_unversioned(Noticed::Never);
                Err(error.to_string())
            }
        }
    }

    pub fn journal(&self, handle: Handle, record: Record, references: Vec<ReferenceValue>) -> Journal {
        // An apply is left to finish, whatever is to become of its work.
        let is_retained =
            if handle.object.is_terminating() { self.is_retained.subscribe() } else { watch::channel(false).1 };
        let Controller { settings, term, shutdown, .. } = self.controller.as_ref();
        let deadline = Deadline::new(settings.timeout, term.clone(), shutdown.clone(), is_retained);
        let content = &record.content;
        let earlier_references = (!content.references.is_empty() || record.exists() && content.knows_all_references())
            .then(|| (content.references.clone(), content.has_all_references));
        let (events, was_never_applied) = (self.events.clone(), content.was_never_applied);
        Journal { handle, record, events, references, earlier_references, was_never_applied, deadline }
    }

    pub async fn connect(&self, journal: &mut Journal) -> Result<Box<dyn ExternalClient>, Error> {
        let deadline = journal.deadline.restart();
        deadline.enforce(self.registration.connector.connect(&journal.handle.object, journal)).await
    }
}

/// Observes within the deadline. An error or a timeout says nothing about the resource.
pub(super) async fn observe(client: &mut dyn ExternalClient, intent: &Intent, journal: &mut Journal) -> Observation {
    let observed = journal.deadline.restart().enforce(client.observe(intent, journal)).await;
    observed.unwrap_or_else(|error| Observation::Unknown(Blocker::new("ObserveFailed", error.to_string())))
}
