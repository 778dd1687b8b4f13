//! The history of an object: what applies made, and what teardowns did about it. No I/O.
//!
//! Most work is in the footprint. Only a task whose things do not stand for all of its work has an [`Entry`].

mod guards;
mod interruption;
mod machines;
mod pairing;
mod teardown;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::interruption::Interruption;
use self::machines::Machines;
pub(super) use self::{guards::probes_tested, pairing::pair, teardown::TeardownLog, teardown::Withheld};
use super::footprint::Footprint;
use super::run::{Flag, Outcome, Run, Standing, Task, TaskResult};
use super::selection::Selections;

/// A task that changed something that no look can see, or may have.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry {
    pub task: Task,
    pub has_succeeded: bool,
    /// Whether its `when` tests a probe.
    pub is_probed: bool,
    /// Whether its thing is known not to have been there before.
    #[serde(default)]
    pub has_created: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct History {
    /// The inventory hosts that applies reached.
    pub hosts: BTreeMap<String, Vec<Entry>>,
    pub footprint: Footprint,
    /// Hosts that an apply no longer targeted: those whose entries went with them, and those that had none.
    pub dropped_hosts: BTreeSet<String>,
    departed_hosts: BTreeSet<String>,
    pub machines: Machines,
    /// Empty for applies of an earlier release, which selected all.
    #[serde(skip_serializing_if = "Selections::is_empty")]
    pub selections: Selections,
    /// The names of tasks whose entry may be about something else than it once was.
    pub reaimed_tasks: BTreeSet<String>,
    /// Settings that differed between two applies, of which the later changed something.
    pub changed_settings: BTreeSet<String>,
    /// Whether any task of an apply came to any host.
    pub has_run: bool,
    /// Whether any of them could have changed something.
    pub has_acted: bool,
    /// Hosts from `add_host` have no entries: they are mostly machines that a listed task makes and removes.
    pub has_changed_added_hosts: bool,
    /// Something may have been made that is not listed here.
    #[serde(rename = "historyIsUnknown")]
    pub is_unknown: bool,
    interruption: Option<Interruption>,
    /// An apply was cut short, and what its last tasks made is known only as far as they name it.
    pub was_interrupted: bool,
    /// It comes from a backup, which later applies may have followed.
    pub was_restored: bool,
    /// The entries did not fit in the record, and were given up.
    pub has_overflowed: bool,
    /// The digest of the last content that was applied, and whether it read the state.
    pub state_use: Option<(String, bool)>,
    /// Whether the last apply reported `finale_exists`.
    pub reports_existence: bool,
    /// Argument digests of the quiet tasks that registered a result in an apply.
    quiet_tasks: BTreeSet<String>,
    /// Those of them on whose result it depends whether a task acts.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    guards: BTreeSet<String>,
    pub teardown: TeardownLog,
}

impl History {
    /// Takes in an apply, however it ended. Returns the hosts whose entries it made the history drop.
    pub fn record_apply(&mut self, run: &Run, content_digest: &str, inputs_digest: &str) -> Vec<String> {
        let (has_succeeded, needs_every_host) = (run.failure().is_none(), self.is_unknown || self.may_lack_commands());
        let is_complete = has_succeeded && !run.is_narrowed;
        self.footprint.record_apply(run, doubt(self.is_unknown, self.interruption.as_ref()));
        let by_host = run.by_host();
        for (host, results) in by_host.iter().filter(|(_, results)| was_reached(results)) {
            self.has_run = true;
            self.has_acted |= results.iter().any(|result| result.task.has_run() && !result.task.is(Flag::Reading));
            if results.iter().any(|result| result.task.is(Flag::AddedHost)) {
                self.has_changed_added_hosts |= results.iter().any(|result| may_have_made_something(result));
            } else {
                self.dropped_hosts.remove(*host);
                self.departed_hosts.remove(*host);
                self.reaimed_tasks.extend(update(self.hosts.entry((*host).into()).or_default(), results, is_complete));
            }
        }
        self.note_interruption(run, inputs_digest);
        self.machines.record_apply(run);
        self.quiet_tasks.extend(quiet_tasks(run));
        for results in by_host.values() {
            let tested = results.iter().zip(probes_tested(results));
            let guards = tested.filter(|(it, _)| !it.task.is_probe() && !it.task.is_incidental()).flat_map(|it| it.1);
            self.guards.extend(guards.filter(|guard| self.quiet_tasks.contains(*guard)).map(Into::into));
        }
        self.reports_existence &= run.is_narrowed;
        self.reports_existence |= run.results.iter().any(|result| result.exists.is_some());
        if run.reads_state || (has_succeeded && !self.has_read_state(content_digest)) {
            self.state_use = Some((content_digest.into(), run.reads_state));
        }
        let has_left = |host: &str| has_succeeded && !by_host.contains_key(host) && run.has_left(host);
        let untargeted = self.hosts.extract_if(.., |host, _| has_left(host));
        let (dropped, departed): (BTreeMap<_, _>, _) =
            untargeted.partition(|(_, entries)| needs_every_host || !entries.is_empty());
        if run.is_narrowed {
            let is_gone = |host: &String| dropped.contains_key(host) || departed.contains_key(host);
            self.footprint.sites.iter_mut().for_each(|site| site.is_departed |= is_gone(&site.host));
        }
        self.dropped_hosts.extend(dropped.keys().cloned());
        self.departed_hosts.extend(departed.into_keys());
        dropped.into_keys().collect()
    }

