//! What the user allows: pause, management policies, and whether a deletion retains or deletes.

use finale_apis::ManagementAction::{All, Create, Delete, Observe, Update};
use finale_apis::{Blocker, DeletionPolicy, ManagementAction, names};

use super::Object;
use super::object::CommonSpec;

/// What an annotation or the flag `--deletion-policy` can say.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Choice {
    #[default]
    Delete,
    Retain,
}

impl std::str::FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "delete" => Ok(Self::Delete),
            "retain" | "orphan" => Ok(Self::Retain),
            _ => Err(format!("{text:?} is no deletion policy; write delete or retain")),
        }
    }
}

/// The rule that decides a [`Fate`].
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Rule {
    ManagementPolicies,
    Orphan,
    ObjectAnnotation,
    NamespaceAnnotation,
    Flag,
}

impl std::fmt::Display for Rule {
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
pub(crate) enum Fate {
    Delete(Rule),
    Retain(Rule),
    /// Neither may happen until the user says which.
    Undecided(Blocker),
}

/// The namespace's annotation, or why it could not be read.
pub(crate) type NamespacePolicy = Result<Option<String>, String>;

pub(crate) fn is_paused(object: &Object) -> bool {
    let has_no_policies = |spec: &CommonSpec| spec.management_policies.as_ref().is_some_and(Vec::is_empty);
    object.annotation(names::PAUSED) == Some("true") || object.common.as_ref().is_ok_and(has_no_policies)
}

fn actions(spec: &CommonSpec) -> &[ManagementAction] {
    spec.management_policies.as_deref().unwrap_or(&[All])
}

pub(crate) fn allows(spec: &CommonSpec, action: ManagementAction) -> bool {
    actions(spec).iter().any(|allowed| [action, All].contains(allowed))
}

/// The spec, if it decodes and its management policies are one of the sets that Crossplane supports.
pub(crate) fn valid_spec(object: &Object) -> Result<&CommonSpec, String> {
    let spec = object.common.as_ref().map_err(Clone::clone)?;
    let has = |action| actions(spec).contains(&action);
    let fix = if has(All) {
        actions(spec).iter().any(|action| *action != All).then_some("\"*\" must stand alone")
    } else if !has(Observe) {
        Some("add Observe")
    } else if has(Delete) && !has(Create) && actions(spec).iter().any(|action| ![Observe, Delete].contains(action)) {
        Some(if has(Update) {
            "add Create, or remove Update or Delete"
        } else {
            "add Create, or use [Observe, Delete]"
        })
    } else {
        None
    };
    match fix {
        Some(fix) => Err(format!("spec.managementPolicies is not a supported set: {fix}")),
        None => Ok(spec),
    }
}

/// The fate that the object itself settles, if it does. Only otherwise need its namespace be read.
pub(crate) fn own_fate(object: &Object) -> Option<Fate> {
    let annotated = annotated_fate(object.annotation(names::DELETION_POLICY), Rule::ObjectAnnotation);
    let spec = match valid_spec(object) {
        Ok(spec) => spec,
        Err(_) if matches!(annotated, Some(Fate::Retain(_))) => return annotated,
        Err(problem) => return Some(Fate::Undecided(Blocker::new("InvalidPolicy", problem))),
    };
    if !allows(spec, Delete) {
        Some(Fate::Retain(Rule::ManagementPolicies))
    } else if actions(spec).contains(&All) && spec.deletion_policy == DeletionPolicy::Orphan {
        Some(Fate::Retain(Rule::Orphan))
    } else {
        annotated
    }
}

/// Whether the next pass of a deletion would release the object at once, as far as the object alone tells.
pub(crate) fn is_retained_by_itself(object: &Object) -> bool {
    !is_paused(object) && matches!(own_fate(object), Some(Fate::Retain(_)))
}

/// The fate of an object that does not settle its own.
pub(crate) fn inherited_fate(namespace: NamespacePolicy, flag: Choice) -> Fate {
    match namespace {
        Ok(value) => annotated_fate(value.as_deref(), Rule::NamespaceAnnotation).unwrap_or(chosen(flag, Rule::Flag)),
        Err(cause) => Fate::Undecided(Blocker::new(
            "PolicyUnreadable",
            format!(
                "{cause}. With --namespace-policy the provider needs the right to get namespaces; \
                 or set the annotation {} on the object",
                names::DELETION_POLICY
            ),
        )),
    }
}

fn annotated_fate(value: Option<&str>, rule: Rule) -> Option<Fate> {
    Some(match value?.parse() {
        Ok(choice) => chosen(choice, rule),
        Err(problem) => Fate::Undecided(Blocker::new("InvalidPolicy", format!("{rule}: {problem}"))),
    })
}

fn chosen(choice: Choice, rule: Rule) -> Fate {
    match choice {
        Choice::Delete => Fate::Delete(rule),
        Choice::Retain => Fate::Retain(rule),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::managed::object::tests::object;

    fn annotated(policy: &str, spec: Value) -> Object {
        object(json!({"metadata": {"annotations": {names::DELETION_POLICY: policy}}, "spec": spec}))
    }

    fn reason(fate: Option<Fate>) -> String {
        let Some(Fate::Undecided(blocker)) = fate else { panic!("{fate:?} is decided") };
        blocker.reason
    }

    #[test]
    fn exactly_crossplanes_sets_are_supported_and_each_deletes_as_there() {
        let actions = ["Observe", "Create", "Update", "Delete", "LateInitialize", "*"];
        let (mut deleting, mut keeping) = (vec![], vec![]);
        for bits in 1..64 {
            let set: Vec<_> = (0..6).filter(|bit| bits >> bit & 1 == 1).map(|bit| actions[bit]).collect();
            let initials: String = set.iter().map(|action| &action[..1]).collect();
            let spec = json!({"managementPolicies": set, "deletionPolicy": "Orphan"});
            match own_fate(&object(json!({"metadata": {}, "spec": spec}))) {
                None => deleting.push(initials),
                Some(Fate::Retain(_)) => keeping.push(initials),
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
                assert_eq!(own_fate(&annotated(value, spec)), Some(Fate::Retain(Rule::ObjectAnnotation)));
            }
        }
    }

    #[test]
    fn the_delete_annotation_does_not_override_the_spec() {
        let fate = own_fate(&annotated("delete", json!({"deletionPolicy": "Orphan"})));
        assert_eq!(fate, Some(Fate::Retain(Rule::Orphan)));
    }

    #[test]
    fn the_namespace_decides_before_the_flag() {
        let fate = |value: Option<&str>, flag| inherited_fate(Ok(value.map(Into::into)), flag);
        assert_eq!(fate(Some("delete"), Choice::Retain), Fate::Delete(Rule::NamespaceAnnotation));
        assert_eq!(fate(Some("Retain"), Choice::Delete), Fate::Retain(Rule::NamespaceAnnotation));
        assert_eq!(fate(None, Choice::Retain), Fate::Retain(Rule::Flag));
    }

    #[test]
    fn a_misspelt_or_unreadable_policy_decides_nothing() {
        assert_eq!(reason(own_fate(&annotated("retian", json!({})))), "InvalidPolicy");
        assert_eq!(reason(Some(inherited_fate(Ok(Some("keep".into())), Choice::Delete))), "InvalidPolicy");
        assert_eq!(reason(Some(inherited_fate(Err("forbidden".into()), Choice::Delete))), "PolicyUnreadable");
    }

    #[test]
    fn only_the_exact_word_or_an_empty_set_pauses() {
        let paused = |value| is_paused(&object(json!({"metadata": {"annotations": {names::PAUSED: value}}})));
        assert!(paused("true") && !paused("True") && !paused("false"));
        assert!(is_paused(&object(json!({"metadata": {}, "spec": {"managementPolicies": []}}))));
    }
}
