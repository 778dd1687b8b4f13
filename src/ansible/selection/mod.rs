//! Which tasks run on which hosts: `tags`, `skipTags` and `limit`. No I/O.

mod applied;

use std::collections::BTreeSet;

use finale_apis::ansible::{Parameters, RunKind};
use serde::{Deserialize, Serialize};

pub(super) use self::applied::Selections;
use super::purpose::Purpose;

/// The record stores it, so its fields are a format.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Selection {
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub limit: Option<String>,
}

impl Selection {
    pub fn of<Selector>(Parameters { tags, skip_tags, limit, .. }: &Parameters<Selector>) -> Self {
        let limit = limit.clone().filter(|limit| !limit.trim().is_empty());
        Self { tags: tags.clone(), skip_tags: skip_tags.clone(), limit }
    }

    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }
}

/// The twin of `Selection` in `request.py`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Selected {
    #[serde(flatten)]
    selection: Selection,
    /// The keys of tasks, and the hosts, that it goes without.
    not_tasks: BTreeSet<String>,
    not_hosts: BTreeSet<String>,
}

impl From<Selection> for Selected {
    fn from(selection: Selection) -> Self {
        Self { selection, ..Self::default() }
    }
}

pub(super) struct Facts<'a> {
    /// That of the spec, and whether it was edited during the deletion. That can only be meant for the teardown.
    pub current: Selection,
    pub is_repair: bool,
    pub applied: &'a Selections,
    pub has_run: bool,
    /// Whether the run has a playbook of its own, in place of the main content.
    pub has_own_playbook: bool,
}

/// A task runs on a host if any of these has both.
pub(super) fn for_run(purpose: Purpose, facts: Facts<'_>) -> Vec<Selected> {
    let Facts { current, is_repair, applied, has_run, has_own_playbook } = facts;
    let current = Selected::from(current);
    let as_applied = || match (applied.is_empty(), has_run) {
        (false, _) => applied.to_tear_down(),
        (true, true) => vec![Selected::default()],
        (true, false) => vec![current.clone()],
    };
    let mut selections = match purpose {
        _ if matches!(purpose.kind(), RunKind::Look | RunKind::Undo) => vec![Selected::default()],
        // It only reads, and often asks an API from there.
        Purpose::Sync(RunKind::Observe) if current.selection.limit.is_some() => {
            let here = Selection { limit: Some("localhost".into()), ..current.selection.clone() };
            vec![current, here.into()]
        }
        Purpose::Sync(_) | Purpose::Plan => vec![current],
        // Its report is the proof, and a selection could keep it from the one task that would object.
        Purpose::Deletion(RunKind::Observe) => vec![Selected::default()],
        Purpose::Deletion(RunKind::Teardown) if is_repair => vec![current],
        // No edit narrows the proof.
        Purpose::Deletion(_) => as_applied().into_iter().chain(is_repair.then_some(current)).collect(),
    };
    // Such a playbook need not repeat the tags of the main content.
    for Selected { selection, .. } in selections.iter_mut().filter(|_| has_own_playbook) {
        selection.tags.extend((!selection.tags.is_empty()).then(|| "untagged".into()));
    }
    // Only its own tag selects a task that is tagged `never`.
    if selections.contains(&Selected::default()) && selections.iter().all(|it| it.selection.tags.is_empty()) {
        return vec![Selected::default()];
    }
    selections.dedup();
    selections
}

#[cfg(test)]
mod tests {
    use super::applied::tests::{after, apply, selection};
    use super::*;

    /// After an apply of `applied`, and with `limit: db` in the spec.
    fn in_deletion(kind: RunKind, applied: &Selection, is_repair: bool, has_own_playbook: bool) -> Vec<Selection> {
        let (current, applied) = (selection(&[], Some("db")), &after(&[(applied, apply("a", "web"))]));
        let facts = Facts { current, is_repair, applied, has_run: true, has_own_playbook };
        for_run(Purpose::Deletion(kind), facts).into_iter().map(|it| it.selection).collect()
    }

    #[test]
    fn an_edit_during_the_deletion_aims_the_teardown_and_narrows_no_proof() {
        let (web, db) = (selection(&[], Some("web")), selection(&[], Some("db")));
        let of = |kind, is_repair| in_deletion(kind, &web, is_repair, false);
        assert_eq!([false, true].map(|is_repair| of(RunKind::Teardown, is_repair)), [[web.clone()], [db.clone()]]);
        assert_eq!(of(RunKind::AbsentCheck, true), [web.clone(), db]);
        assert_eq!(of(RunKind::Look, true), [Selection::default()]);
    }

    #[test]
    fn a_teardown_playbook_adds_its_untagged_tasks_and_an_observe_playbook_runs_whole() {
        let of = |kind| in_deletion(kind, &selection(&["a"], Some("web")), false, true);
        assert_eq!(of(RunKind::Teardown), [selection(&["a", "untagged"], Some("web"))]);
        assert_eq!(of(RunKind::Observe), [Selection::default()]);
    }
}
