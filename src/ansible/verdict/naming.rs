//! How a block and a receipt name things.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use finale_apis::{BlockReason, Blocker, Finding};

use super::explain::{add_tasks, with};
use super::offer;
use super::things::{Excuse, Seen};
use crate::ansible::footprint::{Fate, Item, Keep, Made};
use crate::ansible::run::{Flag, Kind, Standing};
use crate::ansible::spec::Spec;
use crate::text;

/// For the lines of `keep` that a message offers.
const OFFER_LIMIT: usize = 5 * 1024;
/// For each list of a receipt.
const RECEIPT_LIMIT: usize = 1024;
/// For the reasons that a message gives one by one.
const REASONS_LIMIT: usize = 8;

/// Names the work that is left: each thing with the reason why no undo has taken it, and each call with its removal.
pub(super) fn add_left(blocker: &mut Blocker, spec: &Spec, left: &[Item<'_>], what: &str) {
    let why = |item: Item<'_>| match item.made.fate {
        Some(Fate::InUse) => Some(format!("{} claims something that would go with it", item.made.why)),
        Some(Fate::Spared | Fate::Refused) => Some(reason(item, &item.made.why).into()),
        _ => item.made.obstacle(false).filter(|_| spec.removes_leftovers()).map(Into::into),
    };
    add(blocker, left, |item| why(item).map_or(what.into(), |why| format!("{what}, since {why}")));
    let mut reasons = BTreeMap::<_, Vec<_>>::new();
    left.iter().for_each(|item| why(*item).into_iter().for_each(|why| reasons.entry(why).or_default().push(*item)));
    for (why, items) in reasons.iter().take(REASONS_LIMIT) {
        blocker.message += &format!("\nNot undone, since {why}: {}.", text::shorten(&list(items), 300));
    }
    let removals = with(&[], left.iter().filter_map(|item| removal(*item)));
    if !removals.is_empty() {
        blocker.message += "\nThese tasks remove the calls, once they have the same login as those that made them:";
        blocker.message.extend(removals.into_iter().take(5));
    }
}

/// A task to paste.
fn removal(item: Item<'_>) -> Option<String> {
    let call = item.made.thing.call.as_ref().filter(|call| !call.shown.is_empty())?;
    let login =
        item.become_user().map(|user| format!("\n    become: true\n    become_user: {}", serde_json::json!(user)));
    Some(format!("\n  - {}: {}{}", call.module, call.shown, login.unwrap_or_default()))
}

/// What a host has said of a thing may name it.
pub(super) fn reason<'a>(item: Item<'_>, why: &'a str) -> &'a str {
    if item.maker.task.is(Flag::Hidden) { "of a cause that no_log hides" } else { why }
}

