//! Small helpers for messages, digests and times.

use chrono::{DateTime, SubsecRound, Utc};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Serialize;
use sha2::{Digest, Sha256};

/// The longest message in a condition, an Event or `status.deletion`, in bytes.
pub(crate) const MESSAGE_LIMIT: usize = 16 * 1024;

/// The text, cut to at most `limit` bytes.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}...", &text[..text.floor_char_boundary(limit.saturating_sub(3))])
}

/// The end of the text, in at most `limit` bytes.
pub(crate) fn end(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("...{}", &text[text.ceil_char_boundary(text.len() - limit.saturating_sub(3))..])
}

/// "a, b, c and 4 more".
pub(crate) fn enumerate<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A short digest. The order of a map counts, so never give it a `HashMap`.
pub(crate) fn digest(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("what we digest has only strings for keys");
    hex::encode(&Sha256::digest(json)[..12])
}

/// The time in whole seconds, as Kubernetes keeps it.
pub(crate) fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(0)
}

/// A time of `metadata`, in the type that the status uses.
pub(crate) fn utc(time: &Time) -> DateTime<Utc> {
    DateTime::from_timestamp(time.0.as_second(), 0).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_never_splits_a_character() {
        assert_eq!(shorten("ééééé", 8), "éé...");
        assert_eq!(shorten("éé", 4), "éé");
        assert_eq!(end("aéééé", 8), "...éé");
    }

    #[test]
    fn a_long_list_ends_in_a_count() {
        assert_eq!(enumerate(1..=5, 2), "1, 2 and 3 more");
        assert_eq!(enumerate(1..=2, 2), "1, 2");
    }
}
