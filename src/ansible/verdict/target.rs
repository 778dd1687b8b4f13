//! What is seen on another machine, or with another login, says nothing of what was applied.

use std::collections::BTreeMap;

use finale_apis::ansible::RunKind;
use finale_apis::{BlockReason, Blocker, Finding};

use super::{Facts, Ruling, Verdict, hosts, offer};
use crate::ansible::confinement::{Lack, View};
use crate::ansible::footprint::Item;
use crate::ansible::run::{Flag, Kind};
use crate::managed::LastDelete;
use crate::text;

/// How the inputs of a deletion fall short of those that were applied.
#[derive(Default)]
pub(in crate::ansible) struct Doubts {
    pub rotated_credentials: Vec<String>,
    pub unrecorded_inputs: Vec<&'static str>,
    /// What an apply could see where it ran, and a run now cannot.
    pub lost_reach: Option<Lack>,
    pub view: View,
}

/// Why it means nothing that a look finds no such file on `localhost`, which is another pod for each Job.
pub(super) fn out_of_sight(facts: Facts<'_>, Item { site, maker, made }: Item<'_>) -> Option<&'static str> {
    let (view, path) = (&facts.doubts.view, &made.thing.name);
    if !site.machine.is_local() || !matches!(made.thing.kind, Kind::File | Kind::Directory | Kind::Line) {
        return None;
    }
    if view.hides(path) {
        return Some("an apply had a volume or a pod there that this run has not; see the ProviderConfig's runner");
    }
    let is_a_marker =
        maker.task.takes_files() && maker.task.is(Flag::Guarded) && maker.task.file.as_ref() == Some(path);
    let has_run_a_command =
        facts.history.teardown.changed.values().any(|task| task.takes_files() && facts.is_evidence(task));
    (is_a_marker && view.is_fleeting(path) && !has_run_a_command).then_some(
        "it stood for all that its command did, and went with the pod of the apply, so no `removes` finds it; \
         have the teardown's command test a probe, and keep such files on a volume or a host",
    )
}

pub(super) fn same_machines(facts: Facts<'_>) -> Ruling {
    let in_teardown = (facts.last == LastDelete::Failed).then_some(&facts.history.teardown.wrong_machines);
    // Whether a machine of the look matters depends on what is on it.
    let in_checks = facts.runs.iter().filter(|(kind, _)| *kind != RunKind::Look).map(|(_, run)| &run.wrong_machines);
    refuse(facts, in_teardown.into_iter().chain(in_checks).flatten())
}

/// Each host comes with what was found there.
pub(super) fn refuse<'a>(facts: Facts<'_>, wrong: impl Iterator<Item = (&'a String, &'a String)>) -> Ruling {
    let wrong: BTreeMap<_, _> = wrong.collect();
    if wrong.is_empty() {
        return Ok(());
    }
    let cause = |found| format!("no apply reached the machine that now answers for {found}, so nothing was run there");
    let mut blocker = Blocker::new(BlockReason::TargetChanged, cause(text::enumerate(wrong.values(), 5)) + ".\n")
        .with_findings(wrong.iter().map(|(host, found)| hosts::finding(host, &cause((*found).clone()))));
    let hosts = Vec::from_iter(wrong.into_keys());
    offer::advice(&mut blocker, "If the right machine has moved, mend its address in the inventory. ");
    offer::accept_machines(&mut blocker, "If this is the one to tear down", facts.spec, &hosts);
    offer::skip_hosts(&mut blocker, "If the right one is gone for good", facts.spec, &hosts);
    Err(Verdict::Blocked(blocker))
}

/// Another login may lead to another account, where there never was anything. A folder that is closed looks empty.
pub(super) fn same_view(facts: Facts<'_>) -> Ruling {
    let rotated = &facts.doubts.rotated_credentials;
    let has_removed = facts.history.teardown.changed.values().any(|task| facts.is_evidence(task));
    if has_removed || facts.spec.trusts_teardown() {
        return Ok(());
    }
    let (doubt, purpose) = match &facts.doubts.lost_reach {
        Some(lost) => (format!("an apply had {}. {}.", lost.what, lost.advice), "If the teardown needs none of that"),
        None if rotated.is_empty() => return Ok(()),
        None => {
            let changed = format!("this has changed after the last apply: {}.", text::enumerate(rotated, 5));
            (changed + "\nIf it now leads to another account, put the old one back. ", "If it leads to the same")
        }
    };
    let cause = format!("nothing was found to remove, but that is no proof, since {doubt}");
    let mut blocker = Blocker::new(BlockReason::TargetChanged, &cause).with_findings([Finding::new(cause.trim_end())]);
    offer::trust(&mut blocker, purpose);
    Err(Verdict::Blocked(blocker))
}

/// What a receipt has to say of where the teardown was aimed.
pub(super) fn caveats(facts: Facts<'_>) -> [(&'static str, String); 9] {
    let Facts { history, doubts, .. } = facts;
    let mut unrecorded = doubts.unrecorded_inputs.clone();
    if !history.machines.is_complete && !history.teardown.reached.is_empty() {
        unrecorded.push("the machines behind the hosts");
    }
    let tasks = history.reaimed_tasks.iter().map(|name| format!("\"{name}\""));
    let is_named_already = |host: &str| facts.is_skipped(host) || history.dropped_hosts.contains(host);
    // A look has come to every machine that has things.
    let has_unseen_work = facts.needs_present_check();
    let unreached = history.machines.remote().filter(|(host, machine)| {
        has_unseen_work
            && history.teardown.succeeded_as.is_some()
            && !history.teardown.reached.contains(&machine.id)
            && !is_named_already(host)
    });
    let is_looked_at = |id: &String| history.footprint.sites.iter().any(|site| site.machine.id == *id);
    let former = history.machines.former().filter(|(_, id)| has_unseen_work || !is_looked_at(id));
    let restored = if history.was_restored { "what later applies made is not on record" } else { "" };
    [
        ("the record is from a backup", restored.into()),
        ("machines that the teardown did not reach", text::enumerate(unreached.map(|(_, machine)| &machine.shown), 20)),
        ("earlier work of tasks that an edit may have aimed elsewhere", text::enumerate(tasks, 20)),
        (
            "work from before a change of",
            text::enumerate(history.changed_settings.iter().filter(|_| has_unseen_work), 20),
        ),
        ("machines that no host stands for now", text::enumerate(former.map(|(shown, _)| shown), 20)),
        ("hosts left alone, since no apply reached them", text::enumerate(&history.teardown.spared_hosts, 20)),
        ("changed since the last apply", text::enumerate(&doubts.rotated_credentials, 20)),
        (
            "open to an apply, and closed since",
            doubts.lost_reach.as_ref().map(|lost| lost.what.clone()).unwrap_or_default(),
        ),
        ("not on record, and taken as they are now", unrecorded.join(", ")),
    ]
}
