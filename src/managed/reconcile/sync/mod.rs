//! Reconciles an object that is not being deleted: observes, asks [`next_step`], and creates or updates.

mod error;
mod outcome;
mod step;

use std::time::Duration;

use chrono::SecondsFormat;
use finale_apis::{BlockReason, Blocker, Condition, ConditionReason, EventReason, names};
use serde_json::{Value, json};

use self::error::SyncError;
use self::outcome::{Outcome, conclude};
use self::step::{Change, Step, next_step};
use super::common::{disconnect, observe};
use super::idle::Idle;
use super::references::{Resolved, Unresolved};
use super::{Reconcile, Requeue, references};
use crate::error::Error;
use crate::managed::client::{ExternalClient, Hold, Intent, Journal, Presence};
use crate::managed::resource::outputs::{Outputs, Unmasked};
use crate::managed::resource::teardown_ready::Forecast;
use crate::managed::resource::{CommonSpec, Noticed, Reads, guards, outputs, policy, poll_interval, trigger};
use crate::managed::store::{ObjectWriter, RecordError, WriteError, connection, usage};
use crate::text;

/// The longest wait after an error, as in Crossplane.
const BACKOFF_LIMIT: Duration = Duration::from_secs(60);

pub(crate) async fn run(reconcile: &mut Reconcile<'_>, mut writer: ObjectWriter) -> Result<Requeue, WriteError> {
    // A restore can bring back an old `status.deletion`, whose evidence says nothing of this object.
    writer.object.status.deletion = None;
    let spec = match policy::valid_spec(&writer.object) {
        Ok(spec) => spec.clone(),
        Err(error) => {
            reconcile.schedule.reset();
            return conclude(reconcile, &mut writer, Err(SyncError::Spec(error)), None)
                .await
                .map(|_| Requeue::OnChange);
        }
    };
    let resolved = match Box::pin(references::resolve(reconcile.context, &mut writer)).await {
        Ok(resolved) => resolved,
        Err(Unresolved::Write(error)) => return Err(error),
        Err(Unresolved::Reference(error)) => {
            reconcile.schedule.reset();
            let failure = SyncError::References(error);
            let delay = poll_interval(&writer.object, reconcile.context.settings.poll).min(BACKOFF_LIMIT);
            return conclude(reconcile, &mut writer, Err(failure), None).await.map(|_| Requeue::After(delay));
        }
    };
    let is_an_heir = !reconcile.context.records.board.bequests_to(writer.object.uid()).is_empty();
    let wait = reconcile.schedule.remaining_wait(trigger(&writer.object, &resolved.values()));
    // A bequest does not wait for the next poll, but it cuts no back-off short.
    if let Some(wait) = wait.filter(|_| !is_an_heir || reconcile.schedule.in_sync_at.is_none()) {
        return Ok(Requeue::After(wait));
    }
    if reconcile.schedule.idle.as_ref().is_some_and(Idle::goes_on) && !is_an_heir {
        return Ok(Requeue::OnInputChange);
    }
    if !reconcile.has_permit() {
        let is_awaited = writer.object.status.observed_generation != writer.object.metadata.generation;
        return Ok(Requeue::OnPermit { is_deletion: false, is_awaited });
    }

    let (mut writer, outcome, foreseen) = match Box::pin(reconcile.context.open_record(&writer.object)).await {
        Ok(record) => {
            let mut journal = reconcile.journal(writer, record, resolved.values());
            let (outcome, foreseen) = match connect(reconcile, &spec, &mut journal).await {
                Ok((mut client, reads)) => {
                    let outcome = sync(reconcile, &spec, &resolved, client.as_mut(), &mut journal, reads).await;
                    if !matches!(outcome, Err(SyncError::Write(WriteError::Stale))) {
                        disconnect(client.as_mut(), &journal).await;
                    }
                    reconcile.schedule.follow(client.next_change());
                    (outcome, Some(Forecast { blocker: client.foreseen_blocker(), doubt: client.unforeseeable() }))
                }
                Err(error) => (Err(SyncError::Connect(error)), None),
            };
            (journal.writer, outcome, foreseen)
        }
        Err(error) => (writer, Err(SyncError::Connect(error.into())), None),
    };
    let (is_in_sync, is_held) = (matches!(outcome, Ok(Outcome::InSync(_))), matches!(outcome, Ok(Outcome::Held(..))));
    let expires_at = outcome.as_ref().ok().and_then(|outcome| outcome.reads().expires_at);
    reconcile.schedule.in_sync_at = is_in_sync.then(tokio::time::Instant::now);
    let observed = conclude(reconcile, &mut writer, outcome, foreseen).await;
    let (previous_idle, observed) = (reconcile.schedule.idle.take(), observed?);
    reconcile.schedule.expect(trigger(&writer.object, &resolved.values()));
    let poll = poll_interval(&writer.object, reconcile.context.settings.poll);
    if let Some(observed) = observed {
        reconcile
            .schedule
            .idle(Idle::new(&reconcile.context.versions, &observed, poll, previous_idle).until(expires_at));
        return Ok(Requeue::OnInputChange);
    }
    let poll = expires_at.map_or(poll, |at| poll.min(at - tokio::time::Instant::now()));
    Ok(Requeue::After(match writer.object.status.condition(names::READY) {
        Some(ready) if is_in_sync && ready.holds() => reconcile.schedule.wait(poll),
        _ if is_held => reconcile.schedule.wait(poll),
        _ if is_in_sync => reconcile.schedule.back_off(poll),
        _ => reconcile.schedule.back_off(BACKOFF_LIMIT),
    }))
}

