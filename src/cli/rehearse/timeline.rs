//! How a rehearsal looks on the screen.

use std::io::Write;
use std::time::Instant;

use anstyle::Style;

use crate::cli::style::{ACTIVE, BOLD, DIM};

/// Something to tell the user.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Line {
    style: Style,
    /// One word, such as a phase or a reason.
    label: String,
    /// The object that it is about.
    object: Option<String>,
    text: String,
}

impl Line {
    pub(super) fn new(style: Style, label: impl ToString, text: impl Into<String>) -> Self {
        Self { style, label: label.to_string(), object: None, text: text.into() }
    }

    pub(super) fn about(self, object: impl ToString) -> Self {
        Self { object: Some(object.to_string()), ..self }
    }

    /// The label, and the text beneath it, without colour.
    pub(super) fn plain(&self) -> String {
        format!("{}\n    {}", self.label, indent(&self.text, 4))
    }
}

pub(super) struct Timeline {
    pub(super) start: Instant,
    /// Standard output is kept for a program to read.
    pub(super) is_on_stderr: bool,
}

impl Timeline {
    /// Says what the rehearsal itself does next.
    pub(super) fn announce(&self, label: &str, text: impl Into<String>) {
        self.write("");
        self.print(&Line::new(ACTIVE, label, text));
    }

    /// Prints a line as it happens, in three columns: the time so far, the label and the text.
    pub(super) fn print(&self, Line { style, label, object, text }: &Line) {
        let (elapsed, text) = (self.start.elapsed().as_secs_f32(), indent(text, 24));
        let object = object.as_ref().map(|object| format!("{DIM}{object}:{DIM:#} ")).unwrap_or_default();
        self.write(&format!("{DIM}{elapsed:6.1}s{DIM:#}  {style}{label:13}{style:#}  {object}{text}"));
    }

    /// Prints the report of a rehearsal, each part whole under its heading.
    pub(super) fn conclude(&self, report: &[Line]) {
        for Line { style, label, object, text } in report {
            let object = object.as_deref().unwrap_or_default();
            self.write(&format!("\n{style}{label}{style:#}  {BOLD}{object}{BOLD:#}\n    {}", indent(text, 4)));
        }
        self.write("");
    }

    /// A teardown must go on even if nobody is reading any more.
    fn write(&self, text: &str) {
        let _ = match self.is_on_stderr {
            true => writeln!(anstream::stderr(), "{text}"),
            false => writeln!(anstream::stdout(), "{text}"),
        };
    }
}

/// Indents every line but the first.
fn indent(text: &str, width: usize) -> String {
    text.trim_end().replace('\n', &format!("\n{:width$}", ""))
}
