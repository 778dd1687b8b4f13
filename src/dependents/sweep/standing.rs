//! What is left of a stage, and what that means for a deletion. No I/O, and no clock.

use std::time::Duration;

use chrono::{DateTime, Utc};
use finale_apis::Blocker;
use finale_apis::dependents::Row;
use kube::api::ObjectMeta;

use super::collector::{self, Awaited};
use crate::dependents::ledger::{self, Stage};
use crate::dependents::problem::Problem;
use crate::text;

/// How long an object that no controller's finalizer holds, such as a Namespace, or a workload whose pods are shutting
/// down, may linger before that is worth a warning.
pub(super) const LINGERING: Duration = Duration::from_secs(30);
const UNSEEN: &str = "\nNot every kind could be listed. If the account may list them all and every API answers, \
    the set names the dependents, and needs no garbage collector where there are none. \
    But the right to list Secrets lets it, and whoever may use it in a set, read every one of them";

#[derive(Debug)]
pub(crate) enum Standing {
    Gone,
    /// Ours, and still to be deleted or let go. An entry has no metadata.
    Ours(Box<ObjectMeta>),
    /// Ours, but other sets have something in it. The text says who.
    InUse(String),
    Terminating(Ending),
    /// Not there, but a write that got no answer may still land until then.
    Unsettled(DateTime<Utc>),
    Unknown(Problem),
}

/// An object that is being deleted.
#[derive(Debug)]
pub(crate) struct Ending {
    pub live: Box<ObjectMeta>,
    pub awaited: Awaited,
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
            Ok(Some(live)) if live.deletion_timestamp.is_some() && row.retain != Some(true) => {
                Self::Terminating(Ending { live: Box::new(live), awaited: Awaited::Unasked })
            }
            Ok(Some(live)) => Self::Ours(Box::new(live)),
        }
    }
}

impl Ending {
    fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.live.finalizers.iter().flatten().map(String::as_str)
    }

    pub fn other_finalizers(&self) -> Vec<&str> {
        self.finalizers().filter(|name| *name != collector::FINALIZER).collect()
    }

    pub fn is_with_the_collector(&self) -> bool {
        self.finalizers().any(|name| name == collector::FINALIZER)
    }

    /// It may have been deleted in the background, which a second delete mends. A choice to orphan them stands.
    pub fn would_leave_its_dependents(&self) -> bool {
        self.finalizers().next().is_some()
            && !self.finalizers().any(|name| [collector::FINALIZER, "orphan"].contains(&name))
    }

    pub fn has_lasted(&self, time: Duration, now: DateTime<Utc>) -> bool {
        self.live.deletion_timestamp.as_ref().is_some_and(|since| text::utc(since) + time < now)
    }

    /// What holds it, once that is worth a warning.
    fn hold(&self, now: DateTime<Utc>) -> Option<String> {
        match (self.other_finalizers(), &self.awaited) {
            (others, _) if !others.is_empty() => Some(format!(" (held by the finalizers {})", others.join(" and "))),
            _ if !self.has_lasted(LINGERING, now) => None,
            (_, Awaited::Dependents(names)) => Some(format!(" (waits for {names})")),
            _ if self.is_with_the_collector() => {
                Some(" (waits for its dependents, or for the garbage collector)".into())
            }
            _ => Some(String::new()),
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
    let (progress, mut unknown, mut held, mut used) = (progress(stage, standings), Vec::new(), Vec::new(), Vec::new());
    let (mut is_collecting, mut has_unseen) = (false, false);
    for (row, standing) in rows.iter().zip(standings) {
        let what = ledger::describe(row);
        match standing {
            Standing::Ours(_)
            | Standing::Terminating(Ending { awaited: Awaited::Nothing | Awaited::ThisSet(_), .. }) => {
                return Left::Work(progress);
            }
            Standing::Unknown(problem) => unknown.push(problem.clone()),
            Standing::InUse(users) => used.push(format!("{what} ({users})")),
            Standing::Terminating(ending) => {
                has_unseen |= ending.awaited == Awaited::Unseen;
                match ending.hold(now) {
                    Some(hold) => held.push(what + &hold),
                    None => is_collecting |= ending.is_with_the_collector(),
                }
            }
            Standing::Gone | Standing::Unsettled(_) => {}
        }
    }
    match Problem::unless_none(unknown) {
        Err(problem) => Left::Held(problem.about(progress).blocker()),
        Ok(()) if !used.is_empty() => {
            let used = text::enumerate(used, 10);
            let fix = "have those sets remove what they have there, or list it in this set with retain: true";
            Left::Held(Blocker::new("InUse", format!("{progress}, and in use: {used}; {fix}")))
        }
        Ok(()) if held.is_empty() || is_collecting => Left::Work(progress),
        Ok(()) => {
            let held = text::enumerate(held, 10);
            let fix = "see `kubectl describe` for what they wait for, and that their controllers and nodes run";
            let unseen = if has_unseen { UNSEEN } else { "" };
            Left::Held(Blocker::new("StillPresent", format!("{progress}, and terminating: {held}; {fix}{unseen}")))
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
            Left::Held(blocker) => blocker.reason.to_string(),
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

    fn ending(finalizers: &[&str], awaited: Awaited) -> Standing {
        let live = serde_json::json!({"deletionTimestamp": at(0), "finalizers": finalizers});
        Standing::Terminating(Ending { live: serde_json::from_value(live).unwrap(), awaited })
    }

    #[test]
    fn an_object_gets_time_to_end_unless_a_controllers_finalizer_holds_it() {
        for finalizers in [&[][..], &[collector::FINALIZER]] {
            assert_eq!(verdict(ending(finalizers, Awaited::Unasked), 5), "wave 2: 1 of 2 left");
            assert_eq!(verdict(ending(finalizers, Awaited::Unseen), 31), "StillPresent");
        }
        assert_eq!(verdict(ending(&[collector::FINALIZER, "slow"], Awaited::Unasked), 5), "StillPresent");
    }

    #[test]
    fn a_wait_that_the_set_can_end_is_work_however_long_it_has_lasted() {
        for awaited in [Awaited::Nothing, Awaited::ThisSet(Box::default())] {
            assert_eq!(verdict(ending(&[collector::FINALIZER], awaited), 999), "wave 2: 1 of 2 left");
        }
    }
}
