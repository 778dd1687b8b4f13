//! When is a playbook's work absent? When a look finds each thing of the footprint gone and, for work that has none,
//! the teardown has nothing left to do and the playbook would have to create it again. These are pure functions over
//! recorded results; `docs/explanation/proof.md` tells the same rules.

mod checks;
mod explain;
mod foresight;
mod hosts;
mod in_use;
mod leftovers;
mod listing;
mod naming;
mod objection;
mod offer;
mod receipt;
mod remaining;
mod report;
mod target;
#[cfg(test)]
mod tests;
mod things;
mod undo;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use finale_apis::ansible::RunKind;
use finale_apis::{BlockReason, EvidenceKind};

pub(super) use self::foresight::{foreseen_blocker, unforeseeable};
pub(super) use self::in_use::skipped;
pub(super) use self::listing::listing;
use self::receipt::{Proof, looked};
use self::things::{Excuse, Seen};
pub(super) use self::things::{may_pass, plan, work};
pub(super) use self::{
    explain::overflowed,
    report::existence,
    target::Doubts,
    undo::{handed_over, undo, undo_failure},
};
use super::footprint::{Fate, Item};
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
        (LastDelete::Failed, Verdict::Absent { .. }) if facts.history.teardown.is_undo_due => Verdict::Present(None),
        // While a teardown stands failed, that is what the user has to hear of, unless a host is the cause.
        (LastDelete::Failed, Verdict::Blocked(blocker)) if !is_of_a_host(&blocker) => Verdict::Present(None),
        (_, verdict) => verdict,
    }
}

fn is_of_a_host(blocker: &Blocker) -> bool {
    blocker.reason == BlockReason::HostNotObserved
        || (blocker.reason == BlockReason::TargetChanged
            && blocker.findings.iter().any(|finding| finding.host.is_some()))
}

fn before_teardown(facts: Facts<'_>) -> Ruling<Verdict> {
    let Facts { spec, history, .. } = facts;
    if !history.is_unknown && !history.has_run {
        return Ok(
            facts.absent(Proof::new(EvidenceKind::NothingCreated, "no apply ran a task on any host"), &Seen::default())
        );
    }
    // With any other heir the teardown may have steps of its own, such as a last backup.
    if history.teardown.is_all_handed_over && history.teardown.has_a_twin {
        let proof =
            Proof::new(EvidenceKind::HandedOver, "another object does all that this one did, so nothing was removed");
        return Ok(facts.absent(proof, &Seen::on_record(facts)));
    }
    if spec.removes_leftovers() {
        return Ok(Verdict::Present(None));
    }
    trusted(facts)?;
    if spec.has_own_teardown() || history.has_read_state(facts.content_digest) {
        return Ok(Verdict::Present(None));
    }
    let check = facts.run(RunKind::AbsentCheck)?;
    if check.reads_state { Ok(Verdict::Present(None)) } else { without_teardown(facts, check) }
}

/// The playbook must never run for real: it would only create again.
fn without_teardown<'a>(facts: Facts<'a>, check: &'a Run) -> Ruling<Verdict> {
    let history = facts.history;
    let counts = |host, task| !facts.is_skipped(host) && !facts.is_ignored(task);
    let unlisted = check.results.iter().filter(|result| facts.is_unlisted_command(result));
    let listed = history.entries().map(|(host, entry)| (host, &entry.task));
    let mut made = listed.chain(unlisted.map(|result| (result.host.as_str(), &result.task)));
    let is_all_in_sight =
        history.is_complete() && !history.is_past_a_limit() && !made.any(|(host, task)| counts(host, task));
    let reported = if is_all_in_sight { None } else { report_without_teardown(facts, check)? };
    if !is_all_in_sight && reported.is_none() {
        hosts::seen_in(facts, RunKind::AbsentCheck, check)?;
    }
    let seen = things::look(facts)?;
    if seen.left.is_empty() && (is_all_in_sight || reported.is_some()) {
        return match reported {
            Some(proof) => by_report(facts, proof, seen),
            None if !seen.unseen.is_empty() => Ok(Verdict::Blocked(naming::unseen(facts.spec, &seen.unseen))),
            None if seen.gone.is_empty() && seen.stays.contains_key(&Excuse::HandedOver) => {
                Ok(facts.absent(Proof::new(EvidenceKind::HandedOver, "other objects claim what it made"), &seen))
            }
            None if seen.gone.is_empty() => Ok(facts.absent(
                Proof::new(EvidenceKind::NothingCreated, "no apply changed anything that would have to be removed"),
                &seen,
            )),
            None => Ok(facts.absent(
                Proof::new(EvidenceKind::AlreadyGone, format!("there is no teardown, but {}", looked(&seen))),
                &seen,
            )),
        };
    }
    let mut blocker = Blocker::new(BlockReason::NoTeardown, explain::NO_TEARDOWN);
    if !seen.left.is_empty() {
        blocker.message += ". These things are there:";
        naming::add_left(&mut blocker, facts.spec, &seen.left, "is there, and nothing removes it");
        offer::advice(&mut blocker, "\nMake the playbook's tasks follow `state`, or give it a teardown. ");
        undo::offer(&mut blocker, facts.spec, history, &seen);
    }
    if is_all_in_sight || reported.is_some() {
        naming::offer_to_keep(&mut blocker, "If they are meant to stay", facts.spec, &seen.left);
    }
    Ok(Verdict::Blocked(blocker))
}

