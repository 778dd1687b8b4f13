//! The commands that see and steer runs, as a user calls them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{World, resource};

pub struct Answer {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        println!("{stdout}{stderr}");
        assert!(!(stdout.clone() + &stderr).contains(['\x1b', '\x07', '\r']), "a pipe gets only text");
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, code: i32, words: &str) {
        assert!(self.code == code && self.stderr.contains(words), "{}: {}", self.code, self.stderr);
    }
}

impl World {
    /// `words` are the command and its flags.
    pub fn finale(&self, words: &str, object: &Value) -> Answer {
        Answer::of(&mut self.finale_as(self.sandbox().kubeconfig(), words, object))
    }

    pub fn finale_as(&self, kubeconfig: &Path, words: &str, object: &Value) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_finale"));
        command.args(words.split(' ')).args(["ansiblerun", object["metadata"]["name"].as_str().unwrap()]);
        command.args(["-n", &self.namespace, "--kubeconfig"]).arg(kubeconfig).stdin(Stdio::null());
        command
    }

    /// The kubeconfig of a user who has only these rights, in the test's namespace.
    pub fn tenant(&self, rules: Value) -> PathBuf {
        let (rbac, name, namespace) = ("rbac.authorization.k8s.io/v1", Self::unique("tenant"), Some(&*self.namespace));
        self.create(resource(rbac, "Role", namespace, &name, json!({ "rules": rules })));
        let body = json!({"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": name}]});
        self.create(resource(rbac, "RoleBinding", namespace, &name, body));
        let admin = std::fs::read_to_string(self.sandbox().kubeconfig()).unwrap();
        let mut config: Value = serde_saphyr::from_str(&admin).unwrap();
        config["users"][0]["user"]["as"] = json!(name);
        let file = self.scratch("tenant").join("kubeconfig");
        std::fs::write(&file, config.to_string()).unwrap();
        file
    }

    /// A line for each entry, as in "1 Apply Created Succeeded".
    pub fn history(&self, object: &Value) -> Vec<String> {
        let history = self.get(object)["status"]["atProvider"]["history"].take();
        let line = |entry: &Value| ["number", "kind", "cause", "result"].map(|it| entry[it].to_string()).join(" ");
        history.as_array().into_iter().flatten().map(|entry| line(entry).replace('"', "")).collect()
    }

    #[track_caller]
    pub fn until_last_run(&self, object: &Value, line: &str) {
        super::eventually(&format!("the last run is {line}"), || {
            self.history(object).last().is_some_and(|it| it == line)
        });
    }

    /// The Secret, as far as it names it.
    pub fn logbook(&self, object: &Value) -> Value {
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": self.get(object)["status"]["atProvider"]["logbook"]})
    }

    /// How often Events of a reason have been written.
    pub fn event_count(&self, object: &Value, reason: &str) -> u64 {
        self.events(object).iter().filter(|event| event["reason"] == reason).filter_map(|it| it["count"].as_u64()).sum()
    }
}
