//! Reads where the rows of one stage stand, and what holds them.

use std::collections::{BTreeMap, btree_map};
use std::time::Duration;

use finale_apis::dependents::Row;
use kube::api::ObjectMeta;

use super::collector::{self, Awaited, Dependents, Search};
use super::standing::{LINGERING, Standing};
use crate::dependents::entry::{self, writer};
use crate::dependents::marks::Holder;
use crate::dependents::peers::Peer;
use crate::dependents::problem::Problem;
use crate::dependents::session::Session;
use crate::dependents::{ledger, peers, reader, sets};
use crate::text;

/// A search for dependents lists every kind, so only so many namespaces are searched at once.
const MOST_SEARCHES: usize = 4;
/// How long the garbage collector has before the set looks for an object's dependents itself.
const COLLECTORS_TURN: Duration = Duration::from_secs(2);

/// The other sets, as far as this reconcile has listed them. That reads every set in the cluster, so it is done seldom.
#[derive(Default)]
pub(crate) struct Others(Option<Result<Vec<Peer>, Problem>>);

/// What the standings are wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Delete,
    Report,
}

/// Where each row stands.
pub(super) async fn look(session: &Session<'_>, rows: &[Row]) -> Vec<Standing> {
    let read_at = text::now();
    let objects: Vec<_> = rows.iter().filter(|row| row.entry.is_none()).collect();
    let objects = reader::read(session.account, &objects).await;
    let is_inherited = |live| matches!(session.marks.holder(live), Holder::Forerunner(_));
    // Another set's manifest may have our name under our tracking keys.
    let has_doubts = objects.iter().flatten().flatten().any(is_inherited);
    let live_sets = if has_doubts { sets::all(session.own).await } else { Ok(Vec::new()) };
    let if_ours = |live: ObjectMeta| match session.marks.holder(&live) {
        Holder::Us => Ok(Some(live)),
        Holder::Forerunner(uid) => {
            let is_a_rivals = live_sets.as_ref().map_err(Clone::clone)?.iter().any(|(other, _)| other == uid);
            Ok((!is_a_rivals).then_some(live))
        }
        Holder::Another(_) | Holder::Nobody => Ok(None),
    };
    let (mut objects, mut unserved) = (objects.into_iter(), BTreeMap::new());
    let mut standings = Vec::new();
    for row in rows {
        let mut ours = match &row.entry {
            None => objects
                .next()
                .unwrap_or_else(|| Err("it was not read".to_owned().into()))
                .and_then(|live| live.map_or(Ok(None), &if_ours)),
            Some(entry) => writer::read_target(session, row).await.and_then(|target| {
                let claimants = entry::claimants(&target.unwrap_or_default(), entry);
                let claimants = claimants.map_err(|problem| Problem::from(problem).about(&row.object))?;
                Ok(claimants.contains(&session.marks.set).then(ObjectMeta::default))
            }),
        };
        if row.retain.is_none() && matches!(session.account.kind_in_any_version(row).await, Ok(None)) {
            let kind = (&row.object.group, &row.object.kind);
            if let btree_map::Entry::Vacant(unasked) = unserved.entry(kind) {
                let answer = session.definitions.check_gone(session.own, &row.object).await;
                unasked.insert(answer.map_err(|problem| problem.about(ledger::describe(row))));
            }
            ours = unserved[&kind].clone().and(ours);
        }
        standings.push(Standing::of(row, ours, read_at));
    }
    standings
}

/// As [`look`], and with what holds each row.
pub(super) async fn examine(
    session: &Session<'_>,
    rows: &[Row],
    others: &mut Others,
    purpose: Purpose,
) -> Vec<Standing> {
    let mut standings = look(session, rows).await;
    let patience = if purpose == Purpose::Delete { COLLECTORS_TURN } else { LINGERING };
    ask_what_is_awaited(session, &mut standings, patience).await;
    // Last, to leave another set the least time to move in before the delete.
    ask_who_uses(session, rows, &mut standings, others, purpose).await;
    standings
}

/// The collector is left alone with an object for as long as `patience`.
async fn ask_what_is_awaited(session: &Session<'_>, standings: &mut [Standing], patience: Duration) {
    let endings =
        standings.iter_mut().filter_map(|it| if let Standing::Terminating(it) = it { Some(it) } else { None });
    let endings: Vec<_> = endings.filter(|ending| ending.is_with_the_collector()).collect();
    if endings.is_empty() {
        return;
    }
    let (owners, mut searches) = (collector::owners_of_the_set(session).await, BTreeMap::new());
    // Until there is a block to explain, all that matters is whether the set may end the wait itself.
    let is_thorough = endings.iter().any(|ending| ending.has_lasted(LINGERING, text::now()));
    let uids: Vec<_> = endings.iter().filter_map(|ending| ending.live.uid.clone()).collect();
    let search = if is_thorough { Search::Thorough } else { Search::UntilInDoubt(&uids) };
    for ending in endings {
        let (uid, namespace) = (ending.live.uid.as_deref().unwrap_or_default(), &ending.live.namespace);
        if let Some(reference) = owners.get(uid) {
            ending.awaited = Awaited::ThisSet(Box::new(reference.clone()));
        } else if ending.other_finalizers().is_empty() && ending.has_lasted(patience, text::now()) {
            if searches.len() < MOST_SEARCHES && !searches.contains_key(namespace) {
                searches
                    .insert(namespace.clone(), Dependents::find(session.account, namespace.as_deref(), search).await);
            }
            ending.awaited = searches.get(namespace).map_or(Awaited::Unasked, |found| found.awaited_by(uid));
        }
    }
}

async fn ask_who_uses(
    session: &Session<'_>,
    rows: &[Row],
    standings: &mut [Standing],
    others: &mut Others,
    purpose: Purpose,
) {
    let is_doomed = |row: &Row| ledger::is_container(row) && row.retain.is_none();
    let doomed = rows.iter().zip(standings).filter(|(row, it)| is_doomed(row) && matches!(it, Standing::Ours(_)));
    let doomed: Vec<_> = doomed.collect();
    if doomed.is_empty() {
        return;
    }
    // A report can leave it to the delete that follows, unless it has to tell whether a block still stands.
    let is_blocked = session.set.status.deletion.as_ref().is_some_and(|deletion| deletion.blocked_by.is_some());
    if purpose == Purpose::Delete || (is_blocked && others.0.is_none()) {
        others.0 = Some(sets::peers(session.own, session.account).await);
    }
    let Some(sets) = &others.0 else { return };
    for (container, standing) in doomed {
        let sets = match sets {
            Ok(sets) => sets,
            Err(problem) => {
                let subject = format!("other sets may have objects in {}", container.object);
                *standing = Standing::Unknown(problem.clone().about(subject));
                continue;
            }
        };
        let mut uses = Vec::new();
        for it in peers::uses(container, session.set.uid(), sets) {
            if !went_with_its_target(session, it.row).await {
                uses.push(it);
            }
        }
        if !uses.is_empty() {
            *standing = Standing::InUse(peers::describe(&uses, &session.marks.set.namespace));
        }
    }
}

/// A set makes a missing object again, but not the missing target of an entry.
async fn went_with_its_target(session: &Session<'_>, row: Option<&Row>) -> bool {
    let Some(row) = row.filter(|row| row.entry.is_some()) else { return false };
    let Ok(Some(kind)) = session.account.kind_in_any_version(row).await else { return false };
    matches!(session.account.get_metadata(&kind, &row.object).await, Ok(None))
}
