//! The outcome as JUnit XML: a test case for each object's apply, and one for its deletion.

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::outcome::{DeletionResult, ObjectOutcome, Outcome, Verdict};
use super::report;
use crate::k8s::split_version;

const NAME: &str = "finale rehearse";

pub(super) fn render(outcome: &Outcome) -> Result<String, SerializeError> {
    let mut suite = TestSuite::new(NAME);
    suite.set_time(outcome.took);
    suite.add_test_cases(outcome.objects.iter().flat_map(|object| [apply(object), deletion(object)]));
    suite.add_test_cases(own_failure(outcome));
    let mut report = Report::new(NAME);
    report.set_time(outcome.took).add_test_suite(suite);
    report.to_string()
}

fn apply(object: &ObjectOutcome) -> TestCase {
    let step = &object.apply;
    let status = match step.passed {
        true => TestCaseStatus::success(),
        false => problem(NonSuccessKind::Failure, step.result, &step.message, &step.message),
    };
    let mut case = case(object, "apply", status);
    case.set_time(step.took);
    case
}

fn deletion(object: &ObjectOutcome) -> TestCase {
    let (step, ending) = (&object.deletion.step, report::ending(&object.deletion));
    let status = match step.result {
        _ if !step.passed => problem(NonSuccessKind::Failure, step.result, &step.message, &ending.plain()),
        DeletionResult::Confirmed => TestCaseStatus::success(),
        _ => explained(TestCaseStatus::skipped(), &step.message),
    };
    let told: Vec<_> = report::things(&object.deletion).chain([ending]).map(|line| line.plain()).collect();
    let mut case = case(object, "deletion", status);
    case.set_time(step.took).set_system_out(legible(&told.join("\n")));
    case
}

/// Without it, a rehearsal that failed through no fault of an object would have a green report.
fn own_failure(Outcome { verdict, message, .. }: &Outcome) -> Option<TestCase> {
    let is_own = matches!(verdict, Verdict::Interrupted | Verdict::BadInput | Verdict::Error);
    let message = message.as_deref().filter(|_| is_own)?;
    let mut case = TestCase::new("rehearsal", problem(NonSuccessKind::Error, verdict, message, message));
    case.set_classname("finale");
    Some(case)
}

/// Some reporters show only the name, and GitLab drops a case whose name and class it has seen.
fn case(ObjectOutcome { key, .. }: &ObjectOutcome, step: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(format!("{key}: {step}"), status);
    case.set_classname(format!("{}.{}", split_version(&key.api_version).0, key.kind));
    case
}

/// Reporters show the message as a title, or not at all, so the details must stand alone.
fn problem(kind: NonSuccessKind, result: impl ToString, message: &str, details: &str) -> TestCaseStatus {
    let mut status = explained(TestCaseStatus::non_success(kind), message);
    status.set_type(result.to_string()).set_description(legible(details));
    status
}

fn explained(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(legible(message.lines().next().unwrap_or_default()));
    status
}

/// Spells out what XML cannot hold. The library would drop tabs and all that follows an open escape sequence, and
/// would let U+FFFE and U+FFFF through.
fn legible(text: &str) -> String {
    let mut legible = String::new();
    for character in text.chars() {
        match character {
            '\n' => legible.push('\n'),
            '\u{fffe}' | '\u{ffff}' => legible.extend(character.escape_default()),
            _ if character.is_control() => legible.extend(character.escape_default()),
            _ => legible.push(character),
        }
    }
    legible
}