    fn note_interruption(&mut self, run: &Run, inputs_digest: &str) {
        let is_resumed = |interruption: &Interruption| interruption.inputs.as_deref() == Some(inputs_digest);
        if run.is_cut_short {
            let is_only_doubt = !self.is_unknown || self.interruption.as_ref().is_some_and(is_resumed);
            let interruption = self.interruption.get_or_insert_default();
            interruption.inputs = is_only_doubt.then(|| inputs_digest.into());
            interruption.note(run);
            self.is_unknown = true;
        } else if self
            .interruption
            .take_if(|it| is_resumed(it) && run.failure().is_none() && it.is_explained_by(run))
            .is_some()
        {
            (self.is_unknown, self.was_interrupted) = (false, true);
        }
    }

    /// Takes in a check of a deletion. With an unknown history, what the apply names may be its work.
    pub fn record_check(&mut self, run: &Run, is_of_the_apply: bool) {
        self.footprint.record_check(run, doubt(self.is_unknown && is_of_the_apply, self.interruption.as_ref()));
    }

    /// Notes that work may exist which no run on record has made.
    pub fn lose_track(&mut self) {
        (self.is_unknown, self.interruption, self.machines.is_complete) = (true, None, false);
    }

    /// The inventory hosts that applies targeted, unless there may be others.
    pub fn applied_hosts(&self) -> Option<Vec<String>> {
        let is_known = !self.is_unknown || self.machines.is_complete;
        let others = [&self.dropped_hosts, &self.departed_hosts, &self.machines.accepted];
        is_known.then(|| self.hosts.keys().chain(others.into_iter().flatten()).cloned().collect())
    }

    /// Whether the entries are all that applies made.
    pub fn is_complete(&self) -> bool {
        !self.is_unknown && !self.has_changed_added_hosts
    }

    /// A history that has yet to note machines lacks the commands, other than Ansible's own, that reported no change.
    pub fn may_lack_commands(&self) -> bool {
        !self.machines.is_complete && !self.is_unknown
    }

    /// Whether a task may have made something from within the provider's pod.
    pub fn may_have_acted_here<'a>(&'a self, checks: impl Iterator<Item = &'a Run>) -> bool {
        if self.footprint.items().any(|item| item.site.machine.is_local() && item.made.thing.standing != Standing::Gone)
        {
            return true;
        }
        let (remote, local) = self.machines.remote_and_local_hosts(checks);
        let mut places = self
            .entries()
            .map(|(host, Entry { task, .. })| if task.delegate.is_empty() { host } else { &task.delegate });
        places.any(|place| local.contains(place) || !remote.contains(place)) || (self.is_unknown && remote.is_empty())
    }

    pub fn has_read_state(&self, content_digest: &str) -> bool {
        self.state_use.as_ref().is_some_and(|(content, has_read)| content == content_digest && *has_read)
    }

    /// Quiet tasks that ran alike in an apply and in a teardown. They cannot depend on the state, so they only read.
    ///
    /// The guards are for a check that could only tell more by running the whole playbook, and would be let do that.
    pub fn probes(&self, with_guards: bool) -> Vec<String> {
        let guards = self.guards.iter().filter(|_| with_guards);
        self.quiet_tasks.intersection(&self.teardown.quiet_tasks).chain(guards).cloned().collect()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> + Clone {
        self.hosts.iter().flat_map(|(host, entries)| entries.iter().map(move |entry| (host.as_str(), entry)))
    }

    /// Whether applies have made more than is on record, in entries or in things.
    pub fn is_past_a_limit(&self) -> bool {
        self.has_overflowed || self.footprint.has_overflowed
    }

    pub fn is_empty(&self) -> bool {
        self.entries().next().is_none() && self.footprint.sites.is_empty()
    }

    /// Gives up all detail, so that the rest can be saved.
    pub fn overflow(&mut self) {
        (self.has_overflowed, self.is_unknown, self.interruption) = (true, true, None);
        self.footprint = Footprint::default();
        self.hosts.values_mut().for_each(Vec::clear);
        self.quiet_tasks.clear();
        self.guards.clear();
        self.selections.forget_extents();
        self.teardown.forget_tasks();
    }
}

