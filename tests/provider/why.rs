//! `finale why` on a real API server. The commands that it prints are run, by a shell.

use std::process::{Command, Output};

use finale_apis::names::{DELETION_POLICY, FINALIZER, PAUSED, TEARDOWN_READY};
use serde_json::{Value, json};

use crate::support::{JOURNALLED, World, eventually, merged};

const CONTEXT: &str = "Ann's $HOME cluster";

/// A user whose kubeconfig has an awkward name, and no current context. Only flags lead to the cluster.
struct User<'a> {
    world: &'a World,
    kubeconfig: String,
}

impl<'a> User<'a> {
    fn new(world: &'a World) -> Self {
        let admin = std::fs::read_to_string(world.sandbox().kubeconfig()).unwrap();
        let mut config: Value = serde_saphyr::from_str(&admin).unwrap();
        (config["contexts"][0]["name"], config["current-context"]) = (json!(CONTEXT), Value::Null);
        config["contexts"][0]["context"]["namespace"] = json!(world.namespace);
        let file = world.scratch("user").join("my \"kube\" config");
        std::fs::write(&file, config.to_string()).unwrap();
        Self { world, kubeconfig: file.to_str().unwrap().into() }
    }

    fn command(&self, program: &str) -> Command {
        let (mut command, sandbox) = (Command::new(program), self.world.sandbox());
        command.env_clear().env("PATH", sandbox.path()).env("HOME", sandbox.folder()).env("KUBE_EDITOR", "true");
        command
    }

    fn try_why(&self, words: &[&str]) -> Output {
        let mut finale = self.command(env!("CARGO_BIN_EXE_finale"));
        finale.args(["why", "--kubeconfig", &self.kubeconfig, "--context", CONTEXT]).args(words).output().unwrap()
    }

    #[track_caller]
    fn why(&self, words: &[&str]) -> String {
        let output = self.try_why(words);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let answer = String::from_utf8(output.stdout).unwrap();
        println!("{answer}");
        assert!(!answer.contains('\x1b'), "a pipe gets no colour");
        answer
    }

    fn about(&self, object: &Value) -> String {
        self.why(&["ansiblerun", name(object)])
    }

