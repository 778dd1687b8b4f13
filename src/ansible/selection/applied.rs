//! What the applies of one object have selected, and what that came to. The record stores it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Selected, Selection};
use crate::ansible::run::{Extent, Flag, Run, TaskResult};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(in crate::ansible) struct Selections {
    /// The latest last.
    applied: Vec<Applied>,
    /// The keys of the tasks that the latest apply had to choose from, unless it took all.
    listed: BTreeSet<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Applied {
    selection: Selection,
    /// None if it is not known, so that it may be all that the selection has today.
    extent: Option<Extent>,
}

impl Selections {
    pub fn is_empty(&self) -> bool {
        self.applied.is_empty()
    }

    /// Notes the applies of a program that had no selections.
    pub fn assume_whole(&mut self) {
        self.applied.insert(0, Applied { selection: Selection::default(), extent: None });
    }

    pub fn record(&mut self, selection: Selection, run: &Run) {
        let earlier = self.applied.extract_if(.., |applied| applied.selection == selection).last();
        let (has_succeeded, mut extent) = (run.failure().is_none(), (!run.is_cut_short).then(|| extent_of(run)));
        if has_succeeded {
            self.listed.clear();
        } else if let Some(earlier) = earlier {
            extent = extent.zip(earlier.extent).map(|(now, earlier)| now.with(earlier));
        }
        if let Some(whole) = extent.as_ref().filter(|_| has_succeeded && selection.is_whole()) {
            // Only its own tag selects a task that is tagged `never`.
            let has_more = |own: &Option<Extent>| own.as_ref().is_none_or(|own| !own.tasks.is_subset(&whole.tasks));
            self.applied.retain(|applied| !applied.selection.tags.is_empty() && has_more(&applied.extent));
        }
        self.listed.extend(run.listed.tasks.iter().cloned());
        self.applied.push(Applied { selection, extent });
    }

    pub fn forget_extents(&mut self) {
        self.applied.iter_mut().for_each(|applied| applied.extent = None);
        self.listed.clear();
    }

    /// Whether the selection of this apply kept it from a task or a host that one with another selection came to.
    pub fn reach_beyond(&self, selection: &Selection, run: &Run) -> bool {
        if selection.is_whole() {
            return false;
        }
        let own = extent_of(run);
        let tasks: Vec<_> = run.listed.tasks.difference(&own.tasks).collect();
        let hosts: Vec<_> = run.listed.hosts.difference(&own.hosts).filter(|_| selection.limit.is_some()).collect();
        self.applied.iter().filter(|other| other.selection != *selection).any(|other| match &other.extent {
            Some(it) => {
                tasks.iter().any(|task| it.tasks.contains(*task)) || hosts.iter().any(|host| it.hosts.contains(*host))
            }
            None => !tasks.is_empty() || !hosts.is_empty(),
        })
    }

    /// What a teardown runs: each task where an apply had it, and nothing that none had.
    ///
    /// An earlier selection goes without what it did not come to, and not with only what it did: a teardown also has
    /// tasks that no apply sees, in files that only it includes.
    pub(super) fn to_tear_down(&self) -> Vec<Selected> {
        let Some((last, earlier)) = self.applied.split_last() else { return Vec::new() };
        let listed = Extent { tasks: self.listed.clone(), ..Extent::default() };
        let known = self.applied.iter().filter_map(|applied| applied.extent.clone()).fold(listed, Extent::with);
        let closed = |Applied { selection, extent }: &Applied| Selected {
            selection: selection.clone(),
            not_tasks: extent.iter().flat_map(|own| known.tasks.difference(&own.tasks)).cloned().collect(),
            not_hosts: extent.iter().flat_map(|own| known.hosts.difference(&own.hosts)).cloned().collect(),
        };
        earlier.iter().map(closed).chain([last.selection.clone().into()]).collect()
    }
}

/// A task that has only failed, and was then left out, would fail the teardown too.
fn extent_of(run: &Run) -> Extent {
    let counts = |it: &&TaskResult| !it.is_unhandled_failure() && !it.task.is(Flag::Rescue);
    Extent {
        tasks: run.results.iter().filter(counts).map(|result| result.task.key.clone()).collect(),
        hosts: run.reachability().into_keys().collect(),
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::ansible::run::Outcome::{Changed, Failed};
    use crate::ansible::run::tests::{run, task};

    pub fn selection(tags: &[&str], limit: Option<&str>) -> Selection {
        let tags = tags.iter().map(ToString::to_string).collect();
        Selection { tags, skip_tags: Vec::new(), limit: limit.map(Into::into) }
    }

    fn names(words: &str) -> BTreeSet<String> {
        words.split_whitespace().map(Into::into).collect()
    }

    /// One that runs these tasks on these hosts, of the tasks a, b and c and the hosts web and db.
    pub fn apply(tasks: &str, hosts: &str) -> Run {
        let on = |host| tasks.split(' ').map(move |name| task(name, Changed).on(host));
        Run { listed: Extent { tasks: names("a b c"), hosts: names("web db") }, ..run(hosts.split(' ').flat_map(on)) }
    }

    pub fn after(applies: &[(&Selection, Run)]) -> Selections {
        let mut selections = Selections::default();
        applies.iter().for_each(|(selection, run)| selections.record((*selection).clone(), run));
        selections
    }

    #[test]
    fn an_earlier_selection_covers_no_task_and_no_host_that_came_after_it() {
        let (whole, narrow) = (Selection::default(), selection(&["b"], Some("db")));
        let closed = Selected { selection: whole.clone(), not_tasks: names("b c"), not_hosts: names("db") };
        let applied = after(&[(&whole, apply("a", "web")), (&narrow, apply("b", "db"))]);
        assert_eq!(applied.to_tear_down(), [closed, narrow.into()]);
    }

    #[test]
    fn a_failed_apply_covers_what_it_came_to_before() {
        let (web, db) = (selection(&[], Some("web")), selection(&[], Some("db")));
        let failed = run([task("a", Changed), task("b", Failed)]);
        assert_eq!(after(&[(&web, failed.clone()), (&db, apply("c", "db"))]).to_tear_down()[0].not_tasks, names("b c"));
        let applied = after(&[(&web, apply("a b", "web")), (&web, failed), (&db, apply("c", "db"))]);
        assert_eq!(applied.to_tear_down()[0].not_tasks, names("c"));
    }

    #[test]
    fn a_whole_apply_stands_for_all_before_it_but_a_task_that_only_its_tag_selects() {
        let (whole, web, a, c) =
            (Selection::default(), selection(&[], Some("web")), selection(&["a"], None), selection(&["c"], None));
        let narrow = [(&web, apply("a", "web")), (&a, apply("a", "db")), (&c, apply("c", "db"))];
        let applied = after(&[&narrow[..], &[(&whole, apply("a b", "web db"))]].concat());
        assert_eq!(applied.to_tear_down().into_iter().map(|it| it.selection).collect::<Vec<_>>(), [c, whole]);
    }

    #[test]
    fn an_apply_is_narrowed_only_if_it_misses_what_another_selection_came_to() {
        let (whole, narrow) = (Selection::default(), selection(&["a"], Some("web")));
        let is_narrowed = |selection, run| after(&[(selection, run)]).reach_beyond(&narrow, &apply("a", "web"));
        assert!(is_narrowed(&whole, apply("a b", "web")) && is_narrowed(&whole, apply("a", "web db")));
        assert!(!is_narrowed(&whole, apply("a dropped", "web gone")) && !is_narrowed(&narrow, apply("a b", "web db")));
        assert!(is_narrowed(&whole, Run { is_cut_short: true, ..apply("a", "web") }));
    }
}
