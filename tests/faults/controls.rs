//! Negative controls: without the guard that keeps a promise, a case has to fail for that very promise.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::promises::{PROMISES, Promise};
use crate::support::output_of;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Control {
    promise: Promise,
    file: &'static str,
    guard: &'static str,
    without: &'static str,
    case: &'static str,
}

const CONTROLS: [Control; 8] = [
    Control {
        promise: Promise::NoLeak,
        file: "src/managed/deletion/step.rs",
        guard: "Step::Block(still_present(presence))",
        without: r#"Step::Confirm(Evidence::new("Trusted", "delete has succeeded"))"#,
        case: "thing/clean",
    },
    Control {
        promise: Promise::NoLeak,
        file: "src/provider/lease/mod.rs",
        guard: "Err(_) => return cause,",
        without: "Err(_) => { tenure.renewed_at = Instant::now(); tenure.term.extend(Instant::now() + DURATION) }",
        case: "thing/partition-in-update",
    },
    Control {
        promise: Promise::NoLeak,
        file: "src/ansible/executor/process.rs",
        guard: "term.left().as_secs()",
        without: "term.left().as_secs().max(9)",
        case: "ansible/partition-in-apply",
    },
    Control {
        promise: Promise::NoLateApply,
        file: "src/managed/guards.rs",
        guard: "!live.is_terminating() && live.has_our_finalizer() && is_as_decided(decided, live)",
        without: "live.has_our_finalizer()",
        case: "thing/clean",
    },
    Control {
        promise: Promise::NoIdleRepeat,
        file: "src/managed/deletion/mod.rs",
        guard: "journal.handle.land().await",
        without: "journal.handle.commit().await",
        case: "thing/status-thing-Verifying.1/500",
    },
    Control {
        promise: Promise::NothingForeign,
        file: "src/dependents/sweep/look.rs",
        guard: "Holder::Another(_) | Holder::Nobody => Ok(None),",
        without: "Holder::Another(_) | Holder::Nobody => Ok(Some(live)),",
        case: "set/clean",
    },
    Control {
        promise: Promise::ChildFirst,
        file: "src/managed/references/referrers.rs",
        guard: "(!keys.is_empty()).then(",
        without: "false.then(",
        case: "family/clean",
    },
    Control {
        promise: Promise::Finishes,
        file: "src/managed/sweep.rs",
        guard: "clear_if_gone(controller, registration, &key, &uid).await;",
        without: "",
        case: "retained/delete-record.1/crash-before",
    },
];

#[test]
fn every_promise_has_a_control_whose_guard_is_still_in_the_source() {
    for Control { file, guard, .. } in CONTROLS {
        let source = fs::read_to_string(Path::new(ROOT).join(file)).unwrap();
        assert_eq!(source.matches(guard).count(), 1, "{file} must hold {guard:?} once; update the control");
    }
    for promise in PROMISES {
        assert!(CONTROLS.iter().any(|control| control.promise == promise), "{promise:?} has no control");
    }
}

#[test]
#[ignore = "builds once for each control: cargo test --test faults -- --ignored --nocapture controls"]
fn without_its_guard_each_promise_is_seen_to_break() {
    let tree = copy_of_tree();
    let cargo_test = |words: &[&str]| {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["test", "--test", "faults"]).args(words).current_dir(&tree);
        cargo.env("CARGO_TARGET_DIR", tree.with_file_name("target"));
        cargo
    };
    let mut survivors = Vec::new();
    for Control { promise, file, guard, without, case } in CONTROLS {
        let source = fs::read_to_string(tree.join(file)).unwrap();
        assert!(source.contains(guard), "{file} lacks {guard:?}");
        fs::write(tree.join(file), source.replace(guard, without)).unwrap();
        output_of(&mut cargo_test(&["--no-run"]));
        let output = cargo_test(&["--", "--ignored", "matrix"]).env("CASE", case).output().unwrap();
        fs::write(tree.join(file), source).unwrap();

        let (printed, expected) = (String::from_utf8_lossy(&output.stdout), format!("{case} broke {promise:?}"));
        match printed.lines().find(|line| line.starts_with(&expected)) {
            Some(line) => println!("without the guard in {file}: {line}"),
            None => survivors.push(format!("without the guard in {file}, expected \"{expected}\":\n{printed}")),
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
