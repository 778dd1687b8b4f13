//! The words of a block and of a receipt.

use std::collections::{BTreeSet, HashMap};

use super::finding::Finding;
use crate::managed::Evidence;
use crate::text;

/// Leaves room in a message for the lines to paste.
const LIST_LIMIT: usize = 9 * 1024;

pub(super) const NO_TEARDOWN: &str = "the playbook never reads the state, so running it again would only create \
    again. Make its tasks follow `state`, or add teardown.playbookInline or teardown.vars to spec.forProvider";

pub(super) const OVERFLOWED: &str = "the applies changed more than a record can hold, so checks cannot be compared \
    with them. Add observe.playbookInline, or teardown.confirm: Trust, to spec.forProvider";

/// Every finding with its fix, and then the lines to add to the manifest.
pub(super) fn findings(findings: &[Finding<'_>], names_to_ignore: Option<&Vec<String>>) -> String {
    let mut message = "the teardown has run, but absence is not proven:".to_owned();
    let lines = lines(findings, |finding| format!(". {}.", finding.fix()));
    for (position, line) in lines.iter().enumerate() {
        if message.len() + line.len() > LIST_LIMIT {
            message += &format!("\n- and {} more tasks", lines.len() - position);
            break;
        }
        message += &format!("\n- {line}");
    }
    if let Some(names) = names_to_ignore {
        message += &format!("\nTo ignore these tasks, add to spec.forProvider:\n  teardown:\n    ignoreTasks:");
        message.extend(names.iter().map(|name| format!("\n      - {}", serde_json::json!(name))));
    } else if !findings.iter().any(Finding::is_proof_of_presence) {
        message += &format!(
            "\nOr add an observe.playbookInline that reports finale_exists. \
            To take the teardown's success for proof, add to spec.forProvider:\n  teardown:\n    confirm: Trust"
        );
    }
    message
}

pub(super) fn left_behind(findings: &[Finding<'_>]) -> String {
    format!("teardown.leftovers: Report lets the object go, although {}", lines(findings, |_| String::new()).join("; "))
}

/// The names that are ignored already, and those of the findings that may be.
pub(super) fn names_to_ignore(already: &[String], findings: &[Finding<'_>]) -> Vec<String> {
    let tasks = findings.iter().filter(|finding| !finding.is_proof_of_presence()).filter_map(|finding| finding.task);
    let mut seen = BTreeSet::new();
    already.iter().cloned().chain(tasks.map(|task| task.full_name())).filter(|name| seen.insert(name.clone())).collect()
}

pub(super) fn receipt(kind: &str, proof: &str, caveats: &[(&str, String)]) -> Evidence {
    let caveats = caveats.iter().filter(|(_, what)| !what.is_empty()).map(|(title, what)| format!("{title}: {what}"));
    match caveats.collect::<Vec<_>>().join("; ") {
        caveats if caveats.is_empty() => Evidence::new(kind, proof),
        caveats => Evidence::new(kind, format!("{proof}. Not proven: {caveats}")),
    }
}

/// One line for each task and problem, however many hosts and loop items have it.
fn lines(findings: &[Finding<'_>], ending: impl Fn(&Finding<'_>) -> String) -> Vec<String> {
    let mut groups: Vec<Vec<&Finding<'_>>> = Vec::new();
    let mut positions = HashMap::new();
    for finding in findings {
        let at = *positions.entry((finding.problem, finding.task.map(|task| &task.key))).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(finding);
    }
    let line = |group: &Vec<&Finding<'_>>| {
        let first = group[0];
        let Some(task) = first.task else { return format!("{}{}", first.cause(), ending(first)) };
        let hosts: BTreeSet<_> = group.iter().map(|finding| finding.host).collect();
        let labels = group.iter().filter_map(|finding| finding.task).map(|task| &task.label);
        let items = text::enumerate(labels.filter(|label| !label.is_empty()).collect::<BTreeSet<_>>(), 5);
        let items = if items.is_empty() { items } else { format!(" for {items}") };
        let said = if first.message.is_empty() { String::new() } else { format!(" ({})", first.message) };
        format!("{task}{items} on {} {}{said}{}", text::enumerate(hosts, 5), first.cause(), ending(first))
    };
    groups.iter().map(line).collect()
}
