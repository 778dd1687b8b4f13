//! What is left of a stage, and what that means for a deletion. No I/O, and no clock.

use std::time::Duration;

use chrono::{DateTime, Utc};
use finale_apis::dependents::Row;
use finale_apis::{BlockReason, Blocker, Finding};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;

use crate::dependents::model::entry::Claimant;
use crate::dependents::model::{SetError, Stage, retain_rows, row};
use crate::text;

/// The finalizer that a foreground deletion adds.
const FOREGROUND: &str = "foregroundDeletion";
/// How long an object that no controller's finalizer holds, such as a Namespace, or a workload whose pods are shutting
/// down, may linger before that is worth a warning.
pub(super) const LINGERING: Duration = Duration::from_secs(30);
const UNSEEN: &str = "Not every kind could be listed. If the account may list them all and every API answers, \
    the set names the dependents, and needs no garbage collector where there are none. \
    But the right to list Secrets lets it, and whoever may use it in a set, read every one of them";
const IN_USE: &str = "have those sets remove what they have there, or list it in this set with retain: true";
const NOT_TAKEN: &str = "see that set's condition Synced, and that it is not paused; or take it out of that set's \
    spec to have it deleted, or list it in this set with retain: true";

/// The rows of one stage.
pub(super) type Statuses<'a> = Vec<(&'a Row, RowStatus)>;

#[derive(Debug)]
pub(crate) enum RowStatus {
    NotFound,
    /// Ours, and still to be deleted or let go. An entry has no metadata.
    Ours(Box<ObjectMeta>),
    /// Ours, but other sets have something in it. The text says who.
    InUse(String),
    /// Ours, but another set would adopt it.
    Wanted(Wanted),
    Terminating(Terminating),
    /// Not there, but a write that got no answer may still land until then.
    Unsettled(DateTime<Utc>),
    Unknown(SetError),
}

#[derive(Debug)]
pub(crate) struct Wanted {
    pub live: Box<ObjectMeta>,
    pub heir: Claimant,
    /// The heir, as this set may be told of it.
    pub title: String,
    /// Nothing until the offer is made.
    pub since: Option<DateTime<Utc>>,
}

/// An object that is being deleted.
#[derive(Debug)]
pub(crate) struct Terminating {
    pub live: Box<ObjectMeta>,
    pub awaited: Awaited,
}

/// What the garbage collector waits for, before it ends a foreground deletion.
#[derive(Debug, PartialEq)]
pub(crate) enum Awaited {
    /// It has not been looked for.
    Unasked,
    /// None was found, but not every kind was listed.
    Unseen,
    /// The dependents at the ends of the chains, such as a Deployment's pods.
    Dependents(String),
    /// Every kind was listed, and nothing is left. The collector is behind, does not know the kind yet, or is off.
    Nothing,
    /// The set itself, through this reference to its owner. Each would wait for the other.
    ThisSet(Box<OwnerReference>),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Progress {
    Done,
    /// There is more to do, or to wait a moment for.
    Pending(String),
    /// Only someone else can move it on.
    Blocked(Blocker),
}

impl RowStatus {
    /// `ours` is what was under the row's name at the time `read_at` or later, if that is ours.
    pub fn of(row: &Row, ours: Result<Option<ObjectMeta>, SetError>, read_at: DateTime<Utc>) -> Self {
        match ours {
            Err(error) => Self::Unknown(error),
            Ok(None) => row.settles_at.filter(|at| *at >= read_at).map_or(Self::NotFound, Self::Unsettled),
            Ok(Some(live)) if live.deletion_timestamp.is_some() && row.retain != Some(true) => {
                Self::Terminating(Terminating { live: Box::new(live), awaited: Awaited::Unasked })
            }
            Ok(Some(live)) => Self::Ours(Box::new(live)),
        }
    }
}

impl Terminating {
    fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.live.finalizers.iter().flatten().map(String::as_str)
    }

    pub fn other_finalizers(&self) -> Vec<&str> {
        self.finalizers().filter(|name| *name != FOREGROUND).collect()
    }

