//! Whether a kind that is not served is gone. Its objects stay stored until its CRD is deleted.

use std::collections::BTreeMap;

use finale_apis::dependents::ObjectName;
use serde::{Deserialize, Serialize};

use super::error::{SetError, retain_rows};

/// Whether a CRD defined a kind while it was served, by `Kind.group`. Afterwards the cluster can no longer tell.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Crds(BTreeMap<String, bool>);

fn key(object: &ObjectName) -> String {
    format!("{}.{}", object.kind, object.group)
}

/// The API server refuses a CRD whose group has no dot.
pub(crate) fn can_have_a_crd(object: &ObjectName) -> bool {
    object.group.contains('.')
}

impl Crds {
    /// Whether that is still to be found out for an object's kind.
    pub fn lacks(&self, object: &ObjectName) -> bool {
        can_have_a_crd(object) && !self.0.contains_key(&key(object))
    }

    pub fn insert(&mut self, object: &ObjectName, has_crd: bool) {
        self.0.insert(key(object), has_crd);
    }

    /// Fails unless a kind of which no version is served has taken its objects along. `crd` is the one it has now.
    pub fn check_gone(&self, object: &ObjectName, crd: Option<&str>) -> Result<(), SetError> {
        let kind = key(object);
        let cause = match crd {
            Some(crd) => format!(
                "but its objects stay stored while the CRD {crd} exists; set served: true on a version of that CRD"
            ),
            None if can_have_a_crd(object) && self.0.get(&kind) != Some(&false) => return Ok(()),
            None => "and it came from no CRD, so its objects may still be stored; \
                bring back its APIService or enable its API"
                .into(),
        };
        let message = format!(
            "no version of {kind} is served, {cause}, or list its objects and entries with retain: true; \
             in a set that stays, take them out again once status.atProvider shows that"
        );
        Err(SetError { fixes: vec![retain_rows()], ..SetError::new(message) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dependents::model::row;

    #[test]
    fn only_a_kind_that_may_have_had_a_crd_and_has_none_now_is_gone() {
        let known = Crds([("Widget.example.com".into(), true), ("Flunder.example.com".into(), false)].into());
        let is_gone = |api_version, kind, crd| {
            known.check_gone(&row::new(api_version, kind, "home", "a").unwrap().object, crd).is_ok()
        };
        assert!(is_gone("example.com/v1", "Widget", None));
        assert!(is_gone("example.com/v1", "NeverSeenServed", None));
        assert!(!is_gone("example.com/v1", "Widget", Some("widgets.example.com")));
        assert!(!is_gone("example.com/v1", "Flunder", None));
        assert!(!is_gone("batch/v1", "CronJob", None));
    }
}