async fn connect(
    reconcile: &Reconcile<'_>,
    spec: &CommonSpec,
    journal: &mut Journal,
) -> Result<(Box<dyn ExternalClient>, Reads), Error> {
    let (registration, mut reads) = (reconcile.registration, Reads::default());
    if let Some(config) = spec.provider_config_ref.as_ref().filter(|_| registration.has_usages) {
        reads.note(&usage::track(&reconcile.context.client, &registration.kind, &journal.writer.object, config).await?);
    }
    Ok((reconcile.connect(journal).await?, reads))
}

/// Observes, takes the step, and publishes the result. The outcome depends on `reads` too.
async fn sync(
    reconcile: &Reconcile<'_>,
    spec: &CommonSpec,
    resolved: &Resolved,
    client: &mut dyn ExternalClient,
    journal: &mut Journal,
    mut reads: Reads,
) -> Result<Outcome, SyncError> {
    let secret = connection::announce(&journal.writer.object, spec, &mut journal.record);
    let presence = match next_step(observe(client, &Intent::Keep, journal).await, spec) {
        Step::Wait(blocker) => return Err(SyncError::Observe(blocker)),
        Step::Missing(evidence) => {
            journal.writer.set(unavailable(&evidence.message));
            return Err(SyncError::MayNotCreate(evidence));
        }
        Step::Apply(change) => {
            reads.note_unversioned(resolved.noticed);
            if let Some(hold) = hold(client, journal).await? {
                return Ok(Outcome::held(change, hold, reads, journal));
            }
            if let (Change::Update, Some(in_sync_at)) = (change, reconcile.schedule.in_sync_at) {
                reconcile.context.metrics.observe_drift(&journal.writer.object.key, in_sync_at.elapsed());
            }
            match apply(change, resolved, client, journal).await {
                Err(error @ (SyncError::Create(_) | SyncError::Update(_))) if !journal.deadline.is_called_off() => {
                    let Ok(Some(hold)) = hold(client, journal).await else { return Err(error) };
                    return Ok(Outcome::held(change, hold, reads, journal));
                }
                applied => applied?,
            }
        }
        Step::Leave(presence) => {
            // What a forbidden update left in place was made with the values that are recorded already, if any are.
            if !presence.is_outdated || journal.record.opened_unapplied {
                resolved.mark_used(journal);
            }
            take_charge(journal).await?;
            presence
        }
    };
    if !presence.is_outdated && !presence.is_partial {
        resolved.drop_other_claims(journal);
    }
    let (ready, stalled) = step::conditions(&presence, spec);
    if let Some(reported) = presence.outputs {
        publish_outputs(journal, reported).await.map_err(SyncError::Outputs)?;
    }
    let (object, details) = (&journal.writer.object, presence.connection_details);
    let published = connection::publish(&reconcile.context.client, object, &mut journal.record, secret, details);
    if let Some(secret) = published.await.map_err(SyncError::ConnectionDetails)? {
        reads.note(&secret);
    }
    reads.note(&journal.record.metadata);
    reads.note_unversioned(resolved.noticed);
    reads.extend(presence.inputs.unwrap_or(Reads { noticed: Noticed::Never, ..Reads::default() }));
    journal.writer.set_progress(stalled);
    journal.writer.set(ready);
    Ok(Outcome::InSync(reads))
}

async fn hold(client: &mut dyn ExternalClient, journal: &mut Journal) -> Result<Option<Hold>, SyncError> {
    let hold = journal.deadline.restart().enforce(client.hold(journal)).await;
    hold.map_err(|error| SyncError::Observe(Blocker::new(BlockReason::ObserveFailed, error.to_string())))
}

