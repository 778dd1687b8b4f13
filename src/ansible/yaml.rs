//! YAML as people save it.

use serde_json::Value;

/// Each completes a sentence that begins with the file's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum YamlError {
    #[error("is not UTF-8 text; save it as UTF-8")]
    Encoding,
    #[error("is not valid YAML{0}")]
    Syntax(String),
    #[error("has more than one YAML document; merge them into one")]
    Documents,
    #[error("is not a mapping; write each variable as `name: value`")]
    NoMapping,
}

/// The text without a byte order mark, carriage returns, or empty documents around it. Line numbers stay.
pub(super) fn tidy(text: &str) -> String {
    let mut lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    let is_marker = |line: &str| matches!(line.split(" #").next().map(str::trim_end), Some("---" | "..."));
    let is_content = |line: &&str| !is_marker(line) && !line.trim().is_empty() && !line.starts_with('#');
    let content =
        lines.iter().position(is_content).unwrap_or(lines.len())..=lines.iter().rposition(is_content).unwrap_or(0);
    // A directive needs the marker after it, and that one is within the content.
    for (_, line) in lines.iter_mut().enumerate().filter(|(at, line)| !content.contains(at) && is_marker(line)) {
        *line = "#";
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// The one document of a file, or null. An error never quotes a secret file, which may have no tags either.
pub(super) fn parse_document(text: &str, is_secret: bool) -> Result<Value, YamlError> {
    let options = serde_saphyr::options! {
        reject_unsupported_tags: is_secret,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        // One anchor for hundreds of hosts is ordinary. The absolute limits still stop a file that explodes.
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        YamlError::Syntax(match error.location() {
            _ if !is_secret => format!(": {error}"),
            Some(at) => format!(" at line {}, column {}, or has a tag there", at.line(), at.column()),
            None => String::new(),
        })
    })?;
    let mut documents = documents.into_iter().filter(|document| !document.is_null());
    match (documents.next(), documents.next()) {
        (document, None) => Ok(document.unwrap_or_default()),
        _ => Err(YamlError::Documents),
    }
}

/// The text of a var file, in the form that Ansible takes.
pub(super) fn check_variables(content: &[u8], is_secret: bool) -> Result<String, YamlError> {
    let text = std::str::from_utf8(content).map_err(|_| YamlError::Encoding)?;
    match parse_document(text, is_secret)? {
        Value::Object(_) => Ok(tidy(text)),
        Value::Null => Ok("{}".into()),
        _ => Err(YamlError::NoMapping),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    fn variables(text: &str) -> Result<Value, YamlError> {
        check_variables(text.as_bytes(), true).map(|text| serde_saphyr::from_str(&text).unwrap())
    }

    #[test]
    fn a_var_file_means_the_same_however_it_was_saved() {
        for text in
            ["a: b\n", "\u{feff}a: b", "---\r\n# note\r\n\r\na: b\r\n", "{\"a\": \"b\"}", "---\n---\na: b\n---\n"]
        {
            assert_eq!(variables(text), Ok(json!({"a": "b"})), "{text:?}");
        }
        assert_eq!(variables("# nothing yet\n"), Ok(json!({})));
    }

    #[test]
    fn a_config_map_may_hold_ansibles_tags_and_any_file_a_password_like_a_huge_number() {
        assert!(check_variables(b"a: !vault |\n  x\nb: !unsafe '{{ y }}'\n", false).is_ok());
        assert!(check_variables(b"password: 12e3456", true).is_ok());
    }

    #[test]
    fn what_ansible_reads_is_not_refused() {
        let aliases: String = (0..500).map(|at| format!("host{at}: {{<<: *base, port: {at}}}\n")).collect();
        for text in [
            "ports: {80: http, 1.5: x, true: y}\nday: 2025-01-31\nmode: 0644",
            "%YAML 1.1\n---\na: !!str 1\na: 2\n...\n",
            &format!("base: &base {{user: me}}\n{aliases}"),
        ] {
            assert_eq!(check_variables(text.as_bytes(), true).err(), None);
        }
    }

    #[test]
    fn an_error_names_the_cause_and_quotes_no_secret() {
        for (text, cause) in [
            ("- hunter2", "not a mapping"),
            ("a: [hunter2", "line 1"),
            ("a: *hunter2", "line 1"),
            ("a: hunter2\nhuge: 123456789012345678901234567890", "line 2"),
            ("a: !vault hunter2", "tag"),
            ("a: hunter2\n---\nb: 1", "more than one"),
        ] {
            let problem = variables(text).unwrap_err().to_string();
            assert!(problem.contains(cause) && !problem.contains("hunter2"), "{problem}");
        }
    }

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
            let text = format!("{head}{body}{tail}").replace('\n', ending);
            prop_assert_eq!(variables(&text), Ok(json!(given)));
            let tidied = tidy(&text);
            prop_assert_eq!(tidied.lines().nth(head.matches('\n').count()), body.lines().next());
        }

        #[test]
        fn a_damaged_secret_file_is_never_quoted(value in any_json(), damage in r"[\[\]{}:&*!|>'%@ \n\t-]{1,3}", at: prop::sample::Index) {
            let mut text = format!("hunter2: hunter2\nother: [hunter2, {value}]\n");
            text.insert_str(text.floor_char_boundary(at.index(text.len())), &damage);
            let problem = check_variables(text.as_bytes(), true).err().map(|error| error.to_string()).unwrap_or_default();
            prop_assert!(!problem.contains("hunter"), "{}", problem);
        }
    }
}
