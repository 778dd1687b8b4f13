//! A restore gives an object a new UID, and leaves its record under the old one.

use chrono::{DateTime, TimeDelta, Utc};
use finale_apis::names;
use kube::api::ObjectMeta;
use tokio::time::Instant;

use super::load::load;
use super::secret::{STAMP, name};
use super::{Content, RecordError, Records};
use crate::managed::resource::Object;
use crate::text;

/// How long a create may take. A slower one passes for a restore, which only makes its record last longer.
const CREATE_LAG: TimeDelta = TimeDelta::seconds(3);
/// How long a restored record waits for its object.
const PATIENCE: TimeDelta = TimeDelta::days(7);

/// The record that an object had under an earlier UID, with that UID.
pub(super) async fn find(
    records: &Records,
    object: &Object,
    changed_at: impl Fn() -> Instant,
) -> Result<Option<(String, Content)>, RecordError> {
    let recent = records.listing.recent_namesakes(object).await;
    let mut best = fitting(records, object, &recent).await?;
    // Only a list that is newer than the object can say that there is none.
    if best.is_empty() {
        best = fitting(records, object, &records.listing.namesakes(&records.api, object, changed_at()).await?).await?;
    }
    if best.len() > 1 {
        let names = best.iter().map(|(uid, _)| name(uid)).collect();
        return Err(RecordError::Several { namespace: records.api.namespace().unwrap_or_default().into(), names });
    }
    Ok(best.pop())
}

async fn fitting(records: &Records, object: &Object, uids: &[String]) -> Result<Vec<(String, Content)>, RecordError> {
    let mut candidates = Vec::new();
    for uid in uids {
        candidates.extend(load(records, uid).await?.map(|loaded| (uid.clone(), loaded.content)));
    }
    Ok(likeliest(object.annotation(names::STARTED), candidates))
}

/// Leaves out the records of other objects that had the name, and of the rest all but the last to be begun.
fn likeliest(started: Option<&str>, mut candidates: Vec<(String, Content)>) -> Vec<(String, Content)> {
    candidates.retain(|(_, record)| record.started.is_none() || record.started.as_deref() == started);
    let rank = |record: &Content| (record.started.is_some(), record.begun_at);
    let best = candidates.iter().map(|(_, record)| rank(record)).max();
    candidates.retain(|(_, record)| Some(rank(record)) == best);
    candidates
}

/// Whether a head or a chunk may have been restored so lately that its object is still to come.
pub(crate) fn awaits_its_object(record: &ObjectMeta, now: DateTime<Utc>) -> bool {
    let created = record.creation_timestamp.as_ref().map_or(now, text::utc);
    let is_original = |stamp: &String| match stamp.parse::<DateTime<Utc>>() {
        Ok(sent) => created - sent < CREATE_LAG,
        Err(_) => record.uid.as_ref() == Some(stamp),
    };
    now - created < PATIENCE && !record.annotations.as_ref().and_then(|all| all.get(STAMP)).is_some_and(is_original)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stamped(metadata: ObjectMeta, now: DateTime<Utc>) -> ObjectMeta {
        super::super::secret::holding(metadata, "key", &[], now).metadata
    }

    fn at(seconds: i64) -> DateTime<Utc> {
        DateTime::from_timestamp(seconds, 0).unwrap()
    }

    /// The UIDs that are left of records, each given as UID, `started` and when it was begun.
    fn chosen(started: Option<&str>, records: &[(&str, Option<&str>, Option<i64>)]) -> String {
        let record = |(uid, started, begun): &(&str, Option<&str>, Option<i64>)| {
            ((*uid).into(), Content { started: started.map(Into::into), begun_at: begun.map(at), ..Content::default() })
        };
        likeliest(started, records.iter().map(record).collect()).into_iter().map(|(uid, _)| uid).collect()
    }

    #[test]
    fn the_last_record_of_the_same_object_is_chosen_and_never_that_of_another() {
        let records = [("a", Some("may"), Some(1)), ("b", Some("may"), Some(2)), ("c", Some("june"), Some(3))];
        assert_eq!(["may", "june", "july"].map(|started| chosen(Some(started), &records)), ["b", "c", ""]);
        assert_eq!(chosen(None, &records), "");
        assert_eq!(chosen(None, &[("a", None, None), records[2]]), "a");
    }

    #[test]
    fn records_that_name_no_start_come_last_and_cannot_be_told_apart() {
        assert_eq!(chosen(Some("may"), &[("a", None, None), ("b", Some("may"), None)]), "b");
        assert_eq!(chosen(Some("may"), &[("a", None, None), ("b", None, None), ("c", Some("june"), None)]), "ab");
    }

    #[test]
    fn only_a_copy_waits_for_its_object_and_only_for_a_week() {
        let stored = |sent: &ObjectMeta, uid: &str, created| -> ObjectMeta {
            let json = json!({"annotations": sent.annotations, "uid": uid, "creationTimestamp": at(created)});
            serde_json::from_value(json).unwrap()
        };
        let created = stored(&stamped(ObjectMeta::default(), at(0)), "first", 1);
        for original in [stamped(created.clone(), at(50)), created] {
            assert!(!awaits_its_object(&original, at(100)));
            let copy = stored(&original, "second", 60);
            assert!(awaits_its_object(&copy, at(100)) && !awaits_its_object(&copy, at(60) + PATIENCE));
        }
        assert!(awaits_its_object(&stored(&ObjectMeta::default(), "unstamped", 60), at(100)));
    }
}
