//! What the answers of commands share: ages, columns, and text that fits and is only text.

use chrono::{DateTime, Utc};
use comfy_table::{Table, presets};

use crate::text;

/// Text is not wrapped more tightly than this, however narrow the terminal.
const LEAST_WIDTH: usize = 30;

pub(super) struct Screen {
    pub now: DateTime<Utc>,
    /// None in a pipe, where a line stays whole for grep.
    pub width: Option<usize>,
}

impl Screen {
    pub fn of_stdout() -> Self {
        Self { now: text::now(), width: terminal_size::terminal_size_of(std::io::stdout()).map(|size| size.0.0.into()) }
    }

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
    text.replace(is_unsafe, " ")
}

/// A control character, or one that turns the direction of the text.
fn is_unsafe(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The same for what is reviewed, where nothing may go unseen, and for JSON.
pub(super) fn escaped(text: &str) -> String {
    let escape = |letter: char| match is_unsafe(letter) && !matches!(letter, '\t' | '\n') {
        true => format!("\\u{:04x}", u32::from(letter)),
        false => letter.into(),
    };
    text.chars().map(escape).collect()
}

/// The same for a log. Escape sequences go whole, so that what was coloured stays readable.
pub(super) fn as_text(text: &str) -> String {
    let plain = |line| anstream::adapter::strip_str(line).to_string().replace(|c: char| is_unsafe(c) && c != '\t', "");
    text.split('\n').map(plain).collect::<Vec<_>>().join("\n")
}

/// Columns as kubectl prints them. Cells have to be printable.
pub(super) fn columns<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.lines().collect()
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[test]
fn what_a_host_has_printed_cannot_drive_the_terminal() {
    let printed = "\x1b[31mred\x1b[0m\ttab\x1b]0;title\x07\nover\rwrite\u{9b}2J\x1b]52;c;open\nnext\n";
    assert_eq!(as_text(printed), "red\ttab\noverwrite2J\nnext\n");
    assert_eq!(escaped("hi\x1b]; rm\u{9b}\u{202e}\n"), "hi\\u001b]; rm\\u009b\\u202e\n");
}