/// Whether a run is known to have failed before it reached any host.
pub(super) fn touched_nothing(run: &Run) -> bool {
    run.failure().is_some() && !run.is_cut_short && !run.by_host().values().any(|results| was_reached(results))
}

/// Whether a task may have found the work of an apply that is not on record.
fn doubt(is_unknown: bool, interruption: Option<&Interruption>) -> impl Fn(&TaskResult) -> bool {
    move |result| is_unknown && !interruption.is_some_and(|it| it.has_finished(result))
}

fn quiet_tasks(run: &Run) -> impl Iterator<Item = String> {
    let registered = run.results.iter().filter(|result| result.task.is(Flag::Quiet) && !result.sets.is_empty());
    registered.filter_map(|result| result.task.arguments.clone())
}

/// Skipped tasks and `debug` come to a host that is down as well, and leave nothing on it.
fn was_reached(results: &[&TaskResult]) -> bool {
    results.iter().all(|result| result.outcome != Outcome::Unreachable)
        || results.iter().any(|result| result.task.is(Flag::MadeContact) || result.outcome == Outcome::Changed)
}

fn may_have_made_something(result: &TaskResult) -> bool {
    let task = &result.task;
    let has_acted = match result.outcome {
        Outcome::Changed => true,
        Outcome::Failed | Outcome::Unreachable => task.has_run() && !task.is(Flag::Quiet) && !task.is(Flag::Reading),
        Outcome::Ok | Outcome::Skipped | Outcome::Blind => false,
    };
    has_acted && !result.is_covered && !task.is_incidental() && !task.only_removes()
}

/// Brings one host's entries up to date with an apply. Returns the names of the tasks that it may have re-aimed.
fn update(entries: &mut Vec<Entry>, results: &[&TaskResult], is_complete: bool) -> Vec<String> {
    let pairs = pair(
        entries,
        results,
        &[Outcome::Changed, Outcome::Ok, Outcome::Failed, Outcome::Unreachable, Outcome::Skipped],
    );
    let mut earlier_entries = BTreeMap::new();
    for (entry, pair) in std::mem::take(entries).into_iter().zip(pairs) {
        match pair.filter(|&at| results[at].task.has_run()) {
            Some(at) => drop(earlier_entries.insert(at, entry)),
            // A file is written whole or not at all, so a task that only ever failed, and was taken out, made none.
            None if pair.is_none() && is_complete && !entry.has_succeeded && entry.task.is(Flag::WritesFile) => {}
            None => entries.push(entry),
        }
    }
    let (mut listed, mut reaimed) = (BTreeSet::new(), Vec::new());
    for ((at, result), probes) in results.iter().enumerate().zip(probes_tested(results)) {
        let (task, has_succeeded) = (&result.task, result.has_succeeded());
        if has_succeeded && task.removes_a_tree() {
            entries.retain(|entry| !is_removed_by(&entry.task, task));
            listed.clear();
        }
        let earlier = earlier_entries.remove(&at);
        if earlier.as_ref().is_some_and(|old| has_succeeded && old.has_succeeded && !is_same_thing(&old.task, task)) {
            reaimed.push(task.full_name());
        }
        let entry = match earlier {
            Some(_) if has_succeeded && task.only_removes() => continue,
            // A file is written whole or not at all.
            Some(old) if !old.has_succeeded && result.is_covered && task.is(Flag::WritesFile) => continue,
            // What a failed attempt was to change is still as the last success left it.
            Some(old) if !has_succeeded && old.has_succeeded => old,
            None if !may_have_made_something(result) => continue,
            _ if task.is(Flag::Quiet) || task.is_incidental() => continue,
            old => {
                let had_created = old.is_some_and(|old| old.has_created && old.task.subject == task.subject);
                let has_created = had_created || result.found == Some(false);
                Entry { task: task.clone(), has_succeeded, is_probed: !probes.is_empty(), has_created }
            }
        };
        if listed.insert((entry.task.id(), entry.task.arguments.clone())) {
            entries.push(entry);
        }
    }
    reaimed
}

