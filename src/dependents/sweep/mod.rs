//! Removes rows of the ledger, for a deletion and a pruning alike. A row goes only once it was seen to be gone.

mod collector;
mod look;
mod standing;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use finale_apis::dependents::Row;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;
use serde_json::json;

use self::collector::Awaited;
pub(super) use self::look::Others;
use self::look::{Purpose, examine, look};
pub(super) use self::standing::Left;
use self::standing::{Ending, Standing, judge, progress};
use super::account::Patch;
use super::entry::writer;
use super::ledger::{self, Ledger, Stage};
use super::problem::{Cause, Problem};
use super::session::{Session, writes_of};
use super::{kinds, sets};
use crate::managed::Journal;
use crate::text;

/// The pauses, in milliseconds, in which a stage may vanish without costing the set another pass.
const PAUSES: [u64; 4] = [50, 150, 400, 900];

/// What is left of the highest stage that is not gone. It changes nothing but the ledger.
pub(super) async fn observe(session: &Session<'_>, ledger: &mut Ledger, others: &mut Others, rows: Vec<Row>) -> Left {
    for (stage, rows) in stages(rows) {
        let standings = examine(session, &rows, others, Purpose::Report).await;
        match judge(stage, &rows, &standings, text::now()) {
            Left::Nothing => strike(ledger, &rows),
            Left::Held(mut blocker) => {
                blocker.message += &advice_on_lost_namespaces(session, &rows, &standings).await;
                return Left::Held(blocker);
            }
            left => return left,
        }
    }
    Left::Nothing
}

/// A refusal is no absence even where the namespace is gone: one that was forced to end leaves its objects stored.
async fn advice_on_lost_namespaces(session: &Session<'_>, rows: &[Row], standings: &[Standing]) -> String {
    let is_refused = |standing: &Standing| matches!(standing, Standing::Unknown(it) if it.cause == Cause::Forbidden);
    let refused = rows.iter().zip(standings).filter(|(_, standing)| is_refused(standing));
    let namespaces: BTreeSet<_> = refused.filter_map(|(row, _)| row.object.namespace.as_deref()).collect();
    for namespace in namespaces {
        if sets::is_past_granting(session.own, namespace).await {
            return format!(
                "\nA RoleBinding cannot help in {namespace}, since that namespace was deleted. Grant the account get \
                 with a ClusterRoleBinding, or create the namespace and its RoleBinding again"
            );
        }
    }
    String::new()
}

/// Removes stage after stage, until one lingers or the user asks for something else. Returns how much is left of that one.
pub(super) async fn remove(
    session: &Session<'_>,
    ledger: &mut Ledger,
    others: &mut Others,
    rows: Vec<Row>,
    journal: &mut Journal,
) -> Result<Option<String>, Problem> {
    for (stage, rows) in stages(rows) {
        // A stage may take away the rights with which the one above it was seen to be gone.
        ledger.save(journal).await?;
        if journal.is_superseded() {
            return Ok(Some(format!("{stage}: not begun")));
        }
        let standings = examine(session, &rows, others, Purpose::Delete).await;
        stop_holding_owners(&standings, journal).await?;
        let_go(session, stage, &rows, standings).await?;
        let mut standings = look(session, &rows).await;
        for pause in PAUSES {
            if !standings.iter().any(|standing| matches!(standing, Standing::Terminating(_))) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
            standings = look(session, &rows).await;
        }
        if judge(stage, &rows, &standings, text::now()) != Left::Nothing {
            return Ok(Some(progress(stage, &standings)));
        }
        strike(ledger, &rows);
    }
    Ok(None)
}

/// Takes the set's marks and claims off all that it has, and leaves it.
pub(super) async fn disown(session: &Session<'_>, mut rows: Vec<Row>) -> Result<(), Problem> {
    rows.iter_mut().for_each(|row| row.retain = Some(true));
    let mut problems = Vec::new();
    for (stage, rows) in stages(rows) {
        match let_go(session, stage, &rows, look(session, &rows).await).await {
            Ok(unread) => problems.extend(unread),
            Err(problem) => problems.push(problem),
        }
    }
    Problem::unless_none(problems)
}

fn stages(rows: Vec<Row>) -> Vec<(Stage, Vec<Row>)> {
    let mut stages: BTreeMap<_, Vec<_>> = BTreeMap::new();
    rows.into_iter().for_each(|row| stages.entry(Stage::of(&row)).or_default().push(row));
    stages.into_iter().rev().collect()
}

fn strike(ledger: &mut Ledger, rows: &[Row]) {
    for row in rows {
        ledger.rows.remove(&ledger::id(row));
    }
}

/// Lets an owner that the set deletes go before the set. Its deletion still deletes the set.
async fn stop_holding_owners(standings: &[Standing], journal: &mut Journal) -> Result<(), Problem> {
    for standing in standings {
        if let Standing::Terminating(Ending { awaited: Awaited::ThisSet(owner), .. }) = standing {
            let loose = OwnerReference { block_owner_deletion: Some(false), ..*owner.clone() };
            journal.replace_owner(Some(&owner.uid), Some(loose)).await?;
        }
    }
    Ok(())
}

/// Deletes, or retains, all of one stage that is ours. Returns why any of it could not be read.
async fn let_go(
    session: &Session<'_>,
    stage: Stage,
    rows: &[Row],
    standings: Vec<Standing>,
) -> Result<Vec<Problem>, Problem> {
    let (mut writes, mut unread) = (Vec::new(), Vec::new());
    for (row, standing) in rows.iter().zip(standings) {
        match standing {
            Standing::Ours(live) => writes.push(let_go_of(session, row, live, false)),
            Standing::Terminating(ending) if ending.awaited == Awaited::Nothing => {
                writes.push(let_go_of(session, row, ending.live, true));
            }
            Standing::Terminating(ending) if ending.would_leave_its_dependents() => {
                writes.push(let_go_of(session, row, ending.live, false));
            }
            Standing::Unknown(problem) => unread.push(problem),
            _ => {}
        }
    }
    Problem::unless_none(writes_of(stage, writes).await.into_iter().filter_map(Result::err)).map(|()| unread)
}

/// With `is_overdue`, it does what the garbage collector would, and ends a foreground deletion.
async fn let_go_of(session: &Session<'_>, row: &Row, live: Box<ObjectMeta>, is_overdue: bool) -> Result<(), Problem> {
    if let Some(entry) = &row.entry {
        return writer::remove(session, row, entry).await.map_err(|problem| problem.about(ledger::describe(row)));
    }
    let Session { account, marks, .. } = session;
    let kind = account.kind_in_any_version(row).await?.ok_or_else(|| kinds::unserved(row))?;
    let patch = |body| account.patch(&kind, &row.object, Patch::Merge(body), ledger::is_secret(&row.object));
    if row.retain == Some(true) {
        return patch(marks.removal(&live)).await.map(drop);
    }
    if !is_overdue {
        return account.delete(&kind, &row.object, live.uid.as_deref().unwrap_or_default()).await;
    }
    let metadata = json!({"uid": live.uid, "resourceVersion": live.resource_version, "finalizers": null});
    let Err(problem) = patch(json!({ "metadata": metadata })).await else { return Ok(()) };
    // The collector may have come first.
    let now = account.get_metadata(&kind, &row.object).await?;
    if now.is_some_and(|now| now.resource_version == live.resource_version) { Err(problem) } else { Ok(()) }
}
