//! Compares what a set should have with what the cluster has. It changes no object, but notes in the rows what it learns.

use std::collections::{BTreeMap, btree_map};

use finale_apis::EventReason;
use finale_apis::ManagementAction::Update;
use finale_apis::dependents::{JobResult, Row};
use kube::api::ObjectMeta;
use serde_json::Value;

use super::cluster::{Context, concurrently, entries, provider};
use super::model::entry::{self, Part};
use super::model::{AllSets, Cause, Content, Desired, Ledger, OwnedBy, SetError, is_offered, job, row};
use crate::managed::Journal;

const TERMINATING: &str = "it is being deleted, and will be made again once it is gone";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Diff {
    /// It is as the spec has it, or is a Job that has run and gone.
    Unchanged,
    Missing,
    /// It is ours, and differs from the spec or has no row. An object comes with its UID.
    Outdated(Option<String>),
    /// It is our Job, with this UID, and as the spec has it. But its TTL is yet to be held back, or to be let go.
    WrongTtl(Option<String>),
    /// It is ours, and has to go before it is replaced.
    Leaving,
    /// It is not ours, and may be taken with the UID and resourceVersion that it was seen with.
    Adoptable(Option<String>, Option<String>),
    /// The same, but another set may be waiting for that: it offers the object, or claims the entry.
    Offered(Option<String>, Option<String>),
    /// It is there, and not ours to change.
    Foreign(SetError),
    Failed(SetError),
}

impl Diff {
    pub fn is_ours(&self) -> bool {
        matches!(self, Self::Unchanged | Self::Outdated(_) | Self::WrongTtl(_) | Self::Leaving)
    }

    pub fn is_work(&self) -> bool {
        !matches!(self, Self::Unchanged | Self::Leaving)
    }

    pub fn error(&self) -> Option<&SetError> {
        if let Self::Foreign(error) | Self::Failed(error) = self { Some(error) } else { None }
    }
}

/// A diff for each, in their order.
pub(super) async fn compare(context: &Context, ledger: &mut Ledger, all: &[Desired], journal: &Journal) -> Vec<Diff> {
    let (mut diffs, lives): (Vec<_>, Vec<_>) = by_metadata(context, ledger, all).await.into_iter().unzip();
    let reads = all.iter().zip(&diffs).map(|(desired, diff)| read_job(context, ledger, &desired.row, diff));
    let seen = lives.into_iter().zip(concurrently(reads.collect()).await);
    for ((desired @ Desired { field, row, content, .. }, diff), (live, job)) in all.iter().zip(&mut diffs).zip(seen) {
        let Content::Object { manifest, replaces, .. } = content else { continue };
        match (job, ledger.rows.get_mut(&row::id(row))) {
            (Err(error), _) => *diff = Diff::Failed(error.about(field)),
            (Ok(job), Some(saved)) => {
                if job.is_some_and(|job| job::note(saved, manifest, &job)) {
                    let message = format!("{} has failed; {}", row.object, job::RETRY);
                    journal.warn(EventReason::JobFailed, &message).await;
                }
                if let Some(live) = live.as_ref().filter(|_| diff.is_ours()) {
                    note(context, desired, diff, live, saved);
                }
                correct_for_job(context, (desired, saved), live.as_ref(), diff);
            }
            (Ok(_), None) => {}
        }
        if *diff == Diff::Leaving && !replaces {
            *diff = Diff::Failed(SetError::new(TERMINATING).about(format!("{field}, {}", row.object)));
        }
    }
    diffs
}

/// The whole of a Job of ours, unless there is nothing more to learn from it.
async fn read_job(context: &Context, ledger: &Ledger, row: &Row, diff: &Diff) -> Result<Option<Value>, SetError> {
    let result = ledger.rows.get(&row::id(row)).and_then(|saved| saved.finished);
    let is_settled = *diff == Diff::Unchanged && result == Some(JobResult::Complete);
    let is_job = row.entry.is_none() && job::is_job(&row.object);
    if is_job && diff.is_ours() && !is_settled { context.account.get(row).await } else { Ok(None) }
}

/// Fills in what a row of an earlier release lacks.
fn note(context: &Context, desired: &Desired, diff: &Diff, live: &ObjectMeta, saved: &mut Row) {
    let Context { set, ownership, state, .. } = context;
    let may_be_adopted = matches!(desired.content, Content::Object { adopts: true, .. })
        || live.creation_timestamp < set.metadata.creation_timestamp;
    if saved.fields.is_none() && may_be_adopted {
        saved.adopted = Some(true);
    }
    if *diff == Diff::Unchanged {
        (saved.manifest, saved.fields) =
            (desired.digest(&state.salt), Some(ownership.fields_digest(&state.salt, live)));
    }
}

/// Corrects the diff of a Job by how it has finished.
fn correct_for_job(context: &Context, (desired, saved): (&Desired, &Row), live: Option<&ObjectMeta>, diff: &mut Diff) {
    let Context { set, ownership, state, .. } = context;
    let Content::Object { manifest, .. } = &desired.content else { return };
    match (&*diff, live) {
        (Diff::Missing | Diff::Leaving, _)
            if job::result_for(saved, desired.digest(&state.salt).as_deref()).is_some() =>
        {
            *diff = Diff::Unchanged;
        }
        (Diff::Unchanged, Some(live)) => {
            let Some(held_back) = job::held_back(&saved.object, manifest) else { return };
            let is_held_back = saved.applied == Some(ownership.fingerprint(&state.salt, &held_back, live));
            // Letting it go is the end of making it, and needs no right to update.
            if is_held_back == saved.finished.is_some() && (is_held_back || set.may(Update)) {
                *diff = Diff::WrongTtl(live.uid.clone());
            }
        }
        _ => {}
    }
}

