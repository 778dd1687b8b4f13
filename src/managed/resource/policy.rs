//! What the user allows: pause, management policies, and whether a deletion retains or deletes.

use finale_apis::ManagementAction::{All, Create, Delete, Observe, Update};
use finale_apis::{BlockReason, Blocker, DeletionPolicy, names};

use super::{CommonSpec, Object, SpecError, fixes};
use crate::error::Error;

/// What an annotation or the flag `--deletion-policy` can say.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Choice {
    #[default]
    Delete,
    Retain,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0:?} is no deletion policy; write delete or retain")]
pub(crate) struct UnknownChoice(String);

impl std::str::FromStr for Choice {
    type Err = UnknownChoice;

    fn from_str(text: &str) -> Result<Self, UnknownChoice> {
        match text.trim().to_lowercase().as_str() {
            "delete" => Ok(Self::Delete),
            "retain" | "orphan" => Ok(Self::Retain),
            _ => Err(UnknownChoice(text.into())),
        }
    }
}

/// The rule that decides an [`EffectivePolicy`].
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum PolicySource {
    ManagementPolicies,
    Orphan,
    ObjectAnnotation,
    NamespaceAnnotation,
    Flag,
}

impl std::fmt::Display for PolicySource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::ManagementPolicies => f.write_str("spec.managementPolicies, which lacks Delete"),
            Self::Orphan => f.write_str("spec.deletionPolicy: Orphan"),
            Self::ObjectAnnotation => write!(f, "the annotation {} on the object", names::DELETION_POLICY),
            Self::NamespaceAnnotation => write!(f, "the annotation {} on the namespace", names::DELETION_POLICY),
            Self::Flag => f.write_str("the provider's flag --deletion-policy"),
        }
    }
}

/// What deleting an object does to its external resource.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum EffectivePolicy {
    Delete(PolicySource),
    Retain(PolicySource),
    /// Neither may happen until the user says which.
    Undecided(Blocker),
}

/// The namespace's annotation, or why it could not be read.
pub(crate) type NamespacePolicy = Result<Option<String>, Error>;

pub(crate) fn is_paused(object: &Object) -> bool {
    let has_no_policies = |spec: &CommonSpec| spec.management_policies.as_ref().is_some_and(Vec::is_empty);
    object.annotation(names::PAUSED) == Some("true") || object.common.as_ref().is_ok_and(has_no_policies)
}

/// The spec, if it decodes and its management policies are one of the sets that Crossplane supports.
pub(crate) fn valid_spec(object: &Object) -> Result<&CommonSpec, SpecError> {
    let spec = object.common.as_ref().map_err(Clone::clone)?;
    let has = |action| spec.actions().contains(&action);
    let fix = if has(All) {
        spec.actions().iter().any(|action| *action != All).then_some("\"*\" must stand alone")
    } else if !has(Observe) {
        Some("add Observe")
    } else if has(Delete) && !has(Create) && spec.actions().iter().any(|action| ![Observe, Delete].contains(action)) {
        Some(if has(Update) {
            "add Create, or remove Update or Delete"
        } else {
            "add Create, or use [Observe, Delete]"
        })
    } else {
        None
    };
    fix.map_or(Ok(spec), |fix| Err(SpecError::ManagementPolicies { fix }))
}

/// The policy that the object itself settles, if it does. Only otherwise need its namespace be read.
pub(crate) fn of_object(object: &Object) -> Option<EffectivePolicy> {
    let annotated = annotated_policy(object.annotation(names::DELETION_POLICY), PolicySource::ObjectAnnotation);
    let spec = match valid_spec(object) {
        Ok(spec) => spec,
        Err(_) if matches!(annotated, Some(EffectivePolicy::Retain(_))) => return annotated,
        Err(problem) => {
            return Some(EffectivePolicy::Undecided(Blocker::new(BlockReason::InvalidPolicy, problem.to_string())));
        }
    };
    if !spec.allows(Delete) {
        Some(EffectivePolicy::Retain(PolicySource::ManagementPolicies))
    } else if spec.actions().contains(&All) && spec.deletion_policy == DeletionPolicy::Orphan {
        Some(EffectivePolicy::Retain(PolicySource::Orphan))
    } else {
        annotated
    }
}

/// Whether the next reconcile of a deletion would release the object at once, as far as the object alone tells.
pub(crate) fn is_retained_by_itself(object: &Object) -> bool {
    !is_paused(object) && matches!(of_object(object), Some(EffectivePolicy::Retain(_)))
}