    pub fn is_in_foreground(&self) -> bool {
        self.finalizers().any(|name| name == FOREGROUND)
    }

    /// It may have been deleted in the background, which a second delete mends. A choice to orphan them stands.
    pub fn would_leave_its_dependents(&self) -> bool {
        self.finalizers().next().is_some() && !self.finalizers().any(|name| [FOREGROUND, "orphan"].contains(&name))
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
            _ if self.is_in_foreground() => Some(" (waits for its dependents, or for the garbage collector)".into()),
            _ => Some(String::new()),
        }
    }
}

/// "wave 2: 14 of 40 left".
pub(super) fn summary(stage: Stage, statuses: &Statuses) -> String {
    let left = statuses.iter().filter(|(_, status)| !matches!(status, RowStatus::NotFound)).count();
    let unsettled = statuses.iter().filter_map(|it| if let RowStatus::Unsettled(at) = it.1 { Some(at) } else { None });
    let doubt = unsettled.max().map(|at| format!("; a write that got no answer may land until {at}"));
    format!("{stage}: {left} of {} left{}", statuses.len(), doubt.unwrap_or_default())
}

pub(super) fn progress(stage: Stage, statuses: &Statuses, now: DateTime<Utc>) -> Progress {
    if statuses.iter().all(|(_, status)| matches!(status, RowStatus::NotFound)) {
        return Progress::Done;
    }
    let (summary, mut unknown, mut used, mut held) = (summary(stage, statuses), Vec::new(), Vec::new(), Vec::new());
    let (mut is_collecting, mut has_unseen, mut wanted) = (false, false, Vec::new());
    for (row, status) in statuses {
        let what = row::describe(row);
        match status {
            RowStatus::Ours(_)
            | RowStatus::Terminating(Terminating { awaited: Awaited::Nothing | Awaited::ThisSet(_), .. }) => {
                return Progress::Pending(summary);
            }
            RowStatus::Wanted(it) if it.since.is_none_or(|since| now <= since + LINGERING) => {
                return Progress::Pending(format!("{summary}; handing over to {}", it.title));
            }
            RowStatus::Wanted(it) => wanted.push(format!("{what} (by {})", it.title)),
            RowStatus::Unknown(error) => unknown.push(error.clone()),
            RowStatus::InUse(users) => used.push(format!("{what} ({users})")),
            RowStatus::Terminating(object) => {
                has_unseen |= object.awaited == Awaited::Unseen;
                match object.hold(now) {
                    Some(hold) => held.push(what + &hold),
                    None => is_collecting |= object.is_in_foreground(),
                }
            }
            RowStatus::NotFound | RowStatus::Unsettled(_) => {}
        }
    }
    let mut blocker = match SetError::unless_none(unknown) {
        Err(error) => error.about(&summary).blocker(),
        Ok(()) if !wanted.is_empty() => {
            let message = format!("{summary}, and yet to be taken over: {}; {NOT_TAKEN}", text::enumerate(wanted, 10));
            Blocker::new(BlockReason::InUse, message).with_fixes([retain_rows()])
        }
        Ok(()) if !used.is_empty() => {
            let message = format!("{summary}, and in use: {}; {IN_USE}", text::enumerate(used, 10));
            Blocker::new(BlockReason::InUse, message).with_fixes([retain_rows()])
        }
        Ok(()) if held.is_empty() || is_collecting => return Progress::Pending(summary),
        Ok(()) => {
            let fix = "see `kubectl describe` for what they wait for, and that their controllers and nodes run";
            let unseen = if has_unseen { format!("\n{UNSEEN}") } else { String::new() };
            let message = format!("{summary}, and terminating: {}; {fix}{unseen}", text::enumerate(held, 10));
            Blocker::new(BlockReason::StillPresent, message).with_fixes([retain_rows()])
        }
    };
    blocker.findings = statuses.iter().filter_map(|(row, status)| finding(row, status, &summary, now)).collect();
    Progress::Blocked(blocker)
}

