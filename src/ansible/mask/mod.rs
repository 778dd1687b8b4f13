//! Hides secret values in text that Ansible prints.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;
use serde_json::Value;

use crate::managed::outputs::HIDDEN;

/// A shorter value would hide parts of ordinary words, and be guessed from them.
const SHORTEST: usize = 4;
/// Python cuts a very long text before it is masked, so a line longer than this is also hidden piece by piece.
const LONG_LINE: usize = 1024;
const PIECE: usize = 16;
/// Inventory variables that say where a host is, which messages have to tell.
const ADDRESSES: [&str; 5] =
    ["ansible_host", "ansible_port", "ansible_user", "ansible_connection", "ansible_python_interpreter"];

/// The forms of a setting, each of which captures a key and a value.
static SETTINGS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let within_a_line = r#"([\w.-]+)["']?[ \t]*(?:[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'{\[][^\s"]*))|=(\S+))"#;
    let to_the_end_of_a_line = r"(?m)^[ \t]*(-[ \t]|[\w.-]+[ \t]*[=:])(.+)$";
    [within_a_line, to_the_end_of_a_line].map(|form| Regex::new(form).expect("the patterns are fixed"))
});

/// The values to hide, in every form in which they are likely to be printed.
#[derive(Clone, Default)]
pub(super) struct Secrets(BTreeSet<String>);

impl Secrets {
    /// A value as a whole, and line by line.
    pub fn add_text(&mut self, text: &str) {
        for part in text.lines().chain([text]).map(str::trim).filter(|part| part.len() >= SHORTEST) {
            let quoted = Value::from(part).to_string();
            self.0.extend([part.to_owned(), quoted[1..quoted.len() - 1].to_owned(), part.replace('\'', "\\'")]);
        }
        for line in text.lines().filter(|line| line.len() > LONG_LINE) {
            self.0.extend(line.trim().chars().collect::<Vec<_>>().chunks_exact(PIECE).map(String::from_iter));
        }
    }

    /// A file of the `password` lookup, which may have a salt after the password.
    pub fn add_password_file(&mut self, content: &str) {
        self.add_text(content.rsplit_once(" salt=").map_or(content, |(password, _)| password));
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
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

    /// The values of `key=value`, `key: value` and `- value`, as they are written.
    pub fn add_settings(&mut self, text: &str) {
        for (_, [key, value]) in SETTINGS.iter().flat_map(|form| form.captures_iter(text)).map(|found| found.extract())
        {
            let is_address = ADDRESSES.contains(&key.trim_end_matches([' ', '\t', '=', ':']));
            let value = value.trim().trim_end_matches([',', '}']);
            if !is_address && !["true", "false"].contains(&value.to_lowercase().as_str()) {
                self.add_text(value);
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
        // Left to itself it builds a DFA for few patterns, which takes up to a kilobyte for each of their bytes.
        Mask(AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&self.0).ok())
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
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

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
    fn a_setting_is_hidden_in_every_form_and_a_boolean_is_not() {
        for (settings, value) in [
            ("export TOKEN=\"hunter two\"", "hunter two"),
            ("one become=True password={hunter2 user=me", "{hunter2"),
            ("[all:vars]\r\npassword = hunter two\r\nbecome = True\r\n", "hunter two"),
            ("all: {hosts: {one: {become: True, password: hunter2}}}", "hunter2"),
            (r#"{"all":{"port":1,"password":"hunter two"}}"#, "hunter two"),
            ("pins:\n  - 12e34\n", "12e34"),
            ("me:hunter2", "hunter2"),
        ] {
            let text = masked(|secrets| secrets.add_settings(settings), &format!("True: <{value}>"));
            assert_eq!(text, "True: <***>", "{settings}");
        }
    }

    #[test]
    fn a_long_secret_takes_memory_in_proportion() {
        let mut secrets = Secrets::default();
        secrets.add_text(&(' '..='~').cycle().take(20_000).collect::<String>());
        assert!(secrets.mask().0.unwrap().memory_usage() < 4 << 20);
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

    const FORMS: [&str; 9] = [
        "token=@",
        "[default]\ntoken = @\nother = false",
        "export TOKEN='@'",
        "token: \"@\"",
        "tokens:\n  - @",
        "{\"auth\": [{\"token\": \"@\"}]}",
        "all: {vars: {token: @}}",
        "web-1 ansible_password=@ ansible_port=22",
        "https://me:@@example.com/x",
    ];

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn exactly_the_characters_within_a_secret_are_hidden(
            secrets in prop::collection::vec("[aé]{4,6}", 1..4),
            text in "[aé]{0,12} [aé]{0,12}",
        ) {
            let covers = |start: usize, at: usize| {
                secrets.iter().any(|secret| text[start..].starts_with(secret) && (start..start + secret.len()).contains(&at))
            };
            let is_hidden = |at: usize| text.char_indices().any(|(start, _)| covers(start, at));
            let plain: String = text.char_indices().filter(|(at, _)| !is_hidden(*at)).map(|(_, c)| c).collect();
            prop_assert_eq!(masked(|all| all.add_value(&json!(secrets)), &text).replace(HIDDEN, ""), plain);
        }

        #[test]
        fn of_a_long_secret_that_was_cut_less_than_a_piece_is_left(seed: u8, length in 0..1200_usize) {
            let secret: String = (0..50).map(|at| crate::managed::text::digest(&(seed, at))).collect();
            let shown = masked(|secrets| secrets.add_text(&secret), &secret[..length]);
            prop_assert!(shown.replace(HIDDEN, "").len() < PIECE, "{}", shown);
        }

        #[test]
        fn a_password_is_picked_out_of_a_file_in_any_form(
            password in "[a-z0-9][a-zA-Z0-9é=:+_.!$%&#-]{2,12}[a-zA-Z0-9=]",
            form in prop::sample::select(&FORMS),
            ending in prop::sample::select(&["\n", "\r\n"]),
        ) {
            let file = format!("{}\n", form.replacen('@', &password, 1)).replace('\n', ending);
            prop_assert_eq!(masked(|secrets| secrets.add_file(&file), &format!("<{password}>")), "<***>");
        }
    }
}
