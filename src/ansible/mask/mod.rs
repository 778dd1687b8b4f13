//! Hides secret values in text that Ansible prints.

mod forms;
mod index;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::index::{Index, SHORTEST};
use crate::managed::resource::outputs::HIDDEN;

/// Inventory variables that say where a host is, which messages have to tell.
const ADDRESSES: [&str; 5] =
    ["ansible_host", "ansible_port", "ansible_user", "ansible_connection", "ansible_python_interpreter"];

/// The forms of a setting, each of which captures a key and a value.
static SETTINGS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let within_a_line =
        r#"([\w.-]+)["']?[ \t]*(?:[=:][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{\[][^\s"]*))|=(\S+))"#;
    let to_the_end_of_a_line = r"(?m)^[ \t]*(-[ \t]|[\w.-]+[ \t]*[=:])(.+)$";
    [within_a_line, to_the_end_of_a_line].map(|form| Regex::new(form).expect("the patterns are fixed"))
});

/// A key such as `password`, `api_key`, `AccessKeyId` or `ipv4`. To hide it would take that word out of every message.
static FIELD_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let form = r"^([A-Za-z][a-z]{0,13}|[A-Z]{2,14}|[a-z]{1,4}[0-9]{1,3})([_-][a-z]{1,14}|_?[A-Z][a-z]{1,14}|_?[A-Z]{2,14}){0,4}$";
    Regex::new(form).expect("the pattern is fixed")
});

/// The values to hide, in every form in which they are likely to be printed. Adding one costs only its own length.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Secrets {
    index: Index,
    /// Keys that are taken for the names of fields, until a playbook loops over them.
    names: BTreeSet<String>,
    /// Those that it did loop over. Each may be a plain word too, so only a value that is just that is hidden.
    words: BTreeSet<String>,
}

impl Secrets {
    /// A value as a whole, and line by line.
    pub fn add_text(&mut self, text: &str) {
        let lines = text.trim().contains('\n').then(|| text.lines()).into_iter().flatten();
        for part in lines.chain([text]).map(str::trim).filter(|part| part.len() >= SHORTEST) {
            if !is_boolean(part) {
                forms::of(part).iter().filter(|form| !is_boolean(form)).for_each(|form| self.index.add(form));
            }
        }
    }

    /// A file of the `password` lookup, which may have a salt after the password.
    pub fn add_password_file(&mut self, content: &str) {
        self.add_text(content.rsplit_once(" salt=").map_or(content, |(password, _)| password));
    }

    /// The same as `add_variables`, for a value whose top level may have names or data.
    pub fn add_value(&mut self, value: &Value) {
        self.names.extend(value.as_object().into_iter().flat_map(Map::keys).cloned());
        self.add_variables(value);
    }

    /// Every string and number within them, and the keys below their names.
    pub fn add_variables(&mut self, value: &Value) {
        match value {
            Value::Object(variables) => variables.values().for_each(|value| self.add_nested(value)),
            value => self.add_nested(value),
        }
    }

    fn add_nested(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_text(text),
            Value::Number(number) => self.add_text(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.add_nested(item)),
            Value::Object(fields) => fields.iter().for_each(|(key, field)| {
                match FIELD_NAME.is_match(key) {
                    true => drop(self.names.insert(key.clone())),
                    false => self.add_text(key),
                }
                self.add_nested(field);
            }),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Those of a host or a group, as Ansible has read them.
    pub fn add_inventory_variables(&mut self, mut variables: Map<String, Value>) {
        variables.retain(|name, _| !ADDRESSES.contains(&name.as_str()));
        self.add_variables(&variables.into());
    }

    /// A credential, or what a vault holds: the text, and the values that a playbook may pick out of it.
    pub fn add_file(&mut self, text: &str) {
        self.add_text(text);
        self.add_settings(text);
        self.add_url_passwords(text);
        documents(text).iter().for_each(|document| self.add_value(document));
    }

    /// The values of `key=value`, `key: value` and `- value`: as they are written, and as a shell would read them.
    pub fn add_settings(&mut self, text: &str) {
        for (_, [key, value]) in SETTINGS.iter().flat_map(|form| form.captures_iter(text)).map(|found| found.extract())
        {
            if !ADDRESSES.contains(&key.trim_end_matches([' ', '\t', '=', ':'])) {
                self.add_text(value.trim().trim_end_matches([',', '}']));
            }
        }
        let words = text.lines().filter(|line| line.contains(['\\', '\'', '"'])).filter_map(shlex::split).flatten();
        for word in words {
            if let Some((_, value)) = word.split_once('=').filter(|(key, _)| !ADDRESSES.contains(key)) {
                self.add_text(value);
            }
        }
    }

    /// The passwords and tokens in URLs.
    pub fn add_url_passwords(&mut self, text: &str) {
        let authorities = text.split("://").skip(1).filter_map(|rest| rest.split(['/', '\n', ' ']).next());
        for (user, _) in authorities.filter_map(|authority| authority.rsplit_once('@')) {
            let password = user.split_once(':').map_or(user, |(_, password)| password);
            self.add_text(password);
            self.add_text(&percent_encoding::percent_decode_str(password).decode_utf8_lossy());
        }
    }

    /// Takes a key that a task loops over for data. Returns whether the item was one.
    pub fn add_if_key(&mut self, item: &str) -> bool {
        let Some(key) = self.names.take(item).filter(|key| key.len() >= SHORTEST) else { return false };
        match FIELD_NAME.is_match(&key) {
            true => drop(self.words.insert(key)),
            false => self.add_text(&key),
        }
        true
    }
}

/// A file may be of any kind, and one that is YAML or JSON has values that no line shows as they are.
fn documents(text: &str) -> Vec<Value> {
    let options = serde_saphyr::options! {
        reject_unsupported_tags: false,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        // One anchor for hundreds of hosts is ordinary. The absolute limits still stop a file that explodes.
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::from_multiple_with_options(text, options).unwrap_or_default()
}

fn is_boolean(text: &str) -> bool {
    ["true", "false"].iter().any(|boolean| text.eq_ignore_ascii_case(boolean))
}

/// The text without what any of these holds.
pub(super) fn text(secrets: &[&Secrets], text: &str) -> String {
    if secrets.iter().any(|secrets| secrets.words.contains(text)) {
        return HIDDEN.into();
    }
    // Secrets may overlap, and hiding one must not leave the rest of the other.
    let mut is_secret = vec![false; text.len()];
    secrets.iter().for_each(|secrets| secrets.index.mark(text.as_bytes(), &mut is_secret));
    let (mut masked, mut was_secret) = (String::new(), false);
    for (position, character) in text.char_indices() {
        match (is_secret[position], was_secret) {
            (false, _) => masked.push(character),
            (true, false) => masked.push_str(HIDDEN),
            (true, true) => {}
        }
        was_secret = is_secret[position];
    }
    masked
}

pub(super) fn value(secrets: &[&Secrets], given: Value) -> Value {
    match given {
        Value::String(given) => text(secrets, &given).into(),
        Value::Number(number) if text(secrets, &number.to_string()) == HIDDEN => HIDDEN.into(),
        Value::Array(items) => items.into_iter().map(|item| value(secrets, item)).collect(),
        Value::Object(fields) => {
            let mut masked = Map::new();
            for (key, field) in fields {
                let key = text(secrets, &key);
                // Two keys that look alike once they are masked are still two.
                let key = if masked.contains_key(&key) { format!("{key} ({})", masked.len() + 1) } else { key };
                masked.insert(key, value(secrets, field));
            }
            masked.into()
        }
        other => other,
    }
}
