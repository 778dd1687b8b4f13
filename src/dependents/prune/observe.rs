//! Reads the status of the rows of one stage, and what holds them.

use std::collections::{BTreeMap, btree_map};
use std::time::Duration;

use finale_apis::dependents::Row;
use kube::api::ObjectMeta;

use super::foreground::{self, Dependents, Search};
use super::handover::{self, is_at_stake};
use super::others::OtherSets;
use super::status::{Awaited, LINGERING, RowStatus, Statuses};
use crate::dependents::cluster::{Context, provider};
use crate::dependents::model::usage;
use crate::dependents::model::{Ledger, OwnedBy, SetError, entry, row};
use crate::text;

/// A search for dependents lists every kind, so only so many namespaces are searched at once.
const MOST_SEARCHES: usize = 4;
/// How long the garbage collector has before the set looks for an object's dependents itself.
const COLLECTOR_GRACE: Duration = Duration::from_secs(2);

/// What the statuses are wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Delete,
    Report,
}

/// The status of each row.
pub(super) async fn read<'a>(context: &Context, rows: &'a [Row]) -> Statuses<'a> {
    let (read_at, mut unserved, mut statuses) = (text::now(), BTreeMap::new(), Vec::new());
    for (row, mut ours) in rows.iter().zip(read_ours(context, rows).await) {
        if row.retain.is_none() && matches!(context.account.discovery.in_any_version(row).await, Ok(None)) {
            let kind = (&row.object.group, &row.object.kind);
            if let btree_map::Entry::Vacant(unasked) = unserved.entry(kind) {
                let crd = provider::crd_of(&context.provider, &row.object).await;
                let answer = crd.and_then(|crd| context.state.crds.check_gone(&row.object, crd.as_deref()));
                unasked.insert(answer.map_err(|error| error.of_row(row).about(row::describe(row))));
            }
            ours = unserved[&kind].clone().and(ours);
        }
        statuses.push((row, RowStatus::of(row, ours, read_at)));
    }
    statuses
}

/// What is under each row's name, if that is ours.
async fn read_ours(context: &Context, rows: &[Row]) -> Vec<Result<Option<ObjectMeta>, SetError>> {
    let Context { account, ownership, .. } = context;
    let objects = account.get_all_metadata(&rows.iter().filter(|row| row.entry.is_none()).collect::<Vec<_>>()).await;
    let is_inherited = |live| matches!(ownership.owner(live), OwnedBy::Predecessor(_));
    let sets = provider::all_sets(context, objects.iter().flatten().flatten().any(is_inherited)).await;
    let if_ours = |live| Ok(ownership.is_ours_to_delete(&live, &sets)?.then_some(live));
    let (mut objects, mut ours) = (objects.into_iter(), Vec::new());
    for row in rows {
        let Some(name) = &row.entry else {
            ours.extend(objects.next().map(|live| live?.map_or(Ok(None), if_ours)));
            continue;
        };
        ours.push(account.get(row).await.and_then(|target| {
            let claimants = entry::claimants(&target.unwrap_or_default(), name);
            let claimants = claimants.map_err(|error| SetError::new(error).of_row(row).about(&row.object))?;
            Ok(claimants.contains(&ownership.set).then(ObjectMeta::default))
        }));
    }
    ours
}

/// Finds out what holds each row.
pub(super) async fn explain(
    context: &Context,
    ledger: &Ledger,
    statuses: &mut Statuses<'_>,
    others: &mut OtherSets,
    purpose: Purpose,
) {
    let patience = if purpose == Purpose::Delete { COLLECTOR_GRACE } else { LINGERING };
    ask_what_is_awaited(context, statuses, patience).await;
    // Last, to leave another set the least time to move in before the delete.
    list_if_needed(context, ledger, statuses, others, purpose).await;
    ask_the_heirs(context, ledger, statuses, others).await;
    ask_who_uses(context, statuses, others).await;
}

pub(super) async fn ask_the_heirs(context: &Context, ledger: &Ledger, statuses: &mut Statuses<'_>, others: &OtherSets) {
    match &others.heirs {
        Some(Ok(heirs)) => {
            for heir in heirs {
                handover::ask_who_inherits(context, ledger, statuses, heir).await;
            }
        }
        Some(Err(error)) => {
            for (_, status) in statuses.iter_mut().filter(|(row, status)| is_at_stake(row, status)) {
                *status = RowStatus::Unknown(error.clone().about("another set may be waiting to adopt it"));
            }
        }
        None => {}
    }
}

