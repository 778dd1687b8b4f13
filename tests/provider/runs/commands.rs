//! What the commands have in common: names, rights, and a provider that may not be there.

use std::process::Command;

use finale_apis::names::{PAUSED, RECONCILING, SYNCED};
use serde_json::{Value, json};

use crate::support::{Answer, JOURNALLED, World, eventually, merged};

#[test]
fn a_tenant_needs_only_its_namespace_and_sees_output_only_with_the_right_to_read_secrets() {
    let world = World::new();
    let _provider = world.start(&["--allow-path", world.dir.to_str().unwrap()]);
    let run = world.create(world.namespaced_manifest(JOURNALLED, json!({"approval": "Manual"})));
    let runs =
        json!({"apiGroups": ["ansible.m.crossplane.io"], "resources": ["ansibleruns"], "verbs": ["get", "patch"]});
    let secrets = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]});
    let (viewer, tenant) = (world.tenant(json!([runs])), world.tenant(json!([runs, secrets])));
    let finale = |user, words| Answer::of(&mut world.finale_as(user, words, &run));
    world.until(&run, SYNCED, "AwaitingApproval");

    finale(&viewer, "approve --yes").assert_refused(1, "cannot read the logbook");
    let approval = finale(&tenant, "approve --yes");
    assert_eq!(approval.stderr, "");
    assert!(approval.text().contains("+hello") && finale(&tenant, "logs -f").text().contains("PLAY RECAP"));
    finale(&viewer, "logs").assert_refused(1, "cannot read the logbook");
    assert!(finale(&tenant, "show").text().contains("/thing"));
    assert_eq!(world.logbook(&run)["metadata"]["namespace"], *world.namespace);
}

#[test]
fn short_names_and_the_plugin_work_with_kubectl() {
    let world = World::new();
    let run = world.create(world.namespaced_manifest(JOURNALLED, json!({})));
    let name = run["metadata"]["name"].as_str().unwrap();
    assert!(world.kubectl(&["-n", &world.namespace, "get", "arun,dset,apc,acpc"]).contains(name));

    let plugins = world.scratch("plugins");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_finale"), plugins.join("kubectl-finale")).unwrap();
    let kubectl = |words: &[&str]| {
        let mut command = Command::new("kubectl");
        let path =
            std::env::join_paths([plugins.clone()].into_iter().chain(std::env::split_paths(&world.sandbox().path())));
        Answer::of(command.env("PATH", path.unwrap()).env("KUBECONFIG", world.sandbox().kubeconfig()).args(words))
    };
    let shown = kubectl(&["finale", "show", &format!("arun/{name}"), "-n", &world.namespace]).text();
    assert!(shown.contains("No run is in the history"));
    assert!(kubectl(&["finale", "show", "arun", name, "-A"]).text().contains(name));
    kubectl(&["finale"]).assert_refused(2, "Usage: kubectl finale <COMMAND>");
    kubectl(&["finale", "logs", "dset/any"]).assert_refused(2, "name one AnsibleRun");
    kubectl(&["finale", "logs", "arun/missing"]).assert_refused(1, "nothing of that kind is called \"missing\"");
}

#[test]
fn with_no_provider_each_request_says_so_and_is_taken_back() {
    let world = World::new();
    let provider = world.start(&[]);
    let applied = world.ready(world.run(JOURNALLED, json!({})));
    let planned = world.run(JOURNALLED, json!({"approval": "Manual"}));
    world.until(&planned, SYNCED, "AwaitingApproval");
    world.write("hold-present", "");
    let running = world.run(JOURNALLED, json!({"vars": {"label": "other"}}));
    world.until_last_run(&running, "1 Apply Created Running");
    world.crash(provider);

    let ask = |words, run: &Value| {
        let before = world.get(run)["metadata"]["annotations"].take();
        world.finale(words, run).assert_refused(1, "is served by no provider");
        assert_eq!(world.get(run)["metadata"]["annotations"], before);
    };
    std::thread::scope(|scope| {
        for (words, run) in [("run", &applied), ("approve --yes", &planned), ("cancel", &running)] {
            scope.spawn(move || ask(words, run));
        }
    });
    world.annotate(&applied, PAUSED, Some("true"));
    world.finale("run", &applied).assert_refused(1, "is paused");
}

#[test]
fn hanging_teardowns_leave_a_permit_and_an_object_that_waits_for_one_says_so() {
    let world = World::new();
    let _provider = world.start(&["--max-reconcile-rate", "3"]);
    let run = |label: &str| world.run(JOURNALLED, json!({"vars": {"label": label}}));
    let slow = ["a", "b", "c"].map(|label| world.ready(run(label)));
    world.write("hold-absent", "");
    world.write("hold-present", "");
    slow.iter().for_each(|run| world.delete(run));
    let is_waiting = |run: &Value| world.condition(run, RECONCILING)["reason"] == "WaitingForPermit";
    eventually("two hang, and one waits", || world.runs("absent") == 2 && slow.iter().any(is_waiting));
    let first = run("first");
    eventually("an apply has the last permit", || world.runs("present") == 4);
    let second = run("second");
    assert!(world.until(&second, RECONCILING, "WaitingForPermit").contains("--max-reconcile-rate"));
    assert!(world.finale("why", &second).text().contains("Held: WaitingForPermit"));

    world.remove("hold-present");
    assert!(![first, second].map(|run| world.ready(run)).iter().any(is_waiting));
    world.remove("hold-absent");
    slow.iter().for_each(|run| world.gone(run));
}

#[test]
fn run_refuses_what_may_not_be_updated_and_tells_of_an_input_that_is_missing() {
    let world = World::new();
    let _provider = world.start(&[]);
    let once = json!({"spec": {"managementPolicies": ["Observe", "Create", "Delete"]}});
    let once = world.ready(world.create(merged(world.manifest(JOURNALLED, json!({})), once)));
    world.finale("run", &once).assert_refused(1, "lacks Update");
    world.annotate(&once, finale_apis::names::APPLY_REQUESTED_AT, Some("now"));
    assert!(world.event(&once, "RequestIgnored").contains("allows no apply"));

    let adopter = json!({"spec": {"managementPolicies": ["Observe", "Update"]}});
    let adopter = world.create(merged(world.manifest(JOURNALLED, json!({"vars": {"label": "other"}})), adopter));
    world.finale("run", &adopter).assert_refused(1, "lacks Create");

    let missing = json!({"source": "Secret", "secretRef": {"namespace": world.namespace, "name": "hosts", "key": "k"}});
    let lacking = world.run(JOURNALLED, json!({"inventories": [missing]}));
    world.finale("run", &lacking).assert_refused(1, "hosts");
    assert_eq!((world.runs("present"), world.condition(&once, SYNCED)["status"].take()), (1, json!("True")));
}
