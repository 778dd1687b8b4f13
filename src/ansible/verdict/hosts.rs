//! A host that was not seen is not a host on which nothing is left.

use std::collections::BTreeMap;

use finale_apis::ansible::RunKind;
use finale_apis::names::RECONCILE_REQUESTED_AT;
use finale_apis::{BlockReason, Blocker, Finding};

use super::{Facts, Ruling, Verdict, blocked, offer};
use crate::ansible::footprint::Site;
use crate::ansible::run::Run;
use crate::ansible::spec::DEPARTED;
use crate::managed::LastDelete;
use crate::text;

pub(super) fn seen_in_teardown(facts: Facts<'_>) -> Ruling {
    if !facts.needs_absent_check() || facts.lacks_teardown() {
        return Ok(());
    }
    // A teardown that failed may have stopped before it came to a host, and then the failure is the cause.
    seen(facts, RunKind::Teardown, &facts.history.teardown.hosts, facts.last == LastDelete::Done)
}

/// A teardown that is trusted has succeeded, so a host that it lost on the way is one that it shut down.
pub(super) fn targeted_by_teardown(facts: Facts<'_>) -> Ruling {
    let hosts = facts.history.teardown.hosts.keys().map(|host| (host.clone(), None)).collect();
    seen(facts, RunKind::Teardown, &hosts, !facts.lacks_teardown())
}

pub(super) fn seen_in(facts: Facts<'_>, kind: RunKind, check: &Run) -> Ruling {
    match &check.error {
        Some(error) => Err(blocked(BlockReason::ObserveFailed, format!("the {kind} did not finish: {error}"))),
        None => seen(facts, kind, &check.reachability(), true),
    }
}

fn seen(facts: Facts<'_>, kind: RunKind, hosts: &BTreeMap<String, Option<String>>, is_complete: bool) -> Ruling {
    let history = facts.history;
    let mut missed = BTreeMap::new();
    for (host, error) in hosts {
        // With an unknown history, any host may hold something.
        if let Some(error) = error.as_ref().filter(|_| history.is_unknown || history.hosts.contains_key(host)) {
            missed.insert(host, format!("was unreachable in the {kind} ({error})"));
        }
    }
    for host in facts.hosts_to_check().filter(|host| is_complete && !hosts.contains_key(*host)) {
        missed.insert(host, format!("was applied to, but no play of the {kind} targets it"));
    }
    missed.retain(|host, _| !facts.is_skipped(host));
    if missed.is_empty() {
        return Ok(());
    }
    let is_lost_if_moved = |host: &&String| hosts.contains_key(*host) && !history.machines.can_follow(host);
    let unknown: Vec<_> = missed.keys().copied().filter(is_lost_if_moved).collect();
    let mut blocker = not_observed(&missed);
    let advice = format!(
        "\nBring it back, or mend its address in the inventory, and have the teardown target it; a new value of the \
         annotation {RECONCILE_REQUESTED_AT} then runs that again at once."
    );
    offer::advice(&mut blocker, &advice);
    if !unknown.is_empty() {
        let purpose = "\nNo host key is on record to know it by, so a new address also needs your word";
        offer::accept_machines(&mut blocker, purpose, facts.spec, &unknown);
    }
    offer::skip_hosts(&mut blocker, "If it is gone for good", facts.spec, &Vec::from_iter(missed.into_keys()));
    Err(Verdict::Blocked(blocker))
}

/// Each machine comes with what Ansible said.
pub(super) fn seen_in_look(facts: Facts<'_>, unreachable: &BTreeMap<&str, (&Site, &String)>) -> Ruling {
    if unreachable.is_empty() {
        return Ok(());
    }
    let cause = |(site, error): &(&Site, &String)| {
        let left = if site.is_departed { "has left the inventory with things on record, and " } else { "" };
        format!("{left}was unreachable in the look ({error})")
    };
    let mut blocker = not_observed(&unreachable.iter().map(|(host, it)| (*host, cause(it))).collect());
    let advice = format!(
        "\nBring it back. Finale reaches it as it last did, and a new value of the annotation \
         {RECONCILE_REQUESTED_AT} has the teardown try the inventory again."
    );
    offer::advice(&mut blocker, &advice);
    let have_all_left = unreachable.values().all(|(site, _)| site.is_departed);
    let names: Vec<_> = if have_all_left && unreachable.len() > 5 {
        vec![DEPARTED.into()]
    } else {
        unreachable.keys().map(|host| (*host).into()).collect()
    };
    offer::skip_hosts(&mut blocker, "If it is gone for good", facts.spec, &Vec::from_iter(&names));
    Err(Verdict::Blocked(blocker))
}

fn not_observed(causes: &BTreeMap<impl AsRef<str>, String>) -> Blocker {
    let said = text::enumerate(causes.iter().map(|(host, cause)| format!("host {} {cause}", host.as_ref())), 5);
    Blocker::new(BlockReason::HostNotObserved, format!("{said}."))
        .with_findings(causes.iter().map(|(host, cause)| finding(host.as_ref(), cause)))
}

pub(super) fn finding(host: &str, message: &str) -> Finding {
    let mut finding = Finding::new(message);
    finding.host = Some(host.into());
    finding
}
