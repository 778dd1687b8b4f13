//! What a deletion would do about each thing, as far as the spec and the history tell.

use std::collections::{HashMap, HashSet};

use super::things::{self, Excuse};
use super::undo;
use crate::ansible::footprint::{Item, Keep};
use crate::ansible::history::History;
use crate::ansible::logbook::{Listed, Listing, OnDeletion};
use crate::ansible::run::Standing;
use crate::ansible::spec::Spec;

/// More than fit in a logbook.
const MOST_LISTED: usize = 5000;

/// Requested work comes first, and a thing is listed once for all the hosts that have the same.
pub(in crate::ansible) fn listing(spec: &Spec, history: &History) -> Listing {
    let keep = spec.keep().unwrap_or_default();
    let undone = if spec.removes_leftovers() { undo::undo(spec, history, false).tried } else { Vec::new() };
    let undone: HashSet<_> = undone.iter().map(|item| item.id()).collect();
    let (mut all, mut positions, mut omitted) = (Vec::<Listed>::new(), HashMap::new(), 0);
    let mut add =
        |host: &str, thing: Option<String>, task: String, (on_deletion, detail): (OnDeletion, &'static str)| {
            let key = (thing.clone(), task.clone(), on_deletion, detail);
            if all.len() < MOST_LISTED && !positions.contains_key(&key) {
                positions.insert(key.clone(), all.len());
                all.push(Listed { hosts: Vec::new(), thing, task, on_deletion, detail: detail.into() });
            }
            match positions.get(&key).map(|at| &mut all[*at].hosts) {
                Some(hosts) if hosts.last().is_some_and(|last| last == host) => {}
                Some(hosts) => hosts.push(host.into()),
                None => omitted += 1,
            }
        };
    for (host, entry) in history.entries() {
        let outcome = match entry.task.is_ignored(&spec.teardown.ignore_tasks) {
            true => (OnDeletion::MayStay, "its task is ignored"),
            false if spec.reports_leftovers() => (OnDeletion::MayStay, "it is reported if it is left"),
            false => (OnDeletion::MustGo, "no look can see it, so other proof is needed"),
        };
        add(host, None, entry.task.full_name(), outcome);
    }
    let items = || history.footprint.items();
    for item in items().filter(|item| item.made.is_work()).chain(items().filter(|item| !item.made.is_work())) {
        let outcome = match undone.contains(&item.id()) {
            true => Some((OnDeletion::Undone, undo::done(item))),
            false => without_undo(spec, &keep, item),
        };
        if let Some(outcome) = outcome {
            add(item.site.name(), Some(item.made.thing.to_string()), item.maker.task.full_name(), outcome);
        }
    }
    let mut listing = Listing::new(all);
    listing.omitted += omitted;
    listing
}

fn without_undo(
    spec: &Spec,
    keep: &Keep,
    item @ Item { site, made, .. }: Item<'_>,
) -> Option<(OnDeletion, &'static str)> {
    let why = match things::excuse(spec, keep, item) {
        _ if made.thing.standing == Standing::Gone => return None,
        None if undo::is_skipped(spec, site) => "its host is in teardown.skipHosts",
        None if spec.trusts_teardown() && !site.is_departed => "the teardown is trusted, and nothing is looked at",
        None if spec.reports_leftovers() => "it is reported if it is left",
        None if made.is_stale => return Some((OnDeletion::MustGo, "it is stale, so the teardown may miss it")),
        None => {
            return Some((OnDeletion::MustGo, made.obstacle(false).filter(|_| spec.removes_leftovers()).unwrap_or("")));
        }
        Some(Excuse::Kept) => "it is in teardown.keep",
        Some(Excuse::Ignored) => "its task is ignored",
        Some(Excuse::HandedOver) => "another object has taken it over",
        Some(Excuse::Spared | Excuse::Unpurged | Excuse::Remnant) => "the undo has spared it",
        Some(Excuse::Shared | Excuse::OfTeardown) => "the teardown sets it up",
        Some(Excuse::Altered | Excuse::TakenAway) => "it was there before",
        Some(Excuse::ByProduct) => "it came along",
        Some(Excuse::Suspected) => "it may not be an apply's",
    };
    Some((OnDeletion::MayStay, why))
}
