//! Joins inventories.

use crate::ansible::yaml::tidy;

const VAULT: &str = "$ANSIBLE_VAULT;";

#[derive(Default)]
pub(in crate::ansible) struct Joined {
    pub text: String,
    /// The field of each part, with the number of lines before it.
    pub parts: Vec<(String, usize)>,
}

/// The parts as one text, as provider-ansible joins them. Only a vault, or a YAML or JSON inventory, starts a file of
/// its own: joined to another, it would replace that one's groups, or not parse at all.
pub(super) fn join(parts: impl Iterator<Item = (String, String)>, is_script: bool) -> Vec<Joined> {
    let mut files: Vec<Joined> = Vec::new();
    for (field, part) in parts {
        let text = tidy(&part);
        match files.last_mut() {
            Some(file) if is_script || continues(&file.text, &text) => {
                file.parts.push((field, file.text.lines().count()));
                file.text.push_str(&text);
            }
            _ => files.push(Joined { text, parts: vec![(field, 0)] }),
        }
    }
    if files.is_empty() { vec![Joined::default()] } else { files }
}

fn continues(file: &str, part: &str) -> bool {
    let is_structured = |line: &str| {
        let first_word = line.split_whitespace().next().unwrap_or_default();
        first_word.starts_with('{') || first_word.ends_with(':')
    };
    match (first_line(file), first_line(part)) {
        _ if file.starts_with(VAULT) || part.starts_with(VAULT) => file.is_empty() || part.trim().is_empty(),
        (Some(file), Some(part)) => part.starts_with(' ') || !(is_structured(file) || is_structured(part)),
        _ => true,
    }
}

fn first_line(text: &str) -> Option<&str> {
    text.lines().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn joined(parts: &[&str]) -> Vec<String> {
        join(parts.iter().map(|part| (String::new(), (*part).into())), false)
            .into_iter()
            .map(|file| file.text)
            .collect()
    }

    #[test]
    fn ini_parts_and_indented_fragments_continue_one_file() {
        assert_eq!(joined(&["\u{feff}[web]\r\none", "two:2222"]), ["[web]\none\ntwo:2222\n"]);
        assert_eq!(joined(&["all:\n  hosts:", "    one:"]), ["all:\n  hosts:\n    one:\n"]);
    }

    #[test]
    fn whole_yaml_and_json_inventories_stay_apart() {
        assert_eq!(joined(&["---\nall:\n  hosts: {one: }", "{\"all\": {}}", "three"]).len(), 3);
        assert_eq!(joined(&["# note", "$ANSIBLE_VAULT;1.1;AES256\n6162", "two"]).len(), 3);
    }

    fn any_part() -> impl Strategy<Value = (bool, String)> {
        let ini = r"(# a: b\n|\n)?(\[[a-z]{1,3}\]\n)?[a-z]{1,3}(:22)?( note=a:)?\n?";
        let structured = r#"(---\n|# note\n)?([a-z]{1,3}:\n  hosts: \{a: \}|\{"all": \{\}\})\n?"#;
        prop_oneof![(Just(true), ini), (Just(false), structured)]
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn no_line_is_lost_and_only_neighbours_in_ini_share_a_file(parts in prop::collection::vec(any_part(), 1..5)) {
            let files = joined(&parts.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>());
            let lines = parts.iter().flat_map(|(_, text)| text.lines()).map(|line| line.replace("---", "#"));
            prop_assert_eq!(files.concat(), lines.map(|line| line + "\n").collect::<String>());
            prop_assert_eq!(files.len(), parts.chunk_by(|(is_ini, _), (is_next_ini, _)| *is_ini && *is_next_ini).count());
        }
    }
}
