//! What the history alone already says would block a deletion.

use finale_apis::BlockReason;

use super::{explain, names, naming, things};
use crate::ansible::footprint::{Item, Site};
use crate::ansible::history::History;
use crate::ansible::run::Flag;
use crate::ansible::spec::Spec;
use crate::managed::Blocker;

pub(in crate::ansible) fn foreseen_blocker(spec: &Spec, history: &History, content_digest: &str) -> Option<Blocker> {
    let entries =
        || history.entries().map(|(_, entry)| entry).filter(|e| !e.task.is_ignored(&spec.teardown.ignore_tasks));
    let ignores_state =
        history.state_use.as_ref().is_some_and(|(content, has_read)| content == content_digest && !has_read);
    let will_be_undone = |item: &Item<'_>| spec.removes_leftovers() && item.made.obstacle(false).is_none();
    let work = || things::work(spec, history).filter(|item| !will_be_undone(item));
    if ignores_state && !spec.has_own_teardown() {
        if !spec.removes_leftovers()
            && (!history.is_complete() || entries().next().is_some() || work().next().is_some())
        {
            return Some(Blocker::new(BlockReason::NoTeardown, explain::NO_TEARDOWN));
        }
        if let work @ [_, ..] = &work().collect::<Vec<_>>()[..] {
            let mut blocker =
                Blocker::new(BlockReason::Leftover, "there is no teardown, and no undo could take these:");
            naming::add_left(&mut blocker, spec, work, "");
            naming::offer_to_keep(&mut blocker, "If they are meant to stay", spec, work);
            return Some(blocker);
        }
    }
    let is_skipped = |site: &Site| spec.teardown.skip_hosts.iter().any(|host| host == site.name());
    let is_looked_at = |Item { site, .. }: &Item<'_>| {
        !is_skipped(site) && if site.is_departed { !spec.skips_departed_hosts() } else { !spec.trusts_teardown() }
    };
    let stale: Vec<_> = work().filter(|item| item.made.is_stale && is_looked_at(item)).collect();
    if !stale.is_empty() && !spec.reports_leftovers() {
        let mut blocker = Blocker::new(
            BlockReason::Leftover,
            "the spec no longer asks for these things, so its teardown may miss them:",
        );
        naming::add_left(&mut blocker, spec, &stale, "");
        blocker.message += "\nRemove them with a task that has `state: absent`";
        blocker.message += if spec.prunes() { ". " } else { ", or set spec.forProvider.prune: true. " };
        naming::offer_to_keep(&mut blocker, "If they are gone, or meant to stay", spec, &stale);
        return Some(blocker);
    }
    if spec.trusts_teardown() || spec.has_observe_playbook() || history.reports_existence {
        return None;
    }
    if history.is_past_a_limit() {
        return Some(Blocker::new(BlockReason::Unobservable, explain::overflowed()));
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

pub(in crate::ansible) fn unforeseeable(spec: &Spec, history: &History) -> Option<String> {
    (history.is_unknown && !spec.trusts_teardown()).then(|| {
        "not all that earlier applies made is on record, so a deletion would look for whatever the playbook names, and \
         be held by what is still there. `finale rehearse` shows whether the teardown removes it all"
            .into()
    })
}
