//! How a rehearsal looks on the screen. Colour is dropped where the output is no terminal.

use std::io::Write;
use std::time::Instant;

use anstyle::{AnsiColor, Style};

const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();

/// Something to tell the user.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Line {
    pub(super) tone: Tone,
    /// One word, such as a phase or a reason.
    pub(super) label: String,
    /// The object that it is about.
    pub(super) subject: Option<String>,
    pub(super) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tone {
    /// What the rehearsal itself does next.
    Step,
    /// The inside of a run.
    Detail,
    Plain,
    Good,
    Warning,
    Bad,
}

impl Line {
    pub(super) fn new(tone: Tone, label: impl ToString, text: impl Into<String>) -> Self {
        Self { tone, label: label.to_string(), subject: None, text: text.into() }
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }
}

impl Tone {
    fn style(self) -> Style {
        let coloured = |colour: AnsiColor| colour.on_default().bold();
        match self {
            Self::Step => coloured(AnsiColor::Cyan),
            Self::Detail => DIM,
            Self::Plain => BOLD,
            Self::Good => coloured(AnsiColor::Green),
            Self::Warning => coloured(AnsiColor::Yellow),
            Self::Bad => coloured(AnsiColor::Red),
        }
    }
}

pub(super) struct Timeline {
    start: Instant,
}

impl Timeline {
    pub(super) fn start() -> Self {
        Self { start: Instant::now() }
    }

    /// Prints a line as it happens, in three columns: the time so far, the label and the text.
    pub(super) fn tell(&self, Line { tone, label, subject, text }: &Line) {
        let (elapsed, style) = (self.start.elapsed().as_secs_f32(), tone.style());
        let gap = if *tone == Tone::Step { "\n" } else { "" };
        let subject = subject.as_ref().map(|subject| format!("{DIM}{subject}:{DIM:#} ")).unwrap_or_default();
        let text = indent(text, 24);
        print(&format!("{gap}{DIM}{elapsed:6.1}s{DIM:#}  {style}{label:13}{style:#}  {subject}{text}"));
    }
}

/// Prints the findings of a rehearsal, each whole under its heading.
pub(super) fn conclude(findings: &[Line]) {
    for Line { tone, label, subject, text } in findings {
        let (style, subject) = (tone.style(), subject.as_deref().unwrap_or_default());
        print(&format!("\n{style}{label}{style:#}  {BOLD}{subject}{BOLD:#}\n    {}", indent(text, 4)));
    }
    print("");
}

/// Indents every line but the first.
fn indent(text: &str, width: usize) -> String {
    text.trim_end().replace('\n', &format!("\n{:width$}", ""))
}

/// A teardown must go on even if nobody is reading any more.
fn print(text: &str) {
    let _ = writeln!(anstream::stdout(), "{text}");
}
