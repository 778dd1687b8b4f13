//! The answer about all objects: a row for each that is being deleted, would block, or would leave its resource.

use comfy_table::{Table, presets};

use super::finding::{Finding, State};
use super::screen::{BOLD, DIM, Screen, badge, count, printable};
use crate::managed::Object;
use crate::text;

/// The most pressing first.
pub(super) fn troubled<'a>(objects: &[&'a Object]) -> Vec<Finding<'a>> {
    let findings = objects.iter().map(|object| Finding::of(object));
    let mut findings: Vec<_> = findings.filter(|finding| finding.state != State::WouldGo).collect();
    findings.sort_by_key(|finding| (finding.deleted_at.is_none(), finding.state, finding.key));
    findings
}

pub(super) fn render(findings: &[Finding<'_>], total: usize, scope: &str, screen: &Screen) -> String {
    let total = count(total, "object");
    if findings.is_empty() {
        return format!("Nothing is stuck, would block, or would be left behind, of {total} in {scope}.\n");
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["NAMESPACE", "NAME", "STATE", "REASON", "DELETED", "ATTEMPTS"]);
    table.add_rows(findings.iter().map(|finding| row(finding, screen)));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));

    let mut rows = table.lines();
    let mut lines = vec![format!("{BOLD}{}MESSAGE{BOLD:#}", rows.next().unwrap_or_default())];
    for (row, finding) in rows.zip(findings) {
        let message = match finding.last_message {
            Some(progress) if finding.state == State::Deleting => progress,
            _ => &finding.message,
        };
        let message = text::shorten(&printable(message), screen.room(row.len()).min(text::MESSAGE_LIMIT));
        lines.push(row.replacen(finding.state.label(), &badge(finding.state), 1) + &message);
    }
    let hint = "For the cause and the ways forward: finale why KIND/NAME";
    lines.push(format!("\n{DIM}{} of {total} in {scope}. {hint}{DIM:#}\n", findings.len()));
    lines.join("\n")
}

fn row(finding: &Finding<'_>, screen: &Screen) -> [String; 6] {
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    [
        or_dash(finding.key.namespace.clone()),
        format!("{}/{}", finding.key.kind.to_lowercase(), finding.key.name),
        finding.state.label().into(),
        printable(&finding.reason),
        or_dash(finding.deleted_at.map(|time| screen.age(time))),
        or_dash(finding.phase.map(|_| finding.attempts.to_string())),
    ]
}
