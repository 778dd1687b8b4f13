//! Each absence rule, on made-up results.

mod footprint;

use Outcome::{Blind, Changed, Failed, Ok, Skipped, Unreachable};
use serde_json::{Value, json};

use super::*;
use crate::ansible::footprint::tests::looking;
use crate::ansible::run::tests::{run, task};
use crate::ansible::run::{Exists, Sight, TaskResult};
use crate::ansible::spec::tests::spec;

/// A sound lifecycle, of which each test changes a part.
#[derive(Clone)]
struct Case {
    for_provider: Value,
    apply: Run,
    teardown: Run,
    absent: Run,
    present: Run,
    observe: Run,
    /// What a look finds of each thing, if that is not gone.
    sights: Vec<(&'static str, Sight)>,
    /// Before `apply`.
    earlier_applies: Vec<Run>,
    last: LastDelete,
    history_is_unknown: bool,
    rotated_credentials: Vec<String>,
    is_of_version_1: bool,
}

fn removal(outcome: Outcome) -> TaskResult {
    task("remove", outcome).with(Flag::Removal)
}

fn report(exists: Exists) -> TaskResult {
    task("report", Ok).with(Flag::Reading).but(|result| result.exists = Some(exists))
}

impl Case {
    fn new() -> Self {
        Self {
            for_provider: json!({"playbookInline": "-"}),
            apply: run([task("make", Changed)]),
            teardown: run([removal(Changed)]),
            absent: run([removal(Ok)]),
            present: run([task("make", Changed)]),
            observe: Run::default(),
            sights: Vec::new(),
            earlier_applies: Vec::new(),
            last: LastDelete::Done,
            history_is_unknown: false,
            rotated_credentials: Vec::new(),
            is_of_version_1: false,
        }
    }

