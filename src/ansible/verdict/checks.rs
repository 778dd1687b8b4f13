//! The last word on a teardown, once a look has found no leftover: the checks, and some sign that the work is gone.

use std::collections::HashSet;

use finale_apis::{BlockReason, EvidenceKind};

use super::leftovers::{self, Audit};
use super::objection::{Objection, Problem};
use super::receipt::{Proof, looked};
use super::things::{Excuse, Seen};
use super::{Facts, Verdict, explain, names, remaining, target};
use crate::ansible::run::{Flag, Outcome, Run};

pub(super) fn verdict<'a>(facts: Facts<'a>, absent: &'a Run, present: &'a Run, seen: &Seen<'_>) -> Verdict {
    weigh(facts, absent, present, seen).unwrap_or_else(|objections| {
        // Ignoring tasks is offered only if it would really help, which the same rules can tell.
        let names = explain::names_to_ignore(facts.ignored_names, &objections);
        let helps = weigh(Facts { ignored_names: &names, ..facts }, absent, present, seen).is_ok();
        match explain::blocker(facts.what_ran(), &objections, helps.then_some(&names)) {
            blocker if blocker.reason == BlockReason::StillPresent => Verdict::Present(Some(blocker)),
            blocker => Verdict::Blocked(blocker),
        }
    })
}

/// The verdict Absent, or all that stands against it.
fn weigh<'a>(
    facts: Facts<'a>,
    absent: &'a Run,
    present: &'a Run,
    seen: &Seen<'_>,
) -> Result<Verdict, Vec<Objection<'a>>> {
    let mut objections = remaining::objections(facts, absent, seen);
    let audit = leftovers::audit(facts, absent, present, seen);
    if !facts.spec.reports_leftovers() {
        objections.extend(audit.objections.iter().cloned());
    }
    let proof = proof(facts, absent, present, &audit, seen);
    // Where the teardown did nothing at all, that is the cause, and what a module happens to see is its effect.
    if proof.is_none() && objections.iter().all(|objection| objection.problem == Problem::FoundAgain) {
        objections.insert(0, Objection::no_evidence());
    }
    let Some(proof) = proof.filter(|_| objections.is_empty()) else { return Err(objections) };
    // A look knows its machine by what it is, whatever the login.
    if proof.kind == EvidenceKind::AlreadyGone
        && facts.needs_present_check()
        && !facts.skips_every_host()
        && let Err(verdict) = target::same_view(facts)
    {
        return Ok(verdict);
    }
    let (shared, left_behind) = (names(audit.shared.iter().copied()), explain::lines(&audit.objections));
    Ok(facts.absent(Proof { shared, left_behind, ..proof }, seen))
}

/// Nothing blocking is not enough: a teardown that does nothing at all blocks no check either.
fn proof(facts: Facts<'_>, absent: &Run, present: &Run, audit: &Audit<'_>, seen: &Seen<'_>) -> Option<Proof> {
    let history = facts.history;
    let removed = names(history.teardown.changed.values().filter(|task| facts.is_evidence(task)));
    let mut rest = if seen.has_any_gone() { format!("; {}", looked(seen)) } else { String::new() };
    if facts.needs_absent_check() && !facts.lacks_teardown() {
        rest += "; a check finds nothing left to remove";
    }
    if !audit.gone.is_empty() {
        rest += &format!(
            ", and another that {} would have to create again",
            names(audit.gone.iter().map(|(_, task)| *task))
        );
    }
    if !removed.is_empty() {
        return Some(Proof::new(EvidenceKind::Removed, format!("the teardown changed {removed}{rest}")));
    }
    let nothing = if facts.lacks_teardown() { "there is no teardown" } else { "the teardown had nothing to change" };
    if !seen.undone.is_empty() || seen.stays.contains_key(&Excuse::Spared) {
        return Some(Proof::new(EvidenceKind::Undone, format!("{nothing}{rest}")));
    }
    let has_heirs = history.teardown.is_all_handed_over || !history.teardown.handed_over.is_empty();
    if seen.gone.is_empty() && (seen.stays.contains_key(&Excuse::HandedOver) || has_heirs) {
        return Some(Proof::new(EvidenceKind::HandedOver, format!("other objects claim what is left{rest}")));
    }
    let applied: HashSet<_> =
        present.results.iter().filter_map(|result| Some((&result.host, result.task.arguments.as_ref()?))).collect();
    let gone: HashSet<_> = audit.gone.iter().map(|(host, task)| (*host, task.id())).collect();
    let found_nothing = absent.results.iter().any(|result| {
        let task = &result.task;
        let only_removes =
            task.is(Flag::Removal) && task.arguments.as_ref().is_some_and(|a| !applied.contains(&(&result.host, a)));
        let is_content = result.outcome == Outcome::Ok && result.has_succeeded() && facts.is_evidence(task);
        is_content && (only_removes || gone.contains(&(result.host.as_str(), task.id())))
    });
    let reports_some = facts.spec.reports_leftovers() && !(audit.objections.is_empty() && seen.left.is_empty());
    let has_seen_some_gone = seen.gone.iter().any(|item| !facts.is_ignored(&item.maker.task));
    let is_all_in_sight = !facts.needs_present_check();
    if (facts.lacks_teardown() && !gone.is_empty())
        || (found_nothing && (!reports_some || !gone.is_empty()))
        || (has_seen_some_gone && (is_all_in_sight || audit.objections.is_empty()) && !reports_some)
    {
        Some(Proof::new(EvidenceKind::AlreadyGone, format!("{nothing}{rest}")))
    } else if facts.skips_every_host() {
        Some(Proof::new(EvidenceKind::AlreadyGone, "every host is gone for good, by teardown.skipHosts"))
    } else if !history.is_unknown && !history.has_acted {
        Some(Proof::new(EvidenceKind::NothingCreated, "no apply ran a task that can change anything"))
    } else if is_all_in_sight && !reports_some && history.entries().all(|(host, _)| facts.is_skipped(host)) {
        Some(Proof::new(EvidenceKind::NothingCreated, "no apply made anything that has to be removed"))
    } else {
        None
    }
}
