//! What the history alone already says would block a deletion.

use finale_apis::BlockReason;

use super::{explain, names};
use crate::ansible::history::History;
use crate::ansible::run::Flag;
use crate::ansible::spec::Spec;
use crate::managed::Blocker;

pub(in crate::ansible) fn foreseen_blocker(spec: &Spec, history: &History, content_digest: &str) -> Option<Blocker> {
    let entries =
        || history.entries().map(|(_, entry)| entry).filter(|e| !e.task.is_ignored(&spec.teardown.ignore_tasks));
    let ignores_state =
        history.state_use.as_ref().is_some_and(|(content, has_read)| content == content_digest && !has_read);
    if ignores_state && !spec.has_own_teardown() && (!history.is_complete() || entries().next().is_some()) {
        return Some(Blocker::new(BlockReason::NoTeardown, explain::NO_TEARDOWN));
    }
    if spec.trusts_teardown() || spec.observe_playbook().is_some() || history.reports_existence {
        return None;
    }
    if history.has_overflowed {
        return Some(Blocker::new(BlockReason::Unobservable, explain::OVERFLOWED));
    }
    let unguarded = entries().filter(|e| e.task.is(Flag::Opaque) && !e.task.is(Flag::Guarded) && !e.is_probed);
    let creates = if unguarded.clone().all(|entry| entry.task.takes_files()) { "`creates: PATH` or " } else { "" };
    let tasks = names(unguarded.map(|entry| &entry.task));
    let message = format!(
        "no check can tell whether the work of {tasks} is gone. Give each such task {creates}a `when` that \
         tests a probe; or add teardown.ignoreTasks, observe.playbookInline or teardown.confirm: Trust"
    );
    (!tasks.is_empty() && !spec.reports_leftovers()).then(|| Blocker::new(BlockReason::Unobservable, message))
}
