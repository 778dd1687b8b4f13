//! The fixes that a block offers. Each is added twice: to its `fixes`, and to its message as something to paste.

use finale_apis::ansible::ACCEPT_HOST_KEY;
use finale_apis::names::RECONCILE_REQUESTED_AT;
use finale_apis::{Blocker, Fix, Risk};
use serde_json::{Value, json};

use crate::ansible::accept;
use crate::ansible::spec::Spec;
use crate::text;

pub(super) fn trust(blocker: &mut Blocker, purpose: &str) {
    set(blocker, purpose, "confirm", "Trust".into(), " Trust");
}

pub(super) fn ignore_tasks(blocker: &mut Blocker, names: &[String]) {
    set(blocker, "To ignore these tasks", "ignoreTasks", json!(names), &lines(names));
}

pub(super) fn keep(blocker: &mut Blocker, purpose: &str, patterns: &[String]) {
    set(blocker, purpose, "keep", json!(patterns), &lines(patterns));
    blocker.fixes.last_mut().into_iter().for_each(|fix| fix.risk = Risk::LeavesBehind);
}

fn lines(items: &[String]) -> String {
    items.iter().map(|item| format!("\n      - {}", json!(item))).collect()
}

pub(super) fn skip_hosts(blocker: &mut Blocker, purpose: &str, spec: &Spec, more: &[&String]) {
    let patterns = json!(spec.teardown.skip_hosts.iter().chain(more.iter().copied()).collect::<Vec<_>>());
    set(blocker, purpose, "skipHosts", patterns.clone(), &format!(" {patterns}"));
}

/// It also requests a reconcile, since a teardown that has failed would otherwise wait out its back-off.
pub(super) fn accept_machines(blocker: &mut Blocker, purpose: &str, spec: &Spec, hosts: &[&String]) {
    let names = accept::with(&spec.object, hosts.iter().copied());
    let command = accept::command(&spec.object, &names);
    blocker.message += &format!("{purpose}: {command} {RECONCILE_REQUESTED_AT}=$(date +%s)");
    let request = text::digest(&(&names, spec.object.request()));
    let patch = json!({"metadata": {"annotations": {ACCEPT_HOST_KEY: names, RECONCILE_REQUESTED_AT: request}}});
    let description = format!("Only if you are sure that the work is there, tear down on whatever answers for {names}");
    blocker.fixes.push(Fix::new(description, Risk::ActsElsewhere, Some(patch)));
}

/// What only the user can do.
pub(super) fn advice(blocker: &mut Blocker, advice: &str) {
    blocker.message += advice;
    blocker.fixes.push(Fix::new(advice.trim().trim_end_matches('.'), Risk::None, None));
}

/// Sets a field of `teardown`. `yaml` is the same value as the message shows it.
pub(super) fn set(blocker: &mut Blocker, purpose: &str, field: &str, value: Value, yaml: &str) {
    blocker.message += if blocker.message.ends_with(' ') { "" } else { "\n" };
    blocker.message += &format!("{purpose}, add to spec.forProvider:\n  teardown:\n    {field}:{yaml}");
    let patch = json!({"spec": {"forProvider": {"teardown": {field: value}}}});
    blocker.fixes.push(Fix::new(format!("{purpose}, set teardown.{field}"), Risk::ProvesLess, Some(patch)));
}
