//! Whether a kind that is not served is gone. Its objects stay stored until its CRD is deleted.
//!
//! The provider reads CRDs in its own name, since a set's account seldom may.

use std::collections::BTreeMap;

use finale_apis::dependents::{ObjectName, Row};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
use kube::Api;
use kube::api::{ListParams, PartialObjectMeta};
use serde::{Deserialize, Serialize};

use super::account::Account;
use super::problem::Problem;
use crate::k8s::{Tolerant, api};

/// Whether a CRD defined a kind while it was served, by `Kind.group`. Afterwards the cluster can no longer tell.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Definitions(BTreeMap<String, bool>);

fn key(object: &ObjectName) -> String {
    format!("{}.{}", object.kind, object.group)
}

/// The API server refuses a CRD whose group has no dot.
fn can_have_a_crd(object: &ObjectName) -> bool {
    object.group.contains('.')
}

impl Definitions {
    /// Notes the served kinds that are new. Tells whether there were any.
    pub async fn learn(&mut self, own: &kube::Client, account: &Account, rows: &[&Row]) -> Result<bool, Problem> {
        let known = self.0.len();
        for row in rows.iter().filter(|row| can_have_a_crd(&row.object)) {
            if !self.0.contains_key(&key(&row.object))
                && let Some(kind) = account.kind(row).await?
            {
                let name = format!("{}.{}", kind.plural, row.object.group);
                match api::crd(own, &name).await {
                    // Only a deletion that finds the kind unserved needs that right, and says so then.
                    Err(refusal) if refusal.code() == Some(403) => break,
                    found => self.0.insert(key(&row.object), found?.is_some()),
                };
            }
        }
        Ok(self.0.len() > known)
    }

    /// Fails unless a kind of which no version is served has taken its objects along.
    pub async fn check_gone(&self, own: &kube::Client, object: &ObjectName) -> Result<(), Problem> {
        let crd = if can_have_a_crd(object) { crd_of(own, object).await? } else { None };
        Ok(self.judge(object, crd.as_deref())?)
    }

    fn judge(&self, object: &ObjectName, crd: Option<&str>) -> Result<(), String> {
        let kind = key(object);
        let leave = "or list its objects and entries with retain: true; \
            in a set that stays, take them out again once status.atProvider shows that";
        match crd {
            Some(crd) => Err(format!(
                "no version of {kind} is served, but its objects stay stored while the CRD {crd} exists; \
                 set served: true on a version of that CRD, {leave}"
            )),
            None if !can_have_a_crd(object) || self.0.get(&kind) == Some(&false) => Err(format!(
                "no version of {kind} is served, and it came from no CRD, so its objects may still be stored; \
                 bring back its APIService or enable its API, {leave}"
            )),
            None => Ok(()),
        }
    }
}

async fn crd_names(own: &kube::Client) -> Result<Vec<String>, api::ApiError> {
    let crds = Api::<Tolerant<PartialObjectMeta<Crd>>>::all(own.clone());
    api::list("list CRDs", &crds, ListParams::default(), |Tolerant(crd)| crd.metadata.name).await
}

/// Schemas are large, so only the CRDs of the object's group are read whole.
async fn crd_of(own: &kube::Client, object: &ObjectName) -> Result<Option<String>, Problem> {
    let crds = Api::<Tolerant>::all_with(own.clone(), &kube::api::ApiResource::erase::<Crd>(&()));
    let is_of_the_group = |name: &String| name.split_once('.').is_some_and(|(_, group)| group == object.group);
    for name in crd_names(own).await?.into_iter().filter(is_of_the_group) {
        let kind_of = |Tolerant(crd): Tolerant| crd.data["spec"]["names"]["kind"].as_str().map(String::from);
        let only_it = ListParams::default().fields(&format!("metadata.name={name}"));
        let kinds = api::list(&format!("read the CRD {name}"), &crds, only_it, kind_of).await?;
        if kinds.iter().any(|kind| kind.eq_ignore_ascii_case(&object.kind)) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kind_that_may_have_had_a_crd_and_has_none_now_is_gone() {
        let known = Definitions([("Widget.example.com".into(), true), ("Flunder.example.com".into(), false)].into());
        let is_gone = |api_version, kind, crd| {
            known.judge(&crate::dependents::spec::row(api_version, kind, "home", "a").unwrap().object, crd).is_ok()
        };
        assert!(is_gone("example.com/v1", "Widget", None));
        assert!(is_gone("example.com/v1", "NeverSeenServed", None));
        assert!(!is_gone("example.com/v1", "Widget", Some("widgets.example.com")));
        assert!(!is_gone("example.com/v1", "Flunder", None));
        assert!(!is_gone("batch/v1", "CronJob", None));
    }
}
