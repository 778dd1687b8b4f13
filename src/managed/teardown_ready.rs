//! The condition `TeardownReady`: what deleting an object would do, told while there is time to change it.

use finale_apis::{Blocker, Condition, names::TEARDOWN_READY};

use super::phrases::{RETAINED, TO_TEAR_DOWN};
use super::policy::{Fate, Rule};
use super::{Kind, Object, Predecessor};

/// What the client expects to block a deletion, if the pass got as far as asking it.
pub(super) type Foreseen = Option<Option<Blocker>>;

pub(super) fn condition(kind: &Kind, object: &Object, fate: Fate, foreseen: Foreseen) -> Condition {
    // The client's last warning stands until it can be asked again.
    let is_the_clients =
        |old: &&Condition| ![RETAINED, "InvalidPolicy", "PolicyUnreadable"].contains(&old.reason.as_str());
    let warning = object.status.condition(TEARDOWN_READY).filter(|old| !old.holds()).filter(is_the_clients);
    if let (Fate::Delete(_), None, Some(warning)) = (&fate, &foreseen, warning) {
        return warning.clone();
    }
    match (fate, foreseen.flatten()) {
        (Fate::Retain(rule), _) => Condition::new(TEARDOWN_READY, false, RETAINED)
            .because(format!("deletion would leave the external resource, {}", why_retained(kind, object, &rule))),
        (Fate::Undecided(blocker), _) | (Fate::Delete(_), Some(blocker)) => {
            Condition::new(TEARDOWN_READY, false, &blocker.reason)
                .because(format!("deletion would be held: {}", blocker.message))
        }
        (Fate::Delete(rule), None) => Condition::new(TEARDOWN_READY, true, "WillDelete")
            .because(format!("deletion would tear the external resource down and prove it gone, as decided by {rule}")),
    }
}

/// Names the rule and, where the user never chose it, who did.
pub(super) fn why_retained(kind: &Kind, object: &Object, rule: &Rule) -> String {
    match kind.predecessor.filter(|predecessor| *rule == Rule::Orphan && set_the_policy(predecessor, object)) {
        Some(Predecessor { name, .. }) if object.is_terminating() => format!("as decided by {rule}, which {name} set"),
        Some(Predecessor { name, .. }) => format!(
            "as decided by {rule}, which {name} set by itself{TO_TEAR_DOWN}: \
             kubectl patch {} --type merge -p '{{\"spec\":{{\"deletionPolicy\":\"Delete\"}}}}'",
            object.key.for_kubectl()
        ),
        None => format!("as decided by {rule}"),
    }
}

fn set_the_policy(predecessor: &Predecessor, object: &Object) -> bool {
    object.metadata.managed_fields.iter().flatten().any(|entry| {
        entry.manager.as_deref() == Some(predecessor.field_manager)
            && entry.fields_v1.as_ref().is_some_and(|fields| fields.0.pointer("/f:spec/f:deletionPolicy").is_some())
    })
}
