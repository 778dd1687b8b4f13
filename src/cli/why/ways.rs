//! The ways forward, each as a command that can be pasted into a shell.

use std::collections::HashMap;

use chrono::{DateTime, SecondsFormat, Utc};
use finale_apis::{BlockReason, Fix, Risk, names};
use serde::Serialize;
use serde_json::{Value, json};

use super::chain::Chain;
use super::diagnosis::{Diagnosis, Reason, State};
use crate::cli::cluster::{Cluster, quote};
use crate::managed::Object;
use crate::managed::resource::{EffectivePolicy, PolicySource, fixes, policy};

#[derive(Debug, Serialize)]
pub(super) struct Way {
    pub risk: Risk,
    pub effect: String,
    pub commands: Vec<String>,
}

/// Something to do to an object: `kubectl VERB OBJECT ARGUMENTS`.
struct Action {
    risk: Risk,
    effect: String,
    verb: &'static str,
    arguments: String,
}

impl From<Fix> for Action {
    fn from(Fix { description, risk, patch, .. }: Fix) -> Self {
        let (verb, arguments) = match (patch.as_ref().and_then(as_annotations), patch) {
            (Some(annotations), _) => ("annotate --overwrite", annotations),
            (None, Some(patch)) => ("patch", format!("--type merge -p {}", quote(&patch.to_string()))),
            (None, None) => ("edit", String::new()),
        };
        Self { risk, effect: description, verb, arguments }
    }
}

pub(super) struct Kubectl {
    /// Those that aim a command at the cluster that was asked.
    flags: String,
    now: DateTime<Utc>,
}

impl Kubectl {
    pub fn new(cluster: &Cluster, now: DateTime<Utc>) -> Self {
        Self { flags: cluster.flags(), now }
    }

    /// The ways for some links of a chain, safest first. Objects that need the same share one.
    pub fn ways(&self, chain: &Chain<'_>, positions: impl IntoIterator<Item = usize>) -> Vec<Way> {
        let (mut ways, mut places) = (self.for_apply(&chain.links[0].diagnosis), HashMap::new());
        let is_being_deleted = chain.links[0].diagnosis.object.is_terminating();
        for position in positions {
            let diagnosis = &chain.links[position].diagnosis;
            let mut actions = self.actions(diagnosis, position == 0);
            if is_being_deleted && !diagnosis.object.is_terminating() {
                let effect = "Delete what still refers to it, with what that made unless it is retained".into();
                actions.push(Action {
                    risk: Risk::TearsDown,
                    effect,
                    verb: "delete",
                    arguments: "--wait=false".into(),
                });
            }
            for Action { risk, effect, verb, arguments } in actions {
                let place = *places.entry((risk, effect.clone())).or_insert(ways.len());
                if place == ways.len() {
                    ways.push(Way { risk, effect, commands: Vec::new() });
                }
                let command = format!("kubectl{} {verb} {} {arguments}", self.flags, diagnosis.key.for_kubectl());
                ways[place].commands.push(command.trim_end().into());
            }
        }
        if chain.links.iter().any(|link| link.diagnosis.reason == Reason::NotStarted) {
            let columns = "NAMESPACE:.metadata.namespace,HOLDER:.spec.holderIdentity,RENEWED:.spec.renewTime";
            let query = format!("get leases -A --field-selector metadata.name=finale -o custom-columns={columns}");
            let effect = "See whether a provider is running. One that is renews its Lease every few seconds".into();
            ways.insert(0, Way { risk: Risk::None, effect, commands: vec![format!("kubectl{} {query}", self.flags)] });
        }
        ways.sort_by_key(|way| way.risk);
        ways
    }

    fn for_apply(&self, Diagnosis { object, apply, .. }: &Diagnosis<'_>) -> Vec<Way> {
        let way = |effect: &str, verb| {
            let command = format!("finale {verb}{} {}", self.flags, object.key.for_kubectl());
            Way { risk: Risk::None, effect: effect.into(), commands: vec![command] }
        };
        let field = |name| object.status.at_provider.as_ref().and_then(|fields| fields.get(name));
        let last = field("history").and_then(|history| history.as_array()?.last());
        match apply {
            Some(_) if field("plan").is_some() => vec![way("Review the plan, and approve it", "approve")],
            Some(_) if last.is_some_and(|last| last["result"] != "Succeeded") => {
                vec![
                    way("Read the output of the last run", "logs"),
                    way("Remove the cause, and then apply at once", "run"),
                ]
            }
            _ => Vec::new(),
        }
    }

    /// The blocker's fixes, and what else the reason alone tells.
    fn actions(&self, diagnosis: &Diagnosis<'_>, is_root: bool) -> Vec<Action> {
        let Diagnosis { object, state, reason, .. } = diagnosis;
        let mut own = self.for_reason(diagnosis, is_root);
        // Only a provider that is at work on the object acts on the annotation.
        let is_served = object.has_our_finalizer() && matches!(reason, Reason::Block(_));
        let letting_go = match state {
            State::Stuck if is_served => Some("Let the stuck object go, and leave what it made"),
            State::Waiting if is_root => Some("Stop waiting: let the object go, and leave what it made"),
            _ => None,
        };
        let saved = diagnosis.fixes().iter().filter(|fix| fix.patch != fixes::retain().patch);
        let saved: Vec<Action> = saved.cloned().map(Action::from).collect();
        own.retain(|own| !saved.iter().any(|fix| (fix.risk, &fix.arguments) == (own.risk, &own.arguments)));
        // Last, since a fix that keeps one thing leaves less.
        own.into_iter().chain(saved).chain(letting_go.map(retain)).collect()
    }

