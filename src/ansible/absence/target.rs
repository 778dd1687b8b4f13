//! What is seen on another machine, or with another login, says nothing of what was applied.

use std::collections::BTreeMap;

use super::{Facts, Ruling, blocked, hosts};
use crate::ansible::accept::{self, TARGET_CHANGED};
use crate::ansible::confinement;
use crate::managed::LastDelete;
use crate::text;

/// How the inputs of a deletion fall short of those that were applied.
#[derive(Default)]
pub(in crate::ansible) struct Doubts {
    pub rotated_credentials: Vec<String>,
    pub unrecorded_inputs: Vec<&'static str>,
    /// What an apply could see in the provider's pod, and confinement now hides.
    pub lost_reach: Option<String>,
}

pub(super) fn same_machines(facts: Facts<'_>) -> Ruling {
    let in_teardown = (facts.last == LastDelete::Failed).then_some(&facts.ledger.teardown.wrong_machines);
    let in_checks = facts.runs.iter().map(|(_, run)| &run.wrong_machines);
    let wrong: BTreeMap<_, _> = in_teardown.into_iter().chain(in_checks).flatten().collect();
    if wrong.is_empty() {
        return Ok(());
    }
    let message = format!(
        "no apply reached the machine that now answers for {}, so nothing was run there.\n\
         If the right machine has moved, mend its address in the inventory. If this is the one to tear down: {}\n\
         If the right one is gone for good{}",
        text::enumerate(wrong.values(), 5),
        accept::command(&facts.spec.object, wrong.keys().copied()),
        hosts::to_skip(facts, wrong.keys().copied())
    );
    Err(blocked(TARGET_CHANGED, message))
}

/// Another login may lead to another account, where there never was anything. A folder that is closed looks empty.
pub(super) fn same_view(facts: Facts<'_>) -> Ruling {
    let rotated = &facts.doubts.rotated_credentials;
    let has_removed = facts.ledger.teardown.changed.values().any(|task| facts.is_evidence(task));
    if has_removed || facts.spec.trusts_teardown() {
        return Ok(());
    }
    if let Some(lost) = &facts.doubts.lost_reach {
        let message = format!(
            "nothing was found to remove, but that is no proof, since an apply had {lost}. {}.\n\
             If the teardown needs none of that, add to spec.forProvider:\n  teardown:\n    confirm: Trust",
            confinement::ADVICE
        );
        return Err(blocked(TARGET_CHANGED, message));
    }
    if rotated.is_empty() {
        return Ok(());
    }
    let message = format!(
        "nothing was found to remove, but that is no proof, since this has changed after the last apply: {}.\n\
         If it now leads to another account, put the old one back. \
         If it leads to the same, add to spec.forProvider:\n  teardown:\n    confirm: Trust",
        text::enumerate(rotated, 5)
    );
    Err(blocked(TARGET_CHANGED, message))
}

/// What a receipt has to say of where the teardown was aimed.
pub(super) fn caveats(facts: Facts<'_>) -> [(&'static str, String); 9] {
    let Facts { ledger, doubts, .. } = facts;
    let mut unrecorded = doubts.unrecorded_inputs.clone();
    if !ledger.machines.is_complete && !ledger.teardown.reached.is_empty() {
        unrecorded.push("the machines behind the hosts");
    }
    let tasks = ledger.reaimed_tasks.iter().map(|name| format!("\"{name}\""));
    let is_named_already = |host: &str| facts.is_skipped(host) || ledger.dropped_hosts.contains(host);
    let unreached = ledger.machines.remote().filter(|(host, machine)| {
        ledger.teardown.succeeded_as.is_some()
            && !ledger.teardown.reached.contains(&machine.id)
            && !is_named_already(host)
    });
    let restored = if ledger.was_restored { "what later applies made is not on record" } else { "" };
    [
        ("the record is from a backup", restored.into()),
        ("machines that the teardown did not reach", text::enumerate(unreached.map(|(_, machine)| &machine.shown), 20)),
        ("earlier work of tasks that an edit may have aimed elsewhere", text::enumerate(tasks, 20)),
        ("work from before a change of", text::enumerate(&ledger.changed_settings, 20)),
        ("machines that no host stands for now", text::enumerate(ledger.machines.former(), 20)),
        ("hosts left alone, since no apply reached them", text::enumerate(&ledger.teardown.spared_hosts, 20)),
        ("changed since the last apply", text::enumerate(&doubts.rotated_credentials, 20)),
        ("open to an apply, and closed since", doubts.lost_reach.clone().unwrap_or_default()),
        ("not on record, and taken as they are now", unrecorded.join(", ")),
    ]
}
