//! `finale show`: the footprint by host with what a deletion would do, the history, and any plan.

use std::collections::BTreeMap;

use finale_apis::ansible::{HistoryEntry, RunResult};
use finale_apis::{ConditionReason, names};
use serde_json::json;

use super::plan::Review;
use super::subject::{Subject, Target};
use crate::ansible::logbook::{self, Listed, Listing, OnDeletion};
use crate::cli::screen::{Screen, columns, printable};
use crate::cli::style::{BAD, BOLD, DIM, GOOD, WARNING};
use crate::cli::{Failure, print};
use crate::managed::Object;

pub(in crate::cli) async fn run(target: Target) -> Result<(), Failure> {
    let subject = Subject::find(&target).await?;
    let (object, status, pages) = (&subject.object, &subject.status, subject.pages().await?);
    let mut listing = pages.json::<Listing>(logbook::FOOTPRINT)?;
    if object.status.condition(names::TEARDOWN_READY).is_some_and(|it| it.is_for(ConditionReason::Retained)) {
        for listed in listing.iter_mut().flat_map(|listing| &mut listing.things) {
            (listed.on_deletion, listed.detail) = (OnDeletion::MayStay, "the object is retained".into());
        }
    }
    let review = status.plan.as_ref().map(|plan| Review::new(plan, &pages)).transpose()?;
    if subject.wants_json {
        let (conditions, plan) = (&object.status.conditions, review.as_ref().map(Review::json));
        let footprint = listing.or(status.footprint.is_none().then(Listing::default));
        return subject.answer(
            json!({"conditions": conditions, "footprint": footprint, "history": status.history, "plan": plan}),
        );
    }
    let screen = Screen::of_stdout();
    let footprint = match (&listing, &status.footprint) {
        (Some(listing), _) => footprint(listing),
        (None, None) => vec!["Nothing is on record.".into()],
        (None, Some(counts)) => vec![format!(
            "{} things are on record, and the logbook does not list them. A provider does that at its next reconcile.",
            counts.things
        )],
    };
    let parts = [heading(object, &screen), footprint, history(&status.history, &screen)];
    let parts = parts.map(|lines| lines.join("\n") + "\n").into_iter().chain(review.map(|review| review.render()));
    print(&parts.collect::<Vec<_>>().join("\n"))
}

fn heading(object: &Object, screen: &Screen) -> Vec<String> {
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", object.key)];
    let mut told = Vec::new();
    for condition in &object.status.conditions {
        let is_good =
            condition.holds() && [names::READY, names::SYNCED, names::TEARDOWN_READY].contains(&&*condition.r#type);
        let style = if is_good { GOOD } else { WARNING };
        let [r#type, status, reason] =
            [&condition.r#type, &condition.status, &condition.reason].map(|it| printable(it));
        lines.push(format!("  {type}: {style}{status}{style:#}, {reason}"));
        if let Some(message) = condition.message.as_ref().filter(|message| !is_good && !told.contains(message)) {
            lines.extend(screen.wrap(message, 4).into_iter().map(|line| format!("    {line}")));
            told.push(message);
        }
    }
    lines
}

/// Hosts that have the same things share a table.
fn footprint(listing: &Listing) -> Vec<String> {
    let mut by_hosts = BTreeMap::<_, Vec<_>>::new();
    listing.things.iter().for_each(|listed| by_hosts.entry(&listed.hosts).or_default().push(listed));
    let mut lines = Vec::new();
    for (hosts, things) in by_hosts {
        lines.push(format!("{BOLD}On {}{BOLD:#}", printable(&hosts.join(", "))));
        let rows = things.into_iter().map(|listed| {
            [listed.thing.as_deref().unwrap_or("(a task's own work)"), &listed.task, &on_deletion(listed)]
                .map(printable)
        });
        lines.extend(table(["THING", "TASK", "ON DELETION"], rows));
        lines.push(String::new());
    }
    let omitted =
        if listing.omitted > 0 { format!("{} more are not listed. ", listing.omitted) } else { String::new() };
    lines.push(format!("{DIM}{omitted}What another object claims too is handed over to that, and stays.{DIM:#}"));
    lines
}

fn on_deletion(Listed { on_deletion, detail, .. }: &Listed) -> String {
    let since = if detail.is_empty() { String::new() } else { format!(": {detail}") };
    match on_deletion {
        OnDeletion::MustGo => format!("the teardown must remove it{since}"),
        OnDeletion::Undone => format!("undone if the teardown leaves it{since}"),
        OnDeletion::MayStay => format!("may stay{since}"),
    }
}

fn history(entries: &[HistoryEntry], screen: &Screen) -> Vec<String> {
    if entries.is_empty() {
        return vec!["No run is in the history.".into()];
    }
    let row =
        |HistoryEntry { number, kind, cause, result, started_at, finished_at, counts, commit, .. }: &HistoryEntry| {
            let took = finished_at.map(|end| Screen { now: end, width: None }.age(*started_at));
            let commit = commit.as_ref().map(|commit| printable(commit).chars().take(8).collect());
            let [changed, failed] =
                [counts.changed, counts.failed + counts.unreachable].map(|it| finished_at.map(|_| it.to_string()));
            let [took, changed, failed, commit] =
                [took, changed, failed, commit].map(|cell| cell.unwrap_or("-".into()));
            let started = format!("{} ago", screen.age(*started_at));
            [
                number.to_string(),
                format!("{kind:?}"),
                cause.to_string(),
                result.to_string(),
                started,
                took,
                changed,
                failed,
                commit,
            ]
        };
    let header = ["RUN", "KIND", "CAUSE", "RESULT", "STARTED", "TOOK", "CHANGED", "FAILED", "COMMIT"];
    let mut lines = table(header, entries.iter().map(row));
    for (line, HistoryEntry { result, .. }) in lines[1..].iter_mut().zip(entries) {
        let style = match result {
            RunResult::Succeeded => GOOD,
            RunResult::Failed => BAD,
            _ => WARNING,
        };
        *line = line.replacen(&result.to_string(), &format!("{style}{result}{style:#}"), 1);
    }
    lines
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Vec<String> {
    let mut lines: Vec<String> = columns(header, rows).iter().map(|line| line.trim_end().into()).collect();
    lines[0] = format!("{DIM}{}{DIM:#}", lines[0]);
    lines
}
