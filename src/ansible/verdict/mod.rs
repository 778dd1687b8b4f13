//! When is a playbook's work absent? When the teardown has nothing left to do, and the playbook would have to create
//! again what it created. These are pure functions over recorded results; `docs/explanation/proof.md` tells the same rules.

mod explain;
mod foresight;
mod hosts;
mod leftovers;
mod objection;
mod offer;
mod remaining;
mod report;
mod target;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use finale_apis::ansible::RunKind;
use finale_apis::{BlockReason, EvidenceKind};

use self::objection::{Objection, Problem};
pub(super) use self::{foresight::foreseen_blocker, report::existence, target::Doubts};
use super::history::History;
use super::run::{Flag, Outcome, Run, Task, TaskResult};
use super::spec::Spec;
use crate::managed::{Blocker, Evidence, LastDelete};
use crate::text;

#[derive(Clone, Copy)]
pub(super) struct Facts<'a> {
    pub spec: &'a Spec,
    pub ignored_names: &'a [String],
    pub history: &'a History,
    pub doubts: &'a Doubts,
    /// The digest of the main content as it is now.
    pub content_digest: &'a str,
    pub last: LastDelete,
    /// The runs of this observation so far.
    pub runs: &'a [(RunKind, Run)],
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    /// Make this run, and ask again.
    Needs(RunKind),
    /// A teardown has work to do, which the blocker names if it is known.
    Present(Option<Blocker>),
    Absent {
        evidence: Evidence,
        left_behind: Option<String>,
    },
    Blocked(Blocker),
}

/// A rule either lets the next one look, or has the verdict.
type Ruling<T = ()> = Result<T, Verdict>;

pub(super) fn judge(facts: Facts<'_>) -> Verdict {
    let ruling = target::same_machines(facts).and_then(|()| match facts.last {
        LastDelete::Done | LastDelete::Failed => after_teardown(facts),
        _ => before_teardown(facts),
    });
    match (facts.last, ruling.unwrap_or_else(|verdict| verdict)) {
        // While a teardown stands failed, that is what the user has to hear of, unless a host is the cause.
        (LastDelete::Failed, Verdict::Blocked(blocker)) if !is_of_a_host(facts, &blocker) => Verdict::Present(None),
        (_, verdict) => verdict,
    }
}

fn is_of_a_host(facts: Facts<'_>, blocker: &Blocker) -> bool {
    blocker.reason == BlockReason::HostNotObserved
        || (blocker.reason == BlockReason::TargetChanged && target::same_machines(facts).is_err())
}

fn before_teardown(facts: Facts<'_>) -> Ruling<Verdict> {
    let Facts { spec, history, .. } = facts;
    if !history.is_unknown && !history.has_run {
        return Ok(facts.absent(EvidenceKind::NothingCreated, "no apply ran a task on any host"));
    }
    trusted(facts)?;
    if spec.has_own_teardown() || history.has_read_state(facts.content_digest) {
        return Ok(Verdict::Present(None));
    }
    let check = facts.run(RunKind::AbsentCheck)?;
    if check.reads_state {
        return Ok(Verdict::Present(None));
    }
    // From here on the playbook must never run for real: it would only create again.
    let counts = |host, task| !facts.is_skipped(host) && !facts.is_ignored(task);
    let unlisted = check.results.iter().filter(|result| facts.is_unlisted_command(result));
    let listed = history.entries().map(|(host, entry)| (host, &entry.task));
    let mut made = listed.chain(unlisted.map(|result| (result.host.as_str(), &result.task)));
    if history.is_complete() && !made.any(|(host, task)| counts(host, task)) {
        return Ok(
            facts.absent(EvidenceKind::NothingCreated, "no apply changed anything that would have to be removed")
        );
    }
    match report::by_observe_playbook(facts).and_then(|()| report::by_check(facts, check)) {
        Err(Verdict::Present(detail)) => {
            let detail = detail.map(|detail| detail.message).unwrap_or_default();
            Ok(blocked(BlockReason::StillPresent, format!("{detail}\n{}", explain::NO_TEARDOWN)))
        }
        Err(verdict) => Ok(verdict),
        Ok(()) => hosts::seen_in(facts, RunKind::AbsentCheck, check)
            .map(|()| blocked(BlockReason::NoTeardown, explain::NO_TEARDOWN)),
    }
}