/// Whether an edited task is surely about what it was. Few modules are known to name all of that in their subject.
fn is_same_thing(old: &Task, new: &Task) -> bool {
    let is_named = new.is(Flag::Shareable)
        || (new.is(Flag::WritesFile) && !["authorized_key", "blockinfile", "ini_file"].contains(&&*new.module))
        || ["user", "group", "service", "systemd", "systemd_service"].iter().any(|builtin| new.is_like(builtin));
    let (before, now) = ((&old.subject, &old.file, &old.delegate), (&new.subject, &new.file, &new.delegate));
    old.arguments == new.arguments || (is_named && new.subject.is_some() && before == now)
}

/// Whether all that a task made lies at or below the path of a removal.
pub(super) fn is_removed_by(made: &Task, removal: &Task) -> bool {
    let (Some(file), Some(tree)) = (&made.file, &removal.file) else { return false };
    made.is(Flag::WritesFile) && made.delegate == removal.delegate && Path::new(file).starts_with(tree)
}

#[cfg(test)]
mod tests {
    use Outcome::{Changed, Failed, Ok, Skipped, Unreachable};
    use serde_json::json;

    use super::*;
    use crate::ansible::run::tests::{run, task};

    fn after<const N: usize>(applies: [Vec<TaskResult>; N]) -> History {
        let mut history = History::default();
        for results in applies {
            history.record_apply(&run(results), "content", "inputs");
        }
        history
    }

    fn names(history: &History) -> Vec<&str> {
        history.entries().map(|(_, entry)| entry.task.name.as_str()).collect()
    }

    fn with_arguments(result: TaskResult, arguments: &str) -> TaskResult {
        result.but(|result| result.task.arguments = Some(arguments.into()))
    }

    #[test]
    fn only_what_may_have_made_something_is_listed() {
        let history = after([vec![
            task("made", Changed),
            task("half made", Failed),
            task("was there", Ok),
            task("undefined variable", Failed).but(|result| result.task.arguments = None),
            task("probe", Failed).with(Flag::Quiet),
            task("assert", Failed).with(Flag::Reading),
            task("restart", Changed).with(Flag::Chore),
            task("handler", Changed).with(Flag::Handler),
            task("removal", Changed).with(Flag::Removal),
            task("on a new machine", Changed).on("vm").with(Flag::AddedHost),
        ]]);
        assert_eq!(names(&history), ["made", "half made"]);
        assert_eq!(history.hosts.keys().collect::<Vec<_>>(), ["web"]);
    }

    #[test]
    fn what_an_apply_removes_again_is_left_out_but_not_what_it_makes_afterwards() {
        let history = after([vec![
            task("build", Changed).writing("/tmp/scratch/tool"),
            task("namesake", Changed).writing("/tmp/scratch-2"),
            task("clean", Changed).removing("/tmp/scratch"),
            task("again", Changed).writing("/tmp/scratch"),
        ]]);
        assert_eq!(names(&history), ["namesake", "again"]);
    }

    #[test]
    fn an_entry_outlives_applies_that_change_nothing_skip_it_or_lack_it() {
        let history = after([
            vec![task("made", Changed)],
            vec![task("made", Ok)],
            vec![task("made", Skipped)],
            vec![task("other", Ok)],
        ]);
        assert_eq!(names(&history), ["made"]);
    }

    #[test]
    fn an_entry_follows_its_task_through_a_rename_and_through_new_arguments() {
        let renamed = with_arguments(task("new name", Ok), "arguments of made");
        let edited = with_arguments(task("new name", Changed), "other arguments");
        let history = after([vec![task("made", Changed)], vec![renamed], vec![edited.clone()]]);
        assert_eq!(history.entries().map(|(_, entry)| &entry.task).collect::<Vec<_>>(), [&edited.task]);
    }

    #[test]
    fn an_entry_remembers_that_it_created_its_thing_until_it_is_about_another() {
        let about = |subject: &str, found| {
            task("made", Changed).but(|result| (result.task.subject, result.found) = (Some(subject.into()), found))
        };
        let has_created = |later| after([vec![about("a", Some(false))], vec![later]]).hosts["web"][0].has_created;
        assert!(has_created(about("a", Some(true))));
        assert!(!has_created(about("b", Some(true))));
    }