/// One list serves all stages, but a Namespace or a CRD is deleted only after a fresh one.
async fn list_if_needed(
    context: &Context,
    ledger: &Ledger,
    statuses: &Statuses<'_>,
    others: &mut OtherSets,
    purpose: Purpose,
) {
    let rows: Vec<_> = statuses.iter().filter(|(row, status)| is_at_stake(row, status)).map(|(row, _)| *row).collect();
    let has_containers = rows.iter().any(|row| row::is_container(row));
    let is_needed = if purpose == Purpose::Delete {
        has_containers || (!rows.is_empty() && others.heirs.is_none())
    } else {
        // A report can leave it to the delete that follows, unless it has to tell whether a block stands.
        let is_blocked = context.set.status.deletion.as_ref().is_some_and(|deletion| deletion.blocked_by.is_some());
        let has_offers = rows.iter().any(|row| ledger.offered_at(row).is_some());
        (is_blocked && has_containers && others.users.is_none()) || (has_offers && others.heirs.is_none())
    };
    if is_needed {
        others.list(context, ledger, has_containers).await;
    }
}

/// The collector is left alone with an object for as long as `patience`.
async fn ask_what_is_awaited(context: &Context, statuses: &mut Statuses<'_>, patience: Duration) {
    let objects =
        statuses.iter_mut().filter_map(|(_, it)| if let RowStatus::Terminating(it) = it { Some(it) } else { None });
    let objects: Vec<_> = objects.filter(|object| object.is_in_foreground()).collect();
    if objects.is_empty() {
        return;
    }
    let (owners, mut searches) = (foreground::owners_of_the_set(context).await, BTreeMap::new());
    // Until there is a block to explain, all that matters is whether the set may end the wait itself.
    let is_thorough = objects.iter().any(|object| object.has_lasted(LINGERING, text::now()));
    let uids: Vec<_> = objects.iter().filter_map(|object| object.live.uid.clone()).collect();
    let search = if is_thorough { Search::Thorough } else { Search::UntilInDoubt(&uids) };
    for object in objects {
        let (uid, namespace) = (object.live.uid.as_deref().unwrap_or_default(), &object.live.namespace);
        if let Some(reference) = owners.get(uid) {
            object.awaited = Awaited::ThisSet(Box::new(reference.clone()));
        } else if object.other_finalizers().is_empty() && object.has_lasted(patience, text::now()) {
            if searches.len() < MOST_SEARCHES && !searches.contains_key(namespace) {
                searches
                    .insert(namespace.clone(), Dependents::find(&context.account, namespace.as_deref(), search).await);
            }
            object.awaited = searches.get(namespace).map_or(Awaited::Unasked, |found| found.awaited_by(uid));
        }
    }
}

async fn ask_who_uses(context: &Context, statuses: &mut Statuses<'_>, others: &OtherSets) {
    let containers = statuses.iter_mut().filter(|(row, _)| row::takes_content_along(row));
    let containers: Vec<_> = containers.filter(|(_, status)| matches!(status, RowStatus::Ours(_))).collect();
    for (container, status) in containers {
        match &others.users {
            None => {}
            Some(Err(error)) => {
                let subject = format!("other sets may have objects in {}", container.object);
                *status = RowStatus::Unknown(error.clone().about(subject));
            }
            Some(Ok(sets)) => {
                let mut uses = Vec::new();
                for it in usage::uses(container, context.set.uid(), sets) {
                    if !went_with_its_target(context, it.row).await {
                        uses.push(it);
                    }
                }
                if !uses.is_empty() {
                    *status = RowStatus::InUse(usage::describe(&uses, &context.ownership.set.namespace));
                }
            }
        }
    }
}

/// A set makes a missing object again, but not the missing target of an entry.
async fn went_with_its_target(context: &Context, row: Option<&Row>) -> bool {
    let Some(row) = row.filter(|row| row.entry.is_some()) else { return false };
    matches!(context.account.discovery.in_any_version(row).await, Ok(Some(_)))
        && matches!(context.account.get_metadata(row).await, Ok(None))
}