fn after_teardown(facts: Facts<'_>) -> Ruling<Verdict> {
    trusted(facts)?;
    report::by_observe_playbook(facts)?;
    hosts::seen_in_teardown(facts)?;
    let absent = facts.run(RunKind::AbsentCheck)?;
    hosts::seen_in(facts, RunKind::AbsentCheck, absent)?;
    report::by_check(facts, absent)?;
    if facts.history.has_overflowed {
        return Ok(blocked(BlockReason::Unobservable, explain::OVERFLOWED));
    }
    if facts.last == LastDelete::Failed && !remaining::objections(facts, absent).is_empty() {
        return Ok(Verdict::Present(None));
    }
    let present = facts.run(RunKind::PresentCheck)?;
    hosts::seen_in(facts, RunKind::PresentCheck, present)?;

    Ok(weigh(facts, absent, present).unwrap_or_else(|objections| {
        // Ignoring tasks is offered only if it would really help, which the same rules can tell.
        let names = explain::names_to_ignore(facts.ignored_names, &objections);
        let helps = weigh(Facts { ignored_names: &names, ..facts }, absent, present).is_ok();
        match explain::blocker(&objections, helps.then_some(&names)) {
            blocker if blocker.reason == BlockReason::StillPresent => Verdict::Present(Some(blocker)),
            blocker => Verdict::Blocked(blocker),
        }
    }))
}

/// The verdict Absent, or all that stands against it.
fn weigh<'a>(facts: Facts<'a>, absent: &'a Run, present: &'a Run) -> Result<Verdict, Vec<Objection<'a>>> {
    let mut objections = remaining::objections(facts, absent);
    let audit = leftovers::audit(facts, absent, present);
    let mut left_behind = None;
    if !facts.spec.reports_leftovers() {
        objections.extend(audit.objections.iter().cloned());
    } else if !audit.objections.is_empty() {
        left_behind = Some(explain::left_behind(&audit.objections));
    }
    let proof = proof(facts, absent, present, &audit);
    // Where the teardown did nothing at all, that is the cause, and what a module happens to see is its effect.
    if proof.is_none() && objections.iter().all(|objection| objection.problem == Problem::FoundAgain) {
        objections.insert(0, Objection::no_evidence());
    }
    let Some((kind, proof)) = proof.filter(|_| objections.is_empty()) else { return Err(objections) };
    if kind == EvidenceKind::AlreadyGone
        && !facts.skips_every_host()
        && let Err(verdict) = target::same_view(facts)
    {
        return Ok(verdict);
    }
    let mut caveats = facts.caveats();
    caveats.push(("shared set-up stays", names(audit.shared.iter().copied())));
    caveats.push(("reported as left behind", names(audit.objections.iter().filter_map(|objection| objection.task))));
    Ok(Verdict::Absent { evidence: explain::receipt(kind, &proof, &caveats), left_behind })
}

/// Nothing blocking is not enough: a teardown that does nothing at all blocks on nothing either.
fn proof(
    facts: Facts<'_>,
    absent: &Run,
    present: &Run,
    audit: &leftovers::Audit<'_>,
) -> Option<(EvidenceKind, String)> {
    let history = facts.history;
    let removed = names(history.teardown.changed.values().filter(|task| facts.is_evidence(task)));
    let rest = match audit.gone.len() {
        0 => "a check finds nothing left to remove".to_owned(),
        _ => {
            let created = names(audit.gone.iter().map(|(_, task)| *task));
            format!("a check finds nothing left to remove, and another that {created} would have to create again")
        }
    };
    if !removed.is_empty() {
        return Some((EvidenceKind::Removed, format!("the teardown changed {removed}; {rest}")));
    }
    let applied: std::collections::HashSet<_> =
        present.results.iter().filter_map(|result| Some((&result.host, result.task.arguments.as_ref()?))).collect();
    let gone: std::collections::HashSet<_> = audit.gone.iter().map(|(host, task)| (*host, task.id())).collect();
    let found_nothing = absent.results.iter().any(|result| {
        let task = &result.task;
        let only_removes =
            task.is(Flag::Removal) && task.arguments.as_ref().is_some_and(|a| !applied.contains(&(&result.host, a)));
        let is_content = result.outcome == Outcome::Ok && result.has_succeeded() && facts.is_evidence(task);
        is_content && (only_removes || gone.contains(&(result.host.as_str(), task.id())))
    });
    if found_nothing && (!facts.spec.reports_leftovers() || audit.objections.is_empty() || !gone.is_empty()) {
        Some((EvidenceKind::AlreadyGone, format!("the teardown had nothing to change; {rest}")))
    } else if facts.skips_every_host() {
        Some((EvidenceKind::AlreadyGone, "every host is gone for good, by teardown.skipHosts".into()))
    } else if !history.is_unknown && !history.has_acted {
        Some((EvidenceKind::NothingCreated, "no apply ran a task that can change anything".into()))
    } else {
        None
    }
}