    #[test]
    fn an_edit_may_have_reaimed_a_task_unless_its_module_names_its_thing_and_that_is_the_same() {
        let about = |subject: &str, arguments| {
            with_arguments(task("made", Changed), arguments).but(|result| result.task.subject = Some(subject.into()))
        };
        let is_reaimed = |first, second| !after([vec![first], vec![second]]).reaimed_tasks.is_empty();
        assert!(is_reaimed(about("/a", "one").writing("/a"), about("/b", "two").writing("/b")));
        assert!(!is_reaimed(about("/a", "one").writing("/a"), about("/a", "two").writing("/a")));
        assert!(is_reaimed(about("bucket", "in the north"), about("bucket", "in the south")));
        assert!(!is_reaimed(about("bucket", "in the north"), about("bucket", "in the north")));
    }

    #[test]
    fn a_task_that_is_included_twice_has_an_entry_for_each_time() {
        let user = |name, outcome| with_arguments(task("add user", outcome), name);
        let history = after([vec![user("ann", Changed), user("bob", Changed)], vec![user("bob", Ok)]]);
        assert_eq!(names(&history), ["add user", "add user"]);
    }

    #[test]
    fn a_failed_task_that_was_taken_out_is_forgotten_only_if_it_wrote_a_file() {
        let history =
            after([vec![task("copy", Failed).writing("/a"), task("machine", Failed)], vec![task("other", Ok)]]);
        assert_eq!(names(&history), ["machine"]);
    }

    #[test]
    fn a_host_counts_once_anything_got_through_to_it() {
        assert!(!after([vec![task("skipped", Skipped), task("make", Unreachable)]]).has_run);
        assert_eq!(names(&after([vec![task("make", Unreachable).with(Flag::MadeContact)]])), ["make"]);
    }

    #[test]
    fn a_command_may_make_something_though_it_has_removes() {
        let history = after([vec![task("install", Changed).with(Flag::Opaque).with(Flag::Removal)]]);
        assert_eq!(names(&history), ["install"]);
    }

    #[test]
    fn a_teardown_falls_short_if_it_never_got_to_a_host_whatever_it_ignores() {
        let history = after([vec![task("made", Changed)]]);
        let down = || task("remove", Unreachable).with(Flag::ErrorIgnored);
        assert!(history.teardown_shortfall(&run([])).is_some());
        assert!(history.teardown_shortfall(&run([down()])).is_some());
        assert_eq!(history.teardown_shortfall(&run([task("shut down", Changed), down()])), None);
    }

    #[test]
    fn work_is_elsewhere_only_if_its_host_was_reached_in_no_other_way_by_an_apply_or_else_a_check() {
        let reaching = |addresses: &[&str]| {
            let machine = |address| serde_json::from_value(json!({"address": address, "id": "", "key": ""})).unwrap();
            let machines = (!addresses.is_empty()).then(|| ("web".into(), addresses.iter().map(machine).collect()));
            Run { machines: machines.into_iter().collect(), ..run([task("made", Changed)]) }
        };
        let is_here = |applied, checked| {
            let mut history = History::default();
            history.record_apply(&reaching(applied), "content", "inputs");
            history.may_have_acted_here([reaching(checked)].iter())
        };
        assert!(!is_here(&["ssh://a"], &[]) && !is_here(&[], &["ssh://a"]));
        assert!(is_here(&["ssh://a", "local://"], &[]) && is_here(&["local://"], &["ssh://a"]) && is_here(&[], &[]));
    }

    #[test]
    fn only_a_successful_apply_drops_a_host() {
        let mut history = after([vec![task("made", Changed), task("made", Changed).on("db")]]);
        assert!(history.record_apply(&run([task("made", Failed)]), "content", "inputs").is_empty());
        assert_eq!(history.record_apply(&run([task("made", Ok)]), "content", "inputs"), ["db"]);
    }

    #[test]
    fn an_apply_that_was_cut_short_leaves_the_history_unknown_if_a_task_may_have_found_its_work() {
        let mut history = History::default();
        history.record_apply(&Run { is_cut_short: true, ..Run::default() }, "content", "inputs");
        history.record_apply(&run([task("made", Ok)]), "content", "inputs");
        assert!(history.is_unknown);
    }
}
