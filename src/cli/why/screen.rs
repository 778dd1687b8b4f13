//! What the tree and the table share: colours, ages, and text that fits.

use chrono::{DateTime, Utc};

use super::diagnosis::State;
use crate::cli::style::{ACTIVE, BAD, GOOD, WARNING};

/// Text is not wrapped more tightly than this, however narrow the terminal.
const LEAST_WIDTH: usize = 30;

pub(super) struct Screen {
    pub now: DateTime<Utc>,
    /// None in a pipe, where a line stays whole for grep.
    pub width: Option<usize>,
}

impl Screen {
    /// The columns that remain after `used`.
    pub fn room(&self, used: usize) -> usize {
        self.width.map_or(usize::MAX, |width| width.saturating_sub(used).max(LEAST_WIDTH))
    }

    /// The lines of a text that starts after `used` columns. The items of a list hang.
    pub fn wrap(&self, text: &str, used: usize) -> Vec<String> {
        let wrap_line = |line: &str| {
            let hang = if line.starts_with("- ") { "  " } else { "" };
            let options = textwrap::Options::new(self.room(used)).subsequent_indent(hang).break_words(false);
            let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
            textwrap::wrap(&printable(line), options).into_iter().map(String::from).collect::<Vec<_>>()
        };
        text.lines().flat_map(wrap_line).collect()
    }

    pub fn age(&self, since: DateTime<Utc>) -> String {
        match (self.now - since).num_seconds().max(0) {
            seconds @ ..120 => format!("{seconds}s"),
            seconds @ ..7200 => format!("{}m", seconds / 60),
            seconds @ ..172_800 => format!("{}h", seconds / 3600),
            seconds => format!("{}d", seconds / 86_400),
        }
    }
}

/// Messages quote what hosts said, which must not drive the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub(super) fn badge(state: State) -> String {
    let style = match state {
        State::Stuck => BAD,
        State::WouldBlock | State::WouldRetain => WARNING,
        State::WouldGo => GOOD,
        State::Deleting | State::Waiting => ACTIVE,
    };
    format!("{style}{state}{style:#}")
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
