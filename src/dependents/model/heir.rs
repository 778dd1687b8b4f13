//! What another set would take over of this one's rows, going by its spec. No I/O.

use std::collections::BTreeMap;

use finale_apis::ManagementAction::{Create, Delete, Update};
use finale_apis::dependents::{DependentSetSpec, Row};
use serde_json::Value;

use super::entry::{self, Part};
use super::ledger::Ledger;
use super::ownership::Ownership;
use super::row::{self, unscoped};
use super::spec::{self, Content};
use crate::managed::{Object, ReferenceValue};

/// A live set that lists some of our rows. Whether its account has a right to them is still to be asked.
pub(crate) struct Heir {
    pub ownership: Ownership,
    pub account: String,
    wishes: BTreeMap<row::Id, Wish>,
}

enum Wish {
    Object { will_delete: bool },
    Entry(Part),
}

impl Heir {
    /// It needs no status, so a set counts from the moment that it is created. `values` are those of our references.
    pub fn of(other: &Object, set: &Object, ledger: &Ledger, values: &[ReferenceValue]) -> Option<Self> {
        let applies = other.may(Update) || other.may(Create);
        if other.uid() == set.uid() || other.is_terminating() || !applies {
            return None;
        }
        let parameters = other.spec::<DependentSetSpec>().ok()?.for_provider;
        if parameters.entries.is_empty() && parameters.objects.iter().all(|object| object.adopt != Some(true)) {
            return None;
        }
        let (ownership, mut wishes) = (Ownership::of(other, &parameters), BTreeMap::new());
        for desired in spec::read(&parameters, &ownership, &shared_values(other, set, values)).into_iter().flatten() {
            // Without discovery, it is not known whether the namespace that the spec implies counts.
            let ids = [row::id(&desired.row), (unscoped(&desired.row.object), desired.row.entry.clone())];
            let will_delete = desired.row.retain.is_none() && other.may(Delete);
            let wish = match desired.content {
                Content::Object { adopts, .. } => adopts.then_some(Wish::Object { will_delete }),
                Content::Entry(part) => Some(Wish::Entry(part)),
            };
            wishes.extend(ids.into_iter().find(|id| ledger.rows.contains_key(id)).zip(wish));
        }
        (!wishes.is_empty()).then_some(Self { ownership, account: parameters.service_account_name, wishes })
    }

    /// The rights that it needs to take a row over, if it wants that.
    pub fn verbs_for(&self, row: &Row) -> Option<&'static [&'static str]> {
        Some(match self.wishes.get(&row::id(row))? {
            Wish::Object { will_delete: true } => &["get", "patch", "delete"],
            Wish::Object { .. } | Wish::Entry(_) => &["get", "patch"],
        })
    }

    /// Whether it wants a row's entry just as the target has it.
    pub fn would_share(&self, row: &Row, target: &Value) -> bool {
        let Some(Wish::Entry(part)) = self.wishes.get(&row::id(row)) else { return false };
        part.is_in(target) && entry::claim(target, part, &self.ownership.set, &[]).is_ok()
    }
}

/// The values of the references that both sets have, as a renamed one does. Its others are not known here.
fn shared_values(other: &Object, set: &Object, values: &[ReferenceValue]) -> Vec<ReferenceValue> {
    let is_shared = |it: &&_| other.namespace() == set.namespace() && set.references().contains(it);
    let names: Vec<_> = other.references().iter().filter(is_shared).filter_map(|it| it.r#as.as_ref()).collect();
    values.iter().filter(|value| names.contains(&&value.name)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The rights that a copy of a set needs for its Namespace, whose name is from a reference.
    fn verbs_of_a_copy(pointer: &str, value: Value) -> Option<String> {
        let manifest = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "$(id)"}});
        let object = json!({"manifest": manifest, "adopt": true, "retain": false});
        let mut raw = json!({
            "metadata": {"namespace": "home", "name": "old", "uid": "old", "deletionTimestamp": null},
            "spec": {
                "managementPolicies": ["*"],
                "references": [{"name": "source", "fieldPath": "data.id", "as": "id"}],
                "forProvider": {"serviceAccountName": "a", "objects": [object]},
            },
            "status": {"atProvider": {"objects": [{"kind": "Namespace", "name": "shop", "version": "v1"}]}},
        });
        let read = |raw: &Value| Object::new(&crate::dependents::kind(), serde_json::from_value(raw.clone()).unwrap());
        let set = read(&raw);
        raw["metadata"]["uid"] = "new".into();
        *raw.pointer_mut(pointer).unwrap() = value;
        let values = [ReferenceValue { name: "id".into(), value: "shop".into(), is_secret: false }];
        let ledger = Ledger::of(&set).unwrap();
        Some(Heir::of(&read(&raw), &set, &ledger, &values)?.verbs_for(ledger.rows.values().next()?)?.join(" "))
    }

    #[test]
    fn an_heir_is_live_may_write_and_would_adopt_that_very_name() {
        for (pointer, value, verbs) in [
            ("/status", json!({}), Some("get patch delete")),
            ("/spec/forProvider/objects/0/retain", json!(true), Some("get patch")),
            ("/spec/forProvider/objects/0/adopt", json!(false), None),
            ("/spec/managementPolicies", json!(["Observe"]), None),
            ("/spec/references/0/name", json!("another"), None),
            ("/metadata/namespace", json!("far"), None),
            ("/metadata/uid", json!("old"), None),
            ("/metadata/deletionTimestamp", json!("2026-01-01T00:00:00Z"), None),
        ] {
            assert_eq!(verbs_of_a_copy(pointer, value).as_deref(), verbs, "{pointer}");
        }
    }
}
