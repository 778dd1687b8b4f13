//! The runner of a deletion, against the one that was applied. No I/O.

use std::collections::BTreeSet;

use finale_apis::ansible::Runner;
use serde_json::{Value, json};

use super::template::{self, Trust};
use crate::ansible::confinement::Reach;
use crate::text;

/// Volumes that may sign a run in somewhere, and hold nothing that it has made.
const GIVEN: [&str; 3] = ["configMap", "projected", "secret"];
const IRRELEVANT: [&str; 4] = ["name", "downwardAPI", "emptyDir", "ephemeral"];

/// Those to try, in order. The one that there is now may be a repair, but its variables must not aim a run elsewhere.
pub(in crate::ansible) fn runners(applied: &Runner, live: Option<&Runner>) -> Vec<Runner> {
    let live = live.filter(|live| *live != applied).map(|live| {
        let variables = variables(applied).filter(|it| is_plain(it)).chain(variables(live).filter(|it| !is_plain(it)));
        with_variables(live.clone(), variables.cloned().collect())
    });
    live.filter(|live| live != applied).into_iter().chain([applied.clone()]).collect()
}

/// For a Job that its object's namespace no longer takes. A tenant gets only what that namespace has once admitted.
pub(super) fn stranded(runner: &Runner, applied: &Runner, trust: Trust) -> Runner {
    let source = if trust == Trust::Tenant { applied } else { runner };
    let mut stranded = runner.clone();
    stranded.service_account_name = None;
    stranded.pod_template =
        source.pod_template.as_ref().map(|it| template::portable(it, trust)).filter(Value::is_object);
    with_variables(stranded, variables(applied).filter(|it| is_plain(it)).cloned().collect())
}

/// What a run can reach through its pod, and a pod without it cannot: in words.
pub(in crate::ansible) fn reach(runner: &Runner) -> BTreeSet<String> {
    let (spec, own) = (spec(runner), container(runner));
    let volumes = items(&own["volumeMounts"]).filter_map(|mount| {
        let volume = items(&spec["volumes"]).find(|volume| volume["name"] == mount["name"])?;
        let (kind, source) = volume.as_object()?.iter().find(|(kind, _)| !IRRELEVANT.contains(&kind.as_str()))?;
        let part = mount["subPath"].as_str().map(|part| format!("/{part}")).unwrap_or_default();
        let (volume, path) = (format!("the {kind} {}{part}", name_of(source)), mount["mountPath"].as_str()?);
        Some(if GIVEN.contains(&kind.as_str()) { format!("{volume} in {path}") } else { Reach::mount(&volume, path) })
    });
    let sources = items(&own["envFrom"]).chain(variables(runner).map(|it| &it["valueFrom"]));
    let sources = sources.filter_map(Value::as_object).flatten().filter(|(_, source)| source.get("name").is_some());
    let variables = sources.map(|(kind, source)| format!("variables of the {kind} {}", name_of(source)));
    volumes
        .chain(variables)
        .chain(runner.service_account_name.iter().map(|name| format!("the ServiceAccount {name}")))
        .collect()
}

fn name_of(source: &Value) -> String {
    let names: Vec<_> = ["claimName", "secretName", "server", "path", "name", "key"]
        .iter()
        .filter_map(|it| source[it].as_str())
        .collect();
    if names.is_empty() { text::digest(source) } else { names.join(" ") }
}

fn with_variables(mut runner: Runner, variables: Vec<Value>) -> Runner {
    if variables.is_empty() && self::variables(&runner).next().is_none() {
        return runner;
    }
    let mut containers: Vec<_> = items(&spec(&runner)["containers"]).cloned().collect();
    let own = containers.iter().position(template::is_the_runner).map(|at| containers.remove(at));
    containers.insert(0, own.unwrap_or_default());
    json_patch::merge(&mut containers[0], &json!({"env": variables}));
    json_patch::merge(runner.pod_template.get_or_insert_default(), &json!({"spec": {"containers": containers}}));
    runner
}

fn is_plain(variable: &Value) -> bool {
    variable.get("valueFrom").is_none()
}

fn variables(runner: &Runner) -> std::slice::Iter<'_, Value> {
    items(&container(runner)["env"])
}

fn container(runner: &Runner) -> &Value {
    items(&spec(runner)["containers"]).find(|it| template::is_the_runner(it)).unwrap_or(&Value::Null)
}

fn spec(runner: &Runner) -> &Value {
    runner.pod_template.as_ref().map_or(&Value::Null, |template| &template["spec"])
}

fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runner(word: &str) -> Runner {
        let secret = json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": word, "key": "key"}}});
        let spec = json!({"nodeSelector": {"pool": word}, "containers": [{"env": [{"name": "REGION", "value": word}, secret]}]});
        serde_json::from_value(json!({"image": word, "podTemplate": {"spec": spec}})).unwrap()
    }

    #[test]
    fn a_repair_changes_no_variable_and_another_secret_is_a_doubt() {
        let (applied, live) = (runner("old"), runner("new"));
        let [first, second] = &runners(&applied, Some(&live))[..] else { panic!("there are two") };
        assert_eq!(
            (first.image.as_deref(), &container(first)["env"][0]["value"], second),
            (Some("new"), &json!("old"), &applied)
        );
        assert_eq!(Vec::from_iter(&reach(&applied) - &reach(first)), ["variables of the secretKeyRef old key"]);
        assert_eq!(runners(&applied, Some(&applied)).len(), 1);
    }

    #[test]
    fn a_stranded_tenant_has_its_placement_and_plain_variables_as_applied() {
        let stranded = stranded(&runner("new"), &runner("old"), Trust::Tenant);
        let wanted =
            json!({"nodeSelector": {"pool": "old"}, "containers": [{"env": [{"name": "REGION", "value": "old"}]}]});
        assert_eq!((spec(&stranded), stranded.image.as_deref()), (&wanted, Some("new")));
    }
}
