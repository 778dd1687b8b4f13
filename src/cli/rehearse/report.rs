//! The outcome in words: the evidence for each object, or what blocks it and may remain.

use finale_apis::{Finding, Fix};

use super::outcome::{ApplyResult, DeletionOutcome, DeletionResult, ObjectOutcome, Step};
use super::timeline::Line;
use crate::cli::style::{BAD, BOLD, GOOD, WARNING};

/// For each object: why it did not become Ready, what its deletion knowingly left, and how that ended.
pub(super) fn lines(objects: &[ObjectOutcome]) -> Vec<Line> {
    let mut lines = Vec::new();
    for ObjectOutcome { key, apply, deletion } in objects {
        let all = failed_apply(apply).into_iter().chain(things(deletion)).chain([ending(deletion)]);
        lines.extend(all.map(|line| line.about(key)));
    }
    lines
}

fn failed_apply(apply: &Step<ApplyResult>) -> Option<Line> {
    match apply.result {
        ApplyResult::Ready => None,
        ApplyResult::Failed => Some(Line::new(BAD, "Apply failed", &apply.message)),
        ApplyResult::NeverReady => Some(Line::new(BAD, "Never Ready", &apply.message)),
    }
}

/// What was left behind, what was undone, and what stays.
pub(super) fn things(deletion: &DeletionOutcome) -> impl Iterator<Item = Line> {
    let left_behind = deletion.left_behind.iter().map(|what| Line::new(WARNING, "Left behind", what));
    let evidence = deletion.evidence.iter();
    let tables = evidence.flat_map(|it| [table(GOOD, "Undone", &it.undone), table(WARNING, "Stays", &it.remaining)]);
    left_behind.chain(tables.flatten())
}

/// A row for each thing.
fn table(style: anstyle::Style, title: &str, things: &[Finding]) -> Option<Line> {
    let row = |Finding { thing, host, message, .. }: &Finding| {
        format!("{} on {}: {message}", thing.as_deref().unwrap_or_default(), host.as_deref().unwrap_or_default())
    };
    (!things.is_empty()).then(|| Line::new(style, title, things.iter().map(row).collect::<Vec<_>>().join("\n")))
}

/// How the deletion ended, with the fixes of a block.
pub(super) fn ending(DeletionOutcome { step, blocked_by, .. }: &DeletionOutcome) -> Line {
    let (style, label) = match step.result {
        DeletionResult::Confirmed => (GOOD, "Confirmed"),
        DeletionResult::ReadOnly => (GOOD, "Retained"),
        DeletionResult::NotStarted => (BOLD, "Not started"),
        DeletionResult::Retained => (WARNING, "Retained"),
        DeletionResult::Blocked => (BAD, "Blocked"),
        DeletionResult::NotTornDown => (BAD, "Not torn down"),
        DeletionResult::NotProven => (BAD, "Not proven"),
    };
    let Some(blocker) = blocked_by else { return Line::new(style, label, &step.message) };
    let add = |text, fix| format!("{text}\n{}", in_the_manifest(fix).trim_end());
    Line::new(style, format!("{label}: {}", blocker.reason), blocker.fixes.iter().fold(step.message.clone(), add))
}

fn in_the_manifest(Fix { description, patch, .. }: &Fix) -> String {
    let yaml =
        |pointer| Some(textwrap::indent(&serde_saphyr::to_string(patch.as_ref()?.pointer(pointer)?).ok()?, "  "));
    match (yaml("/spec/forProvider"), yaml("/spec"), yaml("/metadata/annotations")) {
        (Some(lines), ..) => format!("{description}. In spec.forProvider:\n{lines}"),
        (_, Some(lines), _) => format!("{description}. In spec:\n{lines}"),
        (.., Some(lines)) => format!("{description}. In metadata.annotations:\n{lines}"),
        _ => format!("{description}."),
    }
}
