//! Whole lines in a text. Adding and removing them, in any order, restores it byte for byte.

/// The text with one more line. It keeps its kind of line ending, and whether it ends in one.
pub(super) fn add(text: &str, line: &str) -> String {
    let last_break = text.rfind('\n').map(|at| &text[..at]);
    // After a stray CR, a bare LF would later be taken off together with it.
    let is_crlf = text.ends_with('\r') || last_break.is_some_and(|before| before.ends_with('\r'));
    let ending = if is_crlf { "\r\n" } else { "\n" };
    if text.is_empty() || text.ends_with('\n') {
        format!("{text}{line}{ending}")
    } else {
        format!("{text}{ending}{line}")
    }
}

/// The text without the last line that fits, if there is one.
pub(super) fn remove(text: &str, fits: impl Fn(&str) -> bool) -> Option<String> {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    let removed = lines.remove(lines.iter().rposition(|line| fits(without_ending(line)))?);
    let rest = lines.concat();
    Some(if removed.ends_with('\n') { rest } else { without_ending(&rest).into() })
}

fn without_ending(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}
