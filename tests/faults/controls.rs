//! Negative controls: without the guard that keeps a promise, a case has to fail for that very promise.
//!
//! A guard is a function. In a copy of the source, each gets a first statement that can switch it off.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use quote::ToTokens;
use syn::visit_mut::VisitMut;

use crate::promises::{PROMISES, Promise};
use crate::support::output_of;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The variable with the name of the function to switch off.
const WITHOUT: &str = "WITHOUT_GUARD";

struct Control {
    promise: Promise,
    file: &'static str,
    function: &'static str,
    /// What the function does first, while it is switched off.
    instead: &'static str,
    case: &'static str,
}

const CONTROLS: [Control; 14] = [
    Control {
        promise: Promise::NoLeak,
        file: "src/managed/reconcile/deletion/step.rs",
        function: "next_step",
        instead: r#"if let (LastDelete::Done, Some(Observation::Present(_))) = (facts.last, facts.seen)
            && facts.saved.phase != Phase::Confirmed
        {
            return Step::Confirm(Evidence::new("Trusted", "delete has succeeded"));
        }"#,
        case: "thing/clean",
    },
    Control {
        promise: Promise::NoLeak,
        file: "src/k8s/lease/mod.rs",
        function: "hold",
        instead: "loop {
            held.term.extend(Instant::now() + DURATION);
            sleep(RENEW_INTERVAL).await;
            match self.rewrite(held, |lease| lease).await {
                Err(error) if error.is_conflict() => return error.to_string(),
                renewed => held.lease = renewed.unwrap_or(held.lease.clone()),
            }
        }",
        case: "thing/partition-in-update",
    },
    Control {
        promise: Promise::NoLeak,
        file: "src/ansible/executor/local/process.rs",
        function: "seconds_left",
        instead: "return 9;",
        case: "ansible/partition-in-apply",
    },
    Control {
        promise: Promise::NoLateApply,
        file: "src/managed/resource/guards.rs",
        function: "may_apply",
        instead: "return live.has_our_finalizer();",
        case: "thing/clean",
    },
    Control {
        promise: Promise::NoIdleRepeat,
        file: "src/managed/store/writer.rs",
        function: "write_until_saved",
        instead: "return self.write_if_unchanged().await;",
        case: "thing/status-thing-Verifying.1/500",
    },
    Control {
        promise: Promise::NothingForeign,
        file: "src/dependents/model/ownership.rs",
        function: "is_ours_to_delete",
        instead: "return Ok(true);",
        case: "set/clean",
    },
    Control {
        promise: Promise::ChildFirst,
        file: "src/managed/reconcile/references/referrers.rs",
        function: "referrers",
        instead: "return None;",
        case: "family/clean",
    },
    Control {
        promise: Promise::Finishes,
        file: "src/managed/controller/gc.rs",
        function: "collect",
        instead: "return Ok(());",
        case: "retained/delete-record.1/crash-before",
    },
    Control {
        promise: Promise::NoRerun,
        file: "src/ansible/client/jobs.rs",
        function: "note_job",
        instead: "return;",
        case: "job/crash-in-apply",
    },
    Control {
        promise: Promise::NoRerun,
        file: "src/ansible/client/resume.rs",
        function: "resume_sync",
        instead: "self.state.in_job = None; return Ok(());",
        case: "job/crash-in-apply",
    },
    Control {
        promise: Promise::NoRerun,
        file: "src/ansible/client/deletion.rs",
        function: "resume_deletion",
        instead: "self.state.in_job = None; return Ok(None);",
        case: "job/crash-in-teardown",
    },
    Control {
        promise: Promise::OneAtATime,
        file: "src/ansible/executor/job/attach.rs",
        function: "attach",
        instead: "return Ok(match self.try_to_attach(ticket).await? {
            Attached::OutOfReach(cause) => Attached::Lost(cause),
            attached => attached,
        });",
        case: "job/unreachable-pod",
    },
    // This guard is in the pod, so it is taken out of the Python that is sent there.
    Control {
        promise: Promise::NoLateApply,
        file: "src/ansible/executor/package.rs",
        function: "sources",
        instead: r#"let lax = |source: &str| {
            source.replace("latest.read_text() == own", "True").replace("run.mkdir()", "run.mkdir(exist_ok=True)")
        };
        return within(&PACKAGE).into_iter().map(|(path, source)| (path, &*lax(source).leak())).collect();"#,
        case: "job/start-run.1/late",
    },
    Control {
        promise: Promise::Finishes,
        file: "src/ansible/executor/job/mod.rs",
        function: "take",
        instead: "return BTreeSet::new();",
        case: "job/clean",
    },
];

