//! What an undo takes, what a block says of one, and whether one has failed.

use std::collections::HashSet;

use finale_apis::{Blocker, Risk};

use super::things::{self, Excuse, Seen};
use super::{naming, offer};
use crate::ansible::footprint::{Fate, Footprint, Item, Look, Site};
use crate::ansible::history::History;
use crate::ansible::run::{Flag, Kind, Run, Sight, Standing};
use crate::ansible::spec::Spec;
use crate::text;

/// The things that an undo is for.
pub(in crate::ansible) struct Undo<'a> {
    pub tried: Vec<Item<'a>>,
    /// Work that it leaves without a try, with the reason.
    pub declined: Vec<(Item<'a>, &'static str)>,
}

/// It follows from the spec and the history alone, so the run and what is made of it have the same steps.
pub(in crate::ansible) fn undo<'a>(spec: &Spec, history: &'a History, is_prune: bool) -> Undo<'a> {
    let keep = spec.keep().unwrap_or_default();
    let may_go = |item: Item<'_>| {
        let excuse = things::excuse(spec, &keep, item);
        let is_ours = !matches!(
            excuse,
            Some(Excuse::Kept | Excuse::Ignored | Excuse::HandedOver | Excuse::Shared | Excuse::OfTeardown)
        );
        is_ours && !is_skipped(spec, item.site) && item.made.fate != Some(Fate::InUse)
    };
    let items = if is_prune { history.footprint.to_prune(may_go) } else { history.footprint.to_undo(may_go) };
    // A machine that has left is not troubled for the sake of by-products.
    let with_work: HashSet<_> = items.iter().filter(|item| item.made.is_work()).map(|item| &item.site.host).collect();
    let mut undo = Undo { tried: Vec::new(), declined: Vec::new() };
    for item in items.iter().copied().filter(|item| !item.site.is_departed || with_work.contains(&item.site.host)) {
        match item.made.obstacle(is_prune) {
            Some(obstacle) => undo.declined.push((item, obstacle)),
            None => undo.tried.push(item),
        }
    }
    undo
}

pub(super) fn is_skipped(spec: &Spec, site: &Site) -> bool {
    (site.is_departed && spec.skips_departed_hosts()) || spec.teardown.skip_hosts.iter().any(|it| it == site.name())
}

impl<'a> Undo<'a> {
    pub fn steps(&self) -> Look<'a> {
        Look::to_undo(&self.tried)
    }

    /// For the Events of a prune: what it has undone, and what stays.
    pub fn summary(&self, steps: &Look<'a>, run: &Run) -> (String, String) {
        let (mut undone, mut stays) =
            (Vec::new(), self.declined.iter().map(|(item, why)| (*item, *why)).collect::<Vec<_>>());
        for (item, sight) in steps.sights(run) {
            match sight {
                Some(Sight::Undone | Sight::Unpurged(_)) => undone.push(item),
                Some(Sight::Spared(why) | Sight::Refused(why)) if item.made.is_work() => stays.push((item, why)),
                _ => {}
            }
        }
        let stays = stays.iter().map(|(item, why)| {
            format!("{} on {}, since {}", item.made.thing, item.site.name(), naming::reason(*item, why))
        });
        (naming::by_host(&undone), text::enumerate(stays, 20))
    }
}

/// Why an undo's run has to be made again. What is no requested work is worth no wait.
pub(in crate::ansible) fn undo_failure(steps: &Look<'_>, run: &Run) -> Option<String> {
    let is_skipped =
        |item: &Item<'_>| run.skipped_hosts.contains(&item.site.host) || run.skipped_hosts.contains(item.site.name());
    let cause = |(item, sight): (Item<'_>, Option<&Sight>)| {
        let cause = match sight {
            // The look decides whether such a machine may be away.
            Some(Sight::Unreachable(_)) if item.maker.task.is(Flag::AddedHost) => return None,
            Some(Sight::Unreachable(cause)) => {
                return Some(format!("could not reach {}: {cause}", item.site.name()));
            }
            Some(Sight::Unseen(_)) if item.maker.task.is(Flag::Hidden) => "hidden by no_log",
            Some(Sight::Unseen(cause)) => cause,
            None => "it did not come to that",
            Some(_) => return None,
        };
        Some(format!("failed for {} on {}: {cause}", item.made.thing, item.site.name()))
    };
    let work = steps.sights(run).filter(|(item, _)| item.made.is_work() && !is_skipped(item));
    let causes = text::enumerate(super::explain::with(&[], work.filter_map(cause)), 3);
    let failure = run.error.as_ref().map(|error| format!("did not finish: {error}"));
    failure.or((!causes.is_empty()).then_some(causes)).map(|failure| format!("the undo {failure}"))
}

