//! The rules for things.

use RunKind::{AbsentCheck, Look, Observe, PresentCheck};
use Sight::{Orphan, Remnant, There};

use super::*;
use crate::ansible::footprint::tests::{making, naming, reaching, standing};
use crate::ansible::run::Standing;

impl Case {
    fn making(results: impl IntoIterator<Item = TaskResult>) -> Self {
        Self { apply: reaching(results), teardown: reaching([removal(Changed)]), ..Self::new() }
    }

    fn seeing(self, thing: &'static str, sight: Sight) -> Self {
        self.but(|case| case.sights.push((thing, sight)))
    }

    fn tearing_down(self, result: TaskResult) -> Self {
        self.but(|case| case.teardown = reaching([removal(Changed), result]))
    }
}

fn key() -> Case {
    Case::making([making("write", "file:/key")])
}

fn unseen() -> Sight {
    Sight::Unseen("it failed".into())
}

#[test]
fn what_the_footprint_covers_takes_one_look_and_no_check() {
    assert_eq!(key().judge().1, [Look]);
    assert!(key().is("Removed").ends_with("a look finds file:/key gone"));
    key().but(|case| case.teardown = reaching([removal(Ok)])).is("AlreadyGone");
    assert_eq!(
        Case::making([making("write", "file:/key"), task("make", Changed)]).judge().1,
        [Look, AbsentCheck, PresentCheck]
    );
}

#[test]
fn a_thing_that_is_left_is_a_finding_and_the_patch_keeps_it() {
    let mut case = Case::making([making("folder", "directory:/a*"), making("page", "file:/a*/page")]);
    case = case.seeing("directory:/a*", There).seeing("file:/a*/page", There);
    let Verdict::Blocked(blocker) = case.judge().0 else { panic!("it is not blocked") };
    let findings: Vec<_> = blocker.findings.iter().map(|found| json!([found.thing, found.host, found.task])).collect();
    assert_eq!((blocker.reason, findings), (BlockReason::Leftover, vec![json!(["directory:/a*", "web", "folder"])]));
    json_patch::merge(&mut case.for_provider, &blocker.fixes[1].patch.as_ref().unwrap()["spec"]["forProvider"]);
    assert!(case.is("Removed").ends_with("Still there: kept: directory:/a*"));
}

#[test]
fn only_requested_work_holds_and_the_rest_is_on_the_receipt() {
    for (standing_, title) in [
        (Standing::ByProduct, "by-products"),
        (Standing::Suspected, "perhaps not ours"),
        (Standing::Altered, "altered"),
    ] {
        let case = || Case::making([standing(making("install", "process:cached"), standing_)]);
        assert!(case().seeing("process:cached", There).is("Removed").contains(&format!("{title}: process:cached")));
        assert!(!case().is("Removed").contains("cached"));
        case().seeing("process:cached", unseen()).is("Removed");
        case().seeing("process:cached", Orphan).is(if standing_ == Standing::ByProduct {
            "Leftover"
        } else {
            "Removed"
        });
    }
    assert!(key().seeing("file:/key", Remnant).is("Removed").contains("emptied or stopped: file:/key"));
    key().seeing("file:/key", There).setting("ignoreTasks", json!(["write"])).is("Removed");
}

#[test]
fn set_up_that_the_teardown_shares_stays_but_not_what_is_in_it() {
    let case = Case::making([making("folder", "directory:/a").with(Flag::Shareable), making("page", "file:/a/page")]);
    let case = case.seeing("directory:/a", There).tearing_down(naming("other", "directory:/a").with(Flag::Shareable));
    assert!(case.is("Removed").contains("shared set-up: directory:/a"));
    case.seeing("file:/a/page", There).is("Leftover");
    key().seeing("file:/key", There).tearing_down(naming("write", "file:/key")).is("Leftover");
    let clone = making("clone", "directory:/a").but(|result| result.task.arguments = Some("of git".into()));
    let checkout = Case::making([clone]).seeing("directory:/a", There);
    checkout.tearing_down(naming("mode", "directory:/a").with(Flag::Shareable)).is("Leftover");
}

#[test]
fn a_file_that_the_teardown_writes_whole_is_its_own_unless_that_only_mends_drift() {
    let case = |removed: &str| {
        let writing = making("write", "line:/conf#theirs").but(|result| {
            (result.task.kind, result.things[0].removed_lines) = ("copy".into(), vec![removed.into()]);
        });
        Case::making([making("apply", "line:/conf#ours")]).seeing("line:/conf", There).tearing_down(writing)
    };
    case("ours").is("Removed");
    case("drift").is("Leftover");
}

#[test]
fn a_line_that_its_own_task_writes_anew_in_the_teardown_needs_the_absent_check() {
    let case = Case::making([making("set", "line:/conf#on")]).tearing_down(making("set", "line:/conf#off"));
    assert_eq!(case.judge().1, [Look, AbsentCheck]);
    case.is("Removed");
    case.also_absent(task("set", Changed)).is("Present");
}

