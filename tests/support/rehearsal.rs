//! Runs `finale rehearse` as a user does.

use std::fs::{self};
use std::io::{BufRead, BufReader, PipeReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const MAKE: &str = "{name: make the thing, copy: {dest: '{{ thing }}', content: x}, when: state == 'present'}";
pub const REMOVE: &str =
    "{name: remove the thing, file: {path: '{{ thing }}', state: absent}, when: state == 'absent'}";
/// A Galaxy server that nobody can ask: no server listens on port 0.
pub const NO_GALAXY: &str = "http://127.0.0.1:0";

/// A folder to work in, with a temporary folder of its own that shows what a rehearsal leaves.
pub struct Desk(pub TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        fs::create_dir(desk.path("tmp")).unwrap();
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// An AnsibleRun whose variable `thing` is a file on this desk.
    pub fn manifest(&self, tasks: &[&str]) -> Value {
        let playbook = format!("- {{hosts: localhost, gather_facts: false, tasks: [{}]}}", tasks.join(", "));
        json!({
            "apiVersion": "ansible.crossplane.io/v1alpha1",
            "kind": "AnsibleRun",
            "metadata": {"name": "web"},
            "spec": {"forProvider": {"playbookInline": playbook, "vars": {"thing": self.path("thing")}}},
        })
    }

    /// Writes a role that makes and removes the file `open/NAME`, whose content it reads from its own folder.
    pub fn role(&self, folder: &str, name: &str) {
        let (role, thing) = (self.path(folder).join(name), json!(self.path("open").join(name)));
        let make = format!("{{copy: {{src: content, dest: {thing}}}, when: state == 'present'}}");
        let remove = format!("{{file: {{path: {thing}, state: absent}}, when: state == 'absent'}}");
        for (file, content) in [("tasks/main.yml", format!("[{make}, {remove}]")), ("files/content", "x".into())] {
            fs::create_dir_all(role.join(file).parent().unwrap()).unwrap();
            fs::write(role.join(file), content).unwrap();
        }
        fs::create_dir_all(self.path("open")).unwrap();
    }

    /// An AnsibleRun of these roles, on this machine.
    pub fn manifest_of_roles(&self, roles: &[&str]) -> Value {
        let mut manifest = self.manifest(&[]);
        manifest["spec"]["forProvider"] =
            json!({"roles": roles, "inventoryInline": "localhost ansible_connection=local"});
        manifest
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_finale"));
        command.arg("rehearse").args(args).current_dir(&self.0).env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn rehearse(&self, manifest: impl ToString) -> Rehearsal {
        fs::write(self.path("run.yaml"), manifest.to_string()).unwrap();
        Rehearsal::start(self.command(&["--yes", "run.yaml"]))
    }

    /// An AnsibleRun whose apply makes the thing and then lasts until the file `thing.go` exists.
    /// The rehearsal reports to `report.xml`.
    pub fn rehearse_until_mid_apply(&self) -> Rehearsal {
        let wait = "{wait_for: {path: '{{ thing }}.go', timeout: 120}, when: state == 'present'}";
        fs::write(self.path("run.yaml"), self.manifest(&[MAKE, wait, REMOVE]).to_string()).unwrap();
        let rehearsal = Rehearsal::start(self.command(&["--yes", "--junit", "report.xml", "run.yaml"]));
        eventually("the apply has made the thing", || self.path("thing").exists());
        rehearsal
    }

    /// The command lines of the processes that descend from a rehearsal: they all inherit its TMPDIR.
    pub fn processes(&self) -> Vec<String> {
        let mark = format!("TMPDIR={}", self.path("tmp").display());
        let read = |file: PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).replace('\0', " ");
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        all.filter(|process| read(process.join("environ")).contains(&mark))
            .map(|process| read(process.join("cmdline")))
            .collect()
    }

    pub fn sandboxes(&self) -> usize {
        let names = fs::read_dir(self.path("tmp")).unwrap().flatten().map(|entry| entry.file_name());
        names.filter(|name| name.to_string_lossy().starts_with("finale-")).count()
    }
}

/// A running `finale rehearse`, in a process group of its own like a shell's job.
pub struct Rehearsal {
    pub child: Child,
    output: BufReader<PipeReader>,
    pub seen: String,
}

impl Rehearsal {
    pub fn start(mut command: Command) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        command.process_group(0).stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
        Self { child: command.spawn().unwrap(), output: BufReader::new(reader), seen: String::new() }
    }

    /// Reads on to a line that has `text`, and returns what follows it there.
    pub fn until(&mut self, text: &str) -> String {
        loop {
            let start = self.seen.len();
            assert!(self.output.read_line(&mut self.seen).unwrap() > 0, "no {text:?} in:\n{}", self.seen);
            if let Some((_, rest)) = self.seen[start..].split_once(text) {
                return rest.trim().into();
            }
        }
    }

    /// Signals the whole job, as a terminal does.
    pub fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the end, and checks the exit code and that the rest of the output has `texts` in that order.
    #[track_caller]
    pub fn ends(mut self, exit_code: i32, texts: &[&str]) -> String {
        let from = self.seen.len();
        while self.output.read_line(&mut self.seen).unwrap() > 0 {}
        let mut rest = &self.seen[from..];
        for text in texts {
            rest = rest.split_once(text).unwrap_or_else(|| panic!("no {text:?} in its place in:\n{}", self.seen)).1;
        }
        assert_eq!(self.child.wait().unwrap().code(), Some(exit_code), "{}", self.seen);
        self.seen.clone()
    }
}

impl Drop for Rehearsal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
