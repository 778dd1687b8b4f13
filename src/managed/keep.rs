//! Reconciles an object that is not being deleted: observe, then create or update.

use std::time::Duration;

use chrono::SecondsFormat;
use finale_apis::{Condition, ManagementAction, names};
use serde_json::json;

use super::handle::{Handle, WriteError};
use super::object::CommonSpec;
use super::outcome::{INVALID_SPEC, Setback, conclude, failed};
use super::pass::{self, Next, Pass};
use super::record::Record;
use super::references::{self, Resolved, Unresolved};
use super::rest::{Noticed, Reads, Rest};
use super::{ExternalClient, Intent, Journal, Observation, Presence};
use super::{connection, guards, outputs, pace, policy, text, usage};

/// The longest wait after an error, as in Crossplane.
const BACKOFF_LIMIT: Duration = Duration::from_secs(60);

pub(super) async fn run(pass: &mut Pass<'_>, mut handle: Handle) -> Result<Next, WriteError> {
    // A restore can bring back that of an earlier life, whose evidence says nothing of this one.
    handle.object.status.deletion = None;
    let spec = match policy::valid_spec(&handle.object) {
        Ok(spec) => spec.clone(),
        Err(message) => {
            pass.pace.reset();
            let setback = Setback::Stalled { event: "CannotUseInvalidManagementPolicy", message };
            return conclude(pass, &mut handle, Err(setback), None).await.map(|_| Next::OnChange);
        }
    };
    let resolved = match references::resolve(pass.controller, &mut handle).await {
        Ok(resolved) => resolved,
        Err(Unresolved::Write(error)) => return Err(error),
        Err(Unresolved::Problem(message)) => {
            pass.pace.reset();
            let setback = Setback::Failed { event: "CannotResolveResourceReferences", message };
            let delay = pace::poll_interval(&handle.object, pass.controller.settings.poll).min(BACKOFF_LIMIT);
            return conclude(pass, &mut handle, Err(setback), None).await.map(|_| Next::After(delay));
        }
    };
    if let Some(wait) = pass.pace.remaining_wait(pace::stimulus(&handle.object, &resolved.values())) {
        return Ok(Next::After(wait));
    }
    if pass.pace.resting.as_ref().is_some_and(Rest::goes_on) {
        return Ok(Next::AtRest);
    }
    if !pass.has_turn() {
        return Ok(Next::OnTurn { is_deletion: false });
    }

    let (mut handle, outcome, foreseen) = match Record::open(pass.controller, &handle.object).await {
        Ok(record) => {
            let mut journal = pass.journal(handle, record, resolved.values());
            let (outcome, foreseen) = match connect(pass, &spec, &mut journal).await {
                Ok((mut client, reads)) => {
                    let outcome = sync(pass, &spec, &resolved, client.as_mut(), &mut journal, reads).await;
                    (outcome, Some(client.foreseen_blocker()))
                }
                Err(setback) => (Err(setback), None),
            };
            (journal.handle, outcome, foreseen)
        }
        Err(error) => (handle, Err(failed("CannotConnectToProvider", "connect")(error)), None),
    };
    let is_in_sync = outcome.is_ok();
    pass.pace.in_sync_at = is_in_sync.then(tokio::time::Instant::now);
    let observed = conclude(pass, &mut handle, outcome, foreseen).await;
    let (previous_rest, observed) = (pass.pace.resting.take(), observed?);
    pass.pace.expect(pace::stimulus(&handle.object, &resolved.values()));
    let poll = pace::poll_interval(&handle.object, pass.controller.settings.poll);
    if let Some(observed) = observed {
        pass.pace.rest_on(Rest::new(&pass.controller.versions, &observed, poll, previous_rest));
        return Ok(Next::AtRest);
    }
    Ok(Next::After(match handle.object.status.condition(names::READY) {
        Some(ready) if is_in_sync && ready.holds() => pass.pace.wait(poll),
        _ if is_in_sync => pass.pace.back_off(poll),
        _ => pass.pace.back_off(BACKOFF_LIMIT),
    }))
}

async fn connect(
    pass: &Pass<'_>,
    spec: &CommonSpec,
    journal: &mut Journal,
) -> Result<(Box<dyn ExternalClient>, Reads), Setback> {
    let (kind, mut reads) = (&pass.registration.kind, Reads::default());
    if let Some(config) = spec.provider_config_ref.as_ref().filter(|_| kind.has_usages) {
        let tracked = usage::track(&pass.controller.client, kind, &journal.handle.object, config).await;
        reads.note(&tracked.map_err(failed("CannotConnectToProvider", "connect"))?);
    }
    Ok((pass.connect(journal).await.map_err(failed("CannotConnectToProvider", "connect"))?, reads))
}

