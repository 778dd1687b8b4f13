//! The ways forward, each as a kubectl command that can be pasted into a shell.

use std::collections::HashMap;
use std::path::Path;

use chrono::{DateTime, SecondsFormat, Utc};
use finale_apis::names;
use serde::Serialize;
use serde_json::{Value, json};

use super::chain::{Chain, Link};
use super::finding::{Finding, State};
use crate::managed::Object;
use crate::managed::resource::{EffectivePolicy, PolicySource, policy};

/// What a way gives up, from least to most.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub(super) enum Risk {
    None,
    /// More is torn down, in order and with proof.
    TearsDown,
    ProvesLess,
    LeavesBehind,
    /// A controller loses its say, and nothing records what remains.
    SkipsCleanup,
}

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

pub(super) struct Kubectl {
    /// The program, with the flags that aim it at the cluster that was asked.
    program: String,
    now: DateTime<Utc>,
}

impl Kubectl {
    pub fn new(kubeconfig: Option<&Path>, context: Option<&str>, now: DateTime<Utc>) -> Self {
        let mut program = "kubectl".to_owned();
        program.extend(kubeconfig.map(|file| format!(" --kubeconfig={}", quote(&file.to_string_lossy()))));
        program.extend(context.map(|name| format!(" --context={}", quote(name))));
        Self { program, now }
    }

    /// The ways for some links of a chain, safest first. Objects that need the same share one.
    pub fn ways(&self, chain: &Chain<'_>, positions: impl IntoIterator<Item = usize>) -> Vec<Way> {
        let (mut ways, mut places) = (Vec::new(), HashMap::new());
        let is_being_deleted = chain.links[0].finding.object.is_terminating();
        for position in positions {
            let link = &chain.links[position];
            let role = if position == 0 { Role::Subject } else { Role::Referrer { is_in_the_way: is_being_deleted } };
            for Action { risk, effect, verb, arguments } in self.actions(link, role) {
                let place = *places.entry((risk, effect.clone())).or_insert(ways.len());
                if place == ways.len() {
                    ways.push(Way { risk, effect, commands: Vec::new() });
                }
                let command = format!("{} {verb} {} {arguments}", self.program, link.finding.key.for_kubectl());
                ways[place].commands.push(command.trim_end().into());
            }
        }
        if may_lack_a_provider(chain) {
            let columns = "NAMESPACE:.metadata.namespace,HOLDER:.spec.holderIdentity,RENEWED:.spec.renewTime";
            let query = format!("get leases -A --field-selector metadata.name=finale -o custom-columns={columns}");
            let effect = "See whether a provider is running. One that is renews its Lease every few seconds".into();
            ways.insert(0, Way { risk: Risk::None, effect, commands: vec![format!("{} {query}", self.program)] });
        }
        ways.sort_by_key(|way| way.risk);
        ways
    }

    fn actions(&self, link: &Link<'_>, role: Role) -> Vec<Action> {
        let Finding { object, state, reason, .. } = &link.finding;
        let mut actions = match (state, reason.as_str()) {
            (_, "Paused") => resume(object),
            (_, "InvalidPolicy") if policy::valid_spec(object).is_err() => vec![edit("Correct the spec")],
            (_, "InvalidPolicy" | "PolicyUnreadable") => vec![choose_delete()],
            (_, "KindRemoved") => vec![choose_delete()],
            (_, "KindUnreadable") => vec![self.retry(), choose_delete()],
            (_, "ValueUnknown") => {
                vec![
                    self.retry(),
                    edit(&format!("Give the values as JSON, in the annotation {}", names::APPLIED_VALUES)),
                ]
            }
            (_, "Finalizers") if object.has_our_finalizer() => vec![skip(object, object.foreign_finalizers())],
            (_, "Finalizers") => vec![skip(object, object.finalizers().iter().map(String::as_str))],
            (State::Stuck, "NotStarted") => vec![abandon(object)],
            (State::Stuck, _) => vec![self.retry(), edit("Repair the spec. Any edit starts a fresh attempt")],
            (State::WouldBlock, _) => vec![edit("Repair the spec")],
            (State::WouldRetain, _) if role == Role::Subject => opt_in(object).into_iter().collect(),
            _ => Vec::new(),
        };
        if let Some(suggestion) = &link.finding.suggestion {
            actions.push(patch(Risk::ProvesLess, &suggestion.purpose, "merge", &suggestion.patch));
        }
        if role == (Role::Referrer { is_in_the_way: true }) && !object.is_terminating() {
            let effect = "Delete what still refers to it, with what that made unless it is retained".into();
            actions.push(Action { risk: Risk::TearsDown, effect, verb: "delete", arguments: "--wait=false".into() });
        }
        // Only a provider that is at work on the object acts on the annotation.
        let is_heard = object.has_our_finalizer() && !["Paused", "NotStarted"].contains(&reason.as_str());
        if is_heard && *state == State::Stuck {
            actions.push(retain("Let the stuck object go, and leave what it made"));
        } else if role == Role::Subject && *state == State::Waiting {
            actions.push(retain("Stop waiting: let the object go, and leave what it made"));
        }
        actions
    }