/// A report that the work exists blocks, since there is no teardown to run.
fn report_without_teardown(facts: Facts<'_>, check: &Run) -> Ruling<Option<String>> {
    let report = match report::by_observe_playbook(facts) {
        Ok(None) => report::by_check(check),
        report => report,
    };
    report.map_err(|verdict| match verdict {
        Verdict::Present(Some(Blocker { message, .. })) => {
            blocked(BlockReason::StillPresent, format!("{message}\n{}", explain::NO_TEARDOWN))
        }
        verdict => verdict,
    })
}

fn after_teardown(facts: Facts<'_>) -> Ruling<Verdict> {
    trusted(facts)?;
    if let Some(proof) = report::by_observe_playbook(facts)? {
        return by_report(facts, proof, things::look(facts)?);
    }
    hosts::seen_in_teardown(facts)?;
    // The checks come first only where they have to tell what to look for.
    let early = (!facts.history.is_unknown).then(|| things::look(facts)).transpose()?;
    early.iter().try_for_each(|seen| no_leftovers(facts, seen))?;
    let look = || early.map_or_else(|| things::look(facts), Ok);
    let absent = facts.check(RunKind::AbsentCheck, facts.needs_absent_check())?;
    if let Some(proof) = report::by_check(absent)? {
        return by_report(facts, proof, look()?);
    }
    if facts.history.is_past_a_limit() {
        return Ok(blocked(BlockReason::Unobservable, explain::overflowed()));
    }
    if facts.last == LastDelete::Failed && !remaining::objections(facts, absent, &Seen::on_record(facts)).is_empty() {
        return Ok(Verdict::Present(None));
    }
    let present = facts.check(RunKind::PresentCheck, facts.needs_present_check())?;
    let mut seen = look()?;
    no_leftovers(facts, &seen)?;
    seen.settle_calls(present);
    if !seen.unseen.is_empty() {
        return Ok(Verdict::Blocked(naming::unseen(facts.spec, &seen.unseen)));
    }
    Ok(checks::verdict(facts, absent, present, &seen))
}

fn no_leftovers(facts: Facts<'_>, seen: &Seen<'_>) -> Ruling {
    let Facts { spec, history, .. } = facts;
    in_use::nothing_withheld(facts, seen)?;
    // It may have been spared only for the sake of what an undo had to refuse.
    let is_cleared = seen.gone.iter().any(|item| item.made.fate == Some(Fate::Refused));
    if seen.left.is_empty() && is_cleared && seen.stays.contains_key(&Excuse::Spared) {
        let cause = "what held the undo is gone, so that may now take the rest";
        return Err(Verdict::Present(Some(Blocker::new(BlockReason::StillPresent, cause))));
    }
    if seen.left.is_empty() || spec.reports_leftovers() {
        return Ok(());
    }
    let ran = facts.what_ran();
    let mut blocker =
        Blocker::new(BlockReason::Leftover, format!("the {ran} has run, but these things are still there:"));
    naming::add_left(&mut blocker, spec, &seen.left, "is still there");
    offer::advice(&mut blocker, "\nHave the teardown remove them, or remove them yourself. ");
    undo::offer(&mut blocker, spec, history, seen);
    naming::offer_to_keep(&mut blocker, "If they are meant to stay", spec, &seen.left);
    if let Some(lost) = &facts.doubts.lost_reach {
        blocker.message.insert_str(0, &format!("an apply had {}. {}.\n", lost.what, lost.advice));
    }
    let detached = names(facts.history.teardown.changed.values().filter(|task| task.is(Flag::Detached)));
    // Its claimant has gone since.
    let is_freed =
        |item: &Item<'_>| item.made.fate.is_none() && item.made.is_work() && item.made.obstacle(false).is_none();
    if spec.removes_leftovers() && seen.left.iter().any(is_freed) {
        return Err(Verdict::Present(Some(blocker)));
    }
    if detached.is_empty() {
        return Err(Verdict::Blocked(blocker));
    }
    blocker.reason = BlockReason::StillPresent;
    blocker.message.insert_str(0, &format!("task {detached} may still be at work in the background: "));
    Err(Verdict::Present(Some(blocker)))
}

