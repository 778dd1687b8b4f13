//! The words of a block by the checks, and the lists that any block has.

use std::collections::{BTreeSet, HashMap, HashSet};

use finale_apis::{BlockReason, Blocker, Finding, Fix, Risk};

use super::objection::Objection;
use super::offer;
use crate::ansible::footprint::THINGS_LIMIT;
use crate::text;

/// Leaves room in a message for the lines to paste.
const LIST_LIMIT: usize = 9 * 1024;

pub(super) const NO_TEARDOWN: &str = "the playbook never reads the state, so running it again would only create \
    again. Make its tasks follow `state`, or add teardown.playbookInline or teardown.vars to spec.forProvider. \
    With teardown.leftovers: Remove, Finale undoes its work instead";

pub(in crate::ansible) fn overflowed() -> String {
    format!(
        "the applies made more than a record can hold, which is {THINGS_LIMIT} things, so their absence cannot be \
         proven. Add observe.playbookInline, or teardown.confirm: Trust, to spec.forProvider"
    )
}

/// Every objection with its fix, and then the lines to add to the manifest.
pub(super) fn blocker(ran: &str, objections: &[Objection<'_>], names_to_ignore: Option<&Vec<String>>) -> Blocker {
    let reason = objections.first().map_or(BlockReason::Unobservable, Objection::reason);
    let mut blocker = Blocker::new(reason, format!("the {ran} has run, but absence is not proven:"));
    let groups = groups(objections);
    let line = |group: &Group<'_>| format!("{}. {}.", group.line(), group.first.fix());
    add_tasks(&mut blocker, groups.iter().map(line), groups.iter().map(Group::findings));
    if let Some(names) = names_to_ignore {
        offer::ignore_tasks(&mut blocker, names);
    } else if !objections.iter().any(Objection::is_proof_of_presence) {
        blocker.message += "\nOr add an observe.playbookInline that reports finale_exists. ";
        blocker.fixes.push(Fix::new(
            "Add an observe.playbookInline that reports finale_exists",
            Risk::ProvesLess,
            None,
        ));
        offer::trust(&mut blocker, "To take the teardown's success for proof");
    }
    blocker
}

/// Adds a line for each task, as far as there is room, and the findings of each.
pub(super) fn add_tasks(
    blocker: &mut Blocker,
    lines: impl ExactSizeIterator<Item = String>,
    findings: impl Iterator<Item = impl Iterator<Item = Finding>>,
) {
    let count = lines.len();
    for (position, line) in lines.enumerate() {
        if blocker.message.len() + line.len() > LIST_LIMIT {
            blocker.message += &format!("\n- and {} more tasks", count - position);
            break;
        }
        blocker.message += &format!("\n- {line}");
    }
    // The status may have room for only some, so each task's first finding comes before any task's second.
    let mut ranked: Vec<_> = findings.flat_map(Iterator::enumerate).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    blocker.findings.extend(ranked.into_iter().map(|(_, finding)| finding));
}

/// The given names and then the others, each once.
pub(super) fn with(given: &[String], more: impl Iterator<Item = String>) -> Vec<String> {
    let mut listed = HashSet::new();
    given.iter().cloned().chain(more).filter(|name| listed.insert(name.clone())).collect()
}

pub(super) fn lines(objections: &[Objection<'_>]) -> Vec<String> {
    groups(objections).iter().map(Group::line).collect()
}

/// The names that are ignored already, and those of the objections that may be.
pub(super) fn names_to_ignore(already: &[String], objections: &[Objection<'_>]) -> Vec<String> {
    let tasks =
        objections.iter().filter(|objection| !objection.is_proof_of_presence()).filter_map(|objection| objection.task);
    with(already, tasks.map(|task| task.full_name()))
}

/// The objections of one task and problem, however many hosts and loop items have it.
struct Group<'a> {
    first: &'a Objection<'a>,
    hosts: BTreeSet<&'a str>,
    items: BTreeSet<&'a str>,
}

fn groups<'a>(objections: &'a [Objection<'a>]) -> Vec<Group<'a>> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for first in objections {
        let at = *positions.entry((first.problem, first.task.map(|task| &task.key))).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), || Group { first, hosts: <_>::default(), items: <_>::default() });
        groups[at].hosts.insert(first.host);
        groups[at].items.extend(first.task.map(|task| task.label.as_str()).filter(|label| !label.is_empty()));
    }
    groups
}

impl Group<'_> {
    fn line(&self) -> String {
        let Some(task) = self.first.task else { return self.cause() };
        format!("{task}{} on {} {}", self.items(" for ", ""), text::enumerate(&self.hosts, 5), self.cause())
    }

    fn findings(&self) -> impl Iterator<Item = Finding> {
        let location = self.first.task.map(|task| &task.location).filter(|location| !location.is_empty());
        let at = location.map(|location| format!("at {location}, ")).unwrap_or_default();
        let message = format!("{at}{}{}. {}", self.items("for ", ", "), self.cause(), self.first.fix());
        self.hosts.iter().map(move |host| {
            let mut finding = Finding::new(&message);
            (finding.task, finding.host) = self.first.task.map(|task| (task.full_name(), (*host).into())).unzip();
            finding
        })
    }

    fn items(&self, before: &str, after: &str) -> String {
        if self.items.is_empty() {
            String::new()
        } else {
            format!("{before}{}{after}", text::enumerate(&self.items, 5))
        }
    }

    fn cause(&self) -> String {
        let Objection { message, .. } = self.first;
        if message.is_empty() { self.first.cause().into() } else { format!("{} ({message})", self.first.cause()) }
    }
}