    fn retry(&self) -> Action {
        let token = self.now.to_rfc3339_opts(SecondsFormat::Secs, true);
        let request = format!("{}={token}", names::RECONCILE_REQUESTED_AT);
        annotate(Risk::None, "Mend the cause, and then try again at once", request)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Subject,
    Referrer { is_in_the_way: bool },
}

fn may_lack_a_provider(chain: &Chain<'_>) -> bool {
    chain.links.iter().any(|link| link.finding.reason == "NotStarted")
}

fn resume(object: &Object) -> Vec<Action> {
    let by_annotation = (object.annotation(names::PAUSED) == Some("true"))
        .then(|| annotate(Risk::None, "End the pause", format!("{}-", names::PAUSED)));
    let has_no_policies = object.common.as_ref().is_ok_and(|spec| spec.management_policies == Some(Vec::new()));
    let by_policies = has_no_policies.then(|| {
        let effect = "End the pause, and let the provider do everything, a teardown included";
        patch(Risk::TearsDown, effect, "merge", &json!({"spec": {"managementPolicies": ["*"]}}))
    });
    by_annotation.into_iter().chain(by_policies).collect()
}

/// A read-only object has none: it is meant to leave its resource.
fn opt_in(object: &Object) -> Option<Action> {
    match policy::of_object(object) {
        Some(EffectivePolicy::Retain(PolicySource::ManagementPolicies)) => None,
        Some(EffectivePolicy::Retain(PolicySource::Orphan)) => {
            let effect = "Have a deletion tear down what the object made";
            Some(patch(Risk::TearsDown, effect, "merge", &json!({"spec": {"deletionPolicy": "Delete"}})))
        }
        _ => Some(choose_delete()),
    }
}

fn choose_delete() -> Action {
    let effect = "Have a deletion tear down what the object made";
    annotate(Risk::TearsDown, effect, format!("{}=delete", names::DELETION_POLICY))
}

fn retain(effect: &str) -> Action {
    annotate(Risk::LeavesBehind, effect, format!("{}=retain", names::DELETION_POLICY))
}

fn skip<'a>(object: &Object, finalizers: impl Iterator<Item = &'a str>) -> Action {
    let effect = "Only if their controllers are gone for good, remove the other finalizers";
    remove_finalizers(object, effect, &finalizers.collect::<Vec<_>>())
}

fn abandon(object: &Object) -> Action {
    let effect = "Only if the provider is gone for good, remove its finalizer, and leave what the object made";
    remove_finalizers(object, effect, &[names::FINALIZER])
}

/// The patch fails if the list has changed since, so it never drops or brings back another finalizer.
fn remove_finalizers(object: &Object, effect: &str, unwanted: &[&str]) -> Action {
    let (path, all) = ("/metadata/finalizers", object.finalizers());
    let rest: Vec<_> = all.iter().filter(|name| !unwanted.contains(&name.as_str())).collect();
    let steps = json!([{"op": "test", "path": path, "value": all}, {"op": "replace", "path": path, "value": rest}]);
    patch(Risk::SkipsCleanup, effect, "json", &steps)
}

fn edit(effect: &str) -> Action {
    Action { risk: Risk::None, effect: effect.into(), verb: "edit", arguments: String::new() }
}

fn annotate(risk: Risk, effect: &str, annotation: String) -> Action {
    Action { risk, effect: effect.into(), verb: "annotate --overwrite", arguments: annotation }
}

fn patch(risk: Risk, effect: &str, r#type: &str, patch: &Value) -> Action {
    let arguments = format!("--type {type} -p {}", quote(&patch.to_string()));
    Action { risk, effect: effect.into(), verb: "patch", arguments }
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).expect("neither an argument nor JSON holds a NUL").into()
}
