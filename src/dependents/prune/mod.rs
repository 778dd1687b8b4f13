//! Removes rows of the ledger, for a deletion and a pruning alike. A row goes only once it was seen to be gone.

mod foreground;
mod handover;
mod observe;
mod others;
mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use finale_apis::Finding;
use finale_apis::dependents::Row;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{ObjectMeta, Patch};
use serde_json::json;

pub(super) use self::foreground::owners_of_the_set;
use self::observe::{Purpose, ask_the_heirs, explain, read};
pub(super) use self::others::OtherSets;
pub(super) use self::status::Progress;
use self::status::{Awaited, RowStatus, Statuses, Terminating, progress, summary};
use super::cluster::provider::{self, NamespacePhase};
use super::cluster::{Context, entries, write_stage};
use super::model::{Cause, Ledger, SetError, Stage, is_offered, row};
use crate::managed::Journal;
use crate::text;

/// The pauses, in milliseconds, in which a stage may vanish without costing the set another reconcile.
const PAUSES: [u64; 4] = [50, 150, 400, 900];

/// What is left of the highest stage that is not gone. It changes nothing but the ledger.
pub(super) async fn check(context: &Context, ledger: &mut Ledger, others: &mut OtherSets, rows: Vec<Row>) -> Progress {
    for (stage, rows) in stages(rows) {
        let mut statuses = read(context, &rows).await;
        explain(context, ledger, &mut statuses, others, Purpose::Report).await;
        match progress(stage, &statuses, text::now()) {
            Progress::Done => handover::drop_rows(context, ledger, &rows).await,
            Progress::Blocked(mut blocker) => {
                if let Some(advice) = advice_on_lost_namespaces(context, &statuses).await {
                    blocker.message += &format!("\n{}", advice.message);
                    blocker.findings.insert(0, advice);
                }
                return Progress::Blocked(blocker);
            }
            pending => return pending,
        }
    }
    Progress::Done
}

/// A refusal is no absence even where the namespace is gone: one that was forced to end leaves its objects stored.
async fn advice_on_lost_namespaces(context: &Context, statuses: &Statuses<'_>) -> Option<Finding> {
    let is_refused = |status: &RowStatus| matches!(status, RowStatus::Unknown(it) if it.cause == Cause::Forbidden);
    let refused = statuses.iter().filter(|(_, status)| is_refused(status));
    let namespaces: BTreeSet<_> = refused.filter_map(|(row, _)| row.object.namespace.as_deref()).collect();
    for namespace in namespaces {
        if provider::namespace_phase(&context.provider, namespace).await != NamespacePhase::Active {
            let mut advice = Finding::new(format!(
                "A RoleBinding cannot help in {namespace}, since that namespace was deleted. Grant the account get \
                 with a ClusterRoleBinding, or create the namespace and its RoleBinding again"
            ));
            advice.thing = Some(format!("Namespace {namespace}"));
            return Some(advice);
        }
    }
    None
}

/// Removes stage after stage, until one lingers or the user asks for something else. Returns what is left of it.
pub(super) async fn remove(
    context: &Context,
    ledger: &mut Ledger,
    others: &mut OtherSets,
    rows: Vec<Row>,
    journal: &mut Journal,
) -> Result<Option<String>, SetError> {
    for (stage, rows) in stages(rows) {
        // A stage may take away the rights with which the one above it was seen to be gone.
        ledger.save(journal).await?;
        if journal.is_superseded() {
            return Ok(Some(format!("{stage}: not begun")));
        }
        let mut statuses = read(context, &rows).await;
        explain(context, ledger, &mut statuses, others, Purpose::Delete).await;
        stop_holding_owners(&statuses, journal).await?;
        let offered = handover::offer(context, ledger, &statuses, journal).await;
        remove_stage(context, stage, statuses).await.and(offered)?;
        let mut statuses = read(context, &rows).await;
        for pause in PAUSES {
            if !statuses.iter().any(|(_, status)| is_leaving(status)) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
            statuses = read(context, &rows).await;
        }
        if progress(stage, &statuses, text::now()) != Progress::Done {
            return Ok(Some(summary(stage, &statuses)));
        }
        handover::drop_rows(context, ledger, &rows).await;
    }
    Ok(None)
}

/// While a gate puts off the pruning: whether an heir waits for an offer. It changes nothing but the ledger.
pub(super) async fn owes_an_offer(
    context: &Context,
    ledger: &mut Ledger,
    others: &mut OtherSets,
    rows: &[Row],
) -> bool {
    let statuses = read_for_heirs(context, ledger, others, rows).await;
    statuses.iter().any(|(_, status)| matches!(status, RowStatus::Wanted(it) if it.since.is_none()))
}

