//! Puts the values of `spec.references` where a string says `$(name)`, as Kubernetes does in a container's command.
//!
//! A name that no reference has stays as it is, `$$(name)` gives `$(name)`, and a value is never looked into.

use serde_json::Value;

use super::error::SpecError;
use crate::managed::ReferenceValue;

pub(super) struct Substitution<'a> {
    references: &'a [ReferenceValue],
    pub has_used_a_secret: bool,
}

impl<'a> Substitution<'a> {
    pub fn new(references: &'a [ReferenceValue]) -> Self {
        Self { references, has_used_a_secret: false }
    }

    /// A string that is nothing but `$(name)` takes the value's own type.
    pub fn fill(&mut self, value: &mut Value) -> Result<(), SpecError> {
        match value {
            Value::String(text) => {
                *value = match self.leading(text) {
                    Some((reference, "")) => self.take(reference).clone(),
                    _ => self.text(text)?.into(),
                };
                Ok(())
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.fill(item)),
            Value::Object(fields) => fields.values_mut().try_for_each(|field| self.fill(field)),
            _ => Ok(()),
        }
    }

    pub fn text(&mut self, mut text: &str) -> Result<String, SpecError> {
        let mut filled = String::new();
        while let Some(start) = text.find('$') {
            filled.push_str(&text[..start]);
            let (here, after) = (&text[start..], &text[start + 1..]);
            text = if let Some((reference, rest)) = self.leading(here) {
                match self.take(reference) {
                    Value::String(value) => filled.push_str(value),
                    value @ (Value::Number(_) | Value::Bool(_)) => filled.push_str(&value.to_string()),
                    _ => return Err(SpecError::NotText(reference.name.clone())),
                }
                rest
            } else {
                filled.push('$');
                if self.leading(after).is_some() { &after[1..] } else { after }
            };
        }
        Ok(filled + text)
    }

    /// For text that status will show.
    pub fn public_text(&self, text: &str) -> Result<String, SpecError> {
        let mut substitution = Self::new(self.references);
        let filled = substitution.text(text)?;
        if substitution.has_used_a_secret { Err(SpecError::SecretInName) } else { Ok(filled) }
    }

    /// The reference that the text starts with, and the rest.
    fn leading<'t>(&self, text: &'t str) -> Option<(&'a ReferenceValue, &'t str)> {
        let text = text.strip_prefix("$(")?;
        self.references.iter().find_map(|one| Some((one, text.strip_prefix(&one.name)?.strip_prefix(')')?)))
    }

    fn take(&mut self, reference: &'a ReferenceValue) -> &'a Value {
        self.has_used_a_secret |= reference.is_secret;
        &reference.value
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    fn filled(mut value: Value) -> Result<Value, SpecError> {
        let references = [("port", json!(80)), ("odd", json!("\"$(port)\n")), ("list", json!([1]))]
            .map(|(name, value)| ReferenceValue { name: name.into(), value, is_secret: false });
        Substitution::new(&references).fill(&mut value).map(|()| value)
    }

    #[test]
    fn a_whole_string_takes_the_values_type_and_a_part_becomes_text() {
        assert_eq!(filled(json!({"a": ["$(port)", ":$(port)", "$(list)"]})), Ok(json!({"a": [80, ":80", [1]]})));
        assert!(filled(json!("a $(list)")).unwrap_err().to_string().contains("$(list) is no text"));
    }

    #[test]
    fn all_other_text_stays_text() {
        let script = json!({"$(port)": "echo $(date) $$ $$(date) ${port} $(port $"});
        assert_eq!(filled(script.clone()), Ok(script));
        assert_eq!(filled(json!(["$$(port)", "<$(odd)>"])), Ok(json!(["$(port)", "<\"$(port)\n>"])));
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn a_text_is_filled_in_one_pass_and_a_secret_in_it_is_noticed(text in r"(\$|\(|\)|a|é|\$\(a\)|\$\(ab\)){0,6}") {
            static USES: std::sync::LazyLock<regex::Regex> =
                std::sync::LazyLock::new(|| regex::Regex::new(r"\$?\$\((a|ab)\)").unwrap());
            let expected = USES.replace_all(&text, |found: &regex::Captures| match &found[0] {
                "$(a)" => "$(ab)".to_owned(),
                "$(ab)" => "SECRET".to_owned(),
                escaped => escaped[1..].to_owned(),
            });
            let references = [("a", "$(ab)", false), ("ab", "SECRET", true)]
                .map(|(name, value, is_secret)| ReferenceValue { name: name.into(), value: value.into(), is_secret });
            let mut substitution = Substitution::new(&references);
            prop_assert_eq!(substitution.public_text(&text).is_err(), expected.contains("SECRET"));
            prop_assert_eq!(substitution.text(&text).unwrap(), expected);
        }
    }
}
