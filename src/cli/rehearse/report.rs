//! How a rehearsal ended: the evidence for each object, or what blocks it and may remain.

use finale_apis::{Blocker, EventReason, Evidence, Finding, Fix};

use super::narration::explain;
use super::progress::Progress;
use super::timeline::Line;
use super::tracked::{Apply, Tracked};
use crate::cli::findings;
use crate::cli::style::{BAD, BOLD, GOOD, WARNING};
use crate::managed::resource::fixes;
use crate::text;

/// The last word on what went wrong, with the objects' names.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Failed {
    #[error(
        "what was made for {0} may remain: check the hosts, as the sandbox and its records are gone. \
         Remove it before you rehearse again, or the next apply will find it in place and not count it"
    )]
    MayRemain(String),
    #[error("{0} did not become Ready")]
    NotReady(String),
}

/// For each object: why it did not become Ready, how its deletion ended, and what that knowingly left.
pub(super) fn lines(progress: &Progress) -> Vec<Line> {
    let mut lines = Vec::new();
    for tracked in &progress.objects {
        let apply = match &tracked.apply {
            Apply::Failed(synced) => Some(Line::new(BAD, "Apply failed", explain(synced))),
            Apply::Waiting(condition) => Some(Line::new(BAD, "Never Ready", explain(condition))),
            Apply::Working | Apply::Ready => None,
        };
        let left_behind = tracked.event(EventReason::LeftBehind).map(|what| Line::new(WARNING, "Left behind", what));
        let deletion = nothing_left(tracked).unwrap_or_else(|| what_may_remain(tracked));
        let evidence = tracked.deletion().and_then(|deletion| deletion.evidence.as_ref());
        let things = evidence
            .into_iter()
            .flat_map(|it| [table(GOOD, "Undone", &it.undone), table(WARNING, "Stays", &it.remaining)]);
        let all = apply.into_iter().chain(left_behind).chain(things.flatten()).chain([deletion]);
        lines.extend(all.map(|line| line.about(&tracked.object.key)));
    }
    lines
}

/// A row for each thing.
fn table(style: anstyle::Style, title: &str, things: &[Finding]) -> Option<Line> {
    let row = |Finding { thing, host, message, .. }: &Finding| {
        format!("{} on {}: {message}", thing.as_deref().unwrap_or_default(), host.as_deref().unwrap_or_default())
    };
    (!things.is_empty()).then(|| Line::new(style, title, things.iter().map(row).collect::<Vec<_>>().join("\n")))
}

/// Success if every object became Ready, and none may have left anything.
pub(super) fn verdict(progress: &Progress) -> Result<(), Failed> {
    let those = |is_one: fn(&&Tracked) -> bool| {
        let keys = progress.objects.iter().filter(is_one).map(|tracked| &tracked.object.key);
        Some(text::enumerate(keys, usize::MAX)).filter(|names| !names.is_empty())
    };
    let may_remain = those(|tracked| nothing_left(tracked).is_none()).map(Failed::MayRemain);
    may_remain.or_else(|| those(|tracked| tracked.apply != Apply::Ready).map(Failed::NotReady)).map_or(Ok(()), Err)
}

/// What shows that the object has left nothing, if anything does.
fn nothing_left(tracked: &Tracked) -> Option<Line> {
    let evidence = tracked.deletion().and_then(|deletion| deletion.evidence.as_ref());
    let evidence = evidence.map(|Evidence { kind, message, .. }| format!("{kind}: {message}"));
    if let Some(evidence) = evidence.or_else(|| tracked.event(EventReason::DeletionConfirmed).map(Into::into)) {
        return Some(Line::new(GOOD, "Confirmed", evidence));
    }
    if tracked.is_read_only() {
        return Some(Line::new(GOOD, "Retained", "It is read-only, so it made and removed nothing."));
    }
    let never_started =
        tracked.gone_at.is_some() && !tracked.was_started && tracked.event(EventReason::Retained).is_none();
    never_started.then(|| Line::new(BOLD, "Not started", "No playbook ran, so nothing was made."))
}

fn what_may_remain(tracked: &Tracked) -> Line {
    let is_there = tracked.gone_at.is_none();
    match (tracked.event(EventReason::Retained), tracked.blocker(), tracked.unsynced()) {
        (Some(rule), ..) => Line::new(WARNING, "Retained", rule),
        (_, Some(blocker), _) if is_there => Line::new(BAD, format!("Blocked: {}", blocker.reason), advice(blocker)),
        (.., Some(synced)) if is_there => Line::new(BAD, "Not torn down", explain(synced)),
        _ => Line::new(BAD, "Not proven", "The rehearsal ended with no evidence of a removal."),
    }
}

/// It has no command: pasted once the sandbox is gone, one would reach the user's real cluster.
fn advice(blocker: &Blocker) -> String {
    let fixes = blocker.fixes.iter().filter(|fix| fix.patch != fixes::retain().patch);
    fixes.fold(findings::describe(blocker), |text, fix| format!("{text}\n{}", in_the_manifest(fix).trim_end()))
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
