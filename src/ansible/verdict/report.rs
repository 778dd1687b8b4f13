//! A playbook's own word on whether its work exists: `finale_exists`.

use finale_apis::ansible::RunKind;
use finale_apis::{BlockReason, EvidenceKind};

use super::{Facts, Ruling, Verdict, target};
use crate::ansible::run::{Exists, Outcome, Run, TaskResult};
use crate::managed::Blocker;
use crate::text;

pub(super) fn by_observe_playbook(facts: Facts<'_>) -> Ruling {
    match facts.spec.observe_playbook() {
        Some(_) => Err(verdict(facts, RunKind::Observe, facts.run(RunKind::Observe)?)),
        None => Ok(()),
    }
}

pub(super) fn by_check(facts: Facts<'_>, check: &Run) -> Ruling {
    if check.sound_reports().is_empty() { Ok(()) } else { Err(verdict(facts, RunKind::AbsentCheck, check)) }
}

fn verdict(facts: Facts<'_>, kind: RunKind, run: &Run) -> Verdict {
    match existence(kind, run) {
        Ok(Some(hosts)) => Verdict::Present(Some(Blocker::new(
            BlockReason::StillPresent,
            format!("the {kind} reports finale_exists: true on {hosts}"),
        ))),
        Ok(None) => {
            let hosts = hosts_saying(&run.sound_reports(), Exists::No);
            let proof = format!("the {kind} reports finale_exists: false on {hosts}");
            target::same_view(facts).err().unwrap_or_else(|| facts.absent(EvidenceKind::Reported, &proof))
        }
        Err(blocker) => Verdict::Blocked(blocker),
    }
}

/// The hosts that report the work as existing, or none if every report says that it does not.
pub(in crate::ansible) fn existence(kind: RunKind, run: &Run) -> Result<Option<String>, Blocker> {
    // Even one that the playbook ignores: that host has not said anything.
    let unreachable = run.results.iter().find(|result| result.outcome == Outcome::Unreachable);
    if let Some(failure) = run.ansible_failure().or(unreachable.map(TaskResult::failure)) {
        return Err(Blocker::new(BlockReason::ObserveFailed, format!("in the {kind}, {failure}")));
    }
    let reports = run.sound_reports();
    match (hosts_saying(&reports, Exists::Yes), hosts_saying(&reports, Exists::Unclear)) {
        (hosts, _) if !hosts.is_empty() => Ok(Some(hosts)),
        (_, unclear) if unclear.is_empty() && !reports.is_empty() => Ok(None),
        _ => Err(Blocker::new(
            BlockReason::Unobservable,
            format!(
                "the {kind} reported no boolean finale_exists{}. End it with a task like:\n  \
                 - set_stats: {{data: {{finale_exists: \"{{{{ found.stat.exists }}}}\"}}}}",
                run.failure().map(|cause| format!(" ({cause})")).unwrap_or_default()
            ),
        )),
    }
}

fn hosts_saying(reports: &[&TaskResult], answer: Exists) -> String {
    let hosts = reports.iter().filter(|result| result.exists == Some(answer)).map(|result| &result.host);
    text::enumerate(hosts.collect::<std::collections::BTreeSet<_>>(), 10)
}
