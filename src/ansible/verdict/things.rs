//! The look, held against the footprint: which things hold a deletion, and which only go on its receipt.

use std::collections::{BTreeMap, HashSet};

use finale_apis::BlockReason;
use finale_apis::ansible::RunKind;
use serde_json::Value;

use super::{Facts, Ruling, blocked, hosts, target};
use crate::ansible::footprint::{Fate, Item, Keep, Look};
use crate::ansible::history::{Entry, History};
use crate::ansible::run::{Flag, Kind, Outcome, Run, Sight, Standing};
use crate::ansible::spec::Spec;

/// Why a thing that is there holds nothing.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Excuse {
    Kept,
    Ignored,
    HandedOver,
    /// An undo has left it, for a reason of its own.
    Spared,
    /// A package that an undo has removed, and not purged.
    Unpurged,
    Shared,
    OfTeardown,
    Remnant,
    Altered,
    ByProduct,
    Suspected,
    /// It is not there: an apply took it away.
    TakenAway,
}

#[derive(Default)]
pub(super) struct Seen<'a> {
    /// Requested work that is still there.
    pub left: Vec<Item<'a>>,
    /// Requested work that the look could not see, with the cause.
    pub unseen: Vec<(Item<'a>, String)>,
    /// Requested work that is gone.
    pub gone: Vec<Item<'a>>,
    /// Those of `left` that are not as an apply left them.
    pub changed: Vec<Item<'a>>,
    pub stays: BTreeMap<Excuse, Vec<Item<'a>>>,
    /// What an undo has removed or put back, whether or not it was requested.
    pub undone: Vec<Item<'a>>,
    /// What could not be seen, and holds nothing all the same.
    pub unproven: Vec<Item<'a>>,
    /// The calls among those that the teardown has removed, or that were within something that is gone.
    gone_unseen: Vec<Item<'a>>,
}

/// What is looked at. It follows from the spec and the history alone, so the run and the verdict have the same steps.
pub(in crate::ansible) fn plan<'a>(spec: &Spec, history: &'a History) -> Look<'a> {
    plan_keeping(&spec.keep().unwrap_or_default(), spec, history)
}

fn plan_keeping<'a>(keep: &Keep, spec: &Spec, history: &'a History) -> Look<'a> {
    let holds = |item| excuse(spec, keep, item).is_none();
    let is_trusted = spec.trusts_teardown() && !spec.removes_leftovers() && history.teardown.succeeded_as.is_some();
    let sites = history.footprint.sites.iter().filter(|site| !(is_trusted && site.is_torn_down));
    // A machine that has left is not troubled for the sake of the receipt.
    let hosts: HashSet<_> = sites
        .filter(|site| !site.is_departed || (!spec.skips_departed_hosts() && site.items().any(holds)))
        .map(|site| &site.host)
        .collect();
    // To ask a module for absence, even in check mode, is only for what is meant to go.
    Look::at(&history.footprint, |item| {
        hosts.contains(&item.site.host) && !needs_no_look(item) && (item.made.thing.call.is_none() || holds(item))
    })
}

fn needs_no_look(Item { made, .. }: Item<'_>) -> bool {
    made.fate == Some(Fate::HandedOver) || made.thing.standing == Standing::Gone
}

/// The requested work on record, unless the user or another object has taken it off our hands.
pub(in crate::ansible) fn work<'a>(spec: &'a Spec, history: &'a History) -> impl Iterator<Item = Item<'a>> {
    let keep = spec.keep().unwrap_or_default();
    history.footprint.items().filter(move |item| excuse(spec, &keep, *item).is_none())
}

/// What the user means to stay is not handed over, since its heir would remove it.
pub(in crate::ansible) fn may_pass(spec: &Spec) -> impl Fn(Item<'_>) -> bool {
    let keep = spec.keep().unwrap_or_default();
    move |item| !matches!(excuse(spec, &keep, item), Some(Excuse::Kept | Excuse::Ignored))
}

