//! A playbook's own word on whether its work exists: `finale_exists`.

use finale_apis::BlockReason;
use finale_apis::ansible::RunKind;

use super::{Facts, Ruling, Verdict};
use crate::ansible::run::{Exists, Outcome, Run, TaskResult};
use crate::managed::Blocker;
use crate::text;

/// Each of these gives the proof, if there is a report and it says that nothing exists.
pub(super) fn by_observe_playbook(facts: Facts<'_>) -> Ruling<Option<String>> {
    facts.spec.has_observe_playbook().then(|| proof(RunKind::Observe, facts.run(RunKind::Observe)?)).transpose()
}

pub(super) fn by_check(check: &Run) -> Ruling<Option<String>> {
    (!check.sound_reports().is_empty()).then(|| proof(RunKind::AbsentCheck, check)).transpose()
}

fn proof(kind: RunKind, run: &Run) -> Ruling<String> {
    match existence(kind, run).map_err(Verdict::Blocked)? {
        Some(hosts) => Err(Verdict::Present(Some(Blocker::new(
            BlockReason::StillPresent,
            format!("the {kind} reports finale_exists: true on {hosts}"),
        )))),
        None => {
            Ok(format!("the {kind} reports finale_exists: false on {}", hosts_saying(&run.sound_reports(), Exists::No)))
        }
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