async fn apply(
    change: Change,
    resolved: &Resolved,
    client: &mut dyn ExternalClient,
    journal: &mut Journal,
) -> Result<Presence, SyncError> {
    // There is work to aim at, even if an update comes to nothing.
    journal.record.opened_unapplied &= change == Change::Create;
    resolved.mark_used(journal);
    if let Err(error) = clear_to_apply(journal).await {
        journal.record.take_back_references().await.map_err(SyncError::Initialize)?;
        return Err(error);
    }

    let deadline = journal.deadline.restart();
    let applied =
        deadline.enforce(if change == Change::Create { client.create(journal) } else { client.update(journal) }).await;
    let (reason, done) = match change {
        Change::Create => (EventReason::CreatedExternalResource, "created"),
        Change::Update => (EventReason::UpdatedExternalResource, "updated"),
    };
    match applied {
        Ok(presence) => {
            journal.events.inform(reason, &format!("{done} the external resource")).await;
            Ok(presence)
        }
        Err(cause) => {
            journal.writer.set(unavailable(&cause.to_string()));
            let error = SyncError::of(change, cause);
            // Each try counts, though the conditions say nothing new.
            journal.events.warn(error.event(), &error.to_string()).await;
            Err(error)
        }
    }
}

fn unavailable(cause: &str) -> Condition {
    Condition::new(names::READY, false, ConditionReason::Unavailable).because(cause)
}

/// Saves all that a teardown would need, and then makes sure that the apply is still wanted.
async fn clear_to_apply(journal: &mut Journal) -> Result<(), SyncError> {
    take_charge(journal).await?;
    if journal.writer.object.status.condition(names::READY).is_none() {
        journal.writer.set(Condition::new(names::READY, false, ConditionReason::Creating));
    }
    let status = &journal.writer.object.status;
    if !status.condition(names::RECONCILING).is_some_and(|progress| progress.is_for(ConditionReason::Retrying)) {
        // What it has waited for is over.
        if status.condition(names::SYNCED).is_some_and(|synced| !synced.holds()) {
            journal.writer.unset(names::SYNCED);
        }
        journal.writer.set_progress(Some(Condition::new(names::RECONCILING, true, ConditionReason::Applying)));
    }
    journal.writer.write_if_unchanged().await?;
    // The observation took time, and nothing may be applied once a deletion has been asked for.
    let live = journal.writer.read_again().await?;
    if !guards::may_apply(&journal.writer.object, &live) || journal.deadline.is_called_off() {
        return Err(WriteError::Stale.into());
    }
    Ok(())
}

/// Saves the record, and then the finalizer: a finalizer without a record would mean an unknown history.
async fn take_charge(journal: &mut Journal) -> Result<(), SyncError> {
    let (object, content) = (&journal.writer.object, &mut journal.record.content);
    let started = object.annotation(names::STARTED);
    let now = || text::now().to_rfc3339_opts(SecondsFormat::Secs, true);
    content.started = Some(started.map(Into::into).or(content.started.take()).unwrap_or_else(now));
    journal.record.save().await.map_err(SyncError::Initialize)?;
    let is_named = object.annotation(names::EXTERNAL_NAME) == Some(object.external_name());
    if object.has_our_finalizer() && started.is_some() && is_named {
        return Ok(());
    }
    let mut finalizers = object.finalizers().to_vec();
    if !object.has_our_finalizer() {
        finalizers.push(names::FINALIZER.into());
    }
    let annotations = json!({
        names::STARTED: journal.record.content.started,
        names::EXTERNAL_NAME: object.external_name(),
    });
    Ok(journal.writer.patch_metadata(json!({"finalizers": finalizers, "annotations": annotations})).await?)
}

/// Saves the true outputs, and only then sets the status that sends referrers to them.
async fn publish_outputs(journal: &mut Journal, Outputs { shown, unmasked }: Outputs) -> Result<(), RecordError> {
    let (kept, unmasked) = (&mut journal.record.content.unmasked, unmasked.filter(|_| outputs::look_masked(&shown)));
    if kept.as_ref().map(|kept| &kept.outputs) != unmasked.as_ref() {
        *kept = unmasked.map(|outputs| Unmasked { outputs, revision: uuid::Uuid::new_v4().to_string() });
        journal.record.save().await?;
    }
    journal.writer.object.status.outputs_revision =
        journal.record.content.unmasked.as_ref().map(|kept| kept.revision.clone());
    journal.set_status("outputs", if shown.is_empty() { Value::Null } else { shown.into() });
    Ok(())
}