pub(super) fn excuse(spec: &Spec, keep: &Keep, Item { maker, made, .. }: Item<'_>) -> Option<Excuse> {
    Some(match (made.thing.standing, made.fate) {
        (_, Some(Fate::HandedOver)) => Excuse::HandedOver,
        _ if keep.has(&made.thing) => Excuse::Kept,
        _ if maker.task.is_ignored(&spec.teardown.ignore_tasks) => Excuse::Ignored,
        (_, Some(Fate::Spared)) if spec.removes_leftovers() => Excuse::Spared,
        (Standing::Requested | Standing::Named, fate) if !matches!(fate, Some(Fate::Shared | Fate::Rewritten)) => {
            return None;
        }
        (_, Some(Fate::Refused)) => Excuse::Spared,
        (Standing::Requested | Standing::Named | Standing::OfTeardown, Some(Fate::Shared)) => Excuse::Shared,
        (Standing::OfTeardown, _) if maker.task.is(Flag::Shareable) => Excuse::Shared,
        (Standing::Requested | Standing::Named | Standing::OfTeardown, _) => Excuse::OfTeardown,
        (Standing::Altered, _) => Excuse::Altered,
        (Standing::ByProduct, _) => Excuse::ByProduct,
        (Standing::Suspected, _) => Excuse::Suspected,
        (Standing::Gone, _) => Excuse::TakenAway,
    })
}

