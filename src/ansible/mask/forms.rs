//! The forms in which a value is likely to be printed.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Less of base64 than this is found in other text by chance.
const SHORTEST_BASE64: usize = 6;
/// The escaped forms of a longer text are left to those of its lines.
const LONGEST_WHOLE: usize = 1024;

pub(super) fn of(value: &str) -> BTreeSet<String> {
    let mut forms = BTreeSet::from_iter(base64(value));
    if value.len() > LONGEST_WHOLE && value.contains('\n') {
        return forms;
    }
    let url = utf8_percent_encode(value, RESERVED).to_string();
    if url != value {
        forms.extend([url.replace("%2F", "/"), url.replace("%20", "+")]);
        // Ansible prints a message as JSON, and that may hold a value that is quoted already.
        forms.extend(quoted(value).into_iter().flat_map(|form| json(&form).into_iter().chain([form])));
    }
    forms.insert(url);
    forms
}

/// As it is, and within the quotes of JSON, Python, a shell and YAML; and as a shell reads it.
fn quoted(value: &str) -> BTreeSet<String> {
    let python = value.replace('\\', r"\\").replace('\t', r"\t").replace('\n', r"\n");
    // `command` takes its line apart, and Ansible prints the words.
    let words = shlex::split(value).unwrap_or_default();
    let split = [" ", r#"", ""#, "', '"].map(|between| words.join(between));
    let others = [python.replace('\'', r"\'"), python, value.replace('\'', r#"'"'"'"#), value.replace('\'', "''")];
    [value.into()].into_iter().chain(json(value)).chain(others).chain(split).collect()
}

/// With letters outside ASCII as they are, and escaped.
fn json(value: &str) -> [String; 2] {
    let quoted = Value::from(value).to_string();
    let plain = &quoted[1..quoted.len() - 1];
    let mut ascii = String::new();
    for unit in plain.encode_utf16() {
        match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(byte) => ascii.push(byte.into()),
            None => ascii.push_str(&format!(r"\u{unit:04x}")),
        }
    }
    [plain.into(), ascii]
}

/// Encoded alone, and within other text, as after `user:`. There it has one of three forms, by where it begins.
fn base64(value: &str) -> impl Iterator<Item = String> {
    let within = [(0, 0), (1, 2), (2, 3)].map(|(before, shared)| {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..before], value.as_bytes()].concat());
        // The characters at either end depend on the neighbours too.
        encoded[shared..(before + value.len()) * 4 / 3].to_owned()
    });
    let forms = within.into_iter().filter(|form| form.len() >= SHORTEST_BASE64).chain([BASE64_STANDARD.encode(value)]);
    forms.flat_map(|form| [form.replace('+', "-").replace('/', "_"), form])
}
