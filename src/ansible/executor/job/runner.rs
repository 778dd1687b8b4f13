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
/// These decide where a name leads.
const NAMING: [&str; 2] = ["dnsConfig", "hostAliases"];

/// The runner that there is now, if that is another. Its variables must not aim a run elsewhere.
pub(super) fn repair(applied: &Runner, live: Option<&Runner>) -> Option<Runner> {
    let live = live.filter(|live| *live != applied).map(|live| {
        // As with credentials, what came from a Secret may now come from another. The order counts for `$(NAME)`.
        let is_secret = |it: &Value| it["valueFrom"].get("secretKeyRef").is_some();
        let variable = |was| {
            variables(live).find(|it| is_secret(was) && is_secret(it) && it["name"] == was["name"]).unwrap_or(was)
        };
        let [before, now] = [applied, live].map(|it| &container(it)["envFrom"]);
        let secret = |source: &Value| source["secretRef"].get("name").cloned();
        let is_new = |it: &Value| secret(it).is_some() && items(before).all(|was| secret(was) != secret(it));
        let sources = items(before).enumerate().map(|(at, was)| {
            now.get(at).filter(|it| secret(was).is_some() && is_new(it) && it["prefix"] == was["prefix"]).unwrap_or(was)
        });
        let sources = if before.is_null() { Value::Null } else { sources.cloned().collect() };
        with_variables(live.clone(), variables(applied).map(variable), &sources)
    });
    live.filter(|live| live != applied)
}

/// For a Job that its object's namespace no longer takes. A tenant gets only what that namespace has once admitted.
pub(super) fn stranded(runner: &Runner, applied: &Runner, trust: Trust) -> Runner {
    let mut stranded = if trust == Trust::Tenant { applied } else { runner }.clone();
    stranded.service_account_name = None;
    stranded.pod_template = stranded.pod_template.map(|it| template::portable(&it, trust)).filter(Value::is_object);
    with_variables(stranded, variables(applied).filter(|it| is_plain(it)), &Value::Null)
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
    let sources = items(&own["envFrom"]).map(|source| ("variables", source));
    let sources = sources.chain(variables(runner).filter_map(|it| Some((it["name"].as_str()?, &it["valueFrom"]))));
    let variables = sources.filter_map(|(name, source)| {
        let (kind, source) = source.as_object()?.iter().find(|(_, source)| source.get("name").is_some())?;
        Some(format!("{name} of the {kind} {}", name_of(source)))
    });
    let names = NAMING.iter().filter_map(|field| Some(format!("the {field} {}", spec.get(field)?)));
    volumes
        .chain(variables)
        .chain(names)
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

fn with_variables<'a>(mut runner: Runner, variables: impl Iterator<Item = &'a Value>, sources: &Value) -> Runner {
    let variables: Vec<_> = variables.collect();
    if self::variables(&runner).eq(variables.iter().copied()) && container(&runner)["envFrom"] == *sources {
        return runner;
    }
    let mut containers: Vec<_> = items(&spec(&runner)["containers"]).cloned().collect();
    let own = containers.iter().position(template::is_the_runner).map(|at| containers.remove(at));
    containers.insert(0, own.unwrap_or_default());
    let variables = Some(variables).filter(|variables| !variables.is_empty());
    json_patch::merge(&mut containers[0], &json!({"env": variables, "envFrom": sources}));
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
        let repair = &repair(&applied, Some(&live)).unwrap();
        assert_eq!((repair.image.as_deref(), &container(repair)["env"][0]["value"]), (Some("new"), &json!("old")));
        assert_eq!(Vec::from_iter(&reach(&applied) - &reach(repair)), ["KEY of the secretKeyRef old key"]);
    }

    fn with(container: Value) -> Runner {
        serde_json::from_value(json!({"podTemplate": {"spec": {"containers": [container]}}})).unwrap()
    }

    fn one_from(kind: &str, names: &[&str]) -> Runner {
        let variable = |(key, name)| json!({"name": key, "valueFrom": {kind: {"name": name, "key": "a"}}});
        with(json!({"env": Value::from_iter(["A", "B"].iter().zip(names).map(variable))}))
    }

    fn all_from(kind: &str, names: &[&str]) -> Runner {
        with(json!({"envFrom": Value::from_iter(names.iter().map(|name| json!({kind: {"name": name}})))}))
    }

    #[test]
    fn a_repair_takes_no_other_config_map_order_or_prefix() {
        for (applied, live) in [
            (one_from("configMapKeyRef", &["prod"]), one_from("configMapKeyRef", &["staging"])),
            (one_from("secretKeyRef", &["prod"]), one_from("configMapKeyRef", &["prod"])),
            (all_from("configMapRef", &["prod"]), all_from("configMapRef", &["staging"])),
            (all_from("secretRef", &["prod", "staging"]), all_from("secretRef", &["staging", "prod"])),
            (all_from("secretRef", &["prod"]), with(json!({"envFrom": [{"prefix": "X", "secretRef": {"name": "a"}}]}))),
        ] {
            assert_eq!(repair(&applied, Some(&live)), None, "{live:?}");
        }
    }

    #[test]
    fn whatever_else_may_lead_elsewhere_is_a_doubt() {
        let alias =
            |ip| serde_json::from_value(json!({"podTemplate": {"spec": {"hostAliases": [{"ip": ip}]}}})).unwrap();
        for (applied, live) in [
            (one_from("secretKeyRef", &["prod", "staging"]), one_from("secretKeyRef", &["staging", "prod"])),
            (all_from("secretRef", &["prod"]), all_from("secretRef", &["staging"])),
            (alias("192.0.2.1"), alias("192.0.2.2")),
        ] {
            assert_eq!(repair(&applied, Some(&live)).as_ref(), Some(&live));
            assert!(!reach(&applied).is_subset(&reach(&live)), "{live:?}");
        }
    }

    #[test]
    fn variables_keep_their_order_and_none_is_added() {
        let from_a_map = |name| json!({"name": name, "valueFrom": {"configMapKeyRef": {"name": "a", "key": "a"}}});
        let applied = with(json!({"env": [from_a_map("TENANT"), {"name": "DB", "value": "$(TENANT)"}]}));
        let live =
            with(json!({"env": [from_a_map("DB"), from_a_map("NEW")], "envFrom": [{"secretRef": {"name": "a"}}]}));
        assert_eq!(repair(&applied, Some(&live)), None);
    }

    #[test]
    fn a_stranded_tenant_has_its_image_placement_and_plain_variables_as_applied() {
        let stranded = stranded(&runner("new"), &runner("old"), Trust::Tenant);
        let wanted =
            json!({"nodeSelector": {"pool": "old"}, "containers": [{"env": [{"name": "REGION", "value": "old"}]}]});
        assert_eq!((spec(&stranded), stranded.image.as_deref()), (&wanted, Some("old")));
    }
}
