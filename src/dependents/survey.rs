//! Compares what a set should have with what the cluster has. It writes nothing.

use std::collections::{BTreeMap, btree_map};

use kube::api::ObjectMeta;
use serde_json::Value;

use super::entry::{self, Part, writer};
use super::ledger::{self, Ledger};
use super::marks::Holder;
use super::problem::{Cause, Problem};
use super::session::Session;
use super::spec::{Content, Wanted};
use super::{reader, sets};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Finding {
    InPlace,
    Missing,
    /// It is ours, and differs from the spec or has no row. An object comes with its UID.
    Outdated(Option<String>),
    /// It is not ours, and may be taken in the state in which it was seen.
    Adoptable {
        uid: Option<String>,
        version: Option<String>,
    },
    /// It is there, and not ours to change.
    Foreign(Problem),
    Blocked(Problem),
}

impl Finding {
    pub fn is_ours(&self) -> bool {
        matches!(self, Self::InPlace | Self::Outdated(_))
    }

    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Foreign(problem) | Self::Blocked(problem) => Some(problem),
            _ => None,
        }
    }
}

/// A finding for each, in their order. Objects come before entries, as they do in a plan.
pub(super) async fn take(session: &Session<'_>, ledger: &Ledger, salt: &str, plan: &[Wanted]) -> Vec<Finding> {
    let rows: Vec<_> = plan.iter().map(|wanted| &wanted.row).filter(|row| row.entry.is_none()).collect();
    let mut objects = reader::read(session.account, &rows).await.into_iter();
    let (mut findings, mut targets, mut other_sets) = (Vec::new(), BTreeMap::new(), None);
    for wanted in plan {
        let row = ledger.rows.get(&ledger::id(&wanted.row));
        let finding = match &wanted.content {
            Content::Object { manifest, adopts } => match objects.next().unwrap_or(Ok(None)) {
                Ok(None) => Ok(Finding::Missing),
                Ok(Some(live)) => {
                    let holder = session.marks.holder(&live);
                    if matches!(holder, Holder::Another(_) | Holder::Forerunner(_)) && other_sets.is_none() {
                        other_sets = Some(sets::all(session.own).await);
                    }
                    let applied = row.and_then(|row| row.applied.as_deref());
                    let is_applied = applied == Some(&session.marks.fingerprint(salt, manifest, &live));
                    Ok(judge_object(&live, &holder, is_applied, *adopts, other_sets.as_ref()))
                }
                Err(problem) => Err(problem),
            },
            Content::Entry(part) => {
                let key = (&wanted.row.object, &wanted.row.version);
                if let btree_map::Entry::Vacant(unread) = targets.entry(key) {
                    unread.insert(writer::read_target(session, &wanted.row).await);
                }
                match &targets[&key] {
                    Ok(target) => judge_entry(session, target.as_ref(), part, row.is_some()).await,
                    Err(problem) => Err(problem.clone()),
                }
            }
        };
        let subject = || format!("{}, {}", wanted.field, ledger::describe(&wanted.row));
        findings.push(match finding {
            Ok(Finding::Foreign(problem)) => Finding::Foreign(problem.about(subject())),
            Ok(Finding::Blocked(problem)) | Err(problem) => Finding::Blocked(problem.about(subject())),
            Ok(finding) => finding,
        });
    }
    findings
}

fn judge_object(
    live: &ObjectMeta,
    holder: &Holder,
    is_applied: bool,
    adopts: bool,
    other_sets: Option<&Result<Vec<(String, String)>, Problem>>,
) -> Finding {
    let rival = match (holder, other_sets) {
        // A manifest of another set may have our name under our tracking keys.
        (Holder::Another(uid) | Holder::Forerunner(uid), Some(Ok(sets))) => {
            sets.iter().find(|(other, _)| other == uid).map(|(_, name)| name)
        }
        (Holder::Another(_), Some(Err(problem))) => {
            return Finding::Foreign(problem.clone().about("conflict: another set may have it"));
        }
        // An instance that watches one namespace may never list all sets, and has to restore its own all the same.
        (Holder::Forerunner(_), Some(Err(problem))) if problem.cause != Cause::Forbidden => {
            return Finding::Blocked(problem.clone());
        }
        _ => None,
    };
    let conflict = |cause: &str| Finding::Foreign(format!("conflict: {cause}, or use another name").into());
    match (holder, rival) {
        (_, Some(rival)) => conflict(&format!("DependentSet {rival} has it; have that set retain it and let it go")),
        (Holder::Another(_) | Holder::Nobody, _) if !adopts => {
            conflict("it exists, and this set did not make it; set adopt: true to take it over")
        }
        _ if live.deletion_timestamp.is_some() => {
            Finding::Blocked("it is being deleted, and will be made again once it is gone".to_owned().into())
        }
        (Holder::Us, _) if is_applied => Finding::InPlace,
        (Holder::Us, _) => Finding::Outdated(live.uid.clone()),
        _ => Finding::Adoptable { uid: live.uid.clone(), version: live.resource_version.clone() },
    }
}

async fn judge_entry(
    session: &Session<'_>,
    target: Option<&Value>,
    part: &Part,
    has_row: bool,
) -> Result<Finding, Problem> {
    let steps = writer::steps_to_add(session, target, part).await?;
    let target = target.unwrap_or(&Value::Null);
    Ok(match entry::claimants(target, &part.name)?.contains(&session.marks.set) {
        true if steps.is_empty() && has_row => Finding::InPlace,
        true => Finding::Outdated(None),
        false if part.is_in(target) => Finding::Adoptable { uid: None, version: None },
        false => Finding::Missing,
    })
}