/// A report decides for what a look cannot see, and overrules nothing that it can.
fn by_report<'a>(facts: Facts<'a>, proof: String, mut seen: Seen<'a>) -> Ruling<Verdict> {
    no_leftovers(facts, &seen)?;
    target::same_view(facts)?;
    seen.unproven.extend(seen.unseen.drain(..).map(|(item, _)| item));
    let proof = if seen.has_any_gone() { format!("{proof}; {}", looked(&seen)) } else { proof };
    Ok(facts.absent(Proof::new(EvidenceKind::Reported, proof), &seen))
}

/// A teardown that has succeeded as it now stands need not run again to be trusted. Many could not.
///
/// That is the user's word only for the machines that it ran on.
fn trusted(facts: Facts<'_>) -> Ruling {
    let has_succeeded = facts.history.teardown.succeeded_as == Some(facts.spec.teardown_digest());
    if !facts.spec.trusts_teardown() || !(has_succeeded || facts.lacks_teardown()) {
        return Ok(());
    }
    hosts::targeted_by_teardown(facts)?;
    let seen = things::look(facts)?;
    no_leftovers(facts, &seen)?;
    if !seen.unseen.is_empty() {
        return Err(Verdict::Blocked(naming::unseen(facts.spec, &seen.unseen)));
    }
    let proof = match seen.undone.is_empty() {
        true => "the teardown succeeded, and teardown.confirm: Trust asks for no check".into(),
        false => format!("{}, and teardown.confirm: Trust asks for no check", looked(&seen)),
    };
    Err(facts.absent(Proof::new(EvidenceKind::Trusted, proof), &seen))
}

fn blocked(reason: BlockReason, message: impl Into<String>) -> Verdict {
    Verdict::Blocked(Blocker::new(reason, message))
}

/// The distinct names of tasks, quoted.
fn names<'a>(tasks: impl Iterator<Item = &'a Task>) -> String {
    text::enumerate(explain::with(&[], tasks.map(|task| format!("\"{}\"", task.full_name()))), 20)
}

impl<'a> Facts<'a> {
    fn run(self, kind: RunKind) -> Ruling<&'a Run> {
        self.runs.iter().find(|(made, _)| *made == kind).map(|(_, run)| run).ok_or(Verdict::Needs(kind))
    }

    /// A check that is not needed has nothing to say.
    fn check(self, kind: RunKind, is_needed: bool) -> Ruling<&'a Run> {
        static NONE: LazyLock<Run> = LazyLock::new(Run::default);
        if !is_needed {
            return Ok(&NONE);
        }
        let check = self.run(kind)?;
        hosts::seen_in(self, kind, check).map(|()| check)
    }

    /// Whether applies may have done something that the footprint does not stand for.
    fn needs_present_check(self) -> bool {
        let history = self.history;
        !history.is_complete()
            || history.may_lack_commands()
            || history.entries().any(|(host, entry)| !self.is_ignored(&entry.task) && !self.is_skipped(host))
    }

    /// A teardown that failed, or acted where no look sees, may have had more to do than to remove what is on record.
    fn needs_absent_check(self) -> bool {
        let History { reports_existence, footprint, teardown, .. } = self.history;
        if self.lacks_teardown() {
            return *reports_existence;
        }
        self.needs_present_check()
            || teardown.unseen_tasks().any(|task| self.is_evidence(task))
            || self.last == LastDelete::Failed
            || *reports_existence
            || footprint.was_rewritten
    }

    /// Whether an undo stands in for a teardown that would only create again.
    fn lacks_teardown(self) -> bool {
        let lacks_as = self.history.teardown.lacks_as.as_ref();
        self.spec.removes_leftovers() && lacks_as.is_some_and(|digest| *digest == self.spec.teardown_digest())
    }

    fn what_ran(self) -> &'static str {
        if self.spec.removes_leftovers() { "undo" } else { "teardown" }
    }

    /// The hosts that may have work which only a check can see.
    fn hosts_to_check(self) -> impl Iterator<Item = &'a String> {
        let is_any = self.history.is_unknown || self.history.may_lack_commands();
        self.history.hosts.iter().filter(move |(_, entries)| is_any || !entries.is_empty()).map(|(host, _)| host)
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
}
