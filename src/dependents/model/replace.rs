//! Whether an object that cannot be changed in place may be deleted, to be made again. No I/O.

use finale_apis::ManagementAction::{Create, Delete};
use finale_apis::dependents::Row;
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::entry;
use super::ownership::{Ownership, is_offered};
use super::row;
use super::spec::{Content, Desired};
use crate::managed::Object;

pub(crate) struct Replacement<'a> {
    pub set: &'a Object,
    pub ownership: &'a Ownership,
    /// The name of the set's ServiceAccount.
    pub account: &'a str,
    pub desired: &'a Desired,
    pub saved: &'a Row,
    pub live: &'a ObjectMeta,
    /// Whether the manifest is another than the one that was last applied.
    pub is_edited: bool,
    /// Whether deleting it would delete the set.
    pub owns_the_set: bool,
}

impl Replacement<'_> {
    /// Why it may not, and the fix. Only an object that the set has made, and has to itself, may.
    pub fn objection(&self) -> Option<&'static str> {
        let Self { set, desired: Desired { row, content, .. }, saved, live, .. } = self;
        let Content::Object { manifest, adopts, replaces, .. } = content else { return Some("it is no object") };
        let is_shared = is_offered(live) || entry::has_other_claimants(&json!({"metadata": live}), &self.ownership.set);
        let objections = [
            (
                !self.is_edited,
                "its manifest is as before, so someone else has changed it; put that change in the manifest",
            ),
            (row::is_container(row), "a replacement would delete all that is in it; undo the edit"),
            (self.owns_the_set, "a replacement would delete this set, which it owns; undo the edit"),
            (self.grants_to_the_account(manifest), "the set may need its rights to replace it; give it another name"),
            (is_shared, "another set has entries in it, or is adopting it; give it another name"),
            (saved.adopted.unwrap_or(*adopts), "the set replaces nothing that it has adopted; delete it yourself"),
            (row.retain.is_some(), "it is retained; to replace it, remove retain and set replace: true"),
            (
                !set.may(Delete) || !set.may(Create),
                "to replace it, add Create and Delete to managementPolicies, and set replace: true",
            ),
            (!replaces, "set replace: true to have it deleted and made again, or undo the edit"),
        ];
        objections.into_iter().find_map(|(holds, objection)| holds.then_some(objection))
    }

    fn grants_to_the_account(&self, manifest: &Value) -> bool {
        let (home, account) = (&self.ownership.set.namespace, self.account);
        let is_account = |subject: &Value| {
            let namespace = subject["namespace"].as_str().or(self.desired.row.object.namespace.as_deref());
            subject["kind"] == "ServiceAccount" && subject["name"] == account && namespace == Some(home)
        };
        row::is_binding(&self.desired.row.object)
            && manifest["subjects"].as_array().into_iter().flatten().any(is_account)
    }
}
