//! Prints the output of a run, as far as it has come or to its end.

use anstyle::Style;
use finale_apis::ansible::RunResult;

use super::subject::{PATIENCE, Pages, Silence, Subject};
use crate::ansible::logbook::{self, Log};
use crate::cli::Failure;
use crate::cli::screen::as_text;
use crate::cli::style::{ADDED, ASIDE, BOLD, CHANGED, DIM, REMOVED};

pub(super) fn log(pages: &Pages, number: u32) -> Result<Option<Log>, Failure> {
    Ok(pages.text(&logbook::log_key(number))?.as_deref().map(Log::parse))
}

/// Shows each line once, and returns the last log that it has seen. It ends with the run, or with its object.
pub(super) async fn follow(
    subject: &mut Subject,
    number: u32,
    show: impl Fn(&Subject, &str) -> Result<(), Failure>,
) -> Result<Option<Log>, Failure> {
    let (mut shown, mut last, mut silence) = (0, None, Silence::begin());
    let mut is_there = true;
    loop {
        // The logbook is read after the status, and so has all of a run that has ended.
        let has_ended = !is_there || subject.entry(number).is_none_or(|entry| entry.result != RunResult::Running);
        let pages = subject.pages().await?;
        if let Some(log) = log(&pages, number)? {
            show(subject, &render(&log, shown))?;
            (shown, last) = (shown.max(log.lines_before + log.text.lines().count()), Some(log));
        }
        if has_ended {
            return Ok(last);
        }
        if silence.is_too_long(&pages) {
            return Err(subject.failure(format!(
                "has had no word of run {number} for {PATIENCE:?}. No provider is running, or it cannot write the logbook"
            )));
        }
        is_there = subject.wait().await?;
    }
}

/// The lines of a log that follow the first `shown` of its run, in Ansible's colours.
pub(super) fn render(log: &Log, shown: usize) -> String {
    let lost = log.lines_before.saturating_sub(shown);
    let gap = (lost > 0).then(|| format!("{DIM}({lost} lines are not kept){DIM:#}\n"));
    let lines = log.text.lines().skip(shown.saturating_sub(log.lines_before)).map(|line| {
        let (line, style) = (as_text(line), style_of(line));
        format!("{style}{line}{style:#}\n")
    });
    gap.into_iter().chain(lines).collect()
}

fn style_of(line: &str) -> Style {
    match line.split([':', ' ']).next().unwrap_or_default() {
        "ok" => ADDED,
        "changed" | "[WARNING]" => CHANGED,
        "fatal" | "failed" | "[ERROR]" | "finale" => REMOVED,
        "skipping" | "included" => ASIDE,
        "PLAY" | "TASK" | "RUNNING" => BOLD,
        _ => Style::new(),
    }
}

#[test]
fn a_line_is_shown_once_and_those_that_were_lost_in_between_are_counted() {
    let after = |shown| as_text(&render(&Log { text: "c\nd\n".into(), lines_before: 2 }, shown));
    assert_eq!([0, 2, 3, 4].map(after), ["(2 lines are not kept)\nc\nd\n", "c\nd\n", "d\n", ""]);
}