    fn for_reason(&self, Diagnosis { object, state, reason, .. }: &Diagnosis<'_>, is_root: bool) -> Vec<Action> {
        use BlockReason::{Finalizers, InvalidPolicy, KindRemoved, KindUnreadable, PolicyUnreadable};
        match (state, reason) {
            (_, Reason::Paused) => resume(object),
            (_, Reason::Block(InvalidPolicy)) if policy::valid_spec(object).is_err() => vec![edit("Correct the spec")],
            (_, Reason::Block(InvalidPolicy | PolicyUnreadable | KindRemoved)) => vec![fixes::delete().into()],
            (_, Reason::Block(KindUnreadable)) => vec![self.retry(), fixes::delete().into()],
            (_, Reason::Block(Finalizers)) => vec![skip_others(object)],
            (State::Stuck, Reason::NotStarted) => vec![abandon(object)],
            (State::Stuck, _) => vec![self.retry(), edit("Repair the spec. Any edit starts a fresh attempt")],
            (State::WouldBlock, _) => vec![edit("Repair the spec")],
            (State::WouldRetain, _) if is_root => opt_in(object).into_iter().map(Action::from).collect(),
            _ => Vec::new(),
        }
    }

    fn retry(&self) -> Action {
        let token = self.now.to_rfc3339_opts(SecondsFormat::Secs, true);
        annotate("Remove the cause, and then try again at once", names::RECONCILE_REQUESTED_AT, token.into())
    }
}

fn resume(object: &Object) -> Vec<Action> {
    let by_annotation = (object.annotation(names::PAUSED) == Some("true"))
        .then(|| annotate("End the pause", names::PAUSED, Value::Null));
    let has_no_policies = object.common.as_ref().is_ok_and(|spec| spec.management_policies == Some(Vec::new()));
    let by_policies = has_no_policies.then(|| {
        let effect = "End the pause, and let the provider do everything, a teardown included";
        Fix::new(effect, Risk::TearsDown, Some(json!({"spec": {"managementPolicies": ["*"]}}))).into()
    });
    by_annotation.into_iter().chain(by_policies).collect()
}

/// A read-only object has none: it is meant to leave its resource.
fn opt_in(object: &Object) -> Option<Fix> {
    match policy::of_object(object) {
        Some(EffectivePolicy::Retain(PolicySource::ManagementPolicies)) => None,
        Some(EffectivePolicy::Retain(PolicySource::Orphan)) => Some(fixes::undo_orphan()),
        _ => Some(fixes::delete()),
    }
}

fn retain(effect: &str) -> Action {
    Action { effect: effect.into(), ..fixes::retain().into() }
}

fn skip_others(object: &Object) -> Action {
    let effect = "Only if their controllers are gone for good, remove the other finalizers";
    let is_other = |name: &str| !object.has_our_finalizer() || object.foreign_finalizers().any(|other| other == name);
    remove_finalizers(object, effect, is_other)
}

fn abandon(object: &Object) -> Action {
    let effect = "Only if the provider is gone for good, remove its finalizer, and leave what the object made";
    remove_finalizers(object, effect, |name| name == names::FINALIZER)
}

/// The patch fails if the list has changed since, so it never drops or brings back another finalizer.
fn remove_finalizers(object: &Object, effect: &str, is_unwanted: impl Fn(&str) -> bool) -> Action {
    let (path, all) = ("/metadata/finalizers", object.finalizers());
    let kept: Vec<_> = all.iter().filter(|name| !is_unwanted(name)).collect();
    let patch = json!([{"op": "test", "path": path, "value": all}, {"op": "replace", "path": path, "value": kept}]);
    let arguments = format!("--type json -p {}", quote(&patch.to_string()));
    Action { risk: Risk::SkipsCleanup, effect: effect.into(), verb: "patch", arguments }
}

fn edit(effect: &str) -> Action {
    Fix::new(effect, Risk::None, None).into()
}

fn annotate(effect: &str, key: &str, value: Value) -> Action {
    Fix::new(effect, Risk::None, Some(json!({"metadata": {"annotations": {key: value}}}))).into()
}

/// The arguments of `kubectl annotate`, for a patch that does nothing else.
fn as_annotations(patch: &Value) -> Option<String> {
    let annotations = patch.pointer("/metadata/annotations")?.as_object()?;
    let argument = |(key, value): (&String, &Value)| match value.as_str() {
        Some(value) => format!("{}={}", quote(key), quote(value)),
        None => format!("{}-", quote(key)),
    };
    let arguments: Vec<_> = annotations.iter().map(argument).collect();
    // The status is not trusted, and kubectl would take a key such as `--server` for a flag.
    let is_ours = |key: &String| key.starts_with("crossplane.io/") || key.starts_with("finale.crossplane.io/");
    (annotations.keys().all(is_ours) && *patch == json!({"metadata": {"annotations": annotations}}))
        .then(|| arguments.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_patch_cannot_give_kubectl_a_flag() {
        let arguments = |key: &str| annotate("", key, "x".into()).arguments;
        assert_eq!(arguments(names::PAUSED), "crossplane.io/paused=x");
        assert_eq!(arguments("--server"), r#"--type merge -p '{"metadata":{"annotations":{"--server":"x"}}}'"#);
    }
}
