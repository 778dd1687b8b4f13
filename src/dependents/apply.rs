//! Makes the cluster match a plan, stage by stage. A row is saved before its object or entry is made.

use std::collections::BTreeSet;

use finale_apis::ManagementAction::{Create, Delete};

use super::account::Patch;
use super::entry::writer;
use super::ledger::{self, Ledger, Stage};
use super::plan;
use super::problem::{Cause, Problem};
use super::rights::Rights;
use super::session::{Session, writes_of};
use super::spec::{Content, Wanted};
use super::survey::{self, Finding};
use crate::managed::Journal;

/// No stored object has this resourceVersion. An apply that names it makes a new object, but changes none.
const ONLY_IF_MISSING: &str = "1";
const CLAIM_LOST: &str = "is there without this set's claim, as after `kubectl replace`. It counts as having been there \
    first, and may stay when the set goes. To have it go, remove it from its target: the set then adds it as its own";

/// Names all that stands in the way, as far as that can be known before anything is written.
///
/// Returns the stages that have to be looked at again, because an earlier one may clear their way.
pub(super) async fn foresee(
    session: &Session<'_>,
    plan: &[Wanted],
    findings: &[Finding],
) -> Result<BTreeSet<Stage>, Problem> {
    let work: Vec<_> = plan.iter().zip(findings).filter(|(_, finding)| **finding != Finding::InPlace).collect();
    let objects = || work.iter().map(|(wanted, _)| wanted).filter(|wanted| wanted.row.entry.is_none());
    let first_grant = objects().find(|wanted| is_binding(wanted)).map(|wanted| wanted.stage());
    let (mut rights, mut later, mut problems) = (Rights::of(session.account), BTreeSet::new(), Vec::new());
    for (wanted, finding) in &work {
        let awaits_target = wanted.row.entry.is_some() && objects().any(|it| it.row.object == wanted.row.object);
        let awaits_kind = session.account.kind(&wanted.row).await?.is_none();
        if awaits_target || (awaits_kind && finding.problem().is_none()) {
            later.insert(wanted.stage());
        } else if let Err(problem) = check(session, &mut rights, wanted, finding).await {
            if problem.cause == Cause::Forbidden && first_grant.is_some_and(|stage| stage < wanted.stage()) {
                later.insert(wanted.stage());
            } else {
                problems.push(problem);
            }
        }
    }
    Problem::unless_none(problems).map(|()| later)
}

fn is_binding(wanted: &Wanted) -> bool {
    wanted.row.object.group == "rbac.authorization.k8s.io" && wanted.row.object.kind.ends_with("Binding")
}

async fn check(
    session: &Session<'_>,
    rights: &mut Rights<'_>,
    wanted: &Wanted,
    finding: &Finding,
) -> Result<(), Problem> {
    let Wanted { row, field, .. } = wanted;
    if let Some(problem) = finding.problem() {
        return Err(problem.clone());
    }
    if *finding == Finding::Missing && !session.set.may(Create) {
        return Err(format!("{field}: {} is missing; add Create to managementPolicies", ledger::describe(row)).into());
    }
    let is_object = row.entry.is_none();
    let creates = is_object && *finding == Finding::Missing;
    let will_delete = is_object && !finding.is_ours() && row.retain.is_none() && session.set.may(Delete);
    let verbs = [creates.then_some("create"), Some("patch"), will_delete.then_some("delete")];
    let verbs: Vec<_> = verbs.into_iter().flatten().collect();
    let kind = plan::served(session.account, row).await?;
    rights.check(&verbs, &kind, &row.object).await.map_err(|problem| problem.about(field))
}

