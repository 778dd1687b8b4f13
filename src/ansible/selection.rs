//! Which tasks run on which hosts: `tags`, `skipTags` and `limit`. No I/O.

use finale_apis::ansible::{Parameters, RunKind};
use serde::{Deserialize, Serialize};

use super::purpose::Purpose;

/// The twin of `Selection` in `request.py`. The record stores it, so its fields are a format.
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

/// What the applies of one object have selected, the latest last.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Selections(Vec<Applied>);

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Applied {
    selection: Selection,
    has_succeeded: bool,
}

impl Selections {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn record(&mut self, selection: Selection, has_succeeded: bool) {
        let earlier = self.0.extract_if(.., |applied| applied.selection == selection).last();
        self.0.push(Applied { selection, has_succeeded: has_succeeded || earlier.is_some_and(|it| it.has_succeeded) });
    }

    /// Whether an apply with this selection may miss something that an earlier one came to.
    pub fn reach_beyond(&self, selection: &Selection) -> bool {
        !selection.is_whole() && self.0.iter().any(|applied| applied.selection != *selection)
    }

    /// What a teardown runs: each task where an apply had it, and nothing that none had.
    ///
    /// Tags under which applies have only failed, and that were changed since, would fail the teardown too.
    fn to_tear_down(&self) -> Vec<Selection> {
        let Some(last) = self.0.last() else { return Vec::new() };
        let on_its_hosts = |Applied { selection, has_succeeded }: &Applied| match has_succeeded {
            true => selection.clone(),
            false => Selection { limit: selection.limit.clone(), ..last.selection.clone() },
        };
        self.0.iter().map(on_its_hosts).collect()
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
pub(super) fn for_run(purpose: Purpose, facts: Facts<'_>) -> Vec<Selection> {
    let Facts { current, is_repair, applied, has_run, has_own_playbook } = facts;
    let as_applied = match (applied.is_empty(), has_run) {
        (false, _) => applied.to_tear_down(),
        (true, true) => vec![Selection::default()],
        (true, false) => vec![current.clone()],
    };
    let mut selections = match purpose {
        _ if matches!(purpose.kind(), RunKind::Look | RunKind::Undo) => vec![Selection::default()],
        Purpose::Sync(_) => vec![current],
        Purpose::Deletion(RunKind::Teardown) if is_repair => vec![current],
        // No edit narrows the proof.
        Purpose::Deletion(_) => as_applied.into_iter().chain(is_repair.then_some(current)).collect(),
    };
    if has_own_playbook {
        selections.iter_mut().for_each(|selection| selection.tags.clear());
    }
    // It only reads, and often asks an API from there.
    if purpose.kind() == RunKind::Observe && selections.iter().all(|selection| selection.limit.is_some()) {
        selections.push(Selection { limit: Some("localhost".into()), ..selections[0].clone() });
    }
    union(selections)
}

/// The same without repeats, and without what the whole makes needless.
fn union(selections: impl IntoIterator<Item = Selection>) -> Vec<Selection> {
    let mut distinct = Vec::new();
    for selection in selections {
        distinct.extend((!distinct.contains(&selection)).then_some(selection));
    }
    let has_tags = distinct.iter().any(|it: &Selection| !it.tags.is_empty());
    // Only its own tag selects a task that is tagged `never`.
    if !has_tags && distinct.iter().any(Selection::is_whole) { vec![Selection::default()] } else { distinct }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(skipped: &[&str], limit: Option<&str>) -> Selection {
        let skip_tags = skipped.iter().map(ToString::to_string).collect();
        Selection { tags: Vec::new(), skip_tags, limit: limit.map(Into::into) }
    }

    fn after(applies: &[(&Selection, bool)]) -> Selections {
        let mut selections = Selections::default();
        applies.iter().for_each(|(selection, has_succeeded)| selections.record((*selection).clone(), *has_succeeded));
        selections
    }

    #[test]
    fn a_teardown_has_what_any_apply_had() {
        let (whole, web, db) = (Selection::default(), selection(&[], Some("web")), selection(&[], Some("db")));
        assert_eq!(union(after(&[(&whole, true), (&web, true)]).to_tear_down()), [whole]);
        assert_eq!(union(after(&[(&web, true), (&db, true), (&web, false)]).to_tear_down()), [db, web]);
    }

    #[test]
    fn a_task_that_was_skipped_since_it_failed_stays_skipped_on_all_hosts() {
        let applies = after(&[(&Selection::default(), false), (&selection(&["slow"], Some("web")), true)]);
        assert_eq!(applies.to_tear_down(), [selection(&["slow"], None), selection(&["slow"], Some("web"))]);
    }

    #[test]
    fn an_edit_during_the_deletion_aims_the_teardown_and_narrows_no_proof() {
        let (web, db) = (selection(&[], Some("web")), selection(&[], Some("db")));
        let applied = &after(&[(&web, true)]);
        let of = |kind, is_repair| {
            let facts = Facts { current: db.clone(), is_repair, applied, has_run: true, has_own_playbook: false };
            for_run(Purpose::Deletion(kind), facts)
        };
        assert_eq!([false, true].map(|is_repair| of(RunKind::Teardown, is_repair)), [[web.clone()], [db.clone()]]);
        assert_eq!(of(RunKind::AbsentCheck, true), [web.clone(), db.clone()]);
        assert_eq!(of(RunKind::Look, true), [Selection::default()]);
    }

    #[test]
    fn a_selection_that_an_object_has_always_had_misses_nothing() {
        let (whole, web) = (Selection::default(), selection(&[], Some("web")));
        assert!(!after(&[(&web, true)]).reach_beyond(&web) && !after(&[(&web, true)]).reach_beyond(&whole));
        assert!(after(&[(&whole, false), (&web, true)]).reach_beyond(&web));
    }
}
