//! Makes the cluster match the spec, stage by stage. A row is saved before its object or entry is made.

use std::collections::BTreeSet;

use finale_apis::EventReason;
use finale_apis::ManagementAction::{Create, Delete};

use super::cluster::access::AccessReviews;
use super::cluster::{Context, write_stage};
use super::diff::{self, Diff};
use super::model::{Cause, Content, Desired, Ledger, SetError, Stage, ledger, row};
use super::wait::{self, Gate};
use super::write::{Extent, Written, write};
use crate::managed::Journal;

const CLAIM_LOST: &str = "is there without this set's claim, as after `kubectl replace`. It counts as having been there \
    first, and may stay when the set goes. To have it go, remove it from its target: the set then adds it as its own";

/// Names all that stands in the way, as far as that can be known before anything is written.
///
/// Returns the stages that have to be compared again, because an earlier one may clear their way.
pub(super) async fn preflight(context: &Context, all: &[Desired], diffs: &[Diff]) -> Result<BTreeSet<Stage>, SetError> {
    let work: Vec<_> = all.iter().zip(diffs).filter(|(_, diff)| diff.is_work()).collect();
    let objects = || work.iter().map(|(desired, _)| desired).filter(|desired| desired.row.entry.is_none());
    let first_grant = objects().find(|desired| is_binding(desired)).map(|desired| desired.stage());
    let (mut reviews, mut later, mut errors) = (AccessReviews::default(), BTreeSet::new(), Vec::new());
    for (desired, diff) in &work {
        let awaits_target = desired.row.entry.is_some() && objects().any(|it| it.row.object == desired.row.object);
        let awaits_kind = context.account.discovery.find(&desired.row).await?.is_none();
        if awaits_target || (awaits_kind && diff.error().is_none()) {
            later.insert(desired.stage());
        } else if let Err(error) = check(context, &mut reviews, desired, diff).await {
            if error.cause == Cause::Forbidden && first_grant.is_some_and(|stage| stage < desired.stage()) {
                later.insert(desired.stage());
            } else {
                errors.push(error);
            }
        }
    }
    SetError::unless_none(errors).map(|()| later)
}

fn is_binding(desired: &Desired) -> bool {
    row::is_binding(&desired.row.object)
}

fn adopts(desired: &Desired) -> bool {
    matches!(desired.content, Content::Object { adopts: true, .. })
}

async fn check(context: &Context, reviews: &mut AccessReviews, desired: &Desired, diff: &Diff) -> Result<(), SetError> {
    let Desired { row, field, .. } = desired;
    if let Some(error) = diff.error() {
        return Err(error.clone());
    }
    if *diff == Diff::Missing && !context.set.may(Create) {
        let what = row::describe(row);
        return Err(SetError::new(format!("{field}: {what} is missing; add Create to managementPolicies")));
    }
    let is_object = row.entry.is_none();
    let creates = is_object && *diff == Diff::Missing;
    let will_delete = is_object && !diff.is_ours() && row.retain.is_none() && context.set.may(Delete);
    let verbs = [creates.then_some("create"), Some("patch"), will_delete.then_some("delete")];
    let verbs: Vec<_> = verbs.into_iter().flatten().collect();
    reviews.check(&context.account, &verbs, row).await.map_err(|error| error.about(field))
}

/// Takes over what is on offer, and changes nothing but its marks. This does not wait for the rest of the spec to be in
/// order, since the other set may have to go on for that. What is not taken is left for [`preflight`] and [`all`].
pub(super) async fn inherit(
    context: &Context,
    ledger: &mut Ledger,
    (all, diffs): (&[Desired], &mut [Diff]),
    journal: &mut Journal,
) -> Result<(), SetError> {
    let (mut reviews, mut work) = (AccessReviews::default(), Vec::new());
    for (desired, diff) in all.iter().zip(diffs).filter(|(_, diff)| matches!(diff, Diff::Offered(..))) {
        if check(context, &mut reviews, desired, diff).await.is_ok() {
            work.push((desired, diff));
        }
    }
    for stage in work.chunk_by_mut(|one, next| one.0.stage() == next.0.stage()) {
        apply_stage(context, ledger, stage, Extent::Marks, journal).await?;
    }
    Ok(())
}