/// Applies one stage. `findings` is nothing if it has to be looked at again.
pub(super) async fn stage(
    session: &Session<'_>,
    ledger: &mut Ledger,
    salt: &str,
    (stage, findings): (&[Wanted], Option<&[Finding]>),
    journal: &mut Journal,
) -> Result<(), Problem> {
    let findings = match findings {
        Some(findings) => findings.to_vec(),
        None => look_again(session, ledger, salt, stage).await?,
    };
    let mut work: Vec<_> = stage.iter().zip(&findings).filter(|(_, finding)| **finding != Finding::InPlace).collect();
    if work.is_empty() {
        return Ok(());
    }
    work.sort_by_key(|(wanted, _)| is_binding(wanted));
    let before = ledger.rows.clone();
    for (wanted, finding) in &work {
        let is_unclaimed = wanted.row.entry.is_some() && matches!(finding, Finding::Adoptable { .. });
        if is_unclaimed && wanted.row.retain.is_none() && before.contains_key(&ledger::id(&wanted.row)) {
            journal.warn("ClaimLost", &format!("{} {CLAIM_LOST}", ledger::describe(&wanted.row))).await;
        }
        let row = ledger.rows.entry(ledger::id(&wanted.row)).or_insert_with(|| wanted.row.clone());
        // The repair of an object names its UID, so it cannot bring one back.
        row.writing = (!matches!(finding, Finding::Outdated(Some(_)))).then_some(true);
        row.version.clone_from(&wanted.row.version);
    }
    if let Err(problem) = ledger.save(journal).await {
        ledger.rows = before;
        return Err(problem);
    }

    let mut writes: Vec<_> = work.iter().map(|(wanted, finding)| write(session, salt, wanted, finding)).collect();
    // Unless the account may `bind`, a binding is refused while its role is missing.
    let bindings = writes.split_off(work.partition_point(|(wanted, _)| !is_binding(wanted)));
    let mut answers = writes_of(stage[0].stage(), writes).await;
    answers.extend(writes_of(stage[0].stage(), bindings).await);
    for ((wanted, finding), answer) in work.iter().zip(&answers) {
        let id = ledger::id(&wanted.row);
        let Some(row) = ledger.rows.get_mut(&id) else { continue };
        let could_create = row.writing.take().is_some();
        match answer {
            Ok(applied) => row.applied.clone_from(applied),
            Err(problem) if problem.cause == Cause::Unanswered && could_create => {
                row.settles_at = Some(ledger::settling_time());
            }
            // Refused outright, so there is nothing to look for later. An entry takes several requests.
            Err(_) if !before.contains_key(&id) && **finding == Finding::Missing && row.entry.is_none() => {
                ledger.rows.remove(&id);
            }
            Err(_) => {}
        }
    }
    Problem::unless_none(answers.into_iter().filter_map(Result::err))
}

async fn look_again(
    session: &Session<'_>,
    ledger: &Ledger,
    salt: &str,
    stage: &[Wanted],
) -> Result<Vec<Finding>, Problem> {
    for wanted in stage {
        session.account.await_kind(&wanted.row).await.map_err(|problem| problem.about(&wanted.field))?;
    }
    let findings = survey::take(session, ledger, salt, stage).await;
    foresee(session, stage, &findings).await.map(|_| findings)
}

/// Returns the fingerprint of an object.
async fn write(
    session: &Session<'_>,
    salt: &str,
    wanted: &Wanted,
    finding: &Finding,
) -> Result<Option<String>, Problem> {
    let Wanted { row, field, is_secret, .. } = wanted;
    match &wanted.content {
        Content::Entry(part) => match writer::add(session, row, part, *is_secret).await {
            Ok(()) => Ok(None),
            Err(problem) => Err(problem.about(format!("{field}, {}", ledger::describe(row)))),
        },
        Content::Object { manifest, .. } => {
            // Whatever has come under the name since it was looked at is left alone.
            let (uid, version) = match finding {
                Finding::Outdated(uid) => (uid.as_deref(), None),
                Finding::Adoptable { uid, version } => (uid.as_deref(), version.as_deref()),
                _ => (None, Some(ONLY_IF_MISSING)),
            };
            let mut guarded = manifest.clone();
            for (key, value) in [("uid", uid), ("resourceVersion", version)] {
                value.into_iter().for_each(|value| guarded["metadata"][key] = value.into());
            }
            let kind = plan::served(session.account, row).await?;
            let live = session.account.patch(&kind, &row.object, Patch::Apply(guarded), *is_secret).await;
            Ok(Some(session.marks.fingerprint(salt, manifest, &live.map_err(|problem| problem.about(field))?)))
        }
    }
}
