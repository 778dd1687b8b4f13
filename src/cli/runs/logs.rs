//! `finale logs`: the output of a run.

use finale_apis::ansible::RunResult;
use serde_json::json;

use super::follow;
use super::subject::{Subject, Target};
use crate::ansible::logbook::Log;
use crate::cli::{Failure, print};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    target: Target,
    /// The number of the run, as `finale show` lists it [default: the last]
    #[arg(long, value_name = "N")]
    run: Option<u32>,
    /// Go on printing until the run has ended
    #[arg(long, short)]
    follow: bool,
}

pub(in crate::cli) async fn run(args: Args) -> Result<(), Failure> {
    let mut subject = Subject::find(&args.target).await?;
    let number = subject.choose_run(args.run).await?;
    let (Some(number), Some(first), Some(last)) =
        (number, subject.status.history.first(), subject.status.history.last())
    else {
        return Err(subject.failure(format!("has no run in its history; see {}", subject.command("why"))));
    };
    if subject.entry(number).is_none() {
        let (first, last) = (first.number, last.number);
        let kept = if first == last { format!("only run {last}") } else { format!("runs {first} to {last}") };
        return Err(subject.failure(format!("has no run {number}: its history has {kept}")));
    }
    let show = |subject: &Subject, text: &str| if subject.wants_json { Ok(()) } else { print(text) };
    let log = match args.follow {
        true => follow::follow(&mut subject, number, show).await?,
        false => follow::log(&subject.pages().await?, number)?,
    };
    let is_running = subject.entry(number).is_some_and(|entry| entry.result == RunResult::Running);
    let Some(log) = log.or(is_running.then(Log::default)) else {
        return Err(subject.failure(format!(
            "has no output of run {number}. It gave way to later runs, its provider stopped first, or the logbook was \
             deleted or could not be written"
        )));
    };
    if !args.follow {
        show(&subject, &follow::render(&log, 0))?;
        if is_running {
            eprintln!("finale: run {number} has not ended, and its output is saved only now and then; -f follows it");
        }
    }
    subject.answer(json!({"run": subject.entry(number), "output": log.text, "omittedLines": log.lines_before}))
}
