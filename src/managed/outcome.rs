//! How the pass of an object that is kept has ended, and what its status says of that.

use finale_apis::{Condition, names};

use super::handle::{Handle, WriteError};
use super::pass::Pass;
use super::rest::{self, Noticed, Observed, Reads};
use super::teardown_ready::{self, Foreseen};

/// The reason of an observation that fails for what the object itself says.
pub(crate) const INVALID_SPEC: &str = "InvalidSpec";

/// Why a pass did not bring the object in sync.
pub(super) enum Setback {
    /// It is shown in `Synced`, and in a Warning Event of this reason.
    Failed {
        event: &'static str,
        message: String,
    },
    /// The same, but only an edit of the object can help.
    Stalled {
        event: &'static str,
        message: String,
    },
    Write(WriteError),
}

impl From<WriteError> for Setback {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

pub(super) fn failed<E: ToString>(event: &'static str, step: &'static str) -> impl Fn(E) -> Setback {
    move |error| Setback::Failed { event, message: format!("{step} failed: {}", error.to_string()) }
}

/// The one place where the outcome of a pass is written. It returns what the object can rest on, if it can.
pub(super) async fn conclude(
    pass: &Pass<'_>,
    handle: &mut Handle,
    outcome: Result<Reads, Setback>,
    foreseen: Foreseen,
) -> Result<Option<Observed>, WriteError> {
    match &outcome {
        Ok(_) => {}
        Err(Setback::Stalled { message, .. }) => {
            handle.set_progress(Some(Condition::new(names::STALLED, true, INVALID_SPEC).because(message)));
        }
        Err(_) => {
            let retrying = Condition::new(names::RECONCILING, true, "Retrying").because("see the condition Synced");
            handle.set_progress(Some(retrying));
        }
    }
    // kstatus heeds `Stalled` only for the generation that was observed.
    if matches!(outcome, Ok(_) | Err(Setback::Stalled { .. })) {
        handle.object.status.observed_generation = handle.object.metadata.generation;
    }
    let mut reads = match outcome {
        Err(Setback::Write(error)) => return Err(error),
        Err(Setback::Failed { event, message } | Setback::Stalled { event, message }) => {
            if handle.set(Condition::new(names::SYNCED, false, "ReconcileError").because(&message)) {
                pass.events.warn(event, &message).await;
            }
            Reads { noticed: Noticed::Never, ..Reads::default() }
        }
        Ok(reads) => {
            handle.set(Condition::new(names::SYNCED, true, "ReconcileSuccess"));
            reads
        }
    };
    let fate = pass.noted_fate(&handle.object, &mut reads).await;
    handle.set(teardown_ready::condition(&pass.registration.kind, &handle.object, fate, foreseen));

    reads.insert(handle.object.uid().into(), rest::own_version(&handle.object, &pass.controller.settings));
    let Reads { observed, noticed } = reads;
    // An input that changed to no effect is not worth a write. Its old version costs one pass after the next start.
    if pass.pace.resting.is_none() || handle.has_unsaved_status() || noticed != Noticed::Always {
        handle.object.status.observed_inputs =
            if noticed == Noticed::Always { observed.clone() } else { Observed::new() };
    }
    handle.land().await?;
    Ok((noticed != Noticed::Never).then_some(observed))
}