/// Offers `leftovers: Remove`, if that would undo any of the work that is left.
pub(super) fn offer(blocker: &mut Blocker, spec: &Spec, history: &History, seen: &Seen<'_>) {
    if spec.removes_leftovers() {
        return;
    }
    let ids = |items: &mut dyn Iterator<Item = &Item<'_>>| items.map(|item| item.id()).collect::<HashSet<_>>();
    let (there, changed) =
        (ids(&mut seen.left.iter().chain(seen.stays.values().flatten())), ids(&mut seen.changed.iter()));
    let mut tried = undo(spec, history, false).tried;
    tried.retain(|item| {
        (there.contains(&item.id()) || item.made.thing.standing == Standing::Gone) && !changed.contains(&item.id())
    });
    if !tried.iter().any(|item| item.made.is_work()) {
        return;
    }
    let (going, mut plan) = (ids(&mut tried.iter()), Vec::new());
    for verb in ["stop", "remove", "take our lines out of", "restore", "reverse", "remove what came along:"] {
        let things = naming::by_host(&tried.iter().copied().filter(|item| action(*item) == verb).collect::<Vec<_>>());
        plan.extend((!things.is_empty()).then(|| format!("{verb} {things}")));
    }
    let rest: Vec<_> = seen.left.iter().copied().filter(|item| !going.contains(&item.id())).collect();
    plan.extend((!rest.is_empty()).then(|| format!("leave {}", naming::by_host(&rest))));
    offer::set(blocker, "To have Finale undo the work", "leftovers", "Remove".into(), " Remove");
    let plan = format!("That would {}. It spares what holds data, or what something else needs", plan.join("; "));
    blocker.message += &format!("\n{plan}.");
    if let Some(fix) = blocker.fixes.last_mut() {
        (fix.description, fix.risk) = (format!("{}. {plan}", fix.description), Risk::TearsDown);
    }
}

fn action(Item { made, .. }: Item<'_>) -> &'static str {
    match (made.thing.standing, made.thing.kind) {
        (Standing::Gone, _) => "reverse",
        (Standing::ByProduct, _) => "remove what came along:",
        (_, Kind::Process) => "stop",
        (_, Kind::Unit) if made.thing.part.is_empty() => "stop",
        _ if made.thing.has_a_copy() => "restore",
        (_, Kind::Line) => "take our lines out of",
        _ => "remove",
    }
}

/// What an undo has done to a thing.
pub(super) fn done(item @ Item { made, .. }: Item<'_>) -> &'static str {
    match (action(item), made.thing.kind) {
        _ if made.thing.is_a_restart() => "restarted or reloaded",
        ("reverse", Kind::Unit) => "started again",
        ("reverse", _) => "put back",
        (_, Kind::Unit) if !made.thing.part.is_empty() => "its link removed",
        (_, Kind::User) if !made.thing.part.is_empty() => "taken out of a group",
        (_, Kind::Unit | Kind::Process) => "stopped",
        ("restore", _) if made.thing.kind != Kind::Line => "its mode and owner restored",
        ("restore", _) => "restored",
        (_, Kind::Line) => "our lines taken out",
        _ => "removed",
    }
}

/// For the Event of a prune.
pub(in crate::ansible) fn handed_over(footprint: &Footprint) -> Option<String> {
    let things: Vec<_> = footprint.items().filter(|item| item.made.fate == Some(Fate::HandedOver)).collect();
    (!things.is_empty()).then(|| format!("handed {} over to other objects", naming::by_host(&things)))
}
