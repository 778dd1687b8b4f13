//! The receipt: what proves that the work is gone, what stays, and what is knowingly not proven.

use std::collections::BTreeSet;

use finale_apis::ansible::RunKind;
use finale_apis::{Evidence, EvidenceKind};

use super::things::{Excuse, Seen};
use super::{Facts, Verdict, names, naming, target, undo};
use crate::ansible::footprint::Fate;
use crate::text;

pub(super) fn looked(seen: &Seen<'_>) -> String {
    let others = seen.gone.iter().copied().filter(|item| item.made.fate != Some(Fate::Undone));
    match (naming::list(&seen.undone), naming::list(&others.collect::<Vec<_>>())) {
        (undone, others) if undone.is_empty() => format!("a look finds {others} gone"),
        (undone, others) if others.is_empty() => format!("Finale undid {undone}; a look confirms that"),
        (undone, others) => format!("Finale undid {undone}; a look confirms that, and finds {others} gone"),
    }
}

/// What a receipt begins with, and what the checks add to its lists.
pub(super) struct Proof {
    pub kind: EvidenceKind,
    pub text: String,
    /// The names of the tasks whose set-up the teardown keeps.
    pub shared: String,
    /// A line for each task whose work is reported, in place of holding the object.
    pub left_behind: Vec<String>,
}

impl Proof {
    pub fn new(kind: EvidenceKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), shared: String::new(), left_behind: Vec::new() }
    }
}

impl Facts<'_> {
    /// What any verdict knowingly leaves unproven.
    fn caveats(self) -> Vec<(&'static str, String)> {
        let made = self.history.entries().map(|(_, entry)| &entry.task);
        let checked = self
            .runs
            .iter()
            .filter(|(kind, _)| *kind != RunKind::Look)
            .flat_map(|(_, run)| &run.results)
            .filter(|result| result.task.has_run());
        let ignored = made.chain(checked.map(|result| &result.task)).filter(|task| self.is_ignored(task));
        let unknown = if self.history.is_unknown { "what earlier runs made is not all on record" } else { "" };
        let added = if self.history.has_changed_added_hosts { "what commands and requests made on them" } else { "" };
        let interrupted = if self.history.was_interrupted { "what its last tasks made without naming it" } else { "" };
        // Only a report can let such a host pass.
        let teardown = &self.history.teardown;
        let is_passed_over = |host: &&String| !teardown.hosts.contains_key(*host) && !self.is_skipped(host);
        let passed_over = self.hosts_to_check().filter(is_passed_over).filter(|_| teardown.succeeded_as.is_some());
        let departed =
            self.history.footprint.sites.iter().filter(|site| site.is_departed && self.spec.skips_departed_hosts());
        let skipped = self.skipped_hosts().flatten().map(String::as_str).chain(departed.map(|site| site.name()));
        let mut caveats = vec![
            ("ignored tasks", names(ignored)),
            ("hosts that the teardown did not target", text::enumerate(passed_over, 20)),
            ("skipped hosts", text::enumerate(skipped.collect::<BTreeSet<_>>(), 20)),
            ("hosts dropped by an earlier apply", text::enumerate(&self.history.dropped_hosts, 20)),
            ("hosts from add_host", added.into()),
            ("the history is unknown", unknown.into()),
            ("an apply was cut short", interrupted.into()),
        ];
        caveats.extend(target::caveats(self));
        caveats
    }

    pub(super) fn absent(self, proof: Proof, seen: &Seen<'_>) -> Verdict {
        let left_behind = [naming::lines(&seen.left), proof.left_behind].concat().join("; ");
        let mut stays = vec![
            ("reported as left behind".into(), text::shorten(&left_behind, 2048)),
            ("shared set-up of".into(), proof.shared),
        ];
        stays.extend(naming::stays(seen));
        let handed_over = self.history.teardown.handed_over.iter().take(10);
        stays.extend(
            handed_over.map(|(task, heir)| (format!("handed over to {heir}"), format!("the work of \"{task}\""))),
        );
        let caveats = [vec![("not seen by the look", naming::list(&seen.unproven))], self.caveats()].concat();
        let is_by_undo = !seen.undone.is_empty() && proof.kind != EvidenceKind::HandedOver;
        let mut evidence =
            receipt(if is_by_undo { EvidenceKind::Undone } else { proof.kind }, &proof.text, &stays, &caveats);
        if self.spec.removes_leftovers() || seen.stays.contains_key(&Excuse::HandedOver) {
            evidence.undone = seen.undone.iter().map(|item| naming::finding(*item, undo::done(*item))).collect();
            let stays = seen
                .stays
                .iter()
                .flat_map(|(excuse, items)| naming::distinct(items).into_iter().map(|it| (*excuse, it)));
            evidence.remaining =
                stays.map(|(excuse, item)| naming::finding(item, naming::title(excuse, item))).collect();
        }
        Verdict::Absent {
            evidence,
            left_behind: (!left_behind.is_empty())
                .then(|| format!("teardown.leftovers: Report lets the object go, although {left_behind}")),
        }
    }
}

fn receipt(kind: EvidenceKind, proof: &str, stays: &[(String, String)], caveats: &[(&str, String)]) -> Evidence {
    Evidence::new(kind, format!("{proof}{}{}", sentence("Still there", stays), sentence("Not proven", caveats)))
}

/// Each list comes with its title.
fn sentence(start: &str, lists: &[(impl std::fmt::Display, String)]) -> String {
    let lists = lists.iter().filter(|(_, what)| !what.is_empty()).map(|(title, what)| format!("{title}: {what}"));
    let lists = lists.collect::<Vec<_>>().join("; ");
    if lists.is_empty() { lists } else { format!(". {start}: {lists}") }
}
