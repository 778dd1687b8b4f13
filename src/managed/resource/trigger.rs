//! What makes an object due for a call of its client.

use std::time::Duration;

use finale_apis::names;

use super::{Object, ReferenceValue};
use crate::text;

const SHORTEST_POLL: Duration = Duration::from_secs(1);

/// As in Crossplane, an annotation that is no positive duration is ignored.
pub(crate) fn poll_interval(object: &Object, default: Duration) -> Duration {
    let annotated = object.annotation(names::POLL_INTERVAL).and_then(|text| finale_apis::parse_duration(text).ok());
    annotated.filter(|interval| !interval.is_zero()).map_or(default, |interval| interval.max(SHORTEST_POLL))
}

/// A digest of all that, when it changes, calls the client at once.
pub(crate) fn trigger(object: &Object, references: &[ReferenceValue]) -> String {
    let annotations = object.metadata.annotations.iter().flatten();
    let instructions: Vec<_> = annotations.filter(|(key, _)| key.contains("crossplane.io/")).collect();
    let values: Vec<_> = references.iter().map(|reference| &reference.value).collect();
    text::digest(&(
        object.metadata.generation,
        object.is_terminating(),
        object.has_our_finalizer(),
        instructions,
        values,
    ))
}
