//! The answer about one object: a tree down to the cause, cut to fit a screen, and the ways forward.

use std::collections::{BTreeMap, HashSet};

use super::chain::{Chain, Link};
use super::diagnosis::{Diagnosis, State, badge};
use super::ways::{Kubectl, Way};
use crate::cli::screen::{Screen, count, printable};
use crate::cli::style::{BOLD, DIM};
use crate::text;

/// Past this many objects, only the branch to the most pressing cause goes on.
const MOST_OBJECTS: usize = 6;
const MOST_BRANCHES: usize = 3;
/// From this depth, the links that only pass a wait on are skipped.
const FULL_DEPTH: usize = 2;

pub(super) fn render(chain: &Chain<'_>, kubectl: &Kubectl, screen: &Screen) -> String {
    let mut tree = Tree { links: &chain.links, screen, lines: Vec::new(), shown: Vec::new() };
    tree.draw(0, 0, "", "");
    let Tree { mut lines, mut shown, .. } = tree;
    // The ways for a cause come before those for what waits for it.
    shown.rotate_left(1);
    let hidden = chain.links.len() - shown.len();
    lines.extend(list(&kubectl.ways(chain, shown), screen));
    if hidden > 0 {
        let note =
            format!("Not shown: {}. With -o json you get them all, and their commands.", count(hidden, "object"));
        lines.extend([String::new(), format!("{DIM}{note}{DIM:#}")]);
    }
    lines.join("\n") + "\n"
}

struct Tree<'a> {
    links: &'a [Link<'a>],
    screen: &'a Screen,
    lines: Vec<String>,
    shown: Vec<usize>,
}

impl Tree<'_> {
    /// Draws a link after `lead`, and all that belongs to it after `margin`.
    fn draw(&mut self, at: usize, depth: usize, lead: &str, margin: &str) {
        let links = self.links;
        let link = &links[at];
        self.lines.push(format!("{DIM}{lead}{DIM:#}{}", self.heading(&link.diagnosis, depth)));
        let stem = if link.branches.is_empty() { "  " } else { "│ " };
        let apply = link.diagnosis.apply.as_ref().filter(|_| depth == 0);
        let apply = apply.map(|apply| format!("{}\nIf it were deleted: ", apply.message)).unwrap_or_default();
        for line in self.screen.wrap(&(apply + &self.details(link, depth)), margin.chars().count() + 2) {
            self.lines.push(format!("{DIM}{margin}{stem}{DIM:#}{line}"));
        }
        self.shown.push(at);

        for (place, &branch) in link.branches.iter().enumerate() {
            let remaining = &link.branches[place..];
            if place >= MOST_BRANCHES || (place > 0 && self.shown.len() >= MOST_OBJECTS) {
                self.lines.push(format!("{DIM}{margin}└─ {}{DIM:#}", self.summary(remaining)));
                break;
            }
            let (branch, skipped) = if depth >= FULL_DEPTH { self.skip_to_cause(branch) } else { (branch, 0) };
            if skipped > 0 {
                self.lines.push(format!("{DIM}{margin}┆ through {}{DIM:#}", count(skipped, "other")));
            }
            let (fork, stem) = if remaining.len() == 1 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.draw(branch, depth + 1, &format!("{margin}{fork}"), &format!("{margin}{stem}"));
        }
    }

    /// Follows the leading branches to their end, or to a stuck link if none has been shown. Counts what it passes.
    fn skip_to_cause(&self, from: usize) -> (usize, usize) {
        let is_stuck = |at: &usize| self.links[*at].diagnosis.state == State::Stuck;
        let lacks_cause = !self.shown.iter().any(is_stuck);
        let next = |at: &usize| self.links[*at].branches.first().copied().filter(|_| !(lacks_cause && is_stuck(at)));
        std::iter::successors(Some(from), next).zip(0..).last().unwrap_or((from, 0))
    }

    fn heading(&self, diagnosis: &Diagnosis<'_>, depth: usize) -> String {
        let age = |time| self.screen.age(time);
        let mut facts = Vec::new();
        match diagnosis.deleted_at {
            Some(time) => facts.push(format!("deleted {} ago", age(time))),
            None if depth > 0 && diagnosis.state == State::WouldGo => {}
            None => facts.push("not being deleted".into()),
        }
        if let Some(time) = diagnosis.last_attempt_at {
            facts.push(format!("{}, the last {} ago", count(diagnosis.attempts as usize, "attempt"), age(time)));
        }
        let own = (diagnosis.state, diagnosis.reason.to_string(), "");
        let (state, reason, _) = if depth == 0 { diagnosis.headline() } else { own };
        let reason = match state {
            State::WouldGo | State::Waiting | State::Deleting => String::new(),
            _ => format!(": {}", printable(&reason)),
        };
        let facts = if facts.is_empty() { String::new() } else { format!("  {DIM}({}){DIM:#}", facts.join("; ")) };
        format!("{BOLD}{}{BOLD:#}  {}{reason}{facts}", diagnosis.key, badge(state))
    }

    fn details(&self, link: &Link<'_>, depth: usize) -> String {
        let Diagnosis { state, message, last_message, .. } = &link.diagnosis;
        let twin = self.shown.iter().map(|at| &self.links[*at].diagnosis).find(|other| other.message == *message);
        let mut lines = match (state, twin) {
            // Its branches say it better.
            (State::Waiting, _) if !link.waits_for.is_empty() => Vec::new(),
            (State::WouldGo, _) if depth > 0 => Vec::new(),
            (_, Some(twin)) if message.len() > 100 => vec![format!("the same as {}", twin.key)],
            _ => vec![message.clone()],
        };
        lines.extend(
            last_message.filter(|last| !message.contains(last)).map(|last| format!("the teardown says: {last}")),
        );
        if depth == 0 && !link.waits_for.is_empty() {
            let verb = if link.diagnosis.deleted_at.is_some() { "waits" } else { "would wait" };
            lines.push(format!("its teardown {verb} for {} to go", count(link.waits_for.len(), "referrer")));
        }
        // A referrer that is no branch was reached by another way first, or closes a cycle.
        if link.waits_for.len() > link.branches.len() {
            let branches: HashSet<_> = link.branches.iter().collect();
            let others =
                link.waits_for.iter().filter(|at| !branches.contains(at)).map(|at| self.links[*at].diagnosis.key);
            lines.push(format!("is referred to by {} as well", text::enumerate(others, 3)));
        }
        lines.join("\n")
    }

    /// "and 997 more: 2 stuck, 995 live".
    fn summary(&self, others: &[usize]) -> String {
        let mut counts = BTreeMap::new();
        others.iter().for_each(|at| *counts.entry(self.links[*at].diagnosis.state).or_insert(0) += 1);
        let counts = counts.iter().map(|(state, count)| format!("{count} {}", state.to_string().to_lowercase()));
        format!("and {} more: {}", others.len(), text::enumerate(counts, usize::MAX))
    }
}

/// Commands are never wrapped, so that they can be copied.
fn list(ways: &[Way], screen: &Screen) -> Vec<String> {
    let mut lines = Vec::new();
    if !ways.is_empty() {
        lines.extend([String::new(), format!("{BOLD}Ways forward, safest first{BOLD:#}")]);
    }
    for (way, number) in ways.iter().zip(1..) {
        let effect = screen.wrap(&format!("{}:", way.effect), 4).join("\n    ");
        lines.push(format!("{number:2}. {effect}"));
        lines.extend(way.commands.iter().map(|command| format!("      {BOLD}{}{BOLD:#}", printable(command))));
    }
    lines
}