/// Each diff, with the metadata of its object.
async fn by_metadata(context: &Context, ledger: &Ledger, all: &[Desired]) -> Vec<(Diff, Option<ObjectMeta>)> {
    let Context { account, ownership, state, .. } = context;
    let rows: Vec<_> = all.iter().map(|desired| &desired.row).filter(|row| row.entry.is_none()).collect();
    let objects = account.get_all_metadata(&rows).await;
    let is_of_a_set = |live| matches!(ownership.owner(live), OwnedBy::OtherSet(_) | OwnedBy::Predecessor(_));
    let sets = provider::all_sets(context, objects.iter().flatten().flatten().any(is_of_a_set)).await;
    let (mut objects, mut targets, mut diffs) = (objects.into_iter(), BTreeMap::new(), Vec::new());
    for Desired { field, row, content, .. } in all {
        let (saved, mut seen) = (ledger.rows.get(&row::id(row)), None);
        let diff = match content {
            Content::Object { manifest, adopts, .. } => objects.next().unwrap_or(Ok(None)).map(|live| {
                let Some(live) = live else { return Diff::Missing };
                let (live, applied) = (&*seen.insert(live), saved.and_then(|saved| saved.applied.as_deref()));
                let is_as = |manifest: &Value| applied == Some(&ownership.fingerprint(&state.salt, manifest, live));
                let is_applied = is_as(manifest) || job::held_back(&row.object, manifest).is_some_and(|it| is_as(&it));
                of_object(live, &ownership.owner(live), is_applied, *adopts, &sets, &ownership.set.namespace)
            }),
            Content::Entry(part) => {
                let key = (&row.object, &row.version);
                if let btree_map::Entry::Vacant(unread) = targets.entry(key) {
                    unread.insert(account.get(row).await);
                }
                match &targets[&key] {
                    Ok(target) => of_entry(context, target.as_ref(), part, saved.is_some()).await,
                    Err(error) => Err(error.clone()),
                }
            }
        };
        let subject = || format!("{field}, {}", row::describe(row));
        let diff = match diff {
            Ok(Diff::Foreign(error)) => Diff::Foreign(error.about(subject())),
            Ok(Diff::Failed(error)) | Err(error) => Diff::Failed(error.about(subject())),
            Ok(diff) => diff,
        };
        diffs.push((diff, seen));
    }
    diffs
}

fn of_object(live: &ObjectMeta, owner: &OwnedBy, is_applied: bool, adopts: bool, sets: &AllSets, home: &str) -> Diff {
    let conflict = |cause: &str| Diff::Foreign(SetError::new(format!("conflict: {cause}, or use another name")));
    match (owner, sets) {
        (OwnedBy::OtherSet(_) | OwnedBy::Predecessor(_), _)
            if adopts && is_offered(live) && live.deletion_timestamp.is_none() =>
        {
            Diff::Offered(live.uid.clone(), live.resource_version.clone())
        }
        // A manifest of another set may have our name under our tracking keys.
        (OwnedBy::OtherSet(uid) | OwnedBy::Predecessor(uid), Ok(sets)) if sets.contains_key(*uid) => {
            let first = if adopts { "" } else { "set adopt: true, and then " };
            let holder = sets[*uid].as_seen_from(home);
            conflict(&format!(
                "{holder} has it; {first}delete that set or take it out of its spec, to have it handed over"
            ))
        }
        (OwnedBy::OtherSet(_), Err(error)) => Diff::Foreign(error.clone().about("conflict: another set may have it")),
        // An instance that watches one namespace may never list all sets, and has to restore its own all the same.
        (OwnedBy::Predecessor(_), Err(error)) if error.cause != Cause::Forbidden => Diff::Failed(error.clone()),
        (OwnedBy::OtherSet(_) | OwnedBy::Nobody, _) if !adopts => {
            conflict("it exists, and this set did not make it; set adopt: true to take it over")
        }
        (OwnedBy::ThisSet, _) if live.deletion_timestamp.is_some() => Diff::Leaving,
        _ if live.deletion_timestamp.is_some() => Diff::Failed(SetError::new(TERMINATING)),
        (OwnedBy::ThisSet, _) if is_applied && !is_offered(live) => Diff::Unchanged,
        (OwnedBy::ThisSet, _) => Diff::Outdated(live.uid.clone()),
        _ => Diff::Adoptable(live.uid.clone(), live.resource_version.clone()),
    }
}

async fn of_entry(context: &Context, target: Option<&Value>, part: &Part, has_row: bool) -> Result<Diff, SetError> {
    let steps = entries::steps_to_add(context, target, part).await?;
    let target = target.unwrap_or(&Value::Null);
    let claimants = entry::claimants(target, &part.name).map_err(SetError::new)?;
    Ok(match claimants.contains(&context.ownership.set) {
        true if steps.is_empty() && has_row => Diff::Unchanged,
        true => Diff::Outdated(None),
        false if part.is_in(target) && !claimants.is_empty() => Diff::Offered(None, None),
        false if part.is_in(target) => Diff::Adoptable(None, None),
        false => Diff::Missing,
    })
}
