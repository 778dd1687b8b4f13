//! `teardown.keep`: the things that are meant to stay.

use std::str::FromStr;

use regex::Regex;

use crate::ansible::run::{Kind, Thing};

#[derive(Debug, PartialEq, thiserror::Error)]
pub(in crate::ansible) enum KeepError {
    #[error(
        "teardown.keep: {0:?} is not KIND:NAME; begin it with file:, directory:, line:, package:, user:, group:, \
         unit:, process: or call:"
    )]
    NoKind(String),
    #[error("teardown.keep is too long; use * to name several things at once")]
    TooLong,
}

/// By default it keeps nothing.
#[derive(Default)]
pub(in crate::ansible) struct Keep(Option<Regex>);

impl Keep {
    pub fn new(patterns: &[String]) -> Result<Self, KeepError> {
        if patterns.is_empty() {
            return Ok(Self(None));
        }
        let forms: Vec<_> = patterns.iter().map(|pattern| form(pattern)).collect::<Result<_, _>>()?;
        Regex::new(&format!("^(?:{})$", forms.join("|"))).map(|all| Self(Some(all))).map_err(|_| KeepError::TooLong)
    }

    /// A masked name is matched only as it is shown, so that a pattern cannot be used to guess at it.
    pub fn has(&self, thing: &Thing) -> bool {
        self.0.as_ref().is_some_and(|all| all.is_match(&thing.to_string()))
    }

    /// The pattern for just this thing.
    pub fn pattern(thing: &Thing) -> String {
        thing.to_string().replace('*', r"\*")
    }
}

fn form(pattern: &str) -> Result<String, KeepError> {
    let (kind, name) = if pattern == "*" { ("*", "*") } else { pattern.split_once(':').unwrap_or_default() };
    let (kind, name) = (kind.trim(), name.trim_start());
    Ok(match Kind::from_str(kind) {
        Ok(Kind::Directory) => format!("(?:directory|file|line):{}(?:/.*)?", wildcards(name.trim_end_matches('/'))),
        Ok(Kind::File) => format!("(?:directory|file|line):{}", wildcards(name)),
        Ok(Kind::Unit) => format!(r"unit:{}(?:\.service)?", wildcards(name)),
        Ok(kind) => format!("{kind}:{}", wildcards(name)),
        Err(_) if kind == "*" => format!("[a-z]+:{}", wildcards(name)),
        Err(_) => return Err(KeepError::NoKind(pattern.into())),
    })
}

/// A backslash and what follows it are text, and only a star loses its backslash.
fn wildcards(name: &str) -> String {
    let (mut form, mut letters) = (String::new(), name.chars());
    while let Some(letter) = letters.next() {
        form += &match (letter, (letter == '\\').then(|| letters.next()).flatten()) {
            ('*', _) => ".*".into(),
            (_, Some('*')) => r"\*".into(),
            (_, next) => regex::escape(&String::from_iter([letter].into_iter().chain(next))),
        };
    }
    form
}