/// The policy of an object that does not settle its own.
pub(crate) fn inherited(namespace: NamespacePolicy, flag: Choice) -> EffectivePolicy {
    match namespace {
        Ok(value) => annotated_policy(value.as_deref(), PolicySource::NamespaceAnnotation)
            .unwrap_or(chosen(flag, PolicySource::Flag)),
        Err(cause) => undecided(
            BlockReason::PolicyUnreadable,
            format!(
                "{cause}. With --namespace-policy the provider needs the right to get namespaces; \
                 or set the annotation {} on the object",
                names::DELETION_POLICY
            ),
        ),
    }
}

fn annotated_policy(value: Option<&str>, source: PolicySource) -> Option<EffectivePolicy> {
    Some(match value?.parse() {
        Ok(choice) => chosen(choice, source),
        Err(problem) => undecided(BlockReason::InvalidPolicy, format!("{source}: {problem}")),
    })
}

/// For a cause that an annotation on the object overrules.
fn undecided(reason: BlockReason, message: String) -> EffectivePolicy {
    EffectivePolicy::Undecided(Blocker::new(reason, message).with_fixes([fixes::delete()]))
}

fn chosen(choice: Choice, source: PolicySource) -> EffectivePolicy {
    match choice {
        Choice::Delete => EffectivePolicy::Delete(source),
        Choice::Retain => EffectivePolicy::Retain(source),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::managed::resource::object::tests::object;

    fn annotated(policy: &str, spec: Value) -> Object {
        object(json!({"metadata": {"annotations": {names::DELETION_POLICY: policy}}, "spec": spec}))
    }

    fn reason(policy: Option<EffectivePolicy>) -> String {
        let Some(EffectivePolicy::Undecided(blocker)) = policy else { panic!("{policy:?} is decided") };
        blocker.reason.to_string()
    }

    #[test]
    fn exactly_crossplanes_sets_are_supported_and_each_deletes_as_there() {
        let actions = ["Observe", "Create", "Update", "Delete", "LateInitialize", "*"];
        let (mut deleting, mut keeping) = (vec![], vec![]);
        for bits in 1..64 {
            let set: Vec<_> = (0..6).filter(|bit| bits >> bit & 1 == 1).map(|bit| actions[bit]).collect();
            let initials: String = set.iter().map(|action| &action[..1]).collect();
            let spec = json!({"managementPolicies": set, "deletionPolicy": "Orphan"});
            match of_object(&object(json!({"metadata": {}, "spec": spec}))) {
                None => deleting.push(initials),
                Some(EffectivePolicy::Retain(_)) => keeping.push(initials),
                other => assert_eq!(reason(other), "InvalidPolicy"),
            }
        }
        assert_eq!(deleting, ["OD", "OCD", "OCUD", "OCDL", "OCUDL"]);
        assert_eq!(keeping, ["O", "OC", "OU", "OCU", "OL", "OCL", "OUL", "OCUL", "*"]);
    }

    #[test]
    fn retain_works_in_any_letter_case_and_on_an_invalid_spec() {
        for value in ["retain", "Retain", "ORPHAN"] {
            for spec in [json!({}), json!({"references": 7}), json!({"managementPolicies": ["Delete"]})] {
                assert_eq!(
                    of_object(&annotated(value, spec)),
                    Some(EffectivePolicy::Retain(PolicySource::ObjectAnnotation))
                );
            }
        }
    }

    #[test]
    fn the_delete_annotation_does_not_override_the_spec() {
        let policy = of_object(&annotated("delete", json!({"deletionPolicy": "Orphan"})));
        assert_eq!(policy, Some(EffectivePolicy::Retain(PolicySource::Orphan)));
    }

    #[test]
    fn the_namespace_decides_before_the_flag() {
        let policy = |value: Option<&str>, flag| inherited(Ok(value.map(Into::into)), flag);
        assert_eq!(policy(Some("delete"), Choice::Retain), EffectivePolicy::Delete(PolicySource::NamespaceAnnotation));
        assert_eq!(policy(Some("Retain"), Choice::Delete), EffectivePolicy::Retain(PolicySource::NamespaceAnnotation));
        assert_eq!(policy(None, Choice::Retain), EffectivePolicy::Retain(PolicySource::Flag));
    }

    #[test]
    fn a_misspelt_or_unreadable_policy_decides_nothing() {
        assert_eq!(reason(of_object(&annotated("retian", json!({})))), "InvalidPolicy");
        assert_eq!(reason(Some(inherited(Ok(Some("keep".into())), Choice::Delete))), "InvalidPolicy");
        assert_eq!(reason(Some(inherited(Err("forbidden".into()), Choice::Delete))), "PolicyUnreadable");
    }

    #[test]
    fn only_the_exact_word_or_an_empty_set_pauses() {
        let paused = |value| is_paused(&object(json!({"metadata": {"annotations": {names::PAUSED: value}}})));
        assert!(paused("true") && !paused("True") && !paused("false"));
        assert!(is_paused(&object(json!({"metadata": {}, "spec": {"managementPolicies": []}}))));
    }
}
