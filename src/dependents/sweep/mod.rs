//! Removes rows of the ledger, for a deletion and a pruning alike. A row goes only once it was seen to be gone.

mod standing;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use finale_apis::dependents::Row;
use kube::api::ObjectMeta;

pub(super) use self::standing::Left;
use self::standing::{Standing, judge, progress};
use super::account::Patch;
use super::entry::{self, writer};
use super::ledger::{self, Ledger, Stage};
use super::marks::Holder;
use super::problem::{Cause, Problem};
use super::session::{Session, writes_of};
use super::{kinds, reader, sets};
use crate::managed::{Journal, text};

/// The pauses, in milliseconds, in which a stage may vanish without costing the set another pass.
const PAUSES: [u64; 4] = [50, 150, 400, 900];

/// What is left of the highest stage that is not gone. It changes nothing but the ledger.
pub(super) async fn observe(session: &Session<'_>, ledger: &mut Ledger, rows: Vec<Row>) -> Left {
    for (stage, rows) in stages(rows) {
        let standings = look(session, &rows).await;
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
    rows: Vec<Row>,
    journal: &mut Journal,
) -> Result<Option<String>, Problem> {
    for (stage, rows) in stages(rows) {
        // A stage may take away the rights with which the one above it was seen to be gone.
        ledger.save(journal).await?;
        if journal.is_superseded() {
            return Ok(Some(format!("{stage}: not begun")));
        }
        let_go(session, stage, &rows).await?;
        let mut standings = look(session, &rows).await;
        for pause in PAUSES {
            if !standings.iter().any(|standing| matches!(standing, Standing::Terminating { .. })) {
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
        match let_go(session, stage, &rows).await {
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

/// Where each row of one stage stands.
async fn look(session: &Session<'_>, rows: &[Row]) -> Vec<Standing> {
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
    let mut objects = objects.into_iter();
    let mut standings = Vec::new();
    for row in rows {
        let ours = match &row.entry {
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
        standings.push(Standing::of(row, ours, read_at));
    }
    standings
}

/// Deletes, or retains, all of one stage that is ours. Returns why any of it could not be read.
async fn let_go(session: &Session<'_>, stage: Stage, rows: &[Row]) -> Result<Vec<Problem>, Problem> {
    let (mut writes, mut unread) = (Vec::new(), Vec::new());
    for (row, standing) in rows.iter().zip(look(session, rows).await) {
        match standing {
            Standing::Ours(live) => writes.push(let_go_of(session, row, live)),
            Standing::Unknown(problem) => unread.push(problem),
            _ => {}
        }
    }
    Problem::unless_none(writes_of(stage, writes).await.into_iter().filter_map(Result::err)).map(|()| unread)
}

async fn let_go_of(session: &Session<'_>, row: &Row, live: Box<ObjectMeta>) -> Result<(), Problem> {
    if let Some(entry) = &row.entry {
        return writer::remove(session, row, entry).await.map_err(|problem| problem.about(ledger::describe(row)));
    }
    let Session { account, marks, .. } = session;
    let kind = account.kind_in_any_version(row).await?.ok_or_else(|| kinds::unserved(row))?;
    if row.retain == Some(true) {
        let removal = Patch::Merge(marks.removal(&live));
        return account.patch(&kind, &row.object, removal, ledger::is_secret(&row.object)).await.map(drop);
    }
    account.delete(&kind, &row.object, live.uid.as_deref().unwrap_or_default()).await
}
