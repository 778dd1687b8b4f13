//! Which things the spec no longer asks for. Only a complete, successful apply can show that.

use std::collections::{HashMap, HashSet};

use super::marks::{self, Marker};
use super::merge::claimed_as;
use super::{Footprint, Maker, Site, sites};
use crate::ansible::run::{Flag, Kind, Outcome, Run, Task, TaskResult};

/// What became of a maker's task.
#[derive(Clone, Copy, PartialEq)]
enum Now {
    /// It was skipped, or may have been. It keeps its things.
    Idle,
    Ran,
    Left,
}

/// One host's part of an apply.
#[derive(Default)]
struct Tasks<'a> {
    by_key: HashMap<&'a str, Vec<&'a Task>>,
    by_id: HashMap<String, &'a Task>,
    by_arguments: HashMap<&'a str, &'a Task>,
    /// Some of its tasks may have gone unseen, such as those of an include that was skipped; or some of their items.
    has_gaps: bool,
    lacks_items: bool,
    /// The keys of the tasks whose items or arguments depend on what the host has.
    derived: HashSet<&'a str>,
    /// The modules of the new tasks that a probe has had skipped. Nothing shows what they would name.
    new_and_skipped: HashSet<&'a str>,
}

/// What modules such as `package_facts` tell.
const OBSERVED: &str = "ansible_facts of what is there";

impl<'a> Tasks<'a> {
    fn of(results: &[&'a TaskResult], footprint: &Footprint) -> Self {
        let (mut tasks, mut observed) = (Self::default(), HashSet::from([OBSERVED]));
        for TaskResult { task, outcome, reads, uses, sets, .. } in results.iter().copied() {
            tasks.by_key.entry(&task.key).or_default().push(task);
            tasks.by_id.entry(task.id()).and_modify(|it| *it = if it.has_run() { task } else { it }).or_insert(task);
            tasks.by_arguments.extend(task.arguments.as_deref().map(|arguments| (arguments, task)));
            let [is_probed, is_derived] =
                [reads, uses].map(|names| names.iter().any(|it| observed.contains(it.as_str())));
            tasks.derived.extend(is_derived.then_some(task.key.as_str()));
            observed.extend(sets.iter().map(String::as_str).filter(|_| is_probed || !task.is_like("set_fact")));

            let is_skipped = *outcome == Outcome::Skipped && (!task.is(Flag::EmptyLoop) || is_derived);
            if is_skipped && is_probed && !footprint.known_tasks.contains(&task.key) {
                tasks.new_and_skipped.insert(&task.module);
            }
            let hides_tasks = is_skipped && (footprint.includes.contains(&task.key) || (is_probed && is_include(task)));
            tasks.lacks_items |= (hides_tasks && !task.item.is_empty()) || (is_derived && is_include(task));
            tasks.has_gaps |= hides_tasks
                || *outcome == Outcome::Unreachable
                || (*outcome == Outcome::Failed && task.is(Flag::Rescued) && !task.is(Flag::ErrorIgnored));
        }
        tasks
    }

    /// Whether a task may want a thing that it seems to have dropped.
    fn may_want(&self, task: &Task) -> bool {
        let has_left = !self.by_key.contains_key(task.key.as_str());
        self.derived.contains(task.key.as_str()) || (has_left && self.new_and_skipped.contains(task.module.as_str()))
    }
}

fn is_include(task: &Task) -> bool {
    ["include", "include_tasks", "include_role"].iter().any(|builtin| task.is_like(builtin))
}

impl Footprint {
    pub(super) fn find_stale(&mut self, run: &Run) {
        let includes = || run.results.iter().filter(|result| result.task.kind.starts_with("include"));
        self.includes.extend(includes().filter(|it| it.outcome == Outcome::Ok).map(|result| result.task.key.clone()));
        if run.failure().is_some() || run.is_partial || run.is_narrowed {
            return;
        }
        let tasks = run.by_host().into_iter().map(|(host, results)| (host, Tasks::of(&results, self))).collect();
        self.known_tasks = run.results.iter().map(|result| result.task.key.clone()).collect();
        let mut claims = HashMap::<_, Vec<_>>::new();
        for result in run.results.iter().filter(|result| !result.task.only_removes()) {
            if let Some(place) = &result.place {
                claims.entry((place.host.clone(), place.address.clone())).or_default().push(result);
            }
        }
        let hosts = sites::hosts_of(run);
        for site in &mut self.sites {
            site.is_departed = !hosts.contains(site.host.as_str());
            let claimants = claims.remove(&(site.host.clone(), site.machine.address.clone())).unwrap_or_default();
            site.find_stale(&tasks, &claimants);
        }
        self.keep_what_is_claimed();
    }