#[test]
fn a_command_of_the_teardown_needs_the_absent_check_only_if_it_did_nothing_to_be_seen() {
    let command = |result: TaskResult| key().tearing_down(result.with(Flag::Opaque)).judge().1;
    assert_eq!(command(task("deregister", Changed)), [Look, AbsentCheck]);
    assert_eq!(command(standing(making("remove", "file:/key"), Standing::Gone)), [Look]);
}

#[test]
fn what_cannot_be_seen_is_not_gone() {
    assert!(key().seeing("file:/key", unseen()).is("ObserveFailed").contains("it failed"));
    key().seeing("file:/key", Sight::NoProbe).is("ObserveFailed");
    key().seeing("file:/key", unseen()).setting("leftovers", json!("Report")).is("ObserveFailed");
    let down = key().seeing("file:/key", Sight::Unreachable("no route".into()));
    assert!(down.is("HostNotObserved").ends_with(r#"skipHosts: ["web"]"#));
    assert!(down.setting("keep", json!(["file:/key"])).is("Removed").contains("not seen by the look: file:/key"));
}

#[test]
fn a_report_decides_only_for_what_a_look_cannot_see() {
    let case = || key().observed([report(Exists::No)]);
    assert_eq!(case().judge().1, [Observe, Look]);
    case().seeing("file:/key", There).is("Leftover");
    case().seeing("file:/key", unseen()).is("Reported");
    key().observed([report(Exists::Yes)]).is("Present");
}

#[test]
fn trust_covers_only_the_machines_that_the_teardown_ran_on() {
    let case = key().setting("confirm", json!("Trust")).seeing("file:/key", There);
    assert_eq!((case.is("Trusted").is_empty(), case.judge().1), (false, vec![]));
    let case = case.but(|case| case.earlier_applies.push(reaching([making("write", "file:/key").on("db")])));
    assert!(case.is("Leftover").contains("on db"));
}

#[test]
fn without_a_teardown_the_things_are_named_and_may_be_removed_by_hand() {
    key().ignoring_the_state().is("AlreadyGone");
    let case = key().ignoring_the_state().seeing("file:/key", There);
    assert!(case.is("NoTeardown").contains("made file:/key"));
    case.setting("keep", json!(["file:*"])).is("NothingCreated");
}

#[test]
fn a_call_outlives_an_edit_and_one_that_fails_needs_something_to_speak_for_it() {
    let call = |name, written, outcome| making(name, written).but(|result| result.outcome = outcome);
    let case = |present| {
        let case = Case::making([call("db", "call:db/new#2", Changed)]);
        case.but(|case| {
            case.earlier_applies.push(reaching([call("db", "call:db/old#1", Changed)]));
            case.present = reaching([call("db", "call:db/new#2", present)]);
        })
    };
    case(Changed).is("Removed");
    assert!(case(Changed).seeing("call:db/old", There).is("Leftover").contains("call:db/old"));
    case(Changed).seeing("call:db/old", unseen()).is("ObserveFailed");
    case(Changed).seeing("call:db/new", unseen()).is("Removed");
    case(Failed).seeing("call:db/new", unseen()).is("ObserveFailed");
    let removal = naming("drop", "call:db/new#2").with(Flag::Removal);
    case(Failed).seeing("call:db/new", unseen()).tearing_down(removal).is("Removed");
    case(Failed).setting("keep", json!(["call:db/new"])).is("Removed");
    case(Changed).seeing("call:db/new", There).tearing_down(making("db", "call:db/new#3")).is("Leftover");
    case(Ok).is("Leftover");
    case(Ok).setting("keep", json!(["call:db/*"])).is("Removed");
}

#[test]
fn with_an_unknown_history_what_the_playbook_names_holds() {
    let case = Case::making([]).but(|case| {
        case.history_is_unknown = true;
        case.present = reaching([task("make", Changed), naming("write", "file:/key")]);
    });
    case.is("Removed");
    case.clone().seeing("file:/key", Sight::NoProbe).is("Removed");
    assert!(case.seeing("file:/key", There).is("Leftover").contains("may have made"));
}

#[test]
fn an_apply_that_was_cut_short_leaves_only_its_unfinished_tasks_in_doubt() {
    let case = |last: TaskResult| {
        let found = || naming("found", "package:curl");
        let cut = Run { is_cut_short: true, ..reaching([found(), making("write", "file:/key")]) };
        let mut history = History::default();
        for run in [cut, reaching([found(), naming("write", "file:/key"), last])] {
            history.record_apply(&run, "content", "inputs");
        }
        let things = history.footprint.items().map(|item| item.made.thing.to_string());
        (things.collect::<Vec<_>>().join(" "), history.is_unknown)
    };
    assert_eq!(case(naming("last", "user:ann")), ("file:/key user:ann".into(), false));
    assert_eq!(case(task("names nothing", Ok)), ("file:/key".into(), true));
}

#[test]
fn past_the_limit_of_things_it_takes_a_report_or_trust() {
    let case = || key().but(|case| case.apply.has_too_many_things = true);
    assert!(case().is("Unobservable").contains("400000 things"));
    case().observed([report(Exists::No)]).is("Reported");
    case().setting("confirm", json!("Trust")).is("Trusted");
}
