//! A host that was not seen is not a host on which nothing is left.

use std::collections::BTreeMap;

use finale_apis::ansible::RunKind;

use super::{Facts, Ruling, blocked};
use crate::ansible::accept;
use crate::ansible::run::Run;
use crate::managed::LastDelete;
use crate::text;

pub(super) const REASON: &str = "HostNotObserved";

pub(super) fn seen_in_teardown(facts: Facts<'_>) -> Ruling {
    // A teardown that failed may have stopped before it came to a host, and then the failure is the cause.
    seen(facts, RunKind::Teardown, &facts.ledger.teardown.hosts, facts.last == LastDelete::Done)
}

pub(super) fn seen_in(facts: Facts<'_>, kind: RunKind, check: &Run) -> Ruling {
    match &check.error {
        Some(error) => Err(blocked("ObserveFailed", format!("the {kind} did not finish: {error}"))),
        None => seen(facts, kind, &check.reachability(), true),
    }
}

/// The end of a sentence that says how to skip these hosts too.
pub(super) fn to_skip<'a>(facts: Facts<'a>, more: impl Iterator<Item = &'a String>) -> String {
    let patterns: Vec<_> = facts.spec.teardown.skip_hosts.iter().chain(more).collect();
    format!(", add to spec.forProvider:\n  teardown:\n    skipHosts: {}", serde_json::json!(patterns))
}

fn seen(facts: Facts<'_>, kind: RunKind, hosts: &BTreeMap<String, Option<String>>, is_complete: bool) -> Ruling {
    let ledger = facts.ledger;
    let mut missed = BTreeMap::new();
    for (host, error) in hosts {
        // With an unknown history, any host may hold something.
        if let Some(error) = error.as_ref().filter(|_| ledger.history_is_unknown || ledger.hosts.contains_key(host)) {
            missed.insert(host, format!("host {host} was unreachable in the {kind} ({error})"));
        }
    }
    for host in ledger.hosts.keys().filter(|host| is_complete && !hosts.contains_key(*host)) {
        missed.insert(host, format!("host {host} was applied to, but no play of the {kind} targets it"));
    }
    missed.retain(|host, _| !facts.is_skipped(host));
    if missed.is_empty() {
        return Ok(());
    }
    let is_lost_if_moved = |host: &&String| hosts.contains_key(*host) && !ledger.machines.can_follow(host);
    let unknown: Vec<_> = missed.keys().copied().filter(is_lost_if_moved).collect();
    let moved = match unknown.is_empty() {
        true => String::new(),
        false => format!(
            "\nNo host key is on record to know it by, so a new address also needs your word: {}",
            accept::command(&facts.spec.object, unknown)
        ),
    };
    let message = format!(
        "{}.\nBring it back, or mend its address in the inventory, and have the teardown target it; a new value of \
         the annotation {} then runs that again at once.{moved}\n\
         If it is gone for good{}",
        text::enumerate(missed.values(), 5),
        finale_apis::names::RECONCILE_REQUESTED_AT,
        to_skip(facts, missed.keys().copied())
    );
    Err(blocked(REASON, message))
}