/// A teardown that has succeeded as it now stands need not run again to be trusted. Many could not.
fn trusted(facts: Facts<'_>) -> Ruling {
    if facts.spec.trusts_teardown() && facts.history.teardown.succeeded_as == Some(facts.spec.teardown_digest()) {
        return Err(facts
            .absent(EvidenceKind::Trusted, "the teardown succeeded, and teardown.confirm: Trust asks for no check"));
    }
    Ok(())
}

fn blocked(reason: BlockReason, message: impl Into<String>) -> Verdict {
    Verdict::Blocked(Blocker::new(reason, message))
}

/// The distinct names of tasks, quoted.
fn names<'a>(tasks: impl Iterator<Item = &'a Task>) -> String {
    let mut seen = std::collections::HashSet::new();
    text::enumerate(tasks.map(|task| format!("\"{}\"", task.full_name())).filter(|name| seen.insert(name.clone())), 20)
}

impl<'a> Facts<'a> {
    fn run(self, kind: RunKind) -> Ruling<&'a Run> {
        self.runs.iter().find(|(made, _)| *made == kind).map(|(_, run)| run).ok_or(Verdict::Needs(kind))
    }

    fn is_ignored(self, task: &Task) -> bool {
        task.is_ignored(self.ignored_names) || self.is_skipped(&task.delegate)
    }

    /// Whether a check has held back a command that may have run in an apply, and that the history would then lack.
    fn is_unlisted_command(self, result: &TaskResult) -> bool {
        let task = &result.task;
        self.history.may_lack_commands()
            && result.outcome == Outcome::Blind
            && task.is_like("raw")
            && task.is(Flag::Opaque)
    }

    fn is_evidence(self, task: &Task) -> bool {
        !task.is_incidental() && !self.is_ignored(task)
    }

    /// Any edit of `skipHosts` is followed by a new teardown, so what that has skipped is never out of date.
    fn skipped_hosts(self) -> impl Iterator<Item = &'a BTreeSet<String>> {
        let in_teardown =
            (self.runs.is_empty() || self.last != LastDelete::NotStarted).then_some(&self.history.teardown);
        let in_checks = self.runs.iter().map(|(_, run)| &run.skipped_hosts);
        in_teardown.map(|teardown| &teardown.skipped_hosts).into_iter().chain(in_checks)
    }

    fn is_skipped(self, host: &str) -> bool {
        self.skipped_hosts().any(|hosts| hosts.contains(host))
    }

    fn skips_every_host(self) -> bool {
        !self.history.hosts.is_empty() && self.history.hosts.keys().all(|host| self.is_skipped(host))
    }

    /// What any verdict knowingly leaves unproven.
    fn caveats(self) -> Vec<(&'static str, String)> {
        let made = self.history.entries().map(|(_, entry)| &entry.task);
        let checked = self.runs.iter().flat_map(|(_, run)| &run.results).filter(|result| result.task.has_run());
        let ignored = made.chain(checked.map(|result| &result.task)).filter(|task| self.is_ignored(task));
        let unknown = if self.history.is_unknown { "what earlier runs made is not all on record" } else { "" };
        let added = if self.history.has_changed_added_hosts { "what was made on them is not on record" } else { "" };
        // Only a report or Trust can let such a host pass.
        let teardown = &self.history.teardown;
        let is_passed_over = |host: &&String| !teardown.hosts.contains_key(*host) && !self.is_skipped(host);
        let passed_over = self.history.hosts.keys().filter(is_passed_over).filter(|_| teardown.succeeded_as.is_some());
        let mut caveats = vec![
            ("ignored tasks", names(ignored)),
            ("hosts that the teardown did not target", text::enumerate(passed_over, 20)),
            ("skipped hosts", text::enumerate(self.skipped_hosts().flatten().collect::<BTreeSet<_>>(), 20)),
            ("hosts dropped by an earlier apply", text::enumerate(&self.history.dropped_hosts, 20)),
            ("hosts from add_host", added.into()),
            ("the history is unknown", unknown.into()),
        ];
        caveats.extend(target::caveats(self));
        caveats
    }

    fn absent(self, kind: EvidenceKind, proof: &str) -> Verdict {
        Verdict::Absent { evidence: explain::receipt(kind, proof, &self.caveats()), left_behind: None }
    }
}
