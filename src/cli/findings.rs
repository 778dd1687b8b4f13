//! What blocks a deletion, in words.

use finale_apis::{Blocker, Finding};

use crate::text;

/// Not the blocker's message, whose commands know nothing of the cluster that the user means. But a status that an
/// earlier release wrote has no findings.
pub(super) fn describe(Blocker { message, findings, more_findings, .. }: &Blocker) -> String {
    let mut groups: Vec<(&Finding, Vec<&str>)> = Vec::new();
    for finding in findings {
        let is_alike = |other: &Finding| {
            (&other.thing, &other.task, &other.message) == (&finding.thing, &finding.task, &finding.message)
        };
        match groups.iter_mut().find(|(first, _)| is_alike(first)) {
            Some((_, hosts)) => hosts.extend(finding.host.as_deref()),
            None => groups.push((finding, Vec::from_iter(finding.host.as_deref()))),
        }
    }
    let lines = groups.iter().map(|(finding, hosts)| line(finding, hosts));
    let lines: Vec<_> = lines.chain(more_findings.map(|more| format!("and {more} more"))).collect();
    if lines.is_empty() { message.clone() } else { lines.join("\n") }
}

fn line(Finding { thing, task, message, .. }: &Finding, hosts: &[&str]) -> String {
    let task = task.as_ref().map(|name| format!("task \"{name}\""));
    match (text::enumerate(thing.iter().chain(&task), 2).as_str(), hosts) {
        ("", []) => message.clone(),
        ("", [host]) => format!("- host {host}: {message}"),
        ("", _) => format!("- hosts {}: {message}", text::enumerate(hosts, 5)),
        (what, []) => format!("- {what}: {message}"),
        (what, _) => format!("- {what} on {}: {message}", text::enumerate(hosts, 5)),
    }
}
