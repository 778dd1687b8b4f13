//! The answer about all objects: a row for each that is being deleted, is not applied, would block, or would leave its resource.

use super::diagnosis::{Diagnosis, State, badge};
use crate::cli::screen::{Screen, columns, count, printable};
use crate::cli::style::{BOLD, DIM};
use crate::managed::Object;
use crate::text;

/// The most pressing first.
pub(super) fn troubled<'a>(objects: &[&'a Object]) -> Vec<Diagnosis<'a>> {
    let diagnoses = objects.iter().map(|object| Diagnosis::of(object));
    let mut diagnoses: Vec<_> = diagnoses.filter(|diagnosis| diagnosis.headline().0 != State::WouldGo).collect();
    diagnoses.sort_by_key(|diagnosis| (diagnosis.deleted_at.is_none(), diagnosis.headline().0, diagnosis.key));
    diagnoses
}

pub(super) fn render(diagnoses: &[Diagnosis<'_>], total: usize, scope: &str, screen: &Screen) -> String {
    let total = count(total, "object");
    if diagnoses.is_empty() {
        return format!("Nothing is stuck, would block, or would be left behind, of {total} in {scope}.\n");
    }
    let header = ["NAMESPACE", "NAME", "STATE", "REASON", "DELETED", "ATTEMPTS"];
    let mut rows = columns(header, diagnoses.iter().map(|diagnosis| row(diagnosis, screen))).into_iter();
    let mut lines = vec![format!("{BOLD}{}MESSAGE{BOLD:#}", rows.next().unwrap_or_default())];
    for (row, diagnosis) in rows.zip(diagnoses) {
        let (state, _, message) = diagnosis.headline();
        let message = diagnosis.last_message.filter(|_| state == State::Deleting).unwrap_or(message);
        let message = text::shorten(&printable(message), screen.room(row.len()).min(text::MESSAGE_LIMIT));
        lines.push(row.replacen(&state.to_string(), &badge(state), 1) + &message);
    }
    let hint = "For the cause and the ways forward: finale why KIND/NAME";
    lines.push(format!("\n{DIM}{} of {total} in {scope}. {hint}{DIM:#}\n", diagnoses.len()));
    lines.join("\n")
}

fn row(diagnosis: &Diagnosis<'_>, screen: &Screen) -> [String; 6] {
    let (state, reason, _) = diagnosis.headline();
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    [
        or_dash(diagnosis.key.namespace.clone()),
        format!("{}/{}", diagnosis.key.kind.to_lowercase(), diagnosis.key.name),
        state.to_string(),
        printable(&reason),
        or_dash(diagnosis.deleted_at.map(|time| screen.age(time))),
        or_dash(diagnosis.phase.map(|_| diagnosis.attempts.to_string())),
    ]
}
