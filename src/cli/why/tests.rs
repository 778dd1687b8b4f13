//! Whole answers, from objects as the API server would list them.

use chrono::DateTime;
use finale_apis::names::{FINALIZER, PAUSED};
use finale_apis::{Fix, Risk};
use serde_json::{Value, json};

use super::chain::Chain;
use super::ways::Kubectl;
use super::{table, tree};
use crate::cli::cluster::Cluster;
use crate::cli::query::Query;
use crate::cli::screen::Screen;
use crate::managed::Object;
use crate::managed::resource::fixes;
use crate::managed::resource::object::tests::object;

fn live(name: &str, targets: &[&str]) -> Value {
    let claims: Vec<_> = targets.iter().map(|t| json!({"apiVersion": "", "kind": "", "name": t, "uid": t})).collect();
    json!({"metadata": {"name": name, "uid": name, "finalizers": [FINALIZER]}, "status": {"claims": claims}})
}

fn foreseen(name: &str, reason: &str, message: &str) -> Value {
    let mut json = live(name, &[]);
    let (status, time) = (if reason == "WillDelete" { "True" } else { "False" }, "2026-01-01T00:00:00Z");
    json["status"]["conditions"] = json!([
        {"type": "TeardownReady", "status": status, "reason": reason, "message": message, "lastTransitionTime": time}
    ]);
    json
}

