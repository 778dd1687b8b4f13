//! Joins inventories.

use super::tidy;

/// The parts as one text, as provider-ansible joins them. Only a YAML or JSON inventory starts a file of its own:
/// joined to another, it would replace that one's groups, or not parse at all.
pub(super) fn join(parts: impl Iterator<Item = String>, is_script: bool) -> Vec<String> {
    let mut files: Vec<String> = Vec::new();
    for part in parts.map(|part| tidy(&part)) {
        match files.last_mut() {
            Some(file) if is_script || continues(file, &part) => file.push_str(&part),
            _ => files.push(part),
        }
    }
    if files.is_empty() { vec![String::new()] } else { files }
}

fn continues(file: &str, part: &str) -> bool {
    let is_structured = |line: &str| {
        let first_word = line.split_whitespace().next().unwrap_or_default();
        first_word.starts_with('{') || first_word.ends_with(':')
    };
    match (first_line(file), first_line(part)) {
        (Some(file), Some(part)) => part.starts_with(' ') || !(is_structured(file) || is_structured(part)),
        _ => true,
    }
}

fn first_line(text: &str) -> Option<&str> {
    text.lines().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(parts: &[&str]) -> Vec<String> {
        join(parts.iter().map(ToString::to_string), false)
    }

    #[test]
    fn ini_parts_and_indented_fragments_continue_one_file() {
        assert_eq!(joined(&["\u{feff}[web]\r\none", "two:2222"]), ["[web]\none\ntwo:2222\n"]);
        assert_eq!(joined(&["all:\n  hosts:", "    one:"]), ["all:\n  hosts:\n    one:\n"]);
    }

    #[test]
    fn whole_yaml_and_json_inventories_stay_apart() {
        assert_eq!(joined(&["---\nall:\n  hosts: {one: }", "{\"all\": {}}", "three"]).len(), 3);
    }
}
