//! The condition `TeardownReady`: what deleting an object would do, told while there is time to change it.

use finale_apis::{BlockReason, Blocker, Condition, ConditionReason, names::TEARDOWN_READY};

use super::{EffectivePolicy, Object, PolicySource, fixes};

/// A provider that served the same kind before, and stored `deletionPolicy: Orphan` unasked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Predecessor {
    pub name: &'static str,
    pub field_manager: &'static str,
}

/// What the client expects of a deletion, if the reconcile got as far as asking it.
pub(crate) type Foreseen = Option<Forecast>;

#[derive(Default)]
pub(crate) struct Forecast {
    pub blocker: Option<Blocker>,
    /// Why there may be a blocker that it does not know of.
    pub doubt: Option<String>,
}

pub(crate) fn condition(
    predecessor: Option<Predecessor>,
    object: &Object,
    policy: EffectivePolicy,
    foreseen: Foreseen,
) -> Condition {
    // The client's last warning stands until it can be asked again.
    let is_the_clients = |old: &&Condition| {
        !old.is_for(ConditionReason::Retained)
            && ![BlockReason::InvalidPolicy, BlockReason::PolicyUnreadable].iter().any(|reason| old.is_for(reason))
    };
    let warning = object.status.condition(TEARDOWN_READY).filter(|old| !old.holds()).filter(is_the_clients);
    if let (EffectivePolicy::Delete(_), None, Some(warning)) = (&policy, &foreseen, warning) {
        return warning.clone();
    }
    let Forecast { blocker, doubt } = foreseen.unwrap_or_default();
    if let (EffectivePolicy::Delete(_), None, Some(doubt)) = (&policy, &blocker, doubt) {
        return Condition::unknown(TEARDOWN_READY, ConditionReason::HistoryUnknown).because(doubt);
    }
    match (policy, blocker) {
        (EffectivePolicy::Retain(source), _) => {
            let mut message = would_retain(predecessor, object, &source);
            if set_by(predecessor, object, &source).is_some() && !object.is_terminating() {
                let (object, patch) = (object.key.for_kubectl(), fixes::undo_orphan().patch.unwrap_or_default());
                message += &format!(". To have it torn down: kubectl patch {object} --type merge -p '{patch}'");
            }
            Condition::new(TEARDOWN_READY, false, ConditionReason::Retained).because(message)
        }
        (EffectivePolicy::Undecided(blocker), _) | (EffectivePolicy::Delete(_), Some(blocker)) => {
            Condition::new(TEARDOWN_READY, false, &blocker.reason)
                .because(format!("deletion would be held: {}", blocker.message))
        }
        (EffectivePolicy::Delete(source), None) => Condition::new(TEARDOWN_READY, true, ConditionReason::WillDelete)
            .because(format!(
                "deletion would tear the external resource down, and wait for proof that it is gone, as decided by {source}"
            )),
    }
}

/// The message of the reason `Retained`, without its command.
pub(crate) fn would_retain(predecessor: Option<Predecessor>, object: &Object, source: &PolicySource) -> String {
    format!("deletion would leave the external resource, {}", why_retained(predecessor, object, source))
}

/// Names the rule and, where the user never chose it, who did.
pub(crate) fn why_retained(predecessor: Option<Predecessor>, object: &Object, source: &PolicySource) -> String {
    match set_by(predecessor, object, source) {
        Some(name) if object.is_terminating() => format!("as decided by {source}, which {name} set"),
        Some(name) => format!("as decided by {source}, which {name} set by itself"),
        None => format!("as decided by {source}"),
    }
}

/// The predecessor's name, if the rule is its doing.
fn set_by(predecessor: Option<Predecessor>, object: &Object, source: &PolicySource) -> Option<&'static str> {
    let Predecessor { name, field_manager } = predecessor.filter(|_| *source == PolicySource::Orphan)?;
    let has_set_it = object.metadata.managed_fields.iter().flatten().any(|entry| {
        entry.manager.as_deref() == Some(field_manager)
            && entry.fields_v1.as_ref().is_some_and(|fields| fields.0.pointer("/f:spec/f:deletionPolicy").is_some())
    });
    has_set_it.then_some(name)
}
