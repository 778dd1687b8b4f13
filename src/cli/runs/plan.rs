//! A plan, as a person reads it.

use anstyle::Style;
use finale_apis::ansible::{Plan, PlannedAction};
use serde_json::{Value, json};

use super::subject::Pages;
use crate::ansible::logbook::{self, PlanPage, PlanStep};
use crate::cli::Failure;
use crate::cli::screen::{escaped, printable};
use crate::cli::style::{ADDED, ASIDE, BOLD, CHANGED, DIM, REMOVED, WARNING};
use crate::text;

pub(super) struct Review {
    plan: Plan,
    /// From the logbook or, if that has lost them, from the status and without diffs.
    steps: Vec<PlanStep>,
    has_diffs: bool,
}

impl Review {
    pub fn new(plan: &Plan, pages: &Pages) -> Result<Self, Failure> {
        let page = pages.json::<PlanPage>(logbook::PLAN)?.filter(|page| page.id == plan.id);
        let bare =
            || plan.changes.iter().map(|change| PlanStep { change: change.clone(), diffs: Vec::new() }).collect();
        Ok(Self { plan: plan.clone(), has_diffs: page.is_some(), steps: page.map_or_else(bare, |page| page.steps) })
    }

    pub fn json(&self) -> Value {
        let mut plan = json!(self.plan);
        (plan["changes"], plan["omittedChanges"]) = (json!(self.steps), self.omitted().into());
        plan
    }

    fn omitted(&self) -> usize {
        (self.plan.changes.len() + self.plan.omitted_changes.unwrap_or_default() as usize)
            .saturating_sub(self.steps.len())
    }

    pub fn render(&self) -> String {
        let Plan { id, cause, commit, .. } = &self.plan;
        let commit = commit.as_ref().map(|commit| format!(", commit {}", printable(commit))).unwrap_or_default();
        let mut lines = vec![format!("{BOLD}Plan {}{BOLD:#}  {DIM}({cause}{commit}){DIM:#}", printable(id))];
        self.steps.iter().for_each(|step| lines.extend([String::new()].into_iter().chain(render_step(step))));
        let count = |action| self.steps.iter().filter(|step| step.change.action == action).count();
        let [changes, prunes, doubts] =
            [PlannedAction::Change, PlannedAction::Prune, PlannedAction::Unforeseeable].map(count);
        let omitted =
            if self.omitted() > 0 { format!(", and {} more that do not fit", self.omitted()) } else { String::new() };
        lines.push(format!("\n{changes} to change, {prunes} to prune, {doubts} unforeseeable{omitted}."));
        lines.extend(
            (!self.has_diffs)
                .then(|| "The logbook does not have its diffs. Request a reconcile to have them again.".into()),
        );
        lines.join("\n") + "\n"
    }
}

fn render_step(PlanStep { change, diffs }: &PlanStep) -> Vec<String> {
    let (sign, style, what) = match change.action {
        PlannedAction::Prune => ('-', REMOVED, format!("prune {}", change.thing.as_deref().unwrap_or_default())),
        PlannedAction::Change => ('~', CHANGED, change.task.clone()),
        _ => ('?', WARNING, change.task.clone()),
    };
    let on = |hosts: &[String]| format!("{DIM}on {}{DIM:#}", printable(&text::enumerate(hosts, 10)));
    let more = change.omitted_hosts.map(|more| format!("{DIM} and {more} more{DIM:#}")).unwrap_or_default();
    let mut lines = vec![format!("{style}{sign} {}{style:#}  {}{more}", printable(&what), on(&change.hosts))];
    lines.extend(change.message.iter().map(|message| format!("  {}", printable(message))));
    for diff in diffs {
        lines.extend((!diff.hosts.is_empty() && diff.hosts != change.hosts).then(|| on(&diff.hosts)));
        lines.extend(escaped(&diff.text).lines().map(|line| {
            let style = match line.chars().next() {
                _ if line.starts_with("--- ") || line.starts_with("+++ ") => BOLD,
                Some('+') => ADDED,
                Some('-') => REMOVED,
                Some('@') => ASIDE,
                _ => Style::new(),
            };
            format!("{style}{line}{style:#}")
        }));
    }
    lines
}
