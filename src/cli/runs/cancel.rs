//! `finale cancel`: ends an apply after its current task.

use finale_apis::ansible::{RunCause, RunResult};
use finale_apis::names;
use serde_json::json;

use super::subject::{Subject, Target};
use crate::cli::Failure;
use crate::cli::screen::printable;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    target: Target,
    /// Cancel only the run of this number [default: the one that is under way]
    #[arg(long, value_name = "N")]
    run: Option<u32>,
}

pub(in crate::cli) async fn run(args: Args) -> Result<(), Failure> {
    let mut subject = Subject::find(&args.target).await?;
    let Some(number) = subject.choose_run(args.run).await? else {
        return Err(subject.failure("has no run under way, so nothing is changed"));
    };
    subject.request(names::CANCEL, &number.to_string(), |subject| check(subject, number)).await?;

    let (key, task) = (&subject.object.key, subject.status.last_run.as_ref().and_then(|run| run.current_task.as_ref()));
    let task = task.map(|task| format!(", last seen at {:?}", printable(task))).unwrap_or_default();
    let outcome = match subject.entry(number).map(|entry| entry.result) {
        Some(RunResult::Running) => format!("ends after its current task{task}"),
        Some(RunResult::Cancelled) => "is cancelled".into(),
        _ => return check(&subject, number),
    };
    let progress = subject.object.status.condition(names::RECONCILING);
    let next = match progress.is_some_and(|it| it.observed_generation != subject.object.metadata.generation) {
        true => format!(
            "The spec has been edited since it began, and that may be applied next. To stop that too: kubectl annotate {} {}=true",
            subject.words,
            names::PAUSED
        ),
        false => format!("To apply again: {}", subject.command("run")),
    };
    subject.say(&format!("Run {number} of {key} {outcome}.\n{next}\n"))?;
    subject.answer(json!({"run": subject.entry(number)}))
}

fn check(subject: &Subject, number: u32) -> Result<(), Failure> {
    let (name, retain) = (&subject.words, names::DELETION_POLICY);
    let why = match subject.entry(number) {
        None => format!("has no run {number}, so nothing is changed"),
        Some(entry) if entry.result != RunResult::Running => {
            format!("has nothing to cancel: run {number} has ended already, as {}", entry.result)
        }
        Some(entry) if entry.cause == RunCause::Deletion => format!(
            "is being torn down, which would only start again. To stop that, and leave what is left: \
             kubectl annotate --overwrite {name} {retain}=retain"
        ),
        Some(_) => return Ok(()),
    };
    Err(subject.failure(why))
}