/// Makes those offers, and deletes nothing. An object that is handed over leaves no gap.
pub(super) async fn only_offer(
    context: &Context,
    ledger: &mut Ledger,
    others: &mut OtherSets,
    rows: &[Row],
    journal: &mut Journal,
) -> Result<(), SetError> {
    let statuses = read_for_heirs(context, ledger, others, rows).await;
    handover::offer(context, ledger, &statuses, journal).await
}

/// Drops the rows that an heir has taken, and tells which of the rest are wanted.
async fn read_for_heirs<'a>(
    context: &Context,
    ledger: &mut Ledger,
    others: &mut OtherSets,
    rows: &'a [Row],
) -> Statuses<'a> {
    let mut statuses = read(context, rows).await;
    for (row, status) in &statuses {
        if matches!(status, RowStatus::NotFound) && ledger.offered_at(row).is_some() {
            ledger.remove(row, None);
        }
    }
    if others.heirs.is_none() && statuses.iter().any(|(row, status)| handover::is_at_stake(row, status)) {
        others.list(context, ledger, false).await;
    }
    ask_the_heirs(context, ledger, &mut statuses, others).await;
    statuses
}

/// Whether it may go at any moment, with no more work of ours.
fn is_leaving(status: &RowStatus) -> bool {
    matches!(status, RowStatus::Terminating(_)) || matches!(status, RowStatus::Ours(live) if is_offered(live))
}

/// Takes the set's annotations and claims off all that it has, and leaves it.
pub(super) async fn disown(context: &Context, mut rows: Vec<Row>) -> Result<(), SetError> {
    rows.iter_mut().for_each(|row| row.retain = Some(true));
    let mut errors = Vec::new();
    for (stage, rows) in stages(rows) {
        match remove_stage(context, stage, read(context, &rows).await).await {
            Ok(unread) => errors.extend(unread),
            Err(error) => errors.push(error),
        }
    }
    SetError::unless_none(errors)
}

fn stages(rows: Vec<Row>) -> Vec<(Stage, Vec<Row>)> {
    let mut stages: BTreeMap<_, Vec<_>> = BTreeMap::new();
    rows.into_iter().for_each(|row| stages.entry(Stage::of(&row)).or_default().push(row));
    stages.into_iter().rev().collect()
}

/// Lets an owner that the set deletes go before the set. Its deletion still deletes the set.
async fn stop_holding_owners(statuses: &Statuses<'_>, journal: &mut Journal) -> Result<(), SetError> {
    for (_, status) in statuses {
        if let RowStatus::Terminating(Terminating { awaited: Awaited::ThisSet(owner), .. }) = status {
            let loose = OwnerReference { block_owner_deletion: Some(false), ..*owner.clone() };
            journal.replace_owner(Some(&owner.uid), Some(loose)).await.map_err(SetError::new)?;
        }
    }
    Ok(())
}

/// Deletes, or retains, all of one stage that is ours. Returns why any of it could not be read.
async fn remove_stage(context: &Context, stage: Stage, statuses: Statuses<'_>) -> Result<Vec<SetError>, SetError> {
    let (mut writes, mut unread) = (Vec::new(), Vec::new());
    let write = async |row, live: Box<ObjectMeta>, is_overdue| {
        remove_row(context, row, &live, is_overdue).await.map_err(|error| error.of_row(row))
    };
    for (row, status) in statuses {
        match status {
            RowStatus::Ours(live) => writes.push(write(row, live, false)),
            RowStatus::Terminating(it) if it.awaited == Awaited::Nothing => writes.push(write(row, it.live, true)),
            RowStatus::Terminating(it) if it.would_leave_its_dependents() => writes.push(write(row, it.live, false)),
            RowStatus::Unknown(error) => unread.push(error),
            _ => {}
        }
    }
    SetError::all(write_stage(stage, writes).await).map(|_| unread)
}

/// With `is_overdue`, it does what the garbage collector would, and ends a foreground deletion.
async fn remove_row(context: &Context, row: &Row, live: &ObjectMeta, is_overdue: bool) -> Result<(), SetError> {
    if let Some(entry) = &row.entry {
        return entries::remove(context, row, entry).await.map_err(|error| error.of_row(row).about(row::describe(row)));
    }
    let Context { account, ownership, .. } = context;
    let patch = |body| account.patch(row, Patch::Merge(body), false);
    if !handover::take_back(context, row, live).await? {
        return Ok(());
    }
    if row.retain == Some(true) {
        return patch(ownership.removal(live)).await.map(drop);
    }
    if !is_overdue {
        return account.delete(row, live.uid.as_deref().unwrap_or_default()).await;
    }
    let metadata = json!({"uid": live.uid, "resourceVersion": live.resource_version, "finalizers": null});
    let Err(error) = patch(json!({ "metadata": metadata })).await else { return Ok(()) };
    // The collector may have come first.
    let now = account.get_metadata(row).await?;
    if now.is_some_and(|now| now.resource_version == live.resource_version) { Err(error) } else { Ok(()) }
}