/// Returns `reads`, with all else that the outcome depends on.
async fn sync(
    pass: &Pass<'_>,
    spec: &CommonSpec,
    resolved: &Resolved,
    client: &mut dyn ExternalClient,
    journal: &mut Journal,
    mut reads: Reads,
) -> Result<Reads, Setback> {
    let observe_failed = failed("CannotObserveExternalResource", "observe");
    let connection_secret = connection::announce(spec, journal);
    let presence = match pass::observe(client, &Intent::Keep, journal).await {
        Observation::Unknown(blocker) if blocker.reason == INVALID_SPEC => {
            let message = format!("observe failed: {}", blocker.message);
            return Err(Setback::Stalled { event: "CannotObserveExternalResource", message });
        }
        Observation::Unknown(blocker) => return Err(observe_failed(blocker.message)),
        Observation::Absent(_) if policy::allows(spec, ManagementAction::Create) => {
            apply(Change::Create, resolved, client, journal).await?
        }
        Observation::Absent(evidence) => {
            journal.handle.set(Condition::new(names::READY, false, "Unavailable").because(&evidence.message));
            let cause = "the external resource does not exist, and spec.managementPolicies lacks Create";
            return Err(observe_failed(format!("{cause}: {}", evidence.message)));
        }
        Observation::Present(seen) if seen.is_outdated && policy::allows(spec, ManagementAction::Update) => {
            if let Some(in_sync_at) = pass.pace.in_sync_at {
                pass.controller.metrics.observe_drift(&journal.handle.object.key, in_sync_at.elapsed());
            }
            // There is work to aim at, even if this update comes to nothing.
            journal.was_never_applied = false;
            apply(Change::Update, resolved, client, journal).await?
        }
        Observation::Present(seen) => {
            // What a forbidden update left in place was made with the values that are recorded already, if any are.
            if !seen.is_outdated || journal.was_never_applied {
                resolved.mark_used(journal);
            }
            take_charge(journal).await?;
            seen
        }
    };
    if !presence.is_outdated {
        resolved.drop_other_claims(journal);
    }
    if let Some(reported) = presence.outputs {
        outputs::publish(journal, reported).await.map_err(failed("CannotUpdateManagedResource", "publish"))?;
    }
    let published =
        connection::publish(&pass.controller.client, journal, connection_secret, presence.connection_details);
    if let Some(secret) = published.await.map_err(failed("CannotPublishConnectionDetails", "publish"))? {
        reads.note(&secret);
    }
    reads.note(&journal.record.metadata);
    reads.note_unversioned(resolved.noticed);
    match presence.rests_on {
        Some(inputs) => reads.extend(inputs),
        None => reads.note_unversioned(Noticed::Never),
    }
    // The spec of an object that may not create either describes nothing to apply.
    let is_held_back = presence.is_outdated
        && policy::allows(spec, ManagementAction::Create)
        && !policy::allows(spec, ManagementAction::Update);
    journal.handle.set_progress(is_held_back.then(|| {
        Condition::new(names::STALLED, true, "UpdateNotAllowed")
            .because("the external resource differs from the spec, and spec.managementPolicies lacks Update")
    }));
    journal.handle.set(match (presence.is_unavailable, presence.detail) {
        (false, _) => Condition::new(names::READY, true, "Available"),
        (true, None) => Condition::new(names::READY, false, "Unavailable"),
        (true, Some(detail)) => Condition::new(names::READY, false, "Unavailable").because(detail),
    });
    Ok(reads)
}

#[derive(Clone, Copy)]
enum Change {
    Create,
    Update,
}

async fn apply(
    change: Change,
    resolved: &Resolved,
    client: &mut dyn ExternalClient,
    journal: &mut Journal,
) -> Result<Presence, Setback> {
    resolved.mark_used(journal);
    if let Err(setback) = clear_to_apply(journal).await {
        journal.take_back_references().await.map_err(failed("CannotInitializeManagedResource", "initialize"))?;
        return Err(setback);
    }

    let deadline = journal.deadline.restart();
    let (applied, step, success, failure) = match change {
        Change::Create => {
            let created = deadline.enforce(client.create(journal)).await;
            (created, "create", "CreatedExternalResource", "CannotCreateExternalResource")
        }
        Change::Update => {
            let updated = deadline.enforce(client.update(journal)).await;
            (updated, "update", "UpdatedExternalResource", "CannotUpdateExternalResource")
        }
    };
    match &applied {
        Ok(_) => journal.events.inform(success, &format!("{step}d the external resource")).await,
        Err(error) => {
            journal.handle.set(Condition::new(names::READY, false, "Unavailable").because(error.to_string()));
        }
    }
    applied.map_err(failed(failure, step))
}

/// Saves all that a teardown would need, and then makes sure that the apply is still wanted.
async fn clear_to_apply(journal: &mut Journal) -> Result<(), Setback> {
    take_charge(journal).await?;
    if journal.handle.object.status.condition(names::READY).is_none() {
        journal.handle.set(Condition::new(names::READY, false, "Creating"));
    }
    if journal.handle.object.status.condition(names::RECONCILING).is_none() {
        journal.handle.set_progress(Some(Condition::new(names::RECONCILING, true, "Applying")));
    }
    journal.handle.commit().await?;
    // The observation took time, and nothing may be applied once a deletion has been asked for.
    let live = journal.handle.read_again().await?;
    if !guards::may_apply(&journal.handle.object, &live) || journal.deadline.is_called_off() {
        return Err(WriteError::Stale.into());
    }
    Ok(())
}

/// Saves the record, and then the finalizer: a finalizer without a record would mean an unknown history.
async fn take_charge(journal: &mut Journal) -> Result<(), Setback> {
    let (object, content) = (&journal.handle.object, &mut journal.record.content);
    let started = object.annotation(names::STARTED);
    let now = || text::now().to_rfc3339_opts(SecondsFormat::Secs, true);
    content.started = Some(started.map(Into::into).or(content.started.take()).unwrap_or_else(now));
    journal.record.save().await.map_err(failed("CannotInitializeManagedResource", "initialize"))?;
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
    Ok(journal.handle.patch_metadata(json!({"finalizers": finalizers, "annotations": annotations})).await?)
}
