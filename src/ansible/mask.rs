//! Hides secret values in text that Ansible prints.

use aho_corasick::AhoCorasick;
use serde_json::Value;

/// A shorter value would hide parts of ordinary words, and be guessed from them.
const SHORTEST: usize = 4;
const HIDDEN: &str = "***";
/// Inventory variables that say where a host is, which messages have to tell.
const ADDRESSES: [&str; 5] =
    ["ansible_host", "ansible_port", "ansible_user", "ansible_connection", "ansible_python_interpreter"];

/// The values to hide, in every form in which they are likely to be printed.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// A value as a whole, and line by line.
    pub fn add_text(&mut self, text: &str) {
        for part in text.lines().chain([text]).map(str::trim).filter(|part| part.len() >= SHORTEST) {
            let quoted = Value::from(part).to_string();
            self.0.extend([part.to_owned(), quoted[1..quoted.len() - 1].to_owned(), part.replace('\'', "\\'")]);
        }
    }

    /// Every string and number within a value.
    pub fn add_value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_text(text),
            Value::Number(number) => self.add_text(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.add_value(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.add_value(field)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// A credential: the file, and the values that a playbook may pick out of it.
    pub fn add_file(&mut self, text: &str) {
        self.add_text(text);
        self.add_settings(text);
        self.add_url_passwords(text);
        self.add_value(&serde_json::from_str(text).unwrap_or_default());
    }

    /// The values of `key=value` and `key: value`.
    pub fn add_settings(&mut self, text: &str) {
        let lines = text.lines().filter(|line| line.split_whitespace().filter(|word| word.contains('=')).count() < 2);
        let quoted = text.lines().flat_map(|line| ['"', '\''].map(|quote| line.split(quote).collect::<Vec<_>>()));
        let mut settings: Vec<_> =
            lines.chain(text.split([' ', '\t', '\n', ','])).filter_map(|part| part.split_once(['=', ':'])).collect();
        for parts in quoted {
            let pairs = parts.chunks_exact(2).map(|pair| (pair[0].trim_end(), pair[1]));
            settings.extend(pairs.filter_map(|(before, value)| Some((before.strip_suffix(['=', ':'])?, value))));
        }
        for (key, value) in settings {
            let is_address = ADDRESSES.iter().any(|address| key.trim_end_matches(['"', ' ']).ends_with(address));
            if !is_address && !key.starts_with('[') {
                self.add_text(value.trim_matches(['"', '\'', ',', ' ', '{', '}']));
            }
        }
    }

    /// The passwords and tokens in URLs.
    pub fn add_url_passwords(&mut self, text: &str) {
        let authorities = text.split("://").skip(1).filter_map(|rest| rest.split(['/', '\n', ' ']).next());
        for (user, _) in authorities.filter_map(|authority| authority.rsplit_once('@')) {
            self.add_text(user.split_once(':').map_or(user, |(_, password)| password));
        }
    }

    pub fn mask(&self) -> Mask {
        Mask(AhoCorasick::new(&self.0).ok())
    }
}

/// Without a matcher, which only an absurd amount of secrets can cause, it hides everything.
pub(super) struct Mask(Option<AhoCorasick>);

impl Mask {
    pub fn text(&self, text: &str) -> String {
        let Some(matcher) = &self.0 else { return HIDDEN.into() };
        // Secrets may overlap, and hiding one must not leave the rest of the other.
        let mut is_secret = vec![false; text.len()];
        for found in matcher.find_overlapping_iter(text) {
            is_secret[found.range()].fill(true);
        }
        let mut masked = String::new();
        for (position, character) in text.char_indices() {
            if !is_secret[position] {
                masked.push(character);
            } else if position == 0 || !is_secret[position - 1] {
                masked.push_str(HIDDEN);
            }
        }
        masked
    }

    pub fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Number(number) if self.text(&number.to_string()) == HIDDEN => HIDDEN.into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, field)| (self.text(&key), self.value(field))).collect()
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn masked(add: impl FnOnce(&mut Secrets), text: &str) -> String {
        let mut secrets = Secrets::default();
        add(&mut secrets);
        secrets.mask().text(text)
    }

    #[test]
    fn a_value_is_hidden_whole_by_line_and_escaped() {
        let add =
            |secrets: &mut Secrets| secrets.add_value(&json!({"key": "first\"line\nsecond", "pin": 90210, "on": true}));
        assert_eq!(masked(add, r#"got "first\"line\nsecond", second, 90210, true"#), r#"got "***", ***, ***, true"#);
    }

    #[test]
    fn overlapping_secrets_leave_nothing_of_either() {
        assert_eq!(masked(|secrets| secrets.add_value(&json!(["abcdef", "defghé"])), "<abcdefghé>"), "<***>");
    }

    #[test]
    fn values_inside_a_credential_are_hidden_on_their_own() {
        for file in ["token = hunter2\n", "{\"auth\": {\"token\": \"hunter2\"}}", "https://me:hunter2@example.com/x\n"]
        {
            assert_eq!(masked(|secrets| secrets.add_file(file), "refused hunter2"), "refused ***", "{file}");
        }
    }

    #[test]
    fn an_inventory_hides_its_passwords_and_not_its_hosts() {
        for inventory in [
            "[webs:vars]\nweb-1 ansible_host=10.0.0.1 ansible_password='hunter two'\n",
            "webs:\n  hosts:\n    web-1:\n      ansible_host: 10.0.0.1\n      ansible_password: hunter two\n",
        ] {
            let text = masked(|secrets| secrets.add_settings(inventory), "web-1 at 10.0.0.1 refused hunter two");
            assert_eq!(text, "web-1 at 10.0.0.1 refused ***");
        }
    }
}