impl Control {
    /// The source of its file in a tree, with the switch added.
    fn with_switch(&self, tree: &Path) -> String {
        let mut file = syn::parse_file(&fs::read_to_string(tree.join(self.file)).unwrap()).unwrap();
        let mut switch = Switch { control: self, count: 0 };
        switch.visit_file_mut(&mut file);
        assert_eq!(switch.count, 1, "{} must have one function {}; update the control", self.file, self.function);
        file.into_token_stream().to_string()
    }
}

struct Switch<'a> {
    control: &'a Control,
    count: usize,
}

impl Switch<'_> {
    fn add_to(&mut self, signature: &syn::Signature, body: &mut syn::Block) {
        let Control { function, instead, .. } = self.control;
        if signature.ident == function {
            let switch = format!("if std::env::var({WITHOUT:?}).as_deref() == Ok({function:?}) {{ {instead} }}");
            body.stmts.insert(0, syn::parse_str(&switch).unwrap());
            self.count += 1;
        }
    }
}

impl VisitMut for Switch<'_> {
    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        self.add_to(&function.sig, &mut function.block);
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        self.add_to(&function.sig, &mut function.block);
    }
}

#[test]
fn every_promise_has_a_control_whose_guard_is_still_a_function() {
    for control in CONTROLS {
        assert!(control.with_switch(Path::new(ROOT)).contains(WITHOUT));
    }
    for promise in PROMISES {
        assert!(CONTROLS.iter().any(|control| control.promise == promise), "{promise:?} has no control");
    }
}

/// `CASE=job/` runs only the controls whose cases start with that.
#[test]
#[ignore = "builds a copy of the source: cargo test --test faults -- --ignored --nocapture controls"]
fn without_its_guard_each_promise_is_seen_to_break() {
    let tree = copy_of_tree();
    for control in CONTROLS {
        fs::write(tree.join(control.file), control.with_switch(&tree)).unwrap();
    }
    let cargo_test = |words: &[&str]| {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["test", "--test", "faults"]).args(words).current_dir(&tree);
        cargo.env("CARGO_TARGET_DIR", tree.with_file_name("target"));
        cargo
    };
    output_of(&mut cargo_test(&["--no-run"]));
    let (mut survivors, start) = (Vec::new(), std::env::var("CASE").unwrap_or_default());
    let chosen: Vec<_> = CONTROLS.into_iter().filter(|control| control.case.starts_with(&start)).collect();
    assert!(!chosen.is_empty(), "no control has such a case");
    for Control { promise, function, case, .. } in chosen {
        let mut matrix = cargo_test(&["--", "--ignored", "matrix"]);
        let output = matrix.env("CASE", case).env(WITHOUT, function).output().unwrap();
        let (printed, expected) = (String::from_utf8_lossy(&output.stdout), format!("{case} broke {promise:?}"));
        match printed.lines().find(|line| line.starts_with(&expected)) {
            Some(line) => println!("without {function}: {line}"),
            None => survivors.push(format!("without {function}, expected \"{expected}\":\n{printed}")),
        }
    }
    assert!(survivors.is_empty(), "{}", survivors.join("\n"));
}

/// With a target folder of its own beside it, so that no binary without a guard is ever taken for the product.
fn copy_of_tree() -> PathBuf {
    let tree = Path::new(env!("CARGO_TARGET_TMPDIR")).join("controls/tree");
    drop(fs::remove_dir_all(&tree));
    fs::create_dir_all(&tree).unwrap();
    let entries = fs::read_dir(ROOT).unwrap().map(|entry| entry.unwrap().path());
    let sources =
        entries.filter(|path| !tree.starts_with(path) && !path.ends_with(".git") && !path.ends_with("target"));
    output_of(Command::new("cp").arg("-R").args(sources).arg(&tree));
    tree
}
