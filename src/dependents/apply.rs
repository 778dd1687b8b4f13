//! Makes the cluster match the spec, stage by stage. A row is saved before its object or entry is made.

use std::collections::BTreeSet;

use finale_apis::EventReason;
use finale_apis::ManagementAction::{Create, Delete};
use kube::api::Patch;

use super::cluster::access::AccessReviews;
use super::cluster::{Context, entries, write_stage};
use super::diff::{self, Diff};
use super::model::{Cause, Content, Desired, Ledger, SetError, Stage, ledger, row};
use crate::managed::Journal;

/// No stored object has this resourceVersion. An apply that names it makes a new object, but changes none.
const ONLY_IF_MISSING: &str = "1";
const CLAIM_LOST: &str = "is there without this set's claim, as after `kubectl replace`. It counts as having been there \
    first, and may stay when the set goes. To have it go, remove it from its target: the set then adds it as its own";

/// How much of an object is written.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Whole,
    Marks,
}

/// Names all that stands in the way, as far as that can be known before anything is written.
///
/// Returns the stages that have to be compared again, because an earlier one may clear their way.
pub(super) async fn preflight(context: &Context, all: &[Desired], diffs: &[Diff]) -> Result<BTreeSet<Stage>, SetError> {
    let work = changes(all, diffs);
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

fn changes<'a>(all: &'a [Desired], diffs: &'a [Diff]) -> Vec<(&'a Desired, &'a Diff)> {
    all.iter().zip(diffs).filter(|(_, diff)| **diff != Diff::Unchanged).collect()
}

fn is_binding(desired: &Desired) -> bool {
    desired.row.object.group == "rbac.authorization.k8s.io" && desired.row.object.kind.ends_with("Binding")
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
        let work = stage.iter().map(|(desired, diff)| (*desired, &**diff)).collect();
        apply_stage(context, ledger, work, Extent::Marks, journal).await?;
        for (desired, diff) in stage {
            if let Diff::Offered(uid, _) = diff {
                **diff = if desired.row.entry.is_some() { Diff::Unchanged } else { Diff::Outdated(uid.take()) };
            }
        }
    }
    Ok(())
}

/// Applies stage after stage. Those in `later` are compared and checked again when their time has come.
pub(super) async fn all(
    context: &Context,
    ledger: &mut Ledger,
    (all, diffs): (&[Desired], Vec<Diff>),
    later: &BTreeSet<Stage>,
    journal: &mut Journal,
) -> Result<(), SetError> {
    let mut rest = diffs.into_iter();
    for stage in all.chunk_by(|one, next| one.stage() == next.stage()) {
        let mut diffs: Vec<_> = rest.by_ref().take(stage.len()).collect();
        if later.contains(&stage[0].stage()) {
            for Desired { row, field, .. } in stage {
                context.account.discovery.wait_for(row).await.map_err(|error| error.about(field))?;
            }
            diffs = diff::compare(context, ledger, stage).await;
            preflight(context, stage, &diffs).await?;
        }
        apply_stage(context, ledger, changes(stage, &diffs), Extent::Whole, journal).await?;
    }
    Ok(())
}

async fn apply_stage(
    context: &Context,
    ledger: &mut Ledger,
    mut work: Vec<(&Desired, &Diff)>,
    extent: Extent,
    journal: &mut Journal,
) -> Result<(), SetError> {
    let Some(stage) = work.first().map(|(desired, _)| desired.stage()) else { return Ok(()) };
    work.sort_by_key(|(desired, _)| is_binding(desired));
    let before = ledger.rows.clone();
    for (desired, diff) in &work {
        let is_unclaimed = desired.row.entry.is_some() && matches!(diff, Diff::Adoptable(..));
        if is_unclaimed && desired.row.retain.is_none() && before.contains_key(&row::id(&desired.row)) {
            journal.warn(EventReason::ClaimLost, &format!("{} {CLAIM_LOST}", row::describe(&desired.row))).await;
        }
        let row = ledger.rows.entry(row::id(&desired.row)).or_insert_with(|| desired.row.clone());
        // The repair of an object names its UID, so it cannot bring one back.
        row.writing = (!matches!(diff, Diff::Outdated(Some(_)))).then_some(true);
        row.version.clone_from(&desired.row.version);
    }
    if let Err(error) = ledger.save(journal).await {
        ledger.rows = before;
        return Err(error);
    }

    let mut writes: Vec<_> = work.iter().map(|(desired, diff)| write(context, desired, diff, extent)).collect();
    // Unless the account may `bind`, a binding is refused while its role is missing.
    let bindings = writes.split_off(work.partition_point(|(desired, _)| !is_binding(desired)));
    let mut answers = write_stage(stage, writes).await;
    answers.extend(write_stage(stage, bindings).await);
    for ((desired, diff), answer) in work.iter().zip(&answers) {
        let id = row::id(&desired.row);
        let Some(row) = ledger.rows.get_mut(&id) else { continue };
        let could_create = row.writing.take().is_some();
        match answer {
            Ok(applied) => row.applied.clone_from(applied),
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

/// Returns the fingerprint of an object.
async fn write(context: &Context, desired: &Desired, diff: &Diff, extent: Extent) -> Result<Option<String>, SetError> {
    let Desired { row, field, has_secret, .. } = desired;
    match &desired.content {
        Content::Entry(part) => match entries::add(context, row, part, *has_secret).await {
            Ok(()) => Ok(None),
            Err(error) => Err(error.about(format!("{field}, {}", row::describe(row)))),
        },
        Content::Object { manifest, .. } => {
            // Whatever has come under the name since it was read is left alone.
            let (uid, version) = match diff {
                Diff::Outdated(uid) => (uid.as_deref(), None),
                Diff::Adoptable(uid, version) | Diff::Offered(uid, version) => (uid.as_deref(), version.as_deref()),
                _ => (None, Some(ONLY_IF_MISSING)),
            };
            if extent == Extent::Marks {
                let marks = Patch::Merge(context.ownership.taking(uid, version));
                return context
                    .account
                    .patch(row, marks, false)
                    .await
                    .map(|_| None)
                    .map_err(|error| error.about(field));
            }
            let mut guarded = manifest.clone();
            for (key, value) in [("uid", uid), ("resourceVersion", version)] {
                value.into_iter().for_each(|value| guarded["metadata"][key] = value.into());
            }
            let live = context.account.patch(row, Patch::Apply(guarded), *has_secret).await;
            let live = live.map_err(|error| error.about(field))?;
            Ok(Some(context.ownership.fingerprint(&context.state.salt, manifest, &live)))
        }
    }
}
