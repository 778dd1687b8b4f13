//! What a diff may show of the lines that it removes.

use crate::managed::resource::outputs::HIDDEN;

/// Takes a masked diff. What a secret replaces is most likely the one before it, which nothing may know any more.
pub(super) fn without_replaced_secrets(diff: &str) -> String {
    let lines: Vec<_> = diff.split_inclusive('\n').collect();
    let is_change = |line: &str| line.starts_with(['-', '+']);
    let mut shown = String::new();
    for block in lines.chunk_by(|one, next| is_change(one) && is_change(next)) {
        let adds_a_secret = block.iter().any(|line| line.starts_with('+') && line.contains(HIDDEN));
        for line in block {
            shown += &if adds_a_secret && line.starts_with('-') { format!("-{HIDDEN}\n") } else { (*line).into() };
        }
    }
    shown
}

#[test]
fn only_what_a_secret_replaces_is_hidden() {
    let diff = "-port: 1\n+port: 2\n host: db\n-password: old\n+password: ***\n";
    assert_eq!(without_replaced_secrets(diff), "-port: 1\n+port: 2\n host: db\n-***\n+password: ***\n");
}
