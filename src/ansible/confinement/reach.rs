//! How much of the provider's pod an apply could see. A check that sees less may find nothing where something is.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The record stores this, so it is a format.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(in crate::ansible) enum Reach {
    Provider,
    /// With the paths that were allowed.
    Confined(BTreeSet<String>),
}

impl Reach {
    /// Together with an earlier one. Work that has none on record was made unconfined.
    pub fn with(&self, earlier: Option<&Self>) -> Self {
        match (self, earlier) {
            (Self::Confined(allowed), Some(Self::Confined(before))) => Self::Confined(allowed | before),
            _ => Self::Provider,
        }
    }

    /// What this lacks of an earlier one, in words.
    pub fn lacks_of(&self, earlier: &Self) -> Option<String> {
        let Self::Confined(allowed) = self else { return None };
        let Self::Confined(before) = earlier else { return Some("the provider's files and environment".into()) };
        let is_lost = |path: &&String| !allowed.iter().any(|other| Path::new(path).starts_with(other));
        Some(crate::text::enumerate(before.iter().filter(is_lost), 5)).filter(|lost| !lost.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_less_than_before_is_a_lack() {
        let allowing = |paths: &[&str]| Reach::Confined(paths.iter().map(ToString::to_string).collect());
        assert_eq!(Reach::Provider.lacks_of(&allowing(&["/a"])), None);
        assert_eq!(allowing(&["/a"]).lacks_of(&allowing(&["/a/b", "/ab"])), Some("/ab".into()));
        assert!(allowing(&["/a"]).lacks_of(&Reach::Provider).is_some());
        assert_eq!(allowing(&["/a"]).with(Some(&allowing(&["/b"]))), allowing(&["/a", "/b"]));
        assert_eq!(allowing(&["/a"]).with(None), Reach::Provider);
    }
}