/// What is wrong with one row, if it blocks.
fn finding(row: &Row, status: &RowStatus, summary: &str, now: DateTime<Utc>) -> Option<Finding> {
    let mut finding = Finding::new(match status {
        RowStatus::Unknown(error) => format!("{} ({summary})", error.findings.first()?.message),
        RowStatus::Wanted(it) => format!("{} has yet to take it over; {NOT_TAKEN} ({summary})", it.title),
        RowStatus::InUse(users) => format!("it is in use ({users}); {IN_USE} ({summary})"),
        RowStatus::Terminating(object) => {
            let fix = "see `kubectl describe` for what it waits for, and that its controllers and nodes run";
            let unseen = if object.awaited == Awaited::Unseen { format!(". {UNSEEN}") } else { String::new() };
            format!("it is terminating{}; {fix} ({summary}){unseen}", object.hold(now)?)
        }
        _ => return None,
    });
    finding.thing = Some(row::describe(row));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> DateTime<Utc> {
        DateTime::from_timestamp(seconds, 0).unwrap()
    }

    fn outcome(status: RowStatus, now: i64) -> String {
        let (stage, row) = (Stage::Wave { number: 2, is_content: true }, Row::default());
        match progress(stage, &vec![(&row, RowStatus::NotFound), (&row, status)], at(now)) {
            Progress::Done => "nothing".into(),
            Progress::Pending(progress) => progress,
            Progress::Blocked(blocker) => blocker.reason.to_string(),
        }
    }

    #[test]
    fn absence_counts_only_if_it_was_read_after_an_unanswered_write_could_land() {
        let mut row = Row::default();
        row.settles_at = Some(at(60));
        assert!(outcome(RowStatus::of(&row, Ok(None), at(60)), 99).contains("got no answer"));
        assert_eq!(outcome(RowStatus::of(&row, Ok(None), at(61)), 99), "nothing");
    }

    #[test]
    fn what_cannot_be_read_is_never_gone() {
        assert_eq!(outcome(RowStatus::Unknown(SetError::forbidden(String::new())), 0), "Forbidden");
        assert_eq!(outcome(RowStatus::Unknown(SetError::new("")), 0), "ObserveFailed");
    }

    #[test]
    fn an_heir_gets_time_from_the_offer_on() {
        let heir = Claimant { namespace: "home".into(), name: "new".into() };
        let wanted =
            |since| RowStatus::Wanted(Wanted { live: Box::default(), heir: heir.clone(), title: "new".into(), since });
        assert_eq!(outcome(wanted(None), 99), "wave 2: 1 of 2 left; handing over to new");
        assert_eq!(outcome(wanted(Some(at(90))), 99), "wave 2: 1 of 2 left; handing over to new");
        assert_eq!(outcome(wanted(Some(at(0))), 99), "InUse");
    }

    fn terminating(finalizers: &[&str], awaited: Awaited) -> RowStatus {
        let live = serde_json::json!({"deletionTimestamp": at(0), "finalizers": finalizers});
        RowStatus::Terminating(Terminating { live: serde_json::from_value(live).unwrap(), awaited })
    }

    #[test]
    fn an_object_gets_time_to_end_unless_a_controllers_finalizer_holds_it() {
        for finalizers in [&[][..], &[FOREGROUND]] {
            assert_eq!(outcome(terminating(finalizers, Awaited::Unasked), 5), "wave 2: 1 of 2 left");
            assert_eq!(outcome(terminating(finalizers, Awaited::Unseen), 31), "StillPresent");
        }
        assert_eq!(outcome(terminating(&[FOREGROUND, "slow"], Awaited::Unasked), 5), "StillPresent");
    }

    #[test]
    fn a_wait_that_the_set_can_end_is_work_however_long_it_has_lasted() {
        for awaited in [Awaited::Nothing, Awaited::ThisSet(Box::default())] {
            assert_eq!(outcome(terminating(&[FOREGROUND], awaited), 999), "wave 2: 1 of 2 left");
        }
    }
}
