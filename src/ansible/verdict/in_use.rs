//! A teardown that could not remove its own things without those of another object.

use finale_apis::{BlockReason, Blocker, Finding};

use super::things::Seen;
use super::{Facts, Ruling, Verdict, explain, naming, offer, undo};
use crate::ansible::footprint::Fate;
use crate::ansible::history::{History, Withheld};
use crate::ansible::run::Flag;

/// For the message of a teardown that has failed, perhaps for want of one of these.
pub(in crate::ansible) fn skipped(history: &History) -> String {
    let lines = explain::with(&[], history.teardown.withheld.iter().map(|it| format!("\n{} {}.", it.task, cause(it))));
    lines.into_iter().take(5).collect()
}

fn cause(it: &Withheld) -> String {
    format!("was skipped, since it may remove what {} claims", it.claimant.as_deref().unwrap_or("another object"))
}

/// A skipped task holds nothing by itself if it names just what stays, which a look shows. A command may do more.
pub(super) fn nothing_withheld(facts: Facts<'_>, seen: &Seen<'_>) -> Ruling {
    let Facts { spec, history, .. } = facts;
    let has_left_some = !seen.left.is_empty() && !spec.reports_leftovers();
    // What an undo has finished leaves a command nothing to do, unless that acts where no look sees.
    let is_undone = spec.removes_leftovers() && !facts.needs_present_check();
    let is_needless = is_undone || history.teardown.is_all_handed_over;
    let holds = |it: &&Withheld| {
        let is_a_command = it.task.is(Flag::Opaque) && !is_needless;
        !facts.is_ignored(&it.task)
            && !facts.is_skipped(&it.host)
            && (is_a_command || (has_left_some && !spec.removes_leftovers()))
    };
    let withheld: Vec<_> = history.teardown.withheld.iter().filter(holds).collect();
    let in_use: Vec<_> =
        seen.left.iter().copied().filter(|it| has_left_some && it.made.fate == Some(Fate::InUse)).collect();
    if withheld.is_empty() && in_use.is_empty() {
        return Ok(());
    }
    if withheld.iter().any(|it| it.claimant.is_none()) {
        let cause = "another object has given up its claim, so the teardown can now run whole";
        return Err(Verdict::Present(Some(Blocker::new(BlockReason::StillPresent, cause))));
    }
    let mut blocker =
        Blocker::new(BlockReason::InUse, "the rest cannot be removed without what another object claims:");
    let finding = |it: &&Withheld| {
        let mut finding = Finding::new(cause(it));
        (finding.task, finding.host) = (Some(it.task.full_name()), Some(it.host.clone()));
        [finding].into_iter()
    };
    let lines = explain::with(&[], withheld.iter().map(|it| format!("{} on {} {}", it.task, it.host, cause(it))));
    explain::add_tasks(&mut blocker, lines.into_iter(), withheld.iter().map(finding));
    naming::add_left(&mut blocker, spec, &seen.left, "is still there");
    let advice = "\nDelete that object too, or have the teardown remove each thing with a task of its own. ";
    offer::advice(&mut blocker, advice);
    undo::offer(&mut blocker, spec, history, seen);
    if !seen.left.is_empty() {
        naming::offer_to_keep(&mut blocker, "If the rest is meant to stay", spec, &seen.left);
    } else {
        offer::ignore_tasks(
            &mut blocker,
            &explain::with(facts.ignored_names, withheld.iter().map(|it| it.task.full_name())),
        );
    }
    Err(Verdict::Blocked(blocker))
}
