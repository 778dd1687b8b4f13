//! What is left of a stage, and what that means for a deletion. No I/O, and no clock.

use std::time::Duration;

use chrono::{DateTime, Utc};
use finale_apis::Blocker;
use finale_apis::dependents::Row;
use kube::api::ObjectMeta;

use crate::dependents::ledger::{self, Stage};
use crate::dependents::problem::Problem;
use crate::managed::text;

/// How long an object without finalizers, such as a Namespace or a Pod, may linger before that is worth a warning.
const LINGERING: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) enum Standing {
    Gone,
    /// Ours, and still to be deleted or let go. An entry has no metadata.
    Ours(Box<ObjectMeta>),
    Terminating {
        finalizers: Vec<String>,
        since: i64,
    },
    /// Not there, but a write that got no answer may still land until then.
    Unsettled(DateTime<Utc>),
    Unknown(Problem),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Left {
    Nothing,
    /// There is more to do, or to wait a moment for.
    Work(String),
    /// Only someone else can move it on.
    Held(Blocker),
}

impl Standing {
    /// `ours` is what was under the row's name at the time `read_at` or later, if that is ours.
    pub fn of(row: &Row, ours: Result<Option<ObjectMeta>, Problem>, read_at: DateTime<Utc>) -> Self {
        match ours {
            Err(problem) => Self::Unknown(problem),
            Ok(None) => row.settles_at.filter(|at| *at >= read_at).map_or(Self::Gone, Self::Unsettled),
            Ok(Some(ObjectMeta { deletion_timestamp: Some(since), finalizers, .. })) if row.retain != Some(true) => {
                Self::Terminating { finalizers: finalizers.unwrap_or_default(), since: since.0.as_second() }
            }
            Ok(Some(live)) => Self::Ours(Box::new(live)),
        }
    }
}

/// "wave 2: 14 of 40 left".
pub(crate) fn progress(stage: Stage, standings: &[Standing]) -> String {
    let left = standings.iter().filter(|standing| !matches!(standing, Standing::Gone)).count();
    let unsettled = standings.iter().filter_map(|it| if let Standing::Unsettled(at) = it { Some(at) } else { None });
    let doubt = unsettled.max().map(|at| format!("; a write that got no answer may land until {at}"));
    format!("{stage}: {left} of {} left{}", standings.len(), doubt.unwrap_or_default())
}

pub(crate) fn judge(stage: Stage, rows: &[Row], standings: &[Standing], now: DateTime<Utc>) -> Left {
    if standings.iter().all(|standing| matches!(standing, Standing::Gone)) {
        return Left::Nothing;
    }
    let (progress, mut unknown, mut held) = (progress(stage, standings), Vec::new(), Vec::new());
    for (row, standing) in rows.iter().zip(standings) {
        let what = ledger::describe(row);
        match standing {
            Standing::Ours(_) => return Left::Work(progress),
            Standing::Unknown(problem) => unknown.push(problem.clone()),
            Standing::Terminating { finalizers, .. } if !finalizers.is_empty() => {
                held.push(format!("{what} (held by the finalizers {})", finalizers.join(" and ")));
            }
            Standing::Terminating { since, .. } if (now - LINGERING).timestamp() > *since => held.push(what),
            Standing::Gone | Standing::Terminating { .. } | Standing::Unsettled(_) => {}
        }
    }
    match Problem::unless_none(unknown) {
        Err(problem) => Left::Held(problem.about(progress).blocker()),
        Ok(()) if held.is_empty() => Left::Work(progress),
        Ok(()) => {
            let held = text::enumerate(held, 10);
            let fix = "see `kubectl describe` for what they wait for, and that their controllers run";
            Left::Held(Blocker::new("StillPresent", format!("{progress}, and terminating: {held}; {fix}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> DateTime<Utc> {
        DateTime::from_timestamp(seconds, 0).unwrap()
    }

    fn verdict(standing: Standing, now: i64) -> String {
        let (stage, rows) = (Stage::Wave { number: 2, is_content: true }, [Row::default(), Row::default()]);
        match judge(stage, &rows, &[Standing::Gone, standing], at(now)) {
            Left::Nothing => "nothing".into(),
            Left::Work(progress) => progress,
            Left::Held(blocker) => blocker.reason,
        }
    }

    #[test]
    fn absence_counts_only_if_it_was_read_after_an_unanswered_write_could_land() {
        let mut row = Row::default();
        row.settles_at = Some(at(60));
        assert!(verdict(Standing::of(&row, Ok(None), at(60)), 99).contains("got no answer"));
        assert_eq!(verdict(Standing::of(&row, Ok(None), at(61)), 99), "nothing");
    }

    #[test]
    fn what_cannot_be_read_is_never_gone() {
        assert_eq!(verdict(Standing::Unknown(Problem::forbidden(String::new())), 0), "Forbidden");
        assert_eq!(verdict(Standing::Unknown(String::new().into()), 0), "ObserveFailed");
    }

    #[test]
    fn an_object_without_finalizers_gets_time_to_end() {
        let ending = || Standing::Terminating { finalizers: Vec::new(), since: 0 };
        assert_eq!(verdict(ending(), 5), "wave 2: 1 of 2 left");
        assert_eq!(verdict(ending(), 31), "StillPresent");
    }
}
