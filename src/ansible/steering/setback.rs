//! An apply that has failed or was cancelled, and when the next may start.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::k8s::backoff;

const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

/// Digests of all that bears on an apply, by how much a change of it counts.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(in crate::ansible) struct Occasion {
    /// With others it is another apply, which starts afresh.
    pub inputs: String,
    /// Such as credentials. A change may well be the repair, and is worth one more try. It resumes no cancelled apply.
    pub settings: String,
    /// Any other edit, or a request for a reconcile. It only cuts a wait short.
    pub nudge: String,
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::ansible) struct Setback {
    pub occasion: Occasion,
    pub failures: u32,
    pub at: DateTime<Utc>,
    pub error: String,
    pub is_cancelled: bool,
}

#[derive(Debug, PartialEq)]
pub(in crate::ansible) enum Pause {
    Until(DateTime<Utc>),
    GaveUp,
    Cancelled,
}

impl Setback {
    pub fn pause(&self, occasion: &Occasion, retries: Option<u32>, now: DateTime<Utc>) -> Option<Pause> {
        let until = self.at + backoff(self.failures.saturating_sub(1), LONGEST_PAUSE);
        match &self.occasion {
            was if was.inputs != occasion.inputs => None,
            _ if self.is_cancelled => Some(Pause::Cancelled),
            was if was.settings != occasion.settings => None,
            _ if retries.is_some_and(|retries| self.failures > retries) => Some(Pause::GaveUp),
            was => (was.nudge == occasion.nudge && now < until).then_some(Pause::Until(until)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(failures: u32) -> Setback {
        Setback { failures, ..Setback::default() }
    }

    #[test]
    fn the_pause_doubles_up_to_a_quarter_of_an_hour() {
        for (failures, seconds) in [(1, 1), (2, 2), (10, 512), (11, 900), (u32::MAX, 900)] {
            let (until, same) = (DateTime::UNIX_EPOCH + Duration::from_secs(seconds), Occasion::default());
            assert_eq!(after(failures).pause(&same, None, DateTime::UNIX_EPOCH), Some(Pause::Until(until)));
            assert_eq!(after(failures).pause(&same, None, until), None);
        }
    }

    #[test]
    fn each_change_lifts_only_the_pauses_that_it_can_help_with() {
        let new = || String::from("new");
        let changes = [
            Occasion { nudge: new(), ..Occasion::default() },
            Occasion { settings: new(), ..Occasion::default() },
            Occasion { inputs: new(), ..Occasion::default() },
        ];
        let lifts = |setback: Setback| changes.each_ref().map(|it| setback.pause(it, Some(1), setback.at).is_none());
        assert_eq!(lifts(after(1)), [true, true, true]);
        assert_eq!(lifts(after(2)), [false, true, true]);
        assert_eq!(lifts(Setback { is_cancelled: true, ..after(1) }), [false, false, true]);
    }
}
