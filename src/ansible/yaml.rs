//! YAML as people save it. Only Ansible reads it.

/// The text without a byte order mark, carriage returns, or empty documents around it. Line numbers stay.
pub(super) fn tidy(text: &str) -> String {
    let mut lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    let content =
        lines.iter().position(is_content).unwrap_or(lines.len())..=lines.iter().rposition(is_content).unwrap_or(0);
    // A directive needs the marker after it, and that one is within the content.
    for (_, line) in lines.iter_mut().enumerate().filter(|(at, line)| !content.contains(at) && is_marker(line)) {
        *line = "#";
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

pub(super) fn first_line(text: &str) -> Option<&str> {
    text.trim_start_matches('\u{feff}').lines().find(is_content)
}

fn is_marker(line: &str) -> bool {
    matches!(line.split(" #").next().map(str::trim_end), Some("---" | "..."))
}

fn is_content(line: &&str) -> bool {
    !is_marker(line) && !line.trim().is_empty() && !line.starts_with('#')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn tidying_keeps_line_numbers_and_markers_within_the_content() {
        assert_eq!(tidy("\u{feff}---\r\n---\r\n- a\r\n---\r\n- b\r\n--- # end\r\n"), "#\n#\n- a\n---\n- b\n#\n");
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn no_way_of_saving_a_file_changes_its_variables_or_its_line_numbers(
            given in prop::collection::btree_map("k[a-z]{0,3}", "[a-z #:-]{0,6}", 1..4),
            head in "\u{feff}?(---\n|--- # note\n|# note\n|\n){0,3}",
            tail in "(---\n|\\.\\.\\.\n|# note\n|\n){0,3}",
            ending in prop::sample::select(&["\n", "\r\n"]),
        ) {
            let body: String = given.iter().map(|(key, value)| format!("{key}: \"{value}\"\n")).collect();
            let tidied = tidy(&format!("{head}{body}{tail}").replace('\n', ending));
            prop_assert_eq!(serde_saphyr::from_str::<Value>(&tidied).unwrap(), json!(given));
            prop_assert_eq!(tidied.lines().nth(head.matches('\n').count()), body.lines().next());
            let around = head + &tail;
            prop_assert!(first_line(&around).is_none() && first_line(&tidied) == body.lines().next());
        }
    }
}
