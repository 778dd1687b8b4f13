//! The tutorial and the README's manifest, taken from their pages and run as a newcomer would.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::ffi::OsString;
use std::io::{BufRead, BufReader, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

/// The language and the text of each fenced block of a page.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// An `sh` block, and the `text` block after it if the page shows what it prints.
struct Step<'a> {
    commands: &'a str,
    shown: Option<&'a str>,
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    for (language, text) in blocks(page) {
        match (language, steps.last_mut()) {
            ("sh", _) => steps.push(Step { commands: text, shown: None }),
            ("text", Some(Step { shown: shown @ None, .. })) => *shown = Some(text),
            _ => panic!("this block is neither commands nor their output, so nothing would check it:\n{text}"),
        }
    }
    steps
}

impl Step<'_> {
    /// The output must be what the page shows, but for spacing and durations. `...` stands for any text.
    fn check(&self, printed: &str) {
        let Some(shown) = self.shown else { return };
        let duration = Regex::new(r"\b(\d+(\.\d)?[ms])+\b").unwrap();
        let plain = |text| duration.replace_all(text, "TIME").split_whitespace().collect::<Vec<_>>().join(" ");
        let parts: Vec<_> = plain(shown).split("...").map(|part| regex::escape(part.trim())).collect();
        let pattern = Regex::new(&format!("^{}$", parts.join(".*"))).unwrap();
        assert!(pattern.is_match(&plain(printed)), "{}printed:\n{printed}\nand not:\n{shown}", self.commands);
    }
}

/// A shell in an empty folder, with `finale` on its PATH.
struct Terminal {
    root: TempDir,
    path: Vec<PathBuf>,
    kubeconfig: PathBuf,
}

impl Terminal {
    fn open() -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("folder")).unwrap();
        let mut path = vec![Path::new(env!("CARGO_BIN_EXE_finale")).parent().unwrap().to_owned()];
        path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
        // No command may reach the cluster of whoever runs the tests.
        Self { kubeconfig: root.path().join("no-kubeconfig"), root, path }
    }

    fn folder(&self) -> PathBuf {
        self.root.path().join("folder")
    }

    fn start(&self, commands: &str) -> Job {
        let (reader, writer) = std::io::pipe().unwrap();
        let path: OsString = env::join_paths(&self.path).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-e", "-c", commands]).current_dir(self.folder()).env("PATH", path);
        shell.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.root.path().join("kubectl"));
        shell.process_group(0).stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
        Job { child: shell.spawn().unwrap(), output: BufReader::new(reader), printed: String::new() }
    }
}

/// Commands that are running, in a process group of their own like a shell's job.
struct Job {
    child: Child,
    output: BufReader<PipeReader>,
    printed: String,
}

impl Job {
    /// Reads on to a line that has `text`, and returns what comes before and after it there.
    fn until(&mut self, text: &str) -> (String, String) {
        loop {
            let start = self.printed.len();
            assert!(self.output.read_line(&mut self.printed).unwrap() > 0, "no {text:?} in:\n{}", self.printed);
            if let Some((before, after)) = self.printed[start..].split_once(text) {
                return (before.trim().into(), after.trim().into());
            }
        }
    }

    fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the end, and returns all that was printed.
    fn succeeds(mut self) -> String {
        self.output.read_to_string(&mut self.printed).unwrap();
        assert!(self.child.wait().unwrap().success(), "{}", self.printed);
        std::mem::take(&mut self.printed)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

#[test]
fn the_tutorials_commands_print_what_it_shows() {
    let steps = steps(include_str!("../docs/tutorial.md"));
    let (start_sandbox, rest) = steps.split_first().unwrap();
    let (first, mut second) = (Terminal::open(), Terminal::open());

    // With `exec`, Ctrl-C reaches no shell that would die of it.
    let mut sandbox = first.start(&format!("exec {}", start_sandbox.commands));
    second.kubeconfig = sandbox.until("export KUBECONFIG=").1.into();
    start_sandbox.check(&sandbox.printed);
    second.path.push(sandbox.until("kubectl ").0.into());

    for step in rest {
        step.check(&second.start(step.commands).succeeds());
    }

    sandbox.signal(Signal::INT);
    let timeline = sandbox.succeeds();
    assert!(timeline.contains("site: Leftover") && !timeline.contains("Failed"), "{timeline}");
    assert!(!second.kubeconfig.exists());
}

#[test]
fn the_readmes_manifest_is_confirmed_and_leaves_nothing() {
    let terminal = Terminal::open();
    let (_, manifest) = blocks(include_str!("../README.md")).find(|(language, _)| *language == "yaml").unwrap();
    assert!(manifest.contains("/tmp/"));
    let manifest = manifest.replace("/tmp/", &format!("{}/", terminal.folder().display()));
    fs::write(terminal.root.path().join("manifest.yaml"), manifest).unwrap();

    let printed = terminal.start("finale rehearse --yes ../manifest.yaml").succeeds();

    assert!(printed.contains("Undone: "), "{printed}");
    assert_eq!(fs::read_dir(terminal.folder()).unwrap().count(), 0);
}
