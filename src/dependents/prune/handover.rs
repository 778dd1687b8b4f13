//! Finds out which rows an heir waits for, offers it those, and tells who has taken them.

use std::collections::{BTreeMap, BTreeSet, btree_map};

use finale_apis::dependents::Row;
use kube::api::{ObjectMeta, Patch};
use serde_json::Value;

use super::status::{RowStatus, Statuses, Wanted};
use crate::dependents::cluster::{Context, concurrently, heirs};
use crate::dependents::model::heir::Heir;
use crate::dependents::model::{Cause, Ledger, OwnedBy, SetError, entry, is_offered, row};
use crate::managed::Journal;
use crate::text;

/// Whether the set is about to delete it.
pub(super) fn is_at_stake(row: &Row, status: &RowStatus) -> bool {
    row.retain.is_none() && matches!(status, RowStatus::Ours(_))
}

/// Keeps back what an heir wants and has a right to, and the Namespace or CRD that would take it along.
pub(super) async fn ask_who_inherits(context: &Context, ledger: &Ledger, statuses: &mut Statuses<'_>, heir: &Heir) {
    let title = heir.ownership.set.as_seen_from(&context.ownership.set.namespace);
    let wishes: Vec<_> = ledger.rows.values().filter(|row| heir.verbs_for(row).is_some()).collect();
    let touches = |row: &Row, wish: &Row| {
        (row.object == wish.object && row.entry == wish.entry)
            || (row::is_container(row) && row::contains(row, &wish.object))
    };
    let mut open: Vec<_> = statuses.iter_mut().filter(|(row, status)| is_at_stake(row, status)).collect();
    let asked = wishes.iter().copied().filter(|wish| open.iter().any(|(row, _)| touches(row, wish)));
    let allowed = heirs::allowed(context, heir, asked.collect()).await;
    for (row, status) in &mut open {
        let mut touched = allowed.as_ref().unwrap_or(&wishes).iter().filter(|wish| touches(row, wish));
        let (Some(first), RowStatus::Ours(live)) = (touched.clone().next(), &*status) else { continue };
        *status = if let Err(error) = &allowed {
            RowStatus::Unknown(error.clone().of_row(row).about(row::describe(row)))
        } else if touched.any(|wish| wish.object == row.object) {
            match needs_an_offer(context, row, heir).await {
                Ok(false) => continue,
                Ok(true) => {
                    let since = ledger.offered_at(row).filter(|_| row.entry.is_some() || is_offered(live));
                    let (live, heir, title) = (live.clone(), heir.ownership.set.clone(), title.clone());
                    RowStatus::Wanted(Wanted { live, heir, title, since })
                }
                Err(error) => RowStatus::Unknown(error),
            }
        } else {
            RowStatus::InUse(format!("{title} is waiting to adopt {}", row::describe(first)))
        };
    }
}

/// An entry needs none if it stays in any case, as it does once the heir has claimed it.
async fn needs_an_offer(context: &Context, row: &Row, heir: &Heir) -> Result<bool, SetError> {
    let Some(name) = &row.entry else { return Ok(true) };
    let target = context.account.get(row).await?.unwrap_or_default();
    Ok(entry::goes_with(&target, name, &context.ownership.set) && heir.would_share(row, &target))
}

/// Makes the offers that are due. An entry has no mark for that, since any set may share it.
pub(super) async fn offer(
    context: &Context,
    ledger: &mut Ledger,
    statuses: &Statuses<'_>,
    journal: &mut Journal,
) -> Result<(), SetError> {
    let due = statuses.iter().filter_map(|(row, status)| match status {
        RowStatus::Wanted(wanted) if wanted.since.is_none() => Some((*row, wanted)),
        _ => None,
    });
    let due: Vec<_> = due.collect();
    if due.is_empty() {
        return Ok(());
    }
    due.iter().for_each(|(row, _)| ledger.set_offered_at(row, Some(text::now())));
    ledger.save(journal).await?;
    let objects = due.iter().filter(|(row, _)| row.entry.is_none());
    let writes = objects.map(|(row, it)| mark(context, row, context.ownership.offer(&it.live)));
    let answers = concurrently(writes.collect()).await;
    for heir in due.iter().map(|(_, it)| &it.heir).collect::<BTreeSet<_>>() {
        heirs::wake(context, heir).await;
    }
    SetError::all(answers).map(drop)
}

/// Ends an offer that no heir is left for. Tells whether the object is still ours, which nobody can change after this.
pub(super) async fn take_back(context: &Context, row: &Row, live: &ObjectMeta) -> Result<bool, SetError> {
    if !is_offered(live) {
        return Ok(true);
    }
    mark(context, row, context.ownership.taking(live.uid.as_deref(), live.resource_version.as_deref())).await
}

/// Tells whether the write landed. If someone else wrote first, the next read decides anew.
async fn mark(context: &Context, row: &Row, patch: Value) -> Result<bool, SetError> {
    match context.account.patch(row, Patch::Merge(patch), false).await {
        Err(error) if error.cause == Cause::Conflict => Ok(false),
        answer => answer.map(|_| true).map_err(|error| error.of_row(row)),
    }
}

/// Drops rows that were seen to be no longer ours, and notes for the receipt which of them another set has.
pub(super) async fn drop_rows(context: &Context, ledger: &mut Ledger, rows: &[Row]) {
    let Context { account, ownership, .. } = context;
    let (home, mut targets) = (&ownership.set.namespace, BTreeMap::new());
    let has_receipt = ledger.outcome.is_some();
    let was_offered = |row: &&Row| has_receipt && row.entry.is_none() && ledger.offered_at(row).is_some();
    let offered: Vec<_> = rows.iter().filter(was_offered).collect();
    for (row, live) in offered.iter().zip(account.get_all_metadata(&offered).await) {
        let taken = live.ok().flatten().filter(|live| matches!(ownership.owner(live), OwnedBy::OtherSet(_)));
        let heir = taken.map(|live| ownership.other_named_by(&live));
        ledger.remove(row, heir.map(|heir| heir.map_or_else(|| "another set".into(), |it| it.as_seen_from(home))));
    }
    for row in rows {
        let mut heir = None;
        if let Some(name) = row.entry.as_ref().filter(|_| has_receipt) {
            if let btree_map::Entry::Vacant(unread) = targets.entry(&row.object) {
                unread.insert(account.get(row).await.ok().flatten().unwrap_or_default());
            }
            heir = entry::all_claimants(&targets[&row.object], name).unwrap_or_default().pop();
        }
        ledger.remove(row, heir.map(|heir| heir.as_seen_from(home)));
    }
}