/// Applies stage after stage, up to a gate. Those in `later` are compared and checked again when their time has come.
pub(super) async fn all(
    context: &Context,
    ledger: &mut Ledger,
    (all, diffs): (&[Desired], &mut [Diff]),
    later: &BTreeSet<Stage>,
    journal: &mut Journal,
) -> Result<Option<Gate>, SetError> {
    let mut done = 0;
    for wave in all.chunk_by(|one, next| one.stage().wave() == next.stage().wave()) {
        let start = done;
        for stage in wave.chunk_by(|one, next| one.stage() == next.stage()) {
            let diffs = &mut diffs[done..][..stage.len()];
            if later.contains(&stage[0].stage()) {
                for Desired { row, field, .. } in stage {
                    context.account.discovery.wait_for(row).await.map_err(|error| error.about(field))?;
                }
                diffs.clone_from_slice(&diff::compare(context, ledger, stage, journal).await);
                preflight(context, stage, diffs).await?;
            }
            let mut work: Vec<_> = stage.iter().zip(diffs).filter(|(_, diff)| diff.is_work()).collect();
            apply_stage(context, ledger, &mut work, Extent::Whole, journal).await?;
            done += stage.len();
        }
        if let Some(gate) = wait::first_gate(context, ledger, (wave, &diffs[start..done])).await? {
            return Ok(Some(gate));
        }
    }
    Ok(None)
}

/// Each diff that is written becomes what is left of it.
async fn apply_stage(
    context: &Context,
    ledger: &mut Ledger,
    work: &mut [(&Desired, &mut Diff)],
    extent: Extent,
    journal: &mut Journal,
) -> Result<(), SetError> {
    let Some(stage) = work.first().map(|(desired, _)| desired.stage()) else { return Ok(()) };
    work.sort_by_key(|(desired, _)| is_binding(desired));
    let before = ledger.rows.clone();
    for (desired, diff) in &*work {
        let is_unclaimed = desired.row.entry.is_some() && matches!(diff, Diff::Adoptable(..));
        if is_unclaimed && desired.row.retain.is_none() && before.contains_key(&row::id(&desired.row)) {
            journal.warn(EventReason::ClaimLost, &format!("{} {CLAIM_LOST}", row::describe(&desired.row))).await;
        }
        let row = ledger.rows.entry(row::id(&desired.row)).or_insert_with(|| desired.row.clone());
        // The repair of an object names its UID, so it cannot bring one back.
        row.writing = (!matches!(diff, Diff::Outdated(Some(_)) | Diff::WrongTtl(_))).then_some(true);
        if adopts(desired) && matches!(diff, Diff::Adoptable(..) | Diff::Offered(..)) {
            row.adopted = Some(true);
        }
        row.version.clone_from(&desired.row.version);
    }
    if let Err(error) = ledger.save(journal).await {
        ledger.rows = before;
        return Err(error);
    }

    let with_row = |desired: &Desired| ledger.rows.get(&row::id(&desired.row));
    let writes = work.iter().map(|(it, diff)| write(context, (it, with_row(it).unwrap_or(&it.row)), diff, extent));
    let mut writes: Vec<_> = writes.collect();
    // Unless the account may `bind`, a binding is refused while its role is missing.
    let bindings = writes.split_off(work.partition_point(|(desired, _)| !is_binding(desired)));
    let mut answers = write_stage(stage, writes).await;
    answers.extend(write_stage(stage, bindings).await);
    for ((desired, diff), answer) in work.iter_mut().zip(&answers) {
        let id = row::id(&desired.row);
        let Some(row) = ledger.rows.get_mut(&id) else { continue };
        let could_create = row.writing.take().is_some();
        match answer {
            Ok(Written::Part) => {
                row.applied = None;
                **diff = match diff {
                    Diff::Offered(uid, _) if row.entry.is_none() => Diff::Outdated(uid.take()),
                    _ => Diff::Unchanged,
                };
            }
            Ok(Written::Applied { fingerprint, fields }) => {
                (row.applied, row.fields) = (Some(fingerprint.clone()), Some(fields.clone()));
                row.manifest = desired.digest(&context.state.salt);
                if std::mem::replace(*diff, Diff::Unchanged) == Diff::Missing {
                    (row.finished, row.expires, row.adopted) = (None, None, None);
                }
            }
            Ok(Written::Deleted) => {
                (row.manifest, **diff) = (None, Diff::Leaving);
                let message = format!("{} is deleted, to be made again: an immutable field was edited", row.object);
                journal.inform(EventReason::Replacing, &message).await;
            }
            Err(error) if error.cause == Cause::Unanswered && could_create => {
                row.settles_at = Some(ledger::settling_time());
            }
            // Refused outright, so there is nothing to look for later. An entry takes several requests.
            Err(_) if !before.contains_key(&id) && **diff == Diff::Missing && row.entry.is_none() => {
                ledger.rows.remove(&id);
            }
            Err(_) => {}
        }
    }
    SetError::unless_none(answers.into_iter().filter_map(Result::err))
}