fn deleted(name: &str, targets: &[&str], deletion: Value) -> Value {
    let mut json = live(name, targets);
    json["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    json["status"]["deletion"] = deletion;
    json
}

/// As the provider saves it. No answer may show its message.
fn blocker(reason: &str, finding: &str) -> Value {
    let message = "kubectl annotate elsewhere";
    json!({"reason": reason, "message": message, "findings": [{"message": finding}], "fixes": [fixes::retain()]})
}

fn waiting(name: &str, targets: &[&str]) -> Value {
    deleted(name, targets, json!({"phase": "Waiting", "blockedBy": blocker("Referenced", "it has referrers")}))
}

fn stuck(name: &str, targets: &[&str], reason: &str, finding: &str) -> Value {
    let (last, blocker) = ("2026-01-01T00:11:20Z", blocker(reason, finding));
    deleted(name, targets, json!({"phase": "Deleting", "attempts": 7, "lastAttemptAt": last, "blockedBy": blocker}))
}

fn with(mut stuck: Value, field: &str, value: Value) -> Value {
    stuck["status"]["deletion"]["blockedBy"][field] = value;
    stuck
}

fn screen() -> Screen {
    Screen { now: DateTime::parse_from_rfc3339("2026-01-01T00:12:00Z").unwrap().into(), width: Some(100) }
}

/// The answer about the first object.
fn why(objects: impl IntoIterator<Item = Value>) -> String {
    let objects: Vec<_> = objects.into_iter().map(object).collect();
    let text = tree::render(
        &Chain::follow(&objects[0], &objects),
        &Kubectl::new(&Cluster::default(), screen().now),
        &screen(),
    );
    anstream::adapter::strip_str(&text).to_string().replace("ansiblerun.ansible.crossplane.io/", "run/")
}

#[test]
fn the_tree_leads_to_the_cause_and_the_safest_way_comes_first() {
    let message = "it made something that is still there. Have the teardown remove what it made";
    let findings = ["db-1", "db-2"].map(|host| json!({"task": "Add the key", "host": host, "message": message}));
    let patch = json!({"spec": {"forProvider": {"teardown": {"ignoreTasks": ["Add the key"]}}}});
    let fixes = json!([Fix::new("To ignore these tasks", Risk::ProvesLess, Some(patch)), fixes::retain()]);
    let db = with(with(stuck("db", &["subnet"], "Leftover", ""), "findings", json!(findings)), "fixes", fixes);
    let objects = [waiting("network", &[]), live("app", &["network"]), waiting("subnet", &["network"]), db];
    let expected = r#"AnsibleRun network  Waiting  (deleted 12m ago)
│ its teardown waits for 2 referrers to go
├─ AnsibleRun subnet  Waiting  (deleted 12m ago)
│  └─ AnsibleRun db  Stuck: Leftover  (deleted 12m ago; 7 attempts, the last 40s ago)
│       - task "Add the key" on db-1, db-2: it made something that is still there. Have the teardown
│         remove what it made
└─ AnsibleRun app  Live

Ways forward, safest first
 1. Remove the cause, and then try again at once:
      kubectl annotate --overwrite run/db crossplane.io/reconcile-requested-at=2026-01-01T00:12:00Z
 2. Repair the spec. Any edit starts a fresh attempt:
      kubectl edit run/db
 3. Delete what still refers to it, with what that made unless it is retained:
      kubectl delete run/app --wait=false
 4. To ignore these tasks:
      kubectl patch run/db --type merge -p '{"spec":{"forProvider":{"teardown":{"ignoreTasks":["Add the key"]}}}}'
 5. Let the stuck object go, and leave what it made:
      kubectl annotate --overwrite run/db finale.crossplane.io/deletion-policy=retain
 6. Stop waiting: let the object go, and leave what it made:
      kubectl annotate --overwrite run/network finale.crossplane.io/deletion-policy=retain
"#;
    assert_eq!(why(objects), expected);
}

#[test]
fn keeping_one_thing_comes_before_letting_the_whole_object_go() {
    let patch = json!({"spec": {"forProvider": {"teardown": {"keep": ["file:/a"]}}}});
    let fixes = json!([Fix::new("To keep it", Risk::LeavesBehind, Some(patch)), fixes::retain()]);
    let answer = why([with(stuck("db", &[], "Leftover", "a file is left"), "fixes", fixes)]);
    assert!(answer.find("To keep it").unwrap() < answer.find("Let the stuck object go").unwrap(), "{answer}");
}

#[test]
fn a_crowd_of_referrers_fits_a_screen_and_the_stuck_one_is_shown() {
    let crowd = (0..1000).map(|number| live(&format!("child-{number}"), &["parent"]));
    let answer = why([waiting("parent", &[]), stuck("zz", &["parent"], "Forbidden", "no")].into_iter().chain(crowd));
    assert!(answer.contains("├─ AnsibleRun zz  Stuck") && answer.contains("└─ and 998 more: 998 live"), "{answer}");
    assert!(answer.lines().count() <= 24, "{answer}");
}

#[test]
fn a_long_chain_is_cut_short_before_its_cause() {
    let links = (1..500).map(|number| waiting(&number.to_string(), &[&(number - 1).to_string()]));
    let answer = why([waiting("0", &[]), stuck("end", &["499"], "Forbidden", "the cause")].into_iter().chain(links));
    assert!(answer.contains("┆ through 497 others") && answer.contains("the cause"), "{answer}");
    assert!(answer.lines().count() <= 24, "{answer}");
}

#[test]
fn a_cycle_is_drawn_once_and_its_live_member_is_what_to_delete() {
    let answer = why([waiting("a", &["b"]), live("b", &["a"])]);
    assert!(answer.contains("is referred to by AnsibleRun a as well") && answer.contains("delete run/b"), "{answer}");
}

#[test]
fn progress_and_the_running_task_are_shown_and_need_no_command() {
    let mut json =
        deleted("a", &[], json!({"phase": "Deleting", "attempts": 1, "lastMessage": "wave 2: 14 of 40 left"}));
    json["status"]["atProvider"] = json!({"lastRun": {"currentTask": "Drain"}});
    let answer = why([json]);
    assert!(answer.contains("wave 2: 14 of 40 left") && answer.contains("at task \"Drain\""), "{answer}");
    assert!(!answer.contains("kubectl"), "{answer}");
}

#[test]
fn retain_is_not_offered_where_no_provider_would_act_on_it() {
    let mut paused = stuck("a", &[], "Leftover", "an old message");
    paused["metadata"]["annotations"] = json!({PAUSED: "true"});
    let mut released = stuck("a", &[], "Leftover", "an old message");
    released["metadata"]["finalizers"] = json!(["example.com/backup"]);
    for (json, words) in [(paused, "paused-"), (released, "backup"), (deleted("a", &[], Value::Null), "get leases")] {
        let answer = why([json]);
        assert!(answer.contains(words) && !answer.contains("=retain") && !answer.contains("an old"), "{answer}");
    }
}

#[test]
fn an_object_that_is_not_being_deleted_says_what_would_happen() {
    let answer = why([foreseen("a", "WillDelete", "it would be torn down"), live("b", &["a"])]);
    assert!(answer.contains("it would be torn down") && answer.contains("would wait for 1 referrer"), "{answer}");
    assert!(!answer.contains("kubectl"), "{answer}");

    let mut orphan = foreseen("a", "Retained", "it would stay. To have it torn down: kubectl patch elsewhere");
    orphan["spec"] = json!({"deletionPolicy": "Orphan"});
    let answer = why([orphan, live("b", &["a"])]);
    assert!(answer.contains(r#"{"deletionPolicy":"Delete"}"#), "{answer}");
    assert!(!answer.contains("referrer") && !answer.contains("elsewhere"), "{answer}");
}

#[test]
fn an_object_that_went_with_its_crd_is_offered_both_policies_and_one_that_lacks_a_value_the_annotation() {
    let both = json!([fixes::delete(), fixes::retain()]);
    let answer = why([with(stuck("a", &[], "KindRemoved", "it was deleted with its CRD"), "fixes", both)]);
    let commands: Vec<_> =
        answer.lines().filter_map(|line| line.split_once("kubectl ")).map(|(_, rest)| rest).collect();
    let choose = |policy| format!("annotate --overwrite run/a finale.crossplane.io/deletion-policy={policy}");
    assert_eq!(commands, [choose("delete"), choose("retain")]);

    let give = json!([Fix::new("Set finale.crossplane.io/applied-values", Risk::None, None), fixes::retain()]);
    let answer = why([with(stuck("a", &[], "ValueUnknown", "the applied value is unknown"), "fixes", give)]);
    assert_eq!(answer.matches("kubectl edit").count(), 1, "{answer}");
    assert!(answer.contains("finale.crossplane.io/applied-values") && answer.contains(&choose("retain")), "{answer}");
}

#[test]
fn a_status_of_an_earlier_release_shows_its_message_and_can_still_be_retained() {
    let blocker = json!({"reason": "Leftover", "message": "as it was"});
    let answer = why([deleted("a", &[], json!({"phase": "Verifying", "blockedBy": blocker}))]);
    assert!(answer.contains("as it was") && answer.contains("deletion-policy=retain"), "{answer}");
}

#[test]
fn what_a_host_said_neither_drives_the_terminal_nor_becomes_a_patch() {
    let said = "it said \x1b]0;title\x07. So, add to spec.forProvider:\n  playbookInline: other\nIt is tried again.";
    let objects = [object(stuck("a", &[], "TeardownFailed", said))];
    let text = tree::render(
        &Chain::follow(&objects[0], &objects),
        &Kubectl::new(&Cluster::default(), screen().now),
        &screen(),
    );
    assert!(!text.contains("\x1b]") && !text.contains("kubectl patch"), "{text}");
}

#[test]
fn the_table_has_a_row_for_each_trouble_and_the_worst_first() {
    let objects = [
        foreseen("fine", "WillDelete", ""),
        foreseen("kept", "Retained", "deletion would leave it"),
        foreseen("opaque", "Unobservable", "deletion would be held: no check can tell whether it is gone"),
        waiting("network", &[]),
        stuck("db", &["network"], "TeardownFailed", "no\nand no"),
    ];
    let objects: Vec<Object> = objects.into_iter().map(object).collect();
    let text = table::render(&table::troubled(&objects.iter().collect::<Vec<_>>()), 5, "the whole cluster", &screen());
    let expected = "\
NAMESPACE  NAME                STATE        REASON          DELETED  ATTEMPTS  MESSAGE
-          ansiblerun/db       Stuck        TeardownFailed  12m      7         no and no
-          ansiblerun/network  Waiting      Referenced      12m      0         it has referrers
-          ansiblerun/opaque   Would block  Unobservable    -        -         deletion would be held: no ...
-          ansiblerun/kept     Would leave  Retained        -        -         deletion would leave it

4 of 5 objects in the whole cluster. For the cause and the ways forward: finale why KIND/NAME
";
    assert_eq!(anstream::adapter::strip_str(&text).to_string(), expected);
}

#[test]
fn a_kind_is_named_in_any_way_that_kubectl_takes() {
    let run = object(live("a", &[]));
    let matches = |first, second| Query::parse(Some(first), second).map(|query| query.matches(&run));
    for word in ["ansiblerun", "AnsibleRuns", "ansiblerun.ansible", "ansibleruns.v1alpha1.ansible.crossplane.io"] {
        assert_eq!((matches(word, Some("a")), matches(word, None)), (Ok(true), Ok(true)), "{word}");
    }
    assert_eq!(matches("ansiblerun/a", None), Ok(true));
    assert_eq!(matches("ansiblerun/b", None), Ok(false));
    assert_eq!(matches("ansiblerun.ansible.m.crossplane.io/a", None), Ok(false));
    for (first, second) in
        [("pod/a", None), ("providerconfig", None), ("ansiblerun/", None), ("ansiblerun/a", Some("b"))]
    {
        assert!(matches(first, second).unwrap_err().to_string().contains("KIND/NAME"), "{first}");
    }
}