/// "a, b on web, db; c on db", for the hosts that have the same.
pub(super) fn by_host(items: &[Item<'_>]) -> String {
    let (mut by_site, mut by_list) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    items.iter().for_each(|item| by_site.entry(item.site.name()).or_default().push(*item));
    by_site.into_iter().for_each(|(host, items)| by_list.entry(list(&items)).or_default().push(host));
    text::enumerate(by_list.iter().map(|(things, hosts)| format!("{things} on {}", text::enumerate(hosts, 5))), 2)
}

pub(super) fn unseen(spec: &Spec, unseen: &[(Item<'_>, String)]) -> Blocker {
    let items: Vec<_> = unseen.iter().map(|(item, _)| *item).collect();
    let causes: HashMap<_, _> = unseen.iter().map(|(item, cause)| (std::ptr::from_ref(item.made), cause)).collect();
    let mut blocker = Blocker::new(BlockReason::ObserveFailed, "the look cannot tell whether these things are gone:");
    add(&mut blocker, &items, |item| format!("cannot be looked for: {}", causes[&std::ptr::from_ref(item.made)]));
    let first = text::enumerate(causes.values().collect::<BTreeSet<_>>(), 2);
    blocker.message += &format!("\nThe cause: {first}");
    offer::advice(&mut blocker, "\nMend that, and have the teardown remove them first if it takes their server away. ");
    offer_to_keep(&mut blocker, "If they are gone, or meant to stay", spec, &items);
    blocker
}

pub(super) fn finding(item: Item<'_>, message: impl Into<String>) -> Finding {
    let mut finding = Finding::new(message);
    (finding.thing, finding.host) = (Some(item.made.thing.to_string()), Some(item.site.name().into()));
    finding
}

/// A line for each task, and a finding for each thing.
pub(super) fn add<'a>(blocker: &mut Blocker, items: &[Item<'a>], what: impl Fn(Item<'a>) -> String) {
    let groups = groups(items);
    let finding = |&item: &Item<'a>| {
        let mut finding = finding(item, what(item) + &particulars(item));
        finding.task = Some(item.maker.task.full_name());
        finding
    };
    add_tasks(blocker, groups.iter().map(|group| line(group)), groups.iter().map(|group| group.iter().map(finding)));
}

/// Too many things to list are offered by their tasks.
pub(super) fn offer_to_keep(blocker: &mut Blocker, purpose: &str, spec: &Spec, items: &[Item<'_>]) {
    let items = distinct(items);
    let patterns = with(&spec.teardown.keep, items.iter().map(|item| Keep::pattern(&item.made.thing)));
    if patterns.iter().map(|pattern| pattern.len() + 12).sum::<usize>() <= OFFER_LIMIT {
        offer::keep(blocker, purpose, &patterns);
    } else {
        offer::ignore_tasks(
            blocker,
            &with(&spec.teardown.ignore_tasks, items.iter().map(|item| item.maker.task.full_name())),
        );
    }
}

pub(super) fn lines(items: &[Item<'_>]) -> Vec<String> {
    groups(items).iter().map(|group| line(group)).collect()
}

/// What stays, under a title for each excuse.
pub(super) fn stays(seen: &Seen<'_>) -> Vec<(String, String)> {
    let mut lists = Vec::new();
    for (excuse, items) in &seen.stays {
        let mut by_title = BTreeMap::<_, Vec<_>>::new();
        for item in items {
            let own = title(*excuse, *item);
            let has_room = by_title.len() < REASONS_LIMIT || by_title.contains_key(&own);
            by_title.entry(if has_room { own } else { "with other reasons".into() }).or_default().push(*item);
        }
        lists.extend(by_title.into_iter().map(|(title, items)| (title, list(&items))));
    }
    lists
}

pub(super) fn title(excuse: Excuse, item: Item<'_>) -> String {
    let title = match excuse {
        Excuse::HandedOver => return format!("handed over to {}", item.made.why),
        Excuse::Spared => return format!("not undone, since {}", reason(item, &item.made.why)),
        Excuse::Unpurged => return format!("removed with its settings left, since {}", reason(item, &item.made.why)),
        Excuse::TakenAway => "taken away",
        Excuse::Kept => "kept",
        Excuse::Ignored => "of ignored tasks",
        Excuse::Shared => "shared set-up",
        Excuse::OfTeardown => "written by the teardown",
        Excuse::Remnant => "emptied or stopped",
        Excuse::Altered => "altered",
        Excuse::ByProduct => "by-products",
        Excuse::Suspected => "perhaps not ours",
    };
    title.into()
}

pub(super) fn name(Item { made: Made { thing, .. }, .. }: Item<'_>) -> String {
    match thing.kind {
        _ if thing.is_a_restart() => format!("the settings that {thing} had loaded"),
        _ if thing.standing == Standing::Gone => {
            format!("the {} of {thing}", if thing.kind == Kind::Unit { "stop" } else { "removal" })
        }
        Kind::File | Kind::Directory if !thing.part.is_empty() => format!("the mode or owner of {thing}"),
        Kind::User if !thing.part.is_empty() => format!("a membership of {thing}"),
        Kind::Unit if !thing.part.is_empty() => format!("a link to {thing}"),
        _ => thing.to_string(),
    }
}

pub(super) fn list(items: &[Item<'_>]) -> String {
    let names = with(&[], distinct(items).into_iter().map(name));
    let sizes = names.iter().scan(0, |size, name| Some(*size).inspect(|_| *size += name.len() + 2));
    text::enumerate(&names, sizes.take_while(|size| *size < RECEIPT_LIMIT).count())
}

/// Each name once on a machine, and without what is in a directory or a file that is listed itself.
pub(super) fn distinct<'a>(items: &[Item<'a>]) -> Vec<Item<'a>> {
    let directories = items.iter().filter(|item| matches!(item.made.thing.kind, Kind::Directory | Kind::File));
    let directories = directories.filter(|item| {
        item.made.thing.part.is_empty() && (item.made.is_work() || item.made.thing.kind == Kind::Directory)
    });
    let directories: HashSet<_> = directories.map(|item| (&item.site.host, Path::new(&item.made.thing.name))).collect();
    let is_within = |Item { site, made, .. }: &Item<'a>| {
        let mut above = Path::new(made.thing.path()).ancestors().skip(usize::from(made.thing.kind != Kind::Line));
        above.any(|directory| directories.contains(&(&site.host, directory)))
    };
    let mut listed = HashSet::new();
    let is_new = |item: &Item<'a>| {
        listed.insert((&item.site.host, item.made.thing.kind, &item.made.thing.name, &item.maker.task.key))
    };
    items.iter().copied().filter(|item| !is_within(item)).filter(is_new).collect()
}

fn groups<'a>(items: &[Item<'a>]) -> Vec<Vec<Item<'a>>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
    for item in distinct(items) {
        let at = *positions.entry((&item.maker.task.key, is_only_named(item))).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(item);
    }
    groups.sort_by_key(|group| group.first().map(|item| item.made.maker));
    groups
}

fn line(group: &[Item<'_>]) -> String {
    let hosts = text::enumerate(group.iter().map(|item| item.site.name()).collect::<BTreeSet<_>>(), 5);
    let things = text::enumerate(group.iter().map(|item| item.made.thing.to_string()).collect::<BTreeSet<_>>(), 5);
    let Some(first) = group.first() else { return things };
    let verb = if is_only_named(*first) { "may have made, in an apply that is not on record," } else { "made" };
    format!("{} on {hosts} {verb} {things}", first.maker.task)
}

fn is_only_named(item: Item<'_>) -> bool {
    item.made.thing.standing == Standing::Named
}

fn particulars(item: Item<'_>) -> String {
    let thing = &item.made.thing;
    let part = match thing.kind {
        Kind::User if !thing.part.is_empty() => ", as a member of a group that the task put it in",
        Kind::Unit if !thing.part.is_empty() => ", as a link that enables or masks it",
        Kind::Unit | Kind::Process => ", and running",
        _ => "",
    };
    let why = match item {
        _ if item.site.is_departed && item.made.is_stale => ". Its machine has left the inventory",
        _ if item.made.is_stale => ". The spec no longer names it",
        _ if is_only_named(item) => ". The history is unknown, and the task names it",
        _ => "",
    };
    format!("{part}{why}")
}