/// It has the verdict if a machine that holds requested work did not answer.
pub(super) fn look(facts: Facts<'_>) -> Ruling<Seen<'_>> {
    let Facts { spec, history, .. } = facts;
    let keep = spec.keep().map_err(|problem| blocked(BlockReason::InvalidSpec, problem.to_string()))?;
    let (plan, mut seen) = (plan_keeping(&keep, spec, history), Seen::on_record(facts));
    if plan.is_empty() {
        return Ok(seen);
    }
    let run = facts.run(RunKind::Look)?;
    if let Some(error) = &run.error {
        return Err(blocked(BlockReason::ObserveFailed, format!("the look did not finish: {error}")));
    }
    let skipped: HashSet<_> = facts.skipped_hosts().flatten().map(String::as_str).collect();
    let is_skipped = |item: &Item<'_>| skipped.contains(&*item.site.host) || skipped.contains(item.site.name());
    // Such a machine is mostly one that a task with an entry has made, and that the checks then find gone.
    let makes_machines = history.entries().next().is_some();
    let mut unreachable = BTreeMap::new();
    for (item, sight) in plan.sights(run).filter(|(item, _)| !is_skipped(item)) {
        let is_named = item.made.thing.standing == Standing::Named;
        match (sight, excuse(spec, &keep, item)) {
            (Some(Sight::Gone), None) => match target::out_of_sight(facts, item) {
                Some(cause) => seen.unseen.push((item, cause.into())),
                None => seen.gone.push(item),
            },
            (Some(Sight::There | Sight::Orphan), None) | (Some(Sight::Orphan), Some(Excuse::ByProduct)) => {
                seen.left.push(item)
            }
            (Some(Sight::Changed), None) => {
                [&mut seen.left, &mut seen.changed].into_iter().for_each(|it| it.push(item))
            }
            (Some(Sight::Remnant), None) => seen.stays.entry(Excuse::Remnant).or_default().push(item),
            (Some(Sight::There | Sight::Changed | Sight::Orphan | Sight::Remnant), Some(excuse)) => {
                seen.stays.entry(excuse).or_default().push(item)
            }
            (Some(Sight::Gone), Some(_)) => {}
            (_, Some(excuse)) if excuse <= Excuse::Ignored => seen.unproven.push(item),
            (_, Some(_)) => {}
            (Some(Sight::Unreachable(_)), None) if makes_machines && item.maker.task.is(Flag::AddedHost) => {
                seen.unproven.push(item)
            }
            (Some(Sight::Unreachable(cause)), None) => drop(unreachable.insert(item.site.name(), (item.site, cause))),
            // The checks judge those.
            (Some(Sight::NoProbe), None) if is_named => {}
            (_, None) if is_named => seen.unproven.push(item),
            (Some(Sight::Unseen(_)), None) if item.maker.task.is(Flag::Hidden) => {
                seen.unseen.push((item, "hidden by no_log".into()))
            }
            (Some(Sight::Unseen(cause)), None) => seen.unseen.push((item, cause.clone())),
            (Some(Sight::NoProbe), None) => seen.unseen.push((item, "it has no Python from 3.8 on".into())),
            (_, None) => seen.unseen.push((item, "the look did not come to it".into())),
        }
    }
    target::refuse(facts, run.wrong_machines.iter().filter(|(host, _)| unreachable.contains_key(host.as_str())))?;
    hosts::seen_in_look(facts, &unreachable)?;
    Ok(seen)
}

impl<'a> Seen<'a> {
    /// What is known without a look.
    pub fn on_record(Facts { spec, history, .. }: Facts<'a>) -> Self {
        let (keep, mut seen) = (spec.keep().unwrap_or_default(), Self::default());
        for item in history.footprint.items() {
            let is_listed = |excuse: &Excuse| match item.made.thing.standing {
                Standing::Gone => *excuse == Excuse::Spared,
                _ => item.made.thing.call.is_some() || needs_no_look(item),
            };
            if let Some(excuse) = excuse(spec, &keep, item).filter(is_listed) {
                seen.stays.entry(excuse).or_default().push(item);
            }
            if item.made.fate == Some(Fate::Undone) {
                seen.undone.push(item);
                if !item.made.why.is_empty() {
                    seen.stays.entry(Excuse::Unpurged).or_default().push(item);
                }
            }
        }
        seen
    }

    pub fn has_any_gone(&self) -> bool {
        !self.gone.is_empty() || !self.undone.is_empty()
    }

    /// A module fails when what its thing was in is gone, or its server. Something else may then speak for the call.
    pub fn settle_calls(&mut self, present: &Run) {
        let gone: HashSet<_> = self.gone.iter().filter_map(|item| Some((&item.site.host, call_name(*item)?))).collect();
        let is_within_what_is_gone = |item: Item<'_>| {
            let arguments =
                item.made.thing.call.iter().flat_map(|call| call.arguments.values()).filter_map(Value::as_str);
            arguments
                .filter(|value| Some(*value) != call_name(item))
                .any(|value| gone.contains(&(&item.site.host, value)))
        };
        // The checks have the same call, and an opinion of it.
        let judged =
            present.results.iter().filter(|result| matches!(result.outcome, Outcome::Changed | Outcome::Blind));
        let judged: HashSet<_> =
            judged.flat_map(|result| result.claims.iter().map(|claim| (&result.host, &claim.part))).collect();
        for (item, cause) in std::mem::take(&mut self.unseen) {
            let is_gone = item.made.fate == Some(Fate::Removed) || is_within_what_is_gone(item);
            if is_gone
                || (item.made.thing.kind == Kind::Call && judged.contains(&(&item.maker.host, &item.made.thing.part)))
            {
                self.unproven.push(item);
                self.gone_unseen.extend(is_gone.then_some(item));
            } else {
                self.unseen.push((item, cause));
            }
        }
    }

    /// The tasks whose call needs no check any more, and those of which something is meant to stay, by [`of_entry`].
    pub fn tasks_settled_and_kept(&self) -> (HashSet<String>, HashSet<String>) {
        let of_item = |item: &Item<'_>| format!("{} {}", item.maker.task.id(), item.maker.host);
        let is_call = |item: &&Item<'_>| item.made.thing.kind == Kind::Call;
        let kept = [Excuse::Kept, Excuse::HandedOver, Excuse::Spared, Excuse::Shared]
            .into_iter()
            .filter_map(|excuse| self.stays.get(&excuse))
            .flatten();
        let settled = self.gone.iter().chain(&self.gone_unseen).chain(kept.clone()).filter(is_call);
        (settled.map(of_item).collect(), kept.map(of_item).collect())
    }
}

pub(super) fn of_entry(host: &str, entry: &Entry) -> String {
    format!("{} {host}", entry.task.id())
}

fn call_name(item: Item<'_>) -> Option<&str> {
    item.made.thing.call.as_ref().and(item.made.thing.name.split_once('/')).map(|(_, name)| name)
}