    fn but(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// One more task that changed something in the apply, and what the present-check says of it.
    fn also_made(mut self, checked: TaskResult) -> Self {
        self.apply.results.push(task(&checked.task.name, Changed).but(|made| {
            (made.task.flags, made.task.file) = (checked.task.flags.clone(), checked.task.file.clone());
        }));
        self.present.results.push(checked);
        self
    }

    fn also_absent(self, result: TaskResult) -> Self {
        self.but(|case| case.absent.results.push(result))
    }

    fn setting(self, field: &str, value: Value) -> Self {
        self.but(|case| case.for_provider["teardown"][field] = value)
    }

    fn observed(self, results: impl IntoIterator<Item = TaskResult>) -> Self {
        self.but(|case| (case.for_provider["observe"], case.observe) = (json!({"playbookInline": "-"}), run(results)))
    }

    fn before_teardown(self) -> Self {
        self.but(|case| (case.last, case.teardown) = (LastDelete::NotStarted, Run::default()))
    }

    fn ignoring_the_state(self) -> Self {
        self.before_teardown().but(|case| (case.apply.reads_state, case.absent.reads_state) = (false, false))
    }

    /// The verdict, and the runs that it took.
    fn judge(&self) -> (Verdict, Vec<RunKind>) {
        let (spec, mut history, mut runs) = (spec(self.for_provider.clone()), History::default(), Vec::new());
        for apply in self.earlier_applies.iter().chain([&self.apply]) {
            history.record_apply(apply, "content", "inputs");
        }
        history.teardown.record(&self.teardown);
        history.footprint.record_teardown(&self.teardown);
        history.teardown.succeeded_as = (self.last == LastDelete::Done).then(|| spec.teardown_digest());
        history.is_unknown = self.history_is_unknown;
        history.machines.is_complete = !self.is_of_version_1;
        let doubts = Doubts { rotated_credentials: self.rotated_credentials.clone(), ..Doubts::default() };
        loop {
            let (ignored_names, last) = (&spec.teardown.ignore_tasks, self.last);
            match judge(Facts {
                spec: &spec,
                ignored_names,
                history: &history,
                doubts: &doubts,
                content_digest: "content",
                last,
                runs: &runs,
            }) {
                Verdict::Needs(kind @ RunKind::AbsentCheck) => runs.push((kind, self.absent.clone())),
                Verdict::Needs(kind @ RunKind::PresentCheck) => {
                    history.record_check(&self.present, true);
                    runs.push((kind, self.present.clone()));
                }
                Verdict::Needs(kind @ RunKind::Look) => {
                    runs.push((kind, looking(&plan(&spec, &history), &self.sights)))
                }
                Verdict::Needs(kind) => runs.push((kind, self.observe.clone())),
                verdict => return (verdict, runs.iter().map(|(kind, _)| *kind).collect()),
            }
        }
    }

    /// The kind of evidence, the reason of a block, or "Present"; and the message.
    fn told(&self) -> (String, String) {
        match self.judge().0 {
            Verdict::Absent { evidence, .. } => (evidence.kind.to_string(), evidence.message),
            Verdict::Blocked(blocker) => (blocker.reason.to_string(), blocker.message),
            Verdict::Present(detail) => ("Present".into(), detail.map(|detail| detail.message).unwrap_or_default()),
            Verdict::Needs(_) => unreachable!(),
        }
    }

    #[track_caller]
    fn is(&self, expected: &str) -> String {
        let (word, message) = self.told();
        assert_eq!(word, expected, "{message}");
        message
    }
}

#[test]
fn a_block_has_a_finding_for_each_host_and_a_patch_that_lifts_it() {
    let mut case = Case::new().also_made(task("forgotten", Ok)).also_made(task("forgotten", Ok).on("db"));
    case.apply.results[2].host = "db".into();
    [&mut case.teardown, &mut case.absent].into_iter().for_each(|run| run.results.push(removal(Ok).on("db")));
    let Verdict::Blocked(blocker) = case.judge().0 else { panic!("it is not blocked") };
    let subjects: Vec<_> = blocker.findings.iter().map(|found| json!([found.task, found.host])).collect();
    assert_eq!(subjects, [json!(["forgotten", "db"]), json!(["forgotten", "web"])]);
    json_patch::merge(&mut case.for_provider, &blocker.fixes[0].patch.as_ref().unwrap()["spec"]["forProvider"]);
    case.is("Removed");
}

#[test]
fn a_sound_teardown_is_proven_by_two_checks() {
    assert!(Case::new().is("Removed").contains(r#"changed "remove""#));
    assert_eq!(Case::new().judge().1, [RunKind::AbsentCheck, RunKind::PresentCheck]);
}

#[test]
fn where_no_task_ever_ran_nothing_is_run_unless_the_history_is_unknown() {
    let case = Case::new().before_teardown().but(|case| case.apply = Run::default());
    case.is("NothingCreated");
    assert_eq!(case.judge().1, []);
    case.but(|case| case.history_is_unknown = true).is("Present");
}

#[test]
fn a_playbook_that_reads_the_state_or_has_its_own_teardown_is_torn_down_without_a_check() {
    let own = Case::new().ignoring_the_state().setting("vars", json!({"setup": "uninstall"}));
    for case in [Case::new().before_teardown(), own] {
        assert_eq!(case.judge(), (Verdict::Present(None), vec![]));
    }
}

#[test]
fn a_playbook_that_never_reads_the_state_is_never_run_for_real() {
    let case = || Case::new().ignoring_the_state();
    case().is("NoTeardown");
    case().setting("confirm", json!("Trust")).is("NoTeardown");
    case().but(|case| case.absent.reads_state = true).is("Present");
    let idle = case().but(|case| case.apply.results[0].outcome = Ok);
    idle.is("NothingCreated");
    idle.but(|case| case.history_is_unknown = true).is("NoTeardown");
    case().observed([report(Exists::No)]).is("Reported");
    assert!(
        matches!(case().observed([report(Exists::Yes)]).judge().0, Verdict::Blocked(b) if b.reason == finale_apis::BlockReason::StillPresent)
    );
}

#[test]
fn work_on_a_host_from_add_host_is_never_taken_for_nothing() {
    let added = || task("make", Changed).on("vm").with(Flag::AddedHost);
    Case::new().ignoring_the_state().but(|case| case.apply.results = vec![added()]).is("NoTeardown");
    assert!(Case::new().but(|case| case.apply.results.push(added())).is("Removed").contains("hosts from add_host"));
}

#[test]
fn trust_needs_a_teardown_that_succeeded_and_no_check() {
    let case = Case::new().setting("confirm", json!("Trust")).also_absent(task("stuck", Changed));
    case.is("Trusted");
    assert_eq!(case.judge().1, []);
    case.but(|case| case.last = LastDelete::Failed).is("Present");
}

#[test]
fn a_host_that_the_teardown_did_not_target_may_pass_by_a_report_but_not_by_trust() {
    let with_db = |case: Case| case.but(|case| case.apply.results.push(task("make", Changed).on("db")));
    let reported = Case::new().observed([report(Exists::No)]);
    assert!(!reported.told().1.contains("did not target"));
    assert!(with_db(reported).is("Reported").contains("hosts that the teardown did not target: db"));
    assert!(with_db(Case::new().setting("confirm", json!("Trust"))).is("HostNotObserved").contains("host db"));
}

#[test]
fn an_observe_playbook_decides_alone_and_may_fail_on_no_host() {
    let no = || report(Exists::No);
    assert_eq!(Case::new().observed([no()]).judge().1, [RunKind::Observe]);
    Case::new().observed([no(), no().on("db")]).is("Reported");
    assert!(Case::new().observed([report(Exists::Yes).on("db"), no()]).is("Present").contains("db"));
    Case::new().observed([no(), task("look", Failed).on("db")]).is("ObserveFailed");
    Case::new().observed([no(), task("look", Unreachable).on("db").with(Flag::ErrorIgnored)]).is("ObserveFailed");
    Case::new().observed([no(), report(Exists::Unclear).on("db")]).is("Unobservable");
    Case::new().observed([task("look", Ok)]).is("Unobservable");
}

#[test]
fn a_ledger_host_must_be_seen_in_the_teardown_and_in_both_checks() {
    let parts: [fn(&mut Case) -> &mut Run; 3] =
        [|case| &mut case.teardown, |case| &mut case.absent, |case| &mut case.present];
    for part in parts {
        let down = Case::new().but(|case| part(case).results.push(task("any", Unreachable).with(Flag::ErrorIgnored)));
        assert!(down.is("HostNotObserved").contains(r#"skipHosts: ["web"]"#));
        Case::new().but(|case| part(case).results.clear()).is("HostNotObserved");
    }
}

#[test]
fn another_machine_proves_nothing_in_any_run_whatever_the_playbook_ignores() {
    let meet = |run: &mut Run| run.wrong_machines = [("web".into(), "web at its address".into())].into();
    for case in [
        Case::new().but(|case| meet(&mut case.teardown)).but(|case| case.last = LastDelete::Failed),
        Case::new().but(|case| meet(&mut case.absent)),
        Case::new().but(|case| meet(&mut case.present)),
        Case::new().observed([report(Exists::No)]).but(|case| meet(&mut case.observe)),
    ] {
        let message = case.is("TargetChanged");
        let accept = "accept-host-key=web crossplane.io/reconcile-requested-at=$(date +%s)\n";
        assert!(message.contains(accept) && message.ends_with(r#"skipHosts: ["web"]"#), "{message}");
    }
}

#[test]
fn after_a_rotation_only_a_removal_or_the_users_word_is_proof() {
    let rotated = || Case::new().but(|case| case.rotated_credentials = vec!["the token".into()]);
    assert!(rotated().is("Removed").contains("changed since the last apply: the token"));
    let idle = || rotated().but(|case| case.teardown = run([removal(Ok)]));
    assert!(idle().is("TargetChanged").ends_with("confirm: Trust"));
    idle().observed([report(Exists::No)]).is("TargetChanged");
    idle().setting("confirm", json!("Trust")).is("Trusted");
    rotated().observed([report(Exists::No)]).is("Reported");
}

#[test]
fn a_command_that_an_older_ledger_would_lack_is_not_taken_for_one_that_never_ran() {
    let command = || task("add", Blind).with(Flag::Opaque).but(|result| result.task.kind = "raw".into());
    let torn_down = Case::new().but(|case| case.present.results.push(command()));
    let without_teardown =
        Case::new().ignoring_the_state().also_absent(command()).but(|c| c.apply.results[0].outcome = Ok);
    for (case, now, then) in
        [(torn_down, "Removed", "Unobservable"), (without_teardown, "NothingCreated", "NoTeardown")]
    {
        case.is(now);
        case.but(|case| case.is_of_version_1 = true).is(then);
    }
}

#[test]
fn another_host_that_is_down_counts_only_with_an_unknown_history() {
    let case = Case::new().also_absent(task("any", Unreachable).on("new"));
    case.is("Removed");
    case.but(|case| case.history_is_unknown = true).is("HostNotObserved");
}

#[test]
fn skipped_hosts_are_left_out_and_put_on_the_receipt() {
    let skipping = Run { skipped_hosts: ["web".into()].into(), ..Run::default() };
    let case = Case::new()
        .but(|case| (case.teardown, case.absent, case.present) = (skipping.clone(), skipping.clone(), skipping));
    assert!(case.is("AlreadyGone").contains("skipped hosts: web"));
}

#[test]
fn a_check_that_did_not_finish_proves_nothing() {
    Case::new().but(|case| case.absent.error = Some("timed out".into())).is("ObserveFailed");
    Case::new()
        .setting("leftovers", json!("Report"))
        .but(|case| case.present.error = Some("timed out".into()))
        .is("ObserveFailed");
}

#[test]
fn a_report_in_the_check_counts_unless_it_may_rest_on_a_made_up_result() {
    Case::new().also_absent(task("command", Blind)).also_absent(report(Exists::No)).is("Reported");
    Case::new().also_absent(report(Exists::Yes)).is("Present");
    let registering = task("command", Blind).but(|result| result.sets = vec!["out".into()]);
    Case::new().also_absent(registering).also_absent(report(Exists::No)).is("Unobservable");
}

#[test]
fn a_teardown_with_anything_left_to_do_blocks() {
    assert!(!Case::new().also_absent(removal(Changed)).is("Present").contains("spec.forProvider"));
    Case::new().also_absent(task("command", Blind)).is("Unobservable");
    Case::new().also_absent(task("stop", Failed)).is("ObserveFailed");
    for handled in [
        removal(Failed).with(Flag::ErrorIgnored),
        removal(Failed).with(Flag::Rescued),
        removal(Ok).with(Flag::ErrorMuted),
    ] {
        Case::new().also_absent(handled).is("ObserveFailed");
    }
}

#[test]
fn chores_ignored_tasks_and_handled_failures_do_not() {
    for flag in [Flag::Chore, Flag::Handler, Flag::TaggedIgnore] {
        Case::new().also_absent(task("other", Changed).with(flag)).is("Removed");
    }
    Case::new().also_absent(task("other", Blind)).setting("ignoreTasks", json!(["other"])).is("Removed");
    Case::new().also_absent(task("look", Failed).with(Flag::ErrorIgnored)).is("Removed");
}

#[test]
fn a_step_may_fail_once_a_later_removal_has_taken_its_ground() {
    let case = |teardown: [TaskResult; 2], absent: [TaskResult; 2]| {
        Case::new().but(|case| (case.teardown, case.absent) = (run(teardown), run(absent)))
    };
    let stop = |outcome| task("stop", outcome);
    case([stop(Changed), removal(Changed)], [stop(Failed), removal(Ok)]).is("Removed");
    case([stop(Failed), removal(Changed)], [stop(Failed), removal(Ok)]).is("ObserveFailed");
    case([stop(Changed), removal(Ok)], [stop(Failed), removal(Ok)]).is("ObserveFailed");
    case([removal(Changed), stop(Changed)], [removal(Ok), stop(Failed)]).is("ObserveFailed");
}

#[test]
fn what_the_apply_would_not_create_again_is_a_leftover_unless_it_is_shared_set_up() {
    Case::new().also_made(task("key", Ok)).is("Leftover");
    Case::new().also_made(task("key", Ok)).also_absent(task("key", Ok)).is("Leftover");
    let folder = || task("folder", Ok).with(Flag::Shareable);
    Case::new().also_made(folder()).is("Leftover");
    assert!(
        Case::new().also_made(folder()).also_absent(folder()).is("Removed").contains(r#"shared set-up of: "folder""#)
    );
}

#[test]
fn a_task_that_finds_what_it_created_has_a_leftover_though_it_would_change_or_fails() {
    let account = |name, outcome, found| {
        task(name, outcome).but(|result| (result.task.subject, result.found) = (Some("ann".into()), found))
    };
    let case = |at_first, outcome, now| {
        Case::new().but(|case| {
            case.apply.results.push(account("add", Changed, at_first));
            case.present.results.push(account("add", outcome, now));
        })
    };
    for outcome in [Changed, Failed] {
        case(Some(false), outcome, Some(true)).is("Leftover");
        let idle = run([removal(Skipped)]);
        let without_teardown =
            case(Some(false), outcome, Some(true)).but(|c| (c.teardown, c.absent) = (idle.clone(), idle));
        assert!(without_teardown.is("Unobservable").contains("still there"));
        case(Some(false), outcome, Some(false)).is("Removed");
        case(Some(true), outcome, Some(true)).is("Removed");
        case(Some(false), outcome, Some(true)).also_absent(account("lock", Ok, Some(true))).is("Removed");
    }
}

#[test]
fn a_ledger_task_that_the_check_does_not_run_is_unobservable_unless_its_file_is_gone() {
    Case::new().but(|case| case.apply.results.push(task("unreached", Changed))).is("Unobservable");
    for outcome in [Skipped, Blind] {
        let case = Case::new().also_made(task("unpack", outcome).writing("/opt/app/bin"));
        case.is("Unobservable");
        case.clone().also_absent(task("other", Ok).removing("/opt/ap")).is("Unobservable");
        case.clone().also_absent(task("other", Ok).removing("/opt/app")).is("Removed");
        case.but(|case| case.present.results[1].missing_files = vec!["/opt/app/bin".into()]).is("Removed");
    }
}

#[test]
fn a_task_that_an_edit_has_aimed_elsewhere_says_nothing_of_what_it_made() {
    let case = Case::new().also_made(task("write", Changed).writing("/old"));
    let case = case.but(|case| case.present.results[1].task.subject = Some("/new".into()));
    assert!(case.is("Unobservable").contains("Undo the edit"));
    case.but(|case| case.present.results[1].missing_files = vec!["/old".into()]).is("Removed");
}

#[test]
fn a_blind_task_passes_by_a_probe_that_has_turned_and_by_no_other() {
    let probe =
        |name: &str, outcome| task(name, outcome).with(Flag::Quiet).but(|result| result.sets = vec![name.into()]);
    let guarded =
        |name, outcome, by: &str| task(name, outcome).with(Flag::Opaque).but(|result| result.reads = vec![by.into()]);
    let case = |torn_down, probed, create_tests: &str| {
        Case::new().but(|case| {
            case.apply = run([guarded("create", Changed, create_tests)]);
            case.teardown = run([guarded("drop", torn_down, "list"), removal(Changed)]);
            case.absent = run([probe("list", Ok), guarded("drop", Skipped, "list")]);
            case.present = run([probe("list", probed), probe("version", Ok), guarded("create", Blind, create_tests)]);
        })
    };
    case(Changed, Ok, "list").is("Removed");
    case(Skipped, Ok, "list").is("Unobservable");
    case(Changed, Blind, "list").is("Unobservable");
    case(Changed, Ok, "version").is("Unobservable");
}

#[test]
fn a_ledger_task_may_fail_if_it_never_worked_or_builds_on_what_is_gone() {
    Case::new().also_made(task("start", Failed)).is("Removed");
    Case::new().also_made(task("start", Failed)).but(|case| case.present.results.reverse()).is("ObserveFailed");
    Case::new().also_made(task("link", Failed).writing("/link")).is("ObserveFailed");
    let never_worked = Case::new().also_made(task("link", Failed).writing("/link"));
    never_worked.but(|case| case.apply.results[1].outcome = Failed).is("Removed");
}

#[test]
fn a_package_whose_file_is_gone_counts_as_gone_only_if_the_teardown_uninstalled_one() {
    let uninstall = |outcome| task("uninstall", outcome).with(Flag::Removal).with(Flag::Shareable);
    let case = |torn_down| {
        let case = Case::new().also_made(task("install", Failed).with(Flag::InstallsFile));
        case.also_absent(uninstall(Ok)).but(|case| case.teardown.results.push(uninstall(torn_down)))
    };
    case(Changed).is("Removed");
    case(Ok).is("ObserveFailed");
}

#[test]
fn a_change_that_is_only_a_guess_needs_its_file_gone_or_a_package_uninstalled() {
    let case = Case::new().also_made(task("requirements", Changed).writing("/opt/venv").with(Flag::Guesses));
    case.is("Leftover");
    case.clone().also_absent(task("other", Ok).removing("/opt/venv")).is("Removed");
    case.but(|case| case.absent.results[0].task.flags.push(Flag::Shareable)).is("Removed");
}

#[test]
fn with_an_unknown_history_the_check_must_show_a_change_and_nothing_blind() {
    let case = |present: Vec<_>| {
        Case::new()
            .but(|case| (case.history_is_unknown, case.apply, case.present) = (true, Run::default(), run(present)))
    };
    assert!(
        case(vec![task("make", Changed), task("wait", Blind).with(Flag::Chore)])
            .is("Removed")
            .contains("history is unknown")
    );
    case(vec![task("make", Ok)]).is("Unobservable");
    case(vec![task("make", Changed), task("command", Blind)]).is("Unobservable");
}

#[test]
fn reported_leftovers_block_nothing_but_are_no_evidence() {
    let case = Case::new().also_made(task("key", Ok)).setting("leftovers", json!("Report"));
    assert!(
        matches!(case.judge().0, Verdict::Absent { left_behind: Some(message), .. } if message.contains("\"key\""))
    );
    let idle = case.but(|case| case.teardown = run([removal(Ok)]));
    idle.is("AlreadyGone");
    idle.but(|case| case.present.results[0].outcome = Ok).is("Unobservable");
}

#[test]
fn a_teardown_that_changed_nothing_must_have_found_something_gone() {
    let idle = |absent: TaskResult| {
        Case::new().but(|case| (case.teardown, case.absent) = (run([absent.clone()]), run([absent])))
    };
    idle(removal(Ok)).is("AlreadyGone");
    idle(task("make", Ok)).is("AlreadyGone");
    idle(task("make", Ok).with(Flag::ErrorMuted)).is("Unobservable");
    idle(removal(Skipped)).is("Unobservable");
    idle(removal(Ok)).but(|case| case.present.results.push(removal(Ok))).is("Unobservable");
    idle(removal(Skipped))
        .but(|case| case.teardown.results.push(task("h", Changed).with(Flag::Handler)))
        .is("Unobservable");
}

#[test]
fn a_failed_teardown_is_the_reason_unless_a_host_is_missing_or_absence_is_proven() {
    let failed = || Case::new().but(|case| case.last = LastDelete::Failed);
    failed().is("Removed");
    assert_eq!(failed().also_made(task("key", Ok)).judge().0, Verdict::Present(None));
    failed().but(|case| case.teardown.results.push(task("any", Unreachable))).is("HostNotObserved");
}

#[test]
fn the_first_finding_gives_the_reason_and_the_message_lists_all_with_lines_that_work() {
    let case =
        Case::new().setting("ignoreTasks", json!(["old"])).also_absent(task("purge", Blind)).also_made(task("key", Ok));
    let message = case.is("Unobservable");
    assert!(message.contains("- task \"purge\" on web") && message.contains("- task \"key\" on web"), "{message}");
    assert!(message.ends_with("ignoreTasks:\n      - \"old\"\n      - \"purge\"\n      - \"key\""), "{message}");
    case.setting("ignoreTasks", json!(["old", "purge", "key"])).is("Removed");
}

#[test]
fn two_hundred_hosts_with_fifty_tasks_fit_in_a_record_and_one_leftover_among_them_is_found() {
    let each = |verb: &str, outcome, flag| {
        let result = |(host, number): (u32, u32)| {
            let digest = |of: &str| text::digest(&(verb, of, host, number))[..16].to_owned();
            let name = format!("{verb} part {number} of the configuration of the site");
            let file = format!("/etc/site/web-{host}/part-{number}.conf");
            task(&name, outcome).on(&format!("web-{host}")).writing(&file).with(flag).but(
                |TaskResult { task, .. }| {
                    (task.key, task.shown_name) = (text::digest(&name)[..16].into(), name.clone());
                    (task.arguments, task.subject) = (Some(digest("arguments")), Some(digest("subject")));
                },
            )
        };
        run((0..200).flat_map(|host| (0..50).map(move |number| (host, number))).map(result))
    };
    let apply = each("Write", Changed, Flag::MadeContact);
    let [teardown, absent] = [Changed, Ok].map(|outcome| each("Remove", outcome, Flag::Removal));
    let mut case = Case { present: apply.clone(), apply, teardown, absent, ..Case::new() };

    let mut history = History::default();
    history.record_apply(&case.apply, "content", "inputs");
    history.teardown.record(&case.teardown);
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut encoder, &serde_json::to_vec(&history).unwrap()).unwrap();
    let size = encoder.finish().unwrap().len();
    assert!(size < 488 * 1024, "{size} bytes would not fit beside the largest inputs");

    case.is("Removed");
    case.present.results[7777].outcome = Ok;
    let message = case.is("Leftover");
    assert!(message.contains("part 27") && message.contains("web-155"), "{message}");
}
