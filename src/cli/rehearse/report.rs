//! How a rehearsal ended: the evidence for each object, or what blocks it and may remain.

use finale_apis::{Blocker, Condition, Evidence};

use super::narration::explain;
use super::progress::Progress;
use super::subject::{Apply, Receipt, Subject};
use super::timeline::{Line, Tone};

/// What became of an object's external resource.
enum Ending<'a> {
    Confirmed(String),
    NeverStarted,
    ReadOnly,
    Retained(&'a str),
    Blocked(&'a Blocker),
    Stuck(&'a Condition),
    Unproven,
}

impl<'a> Ending<'a> {
    fn of(subject: &'a Subject) -> Self {
        let evidence = subject.status.deletion.as_ref().and_then(|deletion| deletion.evidence.as_ref());
        let is_gone = subject.gone_at.is_some();
        match (evidence, &subject.receipt, &subject.blocked) {
            (Some(Evidence { kind, message, .. }), ..) => Self::Confirmed(format!("{kind}: {message}")),
            (_, Some(Receipt::Confirmed(receipt)), _) => Self::Confirmed(receipt.clone()),
            _ if subject.is_read_only => Self::ReadOnly,
            (_, Some(Receipt::Retained(rule)), _) => Self::Retained(rule),
            _ if is_gone && !subject.was_started => Self::NeverStarted,
            _ if is_gone => Self::Unproven,
            (.., Some((blocker, _))) => Self::Blocked(blocker),
            _ => subject.unsynced().map_or(Self::Unproven, Self::Stuck),
        }
    }

    fn leaves_nothing(&self) -> bool {
        matches!(self, Self::Confirmed(_) | Self::NeverStarted | Self::ReadOnly)
    }

    fn finding(self) -> Line {
        match self {
            Self::Confirmed(evidence) => Line::new(Tone::Good, "Confirmed", evidence),
            Self::NeverStarted => Line::new(Tone::Plain, "Not started", "No playbook ran, so nothing was made."),
            Self::ReadOnly => Line::new(Tone::Good, "Retained", "It is read-only, so it made and removed nothing."),
            Self::Retained(rule) => Line::new(Tone::Warning, "Retained", rule),
            Self::Blocked(Blocker { reason, message, .. }) => {
                // Pasted once the sandbox is gone, the command to retain would reach the user's real cluster.
                let lines: Vec<_> = message.lines().filter(|line| !line.contains("kubectl annotate")).collect();
                Line::new(Tone::Bad, format!("Blocked: {reason}"), lines.join("\n"))
            }
            Self::Stuck(synced) => Line::new(Tone::Bad, "Not torn down", explain(synced)),
            Self::Unproven => Line::new(Tone::Bad, "Not proven", "The rehearsal ended with no evidence of a removal."),
        }
    }
}

/// For each object: why it did not become Ready, how its deletion ended, and what that knowingly left.
pub(super) fn findings(progress: &Progress) -> Vec<Line> {
    let of_subject = |subject: &Subject| {
        let apply = match &subject.apply {
            Apply::Failed(synced) => Some(Line::new(Tone::Bad, "Apply failed", explain(synced))),
            Apply::Waiting(condition) => Some(Line::new(Tone::Bad, "Never Ready", explain(condition))),
            Apply::Working | Apply::Ready => None,
        };
        let left_behind = subject.left_behind.as_ref().map(|what| Line::new(Tone::Warning, "Left behind", what));
        let name = full_name(subject);
        [apply, left_behind, Some(Ending::of(subject).finding())]
            .into_iter()
            .flatten()
            .map(move |line| line.about(&name))
    };
    progress.subjects.iter().flat_map(of_subject).collect()
}

/// Success if every object became Ready and none may have left anything; or else the last word on what went wrong.
pub(super) fn verdict(progress: &Progress) -> Result<(), String> {
    let those = |is_one: fn(&Subject) -> bool| {
        let names: Vec<_> = progress.subjects.iter().filter(|subject| is_one(subject)).map(full_name).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    if let Some(names) = those(|subject| !Ending::of(subject).leaves_nothing()) {
        return Err(format!(
            "what was made for {names} may remain: check the hosts, as the sandbox and its records are gone"
        ));
    }
    those(|subject| subject.apply != Apply::Ready).map_or(Ok(()), |names| Err(format!("{names} did not become Ready")))
}

fn full_name(subject: &Subject) -> String {
    format!("{} {}", subject.kind, subject.name)
}
