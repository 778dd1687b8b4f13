//! What the ledger alone already says would block a deletion.

use super::{explain, names};
use crate::ansible::ledger::Ledger;
use crate::ansible::run::Flag;
use crate::ansible::spec::Spec;
use crate::managed::Blocker;

pub(in crate::ansible) fn foreseen_blocker(spec: &Spec, ledger: &Ledger, content_digest: &str) -> Option<Blocker> {
    let entries =
        || ledger.entries().map(|(_, entry)| entry).filter(|e| !e.task.is_ignored(&spec.teardown.ignore_tasks));
    let ignores_state =
        ledger.state_use.as_ref().is_some_and(|(content, has_read)| content == content_digest && !has_read);
    if ignores_state && !spec.has_own_teardown() && (!ledger.is_complete() || entries().next().is_some()) {
        return Some(Blocker::new("NoTeardown", explain::NO_TEARDOWN));
    }
    if spec.trusts_teardown() || spec.observe_playbook().is_some() || ledger.reports_existence {
        return None;
    }
    if ledger.has_overflowed {
        return Some(Blocker::new("Unobservable", explain::OVERFLOWED));
    }
    let unguarded = entries().filter(|e| e.task.is(Flag::Opaque) && !e.task.is(Flag::Guarded) && !e.is_probed);
    let creates = if unguarded.clone().all(|entry| entry.task.takes_files()) { "`creates: PATH` or " } else { "" };
    let tasks = names(unguarded.map(|entry| &entry.task));
    let message = format!(
        "no check can tell whether the work of {tasks} is gone. Give each such task {creates}a `when` that \
         tests a probe; or add teardown.ignoreTasks, observe.playbookInline or teardown.confirm: Trust"
    );
    (!tasks.is_empty() && !spec.reports_leftovers()).then(|| Blocker::new("Unobservable", message))
}