    /// Runs the first command of an answer that holds `words`.
    #[track_caller]
    fn follow(&self, answer: &str, words: &str) {
        let mut commands = answer.lines().map(str::trim).filter(|line| line.starts_with("kubectl "));
        let command = commands.find(|command| command.contains(words)).unwrap();
        let output = self.command("/bin/sh").args(["-c", command]).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

#[test]
fn the_chain_is_followed_to_the_failing_task_and_the_commands_unwind_it() {
    let world = World::new();
    let (user, _provider) = (User::new(&world), world.start(&[]));
    let parent = world.create(world.namespaced_manifest(JOURNALLED, json!({"vars": {"label": "parent"}})));
    let reference = json!({"apiVersion": parent["apiVersion"], "namespace": world.namespace, "name": name(&parent)});
    let child = merged(world.manifest(JOURNALLED, json!({})), json!({"spec": {"references": [reference]}}));
    let child = world.ready(world.create(child));
    assert!(user.about(&parent).contains("would wait for 1 referrer"));

    world.write("fail-absent", "");
    world.delete(&parent);
    world.blocked(&parent, "Referenced");
    user.follow(&user.about(&parent), " delete ");
    world.blocked(&child, "TeardownFailed");
    let answer = user.about(&parent);
    for words in [name(&child), "Stuck: TeardownFailed", "Ask the backend", "localhost", "refused", "attempt"] {
        assert!(answer.contains(words), "{words}");
    }
    let json: Value =
        serde_json::from_str(&user.why(&["-o", "json", &format!("ansibleruns/{}", name(&parent))])).unwrap();
    assert_eq!((&json["objects"][0]["waitsFor"], &json["objects"][1]["name"]), (&json!([1]), &json!(name(&child))));
    let risks: Vec<_> = json["ways"].as_array().unwrap().iter().map(|way| way["risk"].as_str().unwrap()).collect();
    assert_eq!(risks, ["None", "None", "LeavesBehind", "LeavesBehind"]);

    user.follow(&answer, " edit ");
    user.follow(&answer, "reconcile-requested-at");
    eventually("the request is heard", || world.get(&child)["status"]["lastHandledReconcileAt"].is_string());
    user.follow(&answer, "=retain");
    world.gone(&child);
    world.remove("fail-absent");
    assert_eq!(world.confirmed(&parent), "Removed");
    assert!(world.has("thing"));
}

#[test]
fn the_lines_that_a_blocker_asks_for_become_a_patch_that_frees_the_object() {
    let world = World::new();
    let (user, _provider) = (User::new(&world), world.start(&[]));
    let task = r#"    - name: Don't "quote" $HOME; `me`
      copy: {dest: "{{ dir }}/don't $(id); `me`", content: x}
      when: state == 'present'
"#;
    let run = world.ready(world.run(&format!("{JOURNALLED}{task}"), json!({})));
    world.delete(&run);
    world.blocked(&run, "Leftover");
    user.follow(&user.about(&run), "keep");
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn the_commands_opt_in_to_a_teardown_end_a_pause_correct_a_policy_and_pass_a_finalizer() {
    let world = World::new();
    let (user, _provider) = (User::new(&world), world.start(&[]));
    let orphan = merged(world.manifest(JOURNALLED, json!({})), json!({"spec": {"deletionPolicy": "Orphan"}}));
    let run = world.ready(world.create(orphan));
    assert!(user.why(&[]).contains("Would leave"));
    user.follow(&user.about(&run), "deletionPolicy");
    world.until(&run, TEARDOWN_READY, "WillDelete");
    assert!(user.why(&[]).starts_with("Nothing is stuck"));

    let annotations = json!({PAUSED: "true", DELETION_POLICY: "delte"});
    let metadata = json!({"annotations": annotations, "finalizers": ["example.com/backup", FINALIZER]});
    world.patch(&run, json!({"metadata": metadata, "spec": {"managementPolicies": []}}));
    world.delete(&run);
    let answer = user.about(&run);
    user.follow(&answer, "paused-");
    user.follow(&answer, "managementPolicies");
    world.blocked(&run, "InvalidPolicy");
    user.follow(&user.about(&run), "=delete");
    world.blocked(&run, "Finalizers");
    user.follow(&user.about(&run), "example.com/backup");
    assert_eq!(world.confirmed(&run), "Removed");
}

#[test]
fn objects_are_found_as_kubectl_finds_them_with_no_provider_running() {
    let world = World::new();
    let user = User::new(&world);
    let held = json!({"metadata": {"name": "twin", "finalizers": [FINALIZER]}});
    let here = merged(world.namespaced_manifest(JOURNALLED, json!({})), held.clone());
    let elsewhere = merged(here.clone(), json!({"metadata": {"namespace": "default"}}));
    let twins = [merged(world.manifest(JOURNALLED, json!({})), held), here, elsewhere].map(|twin| world.create(twin));
    twins.iter().for_each(|twin| world.delete(twin));

    let rows = |words| user.why(words).matches("NotStarted").count();
    assert_eq!([rows(&[]), rows(&["-A"]), rows(&["-A", "AnsibleRuns.ansible.m.crossplane.io"])], [2, 3, 2]);
    assert!(user.why(&["-n", "default", "ansiblerun/twin"]).starts_with("AnsibleRun default/twin"));
    for (words, code, message) in [
        (["ansiblerun", "twin"], 2, "ansiblerun.ansible.m.crossplane.io/twin"),
        (["ansiblerun", "nobody"], 1, "is called \"nobody\" in namespace"),
        (["pod", "twin"], 2, "no kind that Finale manages"),
        (["-n", "a/b"], 2, "cannot be the name of a namespace"),
    ] {
        let output = user.try_why(&words);
        assert_eq!(output.status.code(), Some(code), "{words:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }

    let answer = user.why(&["ansiblerun.ansible.crossplane.io/twin"]);
    user.follow(&answer, "get leases");
    user.follow(&answer, "/metadata/finalizers");
    assert_eq!(twins.map(|twin| world.exists(&twin)), [false, true, true]);
}

#[test]
fn bash_completes_with_the_script_that_is_printed() {
    let script = r#"source <("$0" completions bash); COMP_WORDS=(finale why --all); COMP_CWORD=2
        _finale finale --all why; echo "${COMPREPLY[@]}""#;
    let output = Command::new("bash").args(["-c", script, env!("CARGO_BIN_EXE_finale")]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--all-namespaces\n");
}
