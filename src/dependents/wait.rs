//! What a wave waits for: its objects with `wait: true`, and those that are being replaced. It writes nothing.

use finale_apis::dependents::{JobResult, Row};

use super::cluster::{Context, concurrently};
use super::diff::Diff;
use super::model::{Content, Desired, Health, Ledger, SetError, Stage, job, row};
use crate::text;

/// The most of an object's own words that a message repeats.
const LONGEST_CAUSE: usize = 300;

/// A wave that keeps the later ones, the entries and the pruning waiting.
pub(super) struct Gate {
    stage: Stage,
    awaited: Vec<Awaited>,
}

struct Awaited {
    row: Row,
    health: Health,
    /// Whether there is an object whose change would be news.
    is_there: bool,
}

impl Gate {
    /// Whether it lets this be applied.
    pub fn lets(&self, desired: &Desired) -> bool {
        desired.stage() <= self.stage
    }

    pub fn has_failed(&self) -> bool {
        self.awaited.iter().any(|it| matches!(it.health, Health::Failed(_)))
    }
}

impl std::fmt::Display for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let describe = |Awaited { row: Row { object, .. }, health, .. }: &Awaited| match health {
            Health::Failed(cause) if job::is_job(object) => {
                format!("{object}, which has failed ({cause}); {}", job::RETRY)
            }
            Health::Failed(cause) => format!("{object}, which has failed ({cause}); mend that, or its manifest"),
            Health::InProgress(cause) => format!("{object} ({cause})"),
            Health::Current => object.to_string(),
        };
        write!(f, "{} waits for {}", self.stage, text::enumerate(self.awaited.iter().map(describe), 10))
    }
}

/// The lowest wave of these that has to be waited for. The objects are read now.
pub(super) async fn first_gate(
    context: &Context,
    ledger: &Ledger,
    (all, diffs): (&[Desired], &[Diff]),
) -> Result<Option<Gate>, SetError> {
    let waits = |(desired, diff): &(&Desired, &Diff)| {
        matches!(desired.content, Content::Object { waits: true, .. }) || **diff == Diff::Leaving
    };
    let candidates: Vec<_> = all.iter().zip(diffs).filter(waits).collect();
    for wave in candidates.chunk_by(|one, next| one.0.stage().wave() == next.0.stage().wave()) {
        let reads = wave.iter().map(|(desired, diff)| read(context, ledger, desired, diff));
        let mut awaited = SetError::all(concurrently(reads.collect()).await)?;
        awaited.retain(|it| it.health != Health::Current);
        awaited.sort_by_key(|it| !matches!(it.health, Health::Failed(_)));
        if !awaited.is_empty() {
            return Ok(Some(Gate { stage: wave[0].0.stage().wave(), awaited }));
        }
    }
    Ok(None)
}

async fn read(context: &Context, ledger: &Ledger, desired: &Desired, diff: &Diff) -> Result<Awaited, SetError> {
    let Desired { row, field, has_secret, .. } = desired;
    let awaited = |health, is_there| Ok(Awaited { row: row.clone(), health, is_there });
    let live = match diff {
        Diff::Leaving => return awaited(Health::InProgress("it is being deleted, to be made again".into()), true),
        Diff::Missing | Diff::Failed(_) => None,
        _ => context.account.get_unless_secret(row).await.map_err(|error| error.about(field))?,
    };
    let saved = ledger.rows.get(&row::id(row));
    let result = saved.and_then(|saved| job::result_for(saved, desired.digest(&context.state.salt).as_deref()));
    let live = live.filter(|live| result.is_none() || live["metadata"]["deletionTimestamp"].is_null());
    let mut health = match (&live, result) {
        (Some(live), _) => Health::of(&row.object, live, text::now()),
        (None, Some(JobResult::Complete)) => Health::Current,
        (None, Some(_)) => Health::Failed("it has been removed since".into()),
        (None, None) => Health::InProgress("it does not exist".into()),
    };
    if let (Health::InProgress(cause) | Health::Failed(cause), Some(_)) = (&mut health, &live) {
        // A controller may quote any part of the spec.
        *cause = if *has_secret { "see its status".into() } else { text::shorten(cause, LONGEST_CAUSE) };
    }
    awaited(health, live.is_some())
}

/// The objects whose change the set should learn of before its next poll: those of a gate, and Jobs that still run.
pub(super) fn to_follow(
    ledger: &Ledger,
    (all, diffs): (&[Desired], &[Diff]),
    gate: Option<&Gate>,
) -> Vec<(Row, Health)> {
    let awaited = gate.iter().flat_map(|gate| &gate.awaited).filter(|it| it.is_there);
    let mut followed: Vec<_> = awaited.map(|it| (it.row.clone(), it.health.clone())).collect();
    for (Desired { row, .. }, _) in all.iter().zip(diffs).filter(|(_, diff)| **diff == Diff::Unchanged) {
        let runs = job::is_job(&row.object) && ledger.rows.get(&row::id(row)).is_some_and(|it| it.finished.is_none());
        if runs && followed.iter().all(|(other, _)| other.object != row.object) {
            followed.push((row.clone(), Health::InProgress(String::new())));
        }
    }
    followed
}
