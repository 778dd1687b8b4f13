//! Field paths as Crossplane writes them: `status.atProvider.id`, `spec.ports[0].name`, `data[app.conf]`.

use serde_json::Value;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct FieldPath(Vec<String>);

#[derive(Debug, thiserror::Error)]
#[error("fieldPath {text:?} {cause}; write it like status.items[0].id or data[app.conf]")]
pub(crate) struct MalformedPath {
    text: String,
    cause: &'static str,
}

impl std::str::FromStr for FieldPath {
    type Err = MalformedPath;

    fn from_str(text: &str) -> Result<Self, MalformedPath> {
        let malformed = |cause| MalformedPath { text: text.into(), cause };
        let mut segments = Vec::new();
        // kubectl's JSONPath starts with a dot, and people bring the habit along.
        let mut rest = text.strip_prefix('.').unwrap_or(text);
        loop {
            let (segment, tail) = match rest.strip_prefix('[') {
                Some(inner) => {
                    let (key, tail) = inner.split_once(']').ok_or_else(|| malformed("has a [ without a ]"))?;
                    (key.trim_matches(['\'', '"']), tail)
                }
                None => rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())),
            };
            if segment.is_empty() {
                return Err(malformed("has an empty segment"));
            }
            segments.push(segment.to_owned());
            rest = match tail.chars().next() {
                None => return Ok(Self(segments)),
                Some('.') => &tail[1..],
                Some('[') => tail,
                Some(_) => return Err(malformed("has a misplaced ]")),
            };
        }
    }
}

impl FieldPath {
    /// Whether it leads into the outputs, or to something that holds them.
    pub fn meets_outputs(&self) -> bool {
        self.0.iter().zip(["status", "atProvider", "outputs"]).all(|(segment, expected)| segment == expected)
    }

    /// The value at the path. Null is no value.
    pub fn find<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        let step = |value: &'a Value, segment: &String| match value {
            Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
            _ => value.get(segment),
        };
        self.0.iter().try_fold(root, step).filter(|value| !value.is_null())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn fields_indexes_and_bracketed_keys_are_followed() {
        let root = json!({"spec": {"ports": [{"name": "web"}]}, "data": {"app.conf": "text", "0": false, "no": null}});
        let find = |path: &str| path.parse::<FieldPath>().unwrap().find(&root).cloned();
        assert_eq!(find("spec.ports[0].name"), Some(json!("web")));
        assert_eq!(find(".data[app.conf]"), Some(json!("text")));
        assert_eq!(find("data['app.conf']"), Some(json!("text")));
        assert_eq!(find("data[0]"), Some(json!(false)));
        for missing in ["spec.ports[1]", "spec.ports.name", "data.app.conf", "data.no"] {
            assert_eq!(find(missing), None, "{missing}");
        }
    }

    #[test]
    fn a_malformed_path_is_quoted_in_its_error() {
        for path in ["", "a..b", "a.", "a[", "a[]", "a]b", "a[0]b"] {
            assert!(path.parse::<FieldPath>().unwrap_err().to_string().contains(&format!("{path:?}")), "{path}");
        }
    }

    static GRAMMAR: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        let (field, bracketed) = (r"[^.\[\]]+", r#"\[[^\]]*[^\]'"][^\]]*\]"#);
        regex::Regex::new(&format!(r"^\.?({field}|{bracketed})(\.{field}|\.?{bracketed})*$")).unwrap()
    });

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn exactly_the_grammar_is_accepted(text in r#"(a|é|0|\.|\[|\]|'|\[a\]|\.a){0,6}"#) {
            prop_assert_eq!(text.parse::<FieldPath>().is_ok(), GRAMMAR.is_match(&text));
        }

        #[test]
        fn a_path_leads_to_its_value_however_each_step_is_written(
            steps in prop::collection::vec(("[a-zé/-][a-z0-9./]{0,3}", 0..3_usize, 0..4), 1..5),
        ) {
            let (mut text, mut root) = (String::new(), json!("found"));
            for (key, index, form) in steps {
                let (step, outer) = match form {
                    0 => (format!("[{index}]"), [vec![json!("other"); index], vec![root]].concat().into()),
                    1 => (format!("['{key}']"), json!({"0": "other", key: root})),
                    2 if !key.contains('.') => (format!(".{key}"), json!({ key: root })),
                    _ => (format!("[{key}]"), json!({ key: root })),
                };
                (text, root) = (step + &text, outer);
            }
            let find = |text: &str| text.parse::<FieldPath>().unwrap().find(&root).cloned();
            prop_assert_eq!((find(&text), find(&format!("{text}.deeper"))), (Some(json!("found")), None));
        }
    }
}
