//! `finale approve`: shows the plan, asks, and approves it.

use std::time::{Duration, Instant};

use finale_apis::names;
use serde_json::json;

use super::plan::Review;
use super::subject::{Subject, Target};
use crate::cli::{Failure, ask};

/// For the provider to take the plan up, or to find that its inputs have changed.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    target: Target,
    /// Approve only the plan with this id [default: the one that waits]
    #[arg(long, value_name = "ID")]
    plan: Option<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub(in crate::cli) async fn run(args: Args) -> Result<(), Failure> {
    let mut subject = Subject::find(&args.target).await?;
    let Some(plan) = &subject.status.plan else {
        return Err(subject.failure(format!("has no plan that waits for approval; see {}", subject.command("why"))));
    };
    let id = args.plan.unwrap_or_else(|| plan.id.clone());
    check(&subject, &id)?;
    let review = Review::new(plan, &subject.pages().await?)?;
    subject.say(&review.render())?;
    let is_approved = if args.yes { Some(true) } else { ask(&format!("Apply it to {}?", subject.object.key)) };
    if is_approved != Some(true) {
        subject.answer(json!({"plan": review.json(), "approved": false}))?;
        let no_terminal =
            || Failure::bad_input(format!("with no terminal to ask at, pass --yes --plan {id} to approve it"));
        return Err(is_approved.map_or_else(no_terminal, |_| Failure::new("nothing is approved")));
    }
    let before = subject.status.history.last().map(|entry| entry.number);
    subject.request(names::APPROVE, &id, |subject| check(subject, &id)).await?;

    let (asked, has_begun) = (Instant::now(), |it: &Subject| it.status.history.last().map(|it| it.number) != before);
    while !has_begun(&subject) && asked.elapsed() < PATIENCE {
        if subject.status.plan.as_ref().is_some_and(|plan| plan.id != id) {
            return check(&subject, &id);
        }
        subject.read_again().await?;
    }
    let next = match has_begun(&subject) {
        true => format!("To follow its run: {} -f", subject.command("logs")),
        false => format!("Its run has not begun yet; see {}", subject.command("why")),
    };
    subject.say(&format!("Plan {id} is approved. {next}\n"))?;
    subject.answer(json!({"plan": review.json(), "approved": true}))
}

fn check(subject: &Subject, id: &str) -> Result<(), Failure> {
    subject.check_active()?;
    let synced = subject.object.status.condition(names::SYNCED);
    let is_current = synced.is_some_and(|synced| synced.observed_generation == subject.object.metadata.generation);
    let why = match &subject.status.plan {
        Some(plan) if plan.id != id => format!("plan {} has replaced it", plan.id),
        Some(_) if is_current => return Ok(()),
        Some(_) => "the spec has been edited since, and no provider has made a new plan yet".into(),
        None => "it waits no longer".into(),
    };
    Err(subject.failure(format!("is not applied by plan {id}: {why}")))
}