    /// Another task may want the same thing in other words, or another host may stand for the same machine.
    fn keep_what_is_claimed(&mut self) {
        if !self.items().any(|item| item.made.is_stale) {
            return;
        }
        let claims = self.claims();
        for site in &mut self.sites {
            let marker = Marker::of(site, &self.identity);
            for made in site.things.iter_mut().filter(|made| made.is_stale) {
                let work = marker.work(&site.makers[made.maker].task).filter(|_| !made.is_named);
                // A line that is still in a file which a task writes whole is part of that.
                let whole = (made.thing.kind == Kind::Line).then(|| marks::any_content(&made.thing.name));
                let mut marks = marker.names(&made.thing).into_iter().chain(work).chain(whole);
                made.is_stale = !marks.any(|mark| claims.has(marker.places, mark));
            }
        }
    }
}

impl Site {
    fn find_stale(&mut self, tasks: &HashMap<&str, Tasks<'_>>, claimants: &[&TaskResult]) {
        let states: Vec<_> =
            self.makers.iter_mut().map(|maker| follow(maker, tasks.get(maker.host.as_str()))).collect();
        let has_new_command = self.claimants.iter().any(|claimant| claimant.is_new_and_vague);
        let editors = self.claimants.iter().filter(|it| it.is_new_editor);
        let editors: Vec<_> = editors.map(|it| (it.maker.task.module.clone(), it.maker.task.file.clone())).collect();
        let mut seen = HashSet::new();
        self.claimants.retain_mut(|it| {
            (it.is_new_and_vague, it.is_new_editor) = (false, false);
            let own = tasks.get(it.maker.host.as_str());
            let has_left = self.is_former || follow(&mut it.maker, own) == Now::Left;
            !has_left && seen.insert((it.maker.host.clone(), it.maker.task.id(), it.maker.task.arguments.clone()))
        });
        let claims = claimants.iter().flat_map(|result| result.claims.iter().map(move |it| (claimed_as(it), *result)));
        let claims: HashMap<_, _> = claims.collect();
        let mut taken_over = HashSet::new();
        for made in &mut self.things {
            let (now, claimant) = (states[made.maker], claims.get(&claimed_as(&made.thing)));
            let is_unnamed_work = made.is_work() && !made.is_named && made.thing.kind != Kind::Unit;
            if !made.is_stale {
                let Maker { task, host, .. } = &self.makers[made.maker];
                let is_edited = |(module, file): &_| (module, file) == (&task.module, &task.file);
                made.may_be_wanted = (has_new_command && now == Now::Left && is_unnamed_work)
                    || (made.thing.kind == Kind::Line && editors.iter().any(is_edited))
                    || tasks.get(host.as_str()).is_some_and(|tasks| tasks.may_want(task));
            }
            made.is_stale =
                claimant.is_none() && (self.is_former || now == Now::Left || (now == Now::Ran && made.is_named));
            if let Some(TaskResult { host, task, .. }) = claimant.filter(|_| now == Now::Left) {
                taken_over.insert(made.maker);
                self.makers.push(Maker { task: task.clone(), host: host.clone(), ..self.makers[made.maker].clone() });
                made.maker = self.makers.len() - 1;
            }
        }
        // What a task made beside the thing that it named goes with that.
        self.things
            .iter_mut()
            .filter(|made| !made.is_named && taken_over.contains(&made.maker))
            .for_each(|made| made.is_stale = false);
    }
}

/// A task that was renamed or moved is known by its arguments.
fn follow(maker: &mut Maker, tasks: Option<&Tasks<'_>>) -> Now {
    let may_be_idle = [Flag::Handler, Flag::Rescue, Flag::AddedHost].into_iter().any(|flag| maker.task.is(flag));
    let Some(tasks) = tasks else { return if maker.task.is(Flag::AddedHost) { Now::Idle } else { Now::Left } };
    let lacks_items = tasks.lacks_items && maker.task.is(Flag::Included);
    if let Some(task) = tasks.by_id.get(&maker.task.id()) {
        return if task.has_run() && !lacks_items { Now::Ran } else { Now::Idle };
    }
    if let Some(task) = maker.task.arguments.as_deref().and_then(|arguments| tasks.by_arguments.get(arguments)) {
        maker.task = (*task).clone();
        return Now::Ran;
    }
    match tasks.by_key.get(maker.task.key.as_str()) {
        // Its loop has other items now.
        Some(items) if !lacks_items && items.iter().any(|it| it.has_run() || it.is(Flag::EmptyLoop)) => Now::Left,
        None if !may_be_idle && !tasks.has_gaps => Now::Left,
        _ => Now::Idle,
    }
}
